// What a host may ask of a formula that its users type.

#ifndef ARRJIT_LIB_FRONTEND_INTERPRETER_FORMULAS_H
#define ARRJIT_LIB_FRONTEND_INTERPRETER_FORMULAS_H

#include "Core/Context.h"

namespace arrjit::frontend {

/// Calls the entry, but refuses whatever does not treat each element of its
/// array arguments alone.
Value callElementwiseOnly(Context &c, const Value &entry, Arguments arguments);

/// Gives each result that has an out the type of that, saturating. One that no
/// such conversion suits stays as it is, for the store to take or refuse.
void convertForOuts(Context &c, Values &results,
                    const std::vector<std::optional<Array>> &outs);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_INTERPRETER_FORMULAS_H
