// A matrix in local memory, whose lines and columns can both be read with no
// bank conflicts.

#ifndef ARRJIT_LIB_CODEGEN_GPU_SWIZZLEDLINES_H
#define ARRJIT_LIB_CODEGEN_GPU_SWIZZLEDLINES_H

#include "Common/VectorBuilder.h"

namespace arrjit::codegen::gpu {

/// The low three bits of a line's number, reversed, permute its chunks of 16
/// bytes. So 16 bytes of each of 8 lines fill the banks, as do 32 bytes of each
/// of 4, and 64 of each of 2.
class SwizzledLines {
public:
  /// Each coordinate is a thread's own part and a constant, which have no bit
  /// in common. Places that differ only in the constants share their registers.
  struct Place {
    Value line, byte;
    int64_t moreLines = 0, moreBytes = 0;
  };

  /// `lineBytes` is a power of two, from 32 on. With `panelLines`, the layout
  /// is that of `device.start_product`: the bits are not reversed, and each 128
  /// bytes of that many lines lie together.
  SwizzledLines(VectorBuilder &builder, int64_t lineBytes,
                int64_t panelLines = 0)
      : builder(builder), lineBytes(lineBytes), panelLines(panelLines) {}

  /// The matrix starts `offset` bytes after `base`.
  Value addressOf(Value base, int64_t offset, const Place &place) const;

  VectorBuilder &builder;
  const int64_t lineBytes, panelLines;
};

} // namespace arrjit::codegen::gpu

#endif // ARRJIT_LIB_CODEGEN_GPU_SWIZZLEDLINES_H
