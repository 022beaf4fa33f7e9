// The CPU back end: a position-independent object file.

#include "Backend.h"
#include "Builtins.h"
#include "CPU/Lanes.h"
#include "CPU/Processor.h"
#include "Link/Pointers.h"
#include "Passes.h"

#include "llvm/IR/MDBuilder.h"
#include "llvm/Object/ObjectFile.h"

using namespace llvm;

namespace arrjit::target {
namespace {

/// What LLVM may call in place of an instruction, and the C library has.
constexpr StringLiteral libraryCalls[] = {
    "memcpy",   "memmove",      "memset",    "floor",      "floorf",
    "ceil",     "ceilf",        "trunc",     "truncf",     "fma",
    "fmaf",     "fmod",         "roundeven", "roundevenf", "fmodf",
    "__chkstk", "___chkstk_ms", "_fltused"};

plan::Import describeImport(const Module &module, StringRef symbol) {
  if (char prefix = module.getDataLayout().getGlobalPrefix())
    symbol.consume_front(StringRef(&prefix, 1));
  StringRef name = symbol;
  if (name.consume_front(externPrefix))
    return {plan::Import::Kind::External, symbol.str(), name.str()};
  if (name.consume_front(contextPrefix))
    return {plan::Import::Kind::Context, symbol.str(), name.str()};
  if (!module.getFunction(name) && !is_contained(libraryCalls, name))
    throw Error(ErrorKind::NotImplemented,
                "the code needs '" + name.str() +
                    "' from a compiler's support library");
  return {plan::Import::Kind::System, symbol.str(), name.str()};
}

/// Reads the object, since the code generator adds calls of its own.
std::vector<plan::Import> listImports(const Module &module, StringRef bytes) {
  auto file =
      orThrow(object::ObjectFile::createObjectFile(MemoryBufferRef(bytes, "")));
  std::vector<plan::Import> imports;
  for (const object::SymbolRef &symbol : file->symbols()) {
    StringRef name = orThrow(symbol.getName());
    if ((orThrow(symbol.getFlags()) & object::SymbolRef::SF_Undefined) &&
        !name.empty() && name != "_GLOBAL_OFFSET_TABLE_")
      imports.push_back(describeImport(module, name));
  }
  return imports;
}

Value *lowerLanes(Builder &b, CallInst &original) {
  LanesCall call(original);
  if (Value *wide = widenFunction(b, *call.function, call.arguments, call.mask))
    return wide;
  return applyPerLane(
      b, original.getType(), call.arguments, call.mask,
      [&](ArrayRef<Value *> lane) { return call.callScalar(b, lane); });
}

/// On a CPU only the report of an error takes an atomic maximum. Its loops
/// would look hot, and take the registers of the code around them.
void markReportsUnlikely(Function &function) {
  auto isMaximum = [](const Instruction &instruction) {
    const auto *atomic = dyn_cast<AtomicRMWInst>(&instruction);
    return atomic && atomic->getOperation() == AtomicRMWInst::UMax;
  };
  MDBuilder weights(function.getContext());
  for (BasicBlock &block : function) {
    auto *branch = dyn_cast<BranchInst>(block.getTerminator());
    if (!branch || !branch->isConditional() ||
        none_of(*branch->getSuccessor(0), isMaximum) ||
        isa<Constant>(branch->getCondition()))
      continue;
    for (User *user : branch->getCondition()->users())
      if (auto *alike = dyn_cast<BranchInst>(user))
        alike->setMetadata(LLVMContext::MD_prof,
                           weights.createUnlikelyBranchWeights());
  }
}

class CPUBackend final : public Backend {
public:
  explicit CPUBackend(const TargetInfo &target)
      : processor(Processor::get(target.triple, target.arch)),
        targetMachine(borrowMachine(processor.triple, processor.arch,
                                    processor.features)) {}

  TargetMachine &machine() override { return *targetMachine; }

  void lower(Module &module) override {
    // LLVM would otherwise split AVX-512 vectors in two.
    std::string bits = std::to_string(8 * processor.vectorBytes);
    for (Function &function : module) {
      if (function.isDeclaration())
        continue;
      function.addFnAttr("prefer-vector-width", bits);
      function.addFnAttr("min-legal-vector-width", bits);
      // A tile is larger than a guard page, which it must not step over.
      if (!module.getTargetTriple().isOSWindows())
        function.addFnAttr("probe-stack", "inline-asm");
      markReportsUnlikely(function);
    }
    rewriteCalls(module, lanesPrefix, lowerLanes);
    inlineFunctions(module, *targetMachine);
    holdGuards(module);
    runPasses(module, *targetMachine,
              {Step::PromoteAllocas, Step::MergeExpressions,
               Step::CombineInstructions, Step::SimplifyBranches,
               Step::HoistFromLoops, Step::MergeExpressions,
               Step::SimplifyBranches});
    optimizeNests(module, *targetMachine);
    // Last, so that no call is folded by other means than it would run.
    lowerMath(module, processor);
    // A call then goes straight to the import, not through a stub.
    for (Function &function : module)
      if (function.isDeclaration() && !function.isIntrinsic())
        function.addFnAttr(Attribute::NonLazyBind);
  }

  bool supports(const Type &type) const override {
    return type.isIntegerTy() || type.isPointerTy() || type.isFloatTy() ||
           type.isDoubleTy() || isa<FixedVectorType>(type) ||
           (type.isHalfTy() && processor.hasHalfConversions);
  }

  bool supports(const Instruction &instruction) const override {
    const auto *call = dyn_cast<CallInst>(&instruction);
    if (!call)
      return true;
    const Function *callee = call->getCalledFunction();
    if (!callee)
      return !call->isInlineAsm();
    StringRef name = callee->getName();
    return !callee->isTargetIntrinsic() &&
           (!name.starts_with("arrjit.") || name.starts_with(externPrefix));
  }

  Code emit(Module &module, CodeForm form) override {
    if (form == CodeForm::Assembly)
      return {runCodeGenerator(*targetMachine, module,
                               CodeGenFileType::AssemblyFile)};
    Code code{
        runCodeGenerator(*targetMachine, module, CodeGenFileType::ObjectFile)};
    code.imports = listImports(module, code.bytes);
    return code;
  }

private:
  const Processor &processor;
  std::shared_ptr<TargetMachine> targetMachine;
};

} // namespace

std::unique_ptr<Backend> makeCPUBackend(const TargetInfo &target) {
  return std::make_unique<CPUBackend>(target);
}

} // namespace arrjit::target
