#include "Columns.h"
#include "Arrays.h"
#include "DynamicLists.h"
#include "Members.h"
#include "Numbers.h"
#include "Operators.h"
#include "Unions.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

using Kind = ItemType::Kind;

constexpr ScalarKind tagKind = ScalarKind::UInt8;

bool isSame(const Type &a, const Type &b) {
  return a.dtype == b.dtype && a.weak == b.weak;
}

Value tagOf(const Type &type) {
  return Host{tagKind, false,
              2 * static_cast<int64_t>(type.dtype.scalar()) + type.weak};
}

Exprs joined(Exprs first, const Exprs &second) {
  llvm::append_range(first, second);
  return first;
}

Array repeated(Context &c, const Value &number, const DType &dtype,
               const Exprs &shape) {
  return copy(c, view(toArray(c, number, dtype), shape, {}));
}

std::string describe(const ItemType &type) {
  if (type.kind == Kind::Scalar)
    return "a number";
  if (type.kind == Kind::Array)
    return "a " + std::to_string(type.shape.size()) + "-D array";
  if (type.kind == Kind::Dynamic)
    return "a list";
  return (type.isList ? "a list of " : "a tuple of ") +
         std::to_string(type.parts.size());
}

/// Where the items of a leaf with several types have this one.
Value hasType(Context &c, const Columns &leaf, const Type &type) {
  return c.call("equal", {leaf.arrays.back(), tagOf(type)});
}

Columns columnsOfNumber(Context &c, const Value &number) {
  Columns made{{Kind::Scalar}};
  Value tag;
  for (const Case &each : casesOf(number)) {
    Type type = typeOf(each.number).value();
    type.dtype = nativeOrder(strengthen(c, type));
    made.type.types.push_back(type);
    made.arrays.push_back(toArray(c, each.number, type.dtype));
    tag = tag.is<None>() ? tagOf(type)
                         : c.call("where", {each.condition, tagOf(type), tag});
  }
  if (made.arrays.size() > 1)
    made.arrays.push_back(toArray(c, tag));
  return made;
}

void collectLeaves(const Columns &columns, std::vector<Columns> &leaves) {
  if (!columns.type.types.empty())
    leaves.push_back(columns);
  for (const Columns &part : columns.parts())
    collectLeaves(part, leaves);
}

} // namespace

void refuseList(Context &c, const std::string &reason) {
  c.fail(ErrorKind::Type, "a list whose length is not a constant " + reason);
}

bool ItemType::add(Context &c, const ItemType &other) {
  if (other.kind == Kind::Unknown)
    return false;
  if (kind == Kind::Unknown) {
    *this = other;
    return true;
  }
  if (kind != other.kind || shape.size() != other.shape.size() ||
      parts.size() != other.parts.size() || isList != other.isList ||
      fields != other.fields || tupleType != other.tupleType)
    refuseList(c, "cannot hold both " + describe(*this) + " and " +
                      describe(other));
  for (auto [own, extent] : llvm::zip(shape, other.shape))
    if (own != extent && !c.env.guard(eq(own, extent)))
      refuseList(c, "needs arrays that differ only in their first extent");
  bool changed = other.isReordered && !std::exchange(isReordered, true);
  for (const Type &type : other.types) {
    if (llvm::any_of(types, [&](const Type &own) { return isSame(own, type); }))
      continue;
    if (type.dtype.isRecord() || types.front().dtype.isRecord())
      refuseList(c, "needs records of one dtype");
    types.push_back(type);
    changed = true;
  }
  for (auto [own, part] : llvm::zip(parts, other.parts))
    changed |= own.add(c, part);
  return changed;
}

bool ItemType::hasVariablesFrom(unsigned first) const {
  auto has = [&](const auto &each) { return each.hasVariablesFrom(first); };
  return llvm::any_of(shape, has) || llvm::any_of(parts, has);
}

std::vector<std::pair<DType, Exprs>> ItemType::layout() const {
  std::vector<std::pair<DType, Exprs>> columns;
  columns.reserve(types.size() + 1);
  for (const Type &type : types)
    columns.emplace_back(type.dtype, shape);
  if (types.size() > 1)
    columns.emplace_back(tagKind, Exprs());
  for (const ItemType &part : parts)
    for (const auto &[dtype, inner] : part.layout())
      columns.emplace_back(dtype, joined(shape, inner));
  return columns;
}

