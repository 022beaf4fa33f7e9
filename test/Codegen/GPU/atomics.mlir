// DEFINE: %{emit} = --codegen-configure --codegen-emit-kernels | FileCheck %s
// RUN: arrjit-opt %s %{cuda} %{emit} --check-prefixes=CHECK,ATOMICS64
// RUN: arrjit-opt %s %{opencl} %{emit} --check-prefixes=CHECK,ATOMICS32

#direct = #kernel.schedule<skeleton = block_strided, block = 256>
#privatized = #kernel.schedule<skeleton = block_strided, block = 256, privatized>

// CHECK-LABEL: "wide_sum"
// ATOMICS64: device.atomic add {{.*}} -> i64
// ATOMICS32-COUNT-2: device.atomic add {{.*}} -> i32
array.program "wide_sum" {
  %out = array.alloc "8"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #direct} {
    %i = kernel.value "i0" : i64
    kernel.update %i, %out["0"] : i64 combine {
    ^bb0(%p: i64, %q: i64, %inOrder: i1):
      %r = arith.addi %p, %q : i64
      kernel.yield %r : i64
    }
  }
}

// An atomic float32 add may flush denormals.
// CHECK-LABEL: "float_sum"
// CHECK: scf.while
// CHECK: arith.addf
// CHECK: device.compare_exchange
array.program "float_sum" {
  %out = array.alloc "4"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #direct} {
    %one = arith.constant 1.0 : f32
    kernel.update %one, %out["0"] : f32 combine {
    ^bb0(%p: f32, %q: f32, %inOrder: i1):
      %r = arith.addf %p, %q : f32
      kernel.yield %r : f32
    }
  }
}

// The group adds in local memory, and then to the array once.
// CHECK-LABEL: "privatized"
// CHECK: device.local : !device.array<i32, 4096>
// CHECK: gpu.barrier
// CHECK: device.atomic add {{.*}}<local>
// CHECK: gpu.barrier
// CHECK: device.atomic add {{.*}}<global>
array.program "privatized" {
  %out = array.alloc "32"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #privatized} {
    %one = arith.constant 1 : i32
    kernel.update %one, %out["4*and(i0, 7)"] : i32 combine {
    ^bb0(%p: i32, %q: i32, %inOrder: i1):
      %r = arith.addi %p, %q : i32
      kernel.yield %r : i32
    }
  }
}
