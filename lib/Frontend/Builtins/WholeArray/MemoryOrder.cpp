#include "MemoryOrder.h"

#include "Distinct.h"
#include "OrderRules.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

namespace arrjit::frontend {
namespace {

bool isOneOf(const Call &call, std::initializer_list<llvm::StringRef> names) {
  return llvm::is_contained(names, call.name);
}

/// Adds the arrays in a value, and in its lists down to `depth`.
void addArrays(const Value &value, std::vector<Array> &arrays, size_t depth) {
  if (const auto *array = value.as<Array>())
    arrays.push_back(*array);
  else if (const auto *list = value.as<Tuple>(); list && depth > 0)
    for (const Value &item : list->items())
      addArrays(item, arrays, depth - 1);
}

/// Whether NumPy's order follows from a choice of method that is not made here.
bool hasOpenOrder(Context &c, const Call &call,
                  const std::vector<Array> &inputs) {
  if (call.name == "einsum")
    return inputs.size() > 1 && optimizes(c, call);
  return call.name == "block" && llvm::any_of(inputs, [](const Array &input) {
           return !llvm::is_sorted(orderLike(input));
         });
}

/// Whether the result's order does not depend on the arguments'.
bool namesOrder(const Call &call) {
  const auto *order =
      call.has("order") ? call["order"].as<std::string>() : nullptr;
  return order && *order != "K";
}

/// Notes what is known about the indices that a sort gives.
void markIndices(Context &c, const Call &call, const Array &result) {
  if (result.rank() == 0 || result.dtype.isRecord())
    return;
  if (isOneOf(call, {"argsort", "argpartition", "lexsort"}))
    markDistinct(c, result,
                 result.rank() == 1 ? 0
                                    : toAxis(c, call["axis"], result.rank()));
  // Two signed values may be one place, as -1 and the last index are.
  else if (isOneOf(call, {"unique", "union1d", "intersect1d", "setdiff1d",
                          "setxor1d"}) &&
           result.rank() == 1 && isUnsigned(result.dtype.scalar()) &&
           !call.has("axis") &&
           !(call.has("assume_unique") && toFlag(c, call["assume_unique"])))
    markDistinct(c, result, 0);
}

Array settle(Context &c, const Call &call, const std::vector<Array> &inputs,
             Array result) {
  if (llvm::any_of(inputs, [&](const Array &input) {
        return input.storage == result.storage ||
               (input.storage->buffer &&
                input.storage->buffer == result.storage->buffer);
      })) {
    result.isConverted = true;
    result.isView |= isOneOf(call, {"view", "rot90", "rollaxis", "trim_zeros"});
    return result;
  }
  bool readOnly = result.readOnly;
  if (longAxes(result) > 1) {
    if (std::optional<AxisOrder> order = orderByRule(c, call, result)) {
      // A mask is a gather, and those are fastest in C order.
      if (call.name == "delete" && !inputs.empty() &&
          llvm::is_sorted(orderLike(inputs[0])))
        result = inOrderIfSeen(c, result, *order);
      else if (!liesInOrder(result, *order))
        result = copy(c, result, *order);
    }
    if (!namesOrder(call))
      inheritOrder(result, inputs);
    if (hasOpenOrder(c, call, inputs))
      result.storage->orderIs = OrderIs::Guessed;
  }
  result.readOnly = readOnly;
  result.isView = false;
  return result;
}

Value runInOrder(Context &c, const Builtin &row, const Call &call) {
  std::vector<Array> inputs;
  for (const Value &value : llvm::make_second_range(call.bound))
    addArrays(value, inputs, call.name == "block" ? limits::rank : 1);
  bool mayNotCopy =
      isOneOf(call, {"asarray", "asanyarray", "array", "astype"}) &&
      namesOrder(call);
  bool reshapes =
      (mayNotCopy || isOneOf(call, {"reshape", "ravel", "ascontiguousarray",
                                    "asfortranarray", "require", "view"})) &&
      !inputs.empty() && longAxes(inputs[0]) > 1;
  bool isGuess = reshapes && inputs[0].storage->orderIs == OrderIs::Guessed;
  if (reshapes) {
    c.orderUse.hasReshaped = true;
    c.orderUse.hasReshapedGuess |= isGuess;
    // Another item size is an error in some orders, with or without a store.
    if (call.name == "view")
      c.orderUse.hasStored = true;
    checkOrderUse(c);
  }

  Value result = row.run(c, call);
  if (const auto *array = result.as<Array>()) {
    Array settled = settle(c, call, inputs, *array);
    if (isGuess)
      settled.storage->orderIs = OrderIs::Guessed;
    result.form = settled;
    return result;
  }
  if (const auto *items = result.as<Tuple>();
      items && !items->isList && !inputs.empty() &&
      !llvm::any_of(llvm::make_second_range(call.bound), [&](const Value &v) {
        return v.is<Tuple>() && v.as<Tuple>()->shared == items->shared;
      }))
    for (Value &item : items->items())
      if (const auto *array = item.as<Array>())
        item.form = settle(c, call, inputs, *array);
  return result;
}

} // namespace

Value runLikeNumPy(Context &c, const Builtin &row, const Call &call) {
  if (c.builder.inElementCode())
    return row.run(c, call);
  // No program sees the order of the arrays inside a built-in's own text.
  Value result = c.builder.caller ? row.run(c, call) : runInOrder(c, row, call);
  if (const auto *array = result.as<Array>())
    markIndices(c, call, *array);
  return result;
}

OrderIs orderAtJoin(const Array &first, const Array &other) {
  Axes axes = axisRange(0, other.rank());
  std::erase_if(axes, [&](unsigned axis) { return other.shape[axis].is(1); });
  bool isSame = restricted(commonOrder({first}), axes) ==
                restricted(commonOrder({other}), axes);
  return std::max(other.storage->orderIs,
                  isSame ? OrderIs::Known : OrderIs::Varying);
}

} // namespace arrjit::frontend
