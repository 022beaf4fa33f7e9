// Copies between a GPU and pageable memory, by way of pinned memory.

#ifndef ARRJIT_RUNTIME_CUDA_HOSTCOPIES_H
#define ARRJIT_RUNTIME_CUDA_HOSTCOPIES_H

#include "CUDADriver.h"

#include <mutex>

namespace arrjit::runtime::cuda {

/// Each copy returns when it is done. Any thread may make one.
class HostCopies {
public:
  explicit HostCopies(Handle context) : context(context) {}
  HostCopies(const HostCopies &) = delete;
  HostCopies &operator=(const HostCopies &) = delete;
  ~HostCopies();

  void upload(Address to, const char *from, int64_t bytes, Handle stream);
  void download(char *to, Address from, int64_t bytes, Handle stream);

private:
  /// Made when it is first needed.
  struct Pinned {
    void *memory = nullptr;
    std::mutex inUse;
  };

  /// Null if another thread has it, or the system will pin no more. The driver
  /// then makes the copy by itself.
  char *take(Pinned &pinned, int64_t bytes, std::unique_lock<std::mutex> &lock);

  Handle context;
  Pinned small, pieces;
};

} // namespace arrjit::runtime::cuda

#endif // ARRJIT_RUNTIME_CUDA_HOSTCOPIES_H
