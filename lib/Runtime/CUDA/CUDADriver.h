// The CUDA driver's functions, found at run time, and its devices.

#ifndef ARRJIT_RUNTIME_CUDA_CUDADRIVER_H
#define ARRJIT_RUNTIME_CUDA_CUDADRIVER_H

#include "../Drivers.h"
#include "API.h"

#include "arrjit/Runtime/Platform.h"

namespace arrjit::runtime::cuda {

class CUDADriver final : public GPUDriver, public API {
public:
  CUDADriver();

  Ref<Device> open(const DeviceInfo &info) override;
  Ref<Device> adopt(void *context, void *nativeDevice) override;

  void check(Status status, const char *action) const {
    if (status != success)
      fail(status, action);
  }

private:
  [[noreturn]] void fail(Status status, const char *action) const;
  void loadFunctions();
  DeviceInfo describeDevice(int ordinal) const;
  std::string describe(Status status) const;

  std::optional<SharedLibrary> library;
};

inline CUDADriver &api() {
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

Device *makeDevice(const DeviceInfo &info, Handle context);

} // namespace arrjit::runtime::cuda

#endif // ARRJIT_RUNTIME_CUDA_CUDADRIVER_H
