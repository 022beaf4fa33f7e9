#include "Lexer.h"

#include "Encoding.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

namespace arrjit::parser {
namespace {

constexpr auto keywords = std::to_array<std::string_view>(
    {"False",  "None",   "True",    "and",      "as",       "assert", "async",
     "await",  "break",  "class",   "continue", "def",      "del",    "elif",
     "else",   "except", "finally", "for",      "from",     "global", "if",
     "import", "in",     "is",      "lambda",   "nonlocal", "not",    "or",
     "pass",   "raise",  "return",  "try",      "while",    "with",   "yield"});

// Longest first.
constexpr auto longSymbols = std::to_array<std::string_view>(
    {"**=", "//=", "<<=", ">>=", "...", "**", "//", "<<", ">>",
     "<=",  ">=",  "==",  "!=",  "->",  ":=", "+=", "-=", "*=",
     "/=",  "%=",  "&=",  "|=",  "^=",  "@=", "&&", "||"});
constexpr std::string_view shortSymbols = "+-*/%@&|^~<>=.,:;()[]{}!";
constexpr std::string_view openers = "([{";
constexpr std::string_view closers = ")]}";

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool isQuote(char c) { return c == '"' || c == '\''; }
bool isBlank(char c) { return c == ' ' || c == '\t' || c == '\f'; }

bool isStringPrefix(std::string_view word) {
  return word.size() <= 2 &&
         word.find_first_not_of("rRuUfFbB") == std::string_view::npos;
}

} // namespace

void fail(ast::Position position, std::string_view message, ErrorKind kind) {
  throw Error(kind, std::string(message), position.location());
}

Lexer::Lexer(std::string_view text, std::string file, ast::Arena &arena,
             std::vector<Program::Section> &sections)
    : text(text), arena(arena), sections(sections),
      position{&arena.files.emplace_back(std::move(file)), 1, 1} {
  sections.push_back({position.file, 1, 0});
}

char Lexer::peek(size_t ahead) const {
  return offset + ahead < text.size() ? text[offset + ahead] : '\n';
}

void Lexer::advance(size_t bytes) {
  for (; bytes > 0 && offset < text.size(); --bytes) {
    char c = text[offset++];
    if (c == '\n') {
      ++position.line;
      position.column = 1;
    } else if ((c & 0xC0) != 0x80) {
      ++position.column;
    }
  }
}

Token Lexer::take(TokenKind kind, size_t bytes) {
  Token token{kind, text.substr(offset, bytes), position};
  advance(bytes);
  return token;
}

Token Lexer::next() {
  if (atLineStart)
    startLine();
  if (owedLevels != 0) {
    bool deeper = owedLevels > 0;
    owedLevels += deeper ? -1 : 1;
    return take(deeper ? TokenKind::Indent : TokenKind::Dedent, 0);
  }
  skipBlanks();
  if (offset == text.size())
    return finish();
  char c = peek();
  if (c == '\n') {
    atLineStart = true;
    return take(TokenKind::Newline, 1);
  }
  if (isDigit(c) || (c == '.' && isDigit(peek(1))))
    return readNumber();
  if (isQuote(c))
    return readString(0);
  return readWord();
}

Token Lexer::finish() {
  if (!brackets.empty())
    fail(brackets.back().position,
         "'" + std::string(brackets.back().text) + "' was never closed");
  bool lineIsOpen = !std::exchange(atLineStart, true);
  return take(lineIsOpen ? TokenKind::Newline : TokenKind::End, 0);
}

//===----------------------------------------------------------------------===//
// Lines and indentation
//===----------------------------------------------------------------------===//

void Lexer::startLine() {
  while (offset < text.size()) {
    if (readLineDirective())
      continue;
    Indentation indentation;
    for (; isBlank(peek()); advance()) {
      indentation.wide += peek() == '\t' ? 8 - (indentation.wide % 8) : 1;
      ++indentation.narrow;
      if (peek() == '\f')
        indentation = {};
    }
    skipComment();
    if (peek() != '\n') {
      atLineStart = false;
      indentTo(indentation);
      return;
    }
    advance();
  }
  for (; levels.size() > 1; levels.pop_back())
    --owedLevels;
}

void Lexer::indentTo(Indentation indentation) {
  for (; levels.size() > 1 && indentation.wide < levels.back().wide;
       levels.pop_back())
    --owedLevels;
  // The top level may be indented.
  if (levels.empty() || indentation.wide < levels.back().wide)
    levels = {indentation};

  Indentation outer = levels.back();
  bool deeper = indentation.wide > outer.wide;
  if (deeper && owedLevels < 0)
    fail(position, "this line's indentation matches no outer block");
  if (deeper ? indentation.narrow <= outer.narrow
             : indentation.narrow != outer.narrow)
    fail(position, "inconsistent use of tabs and spaces in indentation");
  if (deeper) {
    levels.push_back(indentation);
    owedLevels = 1;
  }
}

void Lexer::skipComment() {
  if (peek() == '#')
    while (peek() != '\n')
      advance();
}

bool Lexer::readLineDirective() {
  constexpr std::string_view prefix = "#line ";
  if (isPart || !text.substr(offset).starts_with(prefix))
    return false;
  std::string_view line = text.substr(offset, text.find('\n', offset) - offset);
  uint32_t number = 0;
  const char *end =
      std::from_chars(std::to_address(line.begin() + prefix.size()),
                      std::to_address(line.end()), number)
          .ptr;
  std::string_view quoted(end, std::to_address(line.end()));
  if (number == 0 || quoted.size() < 3 || !quoted.starts_with(" \"") ||
      !quoted.ends_with('"'))
    return false;
  advance(line.size() + 1);
  position = {&arena.files.emplace_back(quoted.substr(2, quoted.size() - 3)),
              number, 1};
  sections.push_back({position.file, number, offset});

  return true;
}

void Lexer::skipBlanks() {
  while (offset < text.size()) {
    skipComment();
    if (isBlank(peek()) ||
        (peek() == '\n' && (isBracketed || !brackets.empty()))) {
      advance();
    } else if (peek() == '\\') {
      size_t length = 1;
      while (isBlank(peek(length)))
        ++length;
      if (peek(length) != '\n')
        fail(position, "a backslash that continues a line must end it");
      advance(length + 1);
    } else {
      return;
    }
  }
}

//===----------------------------------------------------------------------===//
// Tokens
//===----------------------------------------------------------------------===//

Token Lexer::readWord() {
  size_t length = 0;
  while (offset + length < text.size()) {
    auto character = firstCharacter(text.substr(offset + length));
    if (!character) {
      advance(length);
      fail(position, "this text is not valid UTF-8: save the file as UTF-8");
    }
    if (!isNameCharacter(character->code)) {
      if (length == 0 && shortSymbols.find(peek()) == std::string_view::npos)
        fail(position, describeStray(character->code));
      break;
    }
    length += character->bytes;
  }
  if (length == 0)
    return readSymbol();
  std::string_view word = text.substr(offset, length);
  if (isQuote(peek(length)) && isStringPrefix(word))
    return readString(length);
  bool isKeyword = std::ranges::binary_search(keywords, word);
  return take(isKeyword ? TokenKind::Symbol : TokenKind::Name, length);
}

// Takes all that looks like part of the number, for numberValue() to judge.
Token Lexer::readNumber() {
  bool isHex = peek() == '0' && (peek(1) | 0x20) == 'x';
  size_t length = 1;
  for (;; ++length) {
    auto c = static_cast<unsigned char>(peek(length));
    bool isSign =
        (c == '+' || c == '-') && !isHex && (peek(length - 1) | 0x20) == 'e';
    if (!isSign && c != '.' && (c >= 0x80 || !isNameCharacter(c)))
      return take(TokenKind::Number, length);
  }
}

Token Lexer::readString(size_t prefix) {
  char quote = peek(prefix);
  bool isLong = peek(prefix + 1) == quote && peek(prefix + 2) == quote;
  std::string delimiter(isLong ? 3 : 1, quote);
  for (size_t at = offset + prefix + delimiter.size();
       at < text.size() && (isLong || text[at] != '\n');
       at += text[at] == '\\' ? 2 : 1)
    if (text.substr(at).starts_with(delimiter))
      return take(TokenKind::String, at + delimiter.size() - offset);
  fail(position, "this string is never closed");
}

Token Lexer::readSymbol() {
  for (std::string_view symbol : longSymbols)
    if (text.substr(offset).starts_with(symbol))
      return take(TokenKind::Symbol, symbol.size());
  Token token = take(TokenKind::Symbol, 1);
  matchBracket(token);
  return token;
}

void Lexer::matchBracket(const Token &token) {
  if (openers.find(token.text) != std::string_view::npos)
    brackets.push_back(token);
  size_t kind = closers.find(token.text);
  if (kind == std::string_view::npos)
    return;
  std::string closer = "'" + std::string(token.text) + "'";
  if (brackets.empty())
    fail(token.position, "unmatched " + closer);
  const Token &opener = brackets.back();
  if (opener.text[0] != openers[kind])
    fail(token.position, closer + " does not match the '" +
                             std::string(opener.text) + "' on line " +
                             std::to_string(opener.position.line));
  brackets.pop_back();
}

} // namespace arrjit::parser
