#include "Speculation.h"
#include "Context.h"
#include "Stores.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {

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
  SourceLocation where = c.builder.where().location();
  std::string place = where.file + ":" + std::to_string(where.line) + ":" +
                      std::to_string(where.column);
  // A helper's first few calls predict apart. Each one doubles the variants.
  constexpr unsigned mostApart = 4;
  unsigned &visit = visits[place];
  place += " #" + std::to_string(visit);
  if (loopDepth == 0 && visit + 1 < mostApart)
    ++visit;
  auto found = predictions->find(place);
  Prediction prediction =
      found == predictions->end() ? Prediction::Real : found->second;
  if (prediction == Prediction::Both)
    throw Retype{Mode::ComplexIfUnseen};

  bool expectsReal = prediction == Prediction::Real;
  c.require(expectsReal ? isReal() : negate(isReal()),
            {ErrorKind::Internal, std::string(misprediction) + escaped(place)});
  hasCheckInLoop |= loopDepth > 0;
  hasAssumedReal |= expectsReal;
  return expectsReal;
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
