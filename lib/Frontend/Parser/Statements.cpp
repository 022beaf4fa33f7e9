// The grammar of statements.

#include "Parser.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace arrjit::parser {

using ast::Block;
using ast::Expression;

namespace {

bool isPlace(const Expression &target) {
  return target.as<ast::Name>() || target.as<ast::Attribute>() ||
         target.as<ast::Subscript>();
}

void checkTarget(const Expression &target) {
  if (isPlace(target))
    return;
  const auto *sequence = target.as<ast::Sequence>();
  if (!sequence)
    fail(target.position,
         "cannot assign to this expression: to compare, write '=='");
  bool seenStar = false;
  for (const Expression *item : sequence->items) {
    const auto *starred = item->as<ast::Starred>();
    if (starred && std::exchange(seenStar, true))
      fail(item->position, "only one target may be starred");
    checkTarget(starred ? *starred->value : *item);
  }
}

/// The name, or the last of a dotted path. Empty for any other expression.
std::string lastName(const Expression &path) {
  if (const auto *attribute = path.as<ast::Attribute>())
    return attribute->name;
  const auto *name = path.as<ast::Name>();
  return name ? name->id : "";
}

/// The string that a message starts with, before any formatting.
std::string leadingText(const Expression *message) {
  while (true) {
    if (const auto *binary = message->as<ast::Binary>())
      message = binary->left;
    else if (const auto *call = message->as<ast::Call>())
      message = call->callee;
    else if (const auto *attribute = message->as<ast::Attribute>())
      message = attribute->object;
    else
      return message->as<ast::String>() ? message->as<ast::String>()->value
                                        : "";
  }
}

constexpr std::pair<std::string_view, ErrorKind> exceptions[] = {
    {"AssertionError", ErrorKind::Assertion},
    {"IndexError", ErrorKind::Index},
    {"NotImplementedError", ErrorKind::NotImplemented},
    {"OverflowError", ErrorKind::Overflow},
    {"TypeError", ErrorKind::Type},
    {"ValueError", ErrorKind::Value},
    {"ZeroDivisionError", ErrorKind::ZeroDivision}};

} // namespace

void Parser::parseStatement(Block &block) {
  if (token.kind == TokenKind::Indent)
    fail(token.position, "unexpected indent");
  if (at("if"))
    parseIf(block);
  else if (at("while") || at("for"))
    parseLoop(block);
  else if (at("def") || at("@"))
    parseDef(block);
  else if (at("with"))
    parseWith(block);
  else
    parseLine(block);
}

Block Parser::parseBlock() {
  Nesting nesting(*this);
  if (at("="))
    fail(token.position, "expected ':', but found '=': to compare, write '=='");
  expect(":");
  Block block;
  if (!accept(TokenKind::Newline)) {
    parseLine(block);
    return block;
  }
  if (!accept(TokenKind::Indent))
    failExpected("an indented block");
  while (!accept(TokenKind::Dedent))
    parseStatement(block);
  return block;
}

//===----------------------------------------------------------------------===//
// Simple statements
//===----------------------------------------------------------------------===//

void Parser::parseLine(Block &block) {
  parseSimpleStatement(block);
  while (accept(";") && token.kind != TokenKind::Newline)
    parseSimpleStatement(block);
  if (!accept(TokenKind::Newline))
    failExpected("an operator or the end of the line");
}

void Parser::parseSimpleStatement(Block &block) {
  ast::Position position = token.position;
  if ((at("break") || at("continue")) && !breaks)
    fail(position, "'" + std::string(token.text) + "' outside a loop");
  if (at("return") && !inFunction)
    fail(position, "'return' outside a function");

  if (accept("break")) {
    append(block, position, ast::Break{});
    if (breaks)
      breaks->push_back(&arena.statements.back());
  } else if (accept("continue"))
    append(block, position, ast::Continue{});
  else if (accept("return"))
    append(
        block, position,
        ast::Return{atExpression() ? parseTuple(&Parser::parseItem) : nullptr});
  else if (at("assert"))
    parseAssert(block);
  else if (at("raise"))
    parseRaise(block);
  else if (at("del"))
    parseDel();
  else if (at("import"))
    parseImport(block);
  else if (at("from"))
    parseFromImport(block);
  else if (!accept("pass"))
    parseAssignment(block);
}

