// Finds a cheap tree of pairwise products: by dynamic programming over the
// subsets of a few factors, and greedily until so few are left.
//
// Each comparison of costs is a guard. So the order depends only on the call's
// extents, and the calls that would choose alike share a variant.

#include "arrjit/Dialect/Array/Transforms/Passes.h"
#include "arrjit/Support/Checkpoint.h"

#include "llvm/ADT/SetVector.h"

#include <map>

using namespace mlir;

namespace arrjit::array {

#define GEN_PASS_DEF_ORDERPRODUCTS
#include "arrjit/Dialect/Array/Transforms/Passes.h.inc"

namespace {

/// So many factors can be split in 301 ways, each of which may be a guard.
constexpr size_t mostSearched = 6;
/// An order must beat an earlier one by this factor, so that extents which are
/// nearly equal make one class of calls.
constexpr double leastGain = 1.1;

using Axes = llvm::SmallSetVector<unsigned, 8>;
/// A bit for each factor.
using Subset = unsigned;

struct Factor {
  SmallVector<Value, 2> parts;
  std::vector<unsigned> axes;
};

class Orderer {
public:
  Orderer(ContractOp op, ShapeEnvironment &env)
      : op(op), env(env), at(op.getLoc(), op), shape(op.getProductShape()),
        result(typeOf(op.getResult(0))) {
    for (unsigned number = 0; number < op.getAxes().size(); ++number)
      factors.push_back({op.getFactor(number), op.getAxesOf(number)});
  }

  void run();

private:
  /// The cheapest way to multiply a subset.
  struct Choice {
    Expr cost = Expr::real(0);
    Subset left = 0;
  };

  Axes axesOf(ArrayRef<size_t> members) const;
  Axes keptOf(ArrayRef<size_t> members) const;
  Expr sizeOf(const Axes &axes) const;
  bool beats(const Expr &cost, const Expr &earlier);
  Factor multiply(ArrayRef<Factor> operands, const Axes &kept);

  void sumOwnAxes();
  void multiplyCheapestPair();
  bool shareAnAxis(Subset a, Subset b) const;
  bool isConnected(Subset subset) const;
  Choice choose(Subset subset);
  Factor build(Subset subset);

