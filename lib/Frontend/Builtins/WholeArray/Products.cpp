// Sums of products, each of which is one `array.contract`.

#include "Products.h"

#include "OrderRules.h"

#include <algorithm>

namespace arrjit::frontend {
namespace {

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

} // namespace

Array contract(Context &c, const Call &call, const std::vector<Factor> &factors,
               const Exprs &shape, size_t kept, bool isChained) {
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

Array operandOf(Context &c, const Call &call, const Value &value) {
  Array array = toArray(c, value);
  if (!call.has("dtype"))
    return array;
  DType dtype = toDType(c, call["dtype"]);
  requireCast(c, array.dtype, dtype, call["casting"]);
  return toArray(c, array, dtype);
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
