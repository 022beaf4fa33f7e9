// A matrix product on a GPU. A group takes a square tile of the result, and
// each thread keeps a smaller tile of it in registers. The factors of a few
// steps pass through local memory, while those of the next few are being
// loaded.

#include "GPU/Contraction.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {
namespace {

/// A group is a square of threads.
constexpr int64_t threadsPerSide = 16;
constexpr int64_t groupSize = threadsPerSide * threadsPerSide;
/// The widest read of local memory.
constexpr int64_t widestRead = 16;

/// With fewer rows or columns, too little is reused to pay for the copying.
constexpr int64_t minSide = 8;

/// The registers that a thread gives to results. Plain float64 sums gain from
/// twice as many, though fewer threads then run at once.
constexpr int64_t resultBytes = 256;
/// Larger tiles of factors would cost more occupancy than they save barriers.
constexpr int64_t factorTileBytes = 32 << 10;

Expr countTiles(const ContractionFeatures &features, unsigned width) {
  int64_t side = threadsPerSide * width;
  return features.batches * ceilDiv(features.rows, side) *
         ceilDiv(features.columns, side);
}

/// The largest tile that is mostly filled, and leaves no processor idle.
unsigned chooseWidth(Candidate &c, const ContractionFeatures &features) {
  bool isDouble = features.results == 1 && features.registerBytes == 8;
  int64_t budget = (isDouble ? 2 : 1) * resultBytes;
  unsigned width = 8;
  for (; width > 1; width /= 2) {
    int64_t half = threadsPerSide * width / 2;
    Expr isFilled =
        lt(width > 2 ? half : minSide, min(features.rows, features.columns));
    // A long loop can be split to make more tiles.
    Expr parts = max(1, floorDiv(features.depth, 4 * minPartLength));
    Expr isShared = le(width > 2 ? c.target.processors : 0,
                       countTiles(features, width) * parts);
    if (features.registerBytes * width * width <= budget &&
        c.env.guardEstimate(both(isFilled, isShared)))
      break;
  }
  return width;
}

std::optional<Schedule> chooseSchedule(Candidate &c, const Contraction &,
                                       const ContractionFeatures &features) {
  // The steps of all the loop's indices may be counted in 32 bits.
  if (c.target.maxGroupSize < groupSize ||
      (features.hasNestedLoop && !c.env.guard(lt(features.depth, 1 << 30))))
    return std::nullopt;
  Schedule schedule{.skeleton = Skeleton::Contraction, .groupSize = groupSize};
  schedule.width = c.overrides.width ? std::min(*c.overrides.width, 8U)
                                     : chooseWidth(c, features);
  // A few registers over the limit would leave a processor with one group.
  if (schedule.width == 8 && features.registerBytes == 4)
    schedule.minBlocks = minBlocksFor(c, 2);
  schedule.steps =
      std::min(c.overrides.steps.value_or(
                   schedule.width == 8 && features.factorBytes > 8 ? 8 : 16),
               16U);
  auto fits = [&] {
    return (threadsPerSide + 1) * schedule.width * schedule.steps *
               features.factorBytes <=
           std::min<int64_t>(factorTileBytes, c.target.localMemoryBytes);
  };
  while (!fits() && schedule.steps > 1)
    schedule.steps /= 2;
  // Every thread loads at least one element of a tile.
  schedule.steps =
      std::max<unsigned>(schedule.steps, threadsPerSide / schedule.width);
  return fits() ? std::optional(schedule) : std::nullopt;
}

std::pair<Expr, Expr> chooseParts(const Candidate &c,
                                  const ContractionFeatures &features,
                                  const Schedule &schedule) {
  return partsOfProduct(c, features.depth,
                        countTiles(features, schedule.width));
}

std::optional<Match> match(Candidate &c) {
  return matchContraction(c, {Skeleton::Contraction, minSide, minTriangle,
                              chooseSchedule, chooseParts});
}

/// The rows or the columns of the group's tile.
struct Edge {
  const Space &space;
  Value origin, count;
  /// This thread has every 16th of them, from this one on. That way
  /// neighbouring threads store to neighbouring places.
  Value own;
};

/// One side's factors in local memory, for a few steps of a loop. A thread's
/// rows or columns lie together there, in runs that it reads at once.
class FactorTile {
public:
  FactorTile(KernelFunction &function, Memory &memory,
             const Contraction::Side &side, const Edge &edge, Space steps,
             Value thread);

