// Arithmetic that the host does: on Python's scalars, and some on NumPy's.

#ifndef ARRJIT_LIB_FRONTEND_HOSTMATH_H
#define ARRJIT_LIB_FRONTEND_HOSTMATH_H

#include "Context.h"

namespace arrjit::frontend {

/// An integer literal of any size.
Host parseInteger(Context &c, const std::string &digits, unsigned radix);
bool isNegative(const llvm::APInt &big);

/// The condition that a Python integer is within the range of `kind`.
Expr fitsIn(const Host &integer, ScalarKind kind);
Expr truthOf(const Host &host);

/// A ufunc on operands that all have one real kind, if the host can do it. The
/// result is not yet rounded or wrapped to that kind.
std::optional<Expr> hostUfunc(std::string_view name, ScalarKind kind,
                              const Exprs &operands);

/// Python's operators on its own scalars, by the names of their ufuncs. Gives
/// nothing for what only the device can do.
std::optional<Host> pythonOperator(Context &c, std::string_view name,
                                   const Host &a, const Host &b);
Host pythonNegative(Context &c, const Host &a);
/// Python's int() of a float.
Host pythonTruncate(Context &c, const Expr &real);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_HOSTMATH_H
