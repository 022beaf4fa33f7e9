#include "arrjit/Dialect/Kernel/Transforms/Split.h"

#include "arrjit/Dialect/Array/IR/Array.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"
#include "arrjit/Dialect/Kernel/Transforms/Spaces.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"

#include <array>
#include <cmath>

using namespace mlir;

namespace arrjit::kernel {
namespace {

/// An outer axis this long is cut in preference to the lanes' own.
constexpr int64_t longOuterAxis = 32;
/// A part's lanes may overflow where its scan does not, if the signs alternate.
/// Its terms are also summed at this scale, which no part is long enough to
/// undo.
constexpr double safeScale = 0x1p-32;

void eraseFrom(Operation *first) {
  Block *block = first->getBlock();
  while (&block->back() != first)
    block->back().erase();
  first->erase();
}

Value floatConstant(OpBuilder &builder, Location loc, Type type, double value) {
  return arith::ConstantOp::create(builder, loc,
                                   builder.getFloatAttr(type, value));
}

Value times(OpBuilder &builder, Value value, double factor) {
  Location loc = value.getLoc();
  return arith::MulFOp::create(
      builder, loc, value,
      floatConstant(builder, loc, value.getType(), factor));
}

SmallVector<Region *> combinersOf(ArrayRef<ScanOp> scans) {
  return llvm::map_to_vector(scans,
                             [](ScanOp scan) { return &scan.getCombiner(); });
}

/// Adds a last member to the tuple that a combiner takes.
void extend(Region &combiner, Type type,
            function_ref<Value(OpBuilder &, Value, Value)> combine) {
  Block &block = combiner.front();
  Operation *yield = block.getTerminator();
  unsigned count = yield->getNumOperands();
  Value later = block.insertArgument(2 * count, type, yield->getLoc());
  Value earlier = block.insertArgument(count, type, yield->getLoc());
  OpBuilder builder(yield);
  yield->insertOperands(count, combine(builder, earlier, later));
}

/// `bound` if `value` lies beyond it, and otherwise `value`, even if a NaN.
Value clamp(OpBuilder &builder, Value value, arith::CmpFPredicate beyond,
            Value bound) {
  Location loc = value.getLoc();
  return arith::SelectOp::create(
      builder, loc, arith::CmpFOp::create(builder, loc, beyond, value, bound),
      bound, value);
}

/// The two directions in which a running sum can be monotonic.
struct Direction {
  arith::CmpFPredicate ahead, behind;
  double end;
};
constexpr auto directions = std::to_array<Direction>(
    {{arith::CmpFPredicate::OGT, arith::CmpFPredicate::OLT, HUGE_VAL},
     {arith::CmpFPredicate::OLT, arith::CmpFPredicate::OGT, -HUGE_VAL}});

class Splitter {
public:
  Splitter(LoopOp loop, const Split &split, bool rows, ShapeEnvironment &env);
  SplitKernels run();

private:
  void addPartIndex(GridOp to) const;
  void restrictToPart(LoopOp restricted) const;
  Expr placeOf(size_t k, const Expr &which) const;
  SmallVector<Value> loadTotals(OpBuilder &builder, const Expr &which) const;
  void storeTotals(OpBuilder &builder, ValueRange totals) const;
  void makeCombiner(Region &combiner) const;
  SmallVector<Value> totalsOf(LoopOp reduction) const;
  LoopOp turnIntoReduction(LoopOp scanning) const;
  GridOp makeParts();
  GridOp makePrefixes() const;
  void reduceTotals();
  /// The prefixes before a part, and up to its end. The second has the
  /// extremes.
  struct Ends {
    SmallVector<Value> before, through;
  };
  Ends loadEnds() const;
  Ends lookBackEnds();
  void keepMonotonic(ArrayRef<Value> through) const;
  void seedScans(const Ends &ends);

