// NumPy's .npy format, versions 1 to 3.

#include "Failure.h"
#include "Formats.h"

#include "arrjit/Support/PythonLiteral.h"
#include "arrjit/arrjit.hpp"

#include <algorithm>

namespace arrjit::cli {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr size_t lengthOffset = magic.size() + 2;

[[noreturn]] void fail(const std::string &reason) {
  throw Failure(ExitCode::File, reason);
}

size_t lengthBytes(int version) { return version == 1 ? 2 : 4; }

std::string latin1ToUtf8(std::string_view text) {
  std::string result;
  for (unsigned char code : text)
    result += toUTF8(code);
  return result;
}

/// Takes the header off the front of `bytes`, and gives its text in UTF-8.
std::string takeHeader(std::string_view &bytes) {
  auto take = [&](size_t count) {
    if (count > bytes.size())
      fail("it ends inside its .npy header");
    std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  };
  int version = static_cast<unsigned char>(take(lengthOffset)[magic.size()]);
  if (version < 1 || version > 3)
    fail("it has .npy version " + std::to_string(version) +
         ", and only 1 to 3 are known");
  size_t length = 0;
  for (size_t place = 0; place < lengthBytes(version); ++place)
    length |= size_t{static_cast<unsigned char>(take(1)[0])} << 8 * place;
  std::string_view text = take(length);
  return version == 3 ? std::string(text) : latin1ToUtf8(text);
}

class Header {
public:
  using Kind = PythonLiteral::Kind;

  explicit Header(std::string_view text) {
    try {
      entries = PythonLiteral::parse(text);
    } catch (const std::exception &error) {
      fail(std::string("its .npy header is not a dictionary: ") + error.what());
    }
    if (entries.kind != Kind::Dict)
      fail("its .npy header is not a dictionary");
  }

  const arrjit_dtype *dtype() const {
    std::string_view text = get("descr").source;
    if (text.find("'|O") != std::string_view::npos)
      fail("it holds pickled Python objects, which are never loaded");
    return arrjit::dtype(std::string(text));
  }

  bool isFortran() const {
    std::string_view text = get("fortran_order").source;
    if (text != "True" && text != "False")
      fail("'fortran_order' in its .npy header is not True or False");
    return text == "True";
  }

  Shape shape() const {
    const PythonLiteral &tuple = get("shape");
    if (tuple.kind != Kind::Tuple)
      fail("'shape' in its .npy header is not a tuple");
    Shape extents;
    for (const PythonLiteral &item : tuple.items) {
      if (item.kind != Kind::Integer || item.number < 0)
        fail(quote(item.source) + " in its .npy header is not an extent");
      extents.push_back(item.number);
    }
    return extents;
  }

private:
  const PythonLiteral &get(std::string_view key) const {
    const PythonLiteral *value = entries.find(key);
    if (!value)
      fail("its .npy header has no " + quote(key));
    return *value;
  }

  PythonLiteral entries;
};

bool holdsBFloat16(const arrjit_dtype *dtype) {
  arrjit_scalar_type lane = ARRJIT_BOOL;
  if (arrjit_dtype_lanes(dtype, &lane) != 0)
    return lane == ARRJIT_BFLOAT16;
  return std::ranges::any_of(visibleFields(dtype), holdsBFloat16,
                             &arrjit_field::dtype);
}

std::string headerText(const HostArray &array, bool fortran) {
  std::string descr = arrjit_dtype_text(array.dtype);
  return "{'descr': " + (descr.starts_with('[') ? descr : quote(descr)) +
         ", 'fortran_order': " + (fortran ? "True" : "False") + ", 'shape': (" +
         formatIndex(array.shape) + (array.shape.size() == 1 ? "," : "") +
         "), }";
}

/// Pads as numpy.save does, so that both write the same file.
std::string header(const HostArray &array, bool fortran) {
  // NumPy leaves room for the slowest extent to grow to this many digits.
  constexpr size_t growthDigits = 21;
  constexpr size_t alignment = 64;
  std::string text = headerText(array, fortran);
  if (!array.shape.empty()) {
    int64_t slowest = fortran ? array.shape.back() : array.shape.front();
    text.append(growthDigits - std::to_string(slowest).size(), ' ');
  }
  int version = text.size() + alignment <= UINT16_MAX ? 1 : 2;
  if (std::any_of(text.begin(), text.end(), [](char c) { return c & 0x80; }))
    version = 3;
  size_t unpadded = lengthOffset + lengthBytes(version) + text.size() + 1;
  text.append(alignment - unpadded % alignment, ' ') += '\n';

  std::string prefix(magic);
  prefix += {static_cast<char>(version), 0};
  for (size_t place = 0; place < lengthBytes(version); ++place)
    prefix += static_cast<char>(text.size() >> 8 * place);
  return prefix + text;
}

} // namespace

bool isNpy(std::string_view bytes) { return bytes.starts_with(magic); }

HostArray readNpy(const FileContents &file) {
  std::string_view rest = file.text();
  std::string text = takeHeader(rest);
  Header header(text);
  const arrjit_dtype *dtype = header.dtype();
  Shape shape = header.shape();
  if (overflows(shape, arrjit_dtype_size(dtype)))
    fail("the shape (" + formatIndex(shape) + ") in its header is too large");

  HostArray array =
      HostArray::dense(dtype, shape, file.data + (file.size - rest.size()),
                       file.owner, header.isFortran());
  size_t needed = array.count() * array.itemSize();
  if (needed > rest.size())
    fail("its header promises " + array.describe() + ", which is " +
         std::to_string(needed) + " bytes, but only " +
         std::to_string(rest.size()) + " follow");
  // numpy.save can append to an open file. Only its first array would be read,
  // and an output in its place would lose the others.
  if (isNpy(rest.substr(needed)))
    fail("it holds several arrays, one after another; save each to a file of "
         "its own");
  return array;
}

NpyParts encodeNpy(const HostArray &array, const OutputFile &file) {
  if (holdsBFloat16(array.dtype))
    file.fail(".npy has no bfloat16; cast to float32 first");
  if (*arrjit_dtype_text(array.dtype) == '{')
    file.fail(".npy cannot describe fields that overlap or are out of order");
  bool fortran = !array.isDense(false) && array.isDense(true);
  return {header(array, fortran), fortran ? array : array.inCOrder()};
}

void writeNpy(const HostArray &array, OutputFile &file) {
  NpyParts parts = encodeNpy(array, file);
  file.write(parts.header);
  file.write(parts.data());
}

} // namespace arrjit::cli
