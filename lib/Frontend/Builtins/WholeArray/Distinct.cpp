#include "Distinct.h"

#include "Core/Stores.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {

/// Arrays of one shape that, taken together, do not repeat along `axis`.
struct Distinctness {
  struct Member {
    /// A view of a storage, which holds this note and so cannot be held by it.
    const Storage *storage;
    Exprs map;
    Buffer buffer;
    /// The storage's component array when the note was made, or a read of its
    /// memory.
    ComponentArray contents;
  };

  std::vector<Member> members;
  size_t rank;
  unsigned axis;
};

namespace {

//===----------------------------------------------------------------------===//
// Proofs
//===----------------------------------------------------------------------===//

void mark(Context &c, const std::vector<Array> &arrays, unsigned axis) {
  auto note = std::make_shared<Distinctness>(
      Distinctness{.rank = arrays[0].rank(), .axis = axis});
  for (const Array &array : arrays) {
    ComponentArray contents = toComponents(c, wholeOf(array.storage))[0];
    note->members.push_back({array.storage.get(), array.parts[0].map,
                             array.storage->buffer, contents});
    array.storage->distinctness = note;
  }
}

/// The indices in a member of the elements of `array`, if it is a view of that
/// member and nothing has stored there since.
std::optional<Exprs> indicesIn(Context &c, const Distinctness::Member &member,
                               size_t rank, const Array &array) {
  const Storage &storage = *array.storage;
  // A loop around this store may go on to change an array from outside it.
  if (&storage != member.storage || array.dtype != storage.dtype ||
      storage.buffer != member.buffer ||
      !c.builder.isAvailable(member.contents) ||
      !(storage.buffer
            ? isUnchanged(member.contents)
            : storage.components[0].handle == member.contents.handle))
    return std::nullopt;
  if (array.parts[0].map == member.map && array.rank() == rank)
    return indexRange(0, rank);
  Exprs indices(rank);
  for (auto [own, given] : llvm::zip(member.map, array.parts[0].map))
    if (own.kind() == ExprKind::Index)
      indices[own.indices().front()] = given;
  for (auto [own, given] : llvm::zip(member.map, array.parts[0].map))
    if (own.at(indices) != given)
      return std::nullopt;
  return indices;
}

std::optional<Expr> formulaOf(Context &c, const Array &array) {
  if (array.dtype.isRecord() || !isInteger(array.dtype.scalar()) ||
      array.storage->buffer || array.storage->components.size() != 1 ||
      array.storage->dtype != array.dtype || !isAvailable(c, *array.storage))
    return std::nullopt;
  std::optional<Expr> formula =
      frontend::formulaOf(array.storage->components[0]);
  return formula ? formula->at(array.parts[0].map) : formula;
}

/// Narrows down the axes along which two picks of one place may lie apart.
class Prover {
public:
  Prover(Context &c, const Exprs &shape) : c(c), shape(shape) {
    for (unsigned axis = 0; axis < shape.size(); ++axis)
      if (!shape[axis].is(1))
        open.push_back(axis);
  }

  /// With no `extent`, indices must not be negative.
  void useFormula(const Array &indices, const std::optional<Expr> &extent);
  void useNote(const Array &indices, const std::vector<Array> &all);

  Axes open;

private:
  Axes openAxesOf(const Expr &expr) const {
    Axes axes;
    for (unsigned axis : expr.indices())
      if (llvm::is_contained(open, axis))
        axes.push_back(axis);
    return axes;
  }
  /// The one open axis that `expr` moves along, and its nonzero step.
  std::optional<std::pair<unsigned, Expr>> soleStep(const Expr &expr);

