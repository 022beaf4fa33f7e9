// The bodies of the arrjit.call functions, which put their scalars in the form
// that a C function takes them in.

#include "Backend.h"
#include "Builtins.h"
#include "Link/ABI.h"
#include "Link/Link.h"
#include "Link/Pointers.h"
#include "Link/Prototype.h"
#include "arrjit/Support/Prototypes.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace arrjit::target {
namespace {

using enum Passing::Kind;

StringRef prototypeOf(const Function &thunk) {
  return thunk.getFnAttribute(prototypeAttribute).getValueAsString();
}

bool hasFlag(const Function &thunk, StringRef flag) {
  return is_contained(split(prototypeOf(thunk), "; "), flag);
}

std::vector<Item> parseItems(const Function &thunk) {
  return parsePrototype(prototypeOf(thunk), *thunk.getParent());
}

/// Of the result and each parameter.
SmallVector<Type *> passedTypes(ArrayRef<Item> items, BareVectors bare,
                                const Module &module) {
  return map_to_vector(items, [&](const Item &item) -> Type * {
    if (!item.isValue())
      return PointerType::getUnqual(module.getContext());
    return item.mode == "bare" && bare == BareVectors::AsStructs
               ? cudaStructFor(item.type, module.getDataLayout())
               : item.type;
  });
}

class CallWriter {
public:
  CallWriter(Function &thunk, const Triple &abi, BareVectors bare,
             Function *definition)
      : thunk(thunk), module(*thunk.getParent()),
        layout(module.getDataLayout()), abi(abi), definition(definition),
        b(BasicBlock::Create(thunk.getContext(), "", &thunk)),
        items(parseItems(thunk)), nextScalar(thunk.arg_begin()),
        nextArray(thunk.arg_end() -
                  std::ranges::count(items, "array", &Item::mode)),
        types(passedTypes(items, bare, module)) {}

  CallInst *write();

private:
  Value *makeVariable(Type *type, ArrayRef<Type *> pieces = {});
  Value *placeOf(Value *variable, uint64_t offset);
  bool needsGuard(const Item &item);
  Value *makeGuarded(const Item &item);
  void fill(Value *variable, Type *type);
  void addArgument(const Item &item, const Passing &passing);
  void addPointer(const Item &item);
  void addResults(Value *variable, Type *type);
  Type *resultType(const Passing &passing) const;

  Function &thunk;
  Module &module;
  const DataLayout &layout;
  const Triple &abi;
  Function *definition;
  Builder b;
  std::vector<Item> items;
  Argument *nextScalar;
  Argument *nextArray;
  SmallVector<Type *> types;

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
  BasicBlock &entry = thunk.getEntryBlock();
  AllocaInst *variable = Builder(&entry, entry.begin()).CreateAlloca(type);
  variable->setAlignment(std::max(variable->getAlign(), Align(16)));
  b.CreateMemSet(variable, b.getInt8(0), layout.getTypeAllocSize(type),
                 variable->getAlign());
  return variable;
}

Value *CallWriter::placeOf(Value *variable, uint64_t offset) {
  return offset == 0 ? variable
                     : b.CreateInBoundsPtrAdd(variable, b.getInt64(offset));
}

/// For the next argument, which is an unsized pointer.
bool CallWriter::needsGuard(const Item &item) {
  Reach reach =
      definition && arguments.size() < definition->arg_size() &&
              definition->getArg(arguments.size())->getType()->isPointerTy()
          ? findReach(*definition->getArg(arguments.size()), item.type)
          : Reach::Unknown;
  if (reach == Reach::Beyond)
    throw Error(ErrorKind::Type,
                describeOverrun(calledName(thunk).str(), item.unsized.str()));
  const Triple &machine = module.getTargetTriple();
  return reach == Reach::Unknown && hasFlag(thunk, "guarded") &&
         !machine.isNVPTX() && !machine.isSPIRV();
}

/// Zeroed.
Value *CallWriter::makeGuarded(const Item &item) {
  uint64_t bytes = layout.getTypeAllocSize(item.type);
  Value *variable = askForGuardedElement(
      b, arguments.size(), bytes,
      describeOverrun(calledName(thunk).str(), item.unsized.str()));
  b.CreateMemSet(variable, b.getInt8(0), bytes,
                 layout.getABITypeAlign(item.type));
  return variable;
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
    bool isGuarded = !item.unsized.empty() && needsGuard(item);
    arguments.push_back(isGuarded ? makeGuarded(item)
                                  : makeVariable(item.type));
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
    arguments.push_back(b.CreateZExt(nextScalar++, item.type));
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
    if (passing.stackAlignment > 0 && !abi.isOSDarwin())
      added.addStackAlignmentAttr(passing.stackAlignment);
  }
  attributes = attributes.addParamAttributes(b.getContext(), position, added);
}

