#include "Team.h"

using namespace mlir;

namespace arrjit::lowering {
namespace {

constexpr unsigned localAddressSpace = 3;

void addEarlier(const Accumulator &accumulator, const Values &earlier,
                Team::Folded &state) {
  if (state.before.empty() || accumulator.rounds())
    state.before.push_back(earlier);
  else
    state.before[0] = accumulator.combine(earlier, state.before[0], true);
}

} // namespace

LocalArray::LocalArray(Code &code, Type element, int64_t size)
    : code(code), element(element),
      stored(element.isInteger(1) ? code.getI8Type() : element),
      arrayType(LLVM::LLVMArrayType::get(stored, size)) {
  Block *module = code.module().getBody();
  std::string name = "local" + std::to_string(module->getOperations().size());
  OpBuilder builder = OpBuilder::atBlockBegin(module);
  auto global = LLVM::GlobalOp::create(
      builder, code.getLoc(), arrayType, /*isConstant=*/false,
      LLVM::Linkage::Internal, name, Attribute(), /*alignment=*/16,
      localAddressSpace);
  base = code.atEntry([&] { return LLVM::AddressOfOp::create(code, global); });
}

Value LocalArray::addressOf(Value position) const {
  return LLVM::GEPOp::create(code, base.getType(), arrayType, base,
                             ArrayRef<LLVM::GEPArg>{0, position});
}

Value LocalArray::get(Value position) const {
  Values lanes;
  for (unsigned k = 0; k < widthOf(position); ++k)
    lanes.push_back(code.load(stored, addressOf(code.lane(position, k)),
                              kernel::bytesOf(stored)));
  return code.resize(code.fromLanes(lanes), element);
}

Value LocalArray::getRun(Value position, unsigned count) const {
  return code.resize(code.load(laneType(stored, count), addressOf(position),
                               count * kernel::bytesOf(stored)),
                     element);
}

void LocalArray::set(Value position, Value value) const {
  value = code.resize(value, stored);
  for (unsigned k = 0; k < widthOf(position); ++k)
    code.store(code.lane(value, k), addressOf(code.lane(position, k)),
               kernel::bytesOf(stored));
}

void emitBarrier(Code &code) {
  code.call("arrjit.barrier", nullptr, {}, /*pure=*/false);
}

Values splitIntoWords(Code &code, Value value) {
  unsigned bits = value.getType().getIntOrFloatBitWidth();
  Value source = code.bitcast(value, code.getIntegerType(bits));
  Values words;
  for (unsigned shift = 0; shift < bits; shift += 32)
    words.push_back(
        code.resize(code.shiftRight(source, shift), code.getI32Type()));
  return words;
}

Value joinWords(Code &code, ValueRange words, Type type) {
  Type integer = code.getIntegerType(type.getIntOrFloatBitWidth());
  Value bits = code.zero(integer);
  for (auto [k, word] : llvm::enumerate(words))
    bits = code.bitOr(code.shiftLeft(code.resize(word, integer, false), 32 * k),
                      bits);
  return code.bitcast(bits, type);
}

Value Team::shuffle(Value value, Value lane) {
  Values words = splitIntoWords(code, value);
  for (Value &word : words)
    word = code.call("arrjit.shuffle", word.getType(), {word, lane},
                     /*pure=*/false);
  return joinWords(code, words, value.getType());
}

/// Joins each run of `distance` threads with its neighbour, by shuffles.
void Team::joinPairs(const Accumulator &accumulator, unsigned distance,
                     bool scans, Folded &state) {
  Value partner = code.bitAnd(code.bitXor(thread, distance), warp - 1);
  Values other;
  for (Value value : state.all)
    other.push_back(shuffle(value, partner));
  if (scans)
    addEarlier(accumulator,
               code.select(code.equal(code.bitAnd(thread, distance), 0),
                           accumulator.identity(1), other),
               state);
  state.all = accumulator.combine(state.all, other, false);
}

/// Joins `count` runs of `distance` threads. Each thread folds them all itself,
/// which takes one barrier where a tree would take several.
void Team::joinThroughMemory(const Accumulator &accumulator, unsigned distance,
                             unsigned count, bool scans, Folded &state) {
  Value run = code.shiftRight(thread, llvm::Log2_32(distance));
  auto placeOf = [&](Value position) {
    return spacing == 1 ? position
                        : code.add(code.mul(position, spacing),
                                   code.bitAnd(thread, spacing - 1));
  };
  SmallVector<LocalArray> arrays;
  for (Value value : state.all)
    arrays.emplace_back(code, value.getType(), groupSize / distance * spacing);
  code.when(code.equal(code.bitAnd(thread, distance - spacing), 0), [&] {
    for (auto [array, value] : llvm::zip(arrays, state.all))
      array.set(placeOf(run), value);
  });
  emitBarrier(code);

  Value first = code.bitAnd(run, -int64_t{count});
  Values all = accumulator.identity(1), before = all;
  for (unsigned k = 0; k < count; ++k) {
    Value position = code.add(first, k);
    if (scans)
      before = code.select(
          code.compare(arith::CmpIPredicate::eq, position, run), all, before);
    Values next;
    for (const LocalArray &array : arrays)
      next.push_back(array.get(placeOf(position)));
    all = k == 0 ? next : accumulator.combine(all, next, false);
  }
  state.all = all;
  if (!scans)
    return;
  addEarlier(accumulator, before, state);
  // A scan comes round again, and must not overwrite what others still read.
  emitBarrier(code);
}

Team::Folded Team::fold(const Accumulator &accumulator, Values mine,
                        bool scans) {
  Folded state{{}, std::move(mine)};
  if (state.all.empty())
    return state;
  unsigned distance = spacing;
  for (; distance < std::min(span, warp); distance *= 2)
    joinPairs(accumulator, distance, scans, state);
  while (distance < span) {
    unsigned count = std::min(span / distance, warp > 1 ? 32U : 16U);
    joinThroughMemory(accumulator, distance, count, scans, state);
    distance *= count;
  }
  return state;
}

Values Team::foldInOrder(const Accumulator &accumulator, Values mine) {
  if (warp == 1) {
    Folded state{{}, std::move(mine)};
    joinThroughMemory(accumulator, spacing, span / spacing, false, state);
    return state.all;
  }
  Value first = code.bitAnd(thread, (warp - span) | (spacing - 1));
  Values all = accumulator.identity(1);
  for (unsigned distance = 0; distance < span; distance += spacing) {
    Values next = llvm::map_to_vector(mine, [&](Value value) {
      return shuffle(value, code.add(first, distance));
    });
    all = accumulator.combine(all, next, true);
  }
  return all;
}

} // namespace arrjit::lowering
