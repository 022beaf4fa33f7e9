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
  explicit Checker(const Backend &backend) : backend(backend) {}

  bool isLegal(const Instruction &instruction) {
    return isPlain(instruction) && backend.supports(instruction) &&
           isLegal(instruction.getType()) &&
           all_of(instruction.operand_values(), [&](const Value *operand) {
             return isLegal(operand->getType());
           });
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

  const Backend &backend;
  SmallPtrSet<Type *, 32> legalTypes;
};

} // namespace

const Instruction *findIllegal(const Module &module, const Backend &backend) {
  Checker checker(backend);
  for (const Function &function : module)
    for (const Instruction &instruction : instructions(function))
      if (!checker.isLegal(instruction))
        return &instruction;
  return nullptr;
}

} // namespace arrjit::target
