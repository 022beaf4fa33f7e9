// Time blocking for a CPU, in place and with no work repeated.
//
// Split tiling gives the threads their work. An axis is cut into bands, whose
// ends move inward by each sweep's lag, so that they need nothing from one
// another. A second phase fills the seams between them. A thread goes over its
// band in skewed tiles, which move back by the lag, and takes each through all
// the block's steps while it is in the core's own cache.

#include "Blocking.h"
#include "Dependences.h"
#include "arrjit/Dialect/Array/IR/ProgramState.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::stencil {
namespace {

/// What the tiles of a thread may keep in a core's own cache.
constexpr int64_t privateCacheBytes = 768 << 10;
/// The bytes of a tile, in all its arrays. A single run costs little to start,
/// and so can be short enough for the first-level cache.
constexpr int64_t tileBytes = 96 << 10, singleRunBytes = 32 << 10;
/// A tile's run along the dense axis, which is long enough to be prefetched.
constexpr int64_t runBytes = 4096;
constexpr int64_t shortestRun = 64;
/// The side of a tile along an axis that is neither the first nor dense.
constexpr int64_t middleSide = 16;
/// A shorter axis, such as one of components, is left whole.
constexpr int64_t shortestCut = 64;
/// Enough bands to even out threads that run at different speeds.
constexpr int64_t bandsPerProcessor = 2, fewestBands = 8;
/// A band is this many times as wide as its greatest lag, so that its seam
/// adds half to what is read.
constexpr int64_t lagsPerBand = 4;
/// A block's lag may reach this even if that leaves too few bands.
constexpr int64_t modestLag = 8;
/// Past the most steps, memory takes no time worth saving.
constexpr int64_t fewestSteps = 3, mostSteps = 64;
/// With more instructions for each byte, a step does not wait for memory.
constexpr int64_t mostWorkPerByte = 6;

/// How one axis is cut.
struct Cut {
  unsigned axis = 0;
  Skew skew;
  Expr extent;
  /// Of a tile. Nothing if one covers a band.
  std::optional<Expr> side;
  Expr narrowestBand = 1;
};

/// A cut while its loops are written.
struct Band {
  const Cut *cut = nullptr;
  /// No sweep of the block has a greater lag.
  Expr lag;
  Expr count = 1, width;
  /// Whether this phase is that of the seams, and the band's first point.
  Expr isSeam, start;
  /// The tile, from that start, before its sweep's lag is taken off.
  Expr from, to;

  /// Narrows a statement's range to a sweep's part of the tile.
  void clip(const Expr &ownLag, Expr &lower, Expr &upper) const {
    if (!count.is(1)) {
      lower = max(lower, start + select(isSeam, -ownLag, ownLag));
      upper = min(upper, start + select(isSeam, ownLag, width - ownLag));
    }
    if (cut->side) {
      lower = max(lower, start + from - ownLag);
      upper = min(upper, start + to - ownLag);
    }
  }
};

class SkewedTiles final : public Blocking {
public:
  SkewedTiles(Stencil given, ShapeEnvironment &env)
      : stencil(std::move(given)), env(env) {
    const TargetInfo &target =
        targetOf(stencil.loop->getParentOfType<ProgramOp>());
    enoughBands = std::max(fewestBands, bandsPerProcessor * target.processors);
    addSnapshots(stencil, env);
    sweeps = sweepsOf(stencil);
  }

  bool configure(const kernel::Overrides &overrides);

  Expr share(const Expr &count) const override {
    return stencil.period * floorDiv(max(count, 0), stencil.period);
  }
  ExprList write(NestBuilder &builder, const Expr &steps, const Clock &start,
                 ArrayRef<Value> homes) override;
  std::string describe() const override {
    return "the threads share its tiles, each of which takes several steps "
           "while it is in the cache";
  }

private:
  bool isDense(const Cut &cut) const {
    return cut.axis == stencil.order.back();
  }
  int64_t bytesOfPoint() const;
  Expr findCuts(bool mayBeShort);
  void chooseSizes(Expr section);
  bool gains();

  std::vector<Band> bandsFor(const Expr &periods);
  void writeBlock(NestBuilder &builder, std::vector<Band> bands,
                  const Expr &periods, const Clock &start);
  void writeTile(NestBuilder &builder, ArrayRef<Band> bands,
                 const Expr &periods, Clock clock);
  void writeSweep(NestBuilder &builder, const Sweep &sweep, const Box &box,
                  const Clock &clock);

