#include "arrjit/Runtime/Supervisor.h"

#include "arrjit/Support/Error.h"

#include <charconv>

namespace arrjit::runtime {

/// Prompt enough for Ctrl-C, and rare enough that an interpreter may take its
/// lock each time.
constexpr std::chrono::milliseconds askInterval(20);

bool Supervisor::poll() {
  if (isStopped() || (!options.should_stop && !(options.timeout_seconds > 0)))
    return isStopped();
  Clock::time_point now = Clock::now();
  std::chrono::duration<double> elapsed = now - started;
  if (options.timeout_seconds > 0 && elapsed.count() > options.timeout_seconds)
    state = State::TimedOut;
  if (asked == Clock::time_point())
    asked = now;
  if (options.should_stop && now - asked >= askInterval) {
    asked = now;
    if (options.should_stop(options.context))
      state = State::Cancelled;
  }
  return isStopped();
}

void Supervisor::failForOverrun(const char *message) {
  overrun = message;
  state = State::Overran;
}

void Supervisor::throwIfStopped() const {
  if (!isStopped())
    return;
  if (const char *message = overrun)
    throw Error(ErrorKind::Type, message);
  if (state == State::OutOfMemory)
    throw Error(ErrorKind::Memory,
                "there is no memory for the pointers that a C function takes");
  if (state == State::Cancelled)
    throw Error(ErrorKind::Cancelled, "the call was cancelled");
  char seconds[32];
  char *end =
      std::to_chars(seconds, std::end(seconds), options.timeout_seconds).ptr;
  throw Error(ErrorKind::Timeout, "the call ran past its limit of " +
                                      std::string(seconds, end) + " seconds");
}

} // namespace arrjit::runtime
