// RUN: arrjit-opt %s %{avx2} --codegen-configure --codegen-emit-kernels | FileCheck %s

#eight = #kernel.schedule<width = 8>
#short = #array.sample<leaves = ["n0_0" = "1000"]>
#long = #array.sample<leaves = ["n0_0" = "1000000000"]>

// What the lanes share stays a scalar until it meets them.
// CHECK-LABEL: "uniform"
// CHECK: scf.for
// CHECK: device.load invariant {{.*}} -> f32
// CHECK: math.sqrt %{{.*}} : f32
// CHECK: device.load {{.*}} -> vector<8xf32>
// CHECK: arith.mulf {{.*}} : vector<8xf32>
array.program "uniform" {
  %x = array.argument 0 span "4*n0_0"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #eight} {
    %first = kernel.load %x["0"] : f32
    %gain = math.sqrt %first : f32
    %a = kernel.load %x["4*i0"] : f32
    %b = arith.mulf %a, %gain : f32
    kernel.store %b, %out["4*i0"] : f32
  }
}

// The last vector starts early, so the body is written once and has no mask.
// CHECK-LABEL: "overlapping_tail"
// CHECK-NOT: masked
// CHECK: device.store plain {{.*}} : vector<8xf32>
// CHECK-NOT: {{masked|device.store}}
array.program "overlapping_tail" attributes {sample = #short} {
  %x = array.argument 0 span "4*n0_0"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #eight} {
    %a = kernel.load %x["4*i0"] : f32
    %b = arith.negf %a : f32
    kernel.store %b, %out["4*i0"] : f32
  }
}

// In place, no element may be done twice.
// CHECK-LABEL: "masked_tail"
// CHECK: scf.for
// CHECK: device.store plain {{.*}} : vector<8xf32>
// CHECK: scf.if
// CHECK: device.masked_load
// CHECK: device.masked_store
array.program "masked_tail" attributes {sample = #short} {
  %x = array.argument 0 span "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #eight} {
    %a = kernel.load %x["4*i0"] : f32
    %b = arith.negf %a : f32
    kernel.store %b, %x["4*i0"] : f32
  }
}

// The bytes of a small record move as one word to a lane.
// CHECK-LABEL: "swap_fields"
// CHECK: device.load {{.*}} -> vector<8xi16>
// CHECK-NOT: device.load
// CHECK: device.store {{.*}} : vector<8xi16>
array.program "swap_fields" {
  %x = array.argument 0 span "2*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #eight} {
    %a = kernel.load %x["2*i0"] : i8
    %b = kernel.load %x["2*i0 + 1"] : i8
    kernel.store %b, %x["2*i0"] : i8
    kernel.store %a, %x["2*i0 + 1"] : i8
  }
}

// The loop runs while any lane is inside, and its counter stays a scalar.
// CHECK-LABEL: "count_up"
// CHECK: scf.while {{.*}} : (i64, vector<8xi1>, vector<8xi64>)
// CHECK: %[[ANY:.*]] = vector.reduction <or>
// CHECK-NEXT: scf.condition(%[[ANY]])
array.program "count_up" {
  %out = array.alloc "8*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #eight} {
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
// CHECK-LABEL: "border"
// CHECK: device.masked_load
// CHECK: device.load {{.*}} -> f32
// CHECK: device.masked_store
// CHECK: scf.for
// CHECK-NOT: {{arith.select|masked}}
// CHECK: device.load {{.*}} -> vector<8xf32>
// CHECK-NOT: {{arith.select|masked}}
// CHECK: return
array.program "border" {
  %x = array.argument 0 span "4*n0_0"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #eight} {
    %a = kernel.load %x["4*select(inside(i0 - 1), i0 - 1, 0)"] : f32
    kernel.store %a, %out["4*i0"] : f32
  }
}

// CHECK-LABEL: "narrow_offsets"
// CHECK: device.gather {{.*}} : (!device.ptr<generic>, vector<8xi32>
array.program "narrow_offsets" attributes {sample = #short} {
  %x = array.argument 0 span "4*n0_0"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #eight} {
    %a = kernel.load %x["4*xor(i0, 5)"] : f32
    kernel.store %a, %out["4*i0"] : f32
  }
}

// CHECK-LABEL: "wide_offsets"
// CHECK: device.gather {{.*}} : (!device.ptr<generic>, vector<8xi64>
array.program "wide_offsets" attributes {sample = #long} {
  %x = array.argument 0 span "4*n0_0"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #eight} {
    %a = kernel.load %x["4*xor(i0, 5)"] : f32
    kernel.store %a, %out["4*i0"] : f32
  }
}
