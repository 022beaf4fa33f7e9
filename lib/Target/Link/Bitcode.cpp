// Linking LLVM bitcode, which was probably built for the host's CPU, into
// kernels for any target.

#include "Backend.h"
#include "Builtins.h"
#include "ErrorTrap.h"
#include "Link/Link.h"
#include "Link/Pointers.h"
#include "Passes.h"
#include "arrjit/Target/LinkedCode.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/Transforms/Utils/GlobalStatus.h"

using namespace llvm;

namespace arrjit::target {
namespace {

std::unique_ptr<Module> parse(const LinkedCode &code, LLVMContext &context) {
  SMDiagnostic problem;
  auto module =
      parseIR(MemoryBufferRef(code.bytes, code.path), problem, context);
  if (module)
    return module;
  if (problem.getLineNo() > 0)
    cannotLink(code.path, "line " + Twine(problem.getLineNo()) + ": " +
                              problem.getMessage());
  cannotLink(code.path, "it is cut short or damaged: " + problem.getMessage());
}

/// LLVM reads only older bitcode, and need not notice that it misreads newer.
void refuseNewerBitcode(const LinkedCode &code) {
  Expected<std::string> producer =
      getBitcodeProducerString(MemoryBufferRef(code.bytes, code.path));
  if (!producer)
    return consumeError(producer.takeError());
  StringRef version = *producer;
  unsigned major = 0;
  if (version.consume_front("LLVM") && !version.consumeInteger(10, major) &&
      major > LLVM_VERSION_MAJOR)
    cannotLink(code.path, "it is from LLVM " + Twine(major) +
                              ", which is newer than this library's LLVM " +
                              Twine(LLVM_VERSION_MAJOR));
}

/// Drops all that is about the machine, or the build, that the file was for.
void retarget(Module &library, const Module &kernels) {
  library.setTargetTriple(kernels.getTargetTriple());
  library.setDataLayout(kernels.getDataLayout());
  for (NamedMDNode &metadata : make_early_inc_range(library.named_metadata()))
    library.eraseNamedMetadata(&metadata);
  for (GlobalVariable &variable : make_early_inc_range(library.globals()))
    if (variable.hasAppendingLinkage())
      variable.eraseFromParent();
  for (GlobalObject &object : library.global_objects()) {
    object.setComdat(nullptr);
    object.setSection("");
    if (!object.isDeclaration())
      object.setLinkage(GlobalValue::InternalLinkage);
  }
  LLVMContext &context = library.getContext();
  for (Function &function : library) {
    if (function.isIntrinsic())
      continue;
    function.setAttributes(
        function.getAttributes().removeFnAttributes(context));
    function.setCallingConv(CallingConv::C);
    if (!function.isDeclaration())
      function.addFnAttr(Attribute::AlwaysInline);
    for (User *user : function.users()) {
      if (auto *call = dyn_cast<CallBase>(user)) {
        call->setAttributes(call->getAttributes().removeFnAttributes(context));
        call->setCallingConv(CallingConv::C);
      }
    }
  }
}

/// Each compiled variant would have its own copy of a variable, shared by all
/// its threads, so only tables are allowed.
void freezeTables(Module &library, const std::string &path) {
  for (GlobalVariable &variable : library.globals()) {
    if (variable.getName().starts_with(contextPrefix))
      continue;
    if (variable.isDeclaration())
      cannotLink(path, "it does not define the variable '" +
                           variable.getName() + "'");
    GlobalStatus status;
    if (!variable.isConstant() &&
        (GlobalStatus::analyzeGlobal(&variable, status) ||
         status.StoredType != GlobalStatus::NotStored))
      cannotLink(path, "its variable '" + variable.getName() +
                           "' may change; link a shared library to keep state");
    variable.setConstant(true);
    variable.setThreadLocal(false);
  }
}

void refuseAssembly(Module &library, const std::string &path) {
  for (Function &function : library)
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallBase>(&instruction);
          call && call->isInlineAsm())
        cannotLink(path, "it holds assembly code");
}

/// A signature, with what LLVM's type for it leaves out.
std::string describe(FunctionType *type, const AttributeList &attributes,
                     const DataLayout &layout) {
  std::vector<std::string> parameters;
  for (auto [k, parameter] : enumerate(type->params())) {
    Type *held = attributes.getParamByValType(k);
    Type *result = attributes.getParamStructRetType(k);
    parameters.push_back(
        held || result
            ? std::to_string(layout.getTypeAllocSize(held ? held : result)) +
                  (held ? " bytes" : " bytes of result")
            : toString(*parameter));
  }
  if (type->isVarArg())
    parameters.emplace_back("...");
  std::string text;
  raw_string_ostream stream(text);
  type->getReturnType()->print(stream, /*IsForDebug=*/false,
                               /*NoDetails=*/true);
  return text + " (" + join(parameters, ", ") + ")";
}

void requireSignature(const Function &definition, const std::string &path,
                      FunctionType *type, const AttributeList &attributes) {
  const DataLayout &layout = definition.getDataLayout();
  std::string theirs = describe(definition.getFunctionType(),
                                definition.getAttributes(), layout);
  if (std::string ours = describe(type, attributes, layout); ours != theirs)
    cannotLink(path, "it defines '" + definition.getName() + "' as " + theirs +
                         ", but the prototype says " + ours);
}

/// The C function behind an arrjit.call or arrjit.extern function, or nothing.
StringRef linkedName(const Function &function) {
  StringRef name = function.getName();
  if (name.starts_with(callPrefix))
    return calledName(function);
  return name.consume_front(externPrefix) ? name : "";
}

void defineEntry(Function &thunk, Function &definition, const std::string &path,
                 const Triple &abi) {
  auto define = [&](BareVectors bare) {
    CallInst *call = defineCall(thunk, abi, bare, &definition);
    requireSignature(definition, path, call->getFunctionType(),
                     call->getAttributes());
  };
  // The definition tells which `float4` the file has.
  if (hasBareVectors(thunk)) {
    try {
      return define(BareVectors::AsStructs);
    } catch (const Error &error) {
      if (error.kind == ErrorKind::Type)
        throw;
      thunk.deleteBody();
    }
  }
  define(BareVectors::AsVectors);
}

/// Defines each of `wanted` in `library`, which was built for `abi`.
void addEntries(Module &library, const std::string &path, const Triple &abi,
                ArrayRef<Function *> wanted) {
  SmallVector<Function *> definitions;
  for (Function *declaration : wanted)
    definitions.push_back(library.getFunction(linkedName(*declaration)));
  for (auto [declaration, definition] : zip(wanted, definitions)) {
    if (declaration->getName().starts_with(externPrefix)) {
      requireSignature(*definition, path, declaration->getFunctionType(),
                       declaration->getAttributes());
      definition->setLinkage(GlobalValue::ExternalLinkage);
      continue;
    }
    Function *thunk = Function::Create(declaration->getFunctionType(),
                                       GlobalValue::ExternalLinkage,
                                       declaration->getName(), library);
    thunk->addFnAttr(declaration->getFnAttribute(prototypeAttribute));
    defineEntry(*thunk, *definition, path, abi);
  }
  for (auto [declaration, definition] : zip(wanted, definitions))
    if (declaration->getName().starts_with(externPrefix))
      definition->setName(declaration->getName());
}

bool takesArrays(const Function *function) {
  return any_of(function->args(), [](const Argument &argument) {
    return argument.getType()->isPointerTy();
  });
}

/// Leaves `library` with one self-contained function for each of `wanted`.
void extract(Module &library, const std::string &path,
             ArrayRef<Function *> wanted, TargetMachine &machine) {
  useKernelMath(library);
  inlineFunctions(library, machine);
  runPasses(library, machine,
            {Step::PromoteAllocas, Step::MergeExpressions,
             Step::SimplifyBranches, Step::UnrollShortLoops,
             Step::PromoteAllocas, Step::MergeExpressions,
             Step::SimplifyBranches});
  // The CPU's lanes run along a row routine's own loops, and otherwise across
  // calls, which the ABI's vectors would get in the way of.
  const Triple &triple = machine.getTargetTriple();
  if (none_of(wanted, takesArrays))
    runPasses(library, machine, {Step::SplitVectors, Step::MergeExpressions});
  else if (!triple.isNVPTX() && !triple.isSPIRV())
    runPasses(library, machine,
              {Step::CombineInstructions, Step::HoistFromLoops,
               Step::VectorizeLoops, Step::SimplifyBranches});
  freezeTables(library, path);
  refuseAssembly(library, path);

  // What it calls in turn must also come from something that the host linked.
  for (Function &function : library)
    if (function.isDeclaration() && !function.isIntrinsic() &&
        !function.getName().starts_with(mathPrefix) &&
        function.getName() != guardName)
      function.setName((externPrefix + function.getName()).str());
}

bool linkIfNeeded(Module &module, TargetMachine &machine,
                  const LinkedCode &code) {
  SmallVector<Function *> wanted;
  for (Function &function : module)
    if (function.isDeclaration() &&
        is_contained(code.functions, linkedName(function)))
      wanted.push_back(&function);
  if (wanted.empty())
    return false;

  ErrorTrap trap(module.getContext());
  std::unique_ptr<Module> library = parse(code, module.getContext());
  Triple abi = library->getTargetTriple().empty()
                   ? Triple(sys::getProcessTriple())
                   : library->getTargetTriple();
  retarget(*library, module);
  addEntries(*library, code.path, abi, wanted);
  extract(*library, code.path, wanted, machine);
  if (Linker::linkModules(module, std::move(library)))
    cannotLink(code.path, trap.error());
  return true;
}

/// What a loop, or a function that is not here, is taken to cost.
constexpr int64_t unknownCost = 100;
constexpr int64_t mathCost = 16;

/// Counts arithmetic alone, since the code may not have been optimised.
int64_t estimate(const Function *function,
                 DenseMap<const Function *, int64_t> &known) {
  if (function && function->getName().starts_with(mathPrefix))
    return mathCost;
  if (!function || function->isDeclaration())
    return function && function->isIntrinsic() ? 1 : unknownCost;
  if (auto [entry, isNew] = known.try_emplace(function, unknownCost); !isNew)
    return entry->second;
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> backEdges;
  FindFunctionBackedges(*function, backEdges);
  int64_t cost = backEdges.empty() ? 0 : unknownCost;
  for (const Instruction &instruction : instructions(*function)) {
    if (const auto *call = dyn_cast<CallInst>(&instruction))
      cost += call->isLifetimeStartOrEnd()
                  ? 0
                  : estimate(call->getCalledFunction(), known);
    else if (isa<BinaryOperator, CmpInst, SelectInst, GetElementPtrInst>(
                 instruction))
      ++cost;
  }
  return known[function] = std::min(cost, 10 * unknownCost);
}

} // namespace

