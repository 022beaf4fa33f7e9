// The grammar of statements.

#include "Parser.h"

#include "llvm/ADT/StringExtras.h"

#include <algorithm>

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

} // namespace

void Parser::parseStatement(Block &block) {
  if (token.kind == TokenKind::Indent)
    fail(token.position, "unexpected indent");
  if (at("if"))
    parseIf(block);
  else if (at("while") || at("for"))
    parseLoop(block);
  else if (at("def") || at("class") || at("@"))
    parseDefinition(block);
  else if (at("try"))
    parseTry(block);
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
  if ((at("return") || at("yield")) && !function)
    fail(position, "'" + std::string(token.text) + "' outside a function");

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
    parseDel(block);
  else if (at("global") || at("nonlocal"))
    parseDeclaration();
  else if (accept("yield"))
    parseYieldStatement(block, position);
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
  if (accept(","))
    assertion.message = parseExpression();
  append(block, position, assertion);
}

void Parser::parseRaise(Block &block) {
  ast::Position position = advance();
  ast::Assert statement{make(position, ast::Bool{false}), nullptr, ""};
  if (atExpression()) {
    const Expression *raised = parseExpression();
    const auto *call = raised->as<ast::Call>();
    statement.raised = call ? call->callee : raised;
    statement.className = lastName(*statement.raised);
    if (statement.className.empty())
      fail(raised->position,
           "expected an exception, such as ValueError(\"why\")");
    if (call && !call->arguments.empty())
      statement.message = call->arguments[0];
    if (accept("from"))
      parseExpression();
  }
  append(block, position, std::move(statement));
}

// A name stays, since memory is freed after its last use anyway.
void Parser::parseDel(Block &block) {
  advance();
  for (bool more = true; more; more = accept(",") && atExpression()) {
    const Expression *target = parseExpression();
    if (!isPlace(*target))
      fail(target->position, "'del' needs a name, an item or an attribute");
    if (!target->as<ast::Name>())
      append(block, target->position, ast::Delete{target});
  }
}

void Parser::parseDeclaration() {
  bool isGlobal = at("global");
  advance();
  for (bool more = true; more; more = accept(","))
    if (std::string name = expectName(); function)
      (isGlobal ? function->globals : function->nonlocals).push_back(name);
}

void Parser::parseYieldStatement(Block &block, ast::Position position) {
  function->isGenerator = true;
  if (!accept("from"))
    return append(
        block, position,
        ast::Yield{atExpression() ? parseTuple(&Parser::parseItem) : nullptr});
  // No program can spell this name.
  const Expression *item = make(position, ast::Name{"yield from"});
  ast::For loop{item, parseExpression()};
  append(loop.body, position, ast::Yield{item});
  append(block, position, std::move(loop));
}

void Parser::parseWith(Block &block) {
  Nesting nesting(*this);
  ast::Position position = advance();
  ast::With statement{parseExpression()};
  if (accept("as")) {
    statement.target = parseTargetItem();
    checkTarget(*statement.target);
  }
  if (at(","))
    parseWith(statement.body);
  else
    statement.body = parseBlock();
  append(block, position, std::move(statement));
}

void Parser::parseTry(Block &block) {
  ast::Position position = advance();
  ast::Try statement{parseBlock()};
  if (!at("except") && !at("finally"))
    failExpected("'except' or 'finally'");
  while (accept("except")) {
    ast::Try::Handler handler;
    if (!at(":")) {
      const Expression *classes = handler.classes = parseExpression();
      const auto *several = classes->as<ast::Sequence>();
      for (const Expression *each :
           several ? several->items : ast::Expressions{classes})
        handler.classNames.push_back(lastName(*each));
      if (accept("as"))
        handler.target = make(token.position, ast::Name{expectName()});
    }
    handler.body = parseBlock();
    statement.handlers.push_back(std::move(handler));
  }
  if (accept("else"))
    statement.otherwise = parseBlock();
  if (accept("finally"))
    statement.last = parseBlock();
  append(block, position, std::move(statement));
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
    binding.module = llvm::join(binding.path, ".");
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
  std::string module;
  for (; at(".") || at("..."); advance())
    module += token.text;
  std::vector<std::string> path = module.empty() || !at("import")
                                      ? parsePath()
                                      : std::vector<std::string>();
  module += llvm::join(path, ".");
  if (module.starts_with("."))
    path = {module};
  expect("import");
  if (at("*")) {
    append(block, advance(), ast::Import{path, "", module});
    return;
  }
  bool bracketed = accept("(");
  for (bool more = true; more; more = accept(",") && !(bracketed && at(")"))) {
    ast::Position position = token.position;
    ast::Import binding{path, "", module};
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

} // namespace arrjit::parser
