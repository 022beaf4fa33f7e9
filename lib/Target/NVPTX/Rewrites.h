// Changes to the IR for the sake of the driver's compiler.

#ifndef ARRJIT_LIB_TARGET_NVPTX_REWRITES_H
#define ARRJIT_LIB_TARGET_NVPTX_REWRITES_H

#include "llvm/IR/Module.h"

namespace arrjit::target {

/// Adds the constant part of each offset last. It then costs no instruction and
/// no register, and accesses that differ only in it share one address.
void separateConstantOffsets(llvm::Module &module);

/// A quotient of halves needs no exactly rounded float32 on its way, and so no
/// branch. Quotients by one divisor then share its reciprocal.
void shortenHalfDivisions(llvm::Module &module);

/// The compiler of CUDA 13 takes a 16-bit `abs` or `neg` never to wrap, and so
/// makes 32768 of -32768. This does them in 32 bits.
void widenNegations(llvm::Module &module);

/// It makes 0.0 of a -0.0 where a float32 is chosen from that and 1 or -1. This
/// chooses between their bits.
void protectNegativeZeros(llvm::Module &module);

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_NVPTX_REWRITES_H
