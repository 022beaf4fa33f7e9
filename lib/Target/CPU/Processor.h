// The CPU that code is generated for.

#ifndef ARRJIT_LIB_TARGET_CPU_PROCESSOR_H
#define ARRJIT_LIB_TARGET_CPU_PROCESSOR_H

#include "llvm/TargetParser/Triple.h"

#include <string>

namespace llvm {
class Module;
} // namespace llvm

namespace arrjit::target {

struct Processor {
  /// Empty names stand for the host. Throws if LLVM knows no such processor.
  static const Processor &get(const std::string &triple,
                              const std::string &arch);

  llvm::Triple triple;
  std::string arch;
  std::string features;

  unsigned vectorBytes = 16;
  bool hasByteMasks = false;
  bool hasFMA = false;
  bool hasHalfConversions = false;
  /// Whether the code will see this machine's system libraries. That for a
  /// named triple may run anywhere.
  bool sharesHostSystem = false;
};

/// Replaces the calls of arrjit.math functions.
void lowerMath(llvm::Module &module, const Processor &processor);

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_CPU_PROCESSOR_H
