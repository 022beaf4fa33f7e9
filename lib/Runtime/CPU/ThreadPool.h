// Spreading a CPU kernel over threads.

#ifndef ARRJIT_RUNTIME_CPU_THREADPOOL_H
#define ARRJIT_RUNTIME_CPU_THREADPOOL_H

#include "arrjit/Runtime/Device.h"

namespace arrjit::runtime {

/// Runs all the units, on this thread and as many workers as they are worth.
/// Returns early if the supervisor stops the call.
void runInParallel(NativeKernel kernel, const Dispatch &dispatch);

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_CPU_THREADPOOL_H
