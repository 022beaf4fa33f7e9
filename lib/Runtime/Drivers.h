// What the registry of devices and the GPU drivers ask of each other.

#ifndef ARRJIT_RUNTIME_DRIVERS_H
#define ARRJIT_RUNTIME_DRIVERS_H

#include "arrjit/Runtime/Device.h"

namespace arrjit::runtime {

class GPUDriver {
public:
  virtual ~GPUDriver() = default;

  /// Needs an available entry of `devices`.
  virtual Ref<Device> open(const DeviceInfo &info) = 0;
  virtual Ref<Device> adopt(void *context, void *nativeDevice) = 0;

  /// Whether this process is a fork of the one that loaded the driver.
  bool isInherited() const;
  /// Throws if so, or if the driver did not load.
  void checkUsable() const;

  /// Never empty.
  std::vector<const DeviceInfo *> devices;

protected:
  GPUDriver();
  /// Lists one unavailable device, in place of the driver's.
  void setAbsent(Driver driver, std::string reason, std::string advice);

private:
  unsigned generation;
  bool absent = false;
};

/// Each loads its library on first use, and is never destroyed.
GPUDriver &cudaDriver();
GPUDriver &openCLDriver();

/// Waits for the work in our own queues. OpenCL may compile as a kernel starts.
void finishOpenCLQueues(
    const std::function<void(const std::function<bool()> &)> &waitWhile);

/// The live device for this context, or else the one that `make` gives.
Ref<Device> shareDevice(const DeviceInfo &info, void *context,
                        const std::function<Device *()> &make);

/// The default bound on a GPU's pool. Other libraries need the rest.
inline int64_t gpuPoolLimit(const DeviceInfo &info) {
  return info.memoryBytes / 4;
}

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_DRIVERS_H
