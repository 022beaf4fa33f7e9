// Arrays in memory: allocation, stores, and access from element code.

#include "Arrays.h"
#include "Numbers.h"
#include "OrderUse.h"
#include "Unions.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::frontend {
namespace {

/// The lanes that fill a vector and its padding, or 0 if lanes cannot.
int64_t paddedLanes(const DType &dtype) {
  auto vector = dtype.vectorShape();
  if (!vector || dtype.size() % scalarSize(vector->lane) != 0)
    return 0;
  return dtype.size() / scalarSize(vector->lane);
}

bool hasGaps(const DType &dtype) {
  int64_t bytes = 0;
  for (const Leaf &leaf : leavesOf(dtype))
    bytes += countOf(leaf.shape) * scalarSize(leaf.kind);
  return bytes != dtype.size();
}

/// Adds lanes of zeros, so that one wide store also clears the padding.
ComponentArray padLanes(Context &c, const Storage &storage, int64_t lanes) {
  Exprs shape = storage.shape;
  shape.emplace_back(paddedLanes(storage.dtype));
  const ComponentArray &component = storage.components[0];
  ComponentArray zeros = c.builder.map(shape, {}, [&](const Scalars &) {
    return Scalars{c.builder.value(0, component.kind)};
  })[0];
  Exprs indices = indexRange(0, shape.size());
  return c.builder.choose({lt(indices.back(), lanes)},
                          {c.builder.view(component, shape, indices), zeros});
}

/// Where the array's leaves are, or would be once it was allocated.
std::vector<Address> futureAddresses(Array array) {
  if (!array.storage->buffer) {
    array.storage = std::make_shared<Storage>(*array.storage);
    Storage &storage = *array.storage;
    Exprs dense =
        denseStrides(storage.shape, storage.order, storage.dtype.size());
    for (size_t k = 0; k < dense.size(); ++k)
      storage.offset = storage.offset + dense[k] * Expr::index(k);
  }
  return addressesOf(array);
}

/// Makes a new buffer the storage's own.
void placeIn(Storage &storage, const Buffer &buffer) {
  storage.buffer = buffer;
  storage.isAllocation = true;
  Exprs strides =
      denseStrides(storage.shape, storage.order, storage.dtype.size());
  storage.offset = 0;
  for (auto [axis, stride] : llvm::enumerate(strides))
    if (!storage.shape[axis].is(1))
      storage.offset = storage.offset + stride * Expr::index(axis);
}

} // namespace

std::vector<Address> scalarAddresses(const Place &place) {
  std::vector<Address> leaves = addressesOf(place.array), addresses;
  for (const Slot &slot : slotsOf(place.array.dtype)) {
    Address address = leaves[slot.leaf];
    Exprs indices = indexRange(0, place.array.rank());
    llvm::append_range(indices, slot.index);
    if (!slot.index.empty()) {
      address.offset = address.offset.at(indices);
      for (Expr &subscript : address.subscripts.value().exprs)
        subscript = subscript.at(indices);
    }
    address.positions = place.positions;
    addresses.push_back(address);
  }
  return addresses;
}

Scalars ifInRange(Context &c, const Place &place,
                  const std::function<Scalars()> &access) {
  return place.inRange ? c.builder.when(*place.inRange, access) : access();
}

Exprs denseStrides(const Exprs &shape, const AxisOrder &order, int64_t size) {
  Exprs strides(shape.size());
  Expr stride = size;
  for (unsigned axis : llvm::reverse(order)) {
    strides[axis] = stride;
    stride = stride * shape[axis];
  }
  return strides;
}

Expr firstByte(const Array &array) {
  if (array.parts.empty())
    return 0;
  Leaf leaf = leavesOf(array.dtype)[0];
  return futureAddresses(array)[0].offset.at(
             Exprs(array.rank() + leaf.shape.size())) -
         leaf.offset;
}

Exprs byteStrides(const Array &array) {
  Exprs strides(array.rank());
  if (array.parts.empty())
    return strides;
  Expr offset = futureAddresses(array)[0].offset;
  Exprs at(array.rank() + leavesOf(array.dtype)[0].shape.size());
  Expr origin = offset.at(at);
  for (size_t k = 0; k < strides.size(); ++k) {
    at[k] = 1;
    strides[k] = offset.at(at) - origin;
    at[k] = 0;
  }
  return strides;
}

bool hasPlainElements(const Array &array) {
  Expr start = firstByte(array);
  for (auto [leaf, address] :
       llvm::zip_equal(leavesOf(array.dtype), futureAddresses(array))) {
    Exprs first(array.rank());
    Expr expected = start + leaf.offset;
    for (auto [axis, stride] : llvm::enumerate(leaf.strides)) {
      first.push_back(Expr::index(axis));
      expected = expected + stride * first.back();
    }
    if (address.offset.at(first) != expected || address.swapped != leaf.swapped)
      return false;
  }
  return true;
}

