// How a kernel's index space is laid over vectors and threads. These are the
// values of the kernel dialect's attributes. Includes no LLVM header.

#ifndef ARRJIT_DIALECT_KERNEL_IR_SCHEDULE_H
#define ARRJIT_DIALECT_KERNEL_IR_SCHEDULE_H

#include "arrjit/Symbolic/Expr.h"

#include <array>

namespace arrjit::kernel {

/// Float reductions of fewer terms go left to right, as NumPy's do.
constexpr int64_t minTermsInAnyOrder = 8;

enum class Skeleton : uint8_t {
  /// Lanes run along the grid's last axis. Each runs any loop on its own.
  Map,
  /// GPU: a map whose threads take elements a block's width apart, one access
  /// each. It needs no alignment and suits any shape.
  BlockStrided,
  /// GPU: a map whose threads each take a few rows of vectors, which share most
  /// of a stencil's loads.
  Coarsened,
  /// GPU: the same where vectors would not be aligned. The lanes are the rows
  /// of one column.
  CoarsenedColumns,
  /// A map that first transposes tiles of the inputs that lie the other way.
  Tiled,
  /// GPU: a map whose threads each take short rows, which the group copies
  /// through local memory.
  Staged,
  /// Lanes, and a GPU's threads, share the loops of one point of the grid.
  Row,
  /// CPU: a map that keeps a strip of accumulators in cache, so that its loop
  /// reads memory in order.
  Column,
  /// Tiles of a matrix product, whose factors are copied and reused.
  Contraction,
  /// GPU: the same, by a subgroup's matrix instructions.
  Matrix,
  /// Each thread takes one element at a time, for the sake of a C function.
  Scalar,
  /// One lane of one thread runs everything, in order.
  Serial,
};

constexpr auto skeletonNames = std::to_array<std::string_view>(
    {"map", "block_strided", "coarsened", "coarsened_columns", "tiled",
     "staged", "row", "column", "contraction", "matrix", "scalar", "serial"});

struct Schedule {
  Skeleton skeleton = Skeleton::Map;
  /// The elements that a thread handles at once.
  unsigned width = 1;
  /// GPU rows: the threads to a row.
  unsigned threads = 1;
  /// The unrolled steps that a thread takes.
  unsigned steps = 1;
  /// GPU rows: the width of a column tile. Neighbouring threads take this many
  /// rows, which lie side by side in memory, so the threads of one row are that
  /// far apart.
  unsigned columns = 1;
  /// GPU: the threads in a group.
  unsigned groupSize = 0;
  /// GPU: the minimum blocks per multiprocessor, which limits the registers of
  /// a thread. With 0, the driver chooses.
  unsigned minBlocks = 0;
  /// CPU: stores are non-temporal.
  bool streaming = false;
  /// CPU: the same for short rows, by way of a write-combining buffer.
  bool buffered = false;
  /// GPU: a group adds up its updates in local memory first.
  bool privatized = false;
  /// GPU: any number of groups will do, since each loops over its share.
  bool gridStride = false;
  /// GPU rows: if in registers, only the last step can pass the row's end. If
  /// not, the row is long enough for rounds of steps that cannot.
  bool full = false;
  /// GPU rows: the steps cover the row, so it can stay in registers.
  bool inRegisters = false;
  /// A symmetric product computes the results on and above the diagonal, and
  /// also finishes their mirror images.
  bool triangle = false;
  /// Matrix: its place among the target's `matrixShapes`.
  unsigned instruction = 0;
  /// Matrix: the results that a group computes.
  unsigned tileRows = 0, tileColumns = 0;
  /// Matrix: local memory holds this many tiles of `steps` factors.
  unsigned stages = 0;

