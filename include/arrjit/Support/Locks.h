// The locks of the process's shared state, which stay sound across `fork`.

#ifndef ARRJIT_SUPPORT_LOCKS_H
#define ARRJIT_SUPPORT_LOCKS_H

#include <cstdint>
#include <mutex>

namespace arrjit {

/// One is taken only while holding earlier ones. `fork` takes them all, so a
/// child finds each free and its data whole.
enum class Lock : uint8_t {
  Devices,
  Variants,
  /// The idle compiler instances and target machines, and the known processors.
  Compiler,
  Types,
  Streams,
  Pool,
  /// The tables of recent Fourier transforms.
  Transforms,
  Expressions
};

/// Objects that share a kind of lock are spread over several mutexes.
[[nodiscard]] std::unique_lock<std::mutex> lock(Lock kind,
                                                const void *object = nullptr);

/// Changes in the child of each fork.
unsigned forkGeneration();

} // namespace arrjit

#endif // ARRJIT_SUPPORT_LOCKS_H
