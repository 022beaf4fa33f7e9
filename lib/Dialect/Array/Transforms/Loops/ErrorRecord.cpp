#include "ErrorRecord.h"

using namespace mlir;

namespace arrjit::array::loops {
namespace {

/// On a report until its nest is finished: what its rank stays below, and which
/// other reports its rank can be compared with.
constexpr StringLiteral spanName = "span", groupName = "group";

Expr spanOf(kernel::ReportOp report) {
  return report->getAttrOfType<kernel::ExprAttr>(spanName).getValue();
}

void setRank(kernel::ReportOp report, const Expr &more, const Expr &span) {
  ImplicitLocOpBuilder at = before(report);
  Value added = at.createOrFold<kernel::ValueOp>(at.getI64Type(), more);
  report.getRankMutable().assign(
      at.createOrFold<arith::AddIOp>(added, report.getRank()));
  report->setAttr(spanName, kernel::ExprAttr::get(report.getContext(), span));
}

int64_t numberOf(kernel::ReportOp report) {
  return cast<IntegerAttr>(report.getValues()
                               .front()
                               .getDefiningOp<arith::ConstantOp>()
                               .getValue())
      .getInt();
}

} // namespace

ErrorRecord::ErrorRecord(Operation *place, VariablePool &pool)
    : pool(pool), layout(targetOf(place->getParentOfType<ProgramOp>())),
      mayRaise(raisesInPython(place)) {
  ImplicitLocOpBuilder at = before(place);
  record = AllocOp::create(at, Expr(), /*zeroed=*/true, "");
}

kernel::ReportOp ErrorRecord::add(ImplicitLocOpBuilder &at, Message message,
                                  const Values &values) {
  auto found = llvm::find(messages, message);
  Values numbered = {
      constant(at, at.getI64IntegerAttr(found - messages.begin()))};
  numbered.append(values);
  Location location = message.location;
  if (found == messages.end())
    messages.push_back(std::move(message));
  auto report = kernel::ReportOp::create(at, location, record,
                                         zero(at, at.getI64Type()), numbered);
  report->setAttr(spanName, kernel::ExprAttr::get(at.getContext(), 1));
  return report;
}

kernel::ReportOp ErrorRecord::report(ImplicitLocOpBuilder &at, CheckOp check,
                                     Evaluate evaluate) {
  Message message{
      check.getKind().str(), check.getMessage().str(), {}, check.getLoc()};
  Values values;
  for (const Expr &detail : check.getDetails()) {
    message.details.push_back(detail.hasVariables() ? std::nullopt
                                                    : std::optional(detail));
    if (detail.hasVariables())
      values.push_back(evaluate(detail));
  }
  return add(at, std::move(message), values);
}

kernel::ReportOp ErrorRecord::report(ImplicitLocOpBuilder &at,
                                     kernel::FaultOp fault, Evaluate evaluate) {
  Message message{fault.getKind().str(), "", {}, fault.getLoc()};
  Values values;
  ArrayRef<Expr> details = fault.getDetails();
  for (StringRef rest = fault.getMessage(); !rest.empty();) {
    if (rest.consume_front("{value}")) {
      message.text += "{}";
      message.details.emplace_back();
      values.push_back(fault.getValue());
      continue;
    }
    if (rest.starts_with("{}") && !details.empty()) {
      const Expr &detail = details.consume_front();
      message.details.push_back(detail.hasVariables() ? std::nullopt
                                                      : std::optional(detail));
      if (detail.hasVariables())
        values.push_back(evaluate(detail));
    }
    size_t length = rest.starts_with("{{") ? 2 : 1;
    message.text += rest.take_front(length);
    rest = rest.drop_front(length);
  }
  return add(at, std::move(message), values);
}

void ErrorRecord::addProbe(ImplicitLocOpBuilder &at) {
  kernel::ReportOp::create(at, record, zero(at, at.getI64Type()), ValueRange())
      ->setAttr(spanName, kernel::ExprAttr::get(at.getContext(), 1));
}

/// Where an int passes an int64, Python goes on to the later iterations.
bool ErrorRecord::raisesInPython(Operation *root) const {
  auto raises = [&](Operation *op) {
    StringRef text;
    if (auto check = dyn_cast<CheckOp>(op))
      text = check.getMessage();
    else if (auto fault = dyn_cast<kernel::FaultOp>(op))
      text = fault.getMessage();
    else if (auto report = dyn_cast<kernel::ReportOp>(op);
             report && !report.getValues().empty())
      text = messages.empty() ? "" : StringRef(messages[numberOf(report)].text);
    else
      return isa<SolveOp, CholeskyOp>(op);
    return !text.ends_with("must stay within an int64");
  };
  return root
      ->walk([&](Operation *op) {
        return raises(op) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

bool ErrorRecord::failsAfterOpenLoop(ForOp loop) const {
  std::function<bool(Block &)> isLate = [&](Block &block) {
    bool isOpen = false;
    for (Operation &step : block) {
      if (isOpen && raisesInPython(&step))
        return true;
      if (!mayNeverEnd(&step))
        continue;
      isOpen = true;
      if (isa<IfOp>(step) && llvm::any_of(step.getRegions(), [&](Region &side) {
            return isLate(side.front());
          }))
        return true;
      // In a loop around it, every step also follows it.
      if (isa<ForOp, WhileOp>(step) && raisesInPython(&step) &&
          llvm::any_of(step.getRegion(0).front(),
                       [](Operation &inner) { return mayNeverEnd(&inner); }))
        return true;
    }
    return false;
  };
  return mayRaise && isLate(*loop.getBody());
}

/// The elements of an array statement fail in C order.
void ErrorRecord::rankElements(MapOp map) {
  Expr position = 0;
  for (auto [axis, extent] : llvm::enumerate(map.getShape()))
    position = position * extent + Expr::index(axis);
  map.walk([&](kernel::FaultOp fault) {
    ImplicitLocOpBuilder at = before(fault);
    kernel::ReportOp made = report(at, fault, [&](const Expr &detail) -> Value {
      return kernel::ValueOp::create(at, at.getI64Type(), detail);
    });
    setRank(made, position, product(map.getShape()));
    fault.erase();
  });
}

bool ErrorRecord::rankWithin(ForOp loop) {
  ShapeEnvironment &env = pool.env;
  llvm::MapVector<int64_t, SmallVector<kernel::ReportOp>> steps;
  Expr span = 1;
  bool isBounded = true;
  for (MapOp map : loop.getOps<MapOp>()) {
    rankElements(map);
    int64_t own = groups++;
    map.walk([&](kernel::ReportOp report) {
      auto group = report->getAttrOfType<IntegerAttr>(groupName);
      steps[group ? group.getInt() : own].push_back(report);
      std::optional<Expr> bound = env.upperBound(spanOf(report), 0);
      isBounded &= bound.has_value();
      span = max(span, bound.value_or(1));
    });
  }
  // A factorisation's own fault has no rank.
  auto unranked =
      llvm::count_if(*loop.getBody(), llvm::IsaPred<SolveOp, CholeskyOp>);
  if (steps.empty() || unranked > 0)
    return steps.empty() && unranked <= 1;
  std::optional<Expr> trips = env.upperBound(tripCount(loop), 0);
  auto count = static_cast<int64_t>(steps.size());
  if (!isBounded || !trips ||
      !env.guard(lt(*trips, floorDiv(layout.rankLimit() / count, span))))
    return false;
  IntegerAttr group = Builder(loop.getContext()).getI64IntegerAttr(groups++);
  Expr iteration = loop.getInduction() - loop.getLower();
  for (auto [step, entry] : llvm::enumerate(steps))
    for (kernel::ReportOp report : entry.second) {
      setRank(report, (iteration * count + static_cast<int64_t>(step)) * span,
              max(*trips, 1) * count * span);
      report->setAttr(groupName, group);
    }
  return true;
}

void ErrorRecord::raiseFirst(ImplicitLocOpBuilder &at, size_t values) {
  auto fetch = [&](int64_t offset) {
    Expr word = pool.make();
    FetchOp::create(at, record, Expr(offset), 8, word.immediate(0));
    return word;
  };
  auto branch = IfOp::create(at, ne(fetch(0), 0));
  branch.getElseRegion().emplaceBlock();
  at.setInsertionPointToEnd(&branch.getThenRegion().emplaceBlock());
  ExprList reported;
  for (size_t k = 0; k < values; ++k)
    reported.push_back(layout.valueOf(static_cast<int64_t>(k), fetch));
  llvm::SmallDenseSet<int64_t> used;
  for (Operation *user : record->getUsers())
    if (auto report = dyn_cast<kernel::ReportOp>(user);
        report && !report.getValues().empty())
      used.insert(numberOf(report));
  for (auto [number, message] : llvm::enumerate(messages)) {
    if (!used.contains(static_cast<int64_t>(number)))
      continue;
    ExprList details;
    size_t next = 1;
    for (const std::optional<Expr> &detail : message.details)
      details.push_back(detail ? *detail : reported[next++]);
    CheckOp::create(at, message.location,
                    ne(reported.front(), static_cast<int64_t>(number)),
                    message.kind, message.text, details);
  }
}

void ErrorRecord::finish(ImplicitLocOpBuilder at) {
  if (record->use_empty())
    return record.erase();
  size_t values = 1;
  for (Operation *user : record->getUsers()) {
    values = std::max(values, cast<kernel::ReportOp>(user).getValues().size());
    user->removeAttr(spanName);
    user->removeAttr(groupName);
  }
  record.setBytes(layout.offsetOf(static_cast<int64_t>(values)));
  // A failure ends the call, so the loops in order around this need only one.
  for (Operation *around = record->getParentOp(); !isa<ProgramOp>(around);
       around = around->getParentOp()) {
    if (auto loop = dyn_cast<ForOp>(around); loop && loop.getParallel())
      break;
    record->moveBefore(around);
  }
  raiseFirst(at, values);
}

} // namespace arrjit::array::loops
