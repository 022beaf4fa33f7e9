// A change to the finished PTX, for the sake of the driver's compiler.

#ifndef ARRJIT_LIB_TARGET_NVPTX_SHIFTS_H
#define ARRJIT_LIB_TARGET_NVPTX_SHIFTS_H

#include "llvm/ADT/StringRef.h"

#include <string>

namespace arrjit::target {

/// Where three products share a factor and a shift, the compiler of CUDA 13 may
/// take `(x * p << 2) + (y << 1)` for `((x * p << 2) + y) << 1`. This shifts
/// each product with a funnel shift, which it leaves alone.
std::string protectShiftedProducts(llvm::StringRef ptx);

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_NVPTX_SHIFTS_H
