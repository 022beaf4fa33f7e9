// What emitted object files call.

#include "Boundary.h"

#include "arrjit/Runtime/GuardedMemory.h"
#include "arrjit/Runtime/Stored.h"

using namespace arrjit::capi;
using namespace arrjit::runtime;

arrjit_status arrjit_object_call(void *entry, void *const *parameters,
                                 const arrjit_call_options *options,
                                 arrjit_error **error) {
  return guarded(error, [&] {
    callObject(*static_cast<ObjectEntry *>(required(entry, "entry")),
               required(parameters, "parameters"), readOptions(options));
  });
}

int32_t arrjit_should_stop() { return kernelShouldStop(); }

void arrjit_yield() { yieldFromKernel(); }

int64_t arrjit_launch(void (*kernel)(const int64_t *, int64_t, int64_t),
                      const int64_t *words, int64_t units, int64_t grain) {
  return launchFromKernel(kernel, words, units, grain);
}

int64_t arrjit_host_op(int64_t op, int64_t a, int64_t b) {
  return hostOpFromKernel(op, a, b);
}

void *arrjit_acquire_guard() { return acquireGuard(); }

void arrjit_release_guard(void *guard) {
  releaseGuard(static_cast<Guard *>(guard));
}
