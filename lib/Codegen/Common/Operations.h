// The operations of symbolic expressions, as code.

#ifndef ARRJIT_LIB_CODEGEN_COMMON_OPERATIONS_H
#define ARRJIT_LIB_CODEGEN_COMMON_OPERATIONS_H

#include "Common/VectorBuilder.h"
#include "arrjit/Dialect/Kernel/IR/Record.h"
#include "arrjit/Support/ExprKind.h"

namespace arrjit::codegen {

/// As ExprKind::Div, for integers of any size and width.
Value floorQuotient(VectorBuilder &builder, Value x, Value y);

/// What applyOperation() gives. The operands and the result are i64s.
Value emitOperation(VectorBuilder &builder, ExprKind op, ValueRange operands);

/// What `kernel.report` does, for one lane.
void emitReport(VectorBuilder &builder, const kernel::RecordLayout &layout,
                Value record, Value rank, ValueRange values);

/// For each lane, whether a record holds a report of a lesser rank.
Value isOvertaken(VectorBuilder &builder, const kernel::RecordLayout &layout,
                  Value record, Value rank);

/// The truncated quotients of integers of up to 32 bits, for which vectors have
/// no instruction. No divisor is 0, and no quotient overflows.
Value vectorQuotient(VectorBuilder &builder, Value x, Value y, bool isSigned);

} // namespace arrjit::codegen

#endif // ARRJIT_LIB_CODEGEN_COMMON_OPERATIONS_H
