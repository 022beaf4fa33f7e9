#include "arrjit/Runtime/Exit.h"

#include "Drivers.h"

#include "arrjit/Runtime/Platform.h"

#include <thread>
#include <utility>

namespace arrjit::runtime {
namespace {

/// A kernel may never end.
constexpr std::chrono::seconds patience(10);

constinit std::atomic<int> activities = 0;
constinit std::atomic<bool> isExiting = false;
/// Later exit handlers may still make calls.
constinit thread_local bool isExitingThread = false;
/// By driver, one more than the fork generation that has loaded code.
constinit std::atomic<unsigned> loadedIn[3];

bool hasLoaded(Driver driver) {
  return loadedIn[static_cast<size_t>(driver)] == forkGeneration() + 1;
}

} // namespace

DriverActivity::DriverActivity() {
  ++activities;
  if (!isExiting || isExitingThread)
    return;
  --activities;
  throw Error(ErrorKind::Unavailable, "the process is exiting");
}

DriverActivity::~DriverActivity() { --activities; }

void finishAtExit(Driver driver) {
  if (!loadedIn[static_cast<size_t>(driver)].exchange(forkGeneration() + 1))
    std::atexit(finishDriverWork);
}

void finishAtExitOfMainThread() {
  struct Watcher {
    ~Watcher() { finishDriverWork(); }
  };
  static constinit thread_local bool hasAsked = false;
  if (!std::exchange(hasAsked, true) && isMainThread())
    static thread_local Watcher watcher;
}

void finishDriverWork() {
  if (!(hasLoaded(Driver::CUDA) || hasLoaded(Driver::OpenCL)) ||
      isExiting.exchange(true))
    return;
  isExitingThread = true;
  auto deadline = std::chrono::steady_clock::now() + patience;
  auto waitWhile = [&](const std::function<bool()> &isBusy) {
    while (isBusy() && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  };
  waitWhile([] { return activities > 0; });
  if (hasLoaded(Driver::OpenCL))
    finishOpenCLQueues(waitWhile);
}

} // namespace arrjit::runtime
