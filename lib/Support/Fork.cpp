// What `fork` does, so that its child can run and compile.
//
// LLVM and the C++ library take locks of their own to register a pass or to
// initialise a static, and a child would wait for ever on one that another
// thread held. No thread holds one at a checkpoint, so `fork` first lets every
// job reach its next. It then takes the library's own locks.

#include "arrjit/Support/Checkpoint.h"
#include "arrjit/Support/Locks.h"
#include "arrjit/Support/Platform.h"

#include <chrono>
#include <thread>

namespace arrjit {
namespace {

constexpr size_t lockKinds = static_cast<size_t>(Lock::Expressions) + 1;
constexpr size_t mutexesPerKind = 7;
constexpr std::chrono::microseconds nap(200);

struct alignas(64) PaddedMutex : std::mutex {};
constinit PaddedMutex mutexes[lockKinds * mutexesPerKind];
constinit std::atomic<unsigned> generation = 0;

/// The threads that are between checkpoints, and the forks under way.
constinit std::atomic<int> working = 0, forks = 0;
constinit thread_local const std::atomic<bool> *currentJob = nullptr;

void resume() {
  for (++working; forks > 0; ++working) {
    --working;
    while (forks > 0)
      std::this_thread::sleep_for(nap);
  }
}

void beforeFork() {
  // LLVM takes its locks as a pass starts. A thread that needs longer than this
  // is deep inside one, perhaps for minutes.
  constexpr std::chrono::milliseconds patience(150);
  ++forks;
  auto deadline = std::chrono::steady_clock::now() + patience;
  while (working > 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(nap);
  for (PaddedMutex &mutex : mutexes)
    mutex.lock();
}

void afterFork() {
  for (PaddedMutex &mutex : mutexes)
    mutex.unlock();
  --forks;
}

[[maybe_unused]] const bool forkHandlers = onFork(beforeFork, afterFork, [] {
  afterFork();
  working = forks = 0;
  ++generation;
});

} // namespace

std::unique_lock<std::mutex> lock(Lock kind, const void *object) {
  size_t index = (static_cast<size_t>(kind) * mutexesPerKind) +
                 (reinterpret_cast<uintptr_t>(object) % mutexesPerKind);
  return std::unique_lock<std::mutex>(mutexes[index]);
}

unsigned forkGeneration() { return generation.load(std::memory_order_relaxed); }

bool isAbandoned() {
  if (!currentJob)
    return false;
  if (forks > 0) {
    --working;
    resume();
  }
  return *currentJob;
}

JobScope::JobScope(const std::atomic<bool> &abandoned) {
  currentJob = &abandoned;
  resume();
}

JobScope::~JobScope() {
  --working;
  currentJob = nullptr;
}

WaitScope::WaitScope() {
  if (currentJob)
    --working;
}

WaitScope::~WaitScope() {
  if (currentJob)
    resume();
}

} // namespace arrjit
