#include "Join.h"
#include "Aliases.h"
#include "Core/Numbers.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::frontend {
namespace {

bool isNumbers(const Value &value) {
  return value.is<Host>() || value.is<Element>() ||
         (value.is<Place>() && isSingle(value));
}

/// A Python float is also carried as a float32.
bool hasSingle(const Type &type) {
  return type.weak && type.dtype == ScalarKind::Float64;
}

/// Whether a value that is not numbers refers to scalars of element code.
bool holdsScalars(const Value &value) {
  if (const auto *slice = value.as<Slice>())
    return llvm::any_of(slice->bounds.items(), holdsScalars);
  if (const auto *iterator = value.as<Iterator>())
    return holdsScalars(iterator->sources);
  if (const auto *tuple = value.as<Tuple>())
    return llvm::any_of(tuple->items(), holdsScalars);
  if (const auto *builtin = value.as<BuiltinRef>())
    return builtin->self && holdsScalars(*builtin->self);
  return value.is<Element>() || value.is<Place>();
}

} // namespace

std::string describeMismatch(const Value &a, const Value &b) {
  std::string first = describe(a), second = describe(b);
  const Array *x = a.as<Array>(), *y = b.as<Array>();
  if (first == second && x && y && x->dtype != y->dtype)
    return "has the dtype " + x->dtype.str() + " on one path and " +
           y->dtype.str() + " on another";
  return "is " + first + " on one path and " +
         (first == second ? "a different one" : second) + " on another";
}

bool Join::giveUp(std::string reason) {
  form = Form::Fixed;
  fixed = Unusable{std::move(reason)};
  return true;
}

void Join::open(Context &c, bool hostsToo) {
  c.spend();
  if (const auto *tuple = fixed.as<Tuple>(); tuple && form == Form::Fixed) {
    form = Form::Items;
    for (const Value &item : tuple->items())
      items.emplace_back(item);
  }
  if (form == Form::Items) {
    for (Join &item : items)
      item.open(c, hostsToo);
  } else if (form == Form::Numbers) {
    return;
  } else if (isNumbers(fixed) &&
             (hostsToo || !fixed.is<Host>() || isUnion(fixed))) {
    form = Form::Numbers;
    addNumbers(c, fixed);
  } else if (holdsScalars(fixed) && !hostsToo) {
    giveUp("is " + describe(fixed) + " on only some paths");
  }
}

bool Join::addNumbers(Context &c, const Value &value) {
  const auto *element = value.as<Element>();
  std::vector<int64_t> otherShape;
  if (element)
    otherShape = element->shape;
  if (!shape.empty() && !otherShape.empty() && shape != otherShape)
    return giveUp("is a local array whose shape differs from path to path");
  bool changed = shape.size() < otherShape.size();
  try {
    changed |= type.add(c, value);
  } catch (const Error &error) {
    return giveUp("differs from path to path: " + error.message);
  }
  if (shape.empty())
    shape = otherShape;
  return changed;
}

bool Join::add(Context &c, const Value &value) {
  if (fixed.is<Unusable>() || (form == Form::Fixed && identical(fixed, value)))
    return false;
  c.spend();
  if (const auto *unusable = value.as<Unusable>())
    return giveUp(unusable->reason);
  bool changed = form == Form::Fixed;
  if (isNumbers(fixed) && isNumbers(value)) {
    open(c, true);
    return addNumbers(c, value) || changed;
  }
  const Tuple *first = fixed.as<Tuple>(), *second = value.as<Tuple>();
  if (!first || !second || first->items().size() != second->items().size())
    return giveUp(describeMismatch(fixed, value));
  if (form == Form::Fixed)
    for (const Value &item : first->items())
      items.emplace_back(item);
  form = Form::Items;
  for (auto [item, other] : llvm::zip(items, second->items()))
    changed |= item.add(c, other);
  return changed;
}

std::vector<ScalarKind> Join::kindsOf(const Type &part) const {
  std::vector<Leaf> leaves = leavesOf(part.dtype);
  std::vector<Slot> slots = slotsOf(part.dtype);
  std::vector<ScalarKind> kinds;
  for (int64_t item = 0; item < countOf(shape); ++item)
    for (const Slot &slot : slots)
      kinds.push_back(leaves[slot.leaf].kind);
  if (hasSingle(part))
    kinds.push_back(ScalarKind::Float32);
  return kinds;
}

void Join::flatten(Context &c, const Value *value, Scalars &scalars) const {
  if (form == Form::Items)
    for (auto [position, item] : llvm::enumerate(items))
      item.flatten(c, value ? &value->as<Tuple>()->items()[position] : nullptr,
                   scalars);
  if (form != Form::Numbers)
    return;
  std::vector<Type> types = type.partTypes();
  std::vector<std::optional<Value>> parts(types.size());
  if (value)
    parts = type.split(c, *value);
  for (auto [part, own] : llvm::zip_equal(parts, types)) {
    if (!part) {
      for (ScalarKind kind : kindsOf(own))
        scalars.emplace_back().kind = kind;
      continue;
    }
    Value number =
        shape.empty() && !own.dtype.isRecord() ? toPart(c, *part, own) : *part;
    llvm::append_range(
        scalars,
        broadcastLocal(c, toElement(c, number, own.dtype), shape).scalars);
    if (hasSingle(own))
      scalars.push_back(toElement(c, number, ScalarKind::Float32).scalars[0]);
  }
}

Value Join::rebuild(const std::function<Scalar(ScalarKind)> &next) const {
  if (form == Form::Fixed)
    return fixed;
  if (form == Form::Items) {
    Values values;
    for (const Join &item : items)
      values.push_back(item.rebuild(next));
    return Tuple(std::move(values), fixed.as<Tuple>()->isList);
  }
  Values parts;
  for (const Type &own : type.partTypes()) {
    Element element{own.dtype, {}, shape, own.weak};
    for (ScalarKind kind : kindsOf(own))
      element.scalars.push_back(next(kind));
    if (hasSingle(own)) {
      element.single = element.scalars.back();
      element.scalars.pop_back();
    }
    parts.emplace_back(std::move(element));
  }
  return type.assemble(parts);
}

void appendConditional(Context &c, Region &region,
                       const std::function<void()> &emit) {
  llvm::SaveAndRestore conditional(c.conditional, true);
  region.append(emit);
}

Value chooseValue(Context &c, const Scalar &condition,
                  const std::function<Value()> &ifTrue,
                  const std::function<Value()> &ifFalse) {
  if (condition.integer())
    return condition.isTrue() ? ifTrue() : ifFalse();
  Region then(c.builder), otherwise(c.builder);
  Value a, b;
  appendConditional(c, then, [&] { a = ifTrue(); });
  appendConditional(c, otherwise, [&] { b = ifFalse(); });
  Join join(a);
  join.add(c, b);
  Scalars first, second;
  appendConditional(c, then, [&] { join.flatten(c, &a, first); });
  appendConditional(c, otherwise, [&] { join.flatten(c, &b, second); });
  Scalars results = c.builder.branch(condition, then, first, otherwise, second);
  auto next = results.begin();
  Value value = join.rebuild([&](ScalarKind) { return *next++; });
  if (const auto *unusable = value.as<Unusable>())
    c.fail(ErrorKind::Type, "this value " + unusable->reason);
  return withAliasesOf(value, a, b);
}

Value selectValue(Context &c, const Scalar &condition, const Value &a,
                  const Value &b) {
  return chooseValue(c, condition, [&] { return a; }, [&] { return b; });
}

} // namespace arrjit::frontend
