// One device in one OpenCL context.

#include "OpenCLDriver.h"

#include "arrjit/Runtime/Exit.h"

#include <set>

namespace arrjit::runtime {
namespace {

OpenCLDriver &api() { return OpenCLDriver::get(); }

/// A forked child must leave its parent's objects alone.
template <auto Release> struct Releaser {
  template <typename T> void operator()(T *object) const {
    if (!api().isInherited())
      (api().*Release)(object);
  }
};
template <typename Handle, auto Release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;

cl_command_queue queueOf(Stream stream) {
  return static_cast<cl_command_queue>(stream);
}
cl_mem memoryOf(Pointer pointer) { return static_cast<cl_mem>(pointer.handle); }

/// Guarded by Lock::Devices.
std::set<cl_command_queue> &ownQueues() {
  static auto &queues = *new std::set<cl_command_queue>;
  return queues;
}

class OpenCLCode final : public Code {
public:
  OpenCLCode(const Device &device, const plan::Plan &plan,
             std::string_view binary);
  void launch(const Dispatch &dispatch) override { launchAll({&dispatch, 1}); }
  void launchAll(std::span<const Dispatch> dispatches) override;
  std::string driverBinary() const override;

private:
  struct Kernel {
    Owned<cl_kernel, &OpenCLDriver::clReleaseKernel> handle;
    size_t groupSize;
    /// The numbers that the handle holds as arguments.
    std::vector<std::optional<int64_t>> held;
  };

  void enqueue(const Dispatch &dispatch);
  void checkLimits(const Kernel &kernel, const DeviceInfo &device) const;

  bool isPTX;
  Owned<cl_program, &OpenCLDriver::clReleaseProgram> program;
  std::vector<Kernel> kernels;
  /// A cl_kernel holds its arguments until it is enqueued.
  std::mutex launching;
};

OpenCLCode::OpenCLCode(const Device &device, const plan::Plan &plan,
                       std::string_view binary)
    : isPTX(plan.target.format == CodeFormat::PTX) {
  auto *context = static_cast<cl_context>(device.context);
  auto *id = reinterpret_cast<cl_device_id>(device.info.native);
  std::string_view source = binary.empty() ? plan.code : binary;
  const auto *code = reinterpret_cast<const unsigned char *>(source.data());
  size_t size = source.size();
  bool isText = plan.target.format == CodeFormat::OpenCLC;
  // Some drivers would print their warnings.
  std::string options = isText ? "-cl-std=CL1.2 -w " : "";
  if (device.info.target.hasExactDivide && !isPTX)
    options += "-cl-fp32-correctly-rounded-divide-sqrt";
  const char *text = source.data();
  cl_int status = CL_INVALID_OPERATION;
  if (isPTX || !binary.empty())
    program.reset(api().clCreateProgramWithBinary(context, 1, &id, &size, &code,
                                                  nullptr, &status));
  else if (isText)
    program.reset(
        api().clCreateProgramWithSource(context, 1, &text, &size, &status));
  else if (OpenCLDriver::CreateWithIL create = api().findCreateWithIL(id))
    program.reset(create(context, code, size, &status));
  checkOpenCL(status, "load the code");
  try {
    checkOpenCL(api().clBuildProgram(program.get(), 1, &id, options.c_str(),
                                     nullptr, nullptr),
                "build the code");
  } catch (Error &error) {
    error.message += "\n" + queryText(api().clGetProgramBuildInfo,
                                      program.get(), id, CL_PROGRAM_BUILD_LOG);
    throw;
  }
  for (const plan::Kernel &kernel : plan.kernels) {
    Kernel &made = kernels.emplace_back(Kernel{nullptr, kernel.groupSize});
    made.handle.reset(
        api().clCreateKernel(program.get(), kernel.symbol.c_str(), &status));
    checkOpenCL(status, "find a kernel");
    checkLimits(made, device.info);
  }
}

void OpenCLCode::checkLimits(const Kernel &kernel,
                             const DeviceInfo &device) const {
  const char *action = "describe a kernel";
  auto *id = reinterpret_cast<cl_device_id>(device.native);
  auto used =
      query<cl_ulong>(action, api().clGetKernelWorkGroupInfo,
                      kernel.handle.get(), id, CL_KERNEL_LOCAL_MEM_SIZE);
  auto present = query<cl_ulong>(action, api().clGetDeviceInfo, id,
                                 CL_DEVICE_LOCAL_MEM_SIZE);
  if (used > present)
    throw GroupTooLarge("a group of " + std::to_string(kernel.groupSize) +
                            " threads needs " + std::to_string(used) +
                            " bytes of local memory, and " + device.name +
                            " has " + std::to_string(present),
                        static_cast<unsigned>(kernel.groupSize / 2));
  // NVIDIA answers 256 whatever the kernel, and fits it to its stated size.
  if (api().isNVIDIA(id))
    return;
  auto allowed =
      query<size_t>(action, api().clGetKernelWorkGroupInfo, kernel.handle.get(),
                    id, CL_KERNEL_WORK_GROUP_SIZE);
  if (allowed < kernel.groupSize)
    throw GroupTooLarge("a kernel was compiled for groups of " +
                            std::to_string(kernel.groupSize) +
                            " threads, and " + device.name + " allows it " +
                            std::to_string(allowed),
                        static_cast<unsigned>(allowed));
}

std::string OpenCLCode::driverBinary() const {
  // NVIDIA's binary is the PTX itself. A context with several devices has a
  // list.
  size_t size = 0;
  if (isPTX ||
      api().clGetProgramInfo(program.get(), CL_PROGRAM_BINARY_SIZES,
                             sizeof(size), &size, nullptr) != CL_SUCCESS)
    return {};
  std::string binary(size, '\0');
  char *bytes = binary.data();
  cl_int status =
      api().clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof(bytes),
                             static_cast<void *>(&bytes), nullptr);
  return status == CL_SUCCESS ? binary : "";
}

void OpenCLCode::enqueue(const Dispatch &dispatch) {
  using Kind = plan::KernelParameter::Kind;
  Kernel &kernel = kernels[dispatch.step.kernel];
  size_t threads = dispatch.units * kernel.groupSize;
  kernel.held.resize(dispatch.words.size());
  for (cl_uint i = 0; i < dispatch.words.size(); ++i) {
    Kind kind = dispatch.step.parameters[i].kind;
    // A new buffer may have the handle of one that was freed.
    if (kind != Kind::Buffer && kernel.held[i] == dispatch.words[i])
      continue;
    kernel.held[i].reset();
    checkOpenCL(api().clSetKernelArg(kernel.handle.get(), i,
                                     kind == Kind::Int32 ? 4 : 8,
                                     &dispatch.words[i]),
                "pass an argument");
    kernel.held[i] = dispatch.words[i];
  }
  checkOpenCL(api().clEnqueueNDRangeKernel(
                  queueOf(dispatch.stream), kernel.handle.get(), 1, nullptr,
                  &threads, &kernel.groupSize, 0, nullptr, nullptr),
              "launch a kernel");
}

void OpenCLCode::launchAll(std::span<const Dispatch> dispatches) {
  DriverActivity activity;
  std::scoped_lock guard(launching);
  for (const Dispatch &dispatch : dispatches)
    enqueue(dispatch);
  checkOpenCL(api().clFlush(queueOf(dispatches.front().stream)),
              "launch a kernel");
}

class OpenCLDevice final : public Device {
public:
  OpenCLDevice(const DeviceInfo &info, cl_context handle)
      : Device(info, handle, 0, gpuPoolLimit(info)) {
    checkOpenCL(api().clRetainContext(handle), "use the context");
    ownContext.reset(handle);
    cl_int status = CL_SUCCESS;
    queue.reset(api().clCreateCommandQueue(handle, id(), 0, &status));
    checkOpenCL(status, "make a queue");
    auto guard = lock(Lock::Devices);
    ownQueues().insert(queue.get());
  }
  ~OpenCLDevice() override {
    pool.empty();
    auto guard = lock(Lock::Devices);
    ownQueues().erase(queue.get());
  }

