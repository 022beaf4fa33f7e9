// RUN: arrjit-opt %s %{avx2} --codegen-configure --codegen-emit-kernels \
// RUN:   | FileCheck %s --implicit-check-not=device.math

#row = #kernel.schedule<skeleton = row, width = 8>
#lanes = #kernel.loop<lanes>

// Only the first loop and its tail compute the exp. The second reads the stack.
// CHECK-LABEL: "kept"
// CHECK: %[[STACK:.*]] = device.stack i8, 65536
// CHECK-COUNT-2: device.math "exp"
// CHECK: device.offset %[[STACK]]
// CHECK: vector.shuffle
// CHECK: %[[PLACE:.*]] = device.offset %[[STACK]]
// CHECK-NEXT: %[[KEPT:.*]] = device.load plain %[[PLACE]]
// CHECK: arith.divf %[[KEPT]]
array.program "kept" {
  %x = array.argument 0 span "4000"
  %out = array.alloc "4000"
  kernel.grid [] below [] attributes {schedule = #row} {
    %sum = kernel.loop ["i0"] below ["999"] from [0.0 : f32] -> f32 attributes {config = #lanes} {
      %a = kernel.load %x["4*i0"] : f32
      %e = kernel.math "exp"(%a) : (f32) -> f32
      kernel.yield %e : f32
    } combine {
    ^bb0(%p: f32, %q: f32, %inOrder: i1):
      %r = arith.addf %p, %q : f32
      kernel.yield %r : f32
    }
    kernel.loop ["i1"] below ["999"] attributes {config = #lanes} {
      %a = kernel.load %x["4*i1"] : f32
      %e = kernel.math "exp"(%a) : (f32) -> f32
      %b = arith.divf %e, %sum : f32
      kernel.store %b, %out["4*i1"] : f32
      kernel.yield
    }
  }
}

// Each lane has a short row, which is transposed on the stack and not gathered.
// CHECK-LABEL: "transposed"
// CHECK: device.stack i8, 4096
// CHECK: vector.shuffle
// CHECK-NOT: {{device.gather|vector.from_elements}}
// CHECK: %[[TERMS:.*]] = device.load plain {{.*}} -> vector<8xi32>
// CHECK-NEXT: arith.addi %{{.*}}, %[[TERMS]] : vector<8xi32>
array.program "transposed" {
  %x = array.argument 0 span "80000"
  %out = array.alloc "4000"
  kernel.grid ["i0"] below ["1000"] attributes {schedule = #kernel.schedule<width = 8>} {
    %sum = kernel.loop ["i1"] below ["20"] from [0 : i32] -> i32 {
      %a = kernel.load %x["80*i0 + 4*i1"] : i32
      kernel.yield %a : i32
    } combine {
    ^bb0(%p: i32, %q: i32, %inOrder: i1):
      %r = arith.addi %p, %q : i32
      kernel.yield %r : i32
    }
    kernel.store %sum, %out["4*i0"] : i32
  }
}
