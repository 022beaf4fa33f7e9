// What a loop over a generator shares with the statements inside that.

#ifndef ARRJIT_LIB_FRONTEND_INTERPRETER_GENERATORS_H
#define ARRJIT_LIB_FRONTEND_INTERPRETER_GENERATORS_H

#include "Interpreter.h"

namespace arrjit::frontend {

/// Thrown from a `yield` when the loop that takes the items ends early.
struct GeneratorLeft {};

/// Makes items before their turn. Refuses that if it stores, or calls the host.
void runAhead(Interpreter &c, const std::function<void()> &make);
/// A list of its items, for what would take each before the next is made.
Value itemsAhead(Context &c, const Value &generator);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_INTERPRETER_GENERATORS_H
