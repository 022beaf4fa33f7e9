// The places where a compilation can end early, or pause for a `fork`.

#ifndef ARRJIT_SUPPORT_CHECKPOINT_H
#define ARRJIT_SUPPORT_CHECKPOINT_H

#include <atomic>

namespace arrjit {

/// Ends a job whose caller has left. It is no Error, as those may be caught.
struct Abandoned {};

/// Whether nobody waits any longer for this thread's job. While the process
/// forks, this pauses, so the thread must hold no Lock.
bool isAbandoned();

inline void checkpoint() {
  if (isAbandoned())
    throw Abandoned();
}

/// While one exists, this thread works on a job.
class JobScope {
public:
  explicit JobScope(const std::atomic<bool> &abandoned);
  JobScope(const JobScope &) = delete;
  JobScope &operator=(const JobScope &) = delete;
  ~JobScope();
};

/// While one exists, this thread only waits for others, and a fork may go on.
class WaitScope {
public:
  WaitScope();
  WaitScope(const WaitScope &) = delete;
  WaitScope &operator=(const WaitScope &) = delete;
  ~WaitScope();
};

} // namespace arrjit

#endif // ARRJIT_SUPPORT_CHECKPOINT_H
