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
/// Waiting for every stream is worth it for this many exposed blocks of one
/// size, or this many bytes of them.
constexpr int64_t blocksToReclaim = 8, bytesToReclaim = int64_t{16} << 20;

/// Eight sizes to each power of two: similar requests share a block, and at
/// most an eighth of it is wasted.
int64_t roundToClass(int64_t bytes) {
  auto power = static_cast<int64_t>(std::bit_floor<uint64_t>(bytes));
  int64_t step = std::max<int64_t>(power / 8, 64);
  return std::max((bytes + step - 1) & -step, step);
}

[[noreturn]] void outOfMemory(const DeviceInfo &device, int64_t bytes) {
  std::string message =
      "cannot allocate " + std::to_string(bytes) + " bytes on " + device.name;
  if (bytes > device.maxAllocation)
    message += ", whose largest buffer is " +
               std::to_string(device.maxAllocation) + " bytes";
  throw Error(ErrorKind::Memory, message);
}

} // namespace

BufferPool::Block BufferPool::take(int64_t bytes, const Timeline &timeline) {
  if (bytes < 0 || bytes > maxBytes)
    outOfMemory(device.info, bytes);
  Block block{nullptr, roundToClass(bytes), bytes, timeline.id};
  // A larger request is still tried, since NVIDIA's OpenCL grants it.
  if (bytes <= device.info.maxAllocation)
    block.size = std::min(block.size, device.info.maxAllocation);
  if (block.size >= smallest) {
    block.handle = takeKept(block);
    if (!block.handle && reclaimExposed(block.size, timeline))
      block.handle = takeKept(block);
  }
  if (!block.handle)
    block.handle = allocate(block);
  return block;
}

void *BufferPool::takeKept(const Block &wanted) {
  auto guard = lock(Lock::Pool, this);
  // The newest is the likeliest to be in a cache.
  for (auto block = blocks.end(); block != blocks.begin();) {
    if (--block;
        block->size != wanted.size || block->timeline != wanted.timeline)
      continue;
    void *handle = block->handle;
    blocks.erase(block);
    heldBytes -= wanted.size;
    countLive(wanted.bytes);
    return handle;
  }
  // So that give() never allocates.
  blocks.reserve(maxBlocks);
  return nullptr;
}

/// Moves the blocks of one size that any stream may be using to `timeline`.
bool BufferPool::reclaimExposed(int64_t size, const Timeline &timeline) {
  if (timeline.id == 0)
    return false;
  auto isExposed = [&](const Block &block) {
    return block.size == size && block.timeline == anyTimeline;
  };
  std::vector<Block> exposed;
  {
    auto guard = lock(Lock::Pool, this);
    int64_t count = std::ranges::count_if(blocks, isExposed);
    if (count < blocksToReclaim && count * size < bytesToReclaim)
      return false;
    std::ranges::copy_if(blocks, std::back_inserter(exposed), isExposed);
    std::erase_if(blocks, isExposed);
    heldBytes -= count * size;
  }
  try {
    device.orderAfterAll(timeline.stream);
  } catch (...) {
    for (const Block &block : exposed)
      keep(block);
    throw;
  }
  for (Block &block : exposed) {
    block.timeline = timeline.id;
    keep(block);
  }
  return true;
}

void *BufferPool::allocate(const Block &wanted) {
  if (wanted.size >= smallest && !device.isGPU()) {
    // A host that runs out ends the process, and does not fail the request.
    auto guard = lock(Lock::Pool, this);
    int64_t room = device.info.memoryBytes / 2 - liveBytes - wanted.size;
    guard.unlock();
    trim(std::max<int64_t>(room, 0));
  }
  void *handle = device.allocate(wanted.size);
  if (!handle) {
    empty();
    handle = device.allocate(wanted.size);
  }
  if (!handle)
    outOfMemory(device.info, wanted.bytes);
  if (wanted.size >= smallest) {
    auto guard = lock(Lock::Pool, this);
    countLive(wanted.bytes);
  }
  return handle;
}

void BufferPool::countLive(int64_t bytes) {
  liveBytes += bytes;
  peakBytes = std::max(peakBytes, liveBytes);
}

/// On a GPU, blocks that are freed may still be in use by many streams, and
/// returning one waits for them all.
int64_t BufferPool::bound() const {
  return device.isGPU() ? limitBytes : std::min(limitBytes, 2 * peakBytes);
}

void BufferPool::give(const Block &block) noexcept {
  if (block.size < smallest)
    return device.free(block.handle, block.size);
  {
    auto guard = lock(Lock::Pool, this);
    liveBytes -= block.bytes;
  }
  if (block.timeline == anyTimeline && !device.canOrderAfterAll())
    return device.free(block.handle, block.size);
  keep(block);
}

void BufferPool::keep(const Block &block) noexcept {
  Block unwanted = block;
  auto guard = lock(Lock::Pool, this);
  int64_t most = bound();
  if (block.size <= most) {
    unwanted = {};
    if (blocks.size() == maxBlocks) {
      unwanted = blocks.front();
      blocks.erase(blocks.begin());
    }
    blocks.push_back(block);
    heldBytes += block.size - unwanted.size;
  }
  bool isOver = heldBytes > most;
  guard.unlock();
  if (isOver)
    trim(most);
  if (unwanted.handle)
    device.free(unwanted.handle, unwanted.size);
}

void BufferPool::empty() noexcept {
  {
    auto guard = lock(Lock::Pool, this);
    peakBytes = liveBytes;
  }
  trim(0);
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
  device->pool.give(block);
  device = {};
}

} // namespace arrjit::runtime
