// Fusion computes only the elements that are used. Python computes them all,
// and so raises the errors of the others too.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_CHECKS_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_CHECKS_H

#include "arrjit/Dialect/Array/IR/Array.h"
#include "arrjit/Symbolic/ShapeEnvironment.h"

namespace arrjit::fusion {

/// After each map that can fail and may have unused elements, adds a copy that
/// has no results and runs for its faults and reports alone. One with a counted
/// loop is stored instead, as is one that would report too late.
void keepChecks(mlir::Block &block, ShapeEnvironment &env);

} // namespace arrjit::fusion

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_CHECKS_H
