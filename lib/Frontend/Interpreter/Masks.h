// Stores such as `z[m] = z[m] ** 2 + c[m]`, in which one mask selects on both
// sides. As a `where` over the whole arrays they need no count and no copies.

#ifndef ARRJIT_LIB_FRONTEND_INTERPRETER_MASKS_H
#define ARRJIT_LIB_FRONTEND_INTERPRETER_MASKS_H

#include "Interpreter.h"

namespace arrjit::frontend {

/// Does `target = value` or `target op= value`, if it has that form. Otherwise
/// it has no effect, and gives false.
bool storeUnderMask(Interpreter &c, const ast::Expression &target,
                    std::optional<ast::BinaryOp> op,
                    const ast::Expression &value);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_INTERPRETER_MASKS_H
