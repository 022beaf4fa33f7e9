// A loop's first round shows how it adds to each list, and the next is written
// on that plan. The plan is right once a round that assumes it confirms it.

#include "ListJoins.h"

#include "Core/Arrays.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"

namespace arrjit::frontend {
namespace {

/// More items than any memory holds.
constexpr int64_t longestList = int64_t{1} << 48;
/// A loop makes room for items that it may not add, up to this many bytes.
constexpr int64_t mostSpareBytes = 1 << 29;
/// An iteration that adds more is slow enough to make room for itself.
constexpr int64_t mostBytesInStrips = 1 << 10;
/// These many iterations repay a launch, and a parallel one.
constexpr int64_t shortStrip = 1 << 11, longStrip = 1 << 19;
/// A guess at the iterations of a `while`.
constexpr int64_t usualTrips = 1024;
/// A bound on an iteration's items that keeps rising is taken for none.
constexpr unsigned mostRevisions = 3;

bool hasSameColumns(const ListState &a, const ListState &b) {
  return llvm::equal(
      a.items.arrays, b.items.arrays,
      [](const Array &x, const Array &y) { return x.storage == y.storage; });
}

Expr bytesOfItem(const ItemType &type) {
  Expr bytes = 0;
  for (const auto &[dtype, shape] : type.layout())
    bytes = bytes + dtype.size() * product(shape);
  return bytes;
}

} // namespace

//===----------------------------------------------------------------------===//
// One state
//===----------------------------------------------------------------------===//

bool ListJoins::Carried::add(ListJoins &owner, unsigned list,
                             const ListState &incoming) {
  noteLengths(owner.c, list, state.items.type, incoming.items.type);
  if (const Exprs &shape = incoming.items.type.shape;
      !shape.empty() && !owner.isOuter(shape[0]))
    askForRagged(owner.c, list);
  bool changed = state.items.type.add(owner.c, incoming.items.type);
  if (state.items.type.hasVariablesFrom(owner.variables.firstInner))
    refuseList(owner.c, "needs arrays that differ only in their first extent");
  changed |= incoming.isFrozen && !std::exchange(state.isFrozen, true);
  changed |= incoming.isStale && !std::exchange(state.isStale, true);
  return changed;
}

void ListJoins::Carried::declareLength(Context &c, const Expr &estimate,
                                       const Expr &most) {
  hasLength = true;
  state.length = c.newVariable(estimate);
  c.env.limit(state.length, 0, most);
}

void ListJoins::Carried::declareColumns(Context &c, const Expr &estimate) {
  hasColumns = true;
  Expr capacity = c.newVariable(estimate);
  c.env.limit(capacity, 0, longestList);
  state.items.shape = {capacity};
  state.items.arrays.clear();
  for (auto [dtype, shape] : state.items.type.layout()) {
    shape.insert(shape.begin(), capacity);
    Array column = fromComponents(dtype, shape, {});
    Storage &storage = *column.storage;
    storage.buffer = c.builder.reference(dtype.size() * product(shape), 0);
    for (auto [axis, stride] :
         llvm::enumerate(denseStrides(shape, storage.order, dtype.size())))
      storage.offset = storage.offset + stride * Expr::index(axis);
    state.items.arrays.push_back(column);
  }
}

void ListJoins::Carried::setIncoming(ListJoins &owner,
                                     const ListState *incoming) const {
  Assignment &assignment = owner.variables.assignment;
  auto set = [&](const Expr &variable, const Expr &value) {
    assignment.variables.push_back(variable);
    assignment.values.push_back(value);
  };
  if (hasLength)
    set(state.length, incoming ? incoming->length : 0);
  if (!hasColumns)
    return;
  set(state.capacity(), incoming ? incoming->capacity() : 0);
  if (!incoming)
    return;
  Columns columns = incoming->items.as(owner.c, state.items.type);
  for (auto [own, column] :
       llvm::zip_equal(state.items.arrays, columns.arrays)) {
    materialize(owner.c, column, "it holds the items of a list");
    assignment.references.push_back(own.storage->buffer);
    assignment.sources.push_back(column.storage->buffer);
  }
}

/// It becomes a list of its own, which may be any that came to it.
class ListJoins::ListPhi final : public Phi {
public:
  ListPhi(ListJoins &owner, bool escapes) : owner(owner), escapes(escapes) {
    owner.phis.push_back(this);
  }
  ~ListPhi() override {
    std::erase(owner.phis, this);
    for (ListPhi *other : owner.phis)
      other->twins.erase(this);
  }

  Widening add(const Value &value) override {
    if (!isDynamicList(value)) {
      askForDynamic(owner.c, {value});
      return {.conflict = "is a list on one path and " + describe(value) +
                          " on another"};
    }
    if (isRagged(owner.c, value))
      return {.conflict = "is a list of items that differ in length, and "
                          "another list on another path"};
    unsigned number = listNumber(value);
    bool changed = false;
    for (size_t path : nextPaths()) {
      const ListStates &states = owner.statesOn(path);
      if (!states.contains(number))
        continue;
      sources[path] = number;
      changed |= carried.add(owner, number, states.at(number));
    }
    return {changed};
  }

