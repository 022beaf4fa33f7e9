#include "Common.h"
#include "Builtins/Lookup.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace arrjit::frontend {

std::vector<Section> wholeArraySections() {
  return {viewSection(),          reshapeSection(),   strideSection(),
          sciPySection(),         makingSection(),    joiningSection(),
          shiftSection(),         reductionSection(), productSection(),
          linearAlgebraSection(), fourierSection(),   gatherSection(),
          searchSection(),        sortingSection(),   statisticsSection(),
          polynomialSection(),    applyingSection(),  applyingOps(),
          decompositionSection(), randomSection(),    compositeSection()};
}

//===----------------------------------------------------------------------===//
// Arguments
//===----------------------------------------------------------------------===//

unsigned toAxis(Context &c, const Value &value, size_t rank) {
  int64_t axis = toConstant(c, value, "axis");
  auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count)
    c.fail({ErrorKind::Axis,
            "axis {} is out of bounds for array of dimension {}",
            {axis, count}});
  return axis < 0 ? axis + count : axis;
}

Axes toAxes(Context &c, const Value &value, size_t rank) {
  if (value.is<None>())
    return axisRange(0, rank);
  Axes axes;
  for (const Expr &item : toIntegers(c, value)) {
    unsigned axis = toAxis(c, integer(item), rank);
    if (std::ranges::count(axes, axis) > 0)
      c.fail(ErrorKind::Value, "repeated axis " + std::to_string(axis));
    axes.push_back(axis);
  }
  return axes;
}

Exprs toShape(Context &c, const Value &value) {
  Exprs shape = toIntegers(c, value);
  checkRank(c, shape.size());
  for (const Expr &extent : shape)
    c.require(le(0, extent),
              {ErrorKind::Value, "negative dimensions are not allowed"});
  checkSize(c, shape);
  return shape;
}

Expr toOffset(Context &c, const Value &value) {
  constexpr int64_t bound = int64_t{1} << 60;
  Expr offset = toInteger(c, value);
  c.require(both(lt(-bound, offset), lt(offset, bound)),
            {ErrorKind::Overflow, "there is no diagonal {}", {offset}});
  return offset;
}

Array toLine(Context &c, const Call &call, const std::string &parameter) {
  Array line = toArray(c, call[parameter]);
  numberKind(c, call, line);
  if (line.rank() != 1)
    c.fail(ErrorKind::Value, call.name + "() takes a 1-D array as " +
                                 parameter + ", not " + describe(line));
  return line;
}

std::string toChoice(Context &c, const Call &call, std::string_view parameter,
                     const std::vector<std::string> &choices) {
  const auto *text = call[parameter].as<std::string>();
  if (text && std::ranges::count(choices, *text) > 0)
    return *text;
  std::string known;
  for (const std::string &choice : choices)
    known += (known.empty() ? "'" : ", '") + choice + "'";
  c.fail(ErrorKind::Value,
         call.name + "() takes one of " + known + " as " +
             std::string(parameter) + ", not " +
             (text ? "'" + *text + "'" : describe(call[parameter])));
}

DType dtypeOr(Context &c, const Call &call, const DType &fallback) {
  return call.has("dtype") ? toDType(c, call["dtype"]) : fallback;
}

std::pair<Array, unsigned> alongAxis(Context &c, const Array &array,
                                     const Value &axis) {
  if (axis.is<None>())
    return {flattened(array), 0};
  Array lifted = atLeast(array, 1);
  return {lifted, toAxis(c, axis, lifted.rank())};
}

void checkRank(Context &c, size_t rank) {
  if (rank > limits::rank)
    c.fail(ErrorKind::Limit, "an array may have at most " +
                                 std::to_string(limits::rank) + " dimensions");
}

void checkSize(Context &c, const Exprs &extents) {
  Expr size = 1;
  for (const Expr &extent : extents) {
    if (!size.is(1))
      c.require(negate(Expr::get(ExprKind::MulOverflows, {size, extent})),
                {ErrorKind::Value,
                 "array is too big: its size does not fit in an int64"});
    size = size * extent;
  }
}

Array toArrayUpTo(Context &c, const Call &call, const std::string &parameter,
                  Category highest) {
  Array array = toArray(c, call[parameter]);
  if (categoryOf(numberKind(c, call, array)) > highest)
    c.fail(ErrorKind::Type, call.name + "() cannot take " + describe(array) +
                                " as " + parameter);
  return array;
}

