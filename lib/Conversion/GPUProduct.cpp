// A matrix product on a GPU. A group takes a square tile of the result, and
// each thread keeps a patch of it in registers. The factors of a few steps pass
// through local memory, while those of the next few are being loaded.

#include "Products.h"
#include "Team.h"

using namespace mlir;
using arrjit::kernel::Space;

namespace arrjit::lowering {
namespace {

constexpr int64_t threadsPerSide = productThreadsPerSide;
constexpr int64_t groupSize = threadsPerSide * threadsPerSide;
/// The widest read of local memory.
constexpr int64_t widestRead = 16;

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
class Stage {
public:
  Stage(Function &function, Memory &memory, const Product::Side &side,
        const Edge &edge, Space steps, Value thread);

  /// Loads this thread's share of the steps from `first` on, or of step `last`
  /// where they pass it.
  Values fetch(const Frame &corner, Value first, Value last) const;
  Values nothing() const;
  void put(ValueRange fetched) const;
  /// Each factor at one step, with a lane for each of the thread's own.
  Values get(Value step) const;

private:
  Function &function;
  Code &code;
  Memory &memory;
  const Product::Side &side;
  const Edge &edge;
  Space steps;
  unsigned width, run, share;
  int64_t pitch;
  /// What this thread fetches.
  Value step, slot;
  SmallVector<LocalArray> arrays;
};

Stage::Stage(Function &function, Memory &memory, const Product::Side &side,
             const Edge &edge, Space steps, Value thread)
    : function(function), code(function.code), memory(memory), side(side),
      edge(edge), steps(std::move(steps)), width(function.schedule.width),
      run(width), share(width * function.schedule.steps / threadsPerSide) {
  for (Value factor : side.factors)
    run =
        std::min<unsigned>(run, widestRead / kernel::bytesOf(factor.getType()));
  // The margin spreads the steps of one row over the banks.
  int64_t slots = threadsPerSide * width;
  pitch = slots + run;
  for (Value factor : side.factors)
    arrays.emplace_back(code, factor.getType(),
                        pitch * function.schedule.steps);

  // Neighbouring threads load neighbouring elements.
  bool alongSteps = !side.isDenseAlong(edge.space.indices.back());
  int64_t fastCount = alongSteps ? function.schedule.steps : slots;
  Value fast = code.bitAnd(thread, fastCount - 1);
  Value slow =
      code.add(code.shiftRight(thread, llvm::Log2_64(fastCount)),
               code.iota(thread.getType(), share, groupSize / fastCount));
  step = alongSteps ? fast : slow;
  slot = alongSteps ? slow : fast;
}

Values Stage::fetch(const Frame &corner, Value first, Value last) const {
  Value owner = code.bitAnd(code.shiftRight(slot, llvm::Log2_32(run)),
                            threadsPerSide - 1);
  Value offset =
      code.add(code.add(code.bitAnd(slot, -threadsPerSide * run), owner),
               code.mul(code.bitAnd(slot, run - 1), threadsPerSide));
  Frame frame = corner;
  frame.width = share;
  frame =
      atPoint(function, frame, edge.space,
              code.min(code.add(edge.origin, offset), code.sub(edge.count, 1)));
  frame =
      atPoint(function, frame, steps, code.min(code.add(first, step), last));
  return emitFactors(function, memory, side, frame);
}

Values Stage::nothing() const {
  Values zeros;
  for (Value factor : side.factors)
    zeros.push_back(code.zero(laneType(factor.getType(), share)));
  return zeros;
}

void Stage::put(ValueRange fetched) const {
  for (auto [array, value] : llvm::zip(arrays, fetched))
    array.set(code.add(code.mul(step, pitch), slot), value);
}

Values Stage::get(Value step) const {
  Value first = code.add(code.mul(edge.own, run), code.mul(step, pitch));
  Values factors;
  for (const LocalArray &array : arrays) {
    Values runs;
    for (unsigned k = 0; k < width; k += run)
      runs.push_back(array.getRun(code.add(first, k * threadsPerSide), run));
    factors.push_back(code.concatenate(runs));
  }
  return factors;
}

class GPUProduct {
public:
  explicit GPUProduct(Function &function)
      : function(function), code(function.code), width(function.schedule.width),
        memory(makeGPUMemory(function)), product(productOf(function)),
        thread(builtin("arrjit.thread_id")) {}

  KernelCall emit();

private:
  /// Gives the results of each of the thread's rows.
  SmallVector<Values> emitFold(const Product::Fold &fold, const Frame &corner,
                               const Edge &rows, const Edge &columns);
  Values addSteps(Patch &patch, Values block, const Stage &left,
                  const Stage &right, Value count);
  void finish(const Frame &corner, const Edge &rows, const Edge &columns,
              ValueRange results);
  Value builtin(StringRef name) {
    return code.resize(code.call(name, code.getI32Type(), {}, /*pure=*/true),
                       function.indexType(), /*isSigned=*/false);
  }

