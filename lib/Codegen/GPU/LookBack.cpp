#include "GPU/LookBack.h"

#include "GPU/Strategies.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {
namespace {

constexpr int64_t bitsPerLevel = 5;
constexpr int64_t children = 1 << bitsPerLevel;
constexpr int64_t levels = lookBackGroupSize / children;
static_assert(levels * bitsPerLevel >= 32,
              "a group needs a run of threads for each level");

/// A node is words that each hold 32 bits of a value and a mark that they have
/// been written. A word arrives whole, so no fence is needed.
constexpr int64_t wordBytes = 8;
constexpr int64_t writtenMark = int64_t{1} << 32;

} // namespace

LookBack::LookBack(Vectorizer &vectorizer, LookBackOp op, Value thread)
    : vectorizer(vectorizer), builder(vectorizer.builder), op(op),
      thread(thread), nodeBytes(lookBackBytes(op.getInputs().getTypes()) / 2) {}

Value LookBack::addressOf(Value node, int64_t word) {
  return builder.offsetBy(
      vectorizer.function.pointerTo(op.getBuffer()),
      builder.add(builder.mul(node, nodeBytes), word * wordBytes));
}

Value LookBack::drawPoint() {
  Type type = builder.getI32Type();
  LocalArray drawn(builder, type, 1);
  builder.when(builder.equal(thread, 0), [&] {
    // No node has the number 0.
    drawn.set(builder.zero(type),
              builder.atomicAdd(vectorizer.function.pointerTo(op.getBuffer()),
                                builder.integer(1, type)));
  });
  builder.barrier();
  return drawn.get(builder.zero(type));
}

void LookBack::publish(Value node, ValueRange tuple) {
  int64_t word = 0;
  for (Value value : tuple)
    for (Value part : splitIntoWords(builder, value))
      device::StoreOp::create(
          builder,
          builder.bitOr(builder.resize(part, builder.getI64Type(), false),
                        writtenMark),
          addressOf(node, word++), wordBytes, device::AccessKind::Volatile);
}

Values LookBack::await(Value node) {
  auto poll = [&](ValueRange) {
    Value marks = builder.integer(writtenMark, builder.getI64Type());
    Values outcome(1);
    for (int64_t word = 0; word < nodeBytes / wordBytes; ++word) {
      Value read = device::LoadOp::create(builder, builder.getI64Type(),
                                          addressOf(node, word), wordBytes,
                                          device::AccessKind::Volatile);
      marks = builder.bitAnd(marks, read);
      outcome.push_back(builder.resize(read, builder.getI32Type()));
    }
    outcome.front() = builder.equal(marks, 0);
    return outcome;
  };
  Values words =
      builder.loopWhile({}, poll, [](ValueRange) { return Values(); });
  ValueRange rest = words;
  Values tuple;
  for (Type type : op.getInputs().getTypes()) {
    size_t count = llvm::divideCeil(bytesOf(type), 4);
    tuple.push_back(joinWords(builder, rest.take_front(count), type));
    rest = rest.drop_front(count);
  }
  return tuple;
}

