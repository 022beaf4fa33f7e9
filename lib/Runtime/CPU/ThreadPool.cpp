#include "ThreadPool.h"

#include "arrjit/Runtime/Platform.h"
#include "arrjit/Runtime/Supervisor.h"
#include "arrjit/Support/Scratch.h"

#include <algorithm>
#include <charconv>
#include <condition_variable>
#include <cstring>
#include <thread>

namespace arrjit::runtime {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;

constexpr unsigned maxThreads = 1024;
/// Covers the gap between calls in a loop. Waking a sleeper takes about as
/// long.
constexpr microseconds spinTime(100);
/// A wait longer than this is for a long chunk, and can afford to sleep.
constexpr microseconds yieldTime(2000);
/// A launch of fewer grains is over before a sleeper would be of use.
constexpr int64_t grainsWorthWaking = 4;
/// Enough chunks to even out threads that run at different speeds,
constexpr int64_t chunksPerShare = 8;
/// and each short enough that a request to stop is seen soon.
constexpr int64_t maxGrainsPerChunk = 16;

/// The launch that this thread is working on.
struct Role {
  Supervisor *supervisor;
  bool isCaller;

  bool shouldStop() const {
    return isCaller ? supervisor->poll() : supervisor->isStopped();
  }
};
constinit thread_local Role currentRole = {};

/// Restores the role, since an external function may itself call a kernel.
class RoleScope {
public:
  explicit RoleScope(Role role) : previous(std::exchange(currentRole, role)) {}
  RoleScope(const RoleScope &) = delete;
  RoleScope &operator=(const RoleScope &) = delete;
  ~RoleScope() { currentRole = previous; }

private:
  Role previous;
};

/// Each thread starts on its own share, so that repeated launches find their
/// data in the same core's cache, and then helps with the others.
class Job {
public:
  Job(NativeKernel kernel, const Dispatch &dispatch, int64_t begin,
      size_t threads)
      : kernel(kernel), dispatch(dispatch), shares(threads) {
    auto left = static_cast<int64_t>(threads);
    chunk = chunkSize((dispatch.units - begin) / left, dispatch.grain);
    for (Share &share : shares) {
      share.next.store(begin, std::memory_order_relaxed);
      share.end = begin += (dispatch.units - begin) / left--;
    }
  }

  static int64_t chunkSize(int64_t units, int64_t grain) {
    return grain * std::clamp<int64_t>(units / grain / chunksPerShare, 1,
                                       maxGrainsPerChunk);
  }

  /// Thread 0 is the caller's.
  void work(size_t thread) {
    Role role{&dispatch.supervisor, thread == 0};
    RoleScope scope(role);
    for (size_t i = 0; i < shares.size(); ++i) {
      Share &share = shares[(thread + i) % shares.size()];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        int64_t begin = share.next.fetch_add(chunk, std::memory_order_relaxed);
        if (begin >= share.end || role.shouldStop())
          break;
        kernel(dispatch.words.data(), begin,
               std::min(begin + chunk, share.end));
      }
    }
  }

private:
  struct alignas(64) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  NativeKernel kernel;
  const Dispatch &dispatch;
  int64_t chunk;
  Scratch<Share, 64> shares;
};

/// Spins until `done`, for `spinTime` at most.
template <typename Done> bool spinUntil(Done done) {
  if (done())
    return true;
  for (auto end = Clock::now() + spinTime; Clock::now() < end;)
    for (int i = 0; i < 16; ++i) {
      if (done())
        return true;
      relaxProcessor();
    }
  return false;
}

class alignas(64) Worker {
public:
  void offer(Job &offered, bool mayWake) {
    job = &offered;
    state = State::Offered;
    if (!asleep || !mayWake)
      return;
    // Taking the mutex ensures that the worker has begun to wait.
    std::unique_lock(mutex).unlock();
    wake.notify_one();
  }

  /// Takes the offer back, so that nobody waits for a worker to wake up, or
  /// else waits for the worker to finish.
  void finish(Supervisor &supervisor) {
    State offered = State::Offered;
    auto isIdle = [&] { return state == State::Idle; };
    if (state.compare_exchange_strong(offered, State::Idle) ||
        spinUntil(isIdle))
      return;
    for (auto start = Clock::now(); !isIdle(); supervisor.poll()) {
      if (Clock::now() - start < yieldTime)
        std::this_thread::yield();
      else
        std::this_thread::sleep_for(spinTime);
    }
  }

  [[noreturn]] void serve(size_t thread) {
    DefaultFloatMode mode;
    auto isOffered = [&] { return state == State::Offered; };
    while (true) {
      if (!spinUntil(isOffered)) {
        std::unique_lock guard(mutex);
        asleep = true;
        // After an offer that was taken back, spin for the next.
        if (!isOffered())
          wake.wait(guard);
        asleep = false;
      }
      State offered = State::Offered;
      if (!state.compare_exchange_strong(offered, State::Working))
        continue;
      job->work(thread);
      state = State::Idle;
    }
  }

private:
  enum class State : uint8_t { Idle, Offered, Working };

  std::atomic<State> state = State::Idle;
  std::atomic<bool> asleep = false;
  Job *job = nullptr;
  std::mutex mutex;
  std::condition_variable wake;
};

