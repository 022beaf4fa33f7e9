// What the SPIR-V and OpenCL C back ends share: LLVM IR within the limits of
// OpenCL 1.2, which calls OpenCL C's built-in functions by their mangled names.

#ifndef ARRJIT_LIB_TARGET_OPENCL_OPENCL_H
#define ARRJIT_LIB_TARGET_OPENCL_OPENCL_H

#include "Backend.h"

namespace arrjit::target {

/// The driver optimises the module again, so this runs only passes that invent
/// no types or intrinsics.
class OpenCLBackend : public Backend {
public:
  explicit OpenCLBackend(const TargetInfo &target);

  llvm::TargetMachine &machine() override { return *targetMachine; }
  void lower(llvm::Module &module) override;
  bool supports(const llvm::Type &type) const override;
  bool supports(const llvm::Instruction &instruction) const override;

private:
  bool hasFloat64;
  /// It keeps tables about its module, so it cannot be shared.
  std::unique_ptr<llvm::TargetMachine> targetMachine;
};

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_OPENCL_OPENCL_H
