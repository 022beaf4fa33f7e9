// NumPy gives a few results a real dtype if their values are real. A variant
// predicts which it will be, and checks. If it was wrong, the call starts again
// with another variant.

#ifndef ARRJIT_SUPPORT_PREDICTIONS_H
#define ARRJIT_SUPPORT_PREDICTIONS_H

#include <cstdint>
#include <map>
#include <string>

namespace arrjit {

/// One place may be reached with both kinds of values, as in a loop. The call
/// then uses complex numbers if no result shows that, and is otherwise refused.
enum class Prediction : uint8_t { Real, Complex, Both };

/// By the place in the program. One that is missing is predicted to be real.
using Predictions = std::map<std::string, Prediction>;

/// Starts the internal error of a failed check. The place follows.
constexpr std::string_view misprediction = "a dtype was mispredicted at ";

} // namespace arrjit

#endif // ARRJIT_SUPPORT_PREDICTIONS_H
