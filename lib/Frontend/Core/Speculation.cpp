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
  if (!predictions)
    return false;
  SourceLocation where = c.builder.where().location();
  std::string place = where.file + ":" + std::to_string(where.line) + ":" +
                      std::to_string(where.column);
  auto found = predictions->find(place);
  Prediction prediction =
      found == predictions->end() ? Prediction::Real : found->second;
  if (prediction == Prediction::Both)
    return false;

  Message message{ErrorKind::Internal,
                  std::string(misprediction) + escaped(place)};
  if (hasEffects() || (loopDepth > 0 && !mayRestartInLoops))
    message = {ErrorKind::NotImplemented,
               "these values call for another dtype than was compiled, and a "
               "call that has stored into its arguments cannot start again: "
               "give eig(), eigvals() or roots() a complex argument"};
  else
    hasCheckInLoop |= loopDepth > 0;
  bool expectsReal = prediction == Prediction::Real;
  c.require(expectsReal ? isReal() : negate(isReal()), message);
  return expectsReal;
}

} // namespace arrjit::frontend
