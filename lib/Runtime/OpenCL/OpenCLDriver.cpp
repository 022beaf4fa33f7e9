#include "OpenCLDriver.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace arrjit::runtime {
namespace {

// From cl_nv_device_attribute_query.
constexpr cl_device_info capabilityMajor = 0x4000;
constexpr cl_device_info capabilityMinor = 0x4001;
constexpr cl_device_info warpSize = 0x4003;
// From cl_amd_device_attribute_query.
constexpr cl_device_info wavefrontWidth = 0x4043;
// From OpenCL 3.0.
constexpr cl_device_info preferredGroupMultiple = 0x1067;

/// CPU devices allow thousands, which no schedule wants.
constexpr size_t maxUsefulGroupSize = 1024;
constexpr size_t maxSubgroupSize = 128;
/// NVIDIA reports more, which takes a newer PTX than is emitted.
constexpr size_t maxUsefulParameterBytes = 4096;

constexpr const char *installAdvice =
    "Install your GPU's OpenCL driver, or a runtime for the CPU such as "
    "Debian's pocl-opencl-icd. If its .icd file is not in "
    "/etc/OpenCL/vendors, point OCL_ICD_VENDORS at its folder";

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

bool OpenCLDriver::isNVIDIA(cl_device_id device) const {
  return queryText(clGetPlatformInfo,
                   ask<cl_platform_id>(device, CL_DEVICE_PLATFORM),
                   CL_PLATFORM_NAME) == "NVIDIA CUDA";
}

void OpenCLDriver::describeGroups(cl_device_id device,
                                  TargetInfo &target) const {
  std::vector<size_t> sides(
      ask<cl_uint>(device, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS));
  checkOpenCL(clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES,
                              sides.size() * sizeof(size_t), sides.data(),
                              nullptr),
              "describe a device");
  target.maxGroupSize = std::bit_floor(
      std::min({ask<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE),
                sides.front(), maxUsefulGroupSize}));
  // No query serves every GPU. Without an answer the default stays, on which
  // only speed depends. A CPU has no threads whose accesses coalesce.
  if (ask<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) {
    for (cl_device_info what :
         {warpSize, wavefrontWidth, preferredGroupMultiple}) {
      // Some answer in four bytes, which are then the low ones.
      size_t width = 0;
      if (clGetDeviceInfo(device, what, sizeof(width), &width, nullptr) ==
              CL_SUCCESS &&
          std::has_single_bit(width) && width <= maxSubgroupSize) {
        target.subgroupSize = width;
        break;
      }
    }
  }
  target.subgroupSize = std::min(target.subgroupSize, target.maxGroupSize);
}

void OpenCLDriver::chooseFormat(cl_device_id device, DeviceInfo &info) const {
  TargetInfo &target = info.target;
  target.format = isNVIDIA(device)           ? CodeFormat::PTX
                  : findCreateWithIL(device) ? CodeFormat::SPIRV
                                             : CodeFormat::OpenCLC;
  const char *setting = std::getenv("ARRJIT_OPENCL_FORMAT");
  std::string asked = setting ? setting : "";
  if (asked == formatName(CodeFormat::OpenCLC)) {
    target.format = CodeFormat::OpenCLC;
  } else if (!asked.empty() && asked != formatName(target.format)) {
    info.reason = "ARRJIT_OPENCL_FORMAT is '" + asked +
                  "', which is not a format that its driver takes";
    info.advice =
        "Unset it, or set it to " + std::string(formatName(target.format));
    return;
  }

  if (target.format == CodeFormat::PTX) {
    target.arch = "sm_" +
                  std::to_string(ask<cl_uint>(device, capabilityMajor)) +
                  std::to_string(ask<cl_uint>(device, capabilityMinor));
    // The PTX itself says how it rounds.
    target.hasExactDivide = info.hasDenormals = true;
  } else if (target.format == CodeFormat::OpenCLC &&
             (!ask<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) ||
              queryText(clGetDeviceInfo, device, CL_DEVICE_OPENCL_C_VERSION) <
                  "OpenCL C 1.2")) {
    info.reason = "its driver takes none of SPIR-V, PTX and OpenCL C 1.2";
    info.advice = installAdvice;
  }
}

DeviceInfo OpenCLDriver::describe(cl_device_id device, int ordinal) const {
  auto *platform = ask<cl_platform_id>(device, CL_DEVICE_PLATFORM);
  std::string vendor = queryText(clGetPlatformInfo, platform, CL_PLATFORM_NAME);
  auto single = ask<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  DeviceInfo info{
      .target = {.driver = Driver::OpenCL,
                 .processors =
                     ask<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS),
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
  describeGroups(device, info.target);
  chooseFormat(device, info);
  if (ask<cl_uint>(device, CL_DEVICE_ADDRESS_BITS) != 64 ||
      !ask<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE)) {
    info.reason = "it is not a 64-bit little-endian device";
    info.advice = installAdvice;
  }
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
