// The description of each target, which is all that passes know of it.

#ifndef ARRJIT_TARGET_CAPABILITIES_H
#define ARRJIT_TARGET_CAPABILITIES_H

#include "arrjit/Support/TargetInfo.h"

namespace arrjit {

/// The CPU that `triple` and `arch` name, or this machine's if both are empty.
TargetInfo describeCPU(const std::string &triple = {},
                       const std::string &arch = {});

/// Adds to what a driver reports of a GPU all that follows from its format and
/// architecture.
TargetInfo describeGPU(TargetInfo reported);

/// Any GPU that takes this code, for compiling where there is no device.
TargetInfo describeGPU(Driver driver, CodeFormat format,
                       const std::string &arch = {});

} // namespace arrjit

#endif // ARRJIT_TARGET_CAPABILITIES_H
