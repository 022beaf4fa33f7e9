// The Fourier transform, for every width of vector that this processor has. The
// end-to-end tests reach only the widest.

#include "../../lib/Runtime/Library/Fourier/Transform.h"

#include "arrjit/Support/Fourier.h"

#include <gtest/gtest.h>

#include <random>

namespace arrjit::runtime::fft {
namespace {

using Exact = std::complex<long double>;

/// The root-mean-square error of a complex transform, relative to the result.
template <typename Stored, typename T>
double errorOf(const Kernels<T> &kernels, Request request) {
  int64_t n = request.length, inner = request.inner;
  std::mt19937 random; // NOLINT(bugprone-random-generator-seed)
  std::normal_distribution<Stored> normal;
  std::vector<std::complex<Stored>> given(request.outer * n * inner);
  for (std::complex<Stored> &number : given)
    number = {normal(random), normal(random)};

  std::vector<std::complex<Stored>> actual = given;
  request.from = request.to = {actual.data(), sizeof(Stored) == 4};
  arrjit_call_options options = {};
  Supervisor supervisor(options);
  transform({.supervisor = supervisor,
             .allocate =
                 [](int64_t bytes) { return Allocation(cpuDevice(), bytes); }},
            request, kernels);

  std::vector<Exact> roots(n);
  for (int64_t k = 0; k < n; ++k)
    roots[k] = fourier::rootOfUnity(request.isInverse ? n - k : k, n);
  long double error = 0, size = 0;
  // A sample of the outputs, which reaches every lane.
  for (int64_t at = 0; at < std::ssize(given); at += n < 20 ? 1 : 23) {
    int64_t k = at / inner % n;
    Exact expected = 0;
    for (int64_t t = 0; t < n; ++t)
      expected += Exact(given[at + (t - k) * inner]) * roots[t * k % n];
    expected *= request.scale;
    error += std::norm(Exact(actual[at]) - expected);
    size += std::norm(expected);
  }
  return static_cast<double>(std::sqrt(error / size));
}

template <typename Stored, typename T> void expectErrorsBelow(double bound) {
  for (const Kernels<T> &kernels : supportedKernels<T>())
    for (int64_t length : {1, 2, 3, 8, 14, 16, 55, 131, 480})
      for (auto [outer, inner] : {std::pair(1, 1), {19, 1}, {2, 19}}) {
        Request request{.outer = outer,
                        .length = length,
                        .inner = inner,
                        .isInverse = (length + inner + outer) % 2 == 0,
                        .scale = 0.25};
        EXPECT_LT(errorOf<Stored>(kernels, request), bound)
            << kernels.lanes << " lanes, " << outer << " x " << length << " x "
            << inner;
      }
}

TEST(Fourier, InFloats) { expectErrorsBelow<float, float>(3e-7); }
TEST(Fourier, InDoubles) { expectErrorsBelow<double, double>(6e-16); }
TEST(Fourier, OfFloatsInDoubles) { expectErrorsBelow<float, double>(6e-8); }

TEST(Fourier, SplitsLengthsEvenly) {
  using Factors = std::vector<int64_t>;
  EXPECT_EQ(fourier::splitEvenly(1, 16), Factors{1});
  EXPECT_EQ(fourier::splitEvenly(1024, 16), (Factors{16, 8, 8}));
  EXPECT_EQ(fourier::splitEvenly(1080, 16), (Factors{12, 10, 9}));
  EXPECT_EQ(fourier::splitEvenly(62, 16), (Factors{31, 2}));
  EXPECT_EQ(fourier::convolutionLength(1009), 2025);
}

} // namespace
} // namespace arrjit::runtime::fft
