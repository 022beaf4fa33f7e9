// The bodies of the arrjit.call functions, which put their scalars in the form
// that a C function takes them in.

#include "Backend.h"
#include "Builtins.h"
#include "Link/ABI.h"
#include "Link/Link.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

namespace arrjit::target {
namespace {

using enum Passing::Kind;

/// One part of a prototype's text, such as "out i32".
struct Item {
  StringRef mode;
  StringRef text;
  /// Of the value, or of what is pointed at. Null for an array or a context.
  Type *type = nullptr;

  bool isValue() const {
    return mode.empty() || mode == "signext" || mode == "zeroext";
  }
};

std::vector<Item> parseItems(const Function &thunk) {
  static constexpr StringLiteral modes[] = {
      "signext", "zeroext", "in", "out", "inout", "array", "context"};
  std::vector<Item> items;
  for (StringRef text : split(
           thunk.getFnAttribute(prototypeAttribute).getValueAsString(), "; ")) {
    Item &item = items.emplace_back(Item{"", text});
    if (is_contained(modes, text.split(' ').first))
      std::tie(item.mode, item.text) = text.split(' ');
    if (item.mode == "array" || item.mode == "context")
      continue;
    SMDiagnostic problem;
    item.type = text == "void"
                    ? Type::getVoidTy(thunk.getContext())
                    : parseType(item.text.str(), problem, *thunk.getParent());
    if (!item.type)
      throw Error(ErrorKind::Internal, "a prototype has '" + text.str() + "'");
  }
  return items;
}

class CallWriter {
public:
  CallWriter(Function &thunk, const Triple &abi)
      : thunk(thunk), module(*thunk.getParent()),
        layout(module.getDataLayout()), abi(abi),
        b(BasicBlock::Create(thunk.getContext(), "", &thunk)),
        items(parseItems(thunk)), nextScalar(thunk.arg_begin()),
        nextArray(thunk.arg_end() -
                  std::ranges::count(items, "array", &Item::mode)) {}

  CallInst *write(Function *definition);

private:
  Value *makeVariable(Type *type, ArrayRef<Type *> pieces = {});
  Value *placeOf(Value *variable, uint64_t offset);
  void fill(Value *variable, Type *type);
  void addArgument(const Item &item, const Passing &passing);
  void addPointer(const Item &item);
  void addResults(Value *variable, Type *type);
  Type *resultType(const Passing &passing, Function *definition) const;

  Function &thunk;
  Module &module;
  const DataLayout &layout;
  const Triple &abi;
  Builder b;
  std::vector<Item> items;
  Argument *nextScalar;
  Argument *nextArray;

