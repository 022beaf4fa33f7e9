// Takes a scheduled program apart: kernels to a module, and the rest to a plan.

#ifndef ARRJIT_COMPILER_PLANBUILDER_H
#define ARRJIT_COMPILER_PLANBUILDER_H

#include "arrjit/Dialect/Array/IR/Array.h"
#include "arrjit/Plan/Plan.h"
#include "arrjit/Symbolic/ShapeEnvironment.h"

#include "mlir/IR/BuiltinOps.h"

namespace arrjit {

/// The module within a GPU's that has the kernels of host calls, if any.
constexpr llvm::StringLiteral hostModuleName = "host";

/// Lowers each kernel into `kernels`. The plan still lacks its code and what
/// the front end knows. It takes the guards, so `env` must learn no more.
plan::Plan buildPlan(array::ProgramOp program, mlir::ModuleOp kernels,
                     ShapeEnvironment &env, const TargetInfo &target);

} // namespace arrjit

#endif // ARRJIT_COMPILER_PLANBUILDER_H