ScalarKind numberKind(Context &c, const Call &call, const Array &array) {
  if (array.dtype.isRecord())
    c.fail(ErrorKind::Type,
           call.name + "() takes numbers, not " + array.dtype.name());
  return array.dtype.scalar();
}

//===----------------------------------------------------------------------===//
// Extents
//===----------------------------------------------------------------------===//

Expr selectNow(Context &c, const Expr &condition, const Expr &a,
               const Expr &b) {
  if (a == b)
    return a;
  if (std::optional<bool> known = c.env.decide(condition))
    return *known ? a : b;
  return select(condition, a, b);
}

Expr minNow(Context &c, const Expr &a, const Expr &b) {
  std::optional<bool> known = c.env.decide(le(a, b));
  return known ? (*known ? a : b) : min(a, b);
}

Expr maxNow(Context &c, const Expr &a, const Expr &b) {
  std::optional<bool> known = c.env.decide(le(b, a));
  return known ? (*known ? a : b) : max(a, b);
}

Expr linearIndex(std::span<const Expr> indices, std::span<const Expr> shape) {
  Expr linear = 0;
  for (size_t k = 0; k < shape.size(); ++k)
    linear = linear * shape[k] + indices[k];
  return linear;
}

Exprs splitIndex(const Expr &linear, std::span<const Expr> shape) {
  Exprs indices(shape.size());
  Expr rest = linear;
  for (size_t k = shape.size(); k-- > 0;) {
    indices[k] = k == 0 ? rest : mod(rest, shape[k]);
    rest = floorDiv(rest, shape[k]);
  }
  return indices;
}

ScalarKind counterKind(Context &c, const Expr &count) {
  return c.env.guard(lt(count, std::numeric_limits<int32_t>::max()))
             ? ScalarKind::Int32
             : ScalarKind::Int64;
}

Exprs splice(Exprs items, size_t at, size_t count, const Exprs &with) {
  auto gap = items.erase(items.begin() + at, items.begin() + at + count);
  items.insert(gap, with.begin(), with.end());
  return items;
}

Expr sizeAlong(const Exprs &shape, const Axes &axes) {
  return product(without(shape, otherAxes(axes, shape.size())));
}

Exprs without(const Exprs &items, const Axes &axes) {
  Exprs rest;
  for (unsigned axis : otherAxes(axes, items.size()))
    rest.push_back(items[axis]);
  return rest;
}

