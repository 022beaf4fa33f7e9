// How the bits of an element decide its place in a sort.

#ifndef ARRJIT_RUNTIME_LIBRARY_SORT_ORDER_H
#define ARRJIT_RUNTIME_LIBRARY_SORT_ORDER_H

#include <cstdint>
#include <limits>
#include <type_traits>

namespace arrjit::runtime::sorting {

/// Maps elements, one to one, to signed keys in the same order. -0 comes just
/// before +0, and all NaNs come last. The default is for signed integers.
template <typename T> struct Order {
  using Unsigned = std::make_unsigned_t<T>;
  static constexpr T least = std::numeric_limits<T>::min();
  static constexpr T greatest = std::numeric_limits<T>::max();
  static constexpr int signShift = std::numeric_limits<T>::digits;

  static Order ofUnsigned() { return {.bias = least}; }
  /// The bias wraps negative NaNs around to the top.
  static Order ofFloat(T infinity) {
    return {greatest, static_cast<T>(least + 1 + infinity), infinity};
  }

  T keyOf(T bits) const {
    return static_cast<T>(static_cast<Unsigned>(flipped(bits)) + bias);
  }
  T bitsOf(T key) const {
    return flipped(static_cast<T>(static_cast<Unsigned>(key) - bias));
  }
  /// An unsigned key, which is the same for the zeros and for all NaNs. It
  /// keeps a float's trailing zeros.
  Unsigned rankOf(T bits) const {
    T magnitude = bits & greatest, sign = bits >> signShift;
    T quietNaN = infinity | infinity >> 1;
    T ofFloat = magnitude > infinity ? quietNaN : (magnitude ^ sign) - sign;
    return (isFloat() ? ofFloat : bits ^ bias) ^ least;
  }
  T flipped(T bits) const { return bits ^ (bits >> signShift & flip); }
  bool isFloat() const { return infinity != 0; }

  /// What is inverted in a negative element, and what is then added.
  T flip = 0, bias = 0;
  T infinity = 0;
};

} // namespace arrjit::runtime::sorting

#endif // ARRJIT_RUNTIME_LIBRARY_SORT_ORDER_H
