// RUN: arrjit-opt %s --lower-kernels | FileCheck %s
// RUN: arrjit-opt %s --lower-kernels --convert-to-llvm | FileCheck %s --check-prefix=LLVM

// LLVM: llvm.fmul {{.*}} : vector<8xf32>
// LLVM-NOT: {{arith|scf|kernel}}.

// Whole vectors come first, and then a masked one. What the lanes share stays
// a scalar until it meets them.
// CHECK-LABEL: llvm.func @kernel0
// CHECK: scf.for
// CHECK: llvm.load {{.*}} invariant {{.*}} -> f32
// CHECK: math.sqrt %{{.*}} : f32
// CHECK: llvm.load {{.*}} -> vector<8xf32>
// CHECK: arith.mulf {{.*}} : vector<8xf32>
// CHECK: llvm.store {{.*}} : vector<8xf32>
// CHECK: scf.if
// CHECK: llvm.intr.masked.load
// CHECK: llvm.intr.masked.store
array.program "scale" {
  %x = array.argument 0 span "4*n0_0"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = "map width=8"} {
    %first = kernel.load %x["0"] : f32
    %gain = math.sqrt %first : f32
    %a = kernel.load %x["4*i0"] : f32
    %b = arith.mulf %a, %gain : f32
    kernel.store %b, %out["4*i0"] : f32
  }
}

// The bytes of a small record move as one word to a lane.
// CHECK-LABEL: llvm.func @kernel0
// CHECK: llvm.load {{.*}} -> vector<8xi16>
// CHECK-NOT: llvm.load
// CHECK: llvm.store {{.*}} : vector<8xi16>
array.program "swap_fields" {
  %x = array.argument 0 span "2*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = "map width=8"} {
    %a = kernel.load %x["2*i0"] : i8
    %b = kernel.load %x["2*i0 + 1"] : i8
    kernel.store %b, %x["2*i0"] : i8
    kernel.store %a, %x["2*i0 + 1"] : i8
  }
}

// The loop runs while any lane is inside, and its counter stays a scalar.
// CHECK-LABEL: llvm.func @kernel0
// CHECK: scf.while {{.*}} : (i64, vector<4xi1>, vector<4xi64>)
// CHECK: %[[ANY:.*]] = "llvm.intr.vector.reduce.or"
// CHECK-NEXT: scf.condition(%[[ANY]])
array.program "count_up" {
  %out = array.alloc "8*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = "map width=4"} {
    %limit = kernel.value "i0" : i64
    %one = arith.constant 1 : i64
    %steps = scf.while (%k = %one) : (i64) -> i64 {
      %more = arith.cmpi slt, %k, %limit : i64
      scf.condition(%more) %k : i64
    } do {
    ^bb0(%k: i64):
      %next = arith.addi %k, %one : i64
      scf.yield %next : i64
    }
    kernel.store %steps, %out["8*i0"] : i64
  }
}

// The border's version comes first, and loads each side by itself. The
// interior's has no test and no mask.
// CHECK-LABEL: llvm.func @kernel0
// CHECK: llvm.intr.masked.load
// CHECK: llvm.load {{.*}} -> f32
// CHECK: llvm.intr.masked.store
// CHECK: scf.for
// CHECK-NOT: {{arith.select|masked}}
// CHECK: llvm.load {{.*}} -> vector<8xf32>
// CHECK-NOT: {{arith.select|masked}}
// CHECK: llvm.return
array.program "edge" {
  %x = array.argument 0 span "4*n0_0"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = "map width=8"} {
    %a = kernel.load %x["4*select(inside(i0 - 1), i0 - 1, 0)"] : f32
    kernel.store %a, %out["4*i0"] : f32
  }
}
