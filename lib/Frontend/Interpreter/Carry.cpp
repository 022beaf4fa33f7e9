#include "Carry.h"
#include "Builtins/WholeArray/MemoryOrder.h"
#include "Core/Arrays.h"
#include "Core/HostMath.h"
#include "Core/Numbers.h"
#include "Join.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

using Role = Phi::Role;

/// The widest access that any target aligns.
constexpr int64_t usefulAlignment = 16;
/// More elements, and more bytes, than any memory holds.
constexpr int64_t largestSize = int64_t{1} << 48;

/// Whether nothing can change it in place, so that a copy is as good.
bool isNumber(const Value &value) {
  const auto *array = value.as<Array>();
  return value.is<Host>() ||
         (array && array->rank() == 0 && !array->dtype.isRecord() &&
          (array->isScalar || array->weak));
}

bool isPlain(const Value &value) {
  return value.is<None>() || value.is<Ellipsis>() || value.is<std::string>() ||
         value.is<Type>() || value.is<Module>() || value.is<Unusable>();
}

/// The host keeps a Python float in full, whatever the default float is.
ScalarKind hostKind(const Type &type) {
  ScalarKind kind = type.dtype.scalar();
  return type.weak && categoryOf(kind) >= Category::Float
             ? promote(kind, ScalarKind::Float64)
             : kind;
}

/// The bits of a part of a number, if the host has them.
std::optional<Exprs> bitsOf(Context &c, const std::optional<Value> &number,
                            const Type &type) {
  if (!number)
    return Exprs(2);
  if (!number->is<Host>())
    return std::nullopt;
  Value converted = toPart(c, *number, {hostKind(type), type.weak});
  const auto *host = converted.as<Host>();
  if (!host || host->big)
    return std::nullopt;
  return Exprs{host->re, host->im};
}

/// An array in memory, as its extents, its strides and the offset of its first
/// element. Nothing if its elements do not lie at regular steps.
std::optional<Exprs> stridesOf(const Array &array) {
  std::vector<Address> addresses = addressesOf(array);
  std::vector<Leaf> leaves = leavesOf(array.dtype);
  if (leaves.empty())
    return std::nullopt;
  Expr start =
      addresses[0].offset.at(Exprs(array.rank() + leaves[0].shape.size())) -
      leaves[0].offset;
  auto plain = std::make_shared<Storage>(Storage{array.dtype, array.shape});
  plain->offset = start;
  Exprs layout = array.shape;
  for (const Expr &index : indexRange(0, array.rank())) {
    std::optional<Expr> stride = addresses[0].offset.coefficient(index);
    if (!stride || !stride->isHost())
      return std::nullopt;
    layout.push_back(*stride);
    plain->offset = plain->offset + *stride * index;
  }
  layout.push_back(start);
  bool isSame =
      llvm::equal(addresses, addressesOf(wholeOf(plain)),
                  [](const Address &a, const Address &b) {
                    return a.offset == b.offset && a.swapped == b.swapped;
                  });
  return isSame ? std::optional(layout) : std::nullopt;
}

/// The buffer of an array, and what its phis take: stridesOf(), the span and
/// the address.
std::pair<Buffer, Exprs> placeInMemory(Context &c, const Array &array) {
  materialize(c, array, "a loop or a branch carries it");
  std::optional<Exprs> incoming = stridesOf(array);
  if (!incoming)
    c.fail(ErrorKind::NotImplemented,
           "a run-time loop or branch cannot carry this view of " +
               describe(array) + "; assign a copy() of it");
  auto [span, address] = Builder::spanAndAddress(array.storage->buffer);
  incoming->insert(incoming->end(), {span, address});
  return {array.storage->buffer, *incoming};
}

} // namespace

//===----------------------------------------------------------------------===//
// Phis
//===----------------------------------------------------------------------===//

bool JoinPoint::isOuter(const Expr &expr) const {
  return !expr.hasVariablesFrom(firstInner);
}

