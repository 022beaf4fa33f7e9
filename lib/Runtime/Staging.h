// Host arrays in a call that runs on a GPU.

#ifndef ARRJIT_RUNTIME_STAGING_H
#define ARRJIT_RUNTIME_STAGING_H

#include "arrjit/Runtime/Call.h"

namespace arrjit::runtime {

/// Arguments that overlap each other, and so must on the device too.
struct StagedGroup {
  /// The host addresses that they span.
  uintptr_t begin;
  uintptr_t end;
  std::vector<plan::BufferId> buffers;

  /// The host address that the start of the copy stands for. Guards looked at
  /// the host's alignment, so the copy keeps it.
  uintptr_t base() const { return begin - (begin % addressModulus); }
};

/// The plan's argument buffers that are not empty.
std::vector<StagedGroup> groupForStaging(const plan::Plan &plan,
                                         const Call &call);

/// Copies a host view's elements back from the device, and no bytes between.
void copyBack(const View &view, Pointer first, Device &device, Stream stream);

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_STAGING_H