/// Serves one caller at a time. Never destroyed, so that its threads need not
/// be joined when the process exits.
class ThreadPool {
public:
  /// A forked child has none of its parent's threads, and gets a new pool.
  static ThreadPool &get() {
    static constinit std::atomic<ThreadPool *> instance = nullptr;
    ThreadPool *pool = instance;
    if (pool && pool->generation == forkGeneration())
      return *pool;
    auto made = std::make_unique<ThreadPool>();
    made->inherited = pool;
    return instance.compare_exchange_strong(pool, made.get()) ? *made.release()
                                                              : *pool;
  }

  /// False if another caller has the pool.
  bool tryRun(NativeKernel kernel, const Dispatch &dispatch, int64_t begin,
              size_t threads) {
    if (busy.exchange(true, std::memory_order_acquire))
      return false;
    auto leave = [](ThreadPool *pool) {
      pool->busy.store(false, std::memory_order_release);
    };
    std::unique_ptr<ThreadPool, decltype(leave)> guard(this);
    grow(threads - 1);
    auto helpers =
        std::span(workers).first(std::min(threads - 1, workers.size()));
    Job job(kernel, dispatch, begin, helpers.size() + 1);
    // A unit that is a grain by itself may be of any length.
    bool mayWake = dispatch.grain == 1 ||
                   dispatch.units / grainsWorthWaking >= dispatch.grain ||
                   isInLoop();
    for (const auto &worker : helpers)
      worker->offer(job, mayWake);
    job.work(0);
    for (const auto &worker : helpers)
      worker->finish(dispatch.supervisor);
    return true;
  }

private:
  /// Whether short launches follow one another so closely that a worker would
  /// stay awake for them.
  bool isInLoop() {
    Clock::time_point now = Clock::now();
    return now - std::exchange(lastShortLaunch, now) < spinTime;
  }

  /// Makes do with fewer if the system will not start more.
  void grow(size_t count) {
    while (workers.size() < count) {
      Worker *worker = workers.emplace_back(std::make_unique<Worker>()).get();
      if (!startThread(
              [worker, thread = workers.size()] { worker->serve(thread); })) {
        workers.pop_back();
        return;
      }
    }
  }

  unsigned generation = forkGeneration();
  /// Kept only so that leak checkers can reach it.
  ThreadPool *inherited = nullptr;
  std::atomic<bool> busy = false;
  Clock::time_point lastShortLaunch;
  std::vector<std::unique_ptr<Worker>> workers;
};

unsigned defaultThreadCount() {
  unsigned count = 0;
  if (const char *text = std::getenv("ARRJIT_NUM_THREADS"))
    std::from_chars(text, text + std::strlen(text), count);
  return std::min(count ? count : usableProcessors(), maxThreads);
}

/// 0 until it is set or first needed.
constinit std::atomic<unsigned> chosenThreadCount = 0;

} // namespace

unsigned threadCount() {
  unsigned count = chosenThreadCount.load(std::memory_order_relaxed);
  if (count == 0)
    chosenThreadCount.compare_exchange_strong(count, defaultThreadCount());
  return count ? count : threadCount();
}

void setThreadCount(unsigned count) {
  chosenThreadCount = std::min(count, maxThreads);
}

void runInParallel(NativeKernel kernel, const Dispatch &dispatch) {
  Supervisor &supervisor = dispatch.supervisor;
  RoleScope scope({&supervisor, true});
  int64_t units = dispatch.units;
  if (units < dispatch.grain) {
    kernel(dispatch.words.data(), 0, units);
    return;
  }
  supervisor.willBlock();
  // While another caller has the pool, work alone and try again.
  for (int64_t begin = 0; begin < units && !supervisor.poll();) {
    int64_t left = units - begin;
    // Half a grain is worth handing to a worker that is awake.
    int64_t threads =
        std::min<int64_t>(threadCount(), left / ((dispatch.grain + 1) / 2));
    if (threads > 1 &&
        ThreadPool::get().tryRun(kernel, dispatch, begin, threads))
      return;
    int64_t end = begin + std::min(Job::chunkSize(units, dispatch.grain), left);
    kernel(dispatch.words.data(), begin, end);
    begin = end;
  }
}

int64_t launchFromKernel(NativeKernel kernel, const int64_t *words,
                         int64_t units, int64_t grain) noexcept {
  static const plan::Launch step;
  // The threads only read the parameters, through this pointer.
  std::span parameters(const_cast<int64_t *>(words), 0);
  if (units <= 0)
    return kernelShouldStop();
  grain = std::max<int64_t>(grain, 1);
  if (currentRole.isCaller) {
    runInParallel(kernel, {step, parameters, units, grain, nullptr,
                           *currentRole.supervisor});
  } else {
    // A worker is in a parallel loop, which has the other threads.
    for (int64_t begin = 0, chunk = Job::chunkSize(units, grain);
         begin < units && !currentRole.shouldStop(); begin += chunk)
      kernel(words, begin, begin + std::min(chunk, units - begin));
  }
  return currentRole.supervisor->isStopped();
}

Supervisor *currentSupervisor() { return currentRole.supervisor; }

void yieldFromKernel() { std::this_thread::yield(); }

int32_t kernelShouldStop() {
  if (!currentRole.supervisor)
    return 0;
  if (currentRole.isCaller)
    currentRole.supervisor->willBlock();
  return currentRole.shouldStop();
}

} // namespace arrjit::runtime
