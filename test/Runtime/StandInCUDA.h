// A libcuda.so.1 for the tests alone. Its device memory is the host's, its
// kernels are host functions, and it records what it is asked to do.

#ifndef ARRJIT_TEST_RUNTIME_STANDINCUDA_H
#define ARRJIT_TEST_RUNTIME_STANDINCUDA_H

#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

struct StandInCUDA {
  /// Every module's one kernel, which gets its parameters and its grid's size.
  std::function<void(void **, unsigned)> kernel;
  /// How many it has, which a graph must know to keep them.
  size_t parameters = 0;
  /// The call that fails, counted from 1. Calls that undo something never do.
  int callsUntilFailure = 0;
  size_t freeBytes = size_t{1} << 30;
  /// The stream that is being captured, and what its graph calls when it dies.
  void *capturing = nullptr;
  std::function<void()> destroyGraph;

  /// What a failing call gives.
  int failure = 999;
  /// Streams that the host has destroyed, whose use is an error.
  std::set<void *> destroyed;
  /// How often each handle has been given to a new stream.
  std::map<void *, unsigned> reuses;

  std::map<void *, size_t> allocations;
  int modules = 0;
  int events = 0;
  int graphs = 0;
  int instantiations = 0;
  int pushedContexts = 0;
  /// Such as "launch 16", "16 waits for 32" and "synchronize 1". A stream
  /// that the runtime made is "own".
  std::vector<std::string> log;
};

[[gnu::visibility("default")]] StandInCUDA &standIn();

#endif // ARRJIT_TEST_RUNTIME_STANDINCUDA_H
