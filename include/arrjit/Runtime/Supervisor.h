// How the host keeps control during a call.

#ifndef ARRJIT_RUNTIME_SUPERVISOR_H
#define ARRJIT_RUNTIME_SUPERVISOR_H

#include "arrjit/arrjit.h"

#include <atomic>
#include <chrono>
#include <utility>

namespace arrjit::runtime {

/// Runs a call's callbacks and watches its deadline. Only isStopped() may be
/// used from a thread other than the caller's.
class Supervisor {
public:
  explicit Supervisor(const arrjit_call_options &options) : options(options) {}

  /// The call is about to wait, or to do more than a moment's work.
  void willBlock() {
    if (options.before_blocking && !std::exchange(blocked, true))
      options.before_blocking(options.context);
  }

  /// Starts the clock.
  void start() {
    if (options.timeout_seconds > 0)
      started = Clock::now();
  }
  /// Whether the call must stop. Cheap enough for every few microseconds.
  bool poll();
  bool isStopped() const {
    return state.load(std::memory_order_relaxed) != State::Running;
  }
  void throwIfStopped() const;

private:
  using Clock = std::chrono::steady_clock;
  enum class State : uint8_t { Running, Cancelled, TimedOut };

  const arrjit_call_options &options;
  Clock::time_point started;
  Clock::time_point asked;
  std::atomic<State> state = State::Running;
  bool blocked = false;
};

/// What a kernel imports as `arrjit_should_stop`, to ask inside a long loop.
int32_t kernelShouldStop();

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_SUPERVISOR_H
