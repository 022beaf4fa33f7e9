// What a subscript means, and loads and stores through one.

#include "Core/CheckedMath.h"
#include "Selection.h"

#include "Core/HostMath.h"

#include <algorithm>

namespace arrjit::frontend {
namespace {

struct Range {
  Expr start;
  Expr step;
  Expr count;
};

Expr toSliceBound(Context &c, const Value &bound) {
  // Python clamps an integer of any size.
  if (const auto *host = bound.as<Host>(); host && host->big)
    return isNegative(*host->big)
               ? minimumOf(ScalarKind::Int64)
               : static_cast<int64_t>(maximumOf(ScalarKind::Int64));
  return toInteger(c, bound);
}

/// Python's slice.indices().
Range resolve(Context &c, const Slice &slice, const Expr &extent) {
  Expr step = slice.step().is<None>() ? 1 : toSliceBound(c, slice.step());
  c.require(ne(step, 0), {ErrorKind::Value, "slice step cannot be zero"});
  auto byDirection = [&](const Expr &forward, const Expr &backward) {
    return selectNow(c, lt(0, step), forward, backward);
  };
  Expr lowest = byDirection(0, -1);
  Expr highest = extent + lowest;
  auto clamp = [&](const Value &bound, const Expr &absent) {
    if (bound.is<None>())
      return absent;
    Expr at = toSliceBound(c, bound);
    if (std::optional<bool> fromEnd = c.env.decide(lt(at, 0)))
      return *fromEnd ? maxNow(c, at + extent, lowest) : minNow(c, at, highest);
    return min(max(select(lt(at, 0), at + extent, at), lowest), highest);
  };
  Expr start = clamp(slice.start(), byDirection(lowest, highest));
  Expr stop = clamp(slice.stop(), byDirection(highest, lowest));
  Expr span = maxNow(c, byDirection(stop - start, start - stop), 0);
  if (step.is(1) || step.is(-1))
    return {start, step, span};
  // Rounds up without adding the step, which could overflow.
  return {start, step, floorDiv(byDirection(span - 1, 1 - span), step) + 1};
}

[[noreturn]] void failIndexType(Context &c, const Value &value) {
  c.fail(ErrorKind::Index,
         "only integers, slices, '...', None and integer or boolean arrays are "
         "valid indices, not " +
             describe(value));
}

bool isIntegerScalar(const Value &value) {
  if (const auto *array = value.as<Array>())
    return array->isScalar && isInteger(array->dtype.scalar());
  return value.is<Host>() && isInteger(value.as<Host>()->kind);
}

/// Makes every item an integer, a slice, None, an ellipsis or an index array.
Values toIndexItems(Context &c, const Value &index) {
  const auto *tuple = index.as<Tuple>();
  Values items = tuple && !tuple->isList ? tuple->items() : Values{index};
  for (Value &item : items) {
    const auto *slice = item.as<Slice>();
    if (isIntegerScalar(item)) {
      if (item.is<Host>() && item.as<Host>()->big)
        c.fail(ErrorKind::Index,
               "cannot fit 'int' into an index-sized integer");
      item = integer(toInteger(c, item));
    } else if (slice ? slice->isRange
                     : !item.is<None>() && !item.is<Ellipsis>()) {
      item = toIndexArray(c, item);
    }
  }
  return items;
}

size_t axesTaken(const Value &item) {
  if (const auto *array = item.as<Array>())
    return Pick{*array}.isMask() ? array->rank() : 1;
  return item.is<None>() || item.is<Ellipsis>() ? 0 : 1;
}

/// Takes the items of a subscript in turn.
class Selector {
public:
  Selector(Context &c, const Array &array) : c(c), array(array) {}

  void keep(size_t axes) {
    for (; axes > 0; --axes)
      add({0, 1, array.shape[map.size()]});
  }

  void add(const Value &item) {
    if (item.is<None>())
      shape.emplace_back(1);
    else if (const auto *slice = item.as<Slice>())
      add(resolve(c, *slice, array.shape[map.size()]));
    else if (const auto *host = item.as<Host>())
      addInteger(host->re);
    else
      addArray(*item.as<Array>());
  }

  unsigned rank() const { return shape.size(); }

  Selection finish() {
    keep(array.rank() - map.size());
    checkRank(c, shape.size());
    return {view(array, shape, map), picks};
  }

private:
  void add(const Range &range) {
    map.push_back(range.count.is(1)
                      ? range.start
                      : range.start + range.step * Expr::index(shape.size()));
    shape.push_back(range.count);
  }

  void addInteger(const Expr &at) {
    const Expr &extent = array.shape[map.size()];
    c.require(both(le(-extent, at), lt(at, extent)),
              {ErrorKind::Index,
               "index {} is out of bounds for axis {} with size {}",
               {at, static_cast<int64_t>(map.size()), extent}});
    map.push_back(selectNow(c, lt(at, 0), at + extent, at));
  }

  void addArray(const Array &indices) {
    picks.push_back({atLeast(indices, Pick{indices}.isMask() ? 1 : 0), rank(),
                     static_cast<unsigned>(map.size())});
    if (!picks.back().isMask())
      return keep(1);
    // A lone truth value selects along a new axis.
    if (indices.rank() == 0)
      shape.emplace_back(1);
    for (const Expr &extent : indices.shape) {
      const Expr &wanted = array.shape[map.size()];
      requireEqual(c, wanted, extent,
                   {ErrorKind::Index,
                    "boolean index did not match indexed array along axis {}; "
                    "size of axis is {} but size of corresponding boolean axis "
                    "is {}",
                    {static_cast<int64_t>(map.size()), wanted, extent}});
      keep(1);
    }
  }

