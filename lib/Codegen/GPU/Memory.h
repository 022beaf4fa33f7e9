// Memory access from one GPU thread, where each access must be aligned.

#ifndef ARRJIT_LIB_CODEGEN_GPU_MEMORY_H
#define ARRJIT_LIB_CODEGEN_GPU_MEMORY_H

#include "Common/Memory.h"
#include "GPU/LocalArray.h"

namespace arrjit::codegen::gpu {

class GPUMemory final : public Memory {
public:
  using Memory::Memory;

  /// Runs `run` in each of a group's threads, with the group's updates added up
  /// in local memory until it ends.
  void withBins(Value thread, unsigned groupSize,
                llvm::function_ref<void()> run);

private:
  struct Pieces;

  Values loadCluster(const Cluster &cluster,
                     const LaneContext &context) override;
  bool storeCluster(const Cluster &cluster, ValueRange slots,
                    const LaneContext &context) override;
  Value gather(const kernel::Access &access, Value offsets,
               const LaneContext &context) override;
  void scatter(const kernel::Access &access, Value stored, Value offsets,
               const LaneContext &context) override;
  void updateAt(kernel::UpdateOp op, Value operand, Value offset,
                Combine combine) override;

  std::optional<Pieces> cut(const Cluster &cluster, const LaneContext &context);
  Value offsetOfLane(const kernel::Access &access, Value offsets,
                     const LaneContext &context, unsigned lane);

  Value loadScalar(const kernel::Access &access, Value offset);
  void storeScalar(const kernel::Access &access, Value stored, Value offset);

  void addInHalves(Value address, Value operand);
  void swapUntilDone(const kernel::Access &access, Value offset,
                     Combine combine);
  void updateGlobally(kernel::UpdateOp op, Value operand, Value offset,
                      Combine combine);

  std::optional<LocalArray> bins;
};

} // namespace arrjit::codegen::gpu

#endif // ARRJIT_LIB_CODEGEN_GPU_MEMORY_H
