#include "arrjit/Support/Error.h"

#include <algorithm>
#include <array>

namespace arrjit {
namespace {

constexpr auto kindNames = std::to_array<std::string_view>({"syntax",
                                                            "name",
                                                            "type",
                                                            "value",
                                                            "index",
                                                            "axis",
                                                            "attribute",
                                                            "overflow",
                                                            "zero_division",
                                                            "recursion",
                                                            "not_implemented",
                                                            "memory",
                                                            "file",
                                                            "assertion",
                                                            "limit",
                                                            "link",
                                                            "unavailable",
                                                            "device",
                                                            "internal",
                                                            "cancelled",
                                                            "timeout"});
static_assert(kindNames.size() == static_cast<size_t>(ErrorKind::Timeout) + 1);

/// How many characters of a long line are shown on each side of the caret.
constexpr size_t shownAroundCaret = 80;

bool startsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

/// The line, and under it a caret at the `target`th character.
std::string underline(std::string_view line, size_t target) {
  size_t first = target > shownAroundCaret ? target - shownAroundCaret : 0;
  std::string shown = first ? "..." : "";
  std::string caret(shown.size(), ' ');
  size_t characters = 0;
  for (char byte : line) {
    characters += startsCharacter(byte);
    if (characters <= first)
      continue;
    if (characters > target + shownAroundCaret) {
      shown += "...";
      break;
    }
    shown += byte;
    if (startsCharacter(byte) && characters <= target)
      caret += byte == '\t' ? '\t' : ' ';
  }
  return "\n  " + shown + "\n  " + caret + "^";
}

} // namespace

std::string_view errorKindName(ErrorKind kind) {
  return kindNames[static_cast<size_t>(kind)];
}

std::optional<ErrorKind> parseErrorKind(std::string_view name) {
  const auto *found = std::ranges::find(kindNames, name);
  if (found == kindNames.end())
    return std::nullopt;
  return static_cast<ErrorKind>(found - kindNames.begin());
}

std::string Error::format() const {
  if (location.line == 0)
    return message;
  std::string text = location.file + ":" + std::to_string(location.line) + ":" +
                     std::to_string(location.column) + ": " + message;
  if (!sourceLine.empty())
    text += underline(sourceLine, std::max(location.column, 1U) - 1);
  return text;
}

} // namespace arrjit
