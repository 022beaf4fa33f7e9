// RUN: arrjit-opt %s --codegen-select-schedule --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s

// It is enough that one kernel takes each choice.
// CHECK-LABEL: "taken"
// CHECK: kernel.grid [] {{.*}}#kernel.schedule<>
// CHECK: kernel.grid ["i0"] {{.*}}#kernel.schedule<width = 2, streaming>
array.program "taken" attributes {overrides = #kernel.overrides<width = 2, streaming = true>} {
  %out = array.alloc "4*n0_0"
  kernel.grid [] below [] {
    %n = kernel.value "n0_0" : i32
    kernel.store %n, %out["0"] : i32
  }
  kernel.grid ["i0"] below ["n0_0"] {
    %i = kernel.value "i0" : i32
    kernel.store %i, %out["4*i0"] : i32
  }
}

// -----

// expected-error @+1 {{no kernel of this program can take the schedule 'tiled'; they take map width=4}}
array.program "skeleton" attributes {overrides = #kernel.overrides<skeleton = tiled>} {
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] {
    %i = kernel.value "i0" : i32
    kernel.store %i, %out["4*i0"] : i32
  }
}

// -----

// CHECK-LABEL: "optional"
// CHECK: #kernel.schedule<width = 4>
array.program "optional" attributes {overrides = #kernel.overrides<skeleton = tiled, optional>} {
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] {
    %i = kernel.value "i0" : i32
    kernel.store %i, %out["4*i0"] : i32
  }
}

// -----

// A launch shape is only a wish, and a switch that is off asks for nothing.
// CHECK-LABEL: "wishes"
array.program "wishes" attributes {overrides = #kernel.overrides<split = false, block = 64, grid_stride = true>} {
^bb0:
}

// -----

// expected-error @+1 {{can take the schedule 'split'}}
array.program "f" attributes {overrides = #kernel.overrides<split = true>} {
^bb0:
}

// -----

// expected-error @+1 {{can take the schedule 'lookback'}}
array.program "f" attributes {overrides = #kernel.overrides<lookback = true>} {
^bb0:
}

// -----

// expected-error @+1 {{can take the schedule 'streaming'}}
array.program "f" attributes {overrides = #kernel.overrides<streaming = true>} {
^bb0:
}

// -----

// expected-error @+1 {{can take the schedule 'buffered'}}
array.program "f" attributes {overrides = #kernel.overrides<buffered = true>} {
^bb0:
}

// -----

// expected-error @+1 {{can take the schedule 'privatized'}}
array.program "f" attributes {overrides = #kernel.overrides<privatized = true>} {
^bb0:
}

// -----

// expected-error @+1 {{can take the schedule 'width=2'}}
array.program "f" attributes {overrides = #kernel.overrides<width = 2>} {
^bb0:
}

// -----

// expected-error @+1 {{can take the schedule 'threads=2'}}
array.program "f" attributes {overrides = #kernel.overrides<threads = 2>} {
^bb0:
}

// -----

// expected-error @+1 {{can take the schedule 'steps=2'}}
array.program "f" attributes {overrides = #kernel.overrides<steps = 2>} {
^bb0:
}

// -----

// expected-error @+1 {{can take the schedule 'columns=2'}}
array.program "f" attributes {overrides = #kernel.overrides<columns = 2>} {
^bb0:
}

// -----

// expected-error @+1 {{can take the schedule 'min_blocks=2'}}
array.program "f" attributes {overrides = #kernel.overrides<min_blocks = 2>} {
^bb0:
}
