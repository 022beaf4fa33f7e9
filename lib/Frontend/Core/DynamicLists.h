// Lists whose length only the run can tell.
//
// Such a list's Value is only its number. Its items are in growing columns,
// whose state is kept apart and joined where paths meet, so every name of the
// list sees a change. It counts as a packed list: see OuterLists.h.
//
// A list starts as a Tuple, unless a long comprehension makes it. If it then
// changes under a run-time loop or branch, typing starts again, and the
// expression that made it makes a dynamic one. If that typing fails, a last one
// has no dynamic lists, and unrolls what it can.

#ifndef ARRJIT_LIB_FRONTEND_CORE_DYNAMICLISTS_H
#define ARRJIT_LIB_FRONTEND_CORE_DYNAMICLISTS_H

#include "Columns.h"

#include <map>
#include <set>

namespace arrjit::frontend {

/// Names the place in the text that makes a list.
using Site = std::string;
Site siteAt(ast::Position position);

/// What outlasts one typing of a program.
struct ListLessons {
  /// Thrown when a site has been added.
  struct Retype {};

  /// Returns if typing should start again with no dynamic lists, and otherwise
  /// throws the error that tells more.
  void retreat(const Error &error);

  std::set<Site> dynamic, ragged;
  /// Whether any typing has had a dynamic list, or a comprehension as a loop.
  bool areUsed = false;
  /// Why they are now done without.
  std::optional<Error> failure;
};

/// A dynamic list on one path.
struct ListState {
  const Expr &capacity() const { return items.shape[0]; }

  /// Each column is the whole of a dense storage.
  Columns items{{}, {0}};
  Expr length;
  /// A bound on the items added since the top of the innermost loop.
  std::optional<Expr> added = 0;
  /// Whether a loop around has made room for those.
  bool isReserved = false;
  /// Whether another list has a copy of it, so that it must not change.
  bool isFrozen = false;
  /// Whether it may have changed under another number, and cannot be read.
  bool isStale = false;
  /// Differs after each change.
  unsigned version = 0;
};

using ListStates = std::map<unsigned, ListState>;

struct DynamicLists {
  /// See RaggedLists.cpp.
  struct Ragged {
    Value rows;
    /// Or else arrays.
    std::optional<bool> holdsLists;
  };
  /// What holds of a list on every path.
  struct Origin {
    /// Empty for one that is made where paths meet.
    Site site;
    /// The lists that may be the same object.
    std::set<unsigned> aliases;
    std::optional<Ragged> ragged;
  };

  explicit DynamicLists(ListLessons &lessons) : lessons(lessons) {}

  /// Numbers a new list, which still needs a state.
  Value add(Origin origin);

  ListLessons &lessons;
  ListStates states;
  std::vector<Origin> origins;
  unsigned versions = 0;
  /// By their serials, of lists that are Tuples.
  std::map<uint64_t, std::set<Site>> sites;
  std::set<uint64_t> frozen;
  /// What Python's lists would share with the arrays that were put in or taken
  /// out, in order, and those of them that were not in memory then.
  std::vector<std::shared_ptr<Storage>> held;
  std::set<const Storage *> heldValues;
  /// The functions that stand for comprehensions. See Comprehensions.cpp.
  ast::Arena arena;
  std::map<std::pair<const ast::Comprehension *, int>, const ast::Function *>
      functions;
};

/// Refuses element code.
void requireSteps(Context &c);
bool isDynamicList(const Value &value);
unsigned listNumber(const Value &list);
Expr listLength(Context &c, const Value &list);
/// Its items as they are now, along one axis. It refuses a ragged list.
Columns listColumns(Context &c, const Value &list);
Columns ownColumns(Context &c, const Value &list);
/// The list takes the columns as its own. Its site is here, unless one is
/// given.
Value makeDynamicList(Context &c, Columns items, const Site &site = "");
Value copyOfList(Context &c, const Value &list);

/// To be given each expression's value. Makes a list dynamic if its site is.
Value noteList(Context &c, const ast::Expression &expression, Value value);
Value noteList(Context &c, const Site &site, const Tuple &list);
/// A list that is a Tuple is one of those with these serials, by the path.
void noteJoinedList(Context &c, const Tuple &list,
                    const std::vector<uint64_t> &serials);
/// Starts typing again if that would make all of these lists dynamic.
void askForDynamic(Context &c, const Values &lists);
/// To be called before a list that is a Tuple changes.
void noteListChange(Context &c, const Tuple &list);

/// Gives a list room for `count` items of this type, which has had its own
/// added.
void reserve(Context &c, unsigned list, const ItemType &type,
             const Expr &count);
/// `more` is one item, or has one axis.
void addItems(Context &c, const Value &list, const Columns &more);
void appendItem(Context &c, const Value &list, const Value &item);
/// Takes any iterable.
void extendList(Context &c, const Value &list, const Value &items);
Value popItem(Context &c, const Value &list);
/// By an integer or a slice.
Value listItem(Context &c, const Value &list, const Value &index);
void storeListItem(Context &c, const Value &list, const Value &index,
                   const Value &item);

// Columns hold copies, where Python's lists share. These refuse a later change
// of what was copied.
void freezeList(Context &c, const Value &list);
void holdArray(Context &c, const Array &array);
void requireUnheld(Context &c, const Storage *storage);
/// To be called when the program has been typed.
void checkHeldArrays(Context &c);

// RaggedLists.cpp

bool isRagged(Context &c, const Value &list);
/// Starts typing again if that would make the list ragged.
void askForRagged(Context &c, unsigned list);
/// The same, if items of these two types may differ in length.
void noteLengths(Context &c, unsigned list, const ItemType &a,
                 const ItemType &b);
/// Adds an item's rows, and gives the place where they are.
Value addRows(Context &c, const Value &list, const Value &item);
/// The item whose rows are there.
Value rowsAt(Context &c, const Value &list, const Value &place);
/// The rows of all its items, end to end.
Columns rowColumns(Context &c, const Value &list);
/// Its arrays, joined along their first axis. Nothing if it has none.
std::optional<Array> allRows(Context &c, const Value &list);
/// The items of any dynamic list, which must prove to have one length.
Columns evenColumns(Context &c, const Value &list);

// ListFunctions.cpp

/// What NumPy makes of it: an array, or the empty list.
Value unpackList(Context &c, const Value &list);
/// Like unpacked(), for a subscript, in which an empty list has integers.
Value unpackedIndex(Context &c, const Value &index);
/// `+` of two lists, or `*` by what must be an integer.
std::optional<Value> applyToDynamicList(Context &c, ast::BinaryOp op,
                                        const Value &a, const Value &b);
Value listContains(Context &c, const Value &list, const Value &item);
/// Gives the result of a built-in that takes a dynamic list as a whole.
std::optional<Value> callOnDynamicList(Context &c, std::string_view builtin,
                                       Arguments &arguments);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_DYNAMICLISTS_H
