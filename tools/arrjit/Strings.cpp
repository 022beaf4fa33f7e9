#include "Strings.h"

#include <algorithm>

namespace arrjit::cli {

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

bool isIdentifier(std::string_view text) {
  auto isDigit = [](char next) { return next >= '0' && next <= '9'; };
  // Bytes above 127 belong to letters outside ASCII.
  auto isPart = [&](char next) {
    return isDigit(next) || next == '_' || (next >= 'a' && next <= 'z') ||
           (next >= 'A' && next <= 'Z') || (next & 0x80);
  };
  return !text.empty() && !isDigit(text.front()) &&
         std::all_of(text.begin(), text.end(), isPart);
}

} // namespace arrjit::cli
