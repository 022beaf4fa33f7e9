#include "arrjit/Target/ObjectFile.h"

#include "Backend.h"
#include "Builtins.h"
#include "CPU/Processor.h"
#include "ErrorTrap.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

namespace arrjit::target {
namespace {

Type *typeOf(Builder &b, std::optional<ScalarKind> kind) {
  if (!kind)
    return b.getPtrTy();
  if (kind == ScalarKind::Float32)
    return b.getFloatTy();
  if (kind == ScalarKind::Float64)
    return b.getDoubleTy();
  return b.getIntNTy(8 * scalarSize(*kind));
}

/// Few C libraries but glibc have roundeven, which LLVM calls on a CPU with no
/// such instruction. Kernels run in the rounding mode where rint is the same.
void roundWithRint(Module &module) {
  rewriteCalls(module, "llvm.roundeven.", [](Builder &b, CallInst &call) {
    return b.CreateUnaryIntrinsic(Intrinsic::rint, call.getArgOperand(0));
  });
}

/// Adds one function, and all that it needs, to its kernels' module.
class FunctionWriter {
public:
  FunctionWriter(Module &module, const ObjectFunction &function)
      : module(module), function(function), b(module.getContext()) {}

  void write(uint64_t version);

private:
  Constant *listKernels();
  Constant *listRoutines();
  void nameImports();
  GlobalVariable *addData(StringRef name, Constant *contents, bool isConstant);
  void addCaller(GlobalVariable *entry);

  Module &module;
  const ObjectFunction &function;
  Builder b;
};

void FunctionWriter::write(uint64_t version) {
  roundWithRint(module);
  Constant *kernels = listKernels();
  // No C name has a dot, so these cannot hide an import.
  for (GlobalValue &value : module.global_values()) {
    if (value.isDeclaration())
      continue;
    value.setLinkage(GlobalValue::InternalLinkage);
    value.setName(function.symbol + "." + value.getName().str());
  }
  nameImports();
  Constant *text =
      ConstantDataArray::getString(b.getContext(), function.planText);
  SmallVector<Constant *> words = {b.getInt64(version),
                                   Constant::getNullValue(b.getPtrTy()),
                                   addData("plan", text, true), kernels};
  if (!function.routines.empty())
    words.push_back(listRoutines());
  addCaller(addData(function.symbol + ".entry", ConstantStruct::getAnon(words),
                    false));
  // So that debuggers and profilers can walk the stack.
  for (Function &each : module)
    if (!each.isDeclaration())
      each.setUWTableKind(UWTableKind::Default);
}

Constant *FunctionWriter::listKernels() {
  SmallVector<Constant *> kernels;
  for (const plan::Kernel &kernel : function.kernels)
    kernels.push_back(module.getFunction(kernel.symbol));
  if (kernels.empty())
    return Constant::getNullValue(b.getPtrTy());
  auto *type = ArrayType::get(b.getPtrTy(), kernels.size());
  return addData("kernels", ConstantArray::get(type, kernels), true);
}

Constant *FunctionWriter::listRoutines() {
  SmallVector<Constant *> routines;
  for (const std::string &symbol : function.routines)
    routines.push_back(cast<Constant>(
        module.getOrInsertFunction(symbol, b.getVoidTy(), b.getPtrTy())
            .getCallee()));
  auto *type = ArrayType::get(b.getPtrTy(), routines.size());
  return addData("routines", ConstantArray::get(type, routines), true);
}

/// Gives each external function and context its C name, for the linker.
void FunctionWriter::nameImports() {
  for (GlobalValue &used : module.global_values()) {
    StringRef name = used.getName();
    if (!used.isDeclaration() || !(name.consume_front(externPrefix) ||
                                   name.consume_front(contextPrefix)))
      continue;
    if (GlobalValue *same = module.getNamedValue(name)) {
      used.replaceAllUsesWith(same);
      continue;
    }
    used.setName(name.str());
    used.setLinkage(GlobalValue::ExternalLinkage);
    if (auto *called = dyn_cast<Function>(&used))
      called->addFnAttr(Attribute::NoBuiltin);
  }
}

GlobalVariable *FunctionWriter::addData(StringRef name, Constant *contents,
                                        bool isConstant) {
  return new GlobalVariable(module, contents->getType(), isConstant,
                            GlobalValue::PrivateLinkage, contents,
                            "arrjit." + name);
}

/// The typed function, which gives the runtime the address of each parameter.
void FunctionWriter::addCaller(GlobalVariable *entry) {
  size_t count = function.parameters.size();
  SmallVector<Type *> types;
  for (std::optional<ScalarKind> kind : function.parameters)
    types.push_back(typeOf(b, kind));
  types.append(2, b.getPtrTy());
  Function *caller =
      Function::Create(FunctionType::get(b.getInt32Ty(), types, false),
                       GlobalValue::ExternalLinkage, function.symbol, module);
  caller->setDoesNotThrow();
  // It runs before the runtime has checked that this CPU can run the kernels.
  caller->addFnAttr("target-cpu", baselineCPU(module.getTargetTriple().str()));
  if (module.getTargetTriple().isOSBinFormatCOFF())
    caller->setDLLStorageClass(GlobalValue::DLLExportStorageClass);

  b.SetInsertPoint(BasicBlock::Create(b.getContext(), "", caller));
  Value *addresses = b.CreateAlloca(b.getPtrTy(), b.getInt64(count + 1));
  for (size_t k = 0; k < count; ++k) {
    Value *address = caller->getArg(k);
    if (function.parameters[k]) {
      address = b.CreateAlloca(types[k]);
      b.CreateStore(caller->getArg(k), address);
    }
    b.CreateStore(address, b.CreateConstGEP1_64(b.getPtrTy(), addresses, k));
  }
  b.CreateRet(callFunction(
      b, "arrjit_object_call", b.getInt32Ty(),
      {entry, addresses, caller->getArg(count), caller->getArg(count + 1)}));
}

} // namespace
} // namespace arrjit::target