  LoopOp loop;
  GridOp grid;
  Location loc;
  bool rows;
  bool interleaved, lookBack;
  bool byLastIndex;
  size_t axis = 0;
  Expr part, partCount, partExtent;
  SmallVector<ScanOp> scans;
  /// What each part reduces: the loop's own `reduced` values, and then the
  /// least and the greatest term of each of the scans' float `sums`.
  SmallVector<Type> types;
  SmallVector<Attribute> identities;
  size_t reduced = 0;
  SmallVector<size_t> sums;
  SmallVector<Value> buffers;
};

Splitter::Splitter(LoopOp loop, const Split &split, bool rows,
                   ShapeEnvironment &env)
    : loop(loop), grid(cast<GridOp>(loop->getParentOp())), loc(loop.getLoc()),
      rows(rows), interleaved(split.interleaved), lookBack(split.lookBack),
      byLastIndex(split.byLastIndex), part(unusedIndex(grid)),
      scans(loop.getBody()->getOps<ScanOp>()) {
  ExprList extents = loop.getExtents().vec();
  while (axis + 1 < extents.size() &&
         (byLastIndex || !env.guardEstimate(le(longOuterAxis, extents[axis]))))
    ++axis;
  Expr extent = std::exchange(extents[axis], 1);
  partExtent = ceilDiv(split.length, max(1, product(extents)));
  // Parts of the lanes' axis start on whole vectors.
  if (extents.size() > 1 && axis + 1 == extents.size())
    partExtent = 64 * ceilDiv(partExtent, 64);
  partCount = byLastIndex ? extent : ceilDiv(extent, partExtent);

  llvm::append_range(types, loop.getResultTypes());
  llvm::append_range(identities, loop.getIdentities());
  for (ScanOp scan : scans) {
    for (unsigned k = 0; k < scan.getNumResults(); ++k)
      if (isFloatSum(scan.getCombiner(), k))
        sums.push_back(types.size() + k);
    llvm::append_range(types, scan.getResultTypes());
    llvm::append_range(identities, scan.getIdentities());
  }
  reduced = types.size();
  for (size_t k : sums) {
    Type type = types[k];
    types.append(directions.size(), type);
    identities.append(directions.size(), FloatAttr::get(type, 0.0));
  }
}

void Splitter::addPartIndex(GridOp to) const {
  Space outer = Space::of(to);
  outer.insert(outer.size() - (rows ? 0 : 1), part, partCount);
  outer.setOn(to);
}

void Splitter::restrictToPart(LoopOp restricted) const {
  Space inner = Space::of(restricted);
  Expr whole = product(inner.extents);
  Expr index = inner.indices[axis];
  if (byLastIndex) {
    inner.erase(axis);
    inner.setOn(restricted);
    return replaceIndex(restricted, index, part);
  }
  Expr extent = std::exchange(inner.extents[axis], partExtent);
  configure(restricted, [&](LoopConfig &config) {
    config.partLength = product(inner.extents);
    config.wholeLength = whole;
  });
  inner.extents[axis] = interleaved
                            ? ceilDiv(extent - part, partCount)
                            : min(partExtent, extent - part * partExtent);
  inner.setOn(restricted);
  replaceIndex(restricted, index,
               interleaved ? index * partCount + part
                           : part * partExtent + index);
}

/// The totals are dense along whichever axis the lanes run along.
Expr Splitter::placeOf(size_t k, const Expr &which) const {
  Space space = Space::of(grid);
  space.insert(space.size() - (rows ? 0 : 1), which, partCount);
  Expr linear = 0;
  for (auto [index, extent] : llvm::zip(space.indices, space.extents))
    linear = linear * extent + index;
  return linear * bytesOf(types[k]);
}

SmallVector<Value> Splitter::loadTotals(OpBuilder &builder,
                                        const Expr &which) const {
  SmallVector<Value> totals;
  for (auto [k, buffer] : llvm::enumerate(buffers))
    totals.push_back(LoadOp::create(builder, loc, types[k], buffer,
                                    placeOf(k, which), ValueRange()));
  return totals;
}

void Splitter::storeTotals(OpBuilder &builder, ValueRange totals) const {
  for (auto [k, total] : llvm::enumerate(totals))
    StoreOp::create(builder, loc, total, buffers[k], placeOf(k, part),
                    ValueRange());
}

/// The combiner of a part's `types`.
void Splitter::makeCombiner(Region &combiner) const {
  concatenateCombiners(combinersOf(scans), combiner);
  for (size_t k : sums)
    for (const Direction &direction : directions)
      extend(combiner, types[k], [&](OpBuilder &builder, Value a, Value b) {
        return clamp(builder, a, direction.ahead, b);
      });
}

/// The values of `types` that a part's reduction gives, just after it.
SmallVector<Value> Splitter::totalsOf(LoopOp reduction) const {
  SmallVector<Value> totals(reduction.getResults().take_front(types.size()));
  OpBuilder builder(reduction->getBlock(), ++reduction->getIterator());
  for (auto [k, scaled] :
       llvm::zip(sums, reduction.getResults().drop_front(types.size()))) {
    Value isFinite = arith::CmpFOp::create(
        builder, loc, arith::CmpFPredicate::ORD, totals[k],
        arith::SubFOp::create(builder, loc, totals[k], totals[k]));
    totals[k] = arith::SelectOp::create(builder, loc, isFinite, totals[k],
                                        times(builder, scaled, 1 / safeScale));
  }
  return totals;
}

LoopOp Splitter::turnIntoReduction(LoopOp scanning) const {
  OpBuilder builder(scanning);
  SmallVector<Type> results = types;
  SmallVector<Attribute> initial = identities;
  for (size_t k : sums) {
    results.push_back(types[k]);
    initial.push_back(identities[k]);
  }
  auto reduction =
      LoopOp::create(builder, loc, results, scanning.getIndices(),
                     scanning.getExtents(), builder.getArrayAttr(initial));
  reduction.getBodyRegion().takeBody(scanning.getBodyRegion());
  scanning.erase();

  SmallVector<Value> inputs;
  SmallVector<ScanOp> copies(reduction.getBody()->getOps<ScanOp>());
  for (ScanOp scan : copies)
    llvm::append_range(inputs, scan.getInputs());
  makeCombiner(reduction.getCombiner());
  // Only a row's lanes and threads would take the terms out of order.
  if (rows && !llvm::all_of(combinersOf(scans),
                            [](Region *each) { return isCommutative(*each); }))
    reduction->setAttr(noncommutativeAttrName, builder.getUnitAttr());

  // All that depends on a scan goes, which includes every store.
  eraseFrom(copies.back()->getNextNode());
  llvm::SmallPtrSet<Operation *, 8> doomed;
  for (Operation &op : *reduction.getBody())
    op.walk([&](Operation *user) {
      if (isa<ScanOp>(user) || llvm::any_of(user->getOperands(), [&](Value v) {
            return doomed.contains(v.getDefiningOp());
          }))
        doomed.insert(&op);
    });
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(*reduction.getBody())))
    if (doomed.contains(&op))
      op.erase();
  builder.setInsertionPointToEnd(reduction.getBody());
  for (size_t k : sums)
    inputs.append(directions.size(), Value(inputs[k]));
  for (size_t k : sums) {
    inputs.push_back(times(builder, inputs[k], safeScale));
    extend(reduction.getCombiner(), types[k],
           [&](OpBuilder &inside, Value a, Value b) -> Value {
             return arith::AddFOp::create(inside, loc, a, b);
           });
  }
  YieldOp::create(builder, loc, inputs);
  return reduction;
}

