// The OpenCL loader's functions, found at run time, and its devices.

#ifndef ARRJIT_RUNTIME_OPENCL_OPENCLDRIVER_H
#define ARRJIT_RUNTIME_OPENCL_OPENCLDRIVER_H

#include "../Drivers.h"

#include "arrjit/Runtime/Platform.h"

#define CL_TARGET_OPENCL_VERSION 210
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

namespace arrjit::runtime {

/// All are in OpenCL 1.2.
#define ARRJIT_OPENCL_FUNCTIONS(X)                                             \
  X(clGetPlatformIDs)                                                          \
  X(clGetPlatformInfo)                                                         \
  X(clGetDeviceIDs)                                                            \
  X(clGetDeviceInfo)                                                           \
  X(clGetExtensionFunctionAddressForPlatform)                                  \
  X(clCreateContext)                                                           \
  X(clGetContextInfo)                                                          \
  X(clRetainContext)                                                           \
  X(clReleaseContext)                                                          \
  X(clCreateCommandQueue)                                                      \
  X(clGetCommandQueueInfo)                                                     \
  X(clRetainCommandQueue)                                                      \
  X(clReleaseCommandQueue)                                                     \
  X(clCreateBuffer)                                                            \
  X(clGetMemObjectInfo)                                                        \
  X(clReleaseMemObject)                                                        \
  X(clCreateProgramWithSource)                                                 \
  X(clCreateProgramWithBinary)                                                 \
  X(clBuildProgram)                                                            \
  X(clGetProgramInfo)                                                          \
  X(clGetProgramBuildInfo)                                                     \
  X(clReleaseProgram)                                                          \
  X(clCreateKernel)                                                            \
  X(clGetKernelWorkGroupInfo)                                                  \
  X(clSetKernelArg)                                                            \
  X(clReleaseKernel)                                                           \
  X(clEnqueueNDRangeKernel)                                                    \
  X(clEnqueueFillBuffer)                                                       \
  X(clEnqueueCopyBuffer)                                                       \
  X(clEnqueueWriteBuffer)                                                      \
  X(clEnqueueReadBuffer)                                                       \
  X(clEnqueueMarkerWithWaitList)                                               \
  X(clEnqueueBarrierWithWaitList)                                              \
  X(clGetEventInfo)                                                            \
  X(clReleaseEvent)                                                            \
  X(clFlush)                                                                   \
  X(clFinish)

/// Throws unless `status` is CL_SUCCESS.
void checkOpenCL(cl_int status, const char *action);

/// Asks one of the clGet...Info functions for a value of fixed size.
template <typename T, typename Function, typename... Keys>
T query(const char *action, Function function, Keys... keys) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a handle.
  checkOpenCL(
      function(keys..., sizeof(T), static_cast<void *>(&value), nullptr),
      action);
  return value;
}

/// The same for text. Empty if there is no answer.
template <typename Function, typename... Keys>
std::string queryText(Function function, Keys... keys) {
  size_t size = 0;
  if (function(keys..., 0, nullptr, &size) != CL_SUCCESS)
    return {};
  std::string text(size + 1, '\0');
  function(keys..., size, text.data(), nullptr);
  text.resize(text.find('\0'));
  return text;
}

class OpenCLDriver final : public GPUDriver {
public:
  static OpenCLDriver &get();

  Ref<Device> open(const DeviceInfo &info) override;
  Ref<Device> adopt(void *context, void *nativeDevice) override;

  using CreateWithIL = decltype(&::clCreateProgramWithIL);
  /// The core function or the extension's; null if the device has neither.
  CreateWithIL findCreateWithIL(cl_device_id device) const;

  bool isNVIDIA(cl_device_id device) const;

#define ARRJIT_DECLARE(name) decltype(&::name) name = nullptr;
  ARRJIT_OPENCL_FUNCTIONS(ARRJIT_DECLARE)
#undef ARRJIT_DECLARE

private:
  OpenCLDriver();
  void loadFunctions();
  void findDevices();
  DeviceInfo describe(cl_device_id device, int ordinal) const;
  void describeGroups(cl_device_id device, TargetInfo &target) const;
  void chooseFormat(cl_device_id device, DeviceInfo &info) const;
  template <typename T> T ask(cl_device_id device, cl_device_info what) const {
    return query<T>("describe a device", clGetDeviceInfo, device, what);
  }

  std::optional<SharedLibrary> library;
  /// Sub-devices that hosts have brought. Guarded by Lock::Devices.
  std::vector<const DeviceInfo *> unlisted;
};

/// Takes a reference of its own to the context.
Device *makeOpenCLDevice(const DeviceInfo &info, cl_context context);

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_OPENCL_OPENCLDRIVER_H
