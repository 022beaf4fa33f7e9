// The only door to LLVM's optimiser, whose headers are slow to compile.

#ifndef ARRJIT_LIB_TARGET_PASSES_H
#define ARRJIT_LIB_TARGET_PASSES_H

#include "llvm/ADT/ArrayRef.h"

#include <cstdint>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace arrjit::target {

enum class Step : uint8_t {
  PromoteAllocas,
  MergeExpressions,
  SimplifyBranches,
  /// May make any integer width and any generic intrinsic.
  CombineInstructions,
  HoistFromLoops,
  /// Removes loops with a small constant count, such as a polynomial's.
  UnrollShortLoops,
  VectorizeLoops,
  /// Splits vector operations into lanes, but for loads and stores.
  SplitVectors,
  RemoveDeadCode,
};

/// Runs `steps` in order on each function that the module defines.
void runPasses(llvm::Module &module, llvm::TargetMachine &machine,
               llvm::ArrayRef<Step> steps);

/// Gives the functions marked `arrjit-outlined-loop` the passes of a C
/// compiler. Other kernels arrive vectorised, but these are the user's own
/// scalar loops.
void optimizeNests(llvm::Module &module, llvm::TargetMachine &machine);

/// Inlines the functions marked `alwaysinline`, and drops unused internal ones.
void inlineFunctions(llvm::Module &module, llvm::TargetMachine &machine);

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_PASSES_H
