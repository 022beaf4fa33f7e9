// Loads and stores.

#include "GPU/Memory.h"

#include <map>

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {

/// A cluster cut into aligned pieces, which are numbered from `origin`.
struct GPUMemory::Pieces {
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

std::optional<GPUMemory::Pieces> GPUMemory::cut(const Cluster &cluster,
                                                const LaneContext &context) {
  int64_t shift = constantPart(cluster.offset);
  if (!context.laneIndex || (context.mask && !context.count) ||
      shift % cluster.slotBytes() != 0)
    return std::nullopt;
  Expr origin = cluster.offset - shift;
  int64_t bytes = context.assumed.empty() ? cluster.config().vectorAlignment
                                          : cluster.config().interiorAlignment;
  if (bytes <= cluster.slotBytes())
    return std::nullopt;
  return Pieces{origin, shift, bytes};
}

/// An aligned piece that holds one byte of an array lies in mapped memory.
Values GPUMemory::loadCluster(const Cluster &cluster,
                              const LaneContext &context) {
  std::optional<Pieces> pieces = cut(cluster, context);
  if (!pieces)
    return {};
  Type type = laneType(cluster.slotType, pieces->bytes / cluster.slotBytes());
  auto addressOf = [&](int64_t piece) {
    return firstAddress(cluster, pieces->origin + piece * pieces->bytes,
                        context);
  };
  auto loadPiece = [&](int64_t piece, unsigned firstLane) {
    Value address = addressOf(piece);
    if (context.count && firstLane > 0)
      address = builder.select(builder.lane(context.mask, firstLane), address,
                               addressOf(pieces->find(cluster, 0, 0).first));
    return builder.load(type, address, pieces->bytes,
                        cluster.config().invariant);
  };
  std::map<int64_t, Value> loaded;
  SmallVector<Values> slots(cluster.slots.size());
  for (unsigned lane = 0; lane < context.width; ++lane) {
    for (unsigned slot = 0; slot < slots.size(); ++slot) {
      if (!cluster.slots[slot])
        continue;
      auto [piece, place] = pieces->find(cluster, lane, slot);
      if (!loaded[piece])
        loaded[piece] = loadPiece(piece, lane);
      slots[slot].push_back(builder.lane(loaded[piece], place));
    }
  }
  return llvm::map_to_vector(slots, [&](const Values &lanes) {
    return lanes.empty() ? Value() : builder.fromLanes(lanes);
  });
}

bool GPUMemory::storeCluster(const Cluster &cluster, ValueRange slots,
                             const LaneContext &context) {
  std::optional<Pieces> pieces = cut(cluster, context);
  if (!pieces)
    return false;
  std::map<int64_t, Values> contents;
  for (unsigned slot = 0; slot < slots.size(); ++slot) {
    for (unsigned lane = 0; slots[slot] && lane < context.width; ++lane) {
      auto [piece, place] = pieces->find(cluster, lane, slot);
      contents[piece].resize(pieces->bytes / cluster.slotBytes());
      contents[piece][place] = builder.lane(slots[slot], lane);
    }
  }
  auto put = [&](ValueRange values, int64_t offset) {
    builder.store(builder.fromLanes(values),
                  firstAddress(cluster, pieces->origin + offset, context),
                  values.size() * cluster.slotBytes());
  };
  Value isWhole =
      context.count ? builder.equal(context.count, context.width) : nullptr;
  builder.when(builder.both(context.live, isWhole), [&] {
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
  builder.when(builder.both(context.live, builder.negate(isWhole)), [&] {
    for (unsigned lane = 0; lane + 1 < context.width; ++lane)
      builder.when(builder.lane(context.mask, lane), [&] {
        for (unsigned slot = 0; slot < slots.size(); ++slot)
          if (slots[slot])
            put(builder.lane(slots[slot], lane),
                pieces->shift + cluster.step * lane +
                    cluster.slotBytes() * slot);
      });
  });
  return true;
}

/// In a coarsened column, what one lane reads as its next row is another lane's
/// own. Their offsets are worked out as symbols, so that the two loads become
/// one.
Value GPUMemory::offsetOfLane(const Access &access, Value offsets,
                              const LaneContext &context, unsigned lane) {
  if (function.schedule.skeleton != Skeleton::CoarsenedColumns ||
      !context.laneIndex || !access.positions.empty())
    return builder.lane(offsets, lane);
  LaneContext first = context;
  first.laneIndex.reset();
  return function.index(
      access.offset.replace(*context.laneIndex, *context.laneIndex + lane),
      first);
}

Value GPUMemory::loadScalar(const Access &access, Value offset) {
  Value base = function.pointerTo(access.buffer);
  bool invariant = configOf(access).invariant;
  if (configOf(access).aligned)
    return builder.load(storedType(access), builder.offsetBy(base, offset),
                        access.bytes(), invariant);
  Type word = builder.getIntegerType(8 * access.bytes());
  Value bits = builder.zero(word);
  for (int64_t k = 0; k < access.bytes(); ++k) {
    Value byte = builder.load(builder.getI8Type(),
                              builder.offsetBy(base, builder.add(offset, k)), 1,
                              invariant);
    bits = builder.bitOr(
        builder.shiftLeft(builder.resize(byte, word, false), 8 * k), bits);
  }
  return builder.bitcast(bits, storedType(access));
}

void GPUMemory::storeScalar(const Access &access, Value stored, Value offset) {
  Value base = function.pointerTo(access.buffer);
  if (configOf(access).aligned)
    return builder.store(stored, builder.offsetBy(base, offset),
                         access.bytes());
  Value bits =
      builder.bitcast(stored, builder.getIntegerType(8 * access.bytes()));
  for (int64_t k = 0; k < access.bytes(); ++k)
    builder.store(
        builder.resize(builder.shiftRight(bits, 8 * k), builder.getI8Type()),
        builder.offsetBy(base, builder.add(offset, k)), 1);
}

Value GPUMemory::gather(const Access &access, Value offsets,
                        const LaneContext &context) {
  if (widthOf(offsets) == 1)
    return loadScalar(access, offsets);
  Values lanes;
  for (unsigned k = 0; k < context.width; ++k) {
    auto loadLane = [&] {
      return Values{
          loadScalar(access, offsetOfLane(access, offsets, context, k))};
    };
    lanes.append(
        context.mask
            ? builder.ifElse(
                  builder.lane(context.mask, k), loadLane,
                  [&] { return Values{builder.zero(storedType(access))}; })
            : loadLane());
  }
  return builder.fromLanes(lanes);
}

void GPUMemory::scatter(const Access &access, Value stored, Value offsets,
                        const LaneContext &context) {
  Value enabled = builder.both(context.mask, context.live);
  for (unsigned k = 0; k < context.width; ++k)
    builder.when(builder.lane(enabled, k), [&] {
      storeScalar(access, builder.lane(stored, k),
                  offsetOfLane(access, offsets, context, k));
    });
}

} // namespace arrjit::codegen::gpu
