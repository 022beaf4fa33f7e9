// What a plan runs on: the CPU, or one context of a GPU driver.

#ifndef ARRJIT_RUNTIME_DEVICE_H
#define ARRJIT_RUNTIME_DEVICE_H

#include "arrjit/Plan/Plan.h"
#include "arrjit/Runtime/BufferPool.h"
#include "arrjit/Runtime/SharedStream.h"
#include "arrjit/arrjit.h"

#include <functional>
#include <span>

struct arrjit_device {};

namespace arrjit::runtime {

class Supervisor;

/// A device, or the lack of one. Never freed.
struct DeviceInfo {
  TargetInfo target;
  int ordinal = 0;
  std::string model;
  /// Of a driver whose binaries are stored.
  std::string driverVersion;
  /// Why it cannot be used, or empty.
  std::string reason;
  std::string advice;
  int64_t memoryBytes = 0;
  /// The largest buffer that the driver promises.
  int64_t maxAllocation = INT64_MAX;
  bool hasDenormals = true;
  /// A CUdevice or a cl_device_id.
  intptr_t native = 0;

  /// "cuda:0". This and `exported` are set by publish().
  std::string name;
  arrjit_device_info exported = {};

  static const DeviceInfo *publish(DeviceInfo info);
};

/// A place in a device's memory. Only OpenCL needs the two halves apart.
struct Pointer {
  void *handle = nullptr;
  int64_t offset = 0;

  uintptr_t address() const {
    return reinterpret_cast<uintptr_t>(handle) + offset;
  }
  char *bytes() const { return reinterpret_cast<char *>(address()); }
};

/// A launch step with its values worked out.
struct Dispatch {
  const plan::Launch &step;
  /// One for each of the step's parameters.
  std::span<int64_t> words;
  int64_t units;
  int64_t grain;
  Stream stream;
  Supervisor &supervisor;
};

/// A plan's kernels, loaded on a device that outlives them.
class Code {
public:
  virtual ~Code() = default;
  virtual void launch(const Dispatch &dispatch) = 0;
  /// Starts one or more in order, on one stream. A GPU's driver takes them for
  /// less than one by one.
  virtual void launchAll(std::span<const Dispatch> dispatches) {
    for (const Dispatch &dispatch : dispatches)
      launch(dispatch);
  }
  /// What the driver made of the code, if that is worth storing.
  virtual std::string driverBinary() const { return {}; }
};

using NativeKernel = void (*)(const int64_t *, int64_t, int64_t);

/// Takes a RoutineCall.
using NativeRoutine = void (*)(const void *);

struct NativeCode {
  /// One for each of the plan's kernels.
  std::vector<NativeKernel> kernels;
  /// Keeps them in memory.
  std::shared_ptr<void> owner;
};

/// What a device may need to load a plan.
struct Loader {
  /// Links an object file into the process. The runtime has no linker.
  std::function<NativeCode(const plan::Plan &)> link;
  std::function<NativeRoutine(plan::Routine)> findRoutine;
  /// What Code::driverBinary gave for this plan before, if anything.
  std::string_view driverBinary;
};

/// Thrown by Device::load when the driver allows a kernel fewer threads in a
/// group than it was compiled for.
struct GroupTooLarge : Error {
  GroupTooLarge(std::string message, unsigned allowed)
      : Error(ErrorKind::Limit, std::move(message)), allowed(allowed) {}

  unsigned allowed;
};

/// What some work on a stream leaves behind.
enum class Outcome : uint8_t { Nothing, Arrays, Graph };

/// How that work takes memory, and where its arrays are ordered afterwards.
struct StreamUse {
  Timeline timeline;
  /// The stream that the arrays name, which lives for as long as they do. If it
  /// is another one, the work must be ordered with it as with an argument's.
  Stream home = nullptr;
  /// Keeps `home` alive meanwhile, if it is the host's.
  Ref<SharedStream> share;
};

/// Every method but the noexcept ones may throw. Streams have been resolved.
class Device : public arrjit_device, public RefCounted {
public:
  ~Device() override;

  Driver driver() const { return info.target.driver; }
  bool isGPU() const { return info.target.isGPU(); }

  /// Checks a stream that a host gave, and puts the device's own for null.
  virtual Stream resolve(Stream stream) = 0;
  /// Checks that `bytes` bytes at `start` are this device's, where it can tell.
  /// Gives the same place, named so that aliases have one handle.
  virtual Pointer resolve(Pointer start, int64_t bytes) { return start; }
  /// Whether offsets from such a handle may be less aligned than they look.
  virtual bool mayBeMisaligned(void *handle) { return false; }

