// Timing a run, by the host's clock. The device is idle as each timed step
// starts, and is waited for as it ends.

#include "Run.h"

#include <chrono>

namespace arrjit::runtime {

void Executable::Run::finishWork() {
  flushLaunches();
  device.synchronize(call.stream);
}

void Executable::Run::measure(Timing &timing, int64_t bytes,
                              const std::function<void()> &work) {
  using Clock = std::chrono::steady_clock;
  finishWork();
  Clock::time_point start = Clock::now();
  work();
  finishWork();
  timing.seconds += std::chrono::duration<double>(Clock::now() - start).count();
  timing.bytes += bytes;
  ++timing.runs;
}

void Executable::Run::measureStep() {
  const plan::Step &step = plan.steps[nextStep];
  int64_t bytes = 0;
  if (const auto *launch = std::get_if<plan::Launch>(&step)) {
    if (frame[launch->units] <= 0)
      return runStep();
    bytes = frame[plan.kernels[launch->kernel].bytesMoved];
  } else if (const auto *host = std::get_if<plan::HostCall>(&step)) {
    if (frame[host->launch.units] <= 0)
      return runStep();
    bytes = frame[plan.host.kernels[host->launch.kernel].bytesMoved];
  } else if (const auto *library = std::get_if<plan::LibraryCall>(&step)) {
    for (plan::BufferId id : library->buffers)
      bytes += requestedBytes[id];
  } else {
    if (const auto *allocate = std::get_if<plan::Allocate>(&step))
      requestedBytes[allocate->buffer] = frame[allocate->bytes];
    return runStep();
  }
  measure(timings->steps[nextStep], bytes, [this] { runStep(); });
}

void Executable::Run::copy(Timing Timings::*which, int64_t bytes,
                           const std::function<void()> &work) {
  timings ? measure(timings->*which, bytes, work) : work();
}

Results Executable::Run::timed() {
  if (device.isCapturing(call.stream))
    throw Error(ErrorKind::Value,
                "a call cannot be profiled while a graph captures it");
  call.supervisor.willBlock();
  timings->steps.resize(plan.steps.size());
  requestedBytes.resize(buffers.size());
  Results results;
  Timing whole;
  measure(whole, 0, [&] { results = (*this)(); });
  timings->seconds = whole.seconds;
  return results;
}

} // namespace arrjit::runtime
