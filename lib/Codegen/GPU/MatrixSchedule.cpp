#include "GPU/MatrixSchedule.h"

#include "Common/OutlinedLoop.h"
#include "GPU/MatrixTiles.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {
namespace {

/// A narrower product would mostly multiply padding.
constexpr int64_t minSide = 8;
/// A subgroup's part has a whole number of these on each side.
constexpr unsigned leastTileSide = 2 * fragmentRows;
/// Whole cache lines of steps, and half as many where the pieces of those would
/// take too many registers.
constexpr int64_t deepBytes = 4 * sliceBytes, shallowBytes = 2 * sliceBytes;
/// Small tiles take more stages, up to this much, to keep memory busy.
constexpr int64_t bytesInFlight = 48 << 10;
constexpr int64_t leastCopyStages = 3, mostStages = 6;
/// Small tiles of float64 are nearly as fast as large ones, and leave fewer
/// processors idle at the end unless each has this many.
constexpr int64_t manyWaves = 12;

struct Tiling {
  unsigned rows, columns, subgroups;
};

/// `size` is the schedule's width. The largest has a processor to itself.
Tiling tilingOf(const MatrixShape &instruction, unsigned size) {
  static constexpr Tiling singles[] = {
      {64, 64, 4}, {128, 128, 4}, {128, 256, 8}};
  static constexpr Tiling doubles[] = {
      {64, 64, 4}, {64, 128, 4}, {128, 128, 8}};
  Tiling tiling =
      (instruction.dtype == "float64" ? doubles : singles)[llvm::Log2_32(size)];
  if (readsLocalMemory(instruction))
    tiling.subgroups = tiling.rows / leastTileSide;
  return tiling;
}
constexpr unsigned largestSize = 4;

/// NumPy's name for the narrowest type that holds a factor.
StringRef dtypeOf(Value factor) {
  auto widening = factor.getDefiningOp<arith::ExtFOp>();
  Type type = widening && factor.getType().isF32() ? widening.getIn().getType()
                                                   : factor.getType();
  return type.isF16()    ? "float16"
         : type.isBF16() ? "bfloat16"
         : type.isF32()  ? "float32"
                         : "float64";
}

std::optional<unsigned> findInstruction(const Candidate &c,
                                        const Contraction &contraction) {
  if (!contraction.isPlainProduct() ||
      c.target.subgroupSize != matrixSubgroupSize)
    return std::nullopt;
  const Contraction::Reduction &reduction = contraction.reductions.front();
  StringRef dtype = dtypeOf(reduction.left.factors.front());
  if (dtype != dtypeOf(reduction.right.factors.front()))
    dtype = "float32";
  if (dtype == "float32" &&
      !array::optionsOf(c.grid->getParentOfType<array::ProgramOp>()).fastmath)
    return std::nullopt;
  for (auto [number, shape] : llvm::enumerate(c.target.matrixShapes))
    if (shape.dtype == dtype)
      return number;
  return std::nullopt;
}

/// The bytes that each asynchronous copy of a side's factors can take, or 0 if
/// they must be computed. TF32 factors are rounded on their way.
int64_t copyBytesOf(const Contraction::Side &side, const SideLanes &lanes,
                    const Packing &packing, const TargetInfo &target,
                    ShapeEnvironment &env) {
  int64_t element = packing.elementBytes;
  auto load = narrowFactor(side, element).getDefiningOp<LoadOp>();
  if (!target.hasAsyncCopies || element == 4 || !load ||
      !llvm::all_of(side.ops,
                    [](Operation *op) { return wouldOpBeTriviallyDead(op); }))
    return 0;
  Access access = *Access::of(load);
  if (access.swapped || !access.positions.empty() ||
      spaceOf(access.buffer, target) != device::Space::Global)
    return 0;
  const Expr &lane = lanes.space.indices.back();
  for (int64_t bytes = stepOf(access, lane) == element ? accessBytes : element;
       bytes >= packing.wordBytes; bytes /= 2) {
    int64_t width = bytes / element;
    if (isMultiple(lanes.space.extents.back(), width, env) &&
        alignmentOf(access.buffer, access.offset.replace(lane, lane * width),
                    element, bytes, env) == bytes)
      return bytes;
  }
  return 0;
}

Expr countTiles(const ContractionFeatures &features, int64_t rows,
                int64_t columns) {
  return features.batches * ceilDiv(features.rows, rows) *
         ceilDiv(features.columns, columns);
}

/// The largest tile that is mostly filled, and leaves no processor idle.
unsigned chooseSize(Candidate &c, const ContractionFeatures &features,
                    const MatrixShape &instruction) {
  bool isDouble = instruction.dtype == "float64";
  unsigned size = isDouble || c.target.dynamicLocalBytes == 0 ? 2 : largestSize;
  for (; size > 1; size /= 2) {
    auto [rows, columns, subgroups] = tilingOf(instruction, size);
    Expr isFilled =
        both(lt(rows / 2, features.rows), lt(columns / 2, features.columns));
    // The largest leaves its processor idle at each tile's ends.
    if (size == largestSize)
      isFilled = both(isFilled, le(4 * minPartLength, features.depth));
    Expr parts = isDouble || size == largestSize
                     ? 1
                     : max(1, floorDiv(features.depth, 4 * minPartLength));
    int64_t enough = int64_t{c.target.processors} * (isDouble ? manyWaves : 1);
    if (c.env.guardEstimate(both(
            isFilled, le(enough, countTiles(features, rows, columns) * parts))))
      break;
  }
  return size;
}

/// Narrows the smallest tile for a product of few rows, or of few columns.
Tiling fitted(Tiling tiling, Candidate &c,
              const ContractionFeatures &features) {
  auto narrow = [&](unsigned &side, const Expr &extent) {
    if (!c.env.hasSample() || !c.env.guardEstimate(le(extent, leastTileSide)))
      return false;
    side = leastTileSide;
    return true;
  };
  if (!narrow(tiling.columns, features.columns))
    narrow(tiling.rows, features.rows);
  return tiling;
}

/// Gives the schedule its steps and stages, and says whether they fit. Neither
/// changes the order of a sum, so they may depend on alignment.
bool choosePipeline(Schedule &schedule, Candidate &c,
                    const Contraction &contraction, const Packing &packing) {
  const Contraction::Reduction &reduction = contraction.reductions.front();
  auto copyBytes = [&](const Contraction::Side &side, const Space &own) {
    return copyBytesOf(side, {side, own, Space::of(reduction.loop)}, packing,
                       c.target, c.env);
  };
  int64_t left = copyBytes(reduction.left, contraction.rows),
          right = copyBytes(reduction.right, contraction.columns);
  // Two groups share a processor, which keeps a little for each.
  int64_t room =
      std::max(c.target.localMemoryBytes,
               c.target.dynamicLocalBytes /
                   (schedule.width == largestSize ? 1 : 2) / 4096 * 4096);
  int64_t lines = schedule.tileRows + schedule.tileColumns;
  int64_t least = left > 0 || right > 0 ? leastCopyStages : 2;
  if (schedule.width == largestSize)
    least = std::max(least, leastCopyStages + 1);
  bool isDeep =
      readsLocalMemory(c.target.matrixShapes[schedule.instruction]) ||
      ((schedule.width == 1 || std::min(left, right) == accessBytes) &&
       std::min(least, leastCopyStages) * lines * deepBytes <= room);
  int64_t lineBytes = isDeep ? deepBytes : shallowBytes,
          stageBytes = lines * lineBytes;
  int64_t wanted =
      left > 0 && right > 0
          ? std::clamp(bytesInFlight / stageBytes, least, mostStages)
          : least;
  schedule.steps = lineBytes / packing.elementBytes;
  schedule.stages = std::min(wanted, room / stageBytes);
  return schedule.stages >= 2;
}

std::optional<Schedule> chooseSchedule(Candidate &c,
                                       const Contraction &contraction,
                                       const ContractionFeatures &features) {
  std::optional<unsigned> instruction = findInstruction(c, contraction);
  // The steps of all the loop's indices may be counted in 32 bits.
  if (!instruction ||
      (features.hasNestedLoop && !c.env.guard(lt(features.depth, 1 << 30))))
    return std::nullopt;
  ArrayRef<MatrixShape> shapes = c.target.matrixShapes;
  const MatrixShape &plain = shapes[*instruction];
  const auto *background = llvm::find_if(shapes, [&](const MatrixShape &shape) {
    return shape.dtype == plain.dtype && readsLocalMemory(shape);
  });
  Packing packing(plain);
  for (unsigned size = c.overrides.width
                           ? std::min(*c.overrides.width, largestSize)
                           : chooseSize(c, features, plain);
       size > 0; size /= 2) {
    const MatrixShape &shape =
        size > 1 && background != shapes.end() ? *background : plain;
    Tiling tiling = tilingOf(shape, size);
    if (size == 1)
      tiling = fitted(tiling, c, features);
    unsigned groups = size == largestSize ? 1 : size == 2 ? 2 : 3;
    Schedule schedule{
        .skeleton = Skeleton::Matrix,
        .width = size,
        .groupSize = matrixSubgroupSize * tiling.subgroups,
        // With more, the sums would not fit in the registers.
        .minBlocks = std::min(minBlocksFor(c, groups), size == 1 ? 32 : groups),
        .instruction = static_cast<unsigned>(&shape - shapes.data()),
        .tileRows = tiling.rows,
        .tileColumns = tiling.columns};
    if (schedule.groupSize <= c.target.maxGroupSize &&
        choosePipeline(schedule, c, contraction, packing))
      return schedule;
  }
  return std::nullopt;
}

std::pair<Expr, Expr> chooseParts(const Candidate &c,
                                  const ContractionFeatures &features,
                                  const Schedule &schedule) {
  return partsOfProduct(
      c, features.depth,
      countTiles(features, schedule.tileRows, schedule.tileColumns));
}

} // namespace

