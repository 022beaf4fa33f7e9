// One group factors a panel. Each other tile of the panel's rows then goes to a
// group, which solves for it in local memory, and a product updates the rest.

#include "TiledMatrices.h"

#include "Builtins/WholeArray/Common.h"
#include "Builtins/WholeArray/UfuncReductions.h"
#include "MatrixElements.h"
#include "Tiles.h"

namespace arrjit::frontend::tiled {
namespace {

using enum ScalarKind;

/// Of one square in local memory, of which a group has up to three.
constexpr int64_t squareBytes = 8 << 10;
constexpr int64_t termsAtOnce = 8;
constexpr const char *reason = "a factorisation needs it";

/// Numbers in a buffer, as rows of one length. Columns may run past it, into
/// the next rows.
struct Table {
  /// Part `part` of an element, or of the one `more` elements after it.
  Address at(const Expr &element, int64_t part,
             const std::optional<Scalar> &more = {}) const {
    Expr byte = (origin + element) * dtype.size() + part * scalarSize(kind());
    if (!more)
      return {buffer, byte};
    return {buffer,
            byte + Expr::operand(0) * dtype.size(),
            false,
            {convert(*more, Int64)}};
  }
  ScalarKind kind() const { return realKind(dtype.scalar()); }
  int64_t parts() const { return dtype.size() / scalarSize(kind()); }

  Table from(const Expr &row, const Expr &column = 0) const {
    return {c, buffer, dtype, pitch, stride, origin + row * pitch + column};
  }
  Table matrix(const Expr &number) const { return from(0, number * stride); }

  Element get(const Expr &row, const Expr &column,
              const std::optional<Scalar> &more = {}) const {
    Element element{dtype};
    for (int64_t part = 0; part < parts(); ++part)
      element.scalars.push_back(
          c.builder.load(at(row * pitch + column, part, more), kind()));
    return element;
  }
  void set(const Element &element, const Expr &row, const Expr &column,
           const std::optional<Scalar> &more = {}) const {
    for (int64_t part = 0; part < parts(); ++part)
      c.builder.store(element.scalars[part],
                      at(row * pitch + column, part, more));
  }

  /// `element` is in terms of the array's indices.
  Array read(const Exprs &shape, const Expr &element) const {
    ComponentArrays components;
    for (int64_t part = 0; part < parts(); ++part)
      components.push_back(c.builder.read(at(element, part), kind(), shape));
    return fromComponents(dtype, shape, components);
  }
  void write(const Value &value, const Expr &element) const {
    int64_t part = 0;
    for (const ComponentArray &component :
         toComponents(c, toArray(c, value, dtype)))
      c.builder.write(component, at(element, part++));
  }

  /// Of an array with an axis for the matrices, and then rows and columns.
  Expr inStack(bool isTransposed = false) const {
    return Expr::index(0) * stride + Expr::index(1 + isTransposed) * pitch +
           Expr::index(2 - isTransposed);
  }

  Context &c;
  Buffer buffer;
  DType dtype;
  /// From a row to the next, and from a matrix to the next.
  Expr pitch, stride;
  Expr origin = 0;
};

class Factoriser {
public:
  Factoriser(Context &c, const Array &a);

  LU lu(const Array &a, const std::optional<Array> &right);
  Array cholesky(const Array &a);

private:
  /// Some consecutive rows of each matrix.
  struct Panel {
    Expr start, size;
    /// The rows from its first on.
    Expr height;
  };

