#include "Compare.h"

#include "Formats.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace arrjit::cli {
namespace {

/// OpenCL allows a function up to 16 ULP of error, and either side may err.
constexpr double defaultEpsilons = 32;

double epsilonOf(const arrjit_dtype *dtype) {
  arrjit_scalar_type type = ARRJIT_FLOAT64;
  arrjit_dtype_lanes(dtype, &type);
  switch (type) {
  case ARRJIT_BFLOAT16:
    return 0x1p-7;
  case ARRJIT_FLOAT16:
    return 0x1p-10;
  case ARRJIT_FLOAT32:
  case ARRJIT_COMPLEX64:
    return 0x1p-23;
  default:
    return 0x1p-52;
  }
}

bool isClose(std::complex<double> a, std::complex<double> b, double relative,
             double absolute) {
  auto same = [](double x, double y) {
    return x == y || (std::isnan(x) && std::isnan(y));
  };
  double distance = std::abs(a - b);
  return (same(a.real(), b.real()) && same(a.imag(), b.imag())) ||
         (std::isfinite(distance) &&
          distance <= absolute + relative * std::max(std::abs(a), std::abs(b)));
}

/// A stored array of numbers may have the other byte order.
bool isSameType(const arrjit_dtype *first, const arrjit_dtype *second) {
  arrjit_scalar_type a = ARRJIT_BOOL, b = ARRJIT_BOOL;
  return first == second || (arrjit_dtype_lanes(first, &a) == 1 &&
                             arrjit_dtype_lanes(second, &b) == 1 && a == b);
}

std::optional<Difference> compareElements(const arrjit_dtype *dtype,
                                          const char *first,
                                          const arrjit_dtype *secondType,
                                          const char *second,
                                          const Tolerance &tolerance) {
  if (arrjit_dtype_lanes(dtype, nullptr) != 1) {
    for (const arrjit_field *field : visibleFields(dtype)) {
      if (auto found =
              findDifference(HostArray::field(*field, first),
                             HostArray::field(*field, second), tolerance)) {
        found->place.insert(0, std::string(".") + field->name);
        return found;
      }
    }
    return std::nullopt;
  }
  Scalar a = loadScalar(dtype, first), b = loadScalar(secondType, second);
  double relative =
      tolerance.relative.value_or(defaultEpsilons * epsilonOf(dtype));
  auto agrees = [&]<typename T>(T value) {
    if constexpr (std::is_integral_v<T>)
      return value == std::get<T>(b);
    else
      return isClose(value, std::get<T>(b), relative, tolerance.absolute);
  };
  if (std::visit(agrees, a))
    return std::nullopt;
  return Difference{"", formatScalar(a), formatScalar(b)};
}

} // namespace

std::optional<Difference> findDifference(const HostArray &first,
                                         const HostArray &second,
                                         const Tolerance &tolerance) {
  if (!isSameType(first.dtype, second.dtype) || first.shape != second.shape)
    return Difference{"", first.describe(), second.describe()};
  std::optional<Difference> found;
  first.forEach([&](const Shape &index, const char *element) {
    const char *other =
        second.data + std::inner_product(index.begin(), index.end(),
                                         second.strides.begin(), int64_t{0});
    if (found || (first.dtype == second.dtype &&
                  std::memcmp(element, other, first.itemSize()) == 0))
      return;
    found =
        compareElements(first.dtype, element, second.dtype, other, tolerance);
    if (found && !index.empty())
      found->place.insert(0, "[" + formatIndex(index) + "]");
  });
  return found;
}

} // namespace arrjit::cli
