// RUN: arrjit-opt %s %{cuda} --codegen-select-schedule | FileCheck %s

#aligned = #array.sample<leaves = ["n0_0" = "16777216"]>
#unaligned = #array.sample<leaves = ["n0_0" = "16777216", "address(0)" = "4"]>

// CHECK-LABEL: "aligned"
// CHECK: #kernel.schedule<width = 4, block = 256>
array.program "aligned" attributes {sample = #aligned} {
  %x = array.argument 0 span "4*n0_0"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] {
    %a = kernel.load %x["4*i0"] : f32
    kernel.store %a, %out["4*i0"] : f32
  }
}

// A copy needs more of its scalar accesses in flight.
// CHECK-LABEL: "unaligned_copy"
// CHECK: #kernel.schedule<skeleton = block_strided, width = 8, block = 256>
array.program "unaligned_copy" attributes {sample = #unaligned} {
  %x = array.argument 0 span "4*n0_0"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] {
    %a = kernel.load %x["4*i0"] : f32
    kernel.store %a, %out["4*i0"] : f32
  }
}

// CHECK-LABEL: "unaligned_work"
// CHECK: #kernel.schedule<skeleton = block_strided, width = 4, block = 256>
array.program "unaligned_work" attributes {sample = #unaligned} {
  %x = array.argument 0 span "4*n0_0"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] {
    %a = kernel.load %x["4*i0"] : f32
    %b = kernel.math "exp"(%a) : (f32) -> f32
    kernel.store %b, %out["4*i0"] : f32
  }
}

// CHECK-LABEL: "many_updates"
// CHECK: #kernel.schedule<skeleton = block_strided, block = 256, privatized>
array.program "many_updates" attributes {sample = #aligned} {
  %out = array.alloc "32" zeroed
  kernel.grid ["i0"] below ["n0_0"] {
    %one = arith.constant 1 : i32
    kernel.update %one, %out["4*and(i0, 7)"] : i32 combine {
    ^bb0(%p: i32, %q: i32, %inOrder: i1):
      %r = arith.addi %p, %q : i32
      kernel.yield %r : i32
    }
  }
}
