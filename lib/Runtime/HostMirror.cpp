#include "HostMirror.h"

#include <algorithm>
#include <cstring>

namespace arrjit::runtime {
namespace {

/// The most that a kernel assumes of any address.
constexpr int64_t alignment = 64;

/// A buffer's place among the device's memory.
struct Place {
  uintptr_t space; ///< The cl_mem, where there is no one address space.
  int64_t begin;
  int64_t end;
  plan::BufferId buffer;

  auto operator<=>(const Place &) const = default;
};

Pointer moved(Pointer start, int64_t bytes) {
  return {start.handle, start.offset + bytes};
}

} // namespace

HostMirror::HostMirror(Device &device, Stream stream, Spans all,
                       const std::function<Allocation(int64_t)> &allocate)
    : device(device), stream(stream), spans(std::move(all)) {
  std::vector<Place> places;
  for (const auto &[buffer, span] : spans) {
    uintptr_t space = device.driver() == Driver::OpenCL
                          ? Pointer{span.start.handle}.address()
                          : 0;
    auto start = static_cast<int64_t>(span.start.address() - space);
    places.push_back({space, start + span.low, start + span.high, buffer});
  }
  std::ranges::sort(places);
  for (auto first = places.begin(); first != places.end();) {
    int64_t base = first->begin & -alignment, end = first->end;
    auto last = first + 1;
    for (; last != places.end() && last->space == first->space &&
           last->begin < end;
         ++last)
      end = std::max(end, last->end);
    Pointer copy = memory.emplace_back(allocate(end - base)).start();
    for (; first != last; ++first)
      copies[first->buffer] =
          moved(copy, first->begin - spans[first->buffer].low - base);
  }
}

void HostMirror::download(std::span<const plan::BufferId> inputs) {
  for (const auto &[buffer, span] : spans) {
    char *to = moved(copies[buffer], span.low).bytes();
    int64_t bytes = span.high - span.low;
    if (std::ranges::count(inputs, buffer) == 0)
      std::memset(to, 0, bytes);
    else if (bytes > 0)
      device.download(to, moved(span.start, span.low), bytes, stream);
  }
}

void HostMirror::upload(std::span<const plan::BufferId> outputs) {
  for (const auto &[buffer, span] : spans)
    if (span.high > span.low && std::ranges::count(outputs, buffer) > 0)
      device.upload(moved(span.start, span.low),
                    moved(copies[buffer], span.low).bytes(),
                    span.high - span.low, stream);
}

} // namespace arrjit::runtime
