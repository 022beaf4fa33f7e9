// Finds the accesses that can move as one cluster, whatever the target.

#include "Common/Memory.h"

#include <map>

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen {
namespace {

Access accessOf(Operation *op, const LaneContext &context) {
  Access access = Access::of(op).value_or(Access{});
  access.offset = context.simplify(access.offset);
  return access;
}

Value swapBytes(VectorBuilder &builder, Value value) {
  return builder.intrinsic(device::Intrinsic::ByteSwap, value.getType(), value);
}

bool holdsStore(Operation *op) {
  return llvm::any_of(accessesIn(op), std::mem_fn(&Access::writes));
}

} // namespace

Type Memory::storedType(const Access &access) {
  if (access.type.isInteger(1) || access.swapped)
    return builder.getIntegerType(8 * access.bytes());
  return access.type;
}

Value Memory::encode(Value value, const Access &access) {
  if (access.type.isInteger(1))
    return builder.resize(value, builder.getI8Type());
  if (!access.swapped || access.bytes() == 1)
    return value;
  return swapBytes(builder, builder.bitcast(value, storedType(access)));
}

Value Memory::decode(Value stored, const Access &access) {
  if (access.type.isInteger(1))
    return builder.negate(builder.equal(stored, 0));
  if (!access.swapped || access.bytes() == 1)
    return stored;
  return builder.bitcast(swapBytes(builder, stored), access.type);
}

Value Memory::firstAddress(const Cluster &cluster, const Expr &offset,
                           const LaneContext &context) {
  LaneContext first = context;
  first.laneIndex.reset();
  return builder.offsetBy(function.pointerTo(cluster.buffer),
                          function.index(offset, first, cluster.positions));
}

Value Memory::offsetsOf(const Access &access, const LaneContext &context,
                        Lookup lookup) {
  return function.index(access.offset, context,
                        llvm::map_to_vector(access.positions, lookup));
}

std::optional<Cluster> Memory::clusterAround(const Access &access,
                                             const LaneContext &context,
                                             Lookup lookup) {
  std::optional<int64_t> step =
      context.laneIndex ? stepOf(access, *context.laneIndex) : std::nullopt;
  if (!step || !isDenseStep(*step, access.bytes()))
    return std::nullopt;

  int64_t start = constantPart(access.offset), size = std::abs(*step);
  Expr base = access.offset - start;
  std::map<int64_t, Operation *> members = {{start, access.op}};
  for (Operation *op = access.op->getNextNode(); op && size > access.bytes();
       op = op->getNextNode()) {
    // Nothing moves past what could change it, or what it could change.
    if (access.writes() ? !isa<StoreOp>(op) : holdsStore(op))
      break;
    Access other = accessOf(op, context);
    if (!other.op)
      continue;
    int64_t place = constantPart(other.offset);
    bool isAlike = other.buffer == access.buffer &&
                   llvm::equal(other.positions, access.positions) &&
                   other.offset - place == base &&
                   storedType(other) == storedType(access) &&
                   (place - start) % access.bytes() == 0;
    if (isAlike && llvm::divideFloorSigned(place, size) ==
                       llvm::divideFloorSigned(start, size)) {
      if (!members.emplace(place, op).second && access.writes())
        break;
    } else if (access.writes() &&
               (other.buffer == access.buffer || !configOf(access).noAlias)) {
      break;
    }
  }

  int64_t first = members.begin()->first;
  Cluster cluster{access.buffer, base + first,
                  llvm::map_to_vector(access.positions, lookup), *step,
                  storedType(access)};
  for (auto [place, op] : members) {
    cluster.slots.resize((place - first) / access.bytes());
    cluster.slots.push_back(op);
  }
  return cluster;
}

SmallVector<std::pair<Operation *, Value>>
Memory::load(LoadOp op, const LaneContext &context, Lookup lookup) {
  Access access = accessOf(op, context);
  SmallVector<std::pair<Operation *, Value>> loaded;
  if (std::optional<Cluster> cluster = clusterAround(access, context, lookup))
    for (auto [slot, stored] :
         llvm::zip(cluster->slots, loadCluster(*cluster, context)))
      if (slot)
        loaded.emplace_back(slot, decode(stored, accessOf(slot, context)));
  if (loaded.empty())
    loaded.emplace_back(
        op, decode(gather(access, offsetsOf(access, context, lookup), context),
                   access));
  return loaded;
}

SmallVector<Operation *> Memory::store(StoreOp op, const LaneContext &context,
                                       Lookup lookup) {
  auto stored = [&](Operation *store) {
    Value value = lookup(cast<StoreOp>(store).getValue());
    return builder.widen(encode(value, accessOf(store, context)),
                         context.width);
  };
  Access access = accessOf(op, context);
  if (std::optional<Cluster> cluster = clusterAround(access, context, lookup)) {
    Values slots;
    for (Operation *slot : cluster->slots)
      slots.push_back(slot ? stored(slot) : nullptr);
    if (storeCluster(*cluster, slots, context))
      return llvm::to_vector(llvm::make_filter_range(
          cluster->slots, [](Operation *slot) { return slot != nullptr; }));
  }
  scatter(access, stored(op),
          builder.widen(offsetsOf(access, context, lookup), context.width),
          context);
  return {op};
}

void Memory::update(UpdateOp op, const LaneContext &context, Lookup lookup,
                    function_ref<Value(Value, Value)> combine) {
  Value offsets = offsetsOf(accessOf(op, context), context, lookup);
  // Only a CPU's updates have lanes. Those that are off update the stack, which
  // costs less than a branch for each.
  if (Type word = builder.getI64Type(); context.mask) {
    Value toStack = builder.sub(
        builder.address(builder.scratch(int64_t{8} * context.width)),
        builder.address(function.pointerTo(op.getBuffer())));
    offsets = builder.select(
        context.mask, builder.resize(offsets, word),
        builder.add(toStack, builder.iota(word, context.width, 8)));
  }
  for (unsigned k = 0; k < context.width; ++k)
    builder.when(context.live, [&] {
      Value operand = builder.lane(lookup(op.getValue()), k);
      updateAt(op, operand, builder.lane(offsets, k),
               [&](Value old) { return combine(old, operand); });
    });
}

void Memory::updateAt(UpdateOp op, Value operand, Value offset,
                      Combine combine) {
  Access access = accessOf(op, {});
  storeAt(access, combine(loadAt(access, offset)), offset);
}

} // namespace arrjit::codegen
