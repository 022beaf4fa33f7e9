#include "Itertools.h"

#include "Builtins/Lookup.h"
#include "Builtins/WholeArray/Common.h"
#include "Core/Members.h"
#include "Core/Operators.h"
#include "Core/OuterLists.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

/// The count of an iterator that never ends. No run gets this far.
constexpr int64_t endless = int64_t{1} << 56;

/// What can be subscripted for the iterable's items. It sees later stores.
Value toSequence(Context &c, const Value &iterable) {
  if (iterable.is<Iterator>() || iterable.is<std::string>())
    return Tuple(toItems(c, iterable));
  return iterable;
}

/// The same for the items as they are now, which is how Python takes a pool.
Value toPool(Context &c, const Value &iterable) {
  if (iterable.is<Slice>() || isPackedList(iterable))
    return iterable;
  const auto *array = iterable.as<Array>();
  if (!array || c.builder.inElementCode())
    return Tuple(toItems(c, iterable));
  // Rows and records are views.
  return array->rank() == 1 && !array->dtype.isRecord() ? copy(c, *array)
                                                        : iterable;
}

Exprs lengthsOf(Context &c, const Values &pools) {
  Exprs lengths;
  for (const Value &pool : pools)
    lengths.push_back(pool.is<Slice>() && pool.as<Slice>()->isRange
                          ? maxNow(c, stepsIn(c, *pool.as<Slice>()), 0)
                          : lengthOf(c, pool));
  return lengths;
}

int64_t toCount(Context &c, const Call &call, const std::string &parameter) {
  int64_t count = toConstant(c, call[parameter], "'" + parameter + "'");
  if (count < 0)
    c.fail(ErrorKind::Value, parameter + " must be non-negative");
  c.spend(count);
  return count;
}

Value makeProduct(Context &c, const Call &call) {
  Values once = toItems(c, call["iterables"]), pools;
  for (Value &pool : once)
    pool = toPool(c, pool);
  for (int64_t left = toCount(c, call, "repeat"); left > 0; --left)
    llvm::append_range(pools, once);
  Exprs lengths = lengthsOf(c, pools);
  checkSize(c, lengths);
  return Itertool("product", product(lengths), pools).toValue();
}

Value makeChain(Context &c, const Call &call) {
  Itertool chain("chain", 0, toItems(c, call["iterables"]));
  for (Value &part : chain.operands) {
    chain.isReadAtOnce |= part.is<Iterator>();
    part = toSequence(c, part);
    chain.count = chain.count + lengthOf(c, part);
  }
  std::erase_if(chain.operands,
                [&](const Value &part) { return lengthOf(c, part).is(0); });
  return chain.toValue();
}

Value chainItem(Context &c, std::span<const Value> parts, const Expr &position,
                const Itertool::Pick &pick) {
  auto first = [&] { return pick(parts.front(), integer(position)); };
  if (parts.size() == 1)
    return first();
  Expr length = lengthOf(c, parts.front());
  auto later = [&] {
    return chainItem(c, parts.subspan(1), position - length, pick);
  };
  Expr isFirst = lt(position, length);
  if (std::optional<bool> known = c.env.decide(isFirst))
    return *known ? first() : later();
  return c.chooseSteps(isFirst, first, later);
}

Value makePairwise(Context &c, const Call &call) {
  const Value &given = call["iterable"];
  Value items = toSequence(c, given);
  Itertool pairs("pairwise", max(lengthOf(c, items) - 1, 0), {items});
  // Python reads each item once, and this reads it for both of its pairs.
  pairs.isReadAtOnce = !given.is<Slice>() && !isPackedList(given) &&
                       !(given.is<Tuple>() && !given.as<Tuple>()->isList);
  return pairs.toValue();
}

//===----------------------------------------------------------------------===//
// Combinations and permutations
//===----------------------------------------------------------------------===//

