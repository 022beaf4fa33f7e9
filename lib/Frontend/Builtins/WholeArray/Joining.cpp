// Arrays that are pieced together from others, or from triangles of others.

#include "Selection.h"

#include <limits>
#include <set>

namespace arrjit::frontend {
namespace {

//===----------------------------------------------------------------------===//
// Concatenation
//===----------------------------------------------------------------------===//

std::vector<Array> toArrays(Context &c, const Call &call, const Value &values) {
  std::vector<Array> arrays;
  for (const Value &value : toItems(c, values))
    arrays.push_back(toArray(c, value));
  if (arrays.empty())
    c.fail(ErrorKind::Value, call.name + "() needs at least one array");
  return arrays;
}

/// The shape of the first array, once the others match it but for `axis`.
Exprs matchShapes(Context &c, const std::vector<Array> &arrays, unsigned axis) {
  const Exprs &shape = arrays[0].shape;
  for (size_t k = 1; k < arrays.size(); ++k) {
    auto number = static_cast<int64_t>(k);
    if (arrays[k].rank() != shape.size())
      c.fail(ErrorKind::Value,
             "all the input arrays must have same number of dimensions, but "
             "array 0 is " +
                 describe(arrays[0]) + " and array " + std::to_string(k) +
                 " is " + describe(arrays[k]));
    for (unsigned other : otherAxes({axis}, shape.size()))
      requireEqual(c, shape[other], arrays[k].shape[other],
                   {ErrorKind::Value,
                    "the arrays to be joined must match, but along dimension "
                    "{} array 0 has size {} and array {} has size {}",
                    {other, shape[other], number, arrays[k].shape[other]}});
  }
  return shape;
}

/// How many of the first arrays one kernel can choose between. Each storage
/// takes some of a device's few parameters, and each array another branch.
size_t fitInOneKernel(std::span<const Array> arrays) {
  constexpr size_t maxStorages = 20, maxArrays = 128;
  std::set<const Storage *> storages;
  size_t count = 0;
  for (; count < std::min(arrays.size(), maxArrays); ++count)
    if (storages.insert(arrays[count].storage.get());
        storages.size() > maxStorages)
      break;
  return count;
}

Expr joinedExtent(Context &c, const Expr &before, const Expr &extent) {
  if (!extent.is(1) && !before.is(0))
    c.require(negate(Expr::get(ExprKind::AddOverflows, {before, extent})),
              {ErrorKind::Value, "array is too big"});
  return before + extent;
}

Array chooseAlong(Context &c, std::span<const Array> arrays, Exprs shape,
                  unsigned axis, const DType &dtype) {
  Exprs ends;
  shape[axis] = 0;
  for (const Array &array : arrays)
    shape[axis] =
        ends.emplace_back(joinedExtent(c, shape[axis], array.shape[axis]));

  std::vector<Array> pieces;
  Exprs conditions;
  for (size_t k = 0; k < arrays.size(); ++k) {
    Exprs map = indexRange(0, shape.size());
    conditions.push_back(lt(map[axis], ends[k]));
    const Expr &extent = arrays[k].shape[axis];
    map[axis] = extent.is(1) ? 0 : map[axis] - (ends[k] - extent);
    pieces.push_back(view(copy(c, toArray(c, arrays[k], dtype)), shape, map));
  }
  conditions.pop_back();
  return choose(c, conditions, pieces);
}

/// Whether `axis` was cut from an axis of the storage that is long enough to
/// have a stride, or from one that is broadcast.
bool comesFromLongAxis(Context &c, const Array &array, unsigned axis) {
  if (array.parts.empty())
    return false;
  for (auto [index, extent] :
       llvm::zip(array.parts[0].map, array.storage->shape))
    if (llvm::is_contained(index.indices(), axis))
      return !c.env.guard(lt(extent, 2));
  const Storage &storage = *array.storage;
  for (auto [own, extent] : llvm::enumerate(storage.shape))
    if (storage.buffer && !storage.offset.uses(Expr::index(own)) &&
        c.env.guard(both(le(2, extent), lt(0, product(storage.shape)))))
      return true;
  return array.readOnly;
}

/// NumPy's order in memory for a join. It decides whether a reshape is a view.
AxisOrder joinedOrder(Context &c, std::vector<Array> arrays, unsigned axis) {
  // The usual case needs no guard on an extent.
  if (llvm::all_of(arrays, [](const Array &array) {
        return llvm::is_sorted(orderLike(array));
      }))
    return {};
  for (Array &array : arrays) {
    // One layer has no say, and an empty array without strides is in C order.
    if (c.env.guard(eq(array.shape[axis], 1)))
      array.shape[axis] = 1;
    else if (c.env.guard(eq(array.shape[axis], 0)) &&
             !comesFromLongAxis(c, array, axis))
      return {};
  }
  return orderOfJoin(arrays);
}

Array join(Context &c, const std::vector<Array> &arrays, unsigned axis,
           const DType &dtype) {
  Exprs shape = matchShapes(c, arrays, axis), starts;
  AxisOrder order = joinedOrder(c, arrays, axis);
  std::vector<Array> batches;
  for (std::span rest = arrays; !rest.empty();) {
    size_t count = fitInOneKernel(rest);
    batches.push_back(chooseAlong(c, rest.first(count), shape, axis, dtype));
    rest = rest.subspan(count);
  }
  if (batches.size() == 1)
    return copy(c, batches[0], order);

  shape[axis] = 0;
  for (const Array &batch : batches) {
    starts.push_back(shape[axis]);
    // The bound changes nothing, but keeps each sum from being written out.
    shape[axis] = min(joinedExtent(c, shape[axis], batch.shape[axis]),
                      std::numeric_limits<int64_t>::max());
  }
  Array whole = copy(c, filled(c, shape, integer(0), dtype), order);
  // Only a record has bytes that the batches may leave unwritten.
  if (!dtype.isRecord()) {
    whole.storage->components.clear();
    allocate(c, *whole.storage, "one kernel cannot join so many arrays");
  }
  for (size_t k = 0; k < batches.size(); ++k)
    store(c, sliceAxis(whole, axis, starts[k], batches[k].shape[axis]),
          batches[k]);
  return whole;
}

Array joinAlong(Context &c, std::vector<Array> arrays, const Value &axis,
                const Value &dtype = {}) {
  if (axis.is<None>())
    for (Array &array : arrays)
      array = flattened(array);
  if (arrays[0].rank() == 0)
    c.fail(ErrorKind::Value, "zero-dimensional arrays cannot be concatenated");
  DType type = dtype.is<None>() ? commonDType(c, arrays) : toDType(c, dtype);
  for (const Array &array : arrays)
    requireSameKind(c, array, type, "concatenate");
  return join(c, arrays,
              axis.is<None>() ? 0 : toAxis(c, axis, arrays[0].rank()), type);
}

Value concatenate(Context &c, const Call &call) {
  std::vector<Array> arrays = toArrays(c, call, call["arrays"]);
  // Python numbers, which only `axis=None` takes, meet the arrays' type.
  Values items = toItems(c, call["arrays"]);
  if (llvm::any_of(items, isWeak) && !call.has("dtype")) {
    std::vector<Type> types;
    for (auto [item, array] : llvm::zip(items, arrays))
      types.push_back(isWeak(item) ? *typeOf(item) : Type{array.dtype});
    DType dtype = strengthen(c, resultType(c, types));
    for (auto [item, array] : llvm::zip(items, arrays))
      array = toArray(c, item, dtype);
  }
  return joinAlong(c, arrays, call["axis"], call["dtype"]);
}

Value append(Context &c, const Call &call) {
  return joinAlong(c, {toArray(c, call["arr"]), toArray(c, call["values"])},
                   call["axis"]);
}

Value stack(Context &c, const Call &call) {
  std::vector<Array> arrays = toArrays(c, call, call["arrays"]);
  size_t rank = arrays[0].rank();
  unsigned axis = toAxis(c, call["axis"], rank + 1);
  for (Array &array : arrays) {
    if (array.rank() != rank)
      c.fail(ErrorKind::Value, "all input arrays must have the same shape");
    array = insertAxes(array, {axis});
  }
  return joinAlong(c, arrays, integer(axis), call["dtype"]);
}

/// Joins along `axis`, or the last if there are fewer, after `lift` has given
/// each array its axes.
auto stackWith(Array (*lift)(const Array &), size_t axis) {
  return [=](Context &c, const Call &call) -> Value {
    std::vector<Array> arrays = toArrays(c, call, call["tup"]);
    for (Array &array : arrays)
      array = lift(array);
    auto along = static_cast<int64_t>(std::min(axis, arrays[0].rank() - 1));
    return joinAlong(c, arrays, integer(along), call["dtype"]);
  };
}

Array asLine(const Array &a) { return atLeast(a, 1); }
Array asRows(const Array &a) { return atLeast(a, 2); }
Array asColumns(const Array &a) {
  return a.rank() < 2 ? insertAxes(asLine(a), {1}) : a;
}
Array asLayers(const Array &a) {
  return a.rank() < 3 ? insertAxes(asRows(a), {2}) : a;
}

//===----------------------------------------------------------------------===//
// Repetition
//===----------------------------------------------------------------------===//

Expr repeatedExtent(Context &c, const Array &a, unsigned axis,
                    const Expr &times) {
  c.require(le(0, times),
            {ErrorKind::Value, "the number of repeats cannot be negative"});
  checkSize(c, splice(splice(a.shape, axis, 1), 0, 0, {times, a.shape[axis]}));
  return a.shape[axis] * times;
}

Value tile(Context &c, const Call &call) {
  Exprs times = toShape(c, call["reps"]);
  Array a = atLeast(toArray(c, call["A"]), times.size());
  for (size_t k = 0; k < times.size(); ++k) {
    unsigned axis = a.rank() - times.size() + k;
    if (!times[k].is(1))
      a = remapAxis(a, axis, repeatedExtent(c, a, axis, times[k]),
                    mod(Expr::index(axis), a.shape[axis]));
  }
  return copy(c, a);
}

Value repeat(Context &c, const Call &call) {
  auto [a, axis] = alongAxis(c, toArray(c, call["a"]), call["axis"]);
  if (isSingle(call["repeats"])) {
    Expr times = toInteger(c, call["repeats"]);
    return copy(c, remapAxis(a, axis, repeatedExtent(c, a, axis, times),
                             floorDiv(Expr::index(axis), times)));
  }
  Array given = toArrayUpTo(c, call, "repeats", Category::Integer);
  Array times =
      broadcastTo(c, toArray(c, given, ScalarKind::Int64), {a.shape[axis]});
  times =
      checked(c, times,
              compute(c, "greater",
                      {toArray(c, times, ScalarKind::UInt64),
                       integer(floorDiv(std::numeric_limits<int64_t>::max(),
                                        max(a.shape[axis], 1)))}),
              {ErrorKind::Value, "a number of repeats is negative or too big"});
  Expr total = c.fetch(compute(c, "sum", {times}), a.shape[axis]);

  Value sources = c.call("searchsorted",
                         {c.call("cumsum", {times}),
                          fromIndices(c, {total}, Expr::index(0)), "right"});
  return c.call("take", {a, sources, integer(axis)});
}

//===----------------------------------------------------------------------===//
// Diagonals and triangles
//===----------------------------------------------------------------------===//

/// How far above diagonal `k` an index is, in the last two of `rank` axes.
Expr aboveDiagonal(Context &c, const Value &k, size_t rank = 2) {
  return Expr::index(rank - 1) - Expr::index(rank - 2) - toOffset(c, k);
}

Array pattern(Context &c, const Call &call, const Exprs &shape,
              const Expr &condition) {
  return toArray(c, fromIndices(c, shape, condition, ScalarKind::Bool),
                 dtypeOr(c, call, c.defaultFloat()));
}

Value eye(Context &c, const Call &call) {
  Tuple sides({call["N"], call[call.has("M") ? "M" : "N"]});
  return pattern(c, call, toShape(c, sides),
                 eq(aboveDiagonal(c, call["k"]), 0));
}

/// NumPy counts these sides with `arange`, which takes any real number.
Exprs triangleShape(Context &c, const Value &rows, const Value &columns) {
  auto side = [&](const Value &count) {
    return integer(compute(c, "arange", {count}).shape[0]);
  };
  return toShape(
      c, Tuple({side(rows), side(columns.is<None>() ? rows : columns)}));
}

Value tri(Context &c, const Call &call) {
  return pattern(c, call, triangleShape(c, call["N"], call["M"]),
                 le(aboveDiagonal(c, call["k"]), 0));
}

auto triangle(int64_t side) {
  return [side](Context &c, const Call &call) -> Value {
    Array m = toArray(c, call["m"]);
    if (m.rank() == 0)
      c.fail(ErrorKind::Type, call.name + "() takes an array, not a scalar");
    if (m.rank() == 1)
      m = placeAxes(m, {m.shape[0], m.shape[0]}, {1});
    return zeroUnless(c, le(0, side * aboveDiagonal(c, call["k"], m.rank())),
                      toArray(c, m, nativeOrder(m.dtype)));
  };
}

auto triangleIndices(const char *builtin) {
  return [builtin](Context &c, const Call &call) {
    Exprs shape = triangleShape(c, call["n"], call["m"]);
    Array all = filled(c, shape, integer(1), ScalarKind::Bool);
    std::vector<Array> indices =
        nonzero(c, compute(c, builtin, {all, call["k"]}));
    return Value(Tuple({indices[0], indices[1]}));
  };
}

Value diag(Context &c, const Call &call) {
  Array v = toArray(c, call["v"]);
  if (v.rank() == 2)
    return c.call("diagonal", {v, call["k"]});
  if (v.rank() != 1)
    c.fail(ErrorKind::Value, "Input must be 1- or 2-d.");
  Expr k = toOffset(c, call["k"]);
  Expr side = v.shape[0] + maxNow(c, k, -k);
  Expr along = Expr::index(0) + minNow(c, k, 0);
  return zeroUnless(c, eq(aboveDiagonal(c, integer(k)), 0),
                    view(copy(c, v), {side, side}, {along}));
}

} // namespace

Section joiningSection() {
  const std::string several = "tup, *, dtype=None";
  return {
      "Joining and repeating",
      {{"concatenate concat", "arrays, axis=0, out=None, *, dtype=None",
        concatenate, "Joins arrays along an axis."},
       {"append", "arr, values, axis=None", append, "Joins two arrays."},
       {"stack", "arrays, axis=0, out=None, *, dtype=None", stack,
        "Joins arrays along a new axis."},
       {"hstack", several, stackWith(asLine, 1), "Joins arrays side by side."},
       {"vstack", several, stackWith(asRows, 0), "Joins arrays as rows."},
       {"column_stack", several, stackWith(asColumns, 1),
        "Joins arrays as columns."},
       {"dstack", several, stackWith(asLayers, 2),
        "Joins arrays along the third axis."},
       {"tile", "A, reps", tile, "Repeats a whole array."},
       {"repeat .repeat()", "a, repeats, axis=None", repeat,
        "Repeats each element. An array of counts makes the host wait."},
       {"eye", "N, M=None, k=0, dtype=None", eye, "Ones on a diagonal."},
       {"identity", "n, dtype=None",
        [](Context &c, const Call &call) {
          return c.call("eye", {call["n"]}, {{"dtype", call["dtype"]}});
        },
        "The identity matrix."},
       {"tri", "N, M=None, k=0, dtype=None", tri,
        "Ones on and below a diagonal."},
       {"tril", "m, k=0", triangle(-1), "Zeros what is above a diagonal."},
       {"triu", "m, k=0", triangle(1), "Zeros what is below a diagonal."},
       {"tril_indices", "n, k=0, m=None", triangleIndices("tril"),
        "The indices of a lower triangle."},
       {"triu_indices", "n, k=0, m=None", triangleIndices("triu"),
        "The indices of an upper triangle."},
       {"diag", "v, k=0", diag,
        "A matrix with this diagonal, or a matrix's diagonal."}}};
}

} // namespace arrjit::frontend
