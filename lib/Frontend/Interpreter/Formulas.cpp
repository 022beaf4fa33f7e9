#include "Formulas.h"

#include "Core/Numbers.h"
#include "Core/Optionals.h"
#include "Prelude/Prelude.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {

Value callElementwiseOnly(Context &c, const Value &entry, Arguments arguments) {
  Prelude formulas("Formulas.arr");
  Value guard = formulas.call(c, "guard_class", {});
  for (Value &argument : llvm::concat<Value>(
           arguments.positional, llvm::make_second_range(arguments.keywords)))
    if (const auto *array = argument.as<Array>(); array && array->rank() > 0)
      argument = formulas.call(c, "guarded", {guard, argument});
  Value result = resolved(c, c.invoke(entry, std::move(arguments)));
  return formulas.call(c, "unguarded", {guard, result});
}

static bool isNumeric(const DType &dtype) {
  return !dtype.isRecord() || dtype.vectorShape();
}

void convertForOuts(Context &c, Values &results,
                    const std::vector<std::optional<Array>> &outs) {
  for (auto [result, out] : llvm::zip(results, outs)) {
    if (!out || !isNumeric(out->dtype))
      continue;
    Value operand = typeOf(result) ? result : toOperand(c, result, "a result");
    DType from = typeOf(operand)->dtype;
    ScalarKind lane = laneKind(out->dtype);
    // Dropping an imaginary part is more than a change of range.
    if (isNumeric(from) && (isComplex(lane) || !isComplex(laneKind(from))))
      result = c.call("convert", {operand, Type{lane}, Host::boolean(1)});
  }
}

} // namespace arrjit::frontend
