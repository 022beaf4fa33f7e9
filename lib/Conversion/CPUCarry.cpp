// How the parts of a long scan pass their totals on, within one CPU launch.
// Each is folded from memory, and then scanned while it is still in the cache.

#include "CPUKernel.h"

using namespace mlir;

namespace arrjit::lowering {
namespace {

/// The wait is for another thread's fold, which is nearly done unless that
/// thread has lost its processor.
constexpr int64_t spinsBeforeYielding = 2000;

/// Node k is a mark that it has been written, and then the fold before point k.
/// The first point needs none, and its place counts the points drawn.
class Chain {
public:
  Chain(Body &body, kernel::CarryOp op)
      : body(body), code(body.code), op(op),
        nodes(body.function.pointerTo(op.getBuffer())) {}

  /// Whichever units a thread was given, it takes the next point. Then it waits
  /// only for threads that are at work.
  Value drawPoint() {
    return LLVM::AtomicRMWOp::create(code, LLVM::AtomicBinOp::add, nodes,
                                     code.integer(1, code.getI64Type()),
                                     LLVM::AtomicOrdering::monotonic);
  }

  /// Gives the op's results at that point.
  Values emit(Value point, Value isFirst, Value isLast);

private:
  Value nodeAt(Value point) {
    return code.offsetBy(
        nodes, code.mul(point, carryBytes(op.getInputs().getTypes())));
  }
  Values await(Value node, ValueRange like);
  void publish(Value node, ValueRange state);
  Values placesIn(Value node, ValueRange state);

  static constexpr unsigned markBytes = 4;

  Body &body;
  Code &code;
  kernel::CarryOp op;
  Value nodes;
};

Values Chain::placesIn(Value node, ValueRange state) {
  Values places;
  int64_t offset = markBytes;
  for (Value value : state) {
    places.push_back(
        code.offsetBy(node, code.integer(offset, code.getI64Type())));
    offset += kernel::bytesOf(value.getType());
  }
  return places;
}

Values Chain::await(Value node, ValueRange like) {
  auto isUnwritten = [&](ValueRange spins) {
    auto mark = LLVM::LoadOp::create(code, code.getI32Type(), node, markBytes);
    mark.setOrdering(LLVM::AtomicOrdering::acquire);
    return Values{code.equal(mark, 0), spins.front()};
  };
  Value most = code.integer(spinsBeforeYielding, code.getI64Type());
  code.loopWhile(most, isUnwritten, [&](ValueRange spins) {
    code.when(code.equal(spins.front(), 0),
              [&] { code.call("arrjit_yield", nullptr, {}, /*pure=*/false); });
    return Values{code.max(code.sub(spins.front(), 1), 0)};
  });
  Values state;
  for (auto [value, place] : llvm::zip(like, placesIn(node, like)))
    state.push_back(code.load(value.getType(), place, 1));
  return state;
}

void Chain::publish(Value node, ValueRange state) {
  for (auto [value, place] : llvm::zip(state, placesIn(node, state)))
    code.store(value, place, 1);
  LLVM::StoreOp::create(code, code.integer(1, code.getI32Type()), node,
                        markBytes)
      .setOrdering(LLVM::AtomicOrdering::release);
}

Values Chain::emit(Value point, Value isFirst, Value isLast) {
  Folds folds(body, Accumulator(body, op.getCombiner(), op.getIdentities(),
                                /*inOrder=*/true, Compensation::Scan, 1));
  folds.when(code.negate(isFirst),
             [&] { folds.setState(await(nodeAt(point), folds.state())); });
  Values results = folds.reduction().value();
  folds.reduction().add(llvm::map_to_vector(
      op.getInputs(), [&](Value input) { return body.lookup(input); }));
  folds.endBlock();
  code.when(code.negate(isLast),
            [&] { publish(nodeAt(code.add(point, 1)), folds.state()); });
  llvm::append_range(results, folds.reduction().value());
  return results;
}

} // namespace

Expr CPUKernel::emitCarriedRows(kernel::CarryOp carry) {
  Block &block = *grid.getBody();
  Chain chain(body, carry);
  const Expr &part = space.indices.back();
  auto runPoint = [&](Value) {
    Value point = chain.drawPoint();
    Frame frame = atPoint(function, {}, space, point);
    auto isZero = [&](const Expr &expr) {
      return code.equal(function.index(expr, frame), 0);
    };
    body.emitRange(block.begin(), carry->getIterator(), frame);
    body.supply(carry, chain.emit(point, isZero(part),
                                  isZero(space.extents.back() - 1 - part)));
    body.emitRange(carry->getIterator(), block.end(), frame);
  };
  return forEachUnit({}, product(space.extents),
                     [&](const Frame &, Value first, Value last) {
                       code.loop(first, last, 1, runPoint);
                     });
}

} // namespace arrjit::lowering
