// Casts, views as another type, and what a program can ask about types.

#include "Builtins/Lookup.h"
#include "Builtins/WholeArray/Common.h"
#include "Core/Arrays.h"
#include "Core/HostMath.h"
#include "Core/Identity.h"
#include "Core/Numbers.h"
#include "Core/RealMath.h"
#include "Core/Unions.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

/// For a whole array in element code, without reading it.
Value numbersOf(Context &c, const Call &call) {
  return typeOf(call["a"]) ? call["a"]
                           : toOperand(c, call["a"], "'" + call.name + "'");
}

DType dtypeOf(Context &c, const Value &value) {
  std::optional<Type> type = typeOf(value);
  return type ? strengthen(c, *type) : toDType(c, value);
}

/// Unlike a store, it takes a Python integer as an int64, which then wraps.
Value castNumber(Context &c, const Value &value, const DType &dtype) {
  return castTo(
      c, value.is<Host>() ? castTo(c, value, dtypeOf(c, value)) : value, dtype);
}

Value asType(Context &c, const Call &call) {
  Value value =
      isUnion(call["a"]) ? call["a"] : toOperand(c, call["a"], "'astype'");
  DType dtype = toDType(c, call["dtype"]);
  if (call.has("casting"))
    requireCast(c, dtypeOf(c, value), dtype, call["casting"]);
  if (std::string order = toChoice(c, call, "order", {"C", "F", "A", "K"});
      order != "K" && !isSingle(value)) {
    if (order == "A")
      order = isOnlyFortran(c, toArray(c, value)) ? "F" : "C";
    return c.call("asarray", {value, Type{dtype}, order},
                  {{"copy", toFlag(c, call["copy"]) ? call["copy"] : None{}}});
  }
  bool hasMemory =
      isUnion(value) ? !isSingle(value) : value.is<Array>() || !isSingle(value);
  if (!toFlag(c, call["copy"]) && hasMemory && dtypeOf(c, value) == dtype)
    return asMemoryOf(call["a"], value);
  Value numbers = value;
  if (isUnion(value))
    numbers = forEachCase(c, {value}, [&](const Values &x) {
      return castNumber(c, x[0], nativeOrder(dtype));
    });
  Value result = laidOutLike(c, castNumber(c, numbers, dtype), value);
  // An array without axes stays an array, which can be stored into.
  if (!value.is<Array>() || !result.is<Array>())
    return result;
  Array array = *result.as<Array>();
  array.isScalar = value.as<Array>()->isScalar;
  return array;
}

//===----------------------------------------------------------------------===//
// view
//===----------------------------------------------------------------------===//

bool isPlainReal(const DType &dtype) {
  return !dtype.isRecord() && dtype.scalar() != ScalarKind::Bool &&
         !isComplex(dtype.scalar());
}

/// Whether a vector is `lane` repeated, with no padding.
bool isLanesOf(const DType &vector, const DType &lane) {
  auto shape = vector.vectorShape();
  return shape && vector.fields()[0].type == lane &&
         vector.size() == shape->lanes * lane.size();
}

/// The last extent, counted in elements of another size.
Expr rescaledExtent(Context &c, const Array &array, int64_t size) {
  if (array.rank() == 0)
    c.fail(ErrorKind::Value,
           "a 0-d array can be viewed only as a type of the same size");
  Expr bytes = array.shape.back() * array.dtype.size();
  c.require(eq(mod(bytes, size), 0),
            {ErrorKind::Value,
             "the {} bytes of the last axis cannot be viewed as elements of {}",
             {bytes, size}});
  return floorDiv(bytes, size);
}

