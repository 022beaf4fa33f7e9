// Decides how much of a loop is unrolled or peeled.
//
// A few constant iterations are unrolled, so that they fuse. Any other loop of
// element code stays a loop. So does one of an array function, unless its
// variables cannot be carried, as when an array changes its rank, or its body
// asks for unrolling, as an axis does. Then the first iteration is peeled, and
// if that is not enough, all of them are.

#include "Builtins/WholeArray/Common.h"
#include "Core/Objects.h"
#include "Core/Operators.h"
#include "Core/Optionals.h"
#include "Interpreter.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::frontend {
namespace {

/// A constant loop of up to this many iterations is unrolled, so that they fuse
/// and the indices of local arrays stay constant...
constexpr int64_t longestUnrolled = 16;
/// ...as long as the nest makes no more copies of a statement than this.
constexpr int64_t mostCopies = 256;
/// Iterations that store into whole arrays stay apart anyway, so few are worth
/// the code.
constexpr int64_t longestUnrolledWithStores = 4;

/// The statements of a `while` that its condition depends on, with the names
/// that they read. Nothing unless they are plain assignments.
std::optional<ast::Block> sliceOfCondition(const ast::While &loop,
                                           std::vector<std::string> &names) {
  names = ast::usesIn(loop.condition).read;
  std::vector<bool> isNeeded(loop.body.size());
  for (size_t k = 0; k < names.size(); ++k) {
    for (auto [number, statement] : llvm::enumerate(loop.body)) {
      ast::NameUses uses = ast::usesIn(ast::Block{statement});
      if (isNeeded[number] || !llvm::is_contained(uses.bound, names[k]))
        continue;
      if (uses.storesIntoItems || !(statement->as<ast::Assign>() ||
                                    statement->as<ast::AugmentedAssign>()))
        return std::nullopt;
      isNeeded[number] = true;
      llvm::append_range(names, uses.read);
    }
  }
  ast::Block slice;
  for (auto [number, statement] : llvm::enumerate(loop.body))
    if (isNeeded[number])
      slice.push_back(statement);
  return slice;
}

} // namespace

/// Runs just the statements that the condition depends on, if those are plain
/// arithmetic on constants. Gives up past a few iterations.
std::optional<int64_t> Interpreter::countIterations(const ast::While &loop) {
  std::vector<std::string> names;
  std::optional<ast::Block> slice = sliceOfCondition(loop, names);
  if (!slice)
    return std::nullopt;
  for (const Scope *outer = scope; outer; outer = outer->parent)
    for (const std::string &name : names)
      if (const Value *value = findVariable(outer->variables, name);
          value && !value->is<Module>() &&
          !(value->is<Host>() && value->as<Host>()->re.constant()))
        return std::nullopt;

  // A `break` may keep the program from getting as far as this does. In steps
  // of their own, which are thrown away, errors are only checks.
  llvm::SaveAndRestore variables(scope->variables);
  int64_t count = 0;
  std::optional<bool> more;
  bool isTyped = isTypedAside([&] {
    for (; count <= longestUnrolled; ++count) {
      more = knownTruth(truthOf(*this, evaluate(*loop.condition)));
      if (more != true)
        return;
      execute(*slice);
    }
  });
  return isTyped && more == false ? std::optional(count) : std::nullopt;
}

bool Interpreter::isWorthUnrolling(const ast::Block &body,
                                   std::optional<int64_t> count) const {
  if (!count || *count <= 1)
    return count.has_value();
  if (*count > longestUnrolled || *count * copies > mostCopies)
    return false;
  if (builder.inElementCode())
    return true;
  ast::NameUses uses = ast::usesIn(body);
  return !uses.storesIntoItems ||
         (*count <= longestUnrolledWithStores && !uses.hasLoops);
}

/// Returns false, with the variables as they were, if the next iteration must
/// be peeled.
bool Interpreter::writeLoopOrPeel(const Loop &loop, int64_t done,
                                  const Value &entered) {
  Variables before = scope->variables;
  ast::Position position = builder.position;
  llvm::SaveAndRestore listening(mayUnroll, true);
  try {
    if (writeLoop(loop, done, entered, /*mayPeel=*/true))
      return true;
  } catch (const NeedsUnrolling &) {
    builder.position = position;
  }
  scope->variables = std::move(before);
  return false;
}

/// Writes the iterations from number `done` on as a loop, unless that one is to
/// be written out. `more` says whether there is such an iteration.
bool Interpreter::finishAsLoop(const Loop &loop, int64_t done,
                               const Value &more) {
  bool isSure = knownTruth(more) == true;
  if (isSure && loop.isUnrolled)
    return false;
  if (isSure && !builder.inElementCode()) {
    if (done <= 1 && writeLoopOrPeel(loop, done, more))
      return true;
    std::optional<int64_t> count =
        loop.count ? env.peek(*loop.count) : done + 1;
    bool isConstant = loop.count && loop.count->constant();
    if (done == 0 ||
        (count &&
         *count <= (isConstant ? limits::items : limits::specialisedItems)))
      return false;
  }
  if (loop.needsConstant)
    failUnlessUnrolled(ErrorKind::Type,
                       "the number of iterations of a loop over a tuple or a "
                       "list must be known when the program is compiled");
  Variables before = scope->variables;
  if (writeLoop(loop, done, more, /*mayPeel=*/false))
    return true;
  scope->variables = std::move(before);
  return !assumeEntered(more);
}

