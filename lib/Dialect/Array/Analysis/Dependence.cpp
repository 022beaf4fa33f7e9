// The tests go from cheap to costly: a subscript that both accesses share, then
// the ranges of the subscripts, which may add guards, and then all the axes and
// conditions together as one system of inequalities.

#include "arrjit/Dialect/Array/Analysis/Dependence.h"

#include "LinearSystem.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include <numeric>

using namespace mlir;

namespace arrjit::array {
namespace {

/// A system takes about a tenth of a millisecond.
constexpr int systemsPerLoop = 160;
/// Above the number of any real variable.
constexpr int64_t firstSecond = 1 << 28;

/// Puts a new variable for each index and operand of an access.
class Instance {
public:
  Instance(VariablePool &pool, const ExprList &shape)
      : pool(pool), shape(shape) {}
  virtual ~Instance() = default;

  Expr of(const Expr &expr) {
    return expr.rewrite([&](const Expr &part) -> std::optional<Expr> {
      if (part.isHost() && !part.hasVariables())
        return part;
      if (!part.operands().empty())
        return std::nullopt;
      if (auto found = known.find(part); found != known.end())
        return found->second;
      Expr renamed = rename(part);
      return known[part] = renamed;
    });
  }

protected:
  virtual Expr renameVariable(const Expr &variable) { return variable; }

  /// The bounds are made first, since a range may name only earlier variables.
  Expr makeWithin(const Expr &least, const Expr &greatest) {
    Expr made = pool.make();
    pool.limit(made, least, greatest);
    return made;
  }

  VariablePool &pool;

private:
  Expr rename(const Expr &leaf) {
    if (leaf.kind() == ExprKind::Variable)
      return renameVariable(leaf);
    if (leaf.kind() == ExprKind::Operand)
      return pool.make();
    return makeWithin(0, of(shape[leaf.indices().front()]) - 1);
  }

  const ExprList &shape;
  std::unordered_map<Expr, Expr> known;
};

/// Whether `gap` leaves room between two accesses in each period of its terms.
bool areInterleaved(const Expr &gap, int64_t firstBytes, int64_t secondBytes) {
  int64_t period = 0, phase = 0;
  for (const Term &term : gap.terms()) {
    if (term.coefficient == INT64_MIN)
      return false;
    if (term.factors.empty())
      phase = term.coefficient;
    else
      period = std::gcd(period, term.coefficient);
  }
  if (period == 0)
    return false;
  phase = (phase % period + period) % period;
  return firstBytes <= phase && phase + secondBytes <= period;
}

/// Adds parts that are all 0 just when `gap` is. With `i * n + j` for
/// subscripts, they are the gaps in i and in j.
void delinearize(const Expr &gap, ShapeEnvironment &env, ExprList &parts) {
  for (const Term &term : gap.terms()) {
    for (const Expr &length : term.factors) {
      if (length.hasVariables() || !term.expr().hasVariables())
        continue;
      std::optional<Expr> rows = gap.coefficient(length);
      Expr rest = rows ? gap - *rows * length : Expr();
      if (rows && env.guard(lt(rest, length)) && env.guard(lt(-length, rest))) {
        delinearize(*rows, env, parts);
        return delinearize(rest, env, parts);
      }
    }
  }
  parts.push_back(gap);
}

void addAccess(Operation *op, std::vector<MemoryAccess> &accesses) {
  auto add = [&](Value buffer, bool writes, const Expr &offset,
                 const Expr &bytes, ArrayRef<Expr> shape) {
    accesses.push_back({op, buffer, writes, offset, bytes,
                        kernel::Subscripts::of(op), shape.vec()});
  };
  auto addWhole = [&](const Footprint &part, bool writes) {
    add(part.buffer, writes, *part.offset, part.bytes, part.shape);
  };
  if (auto read = dyn_cast<ReadOp>(op))
    addWhole(Footprint::of(read), false);
  else if (auto write = dyn_cast<WriteOp>(op))
    addWhole(Footprint::of(write), true);
  else if (auto fetch = dyn_cast<FetchOp>(op))
    add(fetch.getBuffer(), false, fetch.getOffset(), fetch.getBytes(), {});
  else if (isa<InitializeOp, LibraryCallOp>(op))
    for (Value buffer : op->getOperands())
      add(buffer, true, 0, spanOf(buffer), {});
  else if (auto map = dyn_cast<MapOp>(op))
    for (const kernel::Access &access : kernel::accessesIn(map))
      accesses.push_back({access.op, access.buffer, access.writes(),
                          access.offset, access.count * access.bytes(),
                          kernel::Subscripts::of(access.op),
                          map.getShape().vec()});
}

} // namespace

std::vector<MemoryAccess> memoryAccessesIn(Operation *root) {
  std::vector<MemoryAccess> accesses;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    addAccess(op, accesses);
    return isa<ForOp, WhileOp, IfOp>(op) ? WalkResult::advance()
                                         : WalkResult::skip();
  });
  return accesses;
}