/// The same bytes as another type, by way of memory.
Array reinterpret(Context &c, const Array &array, const DType &dtype) {
  materialize(c, array, "it is viewed as another type");
  std::vector<Leaf> leaves = leavesOf(array.dtype);
  auto storage = std::make_shared<Storage>(Storage{
      dtype, array.shape, commonOrder({array}), {}, array.storage->buffer});
  for (auto [number, leaf, address] :
       llvm::enumerate(leaves, addressesOf(array))) {
    Expr start = address.offset - leaf.offset;
    for (auto [axis, stride] : llvm::enumerate(leaf.strides))
      start = start - stride * Expr::index(array.rank() + axis);
    if ((number > 0 && start != storage->offset) ||
        (!start.indices().empty() && start.indices().back() >= array.rank()))
      c.fail(ErrorKind::Value, "the lanes of this view do not lie together, so "
                               "it cannot be viewed as another type; copy it");
    storage->offset = start;
  }
  if (dtype.size() != array.dtype.size()) {
    Expr extent = rescaledExtent(c, array, dtype.size());
    Expr last = Expr::index(array.rank() - 1);
    std::optional<Expr> stride = storage->offset.coefficient(last);
    c.require(either(le(array.shape.back(), 1),
                     either(eq(product(array.shape), 0),
                            stride ? eq(*stride, array.dtype.size()) : 0)),
              {ErrorKind::Value, "to change to a dtype of a different size, "
                                 "the last axis must be contiguous"});
    storage->offset = storage->offset.replace(last, 0) + dtype.size() * last;
    storage->shape.back() = extent;
  }
  Array result = wholeOf(storage);
  result.readOnly = array.readOnly;
  return result;
}

Array viewAs(Context &c, Array array, const DType &dtype) {
  if (dtype.size() == 0)
    c.fail(ErrorKind::Value, "cannot view an array as a type of no bytes");
  if (array.dtype == dtype || (isPlainReal(array.dtype) && isPlainReal(dtype) &&
                               array.dtype.size() == dtype.size() &&
                               array.dtype.isSwapped() == dtype.isSwapped())) {
    array.dtype = dtype;
    return array;
  }
  if (!isLanesOf(array.dtype, dtype) && !isLanesOf(dtype, array.dtype))
    return reinterpret(c, array, dtype);

  Exprs shape = array.shape, map = indexRange(0, array.rank());
  Expr extent = rescaledExtent(c, array, dtype.size());
  shape.back() = extent;
  if (auto vector = dtype.vectorShape()) {
    map.back() = map.back() * vector->lanes + Expr::index(array.rank());
    shape.emplace_back(vector->lanes);
    return joinLanes(view(array, shape, map), dtype);
  }
  int64_t lanes = array.dtype.size() / dtype.size();
  Expr position = map.back();
  map.back() = floorDiv(position, lanes);
  map.push_back(mod(position, lanes));
  return view(splitLanes(array), shape, map);
}

/// `view((lane, count))` gives an axis of its own to each element's parts.
Array viewAsLanes(Context &c, const Array &array, const Values &type) {
  DType lane = toDType(c, type.at(0));
  if (type.size() != 2 || lane.size() == 0 ||
      array.dtype.size() % lane.size() != 0 ||
      toConstant(c, type[1], "the count") != array.dtype.size() / lane.size())
    c.fail(ErrorKind::Value,
           "a view as (type, count) must have the size of the element");
  if (isLanesOf(array.dtype, lane))
    return splitLanes(array);
  Exprs shape = array.shape;
  shape.emplace_back(1);
  return viewAs(c, view(array, shape, indexRange(0, array.rank())), lane);
}

Value viewFunction(Context &c, const Call &call) {
  if (!call.has("dtype"))
    return call["a"];
  if (c.builder.inElementCode()) {
    Element element = toElement(c, call["a"]);
    DType dtype = toDType(c, call["dtype"]);
    if (!isPlainReal(element.dtype) || !isPlainReal(dtype) ||
        element.dtype.size() != dtype.size())
      c.fail(ErrorKind::Type, "an @elementwise function can view a number only "
                              "as another of the same size");
    for (Scalar &scalar : element.scalars)
      scalar = bitcast(scalar, dtype.scalar());
    return asMemoryOf(call["a"],
                      Element{dtype.scalar(), element.scalars, element.shape});
  }
  Array array = toArray(c, call["a"]);
  if (const auto *pair = call["dtype"].as<Tuple>();
      pair && !pair->isList && !pair->items().empty())
    return viewAsLanes(c, array, pair->items());
  Array result = viewAs(c, array, toDType(c, call["dtype"]));
  result.isScalar = array.isScalar && !result.dtype.isRecord();
  return result;
}

