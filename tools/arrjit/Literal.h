// Just enough of Python's literal syntax to take one apart.

#ifndef ARRJIT_TOOLS_ARRJIT_LITERAL_H
#define ARRJIT_TOOLS_ARRJIT_LITERAL_H

#include <charconv>
#include <optional>
#include <string_view>
#include <vector>

namespace arrjit::cli {

std::string_view trim(std::string_view text);

/// Splits at each `separator` that is outside brackets and quotes, and trims
/// the parts. A separator at the end adds no part.
std::vector<std::string_view> splitOutsideBrackets(std::string_view text,
                                                   char separator);

/// What lies between `open` at the start of `text` and `close` at its end.
std::optional<std::string_view> enclosedBy(std::string_view text, char open,
                                           char close);
/// What lies between single or double quotes.
std::optional<std::string_view> unquote(std::string_view text);

bool isIdentifier(std::string_view text);

/// The number that is the whole of `text`, if it fits in a T.
template <typename T> std::optional<T> parseNumber(std::string_view text) {
  T number = 0;
  const char *end = text.data() + text.size();
  auto [last, error] = std::from_chars(text.data(), end, number);
  if (last != end || error != std::errc())
    return std::nullopt;
  return number;
}

} // namespace arrjit::cli

#endif // ARRJIT_TOOLS_ARRJIT_LITERAL_H