  Context &c;
  const Array &array;
  Exprs shape;
  Exprs map;
  std::vector<Pick> picks;
};

bool isOneMask(const Selection &selection) {
  return selection.picks.size() == 1 && selection.picks[0].isMask();
}

/// Whether the selection is `base[mask]`, with a value that is the same for
/// every true element. That is a `where`, which needs no count.
bool isMaskedFill(const Selection &selection, const Value &value) {
  if (!isOneMask(selection) || !typeOf(value))
    return false;
  const Pick &mask = selection.picks[0];
  const auto *array = value.as<Array>();
  return !array || array->rank() == 0 ||
         (selection.position == mask.axis &&
          array->rank() + mask.axis + mask.indices.rank() <=
              selection.base.rank());
}

void fillMasked(Context &c, const Selection &selection, const Value &value) {
  const Array &base = selection.base;
  const Pick &mask = selection.picks[0];
  std::vector<Array> inputs = {
      placeAxes(mask.indices, base.shape,
                axisRange(mask.axis, mask.indices.rank())),
      broadcastTo(c, toArray(c, value, base.dtype), base.shape), base};
  store(c, base, mapArrays(c, base.shape, inputs, [](const Elements &x) {
          return Elements{selectElement(x[0].scalars[0], x[1], x[2])};
        })[0]);
}

Value valueOf(Context &c, const Selection &selection) {
  if (!selection.picks.empty()) {
    Array items = gatherItems(c, selection);
    items.isScalar = selection.isElement && !items.dtype.isRecord();
    return items;
  }
  if (selection.isElement && !selection.base.dtype.isRecord())
    return scalarIfRankZero(copy(c, selection.base));
  return selection.base;
}

} // namespace

Array toIndexArray(Context &c, const Value &value) {
  if (!typeOf(value) && !value.is<Tuple>() && !value.is<Slice>())
    failIndexType(c, value);
  Array array = compute(c, "asarray", {value});
  // An empty list has no type of its own.
  if (value.is<Tuple>() && product(array.shape).is(0))
    return toArray(c, array, ScalarKind::Int64);
  if (array.dtype.isRecord() ||
      categoryOf(array.dtype.scalar()) > Category::Integer)
    failIndexType(c, value);
  return array;
}

Selection selectionOf(Context &c, const Array &array, const Value &index) {
  Values items = toIndexItems(c, index);
  size_t taken = 0;
  for (const Value &item : items)
    taken += axesTaken(item);
  if (taken > array.rank())
    c.fail(ErrorKind::Index, "too many indices for array: array is " +
                                 std::to_string(array.rank()) +
                                 "-dimensional, but " + std::to_string(taken) +
                                 " were indexed");
  if (std::ranges::count_if(items, &Value::is<Ellipsis>) > 1)
    c.fail(ErrorKind::Index,
           "an index can only have a single ellipsis ('...')");

  // Arrays and integers that stand together leave their shape in their place.
  // If anything parts them, it goes first.
  Selector selector(c, array);
  unsigned runs = 0, position = 0;
  bool inRun = false;
  for (const Value &item : items) {
    bool joins = item.is<Host>() || item.is<Array>();
    if (joins && !inRun)
      position = ++runs == 1 ? selector.rank() : 0;
    inRun = joins;
    if (item.is<Ellipsis>())
      selector.keep(array.rank() - taken);
    else
      selector.add(item);
  }
  Selection selection = selector.finish();
  selection.position = position;
  selection.isElement =
      taken == array.rank() &&
      std::ranges::all_of(items, [](const Value &item) {
        const auto *indices = item.as<Array>();
        return indices ? indices->rank() == 0 && !Pick{*indices}.isMask()
                       : item.is<Host>();
      });
  return selection;
}

Value getItem(Context &c, const Array &array, const Value &index) {
  return valueOf(c, selectionOf(c, array, index));
}

void setItem(Context &c, const Array &array, const Value &index,
             const Value &value) {
  Selection selection = selectionOf(c, array, index);
  if (selection.picks.empty())
    store(c, selection.base, checkedItem(c, value, array.dtype));
  else if (isMaskedFill(selection, value))
    fillMasked(c, selection, value);
  else
    scatter(c, selection, value);
}

void updateItem(Context &c, const Array &array, const Value &index,
                std::string_view op, const std::function<Value()> &evaluate) {
  if (array.isScalar && !array.dtype.isRecord())
    c.fail(ErrorKind::Type, "cannot store into a part of " + describe(array));
  Selection selection = selectionOf(c, array, index);
  const Array &base = selection.base;
  // An integer power can fail, so it must see only the selected elements.
  bool mayFill = isOneMask(selection) && op != "power" && op != "matmul";
  Array old = mayFill ? copy(c, base) : toArray(c, valueOf(c, selection));
  Value operand = evaluate();
  if (mayFill && isMaskedFill(selection, operand)) {
    Value result = c.call(op, {old, operand});
    requireSameKind(c, result, base.dtype, op);
    return fillMasked(c, selection, result);
  }
  if (mayFill)
    old = gather(c, {old, selection.picks, selection.position});
  Value result = c.call(op, {old, operand});
  // A scalar is not changed in place, so any cast is allowed.
  if (!old.isScalar) {
    requireSameKind(c, result, base.dtype, op);
    result = broadcastTo(c, toArray(c, result), old.shape);
  }
  if (selection.picks.empty())
    store(c, base, checkedItem(c, result, base.dtype));
  else
    scatter(c, selection, result, op == "matmul" ? result : operand);
}

} // namespace arrjit::frontend