//===----------------------------------------------------------------------===//
// Types as values
//===----------------------------------------------------------------------===//

int64_t alignmentOf(const DType &dtype) {
  int64_t alignment = 1;
  for (const Leaf &leaf : leavesOf(dtype))
    alignment = std::max<int64_t>(alignment, scalarSize(leaf.kind));
  return dtype.vectorShape() ? 1 : alignment;
}

Value makeDType(Context &c, const Call &call) {
  const auto *list = call["dtype"].as<Tuple>();
  if (!list || !list->isList)
    return Type{toDType(c, call["dtype"])};
  bool align = toFlag(c, call["align"]);
  std::vector<Field> fields;
  int64_t size = 0, widest = 1;
  auto pad = [&](int64_t alignment) {
    return size += align ? (alignment - size % alignment) % alignment : 0;
  };
  for (const Value &entry : list->items()) {
    Values parts = entry.is<Tuple>() ? toItems(c, entry) : Values{};
    if (parts.size() < 2 || parts.size() > 3 || !parts[0].is<std::string>())
      c.fail(ErrorKind::Type,
             "a field must be (name, type) or (name, type, shape)");
    Field field{*parts[0].as<std::string>(), "", toDType(c, parts[1])};
    if (parts.size() == 3)
      for (const Expr &extent : toIntegers(c, parts[2]))
        field.shape.push_back(
            toConstant(c, Host::integer(extent), "the shape"));
    widest = std::max(widest, alignmentOf(field.type));
    field.offset = pad(alignmentOf(field.type));
    size += fieldSize(field);
    fields.push_back(std::move(field));
  }
  return Type{DType::record(std::move(fields), pad(widest))};
}

Value commonType(Context &c, const Values &values) {
  std::vector<Type> types;
  for (const Value &value : values)
    types.push_back(typeOf(value) ? *typeOf(value) : Type{toDType(c, value)});
  return Type{resultType(c, types).dtype};
}

/// `finfo(t)` is the row's own name, bound to the type, so that rows give its
/// attributes.
Builtin limitsRow(const char *name, bool (*fits)(ScalarKind), const char *doc) {
  return {name, "dtype",
          [fits](Context &c, const Call &call) {
            DType dtype = dtypeOf(c, call["dtype"]);
            if (dtype.isRecord() || !fits(realKind(dtype.scalar())))
              c.fail(ErrorKind::Value,
                     call.name + "() does not take " + dtype.name());
            return BuiltinRef{call.name, std::make_shared<Value>(
                                             Type{realKind(dtype.scalar())})};
          },
          doc, true};
}

ScalarKind kindOfLimits(Context &c, const Call &call) {
  const auto &self = call["limits"].as<BuiltinRef>()->self;
  if (!self)
    c.fail(ErrorKind::Type, "'" + call.name + "' needs a type, as in finfo(t)");
  return self->as<Type>()->dtype.scalar();
}

Builtin floatLimit(const char *names, double (*get)(const FloatFormat &),
                   const char *doc) {
  return {names, "limits",
          [get](Context &c, const Call &call) {
            ScalarKind kind = kindOfLimits(c, call);
            return castTo(c, Host::real(get(FloatFormat(kind))), kind);
          },
          doc, true};
}

Value largestInteger(Context &c, const Call &call) {
  ScalarKind kind = kindOfLimits(c, call);
  return kind == ScalarKind::UInt64
             ? parseInteger(c, std::to_string(maximumOf(kind)), 10)
             : Host::integer(static_cast<int64_t>(maximumOf(kind)));
}

Builtin property(const char *names, Value (*get)(Context &, const Value &),
                 const char *doc) {
  return {names, "a",
          [get](Context &c, const Call &call) {
            return get(c,
                       call["a"].is<Type>() ? call["a"] : numbersOf(c, call));
          },
          doc, true};
}

} // namespace