/// The ways to take `r` of `n` items. It is exact wherever it is small.
double ways(int64_t n, int64_t r, bool isOrdered) {
  if (r > std::max<int64_t>(n, 0))
    return 0;
  double count = 1;
  for (int64_t k = 0; k < (isOrdered || !r ? r : std::min(r, n - r)); ++k)
    count = count * static_cast<double>(n - k) /
            static_cast<double>(isOrdered ? 1 : k + 1);
  return count;
}

/// Taking `r` items of `n`, with or without order or replacement.
struct Selections {
  Selections(llvm::StringRef name, int64_t n, int64_t r)
      : isOrdered(name == "permutations"),
        replaces(name.ends_with("replacement")), n(replaces ? n + r - 1 : n),
        r(r) {}

  double count() const { return ways(n, r, isOrdered); }

  /// The indices of the one at `position`, in lexicographic order. Those with
  /// replacement are combinations of more items, each moved down by its place.
  std::vector<int64_t> at(int64_t position) const {
    std::vector<int64_t> chosen;
    int64_t next = 0;
    for (int64_t place = 0; place < r; ++place, ++next) {
      for (next = isOrdered ? 0 : next;; ++next) {
        if (isOrdered && llvm::is_contained(chosen, next))
          continue;
        auto completions = static_cast<int64_t>(
            ways(n - 1 - (isOrdered ? place : next), r - 1 - place, isOrdered));
        if (position < completions)
          break;
        position -= completions;
      }
      chosen.push_back(replaces ? next - place : next);
    }
    return chosen;
  }

  bool isOrdered, replaces;
  int64_t n, r;
};

/// Pairs have a closed form, so their pool may have any length.
Exprs pairAt(llvm::StringRef name, const Expr &length, const Expr &count,
             const Expr &position) {
  if (name == "permutations") {
    Exprs pair = splitIndex(position, Exprs{length, length - 1});
    return {pair[0], select(lt(pair[1], pair[0]), pair[1], pair[1] + 1)};
  }
  // Counted from the end, the rows of the triangle have 1, 2, 3... pairs.
  Expr back = count - 1 - position;
  Expr root = Expr::get(ExprKind::FSqrt,
                        {Expr::get(ExprKind::FFromInt, {8 * back + 1})});
  Expr row = floorDiv(Expr::get(ExprKind::FToInt, {root}) - 1, 2);
  return {length - (name == "combinations" ? 2 : 1) - row,
          length - 1 - (back - floorDiv(row * (row + 1), 2))};
}

Value makeSelections(Context &c, const Call &call) {
  std::string name = llvm::StringRef(call.name).split('.').second.str();
  Value pool = toPool(c, call["iterable"]);
  Expr length = lengthOf(c, pool);
  int64_t r = call.has("r") ? toCount(c, call, "r")
                            : toItemCount(c, length, call["iterable"]);
  if (r < 2)
    return Itertool("product", r ? length : Expr(1), Values(r, pool)).toValue();
  if (r == 2) {
    // Up to this length, a float64's square root finds the row.
    constexpr int64_t longest = 1 << 24;
    c.require(le(length, longest),
              {ErrorKind::Limit, name + "() pairs up to {} items", {longest}});
    Expr pairs = length * (length + (name.ends_with("replacement") ? 1 : -1));
    return Itertool(name, name == "permutations" ? pairs : floorDiv(pairs, 2),
                    {pool})
        .toValue();
  }

  int64_t n = toItemCount(c, length, call["iterable"]);
  Selections selections(name, n, r);
  if (selections.count() > limits::items || n > limits::specialisedItems)
    c.fail(ErrorKind::Limit,
           "beyond pairs, " + name + "() gives up to " +
               std::to_string(limits::items) + " tuples, from up to " +
               std::to_string(limits::specialisedItems) + " items");
  auto count = static_cast<int64_t>(selections.count());
  std::vector<int64_t> indices;
  for (int64_t position = 0; position < count; ++position)
    llvm::append_range(indices, selections.at(position));
  Array table = fromBytes(c, ScalarKind::Int64, {count, r},
                          {reinterpret_cast<const char *>(indices.data()),
                           indices.size() * sizeof(int64_t)},
                          "it lists the indices of " + name + "()");
  return Itertool(name, count, {pool, integer(n), integer(r), table}).toValue();
}

