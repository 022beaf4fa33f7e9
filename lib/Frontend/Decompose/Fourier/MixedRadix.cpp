// A transform takes one pass over memory if it fits in a group's local memory,
// and otherwise a few, in Stockham's order.
//
// A pass is a parallel loop over tiles, each of a few sequences. Each statement
// of the loop is a stage of a decimation in frequency, with a butterfly to a
// thread. The first reads the source, the last writes the sink, and the others
// work in place in the tile.
//
// The inverse is the forward transform with the parts swapped on both sides.

#include "MixedRadix.h"

#include "../InlinedArray.h"
#include "../Tiles.h"
#include "Builtins/WholeArray/Common.h"

#include "arrjit/Dialect/Array/Transforms/Rewrites.h"
#include "arrjit/Support/Fourier.h"

#include <bit>

namespace arrjit::frontend::fft {
namespace {

/// Larger butterflies would leave registers for too few threads.
constexpr int64_t preferredRadix = 16;
/// More local memory would leave room for too few groups.
constexpr int64_t mostTileBytes = 40 << 10;
/// A group's threads, if its sequences are short enough to leave a choice.
constexpr int64_t preferredThreads = 128, mostThreads = 512;
/// Of memory: the least that is moved at once, and a run that moves at full
/// speed.
constexpr int64_t sectorBytes = 32, runBytes = 64;
/// Addresses in local memory that are this far apart share a bank.
constexpr int64_t bankCycleBytes = 128;

/// An element of an array [outer, length, inner].
struct Position {
  Expr outer, row, inner;
};
using Source = std::function<Complex(const Position &)>;
using Sink = std::function<void(const Position &, const Complex &)>;

Complex swapped(const Complex &a) { return {a.im, a.re}; }

/// Transforms the axis `length` of [outer, length, rest, done, inner] into that
/// of [outer, rest, length, done, inner].
struct Pass {
  int64_t length, rest, done;
  Source source;
  Sink sink;
  /// Whether its tile ends by turning the spectrum of real numbers that were
  /// packed in pairs into their own.
  bool mirrors = false;
};

class Decomposition {
public:
  Decomposition(Context &c, RootTable &roots, array::FFTOp op, int64_t n);

  Array run(const Array &input);

private:
  class TileLoop;

  Array newArray(const Exprs &shape, ScalarKind kind) {
    return uninitialized(c, kind, shape, "a Fourier transform writes it");
  }
  /// In an array [outer, rows, inner], counting elements.
  Expr offsetOf(const Position &at, int64_t rows) const {
    return (at.outer * rows + at.row) * inner + at.inner;
  }
  /// A temporary of the complex transform's size.
  std::pair<Source, Sink> newTemporary();
  Source sourceFor(const InlinedArray &input);
  Sink sinkFor(const Buffer &result);
  /// Writes bins k and `length` - k, where k is the position's row.
  void mirror(const Source &packed, const Position &at, const Sink &sink);
  Complex mirrorFactor(const Expr &k) {
    return timesMinusI(roots.root(kind, n, length, k));
  }

  Context &c;
  RootTable &roots;
  array::FFTOp op;
  ScalarKind kind, complexKind;
  bool isFromReal, isToReal, isPacked;
  /// The op's length, and that of the complex transform.
  int64_t n, length;
  Exprs outerShape, innerShape;
  Expr outer, inner;
  int64_t elementBytes, tileBytes;
};

class Decomposition::TileLoop {
public:
  TileLoop(Decomposition &whole, const Pass &pass);

  void write();

private:
  /// The positions of a sequence's first input and first output.
  std::pair<Position, Position> startsOf(const Expr &sequence) const;
  /// Runs `body(sequence, item)` for each of `items` in each of the tile's
  /// sequences. Neighbouring threads take neighbours in memory.
  void forEachInTile(int64_t items, bool isDenseRow,
                     const std::function<void(Expr, Expr)> &body);
  /// Where the block lies that the first `stages` stages leave for the outputs
  /// with the low digits `digits`.
  Expr placeOf(const Expr &sequence, Expr digits, size_t stages) const;
  void writeStage(size_t stage, const Expr &sequence, const Expr &number);
  void writeTile();

