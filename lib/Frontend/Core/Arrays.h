// The operations on Array that the built-ins are made of. All of them take any
// dtype, records included.

#ifndef ARRJIT_LIB_FRONTEND_CORE_ARRAYS_H
#define ARRJIT_LIB_FRONTEND_CORE_ARRAYS_H

#include "Context.h"

namespace arrjit::frontend {

/// Axes from the slowest in memory to the fastest. Empty means C order.
using AxisOrder = std::vector<unsigned>;

//===----------------------------------------------------------------------===//
// Making arrays
//===----------------------------------------------------------------------===//

/// numpy.asarray. A tuple or list goes to the built-in `array`.
Array toArray(Context &c, const Value &value);
/// The same, converted to `dtype` as an assignment would: a Python integer
/// must fit, and a number fills every lane or field.
Array toArray(Context &c, const Value &value, const DType &dtype);

/// A new array, from one component array for each leaf of `dtype`. A leaf's
/// axes follow `shape`.
Array fromComponents(const DType &dtype, const Exprs &shape,
                     ComponentArrays components, AxisOrder order = {});
/// A new array whose memory starts as `bytes`, in C order.
Array fromBytes(Context &c, const DType &dtype, const Exprs &shape,
                std::string_view bytes, const std::string &reason);
/// The view of all of a storage.
Array wholeOf(std::shared_ptr<Storage> storage);
/// The elements as they are now, in the form that fromComponents() takes.
ComponentArrays toComponents(Context &c, const Array &array);
/// A new array of the elements as they are now. It costs nothing by itself.
Array copy(Context &c, const Array &array, AxisOrder order = {});

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

/// `map` has an index for each axis of `array`, in terms of the view's.
Array view(const Array &array, const Exprs &shape, const Exprs &map);

/// A vector array as its lanes, with one more axis; and back.
Array splitLanes(const Array &vectors);
Array joinLanes(const Array &lanes, const DType &vector);

/// Whether the view is all of its storage, unchanged.
bool isWhole(const Array &array);

constexpr std::string_view cannotBroadcast =
    "could not broadcast input array from shape % into shape %";

/// NumPy's common shape, or its error.
Exprs broadcastShapes(Context &c, const std::vector<Exprs> &shapes);
/// Raises `error` unless `array` broadcasts to `shape`. In its text, the first
/// "%" stands for the array's shape and the second for `shape`.
Array broadcastTo(Context &c, const Array &array, const Exprs &shape,
                  std::string_view error = cannotBroadcast);
/// The same for a value to store, which may also have more leading axes, of
/// extent 1.
Array broadcastStored(Context &c, Array array, const Exprs &shape,
                      std::string_view error);
/// Raises `message` unless two extents are equal, and makes them one if it can.
void requireEqual(Context &c, const Expr &a, const Expr &b,
                  const Message &message);

/// NumPy's order 'K' for a ufunc's result of arrays that have one shape.
AxisOrder commonOrder(const std::vector<Array> &arrays);
/// Its order 'K' for a copy or a cast, where broadcast axes go inmost.
AxisOrder orderLike(const Array &array);
/// The same for a join, which places an axis of extent 1 differently.
AxisOrder orderOfJoin(const std::vector<Array> &arrays);

//===----------------------------------------------------------------------===//
// Element code
//===----------------------------------------------------------------------===//

using Elements = std::vector<Element>;

/// One map over arrays that all have `shape`. In `body`, index k is
/// `c.builder.value(Expr::index(k))`. Results of rank 0 are scalars.
std::vector<Array>
mapArrays(Context &c, const Exprs &shape, const std::vector<Array> &inputs,
          const std::function<Elements(const Elements &)> &body);

using ValueBody = std::function<Values(const Values &)>;

/// Broadcasts the arrays among `operands` and runs `body` on their Elements.
/// Other operands reach it as they are. In element code it just runs `body`.
Values mapValues(Context &c, const Values &operands, const ValueBody &body);
/// The same for numbers, lane by lane on vectors and item by item on local
/// arrays: `body` sees only single numbers, each a Host or an Element.
Values mapNumbers(Context &c, Values operands, const ValueBody &body);

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

/// The byte strides of a dense array.
Exprs denseStrides(const Exprs &shape, const AxisOrder &order, int64_t size);
/// The offset of the first element, and the strides, that the array has in
/// NumPy, whether or not it is in memory yet.
Expr firstByte(const Array &array);
Exprs byteStrides(const Array &array);
/// False for a swizzle, whose lanes do not lie where its type has them.
bool hasPlainElements(const Array &array);
/// Gives a storage new memory, and then writes its component arrays there.
void allocate(Context &c, Storage &storage, const std::string &reason);
void writeComponents(Context &c, Storage &storage);
/// Whether it is component arrays that the current steps can use.
bool isAvailable(Context &c, const Storage &storage);
/// Moves the storage to memory unless it is there. `reason` completes "a
/// temporary exists because".
void materialize(Context &c, const Array &array, const std::string &reason);
/// For an array in memory, the address of each leaf of the element (i0, i1...).
/// A leaf's own indices follow the array's.
std::vector<Address> addressesOf(const Array &array);
/// Raises NumPy's error if `array` is read-only, and materializes it.
void prepareStore(Context &c, const Array &array);
/// `target[...] = value`, with its conversion and broadcast.
void store(Context &c, const Array &target, const Value &value);
/// What `out=` and `+=` do: a same_kind cast, then a store. `operation` is
/// named in the error.
void storeResult(Context &c, const Array &target, const Value &value,
                 std::string_view operation);

/// In element code, these access one element of a place, if it is in range.
/// Build the place with view() and Expr::operand(k). Any indices that it has
/// are those of the map.
Element load(Context &c, const Place &place);
void store(Context &c, const Place &place, const Element &element);
/// For a place in memory, one address for each scalar of its Element.
std::vector<Address> scalarAddresses(const Place &place);
Scalars ifInRange(Context &c, const Place &place,
                  const std::function<Scalars()> &access);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_ARRAYS_H
