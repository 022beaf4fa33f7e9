// Lists, local arrays and the records of element code have no memory: a name
// holds their values. This keeps track of which would share memory in Python,
// so that a store through one reaches the others. Where only the run could tell
// whether it does, the others can no longer be read.

#ifndef ARRJIT_LIB_FRONTEND_INTERPRETER_ALIASES_H
#define ARRJIT_LIB_FRONTEND_INTERPRETER_ALIASES_H

#include "Interpreter.h"

#include <set>

namespace arrjit::frontend {

/// The memory that a value would have.
struct Identity {
  /// From the count of Tuple::count(), so that a list's is its serial.
  uint64_t memory;
  /// Where each scalar lies in it. Empty if only the run will tell.
  std::vector<unsigned> positions;
  /// The memories that it may be instead.
  std::set<uint64_t> others;
  /// Whether it may be a part of a whole array, or the host's list.
  bool mayBeOutside = false;
  /// The whole arrays that it may be a part of.
  std::set<const Storage *> arrays;
};

/// Gives a new local array or record a memory of its own.
Value identified(Value value);
/// `part` as a view of `whole`. `select` takes the same part from any Element,
/// and is missing if that depends on the run.
Value asViewOf(const Value &whole, Value part,
               const std::function<Value(const Value &)> &select);
/// `result` as a built-in's view of all of `source`, perhaps as another type.
Value asMemoryOf(const Value &source, Value result);
/// Gives the items of `list` the memories that they had in `old`.
void keepMemories(const Tuple &list, const Tuple &old);
/// Whether two lists are one. Nothing if only the run could tell.
std::optional<bool> isSameList(const Value &a, const Value &b);

/// A store has made `changed` of `old`. Updates the variables of the scope and
/// of its callers, but for what the store itself assigns in `root`.
void storeThroughAliases(Scope &scope, const Value &old, const Value &changed,
                         const std::string &root);
/// Element code has stored into a whole array, so what may be a part of it, but
/// is held as its values, can no longer be read.
void storeIntoArray(Scope &scope, const Value &array, const std::string &root);

/// An iterator can be used once, so this makes its names unreadable.
void endIterator(Scope &scope, const Iterator &iterator);

/// `value` is one of these, and has the memory of whichever it is.
Value withAliasesOf(Value value, const Value &a, const Value &b);
/// The same for all the variables of a scope, where paths meet. Two may then
/// share memory if they do on some path. Returns whether more of them do, or
/// less surely, than on the first.
bool joinAliases(Scope &scope, const std::vector<const Variables *> &paths);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_INTERPRETER_ALIASES_H
