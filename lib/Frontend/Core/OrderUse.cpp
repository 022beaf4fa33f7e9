#include "OrderUse.h"
#include "DynamicLists.h"

#include "mlir/IR/Operation.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Regex.h"

namespace arrjit::frontend {

size_t longAxes(const Array &array) {
  return llvm::count_if(array.shape, [](const Expr &n) { return !n.is(1); });
}

bool liesInOrder(const Array &array, const AxisOrder &order) {
  Exprs dense = denseStrides(array.shape, order, array.dtype.size());
  for (auto [extent, stride, wanted] :
       llvm::zip_equal(array.shape, byteStrides(array), dense))
    if (!extent.is(1) && stride != wanted)
      return false;
  return true;
}

void checkOrderUse(Context &c) {
  const OrderUse &use = c.orderUse;
  if (use.hasReshapedGuess && use.hasStoredGuess)
    c.fail(ErrorKind::NotImplemented,
           "cannot tell whether a store reaches a reshape, since the order in "
           "memory that NumPy would give its array is not known. Give the "
           "array an order with .copy()");
  if (use.hasDeviated && use.hasReshaped && use.hasStored)
    throw NeedsExactOrder();
}

void requireExactOrder(Context &c, const Array &array) {
  if (longAxes(array) > 1 && array.storage->orderIs == OrderIs::Guessed)
    c.fail(ErrorKind::NotImplemented,
           "the order in memory that NumPy would give this array is not known. "
           "Give it one with .copy()");
  c.orderUse.hasReshaped = c.orderUse.hasStored = true;
  checkOrderUse(c);
}

Expr unknownStride(Context &c) {
  Expr stride = c.newVariable(0);
  c.orderUse.unknownStrides.emplace_back(stride, c.builder.where());
  return stride;
}

void refuseUnknownStrides(const OrderUse &use, mlir::Operation *program) {
  if (use.unknownStrides.empty())
    return;
  // The text has the expressions of every type and attribute.
  std::string text;
  llvm::raw_string_ostream stream(text);
  program->print(stream, mlir::OpPrintingFlags().printGenericOpForm());
  for (const auto &[stride, position] : use.unknownStrides)
    if (llvm::Regex(stride.str() + "[^0-9]").match(text))
      throw Error(ErrorKind::NotImplemented,
                  "the stride that NumPy would give an axis of at most one "
                  "element is not known here, so only as_strided() can take "
                  "it, for such an axis",
                  position.location());
}

Array inOrderIfSeen(Context &c, const Array &array, const AxisOrder &order) {
  if (c.builder.caller || liesInOrder(array, order))
    return array;
  if (c.orderUse.isExact || llvm::is_sorted(order))
    return copy(c, array, order);
  c.orderUse.hasDeviated = true;
  checkOrderUse(c);
  return array;
}

void noteAssumedView(Context &c) {
  if (c.builder.caller)
    return;
  c.orderUse.hasDeviated = c.orderUse.hasReshaped = true;
  checkOrderUse(c);
}

void noteStore(Context &c, const Storage *storage) {
  requireUnheld(c, storage);
  c.orderUse.hasStored = true;
  c.orderUse.hasStoredGuess |= storage && storage->orderIs == OrderIs::Guessed;
  checkOrderUse(c);
}

void inheritOrder(const Array &result, const std::vector<Array> &inputs) {
  if (longAxes(result) > 1 && llvm::any_of(inputs, [](const Array &input) {
        return input.storage->orderIs != OrderIs::Known && longAxes(input) > 1;
      }))
    result.storage->orderIs = OrderIs::Guessed;
}

} // namespace arrjit::frontend