bool isAlwaysInRange(const MemoryAccess &access, VariablePool &pool) {
  if (!access.subscripts || access.offset.hasOperands())
    return false;
  Instance instance(pool, access.shape);
  const kernel::Layout &layout = access.subscripts->layout.getValue();
  return llvm::all_of(llvm::zip(access.subscripts->exprs, layout.shape),
                      [&](auto axis) {
                        Expr position = instance.of(std::get<0>(axis));
                        return pool.env.guard(le(0, position)) &&
                               pool.env.guard(lt(position, std::get<1>(axis)));
                      });
}

bool hasDistinctElements(const MemoryAccess &access, ShapeEnvironment &env) {
  if (access.buffer.getDefiningOp<AllocOp>())
    return true;
  const kernel::Layout &layout = access.subscripts->layout.getValue();
  SmallVector<std::pair<Expr, Expr>> axes;
  for (size_t axis = layout.shape.size(); axis-- > 0;) {
    std::optional<Expr> stride = layout.offset.coefficient(Expr::index(axis));
    if (!stride || !stride->isHost())
      return false;
    axes.emplace_back(env.peek(*stride).value_or(0) < 0 ? -*stride : *stride,
                      layout.shape[axis]);
  }
  if (llvm::all_of(axes, [&](auto &axis) { return env.peek(axis.first); }))
    std::ranges::sort(axes, [&](auto &a, auto &b) {
      return env.peek(a.first) < env.peek(b.first);
    });
  // Each stride must step over all that the smaller ones reach.
  Expr reach = access.bytes;
  for (const auto &[stride, extent] : axes) {
    if (extent.is(1))
      continue;
    if (!env.guard(either(le(reach, stride), le(extent, 1))))
      return false;
    reach = reach + stride * (extent - 1);
  }
  return true;
}

/// The variables that the loop sets are new ones in the second iteration.
class DependenceTest::Query : Instance {
public:
  Query(DependenceTest &test, const MemoryAccess &a, const MemoryAccess &b,
        ArrayRef<Bounds> bounds)
      : Instance(test.pool, b.shape), test(test), a(a), b(b), bounds(bounds),
        first(test.pool, a.shape) {}

  bool areApartByAxes();
  bool areApartByBytes();

private:
  Expr renameVariable(const Expr &original) override;
  Expr resolve(const Expr &bound);
  void addPath(LinearSystem &system, const MemoryAccess &access,
               Instance &instance);

  DependenceTest &test;
  const MemoryAccess &a, &b;
  ArrayRef<Bounds> bounds;
  Instance first;
  /// What the bounds have taken the place of, which holds too.
  ExprList nonNegative;
};

Expr DependenceTest::Query::resolve(const Expr &bound) {
  return bound.rewrite([&](const Expr &part) -> std::optional<Expr> {
    if (!part.hasVariablesFrom(firstSecond))
      return part;
    if (part.kind() == ExprKind::Variable)
      return of(variable(part.immediate(0) - firstSecond));
    return std::nullopt;
  });
}

Expr DependenceTest::Query::renameVariable(const Expr &original) {
  if (!test.inner.contains(original))
    return original;
  const VariablePool::Range *range = pool.rangeOf(original);
  if (!range)
    return pool.make();
  Expr least = of(range->least), greatest = of(range->greatest);
  const Bounds *own = llvm::find_if(
      bounds, [&](const Bounds &each) { return each.counter == original; });
  if (own == bounds.end())
    return makeWithin(least, greatest);
  Expr low = own->least ? resolve(*own->least) : least;
  Expr made =
      makeWithin(low, own->greatest ? resolve(*own->greatest) : greatest);
  nonNegative.insert(nonNegative.end(), {made - least, greatest - made});
  return made;
}

/// Leaves out the branches inside a loop in which the access does not move,
/// since scalar replacement may take it out of that loop, and so from under
/// them.
void DependenceTest::Query::addPath(LinearSystem &system,
                                    const MemoryAccess &access,
                                    Instance &instance) {
  for (Operation *op = access.op; op != test.loop; op = op->getParentOp())
    if (auto branch = dyn_cast<IfOp>(op->getParentOp());
        branch && usesAny(access.offset,
                          variablesSetUnder(branch->getParentOfType<ForOp>())))
      system.addCondition(instance.of(branch.getCondition()),
                          op->getParentRegion() == &branch.getThenRegion());
}

