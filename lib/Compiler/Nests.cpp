#include "Nests.h"

#include "arrjit/Schedule/Kernels.h"

#include <limits>

using namespace mlir;
using namespace arrjit::array;

namespace arrjit {
namespace {

/// Above this many accesses, a kernel hides the host's step that launches it.
constexpr int64_t smallKernel = 1 << 14;
/// Allocations that leave a loop no longer share memory by their lifetimes.
constexpr int64_t mostHoistedBytes = int64_t{64} << 20;
/// A CPU nest keeps so many allocations, of this size, on its stack.
constexpr int64_t mostOnStack = 256;
constexpr int64_t largestOnStack = 64;

/// Visits what a step or an op of a kernel computes.
void forEachValue(Operation *op, function_ref<void(const Expr &)> visit) {
  if (auto assign = dyn_cast<AssignOp>(op)) {
    llvm::for_each(assign.getValues(), visit);
    return;
  }
  for (StringAttr name : op->getName().getAttributeNames()) {
    Attribute attribute = op->getAttr(name);
    if (auto single = dyn_cast_if_present<kernel::ExprAttr>(attribute))
      visit(single.getValue());
    else if (auto list = dyn_cast_if_present<kernel::ExprListAttr>(attribute))
      llvm::for_each(list.getValue(), visit);
  }
}

ExprList variablesSetIn(Operation *root) {
  ExprList variables;
  root->walk([&](Operation *op) {
    if (auto fetch = dyn_cast<FetchOp>(op))
      variables.push_back(Expr::leaf(ExprKind::Variable, fetch.getVariable()));
    else if (auto assign = dyn_cast<AssignOp>(op))
      llvm::append_range(variables, assign.getVariables());
  });
  llvm::sort(variables, Expr::before);
  variables.erase(llvm::unique(variables), variables.end());
  return variables;
}

/// Variables are numbered as the program is written, so those from outside a
/// loop that its steps use are nearly all below its own.
unsigned firstOf(const ExprList &variables) {
  return variables.empty() ? std::numeric_limits<unsigned>::max()
                           : variables.front().immediate(0);
}

class NestChooser {
public:
  NestChooser(ShapeEnvironment &env, const TargetInfo &target)
      : env(env), target(target) {}

  void visit(Block &block);

private:
  bool isSmall(kernel::GridOp grid);
  bool suitsNest(WhileOp loop);
  bool fitsDevice(WhileOp loop, unsigned firstVariable);
  bool hoistAllocations(WhileOp loop, unsigned firstVariable);

  ShapeEnvironment &env;
  const TargetInfo &target;
};

bool NestChooser::isSmall(kernel::GridOp grid) {
  if (target.isGPU())
    return grid.getIndices().empty() && !kernel::runsOnHost(grid) &&
           scheduleOf(grid).skeleton != Skeleton::Row;
  Expr most = 0;
  for (const kernel::Access &access : kernel::accessesIn(grid))
    most = max(most, executionsOf(access.op));
  return !most.isHost() || env.guardEstimate(lt(most, smallKernel));
}

/// A CPU nest can hand large kernels to the threads. A GPU's has one thread,
/// and gains nothing unless it has kernels.
bool NestChooser::suitsNest(WhileOp loop) {
  int small = 0, large = 0;
  WalkResult walk = loop->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto grid = dyn_cast<kernel::GridOp>(op)) {
      ++(isSmall(grid) ? small : large);
      return WalkResult::skip();
    }
    auto assign = dyn_cast<AssignOp>(op);
    auto alloc = dyn_cast<AllocOp>(op);
    bool isKnown = isa<WhileOp, IfOp, FetchOp, CheckOp>(op) ||
                   (assign && assign.getReferences().empty()) ||
                   (alloc && !alloc.getZeroed());
    return isKnown ? WalkResult::advance() : WalkResult::interrupt();
  });
  if (walk.wasInterrupted())
    return false;
  return target.isGPU() ? small > 0 && large == 0 : small > 0 || large == 0;
}

