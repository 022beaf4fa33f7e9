// The values of element code, with operators that emit it.

#ifndef ARRJIT_LIB_FRONTEND_CORE_SCALAR_H
#define ARRJIT_LIB_FRONTEND_CORE_SCALAR_H

#include "arrjit/Support/DType.h"

#include <optional>
#include <string_view>
#include <vector>

namespace arrjit::frontend {

class Builder;

/// One real number or truth value. A 16-bit float can only be moved, selected
/// and cast. A C++ number converts to a literal, which takes the kind of the
/// operand that it meets.
struct Scalar {
  Scalar(double literal = 0) : literal(literal) {}
  Scalar(Builder &builder, void *handle, ScalarKind kind)
      : builder(&builder), handle(handle), kind(kind) {}

  /// The value of a constant: an integer's is extended by its signedness. A
  /// 16-bit float has both, and its integer is its bits.
  std::optional<int64_t> integer() const;
  std::optional<double> real() const;
  bool isTrue() const { return integer() == 1; }
  bool isFalse() const { return integer() == 0; }

  Builder *builder = nullptr;
  void *handle = nullptr;
  ScalarKind kind = ScalarKind::Float64;
  double literal = 0;
};

using Scalars = std::vector<Scalar>;

// These are the machine's operations on two operands of one kind, not NumPy's.
// Integer division truncates, and divisors and shift counts must be safe.
Scalar operator+(const Scalar &a, const Scalar &b);
Scalar operator-(const Scalar &a, const Scalar &b);
Scalar operator*(const Scalar &a, const Scalar &b);
Scalar operator/(const Scalar &a, const Scalar &b);
Scalar operator%(const Scalar &a, const Scalar &b);
Scalar operator&(const Scalar &a, const Scalar &b);
Scalar operator|(const Scalar &a, const Scalar &b);
Scalar operator^(const Scalar &a, const Scalar &b);
Scalar operator<<(const Scalar &a, const Scalar &b);
Scalar operator>>(const Scalar &a, const Scalar &b);
Scalar operator-(const Scalar &a);
/// Also the negation of a truth value.
Scalar operator~(const Scalar &a);

Scalar operator==(const Scalar &a, const Scalar &b);
Scalar operator!=(const Scalar &a, const Scalar &b);
Scalar operator<(const Scalar &a, const Scalar &b);
Scalar operator<=(const Scalar &a, const Scalar &b);
Scalar operator>(const Scalar &a, const Scalar &b);
Scalar operator>=(const Scalar &a, const Scalar &b);

Scalar select(const Scalar &condition, const Scalar &a, const Scalar &b);

/// Of two signed integers.
Scalar smaller(const Scalar &a, const Scalar &b);
Scalar larger(const Scalar &a, const Scalar &b);
/// A signed integer as it is, with a promise that spares checks of it.
Scalar assumeWithin(const Scalar &x, const Scalar &low, const Scalar &high);

/// The sum of two floats, which a product in either may join as an FMA.
Scalar addContracting(const Scalar &a, const Scalar &b);

/// The constant `value`, of the same kind as `model`.
Scalar like(const Scalar &model, double value);
/// The same bits, as another kind of the same size.
Scalar bitcast(const Scalar &a, ScalarKind kind);
/// The machine's conversion: a 16-bit float only to and from float32, nothing
/// to bool, and a float must fit the integer. See cast() for NumPy's.
Scalar convert(const Scalar &a, ScalarKind kind);

/// The functions that have an instruction.
enum class Exact : uint8_t {
  Sqrt,
  Abs,
  CopySign,
  Floor,
  Ceil,
  Trunc,
  RoundEven,
  Fma,
  PopCount,
};
Scalar exact(Exact function, const Scalars &operands);

/// A function of the target's math library, by libm's name for doubles. The
/// result has the first operand's kind unless another is given.
Scalar libm(std::string_view function, const Scalars &operands,
            std::optional<ScalarKind> result = {});

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_SCALAR_H
