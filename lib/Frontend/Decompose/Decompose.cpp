// Gives a composite op's operands to the interpreter as arrays, and its users
// what comes back.

#include "Builtins/WholeArray/UfuncReductions.h"
#include "Core/Inserter.h"
#include "Fourier/MixedRadix.h"
#include "Interpreter/Interpreter.h"
#include "Prelude/Prelude.h"
#include "SmallMatrices.h"
#include "Sort/Sort.h"
#include "TiledMatrices.h"

#include "arrjit/Dialect/Array/Transforms/Rewrites.h"
#include "arrjit/Frontend/Decompose/Passes.h"
#include "arrjit/Support/Fourier.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/TypeSwitch.h"

#include <set>

namespace arrjit {

#define GEN_PASS_DEF_DECOMPOSE
#include "arrjit/Frontend/Decompose/Passes.h.inc"

namespace frontend {
namespace {

/// A real array, or the two parts of a complex one.
Array arrayOf(mlir::ValueRange parts, bool isUnsigned = false) {
  array::ArrayType type = array::typeOf(parts.front());
  ScalarKind kind = array::kindOf(type.getElementType(), isUnsigned);
  ComponentArrays components;
  for (mlir::Value part : parts)
    components.push_back({part.getAsOpaquePointer(), kind});
  return fromComponents(parts.size() == 2 ? promote(kind, ScalarKind::Complex64)
                                          : kind,
                        type.getShape().vec(), components);
}

/// Like placeAxes(). What is in memory stays a plain read, whose strides fusion
/// can see.
Array spread(mlir::ValueRange parts, const Exprs &shape, const Axes &axes) {
  Array placed = placeAxes(arrayOf(parts), shape, axes);
  llvm::SmallVector<mlir::Value> reads;
  for (mlir::Value part : parts) {
    auto read = part.getDefiningOp<array::ReadOp>();
    if (!read)
      return placed;
    mlir::OpBuilder at(read);
    reads.push_back(array::ReadOp::create(
        at, read.getLoc(),
        array::ArrayType::get(read.getType().getElementType(), shape),
        read.getBuffer(), read.getOffset().at(placed.parts[0].map),
        read.getSwapped()));
  }
  return arrayOf(reads);
}

/// The dependence analysis has run by now, and the prelude's word is enough.
void trustPrange(array::ForOp loop) {
  if (loop.getVouched() && loop.getVariables().empty() &&
      loop.getReferences().empty())
    loop.setParallel(true);
}

bool isInParallelLoop(mlir::Operation *op) {
  auto loop = llvm::dyn_cast_if_present<array::ForOp>(op);
  return op &&
         ((loop && loop.getParallel()) || isInParallelLoop(op->getParentOp()));
}

class Decomposer {
public:
  Decomposer(array::ProgramOp program, ShapeEnvironment &env);

  void decomposeIn(mlir::Block &block);
  void finish();

private:
  void replace(mlir::Operation *op);
  Values decompose(array::ContractOp op);
  Values decompose(array::SortOp op);
  Values decompose(array::FFTOp op);
  Values decompose(array::SolveOp op);
  Values decompose(array::LUOp op);
  Values decompose(array::CholeskyOp op);
  /// Gives the results of one of the prelude's functions.
  Values run(std::string_view file, const std::string &function,
             Keywords arguments);

