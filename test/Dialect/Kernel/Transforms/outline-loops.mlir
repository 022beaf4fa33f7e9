// RUN: arrjit-opt %s --codegen-select-schedule --kernel-outline-loops --mlir-print-local-scope \
// RUN:   | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: arrjit-opt %s --attach-target=driver=cuda --codegen-select-schedule --kernel-outline-loops \
// RUN:   --mlir-print-local-scope | FileCheck %s --check-prefixes=CHECK,GPU

// Only the outermost loop of a nest is marked.
// CHECK-LABEL: "scalar_nest"
// GPU-SAME: this loop runs on one thread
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

// A GPU's outlined loop has only one thread. A CPU's takes its allocations out.
// CHECK-LABEL: "small_arrays"
// CPU: array.alloc
// CPU-NEXT: array.while "lt(v0, n0_0)" outlined {
// GPU: array.while "lt(v0, n0_0)" {
// GPU-NEXT: array.alloc
array.program "small_arrays" {
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, n0_0)" {
    %t = array.alloc "1000"
    kernel.grid ["i0"] below ["1000"] {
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
