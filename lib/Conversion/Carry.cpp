#include "Carry.h"

using namespace mlir;

namespace arrjit::lowering {
namespace {

constexpr int64_t bitsPerLevel = 5;
constexpr int64_t children = 1 << bitsPerLevel;
constexpr int64_t levels = carryGroupSize / children;
static_assert(levels * bitsPerLevel >= 32,
              "a group needs a run of threads for each level");

/// A node is words that each hold 32 bits of a value and a mark that they have
/// been written. A word arrives whole, so no fence is needed.
constexpr int64_t wordBytes = 8;
constexpr int64_t writtenMark = int64_t{1} << 32;

} // namespace

Carry::Carry(Body &body, kernel::CarryOp op, Value thread)
    : body(body), code(body.code), op(op), thread(thread),
      nodeBytes(carryBytes(op.getInputs().getTypes()) / 2) {}

Value Carry::addressOf(Value node, int64_t word) {
  return code.offsetBy(body.function.pointerTo(op.getBuffer()),
                       code.add(code.mul(node, nodeBytes), word * wordBytes));
}

Value Carry::drawPoint() {
  Type type = code.getI32Type();
  LocalArray drawn(code, type, 1);
  code.when(code.equal(thread, 0), [&] {
    // No node has the number 0.
    drawn.set(code.zero(type),
              LLVM::AtomicRMWOp::create(code, LLVM::AtomicBinOp::add,
                                        body.function.pointerTo(op.getBuffer()),
                                        code.integer(1, type),
                                        LLVM::AtomicOrdering::monotonic));
  });
  emitBarrier(code);
  return drawn.get(code.zero(type));
}

void Carry::publish(Value node, ValueRange tuple) {
  int64_t word = 0;
  for (Value value : tuple)
    for (Value part : splitIntoWords(code, value))
      LLVM::StoreOp::create(
          code,
          code.bitOr(code.resize(part, code.getI64Type(), false), writtenMark),
          addressOf(node, word++), wordBytes, /*isVolatile=*/true);
}

Values Carry::await(Value node) {
  auto poll = [&](ValueRange) {
    Value marks = code.integer(writtenMark, code.getI64Type());
    Values outcome(1);
    for (int64_t word = 0; word < nodeBytes / wordBytes; ++word) {
      Value read = LLVM::LoadOp::create(code, code.getI64Type(),
                                        addressOf(node, word), wordBytes,
                                        /*isVolatile=*/true);
      marks = code.bitAnd(marks, read);
      outcome.push_back(code.resize(read, code.getI32Type()));
    }
    outcome.front() = code.equal(marks, 0);
    return outcome;
  };
  Values words = code.loopWhile({}, poll, [](ValueRange) { return Values(); });
  ValueRange rest = words;
  Values tuple;
  for (Type type : op.getInputs().getTypes()) {
    size_t count = llvm::divideCeil(kernel::bytesOf(type), 4);
    tuple.push_back(joinWords(code, rest.take_front(count), type));
    rest = rest.drop_front(count);
  }
  return tuple;
}

/// The fold before a point is, at each level, the siblings that come before its
/// ancestor. The last point under a node publishes that node.
Values Carry::emit(Value point, const Frame &frame,
                   function_ref<void()> meanwhile) {
  Function &function = body.function;
  Type type = code.getI64Type();
  Value part =
      function.evaluate(function.grid.getIndices().back(), frame, type);
  Value parts =
      function.evaluate(function.grid.getExtents().back(), frame, type);
  // A row has twice its parts in nodes, and level l starts at parts >> l.
  Value row = code.mul(code.sub(code.resize(point, type), part), 2);
  auto nodeAt = [&](Value level, Value number) {
    return code.add(code.add(row, code.shiftRight(parts, level)), number);
  };
  Values total = llvm::map_to_vector(op.getInputs(),
                                     [&](Value v) { return body.lookup(v); });
  code.when(code.equal(thread, 0),
            [&] { publish(nodeAt(code.zero(type), part), total); });
  meanwhile();

  Value run = code.shiftRight(thread, bitsPerLevel);
  Value level = code.resize(run, type);
  Value child = code.resize(code.bitAnd(thread, children - 1), type);
  Value shift = code.mul(level, bitsPerLevel);
  Value ancestor = code.shiftRight(part, shift);
  Value sibling = code.add(code.bitAnd(ancestor, -children), child);

  Accumulator folding(body, op.getCombiner(), op.getIdentities(),
                      /*inOrder=*/false, Compensation::None, 1);
  Values own = code.ifElse(
      code.less(sibling, ancestor),
      [&] { return await(nodeAt(level, sibling)); },
      [&] { return folding.identity(1); });
  Team team(function, thread, children, carryGroupSize);
  Values siblings = folding.rounds()
                        ? team.foldInOrder(folding, own)
                        : team.fold(folding, own, /*scans=*/false).all;

  Value leaves = code.shiftLeft(code.integer(children, type), shift);
  Value completes = code.equal(
      code.bitOr(code.bitAnd(code.add(part, 1), code.sub(leaves, 1)), child),
      0);
  auto publishParent = [&](Value condition, ValueRange fold) {
    code.when(code.both(completes, condition), [&] {
      publish(
          nodeAt(code.add(level, 1), code.shiftRight(ancestor, bitsPerLevel)),
          fold);
    });
  };
  // Ahead of the barrier, or each of these would wait for the one before it.
  Value isLowest = code.equal(run, 0);
  publishParent(isLowest, folding.combine(siblings, total, true));

  SmallVector<LocalArray> arrays;
  for (Value value : total)
    arrays.emplace_back(code, value.getType(), levels);
  code.when(code.equal(child, 0), [&] {
    for (auto [array, value] : llvm::zip(arrays, siblings))
      array.set(run, value);
  });
  emitBarrier(code);
  Values before = folding.identity(1), through = total, parent = total;
  for (int64_t k = 0; k < levels; ++k) {
    Values earlier = llvm::map_to_vector(arrays, [&](const LocalArray &array) {
      return array.get(code.integer(k, run.getType()));
    });
    before = folding.combine(earlier, before, true);
    through = folding.combine(earlier, through, true);
    parent = code.select(code.equal(run, k), through, parent);
  }
  publishParent(code.negate(isLowest), parent);
  llvm::append_range(before, through);
  return before;
}

WaitingPart::WaitingPart(Body &body, kernel::CarryOp op, Value thread)
    : body(body), code(body.code), op(op), thread(thread),
      width(body.function.schedule.width),
      run(width * body.function.schedule.steps) {
  for (Type type : op.getInputs().getTypes())
    arrays.emplace_back(code, type, int64_t{carryGroupSize} * (run + 1));
}

Value WaitingPart::placesOf(Value first) const {
  return code.add(code.add(first, code.binary<arith::DivUIOp>(first, run)),
                  code.iota(first.getType(), width));
}

void WaitingPart::put(Value first, ValueRange terms) const {
  for (auto [array, term] : llvm::zip(arrays, terms))
    array.set(placesOf(first), code.widen(term, width));
}

Values WaitingPart::get(Value first, const Accumulator &accumulator,
                        size_t value, size_t count) const {
  Value runEnd =
      code.add(code.mul(code.binary<arith::DivUIOp>(first, run), run + 1), run);
  Values before, within;
  for (const LocalArray &array : ArrayRef(arrays).slice(value, count)) {
    before.push_back(array.get(runEnd));
    within.push_back(array.get(placesOf(first)));
  }
  return accumulator.combine(before, within, /*inOrder=*/true);
}

void WaitingPart::scan() {
  Accumulator folding(body, op.getCombiner(), op.getIdentities(),
                      /*inOrder=*/true, Compensation::None, 1);
  Value start = code.mul(thread, run + 1);
  Values total = folding.identity(1);
  auto rewriteRun = [&](function_ref<Values(Values)> change) {
    for (unsigned k = 0; k < run; k += width) {
      Value places =
          code.add(code.add(start, k), code.iota(start.getType(), width));
      Values changed = change(llvm::map_to_vector(
          arrays, [&](const LocalArray &array) { return array.get(places); }));
      for (auto [array, value] : llvm::zip(arrays, changed))
        array.set(places, value);
    }
  };
  emitBarrier(code);
  rewriteRun([&](const Values &terms) {
    Values scanned = folding.combine(total, folding.scanLanes(terms), true);
    total = llvm::map_to_vector(
        scanned, [&](Value value) { return code.lane(value, width - 1); });
    return scanned;
  });
  SmallVector<Values, 1> before =
      Team(body.function, thread, carryGroupSize, carryGroupSize)
          .fold(folding, total, /*scans=*/true)
          .before;
  for (auto [array, value] : llvm::zip(arrays, before.back()))
    array.set(code.add(start, run), value);
  before.pop_back();
  if (!before.empty())
    rewriteRun([&](Values scanned) {
      for (const Values &earlier : before)
        scanned = folding.combine(earlier, scanned, true);
      return scanned;
    });
  emitBarrier(code);
}

} // namespace arrjit::lowering
