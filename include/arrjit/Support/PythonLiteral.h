// Python's literals, as NumPy writes them in dtypes and .npy headers.

#ifndef ARRJIT_SUPPORT_PYTHONLITERAL_H
#define ARRJIT_SUPPORT_PYTHONLITERAL_H

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace arrjit {

struct PythonLiteral {
  /// A Word is None, True or False.
  enum class Kind : uint8_t { String, Integer, Tuple, List, Dict, Word };

  /// Throws a Syntax error, or a Limit error for deep brackets.
  static PythonLiteral parse(std::string_view text);

  bool isSequence() const { return kind == Kind::Tuple || kind == Kind::List; }
  /// These two throw a Syntax error for another kind.
  const std::string &string() const;
  int64_t integer() const;
  /// A dictionary's value, or null.
  const PythonLiteral *find(std::string_view key) const;

  Kind kind = Kind::Word;
  /// A string's value, or a word.
  std::string text;
  int64_t number = 0;
  /// A dictionary's keys and values alternate.
  std::vector<PythonLiteral> items;
  /// The part of the parsed text that it came from.
  std::string_view source;
};

/// The value of a string that is not raw, given what is between its quotes.
/// Throws a Syntax error for a bad escape.
std::string unescape(std::string_view body);

/// Throws a Syntax error if `code` is no character.
std::string toUTF8(char32_t code);

} // namespace arrjit

#endif // ARRJIT_SUPPORT_PYTHONLITERAL_H
