// Sums of products, each of which is one `array.contract`.

#include "OrderRules.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

namespace arrjit::frontend {
namespace {

/// An operand, and the axis of the whole product that each of its axes runs
/// along.
struct Factor {
  Array array;
  Axes axes;
};

/// Multiplies over `shape`, and sums all but the first `kept` axes. If it
/// `isChained`, the factors may be taken a pair at a time.
Array contract(Context &c, const Call &call, const std::vector<Factor> &factors,
               const Exprs &shape, size_t kept, bool isChained = false) {
  ScalarKind kind = ScalarKind::Bool;
  for (const Factor &factor : factors)
    kind = promote(kind, numberKind(c, call, factor.array));
  ScalarKind sum = widened(kind);
  ComponentArrays components;
  std::vector<Axes> axes;
  for (const auto &[array, own] : factors) {
    // The op widens a 16-bit float itself, so that a strategy can see it.
    bool isWidened = sum == ScalarKind::Float32 && isHalf(array.dtype.scalar());
    Exprs extents;
    for (unsigned axis : axes.emplace_back(own))
      extents.push_back(shape[axis]);
    llvm::append_range(
        components,
        toComponents(c, view(isWidened ? array : toArray(c, array, sum),
                             extents, indexRange(0, extents.size()))));
  }
  Exprs result = splice(shape, kept, shape.size() - kept);
  Array sums = fromComponents(
      sum, result,
      c.builder.contract(components, axes, sum, result, isChained));
  return scalarIfRankZero(copy(c, toArray(c, sums, kind)));
}

void requireAligned(Context &c, const Call &call, const Array &a,
                    unsigned first, const Array &b, unsigned second) {
  Message message{ErrorKind::Value, call.name + ": shapes "};
  message.text += shapeText(a.shape, message.details) + " and ";
  message.text += shapeText(b.shape, message.details) +
                  " not aligned: {} (dim {}) != {} (dim {})";
  message.details.insert(message.details.end(),
                         {a.shape[first], first, b.shape[second], second});
  requireEqual(c, a.shape[first], b.shape[second], message);
}

/// Sums over pairs of axes. The result has the other axes of `a`, then of `b`.
Array sumPairs(Context &c, const Call &call, const Array &a, const Axes &ofA,
               const Array &b, const Axes &ofB) {
  Factor left{a, Axes(a.rank())}, right{b, Axes(b.rank())};
  Exprs shape;
  for (auto [factor, summed] : {std::pair(&left, &ofA), {&right, &ofB}}) {
    for (unsigned axis : otherAxes(*summed, factor->array.rank())) {
      factor->axes[axis] = shape.size();
      shape.push_back(factor->array.shape[axis]);
    }
  }
  size_t kept = shape.size();
  for (size_t k = 0; k < ofA.size(); ++k) {
    requireAligned(c, call, a, ofA[k], b, ofB[k]);
    left.axes[ofA[k]] = right.axes[ofB[k]] = shape.size();
    shape.push_back(a.shape[ofA[k]]);
  }
  return contract(c, call, {left, right}, shape, kept);
}

/// Pairs the last axis of `a` with the one of `b` that is `fromEnd` before its
/// last. A scalar just multiplies.
auto dotWith(size_t fromEnd) {
  return [fromEnd](Context &c, const Call &call) -> Value {
    Array a = toArray(c, call["a"]), b = toArray(c, call["b"]);
    if (a.rank() == 0 || b.rank() == 0)
      return sumPairs(c, call, a, {}, b, {});
    return sumPairs(
        c, call, a, axisRange(a.rank() - 1, 1), b,
        axisRange(b.rank() - 1 - std::min(fromEnd, b.rank() - 1), 1));
  };
}

Value tensordot(Context &c, const Call &call) {
  Array a = toArray(c, call["a"]), b = toArray(c, call["b"]);
  if (isSingle(call["axes"])) {
    auto count = static_cast<size_t>(toConstant(c, call["axes"], "axes"));
    if (count > std::min(a.rank(), b.rank()))
      c.fail(ErrorKind::Index, "tensordot() cannot sum over so many axes");
    return sumPairs(c, call, a, axisRange(a.rank() - count, count), b,
                    axisRange(0, count));
  }
  Values lists = toItems(c, call["axes"]);
  if (lists.size() != 2)
    c.fail(ErrorKind::Value, "tensordot() takes a pair of lists of axes");
  Axes ofA = toAxes(c, lists[0], a.rank()), ofB = toAxes(c, lists[1], b.rank());
  if (ofA.size() != ofB.size())
    c.fail(ErrorKind::Value, "shape-mismatch for sum");
  return sumPairs(c, call, a, ofA, b, ofB);
}

/// An operand, converted to the call's `dtype` if it has one.
Array operandOf(Context &c, const Call &call, const Value &value) {
  Array array = toArray(c, value);
  if (!call.has("dtype"))
    return array;
  DType dtype = toDType(c, call["dtype"]);
  requireCast(c, array.dtype, dtype, call["casting"]);
  return toArray(c, array, dtype);
}

Value matmul(Context &c, const Call &call) {
  Array a = operandOf(c, call, call["x1"]), b = operandOf(c, call, call["x2"]);
  if (a.rank() == 0 || b.rank() == 0)
    c.fail(ErrorKind::Value, "matmul: an operand is a scalar; use * instead");
  if (a.rank() == 1 || b.rank() <= 2)
    return dotWith(1)(c, Call{call.name, {{"a", a}, {"b", b}}});

  requireAligned(c, call, a, a.rank() - 1, b, b.rank() - 2);
  Exprs batch = broadcastShapes(
      c, {splice(a.shape, a.rank() - 2, 2), splice(b.shape, b.rank() - 2, 2)});
  auto batched = [&](const Array &matrices, unsigned rows, unsigned columns) {
    Exprs shape = splice(matrices.shape, 0, matrices.rank() - 2, batch);
    Factor factor{broadcastTo(c, matrices, shape), axisRange(0, shape.size())};
    factor.axes[batch.size()] = batch.size() + rows;
    factor.axes.back() = batch.size() + columns;
    return factor;
  };
  Exprs core = {a.shape[a.rank() - 2], b.shape.back(), a.shape.back()};
  return contract(c, call, {batched(a, 0, 2), batched(b, 2, 1)},
                  splice(core, 0, 0, batch), batch.size() + 2);
}

Value multiDot(Context &c, const Call &call) {
  Values arrays = toItems(c, call["arrays"]);
  if (arrays.size() < 2)
    c.fail(ErrorKind::Value, "Expecting at least two arrays.");
  if (arrays.size() == 2)
    return c.call("dot", arrays);
  std::vector<Factor> factors;
  for (const Value &value : arrays) {
    Array array = toArray(c, value);
    bool isEnd = factors.empty() || factors.size() + 1 == arrays.size();
    if (array.rank() != 2 && (array.rank() != 1 || !isEnd))
      c.fail(ErrorKind::Value,
             "LinAlgError: " + std::to_string(array.rank()) +
                 "-dimensional array given. Array must be two-dimensional");
    factors.push_back({array, Axes(array.rank())});
  }
  Exprs shape;
  if (Factor &first = factors.front(); first.array.rank() == 2)
    shape.push_back(first.array.shape[0]);
  if (Factor &last = factors.back(); last.array.rank() == 2) {
    last.axes[1] = shape.size();
    shape.push_back(last.array.shape[1]);
  }
  size_t kept = shape.size();
  ScalarKind kind = ScalarKind::Bool;
  for (const Factor &factor : factors)
    kind = promote(kind, numberKind(c, call, factor.array));
  for (auto [left, right] : llvm::zip(factors, llvm::drop_begin(factors))) {
    if (ScalarKind own =
            promote(left.array.dtype.scalar(), right.array.dtype.scalar());
        own != kind && categoryOf(own) <= Category::Integer &&
        bitWidth(own) < 64)
      c.fail(ErrorKind::NotImplemented,
             "in multi_dot(), a product of " + std::string(scalarName(own)) +
                 " would wrap in some orders and not in others: convert the "
                 "arrays to one dtype");
    requireAligned(c, call, left.array, left.array.rank() - 1, right.array, 0);
    left.axes.back() = right.axes.front() = shape.size();
    shape.push_back(left.array.shape.back());
  }
  return contract(c, call, factors, shape, kept, /*isChained=*/true);
}

Value vdot(Context &c, const Call &call) {
  Array a = conjugated(c, flattened(toArray(c, call["a"])));
  return sumPairs(c, call, a, {0}, flattened(toArray(c, call["b"])), {0});
}

Value vecdot(Context &c, const Call &call) {
  Array a = compute(c, "moveaxis", {call["x1"], call["axis"], integer(-1)});
  Array b = compute(c, "moveaxis", {call["x2"], call["axis"], integer(-1)});
  requireAligned(c, call, a, a.rank() - 1, b, b.rank() - 1);
  Exprs shape = broadcastShapes(c, {a.shape, b.shape});
  Axes all = axisRange(0, shape.size());
  return contract(c, call,
                  {{broadcastTo(c, conjugated(c, a), shape), all},
                   {broadcastTo(c, b, shape), all}},
                  shape, shape.size() - 1);
}

Value pairwise(Context &c, std::string_view ufunc, const Array &a,
               const Array &b) {
  return c.call(ufunc, {insertAxes(a, axisRange(a.rank(), b.rank())), b});
}

Value kron(Context &c, const Call &call) {
  Array a = toArray(c, call["a"]), b = toArray(c, call["b"]);
  a = atLeast(a, b.rank());
  b = atLeast(b, a.rank());
  checkSize(c, splice(a.shape, 0, 0, b.shape));
  Exprs shape, outer, inner;
  for (size_t axis = 0; axis < a.rank(); ++axis) {
    shape.push_back(a.shape[axis] * b.shape[axis]);
    outer.push_back(floorDiv(Expr::index(axis), b.shape[axis]));
    inner.push_back(mod(Expr::index(axis), b.shape[axis]));
  }
  return c.call("multiply", {view(a, shape, outer), view(b, shape, inner)});
}

Value cross(Context &c, const Call &call) {
  Values operands;
  for (std::string name : {"a", "b"})
    operands.push_back(
        c.call("moveaxis",
               {call[name], call[call.has("axis") ? "axis" : "axis" + name],
                integer(-1)}));
  if (call.name == "cross" && llvm::all_of(operands, [&](const Value &x) {
        return c.env.guard(eq(shapeOf(x).back(), 2));
      })) {
    auto part = [&](size_t operand, int64_t k) {
      const Array &x = *operands[operand].as<Array>();
      return fixAxis(x, x.rank() - 1, k);
    };
    return c.call("subtract", {c.call("multiply", {part(0, 0), part(1, 1)}),
                               c.call("multiply", {part(0, 1), part(1, 0)})});
  }
  for (const Value &x : operands)
    requireEqual(c, shapeOf(x).back(), 3,
                 {ErrorKind::Value,
                  "cross() takes vectors of 3 elements, or two of 2, not {}",
                  {shapeOf(x).back()}});
  auto turned = [&](size_t operand, int64_t by) {
    const Array &x = *operands[operand].as<Array>();
    return remapAxis(x, x.rank() - 1, 3,
                     mod(Expr::index(x.rank() - 1) + by, 3));
  };
  Value result =
      c.call("subtract", {c.call("multiply", {turned(0, 1), turned(1, 2)}),
                          c.call("multiply", {turned(0, 2), turned(1, 1)})});
  return c.call("moveaxis", {result, integer(-1),
                             call[call.has("axis") ? "axis" : "axisc"]});
}

//===----------------------------------------------------------------------===//
// einsum
//===----------------------------------------------------------------------===//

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

//===----------------------------------------------------------------------===//
// Norms
//===----------------------------------------------------------------------===//

double toOrder(Context &c, const Value &order) {
  const auto *host = order.as<Host>();
  std::optional<Host> real =
      host ? castHost(c, *host, ScalarKind::Float64) : std::nullopt;
  if (!real)
    c.fail(ErrorKind::Value, "invalid norm order for vectors");
  return std::bit_cast<double>(toConstant(c, integer(real->re), "ord"));
}

/// The largest of no magnitudes is 0.
Value extremeSize(Context &c, const Call &call, const Value &sizes,
                  bool largest) {
  return c.call(largest ? "max" : "min", {sizes, call["axis"]},
                {{"keepdims", call["keepdims"]},
                 {"initial", largest ? integer(0) : Value()}});
}

/// The largest or smallest singular value, or sum of magnitudes in a column or
/// a row; or the sum of the singular values.
Value matrixNorm(Context &c, const Call &call, const Array &x) {
  Axes axes = toAxes(c, call["axis"], x.rank());
  const auto *name = call["ord"].as<std::string>();
  double order = call["ord"].is<Host>() ? toOrder(c, call["ord"]) : 0;
  bool isNuclear = name && *name == "nuc";
  if (axes.size() != 2)
    c.fail(ErrorKind::Value, "Improper number of dimensions to norm.");
  if (isNuclear || std::abs(order) == 2) {
    Axes last = otherAxes(axes, x.rank());
    llvm::append_range(last, axes);
    Array values = compute(c, "linalg.svdvals", {permute(x, last)});
    // They lie along the first of the two axes, for the caller's reduction.
    last.pop_back();
    Exprs shape = x.shape;
    shape[axes[0]] = values.shape.back();
    shape[axes[1]] = 1;
    values = placeAxes(values, shape, last);
    return isNuclear ? c.call("sum", {values, call["axis"]},
                              {{"keepdims", call["keepdims"]}})
                     : extremeSize(c, call, values, order > 0);
  }
  if (std::abs(order) != 1 && !std::isinf(order))
    c.fail(ErrorKind::Value, "Invalid norm order for matrices.");
  Value sums = c.call(
      "sum",
      {c.call("absolute", {x}), integer(axes[std::isinf(order) ? 1 : 0])},
      {{"keepdims", Host::boolean(1)}});
  return extremeSize(c, call, sums, order > 0);
}

Value norm(Context &c, const Call &call) {
  Array x = toArray(c, call["x"]);
  if (!x.dtype.isRecord() && categoryOf(x.dtype.scalar()) <= Category::Integer)
    x = toArray(c, x, c.defaultFloat());
  auto over = [&](std::string_view reduction, const Value &terms) {
    return c.call(reduction, {terms, call["axis"]},
                  {{"keepdims", call["keepdims"]}});
  };
  size_t axes = toAxes(c, call["axis"], x.rank()).size();
  const auto *name = call["ord"].as<std::string>();
  if (axes > 2 && (call.has("ord") || call.has("axis")))
    c.fail(ErrorKind::Value, "Improper number of dimensions to norm.");
  bool euclidean = !call.has("ord") || (axes == 2 && name && *name == "fro");
  if (!euclidean && axes != 1)
    return matrixNorm(c, call, x);
  double order = euclidean ? 2 : toOrder(c, call["ord"]);
  if (order == 2)
    return c.call("sqrt", {over("sum", squaredMagnitude(c, x))});

  Array sizes = compute(c, "absolute", {x});
  if (std::isinf(order))
    return extremeSize(c, call, sizes, order > 0);
  if (order == 1)
    return over("sum", sizes);
  if (order == 0)
    return toArray(c, over("count_nonzero", sizes), sizes.dtype);
  return c.call("power",
                {over("sum", c.call("power", {sizes, Host::real(order)})),
                 Host::real(1 / order)});
}

} // namespace

bool optimizes(Context &c, const Call &call) {
  return call.has("optimize") &&
         (!call["optimize"].is<Host>() || toFlag(c, call["optimize"]));
}

Section productSection() {
  return {
      "Products",
      {{"matmul linalg.matmul", "x1, x2, out=None, *, dtype=None, casting=None",
        matmul,
        "The matrix product, `x1 @ x2`, of matrices or stacks of them."},
       {"dot .dot()", "a, b, out=None", dotWith(1), "The dot product."},
       {"inner", "a, b", dotWith(0), "Sums products over the last axes."},
       {"vdot", "a, b", vdot,
        "The dot product of `conj(a)` and `b`, flattened."},
       {"vecdot linalg.vecdot", "x1, x2, out=None, *, axis=-1", vecdot,
        "The dot products of `conj(x1)` and `x2` along an axis."},
       {"tensordot", "a, b, axes=2",
        [](Context &c, const Call &call) {
          return c.call("asarray", {tensordot(c, call)});
        },
        "Sums products over pairs of axes."},
       {"einsum",
        "subscripts, *operands, out=None, dtype=None, casting='safe', "
        "optimize=False",
        einsum,
        "Sums products as the subscripts say. Any true `optimize` lets arrjit "
        "choose the order."},
       {"linalg.multi_dot", "arrays, *, out=None", multiDot,
        "The product of several arrays, in a cheap order."},
       {"outer linalg.outer", "a, b, out=None",
        [](Context &c, const Call &call) {
          return pairwise(c, "multiply", flattened(toArray(c, call["a"])),
                          flattened(toArray(c, call["b"])));
        },
        "The product of every pair of elements."},
       {"ufunc.outer()", "ufunc, a, b, *, out=None",
        [](Context &c, const Call &call) {
          return pairwise(c, call["ufunc"].as<BuiltinRef>()->name,
                          toArray(c, call["a"]), toArray(c, call["b"]));
        },
        "Applies the ufunc to every pair of elements."},
       {"kron", "a, b", kron, "The Kronecker product."},
       {"cross linalg.cross", "a, b, axisa=-1, axisb=-1, axisc=-1, axis=None",
        cross,
        "The cross product along an axis of extent 3, or its last part for an "
        "extent of 2."},
       {"trace .trace()", "a, offset=0, axis1=0, axis2=1, dtype=None, out=None",
        [](Context &c, const Call &call) {
          Value diagonal = c.call("diagonal", {call["a"], call["offset"],
                                               call["axis1"], call["axis2"]});
          return c.call("sum", {diagonal, integer(-1), call["dtype"]});
        },
        "The sum of a diagonal."},
       {"linalg.norm", "x, ord=None, axis=None, keepdims=False", norm,
        "The norm of a vector or a matrix."}}};
}

} // namespace arrjit::frontend