void inspectBitcode(LinkedCode &code) {
  initializeLLVM();
  LLVMContext context;
  ErrorTrap trap(context);
  refuseNewerBitcode(code);
  std::unique_ptr<Module> module = parse(code, context);
  StripDebugInfo(*module);
  std::string problems;
  raw_string_ostream stream(problems);
  if (verifyModule(*module, &stream))
    cannotLink(code.path, "it is not valid LLVM IR: " + problems);

  const Triple &triple = module->getTargetTriple();
  if (!triple.empty() && !(triple.isArch64Bit() && triple.isLittleEndian()))
    cannotLink(code.path, "it is for " + triple.str() +
                              ", not for a 64-bit little-endian machine");
  if (!module->getModuleInlineAsm().empty())
    cannotLink(code.path, "it holds assembly code");
  GlobalVariable *constructors = module->getNamedGlobal("llvm.global_ctors");
  if (constructors && !constructors->getInitializer()->isNullValue())
    cannotLink(code.path, "it has static constructors, which would not run");

  for (Function &function : *module)
    if (!function.isDeclaration() && !function.hasLocalLinkage())
      code.functions.push_back(function.getName().str());
  code.bytes.clear();
  raw_string_ostream bytes(code.bytes);
  WriteBitcodeToFile(*module, bytes);
}

