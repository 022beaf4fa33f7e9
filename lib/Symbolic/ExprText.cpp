// Expressions as the dialects spell them.

#include "arrjit/Symbolic/Expr.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace arrjit {
namespace {

struct ShortLeaf {
  char letter;
  ExprKind op;
};

constexpr std::array<ShortLeaf, 5> shortLeaves = {{{'n', ExprKind::Extent},
                                                   {'s', ExprKind::Stride},
                                                   {'v', ExprKind::Variable},
                                                   {'i', ExprKind::Index},
                                                   {'x', ExprKind::Operand}}};

std::string leafText(const Expr &leaf) {
  const ExprKindInfo &info = exprKindInfo(leaf.kind());
  const auto *found =
      std::ranges::find(shortLeaves, leaf.kind(), &ShortLeaf::op);
  bool isShort = found != shortLeaves.end();
  std::string text = std::to_string(leaf.immediate(0));
  if (info.immediates == 2)
    text += (isShort ? "_" : ", ") + std::to_string(leaf.immediate(1));
  if (isShort)
    return found->letter + text;
  return std::string(info.spelling) + "(" + text + ")";
}

/// Leaves the sign out.
std::string termText(const Term &term) {
  auto magnitude = static_cast<uint64_t>(term.coefficient);
  if (term.coefficient < 0)
    magnitude = -magnitude;
  std::string text;
  if (magnitude != 1 || term.factors.empty())
    text = std::to_string(magnitude);
  for (const Expr &factor : term.factors) {
    text += text.empty() ? "" : "*";
    text += factor.kind() == ExprKind::Add ? "(" + factor.str() + ")"
                                           : factor.str();
  }
  return text;
}

class Parser {
public:
  explicit Parser(std::string_view text) : rest(text) {}

  std::optional<Expr> parseAll() {
    Expr result = parseSum();
    skipBlanks();
    return failed || !rest.empty() ? std::nullopt : std::optional(result);
  }

private:
  void skipBlanks() {
    while (rest.starts_with(' '))
      rest.remove_prefix(1);
  }

  bool accept(char symbol) {
    skipBlanks();
    if (failed || !rest.starts_with(symbol))
      return false;
    rest.remove_prefix(1);
    return true;
  }

  void expect(char symbol) { failed = !accept(symbol); }

  int64_t parseNumber() {
    skipBlanks();
    uint64_t value = 0;
    auto [end, error] = std::from_chars(rest.begin(), rest.end(), value);
    failed |= error != std::errc();
    rest.remove_prefix(end - rest.begin());
    return static_cast<int64_t>(value);
  }

  Expr parseSum() {
    Expr result = accept('-') ? -parseProduct() : parseProduct();
    while (true) {
      if (accept('+'))
        result = result + parseProduct();
      else if (accept('-'))
        result = result - parseProduct();
      else
        return result;
    }
  }

  Expr parseProduct() {
    Expr result = parseAtom();
    while (accept('*'))
      result = result * parseAtom();
    return result;
  }

  Expr parseLeaf(ExprKind op, char separator) {
    int64_t first = parseNumber();
    if (exprKindInfo(op).immediates == 1)
      return Expr::leaf(op, first);
    expect(separator);
    return Expr::leaf(op, first, parseNumber());
  }

  Expr parseOperands(ExprKind op) {
    if (exprKindInfo(op).immediates != 0)
      return parseLeaf(op, ',');
    std::vector<Expr> operands = {parseSum()};
    while (operands.size() < exprKindInfo(op).operands) {
      expect(',');
      operands.push_back(parseSum());
    }
    return Expr::get(op, std::move(operands));
  }

  Expr parseAtom() {
    skipBlanks();
    std::string_view name =
        rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
    rest.remove_prefix(name.size());
    for (const ShortLeaf &leaf : shortLeaves)
      if (name.size() == 1 && name.front() == leaf.letter)
        return parseLeaf(leaf.op, '_');
    if (!accept('(')) {
      failed |= !name.empty();
      return parseNumber();
    }
    std::optional<ExprKind> op = parseExprKind(name);
    failed |= !op && !name.empty();
    Expr result = op ? parseOperands(*op) : parseSum();
    expect(')');
    return result;
  }

  std::string_view rest;
  bool failed = false;
};

} // namespace

std::string Expr::str() const {
  std::string text;
  if (kind() == ExprKind::Add || kind() == ExprKind::Mul || constant()) {
    for (const Term &term : terms()) {
      if (term.coefficient < 0)
        text += text.empty() ? "-" : " - ";
      else if (!text.empty())
        text += " + ";
      text += termText(term);
    }
    return text.empty() ? "0" : text;
  }
  if (operands().empty())
    return leafText(*this);
  for (const Expr &operand : operands())
    text += (text.empty() ? "" : ", ") + operand.str();
  return std::string(exprKindInfo(kind()).spelling) + "(" + text + ")";
}

std::optional<Expr> Expr::parse(std::string_view text) {
  return Parser(text).parseAll();
}

} // namespace arrjit