  array::ProgramOp program;
  CompileOptions options;
  Builder builder;
  Interpreter c;
  unsigned firstVariable;
  /// Whether the block runs on a GPU whose groups no loop around it has taken.
  bool hasGroups = false;
  fft::RootTable roots{c, program};
  /// What the builder's positions point to.
  std::set<std::string> files;
  /// The buffers in which decompositions have left their results.
  llvm::SetVector<mlir::Value> resultBuffers;
};

Decomposer::Decomposer(array::ProgramOp program, ShapeEnvironment &env)
    : program(program),
      options{.defaultFloat32 = array::optionsOf(program).defaultFloat32},
      builder(program.getContext()), c(builder, env, options),
      firstVariable(array::unusedVariable(program, env)) {
  c.target = array::targetOf(program);
  c.startVariablesAt(firstVariable);
}

/// The builder appends to a block, so the ops are taken out and put back in
/// turn.
void Decomposer::decomposeIn(mlir::Block &block) {
  mlir::Block rest;
  rest.getOperations().splice(rest.end(), block.getOperations());
  llvm::scope_exit afterError(
      [&] { block.getOperations().splice(block.end(), rest.getOperations()); });
  builder.appendTo(block);
  hasGroups = c.target.isGPU() && !isInParallelLoop(block.getParentOp());
  while (!rest.empty()) {
    mlir::Operation *op = &rest.front();
    if (!array::isComposite(op)) {
      op->moveBefore(&block, block.end());
      continue;
    }
    mlir::Operation *last = block.empty() ? nullptr : &block.back();
    if (!isOpTriviallyDead(op))
      replace(op);
    op->erase();
    for (mlir::Operation &added : llvm::make_range(
             last ? ++last->getIterator() : block.begin(), block.end()))
      added.walk(trustPrange);
  }
}

void Decomposer::replace(mlir::Operation *op) {
  SourceLocation place = kernel::sourceLocation(op->getLoc());
  builder.caller = builder.position = {
      place.line ? &*files.insert(place.file).first : nullptr, place.line,
      place.column};
  Values arrays = llvm::TypeSwitch<mlir::Operation *, Values>(op)
                      .Case<array::ContractOp, array::SortOp, array::FFTOp,
                            array::SolveOp, array::LUOp, array::CholeskyOp>(
                          [&](auto composite) { return decompose(composite); });
  unsigned number = 0;
  for (const Value &value : arrays) {
    // The same extents may have been spelt in another way.
    Exprs shape = array::shapeOf(op->getResult(number)).vec();
    Array result = view(toArray(c, value), shape, indexRange(0, shape.size()));
    for (mlir::Value part : unwrap(toComponents(c, result)))
      op->getResult(number++).replaceAllUsesWith(part);
    if (result.storage->buffer)
      resultBuffers.insert(unwrap(result.storage->buffer));
  }
}

Values Decomposer::run(std::string_view file, const std::string &function,
                       Keywords arguments) {
  Value result = Prelude(file)(function)(c, {function, std::move(arguments)});
  return result.is<Tuple>() ? result.as<Tuple>()->items() : Values{result};
}

Values Decomposer::decompose(array::ContractOp op) {
  Exprs shape = op.getProductShape();
  Array result = arrayOf(op.getResults());
  std::optional<Array> terms;
  for (unsigned number = 0; number < op.getAxes().size(); ++number) {
    Axes axes = op.getAxesOf(number);
    Array factor = arrayOf(op.getFactor(number));
    factor = factor.dtype == result.dtype
                 ? spread(op.getFactor(number), shape, axes)
                 : placeAxes(toArray(c, factor, result.dtype), shape, axes);
    terms = terms ? compute(c, "multiply", {*terms, factor}) : factor;
  }
  return {
      sumOfProducts(c, terms.value(),
                    axisRange(result.rank(), shape.size() - result.rank()))};
}

Values Decomposer::decompose(array::SortOp op) {
  Values arrays = {arrayOf(op.getKeys(), op.getIsUnsigned())};
  for (mlir::Value carried : op.getCarried())
    arrays.emplace_back(arrayOf(carried));
  Values ranks;
  for (mlir::Value places : op.getRanks())
    ranks.emplace_back(arrayOf(places));
  if (std::optional<Values> sorted =
          hasGroups ? sorting::sortByGroups(c, arrays, ranks) : std::nullopt)
    return *sorted;
  Expr lines = product(array::shapeOf(op.getKeys()).drop_back());
  return run("MergeSort.arr", "merge_sort",
             {{"arrays", Tuple(arrays)}, {"lines", integer(lines)}});
}

Values Decomposer::decompose(array::FFTOp op) {
  Array input = arrayOf(op.getInput());
  Expr length = op.getLength();
  Value size = None{};
  if (std::optional<int64_t> n = c.env.peek(length);
      n && *n > 0 && *n <= fft::longestPlanned && c.env.guard(eq(length, *n))) {
    if (fourier::largestPrimeFactor(*n) <= fft::largestRadix)
      return {fft::decomposeMixedRadix(c, roots, op, input, *n)};
    size = integer(fourier::convolutionLength(*n));
  }
  Value scale = None{};
  if (std::optional<Expr> factor = op.getScale())
    scale = Host{.kind = ScalarKind::Float64, .re = *factor};
  bool isReal = op.getNumOperands() != op.getNumResults();
  return run("Stockham.arr", "transform",
             {{"a", input},
              {"n", integer(length)},
              {"axis", integer(op.getTransformedAxis())},
              {"is_inverse", Host::boolean(op.getInverse())},
              {"is_real", Host::boolean(isReal)},
              {"scale", scale},
              {"size", size}});
}

Values Decomposer::decompose(array::SolveOp op) {
  Array a = arrayOf(op.getMatrix()), b = arrayOf(op.getRight());
  if (std::optional<int64_t> n = smallSide(c, a);
      n && c.env.guard(lt(0, b.shape.back())))
    return {solveSmall(c, a, b, *n)};
  if (hasGroups && tiled::canFactor(c)) {
    tiled::LU lu = tiled::lu(c, a, b);
    return run("Factorisations.arr", "unless_singular",
               {{"factors", lu.factors}, {"x", lu.solution}});
  }
  return run("Factorisations.arr", "solve", {{"a", a}, {"b", b}});
}

Values Decomposer::decompose(array::LUOp op) {
  Array a = arrayOf(op.getMatrix());
  if (std::optional<int64_t> n = smallSide(c, a))
    return factorSmall(c, a, *n);
  if (hasGroups && tiled::canFactor(c)) {
    tiled::LU lu = tiled::lu(c, a, std::nullopt);
    return run("Factorisations.arr", "with_sign",
               {{"factors", lu.factors}, {"pivots", lu.pivots}});
  }
  return run("Factorisations.arr", "lu", {{"a", a}});
}

Values Decomposer::decompose(array::CholeskyOp op) {
  Array a = arrayOf(op.getMatrix());
  if (std::optional<int64_t> n = smallSide(c, a))
    return {choleskySmall(c, a, *n)};
  if (hasGroups && tiled::canFactor(c))
    return run("Factorisations.arr", "if_definite",
               {{"u", tiled::cholesky(c, a)}});
  return run("Factorisations.arr", "cholesky", {{"a", a}});
}

void Decomposer::finish() {
  roots.finish();
  llvm::for_each(resultBuffers, array::forwardBuffer);
  for (const auto &[text, position] : c.remarks)
    array::addRemark(program, {text, position.location()});
  if (c.variableCount() > firstVariable)
    array::renumberVariables(program, c.env);
}

} // namespace
} // namespace frontend

namespace {

llvm::SmallVector<mlir::Block *> blocksToDecompose(array::ProgramOp program) {
  llvm::SmallVector<mlir::Block *> blocks = array::stepBlocks(program);
  llvm::erase_if(blocks, [](mlir::Block *block) {
    return llvm::none_of(llvm::make_pointer_range(*block), array::isComposite);
  });
  return blocks;
}

struct Decompose : impl::DecomposeBase<Decompose> {
  void run(array::ProgramOp program, ShapeEnvironment &env) override {
    llvm::SmallVector<mlir::Block *> blocks = blocksToDecompose(program);
    if (blocks.empty())
      return;
    frontend::Decomposer decomposer(program, env);
    // The decomposition of a factorisation has contractions.
    for (; !blocks.empty(); blocks = blocksToDecompose(program))
      for (mlir::Block *block : blocks)
        decomposer.decomposeIn(*block);
    decomposer.finish();
  }
};

} // namespace
} // namespace arrjit
