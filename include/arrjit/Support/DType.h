// Element types, as NumPy describes them.

#ifndef ARRJIT_SUPPORT_DTYPE_H
#define ARRJIT_SUPPORT_DTYPE_H

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace arrjit {

enum class ScalarKind : uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex64,
  Complex128,
};

/// NumPy's name: "float32".
std::string_view scalarName(ScalarKind kind);
unsigned scalarSize(ScalarKind kind);

struct Field;

/// A record that is an OpenCL vector. Lane k lies at k * scalarSize(lane).
struct VectorShape {
  ScalarKind lane;
  unsigned lanes;
};

/// An immutable scalar or record type. Cheap to copy, compare and hash.
class DType {
public:
  DType(ScalarKind kind = ScalarKind::Float64, bool swapped = false);

  /// Throws if a field lies outside `size` or a name is repeated.
  static DType record(std::vector<Field> fields, int64_t size);
  /// The vector type with pyopencl's layout.
  static DType vector(ScalarKind lane, unsigned lanes);
  /// A NumPy, C, OpenCL or npy_* name, vectors included. "float" and "int" are
  /// C's here. "int8" and "float16" are NumPy's; the vectors are "cl_int8".
  static std::optional<DType> fromName(std::string_view name);
  /// A name, a type string such as "<f4", or a record as a .npy header spells
  /// it or as NumPy's dictionary of names, formats, offsets, titles and
  /// itemsize. Throws an error that names what is unsupported.
  static DType parse(std::string_view text);

  bool isRecord() const { return fieldsAndSize != nullptr; }
  ScalarKind scalar() const { return kind; }
  /// Whether a scalar's bytes are in the opposite order to the host's.
  bool isSwapped() const { return swapped; }
  std::span<const Field> fields() const;
  std::optional<VectorShape> vectorShape() const;
  int64_t size() const;

  /// Text that parse() reads back as an equal type.
  std::string str() const;
  /// For messages: "float32", "uchar4".
  std::string name() const;

  size_t hash() const;
  bool operator==(const DType &other) const;

private:
  struct Record;
  std::shared_ptr<const Record> fieldsAndSize;
  ScalarKind kind;
  bool swapped;
};

struct Field {
  std::string name;
  std::string title; ///< A second name, or empty.
  DType type;
  int64_t offset = 0;
  std::vector<int64_t> shape; ///< Of a sub-array field, in C order.

  bool operator==(const Field &) const = default;
};

/// NumPy's own limit.
constexpr int64_t maxRecordSize = (int64_t{1} << 31) - 1;

/// The bytes of a field, sub-array and all. Throws past maxRecordSize.
int64_t fieldSize(const Field &field);

} // namespace arrjit

#endif // ARRJIT_SUPPORT_DTYPE_H
