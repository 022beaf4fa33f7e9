// Device memory in a kernel that runs on the host.

#ifndef ARRJIT_RUNTIME_HOSTMIRROR_H
#define ARRJIT_RUNTIME_HOSTMIRROR_H

#include "arrjit/Runtime/Device.h"

#include <map>

namespace arrjit::runtime {

/// The host's copies of some buffers. They overlap, and are aligned, as the
/// buffers are.
class HostMirror {
public:
  /// A buffer spans the bytes from `low` to `high`, counted from `start`.
  struct Span {
    Pointer start;
    int64_t low = 0;
    int64_t high = 0;
  };
  using Spans = std::map<plan::BufferId, Span>;

  HostMirror(Device &device, Stream stream, Spans all,
             const std::function<Allocation(int64_t bytes)> &allocate);

  /// Fills the copies of `inputs` from the device, and the others with zeros.
  void download(std::span<const plan::BufferId> inputs);
  void upload(std::span<const plan::BufferId> outputs);
  /// Where the buffer's offset 0 lies on the host.
  Pointer startOf(plan::BufferId buffer) const { return copies.at(buffer); }

private:
  Device &device;
  Stream stream;
  Spans spans;
  std::map<plan::BufferId, Pointer> copies;
  std::vector<Allocation> memory;
};

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_HOSTMIRROR_H
