#include "Sort.h"

#include "Core/RealMath.h"

namespace arrjit::frontend::sorting {
namespace {

/// What OpenCL guarantees, and both sorts' tiles fit in.
constexpr unsigned leastLocalBytes = 32 << 10;

/// The ranks as one line of places in a row, if selecting beats sorting.
std::optional<Array> placesToSelect(Context &c, const Rows &rows,
                                    const Values &ranks) {
  Values lines;
  Expr count = 0;
  for (const Value &each : ranks) {
    lines.emplace_back(compute(c, "ravel", {each}));
    count = count + lines.back().as<Array>()->shape[0];
  }
  int64_t places = c.env.peek(count).value_or(0);
  if (rows.arrays.front().dtype.size() < 4 || places == 0 ||
      places > mostPlaces || !c.env.guard(eq(count, places)))
    return std::nullopt;
  Array all = view(compute(c, "concatenate", {Tuple(lines)}), {places},
                   {Expr::index(0)});
  return compute(c, "remainder", {all, integer(max(rows.length, 1))});
}

} // namespace

std::vector<Array> Rows::allocate(Context &c) const {
  std::vector<Array> fresh;
  fresh.reserve(arrays.size());
  for (const Array &array : arrays)
    fresh.push_back(
        uninitialized(c, array.dtype, array.shape, "a sort writes it"));
  return fresh;
}

int64_t Rows::widestBytes() const {
  int64_t bytes = 0;
  for (const Array &array : arrays)
    bytes = std::max(bytes, array.dtype.size());
  return bytes;
}

ScalarKind rankKind(ScalarKind key) {
  return scalarSize(key) == 8 ? ScalarKind::UInt64 : ScalarKind::UInt32;
}

Scalar rankOf(const Scalar &key) {
  ScalarKind kind = rankKind(key.kind);
  if (key.kind == ScalarKind::Bool)
    return convert(key, kind);
  unsigned width = bitWidth(key.kind);
  Scalar bits = convert(bitcast(key, integerKind(width, false)), kind);
  auto constant = [&](uint64_t value) {
    return key.builder->value(static_cast<int64_t>(value), kind);
  };
  uint64_t sign = uint64_t{1} << (width - 1);
  if (!isFloat(key.kind))
    return isSigned(key.kind) ? bits ^ constant(sign) : bits;
  uint64_t infinity =
      sign - (uint64_t{1} << FloatFormat(key.kind).fractionBits);
  Scalar magnitude = bits & constant(sign - 1);
  return select(magnitude > constant(infinity), constant(sign + (sign - 1)),
                select(bits >= constant(sign), constant(sign) - magnitude,
                       constant(sign) + magnitude));
}

std::optional<Values> sortByGroups(Context &c, const Values &arrays,
                                   const Values &ranks) {
  if (c.target.localMemoryBytes < leastLocalBytes)
    return std::nullopt;
  Rows rows;
  for (const Value &array : arrays)
    rows.arrays.push_back(*array.as<Array>());
  const Exprs &shape = rows.arrays.front().shape;
  rows.count = product(splice(shape, shape.size() - 1, 1));
  rows.length = shape.back();
  std::optional<bool> isShort = c.env.decide(le(rows.length, longestBitonic));
  // Each short row would take a whole tile of the radix sort.
  if (!isShort && !rows.count.is(1))
    return std::nullopt;
  std::optional<Array> places =
      isShort == true ? std::nullopt : placesToSelect(c, rows, ranks);
  std::vector<Array> sorted = isShort == true ? bitonicSort(c, rows)
                              : places        ? radixSelect(c, rows, *places)
                                              : radixSort(c, rows);
  return Values(sorted.begin(), sorted.end());
}

} // namespace arrjit::frontend::sorting
