// A dynamic list of arrays or lists that differ in length. Their rows lie end
// to end in a second, hidden list, and its own items are where each starts and
// how long it is.

#include "Arrays.h"
#include "DynamicLists.h"
#include "Numbers.h"
#include "OuterLists.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

using Kind = ItemType::Kind;

DynamicLists::Ragged &raggedOf(Context &c, const Value &list) {
  return c.lists->origins[listNumber(list)].ragged.value();
}

/// The type of an item that has so many of these rows.
ItemType typeOfItem(const DynamicLists::Ragged &ragged, const ItemType &row,
                    const Expr &length) {
  if (ragged.holdsLists == true)
    return {.kind = Kind::Dynamic, .shape = {length}, .parts = {row}};
  ItemType type = row;
  type.kind = Kind::Array;
  type.shape.insert(type.shape.begin(), length);
  return type;
}

Columns rowsOf(Context &c, const Value &item) {
  if (isList(item)) {
    Value rows = item;
    if (!isDynamicList(item))
      extendList(c, rows = makeDynamicList(c, {{}, {0}}), item);
    if (!isOuterList(item))
      freezeList(c, item);
    return listColumns(c, rows);
  }
  if (!item.is<Array>() || isSingle(item) || item.as<Array>()->dtype.isRecord())
    refuseList(c, "cannot hold both arrays and " + describe(item));
  Columns rows = Columns::of(c, item);
  rows.shape = {rows.type.shape[0]};
  rows.type.shape.erase(rows.type.shape.begin());
  if (rows.type.shape.empty())
    rows.type.kind = Kind::Scalar;
  return rows;
}

} // namespace

bool isRagged(Context &c, const Value &list) {
  return isDynamicList(list) && c.lists->origins[listNumber(list)].ragged;
}

void askForRagged(Context &c, unsigned list) {
  const Site &site = c.lists->origins[list].site;
  if (!site.empty() && c.lists->lessons.ragged.insert(site).second)
    throw ListLessons::Retype();
}

void noteLengths(Context &c, unsigned list, const ItemType &a,
                 const ItemType &b) {
  auto lengthOf = [](const ItemType &type) -> std::optional<Expr> {
    if (type.kind == Kind::Fixed && type.isList)
      return std::ssize(type.parts);
    return type.shape.empty() ? std::nullopt : std::optional(type.shape[0]);
  };
  std::optional<Expr> x = lengthOf(a), y = lengthOf(b);
  if (x && y && (a.kind != b.kind || !c.env.guard(eq(*x, *y))))
    askForRagged(c, list);
}

Value addRows(Context &c, const Value &list, const Value &item) {
  Columns rows = rowsOf(c, item);
  DynamicLists::Ragged &ragged = raggedOf(c, list);
  if (std::exchange(ragged.holdsLists, isList(item)) == !isList(item))
    refuseList(c, "cannot hold both arrays and lists");
  Value hidden = ragged.rows;
  Expr start = listLength(c, hidden);
  if (rows.type.kind != Kind::Unknown)
    addItems(c, hidden, rows);
  if (!isList(item) && listColumns(c, hidden).type.types.size() > 1)
    refuseList(c, "needs one dtype for arrays that differ in length");
  return integerTuple({start, rows.shape[0]});
}

Value rowsAt(Context &c, const Value &list, const Value &place) {
  Exprs words = toIntegers(c, place);
  Expr length = max(words[1], 0);
  DynamicLists::Ragged ragged = raggedOf(c, list);
  Columns rows =
      listColumns(c, ragged.rows).view({length}, {words[0] + Expr::index(0)});
  return Columns{typeOfItem(ragged, rows.type, length), {}, rows.arrays}.item(
      c);
}

Columns rowColumns(Context &c, const Value &list) {
  return listColumns(c, raggedOf(c, list).rows);
}

std::optional<Array> allRows(Context &c, const Value &list) {
  DynamicLists::Ragged ragged = raggedOf(c, list);
  if (ragged.holdsLists != false)
    return std::nullopt;
  Columns rows = listColumns(c, ragged.rows);
  if (rows.type.types.size() != 1)
    return std::nullopt;
  Array all = copy(c, rows.arrays[0]);
  if (rows.type.isReordered)
    all.storage->orderIs = OrderIs::Guessed;
  return all;
}

Columns evenColumns(Context &c, const Value &list) {
  if (!isRagged(c, list))
    return listColumns(c, list);
  Columns places = ownColumns(c, list);
  if (places.type.kind == Kind::Unknown)
    return places;
  DynamicLists::Ragged ragged = raggedOf(c, list);
  Columns rows = listColumns(c, ragged.rows);
  Expr count = places.shape[0], length = floorDiv(rows.shape[0], max(count, 1));
  Value areEven = c.call(
      "all", {c.call("equal", {places.arrays[1], Host::integer(length)})});
  c.require(
      c.fetch(toArray(c, areEven), 1),
      {ErrorKind::Value,
       "the list has an inhomogeneous shape: its items differ in length"});
  if (ragged.holdsLists == true) {
    Message isEmpty{ErrorKind::NotImplemented,
                    "a long list of empty lists cannot become an array"};
    c.require(either(eq(count, 0), lt(0, length)), isEmpty);
    if (rows.type.kind == Kind::Unknown)
      return {{}, {0}};
  }
  Columns even =
      rows.view({count, length}, {length * Expr::index(0) + Expr::index(1)});
  return {typeOfItem(ragged, rows.type, length), {count}, even.arrays};
}

} // namespace arrjit::frontend
