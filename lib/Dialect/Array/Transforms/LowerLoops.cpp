#include "arrjit/Dialect/Array/Transforms/Passes.h"
#include "arrjit/Dialect/Kernel/IR/Subscripts.h"

using namespace mlir;

namespace arrjit::array {

#define GEN_PASS_DEF_LOWERLOOPS
#include "arrjit/Dialect/Array/Transforms/Passes.h.inc"

namespace {

/// Sets the induction variable, and whatever has an initial value.
void assignInitial(ForOp loop) {
  SmallVector<Expr> variables, values;
  for (auto [variable, value] :
       llvm::zip(loop.getVariables(), loop.getInitialValues()))
    if (value != variable) {
      variables.push_back(variable);
      values.push_back(value);
    }
  variables.push_back(loop.getInduction());
  values.push_back(loop.getLower());
  SmallVector<Value> references, sources;
  for (auto [reference, source] :
       llvm::zip(loop.getReferences(), loop.getInitialBuffers()))
    if (source != reference) {
      references.push_back(reference);
      sources.push_back(source);
    }
  OpBuilder builder(loop);
  AssignOp::create(builder, loop.getLoc(), ArrayRef(variables),
                   ArrayRef(values), references, sources);
}

void assignNext(ForOp loop) {
  NextOp next = loop.getNext();
  SmallVector<Expr> variables(loop.getVariables()), values(next.getValues());
  variables.push_back(loop.getInduction());
  values.push_back(loop.getInduction() + static_cast<int64_t>(loop.getStep()));
  OpBuilder builder(next);
  AssignOp::create(builder, next.getLoc(), ArrayRef(variables),
                   ArrayRef(values), loop.getReferences(), next.getBuffers());
  next.erase();
}

void lower(ForOp loop) {
  assignInitial(loop);
  assignNext(loop);
  OpBuilder builder(loop);
  Expr condition = both(loop.getCondition().value_or(1),
                        lt(loop.getInduction(), loop.getUpper()));
  auto lowered = WhileOp::create(builder, loop.getLoc(), condition);
  lowered.setParallel(loop.getParallel());
  lowered.getBodyRegion().takeBody(loop.getBodyRegion());
  loop.erase();
}

struct LowerLoops : impl::LowerLoopsBase<LowerLoops> {
  void run(ProgramOp program, ShapeEnvironment &) override {
    program.walk([](Operation *op) {
      if (auto loop = dyn_cast<ForOp>(op))
        lower(loop);
      else if (kernel::Subscripts::of(op))
        kernel::Subscripts::removeFrom(op);
    });
  }
};

} // namespace
} // namespace arrjit::array
