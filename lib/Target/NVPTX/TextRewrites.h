// Changes to the finished PTX, for the sake of the driver's compiler.

#ifndef ARRJIT_LIB_TARGET_NVPTX_TEXTREWRITES_H
#define ARRJIT_LIB_TARGET_NVPTX_TEXTREWRITES_H

#include "llvm/ADT/StringRef.h"

#include <string>

namespace arrjit::target {

/// Works around two faults of the compiler of CUDA 13:
///
/// - Where three products share a factor and a shift, it may take
///   `(x * p << 2) + (y << 1)` for `((x * p << 2) + y) << 1`. Each product is
///   shifted with a funnel shift, which it leaves alone.
/// - Told to store only the low bits of a float's register, it converts the
///   float to an integer. Those bits first go to a register of their own.
std::string rewritePTX(llvm::StringRef ptx);

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_NVPTX_TEXTREWRITES_H
