// Work that runs on threads of its own, so that its caller can leave at any
// time. Includes no LLVM header.

#ifndef ARRJIT_COMPILER_JOB_H
#define ARRJIT_COMPILER_JOB_H

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

namespace arrjit {

/// What a caller allows the jobs that it waits for.
class Supervision {
public:
  /// `poll` throws to end a wait.
  explicit Supervision(unsigned threads = 1,
                       std::function<void()> poll = nullptr)
      : threads(threads), poll(std::move(poll)) {}

  /// Calls `wait` until it says that it is over, and polls between the calls.
  void
  waitUntil(const std::function<bool(std::chrono::milliseconds)> &wait) const;

  /// The most that one job may use.
  const unsigned threads;

private:
  std::function<void()> poll;
};

/// Runs `body` on a large stack, and throws what it throws. If the caller stops
/// waiting, `body` goes on to its next checkpoint, so it must own all its data.
void runJob(const Supervision &supervision, std::function<void()> body);

/// The same, for a body with a result.
template <typename Body>
auto resultOfJob(const Supervision &supervision, Body body) {
  auto result = std::make_shared<std::optional<decltype(body())>>();
  runJob(supervision, [result, body = std::move(body)] { *result = body(); });
  return std::move(result->value());
}

/// From a job's own thread, runs `task` on the thread that waits for the job,
/// and throws what it throws.
void runOnCaller(const std::function<void()> &task);

/// Shares the numbers below `count`, in order, among the current job's threads.
/// Throws what the lowest of them threw.
void parallelFor(size_t count, const std::function<void(size_t)> &body);

} // namespace arrjit

#endif // ARRJIT_COMPILER_JOB_H
