// Names and numbers in the command's arguments.

#ifndef ARRJIT_TOOLS_ARRJIT_STRINGS_H
#define ARRJIT_TOOLS_ARRJIT_STRINGS_H

#include <charconv>
#include <optional>
#include <string_view>

namespace arrjit::cli {

std::string_view trim(std::string_view text);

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

#endif // ARRJIT_TOOLS_ARRJIT_STRINGS_H
