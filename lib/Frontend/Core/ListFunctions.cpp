// How built-ins take a dynamic list.

#include "Arrays.h"
#include "DynamicLists.h"
#include "Numbers.h"
#include "Operators.h"
#include "OuterLists.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

namespace arrjit::frontend {
namespace {

using Kind = ItemType::Kind;

bool hasOnly(const ItemType &type, bool (*test)(const Type &)) {
  return type.kind == Kind::Scalar && llvm::all_of(type.types, test);
}

const Value *argumentOf(const Arguments &arguments, size_t position,
                        std::string_view name) {
  for (const auto &[keyword, value] : arguments.keywords)
    if (keyword == name)
      return &value;
  return position < arguments.positional.size()
             ? &arguments.positional[position]
             : nullptr;
}

/// With no items, NumPy cannot know their dtype and shape.
bool hasItems(Context &c, const Expr &length) {
  Expr any = lt(0, length);
  std::optional<bool> known = c.env.decide(any);
  if (!known)
    known = c.speculation.predict(c, [&] { return any; });
  if (!known)
    c.require(any, {ErrorKind::NotImplemented,
                    "this list is empty, so NumPy would give it another dtype "
                    "or shape than that of its items, which cannot be done "
                    "here; test for an empty list first"});
  return known != false;
}

Value toArrayOf(Context &c, const Value &list, std::optional<DType> dtype) {
  requireSteps(c);
  Columns items = evenColumns(c, list);
  if (items.type.kind == Kind::Unknown)
    return Tuple({}, true);
  bool isSameIfEmpty =
      items.type.kind == Kind::Scalar &&
      (dtype || llvm::all_of(items.type.types, [&](const Type &type) {
         return type.dtype == c.defaultFloat();
       }));
  if (!isSameIfEmpty && !hasItems(c, items.shape[0]))
    return Tuple({}, true);
  if (dtype && dtype->isRecord())
    refuseList(c, "cannot become an array of records");
  if (dtype)
    requireItemsFit(c, list, *dtype);
  return items.stacked(c, dtype ? *dtype : items.commonDType(c));
}

/// Gives each item of a stack more axes, at these positions of the result.
Array withAxes(Context &c, const Array &stack, const Exprs &axes) {
  return toArray(c, c.call("expand_dims", {stack, integerTuple(axes)}));
}

/// Joins the items of a stack along one of their own axes.
Array merged(Context &c, const Array &stack, int64_t axis) {
  Exprs shape(stack.shape.begin() + 1, stack.shape.end()),
      map = indexRange(0, shape.size());
  Expr extent = shape[axis], position = map[axis];
  shape[axis] = stack.shape[0] * extent;
  map[axis] = mod(position, extent);
  map.insert(map.begin(), floorDiv(position, extent));
  return copy(c, view(stack, shape, map));
}

int64_t axisOf(Context &c, const Value *given, size_t rank) {
  int64_t axis = given ? toConstant(c, *given, "an axis") : 0,
          count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count)
    c.fail(ErrorKind::Axis, "axis " + std::to_string(axis) +
                                " is out of bounds for array of dimension " +
                                std::to_string(count));
  return axis < 0 ? axis + count : axis;
}

Array join(Context &c, llvm::StringRef name, const Array &stack,
           const Value *axis) {
  size_t rank = stack.rank() - 1;
  if (name == "stack")
    return toArray(
        c, c.call("moveaxis", {stack, Host::integer(0),
                               Host::integer(axisOf(c, axis, rank + 1))}));
  if (name == "vstack")
    return rank == 0   ? withAxes(c, stack, {1})
           : rank == 1 ? stack
                       : merged(c, stack, 0);
  if (name == "hstack")
    return rank == 0 ? stack : merged(c, stack, rank == 1 ? 0 : 1);
  // These give each item the axes that it lacks.
  const std::vector<Exprs> columns = {{1, 2}, {2}},
                           layers = {{1, 2, 3}, {1, 3}, {3}};
  if (name == "column_stack" || name == "dstack") {
    const std::vector<Exprs> &axes = name == "dstack" ? layers : columns;
    return merged(c,
                  rank < axes.size() ? withAxes(c, stack, axes[rank]) : stack,
                  std::ssize(axes) - 1);
  }
  if (axis && axis->is<None>())
    return toArray(c, c.call("ravel", {stack}));
  if (rank == 0)
    c.fail(ErrorKind::Value, "zero-dimensional arrays cannot be concatenated");
  return merged(c, stack, axisOf(c, axis, rank));
}

/// For arrays that differ in length, if they are joined along their first axis.
std::optional<Array> joinRagged(Context &c, llvm::StringRef name,
                                const Value &list, const Value *axis) {
  std::optional<Array> rows =
      isRagged(c, list) ? allRows(c, list) : std::nullopt;
  if (!rows || name == "stack")
    return std::nullopt;
  if (axis && axis->is<None>())
    return toArray(c, c.call("ravel", {*rows}));
  if (name.starts_with("concat")
          ? axisOf(c, axis, rows->rank()) == 0
          : name == (rows->rank() > 1 ? "vstack" : "hstack"))
    return rows;
  return std::nullopt;
}

Value joinItems(Context &c, llvm::StringRef name, const Arguments &arguments) {
  const Value &list = arguments.positional[0];
  bool takesAxis = name == "stack" || name.starts_with("concat");
  if (arguments.positional.size() > (takesAxis ? 2 : 1))
    refuseList(c, "needs the last arguments of " + name.str() +
                      "() to be given by name");
  const Value *axis = takesAxis ? argumentOf(arguments, 1, "axis") : nullptr;
  Message isEmpty{ErrorKind::Value, name.str() + "() needs at least one array"};
  c.require(lt(0, listLength(c, list)), isEmpty);
  std::optional<Array> whole = joinRagged(c, name, list, axis);
  if (!whole) {
    // Lists of different lengths may be joined too, but not as columns.
    if (isRagged(c, list) && name != "stack" && !allRows(c, list))
      refuseList(c, "needs lists of one length to join them");
    Columns items = evenColumns(c, list);
    if (items.type.kind == Kind::Unknown && c.builder.inControlFlow())
      throw PathEnded();
    if (items.type.kind == Kind::Unknown)
      c.fail(isEmpty);
    whole =
        copy(c, join(c, name, items.stacked(c, items.commonDType(c)), axis));
    if (items.type.isReordered)
      whole->storage->orderIs = OrderIs::Guessed;
  }
  Keywords rest = arguments.keywords;
  std::erase_if(rest, [&](const auto &keyword) {
    return takesAxis && keyword.first == "axis";
  });
  // A join of one array heeds `dtype` and `out`.
  return c.call("concatenate", {Tuple({*whole})}, rest);
}

} // namespace

