// RUN: arrjit-opt %s --array-fuse | FileCheck %s

!vector = !array.of<f32 ["n0_0"]>
!matrix = !array.of<f32 ["n0_0", "n0_1"]>

// CHECK-LABEL: "siblings"
// CHECK: kernel.grid ["i0"] below ["n0_0"]
// CHECK-NEXT: %[[A:.*]] = kernel.load %{{.*}}["4*n0_0 - 4*i0 - 4"]
// CHECK-NEXT: %[[B:.*]] = arith.negf %[[A]]
// CHECK-NEXT: kernel.store %[[A]]
// CHECK-NEXT: kernel.store %[[B]]
// CHECK-NOT: kernel.grid
array.program "siblings" {
  %x = array.argument 0 span "4*n0_0"
  %first = array.alloc "4*n0_0"
  %second = array.alloc "4*n0_0"
  %a = array.read %x["4*i0"] : !vector
  %flipped = array.view %a["n0_0 - 1 - i0"] : !vector -> !vector
  %b = array.map ["n0_0"] (%flipped) : (!vector) -> !vector {
  ^bb0(%e: f32):
    %negated = arith.negf %e : f32
    kernel.yield %negated : f32
  }
  array.write %flipped, %first["4*i0"] : !vector
  array.write %b, %second["4*i0"] : !vector
}

// CHECK-LABEL: "in_place"
// CHECK-NOT: array.alloc
// CHECK: kernel.grid
// CHECK-NOT: kernel.grid
array.program "in_place" {
  %x = array.argument 0 span "4*n0_0"
  %a = array.read %x["4*i0"] swapped : !vector
  array.write %a, %x["4*i0"] : !vector
}

// CHECK-LABEL: "overlap"
// CHECK: %[[T:.*]] = array.alloc "4*n0_0" because "what it reads is overwritten
// CHECK: kernel.grid
// CHECK: kernel.store %{{.*}}, %[[T]]
// CHECK: kernel.grid
// CHECK: kernel.load %[[T]]
array.program "overlap" {
  %x = array.argument 0 span "4*n0_0 + 4"
  %a = array.read %x["4*i0"] : !vector
  array.write %a, %x["4*i0 + 4"] : !vector
}

// A reduction that is broadcast back runs once for each row.
// CHECK-LABEL: "rows"
// CHECK: kernel.grid ["i0"] below ["n0_0"]
// CHECK-NEXT: %[[SUM:.*]] = kernel.loop ["i2"] below ["n0_1"] from
// CHECK: kernel.loop ["i1"] below ["n0_1"] {
// CHECK-NEXT: kernel.store %[[SUM]]
array.program "rows" {
  %x = array.argument 0 span "4*n0_0*n0_1"
  %out = array.alloc "4*n0_0*n0_1"
  %a = array.read %x["4*n0_1*i0 + 4*i1"] : !matrix
  %sum = array.reduce %a over [1] from [0.0 : f32] : (!matrix) -> !vector {
  ^bb0(%p: f32, %q: f32, %inOrder: i1):
    %r = arith.addf %p, %q : f32
    kernel.yield %r : f32
  }
  %spread = array.view %sum["i0"] : !vector -> !matrix
  array.write %spread, %out["4*n0_1*i0 + 4*i1"] : !matrix
}

// A short axis that selects between inputs is unrolled, so no branch is left.
// CHECK-LABEL: "lanes"
// CHECK: kernel.grid ["i0"] below ["n0_0"]
// CHECK-NOT: scf.if
// CHECK: kernel.store %{{.*}}["8*i0"]
// CHECK-NEXT: kernel.store %{{.*}}["8*i0 + 4"]
array.program "lanes" {
  %x = array.argument 0 span "4*n0_0"
  %y = array.argument 1 span "4*n0_0"
  %out = array.alloc "8*n0_0"
  %a = array.read %x["4*i0"] : <f32 ["n0_0", "2"]>
  %b = array.read %y["4*i0"] : <f32 ["n0_0", "2"]>
  %pair = array.choose ["eq(i1, 0)"] %a, %b : !array.of<f32 ["n0_0", "2"]>
  array.write %pair, %out["8*i0 + 4*i1"] : <f32 ["n0_0", "2"]>
}

// A costly value that a stencil reads at several places is computed once.
// CHECK-LABEL: "costly"
// CHECK: %[[T:.*]] = array.alloc "400" because
// CHECK: kernel.math "exp"
// CHECK: kernel.grid
// CHECK-NOT: kernel.math
// CHECK-COUNT-3: kernel.load %[[T]]
// CHECK-NOT: kernel.math
!most = !array.of<f32 ["98"]>
array.program "costly" {
  %x = array.argument 0 span "400"
  %out = array.alloc "392"
  %a = array.read %x["4*i0"] : <f32 ["100"]>
  %e = array.map ["100"] (%a) : (!array.of<f32 ["100"]>) -> !array.of<f32 ["100"]> {
  ^bb0(%p: f32):
    %sine = kernel.math "sin"(%p) : (f32) -> f32
    %power = kernel.math "exp"(%sine) : (f32) -> f32
    kernel.yield %power : f32
  }
  %left = array.view %e["i0"] : <f32 ["100"]> -> !most
  %middle = array.view %e["i0 + 1"] : <f32 ["100"]> -> !most
  %right = array.view %e["i0 + 2"] : <f32 ["100"]> -> !most
  %all = array.map ["98"] (%left, %middle, %right) : (!most, !most, !most) -> !most {
  ^bb0(%p: f32, %q: f32, %r: f32):
    %ends = arith.addf %p, %r : f32
    %sum = arith.addf %ends, %q : f32
    kernel.yield %sum : f32
  }
  array.write %all, %out["4*i0"] : !most
}