  Value declare() override {
    carried.declareLength(owner.c, usualTrips, longestList);
    carried.declareColumns(owner.c, usualTrips);
    Value list = owner.c.lists->add({});
    declared = listNumber(list);
    owner.joined[*declared] = carried.state;
    return list;
  }

  void setIncoming(const Value *value) override {
    carried.setIncoming(
        owner, value ? &owner.c.lists->states.at(listNumber(*value)) : nullptr);
  }

  /// Records which lists it may be. Returns whether there are more.
  bool findAliases() {
    std::vector<DynamicLists::Origin> &origins = owner.c.lists->origins;
    size_t known = older.size() + twins.size();
    for (auto [path, source] : llvm::enumerate(sources)) {
      if (!source)
        continue;
      std::set<unsigned> same = origins[*source].aliases;
      same.insert(*source);
      for (unsigned each : same)
        if (owner.start.contains(each))
          older.insert(each);
      for (const ListPhi *other : owner.phis)
        if (std::optional<unsigned> theirs = other->sources[path];
            other != this && theirs && same.contains(*theirs))
          twins.insert(other);
    }
    std::set<unsigned> all = older;
    for (const ListPhi *twin : twins)
      if (twin->declared)
        all.insert(*twin->declared);
    for (unsigned each : declared ? all : std::set<unsigned>()) {
      origins[each].aliases.insert(*declared);
      origins[*declared].aliases.insert(each);
    }
    return older.size() + twins.size() > known;
  }

private:
  /// Those that the next value may be from.
  std::vector<size_t> nextPaths() {
    bool isFirst = !std::exchange(hasValue, true);
    if (escapes && !owner.preheader)
      return {0, 1};
    return {isFirst && !escapes ? 0U : 1U};
  }

