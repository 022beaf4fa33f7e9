// A value that is None on some paths. It is passed on as it is, and a test of
// it goes by the path. Any other use fails the call where it is None.

#ifndef ARRJIT_LIB_FRONTEND_CORE_OPTIONALS_H
#define ARRJIT_LIB_FRONTEND_CORE_OPTIONALS_H

#include "Context.h"

namespace arrjit::frontend {

struct Optional {
  /// Any other value is one that always or never is None.
  static Optional of(const Value &value);
  Value value() const;

  Expr isNone;
  /// Anything, where it is None.
  Value otherwise;
};

bool isOptional(const Value &value);
/// What it is if it is not None. The same for a tuple's items.
Value unwrapped(Context &c, const Value &value,
                ErrorKind kind = ErrorKind::Type);
/// Runs `test` on whichever it is.
Value testOptional(Context &c, const Value &value,
                   const std::function<Value(const Value &)> &test);
Value compareOptional(Context &c, ast::CompareOp op, const Value &a,
                      const Value &b);
/// For a result, of which each variant has one type: None or not, as is
/// predicted. The same for a tuple's items.
Value resolved(Context &c, const Value &result);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_OPTIONALS_H