  ContractOp op;
  ShapeEnvironment &env;
  ImplicitLocOpBuilder at;
  ExprList shape;
  ArrayType result;
  std::vector<Factor> factors;
  std::map<Subset, Choice> choices;
};

SmallVector<size_t> membersOf(Subset subset) {
  SmallVector<size_t> members;
  for (; subset != 0; subset &= subset - 1)
    members.push_back(std::countr_zero(subset));
  return members;
}

Axes Orderer::axesOf(ArrayRef<size_t> members) const {
  Axes axes;
  for (size_t member : members)
    axes.insert_range(factors[member].axes);
  return axes;
}

/// The axes of these factors' product: those that the result or another factor
/// has too.
Axes Orderer::keptOf(ArrayRef<size_t> members) const {
  Axes needed(llvm::from_range, llvm::seq<unsigned>(result.getRank()));
  if (members.size() == factors.size())
    return needed;
  for (auto [number, factor] : llvm::enumerate(factors))
    if (!llvm::is_contained(members, number))
      needed.insert_range(factor.axes);
  Axes kept = axesOf(members);
  kept.remove_if([&](unsigned axis) { return !needed.contains(axis); });
  return kept;
}

/// A double, since the size of a product that is never formed may pass an
/// int64.
Expr Orderer::sizeOf(const Axes &axes) const {
  Expr size = Expr::real(1);
  for (unsigned axis : axes)
    size = Expr::get(ExprKind::FMul,
                     {size, Expr::get(ExprKind::FFromInt, {shape[axis]})});
  return size;
}

bool Orderer::beats(const Expr &cost, const Expr &earlier) {
  return cost != earlier &&
         env.guardEstimate(Expr::get(
             ExprKind::FLt,
             {Expr::get(ExprKind::FMul, {cost, Expr::real(leastGain)}),
              earlier}));
}

Factor Orderer::multiply(ArrayRef<Factor> operands, const Axes &kept) {
  Axes order = kept;
  SmallVector<Value> parts;
  SmallVector<Attribute> lists;
  for (const Factor &operand : operands) {
    parts.append(operand.parts);
    order.insert_range(operand.axes);
    SmallVector<int64_t> list;
    for (unsigned axis : operand.axes)
      list.push_back(llvm::find(order, axis) - order.begin());
    lists.push_back(at.getI64ArrayAttr(list));
  }
  ExprList extents;
  for (unsigned axis : kept)
    extents.push_back(shape[axis]);
  SmallVector<Type> types(op.getNumResults(),
                          ArrayType::get(result.getElementType(), extents));
  auto product = ContractOp::create(at, types, parts, at.getArrayAttr(lists),
                                    /*chained=*/false);
  return {product.getResults(), {kept.begin(), kept.end()}};
}

/// An axis that only one factor has is summed before any product repeats it.
void Orderer::sumOwnAxes() {
  for (size_t number = 0; number < factors.size(); ++number)
    if (Axes kept = keptOf(number); kept.size() < axesOf(number).size())
      factors[number] = multiply(factors[number], kept);
}

void Orderer::multiplyCheapestPair() {
  std::array<size_t, 2> best = {0, 1};
  std::optional<Expr> least;
  for (size_t second = 1; second < factors.size(); ++second) {
    checkpoint();
    for (size_t first = 0; first < second; ++first) {
      if (std::ranges::find_first_of(factors[first].axes,
                                     factors[second].axes) ==
          factors[first].axes.end())
        continue;
      Expr cost = sizeOf(axesOf({first, second}));
      if (!least || beats(cost, *least)) {
        least = cost;
        best = {first, second};
      }
    }
  }
  factors[best[0]] =
      multiply({factors[best[0]], factors[best[1]]}, keptOf(best));
  factors.erase(factors.begin() + static_cast<ptrdiff_t>(best[1]));
}

bool Orderer::shareAnAxis(Subset a, Subset b) const {
  Axes others = axesOf(membersOf(b));
  return llvm::any_of(axesOf(membersOf(a)),
                      [&](unsigned axis) { return others.contains(axis); });
}

bool Orderer::isConnected(Subset subset) const {
  Subset reached = subset & -subset;
  for (Subset before = 0; std::exchange(before, reached) != reached;)
    for (size_t member : membersOf(subset & ~reached))
      if (shareAnAxis(reached, 1U << member))
        reached |= 1U << member;
  return reached == subset;
}

/// Takes an outer product only of factors that nothing connects. Left to right
/// is tried first.
Orderer::Choice Orderer::choose(Subset subset) {
  if (auto known = choices.find(subset); known != choices.end())
    return known->second;
  Choice best;
  bool isWhole = isConnected(subset);
  Subset movable = subset & ~std::bit_floor(subset);
  for (Subset left = movable; left != 0; left = (left - 1) & movable) {
    Subset right = subset & ~left;
    if (isWhole ? !isConnected(left) || !isConnected(right)
                : shareAnAxis(left, right))
      continue;
    Axes axes = keptOf(membersOf(left));
    axes.insert_range(keptOf(membersOf(right)));
    Expr cost = sizeOf(axes);
    for (Subset half : {left, right})
      cost = Expr::get(ExprKind::FAdd, {cost, choose(half).cost});
    if (best.left == 0 || beats(cost, best.cost))
      best = {cost, left};
  }
  return choices[subset] = best;
}

Factor Orderer::build(Subset subset) {
  if (std::has_single_bit(subset))
    return factors[std::countr_zero(subset)];
  Subset left = choose(subset).left, right = subset & ~left;
  // The earlier factor gives the product its first axes.
  if (std::countr_zero(right) < std::countr_zero(left))
    std::swap(left, right);
  return multiply({build(left), build(right)}, keptOf(membersOf(subset)));
}

void Orderer::run() {
  sumOwnAxes();
  while (factors.size() > mostSearched)
    multiplyCheapestPair();
  op->replaceAllUsesWith(build((1U << factors.size()) - 1).parts);
  op.erase();
}

struct OrderProducts : impl::OrderProductsBase<OrderProducts> {
  void run(ProgramOp program, ShapeEnvironment &env) override {
    for (Block *block : stepBlocks(program))
      for (ContractOp op :
           llvm::make_early_inc_range(block->getOps<ContractOp>()))
        if (op.getChained() && op.getAxes().size() > 1)
          Orderer(op, env).run();
  }
};

} // namespace
} // namespace arrjit::array
