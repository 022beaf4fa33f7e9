// RUN: arrjit-opt %s --array-release-buffers | FileCheck %s --implicit-check-not=array.release

// CHECK-LABEL: "after_the_last_use"
// CHECK: %[[T:.*]] = array.alloc "8"
// CHECK: array.fetch {{.*}} into 1
// CHECK-NEXT: array.release %[[T]]
// CHECK-NEXT: array.host_result
array.program "after_the_last_use" {
  %t = array.alloc "8"
  array.fetch %t["0"] bytes 8 into 0
  array.fetch %t["0"] bytes 8 into 1
  array.host_result "<i8" ["v0 + v1"]
}

// CHECK-LABEL: "the_callers"
array.program "the_callers" {
  %x = array.argument 0 span "8"
  %r = array.alloc "8"
  array.fetch %x["0"] bytes 8 into 0
  array.result %r["0"] "<f8" shape [] strides []
}

// Each is released in the block that made it.
// CHECK-LABEL: "loop"
// CHECK: %[[OUTER:.*]] = array.reference
// CHECK: %[[INNER:.*]] = array.alloc
// CHECK-NEXT: array.assign
// CHECK-NEXT: array.release %[[INNER]]
// CHECK-NEXT: }
// CHECK-NEXT: array.release %[[OUTER]]
array.program "loop" {
  %outer = array.reference span "8" address "0"
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 5)" {
    %inner = array.alloc "8"
    array.assign ["v0"] = ["v0 + 1"] bind (%outer) to (%inner)
  }
}
