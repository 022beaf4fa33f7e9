// Decides which values are stored and which outputs share a kernel.
//
// One pass runs from the last op to the first, so each value is reached with
// all of its uses known. It then either passes those uses on to its inputs, or
// is stored and becomes the output of an earlier kernel.

#include "Group.h"

#include "Budget.h"
#include "Outputs.h"
#include "Rows.h"
#include "Summary.h"
#include "Uses.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

#include <map>
#include <unordered_map>

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::fusion {

struct OpenGroup {
  Group *group = nullptr;
  size_t position = 0;
  bool onlyTemporaries = true;
  bool onHost = false;
  /// Whether it is a scatter whose stores one thread makes in order.
  bool isSerial = false;
  Parameters parameters;
  /// What the reductions that have been placed in it may take.
  size_t localBytes = 0;
  std::vector<Footprint> reads;
  /// Pairs of outputs that are known to be apart, by the first's offset from
  /// the start of the second, and their sizes. Rows of one array repeat these.
  std::unordered_map<Expr, std::pair<int64_t, int64_t>> apart;
};

namespace {

/// Instructions an element that a trip through memory is taken to be worth.
constexpr int64_t costOfStoring = 48;
/// A broadcast value is stored once it costs as much as a library function.
constexpr int64_t costlyToBroadcast = 16;
/// Bounds the code that even a free value may expand into.
constexpr size_t maxUses = 400;
/// Code generators take quadratic time over a block of many more ops.
constexpr double maxKernelSize = 2000;
/// Each output that joins a kernel is tested against all the others, and code
/// generators take quadratic time over their stores.
constexpr size_t maxOutputs = 64;
/// A reduction of so many elements has parts enough for all threads.
constexpr int64_t manyElements = 1 << 20;

constexpr llvm::StringLiteral tooManyArguments =
    "one kernel cannot take more arguments";

struct Store {
  Footprint footprint;
  OpenGroup *owner = nullptr;
};

class Grouper {
public:
  Grouper(ShapeEnvironment &env, const TargetInfo &target)
      : env(env), target(target), budget(target) {}

  std::deque<Group> run(Block &block);

private:
  void summarise(Block &block);
  void storeInputs(Operation *op, Summaries::IsWrittenLater isWrittenLater);
  void visit(Operation *op);

  OpenGroup &openGroup(Group group);
  bool isApartInNext(const Footprint &a, const Footprint &b);
  bool canJoin(WriteOp write, const Group &layout, bool isTemporary);
  void addOutput(WriteOp write, OpenGroup &owner);
  void addWrite(WriteOp write);
  void addPinned(MapOp map);
  void store(Operation *op, ArrayRef<Use> uses, StringRef reason);

  bool roundsStoredProduct(Operation *op, ArrayRef<Use> uses);
  StringRef reasonToStore(Operation *op, ArrayRef<Use> uses);
  bool isOverwritten(Operation *op, const Use &use);
  bool readsOwnElement(const ExposedRead &read, const Use &use,
                       const Footprint &store);
  Expr isRepeated(Operation *op, const Use &use, int64_t times, int64_t least);
  bool placeLoop(MapOp map, const Use &use);
  bool placeReduction(ReduceOp reduce, const Use &use);
  bool placeScan(ScanOp scan, const Use &use);

  void addUse(Value array, Use use);
  void passOn(Operation *op, Use use);
  Use enterLoop(ReduceOp reduce, Use use);

  ShapeEnvironment &env;
  const TargetInfo &target;
  Summaries summaries;
  Budget budget;

  std::deque<Group> groups;
  std::deque<OpenGroup> openGroups;
  /// The kernel that runs next, if an earlier output may still join it.
  OpenGroup *next = nullptr;
  size_t position = 0;
  /// The program's own stores from here on, by position.
  std::multimap<size_t, Store> stores;
  SmallVector<Value, 1> records;
  DenseMap<Operation *, SmallVector<Use, 1>> usesOf;
  /// Reductions' indices, which are numbered after any group's.
  static constexpr unsigned firstLoopIndex = 64;
  ExprList loopExtents;
  unsigned branches = 0;
};

/// Leaves each input of `op` with one buffer to read. A view may be out of
/// range where it is not used, so what lies under it is stored.
void Grouper::storeInputs(Operation *op,
                          Summaries::IsWrittenLater isWrittenLater) {
  for (OpOperand &operand : op->getOpOperands()) {
    Operation *input = operand.get().getDefiningOp();
    if (!input || !isArrayValueOp(input))
      continue;
    if (isa<ViewOp>(input)) {
      storeInputs(input, isWrittenLater);
    } else if (!isa<ReadOp>(input) &&
               !summaries.of(input).parameters.buffers.empty()) {
      for (WriteOp write : addTemporaries(input, tooManyArguments))
        summaries.add(write->getNextNode(), isWrittenLater);
    }
  }
  summaries.add(op, isWrittenLater);
}

/// Also cuts the program wherever a kernel would need too many parameters, or
/// grow too large.
void Grouper::summarise(Block &block) {
  llvm::MapVector<Value, Operation *> lastStores;
  for (Operation &op : block)
    for (const Footprint &footprint : storesOf(&op))
      lastStores[footprint.buffer] = &op;

  for (Operation &op : block) {
    if (!isArrayValueOp(&op))
      continue;
    auto isWrittenLater = [&](Value buffer) {
      return llvm::any_of(lastStores, [&](auto &entry) {
        return op.isBeforeInBlock(entry.second) &&
               overlapOf(buffer, entry.first, env) != Overlap::None;
      });
    };
    const Summary &summary = summaries.add(&op, isWrittenLater);
    if (target.isGPU() &&
        budget.parameterBytes(summary.parameters) > budget.maxParameterBytes)
      storeInputs(&op, isWrittenLater);
    if (isLoopingReduction(&op))
      budget.addReduction(&op, summaries.of(op.getOperand(0)));
    if (isPinned(&op))
      addTemporaries(&op, reasonToPin(&op));
    else if (isa<ViewOp, ReadOp>(op) ||
             llvm::all_of(op.getUsers(), llvm::IsaPred<WriteOp>))
      continue;
    else if (budget.parameterBytes(summary.parameters) >
             budget.maxParameterBytes / 2)
      addTemporaries(&op, tooManyArguments);
    else if (summary.size > maxKernelSize)
      addTemporaries(&op, "a larger kernel would be slow to compile");
  }
}

OpenGroup &Grouper::openGroup(Group group) {
  groups.push_back(std::move(group));
  next = &openGroups.emplace_back(OpenGroup{&groups.back(), position});
  return *next;
}

bool Grouper::isApartInNext(const Footprint &a, const Footprint &b) {
  if (a.buffer != b.buffer || !(*a.offset - *b.offset).indices().empty())
    return areDisjoint(a, b, env);
  Expr relative = *a.offset - b.offset->at(ExprList(b.shape.size()));
  std::pair sizes(a.bytes, b.bytes);
  if (auto found = next->apart.find(relative);
      found != next->apart.end() && found->second == sizes)
    return true;
  if (!areDisjoint(a, b, env))
    return false;
  next->apart.emplace(relative, sizes);
  return true;
}

bool Grouper::canJoin(WriteOp write, const Group &layout, bool isTemporary) {
  if (!next || next->group->shape != layout.shape ||
      next->group->axes != layout.axes ||
      next->group->outputs.size() >= maxOutputs)
    return false;
  // A value may be stored just to escape the next kernel's writes.
  if (isTemporary && !next->onlyTemporaries)
    return false;
  if (write.getInput().getDefiningOp<ScanOp>() && next->group->rowAxes)
    return false;
  Parameters joined = summaries.of(write.getInput()).parameters;
  joined.add(next->parameters);
  // A kernel that reads or writes a record must not also report to it.
  if (budget.parameterBytes(joined) > budget.maxParameterBytes ||
      llvm::any_of(records, [&](Value record) {
        return record == write.getBuffer() || joined.buffers.contains(record);
      }))
    return false;
  size_t localBytes = 0;
  for (Operation *reduction : joined.reductions)
    localBytes += budget.localBytes(reduction) * layout.points.size();
  if (localBytes > budget.maxLocalBytes)
    return false;

  Footprint written = Footprint::of(write);
  auto isApart = [&](const Footprint &other) {
    return areDisjoint(written, other, env);
  };
  return llvm::all_of(next->reads, isApart) &&
         llvm::all_of(next->group->outputs, [&](Operation *output) {
           return isApartInNext(written, Footprint::of(cast<WriteOp>(output)));
         });
}

void Grouper::addOutput(WriteOp write, OpenGroup &owner) {
  owner.group->outputs.push_back(write);
  owner.parameters.add(summaries.of(write.getInput()).parameters);
  owner.parameters.buffers.insert(write.getBuffer());
  owner.parameters.add(write.getOffset());
  for (const ExprList &point : owner.group->points)
    addUse(write.getInput(), {&owner, point, {owner.group->axes}});
}

void Grouper::addWrite(WriteOp write) {
  // The results of a pinned map are written by its own kernel.
  if (isPinned(write.getInput().getDefiningOp()))
    return;
  Group layout = makeGroup(shapeOf(write.getInput()),
                           unrolledAxes(write, summaries.of(write.getInput())));
  OpenGroup &owner = canJoin(write, layout, /*isTemporary=*/false)
                         ? *next
                         : openGroup(std::move(layout));
  owner.onlyTemporaries = false;
  addOutput(write, owner);
  stores.emplace(position, Store{Footprint::of(write), &owner});
}

void Grouper::addPinned(MapOp map) {
  OpenGroup &owner = openGroup(makeGroup(map.getShape(), 0));
  owner.onHost = kernel::runsOnHost(map);
  owner.isSerial =
      !target.isGPU() &&
      llvm::any_of(kernel::accessesIn(map), [](const kernel::Access &access) {
        auto update = dyn_cast<kernel::UpdateOp>(access.op);
        return update && llvm::hasSingleElement(update.getCombiner().front());
      });
  Group &group = *owner.group;
  llvm::append_range(group.outputs, map->getUsers());
  llvm::sort(group.outputs,
             [](Operation *a, Operation *b) { return b->isBeforeInBlock(a); });
  group.outputs.push_back(map);
  for (const Footprint &footprint : storesOf(map))
    stores.emplace(position, Store{footprint, &owner});
  // Being under a condition keeps loops out of the kernel.
  passOn(map, {&owner,
               group.points.front(),
               {group.axes},
               isPlainScatter(map) ? 0 : ++branches});
  next = nullptr;
}

void Grouper::store(Operation *op, ArrayRef<Use> uses, StringRef reason) {
  SmallVector<WriteOp> writes = addTemporaries(op, reason);
  for (const Use &use : uses)
    for (WriteOp write : writes)
      use.owner->reads.push_back(Footprint::of(write));

  Group layout = makeGroup(shapeOf(op->getResult(0)),
                           unrolledAxes(writes.front(), summaries.of(op)));
  if (isLoopingReduction(op) &&
      budget.localBytes(op) * layout.points.size() > budget.maxLocalBytes)
    layout = makeGroup(layout.shape, 0);
  OpenGroup &owner = canJoin(writes.front(), layout, /*isTemporary=*/true)
                         ? *next
                         : openGroup(std::move(layout));
  for (WriteOp write : llvm::reverse(writes))
    addOutput(write, owner);
  for (const Use &use : usesOf.lookup(op)) {
    if (isa<ScanOp>(op) && isLoopingReduction(op))
      placeScan(cast<ScanOp>(op), use);
    passOn(op, use);
  }
}

/// A kernel loads before it stores, so an iteration may read what it replaces.
bool Grouper::readsOwnElement(const ExposedRead &read, const Use &use,
                              const Footprint &store) {
  const Group &group = *use.owner->group;
  if (!read.offset || !store.offset || read.footprint.bytes > store.bytes ||
      overlapOf(read.footprint.buffer, store.buffer, env) !=
          Overlap::SameStart ||
      !std::ranges::includes(store.offset->indices(), group.axes))
    return false;
  Expr place = read.offset->at(use.at);
  return llvm::any_of(group.points, [&](const ExprList &point) {
    return store.offset->at(point) == place;
  });
}

bool Grouper::isOverwritten(Operation *op, const Use &use) {
  std::vector<ExposedRead> reads = isLoopingReduction(op)
                                       ? summaries.readsUnder(op)
                                       : summaries.of(op).reads;
  auto rank = static_cast<size_t>(llvm::count_if(
      shapeOf(op->getResult(0)), [](const Expr &n) { return !n.is(1); }));
  for (const ExposedRead &read : reads) {
    // What is broadcast here is smaller further down, and is stored there.
    if (isa<MapOp>(op) && read.offset && read.offset->indices().size() < rank)
      continue;
    for (auto &[at, store] :
         llvm::make_range(stores.upper_bound(position),
                          stores.upper_bound(use.owner->position))) {
      if (store.owner == use.owner &&
          readsOwnElement(read, use, store.footprint))
        continue;
      if (!areDisjoint(read.footprint, store.footprint, env))
        return true;
    }
  }
  return false;
}

/// Whether a kernel of more than `least` iterations would compute each element
/// more than so many `times`.
Expr Grouper::isRepeated(Operation *op, const Use &use, int64_t times,
                         int64_t least) {
  IndexSet needed = indicesIn(use.at);
  Expr repeats = 1, total = 1;
  for (unsigned index : use.scopes.back()) {
    const Expr &extent = index < firstLoopIndex
                             ? use.owner->group->shape[index]
                             : loopExtents[index - firstLoopIndex];
    total = total * extent;
    if (!llvm::is_contained(needed, index))
      repeats = repeats * extent;
  }
  // A repeat or a tile needs every index, and still has few elements.
  Expr size = product(shapeOf(op->getResult(0)));
  if (repeats.is(1) && size == total)
    return 0;
  return both(either(lt(times, repeats), lt(times * size, total)),
              lt(least, total));
}

/// A map with a counted loop can run where it is used if that computes each
/// element once, and on as many threads as a kernel of its own would. A split
/// scan takes its terms twice.
bool Grouper::placeLoop(MapOp map, const Use &use) {
  return use.branch == 0 && !use.underScan &&
         !env.guardEstimate(isRepeated(map, use, 1, 1)) &&
         (use.scopes.size() == 1 ||
          env.guardEstimate(le(manyElements, product(map.getShape()))));
}

/// A reduction can run inside a kernel at the depth whose indices are exactly
/// those that it depends on. Anywhere else it would be repeated.
bool Grouper::placeReduction(ReduceOp reduce, const Use &use) {
  Group &group = *use.owner->group;
  IndexSet needed = indicesIn(use.at);
  for (const Expr &expr : use.at)
    for (unsigned index : expr.indices())
      if (!expr.coefficient(Expr::index(index)))
        return false;
  // A product is tiled only if its indices are the whole grid.
  if (env.guardEstimate(isLargeProduct(reduce))) {
    if (needed != group.axes || use.scopes.size() > 1)
      return false;
    group.rowAxes = group.rowAxes.value_or(needed);
    return group.rowAxes == needed;
  }
  if (needed == use.scopes.back())
    return true;
  if (llvm::is_contained(llvm::drop_begin(use.scopes), needed))
    return true;
  if (!std::ranges::includes(use.scopes.front(), needed) ||
      !suitsRows(reduce, summaries.of(reduce->getOperand(0)), group, needed,
                 target, env))
    return false;
  if (needed == group.axes)
    return true;
  if (!group.rowAxes)
    group.rowAxes = needed;
  return group.rowAxes == needed;
}

/// A scan can run inside a kernel that walks its whole axis, in order.
bool Grouper::placeScan(ScanOp scan, const Use &use) {
  Group &group = *use.owner->group;
  ExprList others = use.at;
  Expr along = std::exchange(others[scan.getAxis()], 0);
  if (use.underScan || use.scopes.size() > 1 ||
      along.kind() != ExprKind::Index ||
      group.shape[along.indices().front()] != reducedExtents(scan).front())
    return false;
  IndexSet rows = group.axes;
  llvm::erase(rows, along.indices().front());
  if (indicesIn(others) != rows)
    return false;
  if (!group.rowAxes)
    group.rowAxes = rows;
  return group.rowAxes == rows;
}

/// Whether it is a map that does nothing but one `Cast`.
template <typename Cast> bool onlyCasts(Operation *op) {
  auto map = dyn_cast<MapOp>(op);
  return map && op->getNumOperands() == 1 &&
         llvm::hasSingleElement(map.getBody()->without_terminator()) &&
         isa<Cast>(map.getBody()->front());
}

/// Whether it rounds a product that is all of no kernel's grid, and so would be
/// stored.
bool Grouper::roundsStoredProduct(Operation *op, ArrayRef<Use> uses) {
  auto reduce = onlyCasts<arith::TruncFOp>(op)
                    ? op->getOperand(0).getDefiningOp<ReduceOp>()
                    : nullptr;
  const Use &use = uses.front();
  return reduce && reduce->hasOneUse() &&
         (countEvaluations(uses) > 1 || use.scopes.size() > 1 ||
          indicesIn(use.at) != use.owner->group->axes) &&
         env.guardEstimate(isLargeProduct(reduce));
}

StringRef Grouper::reasonToStore(Operation *op, ArrayRef<Use> uses) {
  // A view may be out of range where it is not used, so its input is judged.
  if (isa<ViewOp>(op))
    return {};
  if (llvm::any_of(uses, [&](auto &use) { return isOverwritten(op, use); }))
    return "what it reads is overwritten before or while it is used";
  if (llvm::any_of(uses, [](const Use &use) { return use.owner->onHost; }) &&
      mustBeSentToHost(op, env))
    return "it goes to the host";
  if (isa<ReadOp>(op))
    return {};
  if (uses.size() > maxUses)
    return "it is used in very many places";
  // Of the two sides of a cast, the narrow one is stored.
  if (onlyCasts<arith::ExtFOp>(op))
    return {};
  if (roundsStoredProduct(op, uses))
    return "a product must finish before it is used";
  auto evaluations = static_cast<int64_t>(countEvaluations(uses));

  if (isLoopingReduction(op)) {
    if (evaluations > 1)
      return "a reduction or scan would be repeated for each of its uses";
    if (uses.front().owner->localBytes + budget.localBytes(op) * uses.size() >
        budget.maxLocalBytes)
      return "one kernel's local memory cannot hold more reductions or scans";
    auto scan = dyn_cast<ScanOp>(op);
    bool placed = llvm::all_of(uses, [&](const Use &use) {
      return use.branch == 0 &&
             (scan ? placeScan(scan, use)
                   : placeReduction(cast<ReduceOp>(op), use));
    });
    return placed ? "" : "a reduction or scan must finish before it is used";
  }

  if (auto map = dyn_cast<MapOp>(op);
      map && kernel::hasCountedLoop(op) &&
      (evaluations > 1 ||
       !llvm::all_of(uses, [&](auto &use) { return placeLoop(map, use); })))
    return "it has a loop, which runs once for each element";
  const Summary &summary = summaries.of(op);
  if ((evaluations - 1) * summary.cost > costOfStoring &&
      !(summary.followsReduction && countEvaluations(uses) <= 3 &&
        llvm::all_of(uses,
                     [&](auto &use) { return use.owner == uses[0].owner; })))
    return "it is costly, and each element is used several times";
  // What follows a row's reduction can stay in its kernel, but not if it is a
  // factor of a product. A GPU would then read the row once for each reduction.
  if (summary.cost >= costlyToBroadcast &&
      llvm::any_of(uses, [&](const Use &use) {
        IndexSet needed = indicesIn(use.at);
        return !needed.empty() &&
               (!summary.followsReduction ||
                (target.isGPU() && needed.back() >= firstLoopIndex)) &&
               env.guardEstimate(isRepeated(op, use, 4, fewElements));
      }))
    return "it is costly, and it is broadcast";
  if (summary.cost >= costlyToBroadcast &&
      llvm::any_of(uses, [](const Use &use) { return use.owner->isSerial; }) &&
      env.guardEstimate(lt(fewElements, product(shapeOf(op->getResult(0))))))
    return "it is costly, and goes to stores that are made one at a time";
  return {};
}

void Grouper::addUse(Value array, Use use) {
  auto &uses = usesOf[array.getDefiningOp()];
  if (!llvm::is_contained(uses, use))
    uses.push_back(std::move(use));
}

Use Grouper::enterLoop(ReduceOp reduce, Use use) {
  ExprList extents = reducedExtents(reduce);
  ExprList indices =
      indexRange(firstLoopIndex + loopExtents.size(), extents.size());
  llvm::append_range(loopExtents, extents);
  for (auto [index, extent] : llvm::zip(indices, extents))
    if (extent.is(1))
      index = 0;

  IndexSet around = indicesIn(use.at);
  llvm::erase_if(use.scopes, [&](const IndexSet &scope) {
    return scope.size() >= around.size();
  });
  use.scopes.push_back(around);
  use.at = joinIndices(reduce, use.at, indices);
  use.scopes.push_back(indicesIn(use.at));
  return use;
}

void Grouper::passOn(Operation *op, Use use) {
  auto useInputs = [&](const Use &inner) {
    for (Value input : termsOf(op))
      addUse(input, inner);
  };
  if (auto reduce = dyn_cast<ReduceOp>(op); reduce && reduce.getOrdered()) {
    // A contraction's tiles have no room for loops under their seeds.
    Use start = use;
    start.at = seedIndices(reduce, use.at);
    start.branch = isLoopingReduction(op) ? ++branches : use.branch;
    for (Value seed : reduce.getSeeds())
      addUse(seed, start);
  }
  if (isLoopingReduction(op))
    use.owner->localBytes += budget.localBytes(op);
  if (auto read = dyn_cast<ReadOp>(op)) {
    use.owner->reads.push_back(Footprint::of(read));
  } else if (auto view = dyn_cast<ViewOp>(op)) {
    use.at = viewedIndices(view, use.at);
    useInputs(use);
  } else if (auto choose = dyn_cast<ChooseOp>(op)) {
    SmallVector<Choice> choices = choicesAt(choose, use.at);
    for (const Choice &choice : choices) {
      use.branch = choices.size() > 1 ? ++branches : use.branch;
      addUse(choice.input, use);
    }
  } else if (isa<MapOp>(op)) {
    for (const kernel::Access &access : kernel::accessesIn(op))
      use.owner->reads.push_back({access.buffer});
    useInputs(use);
  } else if (!isLoopingReduction(op)) {
    for (ExprList &term : unrolledTerms(op, use.at)) {
      use.at = std::move(term);
      useInputs(use);
    }
  } else if (auto reduce = dyn_cast<ReduceOp>(op)) {
    useInputs(enterLoop(reduce, use));
  } else {
    use.underScan = true;
    useInputs(use);
  }
}

void Grouper::visit(Operation *op) {
  if (auto write = dyn_cast<WriteOp>(op))
    return addWrite(write);
  if (isPinned(op))
    return addPinned(cast<MapOp>(op));
  for (const Footprint &footprint : storesOf(op))
    stores.emplace(position, Store{footprint});
  if (isa<FetchOp, LibraryCallOp, AssignOp, WhileOp, IfOp>(op))
    next = nullptr;

  SmallVector<Use, 1> uses = usesOf.lookup(op);
  usesOf.erase(op);
  if (uses.empty())
    return;
  if (StringRef reason = reasonToStore(op, uses); !reason.empty())
    return store(op, uses, reason);
  for (auto [k, use] : llvm::enumerate(uses)) {
    // A reduction that several loops use runs once, outside them.
    auto isSameElement = [&use = use](const Use &u) { return u.at == use.at; };
    if (!isLoopingReduction(op) ||
        llvm::none_of(ArrayRef(uses).take_front(k), isSameElement))
      passOn(op, use);
  }
}

std::deque<Group> Grouper::run(Block &block) {
  records = kernel::recordsIn(block.getParentOp());
  summarise(block);
  SmallVector<Operation *> ops(llvm::make_pointer_range(block));
  for (position = ops.size(); position-- > 0;)
    visit(ops[position]);
  return std::move(groups);
}

} // namespace

std::deque<Group> formGroups(Block &block, ShapeEnvironment &env,
                             const TargetInfo &target) {
  return Grouper(env, target).run(block);
}

} // namespace arrjit::fusion
