// The grammar of expressions.

#include "Parser.h"

#include <unordered_set>

#include <algorithm>
#include <cmath>

namespace arrjit::parser {

using ast::BinaryOp;
using ast::CompareOp;
using ast::Expression;
using ast::UnaryOp;

bool Parser::atExpression() const {
  if (token.kind != TokenKind::Symbol)
    return token.kind == TokenKind::Name || token.kind == TokenKind::Number ||
           token.kind == TokenKind::String;
  return at("(") || at("[") || at("{") || at("yield") || at("*") || at("...") ||
         at("None") || at("True") || at("False") || at("lambda") ||
         findOp(token.text, UnaryOp::Not);
}

/// One item, or a tuple of them without brackets.
const Expression *Parser::parseTuple(Rule item) {
  ast::Position start = token.position;
  const Expression *first = (this->*item)();
  bool isIndex = item == &Parser::parseIndex;
  if (!at(",") && !first->as<ast::Starred>())
    return first;
  if (!at(",") && !isIndex)
    fail(start, "a starred value must be in a tuple, a list or a call");
  ast::Sequence tuple{{first}};
  while (accept(",") && (atExpression() || (isIndex && at(":"))))
    tuple.items.push_back((this->*item)());
  return make(start, std::move(tuple));
}

const Expression *Parser::parseItem() {
  if (!at("*"))
    return parseExpression();
  ast::Position position = advance();
  return make(position, ast::Starred{parseOperators(Precedence::BitOr)});
}

// Stops before `in`.
const Expression *Parser::parseTargetItem() {
  return at("*") ? parseItem() : parseOperators(Precedence::BitOr);
}

const Expression *Parser::parseExpression() {
  if (at("lambda"))
    return parseLambda();
  if (at("yield"))
    return parseYield();
  const Expression *then = parseOperators(Precedence::Or);
  if (at(":=")) {
    Nesting nesting(*this);
    if (!then->as<ast::Name>())
      fail(then->position, "only a name can be assigned with ':='");
    ast::Position position = advance();
    return make(position, ast::Named{then, parseExpression()});
  }
  if (!at("if"))
    return then;
  Nesting nesting(*this);
  ast::Position position = advance();
  const Expression *condition = parseOperators(Precedence::Or);
  expect("else");
  return make(position, ast::Conditional{condition, then, parseExpression()});
}

const Expression *Parser::parseYield() {
  Nesting nesting(*this);
  if (!function)
    fail(token.position, "'yield' outside a function");
  function->isGenerator = true;
  ast::Position position = advance();
  accept("from");
  if (atExpression())
    parseTuple(&Parser::parseItem);
  return make(
      position,
      ast::Unsupported{"'yield' is supported only as a statement of its own"});
}

const Expression *Parser::parseLambda() {
  Nesting nesting(*this);
  ast::Function &lambda = arena.functions.emplace_back();
  lambda.name = "<lambda>";
  lambda.position = advance();
  lambda.parameters = parseParameters(":");
  append(lambda.body, lambda.position, ast::Return{parseExpression()});
  return make(lambda.position, ast::Lambda{&lambda});
}

//===----------------------------------------------------------------------===//
// Operators
//===----------------------------------------------------------------------===//

Precedence Parser::operatorPrecedence() const {
  if (token.kind != TokenKind::Symbol)
    return Precedence::None;
  if (auto op = findOp(token.text, BinaryOp::BitXor))
    return precedenceOf(*op);
  if (at("not") || findOp(token.text, CompareOp::NotIn))
    return Precedence::Compare;
  if (at("and"))
    return Precedence::And;
  return at("or") ? Precedence::Or : Precedence::None;
}

const Expression *Parser::parseOperators(Precedence loosest) {
  Nesting nesting(*this);
  const Expression *left = parsePrefix(loosest);
  for (Precedence level = operatorPrecedence(); level >= loosest;
       level = operatorPrecedence()) {
    if (level == Precedence::Compare) {
      left = parseComparison(left);
      continue;
    }
    auto op = findOp(token.text, BinaryOp::BitXor);
    ast::Position position = advance();
    // `**` groups to the right, and its exponent may have a sign.
    const Expression *right = parseOperators(
        level == Precedence::Power
            ? Precedence::Prefix
            : static_cast<Precedence>(static_cast<int>(level) + 1));
    left = op ? make(position, ast::Binary{*op, left, right})
              : make(position,
                     ast::Logical{level == Precedence::And, left, right});
  }
  return left;
}

/// Whether `==` would round it to a narrow float, as a set does not.
static bool mayBeRounded(const Expression *item) {
  if (const auto *sign = item->as<ast::Unary>())
    return mayBeRounded(sign->operand);
  const auto *real = item->as<ast::Float>();
  return real && std::fmod(real->value, 0.125) != 0;
}

const Expression *Parser::parseComparison(const Expression *first) {
  ast::Position position = token.position;
  ast::Compare chain{{}, {first}};
  while (operatorPrecedence() == Precedence::Compare) {
    CompareOp op =
        findOp(token.text, CompareOp::NotIn).value_or(CompareOp::NotIn);
    advance();
    if (op == CompareOp::NotIn)
      expect("in");
    else if (op == CompareOp::Is && accept("not"))
      op = CompareOp::IsNot;
    chain.ops.push_back(op);
    const Expression *operand = parseOperators(Precedence::BitOr);
    // A set has no order, which does not matter here.
    if (const auto *set = operand->as<ast::Set>();
        set && op >= CompareOp::In &&
        std::ranges::none_of(set->items, mayBeRounded))
      operand = make(operand->position, ast::Sequence{set->items});
    chain.operands.push_back(operand);
  }
  return make(position, std::move(chain));
}

const Expression *Parser::parsePrefix(Precedence loosest) {
  auto op = findOp(token.text, UnaryOp::Not);
  Precedence level = op == UnaryOp::Not ? Precedence::Not : Precedence::Prefix;
  if (op && level >= loosest) {
    ast::Position position = advance();
    return make(position, ast::Unary{*op, parseOperators(level)});
  }
  return parseSuffixes(at("(") || at("[") ? parseBrackets(at("["))
                                          : parseAtom());
}

//===----------------------------------------------------------------------===//
// Calls, subscripts and attributes
//===----------------------------------------------------------------------===//

const Expression *Parser::parseSuffixes(const Expression *object) {
  while (true) {
    if (at("(")) {
      object = parseCall(object);
    } else if (at("[")) {
      ast::Position position = advance();
      object = make(position,
                    ast::Subscript{object, parseTuple(&Parser::parseIndex)});
      expect("]");
    } else if (accept(".")) {
      ast::Position position = token.position;
      object = make(position, ast::Attribute{object, expectName()});
    } else {
      return object;
    }
  }
}

const Expression *Parser::parseCall(const Expression *callee) {
  advance();
  ast::Call call{callee};
  std::unordered_set<std::string_view> keywords;
  while (!accept(")")) {
    bool isMapping = accept("**");
    const Expression *argument = isMapping ? parseExpression() : parseItem();
    const auto *name = argument->as<ast::Name>();
    if (isMapping) {
      call.keywords.push_back({"", argument});
    } else if (name && accept("=")) {
      if (!keywords.insert(name->id).second)
        fail(argument->position, "this keyword argument is repeated");
      call.keywords.push_back({name->id, parseExpression()});
    } else if (!call.keywords.empty() && !argument->as<ast::Starred>()) {
      fail(argument->position, "positional argument follows keyword argument");
    } else {
      call.arguments.push_back(at("for") ? parseComprehension(argument, false)
                                         : argument);
    }
    if (!accept(",") && !at(")"))
      failExpected("',' or ')'");
  }
  return make(callee->position, std::move(call));
}

const Expression *Parser::parseIndex() {
  ast::Position position = token.position;
  ast::Slice slice{at(":") ? nullptr : parseItem()};
  if ((slice.start && slice.start->as<ast::Starred>()) || !accept(":"))
    return slice.start;
  if (atExpression())
    slice.stop = parseExpression();
  if (accept(":") && atExpression())
    slice.step = parseExpression();
  return make(position, slice);
}

//===----------------------------------------------------------------------===//
// Atoms
//===----------------------------------------------------------------------===//

const Expression *Parser::parseBrackets(bool isList) {
  std::string_view closer = isList ? "]" : ")";
  ast::Position position = advance();
  ast::Sequence sequence{{}, isList};
  while (!accept(closer)) {
    const Expression *item = parseItem();
    if (sequence.items.empty() && !item->as<ast::Starred>()) {
      bool isComprehension = at("for");
      if (isComprehension)
        item = parseComprehension(item, isList);
      if (isComprehension || (!isList && at(closer))) {
        expect(closer);
        return item;
      }
    }
    sequence.items.push_back(item);
    if (!accept(",") && !at(closer))
      failExpected(isList ? "',' or ']'" : "',' or ')'");
  }
  return make(position, std::move(sequence));
}

const Expression *Parser::parseBraces() {
  ast::Position position = advance();
  ast::Dictionary dictionary;
  ast::Set set;
  while (!accept("}")) {
    const Expression *key = accept("**") ? nullptr : parseItem();
    bool isSet = key && !accept(":");
    const Expression *value = isSet ? key : parseExpression();
    if (key && at("for")) {
      value = parseComprehension(
          isSet ? key : make(position, ast::Sequence{{key, value}}), true);
      key = nullptr;
    }
    if (isSet) {
      set.items.push_back(key ? key : make(position, ast::Starred{value}));
    } else {
      dictionary.keys.push_back(key);
      dictionary.values.push_back(value);
    }
    if (!accept(",") && !at("}"))
      failExpected("',' or '}'");
  }
  if (!set.items.empty() && !dictionary.keys.empty())
    fail(position, "each key of a dictionary needs ':' and a value");
  return set.items.empty() ? make(position, std::move(dictionary))
                           : make(position, std::move(set));
}

const Expression *Parser::parseComprehension(const Expression *element,
                                             bool isList) {
  ast::Position position = token.position;
  ast::Comprehension comprehension{element, {}, isList};
  Nesting nesting(*this);
  while (accept("for")) {
    if (comprehension.clauses.size() == limits::nesting)
      fail(position, "this comprehension has too many 'for' clauses",
           ErrorKind::Limit);
    auto &clause = comprehension.clauses.emplace_back();
    clause.target = parseTarget();
    clause.iterable = parseOperators(Precedence::Or);
    while (accept("if"))
      clause.conditions.push_back(parseOperators(Precedence::Or));
  }
  return make(position, std::move(comprehension));
}

const Expression *Parser::parseAtom() {
  ast::Position position = token.position;
  if (token.kind == TokenKind::Name)
    return make(position, ast::Name{expectName()});
  if (token.kind == TokenKind::String)
    return parseStrings();
  if (at("{"))
    return parseBraces();
  if (token.kind == TokenKind::Number) {
    const Expression *number =
        &arena.expressions.emplace_back(numberValue(token));
    advance();
    return number;
  }
  if (accept("None"))
    return make(position, ast::None{});
  if (accept("..."))
    return make(position, ast::Ellipsis{});
  if (accept("True"))
    return make(position, ast::Bool{true});
  if (accept("False"))
    return make(position, ast::Bool{false});
  failExpected("an expression");
}

} // namespace arrjit::parser
