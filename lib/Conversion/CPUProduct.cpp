// A matrix product on the CPU. A unit is a tile of the result, which waits on
// the stack while the loop runs in blocks. For each block, the columns' factors
// are copied once, and the rows' factors a patch at a time.

#include "CPUKernel.h"
#include "Products.h"

#include <deque>

using namespace mlir;
using arrjit::kernel::Space;

namespace arrjit::lowering {
namespace {

/// More rows would need more address arithmetic than they save loads.
constexpr int64_t maxPatchRows = 12;
/// The lanes in which rows are copied, which may run over by as many.
constexpr unsigned maxCopyWidth = 16;
/// Terms that are worth waking a thread for.
constexpr int64_t termsPerTask = 400'000;

/// The extents of the copies and the tile.
struct Blocking {
  int64_t patchRows = 0;
  int64_t steps = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t leftBytes = 0;
  int64_t rightBytes = 0;

  int64_t leftPitch() const { return steps + maxCopyWidth; }
};

Blocking blockingOf(const Product &product, const Schedule &schedule,
                    const TargetInfo &target) {
  int64_t width = schedule.width;
  Blocking blocking;
  int64_t stateBytes = 0, rowRegisters = 1;
  for (const Product::Fold &fold : product.folds) {
    blocking.leftBytes = std::max(blocking.leftBytes, fold.left.bytes());
    blocking.rightBytes = std::max(blocking.rightBytes, fold.right.bytes());
    stateBytes += fold.stateBytes();
    int64_t registers = 0;
    for (Type type : fold.loop->getResultTypes())
      registers += llvm::divideCeilSigned(width * kernel::bytesOf(type),
                                          int64_t{target.vectorBytes});
    rowRegisters = std::max(rowRegisters, registers);
  }
  // A quarter of the registers are left for the factors.
  int64_t registers = target.vectorBytes == 64 ? 24 : 12;
  blocking.patchRows =
      std::clamp<int64_t>(registers / rowRegisters, 1, maxPatchRows);

  auto multipleOf = [](int64_t unit, int64_t most) {
    return std::max(most / unit, int64_t{1}) * unit;
  };
  int64_t half = scratchBytes / 2;
  blocking.steps =
      multipleOf(termsPerBlock, std::min(termsPerBlock * schedule.steps,
                                         half / (width * blocking.rightBytes)));
  blocking.columns =
      multipleOf(width, half / (blocking.steps *
                                std::max(blocking.rightBytes, stateBytes / 2)));
  int64_t left = scratchBytes -
                 blocking.columns * blocking.steps * blocking.rightBytes -
                 blocking.patchRows * blocking.leftPitch() * blocking.leftBytes;
  blocking.rows =
      multipleOf(blocking.patchRows, left / (blocking.columns * stateBytes));
  return blocking;
}

/// Stack memory with an array of `size` elements for each of some values.
struct Panel {
  Code &code;
  Value base;
  int64_t size;
  SmallVector<Type> types;

  Values addressesAt(Value position) const {
    Values addresses;
    int64_t start = 0;
    for (Type type : types) {
      int64_t bytes = kernel::bytesOf(type);
      addresses.push_back(
          code.offsetBy(base, code.add(code.mul(position, bytes), start)));
      start += bytes * size;
    }
    return addresses;
  }
  Values get(Value position, unsigned width) const {
    Values values = addressesAt(position);
    for (auto [value, type] : llvm::zip(values, types))
      value = code.reload(laneType(type, width), value);
    return values;
  }
  void set(Value position, ValueRange values) const {
    for (auto [address, value] : llvm::zip(addressesAt(position), values))
      code.spill(value, address);
  }
  /// So that padding holds no subnormal numbers, which may be slow.
  void clear(Value position, int64_t count, unsigned width) const {
    Values zeros;
    for (Type type : types)
      zeros.push_back(code.zero(laneType(type, width)));
    code.loop(position, code.add(position, count), width,
              [&](Value at) { set(at, zeros); });
  }
};

SmallVector<Type> scalarTypesOf(ValueRange values) {
  SmallVector<Type> types;
  for (Value value : values)
    types.push_back(scalarTypeOf(value));
  return types;
}

/// Some points of a space, by their numbers in C order.
struct Range {
  Space space;
  Value from, to;
};

/// The points of a Range that differ only in the last index.
struct Segment {
  Expr index;
  Value first, last;
  /// From a value of the index to the point's position in the Range.
  Value shift;
};

class CPUProduct {
public:
  explicit CPUProduct(Function &function)
      : function(function), code(function.code), width(function.schedule.width),
        memory(makeCPUMemory(function)), product(productOf(function)),
        blocking(blockingOf(product, function.schedule, function.target)),
        leftCopy(code.scratch(blocking.patchRows * blocking.leftPitch() *
                              blocking.leftBytes)),
        rightCopy(code.scratch(blocking.columns * blocking.steps *
                               blocking.rightBytes)) {}

