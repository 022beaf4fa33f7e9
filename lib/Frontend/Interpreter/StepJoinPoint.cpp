// The join points between whole-array steps. Python's and NumPy's scalars are
// carried by value, on the host if it has them all. Arrays are carried by
// reference, with their extents and strides in host variables.

#include "Builtins/WholeArray/MemoryOrder.h"
#include "Core/Arrays.h"
#include "Core/HostMath.h"
#include "Core/Numbers.h"
#include "Core/Operators.h"
#include "Core/Unions.h"
#include "HostVariables.h"
#include "Join.h"
#include "ListJoins.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

#include <array>

namespace arrjit::frontend {
namespace {

constexpr const char *carriedReason = "a loop or a branch carries it";

/// Pairs of a number's memory and its new value.
using Stores = std::vector<std::pair<Array, Array>>;

//===----------------------------------------------------------------------===//
// Numbers
//===----------------------------------------------------------------------===//

/// Whether nothing can change it in place, so that a copy is as good.
bool isNumber(const Value &value) {
  const auto *array = value.as<Array>();
  return value.is<Host>() ||
         (array && array->rank() == 0 && !array->dtype.isRecord() &&
          (array->isScalar || array->weak));
}

/// A 0-d array is taken for a number where it meets one.
bool areNumbers(const Value &a, const Value &b) {
  auto isNumeric = [](const Value &each) {
    return isSingle(each) && !typeOf(each)->dtype.isRecord();
  };
  return isNumeric(a) && isNumeric(b) && (isNumber(a) || isNumber(b));
}

bool areLikeArrays(const Value &a, const Value &b) {
  const Array *x = a.as<Array>(), *y = b.as<Array>();
  return x && y && x->dtype == y->dtype && x->rank() == y->rank();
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

class NumberPhi final : public Phi {
public:
  NumberPhi(Context &c, HostVariables &variables, Stores &stores,
            bool isExpectedToChange)
      : c(c), variables(variables), stores(stores), type(variables.firstInner),
        isExpectedToChange(isExpectedToChange) {}

  Widening add(const Value &value) override;
  Value declare() override;
  void setIncoming(const Value *value) override;
  bool isWidenedByFirst() const override;

private:
  /// The number, or one part of a union.
  struct Part {
    Type type;
    /// None if it is on the device.
    std::vector<Word> words;
    std::optional<Array> home;
  };

  Value declare(Part &part);
  void setIncoming(const Part &part, const std::optional<Value> &number);

  Context &c;
  HostVariables &variables;
  Stores &stores;
  UnionType type;
  /// The values so far, which are converted again if the type widens.
  Values numbers;
  std::vector<Part> parts;
  bool isExpectedToChange;
};

Phi::Widening NumberPhi::add(const Value &value) {
  if (!numbers.empty() && !areNumbers(numbers.front(), value) &&
      !areLikeArrays(numbers.front(), value))
    return {.conflict = describeMismatch(numbers.front(), value)};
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
      Steps(c.builder).append([&] { values = bitsOf(c, piece, part.type); });
      if (!values) {
        part.words.clear();
        changed = true;
        continue;
      }
      for (auto [word, bits] : llvm::zip(part.words, *values))
        changed |= variables.add(word, bits);
    }
  }
  return {changed};
}

// The usual starts of a sum, a least and a greatest widen nothing.
bool NumberPhi::isWidenedByFirst() const {
  if (numbers.size() < 2 || !type.isWidened(c))
    return false;
  UnionType last;
  last.add(c, numbers.back());
  return !last.includes(c, numbers.front());
}

Value NumberPhi::declare(Part &part) {
  if (part.words.empty()) {
    Array &home = part.home.emplace(
        wholeOf(std::make_shared<Storage>(Storage{part.type.dtype})));
    allocate(c, *home.storage, carriedReason);
    home.isScalar = true;
    home.weak = part.type.weak;
    return home;
  }
  Word &first = part.words[0];
  Host host{hostKind(part.type), part.type.weak, variables.declare(first)};
  if (part.words.size() > 1)
    host.im = variables.declare(part.words[1]);
  if (host.kind == ScalarKind::Bool && first.variable.hasVariables())
    c.env.limit(first.variable, 0, 1);
  return host;
}

Value NumberPhi::declare() {
  Values values;
  for (Part &part : parts)
    values.push_back(declare(part));
  return type.assemble(values);
}

void NumberPhi::setIncoming(const Part &part,
                            const std::optional<Value> &number) {
  if (!part.words.empty()) {
    for (auto [word, bits] :
         llvm::zip(part.words, bitsOf(c, number, part.type).value()))
      variables.setIncoming(word, bits);
    return;
  }
  Value stored = toPart(c, number.value_or(Host::boolean(0)), part.type);
  stores.emplace_back(part.home.value(),
                      copy(c, toArray(c, stored, part.type.dtype)));
}

void NumberPhi::setIncoming(const Value *value) {
  if (value)
    for (auto [part, piece] : llvm::zip_equal(parts, type.split(c, *value)))
      setIncoming(part, piece);
}

//===----------------------------------------------------------------------===//
// Arrays
//===----------------------------------------------------------------------===//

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
  materialize(c, array, carriedReason);
  std::optional<Exprs> words = stridesOf(array);
  if (!words)
    c.failUnlessUnrolled(
        ErrorKind::NotImplemented,
        "a run-time loop or branch cannot carry this view of " +
            describe(array) + "; assign a copy() of it");
  auto [span, address] = Builder::spanAndAddress(array.storage->buffer);
  words->insert(words->end(), {span, address});
  return {array.storage->buffer, *words};
}

