#include "Butterflies.h"

#include "arrjit/Support/Fourier.h"

namespace arrjit::frontend::fft {
namespace {

/// Every GPU has the instruction. A CPU might call a function.
Scalar multiplyAdd(Context &c, const Scalar &a, const Scalar &b,
                   const Scalar &addend) {
  return c.target.isGPU() ? exact(Exact::Fma, {a, b, addend}) : a * b + addend;
}

Complex constantRoot(const Scalar &model, int64_t power, int64_t n) {
  std::complex<long double> root = fourier::rootOfUnity(power, n);
  return {like(model, static_cast<double>(root.real())),
          like(model, static_cast<double>(root.imag()))};
}

Complex turn(Context &c, Complex value, int64_t power, int64_t n) {
  if (4 * power % n != 0)
    return multiply(c, value, constantRoot(value.re, power, n));
  for (int64_t quarters = 4 * power / n; quarters > 0; --quarters)
    value = timesMinusI(value);
  return value;
}

/// Elements t and n - t meet conjugate roots.
std::vector<Complex> oddButterfly(Context &c, std::vector<Complex> x) {
  int64_t n = std::ssize(x);
  std::vector<Complex> outputs(n, x[0]);
  for (int64_t t = 1; 2 * t < n; ++t) {
    std::tie(x[t], x[n - t]) =
        std::pair(x[t] + x[n - t], timesMinusI(x[n - t] - x[t]));
    outputs[0] = outputs[0] + x[t];
  }
  auto addScaled = [&](Complex &total, const Complex &term, const Scalar &by) {
    total = {multiplyAdd(c, term.re, by, total.re),
             multiplyAdd(c, term.im, by, total.im)};
  };
  for (int64_t k = 1; 2 * k < n; ++k) {
    Complex even = x[0], odd;
    for (int64_t t = 1; 2 * t < n; ++t) {
      Complex root = constantRoot(x[0].re, k * t, n);
      addScaled(even, x[t], root.re);
      if (t == 1)
        odd = {x[n - 1].re * root.im, x[n - 1].im * root.im};
      else
        addScaled(odd, x[n - t], root.im);
    }
    outputs[k] = even + odd;
    outputs[n - k] = even - odd;
  }
  return outputs;
}

} // namespace

Complex multiply(Context &c, const Complex &a, const Complex &b) {
  return {multiplyAdd(c, a.re, b.re, -(a.im * b.im)),
          multiplyAdd(c, a.re, b.im, a.im * b.re)};
}

std::vector<Complex> butterfly(Context &c, const std::vector<Complex> &inputs) {
  int64_t n = std::ssize(inputs);
  if (n == 2)
    return {inputs[0] + inputs[1], inputs[0] - inputs[1]};
  int64_t radix = n > 4 && n % 4 == 0 ? 4
                  : n % 2 == 0        ? 2
                                      : fourier::largestPrimeFactor(n);
  if (radix == n)
    return oddButterfly(c, inputs);
  // Cooley and Tukey's: columns, twiddles, and then rows.
  int64_t span = n / radix;
  std::vector<std::vector<Complex>> rows(radix);
  for (int64_t j = 0; j < span; ++j) {
    std::vector<Complex> column;
    column.reserve(radix);
    for (int64_t t = 0; t < radix; ++t)
      column.push_back(inputs[t * span + j]);
    column = butterfly(c, column);
    for (int64_t k = 0; k < radix; ++k)
      rows[k].push_back(turn(c, column[k], j * k, n));
  }
  std::vector<Complex> outputs(n);
  for (int64_t k = 0; k < radix; ++k) {
    std::vector<Complex> row = butterfly(c, rows[k]);
    for (int64_t j = 0; j < span; ++j)
      outputs[k + radix * j] = row[j];
  }
  return outputs;
}

Complex loadComplex(Context &c, const Buffer &buffer, const Expr &byte,
                    ScalarKind part) {
  if (part == ScalarKind::Float64 || !c.target.isGPU())
    return {c.builder.load({buffer, byte}, part),
            c.builder.load({buffer, byte + scalarSize(part)}, part)};
  Scalar word = c.builder.load({buffer, byte}, ScalarKind::UInt64);
  return {bitcast(convert(word, ScalarKind::UInt32), part),
          bitcast(convert(word >> 32, ScalarKind::UInt32), part)};
}

void storeComplex(Context &c, const Complex &value, const Buffer &buffer,
                  const Expr &byte) {
  if (value.re.kind == ScalarKind::Float64 || !c.target.isGPU()) {
    c.builder.store(value.re, {buffer, byte});
    c.builder.store(value.im, {buffer, byte + scalarSize(value.re.kind)});
    return;
  }
  auto bitsOf = [](const Scalar &part) {
    return convert(bitcast(part, ScalarKind::UInt32), ScalarKind::UInt64);
  };
  c.builder.store(bitsOf(value.re) | (bitsOf(value.im) << 32), {buffer, byte});
}

} // namespace arrjit::frontend::fft
