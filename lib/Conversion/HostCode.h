// The host's operations, for a kernel that has taken over the host's loop.

#ifndef ARRJIT_LIB_CONVERSION_HOSTCODE_H
#define ARRJIT_LIB_CONVERSION_HOSTCODE_H

#include "Code.h"
#include "arrjit/Support/ExprKind.h"

namespace arrjit::lowering {

/// As ExprKind::Div, for integers of any size and width.
Value floorQuotient(Code &code, Value x, Value y);

/// What applyOperation() gives. The operands and the result are i64s.
Value emitOperation(Code &code, ExprKind op, ValueRange operands);

} // namespace arrjit::lowering

#endif // ARRJIT_LIB_CONVERSION_HOSTCODE_H
