// Types as values: their names, and calls of them.

#ifndef ARRJIT_LIB_FRONTEND_CORE_CONSTRUCTORS_H
#define ARRJIT_LIB_FRONTEND_CORE_CONSTRUCTORS_H

#include "Context.h"

namespace arrjit::frontend {

/// Python's bool, int, float or complex.
std::optional<Type> pythonType(std::string_view name);
/// Behind `np.` and in a string, "uint" is NumPy's, and otherwise OpenCL's.
std::optional<Type> findType(Context &c, std::string_view name, bool numpy);

/// `float32(x)`, `int(x)`, `uchar4(r, g, b, a)`, or a record from its fields.
Value callType(Context &c, const Type &type, Arguments arguments);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_CONSTRUCTORS_H
