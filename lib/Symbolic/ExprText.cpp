// Expressions as the dialects spell them. A sum in square brackets is a factor
// that is not multiplied out. "t0 = a; t1 = b; c" names long parts for later
// use.

#include "arrjit/Symbolic/Expr.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <unordered_map>
#include <utility>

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

/// A part with a longer text is named. Parts are shared, so writing each in
/// full could double the text at every level.
constexpr size_t longestPart = 400;
/// Of brackets in the text, and of the expression once its names are put in.
constexpr unsigned mostBrackets = 300, mostDepth = 100000;

class Printer {
public:
  std::string print(const Expr &expr) {
    std::string text = compose(expr);
    return definitions + text;
  }

private:
  const std::string &part(const Expr &expr) {
    if (auto found = texts.find(expr); found != texts.end())
      return found->second;
    std::string text = compose(expr);
    if (text.size() > longestPart) {
      std::string name = "t" + std::to_string(names++);
      definitions += name + " = " + std::exchange(text, name) + "; ";
    }
    return texts[expr] = std::move(text);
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
      text += factor.kind() == ExprKind::Add ? "[" + part(factor) + "]"
                                             : part(factor);
    }
    return text;
  }

  std::string compose(const Expr &expr) {
    std::string text;
    if (expr.kind() == ExprKind::Add || expr.kind() == ExprKind::Mul ||
        expr.constant()) {
      for (const Term &term : expr.terms()) {
        if (term.coefficient < 0)
          text += text.empty() ? "-" : " - ";
        else if (!text.empty())
          text += " + ";
        text += termText(term);
      }
      return text.empty() ? "0" : text;
    }
    if (expr.operands().empty())
      return leafText(expr);
    for (const Expr &operand : expr.operands())
      text += (text.empty() ? "" : ", ") + part(operand);
    return std::string(exprKindInfo(expr.kind()).spelling) + "(" + text + ")";
  }

  std::unordered_map<Expr, std::string> texts;
  std::string definitions;
  unsigned names = 0;
};

class Parser {
public:
  explicit Parser(std::string_view text) : rest(text) {}

  std::optional<Expr> parseAll() {
    while (acceptDefinition()) {
      depth = 0;
      Expr value = parseSum();
      definitions.emplace_back(value, depth);
      expect(';');
    }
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

  /// Names are defined in the order of their numbers.
  bool acceptDefinition() {
    skipBlanks();
    std::string start = "t" + std::to_string(definitions.size()) + " =";
    if (failed || !rest.starts_with(start))
      return false;
    rest.remove_prefix(start.size());
    return true;
  }

  void reach(unsigned levels) {
    depth = std::max(depth, levels);
    failed |= depth > mostDepth;
  }

  int64_t parseNumber() {
    skipBlanks();
    uint64_t value = 0;
    auto [end, error] = std::from_chars(rest.begin(), rest.end(), value);
    failed |= error != std::errc();
    rest.remove_prefix(end - rest.begin());
    return static_cast<int64_t>(value);
  }

  Expr parseSum() {
    failed |= ++brackets > mostBrackets;
    reach(brackets);
    std::vector<Expr> terms = {parseProduct(accept('-'))};
    for (bool isNegative = false; (isNegative = accept('-')) || accept('+');)
      terms.push_back(parseProduct(isNegative));
    --brackets;
    return terms.size() == 1 ? terms.front() : sum(terms);
  }

  Expr parseProduct(bool isNegative) {
    Expr result = isNegative ? -1 : 1;
    std::vector<Expr> wholeSums;
    do {
      if (accept('[')) {
        wholeSums.push_back(parseSum());
        failed |= wholeSums.back().kind() != ExprKind::Add;
        expect(']');
      } else {
        result = result * parseAtom();
      }
    } while (accept('*'));
    if (wholeSums.empty() || failed)
      return result;
    std::vector<Expr> terms;
    for (Term &term : result.terms()) {
      term.factors.insert(term.factors.end(), wholeSums.begin(),
                          wholeSums.end());
      std::ranges::sort(term.factors, Expr::before);
      terms.push_back(term.expr());
    }
    return sum(terms);
  }

  Expr parseName() {
    auto number = static_cast<size_t>(parseNumber());
    failed |= number >= definitions.size();
    if (failed)
      return 0;
    reach(brackets + definitions[number].second);
    return definitions[number].first;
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
    if (name == "t")
      return parseName();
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
  /// Each with its depth.
  std::vector<std::pair<Expr, unsigned>> definitions;
  unsigned brackets = 0, depth = 0;
  bool failed = false;
};

} // namespace

std::string Expr::str() const { return Printer().print(*this); }

std::optional<Expr> Expr::parse(std::string_view text) {
  return Parser(text).parseAll();
}

} // namespace arrjit
