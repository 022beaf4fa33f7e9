#include "Flattening.h"

#include "Scalarizer.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

using namespace mlir;

namespace arrjit::array::loops {
namespace {

void eraseDeadSteps(Block &block) {
  for (AllocOp alloc : llvm::to_vector(block.getOps<AllocOp>())) {
    if (llvm::all_of(alloc->getUsers(), [&](Operation *user) {
          return isa<WriteOp>(user) && user->getBlock() == &block;
        }))
      for (Operation *write : llvm::to_vector(alloc->getUsers()))
        write->erase();
  }
  for (Operation &step : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&step))
      step.erase();
}

/// Gives a read of the iteration's own memory the array that was written there.
void forwardWrites(ForOp loop) {
  SmallVector<WriteOp> known;
  for (Operation &step : *loop.getBody()) {
    if (auto read = dyn_cast<ReadOp>(step))
      for (WriteOp write : known)
        if (write.getBuffer() == read.getBuffer() &&
            write.getOffset() == read.getOffset() &&
            write.getInput().getType() == read.getType() &&
            write.getSwapped() == read.getSwapped())
          read.replaceAllUsesWith(write.getInput());
    for (const MemoryAccess &access : memoryAccessesIn(&step))
      if (access.writes)
        llvm::erase_if(known, [&](WriteOp write) {
          Footprint old = Footprint::of(write);
          std::optional<int64_t> gap = (access.offset - *old.offset).constant();
          bool areOtherCells =
              gap && access.shape.empty() && old.shape.empty() &&
              (*gap >= old.bytes ||
               access.bytes.constant().value_or(INT64_MAX) <= -*gap);
          return old.buffer == access.buffer && !areOtherCells;
        });
    if (auto write = dyn_cast<WriteOp>(step);
        write && loop->isAncestor(write.getBuffer().getDefiningOp()))
      known.push_back(write);
  }
}

class Flattener {
public:
  Flattener(ForOp loop, LoopContext &context, ErrorRecord &errors)
      : loop(loop), body(*loop.getBody()), context(context),
        scalarizer(loop, context, errors) {}

  bool run();

private:
  bool findArraySteps();
  void sinkScalarSteps();
  bool isArrayStepAfterCheck();

  ForOp loop;
  Block &body;
  LoopContext &context;
  Scalarizer scalarizer;
  /// Those that stay as they are.
  DenseSet<Operation *> arraySteps;
};

bool Flattener::findArraySteps() {
  for (Operation &step : llvm::reverse(body.without_terminator())) {
    bool isClosed = !usesAny(&step, scalarizer.variables);
    // What only feeds an array statement need not be written out.
    bool feedsArrays = !isa<AllocOp>(step) &&
                       llvm::any_of(step.getUsers(), [&](Operation *user) {
                         return arraySteps.contains(user);
                       });
    if (!isa<AllocOp>(step) && scalarizer.accepts(&step) &&
        !(feedsArrays && isClosed)) {
      if (feedsArrays && !shapeOf(step.getResult(0)).empty())
        return false;
      continue;
    }
    if (auto alloc = dyn_cast<AllocOp>(step); alloc && !isClosed) {
      if (!scalarizer.accepts(alloc))
        return false;
      alloc.setBytes(
          max(context.env.upperBound(alloc.getBytes(), 0).value(), 0));
    } else if (!isClosed || !(isa<AllocOp, ReadOp, WriteOp, MapOp, ViewOp,
                                  ChooseOp, ReduceOp, ScanOp>(step) ||
                              isComposite(&step))) {
      return false;
    }
    arraySteps.insert(&step);
  }
  return true;
}

/// Moves to the end the scalar steps that no array step waits for, so that all
/// that touches a carried number is in one run.
void Flattener::sinkScalarSteps() {
  DenseSet<Operation *> staying;
  VariableSet named;
  llvm::SetVector<Value> read, written;
  auto meets = [&](Value buffer, ArrayRef<Value> others) {
    return llvm::any_of(others, [&](Value other) {
      return overlapOf(buffer, other, context.env) != Overlap::None;
    });
  };
  Operation *place = body.getTerminator();
  for (Operation *step : llvm::to_vector(llvm::make_pointer_range(
           llvm::reverse(body.without_terminator())))) {
    if (isa<AllocOp>(step)) {
      step->moveBefore(&body.front());
      continue;
    }
    std::vector<MemoryAccess> accesses = memoryAccessesIn(step);
    bool stays =
        arraySteps.contains(step) || (!staying.empty() && canFail(step)) ||
        llvm::any_of(step->getUsers(),
                     [&](Operation *user) { return staying.contains(user); }) ||
        llvm::any_of(variablesSetUnder(step),
                     [&](const Expr &set) { return named.contains(set); }) ||
        llvm::any_of(accesses, [&](const MemoryAccess &access) {
          return meets(access.buffer, written.getArrayRef()) ||
                 (access.writes && meets(access.buffer, read.getArrayRef()));
        });
    if (!stays) {
      step->moveBefore(std::exchange(place, step));
      continue;
    }
    staying.insert(step);
    named.merge(variablesUsedUnder(step));
    for (const MemoryAccess &access : accesses)
      (access.writes ? written : read).insert(access.buffer);
  }
}

/// An array step runs even where a check before it has failed. It cannot rely
/// on one that names a variable of the body, but may on any other.
bool Flattener::isArrayStepAfterCheck() {
  bool hasCheck = false;
  for (Operation &step : body) {
    if (hasCheck && arraySteps.contains(&step))
      return true;
    step.walk([&](CheckOp check) {
      hasCheck |= !usesAny(check.getCondition(), scalarizer.variables);
    });
  }
  return false;
}

bool Flattener::run() {
  eraseDeadSteps(body);
  if (!findArraySteps())
    return false;
  sinkScalarSteps();
  if (isArrayStepAfterCheck())
    return false;
  std::vector<SmallVector<Operation *>> runs(1);
  for (Operation &step : body.without_terminator()) {
    if (!arraySteps.contains(&step))
      runs.back().push_back(&step);
    else if (!runs.back().empty())
      runs.emplace_back();
  }
  // Only single numbers pass from one run to another.
  for (ArrayRef<Operation *> steps : runs)
    for (Operation *step : steps)
      for (Value result : step->getResults())
        if (!shapeOf(result).empty() &&
            llvm::any_of(result.getUsers(), [&](Operation *user) {
              return !llvm::is_contained(steps, user);
            }))
          return false;
  if (runs.back().empty())
    runs.pop_back();
  for (const auto &steps : runs)
    scalarizer.replace(steps, /*isLast=*/&steps == &runs.back());
  forwardWrites(loop);
  eraseDeadSteps(body);
  eraseDeadSteps(body);
  return true;
}

} // namespace

bool flattenBody(ForOp loop, LoopContext &context, ErrorRecord &errors) {
  return Flattener(loop, context, errors).run();
}

} // namespace arrjit::array::loops
