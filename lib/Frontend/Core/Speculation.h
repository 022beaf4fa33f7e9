// Typing what has a dtype that depends on the data. See Support/Predictions.h.

#ifndef ARRJIT_LIB_FRONTEND_CORE_SPECULATION_H
#define ARRJIT_LIB_FRONTEND_CORE_SPECULATION_H

#include "Builder.h"

#include "arrjit/Support/Predictions.h"

namespace arrjit::frontend {

class Context;

class Speculation {
public:
  /// Whether the result at this place is typed as real. `isReal` says what the
  /// data calls for, and is asked only if a check needs it.
  bool predictReal(Context &c, const std::function<Expr()> &isReal);

  /// Whether a check that would start the call again may follow an effect,
  /// which a later statement of its loop has.
  bool mayRepeatEffects() const { return hasCheckInLoop && hasEffects(); }

  /// Null for code that has no other variant to turn to.
  const Predictions *predictions = nullptr;
  /// Whether `eig` is among the functions that predict.
  bool realEigenvalues = false;
  bool mayRestartInLoops = true;
  /// What the caller could see twice: stores into these, and impure calls.
  std::vector<Buffer> arguments;
  bool hasImpureCalls = false;
  /// How many run-time loops are around the code that is being written.
  unsigned loopDepth = 0;

private:
  bool hasEffects() const;

  bool hasCheckInLoop = false;
};

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_SPECULATION_H
