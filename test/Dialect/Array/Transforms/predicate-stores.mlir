// RUN: arrjit-opt %s --array-predicate-stores | FileCheck %s
// RUN: arrjit-opt %s --attach-target=driver=cuda --array-predicate-stores \
// RUN:   | FileCheck %s --check-prefix=GPU
// GPU-NOT: scf.if

// CHECK-LABEL: "costly"
// CHECK: %[[MASK:.*]] = kernel.load {{.*}} : i1
// CHECK-NEXT: scf.if %[[MASK]]
// CHECK-NEXT: kernel.load
// CHECK-NEXT: %[[NEW:.*]] = kernel.math
// CHECK-NEXT: kernel.store %[[NEW]]
array.program "costly" {
  %a = array.argument 0 span "4*n0_0"
  %m = array.argument 1 span "n0_0"
  kernel.grid ["i0"] below ["n0_0"] {
    %old = kernel.load %a["4*i0"] : f32
    %mask = kernel.load %m["i0"] : i1
    %new = kernel.math "exp"(%old) : (f32) -> f32
    %chosen = arith.select %mask, %new, %old : f32
    kernel.store %chosen, %a["4*i0"] : f32
  }
}

// The first is cheap, and the second does not store what was there.
// CHECK-LABEL: "others"
// CHECK-NOT: scf.if
array.program "others" {
  %a = array.argument 0 span "8*n0_0"
  %m = array.argument 1 span "n0_0"
  kernel.grid ["i0"] below ["n0_0"] {
    %old = kernel.load %a["4*i0"] : f32
    %mask = kernel.load %m["i0"] : i1
    %new = arith.addf %old, %old : f32
    %chosen = arith.select %mask, %new, %old : f32
    kernel.store %chosen, %a["4*i0"] : f32
  }
  kernel.grid ["i0"] below ["n0_0"] {
    %old = kernel.load %a["8*i0 + 4"] : f32
    %mask = kernel.load %m["i0"] : i1
    %new = kernel.math "exp"(%old) : (f32) -> f32
    %chosen = arith.select %mask, %new, %old : f32
    kernel.store %chosen, %a["8*i0"] : f32
  }
}
