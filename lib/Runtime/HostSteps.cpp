// The steps that run on the host even in a GPU's plan.

#include "Library/RoutineCall.h"
#include "Run.h"

#include <algorithm>

namespace arrjit::runtime {

/// A reference covers all that it may stand for.
HostMirror::Span Executable::Run::spanOf(plan::BufferId id) const {
  HostMirror::Span span{buffers[id].start};
  for (size_t other = 0; other < buffers.size(); ++other) {
    Pointer start = buffers[other].start;
    if (start.handle != span.start.handle || start.offset != span.start.offset)
      continue;
    span.high = std::max(
        span.high, buffers[other].memory ? buffers[other].memory.bytes() : 0);
    int32_t argument = plan.buffers[other].argument;
    if (argument >= 0 && (other == id || plan.buffers[id].argument < 0)) {
      span.low = std::min(span.low, call.arguments[argument].view.low);
      span.high = std::max(span.high, call.arguments[argument].view.high);
    }
  }
  return span;
}

void Executable::Run::perform(const plan::HostCall &step) {
  using Kind = plan::KernelParameter::Kind;
  const plan::Launch &launch = step.launch;
  int64_t units = frame[launch.units];
  if (units <= 0)
    return;
  call.supervisor.willBlock();
  flushLaunches();
  HostMirror::Spans spans;
  for (auto [kind, id] : launch.parameters)
    if (kind == Kind::Buffer)
      spans[id] = spanOf(id);
  int64_t heldBefore = heldBytes;
  HostMirror mirror(device, call.stream, std::move(spans), [&](int64_t bytes) {
    return allocate(cpuDevice(), bytes);
  });
  heldBytes = heldBefore;
  std::vector<int64_t> words;
  words.reserve(launch.parameters.size());
  for (auto [kind, id] : launch.parameters)
    words.push_back(kind == Kind::Buffer
                        ? static_cast<int64_t>(mirror.startOf(id).address())
                        : frame[id]);
  mirror.download(step.inputs);
  executable.hostCode->launch({launch, words, units,
                               std::max<int64_t>(frame[launch.grain], 1),
                               nullptr, call.supervisor});
  mirror.upload(step.outputs);
}

void Executable::Run::perform(const plan::LibraryCall &step) {
  int64_t heldBefore = heldBytes;
  auto onHost = [&](int64_t bytes) { return allocate(cpuDevice(), bytes); };
  std::optional<HostMirror> mirror;
  if (device.isGPU()) {
    call.supervisor.willBlock();
    flushLaunches();
    HostMirror::Spans spans;
    for (plan::BufferId id : step.buffers)
      spans[id] = spanOf(id);
    mirror.emplace(device, call.stream, std::move(spans), onHost);
    mirror->download(step.buffers);
  }
  Scratch<char *, 4> arrays(step.buffers.size());
  std::ranges::transform(step.buffers, arrays.begin(), [&](plan::BufferId id) {
    return (mirror ? mirror->startOf(id) : buffers[id].start).bytes();
  });
  Scratch<int64_t, 4> sizes(step.sizes.size());
  std::ranges::transform(step.sizes, sizes.begin(),
                         [&](plan::ValueId id) { return frame[id]; });
  RoutineCall given{arrays, step.dtypes, sizes, call.supervisor, onHost};
  executable.routines[static_cast<size_t>(step.routine)](&given);
  if (mirror)
    mirror->upload(step.buffers);
  heldBytes = heldBefore;
}

} // namespace arrjit::runtime
