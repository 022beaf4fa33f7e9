// What a routine is given.

#ifndef ARRJIT_RUNTIME_LIBRARY_ROUTINECALL_H
#define ARRJIT_RUNTIME_LIBRARY_ROUTINECALL_H

#include "../CPU/ThreadPool.h"

#include "arrjit/Runtime/Supervisor.h"

namespace arrjit::runtime {

/// A plan::LibraryCall with its values worked out. A routine may throw Error.
struct RoutineCall {
  /// In the host's memory.
  std::span<char *const> arrays;
  std::span<const DType> dtypes;
  std::span<const int64_t> sizes;
  Supervisor &supervisor;
  /// Gives memory that counts toward the call's limit.
  std::function<Allocation(int64_t bytes)> allocate;

  /// Shares [0, units) among the threads, as calls of `work(begin, end)`, and
  /// throws if the call must stop. `grain` units are worth a task, and should
  /// take at most a few milliseconds.
  template <typename Work>
  void inParallel(int64_t units, int64_t grain, Work work) const {
    auto kernel = [](const int64_t *words, int64_t begin, int64_t end) {
      (*reinterpret_cast<Work *>(*words))(begin, end);
    };
    auto word = reinterpret_cast<int64_t>(&work);
    runInParallel(kernel, {{}, {&word, 1}, units, grain, nullptr, supervisor});
    supervisor.throwIfStopped();
  }
};

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_LIBRARY_ROUTINECALL_H
