#include "arrjit/Compiler/Passes.h"
#include "arrjit/Target/Target.h"

namespace arrjit {

#define GEN_PASS_DEF_ATTACHTARGET
#include "arrjit/Compiler/Passes.h.inc"

namespace {

struct AttachTarget : impl::AttachTargetBase<AttachTarget> {
  using Base::Base;

  TargetInfo describe() {
    std::optional<Driver> named = parseDriver(driver.getValue());
    if (!named)
      throw Error(ErrorKind::Value, "the driver must be cpu, cuda or opencl");
    if (named != Driver::CPU)
      return describeGPU(*named,
                         named == Driver::CUDA || !arch.empty()
                             ? CodeFormat::PTX
                             : CodeFormat::SPIRV,
                         arch);
    target::initializeLLVM();
    return describeCPU(triple, arch);
  }

  void run(array::ProgramOp program, ShapeEnvironment &) override {
    program.setTargetAttr(array::TargetAttr::get(&getContext(), describe()));
    if (!schedule.empty())
      program.setOverridesAttr(kernel::OverridesAttr::get(
          &getContext(), kernel::Overrides::parse(schedule.getValue())));
  }
};

} // namespace
} // namespace arrjit
