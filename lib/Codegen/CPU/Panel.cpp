#include "CPU/Panel.h"
#include "CPU/Tile.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::cpu {

/// A transposed copy writes a factor's ops once for each lane.
constexpr size_t mostOpsInBlock = 8;

void PanelCopier::forEachSegment(
    const Range &range, const LaneContext &context,
    function_ref<void(const LaneContext &, const Segment &)> visit) {
  const Expr &index = range.space.indices.back();
  if (range.space.size() == 1)
    return visit(context, {index, range.from, range.to,
                           builder.sub(builder.integer(0, builder.getI64Type()),
                                       range.from)});
  Space outer = range.space.withoutLast();
  Value extent = function.index(range.space.extents.back(), context);
  Value last = builder.binary<arith::DivUIOp>(builder.sub(range.to, 1), extent);
  builder.loop(builder.binary<arith::DivUIOp>(range.from, extent),
               builder.add(last, 1), 1, [&](Value run) {
                 Value start = builder.mul(run, extent);
                 visit(function.atPoint(context, outer, run),
                       {index, builder.max(builder.sub(range.from, start), 0),
                        builder.min(builder.sub(range.to, start), extent),
                        builder.sub(start, range.from)});
               });
}

void PanelCopier::forEachVector(
    const Segment &run, const LaneContext &context, unsigned lanes,
    function_ref<void(const LaneContext &, Value)> visit) {
  Value count = builder.bitAnd(builder.sub(run.last, run.first), lanes - 1);
  Value rest = builder.sub(run.last, count);
  builder.loop(run.first, rest, lanes, [&](Value i) {
    visit(context.withLanes(run.index, i, lanes), builder.add(i, run.shift));
  });
  if (lanes == 1)
    return;
  builder.when(builder.less(rest, run.last), [&] {
    LaneContext partial = context.withLanes(run.index, rest, lanes);
    Type small = builder.getI32Type();
    partial.count = count;
    partial.mask =
        builder.less(builder.iota(small, lanes), builder.resize(count, small));
    visit(partial, builder.add(rest, run.shift));
  });
}

/// Takes blocks of `lanes` short runs along `outer`, and transposes them. Gives
/// where it has stopped in each segment.
std::pair<Value, Value>
PanelCopier::copyBlocks(const Contraction::Side &side, const Panel &panel,
                        const LaneContext &context, const Segment &outer,
                        const Segment &inner, unsigned lanes, Place place) {
  unsigned run = lanes;
  for (Type type : panel.types)
    run = std::min<unsigned>(run, groupBytes / bytesOf(type));
  auto endOf = [&](const Segment &segment, int64_t unit) {
    return builder.add(
        segment.first,
        builder.bitAnd(builder.sub(segment.last, segment.first), -unit));
  };
  Value outerEnd = endOf(outer, run), innerEnd = endOf(inner, lanes);
  builder.loop(inner.first, innerEnd, lanes, [&](Value b) {
    builder.loop(outer.first, outerEnd, run, [&](Value a) {
      SmallVector<Values> runs(panel.types.size()), vectors(run);
      for (unsigned k = 0; k < lanes; ++k) {
        LaneContext line = context.with(inner.index, builder.add(b, k));
        for (auto [all, factor] :
             llvm::zip(runs, emitFactors(function, memory, side,
                                         line.withLanes(outer.index, a, run))))
          all.push_back(factor);
      }
      for (const Values &all : runs)
        for (auto [factors, vector] :
             llvm::zip(vectors, transposeRuns(builder, all)))
          factors.push_back(vector);
      for (unsigned k = 0; k < run; ++k)
        panel.set(place(builder.add(builder.add(a, k), outer.shift),
                        builder.add(b, inner.shift)),
                  vectors[k]);
    });
  });
  return {outerEnd, innerEnd};
}

void PanelCopier::copy(const Contraction::Side &side, const Panel &panel,
                       const LaneContext &context, const Range &outer,
                       const Range &inner, unsigned lanes, Place place) {
  bool isDense = side.isDenseAlong(inner.space.indices.back());
  bool turns = !isDense && side.isDenseAlong(outer.space.indices.back());
  auto copyRuns = [&](const LaneContext &both, const Segment &slow,
                      const Segment &fast) {
    forEachVector(slow, both, 1, [&](const LaneContext &line, Value a) {
      forEachVector(fast, line, isDense ? lanes : 1,
                    [&](const LaneContext &points, Value b) {
                      panel.set(turns ? place(b, a) : place(a, b),
                                emitFactors(function, memory, side, points));
                    });
    });
  };
  auto copySegments = [&](const LaneContext &both, const Segment &along,
                          Segment across) {
    if (!turns)
      return copyRuns(both, along, across);
    if (side.ops.size() > mostOpsInBlock || side.factors.empty())
      return copyRuns(both, across, along);
    auto [alongEnd, acrossEnd] = copyBlocks(
        side, panel, both, along, across, std::min(lanes, maxCopyWidth), place);
    Segment rest = along;
    rest.first = alongEnd;
    builder.when(
        builder.less(alongEnd, along.last), [&, acrossEnd = acrossEnd] {
          copyRuns(both, {across.index, across.first, acrossEnd, across.shift},
                   rest);
        });
    across.first = acrossEnd;
    copyRuns(both, across, along);
  };
  forEachSegment(outer, context,
                 [&](const LaneContext &withOuter, const Segment &outerRun) {
                   forEachSegment(
                       inner, withOuter,
                       [&](const LaneContext &both, const Segment &innerRun) {
                         copySegments(both, outerRun, innerRun);
                       });
                 });
}

} // namespace arrjit::codegen::cpu
