// RUN: arrjit-opt %s --attach-target='driver=cuda schedule=nolibrary' \
// RUN:   --array-select-routines | FileCheck %s

!matrix = !array.of<f32 ["3", "2"]>
!values = !array.of<f32 ["2"]>

// Only a routine can compute it. The parts of a complex matrix share a buffer.
// CHECK: %[[M:.*]] = array.alloc "48"
// CHECK: %[[S:.*]] = array.alloc "8"
// CHECK: array.write %{{.*}}, %[[M]]["16*i0 + 8*i1"]
// CHECK: array.write %{{.*}}, %[[M]]["16*i0 + 8*i1 + 4"]
// CHECK: array.library_call "svd"(%[[M]], %[[S]]) ["<c8", "<f4"] sizes ["1", "3", "2", "0"]
// CHECK: array.read %[[S]]["4*i0"]
array.program "f" {
  %x = array.argument 0 span "24"
  %a = array.read %x["8*i0 + 4*i1"] : !matrix
  %s = array.factorize "svd" %a, %a : (!matrix, !matrix) -> !values
  array.write %s, %x["4*i0"] : !values
}
