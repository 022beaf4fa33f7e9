// A prototype's `T *p` stands for one element, but the function may expect an
// array. Bitcode is read to find out, and native code is watched as it runs.

#include "Link/Pointers.h"

#include "Builtins.h"
#include "arrjit/Plan/KernelABI.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

#include <map>

using namespace llvm;

namespace arrjit::target {
namespace {

/// Code that was not optimised keeps even its parameters in memory.
void promoteVariables(Function &function) {
  SmallVector<AllocaInst *> variables;
  for (Instruction &instruction : function.getEntryBlock())
    if (auto *variable = dyn_cast<AllocaInst>(&instruction);
        variable && isAllocaPromotable(variable))
      variables.push_back(variable);
  if (variables.empty())
    return;
  DominatorTree tree(function);
  PromoteMemToReg(variables, tree);
}

/// Follows a pointer to its accesses, with its offset from the element's start.
class PointerWalk {
public:
  PointerWalk(const DataLayout &layout, int64_t size, bool hasParts)
      : layout(layout), size(size), hasParts(hasParts) {}

  Reach run(Argument &parameter) {
    enter(parameter, {});
    while (!work.empty() && reach != Reach::Beyond) {
      auto [pointer, place] = work.pop_back_val();
      for (Use &use : pointer->uses())
        visit(use, place);
    }
    return reach;
  }

private:
  struct Place {
    int64_t offset = 0;
    /// A loop may have moved it, within an array that the element holds.
    bool hasLooped = false;
    /// One step took it a whole element further.
    bool hasLeft = false;
  };

  void note(Reach found) { reach = std::max(reach, found); }

  void follow(Value *pointer, Place place) {
    if (seen.insert({pointer, place.offset}).second)
      work.emplace_back(pointer, place);
  }

  void enter(Argument &parameter, Place place) {
    if (entered.insert(parameter.getParent()).second)
      promoteVariables(*parameter.getParent());
    follow(&parameter, place);
  }

  void access(Place place, int64_t bytes) {
    if (place.offset < 0 || place.offset > size - bytes)
      note(hasParts && place.hasLooped && !place.hasLeft ? Reach::Unknown
                                                         : Reach::Beyond);
  }

  void access(Place place, Type *type) {
    access(place, static_cast<int64_t>(layout.getTypeStoreSize(type)));
  }

  void step(GetElementPtrInst &address, Place place) {
    SmallMapVector<Value *, APInt, 4> indices;
    APInt offset(64, 0);
    if (!address.collectOffset(layout, 64, indices, offset))
      return note(Reach::Unknown);
    for (const auto &[index, stride] : indices)
      note(stride.abs().uge(size) || !hasParts ? Reach::Beyond
                                               : Reach::Unknown);
    place.offset += offset.getSExtValue();
    place.hasLeft |= offset.abs().uge(size);
    // This ends the walk around a loop.
    if (std::abs(place.offset) > 2 * size)
      return access(place, int64_t{0});
    if (indices.empty())
      follow(&address, place);
  }

  void pass(CallBase &call, Use &use, Place place) {
    Function *callee = call.getCalledFunction();
    unsigned position = use.getOperandNo();
    if (auto *transfer = dyn_cast<MemIntrinsic>(&call)) {
      if (auto *length = dyn_cast<ConstantInt>(transfer->getLength()))
        return access(place, length->getSExtValue());
      return note(Reach::Beyond);
    }
    if (call.isArgOperand(&use) && call.isByValArgument(position))
      return access(place, call.getParamByValType(position));
    if (callee && !callee->isDeclaration() && position < callee->arg_size())
      return enter(*callee->getArg(position), place);
    if (!call.isLifetimeStartOrEnd() && !call.isDroppable())
      note(Reach::Unknown);
  }

  void visit(Use &use, Place place) {
    User *user = use.getUser();
    if (isa<LoadInst>(user))
      return access(place, user->getType());
    if (auto *store = dyn_cast<StoreInst>(user);
        store && use.getOperandNo() == StoreInst::getPointerOperandIndex())
      return access(place, store->getValueOperand()->getType());
    if (auto *address = dyn_cast<GetElementPtrInst>(user))
      return step(*address, place);
    if (auto *call = dyn_cast<CallBase>(user))
      return pass(*call, use, place);
    place.hasLooped |= isa<PHINode>(user);
    if (isa<PHINode, SelectInst, AddrSpaceCastInst, FreezeInst>(user))
      return follow(user, place);
    if (!isa<ICmpInst>(user))
      note(Reach::Unknown);
  }

  const DataLayout &layout;
  int64_t size;
  bool hasParts;
  Reach reach = Reach::Within;
  SmallVector<std::pair<Value *, Place>> work;
  DenseSet<std::pair<Value *, int64_t>> seen;
  SmallPtrSet<Function *, 4> entered;
};

/// Gives the element's address, which lasts until the function returns.
Value *holdGuard(Function &function, uint64_t bytes, Value *message) {
  BasicBlock &entry = function.getEntryBlock();
  Builder b(&entry, entry.begin());
  // Without memory for a guard the call will fail, but the kernel still runs to
  // its end, since other threads may wait for it.
  AllocaInst *spare = b.CreateAlloca(ArrayType::get(b.getInt8Ty(), bytes));
  spare->setAlignment(commonAlignment(Align(128), bytes));
  b.SetInsertPoint(entry.getFirstNonPHIOrDbgOrAlloca());
  Value *guard = callFunction(b, "arrjit_acquire_guard", b.getPtrTy(), {});
  auto word = [&](size_t offset) {
    return b.CreateInBoundsPtrAdd(guard, b.getInt64(offset));
  };
  b.CreateStore(message, word(offsetof(plan::Guard, message)));
  Value *end = b.CreateLoad(b.getPtrTy(), word(offsetof(plan::Guard, end)));
  Value *element = b.CreateSelect(b.CreateIsNull(end), spare,
                                  b.CreatePtrAdd(end, b.getInt64(-bytes)));
  for (BasicBlock &block : function) {
    if (!isa<ReturnInst>(block.getTerminator()))
      continue;
    b.SetInsertPoint(block.getTerminator());
    callFunction(b, "arrjit_release_guard", b.getVoidTy(), guard);
  }
  return element;
}

} // namespace

Reach findReach(Argument &parameter, Type *element) {
  const DataLayout &layout = parameter.getParent()->getDataLayout();
  return PointerWalk(layout,
                     static_cast<int64_t>(layout.getTypeAllocSize(element)),
                     element->isStructTy() || element->isVectorTy())
      .run(parameter);
}

Value *askForGuardedElement(Builder &b, unsigned position, uint64_t bytes,
                            StringRef message) {
  return callFunction(
      b, guardName, b.getPtrTy(),
      {b.getInt32(position), b.getInt64(bytes), b.CreateGlobalString(message)});
}

void holdGuards(Module &module) {
  // Calls of one C function take turns at its elements.
  std::map<std::tuple<Function *, Value *, uint64_t, StringRef>, Value *> held;
  rewriteCalls(module, guardName, [&](Builder &, CallInst &call) {
    uint64_t bytes = cast<ConstantInt>(call.getArgOperand(1))->getZExtValue();
    Value *message = call.getArgOperand(2);
    StringRef text;
    getConstantStringInfo(message, text);
    Value *&element =
        held[{call.getFunction(), call.getArgOperand(0), bytes, text}];
    if (!element)
      element = holdGuard(*call.getFunction(), bytes, message);
    return element;
  });
}

} // namespace arrjit::target
