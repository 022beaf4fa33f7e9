// Reading the nested lists that formatArray() writes.

#include "Failure.h"
#include "Formats.h"
#include "Strings.h"

#include "arrjit/Support/ExprKind.h"
#include "arrjit/arrjit.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace arrjit::cli {
namespace {

constexpr size_t maxRank = 64;
constexpr std::string_view spaces = " \t\r\n", punctuation = "[](),";

template <typename T> std::optional<T> parse(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-"))
    word.remove_prefix(1);
  return parseNumber<T>(word);
}

template <typename Real>
std::optional<std::complex<Real>> parseComplex(std::string_view word) {
  if (!word.ends_with('j'))
    return parse<Real>(word);
  word.remove_suffix(1);
  if (std::optional<Real> imaginary = parse<Real>(word))
    return std::complex<Real>(0, *imaginary);
  // An exponent has a sign too.
  for (size_t at = 1; (at = word.find_first_of("+-", at)) != word.npos; ++at)
    if (auto real = parse<Real>(word.substr(0, at)),
        imaginary = parse<Real>(word.substr(at));
        real && imaginary)
      return std::complex(*real, *imaginary);
  return std::nullopt;
}

std::optional<bool> parseBool(std::string_view word) {
  return word == "True" || word == "False" ? std::optional(word == "True")
                                           : std::nullopt;
}

std::optional<uint16_t> parseFloat16(std::string_view word) {
  std::optional<double> number = parse<double>(word);
  if (!number)
    return std::nullopt;
  return applyOperation(ExprKind::FToHalf, std::bit_cast<int64_t>(*number), 0,
                        0);
}

std::optional<uint16_t> parseBFloat16(std::string_view word) {
  std::optional<float> number = parse<float>(word);
  if (!number)
    return std::nullopt;
  auto bits = std::bit_cast<uint32_t>(*number);
  // To nearest even.
  return (std::isnan(*number) ? bits : bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

/// In the host's byte order. Nothing if the word is no such number.
std::string encode(arrjit_scalar_type type, std::string_view word) {
  auto bytesOf = [](const auto &number) {
    return number ? std::string(reinterpret_cast<const char *>(&*number),
                                sizeof(*number))
                  : "";
  };
  switch (type) {
  case ARRJIT_BOOL:
    break;
  case ARRJIT_INT8:
    return bytesOf(parse<int8_t>(word));
  case ARRJIT_INT16:
    return bytesOf(parse<int16_t>(word));
  case ARRJIT_INT32:
    return bytesOf(parse<int32_t>(word));
  case ARRJIT_INT64:
    return bytesOf(parse<int64_t>(word));
  case ARRJIT_UINT8:
    return bytesOf(parse<uint8_t>(word));
  case ARRJIT_UINT16:
    return bytesOf(parse<uint16_t>(word));
  case ARRJIT_UINT32:
    return bytesOf(parse<uint32_t>(word));
  case ARRJIT_UINT64:
    return bytesOf(parse<uint64_t>(word));
  case ARRJIT_FLOAT16:
    return bytesOf(parseFloat16(word));
  case ARRJIT_BFLOAT16:
    return bytesOf(parseBFloat16(word));
  case ARRJIT_FLOAT32:
    return bytesOf(parse<float>(word));
  case ARRJIT_FLOAT64:
    return bytesOf(parse<double>(word));
  case ARRJIT_COMPLEX64:
    return bytesOf(parseComplex<float>(word));
  case ARRJIT_COMPLEX128:
    return bytesOf(parseComplex<double>(word));
  }
  return bytesOf(parseBool(word));
}

class TextReader {
public:
  explicit TextReader(std::string_view text) : text(text) { advance(); }

  /// The first type that suits how every number is written.
  const arrjit_dtype *inferType();
  HostArray read(const arrjit_dtype *dtype);

private:
  void advance();
  bool accept(std::string_view wanted);
  void expect(std::string_view wanted);
  [[noreturn]] void fail(const std::string &reason) const;
  [[noreturn]] void unexpected(const std::string &wanted) const;
  size_t countBrackets() const;

  /// An extent of -1 is set by the first list along its axis.
  void readLists(const arrjit_dtype *dtype, Shape &shape, size_t axis,
                 std::string &bytes);
  void readElement(const arrjit_dtype *dtype, std::string &bytes);

  std::string_view text;
  /// Empty at the end.
  std::string_view token;
  size_t next = 0;
};

void TextReader::advance() {
  static const std::string ends = std::string(spaces) += punctuation;
  size_t start = std::min(text.find_first_not_of(spaces, next), text.size());
  next = std::min(std::max(text.find_first_of(ends, start), start + 1),
                  text.size());
  token = text.substr(start, next - start);
}

bool TextReader::accept(std::string_view wanted) {
  bool matches = token == wanted;
  if (matches)
    advance();
  return matches;
}

void TextReader::expect(std::string_view wanted) {
  if (!accept(wanted))
    unexpected(quote(wanted));
}

void TextReader::fail(const std::string &reason) const {
  size_t line = 1 + std::ranges::count(text.substr(0, next), '\n');
  throw Failure(ExitCode::File,
                "on line " + std::to_string(line) + ", " + reason);
}

void TextReader::unexpected(const std::string &wanted) const {
  constexpr size_t mostShown = 40;
  if (token == "...")
    fail("'...' stands for elements that were not printed; save them with -o");
  fail("expected " + wanted + ", not " +
       (token.empty() ? "the end" : quote(token.substr(0, mostShown))) +
       "; the text must be nested lists, such as [[1.5, 2], [3, 4]]");
}

size_t TextReader::countBrackets() const {
  size_t count = 0;
  for (TextReader ahead = *this; ahead.accept("[");)
    if (++count > maxRank)
      fail("the lists nest more than " + std::to_string(maxRank) + " deep");
  return count;
}

const arrjit_dtype *TextReader::inferType() {
  constexpr std::array types = {ARRJIT_BOOL, ARRJIT_INT64, ARRJIT_UINT64,
                                ARRJIT_FLOAT64, ARRJIT_COMPLEX128};
  std::optional<size_t> widest;
  for (; !token.empty(); advance()) {
    if (token == "(")
      fail("a record needs its type after the file's name, as in a.txt:uchar4");
    const auto *type = std::ranges::find_if(
        types, [&](auto each) { return !encode(each, token).empty(); });
    if (type != types.end())
      widest = std::max<size_t>(widest.value_or(0), type - types.begin());
  }
  return arrjit_dtype_of(widest ? types[*widest] : ARRJIT_FLOAT64);
}

void TextReader::readElement(const arrjit_dtype *dtype, std::string &bytes) {
  arrjit_scalar_type type = ARRJIT_BOOL;
  if (arrjit_dtype_lanes(dtype, &type) == 1) {
    if (token.size() > 1 && token[0] == '0' && token[1] >= '0' &&
        token[1] <= '9')
      fail(quote(token) + " starts with a zero; a comma separates elements, "
                          "so write 1000 for 1,000 and 1.05 for 1,05");
    std::string number = encode(type, token);
    if (number.empty())
      unexpected(std::string("a value of ") + arrjit_dtype_name(dtype));
    if (arrjit_dtype_is_swapped(dtype)) {
      std::ranges::reverse(number);
      if (type == ARRJIT_COMPLEX64 || type == ARRJIT_COMPLEX128)
        std::ranges::rotate(number, number.begin() + std::ssize(number) / 2);
    }
    bytes += number;
    return advance();
  }
  expect("(");
  size_t start = bytes.size();
  bytes.resize(start + arrjit_dtype_size(dtype));
  for (const arrjit_field *field : visibleFields(dtype)) {
    Shape shape(field->shape, field->shape + field->rank);
    std::string part;
    readLists(field->dtype, shape, 0, part);
    bytes.replace(start + field->offset, part.size(), part);
    if (token != ")")
      expect(",");
  }
  expect(")");
}

void TextReader::readLists(const arrjit_dtype *dtype, Shape &shape, size_t axis,
                           std::string &bytes) {
  if (axis == shape.size())
    return readElement(dtype, bytes);
  expect("[");
  int64_t count = 0;
  for (; token != "]"; ++count) {
    readLists(dtype, shape, axis + 1, bytes);
    if (token != "]")
      expect(",");
  }
  if (shape[axis] >= 0 && shape[axis] != count)
    fail("a list has " + counted(count, "item") + " where " +
         std::to_string(shape[axis]) + " are needed");
  shape[axis] = count;
  advance();
}

HostArray TextReader::read(const arrjit_dtype *dtype) {
  Shape shape(countBrackets(), -1);
  auto bytes = std::make_shared<std::string>();
  readLists(dtype, shape, 0, *bytes);
  if (!token.empty())
    unexpected("the end");
  return HostArray::dense(dtype, shape, bytes->data(), bytes);
}

} // namespace

HostArray readText(std::string_view text, const arrjit_dtype *dtype) {
  constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(byteOrderMark))
    text.remove_prefix(byteOrderMark.size());
  if (text.find('\0') != std::string_view::npos)
    throw Failure(ExitCode::File, "it is not text in UTF-8");
  if (text.find_first_not_of(spaces) == std::string_view::npos)
    throw Failure(ExitCode::File, "it is empty");
  return TextReader(text).read(dtype ? dtype : TextReader(text).inferType());
}

} // namespace arrjit::cli
