// Memory access with SIMD vectors, at any alignment.

#include "Memory.h"

using namespace mlir;
using arrjit::kernel::Access;

namespace arrjit::lowering {
namespace {

class CPUMemory final : public Memory {
public:
  using Memory::Memory;

private:
  Values loadCluster(const Cluster &cluster, const Frame &frame) override;
  bool storeCluster(const Cluster &cluster, ValueRange slots,
                    const Frame &frame) override;
  Value gather(const Access &access, Value offsets,
               const Frame &frame) override;
  void scatter(const Access &access, Value stored, Value offsets,
               const Frame &frame) override;

  Value lowestAddress(const Cluster &cluster, const Frame &frame);
  Value inMemoryOrder(Value lanes, const Cluster &cluster);
  Value slotMask(const Cluster &cluster, const Frame &frame);
  bool goesThroughStack(const Frame &frame, Type unit);
  void copyLive(const Cluster &cluster, const Frame &frame, Value to,
                Value from, bool withGaps);
  Value loadAll(const Cluster &cluster, const Frame &frame, Type type);
  void storeAll(const Cluster &cluster, const Frame &frame, Value all);
  Value maskOrAll(const Frame &frame);
  Values stridedAddresses(const Access &access, const Frame &frame);
  Value loadPieces(const Access &access, const Expr &lane, const Frame &frame);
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

Value CPUMemory::lowestAddress(const Cluster &cluster, const Frame &frame) {
  return firstAddress(cluster,
                      cluster.offset + std::min<int64_t>(cluster.step, 0) *
                                           (frame.width - 1),
                      frame);
}

Value CPUMemory::inMemoryOrder(Value lanes, const Cluster &cluster) {
  unsigned width = widthOf(lanes);
  if (cluster.step > 0)
    return lanes;
  return code.shuffle(lanes, lanes, width,
                      [&](unsigned k) { return width - 1 - k; });
}

Value CPUMemory::maskOrAll(const Frame &frame) {
  return frame.mask ? frame.mask
                    : code.constant(code.getBoolAttr(true), frame.width);
}

Value CPUMemory::slotMask(const Cluster &cluster, const Frame &frame) {
  Value lanes = inMemoryOrder(maskOrAll(frame), cluster);
  unsigned pitch = cluster.pitch();
  return code.shuffle(lanes, code.zero(lanes.getType()), frame.width * pitch,
                      [&](unsigned k) {
                        bool used = k % pitch < cluster.slots.size() &&
                                    cluster.slots[k % pitch];
                        return used ? k / pitch : frame.width;
                      });
}

/// Without masks for narrow lanes, LLVM would make a branch for each one, and
/// then take up to minutes over them.
bool CPUMemory::goesThroughStack(const Frame &frame, Type unit) {
  return frame.mask && !function.target.hasByteMasks &&
         kernel::bytesOf(unit) < 4;
}

/// Copies the slots of the lanes that are on, between two lowest addresses.
/// `withGaps` lets it copy what lies between them too.
void CPUMemory::copyLive(const Cluster &cluster, const Frame &frame, Value to,
                         Value from, bool withGaps) {
  auto copy = [&](Value offset, Value bytes) {
    LLVM::MemcpyOp::create(code, code.offsetBy(to, offset),
                           code.offsetBy(from, offset), bytes,
                           /*isVolatile=*/false);
  };
  Type i64 = code.getI64Type();
  int64_t step = std::abs(cluster.step), slotBytes = cluster.slotBytes();
  auto copyRun = [&](Value first, Value count) {
    int64_t lastLane = std::ssize(cluster.slots) * slotBytes;
    copy(code.mul(first, step),
         code.add(code.mul(count, step), lastLane - step));
  };
  if (frame.count && withGaps) {
    Value count = code.resize(frame.count, i64);
    return copyRun(cluster.step > 0
                       ? code.zero(i64)
                       : code.sub(code.integer(frame.width, i64), count),
                   count);
  }
  auto lowestBit = [&](Value bits) {
    return code.resize(LLVM::CountTrailingZerosOp::create(
                           code, bits, /*is_zero_poison=*/false),
                       i64, /*isSigned=*/false);
  };
  Value lanes = LLVM::BitcastOp::create(code, code.getIntegerType(frame.width),
                                        inMemoryOrder(frame.mask, cluster));
  code.loopWhile(
      lanes,
      [&](ValueRange left) -> Values {
        return {code.negate(code.equal(left[0], 0)), left[0]};
      },
      [&](ValueRange left) -> Values {
        Value first = lowestBit(left[0]), below = code.sub(left[0], 1);
        if (withGaps) {
          // The carry clears the lowest run of ones, and marks its end.
          Value past = code.add(code.bitOr(left[0], below), 1);
          copyRun(first, code.sub(lowestBit(past), first));
          return {code.bitAnd(left[0], past)};
        }
        for (int64_t slot = 0; slot < std::ssize(cluster.slots); ++slot)
          if (cluster.slots[slot])
            copy(code.add(code.mul(first, step), slot * slotBytes),
                 code.integer(slotBytes, i64));
        return {code.bitAnd(left[0], below)};
      });
}

/// Loads a whole cluster as `type`, which has an element to a slot or to a
/// lane.
Value CPUMemory::loadAll(const Cluster &cluster, const Frame &frame,
                         Type type) {
  Value address = lowestAddress(cluster, frame);
  auto vector = cast<VectorType>(type);
  if (!frame.mask)
    return code.load(type, address, 1, function.isReadOnly(cluster.buffer));
  // A loop asks ahead only for what it always loads, and the hardware may not
  // follow masked loads.
  if (!frame.count) {
    int64_t ahead = cluster.step > 0 ? prefetchBytes : -prefetchBytes;
    for (int64_t line = 0; line < std::abs(cluster.step) * frame.width;
         line += cacheLine)
      code.prefetch(code.offsetBy(
          address, code.integer(ahead + line, code.getI64Type())));
  }
  if (goesThroughStack(frame, vector.getElementType())) {
    Value copy = code.scratch(std::abs(cluster.step) * frame.width);
    code.store(code.zero(type), copy, 1);
    copyLive(cluster, frame, copy, address, /*withGaps=*/true);
    return code.load(type, copy, 1);
  }
  Value mask = vector.getNumElements() == frame.width
                   ? inMemoryOrder(frame.mask, cluster)
                   : slotMask(cluster, frame);
  return LLVM::MaskedLoadOp::create(code, type, address, mask, code.zero(type),
                                    /*alignment=*/1);
}

Values CPUMemory::loadCluster(const Cluster &cluster, const Frame &frame) {
  unsigned width = frame.width, pitch = cluster.pitch();
  auto used = static_cast<unsigned>(cluster.slots.size());
  Values slots;
  if (pitch == 1 || movesAsWords(cluster)) {
    Type word = pitch == 1 ? cluster.slotType
                           : code.getIntegerType(8 * std::abs(cluster.step));
    Value words =
        inMemoryOrder(loadAll(cluster, frame, laneType(word, width)), cluster);
    for (unsigned slot = 0; slot < used; ++slot)
      slots.push_back(
          pitch == 1 ? words
                     : code.resize(code.shiftRight(
                                       words, 8 * cluster.slotBytes() * slot),
                                   cluster.slotType));
    return slots;
  }

  Value low, high;
  unsigned gap = 0;
  if (frame.mask || used == pitch) {
    low = high =
        loadAll(cluster, frame, laneType(cluster.slotType, width * pitch));
  } else {
    // What follows the last lane's slots may not be there, so the upper half
    // is loaded early by that much.
    gap = pitch - used;
    Type half = laneType(cluster.slotType, width / 2 * pitch);
    Value address = lowestAddress(cluster, frame);
    Value skip = code.integer((width / 2 * pitch - gap) * cluster.slotBytes(),
                              code.getI64Type());
    bool invariant = function.isReadOnly(cluster.buffer);
    low = code.load(half, address, 1, invariant);
    high = code.load(half, code.offsetBy(address, skip), 1, invariant);
  }
  for (unsigned slot = 0; slot < used; ++slot)
    slots.push_back(code.shuffle(low, high, width, [&](unsigned lane) {
      unsigned k = cluster.step > 0 ? lane : width - 1 - lane;
      return k * pitch + slot + (k >= width / 2 ? gap : 0);
    }));
  return slots;
}

void CPUMemory::storeAll(const Cluster &cluster, const Frame &frame,
                         Value all) {
  Value address = lowestAddress(cluster, frame);
  if (isFull(cluster) && !frame.mask) {
    int64_t alignment = std::min(cacheLine, cluster.step * frame.width);
    auto store = [&](bool streams) {
      code.store(all, address, streams ? alignment : 1, streams);
      return Values();
    };
    bool streams = llvm::is_contained(frame.streamed, cluster.slots.front());
    Value isAligned = frame.isAligned;
    if (streams && frame.testsAlignment) {
      Value bits = LLVM::PtrToIntOp::create(code, code.getI64Type(), address);
      isAligned = code.equal(code.bitAnd(bits, alignment - 1), 0);
    }
    if (streams && isAligned)
      code.ifElse(
          isAligned, [&] { return store(true); }, [&] { return store(false); });
    else
      store(streams);
    return;
  }
  if (goesThroughStack(frame, scalarTypeOf(all))) {
    Value copy = code.scratch(std::abs(cluster.step) * frame.width);
    code.store(all, copy, 1);
    return copyLive(cluster, frame, address, copy, isFull(cluster));
  }
  Value mask = widthOf(all) == frame.width ? inMemoryOrder(frame.mask, cluster)
                                           : slotMask(cluster, frame);
  LLVM::MaskedStoreOp::create(code, all, address, mask, /*alignment=*/1);
}

bool CPUMemory::storeCluster(const Cluster &cluster, ValueRange slots,
                             const Frame &frame) {
  // Before AVX-512, a masked store may take longer than one for each lane.
  if (!isFull(cluster) && !frame.mask && !function.target.hasByteMasks &&
      llvm::count(cluster.slots, nullptr) + 1 == std::ssize(cluster.slots))
    return false;
  unsigned width = frame.width, pitch = cluster.pitch();
  Value all;
  if (pitch == 1) {
    all = inMemoryOrder(slots.front(), cluster);
  } else if (movesAsWords(cluster) && isFull(cluster)) {
    Type word = code.getIntegerType(8 * std::abs(cluster.step));
    all = code.zero(word);
    for (unsigned slot = 0; slot < pitch; ++slot)
      all = code.bitOr(code.shiftLeft(code.resize(slots[slot], word, false),
                                      8 * cluster.slotBytes() * slot),
                       all);
    all = inMemoryOrder(all, cluster);
  } else {
    Values filled;
    for (Value slot : slots)
      filled.push_back(slot ? slot : slots.front());
    Value joined = code.concatenate(filled);
    all = code.shuffle(joined, joined, width * pitch, [&](unsigned k) {
      unsigned lane = cluster.step > 0 ? k / pitch : width - 1 - k / pitch;
      return (k % pitch < slots.size() ? k % pitch : 0) * width + lane;
    });
  }
  storeAll(cluster, frame, all);
  return true;
}

/// Each lane's address, if they are evenly spaced and all may be touched. That
/// is cheaper than taking a vector of offsets apart.
Values CPUMemory::stridedAddresses(const Access &access, const Frame &frame) {
  std::optional<Expr> stride = frame.laneIndex
                                   ? access.offset.coefficient(*frame.laneIndex)
                                   : std::nullopt;
  Frame first = frame;
  first.laneIndex.reset();
  if (!stride || frame.mask || !access.positions.empty() ||
      first.varies(access.offset))
    return {};
  Value start = code.offsetBy(function.pointerTo(access.buffer),
                              function.index(access.offset, first));
  Value step = function.index(*stride, first);
  Values addresses;
  for (unsigned lane = 0; lane < frame.width; ++lane)
    addresses.push_back(code.offsetBy(start, code.mul(step, lane)));
  return addresses;
}

/// A masked load for each piece takes less than a gather.
Value CPUMemory::loadPieces(const Access &access, const Expr &lane,
                            const Frame &frame) {
  Type type = storedType(access);
  if (std::optional<int64_t> step = stepOf(access, lane)) {
    if (*step == 0)
      return code.widen(
          gather(access, function.index(access.offset, frame), frame),
          frame.width);
    Cluster piece{access.buffer, access.offset, {}, *step, type, {access.op}};
    return loadCluster(piece, frame).front();
  }
  Expr border = borderOf(access, lane).value();
  Value inside =
      code.widen(function.value(border, frame, code.getI1Type()), frame.width);
  auto loadSide = [&](bool isInside) {
    Frame side = frame.under(
        code.both(frame.mask, isInside ? inside : code.negate(inside)));
    auto load = [&] {
      return Values{loadPieces(sideOf(access, border, isInside), lane, side)};
    };
    auto skip = [&] { return Values{code.zero(laneType(type, frame.width))}; };
    return code.ifElse(code.any(side.mask), load, skip).front();
  };
  Value within = loadSide(true);
  return code.select(inside, within, loadSide(false));
}

Value CPUMemory::gather(const Access &access, Value offsets,
                        const Frame &frame) {
  Value addresses = code.offsetBy(function.pointerTo(access.buffer), offsets);
  Type type = laneType(storedType(access), widthOf(offsets));
  if (widthOf(offsets) == 1)
    return code.load(type, addresses, 1, function.isReadOnly(access.buffer));
  if (frame.laneIndex &&
      loadsInPieces(access, *frame.laneIndex, function.target))
    return loadPieces(access, *frame.laneIndex, frame);
  Values lanes = stridedAddresses(access, frame);
  for (Value &lane : lanes)
    lane = code.load(storedType(access), lane, 1,
                     function.isReadOnly(access.buffer));
  if (!lanes.empty())
    return code.fromLanes(lanes);
  return LLVM::masked_gather::create(code, type, addresses, maskOrAll(frame),
                                     ValueRange(code.zero(type)),
                                     /*alignment=*/1);
}

void CPUMemory::scatter(const Access &access, Value stored, Value offsets,
                        const Frame &frame) {
  Value addresses = code.offsetBy(function.pointerTo(access.buffer), offsets);
  if (widthOf(offsets) == 1)
    return code.store(stored, addresses, 1);
  Values lanes = stridedAddresses(access, frame);
  // With no instruction for it, a mask costs a branch for each lane. Those that
  // are off store to the stack instead.
  if (frame.mask && !function.target.hasByteMasks) {
    Value harmless = code.select(frame.mask, addresses, code.scratch(8));
    for (unsigned lane = 0; lane < frame.width; ++lane)
      lanes.push_back(code.lane(harmless, lane));
  }
  for (auto [lane, address] : llvm::enumerate(lanes))
    code.store(code.lane(stored, lane), address, 1);
  if (lanes.empty())
    LLVM::masked_scatter::create(code, stored, addresses, maskOrAll(frame),
                                 /*alignment=*/1);
}

} // namespace

std::unique_ptr<Memory> makeCPUMemory(Function &function) {
  return std::make_unique<CPUMemory>(function);
}

} // namespace arrjit::lowering