  /// Loads this thread's share of the steps from `first` on, or of step `last`
  /// where they pass it.
  Values fetch(const LaneContext &corner, Value first, Value last) const;
  Values nothing() const;
  void put(ValueRange fetched) const;
  /// Each factor at one step, with a lane for each of the thread's own.
  Values get(Value step) const;

private:
  KernelFunction &function;
  VectorBuilder &builder;
  Memory &memory;
  const Contraction::Side &side;
  const Edge &edge;
  Space steps;
  unsigned width, run, share;
  int64_t pitch;
  /// What this thread fetches.
  Value step, slot;
  SmallVector<LocalArray> arrays;
};

FactorTile::FactorTile(KernelFunction &function, Memory &memory,
                       const Contraction::Side &side, const Edge &edge,
                       Space steps, Value thread)
    : function(function), builder(function.builder), memory(memory), side(side),
      edge(edge), steps(std::move(steps)), width(function.schedule.width),
      run(width), share(width * function.schedule.steps / threadsPerSide) {
  for (Value factor : side.factors)
    run = std::min<unsigned>(run, widestRead / bytesOf(factor.getType()));
  // The margin spreads the steps of one row over the banks.
  int64_t slots = threadsPerSide * width;
  pitch = slots + run;
  for (Value factor : side.factors)
    arrays.emplace_back(builder, factor.getType(),
                        pitch * function.schedule.steps);

  // Neighbouring threads load neighbouring elements.
  bool alongSteps = !side.isDenseAlong(edge.space.indices.back());
  int64_t fastCount = alongSteps ? function.schedule.steps : slots;
  Value fast = builder.bitAnd(thread, fastCount - 1);
  Value slow =
      builder.add(builder.shiftRight(thread, llvm::Log2_64(fastCount)),
                  builder.iota(thread.getType(), share, groupSize / fastCount));
  step = alongSteps ? fast : slow;
  slot = alongSteps ? slow : fast;
}

Values FactorTile::fetch(const LaneContext &corner, Value first,
                         Value last) const {
  Value owner = builder.bitAnd(builder.shiftRight(slot, llvm::Log2_32(run)),
                               threadsPerSide - 1);
  Value offset = builder.add(
      builder.add(builder.bitAnd(slot, -threadsPerSide * run), owner),
      builder.mul(builder.bitAnd(slot, run - 1), threadsPerSide));
  LaneContext context = corner;
  context.width = share;
  context = function.atPoint(context, edge.space,
                             builder.min(builder.add(edge.origin, offset),
                                         builder.sub(edge.count, 1)));
  context = function.atPoint(context, steps,
                             builder.min(builder.add(first, step), last));
  return emitFactors(function, memory, side, context);
}

Values FactorTile::nothing() const {
  Values zeros;
  for (Value factor : side.factors)
    zeros.push_back(builder.zero(laneType(factor.getType(), share)));
  return zeros;
}

void FactorTile::put(ValueRange fetched) const {
  for (auto [array, value] : llvm::zip(arrays, fetched))
    array.set(builder.add(builder.mul(step, pitch), slot), value);
}

Values FactorTile::get(Value step) const {
  Value first =
      builder.add(builder.mul(edge.own, run), builder.mul(step, pitch));
  Values factors;
  for (const LocalArray &array : arrays) {
    Values runs;
    for (unsigned k = 0; k < width; k += run)
      runs.push_back(array.getRun(builder.add(first, k * threadsPerSide), run));
    factors.push_back(builder.concatenate(runs));
  }
  return factors;
}

class ContractionEmitter {
public:
  explicit ContractionEmitter(KernelFunction &function)
      : function(function), builder(function.builder),
        width(function.schedule.width), memory(function),
        contraction(contractionOf(function)),
        thread(builder.resize(builder.threadId(), function.indexType(),
                              /*isSigned=*/false)) {}

