// NVIDIA GPUs, through the Driver API.

#include "../Drivers.h"
#include "API.h"

#include "arrjit/Runtime/Platform.h"
#include "arrjit/Support/Scratch.h"

#include <algorithm>
#include <limits>

namespace arrjit::runtime {
namespace {

using namespace cuda;

/// The limit before CUDA 12.1, and on GPUs before Volta.
constexpr unsigned maxParameterBytes = 4096;

class CUDADriver final : public GPUDriver, public API {
public:
  CUDADriver();

  Ref<Device> open(const DeviceInfo &info) override;
  Ref<Device> adopt(void *context, void *nativeDevice) override;

  void check(Status status, const char *action) const {
    if (status != success)
      throw Error(
          status == errorOutOfMemory ? ErrorKind::Memory : ErrorKind::Device,
          std::string("CUDA could not ") + action + ": " + describe(status));
  }

private:
  void loadFunctions();
  DeviceInfo describeDevice(int ordinal) const;
  std::string describe(Status status) const;

  std::optional<SharedLibrary> library;
};

CUDADriver &api() {
  static CUDADriver &driver = *new CUDADriver;
  return driver;
}

/// Makes a context current, and then leaves the thread as it was found.
class ContextScope {
public:
  explicit ContextScope(Handle context) noexcept {
    Handle current = nullptr;
    api().cuCtxGetCurrent(&current);
    if (current != context)
      pushed = (status = api().cuCtxPushCurrent(context)) == success;
  }
  ContextScope(const ContextScope &) = delete;
  ContextScope &operator=(const ContextScope &) = delete;
  ~ContextScope() {
    Handle popped = nullptr;
    if (pushed)
      api().cuCtxPopCurrent(&popped);
  }

  /// Throws unless the context is current and `call` succeeds in it.
  template <typename Call> void run(const char *action, Call call) const {
    api().check(status, "use its context");
    api().check(call(), action);
  }

private:
  Status status = success;
  bool pushed = false;
};

/// For the calls that would otherwise spoil any graph that is being captured.
class RelaxedScope : public ContextScope {
public:
  explicit RelaxedScope(Handle context) noexcept : ContextScope(context) {
    api().cuThreadExchangeStreamCaptureMode(&mode);
  }
  ~RelaxedScope() { api().cuThreadExchangeStreamCaptureMode(&mode); }

private:
  int mode = captureModeRelaxed;
};

class CUDACode final : public Code {
public:
  CUDACode(Handle context, const plan::Plan &plan);
  void launch(const Dispatch &dispatch) override;
  Recording record(std::span<const Dispatch> dispatches) override;

private:
  /// Gives `use` the launch as the driver takes it.
  template <typename Use>
  void describe(const Dispatch &dispatch, Use use) const;

  struct Kernel {
    Handle function;
    unsigned groupSize;
  };

