#include "Link/Prototype.h"

#include "Backend.h"
#include "ErrorTrap.h"
#include "Link/ABI.h"
#include "arrjit/Support/DType.h"
#include "arrjit/Target/Declarations.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

namespace arrjit::target {
namespace {

/// Each is a value in the IR.
constexpr double mostNumbers = 1 << 16;

[[noreturn]] void malformed(const Twine &problem) {
  throw Error(ErrorKind::Value, "the prototype " + problem.str());
}

/// How many numbers a type holds. Infinite if C has no such type.
double countNumbers(Type *type) {
  if (auto *record = dyn_cast<StructType>(type);
      record && record->isLiteral()) {
    double count = 0;
    for (Type *field : record->elements())
      count += countNumbers(field);
    return count;
  }
  if (type->isArrayTy())
    return static_cast<double>(type->getArrayNumElements()) *
           countNumbers(type->getArrayElementType());
  if (auto *vector = dyn_cast<FixedVectorType>(type))
    return vector->getNumElements() * countNumbers(vector->getElementType());
  bool isNumber =
      type->isFloatTy() || type->isDoubleTy() ||
      (type->isIntegerTy() &&
       is_contained({1U, 8U, 16U, 32U, 64U}, type->getIntegerBitWidth()));
  return isNumber ? 1 : std::numeric_limits<double>::infinity();
}

bool isWellFormed(const Item &item, bool isResult) {
  if (isResult && !item.isValue())
    return false;
  if (!item.type)
    return item.text.empty() == (item.mode == "array");
  if (item.type->isVoidTy())
    return isResult;
  if (double count = countNumbers(item.type);
      !(count >= 1 && count <= mostNumbers))
    return false;
  if (item.mode == "bare") {
    std::optional<DType> named = DType::fromName(item.vectorName);
    return item.type->isVectorTy() && named && named->vectorShape() &&
           named->vectorShape()->lanes <= 4;
  }
  if (item.mode.ends_with("ext"))
    return item.type->isIntegerTy();
  return !item.isValue() || !item.type->isArrayTy();
}

void addNumbers(std::vector<std::string> &names, const Item &item,
                const DataLayout &layout) {
  if (item.type->isVoidTy())
    return;
  for (const Member &member : membersOf(item.type, layout))
    names.push_back((member.type->isIntegerTy() ? "i" : "f") +
                    std::to_string(member.type->getScalarSizeInBits()));
}

} // namespace

std::vector<Item> parsePrototype(StringRef prototype, const Module &module) {
  static constexpr StringLiteral modes[] = {
      "signext", "zeroext", "bare", "in", "out", "inout", "array", "context"};
  std::vector<Item> items;
  for (StringRef text : split(prototype, "; ")) {
    if (text == "guarded" || text == "long")
      continue;
    Item &item = items.emplace_back(Item{"", text});
    if (is_contained(modes, text.split(' ').first))
      std::tie(item.mode, item.text) = text.split(' ');
    if (item.mode == "bare")
      std::tie(item.vectorName, item.text) = item.text.split(' ');
    std::tie(item.text, item.unsized) = item.text.split(" *");
    bool isTyped = item.mode != "array" && item.mode != "context";
    SMDiagnostic problem;
    if (isTyped)
      item.type = text == "void" ? Type::getVoidTy(module.getContext())
                                 : parseType(item.text.str(), problem, module);
    if ((isTyped && !item.type) || !isWellFormed(item, items.size() == 1))
      malformed("cannot have '" + text + "' as its " +
                (items.size() == 1 ? "result" : "parameter"));
  }
  if (items.empty())
    malformed("lacks a result");
  return items;
}

} // namespace arrjit::target

arrjit::CallTypes arrjit::typesOfPrototype(const std::string &prototype) {
  using namespace target;
  LLVMContext context;
  ErrorTrap trap(context);
  Module module("", context);
  const DataLayout &layout = module.getDataLayout();
  std::vector<Item> items = parsePrototype(prototype, module);
  CallTypes types;
  addNumbers(types.results, items.front(), layout);
  for (const Item &item : drop_begin(items)) {
    if (item.type && item.mode != "out")
      addNumbers(types.inputs, item, layout);
    if (item.mode.ends_with("out"))
      addNumbers(types.results, item, layout);
  }
  types.inputs.insert(types.inputs.end(),
                      std::ranges::count(items, "array", &Item::mode), "array");
  return types;
}
