#include "arrjit/Dialect/Array/IR/ProgramState.h"

#include "arrjit/Dialect/Kernel/IR/Utils.h"

namespace arrjit::array {

using kernel::valueOrDefault;

const TargetInfo &targetOf(ProgramOp program) {
  return valueOrDefault(program.getTargetAttr());
}

const Options &optionsOf(ProgramOp program) {
  return valueOrDefault(program.getOptionsAttr());
}

const kernel::Overrides &overridesOf(ProgramOp program) {
  return valueOrDefault(program.getOverridesAttr());
}

const TargetInfo &targetOf(kernel::GridOp grid) {
  bool onHost = kernel::runsOnHost(grid);
  for (auto loop = grid->getParentOfType<WhileOp>(); loop && !onHost;
       loop = loop->getParentOfType<WhileOp>())
    onHost = loop.getHost();
  if (onHost)
    return valueOrDefault(TargetAttr());
  return targetOf(grid->getParentOfType<ProgramOp>());
}

ShapeEnvironment loadEnvironment(ProgramOp program) {
  SampleAttr sample = program.getSampleAttr();
  return {sample ? replaySample(sample.getValue().leaves) : nullptr,
          valueOrDefault(program.getEnvironmentAttr())};
}

void storeEnvironment(ProgramOp program, const ShapeEnvironment &env) {
  program.setEnvironmentAttr(
      EnvironmentAttr::get(program.getContext(), env.state()));
}

void refuseOverride(ProgramOp program, llvm::StringRef what,
                    llvm::StringRef word) {
  if (!overridesOf(program).isOptional)
    throw Error(ErrorKind::Value,
                "no " + what.str() +
                    " of this program can take the schedule '" + word.str() +
                    "'");
}

void addRemark(ProgramOp program, plan::Remark remark) {
  Remarks all = valueOrDefault(program.getRemarksAttr());
  if (llvm::any_of(all.remarks, [&](const plan::Remark &made) {
        return made.text == remark.text &&
               made.location.line == remark.location.line &&
               made.location.file == remark.location.file;
      }))
    return;
  all.remarks.push_back(std::move(remark));
  program.setRemarksAttr(
      RemarksAttr::get(program.getContext(), std::move(all)));
}

} // namespace arrjit::array