GridOp Splitter::makeParts() {
  OpBuilder builder(grid);
  for (Type type : types)
    buffers.push_back(array::AllocOp::create(
        builder, loc, product(grid.getExtents()) * partCount * bytesOf(type),
        false, "it holds the totals of the parts of a long reduction or scan"));

  IRMapping mapping;
  auto parts = cast<GridOp>(builder.clone(*grid, mapping));
  auto copy = cast<LoopOp>(mapping.lookup(loop.getOperation()));
  if (Operation *next = copy->getNextNode())
    eraseFrom(next);
  if (!scans.empty())
    copy = turnIntoReduction(copy);
  addPartIndex(parts);
  restrictToPart(copy);
  SmallVector<Value> totals = totalsOf(copy);
  builder.setInsertionPointToEnd(parts.getBody());
  storeTotals(builder, totals);
  removeRedundancy(parts);
  return parts;
}

GridOp Splitter::makePrefixes() const {
  OpBuilder builder(grid);
  Space outer = Space::of(grid);
  auto prefixes = GridOp::create(builder, loc, outer.indices, outer.extents);
  builder.createBlock(&prefixes.getBodyRegion());
  auto over = LoopOp::create(builder, loc, TypeRange(), part, partCount,
                             builder.getArrayAttr({}));
  builder.createBlock(&over.getBodyRegion());
  auto scan = ScanOp::create(builder, loc, types, loadTotals(builder, part),
                             ValueRange(), builder.getArrayAttr(identities));
  makeCombiner(scan.getCombiner());
  storeTotals(builder, scan.getResults());
  YieldOp::create(builder, loc, ValueRange());
  return prefixes;
}