void Parser::parseAssignment(Block &block) {
  ast::Position start = token.position;
  const Expression *value = parseTuple(&Parser::parseItem);

  if (token.kind == TokenKind::Symbol && token.text.ends_with('=')) {
    if (auto op = findOp(token.text.substr(0, token.text.size() - 1),
                         ast::BinaryOp::BitXor)) {
      if (!isPlace(*value))
        fail(start, "cannot assign to this expression with '" +
                        std::string(token.text) + "'");
      ast::Position position = advance();
      append(block, position,
             ast::AugmentedAssign{*op, value, parseTuple(&Parser::parseItem)});
      return;
    }
  }
  if (isPlace(*value) && accept(":")) {
    parseAnnotation();
    if (!at("="))
      return;
  }

  ast::Expressions targets;
  while (accept("=")) {
    checkTarget(*value);
    targets.push_back(std::exchange(value, parseTuple(&Parser::parseItem)));
  }
  if (!targets.empty())
    append(block, start, ast::Assign{std::move(targets), value});
  else if (!value->as<ast::String>())
    append(block, start, ast::Evaluate{value});
}

void Parser::parseAssert(Block &block) {
  ast::Position position = advance();
  ast::Assert assertion{parseExpression()};
  if (accept(",")) {
    inAssertMessage = true;
    assertion.message = parseExpression();
    inAssertMessage = false;
  }
  append(block, position, assertion);
}

void Parser::parseRaise(Block &block) {
  ast::Position position = advance();
  inAssertMessage = true;
  const Expression *raised = parseExpression();
  inAssertMessage = false;
  const auto *call = raised->as<ast::Call>();
  std::string name = lastName(call ? *call->callee : *raised);
  if (name.empty())
    fail(raised->position,
         "expected an exception, such as ValueError(\"why\")");
  std::string text =
      call && !call->arguments.empty() ? leadingText(call->arguments[0]) : "";
  const auto *known = std::ranges::find(
      exceptions, name, [](const auto &each) { return each.first; });
  bool isKnown = known != std::end(exceptions);
  if (!isKnown || text.empty())
    text = text.empty() ? name : name + ": " + text;
  append(block, position,
         ast::Assert{make(position, ast::Bool{false}),
                     make(position, ast::String{text}),
                     isKnown ? known->second : ErrorKind::Value});
}

// Memory is freed after its last use anyway.
void Parser::parseDel() {
  advance();
  for (bool more = true; more; more = accept(",") && atExpression())
    if (const Expression *target = parseExpression(); !target->as<ast::Name>())
      fail(target->position, "'del' can only be given names");
}

// No floating-point warning is raised, so there is nothing to turn off.
void Parser::parseWith(Block &block) {
  ast::Position position = advance();
  const auto *call = parseExpression()->as<ast::Call>();
  if (!call || lastName(*call->callee) != "errstate")
    fail(position, "'with' is not supported, except for errstate");
  for (const ast::Keyword &keyword : call->keywords)
    if (leadingText(keyword.value) == "raise" ||
        leadingText(keyword.value) == "call")
      fail(keyword.value->position, "floating-point errors cannot be trapped");
  Block body = parseBlock();
  block.insert(block.end(), body.begin(), body.end());
}

std::vector<std::string> Parser::parsePath() {
  std::vector<std::string> path{expectName()};
  while (accept("."))
    path.push_back(expectName());
  return path;
}

void Parser::parseImport(Block &block) {
  advance();
  for (bool more = true; more; more = accept(",")) {
    ast::Position position = token.position;
    ast::Import binding{parsePath()};
    if (accept("as")) {
      binding.name = expectName();
    } else {
      // `import numpy.linalg` binds `numpy`.
      binding.path.resize(1);
      binding.name = binding.path[0];
    }
    append(block, position, std::move(binding));
  }
}