  Work emit();

private:
  /// Gives the results of each of the thread's rows.
  SmallVector<Values> emitReduction(const Contraction::Reduction &reduction,
                                    const LaneContext &corner, const Edge &rows,
                                    const Edge &columns);
  Values addSteps(RegisterTile &registers, Values block, const FactorTile &left,
                  const FactorTile &right, Value count);
  /// The thread's columns, in its row at `offset` from its first.
  LaneContext ownRow(const LaneContext &corner, const Edge &rows,
                     const Edge &columns, Value offset);
  void finish(const LaneContext &corner, const Edge &rows, const Edge &columns,
              ValueRange results);

  KernelFunction &function;
  VectorBuilder &builder;
  unsigned width;
  GPUMemory memory;
  Contraction contraction;
  Value thread;
};

Values ContractionEmitter::addSteps(RegisterTile &registers, Values block,
                                    const FactorTile &left,
                                    const FactorTile &right, Value count) {
  auto addStep = [&](Value step, ValueRange sums) {
    Values rows = left.get(step);
    return registers.addTerms(
        sums,
        [&](unsigned row) {
          return llvm::map_to_vector(
              rows, [&](Value factor) { return builder.lane(factor, row); });
        },
        right.get(step));
  };
  Value done = builder.zero(count.getType());
  // Unrolled, a step's reads overlap the arithmetic of the one before.
  if (function.target.prefersUnrolling) {
    int64_t unrolled = std::min(function.schedule.steps, 8U);
    Value whole = builder.bitAnd(count, -unrolled);
    block = builder.loop(std::exchange(done, whole), whole, unrolled, block,
                         [&](Value first, ValueRange carried) {
                           Values sums(carried);
                           for (int64_t k = 0; k < unrolled; ++k)
                             sums = addStep(builder.add(first, k), sums);
                           return sums;
                         });
  }
  return builder.loop(done, count, 1, block, addStep);
}

SmallVector<Values>
ContractionEmitter::emitReduction(const Contraction::Reduction &reduction,
                                  const LaneContext &corner, const Edge &rows,
                                  const Edge &columns) {
  Space space = Space::of(reduction.loop);
  FactorTile left(function, memory, reduction.left, rows, space, thread);
  FactorTile right(function, memory, reduction.right, columns, space, thread);
  RegisterTile registers(function, memory, reduction, corner, width, width);
  Value depth =
      depthOfTile(function, reduction, corner, rows.origin,
                  builder.add(columns.origin, threadsPerSide * width));
  Value zero = builder.zero(depth.getType());
  int64_t steps = function.schedule.steps;
  auto joined = [](Values first, ValueRange second) {
    llvm::append_range(first, second);
    return first;
  };
  auto fetch = [&](Value first) {
    Value last = builder.sub(depth, 1);
    Values fetched = left.fetch(corner, first, last);
    return joined(fetched, right.fetch(corner, first, last));
  };

  // The loop carries what has been fetched, and then each row's state.
  Values initial = builder.ifElse(
      builder.less(zero, depth), [&] { return fetch(zero); },
      [&] { return joined(left.nothing(), right.nothing()); });
  size_t fetched = initial.size();
  for (unsigned row = 0; row < width; ++row)
    initial.append(
        reduction.seeds.factors.empty()
            ? registers.emptyState()
            : emitFactors(function, memory, reduction.seeds,
                          ownRow(corner, rows, columns,
                                 builder.integer(row * threadsPerSide,
                                                 thread.getType()))));
  Values ended = builder.loop(
      zero, depth, steps, initial, [&](Value first, ValueRange carried) {
        left.put(carried);
        right.put(carried.drop_front(reduction.left.factors.size()));
        builder.barrier();
        Values next = fetch(builder.add(first, steps));
        Values state(carried.drop_front(fetched));
        // With no compensation, the state can be one long block.
        Values block = addSteps(
            registers,
            reduction.isCompensated() ? registers.emptyBlock() : state, left,
            right, builder.min(builder.sub(depth, first), steps));
        builder.barrier();
        if (!reduction.isCompensated())
          return joined(next, block);
        for (unsigned row = 0; row < width; ++row)
          next.append(registers.addBlock(registers.rowOf(state, row),
                                         registers.rowOf(block, row)));
        return next;
      });

  SmallVector<Values> results;
  for (unsigned row = 0; row < width; ++row)
    results.push_back(registers.resultsOf(
        registers.rowOf(ValueRange(ended).drop_front(fetched), row)));
  return results;
}

LaneContext ContractionEmitter::ownRow(const LaneContext &corner,
                                       const Edge &rows, const Edge &columns,
                                       Value offset) {
  auto along = [&](LaneContext context, const Edge &edge, Value shift) {
    Value point = builder.add(builder.add(edge.origin, edge.own), shift);
    context.live = builder.both(context.live, builder.less(point, edge.count));
    return function.atPoint(context, edge.space,
                            builder.min(point, builder.sub(edge.count, 1)));
  };
  LaneContext lanes = corner;
  lanes.width = width;
  lanes = along(lanes, columns,
                builder.iota(thread.getType(), width, threadsPerSide));
  return along(lanes, rows, offset);
}

/// The rows take turns at the front of `results`, so that the epilogue is
/// written once and no register is indexed.
void ContractionEmitter::finish(const LaneContext &corner, const Edge &rows,
                                const Edge &columns, ValueRange results) {
  Type type = thread.getType();
  size_t perRow = results.size() / width;
  builder.loop(
      builder.zero(type), builder.integer(threadsPerSide * width, type),
      threadsPerSide, results, [&](Value offset, ValueRange queue) {
        emitEpilogue(function, memory, contraction, queue.take_front(perRow),
                     ownRow(corner, rows, columns, offset));
        Values next(queue.drop_front(perRow));
        llvm::append_range(next, queue.take_back(perRow));
        return next;
      });
}

Work ContractionEmitter::emit() {
  int64_t side = threadsPerSide * width;
  Space tiles = contraction.batch;
  for (const Space *space : {&contraction.rows, &contraction.columns})
    tiles.insert(tiles.size(), space->indices.back(),
                 ceilDiv(product(space->extents), side));
  LaneContext corner = function.atPoint({}, tiles, function.unit());
  auto edgeOf = [&](const Space &space, Value own) {
    return Edge{space, builder.mul(corner.valueOf(space.indices.back()), side),
                function.index(product(space.extents)), own};
  };
  Edge rows = edgeOf(contraction.rows,
                     builder.shiftRight(thread, llvm::Log2_64(threadsPerSide)));
  Edge columns =
      edgeOf(contraction.columns, builder.bitAnd(thread, threadsPerSide - 1));

  SmallVector<Values> byRow(width);
  for (const Contraction::Reduction &reduction : contraction.reductions)
    for (auto [all, some] :
         llvm::zip(byRow, emitReduction(reduction, corner, rows, columns)))
      all.append(some);
  Values results;
  for (const Values &row : byRow)
    results.append(row);
  finish(corner, rows, columns, results);
  return {product(tiles.extents)};
}

Work emit(KernelFunction &function) {
  return ContractionEmitter(function).emit();
}

} // namespace

std::pair<Expr, Expr> partsOfProduct(const Candidate &c, const Expr &depth,
                                     const Expr &tiles) {
  Expr even = ceilDiv(depth * tiles, 2 * int64_t{c.target.processors});
  return {lt(tiles, c.target.processors),
          minPartLength * max(1, ceilDiv(even, minPartLength))};
}

Value depthOfTile(KernelFunction &function,
                  const Contraction::Reduction &reduction,
                  const LaneContext &corner, Value top, Value right) {
  VectorBuilder &builder = function.builder;
  Value depth =
      function.index(product(Space::of(reduction.loop).extents), corner);
  return function.schedule.triangle
             ? builder.select(builder.less(top, right), depth,
                              builder.zero(depth.getType()))
             : depth;
}

const Strategy contractionStrategy = {Skeleton::Contraction, match,
                                      configureScalars, emit};

} // namespace arrjit::codegen::gpu
