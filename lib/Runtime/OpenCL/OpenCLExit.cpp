// Lets the driver come to rest before the process exits.

#include "OpenCLDriver.h"

#include "arrjit/Runtime/Exit.h"

#include <set>
#include <thread>

namespace arrjit::runtime {
namespace {

/// A kernel may never end.
constexpr std::chrono::seconds patience(10);

constinit std::atomic<int> activities = 0;
constinit std::atomic<bool> isExiting = false;
/// Later exit handlers may still make calls.
constinit thread_local bool isExitingThread = false;

/// Guarded by Lock::Devices.
std::set<cl_command_queue> &ownQueues() {
  static auto &queues = *new std::set<cl_command_queue>;
  return queues;
}

bool isPending(cl_event event) {
  cl_int status = CL_COMPLETE;
  OpenCLDriver::get().clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                     sizeof(status), &status, nullptr);
  return status > CL_COMPLETE;
}

} // namespace

OpenCLActivity::OpenCLActivity() {
  ++activities;
  if (!isExiting || isExitingThread)
    return;
  --activities;
  throw Error(ErrorKind::Unavailable, "the process is exiting");
}

OpenCLActivity::~OpenCLActivity() { --activities; }

void finishAtExit(cl_command_queue queue, bool wanted) {
  auto guard = lock(Lock::Devices);
  if (wanted)
    ownQueues().insert(queue);
  else
    ownQueues().erase(queue);
}

void finishOpenCLWork() {
  OpenCLDriver &api = OpenCLDriver::get();
  if (api.isInherited() || isExiting.exchange(true))
    return;
  isExitingThread = true;
  auto deadline = std::chrono::steady_clock::now() + patience;
  auto waitWhile = [&](auto isBusy) {
    while (isBusy() && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  };
  waitWhile([] { return activities > 0; });
  auto guard = lock(Lock::Devices);
  for (cl_command_queue queue : ownQueues()) {
    cl_event end = nullptr;
    if (api.clEnqueueMarkerWithWaitList(queue, 0, nullptr, &end) != CL_SUCCESS)
      continue;
    api.clFlush(queue);
    waitWhile([&] { return isPending(end); });
    api.clReleaseEvent(end);
  }
}

} // namespace arrjit::runtime
