// RUN: arrjit-opt %s | arrjit-opt | FileCheck %s

!half = !array.of<f16 ["n0_0", "n0_0"]>
!square = !array.of<f32 ["n0_0", "n0_0"]>
!indices = !array.of<i64 ["n0_0", "n0_0"]>
!spectrum = !array.of<f32 ["n0_0", "div(n0_0, 2) + 1"]>
!number = !array.of<i64 []>

array.program "f" {
  %x = array.argument 0 span "8*n0_0*n0_0"
  // CHECK: %[[H:.*]] = array.read {{.*}} : <f16
  %h = array.read %x["2*i1"] : !half
  // CHECK: %[[A:.*]] = array.read {{.*}} : <f32
  %a = array.read %x["4*i1"] : !square
  // CHECK: %[[I:.*]] = array.read {{.*}} : <i64
  %i = array.read %x["8*i1"] : !indices
  // CHECK: %[[K:.*]] = array.read {{.*}} : <i64 []>
  %k = array.read %x["0"] : !number

  // CHECK: array.contract %[[H]], %[[A]] along {{\[}}[0, 2], [2, 1]] chained : (
  %product = array.contract %h, %a along [[0, 2], [2, 1]] chained : (!half, !square) -> !square
  // CHECK: :2 = array.contract %[[A]], %[[A]] along {{\[}}[0, 0]] : (
  %trace:2 = array.contract %a, %a along [[0, 0]]
      : (!square, !square) -> (!array.of<f32 []>, !array.of<f32 []>)

  // CHECK: array.sort %[[H]] : (
  %sorted = array.sort %h : (!half) -> !half
  // CHECK: :2 = array.sort unsigned %[[I]] carrying (%[[A]]) ranks (%[[K]]) : (
  %selected:2 = array.sort unsigned %i carrying (%a) ranks (%k)
      : (!indices, !square, !number) -> (!indices, !square)

  // CHECK: %[[S:.*]]:2 = array.fft %[[A]] : (
  %s:2 = array.fft %a : (!square) -> (!spectrum, !spectrum)
  // CHECK: array.fft inverse %[[S]]#0, %[[S]]#1 : (
  %back = array.fft inverse %s#0, %s#1 : (!spectrum, !spectrum) -> !square

  // CHECK: array.solve %[[A]] for %[[S]]#0 : (
  %solution = array.solve %a for %s#0 : (!square, !spectrum) -> !spectrum
  // CHECK: array.lu %[[A]], %[[A]] : (
  %lu:3 = array.lu %a, %a : (!square, !square) -> (!square, !square, !number)
  // CHECK: array.cholesky %[[A]] : (
  %u = array.cholesky %a : (!square) -> !square
  // CHECK: array.factorize "qr" full %[[A]] : (
  %qr:2 = array.factorize "qr" full %a : (!square) -> (!square, !square)

  // CHECK: %[[T:.*]] = array.alloc
  %t = array.alloc "4*n0_0"
  // CHECK: array.library_call "sort"(%[[T]]) ["<f4"] sizes ["1", "n0_0"]
  array.library_call "sort"(%t) ["<f4"] sizes ["1", "n0_0"]
}
