#include "StandInCUDA.h"

#include "../../lib/Runtime/CUDA/API.h"

#include <cstdint>
#include <cstdlib>
#include <cstring>

StandInCUDA &standIn() {
  static StandInCUDA instance;
  return instance;
}

namespace {

enum Status {
  Success,
  OutOfMemory = 2,
  NoContext = 201,
  BadHandle = 400,
  Unknown = 999
};

/// The groups and the parameters of each launch.
using Graph = std::vector<std::pair<unsigned, std::vector<int64_t>>>;

StandInCUDA &state = standIn();
bool isRelaxed = false;

/// The runtime's own streams are numbered from here.
constexpr uintptr_t firstOwnStream = 1000;

std::string nameOf(void *stream) {
  if (!stream)
    return "all";
  if (reinterpret_cast<uintptr_t>(stream) >= firstOwnStream)
    return "own";
  return std::to_string(reinterpret_cast<uintptr_t>(stream));
}

template <typename Body> int attempt(Body body) {
  if (state.callsUntilFailure > 0)
    if (--state.callsUntilFailure == 0)
      return state.failure;
  body();
  return Success;
}

template <typename Body> int inContext(Body body) {
  return state.pushedContexts > 0 ? attempt(body) : NoContext;
}

template <typename Body> int onStream(void *stream, Body body) {
  return state.destroyed.contains(stream) ? BadHandle : inContext(body);
}

template <typename T> int give(T *output, T value) {
  *output = std::move(value);
  return Success;
}

int copy(void *to, const void *from, size_t bytes) {
  return inContext([&] { std::memcpy(to, from, bytes); });
}

} // namespace

// Parameters that are not used are left off the end, as the C ABI allows.
// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

int cuInit() { return Success; }
int cuGetErrorName(int, const char **name) { return give(name, "INJECTED"); }
int cuGetErrorString(int, const char **text) { return give(text, "a fault"); }
int cuDeviceGetCount(int *count) { return give(count, 1); }
int cuDeviceGet(int *device) { return give(device, 0); }
int cuDeviceGetName(char *name) { return give(name, 'G'); }
int cuDeviceGetAttribute(int *value) { return give(value, 8); }
int cuDeviceTotalMem_v2(size_t *bytes) { return give(bytes, size_t{1} << 30); }
int cuPointerGetAttribute() { return Unknown; }

int cuDevicePrimaryCtxRetain(void **context) {
  return give<void *>(context, &state);
}
int cuCtxGetCurrent(void **context) {
  return give<void *>(context, state.pushedContexts ? &state : nullptr);
}
int cuCtxGetDevice(int *device) { return give(device, 0); }
int cuCtxPushCurrent_v2() {
  return give(&state.pushedContexts, state.pushedContexts + 1);
}
int cuCtxPopCurrent_v2() {
  return give(&state.pushedContexts, state.pushedContexts - 1);
}

int cuMemAlloc_v2(void **address, size_t bytes) {
  if (state.capturing && !isRelaxed)
    return Unknown;
  if (bytes > state.freeBytes)
    return OutOfMemory;
  return inContext([&] {
    *address = std::aligned_alloc(256, (bytes + 255) / 256 * 256);
    std::memset(*address, 0xAB, bytes);
    state.allocations[*address] = bytes;
    state.freeBytes -= bytes;
  });
}
int cuMemFree_v2(void *address) {
  state.freeBytes += state.allocations.extract(address).mapped();
  std::free(address);
  return Success;
}
int cuMemAllocHost_v2(void **address, size_t bytes) {
  return inContext([&] { *address = std::malloc(bytes); });
}
int cuMemFreeHost(void *address) {
  std::free(address);
  return Success;
}
int cuMemsetD8Async(void *to, unsigned char byte, size_t bytes) {
  return inContext([&] { std::memset(to, byte, bytes); });
}
int cuMemcpyDtoDAsync_v2(void *to, void *from, size_t bytes) {
  return copy(to, from, bytes);
}
int cuMemcpyHtoDAsync_v2(void *to, void *from, size_t bytes) {
  return copy(to, from, bytes);
}
int cuMemcpyDtoHAsync_v2(void *to, void *from, size_t bytes) {
  return copy(to, from, bytes);
}

