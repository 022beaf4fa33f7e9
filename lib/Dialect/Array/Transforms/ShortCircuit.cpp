#include "arrjit/Dialect/Array/Transforms/Passes.h"
#include "arrjit/Dialect/Array/Transforms/Rewrites.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::array {

#define GEN_PASS_DEF_SHORTCIRCUIT
#include "arrjit/Dialect/Array/Transforms/Passes.h.inc"

namespace {

/// In elements. The few more launches cost little beside so long a reduction.
constexpr int64_t shortestReduction = 1 << 20, firstPiece = 1 << 14;
/// Each piece is this many times as long as all those before it.
constexpr int64_t growth = 3;

/// The term that decides the loop's result, if it is an `any` or an `all`.
std::optional<bool> decidingTerm(LoopOp loop) {
  if (loop.getNumResults() != 1 || loop.isOrdered() ||
      !loop.getResult(0).getType().isInteger(1))
    return std::nullopt;
  Block &combiner = loop.getCombiner().front();
  Operation *op = combiner.getTerminator()->getOperand(0).getDefiningOp();
  if (!isa_and_present<arith::OrIOp, arith::AndIOp>(op) ||
      !llvm::equal(op->getOperands(), combiner.getArguments().take_front(2)))
    return std::nullopt;
  return isa<arith::OrIOp>(op);
}

/// Whether nothing in the loop or before it may store, fail or call.
bool onlyReads(LoopOp loop) {
  auto check = [](Operation *op) {
    return isa<LoadOp>(op) || op->getNumRegions() > 0 || isMemoryEffectFree(op)
               ? WalkResult::advance()
               : WalkResult::interrupt();
  };
  for (Operation *op = loop; op; op = op->getPrevNode())
    if (op->walk(check).wasInterrupted())
      return false;
  return true;
}

bool isInParallelLoop(Operation *op) {
  auto loop = op->getParentOfType<WhileOp>();
  return loop && (loop.getParallel() || isInParallelLoop(loop));
}

/// Takes three variables, from number `first` on.
void reduceInPieces(GridOp grid, LoopOp loop, bool deciding, unsigned first,
                    ShapeEnvironment &env) {
  Space space = Space::of(loop);
  Expr extent = space.extents.front();
  Expr least = ceilDiv(firstPiece,
                       max(1, product(ArrayRef(space.extents).drop_front())));
  Expr start = env.variable(first, floorDiv(extent, growth + 1)),
       result = env.variable(first + 1, !deciding),
       fetched = env.variable(first + 2, !deciding);
  env.limit(start, 0, extent - 1);
  Expr length = growth * start + least;

  ImplicitLocOpBuilder at(grid.getLoc(), grid);
  auto assign = [&](const ExprList &values) {
    AssignOp::create(at, ArrayRef<Expr>({start, result}), ArrayRef(values),
                     ValueRange(), ValueRange());
  };
  Value flag = AllocOp::create(at, 1, /*zeroed=*/false,
                               "it says whether a reduction can stop");
  assign({0, !deciding});
  // With no location, `explain` does not take it for a loop of the program's.
  auto pieces = WhileOp::create(at, at.getUnknownLoc(),
                                both(lt(start, extent), ne(result, deciding)));
  at.createBlock(&pieces.getBodyRegion());
  IRMapping mapping;
  auto piece = cast<GridOp>(at.clone(*grid, mapping));
  FetchOp::create(at, flag, 0, /*bytes=*/1, first + 2);
  assign({start + length, fetched});

  auto part = cast<LoopOp>(mapping.lookup(loop.getOperation()));
  while (&piece.getBody()->back() != part)
    piece.getBody()->back().erase();
  space.extents.front() = min(length, extent - start);
  space.setOn(part);
  replaceIndex(part, space.indices.front(), space.indices.front() + start);
  at.setInsertionPointAfter(part);
  StoreOp::create(at, part.getResult(0), flag, 0, ValueRange());

  at.setInsertionPoint(loop);
  loop.replaceAllUsesWith(ValueOp::create(at, at.getI1Type(), result));
  loop.erase();
  removeRedundancy(grid);
}

struct ShortCircuit : impl::ShortCircuitBase<ShortCircuit> {
  void run(ProgramOp program, ShapeEnvironment &env) override {
    if (targetOf(program).isGPU())
      return;
    bool hasChanged = false;
    for (Block *block : stepBlocks(program)) {
      for (GridOp grid : llvm::to_vector(block->getOps<GridOp>())) {
        auto loops = grid.getOps<LoopOp>();
        if (!grid.getIndices().empty() || !llvm::hasSingleElement(loops))
          continue;
        LoopOp loop = *loops.begin();
        std::optional<bool> deciding = decidingTerm(loop);
        if (!deciding || !onlyReads(loop) || isInParallelLoop(grid) ||
            !isLikely(program, env,
                      le(shortestReduction, product(loop.getExtents()))))
          continue;
        reduceInPieces(grid, loop, *deciding, unusedVariable(program, env),
                       env);
        hasChanged = true;
      }
    }
    if (hasChanged)
      renumberVariables(program, env);
  }
};

} // namespace
} // namespace arrjit::array