bool NestChooser::fitsDevice(WhileOp loop, unsigned firstVariable) {
  if (!target.isGPU())
    return true;
  bool fits = true;
  std::unordered_set<Expr> parts;
  DenseSet<Value> buffers;
  loop->walk([&](Operation *op) {
    if (std::optional<kernel::Access> access = kernel::Access::of(op))
      buffers.insert(access->buffer);
    forEachValue(op, [&](const Expr &expr) {
      expr.walk([&](const Expr &part) {
        if (part.hasVariablesFrom(firstVariable))
          fits &= canComputeInNest(part.kind(), target);
        if (!part.constant())
          parts.insert(part);
      });
    });
  });
  return fits &&
         16 * buffers.size() + 8 * parts.size() <= target.maxParameterBytes;
}

bool NestChooser::hoistAllocations(WhileOp loop, unsigned firstVariable) {
  SmallVector<std::pair<AllocOp, Expr>> hoisted;
  Expr total = 0;
  int64_t onStack = 0;
  WalkResult walk = loop.walk([&](AllocOp alloc) {
    std::optional<Expr> bytes = alloc.getBytes();
    if (!target.isGPU() && le(*bytes, largestOnStack).is(1) &&
        bytes->constant() && ++onStack <= mostOnStack)
      return WalkResult::advance();
    if (bytes->hasVariablesFrom(firstVariable))
      bytes = env.upperBound(*bytes, firstVariable);
    if (!bytes)
      return WalkResult::interrupt();
    hoisted.emplace_back(alloc, max(*bytes, 0));
    total = total + min(hoisted.back().second, 2 * mostHoistedBytes);
    return WalkResult::advance();
  });
  if (walk.wasInterrupted() || !env.guardEstimate(le(total, mostHoistedBytes)))
    return false;
  for (auto &[alloc, bytes] : hoisted) {
    alloc.setBytes(bytes);
    alloc->moveBefore(loop);
  }
  return true;
}

void NestChooser::visit(Block &block) {
  for (Operation &op : block) {
    if (auto loop = dyn_cast<WhileOp>(op); loop && suitsNest(loop)) {
      unsigned first = firstOf(variablesSetIn(loop));
      loop.setNative(fitsDevice(loop, first) && hoistAllocations(loop, first));
      if (loop.getNative())
        continue;
    }
    if (isa<WhileOp, IfOp>(op))
      for (Region &region : op.getRegions())
        visit(region.front());
  }
}

} // namespace

void chooseNests(ProgramOp program, ShapeEnvironment &env,
                 const TargetInfo &target) {
  NestChooser(env, target).visit(*program.getBody());
}

void describeNest(Nest &nest, ProgramOp program) {
  WhileOp loop = nest.loop;
  nest.variables = variablesSetIn(loop);
  nest.firstVariable = firstOf(nest.variables);
  Block &body = *loop.getBody();
  if (auto next = body.empty() ? nullptr : dyn_cast<AssignOp>(body.back()))
    nest.carried = next.getVariables().vec();

  auto addTo = [&](ExprList &list, const ExprList &among, const Expr &expr) {
    if (expr.hasVariablesFrom(nest.firstVariable))
      for (const Expr &variable : among)
        if (!llvm::is_contained(list, variable) && expr.uses(variable))
          list.push_back(variable);
  };
  program->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op == loop)
      return WalkResult::skip();
    forEachValue(op, [&](const Expr &expr) {
      addTo(nest.exported, nest.carried, expr);
    });
    return WalkResult::advance();
  });
  nest.reported = nest.exported;
  for (const Expr &detail : nest.faultDetails)
    addTo(nest.reported, nest.variables, detail);
  loop.walk([&](CheckOp check) {
    nest.checks.push_back(check);
    for (const Expr &detail : check.getDetails())
      addTo(nest.reported, nest.variables, detail);
  });
}

unsigned countVariables(ProgramOp program) {
  ExprList variables = variablesSetIn(program);
  return variables.empty() ? 0 : variables.back().immediate(0) + 1;
}

} // namespace arrjit
