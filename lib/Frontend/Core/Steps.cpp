// The Builder's control flow between whole-array steps.

#include "Inserter.h"

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Kernel/IR/Subscripts.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::frontend {
namespace {

constexpr auto programLevel = Inserter::Level::Program;
/// How many ops back a value is looked for before it is fetched anew.
constexpr int lookBack = 256;

/// How many pairs of ops are compared to tell whether two values are equal.
constexpr int mostCompared = 256;

/// Whether a step may change `buffer`.
bool mayChange(mlir::Operation &op, mlir::Value buffer) {
  auto mayOverlap = [&](mlir::Value written) {
    return written == buffer || !written.getDefiningOp<array::AllocOp>() ||
           buffer.getDefiningOp<array::ReferenceOp>();
  };
  if (auto write = llvm::dyn_cast<array::WriteOp>(op))
    return mayOverlap(write.getBuffer());
  if (llvm::isa<array::MapOp>(op))
    return llvm::any_of(kernel::accessesIn(&op),
                        [&](const kernel::Access &access) {
                          return access.writes() && mayOverlap(access.buffer);
                        });
  return !mlir::isMemoryEffectFree(&op) &&
         !llvm::isa<array::ReadOp, array::AllocOp, array::CheckOp,
                    array::FetchOp>(op);
}

/// The last op that `wanted` accepts, unless `buffer` may have changed since.
mlir::Operation *
findRecent(mlir::Block &block, mlir::Value buffer,
           llvm::function_ref<bool(mlir::Operation &)> wanted) {
  int distance = 0;
  for (mlir::Operation &op : llvm::reverse(block)) {
    if (wanted(op))
      return &op;
    if (++distance > lookBack || mayChange(op, buffer))
      break;
  }
  return nullptr;
}

/// Whether its buffer still holds its elements, at the end of its block.
bool isCurrent(array::ReadOp read) {
  return findRecent(*read->getBlock(), read.getBuffer(),
                    [&](mlir::Operation &op) { return &op == read; });
}

/// Whether two arrays of a block are computed alike from the same elements.
bool areEqual(mlir::Value a, mlir::Value b, int &budget) {
  if (a == b)
    return true;
  mlir::Operation *p = a.getDefiningOp(), *q = b.getDefiningOp();
  if (--budget < 0 || !llvm::isa<array::ArrayType>(a.getType()) ||
      a.getType() != b.getType() || p->getName() != q->getName() ||
      llvm::cast<mlir::OpResult>(a).getResultNumber() !=
          llvm::cast<mlir::OpResult>(b).getResultNumber() ||
      p->getAttrDictionary() != q->getAttrDictionary())
    return false;
  if (auto read = llvm::dyn_cast<array::ReadOp>(p))
    return read.getBuffer() == q->getOperand(0) && isCurrent(read) &&
           isCurrent(llvm::cast<array::ReadOp>(q));
  return mlir::isMemoryEffectFree(p) &&
         llvm::equal(p->getRegions(), q->getRegions(),
                     [](mlir::Region &x, mlir::Region &y) {
                       return mlir::OperationEquivalence::isRegionEquivalentTo(
                           &x, &y, mlir::OperationEquivalence::IgnoreLocations);
                     }) &&
         llvm::equal(p->getOperands(), q->getOperands(),
                     [&](mlir::Value x, mlir::Value y) {
                       return areEqual(x, y, budget);
                     });
}

void assign(Builder &builder, const Assignment &assignment) {
  if (assignment.variables.empty() && assignment.references.empty())
    return;
  Inserter at(builder, programLevel);
  array::AssignOp::create(at, at.location, llvm::ArrayRef(assignment.variables),
                          llvm::ArrayRef(assignment.values),
                          unwrap(assignment.references),
                          unwrap(assignment.sources));
}

/// Aliasing relies on a reference being defined after all that it is given
/// from outside.
void moveReferences(const Assignment &assignment, mlir::Block *block) {
  for (mlir::Value reference : unwrap(assignment.references))
    reference.getDefiningOp()->moveBefore(block, block->end());
}

/// What an `array.for` carries of one kind: variables, or references.
template <typename T> struct Carried {
  /// Whatever one of the two assignments leaves out keeps its value.
  Carried(const std::vector<T> &firstTargets, const std::vector<T> &firstValues,
          const std::vector<T> &nextTargets, const std::vector<T> &nextValues)
      : targets(nextTargets), initial(nextTargets), next(nextValues) {
    for (auto [target, value] : llvm::zip(firstTargets, firstValues)) {
      if (auto found = llvm::find(targets, target); found != targets.end()) {
        initial[found - targets.begin()] = value;
        continue;
      }
      targets.push_back(target);
      initial.push_back(value);
      next.push_back(target);
    }
  }

  std::vector<T> targets, initial, next;
};

} // namespace

Steps::Steps(Builder &builder) : builder(builder), block(new mlir::Block) {}
Steps::~Steps() { delete block; }

void Steps::append(const std::function<void()> &emit) {
  llvm::SaveAndRestore inside(builder.program, block);
  emit();
}

void Steps::commit() {
  builder.program->getOperations().splice(builder.program->end(),
                                          block->getOperations());
}

bool Builder::mayHaveFailed() const {
  // A whole array's fault has no set place among the other steps.
  auto fails = [](mlir::Operation *op) {
    auto check = llvm::dyn_cast<array::CheckOp>(op);
    bool isFault = llvm::isa<kernel::FaultOp>(op) &&
                   (op->getParentOfType<array::ForOp>() ||
                    op->getParentOfType<array::WhileOp>());
    return isFault || (check && !check.getCondition().is(1))
               ? mlir::WalkResult::interrupt()
               : mlir::WalkResult::advance();
  };
  return outermost->walk(fails).wasInterrupted();
}

bool Builder::inControlFlow() const {
  return !llvm::isa_and_present<array::ProgramOp>(program->getParentOp());
}

bool Builder::isAvailable(const ComponentArray &component) const {
  return unwrap(component).getParentBlock() == program;
}

void Builder::beside(const ComponentArray &component,
                     const std::function<void()> &emit) {
  llvm::SaveAndRestore there(program, unwrap(component).getParentBlock());
  emit();
}

void Builder::outside(const std::function<void()> &emit) {
  llvm::SaveAndRestore there(program, outermost);
  llvm::SaveAndRestore<Region *> noRegion(current, nullptr);
  llvm::SaveAndRestore<std::optional<Scalar>> always(predicate, std::nullopt);
  emit();
}

Buffer Builder::reference(const Expr &span, const Expr &address) {
  Inserter at(*this, programLevel);
  mlir::Value buffer = array::ReferenceOp::create(
      at, at.location, kernel::BufferType::get(context), span, address);
  return {buffer.getAsOpaquePointer()};
}

std::pair<Expr, Expr> Builder::spanAndAddress(const Buffer &buffer) {
  return {array::spanOf(unwrap(buffer)), array::addressOf(unwrap(buffer))};
}

void Builder::forSteps(const Induction &induction, const Expr &condition,
                       const Assignment &first, Steps &body,
                       const Assignment &next) {
  moveReferences(next, program);
  Carried<Expr> words(first.variables, first.values, next.variables,
                      next.values);
  Carried<Buffer> buffers(first.references, first.sources, next.references,
                          next.sources);
  body.append([&] {
    Inserter at(*this, programLevel);
    array::NextOp::create(at, at.location, llvm::ArrayRef(words.next),
                          unwrap(buffers.next));
  });
  Inserter at(*this, programLevel);
  auto loop = array::ForOp::create(
      at, at.location, induction.variable, induction.lower, induction.upper,
      /*step=*/1, llvm::ArrayRef(words.targets), llvm::ArrayRef(words.initial),
      unwrap(buffers.targets), unwrap(buffers.initial),
      condition.is(1) ? nullptr : kernel::ExprAttr::get(context, condition));
  loop.setVouched(induction.isVouched);
  loop.getBodyRegion().push_back(std::exchange(body.block, nullptr));
}

void Builder::whileSteps(const Expr &condition, const Assignment &first,
                         Steps &body, const Assignment &next) {
  moveReferences(next, program);
  assign(*this, first);
  body.append([&] { assign(*this, next); });
  Inserter at(*this, programLevel);
  auto loop = array::WhileOp::create(at, at.location, condition);
  loop.getBodyRegion().push_back(std::exchange(body.block, nullptr));
}

void Builder::branchSteps(const Expr &condition, Steps &then,
                          const Assignment &ifTrue, Steps &otherwise,
                          const Assignment &ifFalse) {
  moveReferences(ifTrue, program);
  moveReferences(ifFalse, program);
  then.append([&] { assign(*this, ifTrue); });
  otherwise.append([&] { assign(*this, ifFalse); });
  if (then.block->empty() && otherwise.block->empty())
    return;
  Inserter at(*this, programLevel);
  auto op = array::IfOp::create(at, at.location, condition);
  op.getThenRegion().push_back(std::exchange(then.block, nullptr));
  op.getElseRegion().push_back(std::exchange(otherwise.block, nullptr));
}

std::optional<unsigned>
Builder::variableHolding(const ComponentArray &component) const {
  int distance = 0, budget = mostCompared;
  for (mlir::Operation &op : llvm::reverse(*program)) {
    if (++distance > 4 * lookBack || budget < 0)
      break;
    auto fetch = llvm::dyn_cast<array::FetchOp>(op);
    auto write = llvm::dyn_cast_if_present<array::WriteOp>(op.getPrevNode());
    if (fetch && write && write.getBuffer() == fetch.getBuffer() &&
        write.getOffset() == fetch.getOffset() && !write.getSwapped() &&
        fetch.getBytes() == scalarSize(component.kind) &&
        areEqual(write.getInput(), unwrap(component), budget))
      return fetch.getVariable();
  }
  return std::nullopt;
}

std::optional<Address> Builder::stillAt(const ComponentArray &component) const {
  auto read = unwrap(component).getDefiningOp<array::ReadOp>();
  if (!read || read.getSwapped() || read->getBlock() != program ||
      !isCurrent(read))
    return std::nullopt;
  Address address{{read.getBuffer().getAsOpaquePointer()}, read.getOffset()};
  if (std::optional<kernel::Subscripts> at = kernel::Subscripts::of(read)) {
    const kernel::Layout &layout = at->layout.getValue();
    address.subscripts = {layout.shape, layout.offset, at->exprs};
  }
  return address;
}

unsigned Builder::fetch(const Address &address, unsigned bytes,
                        unsigned variable) {
  mlir::Value buffer = unwrap(address.buffer);
  mlir::Operation *same =
      findRecent(*program, buffer, [&](mlir::Operation &op) {
        auto other = llvm::dyn_cast<array::FetchOp>(op);
        return other && other.getBuffer() == buffer &&
               other.getOffset() == address.offset && other.getBytes() == bytes;
      });
  if (same)
    return llvm::cast<array::FetchOp>(same).getVariable();
  Inserter at(*this, programLevel);
  at.subscripted(array::FetchOp::create(at, at.location, buffer, address.offset,
                                        bytes, variable),
                 address);
  return variable;
}

} // namespace arrjit::frontend
