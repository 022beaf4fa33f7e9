// A transform is a series of passes and sweeps. They take a chunk of slabs at a
// time, where a slab is one index of the outer axis, so that what lies between
// them stays in the cache. Either each thread takes whole chunks, or the
// threads share each step. The bits are the same both ways.

#include "Transform.h"

#include "arrjit/Support/Locks.h"

#include <algorithm>
#include <memory>
#include <numeric>

namespace arrjit::runtime::fft {
namespace {

/// The elements that are worth a task.
constexpr int64_t taskElements = 1 << 13;
/// One thread does a chunk of this many in about a millisecond.
constexpr int64_t largestChunk = 1 << 18;
/// The tables that outlast their calls.
constexpr size_t mostKeptTables = 32;
constexpr int64_t mostKeptBytes = 32 << 20;

int64_t ceilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
int64_t roundUp(int64_t a, int64_t b) { return ceilDiv(a, b) * b; }

/// A block of memory for each task that may run at once.
class Workspaces {
public:
  Workspaces(const RoutineCall &call, int64_t tasks, int64_t bytes)
      : bytes(roundUp(bytes, 64)),
        isTaken(std::min<int64_t>(tasks, threadCount())),
        memory(call.allocate(this->bytes * std::ssize(isTaken))) {}

  template <typename Use> void withOne(Use use) {
    size_t slot = 0;
    while (isTaken[slot].exchange(true, std::memory_order_acquire))
      slot = (slot + 1) % isTaken.size();
    use(memory.start().bytes() + slot * bytes);
    isTaken[slot].store(false, std::memory_order_release);
  }

private:
  int64_t bytes;
  std::vector<std::atomic<bool>> isTaken;
  Allocation memory;
};

template <typename T> class Transformer {
public:
  Transformer(const RoutineCall &call, const Request &request,
              const Tables<T> &tables, const Kernels<T> &kernels)
      : call(call), request(request), tables(tables), kernels(kernels),
        length(tables.problem.length), inner(request.inner) {}

  void run() const;

private:
  struct Chunk {
    Data from, to;
    int64_t slabs = 0;
    /// For a real signal as a complex one, for Bluestein's convolution, and for
    /// what lies between passes.
    Data packed, padded, between;
    /// One thread's tile, or else those of all that share the chunk.
    char *tile = nullptr;
    Workspaces *tiles = nullptr;
  };

  std::array<int64_t, 3> temporaryBytes(int64_t slabs) const;
  Chunk chunkAt(int64_t first, int64_t slabs, char *temporaries) const;
  void runChunk(const Chunk &chunk) const;
  void fromReal(const Chunk &chunk) const;
  void toReal(const Chunk &chunk) const;
  void complex(const Chunk &chunk, Data from, Data to, double scale) const;
  void runPasses(const Chunk &chunk, Data from, Data to, bool isInverse,
                 double scale) const;
  void runSweep(const Chunk &chunk, typename Kernels<T>::SweepKernel kernel,
                Data from, int64_t fromLength, Data to, int64_t toLength,
                const std::vector<Complex<T>> &factors, double scale = 1) const;
  /// Calls `work(slab, begin, end)` for ranges that cover the chunk's rows.
  template <typename Work>
  void forRows(const Chunk &chunk, int64_t rows, Work work) const;
  /// Calls `move(numbers, packed, k, inner)` for each column of each of `rows`
  /// rows. The pointers are to that column's top: in the request's array
  /// `data`, which has `dataRows` rows of `parts` numbers to a column, and in
  /// the packed one.
  template <typename Move>
  void repack(const Chunk &chunk, int64_t rows, Data data, int64_t dataRows,
              int64_t parts, Move move) const;

  const RoutineCall &call;
  const Request &request;
  const Tables<T> &tables;
  const Kernels<T> &kernels;
  /// Of the complex transform.
  int64_t length, inner;
};

template <typename T>
template <typename Work>
void Transformer<T>::forRows(const Chunk &chunk, int64_t rows,
                             Work work) const {
  auto run = [&](int64_t begin, int64_t end) {
    for (int64_t slab = begin / rows; slab * rows < end; ++slab)
      work(slab, std::max<int64_t>(begin - slab * rows, 0),
           std::min(end - slab * rows, rows));
  };
  if (chunk.tiles)
    call.inParallel(chunk.slabs * rows, ceilDiv(4 * taskElements, inner), run);
  else
    run(0, chunk.slabs * rows);
}

template <typename T>
template <typename Move>
void Transformer<T>::repack(const Chunk &chunk, int64_t rows, Data data,
                            int64_t dataRows, int64_t parts, Move move) const {
  auto run = [&](auto *numbers) {
    forRows(chunk, rows, [&](int64_t slab, int64_t begin, int64_t end) {
      auto *own = numbers + slab * dataRows * inner * parts;
      auto *packed =
          static_cast<Complex<T> *>(chunk.packed.start) + slab * length * inner;
      if (inner == 1)
        for (int64_t k = begin; k < end; ++k)
          move(own, packed, k, 1);
      else
        for (int64_t k = begin; k < end; ++k)
          for (int64_t column = 0; column < inner; ++column)
            move(own + column * parts, packed + column, k, inner);
    });
  };
  if (data.isSingle)
    run(static_cast<float *>(data.start));
  else
    run(static_cast<T *>(data.start));
}

template <typename T>
void Transformer<T>::runSweep(const Chunk &chunk,
                              typename Kernels<T>::SweepKernel kernel,
                              Data from, int64_t fromLength, Data to,
                              int64_t toLength,
                              const std::vector<Complex<T>> &factors,
                              double scale) const {
  Sweep<T> sweep{from,
                 to,
                 fromLength,
                 toLength,
                 inner,
                 factors.data(),
                 request.isInverse,
                 static_cast<T>(scale)};
  forRows(chunk, toLength, [&](int64_t slab, int64_t begin, int64_t end) {
    kernel(sweep, slab, begin, end);
  });
}

/// Stockham's order of passes, which leaves the outputs sorted. Only the last
/// can work in place.
template <typename T>
void Transformer<T>::runPasses(const Chunk &chunk, Data from, Data to,
                               bool isInverse, double scale) const {
  int64_t done = 1;
  for (size_t number = 0; number < tables.passes.size(); ++number) {
    const TileTables<T> &own = tables.passes[number];
    bool isLast = number + 1 == tables.passes.size();
    int64_t perSlab = tables.paddedLength / own.length * inner;
    Pass<T> pass{.tables = own,
                 .from = from,
                 .to = isLast || number % 2 == 1 ? to : chunk.between,
                 .fromInner = perSlab,
                 .toInner = done * inner,
                 .sequences = chunk.slabs * perSlab,
                 .isInverse = isInverse,
                 .scale = static_cast<T>(isLast ? scale : 1),
                 .roots = tables.roots,
                 .rootStep = done};
    int64_t tiles = ceilDiv(pass.sequences, kernels.lanes);
    if (chunk.tiles)
      call.inParallel(tiles, ceilDiv(taskElements, own.length * kernels.lanes),
                      [&](int64_t begin, int64_t end) {
                        chunk.tiles->withOne([&](char *tile) {
                          kernels.runTiles(pass, tile, begin, end);
                        });
                      });
    else
      kernels.runTiles(pass, chunk.tile, 0, tiles);
    from = pass.to;
    done *= own.length;
  }
}

template <typename T>
void Transformer<T>::complex(const Chunk &chunk, Data from, Data to,
                             double scale) const {
  if (tables.chirp.empty())
    return runPasses(chunk, from, to, request.isInverse, scale);
  // Bluestein's method: a convolution with a chirp, which can be padded.
  Data padded = chunk.padded;
  int64_t size = tables.paddedLength;
  runSweep(chunk, kernels.modulate, from, length, padded, size, tables.chirp);
  runPasses(chunk, padded, padded, /*isInverse=*/false, 1);
  runSweep(chunk, kernels.modulate, padded, size, padded, size,
           tables.chirpSpectrum);
  runPasses(chunk, padded, padded, /*isInverse=*/true, 1);
  runSweep(chunk, kernels.modulate, padded, size, to, length, tables.chirp,
           scale);
}

template <typename T> void Transformer<T>::fromReal(const Chunk &chunk) const {
  int64_t n = request.length, bins = n / 2 + 1;
  if (!tables.problem.isPacked) {
    repack(chunk, n, chunk.from, n, 1,
           [](auto *signal, Complex<T> *packed, int64_t k, int64_t step) {
             packed[k * step] = {signal[k * step], 0};
           });
    complex(chunk, chunk.packed, chunk.packed, request.scale);
    return repack(
        chunk, bins, chunk.to, bins, 2,
        [](auto *spectrum, Complex<T> *packed, int64_t k, int64_t step) {
          spectrum[2 * k * step] = packed[k * step].re;
          spectrum[2 * k * step + 1] = k == 0 ? 0 : packed[k * step].im;
        });
  }
  // The pairs of a dense row already lie as complex numbers do.
  if (inner > 1)
    repack(chunk, length, chunk.from, n, 1,
           [](auto *signal, Complex<T> *packed, int64_t k, int64_t step) {
             packed[k * step] = {signal[2 * k * step],
                                 signal[(2 * k + 1) * step]};
           });
  complex(chunk, inner > 1 ? chunk.packed : chunk.from, chunk.packed, 0.5);
  runSweep(chunk, kernels.mirror, chunk.packed, length, chunk.to, bins,
           tables.mirrorFactors, request.scale);
}

template <typename T> void Transformer<T>::toReal(const Chunk &chunk) const {
  int64_t n = request.length, bins = n / 2 + 1;
  if (!tables.problem.isPacked) {
    repack(chunk, bins, chunk.from, bins, 2,
           [n](auto *spectrum, Complex<T> *packed, int64_t k, int64_t step) {
             T re = spectrum[2 * k * step];
             T im = k == 0 ? 0 : spectrum[2 * k * step + 1];
             packed[(k == 0 ? 0 : n - k) * step] = {re, -im};
             packed[k * step] = {re, im};
           });
    complex(chunk, chunk.packed, chunk.packed, request.scale);
    return repack(chunk, n, chunk.to, n, 1,
                  [](auto *signal, Complex<T> *packed, int64_t k,
                     int64_t step) { signal[k * step] = packed[k * step].re; });
  }
  runSweep(chunk, kernels.mirror, chunk.from, bins, chunk.packed, length,
           tables.mirrorFactors);
  complex(chunk, chunk.packed, inner > 1 ? chunk.packed : chunk.to,
          request.scale);
  if (inner > 1)
    repack(chunk, length, chunk.to, n, 1,
           [](auto *signal, Complex<T> *packed, int64_t k, int64_t step) {
             signal[2 * k * step] = packed[k * step].re;
             signal[(2 * k + 1) * step] = packed[k * step].im;
           });
}

template <typename T> void Transformer<T>::runChunk(const Chunk &chunk) const {
  if (!request.isReal)
    complex(chunk, chunk.from, chunk.to, request.scale);
  else if (request.isInverse)
    toReal(chunk);
  else
    fromReal(chunk);
}

template <typename T>
std::array<int64_t, 3> Transformer<T>::temporaryBytes(int64_t slabs) const {
  auto bytesIf = [&](bool isNeeded, int64_t rows) {
    return isNeeded ? roundUp(slabs * rows * inner * sizeof(Complex<T>), 64)
                    : 0;
  };
  return {bytesIf(request.isReal, length),
          bytesIf(!tables.chirp.empty(), tables.paddedLength),
          bytesIf(tables.passes.size() > 1, tables.paddedLength)};
}

template <typename T>
auto Transformer<T>::chunkAt(int64_t first, int64_t slabs,
                             char *temporaries) const -> Chunk {
  auto slabOf = [&](Data data, bool isSpectrum) {
    int64_t n = request.length;
    int64_t numbers = !request.isReal ? 2 * n : isSpectrum ? n / 2 * 2 + 2 : n;
    data.start = static_cast<char *>(data.start) +
                 first * numbers * inner * (data.isSingle ? 4 : 8);
    return data;
  };
  std::array<int64_t, 3> bytes = temporaryBytes(slabs);
  bool isSingle = std::is_same_v<T, float>;
  return {.from = slabOf(request.from, request.isInverse),
          .to = slabOf(request.to, !request.isInverse),
          .slabs = std::min(slabs, request.outer - first),
          .packed = {temporaries, isSingle},
          .padded = {temporaries + bytes[0], isSingle},
          .between = {temporaries + bytes[0] + bytes[1], isSingle}};
}

template <typename T> void Transformer<T>::run() const {
  int64_t slabElements = tables.paddedLength * inner;
  // The slabs that fill whole tiles, where a partial one would matter.
  int64_t multiple = tables.passes.size() > 1 || inner >= 4 * kernels.lanes
                         ? 1
                         : kernels.lanes / std::gcd(kernels.lanes, inner);
  auto slabsFor = [&](int64_t elements) {
    return std::min(request.outer,
                    roundUp(ceilDiv(elements, slabElements), multiple));
  };
  int64_t slabs = slabsFor(taskElements),
          chunks = ceilDiv(request.outer, slabs);
  bool isShared =
      slabs * slabElements > largestChunk || chunks < int64_t{threadCount()};
  if (isShared)
    slabs = slabsFor(largestChunk);

  // The first pass is the longest, and no radix is more than that.
  int64_t tileBytes = roundUp((2 * tables.passes[0].length + spareVectors) *
                                  kernels.lanes * sizeof(Complex<T>),
                              64);
  std::array<int64_t, 3> sizes = temporaryBytes(slabs);
  int64_t bytes = sizes[0] + sizes[1] + sizes[2];
  if (isShared) {
    Workspaces tiles(call, ceilDiv(slabs * slabElements, taskElements),
                     tileBytes);
    Allocation temporaries = bytes > 0 ? call.allocate(bytes) : Allocation();
    for (int64_t first = 0; first < request.outer; first += slabs) {
      Chunk chunk = chunkAt(first, slabs, temporaries.start().bytes());
      chunk.tiles = &tiles;
      runChunk(chunk);
    }
    return;
  }
  Workspaces workspaces(call, chunks, tileBytes + bytes);
  call.inParallel(chunks, 1, [&](int64_t begin, int64_t end) {
    workspaces.withOne([&](char *memory) {
      for (int64_t number = begin; number < end; ++number) {
        Chunk chunk = chunkAt(number * slabs, slabs, memory + tileBytes);
        chunk.tile = memory;
        runChunk(chunk);
      }
    });
  });
}

/// Of the conjugate chirp, wrapped around, and over the padded length. It is
/// always computed in doubles.
template <typename T>
std::vector<Complex<T>> chirpSpectrum(const RoutineCall &call, int64_t n,
                                      int64_t size) {
  std::vector<Complex<double>> chirp = makeChirp<double>(n), wrapped(size);
  for (int64_t k = 0; k < n; ++k)
    wrapped[k] = wrapped[k == 0 ? 0 : size - k] = {chirp[k].re, -chirp[k].im};
  transform(call,
            {.from = {wrapped.data()},
             .to = {wrapped.data()},
             .length = size,
             .scale = 1 / static_cast<double>(size)},
            supportedKernels<double>().back());
  // It is symmetric, so the mean of each pair has less of the rounding error.
  std::vector<Complex<T>> spectrum(size);
  for (int64_t k = 0; k < size; ++k) {
    const Complex<double> &a = wrapped[k], &b = wrapped[k == 0 ? 0 : size - k];
    spectrum[k] = {static_cast<T>((a.re + b.re) / 2),
                   static_cast<T>((a.im + b.im) / 2)};
  }
  return spectrum;
}

template <typename T>
std::shared_ptr<const Tables<T>> tablesFor(const RoutineCall &call,
                                           const Problem &problem) {
  // The most recently used are first. Threads may use them during exit.
  static auto &kept = *new std::vector<std::shared_ptr<const Tables<T>>>;
  {
    auto held = lock(Lock::Transforms);
    auto found = std::ranges::find(kept, problem, &Tables<T>::problem);
    if (found != kept.end()) {
      std::rotate(kept.begin(), found, found + 1);
      return kept.front();
    }
  }
  if (problem.length > largestChunk)
    call.supervisor.willBlock();
  auto tables = std::make_shared<Tables<T>>(problem);
  if (!tables->chirp.empty())
    tables->chirpSpectrum =
        chirpSpectrum<T>(call, problem.length, tables->paddedLength);
  if (tables->bytes() > mostKeptBytes)
    return tables;
  auto held = lock(Lock::Transforms);
  kept.insert(kept.begin(), tables);
  size_t count = 0;
  for (int64_t bytes = 0; count < std::min(kept.size(), mostKeptTables);
       ++count) {
    bytes += kept[count]->bytes();
    if (bytes > mostKeptBytes)
      break;
  }
  kept.resize(count);
  return tables;
}

} // namespace

template <typename T>
void transform(const RoutineCall &call, const Request &request,
               const Kernels<T> &kernels) {
  if (request.outer <= 0 || request.length <= 0 || request.inner <= 0)
    return;
  bool isPacked = request.isReal && request.length % 2 == 0;
  Problem problem{.length = isPacked ? request.length / 2 : request.length,
                  .isPacked = isPacked,
                  .isNarrowBatch =
                      2 * request.outer * request.inner <= kernels.lanes};
  Transformer<T>(call, request, *tablesFor<T>(call, problem), kernels).run();
}

template void transform(const RoutineCall &, const Request &,
                        const Kernels<float> &);
template void transform(const RoutineCall &, const Request &,
                        const Kernels<double> &);

} // namespace arrjit::runtime::fft