  Array allocate(const DType &type, const Exprs &last) {
    return uninitialized(c, type, splice(batch, batch.size(), 0, last), reason);
  }
  Table tableOf(const Array &dense, const Expr &rows, const Expr &columns) {
    return {c, dense.storage->buffer, dense.dtype, columns, rows * columns};
  }
  Table scratch(const DType &type, const Expr &rows, const Expr &columns) {
    return tableOf(allocate(type, {rows, columns}), rows, columns);
  }
  Table square(int64_t threads) {
    return {c, allocateTile(c, side * side * dtype.size(), threads, reason),
            dtype, side, 0};
  }
  Array block(const Table &table, const Expr &rows, const Expr &columns,
              bool isTransposed = false) {
    return table.read({count, rows, columns}, table.inStack(isTransposed));
  }
  /// Stores into `to` what is left of `from` without the product of a and b.
  void subtractProduct(const Table &to, const Table &from, const Array &a,
                       const Array &b);
  void when(const Expr &condition, const std::function<void()> &body);
  using CellBody = std::function<void(const Expr &row, const Expr &column)>;
  void forEachCell(const CellBody &body);
  void forEachPanel(bool isBackward,
                    const std::function<void(const Panel &)> &body);
  /// Gives each group a matrix, the first of its columns and their number.
  void forEachStrip(const Expr &columns,
                    const std::function<void(const Expr &, const Expr &,
                                             const Expr &)> &body);
  /// Cells past the ends repeat the last, and nothing comes of them.
  Element cellOf(const Table &table, const Expr &row, const Expr &column,
                 const Expr &rows, const Expr &columns) {
    return table.get(min(row, rows - 1), min(column, columns - 1));
  }

  Element eliminated(const Table &columns, const Table &upper, const Expr &i,
                     const Expr &j, const Expr &steps);
  void factorPanel(const Panel &panel, const Table &columns,
                   const Table &pivots, const Table &sources,
                   const Table &column);
  void finishRows(const Panel &panel, const Table &w, const Table &columns,
                  const Table &pivots, const Table &sources, const Table &top);
  void substituteBack(const Table &w, const Table &x, const Table &top);

