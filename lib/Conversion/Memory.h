// Loads, stores and updates for all the lanes of a frame.

#ifndef ARRJIT_LIB_CONVERSION_MEMORY_H
#define ARRJIT_LIB_CONVERSION_MEMORY_H

#include "Function.h"

namespace arrjit::lowering {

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

  int64_t slotBytes() const { return kernel::bytesOf(slotType); }
  /// The slots from one lane to the next.
  unsigned pitch() const { return std::abs(step) / slotBytes(); }
};

class Memory {
public:
  using Lookup = llvm::function_ref<Value(Value)>;
  using Combine = llvm::function_ref<Value(Value old)>;

  explicit Memory(Function &function)
      : function(function), code(function.code) {}
  virtual ~Memory() = default;

  /// These two also do the later ops that belong with `op`, and list them all.
  /// `lookup` gives the lowered form of an operand.
  llvm::SmallVector<std::pair<mlir::Operation *, Value>>
  load(kernel::LoadOp op, const Frame &frame, Lookup lookup);
  llvm::SmallVector<mlir::Operation *> store(kernel::StoreOp op,
                                             const Frame &frame, Lookup lookup);
  /// For a frame of one lane.
  void update(kernel::UpdateOp op, const Frame &frame, Lookup lookup,
              Combine combine);

  /// One element of the access's array, at any offset.
  Value loadAt(const kernel::Access &access, Value offset) {
    return decode(gather(access, offset, {}), access);
  }
  void storeAt(const kernel::Access &access, Value value, Value offset) {
    scatter(access, encode(value, access), offset, {});
  }

  /// Runs `run` in each of a group's threads, with the group's updates added up
  /// apart until it ends, where the target has the memory for that.
  virtual void withBins(Value thread, unsigned groupSize,
                        llvm::function_ref<void()> run) {
    run();
  }

  /// Between a scalar and its form in memory.
  Type storedType(const kernel::Access &access);
  Value encode(Value value, const kernel::Access &access);
  Value decode(Value stored, const kernel::Access &access);

protected:
  /// Gives a vector for each slot, or nothing to have each lane go alone.
  virtual Values loadCluster(const Cluster &cluster, const Frame &frame) = 0;
  virtual bool storeCluster(const Cluster &cluster, ValueRange slots,
                            const Frame &frame) = 0;
  /// `offsets` is a scalar if the lanes share it.
  virtual Value gather(const kernel::Access &access, Value offsets,
                       const Frame &frame) = 0;
  virtual void scatter(const kernel::Access &access, Value stored,
                       Value offsets, const Frame &frame) = 0;
  /// By default, a plain load and store.
  virtual void updateAt(kernel::UpdateOp op, Value operand, Value offset,
                        Combine combine);

  /// The address of lane 0 at `offset`.
  Value firstAddress(const Cluster &cluster, const Expr &offset,
                     const Frame &frame);

  Function &function;
  Code &code;

private:
  std::optional<Cluster> clusterAround(const kernel::Access &access,
                                       const Frame &frame, Lookup lookup);
  Value offsetsOf(const kernel::Access &access, const Frame &frame,
                  Lookup lookup);
};

constexpr int64_t cacheLine = 64;
/// About what a core reads in the time that memory takes to answer.
constexpr int64_t prefetchBytes = 2048;

std::unique_ptr<Memory> makeCPUMemory(Function &function);
std::unique_ptr<Memory> makeGPUMemory(Function &function);

} // namespace arrjit::lowering

#endif // ARRJIT_LIB_CONVERSION_MEMORY_H