  Handle context;
  std::shared_ptr<void> module;
  std::vector<Kernel> kernels;
};

CUDACode::CUDACode(Handle context, const plan::Plan &plan) : context(context) {
  RelaxedScope scope(context);
  char log[4096] = {};
  int options[] = {jitErrorLog, jitErrorLogSize};
  void *settings[] = {log, reinterpret_cast<void *>(sizeof(log) - 1)};
  Handle loaded = nullptr;
  try {
    scope.run("load the code", [&] {
      return api().cuModuleLoadDataEx(&loaded, plan.code.c_str(), 2, options,
                                      settings);
    });
  } catch (Error &error) {
    if (*log)
      error.message += std::string("\n") + log;
    throw;
  }
  module.reset(loaded, [context](Handle unwanted) {
    if (api().isInherited())
      return;
    RelaxedScope scope(context);
    api().cuModuleUnload(unwanted);
  });
  for (const plan::Kernel &kernel : plan.kernels) {
    Handle function = nullptr;
    api().check(
        api().cuModuleGetFunction(&function, loaded, kernel.symbol.c_str()),
        "find a kernel");
    kernels.push_back({function, kernel.groupSize});
  }
}

template <typename Use>
void CUDACode::describe(const Dispatch &dispatch, Use use) const {
  if (dispatch.units > std::numeric_limits<int32_t>::max())
    throw Error(ErrorKind::Limit, "a launch of " +
                                      std::to_string(dispatch.units) +
                                      " groups is more than CUDA allows");
  // The driver knows each parameter's size, and a word's low half comes first.
  Scratch<void *, 128> parameters(dispatch.words.size());
  for (size_t i = 0; i < parameters.size(); ++i)
    parameters[i] = &dispatch.words[i];
  const Kernel &kernel = kernels[dispatch.step.kernel];
  use(KernelNode{kernel.function,
                 {static_cast<unsigned>(dispatch.units), 1, 1},
                 {kernel.groupSize, 1, 1},
                 0,
                 parameters.begin(),
                 nullptr});
}

void CUDACode::launch(const Dispatch &dispatch) {
  describe(dispatch, [&](const KernelNode &node) {
    ContextScope(context).run("launch a kernel", [&] {
      return api().cuLaunchKernel(node.function, node.groups[0], 1, 1,
                                  node.threads[0], 1, 1, 0, dispatch.stream,
                                  node.parameters, nullptr);
    });
  });
}

Code::Recording CUDACode::record(std::span<const Dispatch> dispatches) {
  const char *action = "record a loop's launches";
  RelaxedScope scope(context);
  Handle graph = nullptr, last = nullptr, ready = nullptr;
  scope.run(action, [&] { return api().cuGraphCreate(&graph, 0); });
  std::unique_ptr<void, Status (*)(Handle)> draft(graph, api().cuGraphDestroy);
  for (const Dispatch &dispatch : dispatches) {
    describe(dispatch, [&](const KernelNode &node) {
      Handle before = last;
      api().check(api().cuGraphAddKernelNode(&last, graph,
                                             before ? &before : nullptr,
                                             before ? 1 : 0, &node),
                  action);
    });
  }
  api().check(api().cuGraphInstantiate(&ready, graph, nullptr, nullptr, 0),
              action);
  // The driver keeps it for as long as it is running.
  std::shared_ptr<void> owner(ready, [context = context](Handle unwanted) {
    RelaxedScope scope(context);
    api().cuGraphExecDestroy(unwanted);
  });
  return [owner, context = context](Stream stream) {
    ContextScope(context).run("launch a loop's kernels", [&] {
      return api().cuGraphLaunch(owner.get(), stream);
    });
  };
}

/// What a graph kept. The driver says when it is done with them on a thread
/// that may not call CUDA, so they wait on a list for the next call to free
/// them.
struct GraphResources {
  std::shared_ptr<void> resources;
  GraphResources *next = nullptr;

  static constinit inline std::atomic<GraphResources *> retired = nullptr;

  static void retire(void *object) {
    auto *self = static_cast<GraphResources *>(object);
    self->next = retired;
    while (!retired.compare_exchange_weak(self->next, self)) {
    }
  }
  static void freeRetired() {
    for (GraphResources *each = retired ? retired.exchange(nullptr) : nullptr;
         each;)
      delete std::exchange(each, each->next);
  }
};

class CUDADevice final : public Device {
public:
  CUDADevice(const DeviceInfo &info, Handle context)
      : Device(info, context, 0, gpuPoolLimit(info)) {}
  ~CUDADevice() override { pool.empty(); }

  using Device::resolve;
  Stream resolve(Stream stream) override {
    api().checkUsable();
    GraphResources::freeRetired();
    // The per-thread stream is another one on each thread, so a pool cannot be
    // keyed by it. The legacy stream is ordered with all of them.
    bool isDefault = reinterpret_cast<uintptr_t>(stream) <= perThreadStream;
    return isDefault ? reinterpret_cast<Stream>(legacyStream) : stream;
  }

  void *allocate(int64_t bytes) override {
    Address address = 0;
    RelaxedScope(context).run("allocate memory", [&] {
      Status status = api().cuMemAlloc(&address, bytes);
      return status == errorOutOfMemory ? success : status;
    });
    return reinterpret_cast<void *>(address);
  }

  void free(void *handle, int64_t) noexcept override {
    if (api().isInherited())
      return;
    // This waits for the work that may be using the memory.
    RelaxedScope scope(context);
    api().cuMemFree(Pointer{handle}.address());
  }

  void zero(Pointer to, int64_t bytes, Stream stream) override {
    ContextScope(context).run("clear memory", [&] {
      return api().cuMemsetD8Async(to.address(), 0, bytes, stream);
    });
  }

