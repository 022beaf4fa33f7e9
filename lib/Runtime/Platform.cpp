// What the platform layer does alike on every system.

#include "arrjit/Runtime/Platform.h"

#include "arrjit/Support/Error.h"

#include <atomic>
#include <thread>

#ifndef _WIN32
#include <pthread.h>
#endif
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace arrjit::runtime {
namespace {

constexpr size_t lockKinds = static_cast<size_t>(Lock::Pool) + 1;
constexpr size_t mutexesPerKind = 7;

struct alignas(64) PaddedMutex : std::mutex {};
constinit PaddedMutex mutexes[lockKinds * mutexesPerKind];
constinit std::atomic<unsigned> generation = 0;

#ifndef _WIN32
void lockAll() {
  for (PaddedMutex &mutex : mutexes)
    mutex.lock();
}

void unlockAll() {
  for (PaddedMutex &mutex : mutexes)
    mutex.unlock();
}

[[maybe_unused]] const int forkHandlers =
    pthread_atfork(lockAll, unlockAll, [] {
      ++generation;
      unlockAll();
    });
#endif

} // namespace

void *findInSystem(const std::string &name) {
  static const auto &libraries = *[] {
    auto *opened = new std::vector<SharedLibrary>;
    for (const char *path : systemLibraries()) {
      try {
        opened->emplace_back(path);
      } catch (const Error &) {
        // It matters only to code that needs one of its functions.
        continue;
      }
    }
    return opened;
  }();
  for (const SharedLibrary &library : libraries)
    if (void *address = library.find(name.c_str()))
      return address;
  return nullptr;
}

#ifdef __x86_64__

void relaxProcessor() { _mm_pause(); }

unsigned widestVectorBytes() {
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
    return 64;
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? 32
                                                                         : 16;
}

// Writing the control register is slow, so it is left alone when it is right.
constexpr unsigned defaultControl = 0x1F80;
constexpr unsigned exceptionFlags = 0x3F;

DefaultFloatMode::DefaultFloatMode() : saved(_mm_getcsr()) {
  if ((saved & ~exceptionFlags) != defaultControl)
    _mm_setcsr(defaultControl);
}

DefaultFloatMode::~DefaultFloatMode() {
  if ((saved & ~exceptionFlags) != defaultControl)
    _mm_setcsr(saved);
}

#else

void relaxProcessor() { std::this_thread::yield(); }

unsigned widestVectorBytes() { return 16; }

DefaultFloatMode::DefaultFloatMode() {
  std::fegetenv(&saved);
  std::fesetenv(FE_DFL_ENV);
}

DefaultFloatMode::~DefaultFloatMode() { std::fesetenv(&saved); }

#endif

std::unique_lock<std::mutex> lock(Lock kind, const void *object) {
  size_t index = (static_cast<size_t>(kind) * mutexesPerKind) +
                 (reinterpret_cast<uintptr_t>(object) % mutexesPerKind);
  return std::unique_lock<std::mutex>(mutexes[index]);
}

unsigned forkGeneration() { return generation.load(std::memory_order_relaxed); }

} // namespace arrjit::runtime
