#include "OpenCLDriver.h"

#include <algorithm>

namespace arrjit::runtime {
namespace {

// From cl_nv_device_attribute_query.
constexpr cl_device_info capabilityMajor = 0x4000;
constexpr cl_device_info capabilityMinor = 0x4001;

/// CPU devices allow thousands, which no schedule wants.
constexpr size_t maxUsefulGroupSize = 1024;
/// NVIDIA reports more, which takes a newer PTX than is emitted.
constexpr size_t maxUsefulParameterBytes = 4096;

constexpr const char *installAdvice =
    "Install an OpenCL runtime that takes SPIR-V, such as conda-forge's "
    "pocl-cpu or PyPI's intel-opencl-rt, or NVIDIA's, and point "
    "OCL_ICD_VENDORS at the folder of its .icd file";

std::string statusName(cl_int status) {
  switch (status) {
#define ARRJIT_CASE(name)                                                      \
  case name:                                                                   \
    return #name;
    ARRJIT_CASE(CL_DEVICE_NOT_AVAILABLE)
    ARRJIT_CASE(CL_COMPILER_NOT_AVAILABLE)
    ARRJIT_CASE(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    ARRJIT_CASE(CL_OUT_OF_RESOURCES)
    ARRJIT_CASE(CL_OUT_OF_HOST_MEMORY)
    ARRJIT_CASE(CL_BUILD_PROGRAM_FAILURE)
    ARRJIT_CASE(CL_INVALID_VALUE)
    ARRJIT_CASE(CL_INVALID_DEVICE)
    ARRJIT_CASE(CL_INVALID_CONTEXT)
    ARRJIT_CASE(CL_INVALID_COMMAND_QUEUE)
    ARRJIT_CASE(CL_INVALID_MEM_OBJECT)
    ARRJIT_CASE(CL_INVALID_BINARY)
    ARRJIT_CASE(CL_INVALID_KERNEL_NAME)
    ARRJIT_CASE(CL_INVALID_ARG_SIZE)
    ARRJIT_CASE(CL_INVALID_KERNEL_ARGS)
    ARRJIT_CASE(CL_INVALID_WORK_GROUP_SIZE)
    ARRJIT_CASE(CL_INVALID_GLOBAL_WORK_SIZE)
    ARRJIT_CASE(CL_INVALID_OPERATION)
#undef ARRJIT_CASE
  default:
    return "error " + std::to_string(status);
  }
}

/// Asks one of the clGet...IDs functions for its whole list.
template <typename T, typename Function, typename... Keys>
std::vector<T> queryList(Function function, Keys... keys) {
  cl_uint count = 0;
  if (function(keys..., 0, nullptr, &count) != CL_SUCCESS || count == 0)
    return {};
  std::vector<T> list(count);
  checkOpenCL(function(keys..., count, list.data(), nullptr),
              "list its devices");
  return list;
}

} // namespace

void checkOpenCL(cl_int status, const char *action) {
  if (status == CL_SUCCESS)
    return;
  bool isMemory = status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                  status == CL_OUT_OF_HOST_MEMORY;
  throw Error(isMemory ? ErrorKind::Memory : ErrorKind::Device,
              std::string("OpenCL could not ") + action + ": " +
                  statusName(status));
}

OpenCLDriver &OpenCLDriver::get() {
  static OpenCLDriver &driver = *new OpenCLDriver;
  return driver;
}

GPUDriver &openCLDriver() { return OpenCLDriver::get(); }

Ref<Device> deviceOfOpenCLBuffer(void *buffer) {
  OpenCLDriver &driver = OpenCLDriver::get();
  driver.checkUsable();
  return driver.adopt(
      query<cl_context>("use the buffer", driver.clGetMemObjectInfo,
                        static_cast<cl_mem>(buffer), CL_MEM_CONTEXT),
      nullptr);
}

OpenCLDriver::OpenCLDriver() {
  const char *advice = "Install the OpenCL ICD loader (ocl-icd-libopencl1 on "
                       "Debian) and an OpenCL runtime";
  try {
    loadFunctions();
    advice = installAdvice;
    findDevices();
  } catch (const Error &error) {
    setAbsent(Driver::OpenCL, error.message, advice);
  }
}

void OpenCLDriver::loadFunctions() {
  const SharedLibrary &opened = library.emplace(openCLLibrary);
  auto bind = [&]<typename Function>(Function &function, const char *name) {
    function = reinterpret_cast<Function>(opened.find(name));
    if (!function)
      throw Error(ErrorKind::Unavailable,
                  std::string("the OpenCL loader is too old: it lacks ") +
                      name);
  };
#define ARRJIT_BIND(name) bind(name, #name);
  ARRJIT_OPENCL_FUNCTIONS(ARRJIT_BIND)
#undef ARRJIT_BIND
}

void OpenCLDriver::findDevices() {
  auto platforms = queryList<cl_platform_id>(clGetPlatformIDs);
  for (cl_platform_id platform : platforms)
    for (cl_device_id device :
         queryList<cl_device_id>(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL))
      devices.push_back(DeviceInfo::publish(
          describe(device, static_cast<int>(devices.size()))));
  if (devices.empty())
    throw Error(ErrorKind::Unavailable,
                platforms.empty() ? "no OpenCL platform is installed"
                                  : "no OpenCL platform has a device");
}

OpenCLDriver::CreateWithIL
OpenCLDriver::findCreateWithIL(cl_device_id device) const {
  if (queryText(clGetDeviceInfo, device, CL_DEVICE_IL_VERSION).find("SPIR-V") ==
      std::string::npos)
    return nullptr;
  // "OpenCL 2.1 ...". An older platform has no slot for the core function.
  auto *platform = ask<cl_platform_id>(device, CL_DEVICE_PLATFORM);
  void *function = nullptr;
  if (library && queryText(clGetPlatformInfo, platform, CL_PLATFORM_VERSION) >=
                     "OpenCL 2.1")
    function = library->find("clCreateProgramWithIL");
  if (!function)
    function = clGetExtensionFunctionAddressForPlatform(
        platform, "clCreateProgramWithILKHR");
  return reinterpret_cast<CreateWithIL>(function);
}

DeviceInfo OpenCLDriver::describe(cl_device_id device, int ordinal) const {
  auto *platform = ask<cl_platform_id>(device, CL_DEVICE_PLATFORM);
  std::string vendor = queryText(clGetPlatformInfo, platform, CL_PLATFORM_NAME);
  auto single = ask<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  DeviceInfo info{
      .target = {.driver = Driver::OpenCL,
                 .format = CodeFormat::SPIRV,
                 .processors =
                     ask<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS),
                 .maxGroupSize = static_cast<unsigned>(std::min(
                     ask<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE),
                     maxUsefulGroupSize)),
                 .maxParameterBytes = static_cast<unsigned>(
                     std::min(ask<size_t>(device, CL_DEVICE_MAX_PARAMETER_SIZE),
                              maxUsefulParameterBytes)),
                 .localMemoryBytes = static_cast<unsigned>(
                     ask<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE)),
                 .hasFloat64 =
                     queryText(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS)
                         .find("cl_khr_fp64") != std::string::npos,
                 .hasExactDivide =
                     (single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0},
      .ordinal = ordinal,
      .model = queryText(clGetDeviceInfo, device, CL_DEVICE_NAME) + " (" +
               vendor + ")",
      .driverVersion =
          queryText(clGetPlatformInfo, platform, CL_PLATFORM_VERSION) + " " +
          queryText(clGetDeviceInfo, device, CL_DRIVER_VERSION),
      .memoryBytes = static_cast<int64_t>(
          ask<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE)),
      .maxAllocation = static_cast<int64_t>(
          ask<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE)),
      .hasDenormals = (single & CL_FP_DENORM) != 0,
      .native = reinterpret_cast<intptr_t>(device)};
  if (vendor == "NVIDIA CUDA") {
    // The PTX itself says how it rounds.
    info.target.format = CodeFormat::PTX;
    info.target.arch = "sm_" +
                       std::to_string(ask<cl_uint>(device, capabilityMajor)) +
                       std::to_string(ask<cl_uint>(device, capabilityMinor));
    info.target.hasExactDivide = info.hasDenormals = true;
  } else if (!findCreateWithIL(device)) {
    info.reason = "its driver takes neither SPIR-V nor PTX";
  }
  if (ask<cl_uint>(device, CL_DEVICE_ADDRESS_BITS) != 64 ||
      !ask<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE))
    info.reason = "it is not a 64-bit little-endian device";
  if (!info.reason.empty())
    info.advice = installAdvice;
  return info;
}

