// Views of other people's elements, and arrays that own theirs.

#ifndef ARRJIT_RUNTIME_ARRAY_H
#define ARRJIT_RUNTIME_ARRAY_H

#include "arrjit/Runtime/Device.h"
#include "arrjit/Runtime/Types.h"

#include <mutex>

struct arrjit_array {};

namespace arrjit::runtime {

/// A view that has been checked. Its strides are given, its device is null only
/// for the host, and its stream is resolved or null.
struct View : arrjit_view {
  /// The bytes that it spans, from its first element. Both 0 if it is empty.
  int64_t low;
  int64_t high;

  /// Copies and checks `given`. Missing strides are put in `spareStrides`.
  void assign(const arrjit_view &given, int64_t *spareStrides);

  Pointer first() const { return {data, offset}; }
  Pointer lowest() const { return {data, offset + low}; }
  int64_t span() const { return high - low; }
  /// Where its first element lies, in the memory that space() names.
  uintptr_t position() const {
    return space() ? static_cast<uintptr_t>(offset) : first().address();
  }
  /// A cl_mem, or null where a device has one address space.
  const void *space() const {
    return device && deviceOf(device).driver() == Driver::OpenCL ? data
                                                                 : nullptr;
  }
  /// Whether its elements fill their span, each once, at rising addresses.
  bool isDense() const;
};

Overlap overlap(const View &a, const View &b);

/// Copies between host views of one shape and type.
void copyElements(const arrjit_view &to, const arrjit_view &from);

class Array : public arrjit_array, public RefCounted {
public:
  /// Copies the shape and strides of `layout`, which is like a checked View.
  explicit Array(const arrjit_view &layout);
  ~Array() override;

  /// Valid while the array lives. Throws if a stride is not a whole number.
  const int64_t *stridesInElements();

  arrjit_view view;

  // The elements belong to one of these.
  Allocation memory;
  Ref<Array> base;
  void (*releaseOwner)(void *) = nullptr;
  void *owner = nullptr;

  /// From now on, a stream that we cannot follow may be using the elements.
  void expose();

private:
  std::atomic<bool> exposed = false;
  Ref<SharedStream> streamShare;
  int64_t shape[ARRJIT_MAX_RANK];
  int64_t strides[ARRJIT_MAX_RANK];
  int64_t elementStrides[ARRJIT_MAX_RANK];
  std::once_flag divided;
};

/// See arrjit_array_wrap and arrjit_array_copy.
Ref<Array> wrapArray(const arrjit_view &given);
Ref<Array> copyArray(const arrjit_view &given, Device &device, Stream stream);

/// See arrjit_array_from_dlpack and arrjit_array_to_dlpack.
Ref<Array> importDLPack(const void *given, uint32_t flags, Stream stream);
void exportDLPack(Array &array, Stream consumer, void *tensor);

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_ARRAY_H