  Context &c;
  const Exprs &shape;
};

std::optional<std::pair<unsigned, Expr>> Prover::soleStep(const Expr &expr) {
  Axes axes = openAxesOf(expr);
  if (axes.size() != 1)
    return std::nullopt;
  std::optional<Expr> step = expr.coefficient(Expr::index(axes[0]));
  if (!step || !step->isHost() || !c.env.guard(ne(*step, 0)))
    return std::nullopt;
  return std::pair(axes[0], *step);
}

void Prover::useFormula(const Array &indices,
                        const std::optional<Expr> &extent) {
  std::optional<Expr> formula = formulaOf(c, indices);
  auto moves = formula ? soleStep(*formula) : std::nullopt;
  if (!formula || !moves)
    return;
  auto [axis, step] = *moves;
  // A larger step could wrap around to an earlier index.
  constexpr int64_t largestStep = 1 << 20;
  if (!c.env.guard(both(le(-largestStep, step), le(step, largestStep))))
    return;
  Expr first = formula->replace(Expr::index(axis), 0);
  Expr reach = step * (shape[axis] - 1);
  // So could a narrow type.
  if (ScalarKind kind = indices.dtype.scalar(); bitWidth(kind) < 64) {
    auto fits = [&](const Expr &value) {
      return both(le(minimumOf(kind), value),
                  le(value, static_cast<int64_t>(maximumOf(kind))));
    };
    if (!first.isHost() || !c.env.guard(both(fits(first), fits(first + reach))))
      return;
  }
  // A negative index names the same place as the one that is an extent higher.
  if ((first.isHost() && c.env.guard(le(0, first)) &&
       (c.env.guard(lt(0, step)) || c.env.guard(le(0, first + reach)))) ||
      (extent && c.env.guard(both(lt(reach, *extent), lt(-reach, *extent)))))
    std::erase(open, axis);
}

void Prover::useNote(const Array &indices, const std::vector<Array> &all) {
  const std::shared_ptr<const Distinctness> &note =
      indices.storage->distinctness;
  if (!note)
    return;
  std::optional<Exprs> at;
  for (const Distinctness::Member &member : note->members) {
    if (llvm::none_of(all, [&](const Array &array) {
          std::optional<Exprs> own;
          if (array.storage->distinctness == note)
            own = indicesIn(c, member, note->rank, array);
          if (!at)
            at = own;
          return own && own == at;
        }))
      return;
  }
  for (auto [axis, index] : llvm::enumerate(at.value()))
    if (axis != note->axis && !openAxesOf(index).empty())
      return;
  if (auto moves = soleStep(at.value()[note->axis]))
    std::erase(open, moves->first);
}

//===----------------------------------------------------------------------===//
// The last of each index
//===----------------------------------------------------------------------===//

/// So few picks compare their indices in less time than another kernel takes.
constexpr int64_t fewPicks = 64;
/// A table may have this many entries for each pick, before it is hashed.
constexpr int64_t entriesPerPick = 8;

/// A number for the place of each pick. An index that is out of range gets one
/// too, since the store itself reports it.
Array keysOf(Context &c, const std::vector<Array> &indices,
             const Exprs &extents) {
  return mapArrays(c, indices[0].shape, indices, [&](const Elements &x) {
    Scalar key = c.builder.value(0);
    for (auto [index, extent] : llvm::zip_equal(x, extents)) {
      Scalar size = c.builder.value(extent);
      Scalar given = convert(index.scalars[0], ScalarKind::Int64);
      Scalar position = select(given < 0, given + size, given);
      key = key * size + select((position >= 0) & (position < size), position,
                                like(position, 0));
    }
    return Elements{Element::of(key)};
  })[0];
}

Array lastByComparing(Context &c, const Array &keys) {
  Exprs pairs(2, keys.shape[0]);
  Array isLater = fromIndices(c, pairs, lt(Expr::index(0), Expr::index(1)),
                              ScalarKind::Bool);
  Value isSame = c.call(
      "equal", {placeAxes(keys, pairs, {0}), placeAxes(keys, pairs, {1})});
  return compute(
      c, "logical_not",
      {c.call("any", {c.call("logical_and", {isLater, isSame}), integer(1)})});
}

/// Each pick has a ticket, which is one more than its position. An entry ends
/// up with the highest ticket of one place.
class TicketTable {
public:
  TicketTable(Context &c, const Expr &entries, ScalarKind kind)
      : c(c), entries(entries), kind(kind),
        buffer(c.builder.alloc(entries * scalarSize(kind), /*zeroed=*/true,
                               "it finds the last of each repeated index")) {}

  Scalar ticket(const Expr &position) const {
    return convert(c.builder.value(position + 1), kind);
  }
  Scalar at(const Scalar &entry) const {
    return c.builder.load(addressOf(entry), kind);
  }
  /// Puts the ticket in an entry that has none.
  void claim(const Scalar &entry, const Scalar &ticket) const {
    c.builder.update(ticket, addressOf(entry),
                     [](const Scalars &old, const Scalars &x, const Scalar &) {
                       return Scalars{select(old[0] == 0, x[0], old[0])};
                     });
  }
  /// Entries only grow, so a load that is out of date costs just an atomic.
  void raise(const Scalar &entry, const Scalar &ticket) const {
    c.builder.when(at(entry) < ticket, [&] {
      c.builder.update(
          ticket, addressOf(entry),
          [](const Scalars &old, const Scalars &x, const Scalar &) {
            return Scalars{select(old[0] < x[0], x[0], old[0])};
          });
      return Scalars{};
    });
  }

private:
  Address addressOf(const Scalar &entry) const {
    Address::Subscripts at{
        {entries}, Expr::index(0) * scalarSize(kind), {Expr::operand(0)}};
    return {buffer, at.layout.at(at.exprs), false, {entry}, at};
  }