Axes axisRange(size_t first, size_t count) {
  Axes axes(count);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Axes otherAxes(const Axes &axes, size_t rank) {
  Axes others = axisRange(0, rank);
  for (unsigned axis : axes)
    std::erase(others, axis);
  return others;
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

Array remapAxis(const Array &array, unsigned axis, const Expr &extent,
                const Expr &index) {
  return view(array, splice(array.shape, axis, 1, {extent}),
              splice(indexRange(0, array.rank()), axis, 1, {index}));
}

Array sliceAxis(const Array &array, unsigned axis, const Expr &start,
                const Expr &extent) {
  return remapAxis(array, axis, extent, start + Expr::index(axis));
}

Array fixAxis(const Array &array, unsigned axis, const Expr &index) {
  return view(array, splice(array.shape, axis, 1),
              splice(indexRange(0, array.rank() - 1), axis, 0, {index}));
}

Array placeAxes(const Array &array, const Exprs &shape, const Axes &axes) {
  Exprs map;
  for (unsigned axis : axes)
    map.push_back(shape[axis].is(1) ? Expr(0) : Expr::index(axis));
  return view(array, shape, map);
}

Array permute(const Array &array, const Axes &order) {
  if (order.empty())
    return array;
  Exprs shape;
  Axes places(order.size());
  for (unsigned axis : order) {
    places[axis] = shape.size();
    shape.push_back(array.shape[axis]);
  }
  return placeAxes(array, shape, places);
}

Array insertAxes(const Array &array, const Axes &axes) {
  Exprs shape(array.rank() + axes.size(), 1);
  Axes places = otherAxes(axes, shape.size());
  for (size_t k = 0; k < places.size(); ++k)
    shape[places[k]] = array.shape[k];
  return placeAxes(array, shape, places);
}

Array atLeast(const Array &array, size_t rank) {
  return array.rank() >= rank
             ? array
             : insertAxes(array, axisRange(0, rank - array.rank()));
}

Array flattened(const Array &array) {
  return reshaped(array, {product(array.shape)});
}

//===----------------------------------------------------------------------===//
// New arrays
//===----------------------------------------------------------------------===//

Array compute(Context &c, std::string_view builtin, Values arguments,
              Keywords keywords) {
  return toArray(c, c.call(builtin, std::move(arguments), std::move(keywords)));
}

Array filled(Context &c, const Exprs &shape, const Value &value,
             const DType &dtype) {
  return copy(c, broadcastTo(c, toArray(c, value, dtype), shape));
}

Array fromIndices(Context &c, const Exprs &shape, const Expr &value,
                  ScalarKind kind) {
  return fromComponents(
      kind, shape, c.builder.map(shape, {}, [&](const Scalars &) {
        return Scalars{kind == ScalarKind::Bool
                           ? c.builder.value(value, kind)
                           : cast(c.builder.value(value), kind)};
      }));
}

Array choose(Context &c, const Exprs &conditions,
             const std::vector<Array> &arrays) {
  std::vector<ComponentArrays> candidates;
  for (const Array &array : arrays) {
    ComponentArrays components = toComponents(c, array);
    candidates.resize(components.size());
    for (size_t leaf = 0; leaf < components.size(); ++leaf)
      candidates[leaf].push_back(components[leaf]);
  }
  ComponentArrays chosen;
  for (const ComponentArrays &components : candidates)
    chosen.push_back(c.builder.choose(conditions, components));
  return fromComponents(arrays[0].dtype, arrays[0].shape, chosen);
}

Array uninitialized(Context &c, const DType &dtype, const Exprs &shape,
                    const std::string &reason) {
  // Only whole stores clear the padding of a record.
  Array array = dtype.isRecord() ? filled(c, shape, integer(0), dtype)
                                 : fromComponents(dtype, shape, {});
  if (dtype.isRecord())
    materialize(c, array, reason);
  else
    allocate(c, *array.storage, reason);
  return array;
}

Array checked(Context &c, const Array &array, const Array &wrong,
              const Message &message) {
  return mapArrays(c, array.shape, {array, wrong}, [&](const Elements &x) {
    c.builder.faultIf(x[1].scalars[0], message);
    return Elements{x[0]};
  })[0];
}

Array zeroUnless(Context &c, const Expr &condition, const Array &array) {
  return choose(c, {condition},
                {array, filled(c, array.shape, integer(0), array.dtype)});
}

Array conjugated(Context &c, const Array &array) {
  return isComplex(laneKind(array.dtype)) ? compute(c, "conjugate", {array})
                                          : array;
}

Array squaredMagnitude(Context &c, const Array &array) {
  if (!isComplex(laneKind(array.dtype)))
    return compute(c, "multiply", {array, array});
  return mapArrays(c, array.shape, {array}, [](const Elements &x) {
    const Scalars &z = x[0].scalars;
    return Elements{Element::of(z[0] * z[0] + z[1] * z[1])};
  })[0];
}

Array scalarIfRankZero(Array array) {
  array.isScalar = array.rank() == 0 && !array.dtype.isRecord();
  return array;
}

//===----------------------------------------------------------------------===//
// Types and values
//===----------------------------------------------------------------------===//

ScalarKind widened(ScalarKind kind) {
  return isHalf(kind) ? ScalarKind::Float32 : kind;
}

DType commonDType(Context &c, const std::vector<Array> &arrays) {
  std::vector<Type> types;
  types.reserve(arrays.size());
  for (const Array &array : arrays)
    types.push_back({array.dtype});
  return resultType(c, types).dtype;
}

Element selectElement(const Scalar &condition, Element a, const Element &b) {
  for (size_t k = 0; k < a.scalars.size(); ++k)
    a.scalars[k] = select(condition, a.scalars[k], b.scalars[k]);
  return a;
}

Value integer(const Expr &value) { return Host::integer(value); }

decltype(Builtin::run) withFields(decltype(Builtin::run) run,
                                  std::string_view fields) {
  return [run = std::move(run), fields](Context &c, const Call &call) {
    Value result = run(c, call);
    if (auto *tuple = std::get_if<Tuple>(&result.form))
      tuple->fields = fields;
    return result;
  };
}

Value unsignedIfBig(Context &c, const Value &value) {
  const auto *host = value.as<Host>();
  return host && host->big ? castTo(c, value, ScalarKind::UInt64) : value;
}

} // namespace arrjit::frontend
