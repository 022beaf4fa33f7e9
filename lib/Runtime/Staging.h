// Arguments that a GPU's kernels cannot use in place: host arrays, and those
// whose alignment is unknown.

#ifndef ARRJIT_RUNTIME_STAGING_H
#define ARRJIT_RUNTIME_STAGING_H

#include "arrjit/Runtime/Call.h"

namespace arrjit::runtime {

/// Arguments that overlap each other, and so must on the device too.
struct StagedGroup {
  /// Their View::space, and the positions that they span in it.
  void *space;
  uintptr_t begin;
  uintptr_t end;
  std::vector<plan::BufferId> buffers;

  /// The position that the start of the copy stands for. Guards looked at the
  /// alignment of positions, so the copy keeps it.
  uintptr_t base() const { return begin - (begin % addressModulus); }
};

/// The plan's argument buffers that need a copy.
std::vector<StagedGroup> groupForStaging(const plan::Plan &plan,
                                         const Call &call);

/// Copies a view's elements back from their copy. Another thread may be using
/// the bytes between those of a host view, so they are left alone.
void copyBack(const View &view, Pointer first, Device &device, Stream stream);

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_STAGING_H
