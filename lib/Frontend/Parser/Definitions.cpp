// The grammar of functions and classes.

#include "Parser.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace arrjit::parser {

using ast::Block;
using ast::Expression;

void Parser::parseBody(ast::Function &definition, bool isFunction) {
  ast::Function *outer =
      std::exchange(function, isFunction ? &definition : nullptr);
  auto outerBreaks = std::exchange(breaks, std::nullopt);
  definition.body = parseBlock();
  function = outer;
  breaks = std::move(outerBreaks);
  if (!isFunction)
    return;
  definition.locals = ast::assignedNames(definition.body);
  std::erase_if(definition.locals, [&](const std::string &name) {
    return std::ranges::count(definition.globals, name) ||
           std::ranges::count(definition.nonlocals, name);
  });
}

void Parser::parseDefinition(Block &block) {
  ast::Function &definition = arena.functions.emplace_back();
  while (accept("@")) {
    definition.decorators.push_back(parseExpression());
    if (!accept(TokenKind::Newline))
      failExpected("the end of the line");
  }
  bool isClass = accept("class");
  if (!isClass)
    expect("def");
  definition.position = token.position;
  definition.name = expectName();
  if (isClass) {
    ast::Class statement{&definition};
    for (bool more = accept("("); more && !accept(")"); accept(","))
      statement.bases.push_back(parseExpression());
    std::string outer = std::exchange(owner, definition.name);
    parseBody(definition, /*isFunction=*/false);
    owner = outer;
    return append(block, definition.position, std::move(statement));
  }
  expect("(");
  definition.parameters = parseParameters(")");
  if (accept("->"))
    definition.returns = parseAnnotation();
  parseBody(definition, /*isFunction=*/true);
  append(block, definition.position, ast::Def{&definition});
}

const ast::Function *Parser::parseLoneFunction(std::string className) {
  owner = std::move(className);
  if (at("lambda")) {
    const Expression *lambda = parseLambda();
    expectEnd();
    return lambda->as<ast::Lambda>()->function;
  }
  if (!at("def"))
    failExpected("'def' or 'lambda'");
  Block block;
  parseDefinition(block);
  expectEnd();
  return block[0]->as<ast::Def>()->function;
}

std::vector<ast::Parameter> Parser::parseParameters(std::string_view closer) {
  std::vector<ast::Parameter> parameters;
  std::unordered_set<std::string_view> names;
  bool keywordOnly = false;
  bool needsDefault = false;
  while (!accept(closer)) {
    ast::Position position = token.position;
    if (!parameters.empty() && parameters.back().stars == 2)
      fail(position, "no parameter may follow a '**' one");
    int stars = accept("**") ? 2 : accept("*") ? 1 : 0;
    if (stars == 1 && std::exchange(keywordOnly, true))
      fail(position, "only one '*' is allowed among the parameters");
    if (stars == 1 ? token.kind == TokenKind::Name
                   : stars == 2 || !accept("/")) {
      if (!names.insert(token.text).second)
        fail(position, "this parameter is repeated");
      ast::Parameter &added =
          parameters.emplace_back(parseParameter(/*annotated=*/closer != ":"));
      added.keywordOnly = keywordOnly || stars > 0;
      added.stars = stars;
      if (added.defaultValue && stars > 0)
        fail(position, "a starred parameter cannot have a default");
      if (added.defaultValue)
        needsDefault = true;
      else if (needsDefault && !added.keywordOnly)
        fail(position, "a parameter without a default follows one with a "
                       "default");
    }
    if (!accept(",") && !at(closer))
      failExpected(closer == ":" ? "',' or ':'" : "',' or ')'");
  }
  return parameters;
}

ast::Parameter Parser::parseParameter(bool annotated) {
  ast::Parameter parameter{.position = token.position};
  parameter.name = expectName();
  if (annotated && accept(":")) {
    const Expression *annotation = parseAnnotation();
    const auto *name = annotation->as<ast::Name>();
    parameter.isStatic = name && name->id == "static";
    parameter.annotation = parameter.isStatic ? nullptr : annotation;
  }
  if (accept("="))
    parameter.defaultValue = parseExpression();
  return parameter;
}

// An expression, or C's name of several words for a type.
const Expression *Parser::parseAnnotation() {
  const Expression *annotation = parseExpression();
  const auto *first = annotation->as<ast::Name>();
  if (!first || token.kind != TokenKind::Name)
    return annotation;
  ast::Name name = *first;
  while (token.kind == TokenKind::Name)
    name.id += " " + expectName();
  return parseSuffixes(make(annotation->position, std::move(name)));
}

} // namespace arrjit::parser
