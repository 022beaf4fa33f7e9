// A GPU thread computes one lane at a time, but moves up to 16 bytes at once.

#include "Backend.h"
#include "Builtins.h"
#include "Passes.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace arrjit::target {
namespace {

unsigned laneCount(const Value *vector) {
  return cast<FixedVectorType>(vector->getType())->getNumElements();
}

Value *buildLanes(Builder &b, Type *type,
                  function_ref<Value *(unsigned)> buildLane) {
  Value *result = PoisonValue::get(type);
  for (unsigned lane = 0; lane < laneCount(result); ++lane) {
    Value *element = buildLane(lane);
    result = b.CreateInsertElement(result, element, b.getInt32(lane));
  }
  return result;
}

Value *laneOf(Builder &b, Value *vector, unsigned lane) {
  return b.CreateExtractElement(vector, b.getInt32(lane));
}

SmallVector<Value *> laneOfEach(Builder &b, ArrayRef<Value *> vectors,
                                unsigned lane) {
  SmallVector<Value *> elements;
  for (Value *vector : vectors)
    elements.push_back(laneOf(b, vector, lane));
  return elements;
}

/// Branches around what `build` makes. `otherwise` is null if it has no value.
Value *buildIf(Builder &b, Value *condition, Value *otherwise,
               function_ref<Value *()> build) {
  if (condition == b.getTrue())
    return build();
  Instruction *after = &*b.GetInsertPoint();
  BasicBlock *before = b.GetInsertBlock();
  b.SetInsertPoint(
      SplitBlockAndInsertIfThen(condition, after, /*Unreachable=*/false));
  BasicBlock *taken = b.GetInsertBlock();
  Value *result = build();
  b.SetInsertPoint(after);
  if (!otherwise)
    return nullptr;
  PHINode *merged = b.CreatePHI(result->getType(), 2);
  merged->addIncoming(result, taken);
  merged->addIncoming(otherwise, before);
  return merged;
}

/// A vector load or store, masked or not, to be made one lane at a time.
struct Access {
  Instruction *original;
  Value *address; ///< A pointer, or a vector of them.
  Align alignment;
  Value *mask;
  Value *data; ///< What is stored, or what a load gives for a masked lane.

