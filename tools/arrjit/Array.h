// An array in host memory, and a walk over its elements.

#ifndef ARRJIT_TOOLS_ARRJIT_ARRAY_H
#define ARRJIT_TOOLS_ARRJIT_ARRAY_H

#include "arrjit/arrjit.h"

#include <complex>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace arrjit::cli {

using Shape = std::vector<int64_t>;

/// Copies of an array share its elements.
struct HostArray {
  /// Elements without gaps at `data`, in C or Fortran order.
  static HostArray dense(const arrjit_dtype *dtype, Shape shape, char *data,
                         std::shared_ptr<void> owner, bool fortran = false);
  /// Uninitialised, in C order.
  static HostArray allocate(const arrjit_dtype *dtype, Shape shape);

  int64_t count() const;
  int64_t itemSize() const { return arrjit_dtype_size(dtype); }
  bool isDense(bool fortran) const;
  arrjit_view view() const;
  /// Such as "float32[3, 4]".
  std::string describe() const;

  /// Calls `visit` with each element's index and address, in C order.
  void
  forEach(const std::function<void(const Shape &, const char *)> &visit) const;
  /// In C order, unless the elements are in Fortran order.
  HostArray copy() const;
  /// This array if it is in C order, and otherwise a copy that is.
  HostArray inCOrder() const;
  /// The sub-array field or plain field of the record at `record`.
  static HostArray field(const arrjit_field &field, const char *record);

  const arrjit_dtype *dtype = nullptr;
  Shape shape;
  Shape strides;
  char *data = nullptr;
  std::shared_ptr<void> owner;
};

struct NamedArray {
  std::string name;
  HostArray array;
};

/// Whether its bytes are too many to count. An extent of 0 counts as 1, as it
/// does in strides.
bool overflows(const Shape &shape, int64_t itemSize);

/// "3, 4"
std::string formatIndex(std::span<const int64_t> index);

/// The fields of a record, less the padding lane of a three-lane vector.
std::vector<const arrjit_field *> visibleFields(const arrjit_dtype *dtype);

/// The value of a scalar element. 16-bit floats are widened to float.
using Scalar = std::variant<bool, int64_t, uint64_t, float, double,
                            std::complex<float>, std::complex<double>>;
Scalar loadScalar(const arrjit_dtype *dtype, const char *element);

} // namespace arrjit::cli

#endif // ARRJIT_TOOLS_ARRJIT_ARRAY_H
