// What the compiler asks of the operating system, beyond what LLVM offers.
// Runtime/Platform.h has the rest of the platform layer.

#ifndef ARRJIT_SUPPORT_PLATFORM_H
#define ARRJIT_SUPPORT_PLATFORM_H

#include <cstdint>
#include <functional>
#include <system_error>

namespace arrjit {

/// Unlike std::thread, it has a stack of a chosen size, and may be dropped
/// while it runs, as a forked child must.
class SystemThread {
public:
  /// The thread takes no signals but its own faults.
  std::error_code start(std::function<void()> body, size_t stackBytes);
  void join() const;
  void detach() const;

private:
  uintptr_t handle = 0;
};

/// Any of them may be null. Gives false if they will never be called.
bool onFork(void (*before)(), void (*inParent)(), void (*inChild)());

/// The size of this CPU's third-level cache, or 0 if that is unknown.
int64_t sharedCacheBytes();

} // namespace arrjit

#endif // ARRJIT_SUPPORT_PLATFORM_H
