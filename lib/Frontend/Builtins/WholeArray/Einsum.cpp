// `einsum`, and the parsing of its subscripts.

#include "OrderRules.h"
#include "Products.h"

#include <algorithm>
#include <map>

namespace arrjit::frontend {
namespace {

/// Gives each axis that "..." stands for a label of its own, which is its
/// distance from the last such axis and so is no letter.
std::string expandLabels(Context &c, std::string labels, size_t dotted) {
  size_t dots = labels.find("...");
  std::string plain = labels;
  if (dots != std::string::npos) {
    plain.erase(dots, 3);
    labels.erase(dots, 3);
    for (size_t k = 0; k < dotted; ++k)
      labels.insert(dots, 1, static_cast<char>(k));
  }
  for (char letter : plain)
    if ((letter | 0x20) < 'a' || (letter | 0x20) > 'z')
      c.fail(ErrorKind::Value, "the subscripts of einsum() must be letters");
  return labels;
}

struct Equation {
  std::vector<std::string> inputs;
  std::string output;
};

Equation parseEquation(Context &c, std::string text,
                       const std::vector<Array> &operands) {
  std::erase(text, ' ');
  size_t arrow = text.find("->"), dotted = 0;
  std::string rest = text.substr(0, arrow) + ",", all;
  if (std::ranges::count(rest, ',') != std::ssize(operands))
    c.fail(ErrorKind::Value, "einsum() needs one operand for each subscript");
  Equation equation;
  for (const Array &operand : operands) {
    std::string term = rest.substr(0, rest.find(','));
    rest.erase(0, term.size() + 1);
    size_t named = expandLabels(c, term, 0).size();
    size_t unnamed = operand.rank() - std::min(named, operand.rank());
    all += equation.inputs.emplace_back(expandLabels(c, term, unnamed));
    if (equation.inputs.back().size() != operand.rank())
      c.fail(ErrorKind::Value,
             "the subscript '" + term + "' does not fit " + describe(operand));
    dotted = std::max(dotted, unnamed);
  }
  std::string output = "...";
  for (char letter = 'A'; letter <= 'z'; ++letter)
    if (std::ranges::count(all, letter) == 1)
      output += letter;
  if (arrow != std::string::npos)
    output = text.substr(arrow + 2);
  if (dotted > 0 && output.find("...") == std::string::npos)
    c.fail(ErrorKind::Value, "the output of einsum() needs '...' too");
  equation.output = expandLabels(c, output, dotted);
  for (char label : equation.output)
    if (std::ranges::count(equation.output, label) > 1 ||
        all.find(label) == std::string::npos)
      c.fail(ErrorKind::Value, std::string("the output subscript '") + label +
                                   "' is repeated or is in no input");
  return equation;
}

/// The letters for a list of numbers, which sort as the letters do.
std::string lettersOf(Context &c, const Value &list) {
  std::string letters;
  for (const Value &label : toItems(c, list)) {
    if (label.is<Ellipsis>()) {
      letters += "...";
      continue;
    }
    int64_t number = toConstant(c, label, "a subscript");
    if (number < 0 || number >= 52)
      c.fail(ErrorKind::Value,
             "subscript is not within the valid range [0, 52)");
    letters +=
        static_cast<char>(number < 26 ? 'A' + number : 'a' + number - 26);
  }
  return letters;
}

/// Takes the subscripts first, or a list of them after each operand.
std::pair<std::string, Values> subscriptsOf(Context &c, const Call &call) {
  Values rest = toItems(c, call["operands"]), operands;
  if (const auto *text = call["subscripts"].as<std::string>())
    return {*text, rest};
  rest.insert(rest.begin(), call["subscripts"]);
  std::string text;
  for (size_t k = 0; k + 1 < rest.size(); k += 2) {
    operands.push_back(rest[k]);
    text += (k > 0 ? "," : "") + lettersOf(c, rest[k + 1]);
  }
  if (rest.size() % 2 == 1)
    text += "->" + lettersOf(c, rest.back());
  return {text, operands};
}

} // namespace

bool optimizes(Context &c, const Call &call) {
  return call.has("optimize") &&
         (!call["optimize"].is<Host>() || toFlag(c, call["optimize"]));
}

Value einsum(Context &c, const Call &call) {
  auto [text, given] = subscriptsOf(c, call);
  std::vector<Array> operands;
  for (const Value &operand : given)
    operands.push_back(operandOf(c, call, operand));
  // The type of `out` is promoted with the operands'.
  if (const auto *out = call["out"].as<Array>(); out && !call.has("dtype"))
    for (Array &operand : operands)
      operand = toArray(c, operand, commonDType(c, {operand, *out}));
  Equation equation = parseEquation(c, text, operands);

  std::string labels = equation.output;
  std::map<char, std::vector<Exprs>> extents;
  for (size_t k = 0; k < operands.size(); ++k) {
    for (size_t axis = 0; axis < operands[k].rank(); ++axis) {
      char label = equation.inputs[k][axis];
      extents[label].push_back({operands[k].shape[axis]});
      if (labels.find(label) == std::string::npos)
        labels += label;
    }
  }
  Exprs shape;
  for (char label : labels)
    shape.push_back(broadcastShapes(c, extents[label])[0]);
  std::vector<Factor> factors;
  for (size_t k = 0; k < operands.size(); ++k) {
    Axes axes;
    Exprs own;
    const std::string &term = equation.inputs[k];
    for (size_t axis = 0; axis < term.size(); ++axis)
      requireEqual(c, operands[k].shape[axis],
                   operands[k].shape[term.find(term[axis])],
                   {ErrorKind::Value, "the axes of one operand that share a "
                                      "subscript must have one extent"});
    for (char label : term)
      own.push_back(shape[axes.emplace_back(labels.find(label))]);
    factors.push_back({broadcastTo(c, operands[k], own), axes});
  }
  // With nothing to multiply or sum, NumPy gives a view.
  if (factors.size() == 1 && labels == equation.output && !labels.empty())
    return placeAxes(factors[0].array, shape, factors[0].axes);
  // NumPy orders all the axes as a ufunc would, those that are summed too.
  std::vector<Array> spread;
  spread.reserve(factors.size());
  for (const Factor &factor : factors)
    spread.push_back(placeAxes(factor.array, shape, factor.axes));
  size_t kept = equation.output.size();
  // Only floats can tell one order from another, and only at an infinity.
  bool isChained =
      optimizes(c, call) || c.options.fastmath ||
      llvm::all_of(operands, [&](const Array &operand) {
        return categoryOf(numberKind(c, call, operand)) <= Category::Integer;
      });
  return scalarIfRankZero(
      copy(c, contract(c, call, factors, shape, kept, isChained),
           restricted(commonOrder(spread), axisRange(0, kept))));
}

} // namespace arrjit::frontend
