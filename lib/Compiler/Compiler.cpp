// From a request to a plan: the front end, the passes, and the back ends.

#include "arrjit/Compiler/Compiler.h"

#include "CompilerInstance.h"
#include "ImportIR.h"
#include "Partition.h"
#include "arrjit/Compiler/Pipeline.h"
#include "arrjit/Conversion/ProgramToPlan/ProgramToPlan.h"
#include "arrjit/Dialect/Array/IR/ProgramState.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"
#include "arrjit/Frontend/Frontend.h"
#include "arrjit/Support/Checkpoint.h"
#include "arrjit/Target/LinkedCode.h"
#include "arrjit/Target/Target.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Support/Timing.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Module.h"
#include "llvm/TargetParser/Host.h"

#include <mutex>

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
                                              const CompileOptions &options,
                                              ArrayRef<std::string> onHost) {
  using Format = LinkedCode::Format;
  llvm::SetVector<StringRef> called;
  program.walk([&](kernel::CallOp call) { called.insert(call.getFunction()); });
  const TargetInfo &target = array::targetOf(program);
  Format own = target.format == CodeFormat::PTX ? Format::PTX : Format::SPIRV;
  std::vector<array::LinkedFunction> linked;
  for (StringRef name : called) {
    if (llvm::is_contained(onHost, name))
      continue;
    if (const LinkedCode *bitcode = findDefiner(options, Format::Bitcode, name))
      linked.push_back({name.str(), estimateCost(*bitcode, name.str())});
    else if (target.isGPU() && target.format != CodeFormat::OpenCLC &&
             findDefiner(options, own, name))
      linked.push_back({name.str()});
  }
  return linked;
}

/// Adds the request's options to any that imported IR has.
void attachOptions(array::ProgramOp program, const CompileRequest &request,
                   ArrayRef<std::string> onHost) {
  const CompileOptions &given = request.options;
  const array::Options &own = array::optionsOf(program);
  MLIRContext *context = program.getContext();
  program.setOptionsAttr(array::OptionsAttr::get(
      context, {.fastmath = given.fastmath || own.fastmath,
                .defaultFloat32 = given.defaultFloat32 || own.defaultFloat32,
                .hostCalls = given.hostCalls && own.hostCalls,
                .libraryCalls = request.libraryCalls && own.libraryCalls,
                .linksNativeCode = given.linksNativeCode ||
                                   own.linksNativeCode || !onHost.empty(),
                .linked = findLinked(program, given, onHost),
                .isOnlyVariant = request.isEmitted}));
  if (!given.forcedSchedule.empty())
    program.setOverridesAttr(kernel::OverridesAttr::get(
        context, kernel::Overrides::parse(given.forcedSchedule)));
}

/// Settles the two things that a dump does not say, so that it compiles as its
/// program does: the order of each value's uses, and the place of an empty
/// yield.
void normalize(Operation *root) {
  root->walk([](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      use.set(use.get());
    if (isa<scf::YieldOp>(op) && op->getNumOperands() == 0)
      op->setLoc(op->getParentOp()->getLoc());
  });
}

class Compilation {
public:
  /// Runs the front end. The bitcode of `onHost` is taken to be only the CPU's.
  explicit Compilation(const CompileRequest &request,
                       ArrayRef<std::string> onHost = {})
      : instance(CompilerInstance::borrow()), options(request.options),
        module(request.ir ? importIR(request, *instance)
                          : importProgram(request, instance->context)),
        program(cast<array::ProgramOp>(module->getBody()->front())) {
    normalize(program);
    attachOptions(program, request, onHost);
    options.fastmath = array::optionsOf(program).fastmath;
  }

  const std::vector<array::LinkedFunction> &linked() const {
    return array::optionsOf(program).linked;
  }

  plan::Plan makePlan();
  /// Leaves the GPU's kernels in `all`, with `prefix` before their names.
  plan::Plan makePlanInto(llvm::Module &all, const std::string &prefix);
  std::string show(Stage stage);
  /// Prints the IR after each pass.
  void trace(TimingScope &timing, raw_ostream &out);

private:
  /// Runs the passes that lead to `stage`.
  void lowerTo(Stage stage);
  /// Of the target's own kernels, or of a GPU's host calls. Empty if it has
  /// none.
  Code generate(bool hostCalls, CodeForm form);
  /// Any of the job's threads may call this.
  std::unique_ptr<llvm::Module> translate(const Piece &piece,
                                          llvm::LLVMContext &context);

  std::shared_ptr<CompilerInstance> instance;
  /// The instance's context serves one thread at a time.
  std::mutex contextMutex;
  CompileOptions options;
  OwningOpRef<ModuleOp> module;
  array::ProgramOp program;
};

void Compilation::lowerTo(Stage stage) {
  if (stage == Stage::Array)
    return;
  instance->check(verify(*module));
  instance->check(instance->toKernels.run(*module));
  if (stage == Stage::Kernel)
    return;
  instance->check(verify(*module));
  instance->check(instance->toDevice.run(*module));
  if (stage != Stage::Device)
    instance->check(instance->toLLVM.run(*module));
}

std::unique_ptr<llvm::Module>
Compilation::translate(const Piece &piece, llvm::LLVMContext &context) {
  std::unique_lock guard(contextMutex, std::defer_lock);
  {
    WaitScope waiting;
    guard.lock();
  }
  // The ops are only lent, since another piece may have some of them.
  OwningOpRef<ModuleOp> alone = ModuleOp::create(program.getLoc());
  Block *home = piece.front()->getBlock();
  for (Operation *op : piece)
    op->moveBefore(alone->getBody(), alone->getBody()->end());
  // The back end verifies it.
  std::unique_ptr<llvm::Module> translated = translateModuleToLLVMIR(
      *alone, context, "arrjit", /*disableVerification=*/true);
  home->getOperations().splice(home->end(), alone->getBody()->getOperations());
  instance->check(success(translated != nullptr));
  return translated;
}

