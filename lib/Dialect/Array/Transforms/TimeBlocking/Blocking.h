// The ways to run several of a stencil's steps in one pass over memory.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_TIMEBLOCKING_BLOCKING_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_TIMEBLOCKING_BLOCKING_H

#include "Builders.h"

namespace arrjit::stencil {

/// It takes a loop's first steps, and the loop itself then takes the rest.
class Blocking {
public:
  virtual ~Blocking() = default;

  /// How many of `count` steps it takes. It is a multiple of the period.
  virtual Expr share(const Expr &count) const = 0;
  /// Writes that many steps from `start`, if they are more than none. `homes`
  /// has the memory of each field that is not fresh, before and after. Gives
  /// what the loop's carried variables then hold.
  virtual ExprList write(NestBuilder &builder, const Expr &steps,
                         const Clock &start,
                         llvm::ArrayRef<mlir::Value> homes) = 0;
  /// For `explain`.
  virtual std::string describe() const = 0;
};

inline bool isForced(const kernel::Overrides &overrides) {
  return overrides.timeSteps || overrides.tile;
}

// Each gives null for a stencil that it cannot take or, unless it is forced,
// that would not gain.

/// For a CPU.
std::unique_ptr<Blocking> makeSkewedTiles(const Stencil &stencil,
                                          const kernel::Overrides &overrides,
                                          ShapeEnvironment &env);
/// For a GPU.
std::unique_ptr<Blocking> makeFusedSteps(const Stencil &stencil,
                                         const kernel::Overrides &overrides,
                                         ShapeEnvironment &env);

} // namespace arrjit::stencil

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_TIMEBLOCKING_BLOCKING_H
