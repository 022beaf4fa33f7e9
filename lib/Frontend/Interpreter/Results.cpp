#include "Arrays.h"
#include "Boundary.h"
#include "Numbers.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

/// One result, between the reading of all and the writing of any.
struct Pending {
  std::optional<Host> host;
  /// Where it will be.
  std::optional<Array> array;
  /// What an `out` array receives.
  std::optional<Array> contents;
};

Pending prepareOut(Context &c, const Value &result, const Array &out) {
  requireSameKind(c, result, out.dtype, "the function");
  Array contents = broadcastTo(c, toArray(c, result, out.dtype), out.shape,
                               "a result with shape % does not fit 'out', "
                               "whose shape is %");
  return {std::nullopt, out, copy(c, contents)};
}

Pending prepare(Context &c, const Value &result,
                const std::vector<Pending> &earlier) {
  if (const auto *host = result.as<Host>(); host && host->weak) {
    if (host->big)
      c.fail(ErrorKind::Overflow, "the result does not fit in an int64");
    return {*host};
  }
  Array array = toArray(c, result);
  if (array.isScalar && !array.dtype.isRecord())
    array = toArray(c, array, nativeOrder(array.dtype));
  bool isTaken = llvm::any_of(earlier, [&](const Pending &other) {
    return other.array && other.array->storage == array.storage;
  });
  if (array.storage->isAllocation && isWhole(array) && !isTaken)
    return {std::nullopt, array};
  return {std::nullopt, copy(c, array, commonOrder({array}))};
}

void declare(Context &c, const Pending &result) {
  if (result.host) {
    Exprs words = {result.host->re};
    if (isComplex(result.host->kind))
      words.push_back(result.host->im);
    return c.builder.hostResult(result.host->kind, words);
  }
  const Storage &storage = *result.array.value().storage;
  Exprs strides =
      denseStrides(storage.shape, storage.order, storage.dtype.size());
  if (!storage.isAllocation)
    for (auto [axis, stride] : llvm::enumerate(strides))
      stride = storage.offset.coefficient(Expr::index(axis)).value();
  c.builder.result({storage.buffer, 0}, storage.dtype, storage.shape, strides);
}

} // namespace

// The writes come together at the end, so that fusion can make one pass of
// them.
void emitResults(Context &c, const Values &results,
                 const std::vector<std::optional<Array>> &outs) {
  if (!outs.empty() && outs.size() != results.size())
    c.fail(ErrorKind::Value, "'out' has " + std::to_string(outs.size()) +
                                 " arrays, but the function has " +
                                 std::to_string(results.size()) + " results");
  std::vector<Pending> pending;
  for (auto [position, result] : llvm::enumerate(results)) {
    if (!typeOf(result) && !(result.is<Tuple>() && result.as<Tuple>()->isList))
      c.fail(ErrorKind::Type,
             "a result must be an array or a number, not " + describe(result));
    Value numbers = toOperand(c, result, "a result");
    pending.push_back(!outs.empty() && outs[position]
                          ? prepareOut(c, numbers, *outs[position])
                          : prepare(c, numbers, pending));
  }
  for (const Pending &result : pending)
    if (result.array && !result.array->storage->buffer)
      allocate(c, *result.array->storage, "");
  for (const Pending &result : pending) {
    if (result.contents)
      store(c, result.array.value(), *result.contents);
    else if (result.array && !result.array->storage->planes.empty())
      writePlanes(c, *result.array->storage);
  }
  for (const Pending &result : pending)
    declare(c, result);
}

} // namespace arrjit::frontend
