// RUN: arrjit-opt %s --kernel-lower-halves --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=f16

// CHECK-LABEL: "ieee"
// CHECK: %[[A:.*]] = kernel.load %{{.*}} : i16
// CHECK-NEXT: %[[WIDE:.*]] = kernel.math "half_to_float"(%[[A]]) : (i16) -> f32
// CHECK-NEXT: %[[B:.*]] = kernel.math "float_to_half"(%[[WIDE]]) : (f32) -> i16
// CHECK-NEXT: kernel.store %[[B]], %{{.*}} : i16
array.program "ieee" {
  %x = array.argument 0 span "2*n0_0"
  kernel.grid ["i0"] below ["n0_0"] {
    %a = kernel.load %x["2*i0"] : f16
    %wide = arith.extf %a : f16 to f32
    %b = arith.truncf %wide : f32 to f16
    kernel.store %b, %x["2*i0"] : f16
  }
}

// -----

// CHECK-LABEL: "brain"
// CHECK: arith.extui %{{.*}} : i16 to i32
// CHECK: arith.shli
// CHECK: arith.constant 32767
// CHECK: arith.cmpf une
// CHECK: %[[B:.*]] = arith.trunci %{{.*}} : i32 to i16
// CHECK-NEXT: kernel.store %[[B]]
array.program "brain" {
  %x = array.argument 0 span "2*n0_0"
  kernel.grid ["i0"] below ["n0_0"] {
    %a = kernel.load %x["2*i0"] : bf16
    %wide = arith.extf %a : bf16 to f32
    %b = arith.truncf %wide : f32 to bf16
    kernel.store %b, %x["2*i0"] : bf16
  }
}

// -----

// A constant keeps its bits, and a bitcast is nothing.
// CHECK-LABEL: "moved"
// CHECK: %[[LAST:.*]] = kernel.loop {{.*}} from [15360 : i16] -> i16
// CHECK: ^bb0(%{{.*}}: i16, %{{.*}}: i16, %{{.*}}: i1)
// CHECK: %[[NAN:.*]] = arith.constant 31745 : i16
// CHECK-NEXT: kernel.store %[[LAST]]
// CHECK-NEXT: kernel.store %[[NAN]]
array.program "moved" {
  %x = array.argument 0 span "2*n0_0"
  kernel.grid [] below [] {
    %last = kernel.loop ["i0"] below ["n0_0"] from [1.0 : f16] -> f16 {
      %a = kernel.load %x["2*i0"] : f16
      kernel.yield %a : f16
    } combine {
    ^bb0(%p: f16, %q: f16, %inOrder: i1):
      %r = arith.select %inOrder, %q, %p : f16
      kernel.yield %r : f16
    }
    %nan = arith.constant 0x7C01 : f16
    %bits = arith.bitcast %last : f16 to i16
    kernel.store %bits, %x["0"] : i16
    kernel.store %nan, %x["2"] : f16
  }
}

// -----

array.program "arithmetic" {
  %x = array.argument 0 span "2"
  kernel.grid [] below [] {
    %a = kernel.load %x["0"] : f16
    // expected-error @+1 {{'arith.addf' cannot work on a 16-bit float}}
    %b = arith.addf %a, %a : f16
    kernel.store %b, %x["0"] : f16
  }
}