  bool isLoad() const { return !original->getType()->isVoidTy(); }
};

Value *accessLane(Builder &b, const Access &access, unsigned lane) {
  Type *element = access.data->getType()->getScalarType();
  Value *address = access.address;
  Align alignment = access.alignment;
  if (address->getType()->isVectorTy()) {
    address = laneOf(b, address, lane);
  } else {
    uint64_t offset =
        lane * access.original->getDataLayout().getTypeStoreSize(element);
    address = b.CreatePtrAdd(address, b.getInt64(offset));
    alignment = commonAlignment(alignment, offset);
  }
  if (!access.isLoad())
    return b.CreateAlignedStore(laneOf(b, access.data, lane), address,
                                alignment);
  LoadInst *load = b.CreateAlignedLoad(element, address, alignment);
  load->copyMetadata(*access.original, LLVMContext::MD_invariant_load);
  return load;
}

void split(const Access &access) {
  Builder b(access.original);
  auto each = [&](unsigned lane) {
    Value *otherwise = access.isLoad() ? laneOf(b, access.data, lane) : nullptr;
    return buildIf(b, laneOf(b, access.mask, lane), otherwise,
                   [&] { return accessLane(b, access, lane); });
  };
  if (access.isLoad())
    access.original->replaceAllUsesWith(
        buildLanes(b, access.data->getType(), each));
  else
    for (unsigned lane = 0; lane < laneCount(access.data); ++lane)
      each(lane);
  access.original->eraseFromParent();
}

std::optional<Access> maskedAccess(IntrinsicInst &call) {
  auto operand = [&](unsigned index) { return call.getArgOperand(index); };
  switch (call.getIntrinsicID()) {
  case Intrinsic::masked_load:
  case Intrinsic::masked_gather:
    return Access{&call, operand(0), call.getParamAlign(0).valueOrOne(),
                  operand(1), operand(2)};
  case Intrinsic::masked_store:
  case Intrinsic::masked_scatter:
    return Access{&call, operand(1), call.getParamAlign(1).valueOrOne(),
                  operand(2), operand(0)};
  default:
    return std::nullopt;
  }
}

/// The access that `instruction` makes, if a GPU cannot make it whole.
std::optional<Access> accessToSplit(Instruction &instruction) {
  if (auto *call = dyn_cast<IntrinsicInst>(&instruction))
    return maskedAccess(*call);
  if (!isa<LoadInst, StoreInst>(instruction))
    return std::nullopt;
  auto *type = dyn_cast<FixedVectorType>(getLoadStoreType(&instruction));
  if (!type || is_contained({2U, 4U, 8U, 16U}, type->getNumElements()))
    return std::nullopt;
  auto *store = dyn_cast<StoreInst>(&instruction);
  return Access{&instruction, getLoadStorePointerOperand(&instruction),
                getLoadStoreAlignment(&instruction),
                ConstantInt::getTrue(CmpInst::makeCmpResultType(type)),
                store ? store->getValueOperand() : PoisonValue::get(type)};
}

Value *splitMathCall(Builder &b, CallInst &call) {
  if (!call.getType()->isVectorTy())
    return nullptr;
  SmallVector<Value *> arguments(call.args());
  return buildLanes(b, call.getType(), [&](unsigned lane) {
    return callMath(b, mathName(call), call.getType()->getScalarType(),
                    laneOfEach(b, arguments, lane));
  });
}

Value *splitLanesCall(Builder &b, CallInst &original) {
  LanesCall call(original);
  // Variables, so that no struct of results has to cross a branch.
  BasicBlock &entry = original.getFunction()->getEntryBlock();
  SmallVector<Value *> variables;
  for (Type *type : partTypes(original.getType())) {
    for (unsigned lane = 0; lane < laneCount(call.mask); ++lane) {
      variables.push_back(
          Builder(&entry, entry.begin()).CreateAlloca(type->getScalarType()));
      b.CreateStore(Constant::getNullValue(type->getScalarType()),
                    variables.back());
    }
  }
  unsigned lanes = laneCount(call.mask);
  for (unsigned lane = 0; lane < lanes; ++lane) {
    buildIf(b, laneOf(b, call.mask, lane), nullptr, [&] {
      Value *results = call.callScalar(b, laneOfEach(b, call.arguments, lane));
      for (unsigned k = 0; k < variables.size() / lanes; ++k)
        b.CreateStore(partOf(b, results, k), variables[k * lanes + lane]);
      return results;
    });
  }
  return buildParts(b, original.getType(), [&](unsigned k, Type *type) {
    return buildLanes(b, type, [&](unsigned lane) {
      return b.CreateLoad(type->getScalarType(), variables[k * lanes + lane]);
    });
  });
}

Value *splitReduceOr(Builder &b, CallInst &call) {
  Value *vector = call.getArgOperand(0);
  Value *result = laneOf(b, vector, 0);
  for (unsigned lane = 1; lane < laneCount(vector); ++lane)
    result = b.CreateOr(result, laneOf(b, vector, lane));
  return result;
}

} // namespace

void scalarize(Module &module, TargetMachine &machine) {
  rewriteCalls(module, lanesPrefix, splitLanesCall);
  inlineFunctions(module, machine);
  runPasses(module, machine, {Step::PromoteAllocas, Step::MergeExpressions});

  SmallVector<Instruction *> candidates;
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (instruction.mayReadOrWriteMemory())
        candidates.push_back(&instruction);
  for (Instruction *instruction : candidates)
    if (std::optional<Access> access = accessToSplit(*instruction))
      split(*access);
  rewriteCalls(module, mathPrefix, splitMathCall);
  rewriteCalls(module, "llvm.vector.reduce.or.", splitReduceOr);
  rewriteCalls(module, "llvm.prefetch.",
               [](Builder &, CallInst &call) { return &call; });

  runPasses(module, machine,
            {Step::SplitVectors, Step::MergeExpressions, Step::RemoveDeadCode,
             Step::SimplifyBranches});
}

} // namespace arrjit::target
