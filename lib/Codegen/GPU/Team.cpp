#include "GPU/Team.h"

#include "arrjit/Dialect/Kernel/Analysis/Limits.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {
namespace {

/// A subgroup's shuffles join this many sooner than each of its threads can.
constexpr unsigned manyRuns = 16;

void addEarlier(const Accumulator &accumulator, const Values &earlier,
                Team::Reduced &state) {
  if (state.before.empty() || accumulator.rounds())
    state.before.push_back(earlier);
  else
    state.before[0] = accumulator.combine(earlier, state.before[0], true);
}

} // namespace

Values splitIntoWords(VectorBuilder &builder, Value value) {
  unsigned bits = value.getType().getIntOrFloatBitWidth();
  Value source = builder.bitcast(value, builder.getIntegerType(bits));
  Values words;
  for (unsigned shift = 0; shift < bits; shift += 32)
    words.push_back(builder.resize(builder.shiftRight(source, shift),
                                   builder.getI32Type()));
  return words;
}

Value joinWords(VectorBuilder &builder, ValueRange words, Type type) {
  Type integer = builder.getIntegerType(type.getIntOrFloatBitWidth());
  Value bits = builder.zero(integer);
  for (auto [k, word] : llvm::enumerate(words))
    bits = builder.bitOr(
        builder.shiftLeft(builder.resize(word, integer, false), 32 * k), bits);
  return builder.bitcast(bits, type);
}

Value Team::shuffle(Value value, Value lane) {
  Values words = splitIntoWords(builder, value);
  for (Value &word : words)
    word = builder.subgroupShuffle(word, lane, subgroup);
  return joinWords(builder, words, value.getType());
}

/// Joins each run of `distance` threads with its neighbour, by shuffles.
void Team::joinPairs(const Accumulator &accumulator, unsigned distance,
                     bool scans, Reduced &state) {
  Value partner =
      builder.bitAnd(builder.bitXor(thread, distance), subgroup - 1);
  Values other;
  for (Value value : state.all)
    other.push_back(shuffle(value, partner));
  Values first = state.all, second = other;
  if (scans) {
    Value isLower = builder.equal(builder.bitAnd(thread, distance), 0);
    addEarlier(accumulator,
               builder.select(isLower, accumulator.identity(1), other), state);
    if (!accumulator.commutes()) {
      first = builder.select(isLower, state.all, other);
      second = builder.select(isLower, other, state.all);
    }
  }
  state.all = accumulator.combine(first, second, false);
}

/// Joins `count` runs of `distance` threads. Each thread or subgroup reduces
/// them all itself, which takes one barrier where a tree would take several.
void Team::joinThroughMemory(const Accumulator &accumulator, unsigned distance,
                             unsigned count, bool scans, Reduced &state) {
  Value run = builder.shiftRight(thread, llvm::Log2_32(distance));
  auto placeOf = [&](Value position) {
    return spacing == 1 ? position
                        : builder.add(builder.mul(position, spacing),
                                      builder.bitAnd(thread, spacing - 1));
  };
  SmallVector<LocalArray> arrays;
  for (Value value : state.all)
    arrays.emplace_back(builder, value.getType(),
                        groupSize / distance * spacing);
  builder.when(builder.equal(builder.bitAnd(thread, distance - spacing), 0),
               [&] {
                 for (auto [array, value] : llvm::zip(arrays, state.all))
                   array.set(placeOf(run), value);
               });
  builder.barrier();

  Value first = builder.bitAnd(run, -int64_t{count});
  auto valuesAt = [&](Value position) {
    Values values;
    for (const LocalArray &array : arrays)
      values.push_back(array.get(placeOf(position)));
    return values;
  };
  if (!scans && spacing == 1 && subgroup > 1 && count >= manyRuns) {
    state.all = valuesAt(builder.add(first, builder.bitAnd(thread, count - 1)));
    for (unsigned apart = 1; apart < count; apart *= 2)
      joinPairs(accumulator, apart, scans, state);
    return;
  }
  Values all = accumulator.identity(1), before = all;
  for (unsigned k = 0; k < count; ++k) {
    Value position = builder.add(first, k);
    if (scans)
      before = builder.select(
          builder.compare(arith::CmpIPredicate::eq, position, run), all,
          before);
    Values next = valuesAt(position);
    all = k == 0 ? next : accumulator.combine(all, next, false);
  }
  state.all = all;
  if (!scans)
    return;
  addEarlier(accumulator, before, state);
  // A scan comes round again, and must not overwrite what others still read.
  builder.barrier();
}

Team::Reduced Team::reduce(const Accumulator &accumulator, Values mine,
                           bool scans) {
  Reduced state{{}, std::move(mine)};
  if (state.all.empty())
    return state;
  unsigned distance = spacing;
  for (; distance < std::min(span, subgroup); distance *= 2)
    joinPairs(accumulator, distance, scans, state);
  while (distance < span) {
    unsigned count =
        std::min(span / distance, subgroup > 1 ? subgroup : valuesPerRound);
    joinThroughMemory(accumulator, distance, count, scans, state);
    distance *= count;
  }
  return state;
}

Values Team::reduceInOrder(const Accumulator &accumulator, Values mine) {
  if (subgroup == 1) {
    Reduced state{{}, std::move(mine)};
    joinThroughMemory(accumulator, spacing, span / spacing, false, state);
    return state.all;
  }
  Value first = builder.bitAnd(thread, (subgroup - span) | (spacing - 1));
  Values all = accumulator.identity(1);
  for (unsigned distance = 0; distance < span; distance += spacing) {
    Values next = llvm::map_to_vector(mine, [&](Value value) {
      return shuffle(value, builder.add(first, distance));
    });
    all = accumulator.combine(all, next, true);
  }
  return all;
}

} // namespace arrjit::codegen::gpu