void allocate(Context &c, Storage &storage, const std::string &reason) {
  Expr bytes = storage.dtype.size(), overflows = 0;
  for (const Expr &extent : storage.shape) {
    overflows =
        either(overflows, Expr::get(ExprKind::MulOverflows, {bytes, extent}));
    bytes = bytes * extent;
  }
  c.require(negate(overflows),
            {ErrorKind::Value,
             "array is too big: its size in bytes does not fit in an int64"});

  bool zeroed = hasGaps(storage.dtype) && paddedLanes(storage.dtype) == 0;
  placeIn(storage, c.builder.alloc(bytes, zeroed, reason));
}

Array fromBytes(Context &c, const DType &dtype, const Exprs &shape,
                std::string_view bytes, const std::string &reason) {
  Array array = fromComponents(dtype, shape, {});
  placeIn(*array.storage, c.builder.table(bytes, reason));
  // A store in one iteration must not reach the next one's array.
  return c.builder.inControlFlow() ? copy(c, array) : array;
}

void writeComponents(Context &c, Storage &storage) {
  if (storage.isUnspecified)
    return storage.components.clear();
  if (auto vector = storage.dtype.vectorShape();
      vector && paddedLanes(storage.dtype) > vector->lanes)
    storage.components[0] = padLanes(c, storage, vector->lanes);
  std::vector<Address> addresses =
      addressesOf(wholeOf(std::make_shared<Storage>(storage)));
  for (auto [component, address] :
       llvm::zip_equal(storage.components, addresses))
    c.builder.write(component, address);
  storage.components.clear();
}

bool isAvailable(Context &c, const Storage &storage) {
  return !storage.buffer && (storage.components.empty() ||
                             c.builder.isAvailable(storage.components.front()));
}

void materialize(Context &c, const Array &array, const std::string &reason) {
  if (array.storage->buffer)
    return;
  // This is a step of the program, even if element code asked for it.
  llvm::SaveAndRestore always(c.conditional, false);
  auto write = [&] {
    allocate(c, *array.storage, reason);
    writeComponents(c, *array.storage);
  };
  if (array.storage->components.empty())
    write();
  else
    c.builder.beside(array.storage->components.front(), write);
}

std::vector<Address> addressesOf(const Array &array) {
  const Storage &storage = *array.storage;
  std::vector<Leaf> leaves = leavesOf(storage.dtype);
  std::vector<Address> addresses;
  for (const Array::Part &part : array.parts) {
    const Leaf &leaf = leaves[part.leaf];
    Address::Subscripts at{storage.shape, storage.offset + leaf.offset,
                           part.map};
    for (auto [extent, stride] : llvm::zip_equal(leaf.shape, leaf.strides)) {
      at.layout = at.layout + stride * Expr::index(at.shape.size());
      // A vector's padding is written as further lanes.
      at.shape.emplace_back(std::max(extent, paddedLanes(storage.dtype)));
    }
    addresses.push_back(
        {storage.buffer, at.layout.at(at.exprs), leaf.swapped, {}, at});
  }
  return addresses;
}

void prepareStore(Context &c, const Array &array) {
  if (array.readOnly)
    c.fail(ErrorKind::Value, "assignment destination is read-only");
  noteStore(c, array.storage.get());
  endCases(c, *array.storage);
  materialize(c, array, "it is stored into");
}

void store(Context &c, const Array &target, const Value &value) {
  Array source = toArray(c, value, target.dtype);
  ComponentArrays components = toComponents(
      c, broadcastStored(c, source, target.shape, cannotBroadcast));
  if (isAvailable(c, *target.storage) && !target.readOnly && isWhole(target)) {
    noteStore(c, target.storage.get());
    endCases(c, *target.storage);
    target.storage->components = components;
    target.storage->isUnspecified = false;
    return;
  }
  prepareStore(c, target);
  std::vector<Address> addresses = addressesOf(target);
  for (auto [component, address] : llvm::zip_equal(components, addresses))
    c.builder.write(component, address);
}

void storeResult(Context &c, const Array &target, const Value &value,
                 std::string_view operation) {
  Value result = toOperand(c, value, operation);
  requireSameKind(c, result, target.dtype, operation);
  if (const auto *array = result.as<Array>())
    result = broadcastTo(c, *array, target.shape,
                         "a result with shape % does not fit the output, "
                         "whose shape is %");
  store(c, target, result);
}

Element load(Context &c, const Place &place) {
  const DType &dtype = place.array.dtype;
  requireLocalSize(c, dtype, {});
  materialize(c, place.array, "element code indexes it");
  std::vector<Leaf> leaves = leavesOf(dtype);
  std::vector<Slot> slots = slotsOf(dtype);
  return {nativeOrder(dtype), ifInRange(c, place, [&] {
            Scalars scalars;
            for (const Address &address : scalarAddresses(place))
              scalars.push_back(c.builder.load(
                  address, leaves[slots[scalars.size()].leaf].kind));
            return scalars;
          })};
}

void store(Context &c, const Place &place, const Element &element) {
  prepareStore(c, place.array);
  Element converted = toElement(c, element, place.array.dtype);
  std::vector<Address> addresses = scalarAddresses(place);
  ifInRange(c, place, [&] {
    for (auto [scalar, address] : llvm::zip_equal(converted.scalars, addresses))
      c.builder.store(scalar, address);
    return Scalars{};
  });
}

} // namespace arrjit::frontend
