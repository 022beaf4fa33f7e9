#include "arrjit/Runtime/BufferPool.h"

#include "arrjit/Runtime/Device.h"
#include "arrjit/Runtime/Platform.h"

#include <algorithm>
#include <bit>

namespace arrjit::runtime {
namespace {

/// Keeps the search for a block short.
constexpr size_t maxBlocks = 256;
/// More than any machine has, and little enough that rounding cannot overflow.
constexpr int64_t maxBytes = int64_t{1} << 56;

/// Eight sizes to each power of two: similar requests share a block, and at
/// most an eighth of it is wasted.
int64_t roundToClass(int64_t bytes) {
  auto power = static_cast<int64_t>(std::bit_floor<uint64_t>(bytes));
  int64_t step = std::max<int64_t>(power / 8, 64);
  return std::max((bytes + step - 1) & -step, step);
}

[[noreturn]] void outOfMemory(const Device &device, int64_t bytes) {
  throw Error(ErrorKind::Memory, "cannot allocate " + std::to_string(bytes) +
                                     " bytes on " + device.info.name);
}

} // namespace

BufferPool::Block BufferPool::take(int64_t bytes, Stream stream) {
  if (bytes < 0 || bytes > maxBytes)
    outOfMemory(device, bytes);
  int64_t size = roundToClass(bytes);
  if (size >= smallest) {
    auto guard = lock(Lock::Pool, this);
    // The newest is the likeliest to be in a cache.
    for (auto block = blocks.end(); block != blocks.begin();) {
      if (--block; block->size != size || block->stream != stream)
        continue;
      Block found = *block;
      blocks.erase(block);
      heldBytes -= size;
      return found;
    }
    // So that give() never allocates.
    blocks.reserve(maxBlocks);
  }
  void *handle = device.allocate(size);
  if (!handle) {
    empty();
    handle = device.allocate(size);
  }
  if (!handle)
    outOfMemory(device, bytes);
  return {handle, size, stream};
}

void BufferPool::give(const Block &block) noexcept {
  Block unwanted = block;
  if (block.size >= smallest) {
    auto guard = lock(Lock::Pool, this);
    if (block.size <= limitBytes) {
      unwanted = {};
      if (blocks.size() == maxBlocks) {
        unwanted = blocks.front();
        blocks.erase(blocks.begin());
      }
      blocks.push_back(block);
      heldBytes += block.size - unwanted.size;
    }
    if (int64_t bound = limitBytes; heldBytes > bound) {
      guard.unlock();
      trim(bound);
    }
  }
  if (unwanted.handle)
    device.free(unwanted.handle, unwanted.size);
}

void BufferPool::trim(int64_t bytes) noexcept {
  while (true) {
    auto guard = lock(Lock::Pool, this);
    if (heldBytes <= bytes)
      return;
    Block oldest = blocks.front();
    blocks.erase(blocks.begin());
    heldBytes -= oldest.size;
    // Freeing may wait for the device.
    guard.unlock();
    device.free(oldest.handle, oldest.size);
  }
}

int64_t BufferPool::held() const {
  auto guard = lock(Lock::Pool, this);
  return heldBytes;
}

int64_t BufferPool::limit() const {
  auto guard = lock(Lock::Pool, this);
  return limitBytes;
}

void BufferPool::setLimit(int64_t bytes) {
  bytes = std::max<int64_t>(bytes, 0);
  {
    auto guard = lock(Lock::Pool, this);
    limitBytes = bytes;
  }
  trim(bytes);
}

void Allocation::reset() noexcept {
  if (!device)
    return;
  if (reusable)
    device->pool.give(block);
  else
    device->free(block.handle, block.size);
  device = {};
}

} // namespace arrjit::runtime
