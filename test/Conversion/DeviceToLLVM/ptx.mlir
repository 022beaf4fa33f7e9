// RUN: arrjit-opt %s --attach-target=driver=cuda --convert-device-to-llvm | FileCheck %s

// The whole warp takes part in a shuffle.
// CHECK: llvm.func @kernel0({{.*}}["nvvm.minctasm", "3"]
// CHECK: %[[ALL:.*]] = llvm.mlir.constant(-1 : i32)
// CHECK: "llvm.nvvm.shfl.sync.idx.i32"(%[[ALL]], %arg0, %arg1,
array.program "f" {
  gpu.module @device {
    gpu.func @kernel0(%word: i32, %lane: i32) kernel
        attributes {known_block_size = array<i32: 64, 1, 1>, device.min_blocks = 3 : i32} {
      %size = arith.constant 32 : i32
      %theirs, %valid = gpu.shuffle idx %word, %lane, %size : i32
      gpu.return
    }
  }
}
