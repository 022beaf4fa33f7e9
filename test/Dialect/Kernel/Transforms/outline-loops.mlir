// RUN: arrjit-opt %s --codegen-select-schedule --kernel-outline-loops --mlir-print-local-scope \
// RUN:   | FileCheck %s

// Only the outermost loop of a nest is marked.
// CHECK-LABEL: "scalar_nest"
// CHECK: array.while "lt(v0, n0_0)" outlined {
// CHECK: array.while "lt(v1, v0)" {
array.program "scalar_nest" {
  %x = array.argument 0 span "n0_0"
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, n0_0)" {
    array.assign ["v1"] = ["0"]
    array.while "lt(v1, v0)" {
      kernel.grid [] below [] {
        %i = kernel.value "v0" : i8
        kernel.store %i, %x["v1"] : i8
      }
      array.assign ["v1"] = ["v1 + 1"]
    }
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// An allocation gets the size of the largest iteration's.
// CHECK-LABEL: "growing_allocation"
// CHECK: array.while "lt(v0, 1000)" outlined {
// CHECK-NEXT: array.alloc "999" zeroed {used = #kernel<expr"v0">}
#counted = #array.environment<ranges = [<variable = "v0", least = "0", greatest = "999">]>
array.program "growing_allocation" attributes {environment = #counted} {
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 1000)" {
    %t = array.alloc "v0" zeroed
    kernel.grid ["i0"] below ["v0"] {
      %i = kernel.value "v0" : i8
      kernel.store %i, %t["i0"] : i8
    }
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// A large kernel hides the host's step that launches it.
// CHECK-LABEL: "large_arrays"
// CHECK: array.while "lt(v0, n0_0)" {
array.program "large_arrays" {
  %t = array.alloc "1000000"
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, n0_0)" {
    kernel.grid ["i0"] below ["1000000"] {
      %i = kernel.value "v0" : i8
      kernel.store %i, %t["i0"] : i8
    }
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// Only the host can make an allocation whose size has no bound.
// CHECK-LABEL: "unbounded_allocation"
// CHECK-SAME: since it needs a temporary whose size has no known bound
// CHECK: array.while "lt(v0, n0_0)" {
array.program "unbounded_allocation" {
  array.assign ["v0"] = ["1"]
  array.while "lt(v0, n0_0)" {
    %t = array.alloc "v0"
    kernel.grid [] below [] {
      %i = kernel.value "v0" : i8
      kernel.store %i, %t["0"] : i8
    }
    array.assign ["v0"] = ["2*v0"]
  }
}

// The outermost parallel loop takes the threads,
// CHECK-LABEL: "many_rows"
// CHECK: array.while "lt(v0, 1000)" outlined parallel attributes {grain =
// CHECK: array.while "lt(v1, 1000)" {
array.program "many_rows" {
  %x = array.argument 0 span "n0_0"
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 1000)" parallel {
    array.assign ["v1"] = ["0"]
    array.while "lt(v1, 1000)" parallel {
      kernel.grid [] below [] {
        %i = kernel.value "v0" : i8
        kernel.store %i, %x["1000*v0 + v1"] : i8
      }
      array.assign ["v1"] = ["v1 + 1"]
    }
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// unless it has too few iterations for them.
// CHECK-LABEL: "few_rows"
// CHECK-SAME: so few that the threads share each one instead
// CHECK: array.while "lt(v0, 3)" outlined {
// CHECK: array.while "lt(v1, 1000000)" outlined parallel
array.program "few_rows" {
  %x = array.argument 0 span "n0_0"
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 3)" parallel {
    array.assign ["v1"] = ["0"]
    array.while "lt(v1, 1000000)" parallel {
      kernel.grid [] below [] {
        %i = kernel.value "v0" : i8
        kernel.store %i, %x["1000000*v0 + v1"] : i8
      }
      array.assign ["v1"] = ["v1 + 1"]
    }
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// An inner loop with little work stays a plain loop.
// CHECK-LABEL: "short_steps"
// CHECK: array.while "lt(v0, 1000)" outlined {
// CHECK: array.while "lt(v1, 100)" {
array.program "short_steps" {
  %x = array.argument 0 span "n0_0"
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 1000)" {
    array.assign ["v1"] = ["0"]
    array.while "lt(v1, 100)" parallel {
      kernel.grid [] below [] {
        %i = kernel.value "v0" : i8
        kernel.store %i, %x["v1"] : i8
      }
      array.assign ["v1"] = ["v1 + 1"]
    }
    array.assign ["v0"] = ["v0 + 1"]
  }
}
