#include "Types.h"

#include "llvm/ADT/APFloat.h"

#include <algorithm>

namespace arrjit::frontend {
namespace {

using enum ScalarKind;

const llvm::fltSemantics &semanticsOf(ScalarKind kind) {
  switch (kind) {
  case Float16:
    return llvm::APFloat::IEEEhalf();
  case BFloat16:
    return llvm::APFloat::BFloat();
  case Float32:
    return llvm::APFloat::IEEEsingle();
  default:
    return llvm::APFloat::IEEEdouble();
  }
}

ScalarKind promoteIntegers(ScalarKind a, ScalarKind b) {
  if (isSigned(a) == isSigned(b))
    return bitWidth(a) > bitWidth(b) ? a : b;
  if (isUnsigned(a))
    std::swap(a, b);
  unsigned bits = std::max(bitWidth(a), 2 * bitWidth(b));
  return bits > 64 ? Float64 : integerKind(bits, true);
}

/// The width of the narrowest float that NumPy trusts with `kind`.
unsigned floatWidthFor(ScalarKind kind) {
  return isInteger(kind) ? std::min(2 * bitWidth(kind), 64U)
                         : bitWidth(realKind(kind));
}

} // namespace

Category categoryOf(ScalarKind kind) {
  if (kind == Bool)
    return Category::Bool;
  if (kind <= UInt64)
    return Category::Integer;
  return kind <= Float64 ? Category::Float : Category::Complex;
}

bool isSigned(ScalarKind kind) { return kind >= Int8 && kind <= Int64; }
bool isUnsigned(ScalarKind kind) { return kind >= UInt8 && kind <= UInt64; }
bool isHalf(ScalarKind kind) { return kind == Float16 || kind == BFloat16; }

unsigned bitWidth(ScalarKind kind) {
  return kind == Bool ? 1 : 8 * scalarSize(kind);
}

ScalarKind integerKind(unsigned bits, bool isSigned) {
  return static_cast<ScalarKind>(
      static_cast<unsigned>(isSigned ? Int8 : UInt8) + llvm::Log2_32(bits / 8));
}

ScalarKind realKind(ScalarKind kind) {
  if (!isComplex(kind))
    return kind;
  return kind == Complex64 ? Float32 : Float64;
}

int64_t minimumOf(ScalarKind integer) {
  return isSigned(integer) ? llvm::minIntN(bitWidth(integer)) : 0;
}

uint64_t maximumOf(ScalarKind integer) {
  return llvm::maxUIntN(bitWidth(integer) - (isSigned(integer) ? 1 : 0));
}

DType nativeOrder(const DType &dtype) {
  return dtype.isRecord() ? dtype : DType(dtype.scalar());
}

ScalarKind laneKind(const DType &dtype) {
  auto vector = dtype.vectorShape();
  return vector ? vector->lane : dtype.scalar();
}

std::span<const Field> membersOf(const DType &dtype) {
  auto vector = dtype.vectorShape();
  return vector ? dtype.fields().first(vector->lanes) : dtype.fields();
}

ScalarKind promote(ScalarKind a, ScalarKind b) {
  if (categoryOf(a) > categoryOf(b))
    std::swap(a, b);
  if (a == b || a == Bool)
    return b;
  if (isInteger(b))
    return promoteIntegers(a, b);
  unsigned bits = std::max(floatWidthFor(a), floatWidthFor(b));
  if (isComplex(b))
    return bits == 64 ? Complex128 : Complex64;
  if (bits == 16 && isInteger(a))
    return b;
  return bits == 64 ? Float64 : Float32;
}

bool castsSameKind(ScalarKind from, ScalarKind to) {
  return categoryOf(from) <= categoryOf(to) &&
         !(isSigned(from) && isUnsigned(to));
}

int64_t floatBits(double value, ScalarKind kind) {
  llvm::APFloat number(value);
  bool inexact = false;
  number.convert(semanticsOf(kind), llvm::APFloat::rmNearestTiesToEven,
                 &inexact);
  return static_cast<int64_t>(number.bitcastToAPInt().getZExtValue());
}

double floatValue(int64_t bits, ScalarKind kind) {
  return llvm::APFloat(semanticsOf(kind),
                       llvm::APInt(64, bits).trunc(bitWidth(kind)))
      .convertToDouble();
}

int64_t countOf(const std::vector<int64_t> &shape) {
  int64_t count = 1;
  for (int64_t extent : shape)
    count *= extent;
  return count;
}

std::vector<int64_t> unravel(int64_t position,
                             const std::vector<int64_t> &shape) {
  std::vector<int64_t> index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
    index[axis] = position % shape[axis];
  return index;
}

std::vector<Leaf> leavesOf(const DType &dtype) {
  if (auto vector = dtype.vectorShape())
    return {{vector->lane,
             dtype.fields()[0].type.isSwapped(),
             0,
             {vector->lanes},
             {scalarSize(vector->lane)}}};
  if (!dtype.isRecord()) {
    Leaf part{realKind(dtype.scalar()), dtype.isSwapped()};
    if (!isComplex(dtype.scalar()))
      return {part};
    return {part, {part.kind, part.swapped, scalarSize(part.kind)}};
  }
  std::vector<Leaf> leaves;
  for (const Field &field : dtype.fields()) {
    for (Leaf &leaf : leavesOf(field.type)) {
      leaf.offset += field.offset;
      int64_t stride = field.type.size();
      for (int64_t extent : llvm::reverse(field.shape)) {
        leaf.shape.insert(leaf.shape.begin(), extent);
        leaf.strides.insert(leaf.strides.begin(), stride);
        stride *= extent;
      }
      leaves.push_back(std::move(leaf));
    }
  }
  return leaves;
}

std::vector<Slot> slotsOf(const DType &dtype) {
  std::vector<Slot> slots;
  if (auto vector = dtype.vectorShape()) {
    for (int64_t lane = 0; lane < vector->lanes; ++lane)
      slots.push_back({0, {lane}});
    return slots;
  }
  if (!dtype.isRecord())
    return isComplex(dtype.scalar()) ? std::vector<Slot>{{0}, {1}}
                                     : std::vector<Slot>{{0}};
  unsigned firstLeaf = 0;
  for (const Field &field : dtype.fields()) {
    std::vector<Slot> inner = slotsOf(field.type);
    for (int64_t item = 0; item < countOf(field.shape); ++item) {
      for (const Slot &slot : inner) {
        slots.push_back({firstLeaf + slot.leaf, unravel(item, field.shape)});
        llvm::append_range(slots.back().index, slot.index);
      }
    }
    firstLeaf += leavesOf(field.type).size();
  }
  return slots;
}

int64_t scalarCount(const DType &dtype) {
  int64_t count = 0;
  for (const Leaf &leaf : leavesOf(dtype))
    count += countOf(leaf.shape);
  return count;
}

} // namespace arrjit::frontend
