#include "OuterLists.h"
#include "Arrays.h"
#include "DynamicLists.h"
#include "Members.h"
#include "Numbers.h"
#include "Optionals.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

#include <limits>

namespace arrjit::frontend {
namespace {

/// No list that the program makes has this serial.
constexpr uint64_t outerSerial = std::numeric_limits<uint64_t>::max();
constexpr std::string_view packedName = "packed list";

/// Like the result of `finfo`, it is held as a built-in's object.
struct Packed {
  static Packed of(const Value &value) {
    const Values &parts = value.as<BuiltinRef>()->self->as<Tuple>()->items();
    return {*parts[0].as<Array>(), *parts[1].as<std::string>()};
  }
  Value value() const {
    return BuiltinRef{std::string(packedName),
                      std::make_shared<Value>(Tuple({array, levels}))};
  }

  Array array;
  /// A letter for each level of nesting, 'l' for lists and 't' for tuples, and
  /// one for what is inside: 'p' for Python scalars, 'n' for NumPy's scalars or
  /// arrays, '?' for a mixture, whose own types the array has lost, and 'b'
  /// for the Python scalars of a buffer, which NumPy shares and stores reach.
  std::string levels;
};

[[noreturn]] void failMixed(Context &c) {
  c.fail(ErrorKind::Type,
         "the items of a long list of mixed types cannot be read one by one; "
         "give them one type, or convert the list with asarray()");
}

/// The item of a buffer as Python has it.
Value widened(Context &c, const Value &numbers) {
  bool isReal = isFloat(typeOf(numbers)->dtype.scalar());
  return castTo(c, numbers, isReal ? ScalarKind::Float64 : ScalarKind::Int64);
}

Tuple readOnlyList(Values items) {
  Tuple list(std::move(items), true);
  list.serial = outerSerial;
  return list;
}

/// A flat list, packed or not, as a packed one.
std::optional<Packed> asFlat(Context &c, const Value &value) {
  if (isPackedList(value)) {
    Packed list = Packed::of(value);
    return list.array.rank() == 1 ? std::optional(list) : std::nullopt;
  }
  const auto *list = value.as<Tuple>();
  if (!list || !list->isList || !llvm::all_of(list->items(), isSingle))
    return std::nullopt;
  const Values &items = list->items();
  Type first = typeOf(items.front()).value();
  bool isUniform = llvm::all_of(items, [&](const Value &item) {
    return typeOf(item)->dtype == first.dtype && isWeak(item) == first.weak;
  });
  if (!isUniform)
    return Packed{toArray(c, value), "l?"};
  return Packed{toArray(c, value, first.dtype), first.weak ? "lp" : "ln"};
}

Value concatenate(Context &c, const Value &a, const Value &b) {
  for (auto [list, other] : {std::pair(&a, &b), {&b, &a}})
    if (list->is<Tuple>() && list->as<Tuple>()->items().empty())
      return *other;
  std::optional<Packed> first, second;
  if (!c.builder.inElementCode()) {
    first = asFlat(c, a);
    second = asFlat(c, b);
  }
  if (!first || !second) {
    Values items = toItems(c, a);
    llvm::append_range(items, toItems(c, b));
    return Tuple(std::move(items), true);
  }
  bool isUniform = first->levels == second->levels &&
                   first->array.dtype == second->array.dtype;
  Value joined = c.call("concatenate", {Tuple({first->array, second->array})});
  return Packed{toArray(c, joined), isUniform ? first->levels : "l?"}.value();
}

Value repeat(Context &c, Packed list, const Value &times) {
  Exprs counts(list.array.rank(), 1);
  counts[0] = max(toInteger(c, times), 0);
  list.array = toArray(c, c.call("tile", {list.array, integerTuple(counts)}));
  return list.value();
}

bool storesIntoFirst(llvm::StringRef builtin) {
  return llvm::is_contained(
      {"copyto", "put", "putmask", "place", "put_along_axis", "fill_diagonal"},
      builtin);
}

/// Raises an OverflowError unless it holds for every element.
void requireOfData(Context &c, const Value &holds, const std::string &problem) {
  c.require(c.fetch(toArray(c, c.call("all", {holds})), 1),
            {ErrorKind::Overflow, problem});
}

/// Python's `sum`, `min`, `max`, `any` or `all`, at any length.
Value reduce(Context &c, llvm::StringRef builtin, const Packed &list) {
  if (list.levels == "l?" && builtin.starts_with("builtins.m"))
    failMixed(c);
  Value items = list.levels == "lb" ? widened(c, list.array) : list.array;
  if (builtin == "builtins.sum" && list.levels != "ln" &&
      isInteger(list.array.dtype.scalar())) {
    // The sum of floats cannot wrap, and is near enough to tell.
    Value size = c.call(
        "absolute", {c.call("sum", {castTo(c, items, ScalarKind::Float64)})});
    requireOfData(c, c.call("less", {size, Host::real(0x1.fffp62)}),
                  "the sum of this list does not fit in an int64");
  }
  Value result = c.call(builtin, {items});
  return list.levels == "ln" ? result : weaken(result);
}

} // namespace

Value asCached(const Value &value) {
  if (const auto *array = value.as<Array>(); array && !array->isScalar) {
    Array result = *array;
    result.readOnly = true;
    return result;
  }
  if (const auto *object = value.as<Object>())
    object->state->isFrozen = true;
  const auto *tuple = value.as<Tuple>();
  if (!tuple)
    return value;
  Tuple result = *tuple;
  result.shared = std::make_shared<Values>();
  for (const Value &item : tuple->items())
    result.items().push_back(asCached(item));
  return result.isList ? readOnlyList(result.items()) : result;
}

Value packedList(Context &c, const Value &array, const Value &levels) {
  const auto *elements = array.as<Array>();
  const auto *letters = levels.as<std::string>();
  if (!elements || !letters || letters->size() < 2 || letters->front() != 'l' ||
      letters->size() > elements->rank() + 1 ||
      letters->find_first_not_of("lt") != letters->size() - 1)
    c.fail(ErrorKind::Type, "the host's list needs an array and its levels");
  return Packed{*elements, *letters}.value();
}

std::pair<Array, bool> packedItems(Context &c, const Value &list) {
  auto [array, levels] = Packed::of(list);
  if (levels.find_first_of("t?") != std::string::npos ||
      (levels.size() > 2 && levels.back() == 'n'))
    c.fail(ErrorKind::NotImplemented,
           "a long list of tuples or of mixed types cannot go back to the "
           "caller; convert it with asarray()");
  return {array, levels.back() != 'n'};
}

bool isOuterList(const Value &value) {
  const auto *list = value.as<Tuple>();
  return list ? list->serial == outerSerial || list->outer
              : isPackedList(value) && !isDynamicList(value);
}

void requireOwnList(Context &c, const Value &value) {
  if (!isOuterList(value))
    return;
  const auto *list = value.as<Tuple>();
  if (!list || !list->outer || c.builder.inElementCode())
    c.fail(ErrorKind::Value,
           "this list from outside the compiled code is read-only, since the "
           "change would not reach it; return the values, or use an array");
  if (c.heap.path() != 0)
    c.failUnlessUnrolled(ErrorKind::Type,
                         "the caller's list cannot change under a run-time "
                         "branch or loop; store into an array instead");
  c.heap.needsDistinct = true;
}

bool isPackedList(const Value &value) {
  const auto *builtin = value.as<BuiltinRef>();
  return builtin && (builtin->name == packedName || isDynamicList(value));
}

bool isList(const Value &value) {
  const auto *tuple = value.as<Tuple>();
  return tuple ? tuple->isList : isPackedList(value);
}

Value unpacked(Context &c, const Value &given) {
  Value value = unwrapped(c, given);
  if (isDynamicList(value))
    return unpackList(c, value);
  if (const auto *tuple = value.as<Tuple>();
      tuple && llvm::any_of(tuple->items(), isPackedList)) {
    Values items = tuple->items();
    for (Value &item : items)
      if (isPackedList(item))
        item = unpacked(c, item);
    return Tuple(std::move(items), tuple->isList);
  }
  if (!isPackedList(value))
    return value;
  auto [array, levels] = Packed::of(value);
  if (c.builder.inElementCode() || levels == "lb")
    return array;
  if (levels.back() == 'p' && array.dtype == ScalarKind::Float64)
    array = toArray(c, array, c.defaultFloat());
  return copy(c, array);
}

bool isBuffer(const Value &value) {
  return isPackedList(value) && isOuterList(value) &&
         Packed::of(value).levels == "lb";
}

void requireItemsFit(Context &c, const Value &value, const DType &dtype) {
  if (!isPackedList(value) || c.builder.inElementCode() || dtype.isRecord() ||
      !isInteger(dtype.scalar()))
    return;
  if (isDynamicList(value)) {
    Columns items = evenColumns(c, value);
    for (auto [type, column] : llvm::zip(items.type.types, items.arrays))
      if (type.weak)
        requireItemsFit(c, Packed{column, "lp"}.value(), dtype);
    return;
  }
  auto [array, levels] = Packed::of(value);
  if (levels.back() != 'p' || array.dtype != ScalarKind::Int64 ||
      dtype.scalar() == ScalarKind::Int64)
    return;
  auto largest = static_cast<int64_t>(
      std::min<uint64_t>(maximumOf(dtype.scalar()), INT64_MAX));
  Value low = c.call("greater_equal",
                     {array, Host::integer(minimumOf(dtype.scalar()))});
  Value high = c.call("less_equal", {array, Host::integer(largest)});
  requireOfData(c, c.call("logical_and", {low, high}),
                "a Python integer of this list is out of bounds for " +
                    dtype.name());
}

Expr packedLength(const Value &list) { return Packed::of(list).array.shape[0]; }

Value packedItem(Context &c, const Value &list, const Value &index) {
  if (isDynamicList(list))
    return listItem(c, list, unwrapped(c, index));
  auto [array, levels] = Packed::of(list);
  const auto *slice = index.as<Slice>();
  if (slice ? slice->isRange : !isSingle(index))
    c.fail(ErrorKind::Type,
           "list indices must be integers or slices, not " + describe(index));
  bool isBool = !slice && typeOf(index)->dtype == ScalarKind::Bool;
  Value item =
      c.itemAt(array, isBool ? castTo(c, index, ScalarKind::Int64) : index);
  if (!slice)
    levels.erase(0, 1);
  if (levels == "?")
    failMixed(c);
  if (levels == "n")
    return item;
  if (levels == "p" || levels == "b")
    return weaken(levels == "b" ? widened(c, loaded(c, item))
                                : loaded(c, item));
  // A slice of a buffer is a copy.
  if (levels == "lb" && item.is<Array>())
    return Packed{copy(c, *item.as<Array>()), levels}.value();
  if (levels.front() == 'l' && item.is<Array>())
    return Packed{*item.as<Array>(), levels}.value();

  // A tuple, or a row in element code, is taken apart.
  Values items;
  for (int64_t k = 0, count = std::ssize(toItems(c, item)); k < count; ++k) {
    Value inner = loaded(c, c.itemAt(item, Host::integer(k)));
    if (levels.size() > 2 && inner.is<Array>() && levels[1] == 'l')
      inner = Packed{*inner.as<Array>(), levels.substr(1)}.value();
    else if (levels.size() > 2)
      c.fail(ErrorKind::NotImplemented,
             "a long list that is nested like this cannot be indexed here; "
             "convert it with asarray()");
    else if (levels[1] == '?')
      failMixed(c);
    items.push_back(levels.substr(1) == "p" ? weaken(inner) : inner);
  }
  return levels.front() == 't' ? Value(Tuple(std::move(items)))
                               : readOnlyList(std::move(items));
}

std::optional<Value> applyToPackedList(Context &c, ast::BinaryOp op,
                                       const Value &a, const Value &b) {
  if (!isPackedList(a) && !isPackedList(b))
    return std::nullopt;
  if (isDynamicList(a) || isDynamicList(b))
    return applyToDynamicList(c, op, a, b);
  if (op == ast::BinaryOp::Add && isList(a) && isList(b))
    return concatenate(c, a, b);
  if (op == ast::BinaryOp::Multiply)
    return isPackedList(a) ? repeat(c, Packed::of(a), b)
                           : repeat(c, Packed::of(b), a);
  return std::nullopt;
}

std::optional<Value> callOnPackedList(Context &c, std::string_view builtin,
                                      Arguments &arguments) {
  Values &given = arguments.positional;
  if (std::optional<Value> result = callOnDynamicList(c, builtin, arguments))
    return result;
  llvm::StringRef name = llvm::StringRef(builtin).split(' ').first;
  bool takesList = !given.empty() && isPackedList(given[0]);
  if (name.starts_with("list.") && name != "list.copy()" &&
      name != "list.index()" && name != "list.count()")
    requireOwnList(c, given[0]);
  if (takesList && name == "builtins.isinstance")
    given[0] = Tuple({}, true);
  if (takesList && given.size() == 1 && arguments.keywords.empty() &&
      !isDynamicList(given[0]) &&
      llvm::is_contained({"builtins.sum", "builtins.min", "builtins.max",
                          "builtins.any", "builtins.all"},
                         name)) {
    Packed list = Packed::of(given[0]);
    if (list.array.rank() == 1 && !c.builder.inElementCode())
      return reduce(c, name, list);
  }
  // A name of both Python's and NumPy's, such as a bare `abs`, has a space.
  bool isPython =
      name.starts_with("builtins.") && name.size() == builtin.size();
  if (takesList && name == "builtins.list" && given.size() == 1 &&
      !isDynamicList(given[0]) &&
      !c.env.guard(le(packedLength(given[0]), limits::specialisedItems)))
    return given[0];
  if (isPython || name.starts_with("_") || name.starts_with("dict.") ||
      name.starts_with("list.") ||
      llvm::is_contained({"builtins.len", "builtins.list", "builtins.tuple",
                          "builtins.zip", "builtins.enumerate",
                          "builtins.reversed"},
                         name))
    return std::nullopt;
  if (takesList && (name == "array" || name == "asarray")) {
    const Value *dtype = given.size() > 1 ? &given[1] : nullptr;
    for (const auto &[keyword, value] : arguments.keywords)
      if (keyword == "dtype")
        dtype = &value;
    if (dtype && !dtype->is<None>())
      requireItemsFit(c, given[0], toDType(c, *dtype));
  }
  // A destination stays a list, to be refused as NumPy does.
  size_t kept = name == "ufunc.at()" ? 2 : storesIntoFirst(name) ? 1 : 0;
  for (Value &value : llvm::drop_begin(given, std::min(kept, given.size())))
    value = unpacked(c, value);
  for (auto &[keyword, value] : arguments.keywords)
    if (keyword != "out")
      value = unpacked(c, value);
  return std::nullopt;
}

} // namespace arrjit::frontend
