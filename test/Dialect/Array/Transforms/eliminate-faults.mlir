// RUN: arrjit-opt %s --array-eliminate-faults | FileCheck %s

!bytes = !array.of<i8 ["n0_0"]>
!words = !array.of<i64 ["n0_0"]>
!reals = !array.of<f64 ["n0_0"]>

// A byte may pass 254, but not 255.
// CHECK-LABEL: array.program "range"
// CHECK-NOT:   "never"
// CHECK:       kernel.fault "overflow" "sometimes"
array.program "range" {
  %x = array.argument 0 span "n0_0"
  %a = array.read %x["i0"] : <i8 ["n0_0"]>
  %b = array.map ["n0_0"](%a) : (!bytes) -> !words {
  ^bb0(%byte: i8):
    %n = arith.extui %byte : i8 to i64
    %c255 = arith.constant 255 : i64
    %beyond = arith.cmpi sgt, %n, %c255 : i64
    scf.if %beyond {
      kernel.fault "overflow" "never" [], %n
    }
    %largest = arith.cmpi sge, %n, %c255 : i64
    scf.if %largest {
      kernel.fault "overflow" "sometimes" [], %n
    }
    kernel.yield %n : i64
  }
}

// A square is never negative, but it may be zero.
// CHECK-LABEL: array.program "sign"
// CHECK-NOT:   "negative"
// CHECK:       kernel.fault "zero_division" "zero"
array.program "sign" {
  %x = array.argument 0 span "8*n0_0"
  %a = array.read %x["8*i0"] : <f64 ["n0_0"]>
  %b = array.map ["n0_0"](%a) : (!reals) -> !reals {
  ^bb0(%e: f64):
    %none = arith.constant 0 : i64
    %zero = arith.constant 0.0 : f64
    %square = arith.mulf %e, %e : f64
    %negative = arith.cmpf olt, %square, %zero : f64
    scf.if %negative {
      kernel.fault "value" "negative" [], %none
    }
    %vanishes = arith.cmpf oeq, %square, %zero : f64
    scf.if %vanishes {
      kernel.fault "zero_division" "zero" [], %none
    }
    kernel.yield %square : f64
  }
}

// A counter that starts at 1 and adds 1 cannot wrap in any loop's lifetime. One that doubles can.
// CHECK-LABEL: array.program "loop"
// CHECK-NOT:   "counter"
// CHECK:       kernel.fault "overflow" "power"
array.program "loop" {
  %b = array.map ["n0_0"]() : () -> !words {
    %true = arith.constant true
    %one = arith.constant 1 : i64
    %last:3 = scf.while (%again = %true, %count = %one, %power = %one)
        : (i1, i64, i64) -> (i1, i64, i64) {
      scf.condition(%again) %again, %count, %power : i1, i64, i64
    } do {
    ^bb0(%again: i1, %count: i64, %power: i64):
      %next = arith.addi %count, %one : i64
      %wrapped = arith.cmpi slt, %next, %one : i64
      scf.if %wrapped {
        kernel.fault "overflow" "counter" [], %next
      }
      %twice = arith.addi %power, %power : i64
      %lost = arith.cmpi slt, %twice, %one : i64
      scf.if %lost {
        kernel.fault "overflow" "power" [], %twice
      }
      scf.yield %again, %next, %twice : i1, i64, i64
    }
    kernel.yield %last#1 : i64
  }
}

// An assumed bound is believed, and costs no instruction.
// CHECK-LABEL: array.program "assumed"
// CHECK-NOT:   arith.minsi
// CHECK-NOT:   kernel.fault
// CHECK:       kernel.yield %arg0
array.program "assumed" {
  %x = array.argument 0 span "8*n0_0"
  %a = array.read %x["8*i0"] : <i64 ["n0_0"]>
  %b = array.map ["n0_0"](%a) : (!words) -> !words {
  ^bb0(%e: i64):
    %nine = arith.constant 9 : i64
    %n = arith.minsi %e, %nine {assumed} : i64
    %beyond = arith.cmpi sgt, %n, %nine : i64
    scf.if %beyond {
      kernel.fault "overflow" "never" [], %n
    }
    kernel.yield %n : i64
  }
}

// A counter stays below its count, but what a loop carries may grow.
// CHECK-LABEL: array.program "counted"
// CHECK-NOT:   "never"
// CHECK:       kernel.fault "overflow" "sometimes"
array.program "counted" {
  array.map [] () : () -> () {
    %zero = arith.constant 0 : i64
    %one = arith.constant 1 : i64
    %nine = arith.constant 9 : i64
    %r = scf.for %t = %zero to %nine step %one iter_args(%k = %one) -> i64 : i64 {
      %past = arith.cmpi sge, %t, %nine : i64
      scf.if %past {
        kernel.fault "overflow" "never" [], %t
      }
      %large = arith.cmpi sge, %k, %nine : i64
      scf.if %large {
        kernel.fault "overflow" "sometimes" [], %k
      }
      %next = arith.addi %k, %t : i64
      scf.yield %next : i64
    }
    kernel.yield
  }
}
