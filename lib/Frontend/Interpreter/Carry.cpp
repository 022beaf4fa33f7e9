#include "Carry.h"
#include "Arrays.h"
#include "HostMath.h"
#include "Join.h"
#include "MemoryOrder.h"
#include "Numbers.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

using Role = Word::Role;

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

/// The words of a part of a number, if the host has them.
std::optional<Exprs> wordsOf(Context &c, const std::optional<Value> &number,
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

/// The buffer of an array, and its words: stridesOf(), the span and the
/// address.
std::pair<Buffer, Exprs> placeInMemory(Context &c, const Array &array) {
  materialize(c, array, "a loop or a branch carries it");
  std::optional<Exprs> words = stridesOf(array);
  if (!words)
    c.fail(ErrorKind::NotImplemented,
           "a run-time loop or branch cannot carry this view of " +
               describe(array) + "; assign a copy() of it");
  auto [span, address] = Builder::spanAndAddress(array.storage->buffer);
  words->insert(words->end(), {span, address});
  return {array.storage->buffer, *words};
}

} // namespace

//===----------------------------------------------------------------------===//
// Words
//===----------------------------------------------------------------------===//

bool Meeting::isOuter(const Expr &expr) const {
  return !expr.hasVariablesFrom(firstInner);
}

bool Meeting::add(Word &word, const Expr &value) {
  bool changed = false;
  if (word.seen.empty()) {
    word.base = word.role == Role::Address && isOuter(value) ? value : 0;
    word.step = word.role >= Role::Bytes ? usefulAlignment : 1;
  }
  word.seen.push_back(value);
  const Expr &first = word.seen.front();
  bool isSize = word.role == Role::Size || word.role == Role::Bytes;
  if (!word.varies &&
      !(isOuter(first) &&
        (value == first || (isSize && c.env.guard(eq(value, first))))))
    changed = word.varies = true;
  for (const Expr &each : word.seen)
    while (word.varies && word.step > 1 &&
           !isMultiple(each - word.base, word.step, c.env)) {
      word.step /= 2;
      changed = true;
    }
  if (word.variable.hasVariables())
    changed |= given.emplace(word.variable, value).first->second != value;
  return changed;
}

Expr Meeting::declare(Word &word) {
  word.variable = 0;
  if (!word.varies)
    return word.seen.front();
  if (condition && word.role == Role::Number && word.seen.size() == 2 &&
      isOuter(word.seen[0]) && isOuter(word.seen[1]))
    return select(*condition, word.seen[0], word.seen[1]);

  auto twin = llvm::find_if(declared, [&](const Word &other) {
    return other.role == word.role && other.seen == word.seen &&
           other.step == word.step;
  });
  if (twin != declared.end()) {
    word.variable = twin->variable;
  } else {
    word.variable =
        c.newVariable(floorDiv(word.seen.front() - word.base, word.step));
    if (word.role == Role::Size)
      c.env.limit(word.variable, 0, largestSize);
    declared.push_back(word);
  }
  return word.base + word.step * word.variable;
}

void Meeting::pass(const Word &word, const Expr &value) {
  if (!word.variable.hasVariables() ||
      llvm::is_contained(assignment.variables, word.variable))
    return;
  assignment.variables.push_back(word.variable);
  assignment.values.push_back(floorDiv(value - word.base, word.step));
}

bool Meeting::add(const std::map<std::string, Value, std::less<>> &values) {
  given.clear();
  bool changed = false;
  for (auto &[name, each] : carried)
    if (auto found = values.find(name); found != values.end())
      changed |= each.add(*this, found->second);
  return changed;
}