std::string arrjit::baselineCPU(const std::string &triple) {
  return target::Processor::get(triple, {}).triple.isX86() ? "x86-64"
                                                           : "generic";
}

std::string arrjit::portableHostCPU() {
  const target::Processor &host = target::Processor::get({}, {});
  if (host.vectorBytes == 16)
    return baselineCPU({});
  return host.vectorBytes == 32 ? "x86-64-v3" : "x86-64-v4";
}

std::string arrjit::writeObjectFile(std::span<const ObjectFunction> functions,
                                    uint64_t version, const TargetInfo &host) {
  using namespace target;
  const Processor &processor = Processor::get(host.triple, host.arch);
  std::shared_ptr<TargetMachine> machine =
      borrowMachine(processor.triple, processor.arch, processor.features);
  LLVMContext context;
  ErrorTrap trap(context);
  Module whole("arrjit", context);
  whole.setTargetTriple(processor.triple);
  whole.setDataLayout(machine->createDataLayout());
  for (const ObjectFunction &function : functions) {
    SMDiagnostic problem;
    std::unique_ptr<Module> part =
        parseAssemblyString(function.code, problem, context);
    if (!part)
      throw Error(ErrorKind::Internal,
                  "invalid LLVM IR: " + problem.getMessage().str());
    part->setTargetTriple(whole.getTargetTriple());
    part->setDataLayout(whole.getDataLayout());
    FunctionWriter(*part, function).write(version);
    if (Linker::linkModules(whole, std::move(part)))
      break;
  }
  std::string bytes =
      runCodeGenerator(*machine, whole, CodeGenFileType::ObjectFile);
  if (!trap.error().empty())
    throw Error(ErrorKind::Internal, "LLVM failed: " + trap.error());
  return bytes;
}