bool JoinPoint::add(Phi &phi, const Expr &value) {
  bool changed = false;
  if (phi.seen.empty()) {
    phi.base = phi.role == Role::Address && isOuter(value) ? value : 0;
    phi.step = phi.role >= Role::Bytes ? usefulAlignment : 1;
  }
  phi.seen.push_back(value);
  const Expr &first = phi.seen.front();
  bool isSize = phi.role == Role::Size || phi.role == Role::Bytes;
  if (!phi.varies &&
      !(isOuter(first) &&
        (value == first || (isSize && c.env.guard(eq(value, first))))))
    changed = phi.varies = true;
  for (const Expr &each : phi.seen)
    while (phi.varies && phi.step > 1 &&
           !isMultiple(each - phi.base, phi.step, c.env)) {
      phi.step /= 2;
      changed = true;
    }
  if (phi.variable.hasVariables())
    changed |= given.emplace(phi.variable, value).first->second != value;
  return changed;
}

Expr JoinPoint::declare(Phi &phi) {
  phi.variable = 0;
  if (!phi.varies)
    return phi.seen.front();
  if (condition && phi.role == Role::Number && phi.seen.size() == 2 &&
      isOuter(phi.seen[0]) && isOuter(phi.seen[1]))
    return select(*condition, phi.seen[0], phi.seen[1]);

  auto twin = llvm::find_if(declared, [&](const Phi &other) {
    return other.role == phi.role && other.seen == phi.seen &&
           other.step == phi.step;
  });
  if (twin != declared.end()) {
    phi.variable = twin->variable;
  } else {
    phi.variable =
        c.newVariable(floorDiv(phi.seen.front() - phi.base, phi.step));
    if (phi.role == Role::Size)
      c.env.limit(phi.variable, 0, largestSize);
    declared.push_back(phi);
  }
  return phi.base + phi.step * phi.variable;
}

void JoinPoint::setIncoming(const Phi &phi, const Expr &value) {
  if (!phi.variable.hasVariables() ||
      llvm::is_contained(assignment.variables, phi.variable))
    return;
  assignment.variables.push_back(phi.variable);
  assignment.values.push_back(floorDiv(value - phi.base, phi.step));
}

bool JoinPoint::add(const std::map<std::string, Value, std::less<>> &values) {
  given.clear();
  bool changed = false;
  for (auto &[name, each] : carried)
    if (auto found = values.find(name); found != values.end())
      changed |= each.add(*this, found->second);
  return changed;
}

