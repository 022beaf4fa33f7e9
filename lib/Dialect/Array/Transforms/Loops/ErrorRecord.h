// The errors of a lifted nest. Each check and fault becomes a `kernel.report`,
// ranked by when the loops would have reached it, and the host then raises the
// first.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_ERRORRECORD_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_ERRORRECORD_H

#include "Building.h"
#include "arrjit/Dialect/Kernel/IR/Record.h"

namespace arrjit::array::loops {

class ErrorRecord {
public:
  /// Its buffer stands just before `place` for now.
  ErrorRecord(Operation *place, VariablePool &pool);

  using Evaluate = llvm::function_ref<Value(const Expr &)>;
  /// Writes the report of a check or a fault, as the first of its iteration.
  kernel::ReportOp report(ImplicitLocOpBuilder &at, CheckOp check,
                          Evaluate evaluate);
  kernel::ReportOp report(ImplicitLocOpBuilder &at, kernel::FaultOp fault,
                          Evaluate evaluate);

  /// Lets the `scf.while` that is being written end once an earlier iteration
  /// has failed, since Python would not have come to it.
  void addProbe(ImplicitLocOpBuilder &at);
  /// Whether the nest has an error of Python's, which a probe should heed.
  bool needsProbes() const { return mayRaise; }
  /// Whether an iteration may fail after a loop inside it that may never end.
  /// With iterations in step, a later one would hold that error up.
  bool failsAfterOpenLoop(ForOp loop) const;

  /// Ranks all the failures in a loop's body, which has no control flow, by
  /// iteration and then by step. Says whether the ranks fit.
  bool rankWithin(ForOp loop);
  /// Adds the steps that raise the first error.
  void finish(ImplicitLocOpBuilder at);

private:
  struct Message {
    std::string kind, text;
    /// Those that are not reported are the same in every iteration.
    std::vector<std::optional<Expr>> details;
    mlir::Location location;

    bool operator==(const Message &) const = default;
  };
  kernel::ReportOp add(ImplicitLocOpBuilder &at, Message message,
                       const Values &values);
  bool raisesInPython(Operation *root) const;
  void rankElements(MapOp map);
  void raiseFirst(ImplicitLocOpBuilder &at, size_t values);

  VariablePool &pool;
  kernel::RecordLayout layout;
  AllocOp record;
  std::vector<Message> messages;
  int64_t groups = 0;
  bool mayRaise;
};

} // namespace arrjit::array::loops

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_ERRORRECORD_H
