#include "OpenCLC/Operands.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace arrjit::target::opencl {
namespace {

std::string addressSpaceOf(const Type &pointer) {
  constexpr std::array names = {"private", "global", "constant", "local"};
  return names.at(pointer.getPointerAddressSpace());
}

SmallVector<Type *> memberTypes(Type *type) {
  if (type->isStructTy())
    return to_vector(type->subtypes());
  size_t count = type->isArrayTy()
                     ? type->getArrayNumElements()
                     : cast<FixedVectorType>(type)->getNumElements();
  return SmallVector<Type *>(count, type->getContainedType(0));
}

std::string integerLiteral(const APInt &bits) {
  return toString(bits, 10, /*Signed=*/false) +
         (bits.getBitWidth() > 32 ? "ul" : "u");
}

/// In hexadecimal, which no compiler has to round.
std::string floatLiteral(const APFloat &number, const std::string &type) {
  if (!number.isFinite())
    return "as_" + type + "(" + integerLiteral(number.bitcastToAPInt()) + ")";
  std::array<char, 32> digits{};
  number.convertToHexString(digits.data(), /*HexDigits=*/0, /*UpperCase=*/false,
                            APFloat::rmNearestTiesToEven);
  std::string text = digits.data() + std::string(type == "float" ? "f" : "");
  return number.isNegative() ? "(" + text + ")" : text;
}

} // namespace

std::string addressSpaceOf(const Value &pointer) {
  return addressSpaceOf(*pointer.getType());
}

std::string importedSymbol(StringRef name) {
  bool isPlain = all_of(name, [](char c) { return isAlnum(c) || c == '_'; });
  return isPlain ? "extern_" + name.str() : "extern0x" + toHex(name);
}

std::string Operands::signedType(Type *type) {
  constexpr std::array names = {"char", "short", "int", "long"};
  return names.at(Log2_32(std::max(type->getIntegerBitWidth(), 8U) / 8));
}

std::string Operands::type(Type *type) {
  hasDouble |= type->isDoubleTy();
  if (type->isVoidTy())
    return "void";
  if (type->isFloatingPointTy())
    return type->isFloatTy() ? "float" : "double";
  if (type->isIntegerTy())
    return type->isIntegerTy(1) ? "bool" : "u" + signedType(type);
  if (type->isPointerTy())
    return addressSpaceOf(*type) + " uchar *";
  if (auto *vector = dyn_cast<FixedVectorType>(type))
    return this->type(vector->getElementType()) +
           utostr(vector->getNumElements());
  return aggregateType(type);
}

/// An array becomes a struct too, so that it can be assigned.
std::string Operands::aggregateType(Type *aggregate) {
  if (aggregates.contains(aggregate))
    return aggregates[aggregate];
  std::string members;
  for (auto [k, member] : enumerate(memberTypes(aggregate)))
    members += formatv(" {0} m{1};", type(member), k).str();
  std::string name = "tuple" + utostr(aggregates.size());
  declarations += "typedef struct {" + members + " } " + name + ";\n";
  return aggregates[aggregate] = name;
}

std::string Operands::constant(const Constant &value) {
  if (isa<UndefValue>(value))
    return constant(*Constant::getNullValue(value.getType()));
  std::string name = type(value.getType());
  if (const auto *integer = dyn_cast<ConstantInt>(&value)) {
    if (integer->getBitWidth() == 1)
      return integer->isOne() ? "true" : "false";
    std::string digits = integerLiteral(integer->getValue());
    return integer->getBitWidth() < 32 ? "(" + name + ")" + digits : digits;
  }
  if (const auto *real = dyn_cast<ConstantFP>(&value))
    return floatLiteral(real->getValue(), name);
  if (isa<ConstantPointerNull>(value))
    return "(" + name + ")0";
  SmallVector<std::string> parts;
  for (size_t k : seq(memberTypes(value.getType()).size()))
    parts.push_back((*this)(value.getAggregateElement(k)));
  return value.getType()->isVectorTy()
             ? "((" + name + ")(" + join(parts, ", ") + "))"
             : "(" + name + "){" + join(parts, ", ") + "}";
}

std::string Operands::operator()(const Value *value) {
  if (isa<Constant>(value) && !isa<GlobalVariable>(value))
    return constant(*cast<Constant>(value));
  return "v" + utostr(numbers.try_emplace(value, numbers.size()).first->second);
}

std::string Operands::asSigned(const Value *value) {
  if (value->getType()->isIntegerTy(1))
    return "(-(int)" + (*this)(value) + ")";
  return "as_" + signedType(value->getType()) + "(" + (*this)(value) + ")";
}

std::string Operands::promoted(const Value *value) {
  bool isNarrow = value->getType()->getIntegerBitWidth() < 32;
  return (isNarrow ? "(uint)" : "") + (*this)(value);
}

/// Views read one memory as several types, which C allows only through a union.
/// Packing the union lets it have any alignment.
std::string Operands::accessed(const Instruction &access) {
  const Value *pointer = getLoadStorePointerOperand(&access);
  Type *held = getLoadStoreType(&access);
  std::string member = held->isIntegerTy(1) ? "uchar" : type(held);
  uint64_t alignment =
      std::min<uint64_t>(getLoadStoreAlignment(&access).value(),
                         access.getDataLayout().getTypeStoreSize(held));
  std::string name = member + "_at" + utostr(alignment);
  if (accessTypes.insert(name).second)
    declarations += "typedef union __attribute__((packed, aligned(" +
                    utostr(alignment) + "))) { " + member + " value; } " +
                    name + ";\n";
  return formatv("(({0}{1} {2} *){3})->value",
                 access.isVolatile() ? "volatile " : "",
                 addressSpaceOf(*pointer), name, (*this)(pointer));
}

} // namespace arrjit::target::opencl
