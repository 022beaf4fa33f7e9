// Arithmetic that the host does: on Python's scalars, and some on NumPy's.

#ifndef ARRJIT_LIB_FRONTEND_CORE_HOSTMATH_H
#define ARRJIT_LIB_FRONTEND_CORE_HOSTMATH_H

#include "Context.h"

namespace arrjit::frontend {

// Python's errors, for the host and for kernels.
extern const Message integerOverflow, floatOverflow, divisionByZero,
    negativeShift, zeroToNegative, complexPower, nanToInteger;

/// Whether a ufunc's name is that of a comparison.
bool isComparison(std::string_view name);

/// An integer literal of any size.
Host parseInteger(Context &c, const std::string &digits, unsigned radix);
bool isNegative(const llvm::APInt &big);

/// The condition that a Python integer is within the range of `kind`.
Expr fitsIn(const Host &integer, ScalarKind kind);
/// The condition that a Python integer is small enough to be a double.
Expr isExactDouble(const Host &integer);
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
/// Keeps an integer whose terms might wrap, though it does not, from being
/// taken apart by what sizes and places are computed from it.
Expr sealed(Context &c, const Expr &integer);
/// Python's int() of a float.
Host pythonTruncate(Context &c, const Expr &real);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_HOSTMATH_H
