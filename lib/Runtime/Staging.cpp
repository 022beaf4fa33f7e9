#include "Staging.h"

#include <algorithm>

namespace arrjit::runtime {

std::vector<StagedGroup> groupForStaging(const plan::Plan &plan,
                                         const Call &call) {
  std::vector<StagedGroup> spans;
  for (plan::BufferId id = 0; id < plan.buffers.size(); ++id) {
    if (plan.buffers[id].argument < 0)
      continue;
    const View &view = call.arguments[plan.buffers[id].argument].view;
    if (view.span() == 0 ||
        !(call.staged || call.device->mayBeMisaligned(view.data)))
      continue;
    uintptr_t begin = view.position() + view.low;
    spans.push_back(
        {call.staged ? nullptr : view.data, begin, begin + view.span(), {id}});
  }
  std::ranges::sort(spans, {}, [](const StagedGroup &span) {
    return std::pair(reinterpret_cast<uintptr_t>(span.space), span.begin);
  });
  std::vector<StagedGroup> groups;
  for (StagedGroup &span : spans) {
    if (groups.empty() || span.space != groups.back().space ||
        span.begin >= groups.back().end) {
      groups.push_back(std::move(span));
      continue;
    }
    groups.back().end = std::max(groups.back().end, span.end);
    groups.back().buffers.push_back(span.buffers.front());
  }
  return groups;
}

void copyBack(const View &view, Pointer first, Device &device, Stream stream) {
  if (view.span() == 0)
    return;
  if (view.device) {
    device.copy(view.lowest(), {first.handle, first.offset + view.low},
                view.span(), stream);
    return;
  }
  if (view.isDense()) {
    device.download(view.first().bytes(), first, view.span(), stream);
    return;
  }
  Allocation downloaded(cpuDevice(), view.span());
  arrjit_view from = view;
  from.data = downloaded.start().handle;
  from.offset = -view.low;
  device.download(from.data, {first.handle, first.offset + view.low},
                  view.span(), stream);
  copyElements(view, from);
}

} // namespace arrjit::runtime