std::optional<Match> matchMatrix(Candidate &c) {
  if (c.target.matrixShapes.empty())
    return std::nullopt;
  return matchContraction(
      c, {Skeleton::Matrix, minSide, minTriangle, chooseSchedule, chooseParts});
}

void configureMatrix(Configurator &c) {
  configureScalars(c);
  Contraction contraction = Contraction::of(c.grid).value();
  const Contraction::Reduction &reduction = contraction.reductions.front();
  Packing packing(c.target.matrixShapes[c.schedule.instruction]);
  auto configureLanes = [&](ArrayRef<Operation *> ops, const Space &space,
                            unsigned width) {
    if (!isMultiple(space.extents.back(), width, c.env))
      return false;
    for (Operation *op : ops)
      for (const Access &access : accessesIn(op))
        if (access.offset.uses(space.indices.back()))
          configureVector(c, access, space.indices.back(), width);
    return true;
  };
  auto configureSide = [&](const Contraction::Side &side, const Space &own) {
    SideLanes lanes(side, own, Space::of(reduction.loop));
    // What stands before the loop may be loaded with lanes of several widths.
    auto isInLoop = [&](Operation *op) { return op->getParentOp() != c.grid; };
    Operation *source =
        narrowFactor(side, packing.elementBytes).getDefiningOp();
    int64_t bytes = isInLoop(source)
                        ? copyBytesOf(side, lanes, packing, c.target, c.env)
                        : 0;
    if (bytes == 0)
      return configureLanes(llvm::filter_to_vector(side.ops, isInLoop),
                            lanes.space, packing.lanes());
    configure(*Access::of(source), [&](AccessConfig &config) {
      config.staged = true;
      config.vectorAlignment = bytes;
    });
    return true;
  };
  SmallVector<Operation *> epilogue;
  for (Operation *op = reduction.loop; (op = op->getNextNode());)
    epilogue.push_back(op);
  configure(c.grid, [&](GridConfig &config) {
    config.wholeLeft = configureSide(reduction.left, contraction.rows);
    config.wholeRight = configureSide(reduction.right, contraction.columns);
    config.wholeResults =
        configureLanes(epilogue, contraction.columns, packing.run());
  });
}

} // namespace arrjit::codegen::gpu