  void copy(Pointer to, Pointer from, int64_t bytes, Stream stream) override {
    ContextScope(context).run("copy memory", [&] {
      return api().cuMemcpyDtoDAsync(to.address(), from.address(), bytes,
                                     stream);
    });
  }

  void upload(Pointer to, const void *from, int64_t bytes,
              Stream stream) override {
    ContextScope(context).run("copy to the device", [&] {
      Status status =
          api().cuMemcpyHtoDAsync(to.address(), from, bytes, stream);
      return status == success ? api().cuStreamSynchronize(stream) : status;
    });
  }

  void download(void *to, Pointer from, int64_t bytes, Stream stream) override {
    ContextScope(context).run("copy from the device", [&] {
      Status status =
          api().cuMemcpyDtoHAsync(to, from.address(), bytes, stream);
      return status == success ? api().cuStreamSynchronize(stream) : status;
    });
  }

  std::unique_ptr<Code> load(const plan::Plan &plan, const Loader &) override {
    return std::make_unique<CUDACode>(context, plan);
  }

  void synchronize(Stream stream) override {
    ContextScope(context).run("finish a stream's work", [&] {
      return api().cuStreamSynchronize(stream);
    });
  }

  void order(Stream producer, Stream consumer) override {
    ContextScope(context).run("order two streams", [&] {
      Handle event = nullptr;
      Status status = api().cuEventCreate(&event, eventDisableTiming);
      if (status != success)
        return status;
      status = api().cuEventRecord(event, producer);
      if (status == success)
        status = api().cuStreamWaitEvent(consumer, event, 0);
      api().cuEventDestroy(event);
      return status;
    });
  }

  bool isCapturing(Stream stream) override {
    int capture = 0;
    if (reinterpret_cast<uintptr_t>(stream) != legacyStream)
      ContextScope(context).run("use the stream", [&] {
        return api().cuStreamIsCapturing(stream, &capture);
      });
    return capture != 0;
  }

  void keepWithGraph(Stream stream,
                     const std::shared_ptr<void> &resources) override {
    ContextScope scope(context);
    int capture = 0;
    Handle graph = nullptr;
    scope.run("find the graph", [&] {
      return api().cuStreamGetCaptureInfo(stream, &capture, nullptr, &graph,
                                          nullptr, nullptr);
    });
    auto kept = std::make_unique<GraphResources>(GraphResources{resources});
    Handle object = nullptr;
    scope.run("tie memory to the graph", [&] {
      Status status =
          api().cuUserObjectCreate(&object, kept.get(), GraphResources::retire,
                                   1, userObjectNoDestructorSync);
      if (status != success)
        return status;
      std::ignore = kept.release();
      status =
          api().cuGraphRetainUserObject(graph, object, 1, graphUserObjectMove);
      if (status != success)
        api().cuUserObjectRelease(object, 1);
      return status;
    });
  }
};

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
      .target = {.driver = Driver::CUDA,
                 .format = CodeFormat::PTX,
                 .arch = "sm_" +
                         std::to_string(attribute(attributeCapabilityMajor)) +
                         std::to_string(attribute(attributeCapabilityMinor)),
                 .processors = attribute(attributeMultiprocessorCount),
                 .maxGroupSize = attribute(attributeMaxThreadsPerBlock),
                 .maxParameterBytes = maxParameterBytes},
      .ordinal = ordinal,
      .model = name,
      .memoryBytes = static_cast<int64_t>(memory),
      .native = device};
}

std::string CUDADriver::describe(Status status) const {
  const char *name = nullptr;
  const char *text = nullptr;
  if (cuGetErrorName(status, &name) != success ||
      cuGetErrorString(status, &text) != success)
    return "error " + std::to_string(status);
  return std::string(text) + " (" + name + ")";
}

Ref<Device> shareContext(const DeviceInfo &info, Handle context) {
  return shareDevice(info, context,
                     [&] { return new CUDADevice(info, context); });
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

} // namespace

GPUDriver &cudaDriver() { return api(); }

Ref<Device> deviceOfCUDAPointer(const void *pointer) {
  api().checkUsable();
  auto address = reinterpret_cast<Address>(pointer);
  int ordinal = 0;
  if (api().cuPointerGetAttribute(&ordinal, pointerDeviceOrdinal, address) !=
      success)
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
