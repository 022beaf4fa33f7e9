// The OpenCL C back end, for drivers that take neither SPIR-V nor PTX.

#include "Builtins.h"
#include "OpenCL/OpenCL.h"
#include "OpenCLC/Expressions.h"
#include "OpenCLC/Printer.h"
#include "Passes.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/Utils/Local.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/IR/ReplaceConstant.h"

using namespace llvm;

namespace arrjit::target {
namespace {

constexpr unsigned globalMemory = 1, localMemory = 3;

Value *offsetInBytes(Builder &b, Instruction &instruction) {
  auto *element = dyn_cast<GetElementPtrInst>(&instruction);
  if (!element || (element->getNumIndices() == 1 &&
                   element->getSourceElementType()->isIntegerTy(8)))
    return nullptr;
  // The builder would fold a variable's address into a constant expression.
  return b.Insert(GetElementPtrInst::Create(
      b.getInt8Ty(), element->getPointerOperand(),
      emitGEPOffset(&b, element->getDataLayout(), element)));
}

/// C contracts only within one expression.
Value *joinMultiplyAdd(Builder &b, Instruction &sum) {
  if (sum.getOpcode() != Instruction::FAdd || !sum.hasAllowContract())
    return nullptr;
  for (unsigned k : {0, 1})
    if (auto *product = dyn_cast<BinaryOperator>(sum.getOperand(k));
        product && product->getOpcode() == Instruction::FMul &&
        product->hasOneUse())
      return b.CreateIntrinsic(Intrinsic::fmuladd, sum.getType(),
                               {product->getOperand(0), product->getOperand(1),
                                sum.getOperand(1 - k)});
  return nullptr;
}

/// NVIDIA's compiler takes a 16-bit negation never to wrap, and loses the sign
/// of a -0.0 that is chosen beside another constant. These go through words
/// that it cannot see into.
Value *hideFromCompiler(Builder &b, Instruction &old) {
  using namespace PatternMatch;
  auto hidden = [&](Value *word) {
    return callFunction(b, opencl::opaqueFunction, b.getInt32Ty(), word);
  };
  Value *x = nullptr;
  const APFloat *taken = nullptr, *other = nullptr;
  if (old.getType()->isFloatTy() &&
      match(&old, m_Select(m_Value(x), m_APFloat(taken), m_APFloat(other))) &&
      (taken->isNegZero() || other->isNegZero()))
    return b.CreateBitCast(
        hidden(b.CreateSelect(x, b.getInt(taken->bitcastToAPInt()),
                              b.getInt(other->bitcastToAPInt()))),
        old.getType());
  bool negates = match(&old, m_Neg(m_Value(x)));
  if (!old.getType()->isIntegerTy(16) ||
      !(negates || match(&old, m_Intrinsic<Intrinsic::abs>(m_Value(x)))))
    return nullptr;
  Value *wide = hidden(b.CreateSExt(x, b.getInt32Ty()));
  return b.CreateTrunc(
      hidden(negates
                 ? b.CreateNeg(wide)
                 : b.CreateBinaryIntrinsic(Intrinsic::abs, wide, b.getFalse())),
      old.getType());
}

bool isBarrier(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  const Function *callee = call ? call->getCalledFunction() : nullptr;
  return callee && callee->getName() == "_Z7barrierj";
}

/// A loop whose iterations pass a barrier and then branch gets another at its
/// latch, which every work-item reaches alike. Without it PoCL 3.1 gives wrong
/// results, as for the loop around an LU factorisation's panel.
void closeLoopsWithBarriers(Function &kernel) {
  DominatorTree dominators(kernel);
  LoopInfo loops(dominators);
  for (Loop *loop : loops.getLoopsInPreorder()) {
    BasicBlock *latch = loop->getLoopLatch();
    bool branches = false;
    for (DomTreeNode *node = latch ? dominators.getNode(latch) : nullptr;
         node && loop->contains(node->getBlock()); node = node->getIDom()) {
      BasicBlock *block = node->getBlock();
      branches |= block != latch && !block->getSingleSuccessor();
      auto barrier = find_if(*block, isBarrier);
      if (barrier == block->end())
        continue;
      if (branches)
        barrier->clone()->insertBefore(latch->getTerminator()->getIterator());
      break;
    }
  }
}

/// Whether an operand is no constant, or one that C can write.
bool isPrintable(const Value *operand) {
  if (const auto *table = dyn_cast<GlobalVariable>(operand))
    return table->hasInitializer() &&
           !table->getInitializer()->needsRelocation();
  return !isa<ConstantExpr, GlobalValue, BlockAddress>(operand);
}

bool hasVectors(const Instruction &instruction) {
  return instruction.getType()->isVectorTy() ||
         any_of(instruction.operand_values(), [](const Value *operand) {
           return operand->getType()->isVectorTy();
         });
}

/// Tuples do not have C's layout, and OpenCL C's pointers have no fixed one.
bool isNumeric(const Type *type) {
  return !type->isAggregateType() && !type->isPointerTy();
}

bool isShared(const Value *pointer) {
  return is_contained({globalMemory, localMemory},
                      pointer->getType()->getPointerAddressSpace());
}

class OpenCLCBackend final : public OpenCLBackend {
public:
  OpenCLCBackend(const TargetInfo &target, const CompileOptions &options)
      : OpenCLBackend(target), fastmath(options.fastmath) {}

