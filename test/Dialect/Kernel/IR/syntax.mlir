// RUN: arrjit-opt %s | arrjit-opt | FileCheck %s

array.program "f" {
  %x = array.argument 0 span "4*n0_0*n0_1"
  // CHECK: kernel.grid ["i0"] below ["n0_0"]
  kernel.grid ["i0"] below ["n0_0"] {
    // CHECK: %[[I:.*]] = kernel.value "i0" : i64
    %i = kernel.value "i0" : i64
    // CHECK: %[[A:.*]] = kernel.load %[[X:.*]]["4*x0"] (%[[I]]) swapped : f32
    %a = kernel.load %x["4*x0"](%i) swapped : f32
    // CHECK: %[[B:.*]] = kernel.math "atan2"(%[[A]], %[[A]]) : (f32, f32) -> f32
    %b = kernel.math "atan2"(%a, %a) : (f32, f32) -> f32
    // CHECK: %[[C:.*]] = kernel.call "jnf"(%[[I]], %[[B]]) as "float; i64; float" : (i64, f32) -> f32
    %c = kernel.call "jnf"(%i, %b) as "float; i64; float" : (i64, f32) -> f32
    // CHECK: kernel.fault "index" "{value} is past {}" ["n0_0"], %[[I]]
    kernel.fault "index" "{value} is past {}" ["n0_0"], %i
    // CHECK: %[[R:.*]] = kernel.loop ["i1"] below ["n0_1"] from [0.000000e+00 : f32] -> f32
    %r = kernel.loop ["i1"] below ["n0_1"] from [0.0 : f32] -> f32 {
      // CHECK: kernel.scan %[[C]] after %[[A]] : f32 from [1.000000e+00 : f32] : f32 -> f32 combine
      %s = kernel.scan %c after %a : f32 from [1.0 : f32] : f32 -> f32 combine {
      ^bb0(%p: f32, %q: f32, %inOrder: i1):
        %product = arith.mulf %p, %q : f32
        kernel.yield %product : f32
      }
      kernel.yield %s : f32
    } combine {
    ^bb0(%p: f32, %q: f32, %inOrder: i1):
      %sum = arith.addf %p, %q : f32
      kernel.yield %sum : f32
    }
    // CHECK: kernel.lookback %[[R]] via %[[X]] from [0.000000e+00 : f32] : f32 -> f32, f32 combine
    %before, %through = kernel.lookback %r via %x from [0.0 : f32] : f32 -> f32, f32 combine {
    ^bb0(%p: f32, %q: f32, %inOrder: i1):
      %sum = arith.addf %p, %q : f32
      kernel.yield %sum : f32
    }
    // CHECK: kernel.store %[[R]], %[[X]]["4*i0"] : f32
    kernel.store %r, %x["4*i0"] : f32
    // CHECK: kernel.update %[[R]], %[[X]]["0"] : f32 combine
    kernel.update %r, %x["0"] : f32 combine {
    ^bb0(%p: f32, %q: f32, %inOrder: i1):
      %sum = arith.addf %p, %q : f32
      kernel.yield %sum : f32
    }
  }
}

// Fields come in one order, and those that have their defaults are left out.
array.program "attributes" {
  %x = array.argument 0 span "4*n0_0"
  // CHECK: kernel.grid [] below [] attributes {config = #kernel.grid<index_bits = 32>,
  // CHECK-SAME: schedule = #kernel.schedule<skeleton = row, width = 4, streaming>}
  kernel.grid [] below [] attributes {
    schedule = #kernel.schedule<streaming, width = 4, steps = 1, skeleton = row, full = false>,
    config = #kernel.grid<index_bits = 32>
  } {
    // CHECK: #kernel.loop<lanes, part_length = "64", whole_length = "n0_0">
    kernel.loop ["i0"] below ["64"] attributes {config = #kernel.loop<lanes, part_length = "64", whole_length = "n0_0">} {
      // CHECK: {config = #kernel.access<noalias, invariant>, kernel.cache = #kernel.cache<slot = 1, bytes = 256>}
      %a = kernel.load %x["4*i0"] {config = #kernel.access<noalias, invariant>, kernel.cache = #kernel.cache<slot = 1, bytes = 256>} : f32
      kernel.yield
    }
  }
}
