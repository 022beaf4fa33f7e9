// Arrays as text.

#include "Formats.h"

#include <charconv>
#include <cmath>
#include <utility>

namespace arrjit::cli {
namespace {

// As in NumPy: past this many elements, only a few at each end are shown.
constexpr int64_t abridgeThreshold = 1000;
constexpr int64_t edgeItems = 3;

/// The fewest digits that read back as `value`, laid out as Python does.
template <typename Real> std::string formatReal(Real value) {
  if (std::isnan(value))
    return "nan";
  Real magnitude = std::abs(value);
  bool fixed =
      value == 0 || (magnitude >= Real(1e-4) && magnitude < Real(1e16));
  char digits[32];
  char *end = std::to_chars(digits, digits + sizeof digits, value,
                            fixed ? std::chars_format::fixed
                                  : std::chars_format::scientific)
                  .ptr;
  std::string text(digits, end);
  return fixed && text.find('.') == std::string::npos ? text + ".0" : text;
}

struct ScalarFormatter {
  std::string operator()(bool value) const { return value ? "True" : "False"; }
  std::string operator()(int64_t value) const { return std::to_string(value); }
  std::string operator()(uint64_t value) const { return std::to_string(value); }
  std::string operator()(float value) const { return formatReal(value); }
  std::string operator()(double value) const { return formatReal(value); }
  template <typename Real>
  std::string operator()(std::complex<Real> value) const {
    std::string imaginary = formatReal(value.imag());
    return formatReal(value.real()) + (imaginary[0] == '-' ? "" : "+") +
           imaginary + "j";
  }
};

class ArrayFormatter {
public:
  /// Rows go on lines of their own, except inside a record.
  ArrayFormatter(const HostArray &array, bool abridge, bool multiline,
                 std::string &text)
      : array(array), abridge(abridge), multiline(multiline), text(text) {}

  void append(size_t axis, const char *start) {
    if (axis == array.shape.size())
      return appendElement(start);
    int64_t extent = array.shape[axis];
    text += '[';
    for (int64_t index = 0; index < extent; ++index) {
      if (index > 0)
        appendSeparator(axis);
      if (abridge && index == edgeItems && extent > 2 * edgeItems) {
        text += "...";
        index = extent - edgeItems - 1;
      } else {
        append(axis + 1, start + index * array.strides[axis]);
      }
    }
    text += ']';
  }

private:
  void appendSeparator(size_t axis) {
    size_t newlines = multiline ? array.shape.size() - axis - 1 : 0;
    text += ',';
    text.append(newlines, '\n').append(newlines ? axis + 1 : 1, ' ');
  }

  void appendElement(const char *element) {
    if (arrjit_dtype_lanes(array.dtype, nullptr) == 1) {
      text += formatScalar(loadScalar(array.dtype, element));
      return;
    }
    text += '(';
    const char *separator = "";
    for (const arrjit_field *field : visibleFields(array.dtype)) {
      text += std::exchange(separator, ", ");
      HostArray part = HostArray::field(*field, element);
      ArrayFormatter(part, abridge, false, text).append(0, part.data);
    }
    text += ')';
  }

  const HostArray &array;
  bool abridge;
  bool multiline;
  std::string &text;
};

} // namespace

std::string formatScalar(const Scalar &scalar) {
  return std::visit(ScalarFormatter(), scalar);
}

std::string formatArray(const HostArray &array, bool abridge) {
  if (array.count() == 0)
    return "[]";
  std::string text;
  ArrayFormatter(array, abridge && array.count() > abridgeThreshold, true, text)
      .append(0, array.data);
  return text;
}

} // namespace arrjit::cli