  /// Aligned to at least 64 bytes. Null if memory is out.
  virtual void *allocate(int64_t bytes) = 0;
  /// Work that uses the memory may still be running.
  virtual void free(void *handle, int64_t bytes) noexcept = 0;
  /// Gives the handle again, for a block whose contents do not matter. It may
  /// move a little, to be quicker to write while those addresses are read.
  virtual void *keepApart(void *handle, int64_t bytes,
                          std::span<const uintptr_t> others) noexcept {
    return handle;
  }

  virtual void zero(Pointer to, int64_t bytes, Stream stream) = 0;
  virtual void copy(Pointer to, Pointer from, int64_t bytes, Stream stream) = 0;
  /// These two return when the host's memory is no longer in use.
  virtual void upload(Pointer to, const void *from, int64_t bytes,
                      Stream stream) = 0;
  virtual void download(void *to, Pointer from, int64_t bytes,
                        Stream stream) = 0;

  virtual std::unique_ptr<Code> load(const plan::Plan &plan,
                                     const Loader &loader) = 0;

  virtual void synchronize(Stream stream) {}
  /// Makes later work on `consumer` wait for what is now on `producer`.
  virtual void order(Stream producer, Stream consumer) {}
  /// The same for what is now on any stream of the context, if it can.
  virtual bool canOrderAfterAll() const { return false; }
  virtual void orderAfterAll(Stream consumer) {}
  /// The default suits a driver that keeps a stream's handle until it has no
  /// references and no work.
  virtual StreamUse use(Stream stream, Outcome outcome) {
    return {{stream, reinterpret_cast<uintptr_t>(stream)}, stream};
  }
  /// Keeps a stream alive, by the driver's count or through the result.
  virtual Ref<SharedStream> retainStream(Stream stream) { return {}; }
  virtual void releaseStream(Stream stream) noexcept {}

  /// Whether work on `stream` is being recorded in a graph, and not run.
  virtual bool isCapturing(Stream stream) { return false; }
  /// Keeps `resources` for as long as that graph.
  virtual void keepWithGraph(Stream stream,
                             const std::shared_ptr<void> &resources) {}

  const DeviceInfo &info;
  /// A CUcontext or a cl_context.
  void *const context;
  /// A subclass empties it in its destructor, while it can still free.
  BufferPool pool;

protected:
  Device(const DeviceInfo &info, void *context, int64_t smallestPooled,
         int64_t poolLimit)
      : info(info), context(context), pool(*this, smallestPooled, poolLimit) {}
};

/// Owns memory on a device.
class Allocation {
public:
  Allocation() = default;
  Allocation(Device &device, int64_t bytes, const Timeline &timeline = {})
      : device(device), block(device.pool.take(bytes, timeline)) {}
  Allocation(Allocation &&) noexcept = default;
  Allocation &operator=(Allocation &&other) noexcept {
    reset();
    device = std::move(other.device);
    block = other.block;
    return *this;
  }
  ~Allocation() { reset(); }

  explicit operator bool() const { return static_cast<bool>(device); }
  Pointer start() const { return {block.handle, 0}; }
  int64_t bytes() const { return block.bytes; }
  void keepApart(std::span<const uintptr_t> others) {
    block.handle = device->keepApart(block.handle, block.size, others);
  }
  /// For memory that is used in ways that its own stream does not order.
  void expose() { block.timeline = BufferPool::anyTimeline; }
  void reset() noexcept;

private:
  Ref<Device> device;
  BufferPool::Block block;
};

Device &cpuDevice();

/// The device behind a handle of the C API.
inline Device &deviceOf(arrjit_device *handle) {
  return handle ? *static_cast<Device *>(handle) : cpuDevice();
}

/// The CPU, then each GPU driver's devices. Null past the last.
const DeviceInfo *listDevice(size_t index);
/// Takes "cuda" or "cuda:1". The device is never closed.
Device &openDevice(std::string_view target);
Ref<Device> adoptDevice(Driver driver, void *context, void *nativeDevice);
Ref<Device> deviceOfCUDAPointer(const void *pointer);
Ref<Device> deviceOfOpenCLBuffer(void *buffer);

/// The threads that a CPU launch may use. Setting 0 restores the default.
unsigned threadCount();
void setThreadCount(unsigned count);

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_DEVICE_H
