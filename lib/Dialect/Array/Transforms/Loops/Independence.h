// What ties the iterations of a loop together.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_INDEPENDENCE_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_INDEPENDENCE_H

#include "LoopContext.h"

namespace arrjit::array::loops {

/// `a[k] += x` at an index that comes from data, as a read, a map and a write.
struct Update {
  WriteOp write;
  /// The op in the map that combines the old element with the new value.
  Operation *combine = nullptr;
  ReadOp read;

  /// Puts a `kernel.update` in place of the three.
  void convert() const;
};

struct Independence {
  /// Why it must run in order, for `explain`. Empty if all that ties its
  /// iterations is listed here, or is a carried variable.
  std::string obstacle;
  /// Small buffers from outside that it writes, which hold carried numbers.
  llvm::SetVector<Value> cells;
  /// Those that may meet, and may be made in any order.
  std::vector<Update> updates;
  bool hasUpdates = false;
  /// Whether nothing at all ties them.
  bool isComplete = false;

  /// `mayReorder` lets float updates be made in any order.
  static Independence of(ForOp loop, LoopContext &context,
                         bool mayReorder = false);
};

/// The accesses under `root` to buffers that may be written there.
/// Nothing if there are too many to compare.
std::optional<std::vector<MemoryAccess>>
contestedAccesses(Operation *root, ShapeEnvironment &env);

/// Whether the steps have effects that no access shows, such as a C function's.
bool hasOpaqueEffects(Operation *root);

} // namespace arrjit::array::loops

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_INDEPENDENCE_H
