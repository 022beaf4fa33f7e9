#include "arrjit/Dialect/Array/Transforms/Passes.h"
#include "arrjit/Dialect/Array/Transforms/Rewrites.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

using namespace mlir;

namespace arrjit::array {

#define GEN_PASS_DEF_SELECTROUTINES
#include "arrjit/Dialect/Array/Transforms/Passes.h.inc"

namespace {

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
            .arrays = sort.getOperands(),
            .sizes = {product(shape.drop_back()), shape.back()},
            .gains = !target.isGPU()};
  for (Value ranks : sort.getRanks())
    call.sizes.push_back(product(shapeOf(ranks)));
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

/// A new buffer for an array in C order, whose elements have so many `parts`;
/// and the offset of each element.
std::pair<Value, Expr> allocateDense(ImplicitLocOpBuilder &at, ArrayType type,
                                     int64_t parts, ShapeEnvironment &env) {
  Expr bytes = parts * kernel::bytesOf(type.getElementType()), offset,
       overflows;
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
  return {buffer, offset};
}

WriteOp writeDense(ImplicitLocOpBuilder &at, Value array,
                   ShapeEnvironment &env) {
  auto [buffer, offset] = allocateDense(at, typeOf(array), 1, env);
  return WriteOp::create(at, array, buffer, offset);
}

/// For a routine that reads the first of `arrays` and writes the rest, or else
/// replaces it by the op's results. Each has a buffer, with a complex one's
/// parts side by side.
void replace(Operation *op, StringRef routine, ArrayRef<ValueRange> arrays,
             ArrayRef<Expr> sizes, ShapeEnvironment &env) {
  ImplicitLocOpBuilder at(op->getLoc(), op);
  Type element = typeOf(op->getResult(0)).getElementType();
  int64_t bytes = kernel::bytesOf(element);
  ScalarKind complex =
      element.isF32() ? ScalarKind::Complex64 : ScalarKind::Complex128;
  SmallVector<Value> buffers;
  SmallVector<Attribute> dtypes;
  ExprList offsets;
  for (ValueRange parts : arrays) {
    auto [buffer, offset] =
        allocateDense(at, typeOf(parts[0]), std::ssize(parts), env);
    buffers.push_back(buffer);
    offsets.push_back(offset);
    dtypes.push_back(at.getStringAttr(
        DType(parts.size() == 2 ? complex : kindOf(element)).str()));
  }
  for (int64_t k = 0; k < std::ssize(arrays[0]); ++k)
    WriteOp::create(at, arrays[0][k], buffers[0], offsets[0] + k * bytes);
  LibraryCallOp::create(at, routine, buffers, at.getArrayAttr(dtypes), sizes);
  size_t firstOutput = arrays.size() > 1 ? 1 : 0;
  ResultRange::iterator result = op->result_begin();
  for (size_t array = firstOutput; array < arrays.size(); ++array)
    for (int64_t k = 0; k < std::ssize(arrays[array]); ++k, ++result)
      (*result).replaceAllUsesWith(ReadOp::create(
          at, (*result).getType(), buffers[array], offsets[array] + k * bytes));
  op->erase();
  llvm::for_each(llvm::drop_begin(buffers, firstOutput), forwardBuffer);
}

void replace(FactorizeOp op, ShapeEnvironment &env) {
  SmallVector<ValueRange> arrays = op.getFactors();
  arrays.insert(arrays.begin(), op.getMatrix());
  ArrayRef<Expr> shape = shapeOf(op.getMatrix()[0]);
  replace(op, op.getRoutine(), arrays,
          {product(shape.drop_back(2)), shape.end()[-2], shape.back(),
           op.getFull()},
          env);
}

void replace(FFTOp op, const Options &options, ShapeEnvironment &env) {
  SmallVector<ValueRange> arrays = {op.getInput()};
  if (op.getNumOperands() != op.getNumResults())
    arrays.push_back(op.getResults());
  ArrayRef<Expr> shape = shapeOf(op.getResult(0));
  unsigned axis = op.getTransformedAxis();
  // NumPy computes an unscaled transform of float32 in float64.
  bool isWidened =
      !op.getScale() && !options.fastmath && !options.defaultFloat32;
  replace(op, routineName(plan::Routine::FFT), arrays,
          {product(shape.take_front(axis)), op.getLength(),
           product(shape.drop_front(axis + 1)), op.getInverse(),
           op.getScale().value_or(Expr::real(1)), isWidened},
          env);
}

/// Only a routine can compute these, so no override keeps them from it.
bool replaceFactorizations(ProgramOp program, ShapeEnvironment &env) {
  const Options &options = optionsOf(program);
  bool hasAny = false;
  for (Block *block : stepBlocks(program))
    for (FactorizeOp op :
         llvm::make_early_inc_range(block->getOps<FactorizeOp>())) {
      if (isOpTriviallyDead(op))
        continue;
      if (!options.libraryCalls ||
          (!options.hostCalls && targetOf(program).isGPU()))
        throw Error(
            ErrorKind::NotImplemented,
            "this needs the routine '" + op.getRoutine().str() +
                (options.libraryCalls
                     ? "', which runs on the host, but host calls are off"
                     : "', which only arrjit's runtime has: emit an object or "
                       "a plan"),
            kernel::sourceLocation(op.getLoc()));
      replace(op, env);
      hasAny = true;
    }
  return hasAny;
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
    bool isTaken = replaceFactorizations(program, env);
    SmallVector<Operation *> candidates;
    if (options.libraryCalls && (options.hostCalls || !target.isGPU()))
      for (Block *block : stepBlocks(program))
        llvm::copy_if(llvm::make_pointer_range(*block),
                      std::back_inserter(candidates), isComposite);

    // Last first, so that a buffer can take the place of the next call's.
    for (Operation *op : llvm::reverse(candidates)) {
      if (auto fft = dyn_cast<FFTOp>(op);
          fft && !isOpTriviallyDead(op) &&
          overrides.library.value_or(!target.isGPU())) {
        replace(fft, options, env);
        isTaken = true;
        continue;
      }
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
