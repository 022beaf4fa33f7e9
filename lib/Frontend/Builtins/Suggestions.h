// "Did you mean", for a name that is not known.

#ifndef ARRJIT_LIB_FRONTEND_BUILTINS_SUGGESTIONS_H
#define ARRJIT_LIB_FRONTEND_BUILTINS_SUGGESTIONS_H

#include <cstdint>
#include <string>
#include <vector>

namespace arrjit::frontend {

/// What counts as a slip of the fingers.
enum class Slips : uint8_t {
  /// The wrong case, or two neighbouring letters in the wrong order.
  Swaps,
  /// Those, or a wrong, missing or extra letter in a name that is long enough
  /// not to be another word for it.
  Any,
};

/// "; did you mean 'sqrt'?", or nothing. Earlier candidates win ties.
std::string suggestion(const std::string &name,
                       const std::vector<std::string> &candidates,
                       Slips slips = Slips::Any);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_BUILTINS_SUGGESTIONS_H
