// RUN: arrjit-opt %s --split-input-file --verify-diagnostics

array.program "f" {
  // expected-error @+1 {{malformed expression 'i0 +'}}
  %v = kernel.value "i0 +" : i64
}

// -----

array.program "f" {
  // expected-error @+1 {{names an operand that it does not have}}
  %v = kernel.value "x0" : i64
}

// -----

array.program "f" {
  // expected-error @+1 {{needs one extent for each index}}
  kernel.grid ["i0"] below [] {
  ^bb0:
  }
}

// -----

array.program "f" {
  // expected-error @+1 {{needs distinct indices, but has 'i0'}}
  kernel.grid ["i0", "i0"] below ["2", "3"] {
  ^bb0:
  }
}

// -----

array.program "f" {
  // expected-error @+1 {{has an extent that the host cannot compute}}
  kernel.grid ["i0"] below ["i1"] {
  ^bb0:
  }
}

// -----

array.program "f" {
  // expected-error @+1 {{needs an index}}
  kernel.loop [] below [] {
    kernel.yield
  }
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  %one = arith.constant 1.0 : f32
  // expected-error @+1 {{needs a combiner that takes}}
  %s = kernel.loop ["i0"] below ["9"] from [0.0 : f32] -> f32 {
    kernel.yield %one : f32
  }
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  %one = arith.constant 1.0 : f32
  // expected-error @+1 {{names an operand that it does not have}}
  %v = kernel.load %x["4*x0"] : f32
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  %one = arith.constant 1.0 : f32
  // expected-error @+1 {{names an operand that it does not have}}
  kernel.store %one, %x["4*x0"] : f32
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  %one = arith.constant 1.0 : f32
  // expected-error @+1 {{needs a combiner that takes}}
  kernel.update %one, %x["0"] : f32 combine {
    kernel.yield
  }
}

// -----

array.program "f" {
  %i = kernel.value "0" : i64
  // expected-error @+1 {{has a detail that the host cannot compute}}
  kernel.fault "index" "{}" ["i0"], %i
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  %one = arith.constant 1.0 : f32
  // expected-error @+1 {{needs its buffers last}}
  kernel.call "f"(%x, %one) as "void; array; float" : (!kernel.buffer, f32) -> ()
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  // expected-error @+1 {{needs an offset, a size and a flag for each buffer}}
  kernel.call "f"(%x) as "void; array" : (!kernel.buffer) -> ()
}

// -----

kernel.loop ["i0", "i1"] below ["2", "3"] {
  %one = arith.constant 1.0 : f32
  // expected-error @+1 {{must be in a loop with one index}}
  %s = kernel.scan %one from [0.0 : f32] : f32 -> f32 combine {
  ^bb0(%p: f32, %q: f32, %inOrder: i1):
    kernel.yield %p : f32
  }
  kernel.yield
}

// -----

kernel.loop ["i0"] below ["2"] {
  %one = arith.constant 1.0 : f32
  // expected-error @+1 {{needs inputs, seeds and results of the same types}}
  %s = kernel.scan %one from [0.0 : f32] : f32 -> f64 combine {
  ^bb0(%p: f32, %q: f32, %inOrder: i1):
    kernel.yield %p : f32
  }
  kernel.yield
}

// -----

array.program "carries" {
  %nodes = array.alloc "64"
  kernel.grid [] below [] {
    %one = arith.constant 1.0 : f32
    // expected-error @+1 {{must be in a grid with an index}}
    %s:2 = kernel.carry %one via %nodes from [0.0 : f32] : f32 -> f32, f32 combine {
    ^bb0(%p: f32, %q: f32, %inOrder: i1):
      kernel.yield %p : f32
    }
  }
}

// -----

array.program "carries" {
  %nodes = array.alloc "64"
  kernel.grid ["i0"] below ["4"] {
    %one = arith.constant 1.0 : f32
    // expected-error @+1 {{needs its inputs' types twice}}
    %s = kernel.carry %one via %nodes from [0.0 : f32] : f32 -> f64 combine {
    ^bb0(%p: f32, %q: f32, %inOrder: i1):
      kernel.yield %p : f32
    }
  }
}