Section typeFunctions() {
  using V = const Value &;
  using F = const FloatFormat &;
  return {
      "Types and shapes",
      {{"astype .astype()",
        "a, dtype, order='K', casting=None, subok=True, copy=True", asType,
        "Converts, as calling a type does: `float32(a)`. On vectors, a scalar "
        "type is for each lane.",
        true},
       {".view()", "a, dtype=None", viewFunction,
        "The same bytes as another type. `(uint8, 4)` gives a `uchar4` array "
        "an axis of lanes.",
        true},
       {"dtype", "dtype, align=False", makeDType,
        "A type from its name, or a record from a list of `(name, type)` and "
        "`(name, type, shape)`.",
        true},
       {"result_type promote_types", "*types",
        [](Context &c, const Call &call) {
          return commonType(c, toItems(c, call["types"]));
        },
        "The type that promotion gives.", true},
       {"can_cast", "from_, to, casting='safe'",
        [](Context &c, const Call &call) {
          return Host::boolean(canCast(c, dtypeOf(c, call["from_"]),
                                       toDType(c, call["to"]),
                                       call["casting"]));
        },
        "Whether a rule allows the cast.", true},
       property(
           "shape .shape",
           [](Context &, V a) { return integerTuple(shapeOf(a)); },
           "The extents."),
       property(
           "ndim .ndim",
           [](Context &, V a) -> Value {
             return Host::integer(std::ssize(shapeOf(a)));
           },
           "The number of axes."),
       {"size .size", "a, axis=None",
        [](Context &c, const Call &call) {
          Exprs shape = shapeOf(numbersOf(c, call));
          Axes axes = toAxes(c, call["axis"], shape.size());
          return Host::integer(sizeAlong(shape, axes));
        },
        "The number of elements, or an extent.", true},
       property(
           ".dtype dtype.type",
           [](Context &c, V a) -> Value { return Type{dtypeOf(c, a)}; },
           "The element type."),
       property(
           ".itemsize dtype.itemsize",
           [](Context &c, V a) -> Value {
             return Host::integer(dtypeOf(c, a).size());
           },
           "The bytes in an element."),
       property(
           ".nbytes",
           [](Context &c, V a) -> Value {
             return Host::integer(product(shapeOf(a)) * dtypeOf(c, a).size());
           },
           "The bytes in all the elements."),
       property(
           "dtype.kind",
           [](Context &c, V a) -> Value {
             DType dtype = dtypeOf(c, a);
             if (dtype.isRecord() || isUnsigned(dtype.scalar()))
               return std::string(dtype.isRecord() ? "V" : "u");
             return std::string(
                 1, "bifc"[static_cast<int>(categoryOf(dtype.scalar()))]);
           },
           "One of `b i u f c V`."),
       property(
           "dtype.name",
           [](Context &c, V a) -> Value {
             DType dtype = nativeOrder(dtypeOf(c, a));
             return dtype.isRecord() ? "void" + std::to_string(8 * dtype.size())
                                     : dtype.name();
           },
           "Such as `float32`."),
       limitsRow("finfo", isFloat, "The limits of a float type."),
       floatLimit(
           "finfo.eps", [](F format) { return format.epsilon(); },
           "The step from 1 to the next value."),
       floatLimit(
           "finfo.max", [](F format) { return format.largest(); },
           "The largest finite value."),
       floatLimit(
           "finfo.min", [](F format) { return -format.largest(); },
           "The lowest finite value."),
       floatLimit(
           "finfo.tiny finfo.smallest_normal",
           [](F format) { return format.smallestNormal(); },
           "The smallest positive normal value."),
       limitsRow("iinfo", isInteger, "The limits of an integer type."),
       {"iinfo.max", "limits", largestInteger, "The largest value.", true},
       {"iinfo.min", "limits",
        [](Context &c, const Call &call) {
          return Host::integer(minimumOf(kindOfLimits(c, call)));
        },
        "The lowest value.", true}}};
}

} // namespace arrjit::frontend
