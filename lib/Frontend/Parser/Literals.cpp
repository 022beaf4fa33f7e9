// The values of number and string tokens, whatever the locale.

#include "Lexer.h"

#include "arrjit/Support/PythonLiteral.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <memory>

namespace arrjit::parser {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr std::string_view allDigits = "0123456789abcdef";

[[noreturn]] void failNumber(const Token &token) {
  fail(token.position, "invalid number '" + std::string(token.text) + "'");
}

unsigned radixOf(std::string_view text) {
  if (text.size() < 2 || text[0] != '0')
    return 10;
  switch (text[1] | 0x20) {
  case 'x':
    return 16;
  case 'o':
    return 8;
  case 'b':
    return 2;
  default:
    return 10;
  }
}

/// Lower-cases, and drops the prefix and the underscores between digits.
std::string plainDigits(const Token &token, unsigned radix) {
  std::string_view text = token.text.substr(radix == 10 ? 0 : 2);
  auto isDigit = [&](size_t at) {
    return at < text.size() &&
           allDigits.find(static_cast<char>(text[at] | 0x20)) < radix;
  };
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '_')
      plain += static_cast<char>(text[at] | 0x20);
    else if ((at > 0 && !isDigit(at - 1)) || !isDigit(at + 1))
      failNumber(token);
  }
  return plain;
}

ast::Integer integerValue(const Token &token, std::string digits,
                          unsigned radix) {
  if (digits.empty() ||
      digits.find_first_not_of(allDigits.substr(0, radix)) != npos)
    failNumber(token);
  if (radix == 10 && digits[0] == '0' && digits.find_first_not_of('0') != npos)
    fail(token.position, "a decimal integer cannot start with 0: write 0o "
                         "before an octal one");
  if (digits.size() > limits::integerDigits)
    fail(token.position,
         "an integer may have at most " +
             std::to_string(limits::integerDigits) + " digits",
         ErrorKind::Limit);
  return {std::move(digits), radix};
}

/// What a number that is out of a double's range rounds to.
double extremeValue(std::string_view text) {
  size_t mark = std::min(text.find('e'), text.size());
  size_t leading = text.find_first_of("123456789");
  if (leading >= mark)
    return 0;
  std::string_view digits = text.substr(mark);
  double exponent = 0;
  for (char c : digits)
    if (allDigits.find(c) < 10)
      exponent = (exponent * 10) + (c - '0');
  if (digits.starts_with("e-"))
    exponent = -exponent;
  exponent += static_cast<double>(std::min(text.find('.'), mark)) -
              static_cast<double>(leading);
  return exponent > 0 ? std::numeric_limits<double>::infinity() : 0;
}

ast::Float floatValue(const Token &token, std::string_view text) {
  ast::Float number{-1, text.ends_with('j')};
  text.remove_suffix(number.imaginary ? 1 : 0);
  const char *end = std::to_address(text.end());
  auto result =
      std::from_chars(std::to_address(text.begin()), end, number.value);
  if (result.ptr != end || result.ec == std::errc::invalid_argument)
    failNumber(token);
  if (number.value < 0)
    number.value = extremeValue(text);
  return number;
}

} // namespace

ast::Expression numberValue(const Token &token) {
  unsigned radix = radixOf(token.text);
  std::string digits = plainDigits(token, radix);
  if (radix == 10 && digits.find_first_of(".ej") != npos)
    return {{token.position, floatValue(token, digits)}};
  return {{token.position, integerValue(token, std::move(digits), radix)}};
}

std::string stringValue(const Token &token) {
  std::string_view prefix =
      token.text.substr(0, token.text.find_first_of("'\""));

  std::string_view text = token.text.substr(prefix.size());
  size_t quotes = text.size() > 2 && text[0] == text[1] ? 3 : 1;
  text = text.substr(quotes, text.size() - (2 * quotes));
  if (prefix.find_first_of("rR") != npos)
    return std::string(text);
  try {
    return unescape(text);
  } catch (const Error &error) {
    fail(token.position,
         error.message + ": write a path as a raw string, r\"...\"");
  }
}

} // namespace arrjit::parser
