#include "arrjit/Dialect/Array/Transforms/Passes.h"
#include "arrjit/Dialect/Array/Transforms/Rewrites.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

using namespace mlir;

namespace arrjit::array {

#define GEN_PASS_DEF_SELECTROUTINES
#include "arrjit/Dialect/Array/Transforms/Passes.h.inc"

namespace {

/// Merges that are compiled for one length beat the routine up to about this.
constexpr int64_t longestMerged = 1024;

/// A call that would do an op's work.
struct Call {
  plan::Routine routine;
  /// Result k of the op replaces array k.
  ValueRange arrays;
  std::vector<DType> dtypes;
  ExprList sizes;
  /// Whether it is faster than the op's decomposition on this target.
  bool gains = false;
};

Call callFor(SortOp sort, const TargetInfo &target) {
  ArrayRef<Expr> shape = shapeOf(sort.getKeys());
  Call call{.routine = plan::Routine::Sort,
            .arrays = sort.getMoved(),
            .sizes = {product(shape.drop_back()), shape.back()},
            .gains = !target.isGPU() && shape.back().constant().value_or(
                                            INT64_MAX) > longestMerged};
  for (Value array : call.arrays)
    call.dtypes.emplace_back(
        kindOf(typeOf(array).getElementType(),
               call.dtypes.empty() && sort.getIsUnsigned()));
  return call;
}

std::optional<Call> callFor(Operation *op, const TargetInfo &target) {
  if (auto sort = dyn_cast<SortOp>(op))
    return callFor(sort, target);
  return std::nullopt;
}

/// Writes an array in C order to a new buffer.
WriteOp writeDense(ImplicitLocOpBuilder &at, Value array,
                   ShapeEnvironment &env) {
  ArrayType type = typeOf(array);
  Expr bytes = kernel::bytesOf(type.getElementType()), offset, overflows;
  for (size_t axis = type.getRank(); axis-- > 0;) {
    const Expr &extent = type.getShape()[axis];
    if (!extent.is(1))
      offset = offset + bytes * Expr::index(axis);
    overflows =
        either(overflows, Expr::get(ExprKind::MulOverflows, {bytes, extent}));
    bytes = bytes * extent;
  }
  if (!env.guard(negate(overflows)))
    CheckOp::create(
        at, negate(overflows), StringRef(errorKindName(ErrorKind::Value)),
        "array is too big: its size in bytes does not fit in an int64",
        ArrayRef<Expr>());
  Value buffer = AllocOp::create(at, bytes, /*zeroed=*/false,
                                 "a routine of the library works on it");
  return WriteOp::create(at, array, buffer, offset);
}

void replace(Operation *op, const Call &call, ShapeEnvironment &env) {
  ImplicitLocOpBuilder at(op->getLoc(), op);
  SmallVector<WriteOp> writes;
  SmallVector<Value> buffers;
  SmallVector<Attribute> dtypes;
  for (auto [array, dtype] : llvm::zip_equal(call.arrays, call.dtypes)) {
    buffers.push_back(
        writes.emplace_back(writeDense(at, array, env)).getBuffer());
    dtypes.push_back(at.getStringAttr(dtype.str()));
  }
  LibraryCallOp::create(at, routineName(call.routine), buffers,
                        at.getArrayAttr(dtypes), ArrayRef(call.sizes));
  for (auto [result, write] : llvm::zip(op->getResults(), writes))
    result.replaceAllUsesWith(ReadOp::create(
        at, result.getType(), write.getBuffer(), write.getOffset()));
  op->erase();
  llvm::for_each(buffers, forwardBuffer);
}

struct SelectRoutines : impl::SelectRoutinesBase<SelectRoutines> {
  void run(ProgramOp program, ShapeEnvironment &env) override {
    const TargetInfo &target = targetOf(program);
    const Options &options = optionsOf(program);
    const kernel::Overrides &overrides = overridesOf(program);
    SmallVector<Operation *> candidates;
    if (options.libraryCalls && (options.hostCalls || !target.isGPU()))
      for (Block *block : stepBlocks(program))
        llvm::copy_if(llvm::make_pointer_range(*block),
                      std::back_inserter(candidates), isComposite);

    bool isTaken = false;
    for (Operation *op : candidates) {
      std::optional<Call> call = callFor(op, target);
      if (!call || isOpTriviallyDead(op) ||
          !overrides.library.value_or(call->gains) ||
          !accepts(call->routine, call->dtypes, call->sizes.size()))
        continue;
      replace(op, *call, env);
      isTaken = true;
    }
    if (overrides.library == true && !isTaken && !overrides.isOptional)
      throw Error(ErrorKind::Value,
                  "nothing in this program can take the schedule 'library'");
  }
};

} // namespace
} // namespace arrjit::array
