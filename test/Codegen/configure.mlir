// RUN: arrjit-opt %s --codegen-configure --split-input-file --verify-diagnostics \
// RUN:   --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: "apart"
// CHECK-SAME: guards = ["eq(0, overlap(0, 1))"
// CHECK: kernel.load {{.*}}#kernel.access<noalias, invariant>
// CHECK: kernel.store {{.*}}#kernel.access<noalias>
array.program "apart" attributes {sample = #array.sample<>} {
  %x = array.argument 0 span "400"
  %y = array.argument 1 span "400"
  kernel.grid ["i0"] below ["100"] attributes {schedule = #kernel.schedule<>} {
    %a = kernel.load %x["4*i0"] : f32
    kernel.store %a, %y["4*i0"] : f32
  }
}

// -----

// CHECK-LABEL: "overlapping"
// CHECK: kernel.load {{.*}}#kernel.access<>
array.program "overlapping" attributes {sample = #array.sample<leaves = ["overlap(0, 1)" = "1"]>} {
  %x = array.argument 0 span "400"
  %y = array.argument 1 span "400"
  kernel.grid ["i0"] below ["100"] attributes {schedule = #kernel.schedule<>} {
    %a = kernel.load %x["4*i0"] : f32
    kernel.store %a, %y["4*i0"] : f32
  }
}

// -----

// CHECK-LABEL: "divisor"
// CHECK: #kernel.grid<positive_divisors = ["n0_0"]>
array.program "divisor" attributes {sample = #array.sample<leaves = ["n0_0" = "7"]>} {
  %out = array.alloc "400"
  kernel.grid ["i0"] below ["100"] attributes {schedule = #kernel.schedule<>} {
    %i = kernel.value "div(i0, n0_0)" : i32
    kernel.store %i, %out["4*i0"] : i32
  }
}

// -----

// Only a sum of more than one block is compensated.
// CHECK-LABEL: "sums"
// CHECK: kernel.loop ["i0"] below ["16"] {{.*}}#kernel.loop<plain_sums>
// CHECK: kernel.loop ["i1"] below ["17"] {{.*}} -> f32 {
array.program "sums" {
  %x = array.argument 0 span "68"
  kernel.grid [] below [] attributes {schedule = #kernel.schedule<>} {
    %short = kernel.loop ["i0"] below ["16"] from [0.0 : f32] -> f32 {
      %a = kernel.load %x["4*i0"] : f32
      kernel.yield %a : f32
    } combine {
    ^bb0(%p: f32, %q: f32, %inOrder: i1):
      %r = arith.addf %p, %q : f32
      kernel.yield %r : f32
    }
    %long = kernel.loop ["i1"] below ["17"] from [0.0 : f32] -> f32 {
      %a = kernel.load %x["4*i1"] : f32
      kernel.yield %a : f32
    } combine {
    ^bb0(%p: f32, %q: f32, %inOrder: i1):
      %r = arith.addf %p, %q : f32
      kernel.yield %r : f32
    }
  }
}

// -----

// What one iteration leaves alone, the next may change.
// CHECK-LABEL: "outlined"
// CHECK: array.while "lt(v0, 100)" outlined noalias(%{{.*}}, %{{.*}}) {
// CHECK: kernel.load {{.*}}#kernel.access<noalias>
array.program "outlined" {
  %x = array.argument 0 span "400"
  %out = array.alloc "400"
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 100)" outlined {
    kernel.grid [] below [] attributes {schedule = #kernel.schedule<>} {
      %a = kernel.load %x["4*v0"] : f32
      kernel.store %a, %out["4*v0"] : f32
    }
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// -----

array.program "f" {
  // expected-error @+1 {{a kernel has no schedule}}
  kernel.grid [] below [] {
  ^bb0:
  }
}

// -----

array.program "f" {
  // expected-error @+1 {{this target has no such skeleton}}
  kernel.grid [] below [] attributes {schedule = #kernel.schedule<skeleton = staged>} {
  ^bb0:
  }
}
