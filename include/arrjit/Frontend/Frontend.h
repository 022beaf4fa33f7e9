// Types a program for one signature and writes it in the array dialect.

#ifndef ARRJIT_FRONTEND_FRONTEND_H
#define ARRJIT_FRONTEND_FRONTEND_H

#include "arrjit/Compiler/Compiler.h"

namespace mlir {
class ModuleOp;
} // namespace mlir

namespace arrjit {

struct EntryInfo {
  Signature signature;
  bool returnsTuple = false;
  /// One for each result.
  std::vector<plan::ResultTraits> results;
  std::vector<plan::Remark> remarks;
};

/// Appends one `array.program` to `module`. Throws Error.
///
/// Extents that turn out equal are merged by `env.unify`, too late for the
/// ops already built. The caller therefore repeats this with the same `env`
/// and a new module until `env.unified()` stops growing.
EntryInfo buildArrayProgram(const CompileRequest &request,
                            ShapeEnvironment &env, mlir::ModuleOp module);

} // namespace arrjit

#endif // ARRJIT_FRONTEND_FRONTEND_H
