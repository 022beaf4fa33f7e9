// RUN: arrjit-opt %s --array-fuse --kernel-normalize-spaces | FileCheck %s

!row = !array.of<f64 ["n0_0"]>
!cube = !array.of<f64 ["n0_0", "n0_1", "n0_2"]>
!counts = !array.of<i64 ["n0_0"]>

// The seed is loaded before the loop, which stays in C order, and is replaced in place.
// CHECK-LABEL: "ordered"
// CHECK:       %[[SEED:.*]] = kernel.load %[[SUMS:.*]]["8*i0"]
// CHECK-NEXT:  %[[SUM:.*]] = kernel.loop ["i1", "i2"] below ["n0_1", "n0_2"] after %[[SEED]]
// CHECK:       kernel.store %[[SUM]], %[[SUMS]]["8*i0"]
// CHECK-NOT:   kernel.grid
array.program "ordered" {
  %x = array.argument 0 span "8*n0_0*n0_1*n0_2"
  %sums = array.alloc "8*n0_0" zeroed
  %terms = array.read %x["8*n0_1*n0_2*i0 + 8*i1 + 8*n0_1*i2"] : !cube
  %old = array.read %sums["8*i0"] : !row
  %seeds = array.view %old["i0"] : !row -> !cube
  %new = array.reduce ordered %terms, %seeds over [1, 2] from [0.0 : f64] : (!cube, !cube) -> !row {
  ^bb0(%p: f64, %q: f64, %inOrder: i1):
    %r = arith.addf %p, %q : f64
    kernel.yield %r : f64
  }
  array.write %new, %sums["8*i0"] : !row
}

// However cheap a loop's body is, a broadcast does not repeat it.
// CHECK-LABEL: "broadcast_loop"
// CHECK:       because "it has a loop
// CHECK:       kernel.grid ["i0"] below ["n0_0"]
// CHECK:       scf.for
// CHECK-NOT:   scf.for
array.program "broadcast_loop" {
  %out = array.alloc "16*n0_0"
  %last = array.map ["n0_0"] () : () -> !counts {
    %zero = arith.constant 0 : i64
    %one = arith.constant 1 : i64
    %n = kernel.value "i0" : i64
    %r = scf.for %t = %zero to %n step %one iter_args(%k = %one) -> i64 : i64 {
      scf.yield %t : i64
    }
    kernel.yield %r : i64
  }
  %twice = array.view %last["i1"] : !counts -> <i64 ["2", "n0_0"]>
  array.write %twice, %out["8*n0_0*i0 + 8*i1"] : <i64 ["2", "n0_0"]>
}

// The record is cleared by a kernel of its own, and the reports come before the fetch.
// CHECK-LABEL: "report"
// CHECK:       kernel.store
// CHECK-NEXT:  }
// CHECK:       kernel.grid
// CHECK:       kernel.report
// CHECK:       array.fetch
// CHECK-NOT:   kernel.report
array.program "report" {
  %record = array.alloc "8"
  %out = array.alloc "8"
  %zeros = array.map ["1"] () : () -> !array.of<i64 ["1"]> {
    %zero = arith.constant 0 : i64
    kernel.yield %zero : i64
  }
  array.write %zeros, %record["8*i0"] : <i64 ["1"]>
  %ranks = array.map ["1"] () : () -> !array.of<i64 ["1"]> {
    %rank = kernel.value "n0_0" : i64
    kernel.report %record rank %rank ()
    kernel.yield %rank : i64
  }
  array.fetch %record["0"] bytes 8 into 0
  array.write %ranks, %out["8*i0"] : <i64 ["1"]>
}
