// RUN: arrjit-opt %s --array-order-products | FileCheck %s

!square = !array.of<f32 ["90", "90"]>
!vector = !array.of<f32 ["90"]>

// CHECK-LABEL: "vector_first"
// CHECK: %[[A:.*]] = array.read
// CHECK: %[[V:.*]] = array.read
// CHECK: %[[AV:.*]] = array.contract %[[A]], %[[V]] along {{\[}}[0, 1], [1]] :
// CHECK: array.contract %[[A]], %[[AV]] along {{\[}}[0, 1], [1]] :
array.program "vector_first" {
  %x = array.argument 0 span "32400"
  %a = array.read %x["360*i0 + 4*i1"] : !square
  %v = array.read %x["4*i0"] : !vector
  %r = array.contract %a, %a, %v along [[0, 1], [1, 2], [2]] chained
      : (!square, !square, !vector) -> !vector
  array.write %r, %x["4*i0"] : !vector
}

// CHECK-LABEL: "own_axes"
// CHECK: %[[A:.*]] = array.read
// CHECK: %[[SUMS:.*]] = array.contract %[[A]] along {{\[}}[0, 1]] :
// CHECK: array.contract %[[A]], %[[SUMS]] along {{\[}}[0, 1], [1]] :
array.program "own_axes" {
  %x = array.argument 0 span "32400"
  %a = array.read %x["360*i0 + 4*i1"] : !square
  %r = array.contract %a, %a along [[0, 1], [1, 2]] chained : (!square, !square) -> !vector
  array.write %r, %x["4*i0"] : !vector
}

// CHECK-LABEL: "unchained"
// CHECK: array.contract %{{.*}} along {{\[}}[0, 1], [1, 2], [2]] :
array.program "unchained" {
  %x = array.argument 0 span "32400"
  %a = array.read %x["360*i0 + 4*i1"] : !square
  %v = array.read %x["4*i0"] : !vector
  %r = array.contract %a, %a, %v along [[0, 1], [1, 2], [2]]
      : (!square, !square, !vector) -> !vector
  array.write %r, %x["4*i0"] : !vector
}
