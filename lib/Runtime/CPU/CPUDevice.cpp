// The host as a device. Everything on it has finished when it returns.

#include "ThreadPool.h"

#include "arrjit/Runtime/Platform.h"
#include "arrjit/Runtime/Supervisor.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>

namespace arrjit::runtime {
namespace {

/// Below this, malloc reuses memory itself and pages do not fault.
constexpr int64_t smallestPooled = int64_t{64} << 10;
/// One huge page.
constexpr int64_t smallestMapped = int64_t{2} << 20;
constexpr int64_t maxPoolLimit = int64_t{2} << 30;
constexpr size_t alignment = 64;
/// A load may wait for an earlier store whose address ends in the same 12 bits,
/// and for long if that store bypasses the cache. So a large block starts at a
/// place in that period, its colour, that no array lies just before or after.
constexpr size_t aliasingPeriod = 4096, clearBefore = 512, clearAfter = 128;
/// Until then they take turns at these, since malloc's start near 0.
constexpr std::array<size_t, 3> colours = {3072, 2048, 1024};

using Shift = uint16_t;

size_t marginFor(int64_t bytes) {
  return bytes >= smallestPooled ? aliasingPeriod : alignment;
}

/// The bytes before a block say how far it was moved up.
void *place(char *raw, size_t margin, size_t colour) {
  Shift moved =
      margin - ((reinterpret_cast<uintptr_t>(raw) - colour) & (margin - 1));
  std::memcpy(raw + moved - sizeof(moved), &moved, sizeof(moved));
  return raw + moved;
}

char *rawOf(void *handle) {
  auto *block = static_cast<char *>(handle);
  Shift moved = 0;
  std::memcpy(&moved, block - sizeof(moved), sizeof(moved));
  return block - moved;
}

class CPUCode final : public Code {
public:
  explicit CPUCode(NativeCode code) : code(std::move(code)) {}

  void launch(const Dispatch &dispatch) override {
    runInParallel(code.kernels[dispatch.step.kernel], dispatch);
    dispatch.supervisor.throwIfStopped();
  }

private:
  NativeCode code;
};

class CPUDevice final : public Device {
public:
  explicit CPUDevice(const DeviceInfo &info)
      : Device(info, nullptr, smallestPooled,
               std::min(info.memoryBytes / 8, maxPoolLimit)) {}

  using Device::resolve;
  Stream resolve(Stream stream) override {
    if (stream)
      throw Error(ErrorKind::Value, "a stream was given, but the CPU has none");
    return nullptr;
  }

  // aligned_alloc takes several times as long as malloc.
  void *allocate(int64_t bytes) override {
    size_t margin = marginFor(bytes);
    auto *raw = static_cast<char *>(bytes >= smallestMapped
                                        ? allocatePages(bytes + margin)
                                        : std::malloc(bytes + margin));
    if (!raw)
      return nullptr;
    size_t colour =
        margin == alignment ? 0 : colours[coloured++ % colours.size()];
    return place(raw, margin, colour);
  }

  void free(void *handle, int64_t bytes) noexcept override {
    if (bytes >= smallestMapped)
      freePages(rawOf(handle), bytes + marginFor(bytes));
    else
      std::free(rawOf(handle));
  }

  void *keepApart(void *handle, int64_t bytes,
                  std::span<const uintptr_t> others) noexcept override {
    if (marginFor(bytes) != aliasingPeriod)
      return handle;
    for (size_t step = 0; step < aliasingPeriod; step += clearAfter) {
      uintptr_t colour = reinterpret_cast<uintptr_t>(handle) + step;
      if (std::ranges::all_of(others, [&](uintptr_t other) {
            return (colour + clearAfter - other) % aliasingPeriod >=
                   clearAfter + clearBefore;
          }))
        return place(rawOf(handle), aliasingPeriod, colour);
    }
    return handle;
  }

  void zero(Pointer to, int64_t bytes, Stream) override {
    std::memset(to.bytes(), 0, bytes);
  }
  void copy(Pointer to, Pointer from, int64_t bytes, Stream) override {
    std::memcpy(to.bytes(), from.bytes(), bytes);
  }
  void upload(Pointer to, const void *from, int64_t bytes, Stream) override {
    std::memcpy(to.bytes(), from, bytes);
  }
  void download(void *to, Pointer from, int64_t bytes, Stream) override {
    std::memcpy(to, from.bytes(), bytes);
  }

  std::unique_ptr<Code> load(const plan::Plan &plan,
                             const Loader &loader) override {
    return std::make_unique<CPUCode>(loader.link(plan));
  }

private:
  std::atomic<unsigned> coloured = 0;
};

const DeviceInfo &describeHost() {
  DeviceInfo info{.model = processorName(), .memoryBytes = usableMemory()};
  info.target.processors = usableProcessors();
  return *DeviceInfo::publish(std::move(info));
}

} // namespace

Device &cpuDevice() {
  static Device &device = *new CPUDevice(describeHost());
  return device;
}

} // namespace arrjit::runtime