  Decomposition &whole;
  Context &c;
  const Pass &pass;
  bool readsRows, writesRows;
  Expr sequences;
  std::vector<int64_t> radices;
  /// In the tile: between the elements of each stage's butterflies, and between
  /// sequences.
  std::vector<int64_t> strides;
  int64_t pitch = 0;
  /// The sequences to a tile, and the first of this one.
  int64_t width = 1;
  Expr first;
  Buffer tile;
};

Decomposition::TileLoop::TileLoop(Decomposition &whole, const Pass &pass)
    : whole(whole), c(whole.c), pass(pass),
      readsRows(whole.inner.is(1) && pass.rest * pass.done == 1),
      writesRows(whole.inner.is(1) && pass.done == 1),
      sequences(whole.outer * (pass.rest * pass.done) * whole.inner) {
  // One thread to a row would not coalesce.
  bool sharesRow = writesRows && pass.length * whole.elementBytes > runBytes;
  radices = fourier::splitEvenly(
      pass.length, std::min(preferredRadix, pass.length - sharesRow));
  int64_t span = pass.length;
  for (int64_t radix : radices)
    strides.push_back(span /= radix);
  // Later stages give the first digit to neighbouring threads, which an odd
  // stride spreads over the banks.
  strides[0] |= 1;
  pitch = radices[0] * strides[0];

  int64_t wanted = std::max<int64_t>(radices[0], 8) * preferredThreads;
  width = std::max<int64_t>(wanted / pass.length,
                            readsRows ? 1 : runBytes / whole.elementBytes);
  int64_t banks = bankCycleBytes / whole.elementBytes;
  int64_t fitting = whole.tileBytes / whole.elementBytes / (pitch + banks);
  width = static_cast<int64_t>(
      std::bit_floor<uint64_t>(std::clamp<int64_t>(fitting, 1, width)));
  // So must the columns be, which neighbouring threads take.
  if (int64_t apart = std::max<int64_t>(banks / width, 1); !readsRows)
    while (pitch % (2 * apart) != apart)
      ++pitch;
}

std::pair<Position, Position>
Decomposition::TileLoop::startsOf(const Expr &sequence) const {
  // Those past the end repeat the last, and so store what it does.
  Expr number = width > 1 ? min(first + sequence, sequences - 1) : first;
  Exprs at =
      splitIndex(number, Exprs{whole.outer, pass.rest, pass.done, whole.inner});
  return {{at[0], at[1] * pass.done + at[2], at[3]},
          {at[0], at[1] * (pass.length * pass.done) + at[2], at[3]}};
}

void Decomposition::TileLoop::forEachInTile(
    int64_t items, bool isDenseRow,
    const std::function<void(Expr, Expr)> &body) {
  forEachIndex(c, width * items, [&](const Expr &index) {
    if (isDenseRow)
      body(floorDiv(index, items), mod(index, items));
    else
      body(mod(index, width), floorDiv(index, width));
  });
}

Expr Decomposition::TileLoop::placeOf(const Expr &sequence, Expr digits,
                                      size_t stages) const {
  Expr place = sequence * pitch;
  for (size_t stage = 0; stage < stages; ++stage) {
    place =
        place + strides[stage] *
                    (stage + 1 < stages ? mod(digits, radices[stage]) : digits);
    digits = floorDiv(digits, radices[stage]);
  }
  return place;
}

void Decomposition::TileLoop::writeStage(size_t stage, const Expr &sequence,
                                         const Expr &number) {
  int64_t radix = radices[stage], blocks = 1;
  for (size_t earlier = 0; earlier < stage; ++earlier)
    blocks *= radices[earlier];
  int64_t span = pass.length / blocks / radix;
  Expr digits = span > 1 ? mod(number, blocks) : number;
  Expr j = span > 1 ? floorDiv(number, blocks) : 0;
  auto byteOf = [&, place = placeOf(sequence, digits, stage) + j](int64_t k) {
    return (place + k * strides[stage]) * whole.elementBytes;
  };
  auto [from, to] = startsOf(sequence);
  auto below = [](Position at, const Expr &rows) {
    at.row = at.row + rows;
    return at;
  };

  std::vector<Complex> values;
  values.reserve(radix);
  for (int64_t t = 0; t < radix; ++t)
    values.push_back(
        stage > 0 ? loadComplex(c, tile, byteOf(t), whole.kind)
                  : pass.source(
                        below(from, (t * span + j) * (pass.rest * pass.done))));
  values = butterfly(c, values);
  // A sink's stores must not come between the loads of the roots.
  for (int64_t k = 0; k < radix; ++k) {
    int64_t size = pass.length * pass.rest;
    if (span > 1 && k > 0)
      values[k] = multiply(c, values[k],
                           whole.roots.twiddle(whole.kind, radix, span, k, j));
    else if (span == 1 && pass.rest > 1)
      values[k] = multiply(c, values[k],
                           whole.roots.root(whole.kind, size, size,
                                            (digits + k * blocks) *
                                                floorDiv(from.row, pass.done)));
  }
  for (int64_t k = 0; k < radix; ++k) {
    if (span > 1 || pass.mirrors)
      storeComplex(c, values[k], tile, byteOf(k));
    else
      pass.sink(below(to, (digits + k * blocks) * pass.done), values[k]);
  }
}

void Decomposition::TileLoop::writeTile() {
  auto threads = static_cast<int64_t>(
      std::bit_ceil<uint64_t>(width * pass.length / radices[0]));
  tile = allocateTile(c, width * pitch * whole.elementBytes,
                      std::min(threads, mostThreads),
                      "it holds a tile of a Fourier transform");
  for (size_t stage = 0; stage < radices.size(); ++stage)
    forEachInTile(pass.length / radices[stage],
                  stage + 1 < radices.size() ? readsRows : writesRows,
                  [&](const Expr &sequence, const Expr &number) {
                    writeStage(stage, sequence, number);
                  });
  if (!pass.mirrors)
    return;
  forEachInTile(pass.length / 2 + 1, writesRows,
                [&](const Expr &sequence, const Expr &k) {
                  Position at = startsOf(sequence).second;
                  at.row = k;
                  auto packed = [&](const Position &bin) {
                    return loadComplex(
                        c, tile,
                        placeOf(sequence, bin.row, radices.size()) *
                            whole.elementBytes,
                        whole.kind);
                  };
                  whole.mirror(packed, at, pass.sink);
                });
}

void Decomposition::TileLoop::write() {
  if (radices.size() == 1 && !pass.mirrors) {
    width = 1;
    return forEachIndex(c, sequences, [&](const Expr &sequence) {
      first = sequence;
      writeStage(0, 0, 0);
    });
  }
  forEachTile(c, ceilDiv(sequences, width), [&](const Expr &number) {
    first = number * width;
    writeTile();
  });
}

Decomposition::Decomposition(Context &c, RootTable &roots, array::FFTOp op,
                             int64_t n)
    : c(c), roots(roots), op(op),
      kind(array::kindOf(array::typeOf(op.getResult(0)).getElementType())),
      complexKind(promote(kind, ScalarKind::Complex64)),
      isFromReal(op.getInput().size() == 1), isToReal(op.getNumResults() == 1),
      isPacked((isFromReal || isToReal) && n % 2 == 0), n(n),
      length(isPacked ? n / 2 : n), elementBytes(scalarSize(complexKind)),
      tileBytes(std::min<int64_t>(c.target.localMemoryBytes, mostTileBytes)) {
  llvm::ArrayRef<Expr> shape = array::shapeOf(op.getResult(0));
  outerShape = shape.take_front(op.getTransformedAxis());
  innerShape = shape.drop_front(op.getTransformedAxis() + 1);
  outer = product(outerShape);
  inner = product(innerShape);
}

std::pair<Source, Sink> Decomposition::newTemporary() {
  Buffer buffer = newArray({outer, length, inner}, complexKind).storage->buffer;
  return {[this, buffer](const Position &at) {
            return loadComplex(c, buffer, offsetOf(at, length) * elementBytes,
                               kind);
          },
          [this, buffer](const Position &at, const Complex &value) {
            storeComplex(c, value, buffer, offsetOf(at, length) * elementBytes);
          }};
}

Source Decomposition::sourceFor(const InlinedArray &input) {
  return [this, &input](const Position &at) -> Complex {
    auto get = [&](const Expr &row) {
      Exprs indices = splitIndex(at.outer, outerShape);
      indices.push_back(row);
      llvm::append_range(indices, splitIndex(at.inner, innerShape));
      Scalars parts = input.at(indices);
      return Complex{parts[0], isFromReal ? like(parts[0], 0) : parts[1]};
    };
    const Expr &k = at.row;
    if (isFromReal && isPacked)
      return {get(2 * k).re, get(2 * k + 1).re};
    if (!isToReal)
      return op.getInverse() ? swapped(get(k)) : get(k);

    // The ends of a real signal's spectrum are real, whatever is given.
    auto bin = [&](const Expr &row) {
      Complex value = get(row);
      value.im =
          select(c.builder.value(eq(k, 0), ScalarKind::Bool), 0, value.im);
      return value;
    };
    if (!isPacked) {
      Complex value = bin(min(k, n - k));
      Scalar isGiven = c.builder.value(le(k, n / 2), ScalarKind::Bool);
      return {select(isGiven, value.im, -value.im), value.re};
    }
    Complex a = bin(k), b = conjugate(bin(length - k));
    return swapped(a + b + multiply(c, a - b, conjugate(mirrorFactor(k))));
  };
}

Sink Decomposition::sinkFor(const Buffer &result) {
  return [this, result](const Position &at, Complex value) {
    if (op.getInverse())
      value = swapped(value);
    if (std::optional<Expr> scale = op.getScale()) {
      Scalar factor = c.builder.value(
          kind == ScalarKind::Float32 ? Expr::get(ExprKind::FToSingle, {*scale})
                                      : *scale,
          kind);
      value = {value.re * factor, value.im * factor};
    }
    int64_t rows = isFromReal ? n / 2 + 1 : length;
    auto store = [&] {
      storeComplex(c, value, result, offsetOf(at, rows) * elementBytes);
      return Scalars();
    };
    auto storeReal = [&](const Scalar &part, const Expr &row) {
      c.builder.store(part, {result, offsetOf({at.outer, row, at.inner}, n) *
                                         scalarSize(kind)});
    };
    if (isFromReal && !isPacked) {
      value.im =
          select(c.builder.value(eq(at.row, 0), ScalarKind::Bool), 0, value.im);
      c.builder.when(c.builder.value(lt(at.row, rows), ScalarKind::Bool),
                     store);
    } else if (isToReal && !isPacked) {
      storeReal(value.re, at.row);
    } else if (isToReal && !inner.is(1)) {
      storeReal(value.re, 2 * at.row);
      storeReal(value.im, 2 * at.row + 1);
    } else {
      store();
    }
  };
}

void Decomposition::mirror(const Source &packed, const Position &at,
                           const Sink &sink) {
  const Expr &k = at.row;
  Complex a = packed(at);
  Complex b =
      conjugate(packed({at.outer, select(eq(k, 0), 0, length - k), at.inner}));
  Complex even = a + b, odd = multiply(c, a - b, mirrorFactor(k));
  Scalar isEnd = c.builder.value(eq(k, 0), ScalarKind::Bool);
  auto half = [&](const Complex &twice) {
    return Complex{twice.re * 0.5, select(isEnd, 0, twice.im * 0.5)};
  };
  Complex low = half(even + odd), high = half(conjugate(even - odd));
  sink(at, low);
  sink({at.outer, length - k, at.inner}, high);
}

Array Decomposition::run(const Array &input) {
  InlinedArray inlined(c, input, "a Fourier transform reads it");
  Array result = newArray(array::shapeOf(op.getResult(0)).vec(),
                          isToReal ? kind : complexKind);
  Source source = sourceFor(inlined);
  Sink sink = sinkFor(result.storage->buffer);

  // A tile of columns must have a sector's worth of them. Some of it is
  // padding.
  int64_t room = tileBytes - tileBytes / 16;
  std::vector<int64_t> lengths =
      fourier::splitEvenly(length, inner.is(1) && length * elementBytes <= room
                                       ? length
                                       : room / sectorBytes);
  bool mirrors = isFromReal && isPacked;
  if (lengths.size() == 1) {
    TileLoop(*this, {length, 1, 1, source, sink, mirrors}).write();
    return result;
  }
  int64_t done = 1;
  for (int64_t own : lengths) {
    Pass pass{own, length / done / own, done, source, sink};
    if (pass.rest > 1 || mirrors)
      std::tie(source, pass.sink) = newTemporary();
    TileLoop(*this, pass).write();
    done *= own;
  }
  if (Exprs shape = {outer, length / 2 + 1, inner}; mirrors)
    forEachIndex(c, product(shape), [&](const Expr &index) {
      Exprs at = splitIndex(index, shape);
      mirror(source, {at[0], at[1], at[2]}, sink);
    });
  return result;
}

} // namespace

Array decomposeMixedRadix(Context &c, RootTable &roots, array::FFTOp op,
                          const Array &input, int64_t n) {
  return Decomposition(c, roots, op, n).run(input);
}

} // namespace arrjit::frontend::fft
