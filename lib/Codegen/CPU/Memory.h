// Memory access with SIMD vectors, at any alignment.

#ifndef ARRJIT_LIB_CODEGEN_CPU_MEMORY_H
#define ARRJIT_LIB_CODEGEN_CPU_MEMORY_H

#include "Common/Memory.h"

namespace arrjit::codegen::cpu {

constexpr int64_t cacheLine = 64;
/// About what a core reads in the time that memory takes to answer.
constexpr int64_t prefetchBytes = 2048;
/// Bounds the stack that tiles, cached rows and column accumulators take.
constexpr int64_t scratchBytes = 64 << 10;

std::unique_ptr<Memory> makeMemory(KernelFunction &function);

} // namespace arrjit::codegen::cpu

#endif // ARRJIT_LIB_CODEGEN_CPU_MEMORY_H
