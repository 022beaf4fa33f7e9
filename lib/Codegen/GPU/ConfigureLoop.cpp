// The choices for a GPU's outlined loop: its barriers, and where its
// allocations lie.

#include "GPU/OutlinedLoop.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Array/IR/Hints.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::codegen::gpu {
namespace {

/// The bytes of one allocation on a lone thread's stack, and of all.
constexpr int64_t largestOnStack = 256, mostOnStack = 2 << 10;
/// More local memory would leave room for fewer groups.
constexpr int64_t largestLocal = 2 << 10;

/// Puts a barrier before each step that depends on one since the last.
class BarrierPlacer {
public:
  explicit BarrierPlacer(ShapeEnvironment &env) : env(env) {}

  /// A buffer, and how it is used.
  using Use = std::pair<Value, unsigned>;
  using Uses = llvm::SmallSetVector<Use, 8>;

  /// Updates the uses that no barrier has followed yet.
  void visit(Operation *step, Uses &pending);

private:
  static constexpr unsigned writes = 1, byOneThread = 2;

  void visit(Region &region, Uses &pending) {
    for (Operation &step : region.front())
      visit(&step, pending);
  }
  bool conflict(const Use &a, const Use &b);

  ShapeEnvironment &env;
  /// What may be pending at the test of each loop.
  DenseMap<Operation *, Uses> atTests;
};

bool BarrierPlacer::conflict(const Use &a, const Use &b) {
  if (!((a.second | b.second) & writes) || (a.second & b.second & byOneThread))
    return false;
  // Two that are apart at each point may have changed places between them.
  auto moves = [](Value buffer) {
    return buffer.getDefiningOp<ReferenceOp>() || holdersOf(buffer).size() > 1;
  };
  return (moves(a.first) && moves(b.first)) ||
         overlapOf(a.first, b.first, env) != Overlap::None;
}

void BarrierPlacer::visit(Operation *step, Uses &pending) {
  if (auto branch = dyn_cast<IfOp>(step)) {
    Uses other = pending;
    visit(branch.getThenRegion(), pending);
    visit(branch.getElseRegion(), other);
    pending.set_union(other);
    return;
  }
  if (auto loop = dyn_cast<WhileOp>(step)) {
    atTests[step].set_union(pending);
    do {
      pending = atTests[step];
      visit(loop.getBodyRegion(), pending);
    } while (atTests[step].set_union(pending));
    pending = atTests[step];
    return;
  }
  auto grid = dyn_cast<kernel::GridOp>(step);
  bool isAlone = grid && grid.getIndices().empty() &&
                 scheduleOf(grid).skeleton != Skeleton::Row;
  Uses own;
  for (auto [buffer, isWritten] : kernel::buffersOf(step))
    own.insert(
        {buffer, (isWritten ? writes : 0) | (isAlone ? byOneThread : 0)});
  if (step->hasAttr(barrierAttrName) || llvm::any_of(own, [&](const Use &use) {
        return llvm::any_of(
            pending, [&](const Use &other) { return conflict(use, other); });
      })) {
    step->setAttr(barrierAttrName, UnitAttr::get(step->getContext()));
    pending.clear();
  }
  pending.set_union(own);
}

/// Whether a unit may be suspended while the allocation is in use.
bool outlastsLaunch(AllocOp alloc) {
  Operation *point = alloc;
  while (point && pointsIn(point) == 0)
    point = point->getNextNode();
  return point && llvm::any_of(alloc->getUsers(), [&](Operation *user) {
           return !alloc->getBlock()
                       ->findAncestorOpInBlock(*user)
                       ->isBeforeInBlock(point);
         });
}

} // namespace

void configureLoop(WhileOp loop, ShapeEnvironment &env) {
  bool isGroup = loop.getGroupSize() > 1;
  // Reductions may take the other half of local memory.
  int64_t room =
      isGroup ? kernel::targetAt(loop).localMemoryBytes / 4 : mostOnStack;
  loop.walk([&](AllocOp alloc) {
    // A loop that is made for its tile has nothing else in local memory.
    if (alloc->removeAttr(tileThreadsAttrName) && isGroup &&
        alloc->getParentOp() == loop) {
      int64_t all = kernel::targetAt(loop).localMemoryBytes;
      return putInKernel(alloc, device::Space::Local, all, all);
    }
    // Atomics and C functions take only global memory.
    if (!outlastsLaunch(alloc) &&
        llvm::all_of(alloc->getUsers(),
                     llvm::IsaPred<kernel::LoadOp, kernel::StoreOp, FetchOp>))
      putInKernel(alloc,
                  isGroup ? device::Space::Local : device::Space::Generic,
                  isGroup ? largestLocal : largestOnStack, room);
  });
  // What one launch leaves alone, the next statement may change.
  llvm::MapVector<Value, bool> separate = separateBuffers(loop, env);
  for (const kernel::Access &access : kernel::accessesIn(loop))
    configure(access, [&](kernel::AccessConfig &config) {
      config.invariant =
          separate.contains(access.buffer) && !separate.lookup(access.buffer);
    });
  loop.walk([&](FetchOp fetch) {
    int64_t bytes = fetch.getBytes();
    fetch.setAlignment(kernel::alignmentOf(fetch.getBuffer(), fetch.getOffset(),
                                           bytes, bytes, env));
  });
  if (BarrierPlacer::Uses pending; isGroup)
    BarrierPlacer(env).visit(loop, pending);
}

} // namespace arrjit::codegen::gpu
