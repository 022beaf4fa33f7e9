// Device memory, and its reuse.

#ifndef ARRJIT_RUNTIME_BUFFERPOOL_H
#define ARRJIT_RUNTIME_BUFFERPOOL_H

#include <cstdint>
#include <vector>

namespace arrjit::runtime {

class Device;

/// A CUstream or a cl_command_queue. Null on the CPU.
using Stream = void *;

/// Keeps a device's freed blocks, up to a limit. A block is reused only on the
/// stream that last used it, so nothing waits for the work that is still there.
class BufferPool {
public:
  struct Block {
    void *handle = nullptr;
    int64_t size = 0;
    Stream stream = nullptr;
  };

  /// Blocks under `smallest` bytes are not worth keeping.
  BufferPool(Device &device, int64_t smallest, int64_t limit)
      : device(device), smallest(smallest), limitBytes(limit) {}

  /// Empties the pool before it throws a Memory error.
  Block take(int64_t bytes, Stream stream);
  void give(const Block &block) noexcept;

  int64_t held() const;
  int64_t limit() const;
  void setLimit(int64_t bytes);
  void empty() noexcept { trim(0); }

private:
  void trim(int64_t bytes) noexcept;

  Device &device;
  int64_t smallest;
  int64_t limitBytes;
  int64_t heldBytes = 0;
  /// Oldest first.
  std::vector<Block> blocks;
};

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_BUFFERPOOL_H
