#include "Tiles.h"

#include "Core/Inserter.h"

#include "arrjit/Dialect/Array/IR/Array.h"

namespace arrjit::frontend {
namespace {

void writeLoop(Context &c, const Expr &count, bool isParallel,
               const IndexBody &body) {
  Expr counter = c.newVariable(floorDiv(count, 2));
  c.env.limit(counter, 0, count - 1);
  Steps steps(c.builder);
  steps.append([&] { body(counter); });
  c.builder.forSteps({counter, 0, count, isParallel}, 1, {}, steps, {});
}

} // namespace

void forEachIndex(Context &c, const Expr &count, const IndexBody &body) {
  c.builder.map({count}, {}, [&](const Scalars &) {
    body(Expr::index(0));
    return Scalars();
  });
}

void forEachStep(Context &c, const Expr &count, const IndexBody &body) {
  writeLoop(c, count, /*isParallel=*/false, body);
}

void forEachTile(Context &c, const Expr &count, const IndexBody &body) {
  writeLoop(c, count, /*isParallel=*/true, body);
}

Buffer allocateTile(Context &c, int64_t bytes, int64_t threads,
                    const std::string &reason) {
  Buffer tile = c.builder.alloc(bytes, /*zeroed=*/false, reason);
  Inserter at(c.builder, Inserter::Level::Program);
  unwrap(tile).getDefiningOp()->setDiscardableAttr(
      array::tileThreadsAttrName, at.getI64IntegerAttr(threads));
  return tile;
}

} // namespace arrjit::frontend
