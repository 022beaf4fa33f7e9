// How the host keeps control during a call.

#ifndef ARRJIT_RUNTIME_SUPERVISOR_H
#define ARRJIT_RUNTIME_SUPERVISOR_H

#include "arrjit/arrjit.h"

#include <atomic>
#include <chrono>
#include <span>
#include <utility>

namespace arrjit::runtime {

/// What serves a plan's calls of the routine `host`.
class HostService {
public:
  HostService() = default;
  HostService(const HostService &) = delete;
  HostService &operator=(const HostService &) = delete;
  virtual ~HostService() = default;

  virtual void serve(std::span<char *const> arrays,
                     std::span<const int64_t> words) = 0;
};

/// Runs a call's callbacks and watches its deadline. Only isStopped() and
/// failures may be used from a thread other than the caller's.
class Supervisor {
public:
  /// Starts the clock.
  explicit Supervisor(const arrjit_call_options &options) : options(options) {
    if (options.timeout_seconds > 0)
      started = Clock::now();
  }

  /// The call is about to wait, or to do more than a moment's work.
  void willBlock() {
    if (options.before_blocking && !std::exchange(blocked, true))
      options.before_blocking(options.context);
  }

  /// A callback of the host's has run, and may have taken its lock again.
  void noteCallback() { blocked = false; }
  /// Takes over the clock of an earlier part of the same call.
  void startAt(std::chrono::steady_clock::time_point time) { started = time; }

  /// Whether the call must stop. Cheap enough for every few microseconds.
  bool poll();
  bool isStopped() const {
    return state.load(std::memory_order_relaxed) != State::Running;
  }
  void throwIfStopped() const;

  /// A C function went past a guarded element. `message` outlives the launch.
  void failForOverrun(const char *message);
  void failForMemory() { state = State::OutOfMemory; }

  HostService *service = nullptr;

private:
  using Clock = std::chrono::steady_clock;
  enum class State : uint8_t {
    Running,
    Cancelled,
    TimedOut,
    Overran,
    OutOfMemory
  };

  const arrjit_call_options &options;
  Clock::time_point started;
  Clock::time_point asked;
  std::atomic<State> state = State::Running;
  bool blocked = false;
  std::atomic<const char *> overrun = nullptr;
};

/// Of the kernel that this thread is running, or null.
Supervisor *currentSupervisor();

/// What a kernel imports as `arrjit_should_stop`, to ask inside a long loop.
int32_t kernelShouldStop();
/// `arrjit_yield`, for a kernel that has long waited for another thread.
void yieldFromKernel();
/// `arrjit_launch`, with which a native loop shares a kernel among the threads.
/// Gives nonzero if the call must stop. With no units, it only asks that.
int64_t launchFromKernel(void (*kernel)(const int64_t *, int64_t, int64_t),
                         const int64_t *words, int64_t units,
                         int64_t grain) noexcept;
/// `arrjit_host_op`: one of the rarer host operations, by its number.
int64_t hostOpFromKernel(int64_t op, int64_t a, int64_t b);

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_SUPERVISOR_H
