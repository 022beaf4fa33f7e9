// An object file for the system's linker: plans, their CPU kernels, and a C
// function that calls each. docs/formats.md specifies it.

#ifndef ARRJIT_TARGET_OBJECTFILE_H
#define ARRJIT_TARGET_OBJECTFILE_H

#include "arrjit/Plan/Plan.h"

#include <span>

namespace arrjit {

struct ObjectFunction {
  std::string symbol;
  /// The type of each parameter that is passed by value, and nothing for each
  /// address. The call's options and its error follow these.
  std::vector<std::optional<ScalarKind>> parameters;
  plan::Plan plan;
  /// The plan, as the runtime will read it.
  std::string planText;
  /// What runs on the CPU: the plan's own, or those of a GPU's host calls.
  std::vector<plan::Kernel> kernels;
  std::vector<plan::Import> imports;
  /// Their CodeForm::LLVM.
  std::string code;
  /// The symbol of each routine that the plan calls.
  std::vector<std::string> routines;
};

/// The CPU whose code runs on all of a system's. An empty triple is this one.
std::string baselineCPU(const std::string &triple);
/// The oldest CPU with this machine's vectors, so that its code also runs on
/// this machine's kin.
std::string portableHostCPU();

/// `host` names the CPU and the system.
std::string writeObjectFile(std::span<const ObjectFunction> functions,
                            uint64_t version, const TargetInfo &host);

} // namespace arrjit

#endif // ARRJIT_TARGET_OBJECTFILE_H
