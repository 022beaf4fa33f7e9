// A recursive-descent parser with one token of lookahead.

#ifndef ARRJIT_FRONTEND_PARSER_PARSER_H
#define ARRJIT_FRONTEND_PARSER_PARSER_H

#include "Lexer.h"

namespace arrjit::parser {

/// Python's, loosest first.
enum class Precedence : uint8_t {
  None,
  Or,
  And,
  Not,
  Compare,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Sum,
  Product,
  Prefix,
  Power,
};

Precedence precedenceOf(ast::BinaryOp op);

/// The operator spelled `text`, among those up to `last`.
template <typename Op>
std::optional<Op> findOp(std::string_view text, Op last) {
  for (int op = 0; op <= static_cast<int>(last); ++op)
    if (ast::spelling(static_cast<Op>(op)) == text)
      return static_cast<Op>(op);
  return std::nullopt;
}

class Parser {
public:
  Parser(Lexer tokens, ast::Arena &arena)
      : lexer(std::move(tokens)), arena(arena), token(lexer.next()) {}

  // Each takes the whole text.
  ast::Block parseModule();
  const ast::Expression *parseLoneExpression();
  ast::Parameter parseLoneParameter();
  /// `className` is of the class around it, if any.
  const ast::Function *parseLoneFunction(std::string className);

private:
  using Rule = const ast::Expression *(Parser::*)();

  /// One level of the parser's own recursion.
  class Nesting {
  public:
    explicit Nesting(Parser &parser);
    Nesting(const Nesting &) = delete;
    Nesting &operator=(const Nesting &) = delete;
    ~Nesting() { --depth; }

  private:
    unsigned &depth;
  };

  // Parser.cpp
  bool at(std::string_view symbol) const {
    return token.kind == TokenKind::Symbol && token.text == symbol;
  }
  ast::Position advance();
  bool accept(std::string_view symbol);
  bool accept(TokenKind kind);
  void expect(std::string_view symbol);
  /// In a class, a private name such as `__size` gets the class's before it.
  std::string expectName();
  void expectEnd();
  [[noreturn]] void failExpected(std::string_view what) const;

  /// Not inlined, to keep nodes out of the frames that recurse.
  template <typename Form>
  [[gnu::noinline]] const ast::Expression *make(ast::Position position,
                                                Form form) {
    return &arena.expressions.emplace_back(
        ast::Expression{{position, std::move(form)}});
  }
  template <typename Form>
  [[gnu::noinline]] void append(ast::Block &block, ast::Position position,
                                Form form) {
    block.push_back(&arena.statements.emplace_back(
        ast::Statement{{position, std::move(form)}}));
  }

  // Expressions.cpp
  bool atExpression() const;
  Precedence operatorPrecedence() const;
  const ast::Expression *parseTuple(Rule item);
  const ast::Expression *parseItem();
  const ast::Expression *parseTargetItem();
  const ast::Expression *parseExpression();
  const ast::Expression *parseLambda();
  const ast::Expression *parseOperators(Precedence loosest);
  const ast::Expression *parseComparison(const ast::Expression *first);
  const ast::Expression *parsePrefix(Precedence loosest);
  const ast::Expression *parseSuffixes(const ast::Expression *object);
  const ast::Expression *parseCall(const ast::Expression *callee);
  const ast::Expression *parseIndex();
  const ast::Expression *parseBrackets(bool isList);
  const ast::Expression *parseComprehension(const ast::Expression *element,
                                            bool isList);
  [[gnu::noinline]] const ast::Expression *parseAtom();
  const ast::Expression *parseBraces();
  const ast::Expression *parseYield();

  // Strings.cpp
  const ast::Expression *parseStrings();
  bool parseFields(std::string_view rest, ast::Formatted &string);
  std::optional<std::string_view> parseField(std::string_view rest,
                                             ast::Formatted &string);

  // Statements.cpp
  void parseStatement(ast::Block &block);
  void parseLine(ast::Block &block);
  void parseSimpleStatement(ast::Block &block);
  void parseAssignment(ast::Block &block);
  void parseAssert(ast::Block &block);
  void parseRaise(ast::Block &block);
  void parseDel(ast::Block &block);
  void parseDeclaration();
  void parseYieldStatement(ast::Block &block, ast::Position position);
  void parseTry(ast::Block &block);
  void parseWith(ast::Block &block);
  void parseImport(ast::Block &block);
  void parseFromImport(ast::Block &block);
  std::vector<std::string> parsePath();
  void parseIf(ast::Block &block);
  void parseLoop(ast::Block &block);
  ast::Block parseBlock();
  const ast::Expression *parseTarget();

  // Definitions.cpp
  void parseDefinition(ast::Block &block);
  void parseBody(ast::Function &definition, bool isFunction);
  std::vector<ast::Parameter> parseParameters(std::string_view closer);
  ast::Parameter parseParameter(bool annotated);
  const ast::Expression *parseAnnotation();

  Lexer lexer;
  ast::Arena &arena;
  Token token;
  unsigned depth = 0;
  /// The innermost around this place, and the name of the innermost class.
  ast::Function *function = nullptr;
  std::string owner;
  /// Inside a loop, its `break` statements so far.
  std::optional<std::vector<ast::Statement *>> breaks;
};

} // namespace arrjit::parser

#endif // ARRJIT_FRONTEND_PARSER_PARSER_H
