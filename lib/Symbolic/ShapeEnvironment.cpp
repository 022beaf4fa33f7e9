#include "arrjit/Symbolic/ShapeEnvironment.h"

#include <algorithm>
#include <array>

namespace arrjit {
namespace {

/// With no sample to go by, schedules are chosen for arrays that are large
/// enough for the choice to matter.
constexpr int64_t guessedExtent = 4096;

int64_t guess(ExprKind op, int64_t, int64_t) {
  return op == ExprKind::Address || op == ExprKind::Overlap ? 0 : guessedExtent;
}

int64_t evaluate(const Expr &expr, const SampleCall &leafValue,
                 std::unordered_map<Expr, int64_t> &known) {
  if (std::optional<int64_t> value = expr.constant())
    return *value;
  if (auto found = known.find(expr); found != known.end())
    return found->second;
  std::vector<int64_t> values;
  for (const Expr &operand : expr.operands())
    values.push_back(evaluate(operand, leafValue, known));

  int64_t result = 0;
  if (values.empty()) {
    result = leafValue(expr.kind(), expr.immediate(0), expr.immediate(1));
  } else if (exprKindInfo(expr.kind()).operands == 2) {
    result = values.front();
    for (size_t k = 1; k < values.size(); ++k)
      result = applyOperation(expr.kind(), result, values[k], 0);
  } else {
    values.resize(3);
    result = applyOperation(expr.kind(), values[0], values[1], values[2]);
  }
  known.emplace(expr, result);
  return result;
}

Expr substitute(const Expr &expr, const std::unordered_map<Expr, Expr> &table) {
  if (table.empty())
    return expr;
  return expr.rewrite([&](const Expr &part) -> std::optional<Expr> {
    auto found = table.find(part);
    if (found == table.end())
      return std::nullopt;
    return substitute(found->second, table);
  });
}

Bindings sorted(const std::unordered_map<Expr, Expr> &table) {
  Bindings bindings(table.begin(), table.end());
  std::ranges::sort(bindings, Expr::before, &Bindings::value_type::first);
  return bindings;
}

} // namespace

Bindings recordSample(const Signature &signature, const SampleCall &call) {
  Bindings sample;
  auto record = [&](ExprKind kind, int64_t first, int64_t second) {
    if (int64_t value = call(kind, first, second);
        value != 0 || kind != ExprKind::Overlap)
      sample.emplace_back(Expr::leaf(kind, first, second), value);
  };
  std::vector<int64_t> arrays;
  for (int64_t number = 0; number < std::ssize(signature.arguments); ++number) {
    const ArgumentType &type = signature.arguments[number];
    if (type.kind == ArgumentKind::Scalar || type.kind == ArgumentKind::Weak)
      for (int64_t word = 0; 8 * word < type.dtype.size(); ++word)
        record(ExprKind::Scalar, number, word);
    if (type.kind != ArgumentKind::Array)
      continue;
    for (ExprKind kind : {ExprKind::Extent, ExprKind::Stride})
      for (unsigned axis = 0; axis < type.rank; ++axis)
        record(kind, number, axis);
    record(ExprKind::Address, number, 0);
    for (int64_t earlier : arrays)
      record(ExprKind::Overlap, earlier, number);
    arrays.push_back(number);
  }
  return sample;
}

SampleCall replaySample(const Bindings &sample) {
  auto values = std::make_shared<std::unordered_map<Expr, Expr>>(sample.begin(),
                                                                 sample.end());
  return [values](ExprKind kind, int64_t first, int64_t second) {
    auto found = values->find(Expr::leaf(kind, first, second));
    return found == values->end() ? 0 : found->second.constant().value_or(0);
  };
}

ShapeEnvironment::ShapeEnvironment(SampleCall call, const State &state)
    : call(std::move(call)), names(state.names.begin(), state.names.end()),
      estimates(state.estimates.begin(), state.estimates.end()) {
  for (const Expr &condition : state.guards)
    addGuard(condition);
  for (const Range &range : state.ranges)
    ranges.emplace(range.variable, range);
}

ShapeEnvironment::State ShapeEnvironment::state() const {
  State state{guardList, sorted(names), sorted(estimates)};
  for (const auto &[variable, range] : ranges)
    state.ranges.push_back(range);
  std::ranges::sort(state.ranges, Expr::before, &Range::variable);
  return state;
}

std::optional<int64_t> ShapeEnvironment::peek(const Expr &expr) {
  if (!call || !expr.isHost() || expr.hasVariables())
    return expr.constant();
  return evaluate(expr, call, sampled);
}

void ShapeEnvironment::addGuard(const Expr &condition) {
  if (!condition.constant() && guardSet.insert(condition).second)
    guardList.push_back(condition);
}

std::optional<bool> ShapeEnvironment::decide(const Expr &condition) {
  Expr question = canonical(condition);
  if (guardSet.contains(question))
    return true;
  if (question.hasVariables() && question.isHost())
    return prove(question);
  std::optional<int64_t> answer = peek(question);
  if (!answer)
    return std::nullopt;
  addGuard(*answer ? question : negate(question));
  return *answer != 0;
}

bool ShapeEnvironment::assume(const Expr &condition) {
  if (std::optional<bool> answer = decide(condition))
    return *answer;
  if (!condition.isHost() || condition.hasVariables())
    return false;
  addGuard(canonical(condition));
  return true;
}

bool ShapeEnvironment::guardEstimate(const Expr &condition) {
  Expr question = substitute(condition, estimates);
  if (std::optional<bool> answer = decide(question))
    return *answer;
  std::unordered_map<Expr, int64_t> known;
  return evaluate(question, guess, known) != 0;
}

bool ShapeEnvironment::unify(const Expr &a, const Expr &b) {
  std::array<Expr, 2> sides = {canonical(a), canonical(b)};
  Expr equality = eq(sides[0], sides[1]);
  if (!guard(equality))
    return false;
  // Of two extents, the earlier argument's keeps its name.
  if (Expr::before(sides[0], sides[1]))
    std::swap(sides[0], sides[1]);
  for (int k : {0, 1}) {
    if (sides[k].kind() == ExprKind::Extent && !sides[1 - k].uses(sides[k])) {
      names.emplace(sides[k], sides[1 - k]);
      equalities.push_back(equality);
      break;
    }
  }
  return true;
}

Expr ShapeEnvironment::canonical(const Expr &expr) const {
  return substitute(expr, names);
}

void ShapeEnvironment::restart() {
  guardList = equalities;
  guardSet = {equalities.begin(), equalities.end()};
  estimates.clear();
  ranges.clear();
  proved.clear();
}

Expr ShapeEnvironment::variable(unsigned number, const Expr &estimate) {
  Expr leaf = Expr::leaf(ExprKind::Variable, number);
  estimates.insert_or_assign(leaf, substitute(estimate, estimates));
  return leaf;
}

bool isMultiple(const Expr &expr, int64_t factor, ShapeEnvironment &env) {
  if (expr.kind() == ExprKind::Min && !expr.isHost())
    return isMultiple(expr.operands()[0], factor, env) &&
           isMultiple(expr.operands()[1], factor, env);
  std::vector<Expr> doubtful;
  for (const Term &term : expr.terms())
    if (term.coefficient % factor != 0)
      doubtful.push_back(term.expr());
  Expr bits = 0;
  for (const auto &[indices, multiplier] :
       byFactors(sum(doubtful), [](const Expr &part) {
         return !part.isHost() || part.hasVariables();
       })) {
    if (multiplier.constant())
      return false;
    bits = Expr::get(ExprKind::Or, {bits, multiplier});
  }
  return env.guard(eq(0, Expr::get(ExprKind::And, {bits, factor - 1})));
}

} // namespace arrjit