class ArrayPhi final : public Phi {
public:
  ArrayPhi(Context &c, HostVariables &variables, Array example,
           bool needsReference)
      : c(c), variables(variables), example(std::move(example)),
        needsReference(needsReference) {}

  Widening add(const Value &value) override;
  Value declare() override;
  void setIncoming(const Value *value) override;

private:
  Context &c;
  HostVariables &variables;
  Array example;
  /// Memory from before the paths, and the same on all, needs none.
  bool needsReference;
  /// That memory, or the reference.
  Buffer buffer;
  std::vector<Word> words;
  bool readOnly = false;
  OrderIs orderIs = OrderIs::Known;
  /// For each axis, whether its stride has always been the whole of the next
  /// axis. That decides whether a reshape is a view.
  std::vector<bool> nested;
};

Phi::Widening ArrayPhi::add(const Value &value) {
  using Role = Word::Role;
  if (!areLikeArrays(example, value))
    return {.conflict = describeMismatch(example, value)};
  const Array &array = *value.as<Array>();
  size_t rank = array.rank();
  auto [memory, layout] = placeInMemory(c, array);
  if (words.empty()) {
    buffer = memory;
    words.assign(rank, {Role::Size});
    words.insert(words.end(), rank + 1, {Role::Bytes});
    words.insert(words.end(), {{Role::Size}, {Role::Address}});
    nested.assign(rank, true);
  }
  OrderIs own = orderAtJoin(example, array);
  bool changed = (array.readOnly && !readOnly) || own > orderIs ||
                 (!needsReference && memory != buffer);
  readOnly |= array.readOnly;
  orderIs = std::max(orderIs, own);
  needsReference |= memory != buffer;
  for (size_t axis = 0; axis < rank; ++axis)
    if (nested[axis] &&
        (axis + 1 == rank ||
         layout[rank + axis] != layout[rank + axis + 1] * layout[axis + 1])) {
      nested[axis] = false;
      changed = true;
    }
  for (auto [word, part] : llvm::zip_equal(words, layout))
    changed |= variables.add(word, part);
  return {changed};
}

