// When a reduction may share a kernel with the row that it is broadcast along.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_ROWS_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_ROWS_H

#include "Group.h"
#include "Summary.h"

namespace arrjit::fusion {

/// Under this many elements, another launch costs more than recomputing.
constexpr int64_t fewElements = 1 << 14;

/// Whether one thread or work-group can take a whole row, and read it twice.
/// `terms` is the summary of the reduction's first input, and `rows` are the
/// group's axes that it depends on.
bool suitsRows(array::ReduceOp reduce, const Summary &terms, const Group &group,
               llvm::ArrayRef<unsigned> rows, const TargetInfo &target,
               ShapeEnvironment &env);

} // namespace arrjit::fusion

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_ROWS_H
