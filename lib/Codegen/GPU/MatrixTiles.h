// The factors of a matrix instruction, on their way through local memory.
//
// A word is what one register holds: a float64, a float32 or two halves. Each
// thread of a subgroup has one of 8 rows in a fragment, and one of 4 slots
// along the steps.
//
// Neither the order of a sum's terms nor that of a tile's rows matters. So two
// fragments take alternate rows, and a thread reads a chunk of 16 bytes that
// has its words of both, in the order of the instruction's registers.

#ifndef ARRJIT_LIB_CODEGEN_GPU_MATRIXTILES_H
#define ARRJIT_LIB_CODEGEN_GPU_MATRIXTILES_H

#include "GPU/Contraction.h"

namespace arrjit::codegen::gpu {

constexpr int64_t fragmentRows = 8, fragmentSlots = 4;

/// How factors of one type are packed.
struct Packing {
  explicit Packing(const MatrixShape &instruction);

  /// Of one row in a chunk.
  int64_t words() const { return accessBytes / 2 / wordBytes; }
  int64_t steps() const { return accessBytes / 2 / elementBytes; }
  /// The steps in a tile: two chunks to a slot.
  int64_t depth() const { return 2 * fragmentSlots * steps(); }

  int64_t elementBytes, wordBytes;
};

/// How a thread loads one side's factors.
struct SideLanes {
  SideLanes(const Contraction::Side &side, const kernel::Space &own,
            const kernel::Space &steps, const Packing &packing);

  /// If not, the lanes run along the side's own rows or columns.
  bool alongSteps;
  kernel::Space space;
  unsigned width;
};

/// `width` points of a space, from number `first` on. Those past the end stand
/// for the last ones. See GridConfig::wholeLeft for `isWhole`.
LaneContext lanesFrom(KernelFunction &function, LaneContext context,
                      const kernel::Space &space, Value first, unsigned width,
                      bool isWhole);

/// One side's factors for a few steps, in each of two stages.
class MatrixTile {
public:
  /// It has `size` of the points in `own`, from `origin` on.
  MatrixTile(KernelFunction &function, Memory &memory,
             const Contraction::Reduction &reduction, bool isLeft,
             const kernel::Space &own, Value origin, int64_t size,
             Value thread);

  /// Loads this thread's share of the steps from `first` on.
  Values fetch(const LaneContext &corner, Value first) const;
  /// Stores that share, with zeros for the steps from `remaining` on.
  void put(ValueRange fetched, Value stage, Value remaining) const;
  /// The thread's words in each fragment of `count` rows from `offset` on, for
  /// one `half` of the tile's steps.
  llvm::SmallVector<Values> get(Value stage, int64_t half, Value offset,
                                int64_t count) const;
  /// What `fetch` gives, as zeros.
  Values nothing() const;

private:
  /// A thread loads two chunks at a time, which are neighbours along its lanes.
  /// This is the first, as its pair of rows and its place among the steps.
  std::pair<Value, Value> chunkOf(int64_t number) const;
  int64_t countOfBlocks() const {
    return 2 * size / function.schedule.groupSize;
  }
  int64_t loadsPerBlock() const {
    return lanes.alongSteps ? 2 : packing.steps();
  }
  Value bitcastAll(Value vector, Type scalar) const;
  void store(ValueRange vectors, Value stage, Value pair, Value line) const;
  Value addressOf(Value stage, Value pair, Value line) const;

  KernelFunction &function;
  VectorBuilder &builder;
  Memory &memory;
  Contraction::Side side;
  const kernel::Space &own;
  kernel::Space steps;
  Packing packing;
  SideLanes lanes;
  bool isLeft, isWhole;
  Value origin, thread;
  int64_t size;
  Type word;
  LocalArray words;
};

} // namespace arrjit::codegen::gpu

#endif // ARRJIT_LIB_CODEGEN_GPU_MATRIXTILES_H
