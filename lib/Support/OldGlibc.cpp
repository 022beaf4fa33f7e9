// What code that was compiled for a newer glibc misses in 2.28. Only the
// manylinux wheel links this: see cmake/OldGlibc.cmake.

#include <chrono>
#include <cstdint>
#include <cstdlib>

#include <malloc.h>
#include <pthread.h>
#include <sys/random.h>

namespace {

/// The same moment by the only clock that 2.28 can wait on.
timespec byWallClock(clockid_t clock, const timespec &deadline) {
  timespec now, wall;
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &wall);
  constexpr long second = std::nano::den;
  long nanoseconds = wall.tv_nsec + deadline.tv_nsec - now.tv_nsec + second;
  return {wall.tv_sec + (deadline.tv_sec - now.tv_sec) - 1 +
              (nanoseconds / second),
          nanoseconds % second};
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-*)
extern "C" {

/// Never claimed, so that reference counts are always atomic.
[[gnu::visibility("hidden")]] char __libc_single_threaded = 0;

// The headers have declared these as visible.
asm(".hidden arc4random, mallinfo2, pthread_cond_clockwait, "
    "pthread_mutex_clocklock");

uint32_t arc4random() noexcept {
  uint32_t bits = 0;
  return getrandom(&bits, sizeof bits, 0) == sizeof bits ? bits : random();
}

/// Only LLVM's timers ask, for a column that nothing prints.
struct mallinfo2 mallinfo2() noexcept { return {}; }

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                           clockid_t clock, const timespec *deadline) {
  timespec wall = byWallClock(clock, *deadline);
  return pthread_cond_timedwait(condition, mutex, &wall);
}

int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                            const timespec *deadline) noexcept {
  timespec wall = byWallClock(clock, *deadline);
  return pthread_mutex_timedlock(mutex, &wall);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-*)