Exprs selectionAt(Context &c, const Itertool &tool, const Expr &position) {
  const Values &given = tool.operands;
  if (given.size() == 1)
    return pairAt(tool.name, lengthOf(c, given[0]), tool.count, position);
  int64_t r = toConstant(c, given[2], "'r'");
  Exprs indices;
  if (std::optional<int64_t> known = position.constant()) {
    Selections selections(tool.name, toConstant(c, given[1], "a length"), r);
    llvm::append_range(indices, selections.at(*known));
    return indices;
  }
  for (int64_t place = 0; place < r; ++place)
    indices.push_back(toInteger(
        c, loaded(c, c.itemAt(given[3], integerTuple({position, place})))));
  return indices;
}

} // namespace

Itertool::Itertool(const Iterator &iterator) {
  const Values &fields = iterator.sources.items();
  name = *fields[0].as<std::string>();
  count = fields[1].as<Host>()->re;
  isReadAtOnce = fields[2].as<Host>()->re.is(1);
  operands.assign(fields.begin() + 3, fields.end());
}

Value Itertool::toValue() const {
  Values fields = {name, integer(count), Host::boolean(isReadAtOnce)};
  llvm::append_range(fields, operands);
  return Iterator{Iterator::Kind::Itertool, Tuple(std::move(fields))};
}

Exprs Itertool::extents(Context &c) const {
  return name == "product" ? lengthsOf(c, operands) : Exprs();
}

Value Itertool::itemAt(Context &c, const Expr &position, const Exprs &counters,
                       const Pick &pick) const {
  if (name == "repeat")
    return operands[0];
  if (name == "count")
    return applyOperator(c, ast::BinaryOp::Add, operands[0],
                         applyOperator(c, ast::BinaryOp::Multiply, operands[1],
                                       integer(position)));
  if (name == "chain")
    return chainItem(c, operands, position, pick);
  bool isProduct = name == "product";
  Exprs indices = isProduct            ? counters
                  : name == "pairwise" ? Exprs{position, position + 1}
                                       : selectionAt(c, *this, position);
  Values items;
  for (auto [place, index] : llvm::enumerate(indices))
    items.push_back(pick(operands[isProduct ? place : 0], integer(index)));
  return Tuple(std::move(items));
}

Section itertoolsFunctions() {
  using K = const Call &;
  return {
      "The `itertools` module",
      {{"itertools.product", "*iterables, repeat=1", makeProduct,
        "A tuple for each choice of one item from each.", true},
       {"itertools.combinations itertools.combinations_with_replacement",
        "iterable, r", makeSelections,
        "Each choice of `r` items. For more than pairs there may be up to "
        "100,000, from up to 64 items.",
        true},
       {"itertools.permutations", "iterable, r=None", makeSelections,
        "The same, in every order.", true},
       {"itertools.repeat", "object, times=None",
        [](Context &c, K call) {
          Expr count =
              call.has("times") ? max(toInteger(c, call["times"]), 0) : endless;
          return Itertool("repeat", count, {call["object"]}).toValue();
        },
        "One object again and again.", true},
       {"itertools.count", "start=0, step=1",
        [](Context &c, K call) {
          Values operands = {call["start"], call["step"]};
          for (const Value &each : operands)
            if (!isWeak(each) || typeOf(each)->dtype != ScalarKind::Int64)
              c.fail(ErrorKind::NotImplemented,
                     "count() takes Python integers, not " + describe(each));
          return Itertool("count", endless, operands).toValue();
        },
        "Integers without end.", true},
       {"itertools.chain", "*iterables", makeChain,
        "The items of one after another.", true},
       {"itertools.chain.from_iterable()", "chain, iterables", makeChain,
        "The same, for a sequence of them.", true},
       {"itertools.pairwise", "iterable", makePairwise,
        "Each item with the next.", true}}};
}

} // namespace arrjit::frontend
