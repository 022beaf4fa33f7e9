// The text of errors, and Python's formatting of the numbers in it.

#ifndef ARRJIT_SUPPORT_MESSAGES_H
#define ARRJIT_SUPPORT_MESSAGES_H

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace arrjit {

/// Python's `format(number, spec)`. `kind` is 'b' for a bool, 'i' or 'u' for an
/// integer, and 'f' or 's' for a double or a single that `bits` holds as a
/// double. Nothing for a `spec` that it does not know.
std::optional<std::string> formatNumber(char kind, int64_t bits,
                                        std::string_view spec);

/// Fills in a plan's message. Each "{}" stands for the next of `count` values:
/// an integer, unless "{!" with a kind and a spec as above, and "}", precedes
/// it. A value that is not known shows as "?".
std::string
fillMessage(std::string_view text, size_t count,
            const std::function<std::optional<int64_t>(size_t)> &valueAt,
            int64_t reported = 0);

/// A message ends with a line that starts so for each call that led there.
constexpr std::string_view calledFrom = "\n  called from ";

/// Removes those lines from a message, and gives them.
std::string takeCalls(std::string &message);

} // namespace arrjit

#endif // ARRJIT_SUPPORT_MESSAGES_H
