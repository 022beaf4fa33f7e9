// The parser's entry points, and how it takes tokens and reports what it found.

#include "Parser.h"

#include <array>

namespace arrjit::parser {
namespace {

struct Refusal {
  std::string_view symbol;
  std::string_view message;
};

// Tokens that no rule takes, from the rest of Python and from C.
constexpr auto refusals = std::to_array<Refusal>({
    {"async", "'async' is not supported"},
    {"await", "'await' is not supported"},
    {"&&", "'&&' is not an operator: write 'and', or '&' for arrays"},
    {"||", "'||' is not an operator: write 'or', or '|' for arrays"},
    {"!", "'!' is not an operator: write 'not', or '~' for arrays"},
});

std::string describe(const Token &token) {
  switch (token.kind) {
  case TokenKind::String:
    return "a string";
  case TokenKind::Newline:
    return "the end of the line";
  case TokenKind::Indent:
    return "an indented line";
  case TokenKind::Dedent:
    return "the end of the block";
  case TokenKind::End:
    return "the end of the text";
  default:
    return "'" + std::string(token.text) + "'";
  }
}

} // namespace

Parser::Nesting::Nesting(Parser &parser) : depth(parser.depth) {
  if (++depth > limits::nesting)
    fail(parser.token.position,
         "the text is nested too deeply: the limit is " +
             std::to_string(limits::nesting) + " levels",
         ErrorKind::Limit);
}

ast::Block Parser::parseModule() {
  ast::Block block;
  while (token.kind != TokenKind::End)
    parseStatement(block);
  return block;
}

const ast::Expression *Parser::parseLoneExpression() {
  const ast::Expression *expression = parseTuple(&Parser::parseItem);
  expectEnd();
  return expression;
}

ast::Parameter Parser::parseLoneParameter() {
  ast::Parameter parameter = parseParameter(/*annotated=*/true);
  expectEnd();
  return parameter;
}

ast::Position Parser::advance() {
  ast::Position position = token.position;
  token = lexer.next();
  return position;
}

bool Parser::accept(std::string_view symbol) {
  return at(symbol) && accept(TokenKind::Symbol);
}

bool Parser::accept(TokenKind kind) {
  if (token.kind != kind)
    return false;
  advance();
  return true;
}

void Parser::expect(std::string_view symbol) {
  if (!accept(symbol))
    failExpected("'" + std::string(symbol) + "'");
}

std::string Parser::expectName() {
  std::string name(token.text);
  if (!accept(TokenKind::Name))
    failExpected("a name");
  size_t start = owner.find_first_not_of('_');
  bool isPrivate = name.starts_with("__") && !name.ends_with("__");
  return isPrivate && start != std::string::npos
             ? "_" + owner.substr(start) + name
             : name;
}

void Parser::expectEnd() {
  accept(TokenKind::Newline);
  if (token.kind != TokenKind::End)
    failExpected("nothing after the expression");
}

void Parser::failExpected(std::string_view what) const {
  for (const Refusal &refusal : refusals)
    if (at(refusal.symbol))
      fail(token.position, refusal.message);
  fail(token.position,
       "expected " + std::string(what) + ", but found " + describe(token));
}

} // namespace arrjit::parser
