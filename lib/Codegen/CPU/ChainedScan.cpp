#include "CPU/ChainedScan.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::cpu {
namespace {

/// The wait is for another thread's reduction, which is nearly done unless that
/// thread has lost its processor.
constexpr int64_t spinsBeforeYielding = 2000;

} // namespace

Values ChainedScan::placesIn(Value node, ValueRange state) {
  Values places;
  int64_t offset = markBytes;
  for (Value value : state) {
    places.push_back(
        builder.offsetBy(node, builder.integer(offset, builder.getI64Type())));
    offset += bytesOf(value.getType());
  }
  return places;
}

Values ChainedScan::await(Value node, ValueRange like) {
  auto isUnwritten = [&](ValueRange spins) {
    Value mark = device::LoadOp::create(builder, builder.getI32Type(), node,
                                        markBytes, device::AccessKind::Ordered);
    return Values{builder.equal(mark, 0), spins.front()};
  };
  Value most = builder.integer(spinsBeforeYielding, builder.getI64Type());
  builder.loopWhile(most, isUnwritten, [&](ValueRange spins) {
    builder.when(builder.equal(spins.front(), 0),
                 [&] { device::YieldOp::create(builder); });
    return Values{builder.max(builder.sub(spins.front(), 1), 0)};
  });
  Values state;
  for (auto [value, place] : llvm::zip(like, placesIn(node, like)))
    state.push_back(builder.load(value.getType(), place, 1));
  return state;
}

void ChainedScan::publish(Value node, ValueRange state) {
  for (auto [value, place] : llvm::zip(state, placesIn(node, state)))
    builder.store(value, place, 1);
  device::StoreOp::create(builder, builder.integer(1, builder.getI32Type()),
                          node, markBytes, device::AccessKind::Ordered);
}

Values ChainedScan::emit(Value point, Value isFirst, Value isLast) {
  Reductions reductions(
      vectorizer, Accumulator(vectorizer, op.getCombiner(), op.getIdentities(),
                              /*inOrder=*/true, Compensation::Scan, 1));
  reductions.when(builder.negate(isFirst), [&] {
    reductions.setState(await(nodeAt(point), reductions.state()));
  });
  Values results = reductions.reduction().value();
  reductions.reduction().add(llvm::map_to_vector(
      op.getInputs(), [&](Value input) { return vectorizer.lookup(input); }));
  reductions.endBlock();
  builder.when(builder.negate(isLast), [&] {
    publish(nodeAt(builder.add(point, 1)), reductions.state());
  });
  llvm::append_range(results, reductions.reduction().value());
  return results;
}

} // namespace arrjit::codegen::cpu
