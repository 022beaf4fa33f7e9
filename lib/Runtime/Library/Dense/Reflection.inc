// A member of Eigen's MatrixBase.

/// Eigen's makeHouseholderInPlace takes elements whose squares underflow for
/// zeros. This does not, and neither does LAPACK.
void makeScaledHouseholderInPlace(Scalar &tau, RealScalar &beta) {
  auto rest = this->tail(size() - 1);
  if (!(rest.squaredNorm() < 0x1p-900))
    return makeHouseholderInPlace(tau, beta);
  Scalar first = coeff(0);
  if (numext::imag(first) == 0 && (rest.array() == Scalar(0)).all()) {
    tau = 0;
    beta = numext::real(first);
    return;
  }
  RealScalar scale =
      std::ldexp(1.0, std::max(std::ilogb(cwiseAbs().maxCoeff()), -1022));
  first *= 1 / scale;
  rest *= 1 / scale;
  beta = std::sqrt(numext::abs2(first) + rest.squaredNorm());
  if (numext::real(first) >= 0)
    beta = -beta;
  rest /= first - beta;
  tau = numext::conj((beta - first) / beta);
  beta *= scale;
}