Columns Columns::of(Context &c, const Value &item) {
  if (isDynamicList(item)) {
    Columns inner = listColumns(c, item);
    if (!c.env.guard(lt(0, inner.shape[0])))
      refuseList(c, "cannot hold a list that may be empty here");
    freezeList(c, item);
    return {
        {.kind = Kind::Dynamic, .shape = inner.shape, .parts = {inner.type}},
        {},
        inner.arrays};
  }
  if (const auto *tuple = item.as<Tuple>(); tuple && !tuple->items().empty()) {
    Columns made{{.kind = Kind::Fixed,
                  .isList = tuple->isList,
                  .fields = tuple->fields,
                  .tupleType = tuple->type}};
    freezeList(c, item);
    for (const Value &each : tuple->items()) {
      c.spend();
      Columns part = of(c, each);
      made.type.parts.push_back(part.type);
      llvm::append_range(made.arrays, part.arrays);
    }
    return made;
  }
  const auto *array = item.as<Array>();
  if (!typeOf(item) || isSingleRecord(item) ||
      (array && !isSingle(item) && array->dtype != nativeOrder(array->dtype)))
    refuseList(c, "cannot hold " + describe(item));
  if (!array || array->isScalar || array->weak)
    return columnsOfNumber(c, item);
  requireOneType(c, item);
  holdArray(c, *array);
  return {{.kind = Kind::Array,
           .shape = array->shape,
           .types = {{array->dtype}},
           .isReordered = array->storage->orderIs != OrderIs::Known ||
                          !llvm::is_sorted(orderLike(*array))},
          {},
          {*array}};
}

Columns Columns::allocated(Context &c, const ItemType &type,
                           const Expr &count) {
  Columns made{type, {count}};
  for (const auto &[dtype, inner] : type.layout()) {
    made.arrays.push_back(fromComponents(dtype, joined({count}, inner), {}));
    allocate(c, *made.arrays.back().storage, "it holds the items of a list");
  }
  return made;
}

Value Columns::item(Context &c) const {
  if (type.kind == Kind::Dynamic) {
    Value list = makeDynamicList(c, parts().front().copy(c));
    freezeList(c, list);
    return list;
  }
  if (type.kind == Kind::Fixed) {
    Tuple tuple({}, type.isList);
    tuple.fields = type.fields;
    tuple.type = type.tupleType;
    for (const Columns &part : parts())
      tuple.items().push_back(part.item(c));
    freezeList(c, tuple);
    return tuple;
  }
  if (type.kind == Kind::Array) {
    if (type.types.size() > 1)
      refuseList(c, "cannot give one of its arrays, since they are " +
                        type.types[0].dtype.name() + " and " +
                        type.types[1].dtype.name());
    Array array = frontend::copy(c, arrays[0]);
    if (type.isReordered)
      array.storage->orderIs = OrderIs::Guessed;
    holdArray(c, array);
    return array;
  }
  Cases cases;
  for (auto [own, column] : llvm::zip(type.types, arrays)) {
    Array number = frontend::copy(c, column);
    number.isScalar = true;
    number.weak = own.weak;
    if (type.types.size() == 1)
      return number;
    cases.push_back({weaken(hasType(c, *this, own)), number});
  }
  return unite(c, cases);
}

Columns Columns::view(const Exprs &newShape, const Exprs &map) const {
  Columns made{type, newShape};
  for (const Array &array : arrays) {
    Exprs inner(array.shape.begin() + std::ssize(shape), array.shape.end());
    made.arrays.push_back(
        frontend::view(array, joined(newShape, inner),
                       joined(map, indexRange(newShape.size(), inner.size()))));
  }
  return made;
}

std::vector<Columns> Columns::parts() const {
  std::vector<Columns> all;
  auto next = arrays.begin();
  for (const ItemType &part : type.parts) {
    auto end = next + std::ssize(part.layout());
    all.push_back(
        {part, joined(shape, type.shape), {std::exchange(next, end), end}});
  }
  return all;
}