  Context &c;
  Expr entries;
  ScalarKind kind;
  Buffer buffer;
};

/// Finds or claims the entry of a key in a hash table, by linear probing. The
/// ticket in an entry says whose key it holds.
Scalar probe(Context &c, const TicketTable &table, const Expr &entries,
             const Array &keys, const Scalar &key, const Scalar &ticket) {
  // Fibonacci hashing: the product's high half is well mixed.
  constexpr uint64_t goldenRatio = 0x9E3779B97F4A7C15;
  Scalar hash =
      bitcast(key, ScalarKind::UInt64) *
      c.builder.value(static_cast<int64_t>(goldenRatio), ScalarKind::UInt64);
  Scalar size = c.builder.value(entries);
  Scalar start = bitcast(hash >> 24, ScalarKind::Int64) % size;

  Region body(c.builder);
  body.addArgument(ScalarKind::Bool);
  Scalar entry = body.addArgument(ScalarKind::Int64);
  Scalars next;
  body.append([&] {
    c.builder.when(table.at(entry) == 0, [&] {
      table.claim(entry, ticket);
      return Scalars{};
    });
    // Only a GPU's spare thread, which stores nothing, can still see no holder.
    Scalar holder = convert(table.at(entry), ScalarKind::Int64);
    Scalar isHeld = holder != 0;
    Place theirs{view(keys, {}, {Expr::operand(0) - 1}), {holder}, isHeld};
    Scalar isOther = isHeld & (load(c, theirs).scalars[0] != key);
    Scalar after = select(entry + 1 == size, like(entry, 0), entry + 1);
    next = {isOther, select(isOther, after, entry)};
  });
  return c.builder.loop({c.builder.value(1, ScalarKind::Bool), start}, body,
                        next)[1];
}

ScalarKind ticketKind(Context &c, const Expr &count) {
  Expr fits = lt(count, static_cast<int64_t>(maximumOf(ScalarKind::UInt32)));
  if (c.env.decide(fits) == false)
    return ScalarKind::UInt64;
  c.require(fits, {ErrorKind::Limit,
                   "a store by {} indices, whose number is not known when "
                   "compiling, passes the limit of 2^32",
                   {count}});
  return ScalarKind::UInt32;
}

Array lastByTickets(Context &c, Array keys, const Expr &places) {
  const Expr count = keys.shape[0];
  bool isHashed = !c.env.guard(le(places, entriesPerPick * count));
  // With no places, an index that is out of range still needs its entry.
  Expr entries = (isHashed ? 4 * count : places) + 1;
  TicketTable table(c, entries, ticketKind(c, count));
  if (isHashed) {
    keys = copy(c, keys);
    materialize(c, keys, "repeated indices are looked up in it");
  }

  // The last picks go first, which leaves their repeats nothing to change.
  auto reversed = [&](const Array &array) {
    return remapAxis(array, 0, count, count - 1 - Expr::index(0));
  };
  std::vector<Array> found =
      mapArrays(c, {count}, {reversed(keys)}, [&](const Elements &x) {
        Scalar ticket = table.ticket(count - 1 - Expr::index(0));
        Scalar entry = x[0].scalars[0];
        if (isHashed)
          entry = probe(c, table, entries, keys, entry, ticket);
        table.raise(entry, ticket);
        return isHashed ? Elements{Element::of(entry)} : Elements{};
      });
  return mapArrays(c, {count}, {isHashed ? reversed(found[0]) : keys},
                   [&](const Elements &x) {
                     return Elements{Element::of(table.at(x[0].scalars[0]) ==
                                                 table.ticket(Expr::index(0)))};
                   })[0];
}

} // namespace

void markDistinct(Context &c, const Array &array, unsigned axis) {
  mark(c, {array}, axis);
}

void markCoordinates(Context &c, const std::vector<Array> &coordinates) {
  mark(c, coordinates, 0);
}

bool areDistinctIndices(Context &c, const Array &array) {
  if (array.dtype.isRecord() || !isInteger(array.dtype.scalar()))
    return false;
  Prover prover(c, array.shape);
  prover.useFormula(array, std::nullopt);
  prover.useNote(array, {array});
  return prover.open.empty();
}

Axes axesOfRepeats(Context &c, const std::vector<Array> &indices,
                   const Exprs &extents) {
  Prover prover(c, indices[0].shape);
  for (size_t before = 0; before != prover.open.size();) {
    before = prover.open.size();
    for (auto [each, extent] : llvm::zip_equal(indices, extents)) {
      prover.useFormula(each, extent);
      prover.useNote(each, indices);
    }
  }
  return prover.open;
}

Array lastOccurrences(Context &c, const std::vector<Array> &indices,
                      const Exprs &extents) {
  Array keys = flattened(keysOf(c, indices, extents));
  return reshaped(c.env.guard(le(keys.shape[0], fewPicks))
                      ? lastByComparing(c, keys)
                      : lastByTickets(c, keys, product(extents)),
                  indices[0].shape);
}

} // namespace arrjit::frontend
