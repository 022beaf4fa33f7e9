#include "Blocking.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Array/Transforms/Passes.h"
#include "arrjit/Dialect/Array/Transforms/Rewrites.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::stencil {
namespace {

/// Fewer would not repay a longer compilation, or the copy of a field.
constexpr int64_t fewestSteps = 8;

/// The memory that a field has in the first step.
Value initialBuffer(ForOp loop, const Field &field) {
  for (auto [reference, first] :
       llvm::zip(loop.getReferences(), loop.getInitialBuffers()))
    if (reference == field.buffer)
      return first;
  return field.buffer;
}

Value copyOf(Value buffer, const Field &field, NestBuilder &builder) {
  const auto &[shape, offset] = field.layout;
  Value copy = builder.allocate(field.bytes, "a loop or a branch carries it");
  WriteOp::create(builder,
                  ReadOp::create(builder, ArrayType::get(field.type, shape),
                                 buffer, offset),
                  copy, offset);
  return copy;
}

/// Puts the blocked steps before the loop, which then goes on from there.
void block(const Stencil &stencil, Blocking &blocking, ShapeEnvironment &env) {
  ForOp loop = stencil.loop;
  NestBuilder builder(loop, env);
  Expr steps = blocking.share(loop.getUpper() - loop.getLower() -
                              int64_t{stencil.keepsLastStep});
  Expr isTaken = lt(0, steps);
  Clock start{loop, loop.getLower()};
  ExprList variables;
  for (auto [variable, first] :
       llvm::zip(loop.getVariables(), loop.getInitialValues())) {
    start.carried.push_back(first == variable ? 0 : first);
    variables.push_back(builder.newVariable(start.carried.back()));
  }

  // A private field may start as an array that must not change, so the blocked
  // steps work on a copy.
  SmallVector<Value> homes, references, originals, copies;
  for (const Field &field : stencil.fields) {
    homes.push_back(field.isFresh ? Value() : initialBuffer(loop, field));
    if (!field.isPrivate || field.isFresh)
      continue;
    originals.push_back(homes.back());
    references.push_back(
        ReferenceOp::create(builder, max(spanOf(homes.back()), field.bytes),
                            negate(isTaken) * addressOf(homes.back())));
    for (auto [reference, first] :
         llvm::zip(loop.getReferences(), loop.getInitialBuffersMutable()))
      if (reference == field.buffer)
        first.set(references.back());
  }

  auto branch = IfOp::create(builder, isTaken);
  auto join = [&](const ExprList &values, ValueRange buffers) {
    if (!variables.empty() || !references.empty())
      AssignOp::create(builder, ArrayRef(variables), ArrayRef(values),
                       references, buffers);
  };
  builder.createBlock(&branch.getThenRegion());
  for (auto [field, home] : llvm::zip(stencil.fields, homes))
    if (field.isPrivate && !field.isFresh)
      copies.push_back(home = copyOf(home, field, builder));
  join(blocking.write(builder, steps, start, homes), copies);
  builder.createBlock(&branch.getElseRegion());
  join(start.carried, originals);

  loop.setLower(loop.getLower() + steps);
  loop.setInitialValues(variables);
}

bool tryToBlock(ForOp loop, ProgramOp program, ShapeEnvironment &env) {
  const TargetInfo &target = targetOf(program);
  const kernel::Overrides &overrides = overridesOf(program);
  std::optional<Expr> bytes = bytesSweptBy(loop);
  // A GPU's cache is not in its table, and may be a little larger.
  int64_t cacheBytes = int64_t{target.cacheBytes} * (target.isGPU() ? 2 : 1);
  if (!bytes || !env.hasSample() ||
      (!isForced(overrides) &&
       !isLikely(loop->getParentOfType<ProgramOp>(), env,
                 both(lt(cacheBytes, *bytes),
                      le(fewestSteps, loop.getUpper() - loop.getLower())))))
    return false;
  std::optional<Stencil> stencil = analyze(loop, env);
  if (!stencil)
    return false;
  std::unique_ptr<Blocking> blocking =
      (target.isGPU() ? makeFusedSteps : makeSkewedTiles)(*stencil, overrides,
                                                          env);
  if (!blocking)
    return false;
  block(*stencil, *blocking, env);
  addRemark(program, {"this loop is blocked in time: " + blocking->describe(),
                      kernel::sourceLocation(loop.getLoc())});
  return true;
}

} // namespace
} // namespace arrjit::stencil

namespace arrjit::array {

#define GEN_PASS_DEF_BLOCKTIME
#include "arrjit/Dialect/Array/Transforms/Passes.h.inc"

namespace {

struct BlockTime : impl::BlockTimeBase<BlockTime> {
  void run(ProgramOp program, ShapeEnvironment &env) override {
    std::optional<unsigned> forced = overridesOf(program).timeSteps;
    if (forced == 1)
      return;
    SmallVector<ForOp> loops;
    program.walk<WalkOrder::PreOrder>([&](Operation *op) {
      auto loop = dyn_cast<ForOp>(op);
      // Each iteration of a parallel loop is left to one thread or group.
      if (loop ? loop.getParallel() : !isa<ProgramOp, WhileOp, IfOp>(op))
        return WalkResult::skip();
      if (loop)
        loops.push_back(loop);
      return WalkResult::advance();
    });
    bool isTaken = false;
    for (ForOp loop : loops)
      isTaken |= stencil::tryToBlock(loop, program, env);
    if (forced && !isTaken)
      refuseOverride(program, "loop", "time_steps=" + std::to_string(*forced));
  }
};

} // namespace
} // namespace arrjit::array
