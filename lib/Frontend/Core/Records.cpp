// Fields, lanes and swizzles, which are all views.

#include "Arrays.h"
#include "Members.h"
#include "Numbers.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

#include <numeric>

namespace arrjit::frontend {
namespace {

using Lanes = std::vector<unsigned>;

Lanes halfOfLanes(std::string_view name, unsigned count) {
  // Three lanes count as four, of which the last may not be read.
  unsigned half = (count + 1) / 2;
  Lanes lanes;
  for (unsigned k = 0; k < half; ++k) {
    if (name == "lo" || name == "hi")
      lanes.push_back(name == "lo" ? k : half + k);
    if (name == "even" || name == "odd")
      lanes.push_back(2 * k + (name == "odd" ? 1 : 0));
  }
  return lanes;
}

Lanes spelledLanes(std::string_view name) {
  auto spell = [](std::string_view letters, std::string_view alphabet) {
    Lanes lanes;
    for (char letter : letters)
      lanes.push_back(alphabet.find(letter));
    return letters.find_first_not_of(alphabet) == std::string_view::npos
               ? lanes
               : Lanes{};
  };
  if (name.starts_with("s"))
    return spell(llvm::StringRef(name).substr(1).lower(), "0123456789abcdef");
  Lanes lanes = spell(name, "xyzw");
  return lanes.empty() ? spell(name, "rgba") : lanes;
}

/// One field, the lanes of a swizzle, or none if the name is not there.
Lanes findMembers(Context &c, const DType &dtype, std::string_view name) {
  for (auto [position, field] : llvm::enumerate(membersOf(dtype)))
    if (field.name == name || (field.title == name && !name.empty()))
      return {static_cast<unsigned>(position)};
  auto vector = dtype.vectorShape();
  if (!vector)
    return {};
  Lanes lanes = halfOfLanes(name, vector->lanes);
  if (lanes.empty())
    lanes = spelledLanes(name);
  if (llvm::any_of(lanes, [&](unsigned lane) { return lane >= vector->lanes; }))
    c.fail(ErrorKind::Attribute, "'" + std::string(name) +
                                     "' names a lane that " + dtype.name() +
                                     " does not have");
  return lanes;
}

/// The lane of the source that lane `index` of a swizzle shows.
Expr sourceLane(const Lanes &lanes, const Expr &index) {
  int64_t step = lanes.size() > 1 ? int64_t{lanes[1]} - lanes[0] : 0;
  Expr regular = index * step + lanes[0], lane = regular;
  for (auto [position, source] : llvm::enumerate(lanes)) {
    auto at = static_cast<int64_t>(position);
    lane = lane + eq(index, at) * (int64_t{source} - at * step - lanes[0]);
  }
  return lane;
}

Array swizzle(const Array &array, const Lanes &lanes, const DType &dtype) {
  Array result{dtype, array.shape, array.storage, array.parts, array.readOnly};
  Expr index = Expr::index(array.rank());
  for (Expr &position : result.parts[0].map)
    position = position.replace(index, sourceLane(lanes, index));
  for (unsigned lane : lanes)
    result.readOnly |= llvm::count(lanes, lane) > 1;
  return result;
}

/// The scalars at `offsets` within each item of `element`.
Element pick(const Element &element, const DType &dtype,
             const std::vector<unsigned> &offsets) {
  Element result{nativeOrder(dtype), {}, element.shape, element.weak};
  int64_t size = scalarCount(element.dtype);
  for (int64_t item = 0; item < countOf(element.shape); ++item)
    for (unsigned offset : offsets)
      result.scalars.push_back(element.scalars[item * size + offset]);
  return result;
}

Element fieldOf(const Element &element, unsigned position) {
  auto sizeOf = [](const Field &field) {
    return scalarCount(field.type) * countOf(field.shape);
  };
  std::span<const Field> fields = element.dtype.fields();
  int64_t first = 0;
  for (const Field &field : fields.first(position))
    first += sizeOf(field);
  std::vector<unsigned> offsets(sizeOf(fields[position]));
  std::iota(offsets.begin(), offsets.end(), first);
  Element result = pick(element, fields[position].type, offsets);
  llvm::append_range(result.shape, fields[position].shape);
  return result;
}

Value complexPart(const Value &object, unsigned part) {
  DType whole = typeOf(object)->dtype;
  DType dtype(realKind(whole.scalar()), whole.isSwapped());
  if (const auto *element = object.as<Element>())
    return pick(*element, dtype, {part});
  Array array = *object.as<Array>();
  array.dtype = dtype;
  array.parts = {array.parts[part]};
  return array;
}

} // namespace

Array fieldOf(const Array &array, unsigned position) {
  const Field &field = array.dtype.fields()[position];
  if (array.dtype.vectorShape())
    return swizzle(array, {position}, field.type);
  size_t first = 0;
  for (const Field &earlier : array.dtype.fields().first(position))
    first += leavesOf(earlier.type).size();
  Array result{field.type, array.shape, array.storage, {}, array.readOnly};
  llvm::append_range(result.shape, field.shape);
  llvm::append_range(
      result.parts,
      std::span(array.parts).subspan(first, leavesOf(field.type).size()));
  return result;
}

std::optional<Value> namedPart(Context &c, const Value &object,
                               std::string_view name) {
  if (const auto *place = object.as<Place>()) {
    std::optional<Value> part = namedPart(c, place->array, name);
    if (!part)
      return std::nullopt;
    return Place{*part->as<Array>(), place->positions, place->inRange};
  }
  DType dtype = typeOf(object).value().dtype;
  if (!dtype.isRecord() && isComplex(dtype.scalar()) &&
      (name == "real" || name == "imag"))
    return complexPart(object, name == "imag" ? 1 : 0);
  Lanes members = findMembers(c, dtype, name);
  if (members.empty())
    return std::nullopt;

  const auto *element = object.as<Element>();
  if (members.size() > 1) {
    DType vector = c.vectorType(laneKind(dtype), members.size());
    return element ? Value(pick(*element, vector, members))
                   : swizzle(*object.as<Array>(), members, vector);
  }
  if (element)
    return fieldOf(*element, members[0]);
  Array field = fieldOf(*object.as<Array>(), members[0]);
  field.isScalar = field.rank() == 0;
  return field;
}

} // namespace arrjit::frontend