  SmallVector<Value *> arguments;
  AttributeList attributes;
  SmallVector<std::pair<Value *, Type *>> outputs;
  SmallVector<Value *> results;
};

/// Zeroed, and with room for the pieces, which may reach past its end.
Value *CallWriter::makeVariable(Type *type, ArrayRef<Type *> pieces) {
  if (pieces.size() == 1 &&
      layout.getTypeStoreSize(pieces[0]) > layout.getTypeAllocSize(type))
    type = pieces[0];
  AllocaInst *variable = b.CreateAlloca(type);
  variable->setAlignment(std::max(variable->getAlign(), Align(16)));
  b.CreateMemSet(variable, b.getInt8(0), layout.getTypeAllocSize(type),
                 variable->getAlign());
  return variable;
}

Value *CallWriter::placeOf(Value *variable, uint64_t offset) {
  return offset == 0 ? variable
                     : b.CreateInBoundsPtrAdd(variable, b.getInt64(offset));
}

void CallWriter::fill(Value *variable, Type *type) {
  for (const Member &member : membersOf(type, layout))
    b.CreateStore(b.CreateZExt(nextScalar++, member.type),
                  placeOf(variable, member.offset));
}

void CallWriter::addResults(Value *variable, Type *type) {
  for (const Member &member : membersOf(type, layout))
    results.push_back(
        b.CreateLoad(member.type, placeOf(variable, member.offset)));
}

void CallWriter::addPointer(const Item &item) {
  if (item.mode == "array") {
    arguments.push_back(b.CreateAddrSpaceCast(nextArray++, b.getPtrTy()));
  } else if (item.mode == "context") {
    GlobalVariable *context = module.getOrInsertGlobal(
        (contextPrefix + item.text).str(), b.getInt8Ty());
    // It may be null.
    context->setLinkage(GlobalValue::ExternalWeakLinkage);
    arguments.push_back(context);
  } else {
    arguments.push_back(makeVariable(item.type));
    if (item.mode != "out")
      fill(arguments.back(), item.type);
    if (item.mode != "in")
      outputs.emplace_back(arguments.back(), item.type);
  }
}

void CallWriter::addArgument(const Item &item, const Passing &passing) {
  if (!item.isValue())
    return addPointer(item);
  AttrBuilder added(b.getContext());
  unsigned position = arguments.size();
  if (!item.type->isStructTy() && !item.type->isVectorTy()) {
    if (!item.mode.empty())
      added.addAttribute(Attribute::getAttrKindFromName(item.mode));
    arguments.push_back(nextScalar++);
  } else {
    Value *variable = makeVariable(item.type, passing.pieces);
    fill(variable, item.type);
    if (passing.kind == Direct)
      arguments.push_back(b.CreateLoad(item.type, variable));
    else if (passing.kind != Pieces)
      arguments.push_back(variable);
    for (auto [k, piece] : enumerate(passing.pieces))
      arguments.push_back(b.CreateLoad(piece, placeOf(variable, 8 * k)));
    if (passing.kind == OnStack)
      added.addByValAttr(item.type).addAlignmentAttr(std::max(
          layout.getABITypeAlign(item.type), Align(abi.isX86() ? 8 : 1)));
    if (abi.isAArch64() && !abi.isOSDarwin() && passing.kind == Pieces &&
        passing.pieces[0]->isArrayTy())
      added.addStackAlignmentAttr(8);
  }
  attributes = attributes.addParamAttributes(b.getContext(), position, added);
}

Type *CallWriter::resultType(const Passing &passing,
                             Function *definition) const {
  if (passing.kind == ByReference)
    return Type::getVoidTy(thunk.getContext());
  if (passing.pieces.size() > 1)
    return StructType::get(thunk.getContext(), passing.pieces);
  if (passing.kind == Pieces)
    return passing.pieces.front();
  // Bitcode has its own name for a struct.
  Type *ours = items.front().type;
  Type *theirs = definition ? definition->getReturnType() : ours;
  return ours->isStructTy() && theirs->isStructTy() &&
                 membersOf(ours, layout) == membersOf(theirs, layout)
             ? theirs
             : ours;
}

CallInst *CallWriter::write(Function *definition) {
  SmallVector<Type *> types;
  for (const Item &item : items)
    types.push_back(item.isValue() ? item.type : b.getPtrTy());
  std::vector<Passing> passings = classify(abi, layout, types);
  std::string name = calledName(thunk).str();
  for (auto [passing, type] : zip(passings, types))
    if (passing.kind == Unsupported)
      throw Error(ErrorKind::NotImplemented,
                  "cannot call '" + name + "': passing " +
                      (type->isPointerTy() ? "a pointer"
                                           : toString(*type) + " by value") +
                      " is not implemented for the C ABI of " + abi.str());

  Type *type = items.front().type;
  const Passing &returned = passings.front();
  Value *result = type->isStructTy() || type->isVectorTy()
                      ? makeVariable(type, returned.pieces)
                      : nullptr;
  if (returned.kind == ByReference) {
    arguments.push_back(result);
    attributes = attributes.addParamAttribute(
        b.getContext(), 0,
        Attribute::getWithStructRetType(b.getContext(), type));
  }
  for (auto [item, passing] : drop_begin(zip(items, passings)))
    addArgument(item, passing);

  auto *signature = FunctionType::get(
      resultType(returned, definition),
      map_to_vector(arguments, std::mem_fn(&Value::getType)), false);
  FunctionCallee callee =
      definition ? FunctionCallee(signature, definition)
                 : module.getOrInsertFunction((externPrefix + name).str(),
                                              signature, attributes);
  CallInst *call = b.CreateCall(callee, arguments);
  call->setAttributes(attributes);

  if (returned.pieces.size() > 1)
    for (unsigned k : {0U, 1U})
      b.CreateStore(b.CreateExtractValue(call, k),
                    placeOf(result, 8 * uint64_t{k}));
  else if (result && returned.kind != ByReference)
    b.CreateStore(call, result);
  if (result)
    addResults(result, type);
  else if (!type->isVoidTy())
    results.push_back(call);
  for (auto [variable, pointee] : outputs)
    addResults(variable, pointee);

  if (results.empty()) {
    b.CreateRetVoid();
    return call;
  }
  b.CreateRet(buildParts(b, thunk.getReturnType(), [&](unsigned k, Type *part) {
    return results[k]->getType() == part ? results[k]
                                         : b.CreateIsNotNull(results[k]);
  }));
  return call;
}

} // namespace

StringRef calledName(const Function &thunk) {
  return thunk.getName().drop_front(callPrefix.size()).split('.').first;
}

CallInst *defineCall(Function &thunk, const Triple &abi, Function *definition) {
  thunk.addFnAttr(Attribute::AlwaysInline);
  return CallWriter(thunk, abi).write(definition);
}

} // namespace arrjit::target
