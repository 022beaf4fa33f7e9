#include "CPU/Lanes.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace arrjit::target {
namespace {

/// A vector on the stack, where a loop can index it. Booleans take a byte each.
class LaneArray {
public:
  LaneArray(Builder &builder, Type *vector)
      : b(builder), type(vector),
        stored(vector->isIntOrIntVectorTy(1) ? vector->getWithNewBitWidth(8)
                                             : vector) {
    BasicBlock &entry = b.GetInsertBlock()->getParent()->getEntryBlock();
    slot = Builder(&entry, entry.begin()).CreateAlloca(stored);
  }

  void store(Value *all) { b.CreateStore(b.CreateZExt(all, stored), slot); }
  Value *load() { return b.CreateTrunc(b.CreateLoad(stored, slot), type); }

  void store(Value *lane, Value *value) {
    b.CreateStore(b.CreateZExt(value, stored->getScalarType()), address(lane));
  }
  Value *load(Value *lane) {
    return b.CreateTrunc(b.CreateLoad(stored->getScalarType(), address(lane)),
                         type->getScalarType());
  }

private:
  Value *address(Value *lane) {
    return b.CreateGEP(stored->getScalarType(), slot, lane);
  }

  Builder &b;
  Type *type;
  Type *stored;
  Value *slot;
};

bool isHint(const Instruction &instruction) {
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  return call && call->isAssumeLikeIntrinsic() && call->use_empty();
}

bool isMathCall(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  return call && call->getCalledFunction() &&
         call->getCalledFunction()->getName().starts_with(mathPrefix);
}

/// Whether it packs or returns several results.
bool isPacking(const Instruction &instruction) {
  if (const auto *exit = dyn_cast<ReturnInst>(&instruction))
    return isa_and_present<InsertValueInst>(exit->getReturnValue());
  return isa<InsertValueInst>(instruction) &&
         instruction.getType() == instruction.getFunction()->getReturnType();
}

bool canWiden(const Instruction &instruction) {
  if (isHint(instruction) || isPacking(instruction))
    return true;
  auto isCompound = [](const Value *value) {
    return value->getType()->isVectorTy() ||
           value->getType()->isAggregateType();
  };
  if (isCompound(&instruction) ||
      any_of(instruction.operand_values(), isCompound))
    return false;
  if (const auto *call = dyn_cast<IntrinsicInst>(&instruction))
    return isTriviallyVectorizable(call->getIntrinsicID()) &&
           call->getIntrinsicID() !=
               Intrinsic::powi; // Its power is one scalar.
  if (const auto *load = dyn_cast<LoadInst>(&instruction))
    return load->isSimple();
  return isMathCall(instruction) ||
         isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst,
             FreezeInst, GetElementPtrInst, PHINode, BranchInst, SwitchInst,
             ReturnInst, UnreachableInst>(instruction);
}

/// Runs every block, in order, under the mask of the lanes that reach it.
class Widener {
public:
  Widener(Builder &builder, Value *mask)
      : b(builder), mask(mask),
        lanes(cast<FixedVectorType>(mask->getType())->getNumElements()) {}

  Value *run(Function &function, ArrayRef<Value *> arguments) {
    for (auto [parameter, argument] : zip(function.args(), arguments))
      values[&parameter] = argument;
    SmallVector<Type *> types;
    for (Type *part : partTypes(function.getReturnType())) {
      types.push_back(widen(part));
      results.push_back(PoisonValue::get(types.back()));
    }
    blockMasks[&function.getEntryBlock()] = mask;
    for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function)) {
      mask = blockMasks.lookup(block);
      for (Instruction &instruction : *block) {
        if (instruction.isTerminator())
          leave(instruction);
        else if (!isHint(instruction) && !isPacking(instruction))
          values.insert({&instruction, widen(instruction)});
      }
    }
    return buildParts(
        b, types.size() > 1 ? StructType::get(b.getContext(), types) : types[0],
        [&](unsigned k, Type *) { return b.CreateFreeze(results[k]); });
  }

