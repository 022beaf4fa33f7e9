#include "CPU/Memory.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::cpu {
namespace {

class CPUMemory final : public Memory {
public:
  using Memory::Memory;

private:
  Values loadCluster(const Cluster &cluster,
                     const LaneContext &context) override;
  bool storeCluster(const Cluster &cluster, ValueRange slots,
                    const LaneContext &context) override;
  Value gather(const Access &access, Value offsets,
               const LaneContext &context) override;
  void scatter(const Access &access, Value stored, Value offsets,
               const LaneContext &context) override;

  Value lowestAddress(const Cluster &cluster, const LaneContext &context);
  Value inMemoryOrder(Value lanes, const Cluster &cluster);
  Value slotMask(const Cluster &cluster, const LaneContext &context);
  bool goesThroughStack(const LaneContext &context, Type unit);
  void copyLive(const Cluster &cluster, const LaneContext &context, Value to,
                Value from, bool withGaps);
  Value loadAll(const Cluster &cluster, const LaneContext &context, Type type);
  void storeAll(const Cluster &cluster, const LaneContext &context, Value all);
  Value maskOrAll(const LaneContext &context);
  Values stridedAddresses(const Access &access, const LaneContext &context);
  Value loadPieces(const Access &access, const Expr &lane,
                   const LaneContext &context);
};

bool isFull(const Cluster &cluster) {
  return cluster.slots.size() == cluster.pitch() &&
         !llvm::is_contained(cluster.slots, nullptr);
}

/// Narrow fields come apart faster by shifts than by byte shuffles.
bool movesAsWords(const Cluster &cluster) {
  return cluster.slotBytes() < 4 && cluster.pitch() > 1 &&
         cluster.slots.size() == cluster.pitch() &&
         std::abs(cluster.step) <= 8 && llvm::isPowerOf2_32(cluster.pitch());
}

Value CPUMemory::lowestAddress(const Cluster &cluster,
                               const LaneContext &context) {
  return firstAddress(cluster,
                      cluster.offset + std::min<int64_t>(cluster.step, 0) *
                                           (context.width - 1),
                      context);
}

Value CPUMemory::inMemoryOrder(Value lanes, const Cluster &cluster) {
  unsigned width = widthOf(lanes);
  if (cluster.step > 0)
    return lanes;
  return builder.shuffle(lanes, lanes, width,
                         [&](unsigned k) { return width - 1 - k; });
}

Value CPUMemory::maskOrAll(const LaneContext &context) {
  return context.mask
             ? context.mask
             : builder.constant(builder.getBoolAttr(true), context.width);
}

Value CPUMemory::slotMask(const Cluster &cluster, const LaneContext &context) {
  Value lanes = inMemoryOrder(maskOrAll(context), cluster);
  unsigned pitch = cluster.pitch();
  return builder.shuffle(lanes, builder.zero(lanes.getType()),
                         context.width * pitch, [&](unsigned k) {
                           bool used = k % pitch < cluster.slots.size() &&
                                       cluster.slots[k % pitch];
                           return used ? k / pitch : context.width;
                         });
}

/// Without masks for narrow lanes, LLVM would make a branch for each one, and
/// then take up to minutes over them.
bool CPUMemory::goesThroughStack(const LaneContext &context, Type unit) {
  return context.mask && !function.target.hasByteMasks && bytesOf(unit) < 4;
}

/// Copies the slots of the lanes that are on, between two lowest addresses.
/// `withGaps` lets it copy what lies between them too.
void CPUMemory::copyLive(const Cluster &cluster, const LaneContext &context,
                         Value to, Value from, bool withGaps) {
  auto copy = [&](Value offset, Value bytes) {
    builder.copy(builder.offsetBy(to, offset), builder.offsetBy(from, offset),
                 bytes);
  };
  Type i64 = builder.getI64Type();
  int64_t step = std::abs(cluster.step), slotBytes = cluster.slotBytes();
  auto copyRun = [&](Value first, Value count) {
    int64_t lastLane = std::ssize(cluster.slots) * slotBytes;
    copy(builder.mul(first, step),
         builder.add(builder.mul(count, step), lastLane - step));
  };
  if (context.count && withGaps) {
    Value count = builder.resize(context.count, i64);
    return copyRun(
        cluster.step > 0
            ? builder.zero(i64)
            : builder.sub(builder.integer(context.width, i64), count),
        count);
  }
  auto lowestBit = [&](Value bits) {
    return builder.resize(math::CountTrailingZerosOp::create(builder, bits),
                          i64, /*isSigned=*/false);
  };
  Value lanes = builder.intrinsic(device::Intrinsic::MaskBits,
                                  builder.getIntegerType(context.width),
                                  inMemoryOrder(context.mask, cluster));
  builder.loopWhile(
      lanes,
      [&](ValueRange left) -> Values {
        return {builder.negate(builder.equal(left[0], 0)), left[0]};
      },
      [&](ValueRange left) -> Values {
        Value first = lowestBit(left[0]), below = builder.sub(left[0], 1);
        if (withGaps) {
          // The carry clears the lowest run of ones, and marks its end.
          Value past = builder.add(builder.bitOr(left[0], below), 1);
          copyRun(first, builder.sub(lowestBit(past), first));
          return {builder.bitAnd(left[0], past)};
        }
        for (int64_t slot = 0; slot < std::ssize(cluster.slots); ++slot)
          if (cluster.slots[slot])
            copy(builder.add(builder.mul(first, step), slot * slotBytes),
                 builder.integer(slotBytes, i64));
        return {builder.bitAnd(left[0], below)};
      });
}

/// Loads a whole cluster as `type`, which has an element to a slot or to a
/// lane.
Value CPUMemory::loadAll(const Cluster &cluster, const LaneContext &context,
                         Type type) {
  Value address = lowestAddress(cluster, context);
  auto vector = cast<VectorType>(type);
  if (!context.mask)
    return builder.load(type, address, 1, cluster.config().invariant);
  // A loop asks ahead only for what it always loads, and the hardware may not
  // follow masked loads.
  if (!context.count) {
    int64_t ahead = cluster.step > 0 ? prefetchBytes : -prefetchBytes;
    for (int64_t line = 0; line < std::abs(cluster.step) * context.width;
         line += cacheLine)
      builder.prefetch(builder.offsetBy(
          address, builder.integer(ahead + line, builder.getI64Type())));
  }
  if (goesThroughStack(context, vector.getElementType())) {
    Value copy = builder.scratch(std::abs(cluster.step) * context.width);
    builder.store(builder.zero(type), copy, 1);
    copyLive(cluster, context, copy, address, /*withGaps=*/true);
    return builder.load(type, copy, 1);
  }
  Value mask = vector.getNumElements() == context.width
                   ? inMemoryOrder(context.mask, cluster)
                   : slotMask(cluster, context);
  return device::MaskedLoadOp::create(builder, type, address, mask,
                                      builder.zero(type));
}

Values CPUMemory::loadCluster(const Cluster &cluster,
                              const LaneContext &context) {
  unsigned width = context.width, pitch = cluster.pitch();
  auto used = static_cast<unsigned>(cluster.slots.size());
  Values slots;
  if (pitch == 1 || movesAsWords(cluster)) {
    Type word = pitch == 1 ? cluster.slotType
                           : builder.getIntegerType(8 * std::abs(cluster.step));
    Value words = inMemoryOrder(
        loadAll(cluster, context, laneType(word, width)), cluster);
    for (unsigned slot = 0; slot < used; ++slot)
      slots.push_back(
          pitch == 1
              ? words
              : builder.resize(
                    builder.shiftRight(words, 8 * cluster.slotBytes() * slot),
                    cluster.slotType));
    return slots;
  }

  Value low, high;
  unsigned gap = 0;
  if (context.mask || used == pitch) {
    low = high =
        loadAll(cluster, context, laneType(cluster.slotType, width * pitch));
  } else {
    // What follows the last lane's slots may not be there, so the upper half
    // is loaded early by that much.
    gap = pitch - used;
    Type half = laneType(cluster.slotType, width / 2 * pitch);
    Value address = lowestAddress(cluster, context);
    Value skip = builder.integer(
        (width / 2 * pitch - gap) * cluster.slotBytes(), builder.getI64Type());
    bool invariant = cluster.config().invariant;
    low = builder.load(half, address, 1, invariant);
    high = builder.load(half, builder.offsetBy(address, skip), 1, invariant);
  }
  for (unsigned slot = 0; slot < used; ++slot)
    slots.push_back(builder.shuffle(low, high, width, [&](unsigned lane) {
      unsigned k = cluster.step > 0 ? lane : width - 1 - lane;
      return k * pitch + slot + (k >= width / 2 ? gap : 0);
    }));
  return slots;
}

void CPUMemory::storeAll(const Cluster &cluster, const LaneContext &context,
                         Value all) {
  Value address = lowestAddress(cluster, context);
  if (isFull(cluster) && !context.mask) {
    int64_t alignment = std::min(cacheLine, cluster.step * context.width);
    auto store = [&](bool streams) {
      builder.store(all, address, streams ? alignment : 1, streams);
      return Values();
    };
    bool streams = llvm::is_contained(context.streamed, cluster.slots.front());
    Value isAligned = context.isAligned;
    if (streams && context.testsAlignment)
      isAligned = builder.equal(
          builder.bitAnd(builder.address(address), alignment - 1), 0);
    if (streams && isAligned)
      builder.ifElse(
          isAligned, [&] { return store(true); }, [&] { return store(false); });
    else
      store(streams);
    return;
  }
  if (goesThroughStack(context, scalarTypeOf(all))) {
    Value copy = builder.scratch(std::abs(cluster.step) * context.width);
    builder.store(all, copy, 1);
    return copyLive(cluster, context, address, copy, isFull(cluster));
  }
  Value mask = widthOf(all) == context.width
                   ? inMemoryOrder(context.mask, cluster)
                   : slotMask(cluster, context);
  device::MaskedStoreOp::create(builder, all, address, mask);
}

bool CPUMemory::storeCluster(const Cluster &cluster, ValueRange slots,
                             const LaneContext &context) {
  // Before AVX-512, a masked store may take longer than one for each lane.
  if (!isFull(cluster) && !context.mask && !function.target.hasByteMasks &&
      llvm::count(cluster.slots, nullptr) + 1 == std::ssize(cluster.slots))
    return false;
  unsigned width = context.width, pitch = cluster.pitch();
  Value all;
  if (pitch == 1) {
    all = inMemoryOrder(slots.front(), cluster);
  } else if (movesAsWords(cluster) && isFull(cluster)) {
    Type word = builder.getIntegerType(8 * std::abs(cluster.step));
    all = builder.zero(word);
    for (unsigned slot = 0; slot < pitch; ++slot)
      all = builder.bitOr(
          builder.shiftLeft(builder.resize(slots[slot], word, false),
                            8 * cluster.slotBytes() * slot),
          all);
    all = inMemoryOrder(all, cluster);
  } else {
    Values filled;
    for (Value slot : slots)
      filled.push_back(slot ? slot : slots.front());
    Value joined = builder.concatenate(filled);
    all = builder.shuffle(joined, joined, width * pitch, [&](unsigned k) {
      unsigned lane = cluster.step > 0 ? k / pitch : width - 1 - k / pitch;
      return (k % pitch < slots.size() ? k % pitch : 0) * width + lane;
    });
  }
  storeAll(cluster, context, all);
  return true;
}

/// Each lane's address, if they are evenly spaced and all may be touched. That
/// is cheaper than taking a vector of offsets apart.
Values CPUMemory::stridedAddresses(const Access &access,
                                   const LaneContext &context) {
  std::optional<Expr> stride =
      context.laneIndex ? access.offset.coefficient(*context.laneIndex)
                        : std::nullopt;
  LaneContext first = context;
  first.laneIndex.reset();
  if (!stride || context.mask || !access.positions.empty() ||
      first.varies(access.offset))
    return {};
  Value start = builder.offsetBy(function.pointerTo(access.buffer),
                                 function.index(access.offset, first));
  Value step = function.index(*stride, first);
  Values addresses;
  for (unsigned lane = 0; lane < context.width; ++lane)
    addresses.push_back(builder.offsetBy(start, builder.mul(step, lane)));
  return addresses;
}

/// A masked load for each piece takes less than a gather.
Value CPUMemory::loadPieces(const Access &access, const Expr &lane,
                            const LaneContext &context) {
  Type type = storedType(access);
  if (std::optional<int64_t> step = stepOf(access, lane)) {
    if (*step == 0)
      return builder.widen(
          gather(access, function.index(access.offset, context), context),
          context.width);
    Cluster piece{access.buffer, access.offset, {}, *step, type, {access.op}};
    return loadCluster(piece, context).front();
  }
  Expr border = borderOf(access, lane).value();
  Value inside = builder.widen(
      function.value(border, context, builder.getI1Type()), context.width);
  auto loadSide = [&](bool isInside) {
    LaneContext side = context.under(
        builder.both(context.mask, isInside ? inside : builder.negate(inside)));
    auto load = [&] {
      return Values{loadPieces(sideOf(access, border, isInside), lane, side)};
    };
    auto skip = [&] {
      return Values{builder.zero(laneType(type, context.width))};
    };
    return builder.ifElse(builder.any(side.mask), load, skip).front();
  };
  Value within = loadSide(true);
  return builder.select(inside, within, loadSide(false));
}

Value CPUMemory::gather(const Access &access, Value offsets,
                        const LaneContext &context) {
  Value base = function.pointerTo(access.buffer);
  Type type = laneType(storedType(access), widthOf(offsets));
  if (widthOf(offsets) == 1)
    return builder.load(type, builder.offsetBy(base, offsets), 1,
                        configOf(access).invariant);
  if (context.laneIndex &&
      loadsInPieces(access, *context.laneIndex, function.target))
    return loadPieces(access, *context.laneIndex, context);
  Values lanes = stridedAddresses(access, context);
  for (Value &lane : lanes)
    lane =
        builder.load(storedType(access), lane, 1, configOf(access).invariant);
  if (!lanes.empty())
    return builder.fromLanes(lanes);
  return device::GatherOp::create(builder, type, base, offsets,
                                  maskOrAll(context), builder.zero(type));
}

void CPUMemory::scatter(const Access &access, Value stored, Value offsets,
                        const LaneContext &context) {
  Value base = function.pointerTo(access.buffer);
  if (widthOf(offsets) == 1)
    return builder.store(stored, builder.offsetBy(base, offsets), 1);
  Values lanes = stridedAddresses(access, context);
  // With no instruction for it, a mask costs a branch for each lane. Those that
  // are off store to the stack instead.
  if (context.mask && !function.target.hasByteMasks) {
    Value toStack =
        builder.sub(builder.address(builder.scratch(8)), builder.address(base));
    Value harmless = builder.select(
        context.mask, builder.resize(offsets, builder.getI64Type()), toStack);
    for (unsigned lane = 0; lane < context.width; ++lane)
      lanes.push_back(builder.offsetBy(base, builder.lane(harmless, lane)));
  }
  for (auto [lane, address] : llvm::enumerate(lanes))
    builder.store(builder.lane(stored, lane), address, 1);
  if (lanes.empty())
    device::ScatterOp::create(builder, stored, base, offsets,
                              maskOrAll(context));
}

} // namespace

std::unique_ptr<Memory> makeMemory(KernelFunction &function) {
  return std::make_unique<CPUMemory>(function);
}

} // namespace arrjit::codegen::cpu
