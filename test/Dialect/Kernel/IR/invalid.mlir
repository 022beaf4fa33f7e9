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

array.program "f" {
  %nodes = array.alloc "64"
  kernel.grid [] below [] {
    %one = arith.constant 1.0 : f32
    // expected-error @+1 {{must be in a grid with an index}}
    %s:2 = kernel.lookback %one via %nodes from [0.0 : f32] : f32 -> f32, f32 combine {
    ^bb0(%p: f32, %q: f32, %inOrder: i1):
      kernel.yield %p : f32
    }
  }
}

// -----

array.program "f" {
  %nodes = array.alloc "64"
  kernel.grid ["i0"] below ["4"] {
    %one = arith.constant 1.0 : f32
    // expected-error @+1 {{needs its inputs' types twice}}
    %s = kernel.lookback %one via %nodes from [0.0 : f32] : f32 -> f64 combine {
    ^bb0(%p: f32, %q: f32, %inOrder: i1):
      kernel.yield %p : f32
    }
  }
}

// -----

array.program "f" {
  kernel.grid ["i0"] below ["4"] {
    // expected-error @+1 {{uses the index i7, which nothing around it binds}}
    %i = kernel.value "i0 + i7" : i64
  }
}

// -----

array.program "f" {
  kernel.grid [] below [] {
    // expected-error @+1 {{uses the index i0, which nothing around it binds}}
    kernel.loop ["i0"] below ["i0"] {
      kernel.yield
    }
  }
}

// -----

array.program "f" {
  kernel.grid ["i0"] below ["4"] {
    // expected-error @+1 {{binds 'i0' again}}
    kernel.loop ["i0"] below ["4"] {
      kernel.yield
    }
  }
}

// -----

array.program "f" {
  kernel.grid [] below [] {
    // expected-error @+1 {{can be unrolled only along one constant extent}}
    kernel.loop ["i0"] below ["n0_0"] attributes {config = #kernel.loop<unrolled>} {
      kernel.yield
    }
  }
}

// -----

array.program "f" {
  kernel.grid [] below [] {
    // expected-error @+1 {{needs the lengths of both the part and the whole}}
    kernel.loop ["i0"] below ["64"] attributes {config = #kernel.loop<part_length = "64">} {
      kernel.yield
    }
  }
}

// -----

array.program "f" {
  // expected-error @+1 {{attribute 'schedule' failed to satisfy constraint}}
  kernel.grid [] below [] attributes {schedule = "banana"} {
  ^bb0:
  }
}

// -----

// expected-error @+1 {{'banana' is not one of map, block_strided}}
#schedule = #kernel.schedule<skeleton = banana>

// -----

// expected-error @+1 {{'height' is not one of skeleton, width}}
#schedule = #kernel.schedule<height = 2>

// -----

// expected-error @+1 {{width, threads and columns must be powers of two}}
#schedule = #kernel.schedule<width = 3>

// -----

// expected-error @+1 {{a schedule needs a step}}
#schedule = #kernel.schedule<steps = 0>

// -----

// expected-error @+1 {{the schedule's 'threads' needs a power of two up to 1024}}
#overrides = #kernel.overrides<threads = 4096>
