// Memory for the one element behind a C function's `T *p`, where the function
// may in fact expect an array. Inaccessible pages follow the element, so a
// correct function pays nothing. An access to them is noted and then allowed,
// so that the function finishes normally, and harms nothing of the process's.

#ifndef ARRJIT_RUNTIME_GUARDEDMEMORY_H
#define ARRJIT_RUNTIME_GUARDEDMEMORY_H

#include <atomic>
#include <cstdint>

namespace arrjit::runtime {

/// Generated code uses these three words, which are part of the kernel ABI.
struct Guard {
  /// The element ends here. Null if memory is out.
  char *end = nullptr;
  /// Before each call, a kernel stores a nonzero number for the function.
  std::atomic<int64_t> callee = 0;
  /// Zero, or what `callee` was at the first access from `end` on.
  std::atomic<int64_t> culprit = 0;

  /// The room before `end`.
  static constexpr int64_t elementBytes = 1 << 20;
};

/// `arrjit_acquire_guard`. The process has a handler for memory faults only
/// while some guard is held.
Guard *acquireGuard() noexcept;
/// `arrjit_release_guard`.
void releaseGuard(Guard *guard) noexcept;

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_GUARDEDMEMORY_H
