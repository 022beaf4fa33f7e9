// The factorisations' inner loops, for every width of vector that this
// processor has. The elements are small whole numbers, so every sum is exact.

#include "../../lib/Runtime/Library/Dense/Kernels.h"

#include <gtest/gtest.h>

namespace arrjit::runtime::dense {
namespace {

constexpr Index pitch = 150, sizes[] = {1, 3, 8, 29, 133};

std::vector<double> numbers(Index seed) {
  std::vector<double> all(pitch * pitch);
  for (Index k = 0; k < std::ssize(all); ++k)
    all[k] = static_cast<double>((k * k + seed * k) % 23 - 11);
  return all;
}

const std::vector<double> a = numbers(1), b = numbers(2), start = numbers(3);

/// `start`, with twice the product of two views added to its corner.
std::vector<double> expected(Index rows, Index columns, Index depth, View left,
                             View right) {
  std::vector<double> c = start;
  for (Index i = 0; i < rows; ++i)
    for (Index j = 0; j < columns; ++j)
      for (Index k = 0; k < depth; ++k)
        c[i + j * pitch] += 2 * left.at(i, k) * right.at(k, j);
  return c;
}

TEST(Dense, Products) {
  View plain{a.data(), 1, pitch}, turned{a.data(), pitch, 1},
      dense{b.data(), 1, pitch}, strided{b.data(), pitch, 1};
  for (const Kernels &each : supportedKernels()) {
    for (Index m : sizes) {
      for (Index n : sizes) {
        std::vector<double> c = start;
        each.addProduct(m, n, n + 1, turned, dense, c.data(), pitch, 2);
        EXPECT_EQ(c, expected(m, n, n + 1, turned, dense));
        c = start;
        each.addColumns(m, n, a.data(), pitch, strided, c.data(), 2);
        EXPECT_EQ(c, expected(m, 1, n, plain, strided));
        c = start;
        each.addDots(m, n, a.data(), pitch, b.data(), c.data(), pitch, 2);
        EXPECT_EQ(c, expected(1, n, m, strided, plain));
      }
    }
  }
}

TEST(Dense, SymmetricMatricesAndRotations) {
  for (const Kernels &each : supportedKernels()) {
    for (Index n : sizes) {
      std::vector<double> product = start, updated = start, rotated = start;
      for (Index i = 0; i < n; ++i) {
        for (Index j = 0; j < n; ++j)
          product[i] += 2 * a[std::max(i, j) + std::min(i, j) * pitch] * b[j];
        for (Index j = 0; j <= i; ++j)
          updated[i + j * pitch] += 2 * (a[i] * b[j] + b[i] * a[j]);
        rotated[i] = 2 * start[i] + 3 * start[pitch + i];
        rotated[pitch + i] = 2 * start[pitch + i] - 3 * start[i];
      }
      std::vector<double> c = start;
      each.addSymmetric(n, a.data(), pitch, b.data(), c.data(), 2);
      EXPECT_EQ(c, product);
      c = start;
      each.updateSymmetric(n, c.data(), pitch, a.data(), b.data(), 2);
      EXPECT_EQ(c, updated);
      c = start;
      each.rotate(n, c.data(), c.data() + pitch, 2, 3);
      EXPECT_EQ(c, rotated);
    }
  }
}

} // namespace
} // namespace arrjit::runtime::dense
