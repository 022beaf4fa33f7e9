// The part of the CUDA Driver API that we use, so that no toolkit is needed.

#ifndef ARRJIT_LIB_RUNTIME_CUDA_API_H
#define ARRJIT_LIB_RUNTIME_CUDA_API_H

#include <cstddef>
#include <cstdint>

namespace arrjit::runtime::cuda {

// Contexts, streams, modules, functions, events and graphs are all pointers.
using Handle = void *;
using Address = uint64_t;
using Status = int;

constexpr Status success = 0;
constexpr Status errorOutOfMemory = 2;
/// After one of these, every call in the context fails: memory that is corrupt,
/// an illegal address, a timeout, an assertion, and a kernel's other faults.
constexpr Status stickyErrors[] = {214, 220, 226, 700, 702, 710, 714,
                                   715, 716, 717, 718, 719, 721};

constexpr uintptr_t legacyStream = 1;
constexpr uintptr_t perThreadStream = 2;

constexpr int attributeMaxThreadsPerBlock = 1;
constexpr int attributeMaxSharedMemoryPerBlock = 8;
constexpr int attributeWarpSize = 10;
constexpr int attributeMultiprocessorCount = 16;
constexpr int attributeMaxThreadsPerMultiprocessor = 39;
constexpr int attributeCapabilityMajor = 75;
constexpr int attributeCapabilityMinor = 76;
constexpr int attributeMaxSharedMemoryPerBlockOptIn = 97;
constexpr int functionMaxDynamicSharedBytes = 8;
constexpr int pointerContext = 1;
constexpr int pointerDeviceOrdinal = 9;
constexpr int jitErrorLog = 5;
constexpr int jitErrorLogSize = 6;
constexpr unsigned streamNonBlocking = 1;
constexpr unsigned eventDisableTiming = 2;
constexpr int captureModeRelaxed = 2;
constexpr unsigned userObjectNoDestructorSync = 1;
constexpr unsigned graphUserObjectMove = 1;

/// The first version of CUDA_KERNEL_NODE_PARAMS.
struct KernelNode {
  Handle function;
  unsigned groups[3], threads[3];
  unsigned sharedBytes;
  void **parameters, **extra;
};

// X(name, suffix, parameters...). The suffix picks the version of the function
// that has these parameters. The newest, for user objects, came in CUDA 11.3.
#define ARRJIT_CUDA_FUNCTIONS(X)                                               \
  X(cuInit, "", unsigned)                                                      \
  X(cuGetErrorName, "", Status, const char **)                                 \
  X(cuGetErrorString, "", Status, const char **)                               \
  X(cuDeviceGetCount, "", int *)                                               \
  X(cuDeviceGet, "", int *, int)                                               \
  X(cuDeviceGetName, "", char *, int, int)                                     \
  X(cuDeviceGetAttribute, "", int *, int, int)                                 \
  X(cuDeviceTotalMem, "_v2", size_t *, int)                                    \
  X(cuDevicePrimaryCtxRetain, "", Handle *, int)                               \
  X(cuCtxGetCurrent, "", Handle *)                                             \
  X(cuCtxGetDevice, "", int *)                                                 \
  X(cuCtxPushCurrent, "_v2", Handle)                                           \
  X(cuCtxPopCurrent, "_v2", Handle *)                                          \
  X(cuCtxSynchronize, "", void)                                                \
  X(cuPointerGetAttribute, "", void *, int, Address)                           \
  X(cuMemAlloc, "_v2", Address *, size_t)                                      \
  X(cuMemFree, "_v2", Address)                                                 \
  X(cuMemAllocHost, "_v2", void **, size_t)                                    \
  X(cuMemFreeHost, "", void *)                                                 \
  X(cuMemsetD8Async, "", Address, unsigned char, size_t, Handle)               \
  X(cuMemcpyDtoDAsync, "_v2", Address, Address, size_t, Handle)                \
  X(cuMemcpyHtoDAsync, "_v2", Address, const void *, size_t, Handle)           \
  X(cuMemcpyDtoHAsync, "_v2", void *, Address, size_t, Handle)                 \
  X(cuModuleLoadDataEx, "", Handle *, const void *, unsigned, int *, void **)  \
  X(cuModuleGetFunction, "", Handle *, Handle, const char *)                   \
  X(cuFuncSetAttribute, "", Handle, int, int)                                  \
  X(cuModuleUnload, "", Handle)                                                \
  X(cuLaunchKernel, "", Handle, unsigned, unsigned, unsigned, unsigned,        \
    unsigned, unsigned, unsigned, Handle, void **, void **)                    \
  X(cuStreamCreate, "", Handle *, unsigned)                                    \
  X(cuStreamDestroy, "_v2", Handle)                                            \
  X(cuStreamSynchronize, "", Handle)                                           \
  X(cuStreamWaitEvent, "", Handle, Handle, unsigned)                           \
  X(cuEventCreate, "", Handle *, unsigned)                                     \
  X(cuEventRecord, "", Handle, Handle)                                         \
  X(cuEventDestroy, "_v2", Handle)                                             \
  X(cuStreamIsCapturing, "", Handle, int *)                                    \
  X(cuStreamGetCaptureInfo, "_v2", Handle, int *, uint64_t *, Handle *,        \
    const Handle **, size_t *)                                                 \
  X(cuThreadExchangeStreamCaptureMode, "", int *)                              \
  X(cuUserObjectCreate, "", Handle *, void *, void (*)(void *), unsigned,      \
    unsigned)                                                                  \
  X(cuUserObjectRelease, "", Handle, unsigned)                                 \
  X(cuGraphCreate, "", Handle *, unsigned)                                     \
  X(cuGraphAddKernelNode, "", Handle *, Handle, const Handle *, size_t,        \
    const KernelNode *)                                                        \
  X(cuGraphInstantiate, "_v2", Handle *, Handle, Handle *, char *, size_t)     \
  X(cuGraphLaunch, "", Handle, Handle)                                         \
  X(cuGraphExecDestroy, "", Handle)                                            \
  X(cuGraphDestroy, "", Handle)                                                \
  X(cuGraphRetainUserObject, "", Handle, Handle, unsigned, unsigned)

// These came in CUDA 12.0 and 12.5, and are null in an older driver.
#define ARRJIT_NEWER_CUDA_FUNCTIONS(X)                                         \
  X(cuStreamGetId, "", Handle, unsigned long long *)                           \
  X(cuCtxRecordEvent, "", Handle, Handle)

struct API {
#define ARRJIT_DECLARE(name, suffix, ...) Status (*name)(__VA_ARGS__) = nullptr;
  ARRJIT_CUDA_FUNCTIONS(ARRJIT_DECLARE)
  ARRJIT_NEWER_CUDA_FUNCTIONS(ARRJIT_DECLARE)
#undef ARRJIT_DECLARE
};

} // namespace arrjit::runtime::cuda

#endif // ARRJIT_LIB_RUNTIME_CUDA_API_H
