// NumPy's rules for element types, and how each type splits into real scalars.

#ifndef ARRJIT_LIB_FRONTEND_CORE_TYPES_H
#define ARRJIT_LIB_FRONTEND_CORE_TYPES_H

#include "arrjit/Support/DType.h"

namespace arrjit::frontend {

enum class Category : uint8_t { Bool, Integer, Float, Complex };

Category categoryOf(ScalarKind kind);
inline bool isInteger(ScalarKind kind) {
  return categoryOf(kind) == Category::Integer;
}
inline bool isFloat(ScalarKind kind) {
  return categoryOf(kind) == Category::Float;
}
inline bool isComplex(ScalarKind kind) {
  return categoryOf(kind) == Category::Complex;
}
bool isSigned(ScalarKind kind);
bool isUnsigned(ScalarKind kind);
/// float16 or bfloat16, which are computed in float32.
bool isHalf(ScalarKind kind);

/// A bool has one.
unsigned bitWidth(ScalarKind kind);
ScalarKind integerKind(unsigned bits, bool isSigned);
/// The kind of a complex number's parts; any other kind is its own.
ScalarKind realKind(ScalarKind kind);
int64_t minimumOf(ScalarKind integer);
uint64_t maximumOf(ScalarKind integer);

/// A number's type in the host's byte order. A record stays as it is.
DType nativeOrder(const DType &dtype);
/// The kind of a number, or of a vector's lanes.
ScalarKind laneKind(const DType &dtype);

/// A record's fields, or a vector's lanes without its padding.
std::span<const Field> membersOf(const DType &dtype);

/// numpy.promote_types.
ScalarKind promote(ScalarKind a, ScalarKind b);
/// numpy.can_cast with "same_kind".
bool castsSameKind(ScalarKind from, ScalarKind to);

/// The bits of the float `kind` that is nearest to `value`.
int64_t floatBits(double value, ScalarKind kind);
double floatValue(int64_t bits, ScalarKind kind);

/// The real scalars of one kind within an element. A complex number has two
/// leaves, and a vector one, with an axis of lanes. A record has those of its
/// fields in order, behind the axes of any sub-array.
struct Leaf {
  ScalarKind kind;
  bool swapped = false;
  int64_t offset = 0;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
};

std::vector<Leaf> leavesOf(const DType &dtype);

/// Where one scalar of an Element lies among the leaves.
struct Slot {
  unsigned leaf;
  std::vector<int64_t> index;
};

std::vector<Slot> slotsOf(const DType &dtype);
int64_t scalarCount(const DType &dtype);
int64_t countOf(const std::vector<int64_t> &shape);
/// The index that comes at `position` in C order.
std::vector<int64_t> unravel(int64_t position,
                             const std::vector<int64_t> &shape);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_TYPES_H
