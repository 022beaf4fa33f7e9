#include "DynamicLists.h"
#include "Arrays.h"
#include "Identity.h"
#include "Members.h"
#include "Numbers.h"
#include "OuterLists.h"
#include "Stores.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

constexpr std::string_view dynamicName = "dynamic list";
/// Each item of a Tuple is stored by a step of its own.
constexpr size_t mostFirstItems = 256;

constexpr const char *holdsCopies =
    "cannot follow a store into an array that it holds; append a copy() of the "
    "array, or store into a copy() of the item";
constexpr const char *isInList =
    "cannot follow a change of a list that it holds";

const ListState &stateOf(Context &c, const Value &list) {
  auto found = c.lists->states.find(listNumber(list));
  if (found == c.lists->states.end())
    refuseList(c, "cannot be used beyond the loop or branch that made it");
  if (found->second.isStale)
    refuseList(c, "cannot be read here, since it may have changed under "
                  "another name; change it through one name");
  return found->second;
}

ListState &change(Context &c, unsigned number) {
  ListState &state = c.lists->states.at(number);
  state.version = ++c.lists->versions;
  return state;
}

void requireEven(Context &c, const Value &list) {
  if (isRagged(c, list))
    refuseList(c, "needs items of one length for this");
}

/// The others that may be the same object.
std::vector<unsigned> aliasesOf(Context &c, unsigned number) {
  std::vector<unsigned> aliases;
  for (unsigned other : c.lists->origins[number].aliases)
    if (c.lists->states.contains(other))
      aliases.push_back(other);
  return aliases;
}

unsigned beginChange(Context &c, const Value &list) {
  requireSteps(c);
  if (stateOf(c, list).isFrozen)
    refuseList(c, isInList);
  for (unsigned other : aliasesOf(c, listNumber(list)))
    if (!c.lists->states.at(other).isStale)
      change(c, other).isStale = true;
  return listNumber(list);
}

Columns range(const Columns &items, const Expr &start, const Expr &count) {
  return items.view({count}, {start + Expr::index(0)});
}

Expr positionIn(Context &c, const Expr &length, const Value &index) {
  if (!isSingle(index))
    c.fail(ErrorKind::Type,
           "list indices must be integers or slices, not " + describe(index));
  Expr at = toInteger(c, index);
  c.require(both(le(-length, at), lt(at, length)),
            {ErrorKind::Index, "list index out of range"});
  return c.env.guard(le(0, at)) ? at : select(lt(at, 0), at + length, at);
}

Value itemAt(Context &c, const Columns &items, const Expr &position) {
  if (items.type.kind != ItemType::Kind::Unknown)
    return items.view({}, {position}).item(c);
  // It is empty, so a check has failed. Other iterations may give it items.
  if (c.builder.inControlFlow())
    throw PathEnded();
  c.fail(ErrorKind::Index, "list index out of range");
}

} // namespace

Site siteAt(ast::Position position) {
  SourceLocation place = position.location();
  return place.file + ":" + std::to_string(place.line) + ":" +
         std::to_string(place.column);
}

void ListLessons::retreat(const Error &error) {
  if (areUsed && !failure && error.kind < ErrorKind::Cancelled) {
    failure = error;
    return;
  }
  // These are how unrolling gives up.
  bool isRefusal =
      error.kind == ErrorKind::Type || error.kind == ErrorKind::Limit;
  throw Error(failure && isRefusal ? *failure : error);
}

Value DynamicLists::add(Origin origin) {
  lessons.areUsed = true;
  origins.push_back(std::move(origin));
  return BuiltinRef{
      std::string(dynamicName),
      std::make_shared<Value>(Host::integer(std::ssize(origins) - 1))};
}

void requireSteps(Context &c) {
  if (c.builder.inElementCode())
    refuseList(c, "cannot be used in an @elementwise function; make it an "
                  "array first");
}

bool isDynamicList(const Value &value) {
  const auto *builtin = value.as<BuiltinRef>();
  return builtin && builtin->name == dynamicName;
}

unsigned listNumber(const Value &list) {
  return list.as<BuiltinRef>()->self->as<Host>()->re.immediate(0);
}

Expr listLength(Context &c, const Value &list) {
  return stateOf(c, list).length;
}

Columns listColumns(Context &c, const Value &list) {
  requireEven(c, list);
  return ownColumns(c, list);
}

Columns ownColumns(Context &c, const Value &list) {
  const ListState &state = stateOf(c, list);
  return range(state.items, 0, state.length);
}

