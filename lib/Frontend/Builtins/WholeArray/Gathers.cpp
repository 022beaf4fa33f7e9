// The functions that load and store by index or by mask.

#include "Builtins/Lookup.h"
#include "Core/CheckedMath.h"
#include "Distinct.h"
#include "Selection.h"

namespace arrjit::frontend {
namespace {

Array toIntegerArray(Context &c, const Call &call,
                     const std::string &parameter) {
  // An empty list counts as integers.
  Array indices = call[parameter].is<Tuple>()
                      ? toIndexArray(c, call[parameter])
                      : toArrayUpTo(c, call, parameter, Category::Integer);
  return Pick{indices}.isMask() ? toArray(c, indices, ScalarKind::Int64)
                                : indices;
}

Array toTarget(Context &c, const Call &call, const Value &value) {
  const auto *array = value.as<Array>();
  if (!array || array->isScalar)
    c.fail(ErrorKind::Type,
           call.name + "() stores into an array, not " + describe(value));
  return *array;
}

/// Selects along one axis, by `mode`'s rule for indices that are out of range.
Selection along(Context &c, const Call &call, const Array &a, unsigned axis) {
  Array indices = toIntegerArray(c, call, "indices");
  std::string mode = toChoice(c, call, "mode", {"raise", "wrap", "clip"});
  if (mode == "raise")
    return {a, {{indices, axis, axis}}, axis};
  const Expr &extent = a.shape[axis];
  c.require(
      either(lt(0, extent), eq(product(indices.shape), 0)),
      {ErrorKind::Index, "cannot do a non-empty take from an empty axis"});
  indices = toArray(c, indices, ScalarKind::Int64);
  indices =
      mode == "wrap"
          ? compute(c, "remainder", {indices, integer(extent)})
          : compute(c, "clip", {indices, integer(0), integer(extent - 1)});
  return inRange(a, indices, axis);
}

Value take(Context &c, const Call &call) {
  auto [a, axis] = alongAxis(c, toArray(c, call["a"]), call["axis"]);
  return scalarIfRankZero(gather(c, along(c, call, a, axis)));
}

Value put(Context &c, const Call &call) {
  Selection selection =
      along(c, call, flattened(toTarget(c, call, call["a"])), 0);
  Array &indices = selection.picks[0].indices;
  indices = flattened(indices);
  Array values = flattened(toArray(c, call["values"], selection.base.dtype));
  // The values repeat if there are too few.
  const Expr &given = values.shape[0];
  Expr count = selectNow(c, lt(0, given), indices.shape[0], 0);
  indices = sliceAxis(indices, 0, 0, count);
  scatter(c, selection,
          remapAxis(values, 0, count,
                    c.env.guard(le(count, given))
                        ? Expr::index(0)
                        : mod(Expr::index(0), given)));
  return None();
}

/// Pairs each index with its own position along the other axes.
Selection alongEach(Context &c, const Call &call, const Array &array) {
  auto [a, axis] = alongAxis(c, array, call["axis"]);
  Array indices = toIndexArray(c, call["indices"]);
  if (Pick{indices}.isMask())
    c.fail(ErrorKind::Index, "`indices` must be an integer array");
  if (indices.rank() != a.rank())
    c.fail(ErrorKind::Value,
           "`indices` and `arr` must have the same number of dimensions");
  Selection selection{a, {{indices, axis, axis}}};
  for (unsigned other : otherAxes({axis}, a.rank())) {
    Exprs shape = splice(Exprs(a.rank(), 1), other, 1, {a.shape[other]});
    selection.picks.push_back(
        {fromIndices(c, shape, Expr::index(other)), other});
  }
  return selection;
}

Value ufuncAt(Context &c, const Call &call) {
  Array a = toTarget(c, call, call["a"]);
  const std::string &ufunc = call["ufunc"].as<BuiltinRef>()->name;
  Value operand = toOperand(c, call["b"], call.name);
  // The operand is converted first, where NumPy converts the result. For
  // integers, the two agree if the ufunc wraps around.
  DType common = resultType(c, {{a.dtype}, *typeOf(operand)}).dtype;
  ScalarKind from = laneKind(common), to = laneKind(a.dtype);
  bool wraps = ufunc == "add" || ufunc == "subtract" || ufunc == "multiply" ||
               ufunc.starts_with("bitwise_");
  if (categoryOf(from) != categoryOf(to) ||
      (isInteger(to) && from != to && !wraps))
    c.fail(ErrorKind::Type, ufunc + ".at() would compute in " + common.name() +
                                ": cast the operand to " + a.dtype.name());
  scatterUpdate(c, selectionOf(c, a, call["indices"]), ufunc, operand);
  return None();
}

Value bincount(Context &c, const Call &call) {
  Array x = toIntegerArray(c, call, "x");
  if (x.rank() != 1)
    c.fail(ErrorKind::Value,
           "bincount() takes a 1-D array, not " + describe(x));
  Expr length = toInteger(c, call["minlength"]);
  c.require(le(0, length),
            {ErrorKind::Value, "'minlength' must not be negative"});
  Value weights = integer(1);
  if (call.has("weights")) {
    Array given = toArrayUpTo(c, call, "weights", Category::Float);
    Message mismatch{ErrorKind::Value,
                     "The weights and list don't have the same length."};
    if (given.rank() != 1)
      c.fail(mismatch);
    requireEqual(c, x.shape[0], given.shape[0], mismatch);
    weights = given;
  }

  // If every value of the type has a bin, the host need not wait for the data.
  ScalarKind kind = x.dtype.scalar();
  if (!isUnsigned(kind) || bitWidth(kind) > 16 ||
      !c.env.guard(lt(static_cast<int64_t>(maximumOf(kind)), length))) {
    Array wide = toArray(c, x, ScalarKind::Int64);
    wide = checked(
        c, wide, compute(c, "less", {wide, integer(0)}),
        {ErrorKind::Value, "'list' argument must have no negative elements"});
    Array largest =
        compute(c, "max", {wide}, {{"initial", integer(length - 1)}});
    length = toShape(c, integer(c.fetch(largest, max(length, 256)) + 1))[0];
  }
  // NumPy overlooks weights of which there are none.
  bool isWeighted = call.has("weights") && !c.env.guard(eq(x.shape[0], 0));
  Array counts = filled(c, {length}, integer(0),
                        isWeighted ? c.defaultFloat() : ScalarKind::Int64);
  scatterUpdate(c, inRange(counts, x), "add", weights);
  return counts;
}

//===----------------------------------------------------------------------===//
// Masks
//===----------------------------------------------------------------------===//

Array toMask(Context &c, const Call &call, const Value &value) {
  Array array = toArray(c, value);
  numberKind(c, call, array);
  return toArray(c, array, ScalarKind::Bool);
}

Value toTuple(const std::vector<Array> &arrays) {
  return Tuple(Values(arrays.begin(), arrays.end()));
}

/// NumPy's coordinates are the columns of one array, and so not contiguous.
Value toColumns(Context &c, std::vector<Array> columns, bool areDistinct) {
  if (columns.size() < 2 || columns[0].rank() == 0)
    return toTuple(columns);
  Array table = compute(c, "stack", {toTuple(columns), integer(-1)});
  for (auto [k, column] : llvm::enumerate(columns))
    column = fixAxis(table, column.rank(), static_cast<int64_t>(k));
  if (areDistinct)
    markCoordinates(c, columns);
  return toTuple(columns);
}

Value coordinates(Context &c, const Call &call) {
  Array mask = toMask(c, call, call["a"]);
  if (mask.rank() == 0)
    c.fail(ErrorKind::Value, "Calling nonzero on 0d arrays is not allowed.");
  return toColumns(c, nonzero(c, mask), /*areDistinct=*/true);
}

bool hasOneArgument(Context &, const Arguments &arguments) {
  return arguments.positional.size() == 1 && arguments.keywords.empty();
}

Value flatnonzero(Context &c, const Call &call) {
  return nonzero(c, flattened(toMask(c, call, call["a"])))[0];
}

Value argwhere(Context &c, const Call &call) {
  Array mask = toMask(c, call, call["a"]);
  Array rows = compute(c, "stack", {toTuple(nonzero(c, atLeast(mask, 1)))});
  // A scalar has no coordinates.
  return permute(sliceAxis(rows, 0, 0, static_cast<int64_t>(mask.rank())),
                 {1, 0});
}

Value compress(Context &c, const Call &call) {
  Array mask = toMask(c, call, call["condition"]);
  if (mask.rank() != 1)
    c.fail(ErrorKind::Value, "condition must be a 1-d array");
  return c.call("take", {call["a"], nonzero(c, mask)[0], call["axis"]});
}

Value unravelIndex(Context &c, const Call &call) {
  Exprs shape = toShape(c, call["shape"]);
  bool isFortran = toChoice(c, call, "order", {"C", "F"}) == "F";
  if (isFortran)
    std::ranges::reverse(shape);
  Array positions =
      toArray(c, toIntegerArray(c, call, "indices"), ScalarKind::Int64);
  Value outside =
      c.call("logical_or",
             {c.call("less", {positions, integer(0)}),
              c.call("greater_equal", {positions, integer(product(shape))})});
  positions = checked(c, positions, toArray(c, outside),
                      {ErrorKind::Value,
                       "an index is out of bounds for array with size {}",
                       {product(shape)}});
  std::vector<Array> columns = unravel(c, positions, shape);
  if (isFortran)
    std::ranges::reverse(columns);
  return toColumns(c, columns, /*areDistinct=*/false);
}

//===----------------------------------------------------------------------===//
// Plain stores
//===----------------------------------------------------------------------===//

Value copyto(Context &c, const Call &call) {
  Array target = toTarget(c, call, call["dst"]);
  Value source = toOperand(c, call["src"], call.name);
  if (typeOf(source)->weak)
    source = castTo(c, source,
                    resultType(c, {{target.dtype}, *typeOf(source)}).dtype);
  requireCasting(c, call, source, target.dtype);
  if (const auto *mask = call["where"].as<Array>();
      mask && laneKind(mask->dtype) != ScalarKind::Bool)
    c.fail(ErrorKind::Type, "'where=' takes bools, not " + describe(*mask));
  if (call.has("where"))
    source = c.call("where",
                    {call["where"], toArray(c, source, target.dtype), target});
  store(c, target, source);
  return None();
}

Value fill(Context &c, const Call &call) {
  if (!isSingle(call["value"]))
    c.fail(ErrorKind::Value,
           "fill() takes one value, not " + describe(call["value"]));
  Array a = toTarget(c, call, call["a"]);
  store(c, a, checkedItem(c, call["value"], a.dtype));
  return None();
}

Value fillDiagonal(Context &c, const Call &call) {
  Array a = toTarget(c, call, call["a"]);
  if (a.rank() != 2)
    c.fail(ErrorKind::Value,
           "fill_diagonal() takes a matrix, not " + describe(a));
  const Expr &rows = a.shape[0], &columns = a.shape[1];
  Expr at = Expr::index(0), count = minNow(c, rows, columns);
  Exprs map = {at, at};
  // After the last column, a wrapped diagonal skips a row and starts again.
  if (toFlag(c, call["wrap"])) {
    count = floorDiv(rows * columns + columns, columns + 1);
    map = splitIndex(at * (columns + 1), a.shape);
  }
  store(c, view(a, {count}, map), call["val"]);
  return None();
}

} // namespace

Section gatherSection() {
  return {
      "Gathering and scattering",
      {{"take .take()", "a, indices, axis=None, out=None, mode='raise'", take,
        "The elements at some indices along an axis."},
       {"put .put()", "a, indices, values, mode='raise'", put,
        "Stores at indices of the flattened array."},
       {"take_along_axis", "arr, indices, axis=-1",
        [](Context &c, const Call &call) -> Value {
          return gatherItems(c, alongEach(c, call, toArray(c, call["arr"])));
        },
        "`take`, with different indices for each line."},
       {"put_along_axis", "arr, indices, values, axis",
        [](Context &c, const Call &call) -> Value {
          scatter(c, alongEach(c, call, toTarget(c, call, call["arr"])),
                  call["values"]);
          return None();
        },
        "Stores where `take_along_axis` would read."},
       {"ufunc.at()", "ufunc, a, indices, b", ufuncAt,
        "Updates `a[indices]` with a binary ufunc, once for each repeat."},
       {"bincount", "x, weights=None, minlength=0", bincount,
        "How often each integer occurs, or the sum of its weights."},
       {"nonzero .nonzero()", "a", coordinates,
        "The indices of the true elements, as an array for each axis."},
       {"where", "a", coordinates, "With one argument, `nonzero`.", false,
        hasOneArgument},
       {"flatnonzero", "a", flatnonzero, "`nonzero` of the flattened array."},
       {"argwhere", "a", argwhere,
        "The indices of the true elements, as rows."},
       {"compress", "condition, a, axis=None, out=None", compress,
        "The slices along an axis for which a condition is true."},
       {"unravel_index", "indices, shape, order='C'", unravelIndex,
        "Turns flat indices into an index for each axis."},
       {"copyto", "dst, src, casting=None, where=None", copyto,
        "Stores a whole array."},
       {".fill()", "a, value", fill, "Stores one value everywhere."},
       {"fill_diagonal", "a, val, wrap=False", fillDiagonal,
        "Stores into the diagonal of a matrix."}}};
}

} // namespace arrjit::frontend