/// For a loop whose first iteration decides a type.
bool Interpreter::assumeEntered(const Value &entered) {
  Expr condition = entered.as<Host>()->re;
  std::optional<bool> known =
      speculation.predict(*this, [&] { return condition; });
  if (!known)
    require(condition,
            {ErrorKind::NotImplemented,
             "this loop must run at least once, since it changes the dtype or "
             "the rank of an array; give the array its last type before the "
             "loop"});
  return known != false;
}

void Interpreter::runIterations(const Loop &loop, int64_t done) {
  for (;; ++done) {
    std::optional<bool> hasLeft = knownTruth(variable(flow::leaving));
    if (hasLeft == true)
      return;
    // Where only the run will tell, an array function nests the remaining
    // iterations, which keeps its constants. Element code guards each in turn.
    if (!hasLeft && !builder.inElementCode()) {
      llvm::SaveAndRestore nested(depth, depth + 1);
      countStep();
      return unless(flow::leaving, [&] { runIterations(loop, done); });
    }
    spend();
    Value more =
        loop.test
            ? loop.test()
            : decide(Host::boolean(loop.count ? lt(done, *loop.count) : 1));
    if (knownTruth(more) == false || finishAsLoop(loop, done, more))
      return;
    unless(flow::leaving, [&] {
      loop.iteration(Host::integer(done));
      endIteration();
    });
  }
}

void Interpreter::runLoop(const Loop &loop, std::optional<int64_t> count) {
  llvm::SaveAndRestore more(
      copies, loop.isUnrolled && count
                  ? std::clamp<int64_t>(copies * *count, 1, mostCopies)
                  : copies);
  runIterations(loop, 0);
  endLoop();
}

/// Only the truths of `and` and `or` are joined, so they stay on the host,
/// where the loop passes can see a bound among them.
Value Interpreter::decideTest(const ast::Expression &test) {
  const auto *logical = test.as<ast::Logical>();
  if (!logical || builder.inElementCode())
    return decide(evaluate(test));
  llvm::SaveAndRestore nested(depth, depth + 1);
  countStep();
  std::function<Value()> stop = [&] { return Host::boolean(!logical->isAnd); };
  std::function<Value()> proceed = [&] { return decideTest(*logical->right); };
  Value left = decideTest(*logical->left);
  return logical->isAnd ? chooseValue(*this, left, proceed, stop)
                        : chooseValue(*this, left, stop, proceed);
}

void Interpreter::run(const ast::While &statement) {
  std::optional<int64_t> count =
      builder.inElementCode() ? std::nullopt : countIterations(statement);
  runLoop({.iteration = [&](const Value &) { execute(statement.body); },
           .test = [&] { return decideTest(*statement.condition); },
           .isUnrolled = isWorthUnrolling(statement.body, count)},
          count);
}

Exprs Interpreter::Nest::split(const Expr &position) const {
  return position == linearIndex(counters, extents)
             ? counters
             : splitIndex(position, extents);
}

void Interpreter::runNest(const ast::Block &body, Nest &nest, size_t axis,
                          const std::function<void(const Value &)> &visit) {
  if (axis == nest.extents.size())
    return visit(Host::integer(linearIndex(nest.counters, nest.extents)));
  std::optional<int64_t> count = nest.extents[axis].constant();
  auto iteration = [&](const Value &at) {
    nest.counters[axis] = at.as<Host>()->re;
    runNest(body, nest, axis + 1, visit);
  };
  runLoop({.iteration = iteration,
           .count = nest.extents[axis],
           .isUnrolled = axis + 1 == nest.extents.size() &&
                         isWorthUnrolling(body, count)},
          count);
}

void Interpreter::run(const ast::For &statement) {
  Value iterable = evaluate(*statement.iterable);
  if (isOptional(iterable))
    iterable = unwrapped(*this, iterable);
  if (std::optional<Value> own = callMethod(*this, iterable, "__iter__"))
    iterable = *own;
  if (runInsideGenerator(statement, iterable))
    return;
  if (const ObjectState *generator =
          asObject(iterable, ObjectState::Kind::Generator))
    return runOverGenerator(statement, *generator);
  ItemAction runWith = [&](const Value &item) {
    assign(*statement.target, item);
    execute(statement.body);
  };
  while (std::optional<Value> source = openFilter(iterable, runWith))
    iterable = *source;
  // Element code counts through a range itself, whose bounds may be computed.
  const Slice *range = iterable.as<Slice>();
  bool isVouched = range && range->isVouched;
  if (range && !(range->isRange && builder.inElementCode()))
    range = nullptr;
  auto runRange = [&] {
    runLoop({.iteration = runWith, .range = range}, std::nullopt);
  };
  if (range &&
      !llvm::all_of(range->bounds.items(), std::mem_fn(&Value::is<Host>)))
    return runRange();

  iterate(statement, iterable, [&](const Items &items) {
    Expr count = builder.inElementCode() ? max(items.count, 0) : items.count;
    bool isUnrolled = items.needsConstant ||
                      isWorthUnrolling(statement.body, count.constant());
    if (range && !isUnrolled)
      return runRange();
    // A `zip` may have fewer items, and a `break` would leave only one loop.
    if (!isUnrolled && items.nest && items.nest->extents.size() > 1 &&
        product(items.nest->extents) == count &&
        !ast::usesIn(statement.body).hasBreak)
      return runNest(statement.body, *items.nest, 0,
                     [&](const Value &at) { runWith(items.at(at)); });
    if (isUnrolled && builder.inElementCode())
      count = toItemCount(*this, count, iterable);
    runLoop({.iteration = [&](const Value &at) { runWith(items.at(at)); },
             .count = count,
             .needsConstant = items.needsConstant,
             .isUnrolled = isUnrolled,
             .isVouched = isVouched},
            count.constant());
  });
}

} // namespace arrjit::frontend
