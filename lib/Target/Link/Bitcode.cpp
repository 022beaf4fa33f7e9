// Linking LLVM bitcode, which was probably built for the host's CPU, into
// kernels for any target.

#include "Backend.h"
#include "Builtins.h"
#include "ErrorTrap.h"
#include "Link/Link.h"
#include "Passes.h"

#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/SourceMgr.h"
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
  cannotLink(code.path, "it is damaged, or newer than LLVM " +
                            Twine(LLVM_VERSION_MAJOR) + ": " +
                            problem.getMessage());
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

Intrinsic::ID exactFunction(StringRef name) {
  return StringSwitch<Intrinsic::ID>(name)
      .Case("sqrt", Intrinsic::sqrt)
      .Case("fabs", Intrinsic::fabs)
      .Case("copysign", Intrinsic::copysign)
      .Case("floor", Intrinsic::floor)
      .Case("ceil", Intrinsic::ceil)
      .Case("trunc", Intrinsic::trunc)
      .Cases({"rint", "nearbyint"}, Intrinsic::roundeven)
      .Case("fma", Intrinsic::fma)
      .Case("fmin", Intrinsic::minnum)
      .Case("fmax", Intrinsic::maxnum)
      .Default(Intrinsic::not_intrinsic);
}

/// Turns a call of libm, or of an intrinsic for it, into what kernels call.
Value *rewriteMath(Builder &b, CallInst &call) {
  SmallVector<Value *> arguments(call.args());
  Type *real = arguments.empty() ? b.getVoidTy() : arguments[0]->getType();
  if (!real->getScalarType()->isFloatTy() &&
      !real->getScalarType()->isDoubleTy())
    return nullptr;
  StringRef name = call.getCalledFunction()->getName();
  if (name.consume_front("llvm."))
    name = name.split('.').first;
  else if (real->isFloatTy() && !name.consume_back("f"))
    return nullptr;

  // Fusing is left to each compiler, but the targets must agree.
  if (name == "fmuladd")
    return b.CreateFAdd(b.CreateFMul(arguments[0], arguments[1]), arguments[2]);
  if (Intrinsic::ID exact = exactFunction(name)) {
    bool fits = Intrinsic::getType(b.getContext(), exact, real) ==
                call.getFunctionType();
    return fits ? b.CreateIntrinsic(exact, real, arguments) : nullptr;
  }
  return isMathFunction(name) ? callMath(b, name, call.getType(), arguments)
                              : nullptr;
}

void useKernelMath(Module &library) {
  rewriteCalls(library, "", rewriteMath);
  rewriteInstructions(library, [](Builder &b, Instruction &old) -> Value * {
    if (old.getOpcode() != Instruction::FRem)
      return nullptr;
    return callMath(b, "fmod", old.getType(),
                    {old.getOperand(0), old.getOperand(1)});
  });
}

/// Each compiled variant would have its own copy of a variable, shared by all
/// its threads, so only tables are allowed.
void freezeTables(Module &library, const std::string &path) {
  for (GlobalVariable &variable : library.globals()) {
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

/// Leaves `library` with one self-contained function for each of `wanted`.
void extract(Module &library, const std::string &path,
             ArrayRef<Function *> wanted, TargetMachine &machine) {
  for (Function *declaration : wanted) {
    StringRef name = declaration->getName().drop_front(externPrefix.size());
    Function *definition = library.getFunction(name);
    if (definition->getFunctionType() != declaration->getFunctionType())
      cannotLink(path, "it defines '" + name + "' as " +
                           toString(*definition->getFunctionType()) +
                           ", but the prototype says " +
                           toString(*declaration->getFunctionType()));
    definition->setName(declaration->getName());
    definition->setLinkage(GlobalValue::ExternalLinkage);
  }
  useKernelMath(library);
  inlineFunctions(library, machine);
  runPasses(library, machine,
            {Step::PromoteAllocas, Step::MergeExpressions,
             Step::SimplifyBranches, Step::UnrollShortLoops,
             Step::PromoteAllocas, Step::MergeExpressions,
             Step::SimplifyBranches});
  freezeTables(library, path);
  refuseAssembly(library, path);

  // What it calls in turn must also come from something that the host linked.
  for (Function &function : library)
    if (function.isDeclaration() && !function.isIntrinsic() &&
        !function.getName().starts_with(mathPrefix))
      function.setName((externPrefix + function.getName()).str());
}

bool linkIfNeeded(Module &module, TargetMachine &machine,
                  const LinkedCode &code) {
  SmallVector<Function *> wanted;
  for (const std::string &name : code.functions) {
    Function *function = module.getFunction((externPrefix + name).str());
    if (function && function->isDeclaration())
      wanted.push_back(function);
  }
  if (wanted.empty())
    return false;

  ErrorTrap trap(module.getContext());
  std::unique_ptr<Module> library = parse(code, module.getContext());
  retarget(*library, module);
  extract(*library, code.path, wanted, machine);
  if (Linker::linkModules(module, std::move(library)))
    cannotLink(code.path, trap.error());
  return true;
}

} // namespace

void inspectBitcode(LinkedCode &code) {
  initializeLLVM();
  LLVMContext context;
  ErrorTrap trap(context);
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
    StringRef name = function.getName();
    if (!function.isDeclaration() && name.consume_front(externPrefix)) {
      function.setLinkage(GlobalValue::InternalLinkage);
      function.setName(("linked_" + name).str());
    }
  }
  return paths;
}

} // namespace arrjit::target
