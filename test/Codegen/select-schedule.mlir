// RUN: arrjit-opt %s %{avx2} --codegen-select-schedule | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: arrjit-opt %s %{cuda} --codegen-select-schedule | FileCheck %s --check-prefixes=CHECK,GPU

// With no other work to share, one kernel reduces the parts and another their totals.
// CHECK-LABEL: "splits"
// CHECK: %[[TOTALS:.*]] = array.alloc {{.*}} because "it holds the totals of the parts
// CHECK: kernel.grid ["[[PART:.*]]"] below {{.*}}skeleton = row
// CHECK-NEXT: kernel.loop {{.*}} below ["min({{.*}}[[PART]]{{.*}}<lanes, part_length =
// CHECK: kernel.store %{{.*}}, %[[TOTALS]]["4*[[PART]]"]
// CHECK: kernel.grid [] below [] {{.*}}skeleton = row
// CHECK-NEXT: kernel.loop ["[[PART]]"]
// CHECK-NEXT: kernel.load %[[TOTALS]]["4*[[PART]]"]
array.program "splits" {
  %x = array.argument 0 span "40000000"
  %out = array.alloc "4"
  kernel.grid [] below [] {
    %sum = kernel.loop ["i0"] below ["10000000"] from [0 : i32] -> i32 {
      %a = kernel.load %x["4*i0"] : i32
      kernel.yield %a : i32
    } combine {
    ^bb0(%p: i32, %q: i32, %inOrder: i1):
      %r = arith.addi %p, %q : i32
      kernel.yield %r : i32
    }
    kernel.store %sum, %out["0"] : i32
  }
}

// Only the run will tell whether this sum must go left to right.
// CHECK-LABEL: "short_or_long"
// CHECK: kernel.value "eq(0, lt(n0_1, 8))"
// CHECK-NEXT: scf.if
// CHECK-NEXT: kernel.loop {{.*}}#kernel.loop<lanes>
// CHECK: else
// CHECK-NEXT: kernel.loop {{.*}} -> f32 {
array.program "short_or_long" {
  %x = array.argument 0 span "4*n0_0*n0_1"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] {
    %sum = kernel.loop ["i1"] below ["n0_1"] from [0.0 : f32] -> f32 {
      %a = kernel.load %x["4*n0_1*i0 + 4*i1"] : f32
      kernel.yield %a : f32
    } combine {
    ^bb0(%p: f32, %q: f32, %inOrder: i1):
      %r = arith.addf %p, %q : f32
      kernel.yield %r : f32
    }
    kernel.store %sum, %out["4*i0"] : f32
  }
}

// Only a GPU makes updates in parallel.
// CHECK-LABEL: "updates"
// CPU: kernel.grid [] below [] {{.*}}<skeleton = serial>
// GPU: kernel.grid ["i0"] below ["n0_0"] {{.*}}<skeleton = block_strided, block = 256>
array.program "updates" {
  %out = array.alloc "4"
  kernel.grid ["i0"] below ["n0_0"] {
    %i = kernel.value "i0" : i32
    kernel.update %i, %out["0"] : i32 combine {
    ^bb0(%p: i32, %q: i32, %inOrder: i1):
      %r = arith.addi %p, %q : i32
      kernel.yield %r : i32
    }
  }
}

// CHECK-LABEL: "call_with_effects"
// CHECK: kernel.grid ["i0"] below ["n0_0"] {{.*}}<skeleton = scalar
array.program "call_with_effects" {
  kernel.grid ["i0"] below ["n0_0"] {
    %i = kernel.value "i0" : i32
    kernel.call "note"(%i) as "void; i32" {once} : (i32) -> ()
  }
}

// CHECK-LABEL: "ordered_call"
// CHECK: kernel.grid [] below [] {{.*}}<skeleton = serial
// CHECK-NEXT: kernel.loop ["i0"] below ["n0_0"]
array.program "ordered_call" {
  kernel.grid ["i0"] below ["n0_0"] {
    %i = kernel.value "i0" : i32
    kernel.call "note"(%i) as "void; i32" {once, ordered} : (i32) -> ()
  }
}