  Stream resolve(Stream stream) override {
    finishAtExitOfMainThread();
    api().checkUsable();
    if (!stream || stream == queue.get())
      return queue.get();
    auto ask = [&]<typename T>(cl_command_queue_info what, T) {
      return query<T>("use the queue", api().clGetCommandQueueInfo,
                      queueOf(stream), what);
    };
    if (ask(CL_QUEUE_CONTEXT, cl_context()) != context ||
        ask(CL_QUEUE_DEVICE, cl_device_id()) != id())
      throw Error(ErrorKind::Value,
                  "the queue belongs to another OpenCL context or device");
    if (ask(CL_QUEUE_PROPERTIES, cl_command_queue_properties()) &
        CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
      throw Error(ErrorKind::Value, "the queue must be an in-order one");
    return stream;
  }

  Pointer resolve(Pointer start, int64_t bytes) override {
    api().checkUsable();
    auto ask = [&]<typename T>(cl_mem_info what, T) {
      return query<T>("use the buffer", api().clGetMemObjectInfo,
                      memoryOf(start), what);
    };
    if (ask(CL_MEM_CONTEXT, cl_context()) != context)
      throw Error(ErrorKind::Value,
                  "its buffer belongs to another OpenCL context");
    if (start.offset < 0 ||
        start.offset + bytes > static_cast<int64_t>(ask(CL_MEM_SIZE, size_t())))
      throw Error(ErrorKind::Value, "it reaches outside its OpenCL buffer");
    cl_mem parent = ask(CL_MEM_ASSOCIATED_MEMOBJECT, cl_mem());
    if (!parent)
      return start;
    return {parent,
            start.offset + static_cast<int64_t>(ask(CL_MEM_OFFSET, size_t()))};
  }

  /// A driver may use the host's memory in place or copy it, and does not say
  /// which. So the address that a kernel would get is unknown.
  bool mayBeMisaligned(void *handle) override {
    constexpr uintptr_t widestAccess = 16;
    void *host = query<void *>("use the buffer", api().clGetMemObjectInfo,
                               memoryOf({handle}), CL_MEM_HOST_PTR);
    return reinterpret_cast<uintptr_t>(host) % widestAccess != 0;
  }

  void *allocate(int64_t bytes) override {
    // NVIDIA grants any size, and fails only when the buffer is used.
    if (bytes > info.memoryBytes)
      return nullptr;
    cl_int status = CL_SUCCESS;
    cl_mem memory = api().clCreateBuffer(ownContext.get(), CL_MEM_READ_WRITE,
                                         bytes, nullptr, &status);
    if (status == CL_INVALID_BUFFER_SIZE || status == CL_OUT_OF_RESOURCES ||
        status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
        status == CL_OUT_OF_HOST_MEMORY)
      return nullptr;
    checkOpenCL(status, "allocate memory");
    return memory;
  }

  void free(void *handle, int64_t) noexcept override {
    Releaser<&OpenCLDriver::clReleaseMemObject>()(memoryOf({handle}));
  }

  void zero(Pointer to, int64_t bytes, Stream stream) override {
    cl_uint pattern = 0;
    checkOpenCL(api().clEnqueueFillBuffer(queueOf(stream), memoryOf(to),
                                          &pattern, sizeof(pattern), to.offset,
                                          bytes, 0, nullptr, nullptr),
                "clear memory");
  }

  void copy(Pointer to, Pointer from, int64_t bytes, Stream stream) override {
    checkOpenCL(api().clEnqueueCopyBuffer(queueOf(stream), memoryOf(from),
                                          memoryOf(to), from.offset, to.offset,
                                          bytes, 0, nullptr, nullptr),
                "copy memory");
  }

  void upload(Pointer to, const void *from, int64_t bytes,
              Stream stream) override {
    checkOpenCL(api().clEnqueueWriteBuffer(queueOf(stream), memoryOf(to),
                                           CL_TRUE, to.offset, bytes, from, 0,
                                           nullptr, nullptr),
                "copy to the device");
  }

  void download(void *to, Pointer from, int64_t bytes, Stream stream) override {
    checkOpenCL(api().clEnqueueReadBuffer(queueOf(stream), memoryOf(from),
                                          CL_TRUE, from.offset, bytes, to, 0,
                                          nullptr, nullptr),
                "copy from the device");
  }

  std::unique_ptr<Code> load(const plan::Plan &plan,
                             const Loader &loader) override {
    return std::make_unique<OpenCLCode>(*this, plan, loader.driverBinary);
  }

  void synchronize(Stream stream) override {
    checkOpenCL(api().clFinish(queueOf(stream)), "finish a queue's work");
  }

  void order(Stream producer, Stream consumer) override {
    const char *action = "order two queues";
    cl_event event = nullptr;
    checkOpenCL(api().clEnqueueMarkerWithWaitList(queueOf(producer), 0, nullptr,
                                                  &event),
                action);
    Owned<cl_event, &OpenCLDriver::clReleaseEvent> owned(event);
    // Another queue may wait only for what has been submitted.
    checkOpenCL(api().clFlush(queueOf(producer)), action);
    checkOpenCL(api().clEnqueueBarrierWithWaitList(queueOf(consumer), 1, &event,
                                                   nullptr),
                action);
  }

  Ref<SharedStream> retainStream(Stream stream) override {
    if (stream && !api().isInherited())
      api().clRetainCommandQueue(queueOf(stream));
    return {};
  }

  void releaseStream(Stream stream) noexcept override {
    if (stream)
      Releaser<&OpenCLDriver::clReleaseCommandQueue>()(queueOf(stream));
  }

private:
  cl_device_id id() const {
    return reinterpret_cast<cl_device_id>(info.native);
  }

  Owned<cl_context, &OpenCLDriver::clReleaseContext> ownContext;
  Owned<cl_command_queue, &OpenCLDriver::clReleaseCommandQueue> queue;
};

} // namespace

void finishOpenCLQueues(
    const std::function<void(const std::function<bool()> &)> &waitWhile) {
  auto guard = lock(Lock::Devices);
  for (cl_command_queue queue : ownQueues()) {
    cl_event end = nullptr;
    if (api().clEnqueueMarkerWithWaitList(queue, 0, nullptr, &end) !=
        CL_SUCCESS)
      continue;
    Owned<cl_event, &OpenCLDriver::clReleaseEvent> owned(end);
    api().clFlush(queue);
    waitWhile([&] {
      cl_int status = CL_COMPLETE;
      api().clGetEventInfo(end, CL_EVENT_COMMAND_EXECUTION_STATUS,
                           sizeof(status), &status, nullptr);
      return status > CL_COMPLETE;
    });
  }
}

Device *makeOpenCLDevice(const DeviceInfo &info, cl_context context) {
  return new OpenCLDevice(info, context);
}

} // namespace arrjit::runtime
