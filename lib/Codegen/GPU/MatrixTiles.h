// The factors of a matrix instruction, on their way through local memory.
//
// A word is what one register holds: a float64, a float32 or two halves. Each
// thread of a subgroup has one of 8 rows in a fragment, and one of 4 slots
// along the steps. A slice is the 32 bytes of steps that a subgroup multiplies
// at a time.

#ifndef ARRJIT_LIB_CODEGEN_GPU_MATRIXTILES_H
#define ARRJIT_LIB_CODEGEN_GPU_MATRIXTILES_H

#include "GPU/Contraction.h"
#include "GPU/SwizzledLines.h"

namespace arrjit::codegen::gpu {

constexpr int64_t fragmentRows = 8, fragmentSlots = 4, sliceBytes = 32;
constexpr unsigned matrixSubgroupSize = fragmentRows * fragmentSlots;

/// Whether it is `device.start_product`'s, which four subgroups share.
inline bool readsLocalMemory(const MatrixShape &instruction) {
  return instruction.rows > 2 * fragmentRows;
}

/// How factors of one type are packed.
struct Packing {
  explicit Packing(const MatrixShape &instruction);

  /// The factors in a thread's widest access.
  unsigned lanes() const { return accessBytes / elementBytes; }
  /// The neighbouring results that a thread finishes at once.
  unsigned run() const { return std::max(lanes(), 4U); }

  /// A sum takes one word.
  int64_t elementBytes, wordBytes;
};

/// How a group goes over one side's factors.
struct SideLanes {
  SideLanes(const Contraction::Side &side, const kernel::Space &own,
            const kernel::Space &steps);

  /// If not, the lanes run along the side's own rows or columns.
  bool alongSteps;
  kernel::Space space;
};

/// The value of `bytes` that a side's factor was widened from.
Value narrowFactor(const Contraction::Side &side, int64_t bytes);

/// `width` points of a space, from number `first` on. Those past the end stand
/// for the last ones. See GridConfig::wholeLeft for `isWhole`.
LaneContext lanesFrom(KernelFunction &function, LaneContext context,
                      const kernel::Space &space, Value first, unsigned width,
                      bool isWhole);

/// One side's factors for the schedule's steps. They lie as they do in memory,
/// in lines along the lanes. Each thread brings a few pieces of those lines,
/// with zeros for the steps past the end.
class MatrixTile {
public:
  /// It has `size` of the points in `own`, from `origin` on, and lies `offset`
  /// bytes into each stage. The loop has `depth` steps.
  MatrixTile(KernelFunction &function, Memory &memory,
             const Contraction::Reduction &reduction, bool isLeft,
             const kernel::Space &own, const LaneContext &corner, Value origin,
             int64_t size, int64_t offset, Value depth, Value thread);

  int64_t bytes() const {
    return size * function.schedule.steps * packing.elementBytes;
  }
  /// Whether it comes by asynchronous copies, and not by `fetch` and `put`.
  bool isCopied() const { return copied.has_value(); }

  bool isTransposed() const { return !lanes.alongSteps; }
  /// For an instruction that reads local memory: where its rows from `start` on
  /// lie, which is a multiple of the steps.
  Value addressOfRows(Value stage, Value start) const;

  /// Starts one of `shares` of the copies of the steps from `first` on.
  void copy(Value stage, Value first, int64_t share, int64_t shares) const;
  /// Makes the loads that can be made ahead of `put`.
  Values fetch(Value first) const;
  /// What `fetch` gives, as zeros.
  Values nothing() const;
  /// Computes the factors, and stores them.
  void put(ValueRange fetched, Value stage, Value first) const;
  /// The thread's words of one slice, in each fragment of `count` rows from
  /// `start` on.
  llvm::SmallVector<Values> get(Value stage, int64_t slice, Value start,
                                int64_t count) const;

private:
  struct Piece {
    LaneContext context;
    /// Whether each lane's step exists.
    Value exists;
    SwizzledLines::Place place;
  };

  int64_t countOfPieces() const;
  Piece pieceAt(int64_t number, Value first) const;
  Value addressOf(Value stage, const SwizzledLines::Place &place) const;
  SwizzledLines::Place placeOf(Value row, Value step, int64_t moreRows,
                               int64_t moreSteps) const;
  Type carriedType(Value loaded) const;
  Value reinterpret(Value vector, Type scalar) const;

  KernelFunction &function;
  VectorBuilder &builder;
  Memory &memory;
  const Contraction::Side &side;
  const kernel::Space &own;
  const LaneContext &corner;
  kernel::Space steps;
  Packing packing;
  SideLanes lanes;
  bool isLeft, isWhole;
  Value origin, depth, thread;
  int64_t size, offset;
  SwizzledLines lines;
  /// The factors in a piece.
  unsigned width;
  Value factor;
  std::optional<kernel::Access> copied;
  /// The loads that `fetch` makes.
  Contraction::Side early;
};

} // namespace arrjit::codegen::gpu

#endif // ARRJIT_LIB_CODEGEN_GPU_MATRIXTILES_H