int cuModuleLoadDataEx(void **module) {
  *module = &state;
  return inContext([] { ++state.modules; });
}
int cuModuleGetFunction() {
  return inContext([] {});
}
int cuFuncSetAttribute() {
  return inContext([] {});
}
int cuModuleUnload() { return give(&state.modules, state.modules - 1); }
int cuLaunchKernel(void *, unsigned groups, unsigned, unsigned, unsigned,
                   unsigned, unsigned, unsigned, void *stream,
                   void **parameters) {
  return onStream(stream, [&] {
    state.log.push_back("launch " + nameOf(stream));
    state.kernel(parameters, groups);
  });
}

int cuStreamCreate(uintptr_t *stream) {
  static uintptr_t next = firstOwnStream;
  return inContext([&] { *stream = next++; });
}
int cuStreamDestroy_v2() { return Success; }
int cuStreamGetId(void *stream, unsigned long long *id) {
  if (stream == state.capturing)
    return Unknown;
  return onStream(stream, [&] {
    *id = reinterpret_cast<uintptr_t>(stream) + (state.reuses[stream] << 16);
  });
}
int cuCtxSynchronize() { return Unknown; }
int cuCtxRecordEvent(void *, void **event) {
  if (state.capturing)
    return Unknown;
  return inContext([&] { *event = nullptr; });
}
int cuStreamSynchronize(void *stream) {
  return onStream(
      stream, [&] { state.log.push_back("synchronize " + nameOf(stream)); });
}
int cuEventCreate(void ***event) {
  return inContext([&] {
    *event = new void *;
    ++state.events;
  });
}
int cuEventRecord(void **event, void *stream) {
  return onStream(stream, [&] { *event = stream; });
}
int cuStreamWaitEvent(void *stream, void **event) {
  return onStream(stream, [&] {
    state.log.push_back(nameOf(stream) + " waits for " + nameOf(*event));
  });
}
int cuEventDestroy_v2(void **event) {
  delete event;
  return give(&state.events, state.events - 1);
}

int cuStreamIsCapturing(void *stream, int *status) {
  return onStream(stream, [&] { *status = stream == state.capturing; });
}
int cuStreamGetCaptureInfo_v2() {
  return inContext([] {});
}
int cuThreadExchangeStreamCaptureMode(int *mode) {
  bool was = isRelaxed;
  isRelaxed = *mode == 2;
  return give(mode, was ? 2 : 0);
}
int cuUserObjectCreate(void **, void *data, void (*destroy)(void *)) {
  return attempt([&] { state.destroyGraph = [=] { destroy(data); }; });
}
int cuUserObjectRelease() {
  state.destroyGraph();
  return Success;
}
int cuGraphCreate(Graph **graph) {
  return inContext([&] {
    *graph = new Graph;
    ++state.graphs;
  });
}
int cuGraphAddKernelNode(void **added, Graph *graph, void **, size_t waitsFor,
                         const arrjit::runtime::cuda::KernelNode *node) {
  if (waitsFor != (graph->empty() ? 0 : 1))
    return Unknown;
  return inContext([&] {
    *added = graph;
    graph->emplace_back().first = node->groups[0];
    for (size_t k = 0; k < state.parameters; ++k)
      graph->back().second.push_back(
          *static_cast<int64_t *>(node->parameters[k]));
  });
}
int cuGraphInstantiate_v2(Graph **ready, Graph *graph) {
  ++state.instantiations;
  int status = cuGraphCreate(ready);
  return status == Success ? give(*ready, *graph) : status;
}
int cuGraphLaunch(Graph *graph, void *stream) {
  return inContext([&] {
    state.log.push_back("graph " + nameOf(stream));
    for (auto &[groups, words] : *graph) {
      std::vector<void *> parameters;
      for (int64_t &word : words)
        parameters.push_back(&word);
      state.kernel(parameters.data(), groups);
    }
  });
}
int cuGraphDestroy(Graph *graph) {
  delete graph;
  return give(&state.graphs, state.graphs - 1);
}
int cuGraphExecDestroy(Graph *graph) { return cuGraphDestroy(graph); }
int cuGraphRetainUserObject() {
  return attempt([] {});
}

} // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
