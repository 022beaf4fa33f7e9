#include "Independence.h"
#include "Restructuring.h"

#include "llvm/ADT/IntEqClasses.h"

using namespace mlir;

namespace arrjit::array::loops {
namespace {

/// The closure of the graph takes the cube of this.
constexpr unsigned mostStatements = 32;
/// Work for an iteration that repays another pass through memory.
constexpr int64_t worthSeparating = 24;

/// Steps that share arrays, variables or the iteration's own memory are one
/// statement. `array.next` stands for the carried variables.
llvm::IntEqClasses findStatements(ForOp loop, ArrayRef<Operation *> steps) {
  llvm::IntEqClasses classes(steps.size());
  DenseMap<Operation *, unsigned> numbers;
  std::unordered_map<Expr, unsigned> setters;
  for (const Expr &carried : loop.getVariables())
    setters[carried] = steps.size() - 1;
  std::optional<unsigned> failing;
  for (auto [number, step] : llvm::enumerate(steps)) {
    numbers[step] = number;
    auto join = [&, number = number](unsigned other) {
      classes.join(number, other);
    };
    step->walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        if (auto found = numbers.find(operand.getDefiningOp());
            found != numbers.end())
          join(found->second);
    });
    for (const Expr &set : variablesSetUnder(step))
      join(setters.try_emplace(set, number).first->second);
    for (const Expr &used : variablesUsedUnder(step))
      if (auto found = setters.find(used); found != setters.end())
        join(found->second);
    // Errors keep their order, and a check stays with all that it may protect.
    // A loop of endless steps would come before the error that spares them.
    if (!failing && (canFail(step) || (mayNeverEnd(step) && canFail(loop))))
      failing = number;
    if (failing)
      join(*failing);
  }
  classes.compress();
  return classes;
}

struct Piece {
  llvm::BitVector statements;
  bool isParallel = false;
};

class Graph {
public:
  explicit Graph(unsigned count)
      : reaches(count, llvm::BitVector(count)), carries(reaches) {}

  void add(unsigned from, unsigned to, bool isCarried) {
    reaches[from].set(to);
    if (isCarried)
      carries[from].set(to);
  }
  /// Its strongly connected components in order, with neighbours that may share
  /// a loop merged.
  std::vector<Piece> pieces();

private:
  bool carriesWithin(const llvm::BitVector &part) const {
    return llvm::any_of(part.set_bits(), [&](unsigned from) {
      return carries[from].anyCommon(part);
    });
  }

  std::vector<llvm::BitVector> reaches, carries;
};

std::vector<Piece> Graph::pieces() {
  unsigned count = reaches.size();
  for (unsigned via = 0; via < count; ++via)
    for (llvm::BitVector &row : reaches)
      if (row[via])
        row |= reaches[via];
  std::vector<Piece> found;
  for (llvm::BitVector left(count, true); left.any();) {
    unsigned first = *llvm::find_if(left.set_bits(), [&](unsigned each) {
      return llvm::none_of(left.set_bits(), [&](unsigned other) {
        return reaches[other][each] && !reaches[each][other];
      });
    });
    llvm::BitVector component(count);
    for (unsigned other : left.set_bits())
      component[other] =
          other == first || (reaches[first][other] && reaches[other][first]);
    left.reset(component);
    bool isParallel = !carriesWithin(component);
    llvm::BitVector merged = component;
    if (!found.empty())
      merged |= found.back().statements;
    if (!found.empty() && found.back().isParallel == isParallel &&
        isParallel == !carriesWithin(merged))
      found.back().statements = merged;
    else
      found.push_back({component, isParallel});
  }
  return found;
}

} // namespace

SmallVector<ForOp> distribute(ForOp loop, LoopContext &context) {
  if (loop.getCondition() || !loop.getReferences().empty() ||
      loop.getStep() != 1 || !loop.getLower().is(0) || hasOpaqueEffects(loop))
    return {};
  SmallVector<Operation *> steps(llvm::make_pointer_range(*loop.getBody()));
  llvm::IntEqClasses classes = findStatements(loop, steps);
  if (classes.getNumClasses() < 2 || classes.getNumClasses() > mostStatements)
    return {};
  std::optional<std::vector<MemoryAccess>> accesses =
      contestedAccesses(loop, context.env);
  if (!accesses)
    return {};
  auto positionOf = [&](const MemoryAccess &access) -> unsigned {
    return llvm::find(steps,
                      loop.getBody()->findAncestorOpInBlock(*access.op)) -
           steps.begin();
  };
  unsigned last = classes[steps.size() - 1];
  Graph graph(classes.getNumClasses());
  if (!loop.getVariables().empty())
    graph.add(last, last, true);
  DependenceTest test(loop, context.pool);
  Expr counter = loop.getInduction();
  llvm::erase_if(*accesses, [&](const MemoryAccess &access) {
    return test.isPrivate(access.buffer);
  });
  for (const MemoryAccess &a : *accesses)
    for (const MemoryAccess &b : *accesses) {
      unsigned first = positionOf(a), second = positionOf(b);
      if (!a.writes && !b.writes)
        continue;
      if (test.mayMeetLater(a, b))
        graph.add(classes[first], classes[second], true);
      else if (first < second && classes[first] != classes[second] &&
               test.mayMeet(a, b,
                            DependenceTest::Bounds{counter, counter, counter}))
        graph.add(classes[first], classes[second], false);
    }

  std::vector<Piece> pieces = graph.pieces();
  auto stepsOf = [&](const Piece &piece) {
    SmallVector<Operation *> own;
    for (auto [number, step] : llvm::enumerate(ArrayRef(steps).drop_back()))
      if (piece.statements[classes[number]])
        own.push_back(step);
    return own;
  };
  llvm::erase_if(pieces, [&](const Piece &piece) {
    return stepsOf(piece).empty() && loop.getVariables().empty();
  });
  // A nest that is left alone in its loop may take another form.
  Expr freed = 0;
  for (const Piece &piece : pieces)
    for (Operation *step : stepsOf(piece))
      freed = freed + (piece.isParallel
                           ? workOf(step, context.pool)
                           : Expr(isa<ForOp>(step) ? worthSeparating : 0));
  if (pieces.size() < 2 || !context.isWorthwhile(freed, worthSeparating))
    return {};

  ImplicitLocOpBuilder at = before(loop);
  SmallVector<ForOp> loops;
  for (const Piece &piece : pieces) {
    if (piece.statements[last] && !loop.getVariables().empty()) {
      at.setInsertionPointAfter(loops.emplace_back(loop));
      continue;
    }
    ForOp made = loops.emplace_back(makeLoop(
        at, context.pool.makeCounter(loop.getUpper()), loop.getUpper()));
    made.setVouched(loop.getVouched());
    for (Operation *step : stepsOf(piece))
      step->moveBefore(made.getNext());
    substituteUnder(made, {{counter, made.getInduction()}}, context.pool);
  }
  if (loop.getVariables().empty())
    loop.erase();
  return loops;
}

} // namespace arrjit::array::loops
