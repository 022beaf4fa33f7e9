// Every access to a written buffer must have one subscript in common, which is
// the axis's index plus something fixed. A slice of that axis then never meets
// another, in any iteration.

#include "Interchange.h"

#include "Independence.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

using namespace mlir;

namespace arrjit::array::loops {
namespace {

/// Stands for no axis: the array is the same in every slice.
constexpr int whole = -1;

/// The shape over which a step with an effect runs. Nothing for other steps.
std::optional<ArrayRef<Expr>> shapeOfEffect(Operation *step) {
  if (auto write = dyn_cast<WriteOp>(step))
    return shapeOf(write.getInput());
  auto map = dyn_cast<MapOp>(step);
  if (map && llvm::any_of(kernel::accessesIn(map),
                          std::mem_fn(&kernel::Access::writes)))
    return map.getShape();
  return std::nullopt;
}

class Slicer {
public:
  Slicer(ForOp loop, LoopContext &context, ArrayRef<MemoryAccess> contested,
         const Expr &extent)
      : loop(loop), context(context), contested(contested),
        inner(variablesSetUnder(loop)), extent(extent) {}

  /// Finds the axis of every step, starting from that one of `first`.
  bool plan(Operation *first, int axis);
  void slice(const Expr &start, const Expr &length);

private:
  struct Common {
    kernel::LayoutAttr layout;
    size_t axis = 0;
    /// With index 0 for the axis.
    Expr subscript;
  };

  bool agrees(Operation *step, int axis, DenseMap<Value, Common> &known);
  bool require(Operation *step, int axis);
  bool requireOfInputs(Operation *step, int axis);
  bool requireOfEffect(Operation *step, ArrayRef<Expr> shape, int wished);