  std::string name() override { return "OpenCL C"; }

  void lower(Module &module) override {
    OpenCLBackend::lower(module);
    rewriteInstructions(module, hideFromCompiler);
    for (GlobalVariable &variable : module.globals())
      convertUsersOfConstantsToInstructions({&variable});
    rewriteInstructions(module, offsetInBytes);
    rewriteInstructions(module, joinMultiplyAdd);
    runPasses(module, machine(), {Step::RemoveDeadCode});
    for (Function &function : module)
      if (!function.isDeclaration())
        closeLoopsWithBarriers(function);
  }

  using OpenCLBackend::supports;
  bool supports(const Instruction &instruction) const override {
    if (const auto *call = dyn_cast<CallInst>(&instruction))
      return all_of(call->args(), isPrintable) && supportsCall(*call);
    if (!OpenCLBackend::supports(instruction) ||
        !all_of(instruction.operand_values(), isPrintable))
      return false;
    switch (instruction.getOpcode()) {
    case Instruction::Load:
    case Instruction::Store:
      return isNumeric(getLoadStoreType(&instruction));
    case Instruction::InsertElement:
    case Instruction::ExtractElement:
      return isa<ConstantInt>(
          instruction.getOperand(instruction.getNumOperands() - 1));
    case Instruction::AtomicRMW:
      return isShared(instruction.getOperand(0)) &&
             !opencl::atomicFunction(cast<AtomicRMWInst>(instruction)).empty();
    case Instruction::AtomicCmpXchg:
      return isShared(instruction.getOperand(0));
    case Instruction::BitCast:
    case Instruction::PHI:
    case Instruction::Freeze:
    case Instruction::InsertValue:
    case Instruction::ExtractValue:
      return true;
    default:
      return instruction.getOpcode() != Instruction::FRem &&
             !hasVectors(instruction);
    }
  }

  Code emit(Module &module, CodeForm) override {
    return opencl::printModule(module, fastmath);
  }

private:
  bool supportsCall(const CallInst &call) const {
    if (isa<IntrinsicInst>(call))
      return !hasVectors(call) && !call.getType()->isIntegerTy(1) &&
             (call.getIntrinsicID() == Intrinsic::fmuladd ||
              OpenCLBackend::supports(call));
    const Function *callee = call.getCalledFunction();
    if (callee && callee->getName().starts_with(externPrefix))
      return all_of(callee->getFunctionType()->subtypes(), isNumeric);
    return OpenCLBackend::supports(call);
  }

  bool fastmath;
};

} // namespace

std::unique_ptr<Backend> makeOpenCLCBackend(const TargetInfo &target,
                                            const CompileOptions &options) {
  return std::make_unique<OpenCLCBackend>(target, options);
}

} // namespace arrjit::target
