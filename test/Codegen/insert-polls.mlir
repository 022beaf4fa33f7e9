// RUN: arrjit-opt %s --codegen-insert-polls | FileCheck %s --implicit-check-not=device.poll

array.program "f" {
  builtin.module @host {
    // CHECK-LABEL: @element_loop
    // CHECK: } do {
    // CHECK-NEXT: device.poll 128
    func.func @element_loop(%parameters: !device.ptr<generic>, %begin: i64, %end: i64) {
      scf.while : () -> () {
        %more = device.load plain %parameters align 1 : !device.ptr<generic> -> i1
        scf.condition(%more)
      } do {
        scf.yield
      }
      return
    }

    // The runtime asks between units.
    // CHECK-LABEL: @loop_over_units
    func.func @loop_over_units(%parameters: !device.ptr<generic>, %begin: i64, %end: i64) {
      scf.while : () -> () {
        %more = arith.cmpi slt, %begin, %end : i64
        scf.condition(%more)
      } do {
        scf.yield
      }
      return
    }

    // CHECK-LABEL: @short_units
    func.func @short_units(%parameters: !device.ptr<generic>, %begin: i64, %end: i64) {
      %one = arith.constant 1 : i64
      scf.for %i = %begin to %end step %one : i64 {
      }
      return
    }

    // The poll counts the ops of an iteration, and stays out of a short loop.
    // CHECK-LABEL: @long_units
    // CHECK: scf.for
    // CHECK-NEXT: device.poll 5
    func.func @long_units(%parameters: !device.ptr<generic>, %begin: i64, %end: i64) attributes {device.polls} {
      %one = arith.constant 1 : i64
      %few = arith.constant 16 : i64
      scf.for %i = %begin to %end step %one : i64 {
        %last = arith.addi %i, %few : i64
        scf.for %j = %i to %last step %one : i64 {
        }
      }
      return
    }
  }
}
