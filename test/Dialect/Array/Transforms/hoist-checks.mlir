// RUN: arrjit-opt %s --array-hoist-checks | FileCheck %s

// CHECK-LABEL: "in_their_order"
// CHECK-NEXT: array.check {{.*}} "first"
// CHECK-NEXT: array.check {{.*}} "second"
// CHECK-NEXT: array.alloc
array.program "in_their_order" {
  %t = array.alloc "8"
  array.check "lt(0, n0_0)" else "value" "first" []
  array.check "lt(1, n0_0)" else "value" "second" []
}

// CHECK-LABEL: "needs_a_variable"
// CHECK: array.fetch
// CHECK-NEXT: array.check {{.*}} "condition"
// CHECK-NEXT: array.check {{.*}} "detail {}"
array.program "needs_a_variable" {
  %t = array.alloc "8"
  array.fetch %t["0"] bytes 8 into 0
  array.check "lt(0, v0)" else "value" "condition" []
  array.check "lt(0, n0_0)" else "value" "detail {}" ["v0"]
}

// CHECK-LABEL: "follows_another_error"
// CHECK: array.check {{.*}} "earlier"
// CHECK-NEXT: array.check {{.*}} "later"
array.program "follows_another_error" {
  %t = array.alloc "8"
  array.fetch %t["0"] bytes 8 into 0
  array.check "lt(0, v0)" else "value" "earlier" []
  array.check "lt(0, n0_0)" else "value" "later" []
}

// CHECK-LABEL: "may_not_be_reached"
// CHECK-NEXT: array.if
// CHECK-NEXT: array.check
array.program "may_not_be_reached" {
  array.if "scalar(1, 0)" {
    array.check "lt(0, n0_0)" else "value" "empty" []
  } else {
  }
}