  Stencil stencil;
  ShapeEnvironment &env;
  std::vector<Sweep> sweeps;
  /// The slowest axis is first.
  std::vector<Cut> cuts;
  int64_t enoughBands = 0;
  Expr periodsPerBlock;
  SmallVector<Value> memory;
};

int64_t SkewedTiles::bytesOfPoint() const {
  int64_t bytes = stencil.bytesOfCoefficients();
  for (const Field &field : stencil.fields)
    bytes += kernel::bytesOf(field.type);
  return bytes;
}

/// Gives the points in a section of the axes that stay whole.
Expr SkewedTiles::findCuts(bool mayBeShort) {
  std::vector<std::optional<Skew>> skews = skewsOf(sweeps, stencil.rank(), env);
  Expr section = 1;
  for (unsigned axis : stencil.order) {
    Expr extent = stencil.extent(axis, max);
    const std::optional<Skew> &skew = skews[axis];
    if (skew && (mayBeShort || env.guardEstimate(le(shortestCut, extent))))
      cuts.push_back({axis, *skew, extent});
    else
      section = section * extent;
  }
  return section;
}

/// Tiles follow one another along the first cut, so what stays in the cache is
/// a tile and as many sections behind it as the lag.
void SkewedTiles::chooseSizes(Expr section) {
  int64_t run = runBytes / kernel::bytesOf(stencil.fields.front().type);
  for (Cut &cut : llvm::drop_begin(cuts)) {
    int64_t side = isDense(cut) ? run : middleSide;
    bool isWhole = env.guardEstimate(le(cut.extent, side + side / 2));
    if (!isWhole)
      cut.side = side;
    cut.narrowestBand = side;
    section = section * (isWhole ? cut.extent : side);
  }
  Cut &first = cuts.front();
  Expr sectionBytes = section * bytesOfPoint();
  Expr side = max(
      1, floorDiv(section.is(1) ? singleRunBytes : tileBytes, sectionBytes));
  first.side = first.narrowestBand = side;
  Expr lag =
      min(floorDiv(privateCacheBytes, sectionBytes) - side,
          max(modestLag, floorDiv(first.extent, enoughBands * lagsPerBand)));
  periodsPerBlock = mostSteps / stencil.period;
  if (first.skew.perPeriod > 0)
    periodsPerBlock =
        min(periodsPerBlock, max(1, floorDiv(lag, first.skew.perPeriod)));
}

bool SkewedTiles::gains() {
  int64_t work = 0;
  for (const Statement &statement : stencil.statements)
    if (llvm::none_of(cuts, [&](const Cut &cut) {
          return statement.box.isFlat(cut.axis);
        }))
      work += statement.work + std::ssize(statement.uses);
  const Cut &first = cuts.front();
  Expr hasLongRuns = isDense(first) ? le(shortestRun, first.narrowestBand) : 1;
  return work <= mostWorkPerByte * bytesOfPoint() &&
         env.guardEstimate(both(
             hasLongRuns, le(fewestSteps, periodsPerBlock * stencil.period)));
}

bool SkewedTiles::configure(const kernel::Overrides &overrides) {
  Expr section = findCuts(isForced(overrides));
  if (cuts.empty())
    return false;
  chooseSizes(section);
  if (overrides.timeSteps)
    periodsPerBlock = ceilDiv(*overrides.timeSteps, stencil.period);
  if (overrides.tile)
    for (Cut &cut : cuts)
      cut.side = cut.narrowestBand = *overrides.tile;
  return isForced(overrides) || gains();
}

/// The bands reach a lag past each end of the axis, so no seam is needed there.
std::vector<Band> SkewedTiles::bandsFor(const Expr &periods) {
  std::vector<Band> bands;
  Expr wanted = enoughBands;
  for (const Cut &cut : cuts) {
    Band &band = bands.emplace_back(Band{&cut});
    band.lag =
        (periods - 1) * cut.skew.perPeriod + *llvm::max_element(cut.skew.lags);
    Expr length = cut.extent + 2 * band.lag;
    Expr count =
        min(wanted,
            floorDiv(length, max(cut.narrowestBand, lagsPerBand * band.lag)));
    if (env.guardEstimate(lt(1, count)))
      band.count = max(1, count);
    band.width = ceilDiv(length, band.count);
    wanted = floorDiv(wanted, band.count);
  }
  return bands;
}

ExprList SkewedTiles::write(NestBuilder &builder, const Expr &steps,
                            const Clock &start, ArrayRef<Value> homes) {
  memory.assign(homes.begin(), homes.end());
  memory.resize(stencil.fields.size());
  for (auto [field, buffer] : llvm::zip(stencil.fields, memory))
    if (!buffer)
      buffer = builder.allocate(
          field.bytes,
          field.buffer ? "it is stored into"
                       : "what it reads is overwritten before or while it is "
                         "used");

  // The blocks are about equally long.
  Expr total = floorDiv(steps, stencil.period);
  Expr blocks = ceilDiv(total, periodsPerBlock);
  Expr longest = ceilDiv(total, blocks);
  Expr block = builder.newCounter(blocks);
  Expr periods = min(longest, total - block * longest);
  Clock clock = start;
  ForOp loop = builder.open(block, blocks, longest * stencil.period, clock);
  writeBlock(builder, bandsFor(longest), periods, clock);

  // Each tile has had its own copy of the carried variables.
  Clock later = clock;
  if (!later.carried.empty()) {
    Expr count = periods * stencil.period;
    ForOp replay = builder.open(builder.newCounter(count), count, 1, later);
    builder.close(replay, later.next());
  }
  builder.close(loop, later);
  return clock.carried;
}

/// A phase has a bit for each axis with several bands, which is set for its
/// seams.
void SkewedTiles::writeBlock(NestBuilder &builder, std::vector<Band> bands,
                             const Expr &periods, const Clock &start) {
  SmallVector<ForOp> loops;
  // The kernels' schedules are chosen for a tile in the middle of a band.
  auto open = [&](const Expr &count, bool isTypicalFirst = false) {
    Expr counter =
        builder.newCounter(count, isTypicalFirst ? 0 : floorDiv(count, 2));
    loops.push_back(builder.open(counter, count));
    return counter;
  };
  int64_t phases = int64_t{1} << llvm::count_if(bands, [](const Band &band) {
                     return !band.count.is(1);
                   });
  Expr phase = open(phases, /*isTypicalFirst=*/true), tasks = 1;
  for (Band &band : bands) {
    if (!band.count.is(1))
      band.isSeam = Expr::get(ExprKind::And, {floorDiv(phase, phases /= 2), 1});
    tasks = tasks * (band.count - band.isSeam);
  }

  Expr task = open(tasks);
  loops.back().setParallel(true);
  // It is no loop of the program's, for `explain` to remark on.
  loops.back()->setLoc(builder.getUnknownLoc());
  for (Band &band : llvm::reverse(bands)) {
    Expr count = band.count - band.isSeam;
    Expr number = &band == bands.data() ? task : mod(task, count);
    band.start = (number + band.isSeam) * band.width - band.lag;
    task = floorDiv(task, count);
  }
  for (Band &band : llvm::reverse(bands)) {
    const std::optional<Expr> &most = band.cut->side;
    if (!most)
      continue;
    Expr length = select(band.isSeam, 2 * band.lag, band.width);
    Expr tiles = ceilDiv(length, *most), side = ceilDiv(length, tiles);
    band.from = open(tiles) * side;
    band.to = band.from + side;
  }
  writeTile(builder, bands, periods, start);
  for (ForOp loop : llvm::reverse(loops))
    builder.close(loop);
}

void SkewedTiles::writeTile(NestBuilder &builder, ArrayRef<Band> bands,
                            const Expr &periods, Clock clock) {
  Expr period = builder.newCounter(periods);
  ForOp loop = builder.open(period, periods, stencil.period, clock);
  int64_t step = 0;
  for (auto [number, sweep] : llvm::enumerate(sweeps)) {
    if (std::exchange(step, sweep.step) != sweep.step)
      clock = clock.next();
    Box box = sweep.statement->box;
    for (const Band &band : bands) {
      const Cut &cut = *band.cut;
      band.clip(period * cut.skew.perPeriod + cut.skew.lags[number],
                box.lower[cut.axis], box.upper[cut.axis]);
    }
    writeSweep(builder, sweep, box, clock);
  }
  builder.close(loop, clock.next());
}

/// `box` is the tile's part of the statement's own, and may be empty.
void SkewedTiles::writeSweep(NestBuilder &builder, const Sweep &sweep,
                             const Box &box, const Clock &clock) {
  const Statement &statement = *sweep.statement;
  ExprList shape, point(stencil.rank());
  Expr isInTile = 1;
  for (unsigned axis : stencil.order) {
    if (statement.box.isFlat(axis)) {
      point[axis] = statement.box.lower[axis];
      isInTile = both(isInTile, lt(0, box.extent(axis)));
    } else {
      point[axis] = box.lower[axis] + Expr::index(shape.size());
      shape.push_back(max(box.extent(axis), 0));
    }
  }
  OpBuilder::InsertionGuard guard(builder);
  if (!isInTile.is(1)) {
    auto branch = IfOp::create(builder, isInTile);
    builder.createBlock(&branch.getElseRegion());
    builder.createBlock(&branch.getThenRegion());
  }
  MapBuilder map(builder, statement.location, shape);
  SmallVector<Value> uses;
  for (const Use &use : statement.uses) {
    const Field &source = stencil.fields[use.field];
    uses.push_back(map.load(memory[sweep.memory[use.field]],
                            source.layout.offset.at(use.place).at(point),
                            source.type));
  }
  const Field &field = stencil.fields[statement.field];
  map.store(map.evaluate(statement, field.type, point, clock, uses),
            memory[sweep.memory[statement.field]],
            field.layout.offset.at(point));
  map.finish();
}

} // namespace

std::unique_ptr<Blocking> makeSkewedTiles(const Stencil &stencil,
                                          const kernel::Overrides &overrides,
                                          ShapeEnvironment &env) {
  auto tiles = std::make_unique<SkewedTiles>(stencil, env);
  return tiles->configure(overrides) ? std::move(tiles) : nullptr;
}

} // namespace arrjit::stencil
