// Time blocking for a GPU, by overlapped tiles in registers.
//
// A kernel computes each point of the fields a few steps later, straight from
// the points around it. The coarsened skeleton then shares the loads and the
// values in between among a thread's points. The results go to a second buffer
// for each field, and the two take turns.
//
// Only the strips along the borders need tests of which statements reach a
// point, so they have kernels of their own.

#include "Blocking.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::stencil {
namespace {

/// A statement that starts further from a border is not taken to lie along it.
constexpr int64_t widestBorder = 8;
/// The interior's rows start at a memory sector, and hold whole vectors.
constexpr int64_t sectorBytes = 32;
constexpr int64_t mostSteps = 3;
/// Most GPUs are slow at float64, and so cannot afford to repeat as much of it.
constexpr int64_t mostWideSteps = 2;
/// For one point of the interior. With more, it would not wait for memory, or
/// would not be coarsened.
constexpr int64_t mostAccesses = 32, mostWork = 160;
/// Bounds the code of a point on the border.
constexpr int64_t mostBorderWork = 3000;

/// How much of the core a statement sets, along one axis or all. The core is
/// the grid less a margin that holds all the borders.
enum class Cover : uint8_t { None, Some, All };

/// The value of a field at a point, after some steps and statements.
struct Version {
  unsigned field = 0;
  int64_t step = 0;
  size_t statements = 0;
  ExprList point;

  bool operator==(const Version &) const = default;
  struct Hash {
    size_t operator()(const Version &v) const {
      return llvm::hash_combine(v.field, v.step, v.statements,
                                hash_value(v.point));
    }
  };
};

/// Some of the points of a field, by the indices of a kernel.
struct Part {
  ExprList shape, point;
  bool isInterior = false;
};

/// Whether the code can be run where its value is not needed, and at once by
/// all of a thread's points.
bool isStraight(const Node &node) {
  auto visit = [](Operation *op) {
    auto load = dyn_cast<kernel::LoadOp>(op);
    bool isRegular =
        !load || (isa<MapOp>(op->getParentOp()) && load.getPositions().empty());
    return isRegular && !isa<scf::WhileOp, scf::ForOp, kernel::CallOp>(op)
               ? WalkResult::advance()
               : WalkResult::interrupt();
  };
  return llvm::none_of(node.code, [&](Operation *op) {
    return op->walk(visit).wasInterrupted();
  });
}

class FusedSteps final : public Blocking {
public:
  FusedSteps(const Stencil &stencil, ShapeEnvironment &env)
      : stencil(stencil), env(env), margins(stencil.rank()) {}

  bool configure(const kernel::Overrides &overrides);

  /// An even number of launches brings the fields back to their own buffers.
  Expr share(const Expr &count) const override {
    int64_t quantum = std::lcm(2 * fused, stencil.period);
    return quantum * floorDiv(max(count - stepsToRevive, 0), quantum);
  }
  ExprList write(NestBuilder &builder, const Expr &steps, const Clock &start,
                 ArrayRef<Value> homes) override;
  std::string describe() const override {
    return "each launch takes " + std::to_string(fused) + " steps";
  }

private:
  class Evaluator;

  Cover coverOf(const Box &box, unsigned axis);
  Cover coverOf(size_t statement) const {
    return *llvm::min_element(covers[statement]);
  }
  std::optional<int64_t> stepsToOverwrite(unsigned field) const;
  bool findReach();
  Box interior() const;
  Part partOf(const Field &field, size_t depth) const;
  bool isStored(unsigned field, const Part &part) const {
    return !stencil.fields[field].isFresh &&
           (!part.isInterior || isLive[field]);
  }
  bool fits(bool isForced);
  bool savesTraffic() const;
  void writeLaunches(NestBuilder &builder, ArrayRef<Clock> clocks,
                     ArrayRef<Value> sources, ArrayRef<Value> targets);

  const Stencil &stencil;
  ShapeEnvironment &env;
  /// For each statement and axis.
  std::vector<SmallVector<Cover, 3>> covers;
  /// For each axis: the core's margin, and how far one step looks from it.
  SmallVector<int64_t, 3> margins, reach;
  /// A field that is not live is overwritten in the core before it is read, so
  /// its interior is not stored. The loop's own last steps fill that in.
  SmallVector<bool> isLive;
  int64_t stepsToRevive = 0;
  int64_t fused = 0;
};

/// Writes the element code of one kernel.
class FusedSteps::Evaluator {
public:
  Evaluator(const FusedSteps &owner, OpBuilder &builder, const Part &part,
            ArrayRef<Clock> clocks, ArrayRef<Value> sources)
      : map(builder, owner.stencil.loop->getLoc(), part.shape), owner(owner),
        stencil(owner.stencil), part(part), clocks(clocks), sources(sources) {}

