// The built-ins that Prelude/Applying.arr defines.

#include "Common.h"
#include "Core/Unions.h"
#include "Prelude/Prelude.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

/// Fails unless `dtype` is the one that NumPy would find in the value, on the
/// path that is taken.
Value requireOwnDType(Context &c, const Call &call) {
  Values leaves = {call["value"]};
  for (size_t k = 0; k < leaves.size();)
    if (const auto *tuple = leaves[k].as<Tuple>()) {
      Values items = tuple->items();
      leaves.erase(leaves.begin() + static_cast<ptrdiff_t>(k));
      llvm::append_range(leaves, items);
    } else {
      ++k;
    }
  if (llvm::none_of(leaves, isUnion))
    return None{};
  DType dtype = toDType(c, call["dtype"]);
  forEachCase(c, leaves, [&](const Values &picked) {
    std::vector<Type> types;
    for (const Value &each : picked)
      types.push_back({strengthen(c, typeOf(each).value())});
    DType own = resultType(c, types).dtype;
    c.require(own == dtype ? 1 : 0,
              {ErrorKind::NotImplemented,
               "apply_along_axis() would convert every result to " +
                   own.name() + ", the dtype of the first, although others " +
                   "may be " + dtype.name() + ": return one dtype"});
    return Host::boolean(1);
  });
  return None{};
}

/// Calls `function(condition, *args)`, which does nothing unless the condition
/// holds. An error in typing it is then raised only in that case, as in Python.
Value onlyIf(Context &c, const Call &call) {
  Expr condition = toInteger(c, call["condition"]);
  Values arguments = toItems(c, call["args"]);
  arguments.insert(arguments.begin(), Host::boolean(condition));
  ast::Position position = c.builder.position;
  try {
    c.invoke(call["function"], {arguments});
  } catch (const Error &error) {
    if (error.kind != ErrorKind::Type && error.kind != ErrorKind::Value &&
        error.kind != ErrorKind::Index && error.kind != ErrorKind::Axis)
      throw;
    c.require(negate(condition), {error.kind, escaped(error.message)});
    c.builder.position = position;
  }
  return None{};
}

} // namespace

Section applyingOps() {
  return {"",
          {{"<ops>.require_own_dtype", "value, dtype", requireOwnDType},
           {"<ops>.only_if", "condition, function, *args", onlyIf}}};
}

Section applyingSection() {
  Prelude in("Applying.arr");
  return {
      "Applying functions",
      {{"apply_along_axis", "func1d, axis, arr, *args", in("apply_along_axis"),
        "Calls a function on each line along an axis, in a loop that may run "
        "in parallel."},
       {"apply_over_axes", "func, a, axes", in("apply_over_axes"),
        "Calls `func(a, axis)` for each axis in turn."},
       {"piecewise", "x, condlist, funclist, *args", in("piecewise"),
        "Gives each function the elements for which its condition holds."},
       {"mask_indices", "n, mask_func, k=0", in("mask_indices"),
        "The indices that a function such as `triu` keeps."},
       {"ufunc.reduceat()",
        "ufunc, array, indices, axis=0, dtype=None, out=None", in("reduceat"),
        "Reduces the slices that start at some indices."},
       {"elementwise.reduce()",
        "function, array, axis=0, dtype=None, out=None, keepdims=False, "
        "initial=None",
        in("reduce"),
        "Folds an `@elementwise` function along an axis, from left to right."},
       {"elementwise.accumulate()",
        "function, array, axis=0, dtype=None, out=None", in("accumulate"),
        "Its running results."},
       {"elementwise.outer()", "function, a, b, *, out=None", in("outer"),
        "Applies it to every pair of elements."},
       {"elementwise.at()", "function, a, indices, b=None", in("at"),
        "Updates `a[indices]` with it, once for each repeat, in order."},
       {"ndenumerate", "arr", in("ndenumerate"),
        "Every index in C order, with its element."},
       {".tolist()", "a", in("tolist"), "Nested lists of Python scalars."},
       {"fromiter", "iter, dtype, count=-1", in("fromiter"),
        "An array of an iterable's items."}}};
}

} // namespace arrjit::frontend
