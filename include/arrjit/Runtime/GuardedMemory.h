// Memory for the one element behind a C function's `T *p`, where the function
// may in fact expect an array. Unused pages follow the element, so an overrun
// harms nothing, and a correct function pays nothing. Once the kernel is done,
// the system says whether they were read or written.

#ifndef ARRJIT_RUNTIME_GUARDEDMEMORY_H
#define ARRJIT_RUNTIME_GUARDEDMEMORY_H

#include "arrjit/Plan/KernelABI.h"

namespace arrjit::runtime {

using plan::Guard;

/// `arrjit_acquire_guard`.
Guard *acquireGuard() noexcept;
/// `arrjit_release_guard`. Fails the call if the element was overrun.
void releaseGuard(Guard *guard) noexcept;

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_GUARDEDMEMORY_H
