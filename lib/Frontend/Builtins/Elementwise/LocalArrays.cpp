// The small arrays of element code, which live in registers. These rows take
// the calls of their whole-array namesakes there.

#include "Builtins/Lookup.h"
#include "Core/Numbers.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

bool inElementCode(Context &c, const Arguments &) {
  return c.builder.inElementCode();
}

Value filled(Context &c, const Exprs &extents, const Value &value,
             const DType &dtype) {
  std::vector<int64_t> shape;
  for (const Expr &extent : extents) {
    if (!extent.constant())
      c.failUnlessUnrolled(ErrorKind::Type,
                           "the shape of a local array must be a constant");
    shape.push_back(*extent.constant());
  }
  return broadcastLocal(c, toElement(c, value, dtype), shape);
}

Builtin fillRow(const char *names, int64_t value, const char *doc) {
  return {names,
          "shape, dtype=None",
          [value](Context &c, const Call &call) {
            return filled(c, toIntegers(c, call["shape"]), Host::integer(value),
                          toDType(c, call["dtype"]));
          },
          doc,
          true,
          inElementCode};
}

DType dtypeFor(Context &c, const Call &call, const Value &model) {
  return call.has("dtype") ? toDType(c, call["dtype"])
                           : toElement(c, model).dtype;
}

Value full(Context &c, const Call &call) {
  return filled(c, toIntegers(c, call["shape"]), call["fill_value"],
                dtypeFor(c, call, call["fill_value"]));
}

Value zerosLike(Context &c, const Call &call) {
  return filled(c, shapeOf(toElement(c, call["a"])), Host::integer(0),
                dtypeFor(c, call, call["a"]));
}

Value array(Context &c, const Call &call) {
  if (const Value &object = call["object"];
      call.name == "asarray" && !isSingle(object) && typeOf(object) &&
      (!call.has("dtype") ||
       toDType(c, call["dtype"]) == typeOf(object)->dtype))
    return object;
  return toElement(c, call["object"], dtypeFor(c, call, call["object"]));
}

/// The elements in C order, widened as NumPy's sums widen them if `widen`.
Values flatItems(Context &c, const Value &value, bool widen) {
  Element element = toElement(c, value);
  if (ScalarKind kind = laneKind(element.dtype);
      widen && categoryOf(kind) <= Category::Integer)
    element =
        toElement(c, castTo(c, element, integerKind(64, !isUnsigned(kind))));
  element.shape = {countOf(element.shape)};
  if (element.shape[0] == 0)
    c.fail(ErrorKind::Value, "cannot reduce an empty local array");
  return toItems(c, element);
}

Value reduceItems(Context &c, std::string_view ufunc, const Values &items) {
  Value total = items[0];
  for (const Value &item : llvm::drop_begin(items))
    total = c.call(ufunc, {total, item});
  return total;
}

Builtin reductionRow(const char *names, std::string_view ufunc,
                     const char *doc) {
  return {names,
          "a",
          [ufunc](Context &c, const Call &call) {
            Value value = ufunc.starts_with("logical")
                              ? castTo(c, call["a"], ScalarKind::Bool)
                              : call["a"];
            return reduceItems(
                c, ufunc,
                flatItems(c, value, ufunc == "add" || ufunc == "multiply"));
          },
          doc,
          true,
          inElementCode};
}

Value mean(Context &c, const Call &call) {
  Values items = flatItems(c, call["a"], true);
  return c.call("divide", {reduceItems(c, "add", items),
                           Host::integer(std::ssize(items))});
}

Value product(Context &c, const Element &a, const Element &b) {
  if (a.shape.empty() || b.shape.empty() || b.shape.size() > 2 ||
      a.shape.back() != b.shape[0] || b.shape[0] == 0)
    c.fail(ErrorKind::Value, "the shapes of this product are not aligned");
  Values items = toItems(c, a);
  if (a.shape.size() > 1) {
    for (Value &row : items)
      row = product(c, *row.as<Element>(), b);
    return toElement(c, Tuple(items));
  }
  for (auto [item, other] : llvm::zip(items, toItems(c, b)))
    item = c.call("multiply", {item, other});
  return reduceItems(c, "add", items);
}

bool isLocalProduct(Context &c, const Arguments &arguments) {
  const Values &values = arguments.positional;
  return c.builder.inElementCode() && (values.empty() || !isSingle(values[0]));
}

} // namespace

Section localArrayFunctions() {
  return {"Local arrays in `@elementwise` functions",
          {fillRow("zeros empty", 0, "Zeros, of a constant shape."),
           fillRow("ones", 1, "Ones."),
           {"full", "shape, fill_value, dtype=None", full,
            "One value, repeated.", true, inElementCode},
           {"zeros_like empty_like", "a, dtype=None", zerosLike,
            "Zeros, shaped as `a` is.", true, inElementCode},
           {"array asarray copy .copy()", "object, dtype=None", array,
            "A local array of a list, or of a row of fixed length. `asarray` "
            "leaves an array as it is.",
            true, inElementCode},
           reductionRow("sum .sum()", "add",
                        "The sum of all elements, left to right."),
           reductionRow("prod .prod()", "multiply", "Their product."),
           reductionRow("min .min()", "minimum", "The smallest."),
           reductionRow("max .max()", "maximum", "The largest."),
           reductionRow("any .any()", "logical_or", "Whether any is nonzero."),
           reductionRow("all .all()", "logical_and", "Whether all are."),
           {"mean .mean()", "a", mean, "Their mean.", true, inElementCode},
           {"dot matmul .dot()", "a, b",
            [](Context &c, const Call &call) {
              Element a = toElement(c, call["a"]);
              return product(c, a, toElement(c, call["b"]));
            },
            "The product of 1-D or 2-D arrays.", true, isLocalProduct}}};
}

} // namespace arrjit::frontend