  KernelCall emit();

private:
  using Place = function_ref<Value(Value outer, Value inner)>;

  void emitTile(const Frame &frame, const Range &rows, const Range &columns);
  void foldTile(const Product::Fold &fold, Patch &patch, const Panel &tile,
                const Frame &frame, const Range &rows, const Range &columns);
  void addPatch(const Product::Fold &fold, Patch &patch, const Panel &tile,
                Value top, Value column, Value steps);
  void copy(const Product::Side &side, const Panel &panel, const Frame &frame,
            const Range &outer, const Range &inner, unsigned lanes,
            Place place);
  void forEachSegment(const Range &range, const Frame &frame,
                      function_ref<void(const Frame &, const Segment &)> visit);
  void forEachVector(const Segment &run, const Frame &frame, unsigned lanes,
                     function_ref<void(const Frame &, Value)> visit);
  void prefetch(const Product::Side &side, const Frame &frame,
                const Expr &index, int64_t count);
  void prefetchAhead(const Product::Fold &fold, const Frame &frame,
                     const Range &rows, const Range &columns, Value first,
                     Value top, Value column);
  Panel leftPanel(const Product::Fold &fold) {
    return {code, leftCopy, blocking.patchRows * blocking.leftPitch(),
            scalarTypesOf(fold.left.factors)};
  }
  Panel rightPanel(const Product::Fold &fold) {
    return {code, rightCopy, blocking.columns * blocking.steps,
            scalarTypesOf(fold.right.factors)};
  }
  Value inRightPanel(Value step, Value column);
  Value inTile(Value row, Value column) {
    return code.add(code.mul(row, blocking.columns), column);
  }
  Value number(int64_t value) { return code.integer(value, code.getI64Type()); }

