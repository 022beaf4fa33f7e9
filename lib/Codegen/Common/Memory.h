// Loads, stores and updates for all the lanes of a context.

#ifndef ARRJIT_LIB_CODEGEN_COMMON_MEMORY_H
#define ARRJIT_LIB_CODEGEN_COMMON_MEMORY_H

#include "Common/KernelFunction.h"

namespace arrjit::codegen {

/// Accesses that lie side by side, such as the fields of a record, in lanes a
/// constant step apart. Values are as memory holds them.
struct Cluster {
  Value buffer;
  /// Of the first slot of lane 0.
  Expr offset;
  Values positions;
  int64_t step = 0;
  Type slotType;
  /// Null where a slot is not accessed. The first and last are.
  llvm::SmallVector<mlir::Operation *, 4> slots;

  /// That of its first slot, which is true of them all.
  const kernel::AccessConfig &config() const {
    return configOf(*kernel::Access::of(slots.front()));
  }
  int64_t slotBytes() const { return kernel::bytesOf(slotType); }
  /// The slots from one lane to the next.
  unsigned pitch() const { return std::abs(step) / slotBytes(); }
};

class Memory {
public:
  using Lookup = llvm::function_ref<Value(Value)>;
  using Combine = llvm::function_ref<Value(Value old)>;

  explicit Memory(KernelFunction &function)
      : function(function), builder(function.builder) {}
  virtual ~Memory() = default;

  /// These two also do the later ops that belong with `op`, and list them all.
  /// `lookup` gives the lowered form of an operand.
  llvm::SmallVector<std::pair<mlir::Operation *, Value>>
  load(kernel::LoadOp op, const LaneContext &context, Lookup lookup);
  llvm::SmallVector<mlir::Operation *>
  store(kernel::StoreOp op, const LaneContext &context, Lookup lookup);
  /// Takes the lanes one at a time, in order.
  void update(kernel::UpdateOp op, const LaneContext &context, Lookup lookup,
              llvm::function_ref<Value(Value old, Value operand)> combine);

  /// One element of the access's array, at any offset.
  Value loadAt(const kernel::Access &access, Value offset) {
    return decode(gather(access, offset, {}), access);
  }
  void storeAt(const kernel::Access &access, Value value, Value offset) {
    scatter(access, encode(value, access), offset, {});
  }

  /// Between a scalar and its form in memory.
  Type storedType(const kernel::Access &access);
  Value encode(Value value, const kernel::Access &access);
  Value decode(Value stored, const kernel::Access &access);

protected:
  /// Gives a vector for each slot, or nothing to have each lane go alone.
  virtual Values loadCluster(const Cluster &cluster,
                             const LaneContext &context) = 0;
  virtual bool storeCluster(const Cluster &cluster, ValueRange slots,
                            const LaneContext &context) = 0;
  /// `offsets` is a scalar if the lanes share it.
  virtual Value gather(const kernel::Access &access, Value offsets,
                       const LaneContext &context) = 0;
  virtual void scatter(const kernel::Access &access, Value stored,
                       Value offsets, const LaneContext &context) = 0;
  /// By default, a plain load and store.
  virtual void updateAt(kernel::UpdateOp op, Value operand, Value offset,
                        Combine combine);

  /// The address of lane 0 at `offset`.
  Value firstAddress(const Cluster &cluster, const Expr &offset,
                     const LaneContext &context);

  KernelFunction &function;
  VectorBuilder &builder;

private:
  std::optional<Cluster> clusterAround(const kernel::Access &access,
                                       const LaneContext &context,
                                       Lookup lookup);
  Value offsetsOf(const kernel::Access &access, const LaneContext &context,
                  Lookup lookup);
};

} // namespace arrjit::codegen

#endif // ARRJIT_LIB_CODEGEN_COMMON_MEMORY_H