Value ArrayPhi::declare() {
  size_t rank = example.rank();
  Exprs layout;
  for (Word &word : llvm::drop_end(words, needsReference ? 0 : 2))
    layout.push_back(variables.declare(word));
  for (size_t axis = rank; axis-- > 0;)
    if (nested[axis] && words[rank + axis].varies)
      layout[rank + axis] = layout[rank + axis + 1] * layout[axis + 1];
  if (needsReference)
    buffer = c.builder.reference(layout.end()[-2], layout.back());
  auto storage = std::make_shared<Storage>(
      Storage{example.dtype,
              Exprs(layout.begin(),
                    std::next(layout.begin(), std::ssize(example.shape))),
              commonOrder({example})});
  storage->buffer = buffer;
  storage->orderIs = orderIs;
  storage->offset = layout[2 * rank];
  for (size_t axis = 0; axis < rank; ++axis)
    storage->offset = storage->offset + layout[rank + axis] * Expr::index(axis);
  Array array = wholeOf(storage);
  array.readOnly = readOnly;
  array.isScalar = example.isScalar;
  return array;
}

void ArrayPhi::setIncoming(const Value *value) {
  if (!value)
    return;
  auto [memory, layout] = placeInMemory(c, *value->as<Array>());
  for (auto [word, part] : llvm::zip_equal(words, layout))
    variables.setIncoming(word, part);
  if (!needsReference)
    return;
  variables.assignment.references.push_back(buffer);
  variables.assignment.sources.push_back(memory);
}

//===----------------------------------------------------------------------===//
// Branches and loops
//===----------------------------------------------------------------------===//

class StepJoinPoint final : public JoinPoint {
public:
  explicit StepJoinPoint(Context &c)
      : JoinPoint(c), variables(c), lists(c, variables) {}

  bool append(size_t path, const Action &action) override;

  void beginBranch(const Value &condition) override {
    variables.condition = condition.as<Host>()->re;
    for (std::unique_ptr<Steps> &path : paths)
      path = std::make_unique<Steps>(c.builder);
  }

  void beginWhile(const Value &truth) override {
    entered = truth.as<Host>()->re;
  }
  Value beginFor(const Slice &range) override;
  Variables beginBody(Joins &inputs) override;
  Value counter() override { return Host::integer(induction.value().variable); }
  bool endBody(const Value &again) override {
    return lists.endBody(/*hasExit=*/knownTruth(again) != true);
  }
  std::optional<int64_t> stripLength() override { return lists.stripLength(); }
  Expr inFirstIteration(const Expr &expr) const override;
  Variables endLoop(Joins &inputs, Joins &outputs, const Variables &before,
                    const Variables &after, const Value &again) override;

protected:
  std::unique_ptr<Phi> makePhi(const Value &first, const Value &second,
                               Need need) override;
  bool outlastsPath(const Value &value) const override {
    return value.is<None>() || value.is<Ellipsis>() ||
           value.is<std::string>() || value.is<Type>() || value.is<Module>() ||
           value.is<Unusable>();
  }
  // The items of a tuple are often extents or axes, which must stay constant.
  bool isCheapToCarry(const Value &value) const override {
    return isNumber(value);
  }
  Variables writeBranch(Joins &joins, const Variables &ifTrue,
                        const Variables &ifFalse) override;

private:
  /// Writes the numbers that live on the device, and gives the rest.
  Assignment assign(Joins &joins, const Variables &values);

  HostVariables variables;
  ListJoins lists;
  Stores stores;
  std::array<std::unique_ptr<Steps>, 2> paths;
  Expr entered = 1;
  std::optional<Builder::Induction> induction;
  /// A loop's variables at the top of its body, and so after it too.
  Variables head;
};

std::unique_ptr<Phi> StepJoinPoint::makePhi(const Value &first,
                                            const Value &second, Need need) {
  if (areNumbers(first, second))
    return std::make_unique<NumberPhi>(c, variables, stores,
                                       need == Need::MayChange);
  if (areLikeArrays(first, second))
    return std::make_unique<ArrayPhi>(c, variables, *first.as<Array>(),
                                      need == Need::Escapes);
  if (isDynamicList(first) && isDynamicList(second))
    return lists.makePhi(need == Need::Escapes);
  return nullptr;
}