  Function &function;
  Code &code;
  unsigned width;
  std::unique_ptr<Memory> memory;
  Product product;
  Blocking blocking;
  Value leftCopy, rightCopy;
};

void CPUProduct::forEachSegment(
    const Range &range, const Frame &frame,
    function_ref<void(const Frame &, const Segment &)> visit) {
  const Expr &index = range.space.indices.back();
  if (range.space.size() == 1)
    return visit(
        frame, {index, range.from, range.to, code.sub(number(0), range.from)});
  Space outer = range.space;
  outer.erase(outer.size() - 1);
  Value extent = function.index(range.space.extents.back(), frame);
  Value last = code.binary<arith::DivUIOp>(code.sub(range.to, 1), extent);
  code.loop(code.binary<arith::DivUIOp>(range.from, extent), code.add(last, 1),
            1, [&](Value run) {
              Value start = code.mul(run, extent);
              visit(atPoint(function, frame, outer, run),
                    {index, code.max(code.sub(range.from, start), 0),
                     code.min(code.sub(range.to, start), extent),
                     code.sub(start, range.from)});
            });
}

/// `visit` also gets the position of lane 0.
void CPUProduct::forEachVector(const Segment &run, const Frame &frame,
                               unsigned lanes,
                               function_ref<void(const Frame &, Value)> visit) {
  Value count = code.bitAnd(code.sub(run.last, run.first), lanes - 1);
  Value rest = code.sub(run.last, count);
  code.loop(run.first, rest, lanes, [&](Value i) {
    visit(frame.withLanes(run.index, i, lanes), code.add(i, run.shift));
  });
  if (lanes == 1)
    return;
  code.when(code.less(rest, run.last), [&] {
    Frame partial = frame.withLanes(run.index, rest, lanes);
    Type small = code.getI32Type();
    partial.count = count;
    partial.mask =
        code.less(code.iota(small, lanes), code.resize(count, small));
    visit(partial, code.add(rest, run.shift));
  });
}

/// Computes a side's factors into a panel that is dense along `inner`. What
/// lies the other way is read in its own order, an element at a time.
void CPUProduct::copy(const Product::Side &side, const Panel &panel,
                      const Frame &frame, const Range &outer,
                      const Range &inner, unsigned lanes, Place place) {
  bool isDense = side.isDenseAlong(inner.space.indices.back());
  bool turns = !isDense && side.isDenseAlong(outer.space.indices.back());
  auto copyRuns = [&](const Frame &both, const Segment &slow,
                      const Segment &fast) {
    forEachVector(slow, both, 1, [&](const Frame &line, Value a) {
      forEachVector(fast, line, isDense ? lanes : 1,
                    [&](const Frame &points, Value b) {
                      panel.set(turns ? place(b, a) : place(a, b),
                                emitFactors(function, *memory, side, points));
                    });
    });
  };
  forEachSegment(
      outer, frame, [&](const Frame &withOuter, const Segment &outerRun) {
        forEachSegment(inner, withOuter,
                       [&](const Frame &both, const Segment &innerRun) {
                         copyRuns(both, turns ? innerRun : outerRun,
                                  turns ? outerRun : innerRun);
                       });
      });
}

/// Each vector of columns has all its steps together.
Value CPUProduct::inRightPanel(Value step, Value column) {
  Value strip = code.mul(code.bitAnd(column, -int64_t{width}), blocking.steps);
  return code.add(code.add(strip, code.bitAnd(column, width - 1)),
                  code.mul(step, width));
}

void CPUProduct::addPatch(const Product::Fold &fold, Patch &patch,
                          const Panel &tile, Value top, Value column,
                          Value steps) {
  Panel left = leftPanel(fold), right = rightPanel(fold);
  auto addBlock = [&](Value first, Value last) {
    Values block = code.loop(
        first, last, 1, patch.emptyBlock(), [&](Value step, ValueRange sums) {
          return patch.addTerms(
              sums,
              [&](unsigned row) {
                return left.get(code.add(step, row * blocking.leftPitch()), 1);
              },
              right.get(inRightPanel(step, column), width));
        });
    Value corner = inTile(top, column);
    for (unsigned row = 0; row < blocking.patchRows; ++row) {
      Value position = code.add(corner, row * blocking.columns);
      tile.set(position, patch.addBlock(tile.get(position, width),
                                        patch.rowOf(block, row)));
    }
  };
  if (!fold.isCompensated())
    return addBlock(number(0), steps);
  code.loop(number(0), steps, termsPerBlock, [&](Value first) {
    addBlock(first, code.min(code.add(first, termsPerBlock), steps));
  });
}

/// Asks for what a side will load at `count` values of `index`.
void CPUProduct::prefetch(const Product::Side &side, const Frame &frame,
                          const Expr &index, int64_t count) {
  for (Operation *op : side.ops) {
    std::optional<kernel::Access> load = kernel::Access::of(op);
    int64_t step = load && load->positions.empty() && !load->writes()
                       ? stepOf(*load, index).value_or(0)
                       : 0;
    if (step <= 0)
      continue;
    Value start = code.offsetBy(function.pointerTo(load->buffer),
                                function.index(load->offset, frame));
    for (int64_t line = 0; line < step * count; line += cacheLine)
      LLVM::Prefetch::create(code, code.offsetBy(start, number(line)),
                             /*rw=*/0, /*hint=*/2, /*cache=*/1);
  }
}

/// The copies read short runs far apart, which the hardware does not foresee.
/// So each patch asks for its share of what the next copies will read.
void CPUProduct::prefetchAhead(const Product::Fold &fold, const Frame &frame,
                               const Range &rows, const Range &columns,
                               Value first, Value top, Value column) {
  Space steps = Space::of(fold.loop);
  if (steps.size() > 1)
    return;
  // The patches are `unit` apart in `range`, and take `count` things in turn.
  auto forShare = [&](const Range &range, Value position, int64_t unit,
                      int64_t count, function_ref<void(Value)> visit) {
    auto divide = [&](Value a, Value b) {
      return code.binary<arith::DivUIOp>(code.add(a, code.sub(b, 1)), b);
    };
    Value share = divide(number(count * unit), code.sub(range.to, range.from));
    Value from = code.mul(divide(position, number(unit)), share);
    code.loop(from, code.min(code.add(from, share), count), 1, visit);
  };
  const Expr &step = steps.indices.front();
  const Expr &across = columns.space.indices.front();
  Value next = code.add(first, blocking.steps);
  if (fold.right.isDenseAlong(across))
    forShare(rows, code.sub(top, rows.from), blocking.patchRows, blocking.steps,
             [&](Value k) {
               Frame at = frame.with(across, code.add(columns.from, column));
               prefetch(fold.right, at.with(step, code.add(next, k)), across,
                        width);
             });
  if (!fold.left.isDenseAlong(step))
    return;
  Value below = code.add(top, blocking.patchRows);
  Value isInside = code.less(below, rows.to);
  Frame at = frame.with(step, code.select(isInside, first, next));
  forShare(columns, column, width, blocking.patchRows, [&](Value row) {
    row = code.add(code.select(isInside, below, rows.from), row);
    prefetch(fold.left, atPoint(function, at, rows.space, row), step,
             blocking.steps);
  });
}

void CPUProduct::foldTile(const Product::Fold &fold, Patch &patch,
                          const Panel &tile, const Frame &frame,
                          const Range &rows, const Range &columns) {
  Value across = code.sub(columns.to, columns.from);
  code.loop(number(0),
            code.min(code.add(code.sub(rows.to, rows.from), blocking.patchRows),
                     blocking.rows),
            1, [&](Value row) {
              code.loop(number(0), across, width, [&](Value column) {
                tile.set(inTile(row, column), patch.emptyState());
              });
            });

  Panel left = leftPanel(fold), right = rightPanel(fold);
  if (!fold.right.isDenseAlong(columns.space.indices.back()))
    right.clear(inRightPanel(number(0),
                             code.bitAnd(code.sub(across, 1), -int64_t{width})),
                blocking.steps * width, width);
  unsigned lanes = std::min(width, maxCopyWidth);
  Space space = Space::of(fold.loop);
  Value depth = function.index(arrjit::product(space.extents), frame);
  code.loop(number(0), depth, blocking.steps, [&](Value first) {
    Range steps{space, first, code.min(code.add(first, blocking.steps), depth)};
    copy(fold.right, right, frame, steps, columns, width,
         [&](Value step, Value column) { return inRightPanel(step, column); });
    code.loop(rows.from, rows.to, blocking.patchRows, [&](Value top) {
      Value bottom = code.add(top, blocking.patchRows);
      code.when(code.less(rows.to, bottom),
                [&] { left.clear(number(0), left.size, lanes); });
      copy(fold.left, left, frame, {rows.space, top, code.min(bottom, rows.to)},
           steps, lanes, [&](Value row, Value step) {
             return code.add(code.mul(row, blocking.leftPitch()), step);
           });
      code.loop(number(0), across, width, [&](Value column) {
        prefetchAhead(fold, frame, rows, columns, first, top, column);
        addPatch(fold, patch, tile, code.sub(top, rows.from), column,
                 code.sub(steps.to, first));
      });
    });
  });
}

void CPUProduct::emitTile(const Frame &frame, const Range &rows,
                          const Range &columns) {
  std::deque<Patch> patches;
  std::vector<Panel> tiles;
  int64_t size = blocking.rows * blocking.columns;
  for (const Product::Fold &fold : product.folds) {
    Patch &patch = patches.emplace_back(function, *memory, fold, frame,
                                        blocking.patchRows, width);
    tiles.push_back({code, code.scratch(size * fold.stateBytes()), size,
                     scalarTypesOf(patch.emptyState())});
    foldTile(fold, patch, tiles.back(), frame, rows, columns);
  }

  auto finishRow = [&](const Frame &line, Value row) {
    forEachSegment(columns, line, [&](const Frame &, const Segment &across) {
      forEachVector(across, line, width, [&](const Frame &lanes, Value column) {
        Values results;
        for (auto [patch, tile] : llvm::zip(patches, tiles))
          results.append(patch.resultsOf(tile.get(inTile(row, column), width)));
        emitEpilogue(function, *memory, product, results, lanes);
      });
    });
  };
  forEachSegment(rows, frame, [&](const Frame &outer, const Segment &down) {
    forEachVector(down, outer, 1, finishRow);
  });
}

KernelCall CPUProduct::emit() {
  // Tiles are made equal, which changes no result: each has the same terms in
  // the same order wherever it lies.
  struct Cut {
    const Space &space;
    Expr index, size, total;
  };
  Space units = product.batch;
  auto cut = [&](const Space &space, int64_t most, int64_t unit) {
    Expr total = arrjit::product(space.extents);
    Expr even = ceilDiv(total, max(1, ceilDiv(total, most)));
    Expr size = unit * max(1, ceilDiv(even, unit));
    units.insert(units.size(), space.indices.back(), ceilDiv(total, size));
    return Cut{space, units.indices.back(), size, total};
  };
  Cut down = cut(product.rows, blocking.rows, blocking.patchRows);
  Cut across = cut(product.columns, blocking.columns, width);

  LLVM::LLVMFuncOp kernel = code.function();
  code.loop(kernel.getArgument(1), kernel.getArgument(2), 1, [&](Value unit) {
    Frame frame = atPoint(function, {}, units, unit);
    auto rangeOf = [&](const Cut &along) {
      Value size = function.index(along.size);
      Value from = code.mul(frame.valueOf(along.index), size);
      return Range{along.space, from,
                   code.min(code.add(from, size), function.index(along.total))};
    };
    emitTile(frame, rangeOf(down), rangeOf(across));
  });

  Expr count = arrjit::product(units.extents), terms = 0;
  for (const Product::Fold &fold : product.folds)
    terms = terms + executionsOf(fold.pairing.front());
  return function.finish(
      count, ceilDiv(termsPerTask, max(1, floorDiv(terms, count))), 0);
}

} // namespace

KernelCall emitCPUProduct(Function &function) {
  return CPUProduct(function).emit();
}

} // namespace arrjit::lowering
