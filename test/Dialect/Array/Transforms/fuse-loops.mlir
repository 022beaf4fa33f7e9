// RUN: arrjit-opt %s --array-fuse | FileCheck %s

// Two references that swap never stand for one buffer, so nothing is copied.
// CHECK-LABEL: "swap"
// CHECK: array.while
// CHECK-NEXT: kernel.grid
// CHECK-NOT: array.alloc
// CHECK: array.assign
array.program "swap" {
  %a = array.alloc "400"
  %b = array.alloc "400"
  %u = array.reference span "400" address "0"
  %v = array.reference span "400" address "0"
  array.assign ["v0"] = ["0"] bind (%u, %v) to (%a, %b)
  array.while "lt(v0, scalar(0, 0))" {
    %shifted = array.read %u["4*i0 + 4"] : <f32 ["99"]>
    array.write %shifted, %v["4*i0"] : <f32 ["99"]>
    array.assign ["v0"] = ["v0 + 1"] bind (%u, %v) to (%v, %u)
  }
}

// After the first iteration these two are one buffer.
// CHECK-LABEL: "meet"
// CHECK: array.while
// CHECK-NEXT: array.alloc "396" because "what it reads is overwritten
array.program "meet" {
  %a = array.alloc "400"
  %b = array.alloc "400"
  %u = array.reference span "400" address "0"
  %v = array.reference span "400" address "0"
  array.assign ["v0"] = ["0"] bind (%u, %v) to (%a, %b)
  array.while "lt(v0, scalar(0, 0))" {
    %shifted = array.read %u["4*i0 + 4"] : <f32 ["99"]>
    array.write %shifted, %v["4*i0"] : <f32 ["99"]>
    array.assign ["v0"] = ["v0 + 1"] bind (%u, %v) to (%v, %v)
  }
}

// A snapshot from before a branch that stores is taken before it.
// CHECK-LABEL: "snapshot"
// CHECK: %[[KEPT:.*]] = array.alloc "400" because
// CHECK: array.if
// CHECK: } else {
// CHECK: kernel.load %[[KEPT]]
array.program "snapshot" {
  %x = array.argument 0 span "400"
  %early = array.read %x["4*i0"] : <f32 ["100"]>
  array.if "scalar(1, 0)" {
    %last = array.read %x["396"] : <f32 []>
    array.write %last, %x["0"] : <f32 []>
  } else {
  }
  %r = array.alloc "400"
  array.write %early, %r["4*i0"] : <f32 ["100"]>
}