private:
  Type *widen(Type *type) const { return FixedVectorType::get(type, lanes); }

  Value *get(Value *value) {
    if (isa<Constant>(value))
      return b.CreateVectorSplat(lanes, value);
    return values.lookup(value);
  }

  void addEdge(BasicBlock *from, BasicBlock *to, Value *condition) {
    // A plain `and` would let a disabled lane's poison through.
    Value *taken = condition ? b.CreateLogicalAnd(mask, condition) : mask;
    for (Value **sum : {&edgeMasks[{from, to}], &blockMasks[to]})
      *sum = *sum ? b.CreateOr(*sum, taken) : taken;
  }

  void leave(Instruction &terminator) {
    BasicBlock *from = terminator.getParent();
    if (auto *exit = dyn_cast<ReturnInst>(&terminator)) {
      Value *returned = exit->getReturnValue();
      for (unsigned k = 0; k < results.size(); ++k)
        results[k] = b.CreateSelect(
            mask,
            get(results.size() > 1 ? FindInsertedValue(returned, k) : returned),
            results[k]);
    } else if (auto *choice = dyn_cast<SwitchInst>(&terminator)) {
      Value *matched = Constant::getNullValue(mask->getType());
      for (auto option : choice->cases()) {
        Value *matches = b.CreateICmpEQ(get(choice->getCondition()),
                                        get(option.getCaseValue()));
        addEdge(from, option.getCaseSuccessor(), matches);
        matched = b.CreateOr(matched, matches);
      }
      addEdge(from, choice->getDefaultDest(), b.CreateNot(matched));
    } else if (auto *branch = dyn_cast<BranchInst>(&terminator)) {
      Value *condition =
          branch->isConditional() ? get(branch->getCondition()) : nullptr;
      addEdge(from, branch->getSuccessor(0), condition);
      if (condition)
        addEdge(from, branch->getSuccessor(1), b.CreateNot(condition));
    }
  }

  Value *merge(PHINode &phi) {
    Value *merged = PoisonValue::get(widen(phi.getType()));
    for (auto [value, from] : zip(phi.incoming_values(), phi.blocks()))
      if (Value *taken = edgeMasks.lookup({from, phi.getParent()}))
        merged = b.CreateSelect(taken, get(value), merged);
    return merged;
  }

  Value *widenCall(CallInst &call) {
    Intrinsic::ID intrinsic = call.getIntrinsicID();
    SmallVector<Value *> arguments;
    for (auto [index, argument] : enumerate(call.args()))
      arguments.push_back(
          isVectorIntrinsicWithScalarOpAtArg(intrinsic, index, nullptr)
              ? argument.get()
              : get(argument));
    if (isMathCall(call))
      return callMath(b, mathName(call), widen(call.getType()), arguments);
    return b.CreateIntrinsic(widen(call.getType()), intrinsic, arguments,
                             &call);
  }

  Value *widen(Instruction &instruction) {
    if (auto *phi = dyn_cast<PHINode>(&instruction))
      return merge(*phi);
    if (auto *call = dyn_cast<CallInst>(&instruction))
      return widenCall(*call);
    Type *type = widen(instruction.getType());
    if (auto *load = dyn_cast<LoadInst>(&instruction))
      return b.CreateMaskedGather(type, get(load->getPointerOperand()),
                                  load->getAlign(), mask);

    Instruction *copy = instruction.clone();
    copy->mutateType(type);
    for (Use &operand : copy->operands())
      operand.set(get(operand));
    if (copy->isIntDivRem() && !isSafeToSpeculativelyExecute(&instruction))
      copy->setOperand(1, b.CreateSelect(mask, copy->getOperand(1),
                                         ConstantInt::get(type, 1)));
    return b.Insert(copy);
  }

  Builder &b;
  Value *mask;
  unsigned lanes;
  SmallVector<Value *> results;
  DenseMap<Value *, Value *> values;
  DenseMap<BasicBlock *, Value *> blockMasks;
  DenseMap<std::pair<BasicBlock *, BasicBlock *>, Value *> edgeMasks;
};

} // namespace

Value *applyPerLane(Builder &b, Type *result, ArrayRef<Value *> arguments,
                    Value *mask, Routine routine) {
  auto spill = [&](Value *vector) {
    LaneArray array(b, vector->getType());
    array.store(vector);
    return array;
  };
  auto inputs = to_vector(map_range(arguments, spill));
  std::optional<LaneArray> enabled;
  if (mask && mask != Constant::getAllOnesValue(mask->getType()))
    enabled.emplace(spill(mask));
  SmallVector<LaneArray, 2> outputs;
  for (Type *part : partTypes(result))
    outputs.emplace_back(b, part);

  Instruction *after = &*b.GetInsertPoint();
  auto [body, lane] = SplitBlockAndInsertSimpleForLoop(
      b.getInt64(cast<FixedVectorType>(partTypes(result)[0])->getNumElements()),
      after->getIterator());
  b.SetInsertPoint(body);
  if (enabled)
    b.SetInsertPoint(SplitBlockAndInsertIfThen(enabled->load(lane), body,
                                               /*Unreachable=*/false));
  SmallVector<Value *> scalars;
  for (LaneArray &input : inputs)
    scalars.push_back(input.load(lane));
  Value *computed = routine(scalars);
  for (auto [k, output] : enumerate(outputs))
    output.store(lane, partOf(b, computed, k));
  b.SetInsertPoint(after);
  return buildParts(b, result, [&](unsigned k, Type *) {
    return b.CreateFreeze(outputs[k].load());
  });
}

Value *widenFunction(Builder &builder, Function &function,
                     ArrayRef<Value *> arguments, Value *mask) {
  if (function.isDeclaration() || !all_of(instructions(function), canWiden))
    return nullptr;
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> backEdges;
  FindFunctionBackedges(function, backEdges);
  if (!backEdges.empty())
    return nullptr;
  return Widener(builder, mask).run(function, arguments);
}

} // namespace arrjit::target
