// A radix sort of long rows, by a byte at a time from the lowest. Each pass
// counts the digits of each tile, scans the counts, and scatters the tiles. No
// group waits for another, and none needs shuffles.
//
// A tile is first sorted in local memory, so that its stores coalesce. That
// takes half a digit at a time, whose counts a thread keeps in one register.
//
// A selection only counts, from the highest byte, until it knows the key at
// each wanted place. One pass then sorts by how the keys compare with those.

#include "Builtins/WholeArray/UfuncReductions.h"
#include "Sort.h"

namespace arrjit::frontend::sorting {
namespace {

using enum ScalarKind;

constexpr int64_t threads = 256;
constexpr int digitBits = 8, digits = 1 << digitBits, nibbleBits = 4;
/// A thread's counts must fit in a nibble.
constexpr int64_t mostItemsPerThread = 15;
/// A word of counters has nibble k in its low half, and k + 8 in its high one.
constexpr int counterWords = 8;
/// An item is a digit above its position in the tile.
constexpr int positionBits = 16;
/// The local memory of the counters, their totals and the scans.
constexpr int64_t fixedBytes = 13 << 10, bytesWithoutShuffles = 5 << 10;
constexpr int64_t mostTilesToGroup = 16;
constexpr const char *reason = "it holds a tile of a sort";

std::vector<Line> linesOf(const std::vector<Array> &arrays) {
  std::vector<Line> lines;
  llvm::transform(arrays, std::back_inserter(lines), lineOf);
  return lines;
}

class RadixSort {
public:
  RadixSort(Context &c, const Rows &rows);

  std::vector<Array> run();
  std::vector<Array> partition(const Array &places);

private:
  struct Tile {
    Expr row;
    /// In a row's table of counts, that of digit 0.
    Expr counter;
    /// In the arrays, the first element of its row, and its own.
    Expr rowStart, start;
    Expr length;
  };

  using Lines = std::vector<Line>;
  /// What a pass sorts by: a number below `digits`.
  using Digit = std::function<Scalar(const Scalar &key, const Tile &)>;

  Tile tileAt(const Expr &number) const;
  Tile tileAt(const Expr &row, const Expr &within) const;
  Line local(int64_t count, ScalarKind kind) {
    return {allocateTile(c, count * scalarSize(kind), threads, reason), kind};
  }
  Scalar word(const Expr &value) { return c.builder.value(value, UInt32); }
  Scalar load(const Line &line, const auto &...position) {
    return c.builder.load(line.at(position...), line.kind);
  }
  Expr fetch(const Line &line, const Expr &position) {
    ComponentArray number = c.builder.read(line.at(position), line.kind, {});
    return c.fetch(fromComponents(line.kind, {}, {number}), 0);
  }
  /// A statement in which each thread has items that lie `threads` apart. It
  /// gets them all before it uses one, so that their loads overlap.
  void
  forEachItem(const std::function<Scalar(const Expr &)> &get,
              const std::function<void(const Expr &, const Scalar &)> &use);
  /// A slot past the end repeats the last.
  Scalar elementAt(const Line &line, const Tile &tile, const Expr &slot) {
    return load(line, tile.start + min(slot, tile.length - 1));
  }
  Scalar exists(const Tile &tile, const Expr &slot) {
    return c.builder.value(lt(slot, tile.length), Bool);
  }
  Digit byteAt(const Expr &shift);
  void clear(const Line &histogram, int64_t bins);
  void increment(const Line &histogram, const Scalar &bin, const Scalar &when);
  std::vector<Array> copyOfRows();
  Line inMemory(const Array &array);
  void countCandidates(const Line &keys, const Expr &shift,
                       const Array &prefixes, const Array &table);
  Array findKeysAt(const Line &keys, const Array &places);
  ComponentArray runningSum(const ComponentArray &terms, const Expr &count);

  void count(const Line &keys, const Digit &digitOf);
  void scanCounters(const Line &counters, const Line &totals);
  void sortByNibble(const Line &from, const Line &to, int shift,
                    const Line &counters, const Line &totals);
  void scatter(const Tile &tile, const Lines &from, const Lines &to,
               const Digit &digitOf, bool isNibble);
  /// If the digit `isNibble`, it is below 15.
  void writePass(const Lines &from, const Lines &to, const Digit &digitOf,
                 bool isNibble = false);

