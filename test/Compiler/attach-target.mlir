// RUN: arrjit-opt %s --attach-target='triple=x86_64-linux-gnu arch=skylake-avx512' \
// RUN:   | FileCheck %s --check-prefix=AVX512
// AVX512: vector_bytes = 64, vector_registers = 32, word_masks, byte_masks>

// RUN: arrjit-opt %s --attach-target='driver=cuda arch=sm_90' | FileCheck %s --check-prefix=CUDA
// CUDA: #array.target<driver = cuda, format = ptx, arch = "sm_90",
// CUDA-SAME: shuffles, forward_progress, atomics64
// CUDA-SAME: <dtype = "float64", m = 16, n = 8, k = 4>

// RUN: arrjit-opt %s --attach-target=driver=opencl | FileCheck %s --check-prefix=SPIRV
// SPIRV: #array.target<driver = opencl, format = spirv, buffer_offsets>

// NVIDIA's OpenCL takes PTX, and so can do all that CUDA can.
// RUN: arrjit-opt %s --attach-target='driver=opencl arch=sm_90' | FileCheck %s --check-prefix=NVCL
// NVCL: #array.target<driver = opencl, format = ptx, {{.*}} shuffles, {{.*}} buffer_offsets

// RUN: arrjit-opt %s --attach-target=schedule=row,width=4,nosplit | FileCheck %s --check-prefix=FORCED
// FORCED: #kernel.overrides<skeleton = row, width = 4, split = false>

// RUN: not arrjit-opt %s --attach-target=driver=metal 2>&1 | FileCheck %s --check-prefix=DRIVER
// DRIVER: error: the driver must be cpu, cuda or opencl

// RUN: not arrjit-opt %s --attach-target=schedule=banana 2>&1 | FileCheck %s --check-prefix=WORD
// WORD: error: unknown schedule 'banana'

array.program "f" {
^bb0:
}