  ForOp loop;
  LoopContext &context;
  ArrayRef<MemoryAccess> contested;
  VariableSet inner;
  Expr extent;
  DenseMap<Value, Common> common;
  llvm::MapVector<Operation *, int> axes;
};

/// Whether the step's accesses have the common subscripts, or are the first to
/// tell what those are.
bool Slicer::agrees(Operation *step, int axis, DenseMap<Value, Common> &known) {
  for (const MemoryAccess &access : contested) {
    if (!step->isAncestor(access.op))
      continue;
    if (loop->isAncestor(access.buffer.getDefiningOp())) {
      if (axis != whole && access.writes)
        return false;
      continue;
    }
    if (axis == whole || !access.subscripts ||
        !hasDistinctElements(access, context.env) ||
        usesAny(access.subscripts->layout.getValue().offset, inner))
      return false;
    const ExprList &subscripts = access.subscripts->exprs;
    Expr index = Expr::index(axis);
    auto own = llvm::find_if(subscripts, [&](const Expr &subscript) {
      std::optional<Expr> step = subscript.coefficient(index);
      Expr rest = subscript.replace(index, 0);
      return step && step->constant() && !step->is(0) && rest.isHost() &&
             !usesAny(rest, inner);
    });
    if (own == subscripts.end())
      return false;
    Common found{access.subscripts->layout,
                 static_cast<size_t>(own - subscripts.begin()),
                 own->replace(index, Expr::index(0))};
    const Common &first = known.try_emplace(access.buffer, found).first->second;
    if (first.layout != found.layout || first.axis != found.axis ||
        first.subscript != found.subscript)
      return false;
  }
  return true;
}

bool Slicer::requireOfInputs(Operation *step, int axis) {
  auto all = [&](ValueRange inputs, int own) {
    return llvm::all_of(inputs, [&](Value input) {
      return !isa<ArrayType>(input.getType()) ||
             require(input.getDefiningOp(), own);
    });
  };
  // Every slice would repeat such a step.
  if (axis == whole)
    return (isa<ReadOp, ViewOp, MapOp, ChooseOp>(step) ||
            hasTinyArrays(step)) &&
           all(step->getOperands(), whole);
  if (auto view = dyn_cast<ViewOp>(step)) {
    int own = whole;
    for (auto [k, index] : llvm::enumerate(view.getMap())) {
      if (!index.uses(Expr::index(axis)))
        continue;
      if (own != whole || index != Expr::index(axis) ||
          shapeOf(view.getInput())[k] != extent)
        return false;
      own = static_cast<int>(k);
    }
    return all(view.getInput(), own);
  }
  if (auto reduce = dyn_cast<ReduceOp>(step)) {
    for (int64_t reduced : reduce.getAxes())
      axis += reduced <= axis;
  } else if (auto contract = dyn_cast<ContractOp>(step)) {
    return llvm::all_of(
        llvm::seq<unsigned>(contract.getAxes().size()), [&](unsigned factor) {
          std::vector<unsigned> own = contract.getAxesOf(factor);
          auto found = llvm::find(own, static_cast<unsigned>(axis));
          return llvm::count(own, static_cast<unsigned>(axis)) <= 1 &&
                 all(contract.getFactor(factor),
                     found == own.end()
                         ? whole
                         : static_cast<int>(found - own.begin()));
        });
  } else if (auto scan = dyn_cast<ScanOp>(step);
             isComposite(step) ||
             (scan && scan.getAxis() == static_cast<unsigned>(axis))) {
    return false;
  }
  return all(step->getOperands(), axis);
}

bool Slicer::require(Operation *step, int axis) {
  auto [known, isNew] = axes.try_emplace(step, axis);
  if (!isNew)
    return known->second == axis;
  return agrees(step, axis, common) && requireOfInputs(step, axis);
}

bool Slicer::requireOfEffect(Operation *step, ArrayRef<Expr> shape,
                             int wished) {
  if (axes.contains(step))
    return true;
  SmallVector<int> choices = {wished};
  llvm::append_range(choices, llvm::seq(static_cast<int>(shape.size())));
  for (int axis : choices) {
    DenseMap<Value, Common> trial = common;
    if (axis < std::ssize(shape) && shape[axis] == extent &&
        agrees(step, axis, trial))
      return require(step, axis);
  }
  return isTiny(shape) && require(step, whole);
}

bool Slicer::plan(Operation *first, int axis) {
  if (!require(first, axis))
    return false;
  return !loop.getBodyRegion()
              .walk<WalkOrder::PreOrder>([&](Operation *step) {
                if (isa<ForOp, WhileOp, IfOp>(step))
                  return WalkResult::advance();
                std::optional<ArrayRef<Expr>> shape = shapeOfEffect(step);
                bool isFine =
                    shape ? requireOfEffect(step, *shape, axis)
                          : !isa<FetchOp>(step) || agrees(step, whole, common);
                return isFine ? WalkResult::skip() : WalkResult::interrupt();
              })
              .wasInterrupted();
}

void Slicer::slice(const Expr &start, const Expr &length) {
  for (auto [step, axis] : axes) {
    if (axis == whole)
      continue;
    auto narrowed = [&, axis = axis](ArrayRef<Expr> shape) {
      ExprList extents = shape.vec();
      extents[axis] = length;
      return extents;
    };
    for (Value result : step->getResults())
      result.setType(ArrayType::get(typeOf(result).getElementType(),
                                    narrowed(shapeOf(result))));
    if (auto map = dyn_cast<MapOp>(step))
      map.setShape(narrowed(map.getShape()));
    if (isa<ViewOp>(step))
      continue;
    ExprList moved = indexRange(0, axis + 1);
    moved.back() = moved.back() + start;
    rewriteIndices(step, moved);
  }
}

void eraseUnusedSteps(ForOp loop) {
  SmallVector<Operation *> steps;
  loop.getBodyRegion().walk<WalkOrder::PreOrder>([&](Operation *step) {
    steps.push_back(step);
    return isa<ForOp, WhileOp, IfOp>(step) ? WalkResult::advance()
                                           : WalkResult::skip();
  });
  for (Operation *step : llvm::reverse(steps))
    if (step->getNumResults() > 0 && isOpTriviallyDead(step))
      step->erase();
}

} // namespace

bool mayInterchange(ForOp loop, LoopContext &context) {
  if (loop.getCondition() || canFail(loop) || hasOpaqueEffects(loop))
    return false;
  VariableSet carried(loop.getVariables().begin(), loop.getVariables().end());
  bool hasWork = false, isPossible = true;
  context.program.walk([&](Operation *op) {
    if (!loop->isAncestor(op)) {
      if (!carried.empty())
        forEachUse(op, [&](const Expr &expr) {
          isPossible &= !usesAny(expr, carried);
        });
      return;
    }
    auto alloc = dyn_cast<AllocOp>(op);
    auto counted = dyn_cast<ForOp>(op);
    isPossible &= !isa<ReferenceOp, InitializeOp, LibraryCallOp>(op) &&
                  !(alloc && !alloc.getBytes().constant()) &&
                  !(counted && !counted.getReferences().empty());
    hasWork |= (counted && op != loop) ||
               (isa<WriteOp, MapOp>(op) && !hasTinyArrays(op));
  });
  return isPossible && hasWork;
}

ForOp interchange(ForOp loop, LoopContext &context, int64_t strip) {
  eraseUnusedSteps(loop);
  std::optional<std::vector<MemoryAccess>> contested =
      contestedAccesses(loop, context.env);
  Operation *first = nullptr;
  loop.walk([&](Operation *step) {
    if (std::optional<ArrayRef<Expr>> shape = shapeOfEffect(step);
        shape && !first && !isTiny(*shape))
      first = step;
  });
  if (!first || !contested)
    return nullptr;
  for (const MemoryAccess &a : *contested)
    for (const MemoryAccess &b : *contested)
      if (a.writes && a.buffer != b.buffer &&
          overlapOf(a.buffer, b.buffer, context.env) != Overlap::None)
        return nullptr;

  ExprList shape = shapeOfEffect(first)->vec();
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    Slicer slicer(loop, context, *contested, extent);
    if (isTiny(extent) || usesAny(extent, variablesSetUnder(loop)) ||
        !slicer.plan(first, static_cast<int>(axis)))
      continue;
    ExprList others = shape;
    others[axis] = 1;
    Expr length =
        strip == 1
            ? Expr(1)
            : ceilDiv(strip, max(context.pool.estimate(product(others)), 1));
    Expr count = ceilDiv(extent, length),
         counter = context.pool.makeCounter(count);
    slicer.slice(counter * length,
                 strip == 1 ? length : min(length, extent - counter * length));
    ImplicitLocOpBuilder at = before(loop);
    ForOp outer = makeLoop(at, counter, count);
    loop->moveBefore(outer.getNext());
    return outer;
  }
  return nullptr;
}

} // namespace arrjit::array::loops
