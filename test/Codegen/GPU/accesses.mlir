// RUN: arrjit-opt %s %{cuda} --codegen-configure --codegen-emit-kernels | FileCheck %s

#vectors = #kernel.schedule<width = 4, block = 256>
#scalars = #kernel.schedule<skeleton = block_strided, block = 256>
#short = #array.sample<leaves = ["n0_0" = "1000", "n0_1" = "30"]>
#long = #array.sample<leaves = ["n0_0" = "1000000000"]>
#odd = #array.sample<leaves = ["n0_0" = "1000", "address(0)" = "1"]>

// CHECK-LABEL: "aligned_vectors"
// CHECK: device.load invariant {{.*}} align 16 : !device.ptr<global> -> vector<4xf32>
// CHECK: device.store plain {{.*}} align 16 : vector<4xf32>
array.program "aligned_vectors" attributes {sample = #short} {
  %x = array.argument 0 span "4*n0_0"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #vectors} {
    %a = kernel.load %x["4*i0"] : f32
    kernel.store %a, %out["4*i0"] : f32
  }
}

// CHECK-LABEL: "misaligned_elements"
// CHECK-COUNT-4: device.load invariant {{.*}} align 1 : !device.ptr<global> -> i8
// CHECK: device.store plain {{.*}} align 4 : f32
array.program "misaligned_elements" attributes {sample = #odd} {
  %x = array.argument 0 span "4*n0_0"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #scalars} {
    %a = kernel.load %x["4*i0"] : f32
    kernel.store %a, %out["4*i0"] : f32
  }
}

// An index of 32 bits is also divided by a multiplication and a shift.
// CHECK-LABEL: "narrow_indices"
// CHECK-NOT: arith.div
// CHECK: arith.shrui
// CHECK-NOT: arith.div
// CHECK: device.offset {{.*}} : (!device.ptr<global>, i32)
array.program "narrow_indices" attributes {sample = #short} {
  %out = array.alloc "4*n0_0*n0_1"
  kernel.grid ["i0", "i1"] below ["n0_0", "n0_1"] attributes {schedule = #scalars} {
    %i = kernel.value "i1" : i32
    kernel.store %i, %out["4*n0_1*i0 + 4*i1"] : i32
  }
}

// CHECK-LABEL: "wide_indices"
// CHECK: device.offset {{.*}} : (!device.ptr<global>, i64)
array.program "wide_indices" attributes {sample = #long} {
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #scalars} {
    %i = kernel.value "i0" : i32
    kernel.store %i, %out["4*i0"] : i32
  }
}

// The body is written twice, and the interior's copy tests nothing.
// CHECK-LABEL: "border"
// CHECK: arith.select
// CHECK: device.store
// CHECK-NEXT: } else {
// CHECK-NOT: {{arith.select|arith.cmpi}}
// CHECK: device.store
array.program "border" attributes {sample = #short} {
  %x = array.argument 0 span "4*n0_0"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #scalars} {
    %a = kernel.load %x["4*select(inside(i0 - 1), i0 - 1, 0)"] : f32
    kernel.store %a, %out["4*i0"] : f32
  }
}
