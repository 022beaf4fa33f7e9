// How a kernel's index space is laid over vectors and threads. Choosing is a
// function of a Profile, the target and the facts, and involves no IR.

#ifndef ARRJIT_SCHEDULE_SCHEDULE_H
#define ARRJIT_SCHEDULE_SCHEDULE_H

#include "arrjit/Support/TargetInfo.h"
#include "arrjit/Symbolic/ShapeEnvironment.h"

namespace arrjit {

enum class Skeleton : uint8_t {
  /// Lanes run along the grid's last axis. Each runs any loop on its own.
  Map,
  /// GPU: a map whose threads take elements far apart, one access each. It
  /// needs no alignment and suits any shape.
  Spread,
  /// GPU: a map whose threads each take a few rows of one column, which share
  /// most of a stencil's loads.
  Strips,
  /// A map that first transposes tiles of the inputs that lie the other way.
  Tiled,
  /// Lanes, and a GPU's threads, share the loops of one point of the grid.
  Row,
  /// CPU: a map that keeps a strip of accumulators in cache, so that its loop
  /// reads memory in order.
  Column,
  /// One lane of one thread runs everything, in order.
  Serial,
  /// Tiles of a matrix product, whose factors are copied and reused.
  Product,
  /// GPU: a map whose threads each take short rows, which the group copies
  /// through local memory.
  Staged,
};

struct Schedule {
  Skeleton skeleton = Skeleton::Map;
  /// The elements that a thread handles at once.
  unsigned width = 1;
  /// GPU rows: the threads to a row.
  unsigned threads = 1;
  /// The unrolled steps that a thread takes.
  unsigned steps = 1;
  /// GPU rows: neighbouring threads take this many rows, which lie side by side
  /// in memory, so the threads of one row are that far apart.
  unsigned abreast = 1;
  /// GPU rows: those steps cover the row, so it can stay in registers.
  bool held = false;
  /// CPU: stores bypass the cache.
  bool streaming = false;
  /// CPU: the same for short rows, which are first joined on the stack.
  bool buffered = false;
  /// GPU rows: if held, only the last step can pass the row's end. If not, the
  /// row is long enough for rounds of steps that cannot.
  bool full = false;
  /// GPU: the threads in a group, or 0 for the skeleton's own choice.
  unsigned block = 0;
  /// GPU: any number of groups will do, since each loops over its share.
  bool strided = false;
  /// PTX: registers are shared out for this many groups to a multiprocessor, or
  /// as the driver sees fit for 0.
  unsigned resident = 0;
  /// GPU spread: a group adds up its updates in local memory first.
  bool binned = false;

  /// Such as "row width=4 threads=64 steps=4 held".
  std::string str() const;
  static Schedule parse(std::string_view text);
};

/// What a user or a test insists on, wherever a kernel allows it.
struct Forced {
  std::optional<Skeleton> skeleton;
  std::optional<unsigned> width, threads, steps, abreast, block, resident;
  std::optional<bool> split, carry, streaming, buffered, strided, binned;

  /// Takes, between commas or blanks, a skeleton's name, numbers such as
  /// `width=4`, and switches such as `split` or `nosplit`.
  static Forced parse(std::string_view text);
};

/// What the choice depends on, for a kernel whose best axes have been put last.
struct Profile {
  struct Loop {
    /// The number of iterations; for a part of a split loop, of a whole part.
    Expr length;
    Expr laneExtent;
    bool reduces = false;
    bool scans = false;
    bool isPart = false;
    /// Of all the values that it scans.
    unsigned tupleBytes = 0;
  };

  std::vector<Expr> grid;
  std::vector<Loop> loops;
  /// The price of the loops' accesses with lanes along the grid, or the loops.
  int64_t costAlongGrid = 0;
  int64_t costAlongLoops = 0;
  /// Instructions for one element.
  int64_t work = 0;
  /// In bytes: the smallest step of any dense access, the widest access, and
  /// the widest value.
  unsigned narrowestStep = 4;
  unsigned widestAccess = 4;
  unsigned widestValue = 4;
  Expr storedBytes;
  /// Whether it stores into an argument just past where it loads from another,
  /// if only the last 12 bits of an address count.
  Expr storesJustAhead = 0;
  int64_t accesses = 0;
  /// Whether some access is not dense along the index nearest to it.
  bool gathers = false;
  /// Whether a CPU's math library gathers from a table for some function.
  bool looksUp = false;
  /// Whether it stores records of a size that is no power of two.
  bool storesOddRecords = false;
  /// Whether one array is loaded at several places for each point.
  bool isStencil = false;
  bool hasWhile = false;
  bool hasInnerLoop = false;
  bool hasUpdate = false;
  bool carries = false;
  /// Whether the target has no atomic form of some update.
  bool needsOrder = false;
  /// Whether its one update is a sum, into memory that nothing else touches.
  bool onlyAdds = false;
  /// Whether a load is dense along the grid's last axis but one, not the last.
  bool transposes = false;
  /// Whether a loop reads new memory at each step for each point of the grid.
  bool walksColumns = false;
  /// Whether that many lanes of the grid's last axis make whole wide accesses.
  std::function<bool(unsigned width)> isAligned;
  /// Whether the loops only fold the totals of parts, which are few.
  bool foldsParts = false;

