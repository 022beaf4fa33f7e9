#include "arrjit/Compiler/Job.h"

#include "arrjit/Support/Checkpoint.h"
#include "arrjit/Support/Error.h"
#include "arrjit/Support/Locks.h"
#include "arrjit/Support/Platform.h"

#include <cfenv>
#include <condition_variable>
#include <future>
#include <vector>

namespace arrjit {
namespace {

/// Passes recurse as deep as a program's expressions. Only the pages that are
/// touched take memory.
constexpr size_t stackBytes = size_t{256} << 20;
constexpr std::chrono::milliseconds pollInterval(5);

struct Job {
  unsigned threads = 1;
  std::atomic<bool> abandoned = false;

  std::mutex mutex;
  std::condition_variable changed;
  /// What the job's thread waits for the caller to run.
  std::packaged_task<void()> *request = nullptr;
  bool isOver = false;

  template <typename Change> void update(Change change) {
    std::scoped_lock guard(mutex);
    change();
    changed.notify_all();
  }

  /// Runs one request, or waits for that long. Gives whether the job is over.
  bool serve(std::chrono::milliseconds time) {
    std::unique_lock guard(mutex);
    changed.wait_for(guard, time, [&] { return isOver || request; });
    if (!request)
      return isOver;
    guard.unlock();
    unsigned generation = forkGeneration();
    (*request)();
    if (forkGeneration() == generation)
      update([&] { request = nullptr; });
    return false;
  }
};

constinit thread_local Job *currentJob = nullptr;

std::error_code startThread(SystemThread &thread, std::function<void()> task) {
  auto body = [task = std::move(task)] {
    // Constants must fold alike whatever mode the caller's thread is in.
    std::fesetenv(FE_DFL_ENV);
    task();
  };
  return thread.start(std::move(body), stackBytes);
}

} // namespace

void Supervision::waitUntil(
    const std::function<bool(std::chrono::milliseconds)> &wait) const {
  unsigned generation = forkGeneration();
  while (!wait(pollInterval)) {
    if (poll)
      poll();
    if (forkGeneration() != generation)
      throw Error(
          ErrorKind::Unavailable,
          "a callback forked, and the compilation stayed in the parent");
  }
}

void runJob(const Supervision &supervision, std::function<void()> body) {
  auto job = std::make_shared<Job>();
  job->threads = supervision.threads;
  auto task = std::make_shared<std::packaged_task<void()>>(
      [job, body = std::move(body)] {
        currentJob = job.get();
        JobScope scope(job->abandoned);
        body();
      });
  std::future<void> outcome = task->get_future();
  SystemThread thread;
  if (std::error_code failure = startThread(thread, [job, task] {
        (*task)();
        job->update([&] { job->isOver = true; });
      }))
    throw Error(ErrorKind::Memory,
                "could not start the compiler's thread: " + failure.message());
  unsigned generation = forkGeneration();
  try {
    supervision.waitUntil(
        [&](std::chrono::milliseconds time) { return job->serve(time); });
  } catch (...) {
    if (forkGeneration() == generation) {
      job->update([&] { job->abandoned = true; });
      thread.detach();
    }
    throw;
  }
  thread.join();
  outcome.get();
}

void runOnCaller(const std::function<void()> &task) {
  Job &job = *currentJob;
  std::packaged_task<void()> request(task);
  std::future<void> outcome = request.get_future();
  job.update([&] { job.request = &request; });
  {
    WaitScope waiting;
    std::unique_lock guard(job.mutex);
    job.changed.wait(guard, [&] { return !job.request || job.abandoned; });
  }
  checkpoint();
  outcome.get();
}

void parallelFor(size_t count, const std::function<void(size_t)> &body) {
  const Job *job = currentJob;
  std::vector<std::exception_ptr> failures(count);
  std::atomic<size_t> next = 0;
  auto work = [&] {
    for (size_t number = next++; number < count; number = next++) {
      try {
        checkpoint();
        body(number);
      } catch (...) {
        failures[number] = std::current_exception();
      }
    }
  };
  {
    // It makes do with fewer if the system will not start more.
    struct Helpers : std::vector<SystemThread> {
      ~Helpers() {
        WaitScope waiting;
        for (SystemThread helper : *this)
          helper.join();
      }
    } helpers;
    size_t threads = std::min<size_t>(count, job ? job->threads : 1);
    helpers.reserve(threads);
    auto help = [&] {
      JobScope scope(job->abandoned);
      work();
    };
    for (SystemThread helper;
         helpers.size() + 1 < threads && !startThread(helper, help);)
      helpers.push_back(helper);
    work();
  }
  for (const std::exception_ptr &failure : failures)
    if (failure)
      std::rethrow_exception(failure);
}

} // namespace arrjit
