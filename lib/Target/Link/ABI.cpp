#include "Link/ABI.h"

#include "llvm/IR/DerivedTypes.h"

using namespace llvm;

namespace arrjit::target {
namespace {

using enum Passing::Kind;

/// The array of nothing that ends a struct with an alignment of its own.
bool isAligner(Type *type) {
  return type->isArrayTy() && type->getArrayNumElements() == 0;
}

/// Whether it is such as `cl_float4`, in the form that Target.h describes.
bool isUnion(Type *type) {
  return type->isStructTy() && type->getStructNumElements() == 2 &&
         isAligner(type->getStructElementType(0));
}

void addMembers(Member whole, const DataLayout &layout, bool withHidden,
                SmallVector<Member> &members) {
  auto [type, offset, isInUnion] = whole;
  if (auto *record = dyn_cast<StructType>(type)) {
    for (auto [field, start] :
         zip(record->elements(),
             layout.getStructLayout(record)->getMemberOffsets()))
      addMembers({field, offset + start, isUnion(type)}, layout, withHidden,
                 members);
  } else if (type->isArrayTy() || type->isVectorTy()) {
    Type *item = type->getContainedType(0);
    uint64_t count = type->isArrayTy()
                         ? type->getArrayNumElements()
                         : cast<FixedVectorType>(type)->getNumElements();
    if (withHidden && isInUnion && count == 3)
      ++count;
    for (uint64_t k = 0; k < count; ++k)
      addMembers({item, offset + k * layout.getTypeAllocSize(item), isInUnion},
                 layout, withHidden, members);
  } else {
    members.push_back(whole);
  }
}

/// In bytes, or 0 if it holds no vector.
uint64_t widestVector(Type *type, const DataLayout &layout) {
  if (type->isVectorTy())
    return layout.getTypeAllocSize(type);
  uint64_t widest = 0;
  if (!isAligner(type) && !isUnion(type))
    for (Type *part : type->subtypes())
      widest = std::max(widest, widestVector(part, layout));
  return widest;
}

/// What its members ask for, whatever the struct itself does.
uint64_t naturalAlignment(Type *type, const DataLayout &layout) {
  uint64_t alignment = 1;
  for (Type *part : type->subtypes())
    if (!isAligner(part))
      alignment = std::max(alignment, layout.getABITypeAlign(part).value());
  return alignment;
}

/// A struct or a vector.
struct Compound {
  Compound(Type *type, const DataLayout &layout)
      : type(type), size(layout.getTypeAllocSize(type)),
        vectorSize(widestVector(type, layout)),
        members(membersOf(type, layout, /*withHidden=*/true)) {}

  Type *integer(uint64_t bytes) const {
    return Type::getIntNTy(type->getContext(), 8 * bytes);
  }

  Type *type;
  uint64_t size;
  uint64_t vectorSize;
  SmallVector<Member> members;
};

/// x86-64 outside Windows: each eight bytes go in a register of their class.
class SystemV {
public:
  void count(Type *scalar) {
    unsigned &left = scalar->isFPOrFPVectorTy() ? floatsLeft : integersLeft;
    left -= std::min(left, 1U);
  }

  Passing classify(const Compound &value, bool isResult) {
    // How wider vectors go depends on the flags that the callee was built with.
    if (value.vectorSize > 16 ||
        (value.vectorSize > 0 && value.size <= 16 && value.type->isStructTy()))
      return {Unsupported};
    if (value.size > 16) {
      integersLeft -= isResult ? 1 : 0;
      return {isResult ? ByReference : OnStack};
    }
    if (value.vectorSize == 16) {
      floatsLeft -= isResult ? 0 : std::min(floatsLeft, 1U);
      return {Direct};
    }
    Passing passing{Pieces};
    for (uint64_t start = 0; start <= value.members.back().offset; start += 8)
      passing.pieces.push_back(pieceAt(value, start));
    return isResult ? passing : takeRegisters(value, passing);
  }

private:
  static Type *pieceAt(const Compound &value, uint64_t start) {
    uint64_t bytes = std::min<uint64_t>(value.size - start, 8);
    if (value.vectorSize > 0)
      return bytes == 8 ? Type::getDoubleTy(value.type->getContext())
                        : value.integer(bytes);
    SmallVector<Type *> inside;
    bool isInUnion = false;
    for (const Member &member : value.members) {
      if (member.offset / 8 != start / 8)
        continue;
      inside.push_back(member.type);
      isInUnion |= member.isInUnion;
    }
    if (inside.size() == 1)
      return inside.front();
    if (!all_of(inside, std::mem_fn(&Type::isFloatTy)))
      return value.integer(bytes);
    return isInUnion ? Type::getDoubleTy(value.type->getContext())
                     : FixedVectorType::get(inside.front(), 2);
  }

