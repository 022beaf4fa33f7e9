// A loop's small kernels take less time to run than to launch, so a GPU's
// driver is given those of several passes at once.

#ifndef ARRJIT_RUNTIME_LAUNCHBATCH_H
#define ARRJIT_RUNTIME_LAUNCHBATCH_H

#include "arrjit/Runtime/Device.h"

namespace arrjit::runtime {

/// Holds launches back, so flush() must come before any other use of the stream
/// or of their memory. Like calls are cut into the same batches.
class LaunchBatch {
public:
  explicit LaunchBatch(Code &code) : code(code) {}

  void add(const Dispatch &dispatch);
  void endPass();
  /// It is empty afterwards, even if it throws.
  void flush();

private:
  Code &code;
  /// Their words wait in `words`, one launch's after another's.
  std::vector<Dispatch> pending;
  std::vector<int64_t> words;
  unsigned passes = 0;
};

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_LAUNCHBATCH_H
