// The loops that Kernels.h describes, for vectors of `vectorBytes`.
//
// Only the forward transform is written. The inverse is that with the real and
// imaginary parts swapped on both sides.

/// A block of this size takes all its stages while it is in the nearest cache.
inline constexpr int64_t blockBytes = 16 << 10;
/// The hardware does not foresee a walk down columns.
inline constexpr int64_t rowsAhead = 16;

template <typename T, int N> struct VectorOf {
  typedef T Type __attribute__((vector_size(N * sizeof(T))));
};

template <typename V>
Complex<V> operator+(const Complex<V> &a, const Complex<V> &b) {
  return {a.re + b.re, a.im + b.im};
}
template <typename V>
Complex<V> operator-(const Complex<V> &a, const Complex<V> &b) {
  return {a.re - b.re, a.im - b.im};
}
template <typename V, typename W>
Complex<V> operator*(const Complex<V> &a, const Complex<W> &b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
/// a * b + c.
template <typename V, typename W>
Complex<V> multiplyAdd(const Complex<V> &a, const Complex<W> &b,
                       const Complex<V> &c) {
  return {a.re * b.re + (c.re - a.im * b.im),
          a.re * b.im + (c.im + a.im * b.re)};
}
/// The same for a real `b`.
template <typename V, typename T>
Complex<V> scaleAdd(const Complex<V> &a, T b, const Complex<V> &c) {
  return {a.re * b + c.re, a.im * b + c.im};
}
template <typename V> Complex<V> timesMinusI(const Complex<V> &a) {
  return {a.im, -a.re};
}

/// Calls `use` with the numbers, as their own type.
template <typename T, typename Use> void withNumbers(Data data, Use use) {
  if constexpr (sizeof(T) > sizeof(float))
    if (!data.isSingle)
      return use(static_cast<double *>(data.start));
  use(static_cast<float *>(data.start));
}

template <typename T> class Tile {
public:
  static constexpr int lanes = vectorBytes / sizeof(T);

  Tile(const Pass<T> &pass, void *scratch)
      : pass(pass), length(pass.tables.length),
        elements(static_cast<C *>(scratch)), spare(elements + length) {}

  /// Takes the sequences from `first` on.
  void run(int64_t first) {
    withNumbers<T>(pass.from, [&](const auto *numbers) {
      load(numbers, offsetsOf(first, pass.fromInner));
    });
    transform(elements, 0);
    if (pass.fromInner != pass.toInner)
      twiddle(first);
    withNumbers<T>(pass.to, [&](auto *numbers) {
      store(numbers, offsetsOf(first, pass.toInner));
    });
  }

private:
  using V = typename VectorOf<T, lanes>::Type;
  using C = Complex<V>;
  using Offsets = std::array<int64_t, lanes>;
  static constexpr auto eachLane = std::make_integer_sequence<int, lanes>();

  template <typename Stored> static V loadVector(const Stored *numbers) {
    typename VectorOf<Stored, lanes>::Type stored;
    std::memcpy(&stored, numbers, sizeof(stored));
    return __builtin_convertvector(stored, V);
  }
  template <typename Stored> static void storeVector(Stored *numbers, V value) {
    using Vector = typename VectorOf<Stored, lanes>::Type;
    Vector stored = __builtin_convertvector(value, Vector);
    std::memcpy(numbers, &stored, sizeof(stored));
  }
  template <int Part, int... L>
  static V deinterleave(V a, V b, std::integer_sequence<int, L...>) {
    return __builtin_shufflevector(a, b, (2 * L + Part)...);
  }
  template <int Half, int... L>
  static V interleave(V a, V b, std::integer_sequence<int, L...>) {
    return __builtin_shufflevector(
        a, b, (L % 2 * lanes + L / 2 + Half * lanes / 2)...);
  }
  /// Swaps the blocks of side `Side` across the diagonals, then smaller ones.
  template <int Side, int... L>
  [[gnu::always_inline]] static void
  transpose(V *rows, std::integer_sequence<int, L...> all) {
#pragma GCC unroll 16
    for (int row = 0; row < lanes; ++row) {
      if (row & Side)
        continue;
      V a = rows[row], b = rows[row + Side];
      rows[row] =
          __builtin_shufflevector(a, b, (L & Side ? lanes + L - Side : L)...);
      rows[row + Side] =
          __builtin_shufflevector(a, b, (L & Side ? lanes + L : L + Side)...);
    }
    if constexpr (Side > 1)
      transpose<Side / 2>(rows, all);
  }

  /// Where each lane's sequence starts, in real numbers. Spare lanes repeat the
  /// last, and so store what it does.
  Offsets offsetsOf(int64_t first, int64_t inner) const {
    Offsets offsets;
    int64_t outer = first / inner, column = first % inner;
    for (int lane = 0; lane < lanes; ++lane) {
      offsets[lane] = 2 * (outer * length * inner + column);
      if (first + lane + 1 < pass.sequences && ++column == inner) {
        column = 0;
        ++outer;
      }
    }
    return offsets;
  }
  static bool areAdjacent(const Offsets &offsets) {
    bool adjacent = true;
    for (int lane = 1; lane < lanes; ++lane)
      adjacent &= offsets[lane] == offsets[lane - 1] + 2;
    return adjacent;
  }
  template <typename Stored> static void prefetch(const Stored *row) {
    for (size_t k = 0; k < size_t{2} * lanes; k += 64 / sizeof(Stored))
      __builtin_prefetch(row + k);
    __builtin_prefetch(row + 2 * lanes - 1);
  }

  template <typename Stored>
  void load(const Stored *numbers, Offsets offsets) const {
    V *parts = &elements->re;
    int64_t count = 2 * length, step = pass.fromInner, swap = pass.isInverse;
    if (step == 1 && count >= lanes) {
      for (int64_t next = 0; next < count; next += lanes) {
        int64_t k = std::min(next, count - lanes);
        V block[lanes];
#pragma GCC unroll 16
        for (int lane = 0; lane < lanes; ++lane)
          block[lane] = loadVector(numbers + offsets[lane] + k);
        transpose<lanes / 2>(block, eachLane);
#pragma GCC unroll 16
        for (int row = 0; row < lanes; ++row)
          parts[k + (row ^ swap)] = block[row];
      }
    } else if (areAdjacent(offsets)) {
      for (int64_t k = 0; k < count; k += 2) {
        const Stored *row = numbers + offsets[0] + k * step;
        if (k + 2 * rowsAhead < count)
          prefetch(row + 2 * rowsAhead * step);
        V low = loadVector(row), high = loadVector(row + lanes);
        parts[k + swap] = deinterleave<0>(low, high, eachLane);
        parts[k + 1 - swap] = deinterleave<1>(low, high, eachLane);
      }
    } else {
      for (int64_t k = 0; k < count; ++k) {
        V part = {};
        for (int lane = 0; lane < lanes; ++lane)
          part[lane] = numbers[offsets[lane] + (k & ~1) * step + (k & 1)];
        parts[k ^ swap] = part;
      }
    }
  }

  template <typename Stored>
  void store(Stored *numbers, Offsets offsets) const {
    const V *parts = &elements->re;
    const uint16_t *places = pass.tables.places.data();
    int64_t count = 2 * length, step = pass.toInner, swap = pass.isInverse;
    T scale = pass.scale;
    auto output = [&](int64_t k, int64_t part) {
      return parts[int64_t{2} * places[k >> 1] + (part ^ swap)] * scale;
    };
    if (step == 1 && count >= lanes) {
      for (int64_t next = 0; next < count; next += lanes) {
        int64_t k = std::min(next, count - lanes);
        V block[lanes];
#pragma GCC unroll 16
        for (int row = 0; row < lanes; ++row)
          block[row] = output(k + (row & ~1), row & 1);
        transpose<lanes / 2>(block, eachLane);
#pragma GCC unroll 16
        for (int lane = 0; lane < lanes; ++lane)
          storeVector(numbers + offsets[lane] + k, block[lane]);
      }
    } else if (areAdjacent(offsets)) {
      for (int64_t k = 0; k < count; k += 2) {
        Stored *row = numbers + offsets[0] + k * step;
        if (k + 2 * rowsAhead < count)
          prefetch(row + 2 * rowsAhead * step);
        V re = output(k, 0), im = output(k, 1);
        storeVector(row, interleave<0>(re, im, eachLane));
        storeVector(row + lanes, interleave<1>(re, im, eachLane));
      }
    } else {
      for (int64_t k = 0; k < count; k += 2) {
        V re = output(k, 0), im = output(k, 1);
        for (int lane = 0; lane < lanes; ++lane) {
          Stored *number = numbers + offsets[lane] + k * step;
          number[0] = static_cast<Stored>(re[lane]);
          number[1] = static_cast<Stored>(im[lane]);
        }
      }
    }
  }

  /// Multiplies by the roots between this pass and the next. Each is one of a
  /// few coarse roots, turned by one of a few small steps.
  void twiddle(int64_t first) const {
    Offsets powers;
    for (int lane = 0; lane < lanes; ++lane)
      powers[lane] = std::min(first + lane, pass.sequences - 1) %
                     pass.fromInner / pass.toInner * pass.rootStep;
    auto rootsFor = [&](int64_t k, double offset) {
      C roots = {};
      for (int lane = 0; lane < lanes; ++lane) {
        Complex<T> root = pass.roots.template at<T>(k * powers[lane], offset);
        roots.re[lane] = root.re;
        roots.im[lane] = root.im;
      }
      return roots;
    };
    int64_t steps = 1;
    while (steps < spareVectors && 4 * steps * steps <= length)
      steps *= 2;
    for (int64_t k = 1; k < steps; ++k)
      spare[k] = rootsFor(k, 1);
    spare[0] = C();
    for (int64_t start = 0; start < length; start += steps) {
      C coarse = rootsFor(start, 0);
      for (int64_t k = start; k < std::min(start + steps, length); ++k) {
        C &element = elements[pass.tables.places[k]];
        element = element * (coarse + coarse * spare[k - start]);
      }
    }
  }

  [[gnu::always_inline]] static std::array<C, 4>
  transform4(const C &a, const C &b, const C &c, const C &d) {
    C even = a + c, odd = b + d, low = a - c, high = timesMinusI(b - d);
    return {even + odd, low + high, even - odd, low - high};
  }

  /// A radix of 0 stands for the stage's own, which is odd.
  template <int Radix, bool HasTwiddles>
  [[gnu::always_inline]] static void
  butterfly(C *x, int64_t span, int64_t radix, const Complex<T> *roots,
            const Complex<T> *twiddles, C *spare) {
    auto put = [&](int64_t k, const C &value) {
      x[k * span] = HasTwiddles && k > 0 ? value * twiddles[k - 1] : value;
    };
    if constexpr (Radix == 2) {
      C a = x[0], b = x[span];
      put(0, a + b);
      put(1, a - b);
    } else if constexpr (Radix == 4) {
      auto outputs = transform4(x[0], x[span], x[2 * span], x[3 * span]);
#pragma GCC unroll 4
      for (int k = 0; k < 4; ++k)
        put(k, outputs[k]);
    } else if constexpr (Radix == 8) {
      auto even = transform4(x[0], x[2 * span], x[4 * span], x[6 * span]);
      auto odd = transform4(x[span], x[3 * span], x[5 * span], x[7 * span]);
      odd[1] = odd[1] + timesMinusI(odd[1]);
      odd[2] = timesMinusI(odd[2]);
      odd[3] = timesMinusI(odd[3]) - odd[3];
      constexpr T diagonal = std::numbers::sqrt2_v<T> / 2;
#pragma GCC unroll 2
      for (int k = 0; k < 4; k += 2) {
        put(k, even[k] + odd[k]);
        put(k + 4, even[k] - odd[k]);
        put(k + 1, scaleAdd(odd[k + 1], diagonal, even[k + 1]));
        put(k + 5, scaleAdd(odd[k + 1], -diagonal, even[k + 1]));
      }
    } else {
      // Elements t and radix - t meet conjugate roots.
      C registers[std::max(Radix, 1)], *pairs = Radix ? registers : spare;
      C first = x[0], total = first;
      for (int64_t t = 1; 2 * t < radix; ++t) {
        C a = x[t * span], b = x[(radix - t) * span];
        pairs[t] = a + b;
        pairs[radix - t] = timesMinusI(b - a);
        total = total + pairs[t];
      }
      put(0, total);
      for (int64_t k = 1; 2 * k < radix; ++k) {
        C even = scaleAdd(pairs[1], roots[k].re, first);
        C odd = {pairs[radix - 1].re * roots[k].im,
                 pairs[radix - 1].im * roots[k].im};
        for (int64_t t = 2, power = k; 2 * t < radix; ++t) {
          power += power + k < radix ? k : k - radix;
          even = scaleAdd(pairs[t], roots[power].re, even);
          odd = scaleAdd(pairs[radix - t], roots[power].im, odd);
        }
        put(k, even + odd);
        put(radix - k, even - odd);
      }
    }
  }

  template <int Radix>
  void runStage(const Stage<T> &stage, C *begin, const C *end) const {
    int64_t radix = Radix ? Radix : stage.radix, span = stage.span;
    const Complex<T> *roots = stage.roots.data();
    const Complex<T> *twiddles = stage.twiddles.data();
    for (C *block = begin; block != end; block += radix * span) {
      butterfly<Radix, false>(block, span, radix, roots, nullptr, spare);
      for (int64_t j = 1; j < span; ++j)
        butterfly<Radix, true>(block + j, span, radix, roots,
                               twiddles + j * (radix - 1), spare);
    }
  }

  void runStage(const Stage<T> &stage, C *begin, const C *end) const {
    switch (stage.radix) {
    case 2:
      return runStage<2>(stage, begin, end);
    case 3:
      return runStage<3>(stage, begin, end);
    case 4:
      return runStage<4>(stage, begin, end);
    case 5:
      return runStage<5>(stage, begin, end);
    case 7:
      return runStage<7>(stage, begin, end);
    case 8:
      return runStage<8>(stage, begin, end);
    default:
      return runStage<0>(stage, begin, end);
    }
  }

  /// Runs the stages from number `next` on, over one block of that stage.
  void transform(C *block, size_t next) const {
    const std::vector<Stage<T>> &stages = pass.tables.stages;
    if (next == stages.size())
      return;
    const Stage<T> &stage = stages[next];
    const C *end = block + stage.radix * stage.span;
    if ((end - block) * int64_t{sizeof(C)} <= blockBytes) {
      for (; next < stages.size(); ++next)
        runStage(stages[next], block, end);
      return;
    }
    runStage(stage, block, end);
    for (; block != end; block += stage.span)
      transform(block, next + 1);
  }

  const Pass<T> &pass;
  int64_t length;
  C *elements, *spare;
};

template <typename T>
void runTiles(const Pass<T> &pass, void *scratch, int64_t begin, int64_t end) {
  Tile<T> tile(pass, scratch);
  for (int64_t number = begin; number < end; ++number)
    tile.run(number * Tile<T>::lanes);
}

/// Sets the rows from `begin` to `end` of one slab to `compute(get, factor, k)`
/// times the scale, where `get` gives a row's element in the same column.
template <typename T, typename Compute>
void sweepRows(const Sweep<T> &sweep, int64_t slab, int64_t begin, int64_t end,
               Compute compute) {
  auto run = [begin, end, compute](const auto *from, auto *to, auto inner,
                                   const Complex<T> *factors, T sign, T scale) {
    for (int64_t k = begin; k < end; ++k)
      for (int64_t column = 0; column < inner; ++column) {
        auto get = [&](int64_t row) {
          const auto *number = from + 2 * (row * inner + column);
          return Complex<T>{number[0], number[1]};
        };
        auto factor = [&] {
          return Complex<T>{factors[k].re, sign * factors[k].im};
        };
        Complex<T> value = compute(get, factor, k);
        to[2 * (k * inner + column)] = value.re * scale;
        to[2 * (k * inner + column) + 1] = value.im * scale;
      }
  };
  withNumbers<T>(sweep.from, [&](const auto *from) {
    withNumbers<T>(sweep.to, [&](auto *to) {
      from += 2 * slab * sweep.fromLength * sweep.inner;
      to += 2 * slab * sweep.toLength * sweep.inner;
      T sign = sweep.isInverse ? -1 : 1;
      if (sweep.inner == 1)
        run(from, to, std::integral_constant<int64_t, 1>(), sweep.factors, sign,
            sweep.scale);
      else
        run(from, to, sweep.inner, sweep.factors, sign, sweep.scale);
    });
  });
}

template <typename T>
void modulate(const Sweep<T> &sweep, int64_t slab, int64_t begin, int64_t end) {
  int64_t padding = std::clamp(sweep.fromLength, begin, end);
  sweepRows(sweep, slab, begin, padding,
            [](auto get, auto factor, int64_t k) { return get(k) * factor(); });
  withNumbers<T>(sweep.to, [&](auto *to) {
    std::fill_n(to + 2 * (slab * sweep.toLength + padding) * sweep.inner,
                2 * (end - padding) * sweep.inner, 0);
  });
}

template <typename T>
void mirror(const Sweep<T> &sweep, int64_t slab, int64_t begin, int64_t end) {
  int64_t half = std::min(sweep.fromLength, sweep.toLength);
  sweepRows(sweep, slab, std::max<int64_t>(begin, 1), std::min(end, half),
            [half](auto get, auto factor, int64_t k) {
              Complex<T> a = get(k), b = get(half - k);
              b.im = -b.im;
              return multiplyAdd(a - b, factor(), a + b);
            });
  // The two ends of the spectrum are real, and share the first packed element.
  auto ends = [half, isInverse = sweep.isInverse](auto get, auto, int64_t k) {
    Complex<T> first = get(0);
    if (isInverse)
      return Complex<T>{first.re + get(half).re, first.re - get(half).re};
    return Complex<T>{2 * (first.re + (k == 0 ? first.im : -first.im)), 0};
  };
  for (int64_t k : {int64_t{0}, half})
    if (begin <= k && k < end)
      sweepRows(sweep, slab, k, k + 1, ends);
}

template <typename T>
constexpr Kernels<T> kernels = {Tile<T>::lanes, runTiles<T>, modulate<T>,
                                mirror<T>};
