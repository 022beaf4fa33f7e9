// A discardable attribute of `gpu.barrier`.

#ifndef ARRJIT_DIALECT_DEVICE_IR_BARRIERS_H
#define ARRJIT_DIALECT_DEVICE_IR_BARRIERS_H

#include "llvm/ADT/StringRef.h"

namespace arrjit::device {

/// It orders the group's accesses to global memory, as well as to local.
constexpr llvm::StringLiteral globalBarrierName = "device.global";

} // namespace arrjit::device

#endif // ARRJIT_DIALECT_DEVICE_IR_BARRIERS_H