  Context &c;
  DType dtype;
  Exprs batch;
  Expr count, n;
  int64_t side, stripThreads;
};

Factoriser::Factoriser(Context &c, const Array &a)
    : c(c), dtype(a.dtype), batch(splice(a.shape, a.rank() - 2, 2)),
      count(product(batch)), n(a.shape.back()), side(32) {
  // Many matrices fill the device without wide panels, whose solves are slower.
  bool areMany = c.env.guardEstimate(le(c.target.processors, count));
  if (areMany || side * side * dtype.size() > squareBytes)
    side /= 2;
  stripThreads = side * side / (areMany ? 4 : 1);
}

void Factoriser::subtractProduct(const Table &to, const Table &from,
                                 const Array &a, const Array &b) {
  Array terms = compute(c, "matmul", {a, b});
  to.write(compute(c, "subtract",
                   {block(from, terms.shape[1], terms.shape[2]), terms}),
           to.inStack());
}

void Factoriser::when(const Expr &condition,
                      const std::function<void()> &body) {
  c.builder.when(c.builder.value(condition, Bool), [&] {
    body();
    return Scalars();
  });
}

void Factoriser::forEachCell(const CellBody &body) {
  forEachIndex(c, side * side, [&](const Expr &cell) {
    body(floorDiv(cell, side), mod(cell, side));
  });
}

void Factoriser::forEachPanel(bool isBackward,
                              const std::function<void(const Panel &)> &body) {
  Expr panels = ceilDiv(n, side);
  forEachStep(c, panels, [&](const Expr &step) {
    Expr start = side * (isBackward ? panels - 1 - step : step);
    body({start, min(side, n - start), n - start});
  });
}

void Factoriser::forEachStrip(
    const Expr &columns,
    const std::function<void(const Expr &, const Expr &, const Expr &)> &body) {
  Expr strips = ceilDiv(columns, side);
  forEachTile(c, count * strips, [&](const Expr &tile) {
    Expr matrix = count.is(1) ? 0 : floorDiv(tile, strips);
    Expr first = side * (tile - matrix * strips);
    body(matrix, first, min(side, columns - first));
  });
}

/// Element (i, j) of a panel after so many steps. A few terms are written out
/// at a time, so that their loads overlap.
Element Factoriser::eliminated(const Table &columns, const Table &upper,
                               const Expr &i, const Expr &j,
                               const Expr &steps) {
  Element x = columns.get(j, i);
  Scalar last = c.builder.value(steps), zero = like(last, 0);
  Scalars initial = {zero < last, zero}, next;
  llvm::append_range(initial, x.scalars);
  Region body(c.builder);
  body.addArgument(Bool);
  Scalar first = body.addArgument(Int64);
  for (Scalar &part : x.scalars)
    part = body.addArgument(part.kind);
  body.append([&] {
    Scalar end = c.builder.value(steps),
           down = first * c.builder.value(columns.pitch);
    for (int64_t term = 0; term < termsAtOnce; ++term)
      x = selectElement(first + term < end,
                        minusProduct(c, x, columns.get(term, i, down),
                                     upper.get(term, j, first * side)),
                        x);
    next = {first + termsAtOnce < end, first + termsAtOnce};
    llvm::append_range(next, x.scalars);
  });
  Scalars ended = c.builder.loop(initial, body, next);
  x.scalars.assign(ended.end() - x.scalars.size(), ended.end());
  return x;
}

/// Crout's method, on a panel whose columns are the rows of `columns`. Each of
/// `sources` says which of the panel's rows has moved to its place.
void Factoriser::factorPanel(const Panel &panel, const Table &allColumns,
                             const Table &allPivots, const Table &allSources,
                             const Table &allColumn) {
  int64_t threads = 32;
  while (threads < 1024 && c.env.guardEstimate(lt(threads, n)))
    threads *= 4;
  // A full group has a processor to itself, and so all its local memory.
  int64_t columnBytes = c.target.localMemoryBytes - squareBytes * 3 / 2;
  bool isColumnLocal =
      threads >= 1024 && c.env.guard(le(n * dtype.size(), columnBytes));
  forEachTile(c, count, [&](const Expr &matrix) {
    Table columns = allColumns.matrix(matrix), upper = square(threads),
          pivots = allPivots.matrix(matrix).from(0, panel.start),
          sources = allSources.matrix(matrix),
          column = isColumnLocal
                       ? Table{c, allocateTile(c, columnBytes, threads, reason),
                               dtype, 0, 0}
                       : allColumn.matrix(matrix);
    Expr i0 = Expr::index(0);
    forEachIndex(c, panel.height, [&](const Expr &row) {
      sources.set(Element::of(c.builder.value(row)), 0, row);
    });
    forEachStep(c, panel.size, [&](const Expr &k) {
      Expr below = panel.height - k, after = panel.size - k - 1;
      forEachIndex(c, below, [&](const Expr &i) {
        column.set(eliminated(columns, upper, k + i, k, k), 0, i);
      });
      Array sizes = mapArrays(c, {below}, {column.read({below}, i0)},
                              [](const Elements &x) {
                                return Elements{Element::of(sizeOf(x[0]))};
                              })[0];
      pivots.write(compute(c, "add",
                           {firstExtreme(c, sizes, {0}, /*largest=*/true),
                            integer(panel.start + k)}),
                   k);

      // A thread scales one element of the column, and exchanges one of the
      // pivot's row.
      forEachIndex(c, max(below, panel.size), [&](const Expr &i) {
        Scalar offset =
            pivots.get(0, k).scalars[0] - c.builder.value(panel.start + k);
        auto exchange = [&](const Table &table, const Expr &row) {
          Element own = table.get(row, k), other = table.get(row, k, offset);
          table.set(own, row, k, offset);
          table.set(other, row, k);
        };
        when(lt(i, below), [&] {
          Element pivot = column.get(0, 0, offset);
          Scalar place = c.builder.value(i);
          Element multiplier = apply(
              c, "divide",
              {column.get(0, 0, select(place == offset, like(place, 0), place)),
               selectElement(sizeOf(pivot) == 0, constant(pivot, 1), pivot)});
          columns.set(selectElement(place == 0, pivot, multiplier), k, k + i);
        });
        when(both(lt(i, panel.size), negate(eq(i, k))),
             [&] { exchange(columns, i); });
        when(eq(i, k), [&] { exchange(sources, 0); });
      });

      forEachIndex(c, after, [&](const Expr &i) {
        Expr j = k + 1 + i;
        upper.set(eliminated(columns, upper, k, j, k), k, j);
      });
    });
    forEachCell([&](const Expr &i, const Expr &j) {
      when(both(lt(i, j), lt(j, panel.size)),
           [&] { columns.set(upper.get(i, j), j, i); });
    });
  });
}

/// Makes the panel's exchanges in every column of `w`, and gives its rows their
/// final values. `top` gets a copy of those.
void Factoriser::finishRows(const Panel &panel, const Table &w,
                            const Table &allColumns, const Table &allPivots,
                            const Table &allSources, const Table &top) {
  forEachStrip(w.pitch, [&](const Expr &matrix, const Expr &first,
                            const Expr &width) {
    Table corner = square(stripThreads), tile = square(stripThreads),
          displaced = square(stripThreads);
    Table strip = w.matrix(matrix).from(panel.start, first),
          sources = allSources.matrix(matrix);
    auto pivotOf = [&](const Expr &row) {
      return allPivots.matrix(matrix).get(0, panel.start + row).scalars[0] -
             c.builder.value(panel.start);
    };
    auto rowsDown = [&](const Scalar &rows) {
      return rows * c.builder.value(w.pitch);
    };
    forEachCell([&](const Expr &i, const Expr &j) {
      Expr row = min(i, panel.size - 1), column = min(j, width - 1);
      corner.set(
          cellOf(allColumns.matrix(matrix), i, j, panel.size, panel.size), i,
          j);
      tile.set(strip.get(0, column, rowsDown(sources.get(0, row).scalars[0])),
               i, j);
      Scalar source = sources.get(0, 0, pivotOf(row)).scalars[0];
      displaced.set(strip.get(0, column, rowsDown(source)), i, j);
    });
    forEachCell([&](const Expr &i, const Expr &j) {
      when(both(lt(i, panel.size), lt(j, width)),
           [&] { strip.set(displaced.get(i, j), 0, j, rowsDown(pivotOf(i))); });
    });
    // What is left of the panel holds multipliers, which only move.
    forEachStep(c,
                lt(panel.start + panel.size, first + width) * (panel.size - 1),
                [&](const Expr &k) {
                  forEachCell([&](const Expr &i, const Expr &j) {
                    when(lt(k, i), [&] {
                      tile.set(minusProduct(c, tile.get(i, j), corner.get(k, i),
                                            tile.get(k, j)),
                               i, j);
                    });
                  });
                });
    forEachCell([&](const Expr &i, const Expr &j) {
      when(both(lt(i, panel.size), lt(j, width)), [&] {
        strip.set(tile.get(i, j), i, j);
        top.matrix(matrix).set(tile.get(i, j), i, first + j);
      });
    });
  });
}

/// Divides `x` by the upper triangle of `w`.
void Factoriser::substituteBack(const Table &w, const Table &x,
                                const Table &top) {
  forEachPanel(/*isBackward=*/true, [&](const Panel &panel) {
    forEachStrip(
        x.pitch, [&](const Expr &matrix, const Expr &first, const Expr &width) {
          Table corner = square(stripThreads), tile = square(stripThreads),
                strip = x.matrix(matrix).from(panel.start, first);
          forEachCell([&](const Expr &i, const Expr &j) {
            corner.set(cellOf(w.matrix(matrix).from(panel.start, panel.start),
                              i, j, panel.size, panel.size),
                       i, j);
            tile.set(cellOf(strip, i, j, panel.size, width), i, j);
          });
          auto solved = [&](const Expr &i, const Expr &j) {
            return apply(c, "divide", {tile.get(i, j), corner.get(i, i)});
          };
          forEachStep(c, panel.size - 1, [&](const Expr &step) {
            Expr k = panel.size - 1 - step;
            forEachCell([&](const Expr &i, const Expr &j) {
              when(both(lt(i, k), lt(j, width)), [&] {
                tile.set(minusProduct(c, tile.get(i, j), corner.get(i, k),
                                      solved(k, j)),
                         i, j);
              });
            });
          });
          forEachCell([&](const Expr &i, const Expr &j) {
            when(both(lt(i, panel.size), lt(j, width)), [&] {
              Element result = solved(i, j);
              strip.set(result, i, j);
              top.matrix(matrix).set(result, i, first + j);
            });
          });
        });
    subtractProduct(x, x,
                    block(w.from(0, panel.start), panel.start, panel.size),
                    block(top, panel.size, x.pitch));
  });
}

LU Factoriser::lu(const Array &a, const std::optional<Array> &right) {
  Expr sides = right ? right->shape.back() : 0;
  Array all = allocate(dtype, {n, n + sides});
  auto columnsFrom = [&](const Expr &first, const Exprs &shape) {
    Exprs map = indexRange(0, shape.size());
    map.back() = map.back() + first;
    return view(all, shape, map);
  };
  LU result{columnsFrom(0, a.shape), allocate(Int64, {n})};
  store(c, result.factors, a);
  if (right)
    store(c, columnsFrom(n, right->shape), *right);

  Table w = tableOf(all, n, n + sides), pivots = tableOf(result.pivots, 1, n),
        columns = scratch(dtype, side, n), top = scratch(dtype, side, w.pitch),
        sources = scratch(Int64, 1, n), column = scratch(dtype, 1, n);
  forEachPanel(/*isBackward=*/false, [&](const Panel &panel) {
    Table own = w.from(panel.start, panel.start),
          rest = own.from(panel.size, panel.size);
    columns.write(block(own, panel.size, panel.height, /*isTransposed=*/true),
                  columns.inStack());
    factorPanel(panel, columns, pivots, sources, column);
    finishRows(panel, w, columns, pivots, sources, top);
    own.write(block(columns, panel.height, panel.size, /*isTransposed=*/true),
              own.inStack());
    Expr below = panel.height - panel.size;
    subtractProduct(rest, rest,
                    block(columns.from(0, panel.size), below, panel.size, true),
                    block(top.from(0, panel.start + panel.size), panel.size,
                          below + sides));
  });
  if (right) {
    result.solution = allocate(dtype, {n, sides});
    store(c, result.solution, columnsFrom(n, right->shape));
    substituteBack(w, tableOf(result.solution, n, sides), top);
  }
  return result;
}

/// Each group factors the panel's corner for itself, which saves a launch.
Array Factoriser::cholesky(const Array &a) {
  Array copy = allocate(dtype, {n, n}), result = allocate(dtype, {n, n});
  store(c, copy, a);
  store(c, result, integer(0));
  Table u = tableOf(result, n, n), rows = scratch(dtype, side, n);
  forEachPanel(/*isBackward=*/false, [&](const Panel &panel) {
    Table above = u.from(0, panel.start);
    subtractProduct(rows, tableOf(copy, n, n).from(panel.start, panel.start),
                    conjugated(c, block(above, panel.size, panel.start, true)),
                    block(above, panel.start, panel.height));
    forEachStrip(panel.height, [&](const Expr &matrix, const Expr &first,
                                   const Expr &width) {
      Table corner = square(stripThreads), tile = square(stripThreads),
            own = rows.matrix(matrix);
      forEachCell([&](const Expr &i, const Expr &j) {
        corner.set(cellOf(own, i, j, panel.size, panel.size), i, j);
        tile.set(cellOf(own.from(0, first), i, j, panel.size, width), i, j);
      });
      // The rows stay unscaled until the end, so no step changes what it reads.
      forEachStep(c, panel.size - 1, [&](const Expr &k) {
        forEachCell([&](const Expr &i, const Expr &j) {
          when(lt(k, i), [&] {
            Element weight = dividedByReal(
                apply(c, "conjugate", {corner.get(k, i)}), corner.get(k, k));
            for (const Table &part : {corner, tile})
              part.set(minusProduct(c, part.get(i, j), weight, part.get(k, j)),
                       i, j);
          });
        });
      });
      forEachCell([&](const Expr &i, const Expr &j) {
        when(both(both(lt(i, panel.size), lt(j, width)), le(i, first + j)),
             [&] {
               Element root = rootOfPivot(corner.get(i, i));
               u.matrix(matrix).set(
                   selectElement(c.builder.value(eq(i, first + j), Bool), root,
                                 dividedByReal(tile.get(i, j), root)),
                   panel.start + i, panel.start + first + j);
             });
      });
    });
  });
  return result;
}

} // namespace

bool canFactor(const Context &c) {
  return c.target.localMemoryBytes >= 4 * squareBytes;
}

LU lu(Context &c, const Array &a, const std::optional<Array> &right) {
  return Factoriser(c, a).lu(a, right);
}

Array cholesky(Context &c, const Array &a) {
  return Factoriser(c, a).cholesky(a);
}

} // namespace arrjit::frontend::tiled
