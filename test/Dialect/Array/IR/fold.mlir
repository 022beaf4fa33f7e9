// RUN: arrjit-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: "views"
array.program "views" {
  %x = array.argument 0 span "4*n0_0"
  // CHECK: %[[A:.*]] = array.read
  %a = array.read %x["4*i0"] : <f32 ["n0_0"]>
  %flipped = array.view %a["n0_0 - 1 - i0"] : <f32 ["n0_0"]> -> <f32 ["n0_0"]>
  %back = array.view %flipped["n0_0 - 1 - i0"] : <f32 ["n0_0"]> -> <f32 ["n0_0"]>
  // CHECK-NEXT: %[[TAIL:.*]] = array.view %[[A]]["n0_0 - i0 - 2"]
  %tail = array.view %flipped["i0 + 1"] : <f32 ["n0_0"]> -> <f32 ["n0_0 - 1"]>
  // CHECK-NEXT: array.write %[[A]],
  array.write %back, %x["4*i0"] : <f32 ["n0_0"]>
  // CHECK-NEXT: array.write %[[TAIL]],
  array.write %tail, %x["4*i0"] : <f32 ["n0_0 - 1"]>
}

// CHECK-LABEL: "constants"
array.program "constants" {
  %x = array.argument 0 span "4"
  // CHECK: arith.constant 1.000000e+00 : f32
  // CHECK-NOT: kernel.value
  kernel.grid [] below [] {
    %one = kernel.value "ftosingle(ffromint(1))" : f32
    kernel.store %one, %x["0"] : f32
  }
}