Columns Columns::copy(Context &c) const {
  Columns made = *this;
  for (Array &array : made.arrays)
    array = frontend::copy(c, array);
  return made;
}

Columns Columns::as(Context &c, const ItemType &wider) const {
  Columns made{wider, shape};
  auto addZeros = [&](const DType &dtype, const Exprs &inner) {
    made.arrays.push_back(
        repeated(c, Host::boolean(0), dtype, joined(shape, inner)));
  };
  if (type.kind == Kind::Unknown) {
    for (const auto &[dtype, inner] : wider.layout())
      addZeros(dtype, inner);
    return made;
  }
  for (const Type &wanted : wider.types) {
    auto found = llvm::find_if(
        type.types, [&](const Type &own) { return isSame(own, wanted); });
    if (found == type.types.end())
      addZeros(wanted.dtype, wider.shape);
    else
      made.arrays.push_back(arrays[found - type.types.begin()]);
  }
  if (wider.types.size() > 1)
    made.arrays.push_back(
        type.types.size() > 1
            ? arrays.back()
            : repeated(c, tagOf(type.types[0]), tagKind, shape));
  for (auto [part, wanted] : llvm::zip(parts(), wider.parts))
    llvm::append_range(made.arrays, part.as(c, wanted).arrays);
  return made;
}

void Columns::store(Context &c, const Columns &source) const {
  // Guards have shown that the shapes are equal.
  for (auto [target, array] : llvm::zip_equal(arrays, source.copy(c).arrays))
    frontend::store(
        c, target,
        frontend::view(array, target.shape, indexRange(0, target.rank())));
}

Array Columns::typeNumbers(Context &c) const {
  Value numbers = Host::integer(0);
  for (auto [number, own] : llvm::enumerate(type.types))
    numbers =
        c.call("where", {hasType(c, *this, own),
                         Host::integer(static_cast<int64_t>(number)), numbers});
  return toArray(c, numbers);
}

/// A type that only some items have counts if any has it, which is predicted.
/// Failing that it counts anyway, as for a number with a type for each path.
DType Columns::commonDType(Context &c) const {
  std::vector<Columns> leaves;
  collectLeaves(*this, leaves);
  std::vector<Type> present;
  std::vector<std::pair<Type, const Columns *>> doubtful;
  for (const Columns &leaf : leaves)
    for (const Type &own : leaf.type.types)
      if (llvm::all_of(leaf.type.types, [&](const Type &other) {
            return other.dtype == own.dtype;
          }))
        present.push_back({own.dtype});
      else
        doubtful.emplace_back(own, &leaf);
  std::ranges::sort(doubtful, [](const auto &a, const auto &b) {
    return a.first.dtype.scalar() > b.first.dtype.scalar();
  });
  for (const auto &each : doubtful) {
    std::vector<Type> more = present;
    more.push_back({each.first.dtype});
    auto isPresent = [&] {
      Value any = c.call("any", {hasType(c, *each.second, each.first)});
      return c.fetch(toArray(c, any), 1);
    };
    bool isCertain = present.empty() ? &each == &doubtful.back()
                                     : resultType(c, more).dtype ==
                                           resultType(c, present).dtype;
    if (isCertain || c.speculation.predict(c, isPresent) != false)
      present = more;
  }
  return resultType(c, present).dtype;
}

Array Columns::stacked(Context &c, const DType &dtype) const {
  Values each;
  for (const Columns &part : parts())
    each.emplace_back(part.stacked(c, dtype));
  if (type.kind == Kind::Dynamic)
    return *each[0].as<Array>();
  if (type.kind == Kind::Fixed)
    return frontend::copy(
        c, toArray(c, c.call("stack", {Tuple(std::move(each)),
                                       Host::integer(std::ssize(shape))})));
  Array all = toArray(c, arrays[0], dtype);
  for (size_t k = 1; k < type.types.size(); ++k) {
    Array where = frontend::view(toArray(c, hasType(c, *this, type.types[k])),
                                 all.shape, indexRange(0, shape.size()));
    all =
        toArray(c, c.call("where", {where, toArray(c, arrays[k], dtype), all}));
  }
  return frontend::copy(c, all);
}

} // namespace arrjit::frontend
