// The whole pipeline, in order.

#include "arrjit/Compiler/Compiler.h"

#include "Calls.h"
#include "Nests.h"
#include "Polling.h"
#include "Workshop.h"
#include "arrjit/Compiler/PlanBuilder.h"
#include "arrjit/Frontend/Frontend.h"
#include "arrjit/Fusion/Fusion.h"
#include "arrjit/Schedule/Kernels.h"
#include "arrjit/Target/Target.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Format.h"
#include "llvm/TargetParser/Host.h"

#include <chrono>

using namespace mlir;

namespace arrjit {
namespace {

class Compilation {
public:
  /// With a `stage`, the result is `text` and the plan may be incomplete.
  Compilation(Workshop &workshop, const CompileRequest &request,
              std::optional<Stage> stage)
      : workshop(workshop), request(request), stage(stage),
        env(request.sample) {}

  void run();

  plan::Plan plan;
  std::string text;

private:
  OwningOpRef<ModuleOp> newModule() {
    return ModuleOp::create(UnknownLoc::get(&workshop.context));
  }
  void verify(ModuleOp module) const;
  EntryInfo runFrontend(OwningOpRef<ModuleOp> &module);
  Code generate(ModuleOp kernels, const TargetInfo &target);
  void generateHostCode(ModuleOp kernels);
  void endPass(StringRef name, ModuleOp module);
  bool stopsAt(Stage reached, ModuleOp module);

  using Clock = std::chrono::steady_clock;
  Workshop &workshop;
  const CompileRequest &request;
  std::optional<Stage> stage;
  ShapeEnvironment env;
  Clock::time_point passStart = Clock::now();
};

void Compilation::run() {
  Forced forced = Forced::parse(request.options.forcedSchedule);
  OwningOpRef<ModuleOp> module;
  EntryInfo entry = runFrontend(module);
  endPass("frontend", *module);
  if (stopsAt(Stage::Array, *module))
    return;
  verify(*module);

  auto program = cast<array::ProgramOp>(module->getBody()->front());
  placeCalls(program, request.target, request.options);
  fuse(program, env, request.target);
  endPass("fuse", *module);

  scheduleKernels(program, env, request.target, forced);
  chooseNests(program, env, request.target);
  endPass("schedule", *module);
  if (stopsAt(Stage::Kernel, *module))
    return;
  verify(*module);

  OwningOpRef<ModuleOp> kernels = newModule();
  if (request.isEmitted)
    program->setAttr(anyLengthAttrName, UnitAttr::get(&workshop.context));
  plan = buildPlan(program, *kernels, env, request.target);
  plan.signature = std::move(entry.signature);
  plan.returnsTuple = entry.returnsTuple;
  for (auto [result, traits] : llvm::zip_equal(plan.results, entry.results))
    result.traits = traits;
  llvm::append_range(plan.remarks, entry.remarks);
  if (!request.target.isGPU())
    markPolls(*kernels);
  endPass("lower-kernels", *kernels);

  generateHostCode(*kernels);
  if (stage == Stage::HostLLVM)
    return;
  workshop.converter.convert(*kernels);
  endPass("convert-to-llvm", *kernels);
  if (plan.kernels.empty())
    return;
  Code code = generate(*kernels, request.target);
  (stage ? text : plan.code) += code.bytes;
  plan.imports = std::move(code.imports);
}

void Compilation::generateHostCode(ModuleOp kernels) {
  OwningOpRef<ModuleOp> host = kernels.lookupSymbol<ModuleOp>(hostModuleName);
  if (!host)
    return;
  host->getOperation()->remove();
  if (stage && stage != Stage::HostLLVM)
    return;
  markPolls(*host);
  workshop.converter.convert(*host);
  // For the plainest CPU of this kind: it uses no vectors, and may be stored.
  const std::string &named = request.target.triple;
  Code code = generate(
      *host, {.triple = named.empty() ? llvm::sys::getProcessTriple() : named});
  (stage ? text : plan.host.code) = std::move(code.bytes);
  plan.host.imports = std::move(code.imports);
}

EntryInfo Compilation::runFrontend(OwningOpRef<ModuleOp> &module) {
  while (true) {
    size_t unified = env.unified();
    module = newModule();
    EntryInfo entry = buildArrayProgram(request, env, *module);
    if (env.unified() == unified)
      return entry;
    env.restart();
  }
}

Code Compilation::generate(ModuleOp kernels, const TargetInfo &target) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> module = translateModuleToLLVMIR(
      kernels, context, "arrjit", /*disableVerification=*/!stage);
  if (!module)
    throw Error(ErrorKind::Internal,
                "invalid LLVM IR: " + workshop.diagnostics);
  expandPolls(*module);

  CodeForm form = CodeForm::Loadable;
  if (stage)
    form = stage == Stage::LLVM || stage == Stage::HostLLVM
               ? CodeForm::LLVM
               : CodeForm::Assembly;
  Code code = generateCode(*module, target, request.options, form);
  endPass("generate-code", nullptr);
  return code;
}

void Compilation::verify(ModuleOp module) const {
  if (failed(mlir::verify(module)))
    throw Error(ErrorKind::Internal, "invalid IR: " + workshop.diagnostics);
}

void Compilation::endPass(StringRef name, ModuleOp module) {
  if (stage != Stage::Passes)
    return;
  std::chrono::duration<double, std::milli> taken = Clock::now() - passStart;
  llvm::raw_string_ostream stream(text);
  stream << "// " << name << llvm::format(": %.2f ms\n", taken.count());
  if (module)
    stream << module << "\n";
  passStart = Clock::now();
}

bool Compilation::stopsAt(Stage reached, ModuleOp module) {
  if (stage == reached)
    llvm::raw_string_ostream(text) << module << "\n";
  return stage == reached;
}

} // namespace

plan::Plan compile(const CompileRequest &request) {
  plan::Plan plan;
  Workshop::run([&](Workshop &workshop) {
    Compilation compilation(workshop, request, std::nullopt);
    compilation.run();
    plan = std::move(compilation.plan);
  });
  return plan;
}

std::string compileToText(const CompileRequest &request, Stage stage) {
  std::string text;
  Workshop::run([&](Workshop &workshop) {
    Compilation compilation(workshop, request, stage);
    compilation.run();
    text = std::move(compilation.text);
  });
  return text;
}

} // namespace arrjit
