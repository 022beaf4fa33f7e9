#include "Dependences.h"

#include "arrjit/Dialect/Kernel/IR/Utils.h"

using namespace mlir;

namespace arrjit::stencil {
namespace {

/// The part of a field that some uses need, as it is at one point of the step.
struct Snapshot {
  unsigned field = 0;
  size_t version = 0;
  Box box;

  /// One for a border stays as thin as that.
  bool suits(const Use &use) const {
    return field == use.field && version == use.version &&
           llvm::all_of(llvm::seq(box.lower.size()), [&](size_t axis) {
             return box.isFlat(axis) == use.box.isFlat(axis) &&
                    (!box.isFlat(axis) ||
                     box.lower[axis] == use.box.lower[axis]);
           });
  }
};

bool isOverwritten(const Stencil &stencil, const Use &use, size_t user,
                   ShapeEnvironment &env) {
  bool isOwnPoint =
      llvm::all_of(use.shift, [](auto shift) { return shift == 0; });
  ArrayRef<Statement> writers = ArrayRef(stencil.statements)
                                    .take_front(isOwnPoint ? user : user + 1)
                                    .drop_front(use.version);
  return llvm::any_of(writers, [&](const Statement &writer) {
    return writer.field == use.field && !writer.box.isApartFrom(use.box, env);
  });
}

/// It has the coordinates of the field that it copies, and room for its box.
Field fieldFor(const Snapshot &snapshot, const Stencil &stencil) {
  const Field &source = stencil.fields[snapshot.field];
  Field field{.type = source.type,
              .layout = {source.layout.shape},
              .bytes = kernel::bytesOf(source.type),
              .successor = static_cast<unsigned>(stencil.fields.size()),
              .isFresh = true,
              .isPrivate = true};
  Expr &offset = field.layout.offset;
  for (unsigned axis : llvm::reverse(stencil.order)) {
    offset =
        offset + field.bytes * (Expr::index(axis) - snapshot.box.lower[axis]);
    field.bytes = field.bytes * snapshot.box.extent(axis);
  }
  return field;
}

Statement statementFor(const Snapshot &snapshot, unsigned field, Location loc) {
  size_t rank = snapshot.box.lower.size();
  Use use{snapshot.field, 0, indexRange(0, rank), {}, snapshot.box};
  use.shift.assign(rank, 0);
  return {loc, field, snapshot.box, {use}, {Node()}};
}

/// The furthest that the dependences between two sweeps reach along each axis.
struct Reach {
  bool exists = false;
  SmallVector<std::optional<int64_t>, 3> distance;
};

Reach reachBetween(const Sweep &a, const Sweep &b, size_t rank,
                   ShapeEnvironment &env) {
  Reach reach;
  reach.distance.assign(rank, 0);
  for (auto [writer, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    const Statement &store = *writer->statement;
    auto meets = [&, writer = writer, other = other](unsigned field,
                                                     const Box &box) {
      return writer->memory[store.field] == other->memory[field] &&
             !store.box.isApartFrom(box, env);
    };
    reach.exists |= meets(other->statement->field, other->statement->box);
    for (const Use &use : other->statement->uses) {
      if (!meets(use.field, use.box))
        continue;
      reach.exists = true;
      for (auto [most, shift] : llvm::zip(reach.distance, use.shift))
        most = most && shift ? std::optional(std::max(*most, std::abs(*shift)))
                             : std::nullopt;
    }
  }
  return reach;
}

/// `from` comes first, and `to` in the same period or the next.
struct Dependence {
  size_t from, to;
  int64_t distance;
};

/// Raises the lags to the longest paths, as Bellman and Ford do. Fails if a
/// period's lag is too short for some cycle.
bool settleLags(Skew &skew, ArrayRef<Dependence> dependences) {
  for (size_t round = 0; round <= skew.lags.size(); ++round) {
    bool isSettled = true;
    for (auto [from, to, distance] : dependences) {
      int64_t least =
          skew.lags[from] + distance - (from < to ? 0 : skew.perPeriod);
      isSettled &= least <= skew.lags[to];
      skew.lags[to] = std::max(skew.lags[to], least);
    }
    if (isSettled)
      return true;
  }
  return false;
}

std::optional<Skew> skewOf(ArrayRef<Reach> reaches, size_t sweeps,
                           size_t axis) {
  std::vector<Dependence> dependences;
  for (auto [k, reach] : llvm::enumerate(reaches)) {
    std::optional<int64_t> distance = reach.distance[axis];
    if (!distance)
      return std::nullopt;
    if (reach.exists)
      dependences.push_back({k / sweeps, k % sweeps, *distance});
  }
  for (Skew skew;; ++skew.perPeriod) {
    skew.lags.assign(sweeps, 0);
    if (settleLags(skew, dependences))
      return skew;
  }
}

} // namespace

void addSnapshots(Stencil &stencil, ShapeEnvironment &env) {
  std::vector<Snapshot> snapshots;
  size_t first = stencil.fields.size();
  for (auto [number, statement] : llvm::enumerate(stencil.statements)) {
    for (Use &use : statement.uses) {
      if (!isOverwritten(stencil, use, number, env))
        continue;
      auto found = llvm::find_if(
          snapshots, [&](const Snapshot &each) { return each.suits(use); });
      if (found == snapshots.end())
        found = snapshots.insert(found, {use.field, use.version, use.box});
      for (auto [own, needed] : llvm::zip(found->box.lower, use.box.lower))
        own = min(own, needed);
      for (auto [own, needed] : llvm::zip(found->box.upper, use.box.upper))
        own = max(own, needed);
      use.field = first + (found - snapshots.begin());
    }
  }
  for (const Snapshot &snapshot : snapshots)
    stencil.fields.push_back(fieldFor(snapshot, stencil));
  std::vector<Statement> statements;
  for (auto [version, statement] : llvm::enumerate(stencil.statements)) {
    for (auto [number, snapshot] : llvm::enumerate(snapshots))
      if (snapshot.version == version)
        statements.push_back(
            statementFor(snapshot, first + number, statement.location));
    statements.push_back(std::move(statement));
  }
  stencil.statements = std::move(statements);
}

std::vector<Sweep> sweepsOf(const Stencil &stencil) {
  std::vector<Sweep> sweeps;
  auto memory = llvm::to_vector(llvm::seq<unsigned>(stencil.fields.size()));
  for (int64_t step = 0; step < stencil.period; ++step) {
    for (const Statement &statement : stencil.statements)
      sweeps.push_back({&statement, step, memory});
    for (auto [field, own] : llvm::zip(stencil.fields, sweeps.back().memory))
      memory[field.successor] = own;
  }
  return sweeps;
}

std::vector<std::optional<Skew>> skewsOf(ArrayRef<Sweep> sweeps, size_t rank,
                                         ShapeEnvironment &env) {
  std::vector<Reach> reaches;
  for (size_t a = 0; a < sweeps.size(); ++a)
    for (size_t b = 0; b < sweeps.size(); ++b)
      reaches.push_back(b < a ? reaches[b * sweeps.size() + a]
                              : reachBetween(sweeps[a], sweeps[b], rank, env));
  std::vector<std::optional<Skew>> skews;
  skews.reserve(rank);
  for (size_t axis = 0; axis < rank; ++axis)
    skews.push_back(skewOf(reaches, sweeps.size(), axis));
  return skews;
}

} // namespace arrjit::stencil
