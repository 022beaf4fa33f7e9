// Memory access from one GPU thread, where each access must be aligned.

#include "Memory.h"
#include "Team.h"

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

#include <map>

using namespace mlir;
using arrjit::kernel::Access;

namespace arrjit::lowering {
namespace {

constexpr int64_t widestAccess = 16;
/// The start of an updated array that a group keeps sums for. Eight groups fit.
constexpr int64_t binBytes = 16 << 10;
constexpr auto relaxed = LLVM::AtomicOrdering::monotonic;

/// A cluster cut into aligned pieces, which are numbered from `origin`.
struct Pieces {
  Expr origin;
  /// From the origin to the cluster's first slot.
  int64_t shift = 0;
  int64_t bytes = 0;

  /// The piece that holds a slot of a lane, and the slot's place in it.
  std::pair<int64_t, unsigned> find(const Cluster &cluster, unsigned lane,
                                    unsigned slot) const {
    int64_t place = shift + cluster.step * lane + cluster.slotBytes() * slot;
    int64_t piece = llvm::divideFloorSigned(place, bytes);
    return {piece, (place - piece * bytes) / cluster.slotBytes()};
  }
};

class GPUMemory final : public Memory {
public:
  using Memory::Memory;

  void withBins(Value thread, unsigned groupSize,
                function_ref<void()> run) override;

private:
  Values loadCluster(const Cluster &cluster, const Frame &frame) override;
  bool storeCluster(const Cluster &cluster, ValueRange slots,
                    const Frame &frame) override;
  Value gather(const Access &access, Value offsets,
               const Frame &frame) override;
  void scatter(const Access &access, Value stored, Value offsets,
               const Frame &frame) override;
  void updateAt(kernel::UpdateOp op, Value operand, Value offset,
                Combine combine) override;

  std::optional<Pieces> cut(const Cluster &cluster, const Frame &frame);
  Value offsetOfLane(const Access &access, Value offsets, const Frame &frame,
                     unsigned lane);
  bool isAligned(const Access &access);
  Value loadScalar(const Access &access, Value offset);
  void storeScalar(const Access &access, Value stored, Value offset);
  Value atomicAdd(Value address, Value operand);
  void addInHalves(Value address, Value operand);
  void swapUntilDone(const Access &access, Value offset, Combine combine);
  void updateGlobally(kernel::UpdateOp op, Value operand, Value offset,
                      Combine combine);

