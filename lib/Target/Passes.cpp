#include "Passes.h"

#include "arrjit/Support/Checkpoint.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/IPO/AlwaysInliner.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/GVN.h"
#include "llvm/Transforms/Scalar/IndVarSimplify.h"
#include "llvm/Transforms/Scalar/LICM.h"
#include "llvm/Transforms/Scalar/LoopLoadElimination.h"
#include "llvm/Transforms/Scalar/LoopRotation.h"
#include "llvm/Transforms/Scalar/LoopUnrollPass.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Scalar/Scalarizer.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"
#include "llvm/Transforms/Vectorize/LoopVectorize.h"

using namespace llvm;

namespace arrjit::target {
namespace {

void run(ModulePassManager &passes, Module &module, TargetMachine &machine) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager cycles;
  ModuleAnalysisManager modules;
  PassInstrumentationCallbacks callbacks;
  callbacks.registerShouldRunOptionalPassCallback(
      [](StringRef, const Any &) { return !isAbandoned(); });
  modules.registerPass([&] { return PassInstrumentationAnalysis(&callbacks); });
  functions.registerPass(
      [&] { return PassInstrumentationAnalysis(&callbacks); });
  PassBuilder builder(&machine);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(cycles);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, cycles, modules);
  passes.run(module, modules);
  checkpoint();
}

void add(FunctionPassManager &passes, Step step) {
  switch (step) {
  case Step::PromoteAllocas:
    return passes.addPass(SROAPass(SROAOptions::ModifyCFG));
  case Step::MergeExpressions:
    return passes.addPass(EarlyCSEPass(/*UseMemorySSA=*/true));
  case Step::SimplifyBranches:
    return passes.addPass(SimplifyCFGPass());
  case Step::CombineInstructions:
    return passes.addPass(InstCombinePass());
  case Step::HoistFromLoops: {
    // Rotation first: a load or call can leave only a body that surely runs.
    LoopPassManager loopPasses;
    loopPasses.addPass(LoopRotatePass());
    loopPasses.addPass(LICMPass(LICMOptions()));
    return passes.addPass(createFunctionToLoopPassAdaptor(
        std::move(loopPasses), /*UseMemorySSA=*/true));
  }
  case Step::UnrollShortLoops: {
    LoopPassManager loopPasses;
    loopPasses.addPass(LoopRotatePass());
    loopPasses.addPass(LoopFullUnrollPass());
    return passes.addPass(
        createFunctionToLoopPassAdaptor(std::move(loopPasses)));
  }
  case Step::VectorizeLoops:
    passes.addPass(createFunctionToLoopPassAdaptor(IndVarSimplifyPass()));
    return passes.addPass(LoopVectorizePass());
  case Step::SplitVectors:
    return passes.addPass(ScalarizerPass());
  case Step::RemoveDeadCode:
    return passes.addPass(ADCEPass());
  }
}

struct NestPass : PassInfoMixin<NestPass> {
  FunctionPassManager inner;

  static bool isNest(const Function &function) {
    return function.hasFnAttribute("arrjit-outlined-loop");
  }
  PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) {
    return isNest(function) ? inner.run(function, analyses)
                            : PreservedAnalyses::all();
  }
};

} // namespace

void runPasses(Module &module, TargetMachine &machine, ArrayRef<Step> steps) {
  FunctionPassManager functionPasses;
  for (Step step : steps)
    add(functionPasses, step);
  ModulePassManager modulePasses;
  modulePasses.addPass(
      createModuleToFunctionPassAdaptor(std::move(functionPasses)));
  run(modulePasses, module, machine);
}

void optimizeNests(Module &module, TargetMachine &machine) {
  if (none_of(module, NestPass::isNest))
    return;
  NestPass pass{{},
                PassBuilder(&machine).buildFunctionSimplificationPipeline(
                    OptimizationLevel::O2, ThinOrFullLTOPhase::None)};
  pass.inner.addPass(GVNHoistPass());
  for (Step step :
       {Step::SimplifyBranches, Step::HoistFromLoops, Step::VectorizeLoops})
    add(pass.inner, step);
  pass.inner.addPass(LoopLoadEliminationPass());
  for (Step step : {Step::CombineInstructions, Step::SimplifyBranches})
    add(pass.inner, step);
  pass.inner.addPass(LoopUnrollPass());
  ModulePassManager passes;
  passes.addPass(createModuleToFunctionPassAdaptor(std::move(pass)));
  run(passes, module, machine);
}

void inlineFunctions(Module &module, TargetMachine &machine) {
  if (none_of(module, [](const Function &function) {
        return function.hasFnAttribute(Attribute::AlwaysInline);
      }))
    return;
  ModulePassManager passes;
  passes.addPass(AlwaysInlinerPass(/*InsertLifetime=*/false));
  passes.addPass(GlobalDCEPass());
  run(passes, module, machine);
}

} // namespace arrjit::target
