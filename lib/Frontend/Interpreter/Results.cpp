#include "Boundary.h"
#include "Core/Arrays.h"
#include "Core/Numbers.h"
#include "Core/OrderUse.h"
#include "Core/Unions.h"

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
  plan::ResultTraits traits;
  /// Where this holds, the host's float is an int instead.
  std::optional<Expr> isInteger;
};

Expr bitsOf(Context &c, const Value &number) {
  const auto *host = number.as<Host>();
  return host ? host->re : c.fetch(*number.as<Array>(), 0);
}

/// No type holds both floats and every int64, but Python can be given whichever
/// its path has.
std::optional<Pending> prepareIntOrFloat(Context &c, const Value &result) {
  if (!isUnion(result) || !isSingle(result) ||
      typeOf(result)->dtype != ScalarKind::Float64)
    return std::nullopt;
  Cases wide = inexactCases(c, result);
  if (wide.empty() || llvm::any_of(wide, [](const Case &each) {
        const auto *host = each.number.as<Host>();
        return typeOf(each.number)->dtype != ScalarKind::Int64 ||
               (host && host->big);
      }))
    return std::nullopt;
  Expr bits = bitsOf(c, result), isInteger = 0;
  for (const Case &each : wide) {
    Expr holds = bitsOf(c, each.condition);
    bits = select(holds, bitsOf(c, each.number), bits);
    isInteger = either(isInteger, holds);
  }
  return Pending{.host = Host{ScalarKind::Float64, true, bits},
                 .isInteger = isInteger};
}

Pending prepareOut(Context &c, const Value &given, const Array &out) {
  Value result = isUnion(given) ? given : toOperand(c, given, "a result");
  requireSameKind(c, result, out.dtype, "the function");
  Array contents = broadcastTo(c, toArray(c, result, out.dtype), out.shape,
                               "a result with shape % does not fit 'out', "
                               "whose shape is %");
  return {std::nullopt, out, copy(c, contents)};
}

/// Whether strides reach the array's elements. An index that has been divided,
/// as by a reshape, is tried at the far end of each axis.
bool hasStrides(Context &c, const Array &array) {
  if (array.parts.empty() || !hasPlainElements(array))
    return false;
  Exprs strides = byteStrides(array);
  Expr start = firstByte(array), fits = 1;
  for (auto [axis, extent] : llvm::enumerate(array.shape)) {
    Exprs last(array.rank());
    last[axis] = extent - 1;
    fits = both(fits, eq(firstByte(view(array, {}, last)),
                         start + strides[axis] * last[axis]));
  }
  return c.env.decide(either(fits, eq(product(array.shape), 0))) != false;
}

/// Whether two results may have elements in common.
bool mayShare(const Array &array, const Value &result) {
  const auto *other = result.as<Array>();
  if (!other || other->isScalar)
    return false;
  return other->storage == array.storage ||
         (array.storage->buffer && other->storage->buffer &&
          !other->storage->isAllocation);
}

/// Whether a result is returned where it lies. A part of a temporary that
/// nothing else shows is as good as its copy, which spares the rest.
bool staysView(Context &c, const Array &array, const Values &results) {
  const Storage &storage = *array.storage;
  if (array.isScalar || !hasStrides(c, array))
    return false;
  if ((storage.buffer && !storage.isAllocation) ||
      llvm::count_if(results, [&](const Value &result) {
        return mayShare(array, result);
      }) > 1)
    return true;
  Expr shown = product(array.shape) * array.dtype.size();
  Expr whole = product(storage.shape) * storage.dtype.size();
  return c.env.guardEstimate(storage.buffer ? le(whole, shown)
                                            : lt(whole, shown));
}

/// `results` is empty unless views may be returned.
Pending prepare(Context &c, const Value &result, const Values &results,
                const std::vector<Pending> &earlier) {
  if (const auto *host = result.as<Host>(); host && host->weak) {
    if (host->big)
      c.fail(ErrorKind::Overflow, "the result does not fit in an int64");
    return {*host};
  }
  Array array = toArray(c, result);
  bool returnViews = !results.empty();
  plan::ResultTraits traits{.readOnly = returnViews && array.readOnly,
                            .isScalar =
                                array.rank() == 0 &&
                                (array.isScalar || array.dtype.isRecord())};
  if (returnViews && staysView(c, array, results)) {
    traits.isView = array.isView;
    traits.isConverted = array.isConverted;
    return {.array = array, .traits = traits};
  }
  if (array.isScalar && !array.dtype.isRecord())
    array = toArray(c, array, nativeOrder(array.dtype));
  bool isTaken = llvm::any_of(earlier, [&](const Pending &other) {
    return other.array && other.array->storage == array.storage;
  });
  if (!array.storage->isAllocation || !isWhole(array) || isTaken)
    array = copy(c, array, commonOrder({array}));
  return {.array = array, .traits = traits};
}

void declare(Context &c, const Pending &result) {
  if (result.host) {
    Exprs words = {result.host->re};
    if (isComplex(result.host->kind))
      words.push_back(result.host->im);
    if (result.isInteger)
      words.push_back(*result.isInteger);
    return c.builder.hostResult(result.host->kind, words);
  }
  const Array &array = result.array.value();
  const Storage &storage = *array.storage;
  // An axis of extent 1 is not in the offset, and gets the usual stride here.
  c.builder.result(
      {storage.buffer, firstByte(array)}, array.dtype, array.shape,
      storage.isAllocation && isWhole(array)
          ? denseStrides(storage.shape, storage.order, storage.dtype.size())
          : byteStrides(array));
}

} // namespace

// The writes come together at the end, so that fusion can make one pass of
// them.
std::vector<plan::ResultTraits>
emitResults(Context &c, const Values &results,
            const std::vector<std::optional<Array>> &outs, bool returnViews) {
  const Values &sharers = returnViews ? results : Values();
  // The caller may store into one result, and read another.
  if (sharers.size() > 1)
    noteStore(c, nullptr);
  std::vector<const Storage *> guessed;
  for (const Value &result : sharers)
    if (const auto *array = result.as<Array>();
        array && array->storage->orderIs == OrderIs::Guessed)
      guessed.push_back(array->storage.get());
  if (guessed.size() > 1)
    noteStore(c, guessed.front());
  std::vector<Pending> pending;
  for (auto [position, result] : llvm::enumerate(results)) {
    if (!typeOf(result) && !(result.is<Tuple>() && result.as<Tuple>()->isList))
      c.fail(ErrorKind::Type,
             "a result must be an array or a number, not " + describe(result));
    if (!outs.empty() && outs[position]) {
      pending.push_back(prepareOut(c, result, *outs[position]));
      continue;
    }
    std::optional<Pending> either =
        returnViews ? prepareIntOrFloat(c, result) : std::nullopt;
    pending.push_back(either ? *either
                             : prepare(c, toOperand(c, result, "a result"),
                                       sharers, pending));
  }
  for (const Pending &result : pending)
    if (result.array && !result.array->storage->buffer)
      allocate(c, *result.array->storage, "");
  for (const Pending &result : pending) {
    if (result.contents)
      store(c, result.array.value(), *result.contents);
    else if (result.array && !result.array->storage->components.empty())
      writeComponents(c, *result.array->storage);
  }
  std::vector<plan::ResultTraits> traits;
  for (const Pending &result : pending) {
    declare(c, result);
    traits.push_back(result.traits);
  }
  return traits;
}

} // namespace arrjit::frontend
