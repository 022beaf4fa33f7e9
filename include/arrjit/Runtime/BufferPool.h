// Device memory, and its reuse.

#ifndef ARRJIT_RUNTIME_BUFFERPOOL_H
#define ARRJIT_RUNTIME_BUFFERPOOL_H

#include <cstdint>
#include <vector>

namespace arrjit::runtime {

class Device;

/// A CUstream or a cl_command_queue. Null on the CPU.
using Stream = void *;

/// A stream, and what tells it from all others that may have work pending. Its
/// handle does not, since CUDA gives that to a new stream at once.
struct Timeline {
  Stream stream = nullptr;
  /// 0 on the CPU, and for memory that must have no work pending.
  uint64_t id = 0;
};

/// Keeps a device's freed blocks, up to a limit. A block is reused only on the
/// timeline that last used it, so nothing waits for the work that is still
/// there.
class BufferPool {
public:
  /// The timeline of a block that any stream may be using.
  static constexpr uint64_t anyTimeline = UINT64_MAX;

  struct Block {
    void *handle = nullptr;
    int64_t size = 0;
    /// What was asked for, which is at most `size`.
    int64_t bytes = 0;
    uint64_t timeline = 0;
  };

  /// Blocks under `smallest` bytes are not worth keeping.
  BufferPool(Device &device, int64_t smallest, int64_t limit)
      : device(device), smallest(smallest), limitBytes(limit) {}

  /// Empties the pool before it throws a Memory error.
  Block take(int64_t bytes, const Timeline &timeline);
  void give(const Block &block) noexcept;

  int64_t held() const;
  int64_t limit() const;
  void setLimit(int64_t bytes);
  void empty() noexcept;

private:
  void *takeKept(const Block &wanted);
  bool reclaimExposed(int64_t size, const Timeline &timeline);
  void *allocate(const Block &wanted);
  void countLive(int64_t bytes);
  int64_t bound() const;
  void keep(const Block &block) noexcept;
  void trim(int64_t bytes) noexcept;

  Device &device;
  int64_t smallest;
  int64_t limitBytes;
  int64_t heldBytes = 0;
  /// What is in use of the blocks that are worth keeping, and the most that has
  /// been since the pool was emptied.
  int64_t liveBytes = 0;
  int64_t peakBytes = 0;
  /// Oldest first.
  std::vector<Block> blocks;
};

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_BUFFERPOOL_H
