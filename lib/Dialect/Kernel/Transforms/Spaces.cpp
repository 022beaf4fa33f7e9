// Merges, collapses, divides, unrolls and orders index spaces.

#include "arrjit/Dialect/Kernel/Transforms/Spaces.h"

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Array/IR/ProgramState.h"
#include "arrjit/Dialect/Kernel/Analysis/Features.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace arrjit::kernel {
namespace {

/// The longest axis to write out, and the most work that it may come to.
constexpr int64_t longestUnrolled = 8;
constexpr int64_t mostUnrolledWork = 400;
/// From this many elements on, a variant for one length of an axis repays its
/// compiling within some tens of calls.
constexpr int64_t manyElements = 1 << 20;

/// Whether every use of the two indices is through `outer * extent + inner`.
bool canJoin(Operation *root, const Expr &outer, const Expr &inner,
             const Expr &extent) {
  Expr shifted = inner - outer * extent;
  WalkResult walk = root->walk([&](Operation *op) {
    bool joins = true;
    forEachExpr(op, [&](const Expr &expr) {
      joins &=
          !(expr.uses(inner) ? expr.replace(inner, shifted) : expr).uses(outer);
    });
    return joins ? WalkResult::advance() : WalkResult::interrupt();
  });
  return !walk.wasInterrupted();
}

void markReordered(Operation *gridOrLoop) {
  if (auto loop = dyn_cast<LoopOp>(gridOrLoop))
    configure(loop, [](LoopConfig &config) { config.reordered = true; });
}

bool isOrdered(Operation *gridOrLoop) {
  auto loop = dyn_cast<LoopOp>(gridOrLoop);
  return loop && loop.isOrdered();
}

bool joinOnePair(Operation *root, Space &space) {
  for (size_t inner = space.size(); inner-- > 0;) {
    for (size_t outer = space.size(); outer-- > 0;) {
      if (outer == inner || (outer + 1 != inner && isOrdered(root)) ||
          !canJoin(root, space.indices[outer], space.indices[inner],
                   space.extents[inner]))
        continue;
      if (outer + 1 != inner)
        markReordered(root);
      replaceIndex(root, space.indices[outer], 0);
      space.extents[inner] = space.extents[inner] * space.extents[outer];
      space.erase(outer);
      return true;
    }
  }
  return false;
}

/// Moves what `second` needs above `first`, unless it needs `first` itself.
bool hoistInputs(LoopOp first, LoopOp second) {
  Block *block = first->getBlock();
  llvm::SetVector<Operation *> needed;
  needed.insert(second);
  for (size_t k = 0; k < needed.size(); ++k) {
    needed[k]->walk([&](Operation *user) {
      for (Value operand : user->getOperands())
        if (Operation *source = operand.getDefiningOp();
            source && source->getBlock() == block &&
            !source->isBeforeInBlock(first))
          needed.insert(source);
    });
  }
  if (needed.contains(first))
    return false;
  SmallVector<Operation *> moved = llvm::to_vector(llvm::drop_begin(needed));
  llvm::sort(moved,
             [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  for (Operation *op : moved)
    op->moveBefore(first);
  return true;
}

LoopOp merge(LoopOp first, LoopOp second) {
  for (auto [from, to] : llvm::zip(second.getIndices(), first.getIndices()))
    replaceIndex(second, from, to);
  SmallVector<Type> types;
  SmallVector<Attribute> identities;
  for (LoopOp loop : {first, second}) {
    llvm::append_range(types, loop.getResultTypes());
    llvm::append_range(identities, loop.getIdentities());
  }
  OpBuilder builder(first);
  auto merged =
      LoopOp::create(builder, first.getLoc(), types, first.getIndices(),
                     first.getExtents(), builder.getArrayAttr(identities));
  merged.getSeedsMutable().append(first.getSeeds());
  merged.getSeedsMutable().append(second.getSeeds());
  concatenateCombiners({&first.getCombiner(), &second.getCombiner()},
                       merged.getCombiner());

  builder.createBlock(&merged.getBodyRegion());
  SmallVector<Value> yielded;
  for (LoopOp loop : {first, second}) {
    loop.replaceAllUsesWith(
        merged.getResults().slice(yielded.size(), loop.getNumResults()));
    yielded.append(inlineBlock(builder, *loop.getBody(), {}));
    loop.erase();
  }
  YieldOp::create(builder, merged.getLoc(), yielded);
  return merged;
}

void mergeLoopsIn(Block &block) {
  SmallVector<LoopOp> kept;
  for (LoopOp loop : llvm::to_vector(block.getOps<LoopOp>())) {
    auto *sibling = llvm::find_if(kept, [&](LoopOp other) {
      return other.getNumResults() > 0 && loop.getNumResults() > 0 &&
             other.isOrdered() == loop.isOrdered() &&
             other.getExtents() == loop.getExtents() &&
             hoistInputs(other, loop);
    });
    if (sibling == kept.end())
      kept.push_back(loop);
    else
      *sibling = merge(*sibling, loop);
  }
  for (LoopOp loop : kept)
    mergeLoopsIn(*loop.getBody());
}

bool divides(const Expr &divisor, const Expr &multiple) {
  return mod(multiple, divisor).is(0);
}

/// A divisor of an axis's extent by which the kernel divides its index.
std::optional<Expr> divisorOf(GridOp grid, const Expr &index,
                              const Expr &extent, ShapeEnvironment &env) {
  std::optional<Expr> found;
  grid.getBodyRegion().walk([&](Operation *op) {
    forEachExpr(op, [&](const Expr &expr) {
      expr.walk([&](const Expr &part) {
        if (found || part.kind() != ExprKind::Div ||
            part.operands()[0] != index)
          return;
        const Expr &divisor = part.operands()[1];
        // Only the call shows that a sliced axis divides the size of its array.
        if (divisor.isHost() && env.guard(lt(0, divisor)) &&
            (divides(divisor, extent) ||
             (!divisor.constant() && env.guard(eq(0, mod(extent, divisor))))))
          found = divisor;
      });
    });
  });
  return found;
}

/// Puts `outer * divisor + index` for `index`.
void divide(GridOp grid, const Expr &index, const Expr &outer,
            const Expr &divisor) {
  std::function<std::optional<Expr>(const Expr &)> rule =
      [&](const Expr &part) -> std::optional<Expr> {
    if (part == index)
      return outer * divisor + index;
    if (part.kind() == ExprKind::Div && part.operands()[0] == index &&
        divides(divisor, part.operands()[1]))
      return floorDiv(outer, floorDiv(part.operands()[1], divisor));
    return std::nullopt;
  };
  grid.getBodyRegion().walk([&](Operation *op) {
    rewriteExprs(op, [&](const Expr &expr) { return expr.rewrite(rule); });
  });
}

int64_t workOf(GridOp grid) {
  int64_t work = 0;
  grid.getBodyRegion().walk([&](Operation *op) { work += costOf(op); });
  return work;
}

/// Whether the grid's code is plain, and ends with all of its stores.
bool canUnroll(GridOp grid, int64_t copies) {
  bool isPlain = true;
  grid.getBodyRegion().walk([&](Operation *op) {
    if (isa<StoreOp>(op))
      isPlain &= op->getParentOp() == grid &&
                 (!op->getNextNode() || isa<StoreOp>(op->getNextNode()));
    else
      isPlain &=
          op->getNumResults() > 0 || op->hasTrait<OpTrait::IsTerminator>();
  });
  return isPlain && workOf(grid) * copies <= mostUnrolledWork;
}

void unroll(GridOp grid, const Expr &index, int64_t copies) {
  Block &block = *grid.getBody();
  SmallVector<Operation *> originals(llvm::make_pointer_range(block));
  OpBuilder builder = OpBuilder::atBlockEnd(&block);
  for (int64_t k = 0; k < copies; ++k) {
    IRMapping mapping;
    for (Operation *op : originals)
      builder.clone(*op, mapping)->walk([&](Operation *copy) {
        rewriteExprs(copy, [&](const Expr &e) { return e.replace(index, k); });
      });
  }
  for (Operation *op : llvm::reverse(originals))
    op->erase();
  // Stores that follow one another can move as one.
  for (StoreOp store : llvm::to_vector(block.getOps<StoreOp>()))
    store->moveBefore(&block, block.end());
}

} // namespace

void divideAxes(GridOp grid, ShapeEnvironment &env) {
  Space space = Space::of(grid);
  for (size_t k = 0; k < space.size();) {
    Expr index = space.indices[k], extent = space.extents[k];
    std::optional<Expr> divisor = divisorOf(grid, index, extent, env);
    if (!divisor) {
      ++k;
      continue;
    }
    Expr outer = unusedIndex(grid);
    divide(grid, index, outer, *divisor);
    space.extents[k] = *divisor;
    space.insert(k, outer, floorDiv(extent, *divisor));
    space.setOn(grid);
  }
}

bool fixExtent(GridOp grid, const Expr &extent, ShapeEnvironment &env) {
  std::optional<int64_t> value = env.peek(extent);
  if (!value || !env.guard(eq(extent, *value)))
    return false;
  if (!extent.constant())
    grid->walk([&](Operation *op) {
      rewriteExprs(op,
                   [&](const Expr &e) { return e.replace(extent, *value); });
    });
  return true;
}

void fixTinyAxis(GridOp grid, ShapeEnvironment &env) {
  Space space = Space::of(grid);
  // A loop's short rows are transposed, which is as fast at any length.
  if (space.size() < 2 || !grid.getOps<LoopOp>().empty() ||
      llvm::any_of(space.extents, [](const Expr &e) { return e.constant(); }))
    return;
  for (size_t k = 0; k < space.size(); ++k) {
    auto isDense = [&](const Access &access) {
      return stepOf(access, space.indices[k]) == access.bytes();
    };
    // A stencil's axis is a little shorter than its array's.
    const Expr &extent = space.extents[k];
    Expr length = extent - constantPart(extent);
    if (length.kind() == ExprKind::Extent &&
        llvm::any_of(accessesIn(grid), isDense) &&
        env.guard(both(lt(length, longestUnrolled),
                       le(manyElements, product(space.extents)))) &&
        canUnroll(grid, longestUnrolled - 1) && fixExtent(grid, length, env))
      return;
  }
}

void unrollChannels(GridOp grid) {
  Space space = Space::of(grid);
  bool loops = !grid.getOps<LoopOp>().empty();
  for (size_t k = 0; k < space.size() && (loops || space.size() > 1); ++k) {
    Expr index = space.indices[k];
    int64_t extent = space.extents[k].constant().value_or(0);
    // The channels of one point lie together, and next to those of another.
    auto isInterleaved = [&](const Access &access) {
      return stepOf(access, index) == access.bytes() &&
             llvm::any_of(access.offset.indices(), [&](unsigned other) {
               return stepOf(access, Expr::index(other)) ==
                      extent * access.bytes();
             });
    };
    if (extent < 2 || extent >= longestUnrolled ||
        llvm::none_of(accessesIn(grid), isInterleaved) ||
        !canUnroll(grid, extent))
      continue;
    unroll(grid, index, extent);
    space.erase(k);
    space.setOn(grid);
    return;
  }
}

bool unrollRows(GridOp grid, int64_t rows, ShapeEnvironment &env) {
  Space space = Space::of(grid);
  Expr index = space.indices.end()[-2], &extent = space.extents.end()[-2];
  std::vector<Access> accesses = accessesIn(grid);
  // The last point starts early, and repeats some rows of the one before.
  auto mayRepeat = [&](const Access &access) {
    return !access.writes() || llvm::all_of(accesses, [&](const Access &other) {
      return other.op == access.op ||
             array::overlapOf(other.buffer, access.buffer, env) ==
                 Overlap::None;
    });
  };
  if (!canUnroll(grid, 1) || !llvm::all_of(accesses, mayRepeat) ||
      !env.guard(le(rows, extent)))
    return false;
  // What the rows share counts once, so they are first written out on trial.
  OwningOpRef<GridOp> trial = grid.clone();
  Expr row = unusedIndex(grid);
  replaceIndex(*trial, index, min(index * rows, extent - rows) + row);
  unroll(*trial, row, rows);
  removeRedundancy(*trial);
  if (workOf(*trial) > mostUnrolledWork &&
      !array::overridesOf(grid->getParentOfType<array::ProgramOp>()).steps)
    return false;
  grid.getBodyRegion().takeBody(trial->getBodyRegion());
  extent = ceilDiv(extent, rows);
  space.setOn(grid);
  return true;
}

void sinkAxes(GridOp grid, size_t kept) {
  Space outer, inner = Space::of(grid);
  for (; outer.size() < kept; inner.erase(0))
    outer.insert(outer.size(), inner.indices.front(), inner.extents.front());
  if (inner.size() == 0)
    return;
  OpBuilder builder(grid.getContext());
  auto loop = LoopOp::create(builder, grid.getLoc(), TypeRange(), inner.indices,
                             inner.extents, builder.getArrayAttr({}));
  loop.getBodyRegion().takeBody(grid.getBodyRegion());
  builder.setInsertionPointToEnd(loop.getBody());
  YieldOp::create(builder, grid.getLoc(), ValueRange());
  grid.getBodyRegion().emplaceBlock().push_back(loop);
  outer.setOn(grid);
}

void mergeLoops(GridOp grid) { mergeLoopsIn(*grid.getBody()); }

void collapseSpace(Operation *gridOrLoop) {
  Space space = Space::of(gridOrLoop);
  while (joinOnePair(gridOrLoop, space))
    space.setOn(gridOrLoop);
}

void orderSpace(Operation *gridOrLoop) {
  Space space = Space::of(gridOrLoop);
  if (space.size() < 2 || isOrdered(gridOrLoop))
    return;
  // Vectors along an axis that is known to be tiny would be mostly empty.
  auto price = [&](size_t k) {
    return std::pair(space.extents[k].constant().value_or(8) < 8,
                     laneCost(gridOrLoop, space.indices[k]));
  };
  size_t best = space.size() - 1;
  for (size_t k = best; k-- > 0;)
    if (price(k) < price(best))
      best = k;
  if (best + 1 < space.size())
    moveAxisLast(gridOrLoop, best);
}

void moveAxisLast(Operation *gridOrLoop, size_t axis) {
  Space space = Space::of(gridOrLoop);
  space.moveLast(axis);
  space.setOn(gridOrLoop);
  markReordered(gridOrLoop);
}

void giveToLanes(LoopOp loop, ShapeEnvironment &env) {
  if (loop.isOrdered())
    return;
  Expr isLong =
      le(minTermsInAnyOrder,
         configOf(loop).wholeLength.value_or(product(loop.getExtents())));
  std::optional<bool> decided = reducesFloats(loop) ? env.decide(isLong) : true;
  OpBuilder builder(loop);
  if (!decided) {
    Location loc = loop.getLoc();
    auto branch = scf::IfOp::create(
        builder, loc, loop.getResultTypes(),
        ValueOp::create(builder, loc, builder.getI1Type(), isLong),
        /*addThenBlock=*/true, /*addElseBlock=*/true);
    loop.replaceAllUsesWith(branch.getResults());
    builder.setInsertionPointToEnd(branch.elseBlock());
    scf::YieldOp::create(builder, loc, builder.clone(*loop)->getResults());
    builder.setInsertionPointToEnd(branch.thenBlock());
    loop->moveBefore(scf::YieldOp::create(builder, loc, loop.getResults()));
  }
  if (decided != false)
    configure(loop, [](LoopConfig &config) { config.lanes = true; });
}

void concatenateCombiners(ArrayRef<Region *> combiners, Region &merged) {
  Location loc = merged.getParentOp()->getLoc();
  Block &block = merged.emplaceBlock();
  for (int tuple = 0; tuple < 2; ++tuple)
    for (Region *combiner : combiners)
      for (Type type : combiner->front().getTerminator()->getOperandTypes())
        block.addArgument(type, loc);
  size_t total = block.getNumArguments() / 2;
  Value inOrder = block.addArgument(IntegerType::get(loc.getContext(), 1), loc);

  OpBuilder builder = OpBuilder::atBlockEnd(&block);
  SmallVector<Value> results;
  for (Region *combiner : combiners) {
    size_t count = combiner->getNumArguments() / 2;
    SmallVector<Value> arguments;
    for (size_t start : {results.size(), total + results.size()})
      llvm::append_range(arguments, block.getArguments().slice(start, count));
    arguments.push_back(inOrder);
    results.append(inlineBlock(builder, combiner->front(), arguments));
  }
  YieldOp::create(builder, loc, results);
}

} // namespace arrjit::kernel
