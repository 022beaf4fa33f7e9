// Makes a store through one name reach the others that would share its memory
// in Python. Where only the run could tell whether it does, the others can no
// longer be read.

#ifndef ARRJIT_LIB_FRONTEND_INTERPRETER_ALIASES_H
#define ARRJIT_LIB_FRONTEND_INTERPRETER_ALIASES_H

#include "Core/Identity.h"
#include "Interpreter.h"

namespace arrjit::frontend {

/// A store has made `changed` of `old`. Updates the variables of the scope and
/// of its callers, but for what the store itself assigns in `root`.
void storeThroughAliases(Scope &scope, const Value &old, const Value &changed,
                         const std::string &root);
/// Element code has stored into a whole array, so what may be a part of it, but
/// is held as its values, can no longer be read.
void storeIntoArray(Scope &scope, const Value &array, const std::string &root);

/// An iterator can be used once, so this makes its names unreadable.
void endIterator(Scope &scope, const Iterator &iterator);

/// Gives each variable of a scope the memory of its value on any path. Two may
/// then share memory if they do on some path. Returns whether more of them do,
/// or less surely, than on the first.
bool joinAliases(Scope &scope, const std::vector<const Variables *> &paths);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_INTERPRETER_ALIASES_H
