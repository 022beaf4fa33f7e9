#include "Common/LoopNest.h"

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

using namespace mlir;
using namespace arrjit::array;
using arrjit::kernel::closingAssign;

namespace arrjit::codegen {
namespace {

/// Kernels take every allocation to be aligned to this.
constexpr int64_t sliceAlignment = 64;
/// A parallel loop has fewer units if their slices would take more than this.
constexpr int64_t mostSlicedBytes = int64_t{256} << 20;
/// Enough units to even out ragged work among a CPU's threads. A slice is cold
/// when a thread comes to it, so a loop that has those makes do with fewer.
constexpr int64_t mostTasks = 1024, mostSlicedTasks = 64;
/// Several times the groups, and once the threads, that fill a large GPU.
constexpr int64_t mostGroups = 1 << 15, mostThreads = 1 << 18;

Expr sliceOf(AllocOp alloc) {
  return sliceAlignment * ceilDiv(alloc.getBytes(), sliceAlignment);
}

/// Unlike ceilDiv, this holds for any count.
Expr partsOf(const Expr &count, const Expr &length) {
  return floorDiv(count - 1, length) + 1;
}

AssignOp addAssign(OpBuilder &at, Location loc, ArrayRef<Expr> variables,
                   ArrayRef<Expr> values, ValueRange references = {},
                   ValueRange sources = {}) {
  return AssignOp::create(at, loc, variables, values, references, sources);
}

bool binds(Operation *user, Value reference) {
  auto assign = dyn_cast<AssignOp>(user);
  return assign && llvm::is_contained(assign.getReferences(), reference);
}

} // namespace

Shares::Shares(WhileOp loop) {
  if (!loop.getParallel())
    return;
  Expr sliced = 0;
  loop.walk([&](AllocOp alloc) {
    if (!liesInKernel(alloc))
      sliced = sliced + sliceOf(alloc) *
                            (1 + std::ssize(kernel::carriersOf(alloc, loop)));
  });
  int64_t most = sliced.is(0) ? mostTasks : mostSlicedTasks;
  if (kernel::targetAt(loop).isGPU())
    most = loop.getGroupSize() > 1 ? mostGroups : mostThreads;
  mostUnits = max(1, min(most, floorDiv(mostSlicedBytes, max(1, sliced))));

  auto attribute = loop->getAttrOfType<kernel::ExprAttr>(kernel::grainAttrName);
  Expr task = attribute ? attribute.getValue() : 1;
  trips = kernel::counterOf(loop).value().trips();
  // Half a task is worth handing to a thread that is awake.
  length = max(partsOf(trips, mostUnits), max(1, ceilDiv(task, 2)));
  units = partsOf(trips, length);
  grain = 1 + lt(length, task);
}

ExprList variablesAt(WhileOp loop, WhileOp root) {
  ExprList variables;
  for (Operation *op = loop;; op = op->getParentOp()) {
    if (auto around = dyn_cast<WhileOp>(op); around && closingAssign(around))
      llvm::append_range(variables, closingAssign(around).getVariables());
    if (op == root)
      break;
    for (Operation *step = op; (step = step->getPrevNode());)
      llvm::append_range(variables, kernel::variablesSetIn(step));
  }
  llvm::sort(variables, Expr::before);
  variables.erase(llvm::unique(variables), variables.end());
  return variables;
}

LoopNest::LoopNest(WhileOp root, unsigned &nextVariable)
    : root(root), nextVariable(nextVariable), variables(root) {
  bool fetches = false;
  SmallVector<AllocOp> allocs;
  kernel::forEachStepIn(root, [&](Operation *step) {
    fetches |= isa<FetchOp>(step);
    if (auto check = dyn_cast<CheckOp>(step))
      checks.push_back(check);
    if (auto alloc = dyn_cast<AllocOp>(step); alloc && !liesInKernel(alloc))
      allocs.push_back(alloc);
  });
  for (AllocOp alloc : allocs)
    addStorage(alloc);
  numberReferences();
  for (AllocOp alloc : allocs)
    takeFreeCopy(alloc);
  isShadowed = kernel::targetAt(root).isGPU() && root.getBounded() &&
               !root.getParallel() && !fetches &&
               !(checks.empty() && findExported().empty());
  root.walk([&](WhileOp loop) {
    if (loop.getOutlined())
      addState(loop);
  });
}

/// As the host can compute it before the root.
Expr LoopNest::mostUnitsOf(WhileOp loop) const {
  return loop == root ? Shares(loop).units : Shares(loop).mostUnits;
}

Value LoopNest::addChoice(Value buffer, Value choice) {
  numbers.try_emplace(choice, 1 + numbers.size());
  choices[buffer].insert(choice);
  return choice;
}

/// An array that is made anew while a loop still carries the old one has a copy
/// for each reference that may hold that, and one more.
void LoopNest::addStorage(AllocOp alloc) {
  WhileOp owner = kernel::outlinedLoopAround(alloc);
  OpBuilder at(root);
  size_t carriers = kernel::carriersOf(alloc, owner).size();
  for (size_t k = 0; k <= carriers; ++k) {
    Value storage =
        addChoice(alloc, AllocOp::create(at, alloc.getLoc(),
                                         sliceOf(alloc) * mostUnitsOf(owner),
                                         /*zeroed=*/false, alloc.getReason()));
    if (owner.getParallel())
      strides[storage] = sliceOf(alloc);
  }
  Expr number =
      carriers > 0 ? newVariable() : numbers.at(choices[alloc].front());
  numbers[alloc] = number;
}

void LoopNest::takeFreeCopy(AllocOp alloc) {
  SmallVector<Value> carriers =
      kernel::carriersOf(alloc, kernel::outlinedLoopAround(alloc));
  if (carriers.empty())
    return;
  Expr taken = numbers.at(choices[alloc].back());
  for (Value copy : llvm::drop_end(choices[alloc])) {
    Expr isFree = 1;
    for (Value carrier : carriers)
      isFree = both(isFree, ne(numbers.at(carrier), numbers.at(copy)));
    taken = select(isFree, numbers.at(copy), taken);
  }
  OpBuilder at(alloc);
  addAssign(at, alloc.getLoc(), numbers.at(alloc), taken);
}

void LoopNest::bindAfterLoop(Value reference) {
  OpBuilder at(root->getBlock(), std::next(root->getIterator()));
  for (Value choice : choices[reference]) {
    auto branch = IfOp::create(at, root.getLoc(),
                               eq(numbers.at(reference), numbers.at(choice)));
    OpBuilder inside =
        OpBuilder::atBlockEnd(&branch.getThenRegion().emplaceBlock());
    addAssign(inside, root.getLoc(), {}, {}, reference, choice);
    branch.getElseRegion().emplaceBlock();
  }
}

/// Gives each reference that the loop binds a variable, which is assigned along
/// with it.
void LoopNest::numberReferences() {
  SmallVector<AssignOp> assigns;
  llvm::SetVector<Value> references;
  root.walk([&](AssignOp assign) {
    if (!assign.getReferences().empty())
      assigns.push_back(assign);
    references.insert_range(assign.getReferences());
  });
  SmallVector<Value> usedLater;
  OpBuilder at(root);
  for (Value reference : references) {
    Expr number = numbers[reference] = newVariable();
    choices.try_emplace(reference);
    bool isBound = false, isUsed = false;
    for (Operation *user : reference.getUsers())
      if (!root->isAncestor(user))
        (binds(user, reference) ? isBound : isUsed) = true;
    if (isUsed)
      usedLater.push_back(reference);
    if (!isBound)
      continue;
    // The reference itself will change, and what it has now must not.
    Value initial = addChoice(
        reference, at.clone(*reference.getDefiningOp())->getResult(0));
    addAssign(at, root.getLoc(), number, numbers.at(initial), initial,
              reference);
  }

  for (AssignOp assign : assigns) {
    SmallVector<Expr> names(assign.getVariables()), values(assign.getValues());
    for (auto [reference, source] :
         llvm::zip(assign.getReferences(), assign.getSources())) {
      if (!choices.contains(source))
        addChoice(reference, source);
      names.push_back(numbers.at(reference));
      values.push_back(numbers.at(source));
    }
    assign.setVariables(names);
    assign.setValues(values);
  }
  for (bool grows = true; std::exchange(grows, false);)
    for (AssignOp assign : assigns)
      for (auto [reference, source] :
           llvm::zip(assign.getReferences(), assign.getSources()))
        for (Value choice : choices.lookup(source))
          grows |= choices[reference].insert(choice);
  for (Value reference : usedLater)
    bindAfterLoop(reference);
}

ExprList LoopNest::findExported() const {
  AssignOp closing = closingAssign(root);
  if (!closing || WhileOp(root).getParallel())
    return {};
  ExprList unused = closing.getVariables().vec(), exported;
  root->getParentOfType<ProgramOp>()->walk<WalkOrder::PreOrder>(
      [&](Operation *op) {
        if (op == root)
          return WalkResult::skip();
        kernel::forEachValue(op, [&](const Expr &expr) {
          if (expr.hasVariablesFrom(variables.first))
            llvm::erase_if(unused, [&](const Expr &variable) {
              return expr.uses(variable);
            });
        });
        return WalkResult::advance();
      });
  for (const Expr &variable : closing.getVariables())
    if (!llvm::is_contained(unused, variable))
      exported.push_back(variable);
  return exported;
}

ExprList LoopNest::reportedBy(CheckOp check) const {
  ExprList reported;
  for (const Expr &detail : check.getDetails())
    if (variables.occurIn(detail) && !llvm::is_contained(reported, detail))
      reported.push_back(detail);
  return reported;
}

void LoopNest::addState(WhileOp loop) {
  LoopState &state = states[loop];
  if (isShadowed)
    return;
  for (CheckOp check : checks) {
    state.reportsFailure |= loop->isAncestor(check);
    state.details = std::max(state.details, std::ssize(reportedBy(check)));
  }
  if (loop == root)
    state.exported = findExported();
  state.resumes = kernel::targetAt(loop).isGPU() && !loop.getBounded();
  if (state.resumes) {
    state.launches = newVariable();
    state.header = newVariable();
    loop.walk([&](WhileOp inner) {
      if (!inner.getBounded())
        for (const Expr &variable : variablesAt(inner, root))
          if (!llvm::is_contained(state.saved, variable))
            state.saved.push_back(variable);
    });
  }
  OpBuilder at(root);
  if (state.reportsFailure || state.resumes || !state.exported.empty())
    state.buffer = AllocOp::create(at, root.getLoc(),
                                   LoopState::headerBytes +
                                       state.slotBytes() * mostUnitsOf(loop),
                                   /*zeroed=*/true, "");
}

DenseSet<Value> LoopNest::written() const {
  DenseSet<Value> buffers;
  kernel::forEachStepIn(root, [&](Operation *step) {
    for (auto [buffer, writes] : kernel::buffersOf(step))
      if (writes) {
        buffers.insert(buffer);
        buffers.insert_range(choices.lookup(buffer));
      }
  });
  for (const auto &[loop, state] : states)
    if (state.buffer)
      buffers.insert(state.buffer);
  return buffers;
}

} // namespace arrjit::codegen
