// RUN: arrjit-opt %s --array-select-routines | FileCheck %s
// RUN: arrjit-opt %s --attach-target='driver=cuda schedule=library,optional' \
// RUN:   --array-select-routines | FileCheck %s
// RUN: arrjit-opt %s --attach-target=driver=cuda --array-select-routines \
// RUN:   | FileCheck %s --check-prefix=KEPT
// RUN: arrjit-opt %s --attach-target=schedule=nolibrary --array-select-routines \
// RUN:   | FileCheck %s --check-prefix=KEPT
// RUN: not arrjit-opt %s --attach-target=schedule=library --array-select-routines \
// RUN:   2>&1 | FileCheck %s --check-prefix=REFUSED
// RUN: not arrjit-opt %s --array-fuse 2>&1 | FileCheck %s --check-prefix=EARLY

// KEPT-NOT: array.library_call
// KEPT-COUNT-5: array.sort
// REFUSED: nothing in this program can take the schedule 'library'
// EARLY: 'array.sort' must be decomposed before fusion

!keys = !array.of<i32 ["5", "2000"]>
!order = !array.of<i64 ["5", "2000"]>

// The routine works in the result's own memory.
// CHECK-LABEL: "result"
// CHECK: %[[T:.*]] = array.alloc "40000"
// CHECK-NEXT: array.write %{{.*}}, %[[T]]["8000*i0 + 4*i1"]
// CHECK-NEXT: array.library_call "sort"(%[[T]]) ["<u4"] sizes ["5", "2000"]
// CHECK-NOT: array.write
// CHECK: array.result %[[T]]
array.program "result" {
  %x = array.argument 0 span "40000"
  %a = array.read %x["4*i0 + 20*i1"] : !keys
  %sorted = array.sort unsigned %a : (!keys) -> !keys
  %r = array.alloc "40000"
  array.write %sorted, %r["8000*i0 + 4*i1"] : !keys
  array.result %r["0"] "<u4" shape ["5", "2000"] strides ["8000", "4"]
}

// A result in another order is still a copy.
// CHECK-LABEL: "carried"
// CHECK: array.library_call "sort"(%{{.*}}, %[[T:.*]]) ["<i4", "<i8"]
// CHECK: %[[ORDER:.*]] = array.read %[[T]]["16000*i0 + 8*i1"]
// CHECK: array.write %[[ORDER]], %{{.*}}["8*i0 + 40*i1"]
array.program "carried" {
  %x = array.argument 0 span "40000"
  %a = array.read %x["8000*i0 + 4*i1"] : !keys
  %i = array.read %x["8*i1"] : !order
  %sorted:2 = array.sort %a carrying (%i) : (!keys, !order) -> (!keys, !order)
  %r = array.alloc "80000"
  array.write %sorted#1, %r["8*i0 + 40*i1"] : !order
}

// What the memory held before is read later, so it cannot be replaced.
// CHECK-LABEL: "used_before"
// CHECK: array.library_call
// CHECK: array.write
array.program "used_before" {
  %r = array.alloc "40000"
  %a = array.read %r["8000*i0 + 4*i1"] : !keys
  %sorted = array.sort %a : (!keys) -> !keys
  array.write %sorted, %r["8000*i0 + 4*i1"] : !keys
}

// The routine carries only one array, of i64.
// CHECK-LABEL: "unsuited"
// CHECK: array.sort
array.program "unsuited" {
  %x = array.argument 0 span "40000"
  %a = array.read %x["8000*i0 + 4*i1"] : !keys
  %sorted:2 = array.sort %a carrying (%a) : (!keys, !keys) -> (!keys, !keys)
  array.write %sorted#1, %x["8000*i0 + 4*i1"] : !keys
}

// CHECK-LABEL: "for_another_program"
// CHECK: array.sort
array.program "for_another_program" attributes {options = #array.options<library_calls = false>} {
  %x = array.argument 0 span "40000"
  %a = array.read %x["8000*i0 + 4*i1"] : !keys
  %sorted = array.sort %a : (!keys) -> !keys
  array.write %sorted, %x["8000*i0 + 4*i1"] : !keys
}