Value makeDynamicList(Context &c, Columns items, const Site &site) {
  DynamicLists::Origin origin{site.empty() ? siteAt(c.builder.where()) : site};
  if (items.arrays.empty() && c.lists->lessons.ragged.contains(origin.site)) {
    Value rows = c.lists->add({});
    c.lists->states[listNumber(rows)] = {};
    origin.ragged = {rows};
  }
  Value list = c.lists->add(std::move(origin));
  Expr length = items.shape[0];
  c.lists->states[listNumber(list)] = {std::move(items), length};
  return list;
}

Value copyOfList(Context &c, const Value &list) {
  requireSteps(c);
  if (!isRagged(c, list))
    return makeDynamicList(c, listColumns(c, list).copy(c));
  Value made = makeDynamicList(c, {{}, {0}});
  extendList(c, made, list);
  return made;
}

//===----------------------------------------------------------------------===//
// Which lists are dynamic
//===----------------------------------------------------------------------===//

Value noteList(Context &c, const ast::Expression &expression, Value value) {
  const auto *list = value.as<Tuple>();
  if (!c.lists || !list || !list->isList || c.builder.inElementCode() ||
      c.builder.caller || isOuterList(value) ||
      c.lists->sites.contains(list->serial))
    return value;
  const auto *call = expression.as<ast::Call>();
  const auto *name = call ? call->callee->as<ast::Name>() : nullptr;
  const auto *access = expression.as<ast::Subscript>();
  bool isNew = (access && access->index->as<ast::Slice>()) ||
               expression.as<ast::Sequence>() || expression.as<ast::Binary>() ||
               expression.as<ast::Comprehension>() ||
               (name && name->id == "list");
  return isNew ? noteList(c, siteAt(expression.position), *list) : value;
}

Value noteList(Context &c, const Site &site, const Tuple &list) {
  if (!c.lists->lessons.dynamic.contains(site)) {
    c.lists->sites[list.serial] = {site};
    return list;
  }
  Value made = makeDynamicList(c, {{}, {0}}, site);
  extendList(c, made, list);
  return made;
}

void noteJoinedList(Context &c, const Tuple &list,
                    const std::vector<uint64_t> &serials) {
  std::set<Site> sites;
  for (uint64_t serial : serials) {
    if (!c.lists || !c.lists->sites.contains(serial))
      return;
    sites.merge(std::set(c.lists->sites.at(serial)));
  }
  c.lists->sites[list.serial] = std::move(sites);
}

void askForDynamic(Context &c, const Values &lists) {
  if (!c.lists || c.builder.inElementCode())
    return;
  std::vector<Site> wanted;
  for (const Value &value : lists) {
    if (isDynamicList(value))
      continue;
    const auto *list = value.as<Tuple>();
    if (!list || !list->isList || !c.lists->sites.contains(list->serial))
      return;
    llvm::append_range(wanted, c.lists->sites.at(list->serial));
  }
  if (wanted.empty())
    return;
  c.lists->lessons.dynamic.insert(wanted.begin(), wanted.end());
  throw ListLessons::Retype();
}

void noteListChange(Context &c, const Tuple &list) {
  if (c.lists && c.lists->frozen.contains(list.serial))
    refuseList(c, isInList);
  if (list.serial < c.firstOwnList)
    askForDynamic(c, {list});
}

//===----------------------------------------------------------------------===//
// Items
//===----------------------------------------------------------------------===//

void reserve(Context &c, unsigned list, const ItemType &type,
             const Expr &count) {
  const ListState old = c.lists->states.at(list);
  bool isFirst = old.items.arrays.empty();
  if (ItemType(old.items.type).add(c, type) && !isFirst)
    change(c, list).items = old.items.as(c, type);
  // Doubling keeps the copies in proportion to the items.
  auto grow = [&]() -> Value {
    Columns grown = Columns::allocated(c, type, max(count, 2 * old.capacity()));
    ListState &state = change(c, list);
    if (!isFirst && !old.length.is(0))
      range(grown, 0, old.length).store(c, range(state.items, 0, old.length));
    state.items = grown;
    return None{};
  };
  Expr isFull = lt(old.capacity(), count);
  if (old.isReserved && !isFirst)
    return;
  std::optional<bool> known = c.env.decide(isFull);
  if (isFirst || known.value_or(old.capacity().constant().has_value()))
    grow();
  else if (!known)
    c.chooseSteps(isFull, grow, [] { return None{}; });
}

void addItems(Context &c, const Value &list, const Columns &more) {
  unsigned number = beginChange(c, list);
  ListState old = stateOf(c, list);
  ItemType type = old.items.type;
  noteLengths(c, number, type, more.type);
  type.add(c, more.type);
  Expr count = product(more.shape);
  reserve(c, number, type, old.length + count);
  ListState &state = change(c, number);
  state.length = old.length + count;
  if (old.added)
    state.added = *old.added + count;
  Columns place = more.shape.empty() ? state.items.view({}, {old.length})
                                     : range(state.items, old.length, count);
  place.store(c, more.as(c, type));
}

