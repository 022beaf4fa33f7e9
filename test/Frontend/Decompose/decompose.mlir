// RUN: arrjit-opt %s --array-decompose --array-remove-dead-code | FileCheck %s \
// RUN:   --implicit-check-not=array.contract --implicit-check-not=array.sort \
// RUN:   --implicit-check-not=array.fft --implicit-check-not=array.solve \
// RUN:   --implicit-check-not=array.lu --implicit-check-not=array.cholesky
// RUN: arrjit-opt %s --array-decompose --mlir-print-debuginfo --mlir-print-local-scope \
// RUN:   | FileCheck %s --check-prefix=PLACES

!half = !array.of<f16 ["9", "9"]>
!square = !array.of<f32 ["9", "9"]>
!line = !array.of<f32 ["n0_0"]>

// A factor in memory is read at the product's indices.
// CHECK-LABEL: "contract"
// CHECK: array.read %{{.*}}["4*i1 + 36*i2"] : <f32 ["9", "9", "9"]>
// CHECK: arith.extf %{{.*}} : f16 to f32
// CHECK: arith.mulf
// CHECK: array.reduce %{{.*}} over [2]
// CHECK: arith.addf {{.*}} fastmath<contract> : f32
array.program "contract" {
  %x = array.argument 0 span "324"
  %a = array.read %x["18*i0 + 2*i1"] : !half
  %b = array.read %x["36*i0 + 4*i1"] : !square
  %c = array.contract %a, %b along [[0, 2], [2, 1]] : (!half, !square) -> !square
  array.write %c, %x["36*i0 + 4*i1"] : !square
}

// The sort's variables come before that of the loop after it, whose range
// follows it to its new number. The last buffer of the merges is the result.
// CHECK-LABEL: "sort"
// CHECK: array.while "v1"
// CHECK: arith.cmpf olt
// CHECK: array.assign {{.*}} bind
// CHECK-NOT: array.write
// CHECK: array.assign ["v2"] = ["0"]
// CHECK-NEXT: array.while "lt(v2, 7)"
// CHECK-NEXT: array.read %{{.*}}["4*v2"]
// PLACES-LABEL: "sort"
// PLACES-SAME: <variable = "v2", greatest = "6">
array.program "sort" attributes {
    environment = #array.environment<ranges = [<variable = "v0", least = "0", greatest = "6">]>} {
  %x = array.argument 0 span "4*n0_0"
  %a = array.read %x["4*i0"] : !line
  %sorted = array.sort %a : (!line) -> !line
  %t = array.alloc "4*n0_0"
  array.write %sorted, %t["4*i0"] : !line
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 7)" {
    %e = array.read %t["4*v0"] : <f32 []>
    array.write %e, %x["4*v0"] : <f32 []>
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// The roots of unity are a table, so the device needs no float64.
// CHECK-LABEL: "fft"
// CHECK-NOT: f64
// CHECK: because "it holds a transform's roots of unity"
// CHECK-NOT: f64
array.program "fft" attributes {options = #array.options<default_float32 = true>} {
  %x = array.argument 0 span "256"
  %a = array.read %x["4*i0"] : <f32 ["64"]>
  %s:2 = array.fft %a : (!array.of<f32 ["64"]>) -> (!array.of<f32 ["33"]>, !array.of<f32 ["33"]>)
  array.write %s#1, %x["4*i0"] : <f32 ["33"]>
}

// They fail even if nothing uses their results, and name the op's own place.
// CHECK-LABEL: "factorisations"
// CHECK: array.check {{.*}} "LinAlgError: Singular matrix"
// CHECK: array.check {{.*}} "LinAlgError: Matrix is not positive definite"
// CHECK: array.write %{{.*}} : <i64 []>
// PLACES: array.check {{.*}} "LinAlgError: Singular matrix" [] loc("user.py":7:3)
array.program "factorisations" {
  %x = array.argument 0 span "324"
  %a = array.read %x["36*i0 + 4*i1"] : !square
  array.if "lt(0, n0_0)" {
    %b = array.read %x["36*i0 + 4*i1"] : !square
    %solution = array.solve %b for %b : (!square, !square) -> !square loc("user.py":7:3)
  } else {
  }
  %u = array.cholesky %a : (!square) -> !square
  %lu:2 = array.lu %a : (!square) -> (!square, !array.of<i64 []>)
  array.write %lu#1, %x["0"] : <i64 []>
}
