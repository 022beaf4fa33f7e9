// An array in a group's local memory.

#ifndef ARRJIT_LIB_CODEGEN_GPU_LOCALARRAY_H
#define ARRJIT_LIB_CODEGEN_GPU_LOCALARRAY_H

#include "Common/VectorBuilder.h"

namespace arrjit::codegen::gpu {

class LocalArray {
public:
  LocalArray(VectorBuilder &builder, Type element, int64_t size);
  /// `position` may be a vector.
  Value get(Value position) const;
  /// Reads `count` elements at once. They divide `position`, and fill at most
  /// 16 bytes.
  Value getRun(Value position, unsigned count) const;
  void set(Value position, Value value) const;
  Value addressOf(Value position) const;

private:
  VectorBuilder &builder;
  Type element, stored;
  Value base;
};

} // namespace arrjit::codegen::gpu

#endif // ARRJIT_LIB_CODEGEN_GPU_LOCALARRAY_H