  /// A value goes in registers whole or not at all.
  Passing takeRegisters(const Compound &value, const Passing &passing) {
    size_t integers = count_if(
        passing.pieces, [](Type *piece) { return piece->isIntegerTy(); });
    if (integers <= integersLeft &&
        passing.pieces.size() - integers <= floatsLeft) {
      for (Type *piece : passing.pieces)
        count(piece);
      return passing;
    }
    if (integersLeft == 0 && value.size <= 8)
      return {Pieces, {value.integer(value.size)}};
    return {OnStack};
  }

  unsigned integersLeft = 6;
  unsigned floatsLeft = 8;
};

Passing classifyForWindows(const Compound &value) {
  if (value.type->isVectorTy())
    return {Unsupported};
  if (value.size <= 8 && isPowerOf2_64(value.size))
    return {Pieces, {value.integer(value.size)}};
  return {ByReference};
}

/// LLVM itself keeps an array in consecutive registers, or on the stack.
Passing classifyForAArch64(const Compound &value, const DataLayout &layout,
                           bool isResult) {
  if (value.vectorSize > 0) {
    bool fillsRegister = value.type->isVectorTy() &&
                         value.members.size() != 3 &&
                         (value.size == 8 || value.size == 16);
    return {fillsRegister ? Direct : Unsupported};
  }
  Type *first = value.members.front().type;
  size_t count = value.members.size();
  uint64_t alignment = naturalAlignment(value.type, layout);
  if (first->isFloatingPointTy() && count <= 4 &&
      value.size == count * layout.getTypeAllocSize(first) &&
      all_of(value.members, [&](auto &each) { return each.type == first; }))
    return isResult ? Passing{Direct}
                    : Passing{Pieces,
                              {ArrayType::get(first, count)},
                              alignment >= 16 ? 16U : 8U};
  if (value.size > 16)
    return {ByReference};
  // One integer starts at an even register.
  if (isResult ? layout.getABITypeAlign(value.type) == 16 : alignment == 16)
    return {Pieces, {value.integer(16)}};
  if (value.size > 8)
    return {Pieces, {ArrayType::get(value.integer(8), 2)}};
  return {Pieces, {value.integer(isResult ? value.size : 8)}};
}

} // namespace

bool Passing::isLike(const Passing &other) const {
  return kind == other.kind &&
         equal(pieces, other.pieces, [](Type *ours, Type *theirs) {
           return ours->isIntegerTy() == theirs->isIntegerTy();
         });
}

SmallVector<Member> membersOf(Type *type, const DataLayout &layout,
                              bool withHidden) {
  SmallVector<Member> members;
  addMembers({type, 0}, layout, withHidden, members);
  return members;
}

Type *cudaStructFor(Type *vector, const DataLayout &layout) {
  SmallVector<Type *> fields(cast<FixedVectorType>(vector)->getNumElements(),
                             vector->getScalarType());
  LLVMContext &context = vector->getContext();
  if (fields.size() != 3) {
    uint64_t alignment =
        std::min<uint64_t>(layout.getTypeAllocSize(vector), 16);
    fields.push_back(ArrayType::get(
        FixedVectorType::get(Type::getInt8Ty(context), alignment), 0));
  }
  return StructType::get(context, fields);
}

std::vector<Passing> classify(const Triple &triple, const DataLayout &layout,
                              ArrayRef<Type *> types) {
  SystemV systemV;
  auto classifyOne = [&](Type *type, bool isResult) -> Passing {
    if (!type->isStructTy() && !type->isVectorTy()) {
      if (!isResult)
        systemV.count(type);
      // SPIR-V's pointers have types, which LLVM can only guess at.
      return {type->isPointerTy() && triple.isSPIRV() ? Unsupported : Direct};
    }
    Compound value(type, layout);
    if (triple.getArch() == Triple::x86_64)
      return triple.isOSWindows() ? classifyForWindows(value)
                                  : systemV.classify(value, isResult);
    if (triple.getArch() == Triple::aarch64)
      return classifyForAArch64(value, layout, isResult);
    if (triple.isNVPTX())
      return {type->isVectorTy() || isResult ? Direct : OnStack};
    return {triple.isSPIRV() && type->isVectorTy() ? Direct : Unsupported};
  };
  std::vector<Passing> passings;
  for (Type *type : types)
    passings.push_back(classifyOne(type, passings.empty()));
  return passings;
}

} // namespace arrjit::target
