// RUN: arrjit-opt %s --attach-target=driver=cuda --array-place-loops | FileCheck %s
// RUN: arrjit-opt %s --attach-target='driver=cuda schedule=nohost' --array-place-loops \
// RUN:   | FileCheck %s --check-prefix=NEVER
// RUN: arrjit-opt %s --array-place-loops | FileCheck %s --check-prefix=NEVER

// NEVER-NOT: " host

// CHECK-LABEL: "long"
// CHECK: array.while "lt(v0, 100000)" host {
array.program "long" {
  %x = array.argument 0 span "200000"
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 100000)" {
    %a = array.read %x["v0 + i0"] : <i8 ["1"]>
    array.write %a, %x["v0 + i0 + 1"] : <i8 ["1"]>
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// The copies would take longer than these two loops do.
// CHECK-LABEL: "short"
// CHECK: array.while "lt(v0, 100)" {
array.program "short" {
  %x = array.argument 0 span "200"
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 100)" {
    %a = array.read %x["v0 + i0"] : <i8 ["1"]>
    array.write %a, %x["v0 + i0 + 1"] : <i8 ["1"]>
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// CHECK-LABEL: "large_array"
// CHECK: array.while "lt(v0, 100000)" {
array.program "large_array" {
  %x = array.argument 0 span "1000000000"
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 100000)" {
    %a = array.read %x["v0 + i0"] : <i8 ["1"]>
    array.write %a, %x["v0 + i0 + 1"] : <i8 ["1"]>
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// CHECK-LABEL: "parallel_work"
// CHECK: array.while "lt(v0, 100000)" {
array.program "parallel_work" {
  %x = array.argument 0 span "200000"
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 100000)" {
    %a = array.read %x["v0 + i0"] : <i8 ["1000"]>
    array.write %a, %x["v0 + i0 + 1"] : <i8 ["1000"]>
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// CHECK-LABEL: "forbidden"
// CHECK: array.while "lt(v0, 100000)" {
array.program "forbidden" attributes {options = #array.options<host_calls = false>} {
  %x = array.argument 0 span "200000"
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 100000)" {
    %a = array.read %x["v0 + i0"] : <i8 ["1"]>
    array.write %a, %x["v0 + i0 + 1"] : <i8 ["1"]>
    array.assign ["v0"] = ["v0 + 1"]
  }
}
