// RUN: arrjit-opt %s | arrjit-opt | FileCheck %s

// CHECK-LABEL: array.program "memory"
array.program "memory" {
  // CHECK: %[[X:.*]] = array.argument 0 span "4*n0_0"
  %x = array.argument 0 span "n0_0*4"
  // CHECK: %[[T:.*]] = array.alloc "4*n0_0" zeroed because "a reason"
  %t = array.alloc "4*n0_0" zeroed because "a reason"
  // CHECK: %[[A:.*]] = array.read %[[X]]["s0_0*i0"] swapped : <f32 ["n0_0"]>
  %a = array.read %x["i0*s0_0"] swapped : <f32 ["n0_0"]>
  // CHECK: array.write %[[A]], %[[T]]["4*i0"] : <f32 ["n0_0"]>
  array.write %a, %t["4*i0"] : <f32 ["n0_0"]>
  // CHECK: array.check "lt(0, n0_0)" else "value" "{} elements" ["n0_0"]
  array.check "lt(0, n0_0)" else "value" "{} elements" ["n0_0"]
  // CHECK: array.fetch %[[T]]["0"] bytes 4 into 0
  array.fetch %t["0"] bytes 4 into 0
  // CHECK: array.result %[[T]]["0"] "<f4" shape ["n0_0"] strides ["4"]
  array.result %t["0"] "<f4" shape ["n0_0"] strides ["4"]
  // CHECK: array.host_result "<i8" ["v0 + 1"]
  array.host_result "<i8" ["1 + v0"]
}

// CHECK-LABEL: array.program "values"
array.program "values" {
  // CHECK: %[[A:.*]] = array.map ["2", "5"]() : () -> !array.of<i64 ["2", "5"]>
  %a = array.map ["2", "5"] () : () -> !array.of<i64 ["2", "5"]> {
    %i = kernel.value "5*i0 + i1" : i64
    kernel.yield %i : i64
  }
  // CHECK: %[[V:.*]] = array.view %[[A]]["i0", "-i1 + 4"] : <i64 ["2", "5"]> -> <i64 ["2", "5"]>
  %v = array.view %a["i0", "4 - i1"] : <i64 ["2", "5"]> -> <i64 ["2", "5"]>
  // CHECK: %[[C:.*]] = array.choose ["lt(i1, 2)"] %[[A]], %[[V]]
  %c = array.choose ["lt(i1, 2)"] %a, %v : !array.of<i64 ["2", "5"]>
  // CHECK: %[[S:.*]] = array.scan %[[C]] along 1 from [0]
  %s = array.scan %c along 1 from [0] : (!array.of<i64 ["2", "5"]>) -> !array.of<i64 ["2", "5"]> {
  ^bb0(%p: i64, %q: i64, %inOrder: i1):
    %sum = arith.addi %p, %q : i64
    kernel.yield %sum : i64
  }
  // CHECK: array.reduce %[[S]] over [0] from [1] {{.*}} -> !array.of<i64 ["5"]>
  %r = array.reduce %s over [0] from [1] : (!array.of<i64 ["2", "5"]>) -> !array.of<i64 ["5"]> {
  ^bb0(%p: i64, %q: i64, %inOrder: i1):
    %product = arith.muli %p, %q : i64
    kernel.yield %product : i64
  }
}

// CHECK-LABEL: array.program "control"
array.program "control" {
  // CHECK: %[[T:.*]] = array.alloc
  %t = array.alloc "8"
  // CHECK: %[[U:.*]] = array.reference span "8" address "0"
  %u = array.reference span "8" address "0"
  // CHECK: array.assign ["v0"] = ["0"] bind (%[[U]]) to (%[[T]])
  array.assign ["v0"] = ["0"] bind (%u) to (%t)
  // CHECK: array.while "lt(v0, 5)" outlined {
  array.while "lt(v0, 5)" outlined {
    // CHECK: array.if "v0" {
    array.if "v0" {
      array.fetch %u["0"] bytes 8 into 1
    // CHECK: } else {
    } else {
    }
    // CHECK: array.assign ["v0"] = ["v0 + 1"]
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// CHECK-LABEL: array.program "launches"
array.program "launches" {
  // CHECK: %[[T:.*]] = array.alloc
  %t = array.alloc "16" zeroed
  // CHECK: array.launch @host::@kernel0(%[[T]]) {launch = #launch}
  array.launch @host::@kernel0(%t) {launch = #array.launch<parameters = [<kind = buffer>, <value = "n0_0">], written = [0], units = "1">}
  // CHECK: array.check_faults %[[T]] {faults = #faults}
  array.check_faults %t {faults = #array.faults<messages = [<kind = "index", text = "{value}">]>}
  // CHECK: array.release %[[T]]
  array.release %t
  builtin.module @host {
    func.func @kernel0(%parameters: !device.ptr<generic>, %begin: i64, %end: i64) attributes {device.kernel} {
      return
    }
  }
}
