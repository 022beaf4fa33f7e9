// See Kernels.h. A vector has `lanes` numbers.

using Pack [[gnu::vector_size(lanes * sizeof(double))]] = double;

/// The sums of a product's tile take three quarters of the registers.
constexpr Index tilePacks = 3, tileRows = tilePacks * lanes,
                tileColumns = lanes == 8 ? 8 : 4;
/// So many steps of a tile's rows stay in the first cache.
constexpr Index tileDepth = 128;
/// These share each load and store of a vector.
constexpr Index columnsAtOnce = 4;

inline Pack load(const double *from) {
  Pack pack;
  std::memcpy(&pack, from, sizeof pack);
  return pack;
}

inline void store(double *to, Pack pack) {
  std::memcpy(to, &pack, sizeof pack);
}

inline double total(Pack pack) {
  double sum = 0;
  for (Index k = 0; k < lanes; ++k)
    sum += pack[k];
  return sum;
}

/// Columns past the end repeat the last, and are not stored.
inline void addTile(Index rows, Index columns, Index depth, const double *panel,
                    View b, double *c, Index pitch, double scale) {
  const double *starts[tileColumns];
  for (Index j = 0; j < tileColumns; ++j)
    starts[j] = &b.at(0, std::min(j, columns - 1));
  Pack sums[tileColumns][tilePacks] = {};
  for (Index k = 0; k < depth; ++k) {
#pragma GCC unroll 8
    for (Index j = 0; j < tileColumns; ++j)
#pragma GCC unroll 3
      for (Index i = 0; i < tilePacks; ++i)
        sums[j][i] +=
            load(panel + k * tileRows + i * lanes) * starts[j][k * b.down];
  }
  double tile[tileColumns][tileRows];
  std::memcpy(tile, sums, sizeof tile);
  for (Index j = 0; j < columns; ++j, c += pitch) {
    Index i = 0;
    for (; i + lanes <= rows; i += lanes)
      store(c + i, load(c + i) + scale * load(tile[j] + i));
    for (; i < rows; ++i)
      c[i] += scale * tile[j][i];
  }
}

void addProduct(Index rows, Index columns, Index depth, View a, View b,
                double *c, Index pitch, double scale) {
  alignas(Pack) double panel[tileDepth * tileRows];
  for (Index first = 0; first < depth; first += tileDepth) {
    Index steps = std::min(tileDepth, depth - first);
    for (Index top = 0; top < rows; top += tileRows) {
      Index height = std::min(tileRows, rows - top);
      for (Index k = 0; k < steps; ++k)
        for (Index i = 0; i < tileRows; ++i)
          panel[k * tileRows + i] = i < height ? a.at(top + i, first + k) : 0;
      for (Index j = 0; j < columns; j += tileColumns)
        addTile(height, std::min(tileColumns, columns - j), steps, panel,
                {&b.at(first, j), b.down, b.across}, c + top + j * pitch, pitch,
                scale);
    }
  }
}

template <Index Count>
inline void addSomeColumns(Index rows, const double *a, Index pitch, View x,
                           double *y, double scale) {
  double weights[Count];
  for (Index j = 0; j < Count; ++j)
    weights[j] = scale * x.at(j, 0);
  Index i = 0;
  for (; i + lanes <= rows; i += lanes) {
    Pack sum = load(y + i);
    for (Index j = 0; j < Count; ++j)
      sum += weights[j] * load(a + j * pitch + i);
    store(y + i, sum);
  }
  for (; i < rows; ++i)
    for (Index j = 0; j < Count; ++j)
      y[i] += weights[j] * a[j * pitch + i];
}

void addColumns(Index rows, Index columns, const double *a, Index pitch, View x,
                double *y, double scale) {
  Index j = 0;
  for (; j + columnsAtOnce <= columns; j += columnsAtOnce)
    addSomeColumns<columnsAtOnce>(rows, a + j * pitch, pitch,
                                  {&x.at(j, 0), x.down, 0}, y, scale);
  for (; j < columns; ++j)
    addSomeColumns<1>(rows, a + j * pitch, pitch, {&x.at(j, 0), 0, 0}, y,
                      scale);
}

template <Index Count>
inline void addSomeDots(Index rows, const double *a, Index pitch,
                        const double *x, double *y, Index yStep, double scale) {
  Pack sums[Count] = {};
  Index whole = rows - rows % lanes;
  for (Index i = 0; i < whole; i += lanes)
    for (Index j = 0; j < Count; ++j)
      sums[j] += load(x + i) * load(a + j * pitch + i);
  for (Index j = 0; j < Count; ++j) {
    double sum = whole > 0 ? total(sums[j]) : 0;
    for (Index i = whole; i < rows; ++i)
      sum += x[i] * a[j * pitch + i];
    y[j * yStep] += scale * sum;
  }
}

void addDots(Index rows, Index columns, const double *a, Index pitch,
             const double *x, double *y, Index yStep, double scale) {
  Index j = 0;
  for (; j + columnsAtOnce <= columns; j += columnsAtOnce)
    addSomeDots<columnsAtOnce>(rows, a + j * pitch, pitch, x, y + j * yStep,
                               yStep, scale);
  for (; j < columns; ++j)
    addSomeDots<1>(rows, a + j * pitch, pitch, x, y + j * yStep, yStep, scale);
}

/// Each few columns are still in the first cache when they serve as rows.
void addSymmetric(Index size, const double *a, Index pitch, const double *x,
                  double *y, double scale) {
  for (Index first = 0; first < size; first += columnsAtOnce) {
    Index end = std::min(first + columnsAtOnce, size);
    for (Index i = first; i < end; ++i)
      for (Index j = first; j < end; ++j)
        y[i] += scale * x[j] * a[std::min(i, j) * pitch + std::max(i, j)];
    if (end == size)
      return;
    const double *below = a + first * pitch + end;
    addSomeColumns<columnsAtOnce>(size - end, below, pitch, {x + first, 1, 0},
                                  y + end, scale);
    addSomeDots<columnsAtOnce>(size - end, below, pitch, x + end, y + first, 1,
                               scale);
  }
}

void updateSymmetric(Index size, double *a, Index pitch, const double *u,
                     const double *v, double scale) {
  for (Index j = 0; j < size; ++j, a += pitch) {
    double ofV = scale * u[j], ofU = scale * v[j];
    Index i = j;
    for (; i + lanes <= size; i += lanes)
      store(a + i, load(a + i) + (ofV * load(v + i) + ofU * load(u + i)));
    for (; i < size; ++i)
      a[i] += ofV * v[i] + ofU * u[i];
  }
}

void rotate(Index count, double *x, double *y, double c, double s) {
  Index i = 0;
  for (; i + lanes <= count; i += lanes) {
    Pack first = load(x + i), second = load(y + i);
    store(x + i, c * first + s * second);
    store(y + i, c * second - s * first);
  }
  for (; i < count; ++i) {
    double first = x[i], second = y[i];
    x[i] = c * first + s * second;
    y[i] = c * second - s * first;
  }
}

constexpr Kernels all = {addProduct,   addColumns,      addDots,
                         addSymmetric, updateSymmetric, rotate};
