// Decides how much of an array function's loop is unrolled or peeled.
//
// A few constant iterations are, so that they fuse. Any other loop is tried as
// a step of the plan. If its body needs more to be known, as when it appends to
// a list or changes an array's rank, the first iteration is written out, and
// then all.

#include "Core/Operators.h"
#include "Interpreter.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::frontend {
namespace {

/// Iterations that store into arrays stay apart anyway, so few are worth the
/// code.
constexpr int64_t longestUnrolledWithStores = 4;

bool isWorthUnrolling(const ast::Block &body, int64_t count, int64_t copies) {
  if (count > longestUnrolled || count * copies > mostCopies)
    return count <= 1;
  ast::NameUses uses = ast::usesIn(body);
  return count <= 1 || !uses.storesIntoItems ||
         (count <= longestUnrolledWithStores && !uses.hasLoops);
}

} // namespace

/// Runs just the statements that the condition depends on, if those are plain
/// arithmetic on constants. Gives up past a few iterations.
std::optional<int64_t> Interpreter::countIterations(const ast::While &loop) {
  std::vector<std::string> names = ast::usesIn(loop.condition).read;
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
  for (const Scope *outer = scope; outer; outer = outer->parent)
    for (const std::string &name : names)
      if (auto found = outer->variables.find(name);
          found != outer->variables.end() && !found->second.is<Module>() &&
          !(found->second.is<Host>() &&
            found->second.as<Host>()->re.constant()))
        return std::nullopt;

  llvm::SaveAndRestore trial(scope->variables);
  for (int64_t count = 0; count <= longestUnrolled; ++count) {
    std::optional<bool> more =
        knownTruth(truthOf(*this, evaluate(*loop.condition)));
    if (more != true)
      return more ? std::optional(count) : std::nullopt;
    // An earlier `break` may keep the program itself from getting this far.
    try {
      for (auto [number, statement] : llvm::enumerate(loop.body))
        if (isNeeded[number])
          execute({&statement, 1});
    } catch (const Error &) {
      return std::nullopt;
    }
  }
  return std::nullopt;
}

void Interpreter::runIterations(Loop &loop, int64_t done) {
  for (; knownTruth(variable(flow::leaving)) == false; ++done) {
    spend();
    loop.entered = loop.count ? 1 : loop.test().as<Host>()->re;
    Expr more = loop.count ? lt(done, *loop.count) : loop.entered;
    std::optional<bool> known = env.decide(more);
    if (known == false)
      return;
    if (!loop.isUnrolled && done <= 1 && known && tryRepeatSteps(loop, done))
      return;
    // What cannot be written out in full is a step of the plan, or an error.
    std::optional<int64_t> count =
        loop.count ? env.peek(*loop.count) : done + 1;
    bool isConstant = loop.count && loop.count->constant();
    bool isBounded = count && *count <= (isConstant ? limits::items
                                                    : limits::specialisedItems);
    if (!known || (!loop.isUnrolled && done > 0 && !isBounded)) {
      if (!loop.needsConstant)
        return repeatSteps(loop, done, /*mayGiveUp=*/false);
      fail(ErrorKind::Type,
           "the number of iterations of a loop over a tuple or a "
           "list must be known when the program is compiled");
    }
    loop.iteration(done);
    endIteration();
  }
  // An iteration may have left the loop, which only the run will tell.
  llvm::SaveAndRestore nested(depth, depth + 1);
  countStep();
  unless(flow::leaving, [&] { runIterations(loop, done); });
}

void Interpreter::runLoop(Loop loop, const ast::Block &body,
                          std::optional<int64_t> count) {
  loop.statement = joinsAfter;
  loop.isUnrolled =
      loop.needsConstant || (count && isWorthUnrolling(body, *count, copies));
  llvm::SaveAndRestore more(
      copies, loop.isUnrolled && count
                  ? std::clamp<int64_t>(copies * *count, 1, mostCopies)
                  : copies);
  runIterations(loop, 0);
  endLoop();
}

void Interpreter::runArrayLoop(const ast::For &statement) {
  iterate(statement, evaluate(*statement.iterable), [&](const Items &items) {
    Loop loop;
    loop.count = items.count;
    loop.needsConstant = items.needsConstant;
    loop.iteration = [&](const Expr &k) {
      assign(*statement.target, items.at(Host::integer(k)));
      execute(statement.body);
    };
    runLoop(loop, statement.body, items.count.constant());
  });
}

void Interpreter::runArrayLoop(const ast::While &statement) {
  Loop loop;
  const auto *literal = statement.condition->as<ast::Bool>();
  loop.isEndless = literal && literal->value;
  loop.test = [&] { return decide(evaluate(*statement.condition)); };
  loop.iteration = [&](const Expr &) { execute(statement.body); };
  runLoop(loop, statement.body, countIterations(statement));
}

} // namespace arrjit::frontend
