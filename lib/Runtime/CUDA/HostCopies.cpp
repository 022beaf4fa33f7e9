// The driver moves pageable memory at the pace of one thread. Here all the
// threads copy one piece to or from pinned memory while another is on the bus.

#include "HostCopies.h"

#include "../CPU/ThreadPool.h"

#include "arrjit/Runtime/Supervisor.h"

#include <algorithm>
#include <cstring>

namespace arrjit::runtime::cuda {
namespace {

/// So few bytes come sooner through pinned memory.
constexpr int64_t smallBytes = 4096;
/// Waiting for the stream takes a few percent of a piece's time.
constexpr int64_t pieceBytes = 8 << 20, leastInPieces = 2 * pieceBytes;
constexpr int64_t bytesPerTask = 128 << 10;

void copyWithThreads(char *to, const char *from, int64_t bytes) {
  static const plan::Launch step;
  static constexpr arrjit_call_options options = {};
  Supervisor supervisor(options);
  int64_t words[] = {reinterpret_cast<int64_t>(to),
                     reinterpret_cast<int64_t>(from)};
  auto copyRange = [](const int64_t *starts, int64_t begin, int64_t end) {
    std::memcpy(reinterpret_cast<char *>(starts[0] + begin),
                reinterpret_cast<const char *>(starts[1] + begin), end - begin);
  };
  runInParallel(copyRange,
                {step, words, bytes, bytesPerTask, nullptr, supervisor});
}

/// Where the piece that starts at `offset` waits.
char *slotFor(char *pinned, int64_t offset) {
  return pinned + offset % (2 * pieceBytes);
}

/// Makes the driver's calls for one copy.
struct Transfer {
  void start(Address to, const char *from, int64_t bytes) const {
    scope.run(action,
              [&] { return api().cuMemcpyHtoDAsync(to, from, bytes, stream); });
  }
  void start(char *to, Address from, int64_t bytes) const {
    scope.run(action,
              [&] { return api().cuMemcpyDtoHAsync(to, from, bytes, stream); });
  }
  void wait() const {
    scope.run(action, [&] { return api().cuStreamSynchronize(stream); });
  }

  ContextScope scope;
  Handle stream;
  const char *action;
};

} // namespace

HostCopies::~HostCopies() {
  for (void *memory : {small.memory, pieces.memory}) {
    if (!memory || api().isInherited())
      continue;
    RelaxedScope scope(context);
    api().cuMemFreeHost(memory);
  }
}

char *HostCopies::take(Pinned &pinned, int64_t bytes,
                       std::unique_lock<std::mutex> &lock) {
  lock = std::unique_lock(pinned.inUse, std::try_to_lock);
  if (!lock)
    return nullptr;
  if (!pinned.memory)
    RelaxedScope(context).run("allocate pinned memory", [&] {
      Status status = api().cuMemAllocHost(&pinned.memory, bytes);
      return status == errorOutOfMemory ? success : status;
    });
  return static_cast<char *>(pinned.memory);
}

void HostCopies::upload(Address to, const char *from, int64_t bytes,
                        Handle stream) {
  Transfer transfer{ContextScope(context), stream, "copy to the device"};
  std::unique_lock<std::mutex> lock;
  char *pinned =
      bytes >= leastInPieces ? take(pieces, 2 * pieceBytes, lock) : nullptr;
  if (!pinned)
    transfer.start(to, from, bytes);
  for (int64_t offset = 0; pinned && offset < bytes; offset += pieceBytes) {
    int64_t length = std::min(pieceBytes, bytes - offset);
    copyWithThreads(slotFor(pinned, offset), from + offset, length);
    transfer.wait();
    transfer.start(to + offset, slotFor(pinned, offset), length);
  }
  transfer.wait();
}

void HostCopies::download(char *to, Address from, int64_t bytes,
                          Handle stream) {
  Transfer transfer{ContextScope(context), stream, "copy from the device"};
  std::unique_lock<std::mutex> lock;
  char *pinned = bytes <= smallBytes      ? take(small, smallBytes, lock)
                 : bytes >= leastInPieces ? take(pieces, 2 * pieceBytes, lock)
                                          : nullptr;
  if (!pinned) {
    transfer.start(to, from, bytes);
    return transfer.wait();
  }
  auto lengthAt = [&](int64_t offset) {
    return std::min(pieceBytes, bytes - offset);
  };
  transfer.start(pinned, from, lengthAt(0));
  for (int64_t offset = 0; offset < bytes; offset += pieceBytes) {
    transfer.wait();
    if (int64_t next = offset + pieceBytes; next < bytes)
      transfer.start(slotFor(pinned, next), from + next, lengthAt(next));
    copyWithThreads(to + offset, slotFor(pinned, offset), lengthAt(offset));
  }
}

} // namespace arrjit::runtime::cuda