  Value result(unsigned field) {
    return valueOf({field, owner.fused, 0, part.point});
  }

  MapBuilder map;
  /// A trial that passes its limit gives up, with placeholders for values.
  int64_t work = 0, limit = INT64_MAX;

private:
  Value valueOf(const Version &version);
  Value load(const Version &version);
  Value apply(const Version &version);

  const FusedSteps &owner;
  const Stencil &stencil;
  const Part &part;
  ArrayRef<Clock> clocks;
  ArrayRef<Value> sources;
  std::unordered_map<Version, Value, Version::Hash> known;
};

Value FusedSteps::Evaluator::valueOf(const Version &version) {
  auto [field, step, statements, point] = version;
  while (statements > 0 &&
         (stencil.statements[statements - 1].field != field ||
          (part.isInterior && owner.coverOf(statements - 1) == Cover::None)))
    --statements;
  if ((statements == 0 && stencil.fields[field].isFresh) || work > limit)
    return map.zero(stencil.fields[field].type);
  if (statements == 0 && step > 0) {
    unsigned earlier = 0;
    while (stencil.fields[earlier].successor != field)
      ++earlier;
    return valueOf({earlier, step - 1, stencil.statements.size(), point});
  }
  Version made{field, step, statements, point};
  if (auto found = known.find(made); found != known.end())
    return found->second;
  Value value = statements == 0 ? load(made) : apply(made);
  return known[made] = value;
}

/// Near a border a point may be off the grid, but then its value is not chosen.
Value FusedSteps::Evaluator::load(const Version &version) {
  const Field &field = stencil.fields[version.field];
  ExprList point = version.point;
  if (!part.isInterior)
    for (auto [coordinate, extent] : llvm::zip(point, field.layout.shape))
      coordinate = min(max(coordinate, 0), extent - 1);
  ++work;
  return map.load(sources[version.field], field.layout.offset.at(point),
                  field.type);
}

/// Runs the last of the version's statements, if its box has the point.
Value FusedSteps::Evaluator::apply(const Version &version) {
  size_t number = version.statements - 1;
  const Statement &statement = stencil.statements[number];
  ExprList nearest = version.point;
  Expr isInBox = 1;
  for (auto [axis, coordinate] : llvm::enumerate(nearest)) {
    if (part.isInterior && owner.covers[number][axis] == Cover::All)
      continue;
    const Expr &lower = statement.box.lower[axis],
               &upper = statement.box.upper[axis];
    isInBox = both(isInBox, both(le(lower, coordinate), lt(coordinate, upper)));
    coordinate = min(max(coordinate, lower), upper - 1);
  }
  Version before = version;
  --before.statements;
  if (isInBox.is(0))
    return valueOf(before);

  SmallVector<Value> uses;
  for (const Use &use : statement.uses) {
    ExprList place;
    for (auto [axis, shift] : llvm::enumerate(use.shift))
      place.push_back(shift ? version.point[axis] + *shift
                            : use.place[axis].at(version.point));
    uses.push_back(valueOf({use.field, version.step, use.version, place}));
  }
  work += statement.work + !isInBox.is(1);
  Value value = map.evaluate(statement, stencil.fields[version.field].type,
                             nearest, clocks[version.step], uses);
  return isInBox.is(1) ? value : map.select(isInBox, value, valueOf(before));
}

/// Also widens the core's margin, so that the answer holds.
Cover FusedSteps::coverOf(const Box &box, unsigned axis) {
  Expr end = stencil.extent(axis, min);
  auto fitsMargin = [&](const Expr &depth) {
    std::optional<int64_t> value = env.peek(depth);
    if (!value || !env.guard(le(depth, widestBorder)) ||
        !env.guard(le(depth, *value)))
      return false;
    margins[axis] = std::max(margins[axis], *value);
    return true;
  };
  const Expr &lower = box.lower[axis], &upper = box.upper[axis];
  if ((!box.isFlat(axis) || end.is(1)) && fitsMargin(max(lower, end - upper)))
    return Cover::All;
  return fitsMargin(upper) || fitsMargin(end - lower) ? Cover::None
                                                      : Cover::Some;
}

/// The steps until all of its core has been set, if nothing reads it first.
std::optional<int64_t> FusedSteps::stepsToOverwrite(unsigned field) const {
  for (int64_t step = 0; step < stencil.period; ++step) {
    if (stencil.fields[field].isFresh)
      return step;
    size_t first = 0, count = stencil.statements.size();
    while (first < count && (stencil.statements[first].field != field ||
                             coverOf(first) != Cover::All))
      ++first;
    for (const Statement &statement : stencil.statements)
      for (const Use &use : statement.uses)
        if (use.field == field && use.version <= first)
          return std::nullopt;
    if (first < count)
      return step + 1;
    field = stencil.fields[field].successor;
  }
  return std::nullopt;
}

/// Fails unless all that the core reads is at constant shifts.
bool FusedSteps::findReach() {
  reach.assign(stencil.rank(), 0);
  for (auto [number, statement] : llvm::enumerate(stencil.statements)) {
    if (coverOf(number) == Cover::None)
      continue;
    for (auto [axis, total] : llvm::enumerate(reach)) {
      int64_t furthest = 0;
      for (const Use &use : statement.uses) {
        std::optional<int64_t> shift = use.shift[axis];
        if (!shift)
          return false;
        furthest = std::max(furthest, std::abs(*shift));
      }
      total += furthest;
    }
  }
  return true;
}

/// The points that need only the core. It may be empty.
Box FusedSteps::interior() const {
  Box box;
  for (size_t axis = 0; axis < stencil.rank(); ++axis) {
    int64_t margin = margins[axis] + fused * reach[axis], unit = 1;
    if (axis == stencil.order.back() && margin > 0)
      unit = sectorBytes / kernel::bytesOf(stencil.fields.front().type);
    margin = llvm::alignTo(margin, unit);
    Expr length = max(stencil.extent(axis, min) - 2 * margin, 0);
    box.lower.emplace_back(margin);
    box.upper.push_back(margin + unit * floorDiv(length, unit));
  }
  return box;
}

/// The points that are within the interior along the `depth` slowest axes, and
/// outside it along the next, if there is one.
Part FusedSteps::partOf(const Field &field, size_t depth) const {
  Box inner = interior();
  Part part{{}, ExprList(stencil.rank()), depth == stencil.rank()};
  for (auto [k, axis] : llvm::enumerate(stencil.order)) {
    Expr index = Expr::index(k), extent = field.layout.shape[axis];
    if (k < depth) {
      extent = inner.extent(axis);
      index = index + inner.lower[axis];
    } else if (k == depth) {
      extent = extent - inner.extent(axis);
      index = index + le(inner.lower[axis], index) * inner.extent(axis);
    }
    part.shape.push_back(extent);
    part.point[axis] = index;
  }
  return part;
}

/// Writes the interior and a border on trial, to see how large they are.
bool FusedSteps::fits(bool isForced) {
  ForOp loop = stencil.loop;
  std::vector<Clock> clocks = {
      {loop, loop.getInduction(), loop.getVariables().vec()}};
  while (std::ssize(clocks) < fused)
    clocks.push_back(clocks.back().next());
  SmallVector<Value> sources = llvm::map_to_vector(
      stencil.fields, [](const Field &field) { return field.buffer; });
  return llvm::all_of(std::array{stencil.rank(), size_t{0}}, [&](size_t depth) {
    Block reads;
    OpBuilder builder(loop.getContext());
    builder.setInsertionPointToEnd(&reads);
    Part part = partOf(stencil.fields.front(), depth);
    Evaluator evaluator(*this, builder, part, clocks, sources);
    bool isTuned = part.isInterior && !isForced;
    evaluator.limit = isTuned ? mostWork : mostBorderWork;
    int64_t accesses = 0;
    for (unsigned field = 0; field < sources.size(); ++field)
      if (isStored(field, part)) {
        evaluator.result(field);
        ++accesses;
      }
    accesses += std::ssize(reads.getOperations());
    return evaluator.work <= evaluator.limit &&
           (!isTuned || accesses <= mostAccesses);
  });
}

/// Whether the fused steps move at most two thirds of the bytes.
bool FusedSteps::savesTraffic() const {
  int64_t together = stencil.bytesOfCoefficients(), apart = together;
  for (auto [field, lives] : llvm::zip(stencil.fields, isLive))
    together += lives ? 2 * kernel::bytesOf(field.type) : 0;
  for (auto [number, statement] : llvm::enumerate(stencil.statements)) {
    if (coverOf(number) != Cover::All)
      continue;
    llvm::SmallDenseSet<unsigned> read;
    bool needsCopy = false;
    for (const Use &use : statement.uses) {
      if (read.insert(use.field).second)
        apart += kernel::bytesOf(stencil.fields[use.field].type);
      needsCopy |= use.field == statement.field &&
                   llvm::any_of(use.shift, [](auto by) { return by != 0; });
    }
    apart += (needsCopy ? 3 : 1) *
             kernel::bytesOf(stencil.fields[statement.field].type);
  }
  return 3 * together <= 2 * fused * apart;
}

bool FusedSteps::configure(const kernel::Overrides &overrides) {
  for (const Statement &statement : stencil.statements) {
    if (!llvm::all_of(statement.nodes, isStraight))
      return false;
    auto &cover = covers.emplace_back();
    for (unsigned axis = 0; axis < stencil.rank(); ++axis)
      cover.push_back(coverOf(statement.box, axis));
  }
  if (!findReach())
    return false;
  bool isWide = false;
  for (auto [number, field] : llvm::enumerate(stencil.fields)) {
    std::optional<int64_t> steps = stepsToOverwrite(number);
    isLive.push_back(!steps);
    stepsToRevive = std::max(stepsToRevive, steps.value_or(0));
    isWide |= field.type.isF64();
  }
  if (isForced(overrides)) {
    fused = overrides.timeSteps.value_or(2);
    return fits(/*isForced=*/true);
  }
  fused = isWide ? mostWideSteps : mostSteps;
  while (fused > 1 && !fits(/*isForced=*/false))
    --fused;
  // The strips are slower, so they must be a small part of the grid.
  Box inner = interior();
  Expr inside = 1, all = 1;
  for (size_t axis = 0; axis < stencil.rank(); ++axis) {
    inside = inside * inner.extent(axis);
    all = all * stencil.extent(axis, max);
  }
  return fused > 1 && savesTraffic() &&
         env.guardEstimate(le(7 * all, 8 * inside));
}

/// Fields whose parts have one shape share a kernel.
void FusedSteps::writeLaunches(NestBuilder &builder, ArrayRef<Clock> clocks,
                               ArrayRef<Value> sources,
                               ArrayRef<Value> targets) {
  for (size_t depth = stencil.rank() + 1; depth-- > 0;) {
    SmallVector<std::pair<Part, SmallVector<unsigned>>, 1> kernels;
    for (auto [number, field] : llvm::enumerate(stencil.fields)) {
      Part part = partOf(field, depth);
      if (!isStored(number, part) || product(part.shape).is(0))
        continue;
      auto *found = llvm::find_if(kernels, [&](auto &other) {
        return other.first.shape == part.shape;
      });
      if (found == kernels.end())
        found = kernels.insert(found, {part, {}});
      found->second.push_back(number);
    }
    for (const auto &[part, fields] : kernels) {
      Evaluator evaluator(*this, builder, part, clocks, sources);
      for (unsigned field : fields)
        evaluator.map.store(evaluator.result(field), targets[field],
                            stencil.fields[field].layout.offset.at(part.point));
      evaluator.map.finish();
    }
  }
}

ExprList FusedSteps::write(NestBuilder &builder, const Expr &steps,
                           const Clock &start, ArrayRef<Value> homes) {
  Expr launches = floorDiv(steps, fused);
  Expr launch = builder.newCounter(launches);
  Expr isOdd = Expr::get(ExprKind::And, {launch, 1});
  SmallVector<Value> sources(homes.size()), targets(homes.size());
  SmallVector<Value> references, initial, swapped;
  for (auto [field, home, source, target] :
       llvm::zip(stencil.fields, homes, sources, targets)) {
    if (field.isFresh)
      continue;
    Expr span = max(spanOf(home), field.bytes);
    initial.append(
        {home, builder.allocate(field.bytes, "steps that are blocked in time "
                                             "cannot store in place")});
    source = ReferenceOp::create(builder, span, (1 - isOdd) * addressOf(home));
    target = ReferenceOp::create(builder, span, isOdd * addressOf(home));
    references.append({source, target});
    swapped.append({target, source});
  }
  std::vector<Clock> clocks = {start};
  ForOp loop = builder.open(launch, launches, fused, clocks.front(), references,
                            initial);
  while (std::ssize(clocks) <= fused)
    clocks.push_back(clocks.back().next());
  writeLaunches(builder, clocks, sources, targets);
  builder.close(loop, clocks.back(), swapped);
  return clocks.front().carried;
}

} // namespace

std::unique_ptr<Blocking> makeFusedSteps(const Stencil &stencil,
                                         const kernel::Overrides &overrides,
                                         ShapeEnvironment &env) {
  auto steps = std::make_unique<FusedSteps>(stencil, env);
  return steps->configure(overrides) ? std::move(steps) : nullptr;
}

} // namespace arrjit::stencil