void Parser::parseFromImport(Block &block) {
  advance();
  if (at(".") || at("..."))
    fail(token.position, "relative imports are not supported");
  std::vector<std::string> path = parsePath();
  expect("import");
  if (at("*")) {
    append(block, advance(), ast::Import{path});
    return;
  }
  bool bracketed = accept("(");
  for (bool more = true; more; more = accept(",") && !(bracketed && at(")"))) {
    ast::Position position = token.position;
    ast::Import binding{path};
    binding.path.push_back(expectName());
    binding.name = accept("as") ? expectName() : binding.path.back();
    if (path[0] != "__future__")
      append(block, position, std::move(binding));
  }
  if (bracketed)
    expect(")");
}

//===----------------------------------------------------------------------===//
// Branches and loops
//===----------------------------------------------------------------------===//

// A loop, so that a long chain of `elif` takes no stack.
void Parser::parseIf(Block &block) {
  std::vector<std::pair<ast::Position, ast::If>> branches;
  for (bool more = true; more; more = at("elif")) {
    ast::Position position = advance();
    branches.emplace_back(position, ast::If{parseExpression(), parseBlock()});
  }
  Block rest = accept("else") ? parseBlock() : Block();
  for (; !branches.empty(); branches.pop_back()) {
    auto &[position, branch] = branches.back();
    branch.otherwise = std::exchange(rest, {});
    append(rest, position, std::move(branch));
  }
  block.push_back(rest.front());
}

/// The target of a `for`, and the `in` after it.
const Expression *Parser::parseTarget() {
  const Expression *target = parseTuple(&Parser::parseTargetItem);
  checkTarget(*target);
  expect("in");
  return target;
}

void Parser::parseLoop(Block &block) {
  bool isWhile = at("while");
  ast::Position position = advance();
  auto outer = std::exchange(breaks, std::vector<ast::Statement *>());
  if (isWhile)
    append(block, position, ast::While{parseExpression(), parseBlock()});
  else
    append(
        block, position,
        ast::For{parseTarget(), parseTuple(&Parser::parseItem), parseBlock()});
  auto own = std::exchange(breaks, std::move(outer));
  if (!own || !accept("else"))
    return;

  // Each `break` clears a flag, whose name no program can spell.
  const Expression *flag = make(
      position, ast::Name{"else " + std::to_string(arena.statements.size())});
  auto setFlag = [&](Block &to, bool value) {
    append(to, position, ast::Assign{{flag}, make(position, ast::Bool{value})});
  };
  setFlag(block, true);
  std::swap(block.back(), block.end()[-2]);
  for (ast::Statement *statement : *own) {
    Block leave;
    setFlag(leave, false);
    append(leave, statement->position, ast::Break{});
    statement->form =
        ast::If{make(position, ast::Bool{true}), std::move(leave)};
  }
  append(block, position, ast::If{flag, parseBlock()});
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

void Parser::parseDef(Block &block) {
  ast::Function &function = arena.functions.emplace_back();
  while (accept("@")) {
    function.decorators.push_back(parseExpression());
    if (!accept(TokenKind::Newline))
      failExpected("the end of the line");
  }
  expect("def");
  function.position = token.position;
  function.name = expectName();
  expect("(");
  function.parameters = parseParameters(")");
  if (accept("->"))
    function.returns = parseAnnotation();

  bool wasInFunction = std::exchange(inFunction, true);
  auto outer = std::exchange(breaks, std::nullopt);
  function.body = parseBlock();
  inFunction = wasInFunction;
  breaks = std::move(outer);
  append(block, function.position, ast::Def{&function});
}

std::vector<ast::Parameter> Parser::parseParameters(std::string_view closer) {
  std::vector<ast::Parameter> parameters;
  std::unordered_set<std::string_view> names;
  bool keywordOnly = false;
  bool needsDefault = false;
  while (!accept(closer)) {
    ast::Position position = token.position;
    if (at("**"))
      fail(position, "a '**' parameter is not supported");
    if (accept("*")) {
      if (token.kind == TokenKind::Name)
        fail(position, "a '*' parameter is not supported: take a tuple");
      keywordOnly = true;
    } else if (!accept("/")) {
      if (!names.insert(token.text).second)
        fail(position, "this parameter is repeated");
      parameters.push_back(parseParameter(/*annotated=*/closer != ":"));
      parameters.back().keywordOnly = keywordOnly;
      if (parameters.back().defaultValue)
        needsDefault = true;
      else if (needsDefault && !keywordOnly)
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
