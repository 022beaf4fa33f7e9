#include "Outlining.h"

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Array/IR/ProgramState.h"
#include "arrjit/Dialect/Kernel/Analysis/Accesses.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::kernel {
namespace {

/// The allocations of an outlined loop do not share memory by their lifetimes.
constexpr int64_t mostAllocatedBytes = int64_t{64} << 20;

/// Whether data can be put in its buffer once, before the loop.
bool staysConstant(InitializeOp initialize, WhileOp loop) {
  Value buffer = initialize.getBuffer();
  bool isWritten = false;
  forEachStepIn(loop, [&](Operation *step) {
    isWritten |= llvm::is_contained(buffersOf(step), std::pair(buffer, true));
  });
  return !isWritten && holdersOf(buffer).size() == 1;
}

std::optional<StringRef> findForeignStep(WhileOp loop) {
  std::optional<StringRef> reason;
  forEachStepIn(loop, [&](Operation *step) {
    auto initialize = dyn_cast<InitializeOp>(step);
    if (isa<LibraryCallOp>(step))
      reason = "it calls a routine of the library";
    else if (initialize && !staysConstant(initialize, loop))
      reason = "it changes an array that starts as a literal";
    else if (isa<GridOp>(step) && targetAt(loop).isGPU() && runsOnHost(step))
      reason = "it makes a host call";
    else if (auto inner = dyn_cast<WhileOp>(step); inner && inner.getHost())
      reason = "a loop inside it runs on the host";
  });
  return reason;
}

/// A GPU's kernel computes for itself what it has no parameter for. So it needs
/// them only for leaves, buffers, and operations that it lacks.
std::optional<StringRef> findLimitOfGPU(WhileOp loop, const Variables &own) {
  const TargetInfo &target = targetAt(loop);
  bool isComputable = true;
  std::unordered_set<Expr> values;
  DenseSet<Value> buffers;
  auto visit = [&](const Expr &part) {
    bool isLacking = !canComputeInKernel(part.kind(), target);
    if (own.occurIn(part))
      isComputable &= !isLacking;
    else if (!part.constant() && (isLacking || part.operands().empty()))
      values.insert(part);
  };
  // For its state, and for sharing its iterations out.
  size_t words = 12;
  loop->walk([&](Operation *op) {
    forEachValue(op, [&](const Expr &expr) { expr.walk(visit); });
    for (Value operand : op->getOperands())
      if (isa<BufferType>(operand.getType()))
        buffers.insert(operand);
    if (auto alloc = dyn_cast<AllocOp>(op))
      words += 2 * carriersOf(alloc, loop).size();
    if (op == closingAssign(loop))
      words += closingAssign(loop).getVariables().size();
    // Each divisor takes two.
    if (isa<GridOp, LoopOp>(op))
      words += 2 * (std::max<size_t>(Space::of(op).size(), 1) - 1);
  });
  if (!isComputable)
    return "it has an operation on Python numbers that only the host can do";
  words += 2 * llvm::count_if(buffers, [&](Value buffer) {
             // The loop's own numbers lie in the group.
             return !loop->isAncestor(buffer.getDefiningOp()) ||
                    spanOf(buffer).constant().value_or(INT64_MAX) > 16;
           });
  if (8 * (words + values.size()) > target.maxParameterBytes / 2)
    return "it would need too many parameters";
  return std::nullopt;
}

} // namespace

std::optional<StringRef> outline(WhileOp loop, ShapeEnvironment &env) {
  if (std::optional<StringRef> reason = findForeignStep(loop))
    return reason;
  Variables own(loop);
  if (targetAt(loop).isGPU())
    if (std::optional<StringRef> reason = findLimitOfGPU(loop, own))
      return reason;

  SmallVector<std::pair<AllocOp, Expr>> bounds;
  Expr total = 0;
  WalkResult walk = loop.walk([&](AllocOp alloc) {
    std::optional<Expr> bytes = alloc.getBytes();
    if (own.occurIn(*bytes))
      bytes = env.upperBound(*bytes, own.first);
    if (!bytes)
      return WalkResult::interrupt();
    bounds.emplace_back(alloc, max(*bytes, 0));
    total = total + min(bounds.back().second, 2 * mostAllocatedBytes) *
                        (1 + std::ssize(carriersOf(alloc, loop)));
    return WalkResult::advance();
  });
  if (walk.wasInterrupted())
    return "it needs a temporary whose size has no known bound";
  if (!env.guardEstimate(le(total, mostAllocatedBytes)))
    return "its temporaries may be too large to keep";

  for (auto &[alloc, bytes] : bounds) {
    if (alloc.getZeroed() && own.occurIn(alloc.getBytes()))
      alloc->setAttr(usedAttrName, alloc.getBytesAttr());
    alloc.setBytes(bytes);
  }
  loop.walk([&](InitializeOp initialize) {
    initialize.getBuffer().getDefiningOp()->moveBefore(loop);
    initialize->moveBefore(loop);
  });
  loop.setOutlined(true);
  return std::nullopt;
}

void remarkOn(WhileOp loop, const Twine &text) {
  if (isa<UnknownLoc>(loop.getLoc()))
    return;
  addRemark(loop->getParentOfType<ProgramOp>(),
            {text.str(), sourceLocation(loop.getLoc())});
}

} // namespace arrjit::kernel