Assignment JoinPoint::setIncoming(
    const std::map<std::string, Value, std::less<>> &values) {
  for (auto &[name, each] : carried)
    if (auto found = values.find(name); found != values.end())
      each.setIncoming(*this, found->second);
  for (auto &[home, value] : std::exchange(stores, {}))
    store(c, home, value);
  return std::exchange(assignment, {});
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

bool CarriedValue::giveUp(std::string reason) {
  form = Form::Fixed;
  fixed = Unusable{std::move(reason)};
  return true;
}

bool CarriedValue::needsPeeling(Context &c) const {
  if (fixed.is<Unusable>() ||
      llvm::any_of(items, [&](const CarriedValue &item) {
        return item.needsPeeling(c);
      }))
    return true;
  // The usual starts of a sum, a least and a greatest cost nothing to carry.
  if (form != Form::Number || numbers.size() < 2 || !type.isWidened(c))
    return false;
  UnionType last;
  last.add(c, numbers.back());
  return !last.includes(c, numbers.front());
}

bool CarriedValue::addNumber(JoinPoint &joinPoint, const Value &value) {
  Context &c = joinPoint.c;
  if (numbers.empty())
    type = UnionType(joinPoint.firstInner);
  form = Form::Number;
  bool changed = type.add(c, value);
  size_t done = changed ? 0 : numbers.size();
  numbers.push_back(value);
  if (changed) {
    parts.clear();
    for (const Type &own : type.partTypes())
      parts.push_back({own, std::vector(isComplex(own.dtype.scalar()) ? 2 : 1,
                                        Phi{.varies = isExpectedToChange})});
  }
  for (const Value &number : llvm::drop_begin(numbers, done)) {
    for (auto [part, piece] : llvm::zip_equal(parts, type.split(c, number))) {
      if (part.phis.empty())
        continue;
      // Any check of the conversion belongs on the number's own path.
      std::optional<Exprs> values;
      Steps(c.builder).append([&] { values = bitsOf(c, piece, part.type); });
      if (!values) {
        part.phis.clear();
        changed = true;
        continue;
      }
      for (auto [phi, bits] : llvm::zip(part.phis, *values))
        changed |= joinPoint.add(phi, bits);
    }
  }
  return changed;
}

bool CarriedValue::addArray(JoinPoint &joinPoint, const Array &array) {
  auto [buffer, layout] = placeInMemory(joinPoint.c, array);
  bool changed = (array.readOnly && !readOnly) || (shared && shared != buffer);
  readOnly |= array.readOnly;
  OrderIs own = orderAtJoin(*fixed.as<Array>(), array);
  changed |= own > orderIs;
  orderIs = std::max(orderIs, own);
  if (phis.empty()) {
    shared = buffer;
    phis.assign(array.rank(), {Role::Size});
    phis.insert(phis.end(), array.rank() + 1, {Role::Bytes});
    phis.insert(phis.end(), {{Role::Size}, {Role::Address}});
    nested.assign(array.rank(), true);
  } else if (shared != buffer) {
    shared = {};
  }
  for (size_t axis = 0, rank = array.rank(); axis < rank; ++axis)
    if (nested[axis] &&
        (axis + 1 == rank ||
         layout[rank + axis] != layout[rank + axis + 1] * layout[axis + 1])) {
      nested[axis] = false;
      changed = true;
    }
  for (auto [phi, value] : llvm::zip_equal(phis, layout))
    changed |= joinPoint.add(phi, value);
  return changed;
}

void CarriedValue::open(JoinPoint &joinPoint) {
  joinPoint.c.spend();
  if (form != Form::Fixed || isPlain(fixed))
    return;
  if (const auto *tuple = fixed.as<Tuple>()) {
    form = Form::Items;
    for (const Value &item : tuple->items())
      items.emplace_back(item).open(joinPoint);
  } else if (isNumber(fixed)) {
    addNumber(joinPoint, fixed);
  } else if (const auto *array = fixed.as<Array>()) {
    form = Form::Array;
    addArray(joinPoint, *array);
    shared = {};
  } else {
    giveUp("is " + describe(fixed) + " on only some paths");
  }
}

void CarriedValue::expectChange(JoinPoint &joinPoint) {
  isExpectedToChange = isNumber(fixed);
  if (isExpectedToChange)
    open(joinPoint);
}

bool CarriedValue::add(JoinPoint &joinPoint, const Value &value) {
  if (fixed.is<Unusable>() || (form == Form::Fixed && identical(fixed, value)))
    return false;
  joinPoint.c.spend();
  if (const auto *unusable = value.as<Unusable>())
    return giveUp(unusable->reason);
  bool changed = form == Form::Fixed;
  auto isNumeric = [](const Value &each) {
    return isSingle(each) && !typeOf(each)->dtype.isRecord();
  };
  if ((isNumber(fixed) && isNumeric(value)) ||
      (isNumeric(fixed) && isNumber(value) && form != Form::Array)) {
    if (changed)
      addNumber(joinPoint, fixed);
    return addNumber(joinPoint, value) || changed;
  }

  const Array *one = fixed.as<Array>(), *other = value.as<Array>();
  if (one && other && one->dtype == other->dtype &&
      one->rank() == other->rank()) {
    if (form == Form::Number)
      return addNumber(joinPoint, value);
    if (changed)
      addArray(joinPoint, *one);
    form = Form::Array;
    return addArray(joinPoint, *other) || changed;
  }

  const Tuple *first = fixed.as<Tuple>(), *second = value.as<Tuple>();
  if (!first || !second || first->items().size() != second->items().size())
    return giveUp(describeMismatch(fixed, value));
  if (form == Form::Fixed)
    for (const Value &item : first->items())
      items.emplace_back(item);
  form = Form::Items;
  for (auto [item, next] : llvm::zip(items, second->items()))
    changed |= item.add(joinPoint, next);
  return changed;
}

Array CarriedValue::declareArray(JoinPoint &joinPoint) {
  const Array &example = *fixed.as<Array>();
  size_t rank = example.rank();
  Exprs layout;
  // Memory that is the same on every path needs no reference.
  for (Phi &phi : llvm::drop_end(phis, shared ? 2 : 0))
    layout.push_back(joinPoint.declare(phi));
  for (size_t axis = rank; axis-- > 0;)
    if (nested[axis] && phis[rank + axis].varies)
      layout[rank + axis] = layout[rank + axis + 1] * layout[axis + 1];
  auto storage = std::make_shared<Storage>(
      Storage{example.dtype,
              Exprs(layout.begin(),
                    std::next(layout.begin(), std::ssize(example.shape))),
              commonOrder({example})});
  storage->buffer =
      shared ? shared
             : joinPoint.c.builder.reference(layout.end()[-2], layout.back());
  storage->orderIs = orderIs;
  storage->offset = layout[2 * rank];
  for (size_t axis = 0; axis < rank; ++axis)
    storage->offset = storage->offset + layout[rank + axis] * Expr::index(axis);
  Array array = wholeOf(storage);
  array.readOnly = readOnly;
  array.isScalar = example.isScalar;
  return array;
}

Value CarriedValue::declare(JoinPoint &joinPoint, Part &part) {
  if (part.phis.empty()) {
    Array &home = part.home.emplace(
        wholeOf(std::make_shared<Storage>(Storage{part.type.dtype})));
    allocate(joinPoint.c, *home.storage, "a loop or a branch carries it");
    home.isScalar = true;
    home.weak = part.type.weak;
    return home;
  }
  Phi &first = part.phis[0];
  Host host{hostKind(part.type), part.type.weak, joinPoint.declare(first)};
  if (part.phis.size() > 1)
    host.im = joinPoint.declare(part.phis[1]);
  if (host.kind == ScalarKind::Bool && first.variable.hasVariables())
    joinPoint.c.env.limit(first.variable, 0, 1);
  return host;
}

void CarriedValue::setIncoming(JoinPoint &joinPoint, const Part &part,
                               const std::optional<Value> &number) {
  Context &c = joinPoint.c;
  if (!part.phis.empty()) {
    for (auto [phi, bits] :
         llvm::zip(part.phis, bitsOf(c, number, part.type).value()))
      joinPoint.setIncoming(phi, bits);
    return;
  }
  // Every number is read before any is written.
  Value stored = toPart(c, number.value_or(Host::boolean(0)), part.type);
  joinPoint.stores.emplace_back(part.home.value(),
                                copy(c, toArray(c, stored, part.type.dtype)));
}

Value CarriedValue::declare(JoinPoint &joinPoint) {
  switch (form) {
  case Form::Fixed:
    return fixed;
  case Form::Number: {
    Values values;
    for (Part &part : parts)
      values.push_back(declare(joinPoint, part));
    return type.assemble(values);
  }
  case Form::Array:
    home = declareArray(joinPoint);
    return *home;
  case Form::Items:
    break;
  }
  Values values;
  for (CarriedValue &item : items)
    values.push_back(item.declare(joinPoint));
  return Tuple(std::move(values), fixed.as<Tuple>()->isList);
}

void CarriedValue::setIncoming(JoinPoint &joinPoint, const Value &value) const {
  Context &c = joinPoint.c;
  if (form == Form::Items) {
    for (auto [item, next] : llvm::zip(items, value.as<Tuple>()->items()))
      item.setIncoming(joinPoint, next);
  } else if (form == Form::Number) {
    for (auto [part, piece] : llvm::zip_equal(parts, type.split(c, value)))
      setIncoming(joinPoint, part, piece);
  } else if (form == Form::Array) {
    auto [buffer, layout] = placeInMemory(c, *value.as<Array>());
    for (auto [phi, part] : llvm::zip_equal(phis, layout))
      joinPoint.setIncoming(phi, part);
    if (shared)
      return;
    joinPoint.assignment.references.push_back(home.value().storage->buffer);
    joinPoint.assignment.sources.push_back(buffer);
  }
}

} // namespace arrjit::frontend
