// RUN: arrjit-opt %s --kernel-normalize-spaces | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: arrjit-opt %s --attach-target=driver=cuda --kernel-normalize-spaces \
// RUN:   | FileCheck %s --check-prefixes=CHECK,GPU

// CHECK-LABEL: "joins"
// CHECK: kernel.grid ["i1"] below ["n0_0*n0_1"]
// CHECK-NEXT: kernel.load %{{.*}}["4*i1"]
array.program "joins" {
  %x = array.argument 0 span "4*n0_0*n0_1"
  kernel.grid ["i0", "i1"] below ["n0_0", "n0_1"] {
    %a = kernel.load %x["4*n0_1*i0 + 4*i1"] : f32
    kernel.store %a, %x["4*n0_1*i0 + 4*i1"] : f32
  }
}

// The axis along which the store is dense goes last.
// CHECK-LABEL: "orders"
// CHECK: kernel.grid ["i1", "i0"] below ["n0_1", "n0_0"]
array.program "orders" {
  %x = array.argument 0 span "4*n0_0*n0_1"
  %out = array.alloc "4*n0_0*n0_1"
  kernel.grid ["i0", "i1"] below ["n0_0", "n0_1"] {
    %a = kernel.load %x["4*n0_1*i0 + 4*i1"] : f32
    kernel.store %a, %out["4*i0 + 4*n0_0*i1"] : f32
  }
}

// Sibling reductions become one loop, which loads each element once.
// CHECK-LABEL: "merges"
// CHECK: kernel.loop {{.*}} -> i32, i32 {
// CHECK-NEXT: %[[A:.*]] = kernel.load
// CHECK-NEXT: kernel.yield %[[A]], %[[A]]
// CHECK-NOT: kernel.loop
array.program "merges" {
  %x = array.argument 0 span "4*n0_0"
  %out = array.alloc "4"
  kernel.grid [] below [] {
    %sum = kernel.loop ["i0"] below ["n0_0"] from [0 : i32] -> i32 {
      %a = kernel.load %x["4*i0"] : i32
      kernel.yield %a : i32
    } combine {
    ^bb0(%p: i32, %q: i32, %inOrder: i1):
      %r = arith.addi %p, %q : i32
      kernel.yield %r : i32
    }
    %bits = kernel.loop ["i1"] below ["n0_0"] from [0 : i32] -> i32 {
      %a = kernel.load %x["4*i1"] : i32
      kernel.yield %a : i32
    } combine {
    ^bb0(%p: i32, %q: i32, %inOrder: i1):
      %r = arith.ori %p, %q : i32
      kernel.yield %r : i32
    }
    %both = arith.subi %sum, %bits : i32
    kernel.store %both, %out["0"] : i32
  }
}

// CHECK-LABEL: "divides"
// CPU: kernel.grid ["i1", "i0"] below ["n0_0", "100"]
// CPU-NEXT: kernel.load %{{.*}}["4*i1"]
// GPU: kernel.grid ["i0"] below ["100*n0_0"]
array.program "divides" {
  %x = array.argument 0 span "4*n0_0"
  %out = array.alloc "400*n0_0"
  kernel.grid ["i0"] below ["100*n0_0"] {
    %a = kernel.load %x["4*div(i0, 100)"] : f32
    kernel.store %a, %out["4*i0"] : f32
  }
}

// CHECK-LABEL: "channels"
// CPU: kernel.grid ["i0"] below ["n0_0"]
// CPU-COUNT-3: kernel.store
// GPU: kernel.grid ["i1", "i0"] below ["3", "n0_0"]
array.program "channels" {
  %x = array.argument 0 span "12*n0_0"
  %out = array.alloc "12*n0_0"
  kernel.grid ["i0", "i1"] below ["n0_0", "3"] {
    %a = kernel.load %x["12*i0 + 4*i1"] : f32
    kernel.store %a, %out["4*i0 + 4*n0_0*i1"] : f32
  }
}

// A CPU makes its updates in C order.
// CHECK-LABEL: "updates"
// CPU: kernel.grid ["i0", "i1"]
// GPU: kernel.grid ["i1", "i0"]
array.program "updates" {
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0", "i1"] below ["n0_0", "n0_1"] {
    %one = arith.constant 1.0 : f32
    kernel.update %one, %out["4*i0"] : f32 combine {
    ^bb0(%p: f32, %q: f32, %inOrder: i1):
      %r = arith.addf %p, %q : f32
      kernel.yield %r : f32
    }
  }
}
