// How far a stencil's statements must trail one another, for a tile to take
// several steps in place.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_TIMEBLOCKING_DEPENDENCES_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_TIMEBLOCKING_DEPENDENCES_H

#include "Stencil.h"

namespace arrjit::stencil {

/// Copies into new fields the values that are overwritten before or while they
/// are used. Each point of a statement can then read memory as it finds it.
void addSnapshots(Stencil &stencil, ShapeEnvironment &env);

/// A statement in one step of the period.
struct Sweep {
  const Statement *statement = nullptr;
  int64_t step = 0;
  /// For each field, the one whose memory it then has, of those in step 0.
  llvm::SmallVector<unsigned> memory;
};

/// Those of one period, in order.
std::vector<Sweep> sweepsOf(const Stencil &stencil);

/// Sweep k of period p has the lag `lags[k] + p * perPeriod`. No dependence
/// reaches further along the axis than the lags of its two ends differ.
struct Skew {
  llvm::SmallVector<int64_t> lags;
  int64_t perPeriod = 0;
};

/// For each axis, its skew. One along which a dependence has no constant
/// distance has none.
std::vector<std::optional<Skew>> skewsOf(llvm::ArrayRef<Sweep> sweeps,
                                         size_t rank, ShapeEnvironment &env);

} // namespace arrjit::stencil

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_TIMEBLOCKING_DEPENDENCES_H
