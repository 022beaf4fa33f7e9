// Python's operators, on any values.

#ifndef ARRJIT_LIB_FRONTEND_CORE_OPERATORS_H
#define ARRJIT_LIB_FRONTEND_CORE_OPERATORS_H

#include "Context.h"

namespace arrjit::frontend {

/// The name of the built-in behind an operator.
std::string_view builtinFor(ast::BinaryOp op);

Value applyOperator(Context &c, ast::UnaryOp op, const Value &a);
Value applyOperator(Context &c, ast::BinaryOp op, const Value &a,
                    const Value &b);
Value applyOperator(Context &c, ast::CompareOp op, const Value &a,
                    const Value &b);

/// Python's bool(), as a Host, an Element or an Array of rank 0.
Value truthOf(Context &c, const Value &value);
/// The value of a truth that is the same in every call.
std::optional<bool> knownTruth(const Value &truth);
/// The operator whose ufunc has that name.
Value applyOperator(Context &c, std::string_view name, const Values &operands);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_OPERATORS_H