  /// For `explain`, such as "row width=4 threads=64 steps=4 in_registers".
  std::string str() const;
};

/// What a user or a test insists on, in each kernel that allows it.
struct Overrides {
  std::optional<Skeleton> skeleton;
  std::optional<unsigned> width, threads, steps, columns, minBlocks;
  std::optional<bool> split, lookBack, streaming, buffered, privatized,
      triangle;
  /// Whether ops go to the runtime's library where it has a routine for them.
  std::optional<bool> library;
  /// Whether a program's loops run in parallel at any size, or at none.
  std::optional<bool> parallel;
  /// Whether those become array ops, or else outlined loops.
  std::optional<bool> lift;
  /// Whether a nest whose cells need their neighbours runs as a wavefront.
  std::optional<bool> wavefront;
  /// GPU: whether a loop of short steps runs in one group, or on the host.
  std::optional<bool> resident, host;
  /// The time steps that run together, and the side of a tile of a loop nest.
  std::optional<unsigned> timeSteps, tile;
  /// A call's launch shape, which is only a wish.
  std::optional<unsigned> block;
  std::optional<bool> gridStride;
  /// Without this, a choice that no kernel takes is an error.
  bool isOptional = false;

  /// Takes, between commas or blanks, a skeleton's name, numbers such as
  /// `width=4`, and switches such as `split` or `nosplit`.
  static Overrides parse(std::string_view text);
  /// Says which number is out of range, if one is.
  std::optional<std::string> findProblem() const;
};

// What follows is decided once a kernel has its schedule and its last ops. An
// emitter only reads it, and the defaults are right in every call.

struct GridConfig {
  /// Of a GPU's indices, and of a vector of a CPU's.
  unsigned indexBits = 64;
  /// The divisors of its index arithmetic that are known to be positive.
  std::vector<Expr> positiveDivisors;
  /// CPU: the last vector starts early and repeats some elements, and so needs
  /// no mask.
  bool overlapsTail = false;
  /// CPU: the write-combining buffer takes whole rows, and not vectors.
  bool buffersRows = false;
  /// CPU: one unit may take so long that its loops must ask whether to stop.
  bool polls = false;
  /// Matrix: the lanes of the left factors, of the right ones and of the
  /// results are neighbours, and never pass the end of their axis.
  bool wholeLeft = false, wholeRight = false, wholeResults = false;
};

struct LoopConfig {
  /// Lanes run along its last index.
  bool lanes = false;
  /// It has one constant extent, and is written out.
  bool unrolled = false;
  /// It no longer runs in C order.
  bool reordered = false;
  /// For a part of a split loop: the iterations of a whole part, and of the
  /// loop.
  std::optional<Expr> partLength, wholeLength;

  /// Its float sums are too short to need compensation.
  bool plainSums = false;
  /// GPU: its last extent is a multiple of the width.
  bool wholeVectors = false;
  /// CPU: as for a grid.
  bool overlapsTail = false;
  /// CPU rows: the hardware would not foresee its loads.
  bool prefetches = false;
  /// CPU columns: the rows that it reads side by side.
  unsigned rowsAtOnce = 1;
};

struct AccessConfig {
  /// No other buffer that the kernel writes overlaps this one.
  bool noAlias = false;
  /// Nothing changes what this loads while the kernel runs.
  bool invariant = false;

  /// GPU: the address is a multiple of the element's size.
  bool aligned = false;
  /// GPU: what divides the address of a thread's first lane, less its constant:
  /// anywhere, and away from the borders.
  unsigned vectorAlignment = 1, interiorAlignment = 1;
  /// GPU: it goes through local memory.
  bool staged = false;

  /// CPU: a store that is non-temporal, or that goes through the
  /// write-combining buffer.
  bool streaming = false, buffered = false;
  /// CPU: a load that follows another of its stencil, and so needs no prefetch.
  bool trailing = false;
  /// CPU: it is transposed on the stack, in blocks of this many rows.
  unsigned transposedRows = 0;
  /// Both extents reach those of a block.
  bool wholeBlocks = false;
  /// Its runs share so few cache sets that a prefetch would be evicted unused.
  bool conflicts = false;
};

/// CPU: where a row's value waits on the stack for a later loop. The first op
/// with a number fills the slot, and the others read it.
struct CacheSlot {
  unsigned number = 0;
  unsigned bytes = 0;
};

} // namespace arrjit::kernel

#endif // ARRJIT_DIALECT_KERNEL_IR_SCHEDULE_H