Ref<Device> OpenCLDriver::open(const DeviceInfo &info) {
  auto *device = reinterpret_cast<cl_device_id>(info.native);
  cl_context_properties properties[] = {
      CL_CONTEXT_PLATFORM,
      ask<cl_context_properties>(device, CL_DEVICE_PLATFORM), 0};
  cl_int status = CL_SUCCESS;
  std::unique_ptr<_cl_context, decltype(clReleaseContext)> context(
      clCreateContext(properties, 1, &device, nullptr, nullptr, &status),
      clReleaseContext);
  checkOpenCL(status, "open the device");
  return adopt(context.get(), device);
}

Ref<Device> OpenCLDriver::adopt(void *context, void *nativeDevice) {
  const char *action = "use the context";
  auto *handle = static_cast<cl_context>(context);
  std::vector<cl_device_id> members(
      query<cl_uint>(action, clGetContextInfo, handle, CL_CONTEXT_NUM_DEVICES));
  checkOpenCL(clGetContextInfo(handle, CL_CONTEXT_DEVICES,
                               members.size() * sizeof(void *),
                               static_cast<void *>(members.data()), nullptr),
              action);
  auto member =
      nativeDevice ? std::ranges::find(members, nativeDevice) : members.begin();
  if (member == members.end())
    throw Error(ErrorKind::Value, "the device is not in the OpenCL context");

  const DeviceInfo *info = nullptr;
  {
    auto guard = lock(Lock::Devices);
    for (const auto *list : {&devices, &unlisted})
      for (const DeviceInfo *known : *list)
        if (known->native == reinterpret_cast<intptr_t>(*member))
          info = known;
    if (!info)
      info = unlisted.emplace_back(DeviceInfo::publish(describe(*member, -1)));
  }
  return shareDevice(*info, context,
                     [&] { return makeOpenCLDevice(*info, handle); });
}

} // namespace arrjit::runtime
