/* PICKS(T) defines the functions that test how a T is passed. */

#include <stdint.h>

/* One of two values comes back as the result, and the other through memory. */
#define PICK(T, name, sum, ...)                                                \
  T name##_##T(__VA_ARGS__ T a, T b, int first, T *other, double *total) {     \
    *total = sum;                                                              \
    *other = first ? b : a;                                                    \
    return first ? a : b;                                                      \
  }

#define FIVE_INTEGERS int64_t i0, int64_t i1, int64_t i2, int64_t i3, int64_t i4
#define SEVEN_FLOATS                                                           \
  double d0, double d1, double d2, double d3, double d4, double d5, double d6

#define PICKS(T)                                                               \
  PICK(T, roomy, 0, )                                                          \
  PICK(T, tight, i4 + d6, FIVE_INTEGERS, SEVEN_FLOATS, )                       \
  PICK(T, full, i5 + d7, FIVE_INTEGERS, int64_t i5, SEVEN_FLOATS, double d7, )
