// RUN: arrjit-opt %s --attach-target=driver=cuda --convert-device-to-llvm \
// RUN:   | FileCheck %s --check-prefixes=CHECK,PTX
// RUN: arrjit-opt %s --attach-target=driver=opencl --convert-device-to-llvm \
// RUN:   | FileCheck %s --check-prefixes=CHECK,SPIRV

// CHECK: module @device
// SPIRV: llvm.func @_Z7barrierj(i32) attributes {convergent
// CHECK: llvm.func @kernel0() {{.*}}["arrjit-kernel", "64"]
// PTX: "llvm.nvvm.read.ptx.sreg.tid.x"
// PTX: "llvm.nvvm.read.ptx.sreg.ctaid.x"
// PTX: "llvm.nvvm.read.ptx.sreg.nctaid.x"
// PTX: "llvm.nvvm.barrier.cta.sync.aligned.all"
// SPIRV: llvm.call @_Z12get_local_idj
// SPIRV: llvm.call @_Z12get_group_idj
// SPIRV: llvm.call @_Z14get_num_groupsj
// SPIRV: %[[LOCAL:.*]] = llvm.mlir.constant(1 : i32)
// SPIRV: llvm.call @_Z7barrierj(%[[LOCAL]])
// SPIRV: %[[BOTH:.*]] = llvm.mlir.constant(3 : i32)
// SPIRV: llvm.call @_Z7barrierj(%[[BOTH]])
array.program "f" {
  gpu.module @device {
    gpu.func @kernel0() kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
      %thread = gpu.thread_id x
      %group = gpu.block_id x
      %groups = gpu.grid_dim x
      gpu.barrier
      gpu.barrier {device.global}
      gpu.return
    }
  }
}