Code Compilation::generate(bool hostCalls, CodeForm form) {
  TargetInfo target = array::targetOf(program);
  auto kernels = program.lookupSymbol<ModuleOp>(target.isGPU() && !hostCalls
                                                    ? array::deviceModuleName
                                                    : array::hostModuleName);
  if (!kernels || (hostCalls && !target.isGPU()))
    return {};
  // For the plainest CPU of this kind: they use no vectors, and may be stored.
  if (hostCalls)
    target = {.triple = target.triple.empty() ? llvm::sys::getProcessTriple()
                                              : target.triple};

  // Text is for people, who want the kernels in order.
  std::vector<Piece> pieces =
      form == CodeForm::Loadable && canJoinCode(target)
          ? partition(kernels, target.isGPU())
          : std::vector{Piece(llvm::make_pointer_range(kernels.getOps()))};
  std::vector<Code> codes(pieces.size());
  parallelFor(pieces.size(), [&](size_t number) {
    llvm::LLVMContext context;
    context.setDiscardValueNames(true);
    codes[number] = generateCode(*translate(pieces[number], context), target,
                                 options, form, number);
  });
  return joinCode(std::move(codes), target);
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

plan::Plan Compilation::makePlanInto(llvm::Module &all,
                                     const std::string &prefix) {
  lowerTo(Stage::LLVM);
  plan::Plan plan = translateToPlan(program);
  for (plan::Kernel &kernel : plan.kernels)
    kernel.symbol.insert(0, prefix);
  if (auto kernels = program.lookupSymbol<ModuleOp>(array::deviceModuleName))
    mergeKernels(all,
                 translate(Piece(llvm::make_pointer_range(kernels.getOps())),
                           all.getContext()),
                 prefix);
  plan.host.imports = generate(/*hostCalls=*/true, CodeForm::Loadable).imports;
  return plan;
}

/// OpenCL C is the format of last resort, so bitcode that it cannot express is
/// called on the host. Only trying tells which functions those are.
plan::Plan inlineWhatFits(const CompileRequest &request) {
  auto attempt =
      [&](ArrayRef<std::string> onHost) -> std::optional<plan::Plan> {
    try {
      return Compilation(request, onHost).makePlan();
    } catch (const Error &error) {
      if (error.kind != ErrorKind::Link)
        throw;
      return std::nullopt;
    }
  };
  if (std::optional<plan::Plan> plan = attempt({}))
    return std::move(*plan);
  std::vector<std::string> onHost;
  Compilation first(request);
  for (const array::LinkedFunction &function : first.linked())
    onHost.push_back(function.name);
  plan::Plan best = Compilation(request, onHost).makePlan();
  for (const array::LinkedFunction &function : first.linked()) {
    std::erase(onHost, function.name);
    if (std::optional<plan::Plan> plan = attempt(onHost))
      best = std::move(*plan);
    else
      onHost.push_back(function.name);
  }
  return best;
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
  PassManager passes(&instance->context);
  addKernelPasses(passes);
  addDevicePasses(passes);
  addLLVMPasses(passes);
  passes.enableIRPrinting(
      nullptr, [](Pass *, Operation *) { return true; },
      /*printModuleScope=*/false, /*printAfterOnlyOnChange=*/true,
      /*printAfterOnlyOnFailure=*/false, out);
  // As in a compilation, whose times these should be.
  passes.enableVerifier(false);
  addCheckpoints(passes);
  passes.enableTiming(timing);
  instance->check(passes.run(*module));
  TimingScope backEnd = timing.nest("Back end");
  generate(/*hostCalls=*/false, CodeForm::Loadable);
}

std::string showPasses(const CompileRequest &request) {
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
    Compilation compilation(request);
    frontEnd.stop();
    compilation.trace(timing, out);
  }
  return text;
}

} // namespace

plan::Plan compile(CompileRequest request, const Supervision &supervision) {
  return resultOfJob(supervision, [request = std::move(request)] {
    bool mayUseHost = request.target.format == CodeFormat::OpenCLC &&
                      request.options.hostCalls && !request.isEmitted;
    return mayUseHost ? inlineWhatFits(request)
                      : Compilation(request).makePlan();
  });
}

std::vector<plan::Plan> compileTogether(std::vector<CompileRequest> requests,
                                        const Supervision &supervision) {
  return resultOfJob(supervision, [requests = std::move(requests)] {
    llvm::LLVMContext context;
    context.setDiscardValueNames(true);
    llvm::Module all("arrjit", context);
    std::vector<plan::Plan> plans;
    for (auto [number, request] : llvm::enumerate(requests))
      plans.push_back(Compilation(request).makePlanInto(
          all, "entry" + std::to_string(number) + "_"));
    if (all.empty())
      return plans;
    Code code = generateCode(all, requests.back().target,
                             requests.back().options, CodeForm::Loadable);
    for (plan::Plan &plan : plans)
      plan.imports = code.imports;
    plans.back().code = std::move(code.bytes);
    return plans;
  });
}

std::string compileToText(CompileRequest request, Stage stage,
                          const Supervision &supervision) {
  return resultOfJob(supervision, [request = std::move(request), stage] {
    return stage == Stage::Passes ? showPasses(request)
                                  : Compilation(request).show(stage);
  });
}

} // namespace arrjit
