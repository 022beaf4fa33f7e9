#include "GPU/SwizzledLines.h"

namespace arrjit::codegen::gpu {

Value SwizzledLines::addressOf(Value base, int64_t offset,
                               const Place &place) const {
  constexpr int64_t firstBit = 4, bits = 3;
  int64_t permuted = (((1 << bits) - 1) << firstBit) & (lineBytes - 1);
  int64_t pitch = panelLines > 0 ? 1 << (firstBit + bits) : lineBytes;
  Value own = builder.add(builder.mul(place.line, pitch), place.byte);
  int64_t more = place.moreLines * pitch + place.moreBytes;
  if (pitch < lineBytes) {
    own = builder.add(
        own, builder.mul(builder.bitAnd(place.byte, -pitch), panelLines - 1));
    more += (place.moreBytes & -pitch) * (panelLines - 1);
  }
  for (int64_t from = 0; from < bits; ++from) {
    int64_t to = firstBit + (panelLines > 0 ? from : bits - 1 - from),
            bit = permuted & (1 << to);
    own = builder.bitXor(
        own, builder.bitAnd(builder.shiftLeft(place.line, to - from), bit));
    more ^= (place.moreLines << (to - from)) & bit;
  }
  return builder.offsetBy(
      builder.offsetBy(base, builder.bitXor(own, more & permuted)),
      builder.integer(offset + (more & ~permuted), own.getType()));
}

} // namespace arrjit::codegen::gpu
