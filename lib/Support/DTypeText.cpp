// Element types to and from the Python literals that NumPy describes them with.

#include "arrjit/Support/DType.h"
#include "arrjit/Support/Error.h"
#include "arrjit/Support/PythonLiteral.h"

#include <algorithm>
#include <array>

namespace arrjit {
namespace {

/// NumPy's code for each ScalarKind. It has none for bfloat16.
constexpr auto typeCodes = std::to_array<std::string_view>(
    {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "bfloat16",
     "f4", "f8", "c8", "c16"});

[[noreturn]] void malformed(const std::string &why) {
  throw Error(ErrorKind::Type, "malformed dtype: " + why);
}

std::string_view unsupportedFamily(std::string_view code) {
  if (code == "f16" || code == "f12" || code == "c32" || code == "c24" ||
      code == "longdouble" || code == "long double")
    return "long double";
  if (code.empty() || (code.size() > 1 && (code[1] < '0' || code[1] > '9')))
    return {};
  switch (code[0]) {
    // clang-format off
  case 'S': case 'U': case 'T': return "a string type";
  case 'O': return "Python objects";
  case 'M': return "datetime64";
  case 'm': return "timedelta64";
  case 'V': return "raw bytes";
  default: return {};
    // clang-format on
  }
}

DType fromTypeString(std::string_view text) {
  std::string_view code = text;
  if (code.find_first_of("<>=|") == 0)
    code.remove_prefix(1);
  bool swapped = text.starts_with('>');
  const auto *found = std::ranges::find(typeCodes, code == "?" ? "b1" : code);
  if (found != typeCodes.end())
    return {static_cast<ScalarKind>(found - typeCodes.begin()), swapped};
  if (std::optional<DType> named = DType::fromName(code)) {
    if (!named->isRecord())
      return {named->scalar(), swapped};
    if (!swapped)
      return *named;
  }
  std::string_view family = unsupportedFamily(code);
  if (family.empty())
    throw Error(ErrorKind::Type, "unknown dtype '" + std::string(text) + "'");
  throw Error(ErrorKind::Type, "the dtype '" + std::string(text) + "' (" +
                                   std::string(family) + ") is not supported");
}

DType fromLiteral(const PythonLiteral &literal);

/// The shape of a sub-array comes before that of a sub-array inside it.
void appendShape(Field &field, const PythonLiteral &shape) {
  if (!shape.isSequence())
    field.shape.push_back(shape.integer());
  for (const PythonLiteral &extent : shape.items)
    field.shape.push_back(extent.integer());
}

void setFormat(Field &field, const PythonLiteral &format) {
  if (format.kind != PythonLiteral::Kind::Tuple || format.items.size() != 2) {
    field.type = fromLiteral(format);
    return;
  }
  appendShape(field, format.items[1]);
  setFormat(field, format.items[0]);
}

/// The size of an entry such as ('', '|V4').
std::optional<int64_t> paddingSize(const PythonLiteral &entry) {
  const PythonLiteral &name = entry.items[0];
  std::string_view format = entry.items[1].text;
  if (name.kind != PythonLiteral::Kind::String || !name.text.empty() ||
      !format.starts_with("|V") || entry.items.size() != 2)
    return std::nullopt;
  int64_t size = PythonLiteral::parse(format.substr(2)).integer();
  if (size < 0 || size > maxRecordSize)
    malformed("its padding is out of range");
  return size;
}

DType fromList(const PythonLiteral &list) {
  std::vector<Field> fields;
  int64_t size = 0;
  for (const PythonLiteral &entry : list.items) {
    if (!entry.isSequence() || entry.items.size() < 2 || entry.items.size() > 3)
      malformed("expected (name, format) or (name, format, shape)");
    if (std::optional<int64_t> padding = paddingSize(entry)) {
      size += *padding;
      continue;
    }
    Field &field = fields.emplace_back();
    const PythonLiteral &name = entry.items[0];
    bool titled = name.isSequence() && name.items.size() == 2;
    field.name = titled ? name.items[1].string() : name.string();
    field.title = titled ? name.items[0].string() : "";
    if (entry.items.size() == 3)
      appendShape(field, entry.items[2]);
    setFormat(field, entry.items[1]);
    field.offset = size;
    size += fieldSize(field);
  }
  return DType::record(std::move(fields), size);
}

DType fromDict(const PythonLiteral &dict) {
  const PythonLiteral *names = dict.find("names");
  const PythonLiteral *formats = dict.find("formats");
  const PythonLiteral *offsets = dict.find("offsets");
  const PythonLiteral *titles = dict.find("titles");
  const PythonLiteral *itemSize = dict.find("itemsize");
  if (!names || !formats || !offsets || !itemSize)
    malformed(
        "a dictionary needs 'names', 'formats', 'offsets' and 'itemsize'");
  for (const PythonLiteral *column : {names, formats, offsets, titles})
    if (column &&
        (!column->isSequence() || column->items.size() != names->items.size()))
      malformed("a dictionary needs lists of one length");
  std::vector<Field> fields(names->items.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    fields[i].name = names->items[i].string();
    fields[i].offset = offsets->items[i].integer();
    if (titles && titles->items[i].kind != PythonLiteral::Kind::Word)
      fields[i].title = titles->items[i].string();
    setFormat(fields[i], formats->items[i]);
  }
  return DType::record(std::move(fields), itemSize->integer());
}

DType fromLiteral(const PythonLiteral &literal) {
  if (literal.kind == PythonLiteral::Kind::List)
    return fromList(literal);
  if (literal.kind == PythonLiteral::Kind::Dict)
    return fromDict(literal);
  return fromTypeString(literal.string());
}

std::string quote(std::string_view text) {
  std::string quoted = "'";
  for (char next : text) {
    auto byte = static_cast<unsigned char>(next);
    if (byte < ' ' || byte == 0x7F) {
      constexpr std::string_view digits = "0123456789abcdef";
      quoted += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
      continue;
    }
    if (next == '\\' || next == '\'')
      quoted += '\\';
    quoted += next;
  }
  return quoted + "'";
}

void appendItem(std::string &list, const std::string &item) {
  list += list.empty() ? item : ", " + item;
}

/// "'<f4'", or "'<f4', (2, 3)" for a sub-array.
std::string formatOf(const Field &field) {
  std::string text = field.type.str();
  if (!field.type.isRecord())
    text = quote(text);
  if (field.shape.empty())
    return text;
  std::string shape;
  for (int64_t extent : field.shape)
    appendItem(shape, std::to_string(extent));
  return text + ", (" + shape + (field.shape.size() == 1 ? ",)" : ")");
}

std::string toList(const DType &type) {
  std::string list;
  int64_t end = 0;
  auto padTo = [&](int64_t offset) {
    if (offset > end)
      appendItem(list, "('', '|V" + std::to_string(offset - end) + "')");
  };
  for (const Field &field : type.fields()) {
    padTo(field.offset);
    std::string name = quote(field.name);
    if (!field.title.empty())
      name = "(" + quote(field.title) + ", " + quote(field.name) + ")";
    appendItem(list, "(" + name + ", " + formatOf(field) + ")");
    end = field.offset + fieldSize(field);
  }
  padTo(type.size());
  return "[" + list + "]";
}

std::string toDict(const DType &type) {
  std::string names;
  std::string formats;
  std::string offsets;
  std::string titles;
  for (const Field &field : type.fields()) {
    appendItem(names, quote(field.name));
    appendItem(formats, field.shape.empty() ? formatOf(field)
                                            : "(" + formatOf(field) + ")");
    appendItem(offsets, std::to_string(field.offset));
    appendItem(titles, field.title.empty() ? "None" : quote(field.title));
  }
  return "{'names': [" + names + "], 'formats': [" + formats +
         "], 'offsets': [" + offsets + "], 'titles': [" + titles +
         "], 'itemsize': " + std::to_string(type.size()) + "}";
}

/// Whether a list of fields and padding can describe it.
bool isInOrder(const DType &type) {
  int64_t end = 0;
  for (const Field &field : type.fields()) {
    if (field.offset < end)
      return false;
    end = field.offset + fieldSize(field);
  }
  return true;
}

} // namespace

DType DType::parse(std::string_view text) {
  if (text.find_first_of("[{'\"") != 0)
    return fromTypeString(text);
  try {
    return fromLiteral(PythonLiteral::parse(text));
  } catch (const Error &error) {
    if (error.kind == ErrorKind::Syntax)
      malformed(error.message);
    throw;
  }
}

std::string DType::str() const {
  if (isRecord())
    return isInOrder(*this) ? toList(*this) : toDict(*this);
  std::string code(typeCodes[static_cast<size_t>(kind)]);
  if (swapped)
    return ">" + code;
  if (kind == ScalarKind::BFloat16)
    return code;
  return (size() == 1 ? "|" : "<") + code;
}

} // namespace arrjit
