#include "Speculation.h"
#include "Context.h"
#include "DynamicLists.h"
#include "Stores.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {

/// Gives the prediction for this place, if it has one, and checks it.
static std::optional<bool> follow(Context &c, const Predictions &predictions,
                                  const std::string &suffix,
                                  const std::function<Expr()> &holds) {
  std::string place = siteAt(c.builder.where()) + suffix;
  auto found = predictions.find(place);
  Prediction prediction =
      found == predictions.end() ? Prediction::Real : found->second;
  if (prediction == Prediction::Both)
    return std::nullopt;
  bool expected = prediction == Prediction::Real;
  c.require(expected ? holds() : negate(holds()),
            {ErrorKind::Internal, std::string(misprediction) + escaped(place)});
  return expected;
}

bool Speculation::hasEffects() const {
  return hasImpureCalls || llvm::any_of(arguments, [](const Buffer &buffer) {
           return !storesInto(buffer).empty();
         });
}

bool Speculation::predictReal(Context &c, const std::function<Expr()> &isReal) {
  if (!predictions || mode == Mode::ComplexIfUnseen || mode == Mode::Complex)
    return false;
  if (mode == Mode::Real) {
    c.require(
        isReal(),
        {ErrorKind::NotImplemented,
         "these values need a complex dtype, but the call stores into "
         "its arguments, or meets real ones at this line too: give eig(), "
         "eigvals() or roots() a complex argument"});
    return hasAssumedReal = true;
  }
  if (hasEffects())
    throw Retype{Mode::ComplexIfUnseen};
  // A helper's first few calls predict apart. Each one doubles the variants.
  constexpr unsigned mostApart = 4;
  unsigned &visit = visits[siteAt(c.builder.where())];
  std::optional<bool> expectsReal =
      follow(c, *predictions, " #" + std::to_string(visit), isReal);
  if (!expectsReal)
    throw Retype{Mode::ComplexIfUnseen};
  if (loopDepth == 0 && visit + 1 < mostApart)
    ++visit;
  hasCheckInLoop |= loopDepth > 0;
  hasAssumedReal |= *expectsReal;
  return *expectsReal;
}

std::optional<bool> Speculation::predict(Context &c,
                                         const std::function<Expr()> &holds) {
  if (!predictions || loopDepth > 0 || hasEffects())
    return std::nullopt;
  Expr condition = holds();
  if (std::optional<bool> known = c.env.decide(condition))
    return known;
  return follow(c, *predictions, ":" + std::to_string(predicted++),
                [&] { return condition; });
}

void Speculation::finish(bool hasComplexResult) const {
  // A later statement of a loop comes before its next check.
  if (hasCheckInLoop && hasEffects())
    throw Retype{Mode::ComplexIfUnseen};
  if (mode == Mode::ComplexIfUnseen && hasComplexResult)
    throw Retype{Mode::Real};
}

void Speculation::giveUp() const {
  if (mode == Mode::ComplexIfUnseen)
    throw Retype{Mode::Real};
  if (hasAssumedReal)
    throw Retype{Mode::Complex};
}

} // namespace arrjit::frontend
