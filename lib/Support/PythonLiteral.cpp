#include "arrjit/Support/PythonLiteral.h"
#include "arrjit/Support/Error.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <locale>

namespace arrjit {
namespace {

using Kind = PythonLiteral::Kind;
constexpr size_t npos = std::string_view::npos;

/// Bounds the recursion of everything that walks a type. The deepest record
/// takes up to three brackets for each of its 32 levels.
constexpr unsigned maxNesting = 100;

[[noreturn]] void malformed(const std::string &why) {
  throw Error(ErrorKind::Syntax, why);
}

/// Whether all of `digits` is a number.
bool readCode(std::string_view digits, int radix, uint32_t &code) {
  const char *end = std::to_address(digits.end());
  auto result =
      std::from_chars(std::to_address(digits.begin()), end, code, radix);
  return result.ptr == end && result.ec == std::errc();
}

/// Appends the escape that starts `text`, after its backslash, and says how
/// long it was.
size_t appendEscape(std::string_view text, std::string &value) {
  constexpr std::string_view letters = "\\'\"abfnrtv";
  constexpr std::string_view meanings = "\\'\"\a\b\f\n\r\t\v";
  if (text[0] == '\n')
    return 1;
  if (size_t letter = letters.find(text[0]); letter != npos) {
    value += meanings[letter];
    return 1;
  }
  uint32_t code = 0;
  if (size_t form = std::string_view("xuU").find(text[0]); form != npos) {
    size_t length = size_t{2} << form;
    if (text.size() <= length || !readCode(text.substr(1, length), 16, code))
      malformed(std::string("invalid \\") + text[0] + " escape");
    value += toUTF8(code);
    return length + 1;
  }
  std::string_view octal = text.substr(0, 3);
  octal = octal.substr(0, octal.find_first_not_of("01234567"));
  value += toUTF8(readCode(octal, 8, code) ? code : '\\');
  return octal.size();
}

class Reader {
public:
  explicit Reader(std::string_view text) : rest(text) {}

  PythonLiteral readAll() {
    PythonLiteral literal = read(0);
    if (peek() != '\0' || !rest.empty())
      malformed("there is text after its end");
    return literal;
  }

private:
  char peek() {
    rest.remove_prefix(
        std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
    return rest.empty() ? '\0' : rest.front();
  }

  char take() {
    if (rest.empty())
      malformed("it ends too soon");
    char next = rest.front();
    rest.remove_prefix(1);
    return next;
  }

  PythonLiteral read(unsigned depth) {
    peek();
    std::string_view start = rest;
    PythonLiteral literal = readValue(depth);
    literal.source = start.substr(0, start.size() - rest.size());
    return literal;
  }

  PythonLiteral readValue(unsigned depth) {
    if (depth > maxNesting)
      throw Error(ErrorKind::Limit, "a literal's brackets may nest " +
                                        std::to_string(maxNesting) + " deep");
    switch (peek()) {
    case '(':
      return readItems(Kind::Tuple, ')', depth);
    case '[':
      return readItems(Kind::List, ']', depth);
    case '{':
      return readItems(Kind::Dict, '}', depth);
    case '\'':
    case '"':
      return {Kind::String, readString()};
    default:
      return readAtom();
    }
  }

  PythonLiteral readItems(Kind kind, char close, unsigned depth) {
    PythonLiteral literal{kind};
    take();
    while (peek() != close) {
      literal.items.push_back(read(depth + 1));
      bool isKey = kind == Kind::Dict && literal.items.size() % 2;
      char separator = isKey ? ':' : ',';
      if (peek() == separator)
        take();
      else if (isKey || peek() != close)
        malformed(std::string("expected '") + separator + "'");
    }
    take();
    return literal;
  }

  PythonLiteral readAtom() {
    for (std::string_view word : {"None", "True", "False"})
      if (rest.starts_with(word)) {
        rest.remove_prefix(word.size());
        return {Kind::Word, std::string(word)};
      }
    PythonLiteral literal{Kind::Integer};
    auto [end, status] =
        std::from_chars(rest.data(), rest.data() + rest.size(), literal.number);
    if (status != std::errc())
      malformed("expected a string, an integer or a bracket");
    rest.remove_prefix(end - rest.data());
    // Python 2 wrote long integers with a suffix.
    if (rest.starts_with('L'))
      take();
    return literal;
  }

  std::string readString() {
    char quote = take();
    std::string_view body = rest;
    for (char next = take(); next != quote; next = take())
      if (next == '\\')
        take();
    return unescape(body.substr(0, body.size() - rest.size() - 1));
  }

  std::string_view rest;
};

} // namespace

PythonLiteral PythonLiteral::parse(std::string_view text) {
  return Reader(text).readAll();
}

const std::string &PythonLiteral::string() const {
  if (kind != Kind::String)
    malformed("expected a string");
  return text;
}

int64_t PythonLiteral::integer() const {
  if (kind != Kind::Integer)
    malformed("expected an integer");
  return number;
}

const PythonLiteral *PythonLiteral::find(std::string_view key) const {
  for (size_t i = 0; i + 1 < items.size(); i += 2)
    if (items[i].text == key)
      return &items[i + 1];
  return nullptr;
}

std::string unescape(std::string_view body) {
  std::string value;
  for (size_t at = 0; at < body.size(); ++at) {
    if (body[at] == '\\' && at + 1 < body.size())
      at += appendEscape(body.substr(at + 1), value);
    else
      value += body[at];
  }
  return value;
}

/// By the standard library's codec, since the runtime links no LLVM.
std::string toUTF8(char32_t code) {
  struct Codec : std::codecvt<char32_t, char8_t, std::mbstate_t> {};
  std::mbstate_t state{};
  std::array<char8_t, 4> bytes{};
  const char32_t *read = nullptr;
  char8_t *end = nullptr;
  if (Codec().out(state, &code, &code + 1, read, bytes.data(),
                  bytes.data() + bytes.size(), end) != Codec::ok)
    malformed("invalid escape, which names no character");
  return {bytes.data(), end};
}

} // namespace arrjit
