// Runs element code over arrays, lanes and local arrays.

#include "Arrays.h"
#include "Members.h"
#include "Numbers.h"
#include "Operators.h"
#include "OrderUse.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

#include <map>

namespace arrjit::frontend {
namespace {

/// A local array of up to this many numbers becomes a choice between them by
/// the index, which fuses with its readers. A longer chain is slow to compile.
constexpr int64_t maxChosenNumbers = 64;

/// One component array for each scalar of the array's Element.
ComponentArrays scalarComponents(Context &c, const Array &array) {
  requireLocalSize(c, array.dtype, {});
  ComponentArrays leaves = toComponents(c, array), components;
  for (const Slot &slot : slotsOf(array.dtype)) {
    Exprs map = indexRange(0, array.rank());
    llvm::append_range(map, slot.index);
    components.push_back(c.builder.view(leaves[slot.leaf], array.shape, map));
  }
  return components;
}

/// Stacks component arrays of `shape` along the leaf's own axes.
ComponentArray stackLeaf(Context &c, const Exprs &shape, const Leaf &leaf,
                         ComponentArrays components) {
  Exprs whole = shape;
  Expr position = 0;
  for (int64_t extent : leaf.shape) {
    position = position * extent + Expr::index(whole.size());
    whole.emplace_back(extent);
  }
  if (components.empty())
    return c.builder.map(whole, {}, [&](const Scalars &) {
      return Scalars{c.builder.value(0, leaf.kind)};
    })[0];
  Exprs conditions;
  for (ComponentArray &component : components) {
    component = c.builder.view(component, whole, indexRange(0, shape.size()));
    conditions.push_back(eq(position, static_cast<int64_t>(conditions.size())));
  }
  conditions.pop_back();
  return c.builder.choose(conditions, components);
}

/// The inverse of scalarComponents(), which takes its component arrays from
/// `next`.
Array gatherComponents(Context &c, const DType &dtype, const Exprs &shape,
                       const AxisOrder &order,
                       ComponentArrays::const_iterator &next) {
  std::vector<Leaf> leaves = leavesOf(dtype);
  std::vector<ComponentArrays> groups(leaves.size());
  for (const Slot &slot : slotsOf(dtype))
    groups[slot.leaf].push_back(*next++);
  ComponentArrays components;
  for (auto [leaf, group] : llvm::zip(leaves, groups))
    components.push_back(stackLeaf(c, shape, leaf, group));
  Array array = fromComponents(dtype, shape, components, order);
  array.isScalar = shape.empty();
  return array;
}

/// Adds axes to an order, as the fastest, until it has `rank`.
AxisOrder extended(AxisOrder order, size_t rank) {
  while (order.size() < rank)
    order.push_back(order.size());
  return order;
}

/// In the body of a map over `shape`, stores a local array into new memory that
/// has its axes last. They are the slowest, so that each store is dense.
Array storeLocal(Context &c, const Element &local, const Exprs &shape,
                 AxisOrder order) {
  Exprs whole = shape;
  llvm::append_range(whole, local.shape);
  order = extended(order, whole.size());
  std::ranges::rotate(order, order.begin() + std::ssize(shape));
  Array array = fromComponents(local.dtype, whole, {}, order);
  allocate(c, *array.storage, "it holds a large local array");
  const Scalar *next = local.scalars.data();
  for (int64_t position = 0; position < countOf(local.shape); ++position) {
    Exprs map = indexRange(0, shape.size());
    llvm::append_range(map, unravel(position, local.shape));
    for (const Address &address : scalarAddresses({view(array, shape, map)}))
      c.builder.store(*next++, address);
  }
  return array;
}

/// Broadcasts the arrays among `operands` in place, and returns them.
std::vector<Array> broadcastArrays(Context &c, Values &operands, Exprs &shape) {
  std::vector<Exprs> shapes;
  for (const Value &operand : operands)
    if (const auto *array = operand.as<Array>())
      shapes.push_back(array->shape);
  shape = broadcastShapes(c, shapes);
  std::vector<Array> arrays;
  for (Value &operand : operands) {
    if (const auto *array = operand.as<Array>()) {
      arrays.push_back(broadcastTo(c, *array, shape));
      arrays.back().weak = array->weak;
      operand = arrays.back();
    }
  }
  return arrays;
}

/// The lanes of the vectors among `operands`, or 0.
unsigned commonLanes(Context &c, const Values &operands) {
  unsigned lanes = 0;
  for (const Value &operand : operands) {
    DType dtype = typeOf(operand).value().dtype;
    auto vector = dtype.vectorShape();
    if (!vector && dtype.isRecord())
      c.fail(ErrorKind::Type, "cannot compute with the record " + dtype.name() +
                                  "; use its fields");
    if (vector && lanes != 0 && vector->lanes != lanes)
      c.fail(ErrorKind::Type, "cannot combine vectors of " +
                                  std::to_string(lanes) + " and " +
                                  std::to_string(vector->lanes) + " lanes");
    if (vector)
      lanes = vector->lanes;
  }
  return lanes;
}

Values mapArrayLanes(Context &c, Values operands, unsigned lanes,
                     const ValueBody &body) {
  Exprs shape;
  AxisOrder order = commonOrder(broadcastArrays(c, operands, shape));
  Exprs withLanes = shape;
  withLanes.emplace_back(lanes);
  for (Value &operand : operands) {
    const auto *array = operand.as<Array>();
    if (!array)
      continue;
    Array spread = array->dtype.isRecord()
                       ? splitLanes(*array)
                       : view(*array, withLanes, indexRange(0, shape.size()));
    spread.weak = array->weak;
    operand = spread;
  }
  Values results = mapValues(c, operands, body);
  for (Value &result : results) {
    const Array &array = *result.as<Array>();
    Array vectors = fromComponents(c.vectorType(array.dtype.scalar(), lanes),
                                   shape, toComponents(c, array), order);
    vectors.isScalar = shape.empty();
    result = vectors;
  }
  return results;
}

/// The number at an index and lane of the shape that `element` broadcasts to.
Element numberAt(const Element &element, const std::vector<int64_t> &index,
                 unsigned lane) {
  int64_t position = 0;
  size_t axis = index.size() - element.shape.size();
  for (int64_t extent : element.shape)
    position = position * extent + index[axis++] % extent;
  auto first = element.scalars.begin() + position * scalarCount(element.dtype);
  if (element.dtype.isRecord())
    return Element::of(first[lane]);
  if (element.shape.empty())
    return element;
  return {element.dtype, Scalars(first, first + scalarCount(element.dtype))};
}

Values mapLocals(Context &c, const Values &operands, unsigned lanes,
                 const ValueBody &body) {
  std::vector<Exprs> shapes;
  for (const Value &operand : operands)
    shapes.push_back(shapeOf(operand));
  std::vector<int64_t> shape;
  for (const Expr &extent : broadcastShapes(c, shapes))
    shape.push_back(extent.constant().value());
  if (shape.empty() && lanes == 0)
    return body(operands);

  Elements results;
  unsigned width = std::max(lanes, 1U);
  for (int64_t step = 0; step < countOf(shape) * width; ++step) {
    Values numbers = operands;
    for (Value &number : numbers)
      if (const auto *element = number.as<Element>())
        number = numberAt(*element, unravel(step / width, shape), step % width);
    Values pieces = body(numbers);
    results.resize(pieces.size());
    for (auto [result, value] : llvm::zip(results, pieces)) {
      Element piece = toElement(c, value);
      result.dtype =
          lanes ? c.vectorType(piece.dtype.scalar(), lanes) : piece.dtype;
      result.shape = shape;
      llvm::append_range(result.scalars, piece.scalars);
    }
  }
  if (results.empty())
    c.fail(ErrorKind::Value, "a local array cannot be empty");
  return {results.begin(), results.end()};
}

} // namespace

std::vector<Array>
mapArrays(Context &c, const Exprs &shape, const std::vector<Array> &inputs,
          const std::function<Elements(const Elements &)> &body) {
  ComponentArrays inputComponents;
  for (const Array &input : inputs)
    llvm::append_range(inputComponents, scalarComponents(c, input));

  AxisOrder order = commonOrder(inputs);
  Elements outputs;
  std::map<const Element *, Array> stored;
  ComponentArrays components =
      c.builder.map(shape, inputComponents, [&](const Scalars &flat) {
        Elements elements;
        auto next = flat.begin();
        for (const Array &input : inputs) {
          auto first = std::exchange(next, next + scalarCount(input.dtype));
          elements.push_back(
              {nativeOrder(input.dtype), Scalars(first, next), {}, input.weak});
        }
        outputs = body(elements);
        Scalars yielded;
        for (const Element &output : outputs) {
          if (countOf(output.shape) > maxChosenNumbers &&
              !output.dtype.isRecord())
            stored.emplace(&output, storeLocal(c, output, shape, order));
          else
            llvm::append_range(yielded, output.scalars);
        }
        return yielded;
      });

  std::vector<Array> results;
  auto next = components.cbegin();
  for (const Element &output : outputs) {
    if (auto found = stored.find(&output); found != stored.end()) {
      results.push_back(
          copy(c, found->second, extended(order, found->second.rank())));
      continue;
    }
    if (output.shape.empty()) {
      results.push_back(gatherComponents(c, output.dtype, shape, order, next));
      continue;
    }
    // A local array gives the result more axes, as a sub-array field would.
    DType holder = DType::record({{"items", "", output.dtype, 0, output.shape}},
                                 output.dtype.size() * countOf(output.shape));
    Array items = fieldOf(gatherComponents(c, holder, shape, order, next), 0);
    results.push_back(copy(c, items, commonOrder({items})));
  }
  for (const Array &result : results)
    inheritOrder(result, inputs);
  return results;
}

Values mapValues(Context &c, const Values &operands, const ValueBody &body) {
  if (c.builder.inElementCode())
    return body(operands);
  Values inside = operands;
  inside.push_back(c.predicate);
  Exprs shape;
  std::vector<Array> inputs = broadcastArrays(c, inside, shape);
  std::vector<Array> results =
      mapArrays(c, shape, inputs, [&](const Elements &elements) {
        auto next = elements.begin();
        for (Value &operand : inside)
          if (operand.is<Array>())
            operand = *next++;
        llvm::SaveAndRestore predicate(c.predicate, inside.back());
        llvm::SaveAndRestore inKernel(c.builder.predicate);
        inside.pop_back();
        if (knownTruth(c.predicate) != true)
          c.builder.predicate = toCondition(c, c.predicate);
        Elements outputs;
        for (const Value &output : body(inside))
          outputs.push_back(toElement(c, output));
        return outputs;
      });
  return {results.begin(), results.end()};
}

Values mapNumbers(Context &c, Values operands, const ValueBody &body) {
  for (Value &operand : operands)
    operand = toOperand(c, operand, "this function");
  unsigned lanes = commonLanes(c, operands);
  if (c.builder.inElementCode())
    return mapLocals(c, operands, lanes, body);
  return lanes == 0 ? mapValues(c, operands, body)
                    : mapArrayLanes(c, operands, lanes, body);
}

} // namespace arrjit::frontend
