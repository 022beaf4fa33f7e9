// The accumulators of a strip of columns, which wait on a CPU's stack while the
// other columns catch up.

#ifndef ARRJIT_LIB_CONVERSION_COLUMNFOLDS_H
#define ARRJIT_LIB_CONVERSION_COLUMNFOLDS_H

#include "Folds.h"

namespace arrjit::lowering {

class ColumnFolds {
public:
  explicit ColumnFolds(Body &body);

  Expr stripLength() const;
  /// Writes the grid's code up to `loop`, whose earlier loops must be done, and
  /// keeps what `use` makes of its state. With no `use`, the state starts anew.
  /// `from` is the strip's first column.
  void visit(kernel::LoopOp loop, const Frame &lanes, Value from,
             llvm::function_ref<void(Folds &)> use = nullptr);

private:
  Body &body;
  Code &code;
  /// The most columns in a strip.
  int64_t strip;
  Value stack;
};

} // namespace arrjit::lowering

#endif // ARRJIT_LIB_CONVERSION_COLUMNFOLDS_H
