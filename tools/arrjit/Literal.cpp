#include "Literal.h"

#include <algorithm>

namespace arrjit::cli {

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string_view> splitOutsideBrackets(std::string_view text,
                                                   char separator) {
  std::vector<std::string_view> parts;
  size_t start = 0;
  int depth = 0;
  char openQuote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    char next = text[at];
    if (openQuote) {
      at += next == '\\';
      openQuote = next == openQuote ? 0 : openQuote;
    } else if (next == '\'' || next == '"') {
      openQuote = next;
    } else if (next == '(' || next == '[' || next == '{') {
      ++depth;
    } else if (next == ')' || next == ']' || next == '}') {
      --depth;
    } else if (next == separator && depth == 0) {
      parts.push_back(trim(text.substr(start, at - start)));
      start = at + 1;
    }
  }
  if (std::string_view last = trim(text.substr(start)); !last.empty())
    parts.push_back(last);
  return parts;
}

std::optional<std::string_view> enclosedBy(std::string_view text, char open,
                                           char close) {
  if (text.size() < 2 || text.front() != open || text.back() != close)
    return std::nullopt;
  return text.substr(1, text.size() - 2);
}

std::optional<std::string_view> unquote(std::string_view text) {
  auto inside = enclosedBy(text, '\'', '\'');
  return inside ? inside : enclosedBy(text, '"', '"');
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
