#include "Branches.h"

#include "Core/DynamicLists.h"
#include "Core/Numbers.h"
#include "Core/Operators.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::frontend {
namespace {

/// Each lesson costs a typing.
constexpr unsigned mostLessons = 16;
/// Each prediction may double the variants.
constexpr size_t mostPredictions = 8;

} // namespace

void BranchLessons::restart() {
  innermost.reset();
  avoided.reset();
  conflicts.clear();
  predictions.clear();
}

std::optional<BranchLessons::Blame>
BranchLessons::blameFor(const Error &error) const {
  if (error.kind >= ErrorKind::Limit)
    return std::nullopt;
  for (const auto &[place, text] : conflicts)
    if (error.message.find(text) != std::string::npos)
      return Blame{place, std::nullopt, error};
  // An error gains its calls on the way out.
  if (innermost && error.message.starts_with(innermost->error.message))
    return Blame{innermost->place, innermost->side, error};
  if (predictions.empty())
    return std::nullopt;
  return Blame{predictions.back().first, predictions.back().second, error};
}

bool BranchLessons::learn(const Blame &blame) {
  Lesson &lesson = lessons[blame.place];
  std::optional<Error> &slot =
      blame.side ? lesson.failures.at(*blame.side ? 1 : 0) : lesson.conflict;
  if (slot || ++learnt > mostLessons)
    return false;
  slot = blame.error;
  return true;
}

DataBranch::DataBranch(Context &c, BranchLessons *lessons, Value truth)
    : c(c), lessons(lessons), condition(std::move(truth)) {
  if (!lessons || c.builder.inElementCode() || knownTruth(condition)) {
    this->lessons = nullptr;
    return;
  }
  place = siteAt(c.builder.where()) + c.builder.note;
  auto found = lessons->lessons.find(place);
  if (found == lessons->lessons.end())
    return;
  // The other side's errors are then those of the code around.
  this->lessons = nullptr;
  const auto &[failures, conflict] = found->second;
  for (bool side : {true, false})
    if (const std::optional<Error> &failure = failures.at(side ? 1 : 0)) {
      exclude(side, *failure);
      return;
    }
  std::optional<bool> expected;
  if (c.heap.path() == 0 && lessons->predictions.size() < mostPredictions)
    expected =
        c.speculation.predict(c, [&] { return condition.as<Host>()->re; });
  if (expected) {
    lessons->predictions.emplace_back(place, *expected);
    condition = Host::boolean(*expected);
  } else if (conflict) {
    // Programs test for the unusual case.
    exclude(true, *conflict);
    lessons->avoided = lessons->avoided.value_or(*conflict);
  }
}

void DataBranch::exclude(bool side, const Error &error) {
  c.remark("a call raises an error if this is " +
           std::string(side ? "true: " : "false: ") +
           error.message.substr(0, error.message.find('\n')));
  const SourceLocation &at = error.location;
  llvm::SaveAndRestore<std::optional<ast::Position>> there(
      c.builder.caller, ast::Position{&at.file, at.line, at.column});
  llvm::SaveAndRestore<std::string> note(c.builder.note, "");
  const Expr &holds = condition.as<Host>()->re;
  c.require(side ? negate(holds) : holds, {error.kind, escaped(error.message)});
  condition = Host::boolean(!side);
}

void DataBranch::take(bool side, const std::function<void()> &write) const {
  if (!lessons)
    return write();
  lessons->innermost.reset();
  try {
    write();
  } catch (const Error &error) {
    if (!lessons->innermost ||
        !error.message.starts_with(lessons->innermost->error.message))
      lessons->innermost = {place, side, error};
    throw;
  }
}

void DataBranch::noteConflict(std::string text) const {
  if (lessons)
    lessons->conflicts.emplace_back(place, std::move(text));
}

} // namespace arrjit::frontend
