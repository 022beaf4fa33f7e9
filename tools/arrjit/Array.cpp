#include "Array.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace arrjit::cli {
namespace {

Shape denseStrides(const Shape &shape, int64_t itemSize, bool fortran) {
  Shape strides(shape.size());
  for (size_t step = 0; step < shape.size(); ++step) {
    size_t axis = fortran ? step : shape.size() - 1 - step;
    strides[axis] = itemSize;
    itemSize *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

template <typename T> T load(const char *element, bool swapped) {
  std::array<char, sizeof(T)> bytes;
  std::memcpy(bytes.data(), element, sizeof(T));
  if (swapped)
    std::reverse(bytes.begin(), bytes.end());
  return std::bit_cast<T>(bytes);
}

template <typename T>
std::complex<T> loadComplex(const char *element, bool swapped) {
  return {load<T>(element, swapped), load<T>(element + sizeof(T), swapped)};
}

float widenHalf(uint16_t bits) {
  int exponent = bits >> 10 & 31;
  auto fraction = static_cast<float>(bits & 1023);
  float magnitude = exponent == 0 ? std::ldexp(fraction, -24)
                                  : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31)
    magnitude = fraction == 0 ? std::numeric_limits<float>::infinity()
                              : std::numeric_limits<float>::quiet_NaN();
  return bits >> 15 ? -magnitude : magnitude;
}

} // namespace

HostArray HostArray::dense(const arrjit_dtype *dtype, Shape shape, char *data,
                           std::shared_ptr<void> owner, bool fortran) {
  Shape strides = denseStrides(shape, arrjit_dtype_size(dtype), fortran);
  return {dtype, std::move(shape), std::move(strides), data, std::move(owner)};
}

HostArray HostArray::allocate(const arrjit_dtype *dtype, Shape shape) {
  HostArray array = dense(dtype, std::move(shape), nullptr, nullptr);
  array.data = new char[array.count() * array.itemSize()];
  array.owner = std::unique_ptr<char[]>(array.data);
  return array;
}

HostArray HostArray::field(const arrjit_field &field, const char *record) {
  return dense(field.dtype, Shape(field.shape, field.shape + field.rank),
               const_cast<char *>(record) + field.offset, nullptr);
}

int64_t HostArray::count() const {
  int64_t elements = 1;
  for (int64_t extent : shape)
    elements *= extent;
  return elements;
}

bool HostArray::isDense(bool fortran) const {
  Shape expected = denseStrides(shape, itemSize(), fortran);
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] != 1 && strides[axis] != expected[axis])
      return count() == 0;
  return true;
}

arrjit_view HostArray::view() const {
  return {.data = data,
          .dtype = dtype,
          .rank = static_cast<int32_t>(shape.size()),
          .shape = shape.data(),
          .strides = strides.data()};
}

std::string HostArray::describe() const {
  std::string name = arrjit_dtype_name(dtype);
  return shape.empty() ? name : name + "[" + formatIndex(shape) + "]";
}

void HostArray::forEach(
    const std::function<void(const Shape &, const char *)> &visit) const {
  Shape index(shape.size());
  int64_t offset = 0;
  for (int64_t left = count(); left > 0; --left) {
    visit(index, data + offset);
    for (size_t axis = shape.size(); axis-- > 0;) {
      offset += strides[axis];
      if (++index[axis] < shape[axis])
        break;
      offset -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
}

HostArray HostArray::copy() const {
  if (!isDense(/*fortran=*/false) && !isDense(/*fortran=*/true))
    return inCOrder();
  HostArray twin = allocate(dtype, shape);
  twin.strides = strides;
  std::copy_n(data, count() * itemSize(), twin.data);
  return twin;
}

HostArray HostArray::inCOrder() const {
  if (isDense(/*fortran=*/false))
    return *this;
  HostArray copy = allocate(dtype, shape);
  char *next = copy.data;
  forEach([&, size = itemSize()](const Shape &, const char *element) {
    next = std::copy_n(element, size, next);
  });
  return copy;
}

bool overflows(const Shape &shape, int64_t itemSize) {
  int64_t bytes = std::max<int64_t>(itemSize, 1);
  for (int64_t extent : shape)
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes))
      return true;
  return false;
}

std::string formatIndex(std::span<const int64_t> index) {
  std::string text;
  for (int64_t position : index)
    text += (text.empty() ? "" : ", ") + std::to_string(position);
  return text;
}

std::vector<const arrjit_field *> visibleFields(const arrjit_dtype *dtype) {
  std::vector<const arrjit_field *> fields;
  while (const arrjit_field *field = arrjit_dtype_field(dtype, fields.size()))
    fields.push_back(field);
  if (arrjit_dtype_lanes(dtype, nullptr) == 3)
    fields.resize(3);
  return fields;
}

Scalar loadScalar(const arrjit_dtype *dtype, const char *element) {
  arrjit_scalar_type type = ARRJIT_BOOL;
  arrjit_dtype_lanes(dtype, &type);
  bool swapped = arrjit_dtype_is_swapped(dtype);
  switch (type) {
  case ARRJIT_BOOL:
    break;
  case ARRJIT_INT8:
    return int64_t{load<int8_t>(element, swapped)};
  case ARRJIT_INT16:
    return int64_t{load<int16_t>(element, swapped)};
  case ARRJIT_INT32:
    return int64_t{load<int32_t>(element, swapped)};
  case ARRJIT_INT64:
    return load<int64_t>(element, swapped);
  case ARRJIT_UINT8:
    return uint64_t{load<uint8_t>(element, swapped)};
  case ARRJIT_UINT16:
    return uint64_t{load<uint16_t>(element, swapped)};
  case ARRJIT_UINT32:
    return uint64_t{load<uint32_t>(element, swapped)};
  case ARRJIT_UINT64:
    return load<uint64_t>(element, swapped);
  case ARRJIT_FLOAT16:
    return widenHalf(load<uint16_t>(element, swapped));
  case ARRJIT_BFLOAT16:
    return std::bit_cast<float>(uint32_t{load<uint16_t>(element, swapped)}
                                << 16);
  case ARRJIT_FLOAT32:
    return load<float>(element, swapped);
  case ARRJIT_FLOAT64:
    return load<double>(element, swapped);
  case ARRJIT_COMPLEX64:
    return loadComplex<float>(element, swapped);
  case ARRJIT_COMPLEX128:
    return loadComplex<double>(element, swapped);
  }
  return *element != 0;
}

} // namespace arrjit::cli
