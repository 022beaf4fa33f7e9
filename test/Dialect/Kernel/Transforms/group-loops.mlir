// RUN: arrjit-opt %s --attach-target=driver=cuda --kernel-group-loops --mlir-print-local-scope \
// RUN:   | FileCheck %s
// RUN: arrjit-opt %s --attach-target='driver=cuda schedule=noresident,noparallel' \
// RUN:   --kernel-group-loops | FileCheck %s --check-prefix=NEVER

// NEVER-NOT: outlined

// CHECK-LABEL: "scalar_nest"
// CHECK-SAME: this loop runs on one thread
// CHECK: array.while "lt(v0, 10)" outlined bounded {
array.program "scalar_nest" {
  %x = array.argument 0 span "n0_0"
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 10)" {
    array.assign ["v1"] = ["0"]
    array.while "lt(v1, 10)" {
      kernel.grid [] below [] {
        %i = kernel.value "v0" : i8
        kernel.store %i, %x["v1"] : i8
      }
      array.assign ["v1"] = ["v1 + 1"]
    }
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// A loop that may run for long is not bounded, and will return to the host.
// CHECK-LABEL: "short_steps"
// CHECK-SAME: this loop is resident: a group of 256 threads
// CHECK: array.while "lt(v0, n0_0)" outlined attributes {group_size = 256 : i32}
// CHECK: array.while "lt(v1, 10)" bounded {
array.program "short_steps" {
  %x = array.argument 0 span "n0_0"
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, n0_0)" {
    array.assign ["v1"] = ["0"]
    array.while "lt(v1, 10)" {
      kernel.grid ["i0"] below ["1000"] {
        %i = kernel.value "v0" : i8
        kernel.store %i, %x["1000*v1 + i0"] : i8
      }
      array.assign ["v1"] = ["v1 + 1"]
    }
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// CHECK-LABEL: "large_steps"
// CHECK-NOT: outlined
array.program "large_steps" {
  %x = array.argument 0 span "n0_0"
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 10)" {
    array.assign ["v1"] = ["0"]
    array.while "lt(v1, 10)" {
      kernel.grid ["i0"] below ["1000000"] {
        %i = kernel.value "v0" : i8
        kernel.store %i, %x["1000000*v1 + i0"] : i8
      }
      array.assign ["v1"] = ["v1 + 1"]
    }
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// CHECK-LABEL: "rows"
// CHECK-SAME: each on a group of 32 threads
// CHECK: array.while "lt(v0, 5000)" outlined bounded parallel attributes {group_size = 32 : i32}
array.program "rows" {
  %x = array.argument 0 span "n0_0"
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 5000)" parallel {
    array.assign ["v1"] = ["0"]
    array.while "lt(v1, 10)" {
      kernel.grid ["i0"] below ["100"] {
        %i = kernel.value "v0" : i8
        kernel.store %i, %x["1000*v0 + 100*v1 + i0"] : i8
      }
      array.assign ["v1"] = ["v1 + 1"]
    }
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// CHECK-LABEL: "elements"
// CHECK-SAME: each on one thread
// CHECK: array.while "lt(v0, 5000)" outlined bounded parallel {
array.program "elements" {
  %x = array.argument 0 span "n0_0"
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 5000)" parallel {
    array.assign ["v1"] = ["0"]
    array.while "lt(v1, 10)" {
      kernel.grid [] below [] {
        %i = kernel.value "v0" : i8
        kernel.store %i, %x["10*v0 + v1"] : i8
      }
      array.assign ["v1"] = ["v1 + 1"]
    }
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// One group would take a wide parallel loop in order, so the host launches that.
// CHECK-LABEL: "wide_steps"
// CHECK: array.while "lt(v0, 10)" {
// CHECK: array.while "lt(v1, 24)" outlined bounded parallel
array.program "wide_steps" {
  %x = array.argument 0 span "n0_0"
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 10)" {
    array.assign ["v1"] = ["0"]
    array.while "lt(v1, 24)" parallel {
      kernel.grid ["i0"] below ["256"] {
        %i = kernel.value "v0" : i8
        kernel.store %i, %x["256*v1 + i0"] : i8
      }
      array.assign ["v1"] = ["v1 + 1"]
    }
    array.assign ["v0"] = ["v0 + 1"]
  }
}
