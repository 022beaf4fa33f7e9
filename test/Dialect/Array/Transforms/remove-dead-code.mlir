// RUN: arrjit-opt %s --array-remove-dead-code | FileCheck %s

!number = !array.of<i64 []>

// A loop keeps its condition and what is read after it. A sum that feeds only itself goes.
// CHECK-LABEL: array.program "carried"
// CHECK-NOT:   f64
// CHECK:       scf.while {{.*}} : (i1, i64) -> (i1, i64)
// CHECK-NOT:   f64
array.program "carried" {
  %x = array.argument 0 span "8"
  %a = array.read %x["0"] : <i64 []>
  %b = array.map [](%a) : (!number) -> !number {
  ^bb0(%start: i64):
    %true = arith.constant true
    %half = arith.constant 0.5 : f64
    %last:3 = scf.while (%again = %true, %n = %start, %sum = %half)
        : (i1, i64, f64) -> (i1, i64, f64) {
      scf.condition(%again) %again, %n, %sum : i1, i64, f64
    } do {
    ^bb0(%again: i1, %n: i64, %sum: f64):
      %square = arith.muli %n, %n : i64
      %grew = arith.cmpi sgt, %square, %n : i64
      %more = arith.addf %sum, %half : f64
      scf.yield %grew, %square, %more : i1, i64, f64
    }
    kernel.yield %last#1 : i64
  }
  array.write %b, %x["0"] : <i64 []>
}

// A branch loses a result that nothing reads, but keeps its fault.
// CHECK-LABEL: array.program "branch"
// CHECK:       scf.if %{{[0-9]+}} {
// CHECK-NEXT:    kernel.fault
array.program "branch" {
  %x = array.argument 0 span "8"
  %a = array.read %x["0"] : <i64 []>
  %b = array.map [](%a) : (!number) -> !number {
  ^bb0(%n: i64):
    %odd = arith.trunci %n : i64 to i1
    %unread = scf.if %odd -> i64 {
      %square = arith.muli %n, %n : i64
      kernel.fault "value" "odd" [], %n
      scf.yield %square : i64
    } else {
      scf.yield %n : i64
    }
    kernel.yield %n : i64
  }
  array.write %b, %x["0"] : <i64 []>
}

// Of two numbers that a loop keeps in memory, only one reaches the caller.
// CHECK-LABEL: array.program "memory"
// CHECK-NOT:   "unread"
// CHECK:       %[[KEPT:.*]] = array.alloc "8" because "read"
// CHECK-NOT:   "unread"
// CHECK:       array.while
// CHECK-NEXT:    %[[OLD:.*]] = array.read %[[KEPT]]
// CHECK-NEXT:    array.write %[[OLD]], %[[KEPT]]
// CHECK-NEXT:  }
array.program "memory" {
  %x = array.argument 0 span "8"
  %kept = array.alloc "8" because "read"
  %dead = array.alloc "8" because "unread"
  array.while "lt(0, n0_0)" {
    %a = array.read %kept["0"] : <i64 []>
    array.write %a, %kept["0"] : <i64 []>
    %b = array.read %dead["0"] : <i64 []>
    array.write %b, %dead["0"] : <i64 []>
  }
  %last = array.read %kept["0"] : <i64 []>
  array.write %last, %x["0"] : <i64 []>
}

// CHECK-LABEL: array.program "tables"
// CHECK-NOT:   "idle"
// CHECK:       array.initialize %{{.*}} with "used"
// CHECK-NOT:   "idle"
array.program "tables" {
  %x = array.argument 0 span "4"
  %used = array.alloc "4"
  array.initialize %used with "used"
  %idle = array.alloc "4"
  array.initialize %idle with "idle"
  %a = array.read %used["0"] : <i32 []>
  array.write %a, %x["0"] : <i32 []>
  %b = array.read %idle["0"] : <i32 []>
}

// CHECK-LABEL: array.program "counted"
// CHECK-NOT:   f64
// CHECK:       scf.for {{.*}} -> (i64) : i64
// CHECK-NOT:   f64
// CHECK:       {trips = #kernel<expr"9">}
array.program "counted" {
  %x = array.argument 0 span "8"
  array.map [] () : () -> () {
    %zero = arith.constant 0 : i64
    %one = arith.constant 1 : i64
    %half = arith.constant 0.5 : f64
    %n = kernel.load %x["0"] : i64
    %r:2 = scf.for %t = %zero to %n step %one iter_args(%f = %half, %k = %one) -> (f64, i64) : i64 {
      %twice = arith.addf %f, %f : f64
      %next = arith.addi %k, %t : i64
      kernel.store %k, %x["8*x0"](%t) : i64
      scf.yield %twice, %next : f64, i64
    } {trips = #kernel<expr "9">}
    kernel.yield
  }
}
