#include "GPU/Emitter.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {
namespace {

/// What divides the address of a thread's first lane, less its constant.
unsigned vectorAlignmentOf(const Access &access, const Expr &lane,
                           unsigned width, Configurator &c) {
  if (!isDenseStep(stepOf(access, lane).value_or(0), access.bytes()))
    return 1;
  Expr origin = access.offset - constantPart(access.offset);
  return alignmentOf(access.buffer, origin.replace(lane, lane * width),
                     access.bytes(), accessBytes, c.env);
}

} // namespace

void configureAccesses(Configurator &c, const std::optional<Expr> &gridLane) {
  c.narrowIndices();
  ExprList borders = bordersIn(c.grid, c.grid.getIndices().vec());
  for (const Access &access : accessesIn(c.grid)) {
    std::optional<Expr> lane = Configurator::laneAt(access.op, gridLane);
    int64_t bytes = access.bytes();
    configure(access, [&](AccessConfig &config) {
      if (lane && c.schedule.width > 1) {
        Access interior = access;
        interior.offset = assuming(access.offset, borders);
        config.vectorAlignment =
            vectorAlignmentOf(access, *lane, c.schedule.width, c);
        config.interiorAlignment =
            vectorAlignmentOf(interior, *lane, c.schedule.width, c);
      }
      config.aligned = (config.vectorAlignment >= bytes &&
                        constantPart(access.offset) % bytes == 0) ||
                       alignmentOf(access.buffer, access.offset, bytes, bytes,
                                   c.env) == bytes;
    });
  }
}

void configureScalars(Configurator &c) { configureAccesses(c, std::nullopt); }

void configureVector(Configurator &c, const Access &access, const Expr &lane,
                     unsigned width) {
  configure(access, [&](AccessConfig &config) {
    config.vectorAlignment = vectorAlignmentOf(access, lane, width, c);
  });
}

Value Emitter::isOutside(const LaneContext &context) {
  Expr inside = 1;
  for (const Expr &border : borders)
    inside = both(inside, border);
  return builder.any(builder.equal(function.index(inside, context), 0));
}

void Emitter::emitInterior(LaneContext context) {
  context.assumed = borders;
  vectorizer.emit(*grid.getBody(), context);
}

void Emitter::emitPoints(const LaneContext &context) {
  builder.ifElse(
      isOutside(context),
      [&] { return vectorizer.emit(*grid.getBody(), context); },
      [&] {
        emitInterior(context);
        return Values();
      });
}

} // namespace arrjit::codegen::gpu
