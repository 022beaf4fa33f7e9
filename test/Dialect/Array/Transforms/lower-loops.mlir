// RUN: arrjit-opt %s --array-lower-loops | FileCheck %s --implicit-check-not='{{array.for|array.next|layout}}'
// RUN: not arrjit-opt %s --array-fuse 2>&1 | FileCheck %s --check-prefix=EARLY

// EARLY: array-lower-loops must run before fusion

// CHECK-LABEL: "nest"
// CHECK-NEXT: array.assign ["v0"] = ["1"]
// CHECK-NEXT: array.while "lt(v0, n0_0)" {
// CHECK-NEXT:   array.assign ["v1"] = ["v0"]
// CHECK-NEXT:   array.while "lt(v1, 99)" {
// CHECK-NEXT:     array.assign ["v1"] = ["v1 + 4"]
// CHECK-NEXT:   }
// CHECK-NEXT:   array.assign ["v0"] = ["v0 + 1"]
array.program "nest" {
  array.for "v0" from "1" to "n0_0" step 1 {
    array.for "v1" from "v0" to "99" step 4 {
      array.next []
    }
    array.next []
  }
}

// What has no initial value is set only in the loop.
// CHECK-LABEL: "carried"
// CHECK-NEXT: %[[A:.*]] = array.alloc
// CHECK-NEXT: %[[U:.*]] = array.reference
// CHECK-NEXT: %[[V:.*]] = array.reference
// CHECK-NEXT: array.assign ["v1", "v0"] = ["7", "0"] bind (%[[U]]) to (%[[A]])
// CHECK-NEXT: array.while
// CHECK-NEXT: array.assign ["v1", "v2", "v0"] = ["v1", "2*v0", "v0 + 1"] bind (%[[U]], %[[V]]) to (%[[A]], %[[U]])
array.program "carried" {
  %a = array.alloc "8"
  %u = array.reference span "8" address "0"
  %v = array.reference span "8" address "0"
  array.for "v0" from "0" to "9" step 1 carry("v1" = "7", "v2", %u = %a, %v) {
    array.next ["v1", "2*v0"] (%a, %u)
  }
}

// CHECK-LABEL: "early_exit"
// CHECK: array.while "and(v1, lt(v0, n0_0))"
array.program "early_exit" {
  array.for "v0" from "0" to "n0_0" step 1 carry("v1" = "1") while "v1" {
    array.next ["lt(v0, 5)"]
  }
}

// CHECK-LABEL: "subscripts"
// CHECK: array.read %{{.*}}["8*v0"] : <f64 []>
// CHECK: kernel.store %{{.*}}["8*v0 + 8"] : f64
#line = #kernel.layout<shape = ["9"], offset = "8*i0">
array.program "subscripts" {
  %x = array.argument 0 span "72"
  array.for "v0" from "0" to "8" step 1 {
    %a = array.read %x["8*v0"] at ["v0"] in #line : <f64 []>
    array.map [] (%a) : (!array.of<f64 []>) -> () {
    ^bb0(%e: f64):
      kernel.store %e, %x["8*v0 + 8"] at ["v0 + 1"] in #line : f64
      kernel.yield
    }
    array.next []
  }
}
