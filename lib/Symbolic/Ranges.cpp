// Questions about variables, answered from their ranges. Each is reduced to one
// about the arguments, which a guard can hold.

#include "arrjit/Symbolic/ShapeEnvironment.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace arrjit {
namespace {

/// The substitutions that one question may try.
constexpr int effortPerQuestion = 200;

/// No loop lasts long enough to count further.
constexpr double longestCount = 0x1p56;

/// Roughly where a value lies. Sums of two that fit cannot wrap.
struct Interval {
  double low = -0x1p63, high = 0x1p63;

  bool fits() const { return low > -0x1p61 && high < 0x1p61; }
  double magnitude() const { return std::max(-low, high); }
  bool isTruth() const { return low >= 0 && high <= 1; }
  /// Steps past any rounding, which a sum that cancels would bring to light.
  Interval roundedOutward() const {
    return {std::abs(low) < 0x1p53 ? low : std::nextafter(low, -0x1p1000),
            std::abs(high) < 0x1p53 ? high : std::nextafter(high, 0x1p1000)};
  }
};

Interval combine(ExprKind op, Interval a, Interval b) {
  switch (op) {
  case ExprKind::Min:
    return {std::min(a.low, b.low), std::min(a.high, b.high)};
  case ExprKind::Max:
    return {std::max(a.low, b.low), std::max(a.high, b.high)};
  case ExprKind::Select:
    return {std::min(a.low, b.low), std::max(a.high, b.high)};
  case ExprKind::Div:
  case ExprKind::Shr:
    return {a.low >= 0 && (b.low >= 0 || op == ExprKind::Shr) ? 0
                                                              : -a.magnitude(),
            a.magnitude()};
  case ExprKind::And:
    if (a.low >= 0 || b.low >= 0)
      return {0, std::min(a.low >= 0 ? a.high : b.high,
                          b.low >= 0 ? b.high : a.high)};
    [[fallthrough]];
  case ExprKind::Or:
  case ExprKind::Xor: {
    if (a.isTruth() && b.isTruth())
      return {0, 1};
    double most = 2 * std::max(a.magnitude(), b.magnitude());
    return {a.low >= 0 && b.low >= 0 ? 0 : -most, most};
  }
  case ExprKind::Add:
    return {a.low + b.low, a.high + b.high};
  default: {
    auto [low, high] = std::minmax(
        {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    return {low, high};
  }
  }
}

bool isOneOf(ExprKind op, std::initializer_list<ExprKind> ops) {
  return std::ranges::find(ops, op) != ops.end();
}

bool givesTruth(ExprKind op) {
  using enum ExprKind;
  return isOneOf(op, {Eq, Lt, Inside, FEq, FLt, AddOverflows, SubOverflows,
                      MulOverflows, PowOverflows});
}

} // namespace

class ShapeEnvironment::Prover {
public:
  explicit Prover(ShapeEnvironment &env, unsigned firstVariable = 0)
      : env(env), firstVariable(firstVariable) {}

  std::optional<bool> decide(const Expr &condition);
  /// A bound without variables, above or below.
  std::optional<Expr> bound(const Expr &expr, bool above);
  bool fits(const Expr &expr);

private:
  /// Intervals, given that the arguments' values are within `limit`.
  struct Sizes {
    double limit;
    std::unordered_map<Expr, Interval> known;
    std::vector<Expr> assumed;
  };
  Interval measure(const Expr &expr, Sizes &sizes);
  Interval measureOp(const Expr &expr, Sizes &sizes);
  bool isTruth(const Expr &expr);
  bool isNonNegative(const Expr &expr);
  std::optional<bool> isLess(const Expr &a, const Expr &b);
  std::optional<bool> decideLogic(const Expr &condition);
  Expr nextToEliminate(const Expr &polynomial) const;
  std::vector<Expr> boundsOf(const Expr &factor, bool above, bool &needsAll);

  ShapeEnvironment &env;
  unsigned firstVariable;
  int effort = effortPerQuestion;
};

Interval ShapeEnvironment::Prover::measure(const Expr &expr, Sizes &sizes) {
  if (std::optional<int64_t> value = expr.constant())
    return Interval{static_cast<double>(*value), static_cast<double>(*value)}
        .roundedOutward();
  if (auto found = sizes.known.find(expr); found != sizes.known.end())
    return found->second;
  Interval interval = measureOp(expr, sizes);
  return sizes.known[expr] = interval;
}

Interval ShapeEnvironment::Prover::measureOp(const Expr &expr, Sizes &sizes) {
  using enum ExprKind;
  ExprKind op = expr.kind();
  if (givesTruth(op))
    return {0, 1};
  if (auto found = env.ranges.find(expr); found != env.ranges.end())
    return {
        measure(found->second.least, sizes).low,
        std::min(measure(found->second.greatest, sizes).high, longestCount)};
  if (!isOneOf(op, {Add, Mul, Div, Min, Max, Select, And, Or, Xor, Shr})) {
    if (expr.hasVariables())
      return {};
    sizes.assumed.push_back(expr);
    return {op == Extent ? 0 : -sizes.limit, sizes.limit};
  }
  std::span<const Expr> x = expr.operands().subspan(op == Select ? 1 : 0);
  Interval total = measure(x.front(), sizes);
  for (const Expr &operand : x.subspan(1)) {
    total = combine(op, total, measure(operand, sizes)).roundedOutward();
    if (!total.fits() && !isOneOf(op, {Min, Max}))
      return {};
  }
  return total;
}

/// Whether computing it never wraps. Asks as little of the arguments as it can.
bool ShapeEnvironment::Prover::fits(const Expr &expr) {
  for (int bits : {40, 28, 18, 13}) {
    Sizes sizes{std::ldexp(1, bits)};
    if (!measure(expr, sizes).fits())
      continue;
    int64_t limit = int64_t{1} << bits;
    return std::ranges::all_of(sizes.assumed, [&](const Expr &leaf) {
      Expr isSmall = both(lt(-limit, leaf), lt(leaf, limit));
      // No memory holds an array that is longer.
      return leaf.kind() == ExprKind::Extent && bits == 40 && !env.hasSample()
                 ? true
                 : env.guard(isSmall);
    });
  }
  return false;
}

bool ShapeEnvironment::Prover::isTruth(const Expr &expr) {
  Sizes sizes{0x1p63};
  return measure(expr, sizes).isTruth();
}

/// Takes factors before those inside them, and inner loops before outer ones.
Expr ShapeEnvironment::Prover::nextToEliminate(const Expr &polynomial) const {
  std::optional<Expr> best;
  for (const Term &term : polynomial.terms())
    for (const Expr &factor : term.factors)
      if (factor.hasVariablesFrom(firstVariable) &&
          (!best || factor.uses(*best) ||
           (!best->uses(factor) && Expr::before(*best, factor))))
        best = factor;
  return best.value_or(0);
}

/// Expressions that `factor` does not pass: any one of them, or all together.
std::vector<Expr> ShapeEnvironment::Prover::boundsOf(const Expr &factor,
                                                     bool above,
                                                     bool &needsAll) {
  std::span<const Expr> x = factor.operands();
  ExprKind op = factor.kind();
  needsAll =
      op == ExprKind::Select || op == (above ? ExprKind::Max : ExprKind::Min);
  if (auto found = env.ranges.find(factor); found != env.ranges.end())
    return {above ? found->second.greatest : found->second.least};
  if (isOneOf(op, {ExprKind::Min, ExprKind::Max, ExprKind::Select}))
    return {x.end()[-2], x.back()};
  if (op == ExprKind::Div && !x[1].hasVariables() && env.guard(lt(0, x[1]))) {
    if (std::optional<Expr> dividend = bound(x[0], above))
      return {floorDiv(*dividend, x[1])};
    return {};
  }
  Sizes sizes{0x1p63};
  Interval interval = measure(factor, sizes);
  if (interval.magnitude() < 0x1p53)
    return {static_cast<int64_t>(above ? interval.high : interval.low)};
  return {};
}

std::optional<Expr> ShapeEnvironment::Prover::bound(const Expr &expr,
                                                    bool above) {
  if (--effort < 0 || !fits(expr))
    return std::nullopt;
  if (!expr.hasVariablesFrom(firstVariable))
    return expr;
  Expr factor = nextToEliminate(expr);
  std::optional<Expr> slope = expr.coefficient(factor);
  if (!slope)
    return std::nullopt;
  Expr rest = expr - *slope * factor;
  bool rises = isNonNegative(*slope);
  if (!rises && !isNonNegative(-*slope))
    return std::nullopt;

  // b * (a / b) is `a` less a remainder, which keeps what `a` has in common
  // with the rest.
  if (std::span<const Expr> x = factor.operands();
      factor.kind() == ExprKind::Div) {
    Expr times = floorDiv(*slope, x[1]);
    if (times * x[1] == *slope && times.constant() && fits(x[0]) &&
        decide(lt(0, x[1])) == true)
      return bound(rest + times * (above == rises ? x[0] : x[0] - x[1] + 1),
                   above);
  }

  bool needsAll = false;
  std::optional<Expr> best;
  for (const Expr &other : boundsOf(factor, above == rises, needsAll)) {
    std::optional<Expr> next =
        fits(other) ? bound(rest + *slope * other, above) : std::nullopt;
    if (!next && needsAll)
      return std::nullopt;
    if (next)
      best = !best               ? *next
             : above == needsAll ? max(*best, *next)
                                 : min(*best, *next);
  }
  return best;
}

bool ShapeEnvironment::Prover::isNonNegative(const Expr &expr) {
  if (le(0, expr).is(1))
    return true;
  Prover all(env);
  all.effort = effort;
  std::optional<Expr> least = all.bound(expr, /*above=*/false);
  effort = all.effort;
  return least && env.guard(le(0, *least));
}

std::optional<bool> ShapeEnvironment::Prover::isLess(const Expr &a,
                                                     const Expr &b) {
  // Against a limit of int64, it is enough to fit.
  auto isFar = [](const Expr &side) {
    return side.constant() &&
           std::abs(static_cast<double>(side.immediate(0))) >= 0x1p61;
  };
  if (isFar(a) != isFar(b) && fits(isFar(a) ? b : a))
    return isFar(a) ? a.immediate(0) < 0 : b.immediate(0) > 0;
  if (!fits(a) || !fits(b))
    return std::nullopt;
  if (isNonNegative(b - a - 1))
    return true;
  return isNonNegative(a - b) ? std::optional(false) : std::nullopt;
}

std::optional<bool>
ShapeEnvironment::Prover::decideLogic(const Expr &condition) {
  bool decisive = condition.kind() == ExprKind::Or, isKnown = true;
  for (const Expr &operand : condition.operands()) {
    std::optional<bool> part = decide(operand);
    if (part == decisive)
      return decisive;
    isKnown &= part.has_value();
  }
  return isKnown ? std::optional(!decisive) : std::nullopt;
}

std::optional<bool> ShapeEnvironment::Prover::decide(const Expr &condition) {
  if (!condition.hasVariables())
    return env.decide(condition);
  if (--effort < 0)
    return std::nullopt;
  std::span<const Expr> x = condition.operands();
  switch (condition.kind()) {
  case ExprKind::Lt:
    return isLess(x[0], x[1]);
  case ExprKind::And:
  case ExprKind::Or:
    return isTruth(x[0]) && isTruth(x[1]) ? decideLogic(condition)
                                          : std::nullopt;
  case ExprKind::Eq: {
    if (x[0].is(0) && isTruth(x[1])) {
      std::optional<bool> opposite = decide(x[1]);
      return opposite ? std::optional(!*opposite) : std::nullopt;
    }
    if (Expr gap = x[0] - x[1]; !gap.hasVariables())
      return env.decide(eq(gap, 0));
    if (isLess(x[0], x[1]) == true || isLess(x[1], x[0]) == true)
      return false;
    return std::nullopt;
  }
  case ExprKind::AddOverflows:
  case ExprKind::SubOverflows:
    return fits(x[0]) && fits(x[1]) ? std::optional(false) : std::nullopt;
  case ExprKind::MulOverflows: {
    // Multiplying out could wrap a coefficient, and hide the overflow.
    Expr whole = Term{1, {x[0], x[1]}}.expr();
    return fits(whole) ? std::optional(false) : std::nullopt;
  }
  default:
    return std::nullopt;
  }
}

void ShapeEnvironment::limit(const Expr &variable, const Expr &least,
                             const Expr &greatest) {
  ranges.insert_or_assign(variable, Range{variable, least, greatest});
}

std::optional<bool> ShapeEnvironment::prove(const Expr &condition) {
  if (auto found = proved.find(condition); found != proved.end())
    return found->second;
  std::optional<bool> answer = Prover(*this).decide(condition);
  return proved[condition] = answer;
}

Expr ShapeEnvironment::sealIfLarge(const Expr &expr) {
  if (!isOneOf(expr.kind(), {ExprKind::Add, ExprKind::Mul}) ||
      Prover(*this).fits(expr))
    return expr;
  return max(expr, std::numeric_limits<int64_t>::min());
}

std::optional<Expr> ShapeEnvironment::upperBound(const Expr &expr,
                                                 unsigned firstVariable) {
  return Prover(*this, firstVariable).bound(canonical(expr), /*above=*/true);
}

} // namespace arrjit
