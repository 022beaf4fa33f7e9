// NVIDIA GPUs, through the Driver API.

#include "CUDADriver.h"
#include "GraphCache.h"
#include "HostCopies.h"
#include "Streams.h"

#include "arrjit/Support/Scratch.h"

#include <limits>

namespace arrjit::runtime {
namespace {

using namespace cuda;

bool hasLocalBytes(const plan::Launch &step) {
  return !step.parameters.empty() &&
         step.parameters.back().kind == plan::KernelParameter::Kind::LocalBytes;
}

class CUDACode final : public Code {
public:
  /// A launch may ask for up to `localBytes` of dynamic shared memory.
  CUDACode(Handle context, const plan::Plan &plan, unsigned localBytes);
  void launch(const Dispatch &dispatch) override;
  void launchAll(std::span<const Dispatch> dispatches) override;

private:
  void launchIn(const ContextScope &scope, const Dispatch &dispatch) const;
  std::shared_ptr<Graph> record(std::span<const Dispatch> dispatches) const;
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
  /// They go before the module does.
  GraphCache graphs;
};

CUDACode::CUDACode(Handle context, const plan::Plan &plan, unsigned localBytes)
    : context(context) {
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
  for (const plan::Step &step : plan.steps)
    if (const auto *launch = std::get_if<plan::Launch>(&step);
        launch && hasLocalBytes(*launch))
      api().check(api().cuFuncSetAttribute(kernels[launch->kernel].function,
                                           functionMaxDynamicSharedBytes,
                                           static_cast<int>(localBytes)),
                  "give a kernel more shared memory");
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
                 hasLocalBytes(dispatch.step)
                     ? static_cast<unsigned>(dispatch.words.back())
                     : 0,
                 parameters.begin(),
                 nullptr});
}

void CUDACode::launch(const Dispatch &dispatch) {
  launchIn(ContextScope(context), dispatch);
}

void CUDACode::launchAll(std::span<const Dispatch> dispatches) {
  // Fewer start as soon one by one.
  constexpr size_t fewestInGraph = 4;
  ContextScope scope(context);
  if (dispatches.size() >= fewestInGraph)
    if (std::shared_ptr<Graph> graph =
            graphs.find(dispatches, [&] { return record(dispatches); }))
      return graph->launch(dispatches.front().stream);
  for (const Dispatch &dispatch : dispatches)
    launchIn(scope, dispatch);
}

void CUDACode::launchIn(const ContextScope &scope,
                        const Dispatch &dispatch) const {
  describe(dispatch, [&](const KernelNode &node) {
    scope.run("launch a kernel", [&] {
      return api().cuLaunchKernel(node.function, node.groups[0], 1, 1,
                                  node.threads[0], 1, 1, node.sharedBytes,
                                  dispatch.stream, node.parameters, nullptr);
    });
  });
}

std::shared_ptr<Graph>
CUDACode::record(std::span<const Dispatch> dispatches) const {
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
  return std::make_shared<Graph>(context, ready);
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
      : Device(info, context, 0, gpuPoolLimit(info)), streams(context),
        hostCopies(context) {}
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
    hostCopies.upload(to.address(), static_cast<const char *>(from), bytes,
                      stream);
  }

  void download(void *to, Pointer from, int64_t bytes, Stream stream) override {
    streams.awaitGraphs(stream);
    hostCopies.download(static_cast<char *>(to), from.address(), bytes, stream);
  }

  std::unique_ptr<Code> load(const plan::Plan &plan, const Loader &) override {
    return std::make_unique<CUDACode>(context, plan,
                                      info.target.dynamicLocalBytes);
  }

  void synchronize(Stream stream) override {
    streams.awaitGraphs(stream);
    ContextScope(context).run("finish a stream's work", [&] {
      return api().cuStreamSynchronize(stream);
    });
  }

  void order(Stream producer, Stream consumer) override {
    streams.order(producer, consumer);
  }
  bool canOrderAfterAll() const override { return true; }
  void orderAfterAll(Stream consumer) override {
    streams.orderAfterAll(consumer);
  }
  StreamUse use(Stream stream, Outcome outcome) override {
    return streams.use(stream, outcome);
  }
  Ref<SharedStream> retainStream(Stream stream) override {
    if (reinterpret_cast<uintptr_t>(stream) <= legacyStream)
      return {};
    return SharedStream::find(stream);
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

private:
  Streams streams;
  HostCopies hostCopies;
};

} // namespace

Device *cuda::makeDevice(const DeviceInfo &info, Handle context) {
  return new CUDADevice(info, context);
}

} // namespace arrjit::runtime