bool DependenceTest::Query::areApartByAxes() {
  ExprList gaps;
  for (auto [p, q] : llvm::zip(a.subscripts->exprs, b.subscripts->exprs)) {
    Expr here = first.of(p);
    delinearize(of(q) - here, pool.env, gaps);
  }
  if (llvm::any_of(gaps, [&](const Expr &gap) {
        return pool.env.decide(eq(gap, 0)) == false;
      }))
    return true;
  LinearSystem system(pool);
  for (const Expr &gap : gaps)
    system.addZero(gap);
  addPath(system, a, first);
  addPath(system, b, *this);
  for (const Expr &expr : nonNegative)
    system.addNonNegative(expr);
  return system.isEmpty(test.effort);
}

bool DependenceTest::Query::areApartByBytes() {
  Expr start = first.of(a.offset), firstBytes = first.of(a.bytes);
  Expr gap = of(b.offset) - start, secondBytes = of(b.bytes);
  if (firstBytes.constant() && secondBytes.constant() &&
      areInterleaved(gap, firstBytes.immediate(0), secondBytes.immediate(0)))
    return true;
  return pool.env.guard(le(firstBytes, gap)) ||
         pool.env.guard(le(secondBytes, -gap));
}

DependenceTest::DependenceTest(ForOp loop, VariablePool &pool)
    : loop(loop), pool(pool), inner(variablesSetUnder(loop)),
      effort(systemsPerLoop) {}

Expr DependenceTest::second(const Expr &original) {
  return variable(firstSecond + original.immediate(0));
}

bool DependenceTest::varies(const Expr &expr) const {
  return !expr.isHost() || usesAny(expr, inner);
}

bool DependenceTest::isPrivate(Value buffer) const {
  if (!loop->isProperAncestor(buffer.getDefiningOp()))
    return false;
  if (!buffer.getDefiningOp<ReferenceOp>())
    return true;
  // A reference of the iteration's own may be given a buffer from outside.
  WalkResult walk = loop->walk([&](Operation *op) {
    if (isa<AssignOp, ForOp, NextOp>(op))
      for (Value source : op->getOperands())
        if (!loop->isProperAncestor(source.getDefiningOp()) &&
            llvm::is_contained(holdersOf(source), buffer))
          return WalkResult::interrupt();
    return WalkResult::advance();
  });
  return !walk.wasInterrupted();
}

bool DependenceTest::haveOneLayout(const MemoryAccess &a,
                                   const MemoryAccess &b) {
  if (!a.subscripts || !b.subscripts || a.bytes != b.bytes ||
      a.subscripts->layout != b.subscripts->layout)
    return false;
  const kernel::Layout &layout = a.subscripts->layout.getValue();
  return !usesAny(layout.offset, inner) && hasDistinctElements(a, pool.env);
}

/// Whether it is the counter times a step, plus what does not vary. A step that
/// only the run can tell must end the loop if it is 0, as that of a `range`
/// does.
bool DependenceTest::goesWithCounter(const Expr &subscript) const {
  Expr counter = ForOp(loop).getInduction();
  std::optional<Expr> step = subscript.coefficient(counter);
  if (!step || step->is(0) || varies(*step) ||
      varies(subscript - *step * counter))
    return false;
  return step->constant() || le(tripCount(loop).replace(*step, 0), 1).is(1);
}

bool DependenceTest::mayMeet(const MemoryAccess &a, const MemoryAccess &b,
                             ArrayRef<Bounds> bounds) {
  Overlap overlap = overlapOf(a.buffer, b.buffer, pool.env);
  if (overlap != Overlap::SameStart)
    return overlap != Overlap::None;
  // One reference may stand for two buffers in turn.
  if (auto reference = a.buffer.getDefiningOp<ReferenceOp>();
      reference && llvm::any_of(reference->getUsers(), [&](Operation *user) {
        return isa<AssignOp, ForOp>(user) && loop->isAncestor(user);
      }))
    return true;
  Query query(*this, a, b, bounds);
  return !(haveOneLayout(a, b) ? query.areApartByAxes()
                               : query.areApartByBytes());
}

bool DependenceTest::mayMeetLater(const MemoryAccess &a,
                                  const MemoryAccess &b) {
  if (isPrivate(a.buffer) || isPrivate(b.buffer))
    return false;
  if (a.buffer == b.buffer && !loop->isAncestor(a.buffer.getDefiningOp()) &&
      !llvm::is_contained(loop.getReferences(), a.buffer) &&
      haveOneLayout(a, b))
    for (auto [p, q] : llvm::zip(a.subscripts->exprs, b.subscripts->exprs))
      if (p == q && goesWithCounter(p))
        return false;
  Expr counter = loop.getInduction();
  return mayMeet(a, b, Bounds{counter, counter + 1});
}

} // namespace arrjit::array
