// The last check before code generation, where LLVM answers what it cannot
// compile by ending the process, or with wrong code.

#include "Backend.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace arrjit::target {
namespace {

/// Whether an instruction needs nothing but registers and a fixed stack frame.
bool isPlain(const Instruction &instruction) {
  if (const auto *alloca = dyn_cast<AllocaInst>(&instruction))
    return alloca->isStaticAlloca();
  if (const auto *call = dyn_cast<CallInst>(&instruction))
    return !call->getFunctionType()->isVarArg();
  if (instruction.isTerminator())
    return isa<BranchInst, SwitchInst, ReturnInst, UnreachableInst>(
        instruction);
  return !instruction.isEHPad() && !isa<VAArgInst>(instruction);
}

class Checker {
public:
  Checker(const Module &module, const Backend &backend)
      : module(module), backend(backend) {}

  void check(const Instruction &instruction) {
    bool legal = isPlain(instruction) && backend.supports(instruction) &&
                 isLegal(instruction.getType());
    for (const Value *operand : instruction.operand_values())
      legal = legal && isLegal(operand->getType());
    if (!legal)
      throw Error(ErrorKind::NotImplemented,
                  "the " + module.getTargetTriple().getArchName().str() +
                      " back end cannot compile '" + toString(instruction) +
                      "' in " + instruction.getFunction()->getName().str());
  }

private:
  bool isLegal(Type *type) {
    if (legalTypes.contains(type) || type->isVoidTy() || type->isLabelTy() ||
        type->isMetadataTy())
      return true;
    if (!type->isAggregateType() && !backend.supports(*type))
      return false;
    if (!all_of(type->subtypes(), [&](Type *part) { return isLegal(part); }))
      return false;
    legalTypes.insert(type);
    return true;
  }

  const Module &module;
  const Backend &backend;
  SmallPtrSet<Type *, 32> legalTypes;
};

} // namespace

void checkLegality(const Module &module, const Backend &backend) {
  Checker checker(module, backend);
  for (const Function &function : module)
    for (const Instruction &instruction : instructions(function))
      checker.check(instruction);
}

} // namespace arrjit::target
