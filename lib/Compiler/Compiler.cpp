// From a request to a plan: the front end, the passes, and the back ends.

#include "arrjit/Compiler/Compiler.h"

#include "CompilerInstance.h"
#include "arrjit/Compiler/Pipeline.h"
#include "arrjit/Conversion/ProgramToPlan/ProgramToPlan.h"
#include "arrjit/Dialect/Array/IR/ProgramState.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"
#include "arrjit/Frontend/Frontend.h"
#include "arrjit/Target/LinkedCode.h"
#include "arrjit/Target/Target.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Support/Timing.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Module.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;

namespace arrjit {
namespace {

const LinkedCode *findDefiner(const CompileOptions &options,
                              LinkedCode::Format format, StringRef function) {
  auto found = llvm::find_if(options.linkedCode, [&](const LinkedCode &code) {
    return code.format == format &&
           llvm::is_contained(code.functions, function);
  });
  return found == options.linkedCode.end() ? nullptr : &*found;
}

/// The functions that the program calls, and that its target's code can hold.
std::vector<array::LinkedFunction> findLinked(array::ProgramOp program,
                                              const CompileOptions &options) {
  using Format = LinkedCode::Format;
  llvm::SetVector<StringRef> called;
  program.walk([&](kernel::CallOp call) { called.insert(call.getFunction()); });
  const TargetInfo &target = array::targetOf(program);
  Format own = target.format == CodeFormat::PTX ? Format::PTX : Format::SPIRV;
  std::vector<array::LinkedFunction> linked;
  for (StringRef name : called) {
    if (const LinkedCode *bitcode = findDefiner(options, Format::Bitcode, name))
      linked.push_back({name.str(), estimateCost(*bitcode, name.str())});
    else if (target.isGPU() && findDefiner(options, own, name))
      linked.push_back({name.str()});
  }
  return linked;
}

void attachOptions(array::ProgramOp program, const CompileRequest &request) {
  const CompileOptions &given = request.options;
  MLIRContext *context = program.getContext();
  program.setOptionsAttr(array::OptionsAttr::get(
      context, {.fastmath = given.fastmath,
                .hostCalls = given.hostCalls,
                .linksNativeCode = given.linksNativeCode,
                .linked = findLinked(program, given),
                .isOnlyVariant = request.isEmitted}));
  if (!given.forcedSchedule.empty())
    program.setOverridesAttr(kernel::OverridesAttr::get(
        context, kernel::Overrides::parse(given.forcedSchedule)));
}

class Compilation {
public:
  /// Runs the front end.
  Compilation(CompilerInstance &instance, const CompileRequest &request)
      : instance(instance), request(request),
        module(importProgram(request, instance.context)),
        program(cast<array::ProgramOp>(module->getBody()->front())) {
    attachOptions(program, request);
  }

  plan::Plan makePlan();
  std::string show(Stage stage);
  /// Prints the IR after each pass.
  void trace(TimingScope &timing, raw_ostream &out);

private:
  /// Runs the passes that lead to `stage`.
  void lowerTo(Stage stage);
  /// Of the target's own kernels, or of a GPU's host calls. Empty if it has
  /// none.
  Code generate(bool hostCalls, CodeForm form);

  CompilerInstance &instance;
  const CompileRequest &request;
  OwningOpRef<ModuleOp> module;
  array::ProgramOp program;
};

void Compilation::lowerTo(Stage stage) {
  if (stage == Stage::Array)
    return;
  instance.check(verify(*module));
  instance.check(instance.toKernels.run(*module));
  if (stage == Stage::Kernel)
    return;
  instance.check(verify(*module));
  instance.check(instance.toDevice.run(*module));
  if (stage != Stage::Device)
    instance.check(instance.toLLVM.run(*module));
}

Code Compilation::generate(bool hostCalls, CodeForm form) {
  TargetInfo target = array::targetOf(program);
  Operation *kernels = program.lookupSymbol(target.isGPU() && !hostCalls
                                                ? array::deviceModuleName
                                                : array::hostModuleName);
  if (!kernels || (hostCalls && !target.isGPU()))
    return {};
  // For the plainest CPU of this kind: they use no vectors, and may be stored.
  if (hostCalls)
    target = {.triple = target.triple.empty() ? llvm::sys::getProcessTriple()
                                              : target.triple};

  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> translated = translateModuleToLLVMIR(
      kernels, context, "arrjit",
      /*disableVerification=*/form == CodeForm::Loadable);
  instance.check(success(translated != nullptr));
  return generateCode(*translated, target, request.options, form);
}

plan::Plan Compilation::makePlan() {
  lowerTo(Stage::LLVM);
  plan::Plan plan = translateToPlan(program);
  Code own = generate(/*hostCalls=*/false, CodeForm::Loadable);
  plan.code = std::move(own.bytes);
  plan.imports = std::move(own.imports);
  Code host = generate(/*hostCalls=*/true, CodeForm::Loadable);
  plan.host.code = std::move(host.bytes);
  plan.host.imports = std::move(host.imports);
  return plan;
}

std::string Compilation::show(Stage stage) {
  lowerTo(stage);
  if (stage >= Stage::LLVM)
    return generate(stage == Stage::HostLLVM, stage == Stage::Assembly
                                                  ? CodeForm::Assembly
                                                  : CodeForm::LLVM)
        .bytes;
  std::string text;
  llvm::raw_string_ostream out(text);
  // A dump of the array stage can be compiled, and its plan needs the places.
  module->print(out, OpPrintingFlags().enableDebugInfo(stage == Stage::Array));
  return text;
}

void Compilation::trace(TimingScope &timing, raw_ostream &out) {
  module->print(out);
  PassManager passes(&instance.context);
  addKernelPasses(passes);
  addDevicePasses(passes);
  addLLVMPasses(passes);
  passes.enableIRPrinting(
      nullptr, [](Pass *, Operation *) { return true; },
      /*printModuleScope=*/false, /*printAfterOnlyOnChange=*/true,
      /*printAfterOnlyOnFailure=*/false, out);
  passes.enableTiming(timing);
  instance.check(passes.run(*module));
  TimingScope backEnd = timing.nest("Back end");
  generate(/*hostCalls=*/false, CodeForm::Loadable);
}

std::string showPasses(CompilerInstance &instance,
                       const CompileRequest &request) {
  std::string text;
  llvm::raw_string_ostream out(text);
  {
    // It prints its report when it ends.
    DefaultTimingManager manager;
    manager.setEnabled(true);
    manager.setOutput(
        createOutputStrategy(DefaultTimingManager::OutputFormat::Text, out));
    TimingScope timing = manager.getRootScope(),
                frontEnd = timing.nest("Front end");
    Compilation compilation(instance, request);
    frontEnd.stop();
    compilation.trace(timing, out);
  }
  return text;
}

} // namespace

plan::Plan compile(const CompileRequest &request) {
  plan::Plan plan;
  CompilerInstance::run([&](CompilerInstance &instance) {
    plan = Compilation(instance, request).makePlan();
  });
  return plan;
}

std::string compileToText(const CompileRequest &request, Stage stage) {
  std::string text;
  CompilerInstance::run([&](CompilerInstance &instance) {
    text = stage == Stage::Passes ? showPasses(instance, request)
                                  : Compilation(instance, request).show(stage);
  });
  return text;
}

} // namespace arrjit
