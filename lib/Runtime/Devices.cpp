// Naming, listing and opening devices.

#include "Drivers.h"

#include "arrjit/Runtime/Platform.h"

#include <algorithm>
#include <charconv>
#include <list>
#include <map>

namespace arrjit::runtime {
namespace {

/// Guarded by Lock::Devices, and never destroyed.
struct Registry {
  std::vector<Device *> live;
  std::map<const DeviceInfo *, Ref<Device>> opened;
};

Registry &registry() {
  static Registry &instance = *new Registry;
  return instance;
}

GPUDriver &gpuDriver(Driver driver) {
  return driver == Driver::CUDA ? cudaDriver() : openCLDriver();
}

[[noreturn]] void unavailable(const DeviceInfo &info) {
  std::string message = info.name + " is unavailable: " + info.reason;
  if (!info.advice.empty())
    message += ". " + info.advice;
  throw Error(ErrorKind::Unavailable, message);
}

const DeviceInfo &choose(const GPUDriver &driver,
                         std::optional<size_t> ordinal) {
  const auto &devices = driver.devices;
  if (!ordinal) {
    auto found = std::ranges::find(devices, std::string(), &DeviceInfo::reason);
    return found == devices.end() ? *devices.front() : **found;
  }
  if (*ordinal >= devices.size())
    throw Error(ErrorKind::Unavailable,
                "there is no device " + std::to_string(*ordinal) +
                    ": the last is " + devices.back()->name);
  return *devices[*ordinal];
}

} // namespace

const DeviceInfo *DeviceInfo::publish(DeviceInfo info) {
  auto guard = lock(Lock::Types);
  static auto &published = *new std::list<DeviceInfo>;
  DeviceInfo &kept = published.emplace_back(std::move(info));
  const TargetInfo &target = kept.target;
  kept.name = driverName(target.driver);
  if (target.isGPU() && kept.ordinal >= 0)
    kept.name += ":" + std::to_string(kept.ordinal);
  kept.exported = {.driver = static_cast<arrjit_driver>(target.driver),
                   .ordinal = kept.ordinal,
                   .target = kept.name.c_str(),
                   .name = kept.model.c_str(),
                   .available = kept.reason.empty(),
                   .reason = kept.reason.c_str(),
                   .advice = kept.advice.c_str(),
                   .code_format = formatName(target.format).data(),
                   .arch = target.arch.c_str(),
                   .memory_bytes = kept.memoryBytes,
                   .processors = static_cast<int32_t>(target.processors),
                   .has_float64 = target.hasFloat64,
                   .has_exact_divide = target.hasExactDivide,
                   .has_denormals = kept.hasDenormals};
  return &kept;
}

Device::~Device() {
  auto guard = lock(Lock::Devices);
  std::erase(registry().live, this);
}

GPUDriver::GPUDriver() : generation(forkGeneration()) {}

bool GPUDriver::isInherited() const { return generation != forkGeneration(); }

void GPUDriver::checkUsable() const {
  if (absent)
    unavailable(*devices.front());
  if (isInherited())
    throw Error(ErrorKind::Unavailable,
                std::string(driverName(devices.front()->target.driver)) +
                    " cannot be used after fork, since the parent process had "
                    "loaded its driver. Start the process with spawn or exec");
}

void GPUDriver::setAbsent(Driver driver, std::string reason,
                          std::string advice) {
  DeviceInfo info{
      .ordinal = -1, .reason = std::move(reason), .advice = std::move(advice)};
  info.target.driver = driver;
  info.target.format =
      driver == Driver::CUDA ? CodeFormat::PTX : CodeFormat::SPIRV;
  info.target.processors = 0;
  devices = {DeviceInfo::publish(std::move(info))};
  absent = true;
}

Ref<Device> shareDevice(const DeviceInfo &info, void *context,
                        const std::function<Device *()> &make) {
  if (!info.reason.empty())
    unavailable(info);
  // Made and dropped outside the lock, which a device's destructor takes.
  Ref<Device> made;
  while (true) {
    {
      auto guard = lock(Lock::Devices);
      for (Device *device : registry().live)
        if (&device->info == &info && device->context == context &&
            device->tryRetain())
          return Ref<Device>::adopt(device);
      if (made) {
        registry().live.push_back(made.get());
        return made;
      }
    }
    made = Ref<Device>::adopt(make());
  }
}

const DeviceInfo *listDevice(size_t index) {
  if (index-- == 0)
    return &cpuDevice().info;
  for (Driver driver : {Driver::CUDA, Driver::OpenCL}) {
    const auto &devices = gpuDriver(driver).devices;
    if (index < devices.size())
      return devices[index];
    index -= devices.size();
  }
  return nullptr;
}

Device &openDevice(std::string_view target) {
  size_t colon = target.find(':');
  std::optional<Driver> kind = parseDriver(target.substr(0, colon));
  std::optional<size_t> ordinal;
  if (colon != std::string_view::npos) {
    const char *end = target.data() + target.size();
    auto parsed =
        std::from_chars(target.data() + colon + 1, end, ordinal.emplace());
    if (parsed.ec != std::errc() || parsed.ptr != end)
      kind.reset();
  }
  if (!kind || (kind == Driver::CPU && ordinal.value_or(0) != 0))
    throw Error(ErrorKind::Value,
                "unknown target '" + std::string(target) +
                    "': expected cpu, cuda or opencl, or such as cuda:1");
  if (kind == Driver::CPU)
    return cpuDevice();

  GPUDriver &driver = gpuDriver(*kind);
  driver.checkUsable();
  const DeviceInfo &info = choose(driver, ordinal);
  if (!info.reason.empty())
    unavailable(info);
  auto &opened = registry().opened;
  if (auto guard = lock(Lock::Devices); opened.contains(&info))
    return *opened[&info];
  Ref<Device> device = driver.open(info);
  auto guard = lock(Lock::Devices);
  return *opened.try_emplace(&info, device).first->second;
}

Ref<Device> adoptDevice(Driver driver, void *context, void *nativeDevice) {
  gpuDriver(driver).checkUsable();
  return gpuDriver(driver).adopt(context, nativeDevice);
}

} // namespace arrjit::runtime
