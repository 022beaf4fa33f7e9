// The memory that generated code shares with the runtime.

#ifndef ARRJIT_PLAN_KERNELABI_H
#define ARRJIT_PLAN_KERNELABI_H

namespace arrjit::plan {

/// Guarded memory for the one element behind a C function's pointer.
struct Guard {
  /// The element ends here. Null if memory is out, which fails the call.
  char *end = nullptr;
  /// The kernel stores the text of the error for an overrun.
  const char *message = nullptr;
};

} // namespace arrjit::plan

#endif // ARRJIT_PLAN_KERNELABI_H
