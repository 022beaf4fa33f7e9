// A long scan is one kernel only where a group may wait for another.
//
// RUN: arrjit-opt %s --schedule --target=cuda | FileCheck %s --check-prefix=PTX
// RUN: arrjit-opt %s --schedule --target=opencl \
// RUN:   | FileCheck %s --check-prefix=SPIRV --implicit-check-not=kernel.carry

// PTX: %[[NODES:.*]] = array.alloc {{.*}} zeroed
// PTX: kernel.grid
// PTX: %[[TOTAL:.*]] = kernel.loop
// PTX: %[[ENDS:.*]]:2 = kernel.carry %[[TOTAL]] via %[[NODES]]
// PTX: kernel.scan %{{.*}} after %[[ENDS]]#0
// PTX-NOT: kernel.grid
// SPIRV-COUNT-3: kernel.grid
array.program "scan" {
  %x = array.argument 0 span "40000000"
  kernel.grid [] below [] {
    kernel.loop ["i0"] below ["10000000"] {
      %a = kernel.load %x["4*i0"] : i32
      %s = kernel.scan %a from [0 : i32] : i32 -> i32 combine {
      ^bb0(%p: i32, %q: i32, %inOrder: i1):
        %r = arith.addi %p, %q : i32
        kernel.yield %r : i32
      }
      kernel.store %s, %x["4*i0"] : i32
      kernel.yield
    }
  }
}
