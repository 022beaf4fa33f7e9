#include "arrjit/Compiler/Job.h"

#include "arrjit/Support/Checkpoint.h"
#include "arrjit/Support/Error.h"
#include "arrjit/Support/Locks.h"

#include <cfenv>
#include <condition_variable>
#include <csignal>
#include <future>
#include <pthread.h>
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

using Task = std::function<void()>;

void *runTask(void *argument) {
  std::unique_ptr<Task> task(static_cast<Task *>(argument));
  // Constants must fold alike whatever mode the caller's thread is in.
  std::fesetenv(FE_DFL_ENV);
  (*task)();
  return nullptr;
}

/// Gives an error number, or 0. The thread takes no signals but its own faults.
int startThread(pthread_t &thread, Task task) {
  auto owned = std::make_unique<Task>(std::move(task));
  sigset_t blocked, previous;
  sigfillset(&blocked);
  for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL})
    sigdelset(&blocked, fault);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stackBytes);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  int status = pthread_create(&thread, &attributes, runTask, owned.get());
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_attr_destroy(&attributes);
  if (status == 0)
    std::ignore = owned.release();
  return status;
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
  pthread_t thread;
  if (int status = startThread(thread, [job, task] {
        (*task)();
        job->update([&] { job->isOver = true; });
      }))
    throw Error(ErrorKind::Memory, "could not start the compiler's thread: " +
                                       std::generic_category().message(status));
  unsigned generation = forkGeneration();
  try {
    supervision.waitUntil(
        [&](std::chrono::milliseconds time) { return job->serve(time); });
  } catch (...) {
    if (forkGeneration() == generation) {
      job->update([&] { job->abandoned = true; });
      pthread_detach(thread);
    }
    throw;
  }
  pthread_join(thread, nullptr);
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
    struct Helpers : std::vector<pthread_t> {
      ~Helpers() {
        WaitScope waiting;
        for (pthread_t helper : *this)
          pthread_join(helper, nullptr);
      }
    } helpers;
    size_t threads = std::min<size_t>(count, job ? job->threads : 1);
    helpers.reserve(threads);
    auto help = [&] {
      JobScope scope(job->abandoned);
      work();
    };
    for (pthread_t helper;
         helpers.size() + 1 < threads && startThread(helper, help) == 0;)
      helpers.push_back(helper);
    work();
  }
  for (const std::exception_ptr &failure : failures)
    if (failure)
      std::rethrow_exception(failure);
}

} // namespace arrjit
