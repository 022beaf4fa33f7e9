#include "arrjit/Support/Fourier.h"

#include <algorithm>
#include <bit>
#include <numbers>

namespace arrjit::fourier {
namespace {

/// Exactly `parts` descending factors of at most `most`, the first as small as
/// can be. Empty if there are none.
std::vector<int64_t> splitInto(int64_t n, int parts, int64_t most) {
  if (parts == 1)
    return n <= most ? std::vector{n} : std::vector<int64_t>();
  // The first is no less than the geometric mean.
  auto first = static_cast<int64_t>(std::pow(n, 1.0 / parts));
  for (; first <= std::min(most, n); ++first) {
    if (n % first != 0)
      continue;
    std::vector<int64_t> factors = splitInto(n / first, parts - 1, first);
    if (!factors.empty()) {
      factors.insert(factors.begin(), first);
      return factors;
    }
  }
  return {};
}

} // namespace

std::vector<int64_t> primeFactors(int64_t n) {
  std::vector<int64_t> primes;
  for (int64_t divisor = 2; divisor <= n / divisor; ++divisor)
    for (; n % divisor == 0; n /= divisor)
      primes.push_back(divisor);
  if (n > 1)
    primes.push_back(n);
  return primes;
}

int64_t largestPrimeFactor(int64_t n) {
  return n > 1 ? primeFactors(n).back() : 1;
}

std::vector<int64_t> splitEvenly(int64_t n, int64_t most) {
  most = std::max(most, largestPrimeFactor(n));
  std::vector<int64_t> factors;
  for (int parts = 1; factors.empty(); ++parts)
    factors = splitInto(n, parts, most);
  return factors;
}

int64_t convolutionLength(int64_t n) {
  int64_t least = 2 * n - 1, best = INT64_MAX;
  for (int64_t fives = 1; fives < 2 * least; fives *= 5)
    for (int64_t odd = fives; odd < 2 * least; odd *= 3) {
      uint64_t twos = std::bit_ceil<uint64_t>((least + odd - 1) / odd);
      best = std::min(best, odd * static_cast<int64_t>(twos));
    }
  return best;
}

std::complex<long double> rootOfUnity(int64_t power, int64_t n) {
  power %= n;
  // Only the angle from the nearest axis is rounded.
  int64_t quarters = (8 * power + n) / (2 * n);
  long double angle = std::numbers::pi_v<long double> / 2 *
                      static_cast<long double>(4 * power - quarters * n) / n;
  std::complex<long double> root(std::cos(angle), -std::sin(angle));
  for (; quarters > 0; --quarters)
    root = {root.imag(), -root.real()};
  return root;
}

} // namespace arrjit::fourier