  Function &function;
  Code &code;
  unsigned width;
  std::unique_ptr<Memory> memory;
  Product product;
  Value thread;
};

Values GPUProduct::addSteps(Patch &patch, Values block, const Stage &left,
                            const Stage &right, Value count) {
  auto addStep = [&](Value step, ValueRange sums) {
    Values rows = left.get(step);
    return patch.addTerms(
        sums,
        [&](unsigned row) {
          return llvm::map_to_vector(
              rows, [&](Value factor) { return code.lane(factor, row); });
        },
        right.get(step));
  };
  Value done = code.zero(count.getType());
  // Unrolled, a step's reads overlap the arithmetic of the one before. OpenCL's
  // drivers are slow to compile that, and can unroll by themselves.
  if (function.target.format == CodeFormat::PTX) {
    int64_t unrolled = std::min(function.schedule.steps, 8U);
    Value whole = code.bitAnd(count, -unrolled);
    block = code.loop(std::exchange(done, whole), whole, unrolled, block,
                      [&](Value first, ValueRange carried) {
                        Values sums(carried);
                        for (int64_t k = 0; k < unrolled; ++k)
                          sums = addStep(code.add(first, k), sums);
                        return sums;
                      });
  }
  return code.loop(done, count, 1, block, addStep);
}

SmallVector<Values> GPUProduct::emitFold(const Product::Fold &fold,
                                         const Frame &corner, const Edge &rows,
                                         const Edge &columns) {
  Space space = Space::of(fold.loop);
  Stage left(function, *memory, fold.left, rows, space, thread);
  Stage right(function, *memory, fold.right, columns, space, thread);
  Patch patch(function, *memory, fold, corner, width, width);
  Value depth = function.index(arrjit::product(space.extents), corner);
  Value zero = code.zero(depth.getType());
  int64_t steps = function.schedule.steps;
  auto joined = [](Values first, ValueRange second) {
    llvm::append_range(first, second);
    return first;
  };
  auto fetch = [&](Value first) {
    Value last = code.sub(depth, 1);
    Values fetched = left.fetch(corner, first, last);
    return joined(fetched, right.fetch(corner, first, last));
  };

  // The loop carries what has been fetched, and then each row's state.
  Values initial = code.ifElse(
      code.less(zero, depth), [&] { return fetch(zero); },
      [&] { return joined(left.nothing(), right.nothing()); });
  size_t fetched = initial.size();
  for (unsigned row = 0; row < width; ++row)
    initial.append(patch.emptyState());
  Values ended = code.loop(
      zero, depth, steps, initial, [&](Value first, ValueRange carried) {
        left.put(carried);
        right.put(carried.drop_front(fold.left.factors.size()));
        emitBarrier(code);
        Values next = fetch(code.add(first, steps));
        Values state(carried.drop_front(fetched));
        // With no compensation, the state can be one long block.
        Values block =
            addSteps(patch, fold.isCompensated() ? patch.emptyBlock() : state,
                     left, right, code.min(code.sub(depth, first), steps));
        emitBarrier(code);
        if (!fold.isCompensated())
          return joined(next, block);
        for (unsigned row = 0; row < width; ++row)
          next.append(
              patch.addBlock(patch.rowOf(state, row), patch.rowOf(block, row)));
        return next;
      });

  SmallVector<Values> results;
  for (unsigned row = 0; row < width; ++row)
    results.push_back(patch.resultsOf(
        patch.rowOf(ValueRange(ended).drop_front(fetched), row)));
  return results;
}

/// The rows take turns at the front of `results`, so that the epilogue is
/// written once and no register is indexed.
void GPUProduct::finish(const Frame &corner, const Edge &rows,
                        const Edge &columns, ValueRange results) {
  auto along = [&](Frame frame, const Edge &edge, Value offset) {
    Value point = code.add(code.add(edge.origin, edge.own), offset);
    frame.live = code.both(frame.live, code.less(point, edge.count));
    return atPoint(function, frame, edge.space,
                   code.min(point, code.sub(edge.count, 1)));
  };
  Type type = thread.getType();
  Frame lanes = corner;
  lanes.width = width;
  lanes = along(lanes, columns, code.iota(type, width, threadsPerSide));
  size_t perRow = results.size() / width;
  code.loop(code.zero(type), code.integer(threadsPerSide * width, type),
            threadsPerSide, results, [&](Value offset, ValueRange waiting) {
              emitEpilogue(function, *memory, product,
                           waiting.take_front(perRow),
                           along(lanes, rows, offset));
              Values next(waiting.drop_front(perRow));
              llvm::append_range(next, waiting.take_back(perRow));
              return next;
            });
}

KernelCall GPUProduct::emit() {
  int64_t side = threadsPerSide * width;
  Space tiles = product.batch;
  for (const Space *space : {&product.rows, &product.columns})
    tiles.insert(tiles.size(), space->indices.back(),
                 ceilDiv(arrjit::product(space->extents), side));
  Frame corner = atPoint(function, {}, tiles, builtin("arrjit.group_id"));
  auto edgeOf = [&](const Space &space, Value own) {
    return Edge{space, code.mul(corner.valueOf(space.indices.back()), side),
                function.index(arrjit::product(space.extents)), own};
  };
  Edge rows = edgeOf(product.rows,
                     code.shiftRight(thread, llvm::Log2_64(threadsPerSide)));
  Edge columns =
      edgeOf(product.columns, code.bitAnd(thread, threadsPerSide - 1));

  SmallVector<Values> byRow(width);
  for (const Product::Fold &fold : product.folds)
    for (auto [all, some] :
         llvm::zip(byRow, emitFold(fold, corner, rows, columns)))
      all.append(some);
  Values results;
  for (const Values &row : byRow)
    results.append(row);
  finish(corner, rows, columns, results);
  return function.finish(arrjit::product(tiles.extents), 0, groupSize);
}

} // namespace

KernelCall emitGPUProduct(Function &function) {
  return GPUProduct(function).emit();
}

} // namespace arrjit::lowering