  Expr longestLoop() const;
};

/// What the choice depends on, for a kernel that has the form of a product.
struct ProductProfile {
  Expr batches, rows, columns;
  /// The steps of its longest loop.
  Expr depth;
  bool hasNestedLoop = false;
  /// The most results of one loop.
  unsigned results = 0;
  /// In bytes: the widest result, the running results of one point, and the
  /// factors of one step.
  int64_t widestResult = 1;
  int64_t registerBytes = 0;
  int64_t factorBytes = 0;
};

/// What the choice depends on, for a kernel whose rows could be staged.
struct StagingProfile {
  /// Whether loops run along the rows, and not code for each element.
  bool loops = false;
  /// The elements of the longest row.
  int64_t length = 0;
  /// In bytes: the local memory for one point, and the longest row it stores.
  int64_t localBytes = 0;
  int64_t storedBytes = 0;
};

constexpr int64_t longestStagedRow = 64;

/// A GPU product's group is a square of threads.
constexpr int64_t productThreadsPerSide = 16;

/// How a long loop is cut, so that other threads can take the parts.
struct Split {
  /// The iterations in each part.
  Expr length;
  /// Part p takes iterations p, p + parts, and so on, in place of a run.
  bool interleaved = false;
  /// Part p takes the iterations whose last index is p, whatever `length` is.
  bool byLastIndex = false;
  /// The parts of a scan pass their totals on within one kernel.
  bool carried = false;
};

/// A GPU's group can hold columns of this length, and so read them once.
constexpr int64_t longestHeldColumn = 2048;

/// The threads to a part of a carried scan.
constexpr unsigned carryGroupSize = 256;

/// Float folds of fewer terms go left to right, as NumPy's do.
constexpr int64_t minTermsInAnyOrder = 8;

/// Shorter runs of elements would be mostly the lines at their ends, and cannot
/// be streamed as they are. They can be buffered, up to that many bytes.
constexpr int64_t streamingRun = 512, longestBuffered = 8 << 10;

/// The columns whose accumulators a Column kernel keeps at once.
constexpr int64_t columnStrip = 1024;

class Chooser {
public:
  Chooser(const TargetInfo &target, ShapeEnvironment &env, const Forced &forced)
      : target(target), env(env), forced(forced) {}

  bool isSerial(const Profile &profile) const;
  /// Whether a map's last axis should become a loop that each lane runs.
  bool loopsOverLastAxis(const Profile &profile);
  /// Whether lanes should run along the loops and not the grid.
  bool prefersRows(const Profile &profile);
  std::optional<Split> split(const Profile &profile, const Profile::Loop &loop,
                             bool rows);
  Schedule schedule(const Profile &profile, bool rows);
  /// Nothing if the general skeletons would do better.
  std::optional<Schedule> forProduct(const ProductProfile &profile);
  std::optional<Split> splitProduct(const ProductProfile &profile,
                                    const Schedule &schedule);
  /// Whether a GPU first folds the runs of a loop's last index onto each other.
  bool foldsRunsAsColumns(const Expr &run, const Expr &length,
                          const Expr &points) const;
  /// A map for a stencil whose rows are aligned, if `steps` of them should be
  /// written out for each thread.
  std::optional<Schedule> forPatches(const Profile &profile);
  /// The longest row that the kernel should try to stage, or 0.
  int64_t longestToStage(const Profile &profile);
  std::optional<Schedule> forStaging(const StagingProfile &profile) const;

private:
  Schedule forCPU(const Profile &profile, bool rows);
  unsigned widthForCPU(const Profile &profile, const Schedule &chosen);
  bool mayBypassCache(const Profile &profile, Skeleton skeleton);
  void chooseStores(const Profile &profile, Schedule &schedule);
  bool hasShortRows(const Profile &profile);
  Schedule forGPUMap(const Profile &profile);
  Schedule forGPURows(const Profile &profile);
  unsigned rowWidth(const Profile &profile);
  bool wantsRowsAbreast(const Profile &profile);
  Schedule forRowsAbreast(const Profile &profile);
  unsigned blockOfTeams(unsigned threads) const;
  unsigned residentGroups(unsigned preferred) const;
  void fitSteps(const Profile &profile, Schedule &schedule);
  /// Also gives what makes a shortage of work.
  std::pair<Expr, Split> splitForGPU(const Profile &profile,
                                     const Profile::Loop &loop,
                                     bool rows) const;
  std::optional<Split> carriedSplit(const Profile::Loop &loop) const;
  bool wantsStrips(const Profile &profile, unsigned height);
  bool wantsTiles(const Profile &profile);
  bool wants(Skeleton skeleton, bool byDefault) const;

  const TargetInfo &target;
  ShapeEnvironment &env;
  const Forced &forced;
};

} // namespace arrjit

#endif // ARRJIT_SCHEDULE_SCHEDULE_H