  Context &c;
  const Rows &rows;
  int64_t stagedBytes, itemsPerThread, tileLength;
  Expr tilesPerRow;
  /// For each row, digit and tile: how many there are, and where they end.
  Array counts, ends;
};

RadixSort::RadixSort(Context &c, const Rows &rows)
    : c(c), rows(rows), stagedBytes(std::max<int64_t>(rows.widestBytes(), 4)) {
  int64_t room = c.target.localMemoryBytes - fixedBytes -
                 (c.target.hasShuffles ? 0 : bytesWithoutShuffles);
  // With an odd count, threads that take neighbouring runs use different banks.
  itemsPerThread = std::min(mostItemsPerThread,
                            (room / threads / (4 + stagedBytes) - 1) | 1);
  tileLength = threads * itemsPerThread;
  tilesPerRow = ceilDiv(rows.length, tileLength);
  ScalarKind kind = counterKind(c, rows.length);
  for (Array *table : {&counts, &ends})
    *table = uninitialized(c, kind, {rows.count, digits * tilesPerRow},
                           "it counts the digits of a sort");
}

RadixSort::Tile RadixSort::tileAt(const Expr &number) const {
  Expr row = rows.count.is(1) ? 0 : floorDiv(number, tilesPerRow);
  return tileAt(row, number - row * tilesPerRow);
}

RadixSort::Tile RadixSort::tileAt(const Expr &row, const Expr &within) const {
  return {row, row * digits * tilesPerRow + within, row * rows.length,
          row * rows.length + within * tileLength,
          min(tileLength, rows.length - within * tileLength)};
}

void RadixSort::forEachItem(
    const std::function<Scalar(const Expr &)> &get,
    const std::function<void(const Expr &, const Scalar &)> &use) {
  forEachIndex(c, threads, [&](const Expr &thread) {
    Scalars items;
    for (int64_t k = 0; k < itemsPerThread; ++k)
      items.push_back(get(k * threads + thread));
    for (int64_t k = 0; k < itemsPerThread; ++k)
      use(k * threads + thread, items[k]);
  });
}

RadixSort::Digit RadixSort::byteAt(const Expr &shift) {
  return [this, shift](const Scalar &key, const Tile &) {
    Scalar rank = rankOf(key);
    return convert(rank >> c.builder.value(shift, rank.kind), UInt32) &
           (digits - 1);
  };
}

void RadixSort::clear(const Line &histogram, int64_t bins) {
  forEachIndex(c, bins, [&](const Expr &bin) {
    c.builder.store(word(0), histogram.at(bin));
  });
}

/// Where a subgroup adds a constant 1 to one counter, a GPU may add them at
/// once.
void RadixSort::increment(const Line &histogram, const Scalar &bin,
                          const Scalar &when) {
  c.builder.when(when, [&] {
    c.builder.update(word(1), histogram.at(bin),
                     [](const Scalars &a, const Scalars &b, const Scalar &) {
                       return Scalars{a[0] + b[0]};
                     });
    return Scalars();
  });
}

ComponentArray RadixSort::runningSum(const ComponentArray &terms,
                                     const Expr &count) {
  return toComponents(
      c, scanBy(c, "add", fromComponents(terms.kind, {count}, {terms}), 0))[0];
}

void RadixSort::count(const Line &keys, const Digit &digitOf) {
  forEachTile(c, rows.count * tilesPerRow, [&](const Expr &number) {
    Tile tile = tileAt(number);
    Line histogram = local(digits, UInt32);
    clear(histogram, digits);
    forEachItem([&](const Expr &slot) { return elementAt(keys, tile, slot); },
                [&](const Expr &slot, const Scalar &key) {
                  increment(histogram, digitOf(key, tile), exists(tile, slot));
                });
    forEachIndex(c, digits, [&](const Expr &digit) {
      Line table = lineOf(counts);
      c.builder.store(convert(load(histogram, digit), table.kind),
                      table.at(tile.counter + digit * tilesPerRow));
    });
  });
}

/// Replaces each counter by the sum of those before it, with all the low halves
/// first. A thread takes a run of words, and a gap follows each run.
void RadixSort::scanCounters(const Line &counters, const Line &totals) {
  auto runOf = [](const Expr &thread, int k) {
    return (counterWords + 1) * thread + k;
  };
  ComponentArrays run;
  for (int k = 0; k < counterWords; ++k)
    run.push_back(c.builder.read(counters.at(runOf(Expr::index(0), k)), UInt32,
                                 {threads}));
  ComponentArrays sums =
      c.builder.map({threads}, run, [](const Scalars &words) {
        Scalar sum = words.front();
        for (const Scalar &next : llvm::drop_begin(words))
          sum = sum + next;
        return Scalars{sum};
      });
  c.builder.write(runningSum(sums[0], threads), totals.at(Expr::index(0)));
  forEachIndex(c, threads, [&](const Expr &thread) {
    Scalar running =
        load(totals, thread) + (load(totals, Expr(threads - 1)) << 16);
    for (int k = counterWords; k-- > 0;) {
      running = running - load(counters, runOf(thread, k));
      c.builder.store(running, counters.at(runOf(thread, k)));
    }
  });
}

void RadixSort::sortByNibble(const Line &from, const Line &to, int shift,
                             const Line &counters, const Line &totals) {
  constexpr int64_t pitch = threads + threads / counterWords;
  auto columnOf = [](const Expr &thread) {
    return thread + floorDiv(thread, counterWords);
  };
  auto countIn = [](const Scalar &packed, const Scalar &place) {
    return convert(packed >> place, UInt32) & ((1 << nibbleBits) - 1);
  };
  // `visit` gets an item, its nibble, and how many of the thread's came before
  // with the same. This gives the count of each nibble.
  using Visit =
      std::function<void(const Scalar &, const Scalar &, const Scalar &)>;
  auto countOwn = [&](const Expr &thread, const Visit &visit) {
    Scalar packed = c.builder.value(0, UInt64);
    for (int64_t k = 0; k < itemsPerThread; ++k) {
      Scalar item = load(from, thread * itemsPerThread + k);
      Scalar nibble = (item >> shift) & ((1 << nibbleBits) - 1);
      Scalar place = convert(nibble * nibbleBits, UInt64);
      if (visit)
        visit(item, nibble, countIn(packed, place));
      packed = packed + (like(packed, 1) << place);
    }
    return packed;
  };

  forEachIndex(c, threads, [&](const Expr &thread) {
    Scalar packed = countOwn(thread, nullptr);
    for (int k = 0; k < counterWords; ++k)
      c.builder.store(
          countIn(packed, k * nibbleBits) |
              (countIn(packed, (k + counterWords) * nibbleBits) << 16),
          counters.at(k * pitch + columnOf(thread)));
  });
  scanCounters(counters, totals);
  forEachIndex(c, threads, [&](const Expr &thread) {
    countOwn(thread, [&](const Scalar &item, const Scalar &nibble,
                         const Scalar &earlier) {
      Scalar half =
          (nibble & (counterWords - 1)) * (2 * pitch) + nibble / counterWords;
      Scalar first =
          load(Line{counters.buffer, UInt16}, half, 2 * columnOf(thread));
      c.builder.store(item, to.at(convert(first, UInt32) + earlier));
    });
  });
}

void RadixSort::scatter(const Tile &tile, const Lines &from, const Lines &to,
                        const Digit &digitOf, bool isNibble) {
  Line items = local(tileLength, UInt32),
       spare = local(tileLength * stagedBytes / 4, UInt32),
       counters = local((counterWords + 1) * threads, UInt32),
       totals = local(threads, UInt32),
       bases = local(digits, counts.dtype.scalar());

  // From an item's place in the sorted tile to its place in the row.
  auto tableOf = [&](const Array &table) {
    return c.builder.read(
        lineOf(table).at(tile.counter + Expr::index(0) * tilesPerRow),
        bases.kind, {digits});
  };
  ComponentArrays shifts = c.builder.map(
      {digits}, {tableOf(ends), runningSum(tableOf(counts), digits)},
      [](const Scalars &x) { return Scalars{x[0] - x[1]}; });
  c.builder.write(shifts[0], bases.at(Expr::index(0)));

  // The slots past the end take the last digit, and so stay last.
  forEachItem([&](const Expr &slot) { return elementAt(from[0], tile, slot); },
              [&](const Expr &slot, const Scalar &key) {
                Scalar digit =
                    select(exists(tile, slot), digitOf(key, tile), digits - 1);
                c.builder.store((digit << positionBits) | word(slot),
                                (isNibble ? spare : items).at(slot));
              });
  if (isNibble) {
    sortByNibble(spare, items, positionBits, counters, totals);
  } else {
    // One digit fills a tile in the high bytes of small keys, and often in keys
    // that are nearly sorted.
    Expr digit = floorDiv(fetch(items, 0), 1 << positionBits);
    Expr alike = fetch(lineOf(counts), tile.counter + digit * tilesPerRow);
    Steps mixed(c.builder), sorted(c.builder);
    mixed.append([&] {
      sortByNibble(items, spare, positionBits, counters, totals);
      sortByNibble(spare, items, positionBits + nibbleBits, counters, totals);
    });
    c.builder.branchSteps(lt(alike, tile.length), mixed, {}, sorted, {});
  }

  for (size_t k = 0; k < from.size(); ++k) {
    Line staged{spare.buffer, from[k].kind};
    forEachItem(
        [&](const Expr &slot) { return elementAt(from[k], tile, slot); },
        [&](const Expr &slot, const Scalar &element) {
          c.builder.store(element, staged.at(slot));
        });
    forEachItem(
        [&](const Expr &slot) { return load(items, slot); },
        [&](const Expr &slot, const Scalar &item) {
          Scalar element = load(staged, item & ((1 << positionBits) - 1)),
                 base = load(bases, item >> positionBits);
          c.builder.when(exists(tile, slot), [&] {
            c.builder.store(element, to[k].at(base, tile.rowStart + slot));
            return Scalars();
          });
        });
  }
}

void RadixSort::writePass(const Lines &from, const Lines &to,
                          const Digit &digitOf, bool isNibble) {
  count(from[0], digitOf);
  store(c, ends, scanBy(c, "add", counts, 1));
  forEachTile(c, rows.count * tilesPerRow, [&](const Expr &number) {
    scatter(tileAt(number), from, to, digitOf, isNibble);
  });
}

std::vector<Array> RadixSort::copyOfRows() {
  std::vector<Array> copies = rows.allocate(c);
  for (auto [copy, array] : llvm::zip_equal(copies, rows.arrays))
    store(c, copy, array);
  return copies;
}

/// Where the array lies in C order, if it does, and otherwise a copy.
Line RadixSort::inMemory(const Array &array) {
  ComponentArray component = toComponents(c, array)[0];
  Expr dense = 0;
  for (auto [axis, extent] : llvm::enumerate(array.shape))
    if (!extent.is(1))
      dense = dense * extent + Expr::index(axis) * array.dtype.size();
  if (std::optional<Address> address = c.builder.stillAt(component);
      address && address->offset == dense)
    return {address->buffer, array.dtype.scalar()};
  Array copy = uninitialized(c, array.dtype, array.shape, "a sort reads it");
  store(c, copy, array);
  return lineOf(copy);
}

std::vector<Array> RadixSort::run() {
  std::vector<Array> first = copyOfRows(), second = rows.allocate(c);
  int64_t passes = rows.arrays.front().dtype.size();
  if (passes == 1) {
    writePass(linesOf(first), linesOf(second), byteAt(0));
    return second;
  }
  forEachStep(c, passes / 2, [&](const Expr &pair) {
    writePass(linesOf(first), linesOf(second), byteAt(2 * digitBits * pair));
    writePass(linesOf(second), linesOf(first),
              byteAt(2 * digitBits * pair + digitBits));
  });
  return first;
}

/// For a few tiles and each place, counts the digits of the keys that start
/// with the place's prefix. Places with one prefix share the counters of the
/// first.
void RadixSort::countCandidates(const Line &keys, const Expr &shift,
                                const Array &prefixes, const Array &table) {
  int64_t places = prefixes.shape[1].constant().value();
  Expr groups = table.shape[1];
  forEachTile(c, rows.count * groups, [&](const Expr &number) {
    Expr row = rows.count.is(1) ? 0 : floorDiv(number, groups);
    auto prefixOf = [&](const Expr &place) {
      return load(lineOf(prefixes), row * places + place);
    };
    auto firstWith = [&](const Scalar &prefix) {
      Scalar first = word(places);
      for (int64_t place = places; place-- > 0;)
        first = select(prefix == prefixOf(place), word(place), first);
      return first;
    };
    Line histogram = local(places * digits, UInt32);
    clear(histogram, places * digits);
    Expr first = number - row * groups;
    forEachStep(c, ceilDiv(tilesPerRow - first, groups), [&](const Expr &k) {
      Tile tile = tileAt(row, first + k * groups);
      forEachItem([&](const Expr &slot) { return elementAt(keys, tile, slot); },
                  [&](const Expr &slot, const Scalar &key) {
                    Scalar rank = rankOf(key);
                    Scalar place = firstWith(
                        rank >> c.builder.value(shift, rank.kind) >> digitBits);
                    increment(histogram,
                              place * digits + byteAt(shift)(key, tile),
                              exists(tile, slot) & (place < places));
                  });
    });
    forEachIndex(c, places * digits, [&](const Expr &bin) {
      Scalar shared = firstWith(prefixOf(floorDiv(bin, digits))) * digits;
      c.builder.store(load(histogram, shared, mod(bin, digits)),
                      lineOf(table).at(number * places * digits + bin));
    });
  });
}

/// For each row, rankOf() the key that a sort would put at each place.
Array RadixSort::findKeysAt(const Line &keys, const Array &places) {
  Exprs shape = {rows.count, places.shape[0]};
  const char *why = "it counts the digits of a selection";
  // Just enough groups to fill the device have the fewest counts to add up.
  int64_t enough = c.target.processors * c.target.threadsPerProcessor / threads;
  Expr groups = ceilDiv(
      tilesPerRow, max(1, min(ceilDiv(rows.count * tilesPerRow, max(enough, 1)),
                              mostTilesToGroup)));
  // `rest` counts among the keys that start with the prefix.
  Array prefixes = uninitialized(c, rankKind(keys.kind), shape, why),
        rest = uninitialized(c, Int64, shape, why),
        table = uninitialized(c, UInt32, {rows.count, groups, shape[1], digits},
                              why),
        totals = uninitialized(c, Int64, {rows.count, shape[1], digits}, why);
  store(c, prefixes, integer(0));
  store(c, rest, places);
  int64_t passes = scalarSize(keys.kind);
  forEachStep(c, passes, [&](const Expr &pass) {
    countCandidates(keys, digitBits * (passes - 1 - pass), prefixes, table);
    store(c, totals, reduceBy(c, "add", toArray(c, table, Int64), {1}));
    Array isBefore = compute(
        c, "less_equal",
        {scanBy(c, "add", totals, 2), placeAxes(rest, totals.shape, {0, 1})});
    Array digit = reduceBy(c, "add", toArray(c, isBefore, prefixes.dtype), {2}),
          passed = reduceBy(c, "add",
                            compute(c, "multiply", {totals, isBefore}), {2});
    store(
        c, prefixes,
        compute(c, "add",
                {compute(c, "multiply", {prefixes, integer(digits)}), digit}));
    store(c, rest, compute(c, "subtract", {rest, passed}));
  });
  return prefixes;
}

std::vector<Array> RadixSort::partition(const Array &places) {
  Lines first;
  for (const Array &array : rows.arrays)
    first.push_back(inMemory(array));
  std::vector<Array> second = rows.allocate(c);
  Line found = lineOf(findKeysAt(first[0], places));
  int64_t count = places.shape[0].constant().value();
  writePass(
      first, linesOf(second),
      [&](const Scalar &key, const Tile &tile) {
        Scalar rank = rankOf(key), digit = word(0);
        for (int64_t place = 0; place < count; ++place) {
          Scalar other = load(found, tile.row * count + place);
          digit = digit + convert(rank > other, UInt32) +
                  convert(rank >= other, UInt32);
        }
        return digit;
      },
      /*isNibble=*/2 * count < (1 << nibbleBits) - 1);
  return second;
}

} // namespace

std::vector<Array> radixSelect(Context &c, const Rows &rows,
                               const Array &places) {
  return RadixSort(c, rows).partition(places);
}

std::vector<Array> radixSort(Context &c, const Rows &rows) {
  return RadixSort(c, rows).run();
}

} // namespace arrjit::frontend::sorting
