// The dense copies on the stack from which a product reads its factors.

#ifndef ARRJIT_LIB_CODEGEN_CPU_PANEL_H
#define ARRJIT_LIB_CODEGEN_CPU_PANEL_H

#include "CPU/Memory.h"
#include "Common/Contraction.h"

namespace arrjit::codegen::cpu {

/// The lanes in which rows are copied, which may run over by as many.
constexpr unsigned maxCopyWidth = 16;

/// Stack memory with an array of `size` elements for each of some values.
struct Panel {
  VectorBuilder &builder;
  Value base;
  int64_t size;
  llvm::SmallVector<mlir::Type> types;

  Values addressesAt(Value position) const {
    Values addresses;
    int64_t start = 0;
    for (mlir::Type type : types) {
      int64_t bytes = kernel::bytesOf(type);
      addresses.push_back(builder.offsetBy(
          base, builder.add(builder.mul(position, bytes), start)));
      start += bytes * size;
    }
    return addresses;
  }
  Values get(Value position, unsigned width) const {
    Values values = addressesAt(position);
    for (auto [value, type] : llvm::zip(values, types))
      value = builder.reload(laneType(type, width), value);
    return values;
  }
  void set(Value position, mlir::ValueRange values) const {
    for (auto [address, value] : llvm::zip(addressesAt(position), values))
      builder.spill(value, address);
  }
  /// So that padding holds no subnormal numbers, which may be slow.
  void clear(Value position, int64_t count, unsigned width) const {
    Values zeros;
    for (mlir::Type type : types)
      zeros.push_back(builder.zero(laneType(type, width)));
    builder.loop(position, builder.add(position, count), width,
                 [&](Value at) { set(at, zeros); });
  }
};

/// Some points of a space, by their numbers in C order.
struct Range {
  kernel::Space space;
  Value from, to;
};

/// The points of a Range that differ only in the last index.
struct Segment {
  Expr index;
  Value first, last;
  /// From a value of the index to the point's position in the Range.
  Value shift;
};

class PanelCopier {
public:
  using Place = llvm::function_ref<Value(Value outer, Value inner)>;

  PanelCopier(KernelFunction &function, Memory &memory)
      : function(function), builder(function.builder), memory(memory) {}

  /// Computes a side's factors into a panel that is dense along `inner`. What
  /// lies the other way is read in its own order.
  void copy(const Contraction::Side &side, const Panel &panel,
            const LaneContext &context, const Range &outer, const Range &inner,
            unsigned lanes, Place place);
  void forEachSegment(
      const Range &range, const LaneContext &context,
      llvm::function_ref<void(const LaneContext &, const Segment &)> visit);
  /// `visit` also gets the position of lane 0.
  void
  forEachVector(const Segment &run, const LaneContext &context, unsigned lanes,
                llvm::function_ref<void(const LaneContext &, Value)> visit);

private:
  std::pair<Value, Value> copyBlocks(const Contraction::Side &side,
                                     const Panel &panel,
                                     const LaneContext &context,
                                     const Segment &outer, const Segment &inner,
                                     unsigned lanes, Place place);

  KernelFunction &function;
  VectorBuilder &builder;
  Memory &memory;
};

} // namespace arrjit::codegen::cpu

#endif // ARRJIT_LIB_CODEGEN_CPU_PANEL_H
