#include "arrjit/Dialect/Array/Transforms/Rewrites.h"

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Array/Analysis/Variables.h"

#include "mlir/IR/AttrTypeSubElements.h"

using namespace mlir;

namespace arrjit::array {
namespace {

/// Whether it puts each element at the offset that it has in `buffer`.
bool isCopyOf(Operation *op, Value buffer) {
  auto write = dyn_cast<WriteOp>(op);
  if (!write || write.getSwapped())
    return false;
  Value input = write.getInput();
  auto view = input.getDefiningOp<ViewOp>();
  auto read = (view ? view.getInput() : input).getDefiningOp<ReadOp>();
  if (!read || read.getBuffer() != buffer || read.getSwapped())
    return false;
  // Either offset may leave out an axis of extent 1.
  ExprList indices = indexRange(0, typeOf(input).getRank());
  for (auto [index, extent] : llvm::zip(indices, shapeOf(input)))
    if (extent.is(1))
      index = 0;
  Expr offset = view ? read.getOffset().at(view.getMap()) : read.getOffset();
  return offset.at(indices) == write.getOffset().at(indices);
}

/// The allocations that its reads are written to, as they are or through views.
SmallVector<AllocOp> destinationsOf(Value buffer) {
  SmallVector<AllocOp> allocations;
  SmallVector<Operation *> pending(buffer.getUsers());
  while (!pending.empty()) {
    Operation *op = pending.pop_back_val();
    if (isa<ReadOp, ViewOp>(op))
      llvm::append_range(pending, op->getUsers());
    else if (isCopyOf(op, buffer))
      if (auto alloc = cast<WriteOp>(op).getBuffer().getDefiningOp<AllocOp>())
        allocations.push_back(alloc);
  }
  return allocations;
}

/// Those of its first uses that copy `buffer` into it.
SmallVector<Operation *> initialCopies(AllocOp alloc, Value buffer) {
  SmallVector<Operation *> steps;
  for (Operation *user : alloc->getUsers())
    steps.push_back(alloc->getBlock()->findAncestorOpInBlock(*user));
  llvm::sort(steps, std::mem_fn(&Operation::isBeforeInBlock));
  steps.erase(llvm::find_if_not(
                  steps, [&](Operation *op) { return isCopyOf(op, buffer); }),
              steps.end());
  return steps;
}

/// The variables in its own attributes, in the order of their numbers.
ExprList variablesNamedBy(Operation *op) {
  ExprList variables;
  auto add = [&](const Expr &expr) {
    if (expr.hasVariables())
      expr.walk([&](const Expr &part) {
        if (part.kind() == ExprKind::Variable)
          variables.push_back(part);
      });
  };
  op->getAttrDictionary().walk(
      [&](kernel::ExprAttr single) { add(single.getValue()); },
      [&](kernel::ExprListAttr list) { llvm::for_each(list.getValue(), add); });
  if (auto fetch = dyn_cast<FetchOp>(op))
    add(variable(fetch.getVariable()));
  llvm::sort(variables, Expr::before);
  return variables;
}

/// Visits in order the ops that may set a variable, and some others.
void forEachStep(ProgramOp program, function_ref<void(Operation *)> visit) {
  program.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa<MapOp, ReduceOp, ScanOp, ReadOp, WriteOp, ViewOp>(op))
      return WalkResult::skip();
    visit(op);
    return WalkResult::advance();
  });
}

} // namespace

ScalarKind kindOf(Type scalar, bool isUnsigned) {
  using enum ScalarKind;
  bool isFloat = isa<FloatType>(scalar);
  switch (scalar.getIntOrFloatBitWidth()) {
  case 1:
    return Bool;
  case 8:
    return isUnsigned ? UInt8 : Int8;
  case 16:
    if (isFloat)
      return scalar.isF16() ? Float16 : BFloat16;
    return isUnsigned ? UInt16 : Int16;
  case 32:
    return isFloat ? Float32 : isUnsigned ? UInt32 : Int32;
  default:
    return isFloat ? Float64 : isUnsigned ? UInt64 : Int64;
  }
}