bool StepJoinPoint::append(size_t path, const Action &action) {
  llvm::SaveAndRestore frozen(c.firstOwnList, Tuple::count());
  ast::Position position = c.builder.position;
  try {
    paths.at(path)->append([&] { lists.onPath(path, action); });
    return true;
  } catch (const PathEnded &) {
    c.builder.position = position;
    return false;
  }
}

Assignment StepJoinPoint::assign(Joins &joins, const Variables &values) {
  setAllIncoming(joins, values);
  lists.setIncoming();
  // Every number is read before any is written.
  for (auto &[home, value] : std::exchange(stores, {}))
    store(c, home, value);
  return std::exchange(variables.assignment, {});
}

Variables StepJoinPoint::writeBranch(Joins &joins, const Variables &ifTrue,
                                     const Variables &ifFalse) {
  lists.joinSides();
  Variables joined = declareAll(joins);
  Assignment a, b;
  append(0, [&] { a = assign(joins, ifTrue); });
  append(1, [&] { b = assign(joins, ifFalse); });
  c.builder.branchSteps(variables.condition.value(), *paths[0], a, *paths[1],
                        b);
  lists.finish();
  return joined;
}

// The range is that of the iterations' numbers, and so has a step of 1.
Value StepJoinPoint::beginFor(const Slice &range) {
  Expr lower = range.start().as<Host>()->re,
       upper = range.stop().as<Host>()->re;
  induction = {c.newVariable(floorDiv(upper, 2)), lower, upper,
               range.isVouched};
  c.env.limit(induction->variable, lower, upper - 1);
  return Host::boolean(lt(lower, upper));
}

Variables StepJoinPoint::beginBody(Joins &inputs) {
  paths[0] = std::make_unique<Steps>(c.builder);
  variables.forget();
  lists.beginBody(induction, [&] { head = declareAll(inputs); });
  return head;
}

Expr StepJoinPoint::inFirstIteration(const Expr &expr) const {
  Expr first =
      induction ? expr.replace(induction->variable, induction->lower) : expr;
  for (const auto &[variable, value] : variables.firstValues())
    first = first.replace(variable, value);
  return first;
}

Variables StepJoinPoint::endLoop(Joins &inputs, Joins &outputs,
                                 const Variables &before,
                                 const Variables &after, const Value &again) {
  constexpr const char *goesOn = "<again>";
  Bindings carried = variables.firstValues();
  Variables initial = before, later = after;
  initial.emplace(goesOn, Host::boolean(entered));
  later.emplace(goesOn, again);
  outputs.try_emplace(goesOn, *this, initial.at(goesOn))
      .first->second.add(again);
  for (auto &[name, output] : outputs) {
    // It may equal another so far, but need not on every iteration.
    variables.forget();
    head.emplace(name, output.declare());
  }
  inputs.merge(outputs);

  Assignment first, next;
  lists.enterLoop([&] { first = assign(inputs, initial); });
  // An iteration that does not assign a variable passes it on, even if unset.
  for (const Expr &variable : llvm::make_first_range(carried))
    if (!llvm::is_contained(first.variables, variable)) {
      first.variables.push_back(variable);
      first.values.emplace_back(0);
    }
  append(0, [&] { next = assign(inputs, later); });
  Expr condition = head.extract(goesOn).mapped().as<Host>()->re;
  if (induction)
    c.builder.forSteps(*induction, condition, first, *paths[0], next);
  else
    c.builder.whileSteps(condition, first, *paths[0], next);
  lists.finish();
  return std::move(head);
}

} // namespace

std::unique_ptr<JoinPoint> makeStepJoinPoint(Context &c) {
  return std::make_unique<StepJoinPoint>(c);
}

} // namespace arrjit::frontend
