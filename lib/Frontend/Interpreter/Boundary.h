// Where a program meets its caller: arguments in, and results out.

#ifndef ARRJIT_LIB_FRONTEND_INTERPRETER_BOUNDARY_H
#define ARRJIT_LIB_FRONTEND_INTERPRETER_BOUNDARY_H

#include "Interpreter.h"

#include "arrjit/Plan/Plan.h"

namespace arrjit::frontend {

/// Specialises on the classes of its extents and strides in the sample call.
/// With no sample, on what `axes` promise.
Array arrayArgument(Context &c, unsigned number, const ArgumentType &type,
                    const std::vector<Annotation::Axis> &axes,
                    const std::string &name);
/// A Python scalar, a NumPy scalar or one record.
Value scalarArgument(Context &c, unsigned number, const ArgumentType &type);

/// `outs` is empty, or has an entry for each result. Without `returnViews`,
/// each other array gets dense memory of its own.
std::vector<plan::ResultTraits>
emitResults(Context &c, const Values &results,
            const std::vector<std::optional<Array>> &outs, bool returnViews);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_INTERPRETER_BOUNDARY_H