/// The prefix before a point is, at each level, the siblings that come before
/// its ancestor. The last point under a node publishes that node.
Values LookBack::emit(Value point, const LaneContext &context,
                      function_ref<void()> meanwhile) {
  KernelFunction &function = vectorizer.function;
  Type type = builder.getI64Type();
  Value part =
      function.evaluate(function.grid.getIndices().back(), context, type);
  Value parts =
      function.evaluate(function.grid.getExtents().back(), context, type);
  // A row has twice its parts in nodes, and level l starts at parts >> l.
  Value row = builder.mul(builder.sub(builder.resize(point, type), part), 2);
  auto nodeAt = [&](Value level, Value number) {
    return builder.add(builder.add(row, builder.shiftRight(parts, level)),
                       number);
  };
  Values total = llvm::map_to_vector(
      op.getInputs(), [&](Value v) { return vectorizer.lookup(v); });
  builder.when(builder.equal(thread, 0),
               [&] { publish(nodeAt(builder.zero(type), part), total); });
  meanwhile();

  Value run = builder.shiftRight(thread, bitsPerLevel);
  Value level = builder.resize(run, type);
  Value child = builder.resize(builder.bitAnd(thread, children - 1), type);
  Value shift = builder.mul(level, bitsPerLevel);
  Value ancestor = builder.shiftRight(part, shift);
  Value sibling = builder.add(builder.bitAnd(ancestor, -children), child);

  Accumulator accumulator(vectorizer, op.getCombiner(), op.getIdentities(),
                          /*inOrder=*/false, Compensation::None, 1);
  Values own = builder.ifElse(
      builder.less(sibling, ancestor),
      [&] { return await(nodeAt(level, sibling)); },
      [&] { return accumulator.identity(1); });
  Team team(function, thread, children, lookBackGroupSize);
  Values siblings =
      accumulator.rounds()
          ? team.reduceInOrder(accumulator, own)
          : team.reduce(accumulator, own, /*scans=*/!accumulator.commutes())
                .all;

  Value leaves = builder.shiftLeft(builder.integer(children, type), shift);
  Value completes = builder.equal(
      builder.bitOr(
          builder.bitAnd(builder.add(part, 1), builder.sub(leaves, 1)), child),
      0);
  auto publishParent = [&](Value condition, ValueRange reduction) {
    builder.when(builder.both(completes, condition), [&] {
      publish(nodeAt(builder.add(level, 1),
                     builder.shiftRight(ancestor, bitsPerLevel)),
              reduction);
    });
  };
  // Ahead of the barrier, or each of these would wait for the one before it.
  Value isLowest = builder.equal(run, 0);
  publishParent(isLowest, accumulator.combine(siblings, total, true));

  SmallVector<LocalArray> arrays;
  for (Value value : total)
    arrays.emplace_back(builder, value.getType(), levels);
  builder.when(builder.equal(child, 0), [&] {
    for (auto [array, value] : llvm::zip(arrays, siblings))
      array.set(run, value);
  });
  builder.barrier();
  Values before = accumulator.identity(1), through = total, parent = total;
  for (int64_t k = 0; k < levels; ++k) {
    Values earlier = llvm::map_to_vector(arrays, [&](const LocalArray &array) {
      return array.get(builder.integer(k, run.getType()));
    });
    before = accumulator.combine(earlier, before, true);
    through = accumulator.combine(earlier, through, true);
    parent = builder.select(builder.equal(run, k), through, parent);
  }
  publishParent(builder.negate(isLowest), parent);
  llvm::append_range(before, through);
  return before;
}

LocalScan::LocalScan(Vectorizer &vectorizer, LookBackOp op, Value thread)
    : vectorizer(vectorizer), builder(vectorizer.builder), op(op),
      thread(thread), width(vectorizer.function.schedule.width),
      run(width * vectorizer.function.schedule.steps) {
  for (Type type : op.getInputs().getTypes())
    arrays.emplace_back(builder, type, int64_t{lookBackGroupSize} * (run + 1));
}

Value LocalScan::placesOf(Value first) const {
  return builder.add(
      builder.add(first, builder.binary<arith::DivUIOp>(first, run)),
      builder.iota(first.getType(), width));
}

void LocalScan::put(Value first, ValueRange terms) const {
  for (auto [array, term] : llvm::zip(arrays, terms))
    array.set(placesOf(first), builder.widen(term, width));
}

Values LocalScan::get(Value first, const Accumulator &accumulator, size_t value,
                      size_t count) const {
  Value runEnd = builder.add(
      builder.mul(builder.binary<arith::DivUIOp>(first, run), run + 1), run);
  Values before, within;
  for (const LocalArray &array : ArrayRef(arrays).slice(value, count)) {
    before.push_back(array.get(runEnd));
    within.push_back(array.get(placesOf(first)));
  }
  return accumulator.combine(before, within, /*inOrder=*/true);
}

Values LocalScan::scan() {
  Accumulator accumulator(vectorizer, op.getCombiner(), op.getIdentities(),
                          /*inOrder=*/true, Compensation::None, 1);
  Value start = builder.mul(thread, run + 1);
  Values total = accumulator.identity(1);
  auto rewriteRun = [&](function_ref<Values(Values)> change) {
    for (unsigned k = 0; k < run; k += width) {
      Value places = builder.add(builder.add(start, k),
                                 builder.iota(start.getType(), width));
      Values changed = change(llvm::map_to_vector(
          arrays, [&](const LocalArray &array) { return array.get(places); }));
      for (auto [array, value] : llvm::zip(arrays, changed))
        array.set(places, value);
    }
  };
  builder.barrier();
  rewriteRun([&](const Values &terms) {
    Values scanned =
        accumulator.combine(total, accumulator.scanLanes(terms), true);
    total = llvm::map_to_vector(
        scanned, [&](Value value) { return builder.lane(value, width - 1); });
    return scanned;
  });
  auto [before, all] =
      Team(vectorizer.function, thread, lookBackGroupSize, lookBackGroupSize)
          .reduce(accumulator, total, /*scans=*/true);
  for (auto [array, value] : llvm::zip(arrays, before.back()))
    array.set(builder.add(start, run), value);
  before.pop_back();
  if (!before.empty())
    rewriteRun([&, &before = before](Values scanned) {
      for (const Values &earlier : before)
        scanned = accumulator.combine(earlier, scanned, true);
      return scanned;
    });
  builder.barrier();
  return all;
}

} // namespace arrjit::codegen::gpu
