#include "Carry.h"
#include "Arrays.h"
#include "HostMath.h"
#include "Join.h"
#include "MemoryOrder.h"
#include "Numbers.h"

#include "llvm/ADT/STLExtras.h"

#include <limits>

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

std::optional<Host> asHost(Context &c, const Value &value, const Type &type) {
  const auto *host = value.as<Host>();
  if (!host || host->big)
    return std::nullopt;
  if (host->kind == type.dtype.scalar())
    return *host;
  return castHost(c, *host, type.dtype.scalar());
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
        (value == first || (isSize && c.facts.holds(eq(value, first))))))
    changed = word.varies = true;
  for (const Expr &each : word.seen)
    while (word.varies && word.step > 1 &&
           !isMultiple(each - word.base, word.step, c.facts)) {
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
      c.facts.limit(word.variable, 0, largestSize);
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

bool Carried::spoilsFirstPass() const {
  if (fixed.is<Unusable>() ||
      llvm::any_of(items, std::mem_fn(&Carried::spoilsFirstPass)))
    return true;
  if (numbers.empty() || categoryOf(type.dtype.scalar()) < Category::Float)
    return false;
  // The usual starts of a sum, a least and a greatest are the same in any type.
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (const auto *host = numbers.front().as<Host>();
      host && host->im.is(0) &&
      llvm::is_contained({Expr(0), Expr::real(infinity), Expr::real(-infinity)},
                         host->re))
    return false;
  return typeOf(numbers.front()).value_or(type).dtype != type.dtype;
}

bool Carried::addNumber(Meeting &meeting, const Value &value) {
  Context &c = meeting.c;
  Type own = *typeOf(value);
  Type common = numbers.empty() ? own : resultType(c, {type, own});
  numbers.push_back(value);
  // A sentinel such as -1 must survive meeting a narrow NumPy integer.
  for (const Value &number : numbers)
    if (const auto *host = number.as<Host>();
        host && host->weak && isInteger(common.dtype.scalar()) &&
        fitsIn(*host, common.dtype.scalar()).is(0))
      common.dtype = host->big ? ScalarKind::UInt64 : ScalarKind::Int64;
  common.dtype = nativeOrder(common.dtype);
  bool changed = numbers.size() > 1 &&
                 (common.dtype != type.dtype || common.weak != type.weak);
  type = common;
  if (form == Form::Device)
    return changed;

  bool varied = !words.empty() && words[0].varies;
  if (changed || words.empty())
    words.assign(isComplex(type.dtype.scalar()) ? 2 : 1,
                 Word{.varies = varied});
  for (const Value &number : llvm::drop_begin(numbers, words[0].seen.size())) {
    // Any check of the conversion belongs on the number's own path.
    std::optional<Host> host;
    Steps(c.builder).append([&] { host = asHost(c, number, type); });
    if (!host) {
      form = Form::Device;
      return true;
    }
    for (auto [word, part] : llvm::zip(words, Exprs{host->re, host->im}))
      changed |= meeting.add(word, part);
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
    form = Form::Host;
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
  if (!isNumber(fixed))
    return;
  open(meeting);
  for (Word &word : words)
    word.varies = true;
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
    if (changed) {
      form = Form::Host;
      addNumber(meeting, fixed);
    }
    return addNumber(meeting, value) || changed;
  }

  const Array *one = fixed.as<Array>(), *other = value.as<Array>();
  if (one && other && one->dtype == other->dtype &&
      one->rank() == other->rank()) {
    if (form == Form::Host || form == Form::Device)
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

Value Carried::declare(Meeting &meeting) {
  switch (form) {
  case Form::Fixed:
    return fixed;
  case Form::Host: {
    Host host{type.dtype.scalar(), type.weak, meeting.declare(words[0])};
    if (words.size() > 1)
      host.im = meeting.declare(words[1]);
    if (host.kind == ScalarKind::Bool && words[0].variable.hasVariables())
      meeting.c.facts.limit(words[0].variable, 0, 1);
    return host;
  }
  case Form::Device:
    home = wholeOf(
        std::make_shared<Storage>(Storage{strengthen(meeting.c, type)}));
    allocate(meeting.c, *home->storage, "a loop or a branch carries it");
    home->isScalar = true;
    home->weak = type.weak;
    return *home;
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
  } else if (form == Form::Host) {
    Host host = asHost(c, value, type).value();
    for (auto [word, part] : llvm::zip(words, Exprs{host.re, host.im}))
      meeting.pass(word, part);
  } else if (form == Form::Device) {
    // Every number is read before any is written.
    const Array &target = home.value();
    meeting.stores.emplace_back(target,
                                copy(c, toArray(c, value, target.dtype)));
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