void Splitter::reduceTotals() {
  eraseFrom(&loop.getBody()->front());
  Space{{part}, {partCount}}.setOn(loop);
  OpBuilder builder = OpBuilder::atBlockEnd(loop.getBody());
  YieldOp::create(builder, loc, loadTotals(builder, part));
  if (interleaved || axis > 0)
    configure(loop, [](LoopConfig &config) { config.reordered = true; });
  removeRedundancy(grid);
}

Splitter::Ends Splitter::loadEnds() const {
  OpBuilder builder(loop);
  SmallVector<Value> seeds = loadTotals(builder, max(part - 1, 0));
  Value isFirst =
      ValueOp::create(builder, loc, builder.getI1Type(), eq(part, 0));
  for (auto [seed, identity] : llvm::zip(seeds, identities))
    seed = arith::SelectOp::create(
        builder, loc, isFirst,
        arith::ConstantOp::create(builder, loc, cast<TypedAttr>(identity)),
        seed);
  return {seeds, loadTotals(builder, part)};
}

/// Reduces the part just before it is scanned, and passes its total on.
Splitter::Ends Splitter::lookBackEnds() {
  OpBuilder builder(grid);
  ArrayRef<Type> passed = ArrayRef(types).take_front(reduced);
  Value buffer = array::AllocOp::create(
      builder, loc,
      product(grid.getExtents()) * partCount * lookBackBytes(passed),
      /*zeroed=*/true, "the parts of a long scan pass their totals through it");
  builder.setInsertionPoint(loop);
  LoopOp reduction = turnIntoReduction(cast<LoopOp>(builder.clone(*loop)));
  restrictToPart(reduction);
  SmallVector<Value> totals = totalsOf(reduction);
  auto earlier = LookBackOp::create(
      builder, loc, llvm::to_vector(llvm::concat<const Type>(passed, passed)),
      ArrayRef(totals).take_front(reduced), buffer,
      builder.getArrayAttr(ArrayRef(identities).take_front(reduced)));
  concatenateCombiners(combinersOf(scans), earlier.getCombiner());
  Ends ends{earlier.getResults().take_front(reduced),
            earlier.getResults().drop_front(reduced)};
  llvm::append_range(ends.through, ArrayRef(totals).drop_front(reduced));
  return ends;
}

/// A part's total is rounded otherwise than its scan. Terms of one sign must
/// not take the scan past the next part's start, from where it would go back.
void Splitter::keepMonotonic(ArrayRef<Value> through) const {
  SmallVector<Value> results;
  for (ScanOp scan : scans)
    llvm::append_range(results, scan.getResults());
  ArrayRef<Value> extremes = through.drop_front(reduced);
  OpBuilder outside(loop), inside(loop);
  for (size_t k : sums) {
    Value sum = results[k];
    auto uses = llvm::to_vector(llvm::make_pointer_range(sum.getUses()));
    inside.setInsertionPointAfterValue(sum);
    for (const Direction &direction : directions) {
      Value turns = arith::CmpFOp::create(
          outside, loc, direction.behind, extremes.consume_front(),
          floatConstant(outside, loc, types[k], 0));
      Value bound = arith::SelectOp::create(
          outside, loc, turns,
          floatConstant(outside, loc, types[k], direction.end), through[k]);
      sum = clamp(inside, sum, direction.ahead, bound);
    }
    for (OpOperand *use : uses)
      use->set(sum);
  }
}

void Splitter::seedScans(const Ends &ends) {
  keepMonotonic(ends.through);
  ArrayRef<Value> seeds = ends.before;
  for (ScanOp scan : scans) {
    scan.getSeedsMutable().assign(seeds.take_front(scan.getNumResults()));
    seeds = seeds.drop_front(scan.getNumResults());
  }
  addPartIndex(grid);
  restrictToPart(loop);
}

SplitKernels Splitter::run() {
  if (lookBack) {
    seedScans(lookBackEnds());
    removeRedundancy(grid);
    return {};
  }
  SplitKernels kernels{makeParts()};
  if (scans.empty()) {
    reduceTotals();
    return kernels;
  }
  kernels.prefixes = makePrefixes();
  seedScans(loadEnds());
  removeRedundancy(grid);
  return kernels;
}

} // namespace

SplitKernels splitLoop(LoopOp loop, const Split &split, bool rows,
                       ShapeEnvironment &env) {
  return Splitter(loop, split, rows, env).run();
}

} // namespace arrjit::kernel
