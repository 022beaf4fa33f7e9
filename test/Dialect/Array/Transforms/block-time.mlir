// RUN: arrjit-opt %s --split-input-file --array-block-time | FileCheck %s

#layout = #kernel.layout<shape = ["n0_0"], offset = "4*i0">

// A CPU's blocks have two phases of parallel bands, whose tiles take both steps
// of the period in place. The loop itself keeps an odd last step.
// CHECK: this loop is blocked in time: the threads share its tiles
// CHECK-LABEL: "swap"
// CHECK:      %[[A:.*]] = array.alloc
// CHECK-NEXT: %[[B:.*]] = array.alloc
// CHECK:      array.for "[[PHASE:v[0-9]+]]" from "0" to "2" step 1 {
// CHECK-NEXT:   array.for {{.*}}[[PHASE]]{{.*}} parallel {
// CHECK-NEXT:     array.for
// CHECK-NEXT:       array.for
// CHECK-NEXT:         array.read %[[A]]
// CHECK:              array.write {{.*}}, %[[B]]
// CHECK-NEXT:         array.read %[[B]]
// CHECK:              array.write {{.*}}, %[[A]]
// CHECK:      array.for "v0" from "40" to "41"
array.program "swap" attributes {
    sample = #array.sample<leaves = ["n0_0" = "100000000"]>} {
  %a = array.alloc "4*n0_0"
  %b = array.alloc "4*n0_0"
  %u = array.reference span "4*n0_0" address "0"
  %v = array.reference span "4*n0_0" address "0"
  array.for "v0" from "0" to "41" step 1 carry(%u = %a, %v = %b) {
    %x = array.read %u["4*i0 + 4"] at ["i0 + 1"] in #layout : <f32 ["n0_0 - 1"]>
    array.write %x, %v["4*i0"] at ["i0"] in #layout : <f32 ["n0_0 - 1"]>
    array.next [] (%v, %u)
  }
}

// -----

#layout = #kernel.layout<shape = ["n0_0"], offset = "4*i0">

// A statement that overwrites what it reads first copies its part of a tile.
// CHECK-LABEL: "in_place"
// CHECK:      %[[U:.*]] = array.alloc
// CHECK:      %[[COPY:.*]] = array.alloc "4*n0_0 - 4" because "what it reads is overwritten
// CHECK:      array.read %[[U]]
// CHECK:      array.write {{.*}}, %[[COPY]]
// CHECK-NEXT: array.read %[[COPY]]
// CHECK:      array.write {{.*}}, %[[U]]
array.program "in_place" attributes {
    sample = #array.sample<leaves = ["n0_0" = "100000000"]>} {
  %u = array.alloc "4*n0_0"
  array.for "v0" from "0" to "41" step 1 {
    %x = array.read %u["4*i0 + 4"] at ["i0 + 1"] in #layout : <f32 ["n0_0 - 1"]>
    array.write %x, %u["4*i0"] at ["i0"] in #layout : <f32 ["n0_0 - 1"]>
    array.next []
  }
}

// -----

#layout = #kernel.layout<shape = ["n0_0"], offset = "4*i0">

// A GPU's interior reads three steps away, and stores only the field that the
// next step reads. The borders store both.
// CHECK: this loop is blocked in time: each launch takes 3 steps
// CHECK-LABEL: "fused"
// CHECK:      array.for "v1" from "0" to "12" step 1 carry(%[[U:[0-9]+]] = %{{[0-9]+}}, %[[NEW_U:[0-9]+]] = %{{[0-9]+}}, %[[V:[0-9]+]] = %{{[0-9]+}}, %[[NEW_V:[0-9]+]] =
// CHECK-NEXT:   array.read %[[U]]["4*i0 + 44"]
// CHECK-NEXT:   array.map
// CHECK-NOT:    arith.select
// CHECK:        array.write {{.*}}, %[[NEW_U]]["4*i0 + 32"]
// CHECK-NEXT:   array.read
// CHECK:        arith.select
// CHECK:        array.write {{.*}}, %[[NEW_U]]
// CHECK-NEXT:   array.write {{.*}}, %[[NEW_V]]
// CHECK-NEXT:   array.next [] (%[[NEW_U]], %[[U]], %[[NEW_V]], %[[V]])
// CHECK:      array.for "v0" from "36" to "41"
array.program "fused" attributes {
    target = #array.target<driver = cuda, format = ptx>,
    sample = #array.sample<leaves = ["n0_0" = "100000000"]>} {
  %a = array.alloc "4*n0_0"
  %b = array.alloc "4*n0_0"
  %u = array.reference span "4*n0_0" address "0"
  %v = array.reference span "4*n0_0" address "0"
  array.for "v0" from "0" to "41" step 1 carry(%u = %a, %v = %b) {
    %x = array.read %u["4*i0 + 4"] at ["i0 + 1"] in #layout : <f32 ["n0_0 - 1"]>
    array.write %x, %v["4*i0"] at ["i0"] in #layout : <f32 ["n0_0 - 1"]>
    array.next [] (%v, %u)
  }
}

// -----

#layout = #kernel.layout<shape = ["n0_0"], offset = "4*i0">

// These have few steps, a dependence of no constant distance, a check, and an
// early exit.
// CHECK-LABEL: "unchanged"
// CHECK-NOT: array.if
array.program "unchanged" attributes {
    sample = #array.sample<leaves = ["n0_0" = "100000000"]>} {
  %u = array.alloc "4*n0_0"
  array.for "v0" from "0" to "5" step 1 {
    %x = array.read %u["4*i0 + 4"] at ["i0 + 1"] in #layout : <f32 ["n0_0 - 1"]>
    array.write %x, %u["4*i0"] at ["i0"] in #layout : <f32 ["n0_0 - 1"]>
    array.next []
  }
  array.for "v1" from "0" to "41" step 1 {
    %x = array.read %u["4*n0_0 - 4*i0 - 4"] at ["n0_0 - i0 - 1"] in #layout : <f32 ["n0_0"]>
    array.write %x, %u["4*i0"] at ["i0"] in #layout : <f32 ["n0_0"]>
    array.next []
  }
  array.for "v2" from "0" to "41" step 1 {
    array.check "lt(v2, n0_0)" else "value" "late" []
    %x = array.read %u["4*i0 + 4"] at ["i0 + 1"] in #layout : <f32 ["n0_0 - 1"]>
    array.write %x, %u["4*i0"] at ["i0"] in #layout : <f32 ["n0_0 - 1"]>
    array.next []
  }
  array.for "v3" from "0" to "41" step 1 carry("v4" = "1") while "v4" {
    %x = array.read %u["4*i0 + 4"] at ["i0 + 1"] in #layout : <f32 ["n0_0 - 1"]>
    array.write %x, %u["4*i0"] at ["i0"] in #layout : <f32 ["n0_0 - 1"]>
    array.next ["lt(v3, n0_0)"]
  }
}