Value unpackList(Context &c, const Value &list) {
  return toArrayOf(c, list, std::nullopt);
}

Value unpackedIndex(Context &c, const Value &index) {
  auto asIntegers = [&](const Value &each) {
    bool isIntegers = isDynamicList(each) &&
                      hasOnly(ownColumns(c, each).type, [](const Type &type) {
                        return isSigned(type.dtype.scalar());
                      });
    return isIntegers ? toArrayOf(c, each, ScalarKind::Int64) : each;
  };
  const auto *tuple = index.as<Tuple>();
  if (!tuple || tuple->isList || llvm::none_of(tuple->items(), isDynamicList))
    return unpacked(c, asIntegers(index));
  Values items;
  llvm::transform(tuple->items(), std::back_inserter(items), asIntegers);
  return unpacked(c, Tuple(std::move(items)));
}

std::optional<Value> applyToDynamicList(Context &c, ast::BinaryOp op,
                                        const Value &a, const Value &b) {
  if (op == ast::BinaryOp::Multiply)
    refuseList(c, "cannot be repeated");
  if (op != ast::BinaryOp::Add || !isList(a) || !isList(b))
    return std::nullopt;
  Value sum = makeDynamicList(c, {{}, {0}});
  extendList(c, sum, a);
  extendList(c, sum, b);
  return sum;
}

Value listContains(Context &c, const Value &list, const Value &item) {
  Columns items = listColumns(c, list);
  if (items.type.kind == Kind::Unknown)
    return Host::boolean(0);
  if (items.type.kind != Kind::Scalar || items.type.types.size() > 1 ||
      !isSingle(item) || c.builder.inElementCode())
    refuseList(c, "can be searched only for a number, among those of one type");
  // A Python float meets a narrower one in that one's type.
  Type own = items.type.types[0], other = typeOf(item).value();
  Array numbers =
      own.weak && isFloat(own.dtype.scalar())
          ? toArray(c, items.arrays[0], resultType(c, {own, other}).dtype)
          : items.arrays[0];
  return truthOf(c, c.call("any", {c.call("equal", {numbers, item})}));
}

std::optional<Value> callOnDynamicList(Context &c, std::string_view builtin,
                                       Arguments &arguments) {
  Values &given = arguments.positional;
  if (given.empty() || !isDynamicList(given[0]))
    return std::nullopt;
  llvm::StringRef name = llvm::StringRef(builtin).split(' ').first;
  auto is = [&](llvm::StringRef wanted, size_t count) {
    return name == wanted && given.size() == count &&
           arguments.keywords.empty();
  };
  if (is("list.append()", 2) || is("list.extend()", 2)) {
    (name == "list.append()" ? appendItem : extendList)(c, given[0], given[1]);
    return None{};
  }
  if (is("list.pop()", 1))
    return popItem(c, given[0]);
  if (is("builtins.list", 1) || is("list.copy()", 1))
    return copyOfList(c, given[0]);
  if (name == "list.append()" || name == "list.extend()" ||
      name == "list.copy()")
    refuseList(c, "cannot take this call of " + name.drop_front(5).str());
  if (!c.builder.inElementCode() &&
      llvm::is_contained({"stack", "concatenate", "concat", "vstack", "hstack",
                          "column_stack", "dstack"},
                         name))
    return joinItems(c, name, arguments);
  if (const Value *dtype = argumentOf(arguments, 1, "dtype");
      (name == "array" || name == "asarray") && dtype && !dtype->is<None>())
    given[0] = toArrayOf(c, given[0], toDType(c, *dtype));
  return std::nullopt;
}

} // namespace arrjit::frontend
