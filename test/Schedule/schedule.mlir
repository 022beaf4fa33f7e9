// RUN: arrjit-opt %s --schedule | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: arrjit-opt %s --schedule --target=cuda | FileCheck %s --check-prefixes=CHECK,GPU

// CHECK-LABEL: "collapses"
// CHECK: kernel.grid ["i1"] below ["n0_0*n0_1"]
// CPU-SAME: schedule = "map width=16
// CHECK-NEXT: kernel.load %{{.*}}["4*i1"]
array.program "collapses" {
  %x = array.argument 0 span "4*n0_0*n0_1"
  kernel.grid ["i0", "i1"] below ["n0_0", "n0_1"] {
    %a = kernel.load %x["4*n0_1*i0 + 4*i1"] : f32
    kernel.store %a, %x["4*n0_1*i0 + 4*i1"] : f32
  }
}

// The axis along which the store is dense goes last.
// CHECK-LABEL: "transposes"
// CHECK: kernel.grid ["i1", "i0"] below ["n0_1", "n0_0"] {{.*}}schedule = "tiled
array.program "transposes" {
  %x = array.argument 0 span "4*n0_0*n0_1"
  %out = array.alloc "4*n0_0*n0_1"
  kernel.grid ["i0", "i1"] below ["n0_0", "n0_1"] {
    %a = kernel.load %x["4*n0_1*i0 + 4*i1"] : f32
    kernel.store %a, %out["4*i0 + 4*n0_0*i1"] : f32
  }
}

// Sibling loops merge, and with no other work to share they are split.
// CHECK-LABEL: "splits"
// CHECK-COUNT-2: array.alloc {{.*}} because "it holds the totals of the parts
// CHECK: kernel.grid ["[[PART:.*]]"] below {{.*}}schedule = "row
// CHECK-NEXT: kernel.loop {{.*}} below ["min({{.*}}[[PART]]{{.*}} -> i32, i32 attributes {lanes
// CHECK: kernel.grid [] below [] {{.*}}schedule = "row
// CHECK-NEXT: kernel.loop ["[[PART]]"]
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
    %bits = kernel.loop ["i1"] below ["10000000"] from [0 : i32] -> i32 {
      %a = kernel.load %x["4*i1"] : i32
      kernel.yield %a : i32
    } combine {
    ^bb0(%p: i32, %q: i32, %inOrder: i1):
      %r = arith.ori %p, %q : i32
      kernel.yield %r : i32
    }
    %both = arith.subi %sum, %bits : i32
    kernel.store %both, %out["0"] : i32
  }
}

// Only the run will tell whether this sum must go left to right.
// CHECK-LABEL: "short_or_long"
// CHECK: kernel.value "eq(0, lt(n0_1, 8))"
// CHECK-NEXT: scf.if
// CHECK-NEXT: kernel.loop {{.*}} attributes {lanes}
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

// CHECK-LABEL: "updates"
// CPU: kernel.grid [] below [] {{.*}}schedule = "serial"
// GPU: kernel.grid ["i0"] below ["n0_0"] {{.*}}schedule = "spread"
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
