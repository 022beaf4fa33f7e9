#include "OpenCL/Linked.h"

#include "Builtins.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/IR/Verifier.h"

using namespace llvm;

namespace arrjit::target {
namespace {

/// The intrinsic's name holds the types of its pointers.
void redeclare(MemIntrinsic &call) {
  SmallVector<Type *> types = {call.getRawDest()->getType()};
  if (auto *copy = dyn_cast<MemTransferInst>(&call))
    types.push_back(copy->getRawSource()->getType());
  types.push_back(call.getLength()->getType());
  call.setCalledFunction(Intrinsic::getOrInsertDeclaration(
      call.getModule(), call.getIntrinsicID(), types));
}

/// Moves a pointer, and those made from it, to another address space.
void relocate(Value *pointer, Type *type) {
  pointer->mutateType(type);
  SmallVector<Value *> pending{pointer};
  while (!pending.empty()) {
    for (User *user : to_vector(pending.pop_back_val()->users())) {
      if (auto *call = dyn_cast<MemIntrinsic>(user)) {
        redeclare(*call);
      } else if (isa<GetElementPtrInst, PHINode, SelectInst>(user) &&
                 user->getType()->isPointerTy() &&
                 user->getType()->getPointerAddressSpace() == 0) {
        user->mutateType(type);
        pending.push_back(user);
      }
    }
  }
}

bool isOdd(const Value *value) {
  unsigned bits = value->getType()->isIntegerTy()
                      ? value->getType()->getIntegerBitWidth()
                      : 1;
  return bits < 64 && (!isPowerOf2_32(bits) || bits == 2 || bits == 4);
}

/// Keeps each odd integer in an i64 whose other bits are zero.
class OddIntegers {
public:
  explicit OddIntegers(LLVMContext &context) : b(context) {}

  void widen(ArrayRef<Instruction *> instructions) {
    for (Instruction *old : instructions) {
      b.SetInsertPoint(old);
      Value *result = compute(*old);
      if (!isOdd(old))
        old->replaceAllUsesWith(b.CreateTrunc(result, old->getType()));
      else if (isa<PHINode>(old))
        wide[old] = result;
      else
        wide[old] = b.CreateAnd(
            result,
            maskTrailingOnes<uint64_t>(old->getType()->getIntegerBitWidth()));
    }
    for (Instruction *old : instructions)
      if (auto *phi = dyn_cast<PHINode>(old))
        for (auto [value, block] : zip(phi->incoming_values(), phi->blocks()))
          cast<PHINode>(wide[old])->addIncoming(get(value, false), block);
    for (Instruction *old : instructions)
      old->dropAllReferences();
    for (Instruction *old : instructions)
      old->eraseFromParent();
  }

private:
  Value *get(Value *value, bool isSigned) {
    if (!isOdd(value) || isa<Constant>(value))
      return b.CreateIntCast(value, b.getInt64Ty(), isSigned);
    unsigned spare = 64 - value->getType()->getIntegerBitWidth();
    return isSigned ? b.CreateAShr(b.CreateShl(wide[value], spare), spare)
                    : wide[value];
  }

  Value *compute(Instruction &old) {
    if (isa<PHINode>(old))
      return b.CreatePHI(b.getInt64Ty(), old.getNumOperands());
    if (isa<SelectInst>(old))
      return b.CreateSelect(old.getOperand(0), get(old.getOperand(1), false),
                            get(old.getOperand(2), false));
    if (auto *test = dyn_cast<ICmpInst>(&old))
      return b.CreateICmp(test->getPredicate(),
                          get(old.getOperand(0), test->isSigned()),
                          get(old.getOperand(1), test->isSigned()));
    bool isSigned = is_contained({+Instruction::SExt, +Instruction::AShr,
                                  +Instruction::SDiv, +Instruction::SRem},
                                 static_cast<int>(old.getOpcode()));
    Value *first = get(old.getOperand(0), isSigned);
    if (auto *binary = dyn_cast<BinaryOperator>(&old))
      return b.CreateBinOp(binary->getOpcode(), first,
                           get(old.getOperand(1), isSigned));
    return first;
  }

  Builder b;
  DenseMap<Value *, Value *> wide;
};

} // namespace

void assignAddressSpaces(Module &module) {
  constexpr unsigned constantMemory = 2;
  bool moved = false;
  for (GlobalVariable &table : module.globals()) {
    if (table.getAddressSpace() != 0)
      continue;
    convertUsersOfConstantsToInstructions({&table});
    relocate(&table, PointerType::get(module.getContext(), constantMemory));
    moved = true;
  }
  rewriteInstructions(module, [&](Builder &, Instruction &old) -> Value * {
    if (!isa<AddrSpaceCastInst>(old))
      return nullptr;
    relocate(&old, old.getOperand(0)->getType());
    moved = true;
    return old.getOperand(0);
  });
  if (moved && verifyModule(module))
    throw Error(ErrorKind::Link,
                "OpenCL cannot run linked code that stores the address of a "
                "table or an array, or mixes it with another kind");
}

void widenOddIntegers(Module &module) {
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    SmallVector<Instruction *> odd;
    for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function))
      for (Instruction &instruction : *block)
        if (isOdd(&instruction) || any_of(instruction.operand_values(), isOdd))
          odd.push_back(&instruction);
    if (none_of(function.args(), [](Argument &each) { return isOdd(&each); }) &&
        all_of(odd, [](Instruction *each) {
          return isa<BinaryOperator, ICmpInst, SelectInst, PHINode, FreezeInst,
                     TruncInst, ZExtInst, SExtInst>(each) &&
                 each->getType()->getScalarSizeInBits() <= 64 &&
                 each->getOperand(0)->getType()->getScalarSizeInBits() <= 64;
        }))
      OddIntegers(module.getContext()).widen(odd);
  }
}

} // namespace arrjit::target
