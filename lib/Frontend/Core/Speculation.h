// Typing what has a dtype that depends on the data. See Support/Predictions.h.

#ifndef ARRJIT_LIB_FRONTEND_CORE_SPECULATION_H
#define ARRJIT_LIB_FRONTEND_CORE_SPECULATION_H

#include "Builder.h"

#include "arrjit/Support/Predictions.h"

namespace arrjit::frontend {

class Context;

class Speculation {
public:
  /// Typing starts with the first of these. If one does not suit the program,
  /// Retype is thrown.
  enum class Mode : uint8_t {
    /// A wrong prediction starts the call again, so no effect may precede it.
    Predicted,
    /// Suits a program that has no complex result to show the difference.
    ComplexIfUnseen,
    /// Complex values are an error.
    Real,
    /// For a program that does not type with real numbers.
    Complex,
  };

  struct Retype {
    Mode mode;
  };

  /// Whether the result at this place is typed as real. `isReal` says what the
  /// data calls for, and is asked only if a check needs it.
  bool predictReal(Context &c, const std::function<Expr()> &isReal);

  /// Predicts a condition that decides a type, at first as true. Gives nothing
  /// where the call could not start again. It asks only to check.
  std::optional<bool> predict(Context &c, const std::function<Expr()> &holds);

  /// To be called when the program has been typed.
  void finish(bool hasComplexResult) const;
  /// To be called when it could not be. Returns if no other mode would help.
  void giveUp() const;

  Mode mode = Mode::Predicted;
  /// Null for code that has no other variant to turn to.
  const Predictions *predictions = nullptr;
  /// Whether `eig` is among the functions that predict.
  bool realEigenvalues = false;
  /// What the caller could see twice: stores into these, and impure calls.
  std::vector<Buffer> arguments;
  bool hasImpureCalls = false;
  /// How many run-time loops are around the code that is being written.
  unsigned loopDepth = 0;

private:
  bool hasEffects() const;

  /// How often each place has been written out, outside run-time loops.
  std::map<std::string, unsigned> visits;
  /// Tells apart the predictions of one place.
  unsigned predicted = 0;
  bool hasAssumedReal = false;
  bool hasCheckInLoop = false;
};

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_SPECULATION_H