std::vector<std::string> linkBitcode(Module &module, TargetMachine &machine,
                                     ArrayRef<LinkedCode> available) {
  std::vector<std::string> paths;
  // A file may call into an earlier one, so each link starts the search again.
  auto link = [&](const LinkedCode &code) {
    if (code.format != LinkedCode::Format::Bitcode ||
        !linkIfNeeded(module, machine, code))
      return false;
    if (!is_contained(paths, code.path))
      paths.push_back(code.path);
    return true;
  };
  while (any_of(available, link))
    continue;

  for (Function &function : module) {
    if (!function.isDeclaration() ||
        !function.getName().starts_with(callPrefix))
      continue;
    const Triple &abi = machine.getTargetTriple();
    // Linked PTX is later compared with the prototype.
    if (abi.isNVPTX() && any_of(available, [&](const LinkedCode &code) {
          return code.format == LinkedCode::Format::PTX &&
                 is_contained(code.functions, calledName(function));
        }))
      function.addFnAttr(definedInPTXAttribute);
    else
      refuseAmbiguousVectors(function, abi);
    defineCall(function, abi);
  }
  for (Function &function : module) {
    if (StringRef name = linkedName(function);
        !function.isDeclaration() && !name.empty()) {
      function.setLinkage(GlobalValue::InternalLinkage);
      function.setName(("linked_" + name).str());
    }
  }
  return paths;
}

} // namespace arrjit::target

int64_t arrjit::estimateCost(const LinkedCode &code,
                             const std::string &function) {
  LLVMContext context;
  std::unique_ptr<Module> module = target::parse(code, context);
  target::useKernelMath(*module);
  DenseMap<const Function *, int64_t> known;
  return target::estimate(module->getFunction(function), known);
}