bool isLikely(ProgramOp program, ShapeEnvironment &env, const Expr &condition) {
  return optionsOf(program).isOnlyVariant
             ? ShapeEnvironment(env).guardEstimate(condition)
             : env.guardEstimate(condition);
}

void forwardBuffer(Value buffer) {
  if (!addressOf(buffer).is(0))
    return;
  // Other programs that run emitted code look for results in allocations.
  bool mayBeResult =
      buffer.getDefiningOp<AllocOp>() ||
      !optionsOf(buffer.getDefiningOp()->getParentOfType<ProgramOp>())
           .isOnlyVariant;
  for (AllocOp alloc : destinationsOf(buffer)) {
    if (alloc->getBlock() != buffer.getParentBlock() || alloc.getZeroed() ||
        alloc.getBytes() != spanOf(buffer) ||
        (!mayBeResult &&
         llvm::any_of(alloc->getUsers(), llvm::IsaPred<ResultOp>)))
      continue;
    SmallVector<Operation *> copies = initialCopies(alloc, buffer);
    if (copies.empty())
      continue;
    for (Operation *copy : copies)
      copy->erase();
    alloc.replaceAllUsesWith(buffer);
    alloc.erase();
    return;
  }
}

unsigned unusedVariable(ProgramOp program, const ShapeEnvironment &env) {
  int64_t count = 0;
  auto pass = [&](const Expr &used) {
    count = std::max(count, used.immediate(0) + 1);
  };
  forEachStep(program, [&](Operation *op) {
    llvm::for_each(variablesNamedBy(op), pass);
  });
  for (const ShapeEnvironment::Range &range : env.state().ranges)
    pass(range.variable);
  return count;
}

void renumberVariables(ProgramOp program, ShapeEnvironment &env) {
  std::unordered_map<Expr, Expr> numbers;
  auto renumber = [&](const Expr &expr) {
    return expr.rewrite([&](const Expr &part) -> std::optional<Expr> {
      if (part.kind() == ExprKind::Variable)
        return numbers.try_emplace(part, variable(std::ssize(numbers)))
            .first->second;
      return part.hasVariables() ? std::nullopt : std::optional(part);
    });
  };
  forEachStep(program, [&](Operation *op) {
    llvm::for_each(variablesNamedBy(op), renumber);
    if (auto fetch = dyn_cast<FetchOp>(op))
      fetch.setVariable(renumber(variable(fetch.getVariable())).immediate(0));
  });

  MLIRContext *context = program.getContext();
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](kernel::ExprAttr single) {
    return kernel::ExprAttr::get(context, renumber(single.getValue()));
  });
  auto renumberAll = [&](ExprList exprs) {
    llvm::transform(exprs, exprs.begin(), renumber);
    return exprs;
  };
  replacer.addReplacement([&](kernel::ExprListAttr list) {
    return kernel::ExprListAttr::get(context,
                                     renumberAll(list.getValue().vec()));
  });
  replacer.addReplacement([&](kernel::LayoutAttr layout) {
    const auto &[shape, offset] = layout.getValue();
    return kernel::LayoutAttr::get(context,
                                   {renumberAll(shape), renumber(offset)});
  });
  replacer.recursivelyReplaceElementsIn(program, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);

  // The front end also leaves the variables of code that it tried and dropped.
  ShapeEnvironment::State state = env.state();
  std::erase_if(state.estimates, [&](const auto &estimate) {
    return !numbers.contains(estimate.first);
  });
  std::erase_if(state.ranges, [&](const ShapeEnvironment::Range &range) {
    return !numbers.contains(range.variable);
  });
  for (auto &[named, estimate] : state.estimates)
    named = renumber(named);
  for (auto &[named, least, greatest] : state.ranges)
    for (Expr *expr : {&named, &least, &greatest})
      *expr = renumber(*expr);
  program.setEnvironmentAttr(EnvironmentAttr::get(context, std::move(state)));
  env = loadEnvironment(program);
}

} // namespace arrjit::array