  std::optional<LocalArray> bins;
};

std::optional<Pieces> GPUMemory::cut(const Cluster &cluster,
                                     const Frame &frame) {
  int64_t shift = constantPart(cluster.offset);
  if (!frame.laneIndex || (frame.mask && !frame.count) ||
      shift % cluster.slotBytes() != 0)
    return std::nullopt;
  Expr origin = cluster.offset - shift;
  int64_t bytes = alignmentOf(
      cluster.buffer,
      origin.replace(*frame.laneIndex, *frame.laneIndex * frame.width),
      cluster.slotBytes(), widestAccess, function.env);
  if (bytes <= cluster.slotBytes())
    return std::nullopt;
  return Pieces{origin, shift, bytes};
}

/// An aligned piece that holds one byte of an array lies in mapped memory.
Values GPUMemory::loadCluster(const Cluster &cluster, const Frame &frame) {
  std::optional<Pieces> pieces = cut(cluster, frame);
  if (!pieces)
    return {};
  Type type = laneType(cluster.slotType, pieces->bytes / cluster.slotBytes());
  auto addressOf = [&](int64_t piece) {
    return firstAddress(cluster, pieces->origin + piece * pieces->bytes, frame);
  };
  auto loadPiece = [&](int64_t piece, unsigned firstLane) {
    Value address = addressOf(piece);
    if (frame.count && firstLane > 0)
      address = code.select(code.lane(frame.mask, firstLane), address,
                            addressOf(pieces->find(cluster, 0, 0).first));
    return code.load(type, address, pieces->bytes,
                     function.isReadOnly(cluster.buffer));
  };
  std::map<int64_t, Value> loaded;
  SmallVector<Values> slots(cluster.slots.size());
  for (unsigned lane = 0; lane < frame.width; ++lane) {
    for (unsigned slot = 0; slot < slots.size(); ++slot) {
      if (!cluster.slots[slot])
        continue;
      auto [piece, place] = pieces->find(cluster, lane, slot);
      if (!loaded[piece])
        loaded[piece] = loadPiece(piece, lane);
      slots[slot].push_back(code.lane(loaded[piece], place));
    }
  }
  return llvm::map_to_vector(slots, [&](const Values &lanes) {
    return lanes.empty() ? Value() : code.fromLanes(lanes);
  });
}

bool GPUMemory::storeCluster(const Cluster &cluster, ValueRange slots,
                             const Frame &frame) {
  std::optional<Pieces> pieces = cut(cluster, frame);
  if (!pieces)
    return false;
  std::map<int64_t, Values> contents;
  for (unsigned slot = 0; slot < slots.size(); ++slot) {
    for (unsigned lane = 0; slots[slot] && lane < frame.width; ++lane) {
      auto [piece, place] = pieces->find(cluster, lane, slot);
      contents[piece].resize(pieces->bytes / cluster.slotBytes());
      contents[piece][place] = code.lane(slots[slot], lane);
    }
  }
  auto put = [&](ValueRange values, int64_t offset) {
    code.store(code.fromLanes(values),
               firstAddress(cluster, pieces->origin + offset, frame),
               values.size() * cluster.slotBytes());
  };
  Value isWhole = frame.count ? code.equal(frame.count, frame.width) : nullptr;
  code.when(code.both(frame.live, isWhole), [&] {
    for (const auto &[piece, values] : contents) {
      int64_t offset = piece * pieces->bytes;
      if (!llvm::is_contained(values, nullptr)) {
        put(values, offset);
        continue;
      }
      for (Value value : values) {
        if (value)
          put(value, offset);
        offset += cluster.slotBytes();
      }
    }
  });
  if (!isWhole)
    return true;
  code.when(code.both(frame.live, code.negate(isWhole)), [&] {
    for (unsigned lane = 0; lane + 1 < frame.width; ++lane)
      code.when(code.lane(frame.mask, lane), [&] {
        for (unsigned slot = 0; slot < slots.size(); ++slot)
          if (slots[slot])
            put(code.lane(slots[slot], lane), pieces->shift +
                                                  cluster.step * lane +
                                                  cluster.slotBytes() * slot);
      });
  });
  return true;
}

/// In a strip, what one lane reads as its next row is another lane's own. Their
/// offsets are worked out as symbols, so that the two loads become one.
Value GPUMemory::offsetOfLane(const Access &access, Value offsets,
                              const Frame &frame, unsigned lane) {
  if (function.schedule.skeleton != Skeleton::Strips || !frame.laneIndex ||
      !access.positions.empty())
    return code.lane(offsets, lane);
  Frame first = frame;
  first.laneIndex.reset();
  return function.index(
      access.offset.replace(*frame.laneIndex, *frame.laneIndex + lane), first);
}

bool GPUMemory::isAligned(const Access &access) {
  return alignmentOf(access.buffer, access.offset, access.bytes(),
                     access.bytes(), function.env) == access.bytes();
}

Value GPUMemory::loadScalar(const Access &access, Value offset) {
  Value base = function.pointerTo(access.buffer);
  bool invariant = function.isReadOnly(access.buffer);
  if (isAligned(access))
    return code.load(storedType(access), code.offsetBy(base, offset),
                     access.bytes(), invariant);
  Type word = code.getIntegerType(8 * access.bytes());
  Value bits = code.zero(word);
  for (int64_t k = 0; k < access.bytes(); ++k) {
    Value byte =
        code.load(code.getI8Type(), code.offsetBy(base, code.add(offset, k)), 1,
                  invariant);
    bits =
        code.bitOr(code.shiftLeft(code.resize(byte, word, false), 8 * k), bits);
  }
  return code.bitcast(bits, storedType(access));
}

void GPUMemory::storeScalar(const Access &access, Value stored, Value offset) {
  Value base = function.pointerTo(access.buffer);
  if (isAligned(access))
    return code.store(stored, code.offsetBy(base, offset), access.bytes());
  Value bits = code.bitcast(stored, code.getIntegerType(8 * access.bytes()));
  for (int64_t k = 0; k < access.bytes(); ++k)
    code.store(code.resize(code.shiftRight(bits, 8 * k), code.getI8Type()),
               code.offsetBy(base, code.add(offset, k)), 1);
}

Value GPUMemory::gather(const Access &access, Value offsets,
                        const Frame &frame) {
  if (widthOf(offsets) == 1)
    return loadScalar(access, offsets);
  Values lanes;
  for (unsigned k = 0; k < frame.width; ++k) {
    auto loadLane = [&] {
      return Values{
          loadScalar(access, offsetOfLane(access, offsets, frame, k))};
    };
    lanes.append(
        frame.mask
            ? code.ifElse(code.lane(frame.mask, k), loadLane,
                          [&] { return Values{code.zero(storedType(access))}; })
            : loadLane());
  }
  return code.fromLanes(lanes);
}

void GPUMemory::scatter(const Access &access, Value stored, Value offsets,
                        const Frame &frame) {
  Value enabled = code.both(frame.mask, frame.live);
  for (unsigned k = 0; k < frame.width; ++k)
    code.when(code.lane(enabled, k), [&] {
      storeScalar(access, code.lane(stored, k),
                  offsetOfLane(access, offsets, frame, k));
    });
}

Value GPUMemory::atomicAdd(Value address, Value operand) {
  return LLVM::AtomicRMWOp::create(code,
                                   isa<FloatType>(operand.getType())
                                       ? LLVM::AtomicBinOp::fadd
                                       : LLVM::AtomicBinOp::add,
                                   address, operand, relaxed);
}

/// OpenCL promises only 32-bit atomics. The sum is right once all have ended.
void GPUMemory::addInHalves(Value address, Value operand) {
  Type half = code.getI32Type();
  Value low = code.resize(operand, half);
  Value sum = code.add(atomicAdd(address, low), low);
  Value carry = code.compare(arith::CmpIPredicate::ult, sum, low);
  Value high = code.add(code.resize(code.shiftRight(operand, 32), half),
                        code.resize(carry, half));
  code.when(code.negate(code.equal(high, 0)), [&] {
    atomicAdd(code.offsetBy(address, code.integer(4, half)), high);
  });
}

/// Replaces the word that holds the element, until no other thread got between.
void GPUMemory::swapUntilDone(const Access &access, Value offset,
                              Combine combine) {
  Type word = code.getIntegerType(std::max<int64_t>(32, 8 * access.bytes()));
  Type bits = code.getIntegerType(8 * access.bytes());
  Value within = code.zero(offset.getType());
  if (access.bytes() < 4)
    within = code.bitAnd(
        code.add(offset, function.index(array::addressOf(access.buffer))), 3);
  Value address = code.offsetBy(function.pointerTo(access.buffer),
                                code.sub(offset, within));
  Value shift = code.resize(code.mul(within, 8), word);

  auto trySwap = [&](ValueRange expected) {
    Value old = code.resize(code.shiftRight(expected[0], shift), bits);
    Value updated = encode(
        combine(decode(code.bitcast(old, storedType(access)), access)), access);
    Value change =
        code.resize(code.bitXor(old, code.bitcast(updated, bits)), word, false);
    Value outcome = LLVM::AtomicCmpXchgOp::create(
        code, address, expected[0],
        code.bitXor(expected[0], code.shiftLeft(change, shift)), relaxed,
        relaxed);
    Value found = LLVM::ExtractValueOp::create(code, outcome, 0);
    return Values{code.compare(arith::CmpIPredicate::ne, found, expected[0]),
                  found};
  };
  code.loopWhile(code.load(word, address, kernel::bytesOf(word)), trySwap,
                 [](ValueRange found) { return Values(found); });
}

/// Whether a combiner is just `old < new ? new : old`, without signs.
bool isUnsignedMaximum(Region &combiner) {
  Block &block = combiner.front();
  Value old = block.getArgument(0), operand = block.getArgument(1);
  auto choice =
      block.getTerminator()->getOperand(0).getDefiningOp<arith::SelectOp>();
  auto less =
      choice ? choice.getCondition().getDefiningOp<arith::CmpIOp>() : nullptr;
  return less && less.getPredicate() == arith::CmpIPredicate::ult &&
         less.getLhs() == old && less.getRhs() == operand &&
         choice.getTrueValue() == operand && choice.getFalseValue() == old;
}

void GPUMemory::updateGlobally(kernel::UpdateOp op, Value operand, Value offset,
                               Combine combine) {
  Access access = Access::of(op).value_or(Access{});
  Value address = code.offsetBy(function.pointerTo(access.buffer), offset);
  if (access.bytes() == 4 && isUnsignedMaximum(op.getCombiner())) {
    LLVM::AtomicRMWOp::create(code, LLVM::AtomicBinOp::umax, address, operand,
                              relaxed);
    return;
  }
  // PTX's atomic float32 add flushes denormals, so that takes the general way.
  bool adds = kernel::isIntegerSum(op.getCombiner()) ||
              (access.type.isF64() && kernel::isFloatSum(op.getCombiner(), 0));
  if (!adds || access.bytes() < 4)
    swapUntilDone(access, offset, combine);
  else if (access.bytes() == 8 && function.target.format == CodeFormat::SPIRV)
    addInHalves(address, operand);
  else
    atomicAdd(address, operand);
}

void GPUMemory::updateAt(kernel::UpdateOp op, Value operand, Value offset,
                         Combine combine) {
  if (function.schedule.skeleton == Skeleton::Serial)
    return Memory::updateAt(op, operand, offset, combine);
  if (!bins)
    return updateGlobally(op, operand, offset, combine);
  Value hasBin = code.compare(arith::CmpIPredicate::ult, offset,
                              code.integer(binBytes, offset.getType()));
  code.when(hasBin, [&] {
    Value bin = bins->addressOf(code.shiftRight(
        offset, llvm::Log2_64(kernel::bytesOf(operand.getType()))));
    // Local memory adds only 32 bits in one step.
    if (operand.getType().isInteger(64))
      addInHalves(bin, operand);
    else
      atomicAdd(bin, operand);
  });
  code.when(code.negate(hasBin),
            [&] { updateGlobally(op, operand, offset, combine); });
}

void GPUMemory::withBins(Value thread, unsigned groupSize,
                         function_ref<void()> run) {
  kernel::UpdateOp op;
  function.grid.walk([&](kernel::UpdateOp update) { op = update; });
  Type type = op.getValue().getType();
  int64_t bytes = kernel::bytesOf(type);
  Value empty = isa<FloatType>(type)
                    ? code.constant(code.getFloatAttr(type, -0.0))
                    : code.zero(type);
  const LocalArray &sums = bins.emplace(code, type, binBytes / bytes);
  auto forEachBin = [&](function_ref<void(Value)> visit) {
    code.loop(thread, code.integer(binBytes / bytes, thread.getType()),
              groupSize, visit);
  };
  forEachBin([&](Value bin) { sums.set(bin, empty); });
  emitBarrier(code);
  run();
  emitBarrier(code);
  // A bin that was never added to may lie outside the array.
  forEachBin([&](Value bin) {
    Type bits = code.getIntegerType(8 * bytes);
    Value sum = sums.get(bin);
    code.when(code.compare(arith::CmpIPredicate::ne, code.bitcast(sum, bits),
                           code.bitcast(empty, bits)),
              [&] {
                // Only a float32 sum has need of the combiner.
                updateGlobally(op, sum, code.mul(bin, bytes), [&](Value old) {
                  return code.binary<arith::AddFOp>(old, sum);
                });
              });
  });
}

} // namespace

std::unique_ptr<Memory> makeGPUMemory(Function &function) {
  return std::make_unique<GPUMemory>(function);
}

} // namespace arrjit::lowering