  ListJoins &owner;
  bool escapes, hasValue = false;
  std::array<std::optional<unsigned>, 2> sources;
  std::optional<unsigned> declared;
  /// The lists from before, and the other phis, that it may be.
  std::set<unsigned> older;
  std::set<const ListPhi *> twins;
  Carried carried;
};

//===----------------------------------------------------------------------===//
// Paths
//===----------------------------------------------------------------------===//

ListJoins::ListJoins(Context &c, HostVariables &variables)
    : c(c), variables(variables),
      start(c.lists ? c.lists->states : ListStates()), ends{start, start},
      joined(start) {}

void ListJoins::onPath(size_t path, const Action &action) {
  if (!c.lists)
    return action();
  std::swap(c.lists->states, ends.at(path));
  llvm::scope_exit back([&] { std::swap(c.lists->states, ends[path]); });
  action();
}

std::unique_ptr<Phi> ListJoins::makePhi(bool escapes) {
  return std::make_unique<ListPhi>(*this, escapes);
}

const ListStates &ListJoins::statesOn(size_t path) const {
  if (preheader)
    return path == 0 ? start : ends[0];
  return ends.at(path);
}

bool ListJoins::findAliases() {
  bool changed = false;
  for (ListPhi *phi : phis)
    changed |= phi->findAliases();
  return changed;
}

void ListJoins::setIncoming() {
  for (const auto &[number, each] : carried)
    each.setIncoming(*this, &c.lists->states.at(number));
}

std::optional<Expr> ListJoins::outerBound(const std::optional<Expr> &count) {
  if (!count || isOuter(*count))
    return count;
  std::optional<Expr> bound = c.env.upperBound(*count, variables.firstInner);
  return bound ? std::optional(max(*bound, 0)) : std::nullopt;
}

void ListJoins::joinSides() {
  for (const auto &[number, before] : start) {
    const ListState &a = ends[0].at(number), &b = ends[1].at(number);
    if (a.version == before.version && b.version == before.version)
      continue;
    Carried &both = carried[number] = {a};
    both.add(*this, number, a);
    both.add(*this, number, b);
    if (isOuter(a.length) && isOuter(b.length))
      both.state.length =
          select(variables.condition.value(), a.length, b.length);
    else
      both.declareLength(c, max(a.length, b.length), longestList);
    if (!hasSameColumns(a, b))
      both.declareColumns(c, max(a.capacity(), b.capacity()));
    std::optional<Expr> x = outerBound(a.added), y = outerBound(b.added);
    both.state.added = x && y ? std::optional(max(*x, *y)) : std::nullopt;
    both.state.version = ++c.lists->versions;
    joined[number] = both.state;
  }
}

void ListJoins::finish() {
  if (!c.lists)
    return;
  findAliases();
  for (const auto &[number, before] : preheader ? start : ListStates()) {
    auto found = plans.find(number);
    ListState &state = joined.at(number);
    if (found == plans.end()) {
      state = before;
      continue;
    }
    const Plan &plan = found->second;
    if (plan.growth == Plan::Growth::Exact)
      state.length = before.length + plan.step * trips();
    state.added = before.added && plan.growth != Plan::Growth::Open
                      ? std::optional(*before.added + plan.step * trips())
                      : std::nullopt;
    state.isReserved = before.isReserved;
  }
  c.lists->states = std::move(joined);
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

/// A `while` has a plan with a bound only if it adds nothing.
Expr ListJoins::trips() const {
  if (!induction)
    return 0;
  Expr count = induction->upper - induction->lower;
  return c.env.guard(le(0, count)) ? count : max(count, 0);
}

void ListJoins::makeRoom(unsigned list, const Plan &plan) {
  Expr length = start.at(list).length, count = length;
  if (plan.growth != Plan::Growth::Open) {
    Expr more = plan.step * trips();
    c.require(
        both(negate(Expr::get(ExprKind::MulOverflows, {plan.step, trips()})),
             le(more, longestList)),
        {ErrorKind::Memory, "this loop could make a list too long for memory"});
    count = count + more;
  }
  reserve(c, list, carried.at(list).state.items.type, count);
}

void ListJoins::beginBody(const std::optional<Builder::Induction> &counted,
                          const Action &declare) {
  induction = counted;
  preheader = std::make_unique<Steps>(c.builder);
  ends[0] = start;
  ends[1].clear();
  preheader->append([&] {
    onPath(0, [&] {
      for (const auto &[number, plan] : plans)
        makeRoom(number, plan);
    });
  });
  joined = entry = ends[0];
  for (ListState &state : llvm::make_second_range(joined))
    state.added = 0;
  for (const auto &[number, plan] : plans) {
    const ListState &first = entry.at(number);
    Carried &head = carried.at(number);
    head.hasLength = head.hasColumns = false;
    head.state.items = first.items;
    head.state.added = 0;
    head.state.version = ++c.lists->versions;
    head.state.isReserved = plan.growth != Plan::Growth::Open;
    if (plan.growth == Plan::Growth::Open) {
      Expr estimate = first.length + (induction ? trips() : usualTrips);
      head.declareLength(c, estimate, longestList);
      head.declareColumns(c, estimate);
    } else if (plan.growth == Plan::Growth::Bounded) {
      Expr most = first.length + plan.step * trips();
      head.declareLength(c, most, most);
    } else {
      Expr done = induction ? induction->variable - induction->lower : 0;
      head.state.length = first.length + plan.step * done;
    }
    joined[number] = head.state;
  }
  declare();
  findAliases();
  ends[0] = joined;
}

ListJoins::Plan ListJoins::planFor(const ListState &head,
                                   const ListState &end) {
  Expr step = end.length - head.length;
  if (isOuter(step) && end.added == step && (step.is(0) || !mayEndEarly))
    return {Plan::Growth::Exact, step};
  std::optional<Expr> most = outerBound(end.added);
  if (most && (induction || most->is(0)))
    return {Plan::Growth::Bounded, *most};
  return {Plan::Growth::Open};
}

/// Returns whether the plan has changed.
bool ListJoins::revise(Plan &plan, const Plan &needed, const ItemType &type) {
  using enum Plan::Growth;
  Plan old = plan;
  if (plan.revisions == 0)
    plan = needed;
  else if (plan.growth == Open || needed.growth == Open ||
           plan.revisions > mostRevisions)
    plan.growth = Open;
  else if (plan.growth != Exact || needed.growth != Exact ||
           plan.step != needed.step)
    plan = {Bounded,
            c.env.guard(le(needed.step, plan.step)) ? plan.step : needed.step};
  Expr bytes = max(bytesOfItem(type), 1);
  if (plan.growth == Bounded &&
      !c.env.guardEstimate(le(trips(), floorDiv(floorDiv(mostSpareBytes, bytes),
                                                max(plan.step, 1)))))
    plan.growth = Open;
  bool changed =
      old.revisions == 0 || plan.growth != old.growth || plan.step != old.step;
  plan.revisions = old.revisions + (changed ? 1 : 0);
  return changed;
}

bool ListJoins::endBody(bool hasExit) {
  mayEndEarly = hasExit || !induction;
  bool changed = findAliases();
  for (const auto &[number, before] : start) {
    const ListState &head = joined.at(number), &end = ends[0].at(number);
    if (end.version == head.version && !plans.contains(number))
      continue;
    Carried &each = carried.try_emplace(number, Carried{before}).first->second;
    changed |= each.add(*this, number, end);
    changed |= revise(plans[number], planFor(head, end), each.state.items.type);
  }
  return changed;
}

std::optional<int64_t> ListJoins::stripLength() {
  Expr bytes = 0;
  for (const auto &[number, plan] : plans) {
    if (plan.growth != Plan::Growth::Open)
      continue;
    const ListState &end = ends[0].at(number);
    std::optional<Expr> most = outerBound(end.added);
    if (!most)
      return std::nullopt;
    bytes = bytes + *most * bytesOfItem(end.items.type);
  }
  if (bytes.is(0) || !c.env.guardEstimate(le(bytes, mostBytesInStrips)))
    return std::nullopt;
  return mayEndEarly ? shortStrip : longStrip;
}

void ListJoins::enterLoop(const Action &action) {
  preheader->commit();
  std::swap(ends[1], entry);
  onPath(1, action);
}

} // namespace arrjit::frontend
