// Python's tokens, read on demand.

#ifndef ARRJIT_LIB_FRONTEND_PARSER_LEXER_H
#define ARRJIT_LIB_FRONTEND_PARSER_LEXER_H

#include "arrjit/Frontend/Parser/Program.h"

namespace arrjit::parser {

enum class TokenKind : uint8_t {
  Name,
  Symbol, ///< Punctuation, an operator or a keyword.
  Number,
  String,
  Newline,
  Indent,
  Dedent,
  End,
};

struct Token {
  TokenKind kind = TokenKind::End;
  std::string_view text;
  ast::Position position;
};

[[noreturn]] void fail(ast::Position position, std::string_view message,
                       ErrorKind kind = ErrorKind::Syntax);

class Lexer {
public:
  /// Appends to `sections` as it meets `#line` comments.
  Lexer(std::string_view text, std::string file, ast::Arena &arena,
        std::vector<Program::Section> &sections);

  /// For a part of a file, which heeds no `#line`. Inside brackets, lines are
  /// one.
  Lexer(std::string_view text, ast::Position start, bool isBracketed,
        ast::Arena &arena, std::vector<Program::Section> &sections)
      : text(text), arena(arena), sections(sections), position(start),
        atLineStart(!isBracketed), isPart(true), isBracketed(isBracketed) {}

  Token next();

private:
  /// Measured with a tab stop of 8 and of 1. The two must agree on which of two
  /// lines is deeper, or the meaning would depend on the editor.
  struct Indentation {
    size_t wide = 0;
    size_t narrow = 0;
  };

  char peek(size_t ahead = 0) const;
  void advance(size_t bytes = 1);
  Token take(TokenKind kind, size_t bytes);

  void startLine();
  void indentTo(Indentation indentation);
  void skipComment();
  bool readLineDirective();
  void skipBlanks();

  Token finish();
  Token readWord();
  Token readNumber();
  Token readString(size_t prefix);
  Token readSymbol();
  void matchBracket(const Token &token);

  std::string_view text;
  ast::Arena &arena;
  std::vector<Program::Section> &sections;
  size_t offset = 0;
  ast::Position position;

  bool atLineStart = true;
  bool isPart = false, isBracketed = false;

  std::vector<Indentation> levels;
  /// Tokens owed: positive for an indent, negative for dedents.
  int owedLevels = 0;
  std::vector<Token> brackets;
};

/// The values of tokens. Each throws if its token is malformed.
ast::Expression numberValue(const Token &token);
std::string stringValue(const Token &token);

} // namespace arrjit::parser

#endif // ARRJIT_LIB_FRONTEND_PARSER_LEXER_H
