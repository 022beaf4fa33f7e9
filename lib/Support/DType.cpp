// Element types and their names. Their text is in DTypeText.cpp.

#include "arrjit/Support/DType.h"

#include "arrjit/Support/Error.h"

#include <algorithm>
#include <array>
#include <set>

namespace arrjit {
namespace {

struct ScalarInfo {
  std::string_view name;
  unsigned size;
  /// What the names of its vectors start with, if it has any.
  std::string_view lane;
  /// The other spellings, between bars.
  std::string_view aliases;
};

constexpr auto scalars = std::to_array<ScalarInfo>({
    {"bool", 1, "bool", "|bool_|_Bool|"},
    {"int8", 1, "char", "|byte|signed char|int8_t|"},
    {"int16", 2, "short", "|short int|signed short|signed short int|int16_t|"},
    {"int32", 4, "int", "|intc|signed|signed int|int32_t|"},
    {"int64", 8, "long",
     "|int_|intp|longlong|long int|long long|long long int|signed long|signed "
     "long int|signed long long|signed long long int|int64_t|intptr_t|ssize_t|"
     "ptrdiff_t|"},
    {"uint8", 1, "uchar", "|ubyte|unsigned char|uint8_t|"},
    {"uint16", 2, "ushort", "|unsigned short|unsigned short int|uint16_t|"},
    {"uint32", 4, "uint", "|uintc|unsigned|unsigned int|uint32_t|"},
    {"uint64", 8, "ulong",
     "|uintp|ulonglong|unsigned long|unsigned long int|unsigned long long|"
     "unsigned long long int|uint64_t|uintptr_t|size_t|"},
    {"float16", 2, "half", "|_Float16|"},
    {"bfloat16", 2, "bfloat", "|__bf16|"},
    {"float32", 4, "float", "|single|"},
    {"float64", 8, "double", ""},
    {"complex64", 8, "", "|csingle|cfloat|float complex|float _Complex|"},
    {"complex128", 16, "", "|cdouble|double complex|double _Complex|"},
});

constexpr std::array<unsigned, 5> laneCounts = {2, 3, 4, 8, 16};
constexpr std::string_view laneLetters = "xyzw";

const ScalarInfo &info(ScalarKind kind) {
  return scalars[static_cast<size_t>(kind)];
}

bool consumePrefix(std::string_view &text, std::string_view prefix) {
  if (!text.starts_with(prefix))
    return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::optional<DType> scalarNamed(std::string_view name, bool openCLOnly) {
  if (name.empty() || name.find('|') != std::string_view::npos)
    return std::nullopt;
  std::string alias = "|" + std::string(name) + "|";
  for (const ScalarInfo &scalar : scalars) {
    bool other = name == scalar.name ||
                 scalar.aliases.find(alias) != std::string_view::npos;
    if (name == scalar.lane || (other && !openCLOnly))
      return DType(static_cast<ScalarKind>(&scalar - scalars.data()));
  }
  return std::nullopt;
}

std::optional<DType> vectorNamed(std::string_view name) {
  size_t digits = name.find_last_not_of("0123456789") + 1;
  std::optional<DType> lane = scalarNamed(name.substr(0, digits), true);
  for (unsigned lanes : laneCounts)
    if (lane && name.substr(digits) == std::to_string(lanes))
      return DType::vector(lane->scalar(), lanes);
  return std::nullopt;
}

bool namesLane(std::string_view name, size_t lane) {
  if (name.size() == 1)
    return laneLetters.find(name) == lane;
  if (!consumePrefix(name, "s"))
    return false;
  return name == std::to_string(lane) ||
         (name.size() == 1 && lane >= 10 &&
          static_cast<size_t>(name[0] | 0x20) == 'a' + lane - 10);
}

std::optional<VectorShape> findVectorShape(std::span<const Field> fields) {
  if (fields.size() == 4 && fields[3].name.starts_with("padding"))
    fields = fields.first(3);
  if (std::ranges::count(laneCounts, fields.size()) == 0)
    return std::nullopt;
  const DType &type = fields[0].type;
  if (type.isRecord() || info(type.scalar()).lane.empty())
    return std::nullopt;
  for (size_t k = 0; k < fields.size(); ++k) {
    const Field &field = fields[k];
    if (field.type != type || !field.shape.empty() ||
        field.offset != static_cast<int64_t>(k) * type.size() ||
        !(namesLane(field.name, k) || namesLane(field.title, k)))
      return std::nullopt;
  }
  return VectorShape{type.scalar(), static_cast<unsigned>(fields.size())};
}

size_t mix(size_t seed, size_t value) {
  return (seed ^ value) * 0x100000001B3ULL;
}

/// A record as it would be written out. Types share their parts, so a few lines
/// of a program can double it at each level.
struct Bulk {
  size_t depth = 0;
  size_t fields = 0;
  size_t nameBytes = 0;

  void add(const Field &field, const Bulk &inner) {
    depth = std::max(depth, inner.depth + 1);
    fields += inner.fields + 1;
    nameBytes += inner.nameBytes + field.name.size() + field.title.size();
    limit(depth, 32, "levels of nesting");
    limit(fields, 100000, "fields, nested ones included");
    limit(nameBytes, size_t{4} << 20, "bytes of names");
  }

  static void limit(size_t count, size_t most, const char *what) {
    if (count > most)
      throw Error(ErrorKind::Limit, "a record passes the limit of " +
                                        std::to_string(most) + " " + what);
  }
};

} // namespace

struct DType::Record {
  std::vector<Field> fields;
  int64_t size;
  std::optional<VectorShape> vector;
  size_t hash;
  Bulk bulk;
};

std::string_view scalarName(ScalarKind kind) { return info(kind).name; }
unsigned scalarSize(ScalarKind kind) { return info(kind).size; }

int64_t fieldSize(const Field &field) {
  int64_t size = field.type.size();
  for (int64_t extent : field.shape)
    if (extent < 0 || __builtin_mul_overflow(size, extent, &size))
      size = maxRecordSize + 1;
  if (size > maxRecordSize)
    throw Error(ErrorKind::Value,
                "the shape of field '" + field.name + "' is out of range");
  return size;
}

DType::DType(ScalarKind kind, bool swapped)
    : kind(kind), swapped(swapped && scalarSize(kind) > 1) {}

DType DType::record(std::vector<Field> fields, int64_t size) {
  if (size < 0 || size > maxRecordSize)
    throw Error(ErrorKind::Value,
                "a record cannot have " + std::to_string(size) + " bytes");
  std::set<std::string_view> names;
  size_t hash = std::hash<int64_t>()(size);
  Bulk bulk;
  for (const Field &field : fields) {
    bulk.add(field,
             field.type.isRecord() ? field.type.fieldsAndSize->bulk : Bulk{});
    if (field.offset < 0 || field.offset > size - fieldSize(field))
      throw Error(ErrorKind::Value, "field '" + field.name +
                                        "' lies outside its record's " +
                                        std::to_string(size) + " bytes");
    if (field.name.empty())
      throw Error(ErrorKind::Value, "a record's field has no name");
    for (const std::string *name : {&field.name, &field.title})
      if (!name->empty() && !names.insert(*name).second)
        throw Error(ErrorKind::Value,
                    "field '" + *name + "' occurs more than once");
    hash = mix(mix(hash, std::hash<std::string>()(field.name)),
               mix(field.type.hash(), field.offset));
  }
  std::optional<VectorShape> vector = findVectorShape(fields);
  DType type(vector ? vector->lane : ScalarKind::UInt8);
  type.fieldsAndSize = std::make_shared<const Record>(
      Record{std::move(fields), size, vector, hash, bulk});
  return type;
}

DType DType::vector(ScalarKind lane, unsigned lanes) {
  if (info(lane).lane.empty() || std::ranges::count(laneCounts, lanes) == 0)
    throw Error(ErrorKind::Type, "there is no vector of " +
                                     std::to_string(lanes) + " " +
                                     std::string(scalarName(lane)) + " lanes");
  std::vector<Field> fields;
  fields.reserve(lanes + 1);
  int64_t size = scalarSize(lane);
  for (unsigned k = 0; k < lanes; ++k)
    fields.push_back({"s" + std::to_string(k),
                      std::string(k < 4 ? laneLetters.substr(k, 1) : ""), lane,
                      k * size});
  if (lanes == 3)
    fields.push_back({"padding0", "", lane, 3 * size});
  size *= std::ssize(fields);
  return record(std::move(fields), size);
}

std::optional<DType> DType::fromName(std::string_view name) {
  if (consumePrefix(name, "npy_"))
    return scalarNamed(name, false);
  // NumPy's int8 and float16 hide OpenCL's vectors, which need this prefix.
  bool openCLOnly = consumePrefix(name, "cl_");
  std::optional<DType> scalar = scalarNamed(name, openCLOnly);
  return scalar ? scalar : vectorNamed(name);
}

std::span<const Field> DType::fields() const {
  if (!isRecord())
    return {};
  return fieldsAndSize->fields;
}

std::optional<VectorShape> DType::vectorShape() const {
  return isRecord() ? fieldsAndSize->vector : std::nullopt;
}

int64_t DType::size() const {
  return isRecord() ? fieldsAndSize->size : scalarSize(kind);
}

std::string DType::name() const {
  if (!isRecord())
    return std::string(scalarName(kind));
  if (std::optional<VectorShape> shape = vectorShape()) {
    std::string name =
        std::string(info(shape->lane).lane) + std::to_string(shape->lanes);
    return scalarNamed(name, false) ? "cl_" + name : name;
  }
  std::string text;
  for (const Field &field : fields()) {
    text += (text.empty() ? "" : ", ") + field.name + ": " + field.type.name();
    for (int64_t extent : field.shape)
      text += "[" + std::to_string(extent) + "]";
  }
  return "record(" + text + ")";
}

size_t DType::hash() const {
  return isRecord() ? fieldsAndSize->hash
                    : (2 * static_cast<size_t>(kind)) + swapped;
}

bool DType::operator==(const DType &other) const {
  if (fieldsAndSize == other.fieldsAndSize)
    return kind == other.kind && swapped == other.swapped;
  return isRecord() && other.isRecord() && size() == other.size() &&
         fieldsAndSize->fields == other.fieldsAndSize->fields;
}

} // namespace arrjit
