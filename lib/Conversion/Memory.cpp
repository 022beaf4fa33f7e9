// Finds the accesses that can move as one cluster, whatever the target.

#include "Memory.h"

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

#include <map>

using namespace mlir;
using arrjit::kernel::Access;

namespace arrjit::lowering {
namespace {

Access accessOf(Operation *op, const Frame &frame) {
  Access access = Access::of(op).value_or(Access{});
  access.offset = frame.simplify(access.offset);
  return access;
}

bool holdsStore(Operation *op) {
  return llvm::any_of(kernel::accessesIn(op), std::mem_fn(&Access::writes));
}

} // namespace

Type Memory::storedType(const Access &access) {
  if (access.type.isInteger(1) || access.swapped)
    return code.getIntegerType(8 * access.bytes());
  return access.type;
}

Value Memory::encode(Value value, const Access &access) {
  if (access.type.isInteger(1))
    return code.resize(value, code.getI8Type());
  if (!access.swapped || access.bytes() == 1)
    return value;
  return LLVM::ByteSwapOp::create(code,
                                  code.bitcast(value, storedType(access)));
}

Value Memory::decode(Value stored, const Access &access) {
  if (access.type.isInteger(1))
    return code.negate(code.equal(stored, 0));
  if (!access.swapped || access.bytes() == 1)
    return stored;
  return code.bitcast(LLVM::ByteSwapOp::create(code, stored), access.type);
}

Value Memory::firstAddress(const Cluster &cluster, const Expr &offset,
                           const Frame &frame) {
  Frame first = frame;
  first.laneIndex.reset();
  return code.offsetBy(function.pointerTo(cluster.buffer),
                       function.index(offset, first, cluster.positions));
}

Value Memory::offsetsOf(const Access &access, const Frame &frame,
                        Lookup lookup) {
  return function.index(access.offset, frame,
                        llvm::map_to_vector(access.positions, lookup));
}

std::optional<Cluster>
Memory::clusterAround(const Access &access, const Frame &frame, Lookup lookup) {
  std::optional<int64_t> step =
      frame.laneIndex ? stepOf(access, *frame.laneIndex) : std::nullopt;
  if (!step || !isDenseStep(*step, access.bytes()))
    return std::nullopt;

  int64_t start = constantPart(access.offset), size = std::abs(*step);
  Expr base = access.offset - start;
  std::map<int64_t, Operation *> members = {{start, access.op}};
  for (Operation *op = access.op->getNextNode(); op && size > access.bytes();
       op = op->getNextNode()) {
    // Nothing moves past what could change it, or what it could change.
    if (access.writes() ? !isa<kernel::StoreOp>(op) : holdsStore(op))
      break;
    Access other = accessOf(op, frame);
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
               array::overlapOf(other.buffer, access.buffer, function.env) !=
                   Overlap::None) {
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
Memory::load(kernel::LoadOp op, const Frame &frame, Lookup lookup) {
  Access access = accessOf(op, frame);
  SmallVector<std::pair<Operation *, Value>> loaded;
  if (std::optional<Cluster> cluster = clusterAround(access, frame, lookup))
    for (auto [slot, stored] :
         llvm::zip(cluster->slots, loadCluster(*cluster, frame)))
      if (slot)
        loaded.emplace_back(slot, decode(stored, accessOf(slot, frame)));
  if (loaded.empty())
    loaded.emplace_back(
        op, decode(gather(access, offsetsOf(access, frame, lookup), frame),
                   access));
  return loaded;
}

SmallVector<Operation *> Memory::store(kernel::StoreOp op, const Frame &frame,
                                       Lookup lookup) {
  auto stored = [&](Operation *store) {
    Value value = lookup(cast<kernel::StoreOp>(store).getValue());
    return code.widen(encode(value, accessOf(store, frame)), frame.width);
  };
  Access access = accessOf(op, frame);
  if (std::optional<Cluster> cluster = clusterAround(access, frame, lookup)) {
    Values slots;
    for (Operation *slot : cluster->slots)
      slots.push_back(slot ? stored(slot) : nullptr);
    if (storeCluster(*cluster, slots, frame))
      return llvm::to_vector(llvm::make_filter_range(
          cluster->slots, [](Operation *slot) { return slot != nullptr; }));
  }
  scatter(access, stored(op),
          code.widen(offsetsOf(access, frame, lookup), frame.width), frame);
  return {op};
}

void Memory::update(kernel::UpdateOp op, const Frame &frame, Lookup lookup,
                    Combine combine) {
  code.when(frame.live, [&] {
    updateAt(op, lookup(op.getValue()),
             offsetsOf(accessOf(op, frame), frame, lookup), combine);
  });
}

void Memory::updateAt(kernel::UpdateOp op, Value operand, Value offset,
                      Combine combine) {
  Access access = accessOf(op, {});
  storeAt(access, combine(loadAt(access, offset)), offset);
}

} // namespace arrjit::lowering
