// Text as editors save it.

#ifndef ARRJIT_FRONTEND_PARSER_ENCODING_H
#define ARRJIT_FRONTEND_PARSER_ENCODING_H

#include <optional>
#include <string>
#include <string_view>

namespace arrjit::parser {

/// Gives UTF-8 with no byte-order mark and "\n" for every kind of line end.
/// Throws an Error for UTF-16 that is not valid.
std::string normalizeText(std::string_view bytes);

struct Character {
  char32_t code;
  size_t bytes;
};

/// The first character of nonempty text, unless it is not valid UTF-8.
std::optional<Character> firstCharacter(std::string_view text);

bool isNameCharacter(char32_t code);

/// Says what a character that cannot start a token is, and what to type.
std::string describeStray(char32_t code);

} // namespace arrjit::parser

#endif // ARRJIT_FRONTEND_PARSER_ENCODING_H
