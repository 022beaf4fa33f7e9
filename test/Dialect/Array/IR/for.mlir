// RUN: arrjit-opt %s | arrjit-opt | FileCheck %s

// CHECK: #[[MATRIX:.*]] = #kernel.layout<shape = ["n0_0", "n0_1"], offset = "8*n0_1*i0 + 8*i1">
#matrix = #kernel.layout<shape = ["n0_0", "n0_1"], offset = "8*(n0_1*i0 + i1)">

// CHECK-LABEL: "plain"
// CHECK-NEXT: array.for "v0" from "1" to "n0_0" step 2 {
// CHECK-NEXT: array.next []
array.program "plain" {
  array.for "v0" from "1" to "n0_0" step 2 {
    array.next []
  }
}

// CHECK-LABEL: "carried"
// CHECK-NEXT: %[[A:.*]] = array.alloc
// CHECK-NEXT: %[[U:.*]] = array.reference
// CHECK-NEXT: %[[V:.*]] = array.reference
// CHECK-NEXT: step 1 carry("v1" = "1", "v2", %[[U]] = %[[A]], %[[V]]) while "v1" {
// CHECK-NEXT: array.next ["lt(v0, 9)", "2*v0"] (%[[A]], %[[U]])
array.program "carried" {
  %a = array.alloc "8"
  %u = array.reference span "8" address "0"
  %v = array.reference span "8" address "0"
  array.for "v0" from "0" to "n0_0" step 1 carry(%u = %a, "v1" = "1", %v, "v2") while "v1" {
    array.next ["lt(v0, 9)", "2*v0"] (%a, %u)
  }
}

// CHECK-LABEL: "subscripts"
// CHECK: array.read %{{.*}}["8*n0_1*v0 + 8*i0"] at ["v0", "i0"] in #[[MATRIX]] swapped :
// CHECK: array.write {{.*}}["8*i0"] at ["0", "i0"] in #[[MATRIX]] :
// CHECK: array.fetch %{{.*}}["8*v0"] at ["0", "v0"] in #[[MATRIX]] bytes 8 into 1
// CHECK: kernel.load %{{.*}}["8*x0"] (%{{.*}}) at ["0", "x0"] in #[[MATRIX]] : f64
// CHECK: kernel.store {{.*}}["8*i0"] at ["0", "i0"] in #[[MATRIX]] : f64
array.program "subscripts" {
  %x = array.argument 0 span "8*n0_0*n0_1"
  array.for "v0" from "0" to "n0_0" step 1 {
    %row = array.read %x["8*n0_1*v0 + 8*i0"] at ["v0", "i0"] in #matrix swapped : <f64 ["n0_1"]>
    array.write %row, %x["8*i0"] at ["0", "i0"] in #matrix : <f64 ["n0_1"]>
    array.fetch %x["8*v0"] at ["0", "v0"] in #matrix bytes 8 into 1
    array.map ["n0_1"] () : () -> () {
      %j = kernel.value "v1" : i64
      %e = kernel.load %x["8*x0"](%j) at ["0", "x0"] in #matrix : f64
      kernel.store %e, %x["8*i0"] at ["0", "i0"] in #matrix : f64
      kernel.yield
    }
    array.next []
  }
}
