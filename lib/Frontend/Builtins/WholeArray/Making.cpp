// New arrays: constants, copies, ranges and grids.

#include "Common.h"

#include <limits>

namespace arrjit::frontend {
namespace {

//===----------------------------------------------------------------------===//
// Copies and constants
//===----------------------------------------------------------------------===//

Array asArray(Context &c, const Call &call, const Value &value) {
  std::optional<DType> dtype;
  if (call.has("dtype"))
    dtype = toDType(c, call["dtype"]);
  if (value.is<Tuple>())
    return fromList(c, value, dtype);
  Value source = value;
  if (const auto *range = value.as<Slice>(); range && range->isRange)
    source = c.call("arange", range->bounds.items());
  Array array =
      dtype ? toArray(c, source, *dtype) : toArray(c, unsignedIfBig(c, source));
  if (const auto *model = source.as<Array>();
      model && model->dtype != array.dtype)
    return copy(c, array, orderLike(*model));
  return array.isScalar ? copy(c, array) : array;
}

std::string orderLetter(Context &c, const Call &call) {
  return toChoice(c, call, "order", {"C", "F", "A", "K"});
}

/// The order of a new array that is modelled on `model`.
AxisOrder orderFor(Context &c, std::string_view order, const Array &model) {
  Axes axes = axisRange(0, model.rank());
  if (order == "F" || (order == "A" && isOnlyFortran(c, model)))
    return {axes.rbegin(), axes.rend()};
  return order == "K" ? orderLike(model) : axes;
}

Array copyInOrder(Context &c, const Call &call, const Array &array) {
  return copy(c, array, orderFor(c, orderLetter(c, call), array));
}

/// Copies `source`, which was made of `given`, as `order` and `copy` ask.
Array asOrdered(Context &c, const Call &call, const Value &given,
                Array source) {
  std::string order = call.has("order") ? orderLetter(c, call) : "K";
  if (call.has("copy") && toFlag(c, call["copy"]))
    return copy(c, source, orderFor(c, order, source));
  if (order == "C")
    source = contiguous(c, source);
  else if (order == "F")
    source = compute(c, "transpose",
                     {contiguous(c, compute(c, "transpose", {source}))});
  if (const auto *own = given.as<Array>();
      call.has("copy") && !(own && own->storage == source.storage))
    c.fail(ErrorKind::Value,
           "Unable to avoid copy while creating an array as requested.");
  return source;
}

Value array(Context &c, const Call &call) {
  Array source = asArray(c, call, call["object"]);
  int64_t rank = toConstant(c, call["ndmin"], "ndmin");
  if (rank > 0) {
    checkRank(c, rank);
    source = atLeast(source, rank);
  }
  // A long list has just been given memory of its own.
  if (call["object"].is<Tuple>() && source.storage->isAllocation &&
      orderLetter(c, call) != "F" && isWhole(source))
    return source;
  return asOrdered(c, call, call["object"], source);
}

Value ascontiguousarray(Context &c, const Call &call) {
  return contiguous(c, atLeast(asArray(c, call, call["a"]), 1));
}

Value copyOf(Context &c, const Call &call) {
  return copyInOrder(c, call, toArray(c, call["a"]));
}

Value copyMethod(Context &c, const Call &call) {
  Array a = toArray(c, call["a"]), result = copyInOrder(c, call, a);
  result.isScalar = a.isScalar;
  return result;
}

/// With no constant, the value is the argument `fill_value`.
auto filledWith(std::optional<int64_t> constant) {
  return [constant](Context &c, const Call &call) -> Value {
    Value value = constant ? integer(*constant) : call["fill_value"];
    DType dtype = constant || call.has("dtype")
                      ? dtypeOr(c, call, c.defaultFloat())
                      : toArray(c, value).dtype;
    return copyInOrder(c, call,
                       filled(c, toShape(c, call["shape"]), value, dtype));
  };
}

/// A record keeps its zeros, since its padding must have them.
auto unfilled(auto zeros) {
  return [zeros](Context &c, const Call &call) -> Value {
    Array array = toArray(c, zeros(c, call));
    array.storage->isUnspecified = !array.dtype.isRecord();
    return array;
  };
}

auto filledLike(std::optional<int64_t> constant) {
  return [constant](Context &c, const Call &call) -> Value {
    Array model = toArray(c, call["a"]);
    Array result =
        filled(c, call.has("shape") ? toShape(c, call["shape"]) : model.shape,
               constant ? integer(*constant) : call["fill_value"],
               dtypeOr(c, call, model.dtype));
    return copy(c, result,
                orderFor(c, orderLetter(c, call),
                         result.rank() == model.rank() ? model : result));
  };
}

//===----------------------------------------------------------------------===//
// Ranges
//===----------------------------------------------------------------------===//

Array counting(Context &c, const Expr &count, ScalarKind kind) {
  return fromIndices(c, {count}, Expr::index(0), kind);
}

bool isWholeNumber(const Value &value) {
  std::optional<Type> type = typeOf(value);
  return type && !type->dtype.isRecord() &&
         categoryOf(type->dtype.scalar()) <= Category::Integer;
}

/// `ceil(span / step)`, or 0 if that is negative, on the host if it can be. A
/// step that dwarfs the span still takes the start, though the ratio is 0.
Expr stepCount(Context &c, const Value &span, const Value &step) {
  std::optional<Host> x, y;
  if (span.is<Host>() && step.is<Host>()) {
    x = castHost(c, *span.as<Host>(), ScalarKind::Float64);
    y = castHost(c, *step.as<Host>(), ScalarKind::Float64);
  }
  if (!x || !y) {
    Value steps = c.call("ceil", {c.call("divide", {span, step})});
    Value advances =
        c.call("equal", {c.call("sign", {span}), c.call("sign", {step})});
    steps = c.call("maximum", {toArray(c, steps, ScalarKind::Int64), advances});
    return max(toInteger(c, steps), 0);
  }
  c.require(negate(Expr::get(ExprKind::FEq, {y->re, Expr::real(0)})),
            {ErrorKind::ZeroDivision, "the step of a range cannot be zero"});
  Expr steps =
      Expr::get(ExprKind::FCeil, {Expr::get(ExprKind::FDiv, {x->re, y->re})});
  auto isLess = [](const Expr &a, const Expr &b) {
    return Expr::get(ExprKind::FLt, {a, b});
  };
  Expr zero = Expr::real(0);
  Expr advances =
      select(isLess(zero, y->re), isLess(zero, x->re), isLess(x->re, zero));
  c.require(Expr::get(ExprKind::FLt, {steps, Expr::real(0x1p62)}),
            {ErrorKind::Value, "cannot compute the length of this range"});
  return maxNow(c, Expr::get(ExprKind::FToInt, {steps}),
                selectNow(c, advances, 1, 0));
}

Array integerRange(Context &c, const Expr &start, const Expr &stop,
                   const Expr &step, const DType &dtype) {
  c.require(ne(step, 0),
            {ErrorKind::ZeroDivision, "the step of a range cannot be zero"});
  c.require(negate(Expr::get(ExprKind::SubOverflows, {stop, start})),
            {ErrorKind::Value, "cannot compute the length of this range"});
  Expr count = maxNow(c, -floorDiv(start - stop, step), 0);
  return toArray(c, fromIndices(c, {count}, start + step * Expr::index(0)),
                 dtype);
}

Value arange(Context &c, const Call &call) {
  if (!call.has("start") && !call.has("stop"))
    c.fail(ErrorKind::Type, "arange() requires stop to be specified");
  bool hasBoth = call.has("start") && call.has("stop");
  Value start = hasBoth ? call["start"] : integer(0);
  Value stop = call[call.has("stop") ? "stop" : "start"];
  Value step = call.has("step") ? call["step"] : integer(1);
  if (isWholeNumber(start) && isWholeNumber(stop) && isWholeNumber(step)) {
    Exprs bounds = toIntegers(c, Tuple({start, stop, step}));
    ScalarKind kind = ScalarKind::Int64;
    for (const Value &bound : {start, stop, step})
      if (typeOf(bound)->dtype == DType(ScalarKind::UInt64))
        kind = c.defaultFloat();
    return integerRange(c, bounds[0], bounds[1], bounds[2],
                        dtypeOr(c, call, kind));
  }
  for (const Value &bound : {start, stop, step})
    if (!isSingle(bound) || isComplex(numberKind(c, call, toArray(c, bound))))
      c.fail(ErrorKind::Type,
             "arange() takes real numbers, not " + describe(bound));

  // NumPy rounds the first two elements, and goes on by their difference.
  Expr count = stepCount(c, c.call("subtract", {stop, start}), step);
  DType dtype = dtypeOr(c, call, c.defaultFloat());
  ScalarKind kind = widened(numberKind(c, call, toArray(c, start, dtype)));
  Array first = toArray(c, toArray(c, start, dtype), kind);
  Array second =
      toArray(c, toArray(c, c.call("add", {start, step}), dtype), kind);
  Value offsets = c.call("multiply", {counting(c, count, realKind(kind)),
                                      c.call("subtract", {second, first})});
  // The first is the start even if the step is infinite.
  Array isFirst =
      fromIndices(c, {count}, eq(Expr::index(0), 0), ScalarKind::Bool);
  return toArray(
      c, c.call("where", {isFirst, first, c.call("add", {first, offsets})}),
      dtype);
}

Value linspace(Context &c, const Call &call) {
  Expr count = toInteger(c, call["num"]);
  c.require(le(0, count), {ErrorKind::Value,
                           "Number of samples, {}, must be non-negative.",
                           {count}});
  Type type = resultType(c, {*typeOf(toOperand(c, call["start"], call.name)),
                             *typeOf(toOperand(c, call["stop"], call.name)),
                             Type{ScalarKind::Float64, true}});
  Array start = toArray(c, call["start"], strengthen(c, type));
  Array stop = toArray(c, call["stop"], start.dtype);
  bool endpoint = toFlag(c, call["endpoint"]);
  Expr gaps = count - (endpoint ? 1 : 0);
  Array step = compute(
      c, "divide", {c.call("subtract", {stop, start}), integer(max(gaps, 1))});

  Exprs shape = splice(step.shape, 0, 0, {count});
  Array ramp = fromIndices(c, shape, Expr::index(0),
                           realKind(numberKind(c, call, step)));
  Array points = compute(c, "add", {c.call("multiply", {ramp, step}), start});
  if (endpoint) {
    Array isLast = fromIndices(c, shape, eq(Expr::index(0), max(count - 1, 1)),
                               ScalarKind::Bool);
    points = compute(c, "where", {isLast, stop, points});
  }
  DType dtype = points.dtype;
  // An array that meets only a Python number keeps its byte order.
  for (auto [end, other] : {std::pair("start", "stop"), {"stop", "start"}})
    if (const auto *array = call[end].as<Array>();
        array && nativeOrder(array->dtype) == dtype && isWeak(call[other]))
      dtype = array->dtype;
  dtype = dtypeOr(c, call, dtype);
  if (!dtype.isRecord() && isInteger(dtype.scalar()))
    points = compute(c, "floor", {points});
  points = compute(c, "moveaxis",
                   {toArray(c, points, dtype), integer(0), call["axis"]});
  if (!toFlag(c, call["retstep"]))
    return points;
  Value notANumber = Host::real(std::numeric_limits<double>::quiet_NaN());
  return Tuple({points, scalarIfRankZero(compute(
                            c, "where",
                            {Host::boolean(lt(0, gaps)), step, notANumber}))});
}

Value logspace(Context &c, const Call &call) {
  Array exponents =
      compute(c, "linspace",
              {call["start"], call["stop"], call["num"], call["endpoint"]});
  // The axes of the bases meet those of the ends, and not that of the points.
  size_t rank = toArray(c, call["base"]).rank() + 1;
  if (rank > exponents.rank())
    exponents = insertAxes(exponents, axisRange(1, rank - exponents.rank()));
  Array powers = compute(c, "power", {call["base"], exponents});
  return toArray(c, powers, dtypeOr(c, call, powers.dtype));
}

//===----------------------------------------------------------------------===//
// Grids
//===----------------------------------------------------------------------===//

/// Lays 1-D arrays along the axes `places` of a grid. A sparse grid repeats
/// nothing.
Values gridOf(Context &c, const std::vector<Array> &lines, const Axes &places,
              bool sparse, bool copies) {
  checkRank(c, lines.size());
  Exprs dense(lines.size());
  for (size_t k = 0; k < lines.size(); ++k)
    dense[places[k]] = lines[k].shape[0];
  Values grid;
  for (size_t k = 0; k < lines.size(); ++k) {
    Exprs shape = splice(Exprs(lines.size(), 1), places[k], 1, lines[k].shape);
    Array spread = placeAxes(lines[k], sparse ? shape : dense, {places[k]});
    spread.readOnly |= !sparse && lines.size() > 1;
    grid.emplace_back(copies ? copy(c, spread) : spread);
  }
  return grid;
}

Value gridOrStack(Context &c, const std::vector<Array> &lines, bool sparse) {
  Tuple grid(
      gridOf(c, lines, axisRange(0, lines.size()), sparse, /*copies=*/true));
  return sparse ? Value(grid) : fromList(c, grid, lines[0].dtype);
}

Value indices(Context &c, const Call &call) {
  DType dtype = dtypeOr(c, call, ScalarKind::Int64);
  std::vector<Array> lines;
  for (const Expr &extent : toShape(c, call["dimensions"]))
    lines.push_back(toArray(c, counting(c, extent, ScalarKind::Int64), dtype));
  bool sparse = toFlag(c, call["sparse"]);
  if (lines.empty() && !sparse)
    return filled(c, {0}, integer(0), dtype);
  return gridOrStack(c, lines, sparse);
}

Value fromfunction(Context &c, const Call &call) {
  Value grid = c.call(
      "indices", {call["shape"], Type{dtypeOr(c, call, c.defaultFloat())}});
  return c.invoke(call["function"], {toItems(c, grid)});
}

std::vector<Array> flatLines(Context &c, const Value &values) {
  std::vector<Array> lines;
  for (const Value &value : toItems(c, values))
    lines.push_back(flattened(compute(c, "asarray", {value})));
  return lines;
}

Value meshgrid(Context &c, const Call &call) {
  std::vector<Array> lines = flatLines(c, call["xi"]);
  Axes places = axisRange(0, lines.size());
  if (toChoice(c, call, "indexing", {"xy", "ij"}) == "xy" && lines.size() > 1)
    std::swap(places[0], places[1]);
  return Tuple(gridOf(c, lines, places, toFlag(c, call["sparse"]),
                      toFlag(c, call["copy"])));
}

Value crossIndex(Context &c, const Call &call) {
  std::vector<Array> lines = flatLines(c, call["args"]);
  for (auto [line, given] : llvm::zip(lines, toItems(c, call["args"]))) {
    if (toArray(c, given).rank() != 1)
      c.fail(ErrorKind::Value, "Cross index must be 1 dimensional");
    if (line.dtype == DType(ScalarKind::Bool))
      line = compute(c, "flatnonzero", {line});
    else if (given.is<Tuple>() && line.shape[0].is(0))
      line = toArray(c, line, ScalarKind::Int64);
  }
  return Tuple(gridOf(c, lines, axisRange(0, lines.size()), /*sparse=*/true,
                      /*copies=*/false));
}

/// The points of `start:stop:step`. An imaginary step is a number of points.
Array gridLine(Context &c, const Value &item) {
  const auto *slice = item.as<Slice>();
  if (!slice || slice->stop().is<None>())
    c.fail(ErrorKind::Type, "a grid is made of slices that have a stop");
  Value start = slice->start().is<None>() ? integer(0) : slice->start();
  Value step = slice->step().is<None>() ? integer(1) : slice->step();
  if (isWholeNumber(start) && isWholeNumber(slice->stop()) &&
      isWholeNumber(step))
    return compute(c, "arange", {start, slice->stop(), step});
  Value span = c.call("subtract", {slice->stop(), start});
  Expr count;
  if (const auto *host = step.as<Host>(); host && isComplex(host->kind)) {
    Expr points = Expr::get(ExprKind::FToInt, {host->im});
    count = max(points, -points);
    step = c.call("divide", {span, integer(max(count - 1, 1))});
  } else {
    count = stepCount(c, span, step);
  }
  Value offsets =
      c.call("multiply", {counting(c, count, c.defaultFloat()), step});
  return compute(c, "add", {offsets, start});
}

auto sliceGrid(bool sparse) {
  return [sparse](Context &c, const Call &call) -> Value {
    const auto *slices = call["slices"].as<Tuple>();
    if (!slices || slices->items().empty())
      return gridLine(c, call["slices"]);
    std::vector<Array> lines;
    for (const Value &slice : slices->items())
      lines.push_back(gridLine(c, slice));
    DType dtype = commonDType(c, lines);
    for (Array &line : lines)
      line = toArray(c, line, dtype);
    return gridOrStack(c, lines, sparse);
  };
}

} // namespace

Section makingSection() {
  const std::string fresh = "dtype=None, order='C'";
  const std::string modelled = "dtype=None, order='K', *, shape=None";
  return {
      "Making arrays",
      {{"array",
        "object, dtype=None, *, copy=True, order='K', subok=False, ndmin=0",
        array, "A new array, from an array or from nested lists."},
       {"asarray asanyarray", "a, dtype=None, order=None, *, copy=None",
        [](Context &c, const Call &call) -> Value {
          return asOrdered(c, call, call["a"], asArray(c, call, call["a"]));
        },
        "The same, but an array of the right type is not copied."},
       {"ascontiguousarray", "a, dtype=None", ascontiguousarray,
        "The same, in C order."},
       {"copy", "a, order='K'", copyOf, "A new array with the same elements."},
       {".copy()", "a, order='C'", copyMethod, "The same, as a method."},
       {"zeros", "shape, " + fresh, filledWith(0), "An array of zeros."},
       {"empty ndarray", "shape, " + fresh, unfilled(filledWith(0)),
        "An array whose contents are unspecified."},
       {"ones", "shape, " + fresh, filledWith(1), "An array of ones."},
       {"full", "shape, fill_value, " + fresh, filledWith({}),
        "An array of one value."},
       {"zeros_like", "a, " + modelled, filledLike(0),
        "`zeros`, with the shape and type of an array."},
       {"empty_like", "a, " + modelled, unfilled(filledLike(0)),
        "`empty`, with the shape and type of an array."},
       {"ones_like", "a, " + modelled, filledLike(1),
        "`ones`, with the shape and type of an array."},
       {"full_like", "a, fill_value, " + modelled, filledLike({}),
        "`full`, with the shape and type of an array."},
       {"arange", "start=None, stop=None, step=None, dtype=None", arange,
        "Numbers a step apart."},
       {"linspace",
        "start, stop, num=50, endpoint=True, retstep=False, dtype=None, axis=0",
        linspace, "A number of evenly spaced points."},
       {"logspace", "start, stop, num=50, endpoint=True, base=10.0, dtype=None",
        logspace, "`base` to evenly spaced powers."},
       {"indices", "dimensions, dtype=None, sparse=False", indices,
        "The index along each axis of a grid."},
       {"fromfunction", "function, shape, *, dtype=None", fromfunction,
        "Calls a function on `indices(shape)`."},
       {"meshgrid", "*xi, copy=True, sparse=False, indexing='xy'", meshgrid,
        "Coordinate arrays, from the coordinates along each axis."},
       {"mgrid[]", "slices", sliceGrid(false),
        "Coordinate arrays, from slices."},
       {"ogrid[]", "slices", sliceGrid(true),
        "The same, left to be broadcast."},
       {"ix_", "*args", crossIndex,
        "Index arrays that select every combination."}}};
}

} // namespace arrjit::frontend