Assignment
Meeting::pass(const std::map<std::string, Value, std::less<>> &values) {
  for (auto &[name, each] : carried)
    if (auto found = values.find(name); found != values.end())
      each.pass(*this, found->second);
  for (auto &[home, value] : std::exchange(stores, {}))
    store(c, home, value);
  return std::exchange(assignment, {});
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

bool Carried::giveUp(std::string reason) {
  form = Form::Fixed;
  fixed = Unusable{std::move(reason)};
  return true;
}

bool Carried::spoilsFirstPass(Context &c) const {
  if (fixed.is<Unusable>() || llvm::any_of(items, [&](const Carried &item) {
        return item.spoilsFirstPass(c);
      }))
    return true;
  // The usual starts of a sum, a least and a greatest cost nothing to carry.
  if (form != Form::Number || numbers.size() < 2 || !type.isWidened(c))
    return false;
  UnionType last;
  last.add(c, numbers.back());
  return !last.includes(c, numbers.front());
}

bool Carried::addNumber(Meeting &meeting, const Value &value) {
  Context &c = meeting.c;
  if (numbers.empty())
    type = UnionType(meeting.firstInner);
  form = Form::Number;
  bool changed = type.add(c, value);
  size_t done = changed ? 0 : numbers.size();
  numbers.push_back(value);
  if (changed) {
    parts.clear();
    for (const Type &own : type.partTypes())
      parts.push_back({own, std::vector(isComplex(own.dtype.scalar()) ? 2 : 1,
                                        Word{.varies = isExpectedToChange})});
  }
  for (const Value &number : llvm::drop_begin(numbers, done)) {
    for (auto [part, piece] : llvm::zip_equal(parts, type.split(c, number))) {
      if (part.words.empty())
        continue;
      // Any check of the conversion belongs on the number's own path.
      std::optional<Exprs> values;
      Steps(c.builder).append([&] { values = wordsOf(c, piece, part.type); });
      if (!values) {
        part.words.clear();
        changed = true;
        continue;
      }
      for (auto [word, bits] : llvm::zip(part.words, *values))
        changed |= meeting.add(word, bits);
    }
  }
  return changed;
}

bool Carried::addArray(Meeting &meeting, const Array &array) {
  auto [buffer, layout] = placeInMemory(meeting.c, array);
  bool changed = (array.readOnly && !readOnly) || (shared && shared != buffer);
  readOnly |= array.readOnly;
  OrderIs own = orderWhereMeeting(*fixed.as<Array>(), array);
  changed |= own > orderIs;
  orderIs = std::max(orderIs, own);
  if (words.empty()) {
    shared = buffer;
    words.assign(array.rank(), {Role::Size});
    words.insert(words.end(), array.rank() + 1, {Role::Bytes});
    words.insert(words.end(), {{Role::Size}, {Role::Address}});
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
  for (auto [word, value] : llvm::zip_equal(words, layout))
    changed |= meeting.add(word, value);
  return changed;
}

void Carried::open(Meeting &meeting) {
  meeting.c.spend();
  if (form != Form::Fixed || isPlain(fixed))
    return;
  if (const auto *tuple = fixed.as<Tuple>()) {
    form = Form::Items;
    for (const Value &item : tuple->items())
      items.emplace_back(item).open(meeting);
  } else if (isNumber(fixed)) {
    addNumber(meeting, fixed);
  } else if (const auto *array = fixed.as<Array>()) {
    form = Form::Array;
    addArray(meeting, *array);
    shared = {};
  } else {
    giveUp("is " + describe(fixed) + " on only some paths");
  }
}

void Carried::expectChange(Meeting &meeting) {
  isExpectedToChange = isNumber(fixed);
  if (isExpectedToChange)
    open(meeting);
}

bool Carried::add(Meeting &meeting, const Value &value) {
  if (fixed.is<Unusable>() || (form == Form::Fixed && identical(fixed, value)))
    return false;
  meeting.c.spend();
  if (const auto *unusable = value.as<Unusable>())
    return giveUp(unusable->reason);
  bool changed = form == Form::Fixed;
  auto isNumeric = [](const Value &each) {
    return isSingle(each) && !typeOf(each)->dtype.isRecord();
  };
  if ((isNumber(fixed) && isNumeric(value)) ||
      (isNumeric(fixed) && isNumber(value) && form != Form::Array)) {
    if (changed)
      addNumber(meeting, fixed);
    return addNumber(meeting, value) || changed;
  }

  const Array *one = fixed.as<Array>(), *other = value.as<Array>();
  if (one && other && one->dtype == other->dtype &&
      one->rank() == other->rank()) {
    if (form == Form::Number)
      return addNumber(meeting, value);
    if (changed)
      addArray(meeting, *one);
    form = Form::Array;
    return addArray(meeting, *other) || changed;
  }

  const Tuple *first = fixed.as<Tuple>(), *second = value.as<Tuple>();
  if (!first || !second || first->items().size() != second->items().size())
    return giveUp(describeMismatch(fixed, value));
  if (form == Form::Fixed)
    for (const Value &item : first->items())
      items.emplace_back(item);
  form = Form::Items;
  for (auto [item, next] : llvm::zip(items, second->items()))
    changed |= item.add(meeting, next);
  return changed;
}

Array Carried::declareArray(Meeting &meeting) {
  const Array &example = *fixed.as<Array>();
  size_t rank = example.rank();
  Exprs layout;
  // Memory that is the same on every path needs no reference.
  for (Word &word : llvm::drop_end(words, shared ? 2 : 0))
    layout.push_back(meeting.declare(word));
  for (size_t axis = rank; axis-- > 0;)
    if (nested[axis] && words[rank + axis].varies)
      layout[rank + axis] = layout[rank + axis + 1] * layout[axis + 1];
  auto storage = std::make_shared<Storage>(
      Storage{example.dtype,
              Exprs(layout.begin(),
                    std::next(layout.begin(), std::ssize(example.shape))),
              commonOrder({example})});
  storage->buffer =
      shared ? shared
             : meeting.c.builder.reference(layout.end()[-2], layout.back());
  storage->orderIs = orderIs;
  storage->offset = layout[2 * rank];
  for (size_t axis = 0; axis < rank; ++axis)
    storage->offset = storage->offset + layout[rank + axis] * Expr::index(axis);
  Array array = wholeOf(storage);
  array.readOnly = readOnly;
  array.isScalar = example.isScalar;
  return array;
}

Value Carried::declare(Meeting &meeting, Part &part) {
  if (part.words.empty()) {
    Array &home = part.home.emplace(
        wholeOf(std::make_shared<Storage>(Storage{part.type.dtype})));
    allocate(meeting.c, *home.storage, "a loop or a branch carries it");
    home.isScalar = true;
    home.weak = part.type.weak;
    return home;
  }
  Word &first = part.words[0];
  Host host{hostKind(part.type), part.type.weak, meeting.declare(first)};
  if (part.words.size() > 1)
    host.im = meeting.declare(part.words[1]);
  if (host.kind == ScalarKind::Bool && first.variable.hasVariables())
    meeting.c.env.limit(first.variable, 0, 1);
  return host;
}

void Carried::pass(Meeting &meeting, const Part &part,
                   const std::optional<Value> &number) {
  Context &c = meeting.c;
  if (!part.words.empty()) {
    for (auto [word, bits] :
         llvm::zip(part.words, wordsOf(c, number, part.type).value()))
      meeting.pass(word, bits);
    return;
  }
  // Every number is read before any is written.
  Value stored = toPart(c, number.value_or(Host::boolean(0)), part.type);
  meeting.stores.emplace_back(part.home.value(),
                              copy(c, toArray(c, stored, part.type.dtype)));
}

Value Carried::declare(Meeting &meeting) {
  switch (form) {
  case Form::Fixed:
    return fixed;
  case Form::Number: {
    Values values;
    for (Part &part : parts)
      values.push_back(declare(meeting, part));
    return type.assemble(values);
  }
  case Form::Array:
    home = declareArray(meeting);
    return *home;
  case Form::Items:
    break;
  }
  Values values;
  for (Carried &item : items)
    values.push_back(item.declare(meeting));
  return Tuple(std::move(values), fixed.as<Tuple>()->isList);
}

void Carried::pass(Meeting &meeting, const Value &value) const {
  Context &c = meeting.c;
  if (form == Form::Items) {
    for (auto [item, next] : llvm::zip(items, value.as<Tuple>()->items()))
      item.pass(meeting, next);
  } else if (form == Form::Number) {
    for (auto [part, piece] : llvm::zip_equal(parts, type.split(c, value)))
      pass(meeting, part, piece);
  } else if (form == Form::Array) {
    auto [buffer, layout] = placeInMemory(c, *value.as<Array>());
    for (auto [word, part] : llvm::zip_equal(words, layout))
      meeting.pass(word, part);
    if (shared)
      return;
    meeting.assignment.references.push_back(home.value().storage->buffer);
    meeting.assignment.sources.push_back(buffer);
  }
}

} // namespace arrjit::frontend
