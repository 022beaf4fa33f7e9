// RUN: arrjit-opt %s %{avx2} --codegen-configure --codegen-emit-kernels \
// RUN:   | FileCheck %s --implicit-check-not=nontemporal

#streaming = #kernel.schedule<width = 16, streaming>
#buffered = #kernel.schedule<width = 8, buffered>
#sample = #array.sample<leaves = ["n0_0" = "1000", "n0_1" = "37"]>

// Whole lines bypass the cache, and a fence orders them before the task ends.
// CHECK-LABEL: "streams"
// CHECK: device.store nontemporal {{.*}} align 64 : vector<16xf32>
// CHECK: device.fence
// CHECK-NEXT: return
array.program "streams" attributes {sample = #sample} {
  %x = array.argument 0 span "4*n0_0"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #streaming} {
    %a = kernel.load %x["4*i0"] : f32
    kernel.store %a, %out["4*i0"] : f32
  }
}

// Lines that the kernel reads are in the cache already.
// CHECK-LABEL: "in_place"
// CHECK: device.store plain {{.*}} : vector<16xf32>
array.program "in_place" attributes {sample = #sample} {
  %x = array.argument 0 span "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #streaming} {
    %a = kernel.load %x["4*i0"] : f32
    %b = arith.negf %a : f32
    kernel.store %b, %x["4*i0"] : f32
  }
}

// Short rows are stored on the stack, and leave it as whole lines.
// CHECK-LABEL: "combines"
// CHECK: %[[BUFFER:.*]] = device.stack i8, 8768
// CHECK: device.store plain {{.*}} : vector<8xf32>
// CHECK: %[[PLACE:.*]] = device.offset %[[BUFFER]], %arg
// CHECK-NEXT: %[[LINE:.*]] = device.load plain %[[PLACE]] align 64
// CHECK: device.store nontemporal %[[LINE]], {{.*}} align 64
// CHECK: device.fence
array.program "combines" attributes {sample = #sample} {
  %x = array.argument 0 span "4*n0_1"
  %out = array.alloc "4*n0_0*n0_1"
  kernel.grid ["i0", "i1"] below ["n0_0", "n0_1"] attributes {schedule = #buffered} {
    %a = kernel.load %x["4*i1"] : f32
    kernel.store %a, %out["4*n0_1*i0 + 4*i1"] : f32
  }
}

// Rows with gaps between them make no whole lines.
// CHECK-LABEL: "gaps"
// CHECK-NOT: device.stack
// CHECK: device.store plain {{.*}} : vector<8xf32>
array.program "gaps" attributes {sample = #sample} {
  %x = array.argument 0 span "4*n0_1"
  %out = array.alloc "4*n0_0*(n0_1 + 1)"
  kernel.grid ["i0", "i1"] below ["n0_0", "n0_1"] attributes {schedule = #buffered} {
    %a = kernel.load %x["4*i1"] : f32
    kernel.store %a, %out["4*(n0_1 + 1)*i0 + 4*i1"] : f32
  }
}