void appendItem(Context &c, const Value &list, const Value &item) {
  requireSteps(c);
  if (isRagged(c, list))
    return addItems(c, list, Columns::of(c, addRows(c, list, item)));
  if (isList(item) && !c.env.guard(lt(0, lengthOf(c, item))))
    askForRagged(c, listNumber(list));
  addItems(c, list, Columns::of(c, item));
}

void extendList(Context &c, const Value &list, const Value &items) {
  requireSteps(c);
  Value given = items.is<Tuple>() || isDynamicList(items)
                    ? items
                    : c.call("builtins.list", {items});
  if (isDynamicList(given)) {
    if (isRagged(c, given))
      askForRagged(c, listNumber(list));
    if (isRagged(c, list)) {
      Arguments oneByOne{{list, given}};
      c.callOnIterable("list.extend()", oneByOne);
    } else if (Columns more = listColumns(c, given); !more.arrays.empty()) {
      addItems(c, list, more.copy(c));
    }
    return;
  }
  Values each = toItems(c, given);
  if (each.size() > 1 && !isRagged(c, list) && !isList(each[0]) &&
      llvm::all_of(each,
                   [&](const Value &item) { return identical(item, each[0]); }))
    return addItems(c, list,
                    Columns::of(c, each[0]).view({std::ssize(each)}, {}));
  if (each.size() > mostFirstItems)
    refuseList(c, "takes at most " + std::to_string(mostFirstItems) +
                      " items from a list whose length is");
  for (const Value &item : each)
    appendItem(c, list, item);
}

Value popItem(Context &c, const Value &list) {
  unsigned number = beginChange(c, list);
  Columns items = listColumns(c, list);
  c.require(lt(0, items.shape[0]), {ErrorKind::Index, "pop from empty list"});
  Value item = itemAt(c, items, items.shape[0] - 1);
  change(c, number).length = items.shape[0] - 1;
  return item;
}

Value listItem(Context &c, const Value &list, const Value &index) {
  requireSteps(c);
  if (const auto *slice = index.as<Slice>(); !slice || slice->isRange) {
    Value item = itemAt(c, ownColumns(c, list),
                        positionIn(c, listLength(c, list), index));
    return isRagged(c, list) ? rowsAt(c, list, item) : item;
  }
  Columns items = listColumns(c, list);
  for (Array &array : items.arrays) {
    array = toArray(c, c.itemAt(array, index));
    items.shape[0] = array.shape[0];
  }
  return makeDynamicList(c, items.copy(c));
}

void storeListItem(Context &c, const Value &list, const Value &index,
                   const Value &item) {
  unsigned number = beginChange(c, list);
  requireEven(c, list);
  if (index.is<Slice>())
    refuseList(c, "cannot be assigned a slice");
  Expr length = stateOf(c, list).length,
       position = positionIn(c, length, index);
  Columns given = Columns::of(c, item), items = stateOf(c, list).items;
  ItemType type = items.type;
  if (type.add(c, given.type))
    change(c, number).items = items = items.as(c, type);
  items.view({}, {position}).store(c, given.as(c, type));
}

//===----------------------------------------------------------------------===//
// What Python's lists would share
//===----------------------------------------------------------------------===//

void freezeList(Context &c, const Value &list) {
  if (!isDynamicList(list)) {
    if (std::optional<Identity> identity = identityOf(list))
      c.lists->frozen.merge(memoriesOf(*identity));
    c.lists->frozen.insert(list.as<Tuple>()->serial);
    return;
  }
  std::vector<unsigned> numbers = aliasesOf(c, listNumber(list));
  numbers.push_back(listNumber(list));
  for (unsigned number : numbers)
    if (!c.lists->states.at(number).isFrozen)
      change(c, number).isFrozen = true;
}

void holdArray(Context &c, const Array &array) {
  markPoint(c.builder, c.lists->held.size());
  c.lists->held.push_back(array.storage);
  if (!array.storage->buffer)
    c.lists->heldValues.insert(array.storage.get());
}

void requireUnheld(Context &c, const Storage *storage) {
  if (c.lists && c.lists->heldValues.contains(storage))
    refuseList(c, holdsCopies);
}

void checkHeldArrays(Context &c) {
  if (!c.lists || c.lists->held.empty())
    return;
  if (std::optional<SourceLocation> store =
          findStoreAfterPoints(c.builder, c.env, [&](size_t number) {
            return c.lists->held[number]->buffer;
          }))
    throw Error(ErrorKind::Type,
                std::string("a list whose length is not a constant ") +
                    holdsCopies,
                *store);
}

} // namespace arrjit::frontend
