#include "CUDADriver.h"

#include <algorithm>

namespace arrjit::runtime {

using namespace cuda;

namespace {

/// The limit before CUDA 12.1, and on GPUs before Volta.
constexpr unsigned maxParameterBytes = 4096;

bool isSticky(Status status) {
  return std::ranges::find(stickyErrors, status) != std::end(stickyErrors);
}

Ref<Device> shareContext(const DeviceInfo &info, Handle context) {
  return shareDevice(info, context, [&] { return makeDevice(info, context); });
}

} // namespace

CUDADriver::CUDADriver() {
  const char *advice = "Install NVIDIA's driver, version 465 or later, on a "
                       "machine with an NVIDIA GPU";
  try {
    loadFunctions();
    advice = "Check that nvidia-smi lists a GPU, and that "
             "CUDA_VISIBLE_DEVICES does not hide it";
    check(cuInit(0), "start");
    int count = 0;
    check(cuDeviceGetCount(&count), "count its devices");
    if (count == 0)
      throw Error(ErrorKind::Unavailable, "the CUDA driver has no device");
    for (int ordinal = 0; ordinal < count; ++ordinal)
      devices.push_back(DeviceInfo::publish(describeDevice(ordinal)));
  } catch (const Error &error) {
    setAbsent(Driver::CUDA, error.message, advice);
  }
}

void CUDADriver::loadFunctions() {
  const SharedLibrary &opened = library.emplace(cudaLibrary);
  auto bind = [&]<typename Function>(Function &function, const char *name) {
    function = reinterpret_cast<Function>(opened.find(name));
    if (!function)
      throw Error(ErrorKind::Unavailable,
                  std::string("the CUDA driver is too old: it lacks ") + name);
  };
#define ARRJIT_BIND(name, suffix, ...) bind(name, #name suffix);
  ARRJIT_CUDA_FUNCTIONS(ARRJIT_BIND)
#undef ARRJIT_BIND
#define ARRJIT_BIND(name, suffix, ...)                                         \
  name = reinterpret_cast<decltype(name)>(opened.find(#name suffix));
  ARRJIT_NEWER_CUDA_FUNCTIONS(ARRJIT_BIND)
#undef ARRJIT_BIND
}

DeviceInfo CUDADriver::describeDevice(int ordinal) const {
  const char *action = "describe a device";
  int device = 0;
  char name[256] = {};
  size_t memory = 0;
  check(cuDeviceGet(&device, ordinal), action);
  check(cuDeviceGetName(name, sizeof(name) - 1, device), action);
  check(cuDeviceTotalMem(&memory, device), action);
  auto attribute = [&](int which) {
    int value = 0;
    check(cuDeviceGetAttribute(&value, which, device), action);
    return static_cast<unsigned>(value);
  };
  return {
      .target =
          {.driver = Driver::CUDA,
           .format = CodeFormat::PTX,
           .arch = "sm_" + std::to_string(attribute(attributeCapabilityMajor)) +
                   std::to_string(attribute(attributeCapabilityMinor)),
           .processors = attribute(attributeMultiprocessorCount),
           .threadsPerProcessor =
               attribute(attributeMaxThreadsPerMultiprocessor),
           .subgroupSize = attribute(attributeWarpSize),
           .maxGroupSize = attribute(attributeMaxThreadsPerBlock),
           .maxParameterBytes = maxParameterBytes,
           .localMemoryBytes = attribute(attributeMaxSharedMemoryPerBlock),
           // The code that uses it may need CUDA 12, as this function does.
           .dynamicLocalBytes =
               cuStreamGetId ? attribute(attributeMaxSharedMemoryPerBlockOptIn)
                             : 0},
      .ordinal = ordinal,
      .model = name,
      .memoryBytes = static_cast<int64_t>(memory),
      .native = device};
}

void CUDADriver::fail(Status status, const char *action) const {
  std::string message =
      std::string("CUDA could not ") + action + ": " + describe(status);
  if (isSticky(status))
    message += ". Earlier work on this GPU, of any library, has failed, and "
               "CUDA refuses all further work until the process is restarted";
  throw Error(status == errorOutOfMemory ? ErrorKind::Memory
                                         : ErrorKind::Device,
              message);
}

std::string CUDADriver::describe(Status status) const {
  const char *name = nullptr;
  const char *text = nullptr;
  if (cuGetErrorName(status, &name) != success ||
      cuGetErrorString(status, &text) != success)
    return "error " + std::to_string(status);
  return std::string(text) + " (" + name + ")";
}

Ref<Device> CUDADriver::open(const DeviceInfo &info) {
  // The context that the runtime API, and so most other libraries, use.
  Handle context = nullptr;
  check(cuDevicePrimaryCtxRetain(&context, static_cast<int>(info.native)),
        "open the device");
  return shareContext(info, context);
}

Ref<Device> CUDADriver::adopt(void *context, void *) {
  int device = 0;
  ContextScope(context).run("use the context",
                            [&] { return cuCtxGetDevice(&device); });
  auto found = std::ranges::find(devices, device, &DeviceInfo::native);
  if (found == devices.end())
    throw Error(ErrorKind::Value, "the context is on an unknown device");
  return shareContext(**found, context);
}

GPUDriver &cudaDriver() { return api(); }

Ref<Device> deviceOfCUDAPointer(const void *pointer) {
  api().checkUsable();
  auto address = reinterpret_cast<Address>(pointer);
  int ordinal = 0;
  Status status =
      api().cuPointerGetAttribute(&ordinal, pointerDeviceOrdinal, address);
  if (isSticky(status))
    api().check(status, "find a pointer's device");
  if (status != success)
    throw Error(ErrorKind::Value, "the pointer is not to CUDA memory");
  // Memory from a stream-ordered pool or a virtual mapping has no context.
  Handle context = nullptr;
  api().cuPointerGetAttribute(static_cast<void *>(&context), pointerContext,
                              address);
  if (context)
    return api().adopt(context, nullptr);
  return Ref<Device>(openDevice("cuda:" + std::to_string(ordinal)));
}

} // namespace arrjit::runtime