Type *CallWriter::resultType(const Passing &passing) const {
  if (passing.kind == ByReference)
    return Type::getVoidTy(thunk.getContext());
  if (passing.pieces.size() > 1)
    return StructType::get(thunk.getContext(), passing.pieces);
  if (passing.kind == Pieces)
    return passing.pieces.front();
  Type *ours = items.front().type;
  if (!ours->isStructTy())
    return ours;
  // Bitcode has its own name for a struct.
  SmallVector<Member> members = membersOf(ours, layout, /*withHidden=*/true);
  if (Type *theirs = definition ? definition->getReturnType() : nullptr;
      theirs && theirs->isStructTy() && members == membersOf(theirs, layout))
    return theirs;
  // Compilers differ on whether a result in PTX keeps a struct's own alignment.
  // This is the least, which linkPTX() raises to the definition's.
  if (thunk.hasFnAttribute(definedInPTXAttribute)) {
    uint64_t unit = 1;
    for (const Member &member : members)
      unit = std::max<uint64_t>(unit, layout.getTypeAllocSize(member.type));
    if (layout.getABITypeAlign(ours) > unit)
      return ArrayType::get(Type::getIntNTy(thunk.getContext(), 8 * unit),
                            layout.getTypeAllocSize(ours) / unit);
  }
  // Each number has a register, even a lane of a union.
  return abi.isAArch64()
             ? StructType::get(
                   thunk.getContext(),
                   map_to_vector(members, std::mem_fn(&Member::type)))
             : ours;
}

CallInst *CallWriter::write() {
  for (auto [item, type] : zip(items, types))
    if (item.isValue())
      item.type = type;
  std::vector<Passing> passings = classify(abi, layout, types);
  std::string name = calledName(thunk).str();
  if (abi.isOSWindows() && hasFlag(thunk, "long"))
    throw Error(ErrorKind::Type,
                "cannot call '" + name +
                    "': a 'long' has 32 bits on Windows and 64 elsewhere, so "
                    "write int32_t or int64_t in its prototype");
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
      resultType(returned),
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

bool hasBareVectors(const Function &thunk) {
  return any_of(parseItems(thunk),
                [](const Item &item) { return item.mode == "bare"; });
}

void refuseAmbiguousVectors(const Function &thunk, const Triple &abi) {
  // SPIR-V comes from OpenCL C.
  if (abi.isSPIRV() || !hasBareVectors(thunk))
    return;
  const Module &module = *thunk.getParent();
  const DataLayout &layout = module.getDataLayout();
  std::vector<Item> items = parseItems(thunk);
  SmallVector<Type *> structs =
      passedTypes(items, BareVectors::AsStructs, module);
  for (auto [item, record, asVector, asStruct] :
       zip(items, structs,
           classify(abi, layout,
                    passedTypes(items, BareVectors::AsVectors, module)),
           classify(abi, layout, structs))) {
    if (item.mode != "bare")
      continue;
    // PTX passes either as aligned bytes.
    bool agree = abi.isNVPTX() ? layout.getABITypeAlign(item.type) ==
                                     layout.getABITypeAlign(record)
                               : asVector.isLike(asStruct);
    if (agree)
      continue;
    throw Error(ErrorKind::Type,
                "cannot call '" + calledName(thunk).str() +
                    "': " + describeAmbiguity(item.vectorName.str()));
  }
}

CallInst *defineCall(Function &thunk, const Triple &abi, BareVectors bare,
                     Function *definition) {
  thunk.addFnAttr(Attribute::AlwaysInline);
  return CallWriter(thunk, abi, bare, definition).write();
}

} // namespace arrjit::target
