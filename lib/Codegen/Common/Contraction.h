// What the tiled contractions of the CPU and the GPU share.

#ifndef ARRJIT_LIB_CODEGEN_COMMON_CONTRACTION_H
#define ARRJIT_LIB_CODEGEN_COMMON_CONTRACTION_H

#include "Common/Reductions.h"
#include "Common/Strategy.h"
#include "arrjit/Dialect/Kernel/Analysis/Contraction.h"

namespace arrjit::codegen {

using kernel::Contraction;
using kernel::ContractionFeatures;

/// A target's choice for a kernel that has the form of a contraction.
struct ContractionHeuristics {
  Skeleton skeleton;
  /// With fewer rows or columns, too little is reused to pay for the copying.
  int64_t minSide;
  /// A smaller symmetric product has too few tiles below its diagonal to gain.
  int64_t minTriangle;
  std::optional<Schedule> (*schedule)(Candidate &, const Contraction &,
                                      const ContractionFeatures &);
  /// What makes a shortage of work, and how long a part of the loop would be.
  std::pair<Expr, Expr> (*parts)(const Candidate &, const ContractionFeatures &,
                                 const Schedule &);
};

/// If it matches, this also puts the grid's columns last.
std::optional<Match> matchContraction(Candidate &candidate,
                                      const ContractionHeuristics &heuristics);

/// The contraction that the function's grid was scheduled as.
Contraction contractionOf(KernelFunction &function);

/// Computes the factors of one side, each as wide as the context.
Values emitFactors(KernelFunction &function, Memory &memory,
                   const Contraction::Side &side, const LaneContext &context);

/// Writes the grid's body, given the results of its loops one after another.
/// In a triangle it leaves out the points below the diagonal, and gives each
/// the results of its mirror image.
void emitEpilogue(KernelFunction &function, Memory &memory,
                  const Contraction &contraction, ValueRange results,
                  const LaneContext &context);

/// The results of one reduction for some rows, each a vector of columns. Terms
/// are added to a block in registers, and blocks to a running state.
class RegisterTile {
public:
  /// `context` binds the batch's indices.
  RegisterTile(KernelFunction &function, Memory &memory,
               const Contraction::Reduction &reduction,
               const LaneContext &context, unsigned rows, unsigned width);

  /// The tuples of all the rows, one after another.
  Values emptyBlock();
  /// `left` gives the factors of a row, and `right` has those of the columns.
  Values addTerms(ValueRange block, llvm::function_ref<Values(unsigned)> left,
                  ValueRange right);
  ValueRange rowOf(ValueRange block, unsigned row) const;

  // These are for one row.
  Values emptyState();
  Values addBlock(ValueRange state, ValueRange tuple);
  Values resultsOf(ValueRange state);

private:
  Value paired(Value original);
  Value contract(Value sum, Value term, bool negated);
  Accumulator accumulator();
  llvm::SmallVector<Value *> stateOf(Accumulator &running) const;
  Accumulator resume(ValueRange state);

  Vectorizer vectorizer;
  VectorBuilder &builder;
  const Contraction::Reduction &reduction;
  kernel::LoopOp loop;
  unsigned rows, width;
  /// The pairing ops that have not been written for the present row.
  llvm::SmallPtrSet<mlir::Operation *, 8> pending;
};

} // namespace arrjit::codegen

#endif // ARRJIT_LIB_CODEGEN_COMMON_CONTRACTION_H
