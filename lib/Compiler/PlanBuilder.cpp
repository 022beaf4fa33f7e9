#include "arrjit/Compiler/PlanBuilder.h"

#include "Nests.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Schedule/Kernels.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

#include <map>

using namespace mlir;
using namespace arrjit::array;

namespace arrjit {
namespace {

constexpr int64_t bytesPerFault = 16;

/// A plan::Message whose values have no numbers yet.
struct Message {
  StringRef kind, text;
  ArrayRef<Expr> details;
  Location location;

  template <typename OpT> static Message of(OpT op) {
    return {op.getKind(), op.getMessage(), op.getDetails(), op.getLoc()};
  }
  bool operator==(const Message &) const = default;
};

/// Counts each buffer once for reading and once for writing, at most.
Expr bytesMovedBy(kernel::GridOp grid) {
  llvm::MapVector<std::pair<Value, unsigned>, Expr> traffic;
  for (const kernel::Access &access : kernel::accessesIn(grid)) {
    Expr &bytes = traffic[{access.buffer, access.writes()}];
    bytes = bytes + executionsOf(access.op) * access.bytes() * access.count;
  }
  Expr total = 0;
  for (auto &[key, bytes] : traffic)
    total = total + min(bytes, spanOf(key.first));
  return total;
}

std::vector<SourceLocation> linesOf(Operation *root) {
  std::map<std::pair<StringRef, unsigned>, Location> lines;
  root->walk([&](Operation *op) {
    if (auto place = op->getLoc()->findInstanceOf<FileLineColLoc>())
      lines.emplace(std::pair(place.getFilename().strref(), place.getLine()),
                    place);
  });
  std::vector<SourceLocation> sorted;
  sorted.reserve(lines.size());
  for (auto &[line, location] : lines)
    sorted.push_back(kernel::sourceLocation(location));
  return sorted;
}

bool isForeseenCheck(Operation *op) {
  auto check = dyn_cast<CheckOp>(op);
  return check && isa<ProgramOp>(op->getParentOp()) &&
         !check.getCondition().hasVariables() &&
         llvm::none_of(check.getDetails(), std::mem_fn(&Expr::hasVariables));
}

/// Whether nothing has been put in the buffer when the kernel starts.
bool isFresh(Value buffer, kernel::GridOp grid) {
  Block *block = grid->getBlock();
  return buffer.getDefiningOp<AllocOp>() && buffer.getParentBlock() == block &&
         llvm::none_of(buffer.getUsers(), [&](Operation *user) {
           return block->findAncestorOpInBlock(*user)->isBeforeInBlock(grid);
         });
}

ModuleOp hostModuleIn(ModuleOp kernels) {
  if (!kernels.lookupSymbol(hostModuleName))
    kernels.push_back(ModuleOp::create(kernels.getLoc(), hostModuleName));
  return kernels.lookupSymbol<ModuleOp>(hostModuleName);
}

class PlanBuilder {
public:
  PlanBuilder(ProgramOp program, ShapeEnvironment &env,
              const TargetInfo &target)
      : program(program), env(env) {
    plan.entry = program.getEntry();
    plan.target = target;
  }

  plan::Plan build(ModuleOp kernels);

private:
  void storeFaults();
  void lower(Block &block, ModuleOp kernels);
  void prepareNest(WhileOp loop, ModuleOp kernels);
  void findLastUses(Block &block);
  void addSteps(Block &block);
  void addStep(Operation *op);
  void addLaunch(Operation *op, const std::string &schedule,
                 const Expr &bytesMoved);
  void addHostCall(kernel::GridOp grid, plan::Launch launch);
  void addNest(const Nest &nest);
  void addLoop(WhileOp loop);
  void addBranch(IfOp branch);
  void addAssignment(AssignOp assign);
  /// Gives the step's number, for land().
  size_t addJump(const Expr &unless);
  void land(size_t jump);
  void addFaultCheck();

  plan::ValueId valueOf(const Expr &expr);
  plan::ValueId add(ExprKind op, std::array<int64_t, 3> inputs);
  std::vector<plan::ValueId> valuesOf(ArrayRef<Expr> exprs);
  plan::BufferId bufferOf(Value buffer);
  plan::Message messageOf(const Message &message);

  ProgramOp program;
  ShapeEnvironment &env;
  plan::Plan plan;
  std::unordered_map<Expr, plan::ValueId> values;
  DenseMap<Value, plan::BufferId> buffers;
  DenseMap<Operation *, KernelCall> calls;
  DenseMap<Operation *, SmallVector<Value>> lastUses;
  std::map<Operation *, Nest> nests;
  unsigned symbols = 0;

  std::vector<Message> faults;
  Value faultBuffer;
  /// For each op, the values that change in the messages of the faults under
  /// it.
  DenseMap<Operation *, ExprList> faultDetails;
  bool mayHaveFaulted = false;
};

/// Turns each fault into stores to the plan's table of faults.
void PlanBuilder::storeFaults() {
  SmallVector<kernel::FaultOp> ops;
  program.walk([&](kernel::FaultOp fault) { ops.push_back(fault); });
  if (ops.empty())
    return;
  // A load that was chosen for a tile must not come to follow a store.
  program.walk([](kernel::GridOp grid) {
    if (scheduleOf(grid).skeleton == Skeleton::Tiled)
      for (kernel::LoadOp load : transposedLoads(grid))
        load->moveBefore(&grid.getBody()->front());
  });
  OpBuilder builder = OpBuilder::atBlockBegin(program.getBody());
  auto table =
      AllocOp::create(builder, program.getLoc(), Expr(), /*zeroed=*/true, "");
  faultBuffer = table;
  for (kernel::FaultOp fault : ops) {
    int64_t number = llvm::find(faults, Message::of(fault)) - faults.begin();
    if (static_cast<size_t>(number) == faults.size())
      faults.push_back(Message::of(fault));
    for (const Expr &detail : fault.getDetails())
      for (Operation *op = fault; detail.hasVariables() && op;
           op = op->getParentOp())
        faultDetails[op].push_back(detail);
    builder.setInsertionPoint(fault);
    Location loc = fault.getLoc();
    Value flag = arith::ConstantIntOp::create(builder, loc, 1, 64);
    kernel::StoreOp::create(builder, loc, flag, table, bytesPerFault * number,
                            {});
    kernel::StoreOp::create(builder, loc, fault.getValue(), table,
                            bytesPerFault * number + 8, {});
    fault.erase();
  }
  table.setBytes(bytesPerFault * static_cast<int64_t>(faults.size()));
}

plan::ValueId PlanBuilder::add(ExprKind op, std::array<int64_t, 3> inputs) {
  plan.values.push_back({op, inputs});
  return plan.values.size() - 1;
}

plan::ValueId PlanBuilder::valueOf(const Expr &expr) {
  if (auto found = values.find(expr); found != values.end())
    return found->second;
  if (!expr.isHost())
    throw Error(ErrorKind::Internal, "the host cannot compute " + expr.str());
  std::vector<plan::ValueId> ids =
      valuesOf({expr.operands().data(), expr.operands().size()});
  plan::ValueId id = 0;
  if (ids.empty()) {
    id = add(expr.kind(), {expr.immediate(0), expr.immediate(1)});
  } else if (exprKindInfo(expr.kind()).operands == 2) {
    id = ids.front();
    for (plan::ValueId next : llvm::drop_begin(ids))
      id = add(expr.kind(), {id, next});
  } else {
    ids.resize(3);
    id = add(expr.kind(), {ids[0], ids[1], ids[2]});
  }
  return values[expr] = id;
}

std::vector<plan::ValueId> PlanBuilder::valuesOf(ArrayRef<Expr> exprs) {
  std::vector<plan::ValueId> ids;
  for (const Expr &expr : exprs)
    ids.push_back(valueOf(expr));
  return ids;
}

plan::BufferId PlanBuilder::bufferOf(Value buffer) {
  auto [entry, isNew] = buffers.try_emplace(buffer, plan.buffers.size());
  if (!isNew)
    return entry->second;
  plan::Buffer &added = plan.buffers.emplace_back();
  for (Value holder : holdersOf(buffer))
    added.written |= llvm::any_of(
        holder.getUsers(), llvm::IsaPred<kernel::StoreOp, kernel::UpdateOp>);
  if (auto argument = buffer.getDefiningOp<ArgumentOp>()) {
    added.argument = static_cast<int32_t>(argument.getNumber());
  } else if (auto alloc = buffer.getDefiningOp<AllocOp>();
             alloc &&
             llvm::none_of(buffer.getUsers(), llvm::IsaPred<ResultOp>)) {
    added.reason = alloc.getReason();
    added.location = kernel::sourceLocation(buffer.getLoc());
  }
  return entry->second;
}

plan::Message PlanBuilder::messageOf(const Message &message) {
  return {parseErrorKind(message.kind).value_or(ErrorKind::Internal),
          message.text.str(), valuesOf(message.details),
          kernel::sourceLocation(message.location)};
}

void PlanBuilder::addLaunch(Operation *op, const std::string &schedule,
                            const Expr &bytesMoved) {
  const KernelCall &call = calls.at(op);
  plan::Launch launch{static_cast<uint32_t>(plan.kernels.size()),
                      {},
                      valueOf(call.units),
                      valueOf(call.grain)};
  for (const KernelCall::Parameter &parameter : call.parameters) {
    launch.parameters.push_back(
        {parameter.kind, parameter.buffer ? bufferOf(parameter.buffer)
                                          : valueOf(parameter.value)});
    mayHaveFaulted |= parameter.buffer && parameter.buffer == faultBuffer;
  }
  if (kernel::runsOnHost(op))
    return addHostCall(cast<kernel::GridOp>(op), std::move(launch));
  plan.kernels.push_back({call.symbol, call.groupSize, schedule, linesOf(op),
                          valueOf(bytesMoved)});
  plan.steps.emplace_back(std::move(launch));
}

void PlanBuilder::addHostCall(kernel::GridOp grid, plan::Launch launch) {
  launch.kernel = plan.host.kernels.size();
  plan::HostCall step{std::move(launch)};
  Expr copied = 0;
  auto copy = [&](Value buffer, std::vector<plan::BufferId> &list) {
    if (llvm::is_contained(list, bufferOf(buffer)))
      return;
    list.push_back(bufferOf(buffer));
    copied = copied + spanOf(buffer);
  };
  for (const kernel::Access &access : kernel::accessesIn(grid)) {
    if (!isFresh(access.buffer, grid))
      copy(access.buffer, step.inputs);
    if (access.writes())
      copy(access.buffer, step.outputs);
  }
  llvm::SetVector<StringRef> names;
  for (kernel::CallOp call : kernel::callsIn(grid))
    if (call.getHost())
      names.insert(call.getFunction());
  plan.host.kernels.push_back({calls.at(grid).symbol, 0,
                               llvm::join(names, ", "), linesOf(grid),
                               valueOf(copied)});
  plan.steps.emplace_back(std::move(step));
}

void PlanBuilder::addFaultCheck() {
  if (!std::exchange(mayHaveFaulted, false))
    return;
  plan::CheckFaults check{bufferOf(faultBuffer)};
  for (const Message &fault : faults)
    check.faults.push_back(messageOf(fault));
  plan.steps.emplace_back(std::move(check));
}

size_t PlanBuilder::addJump(const Expr &unless) {
  plan.steps.emplace_back(plan::Jump{valueOf(unless)});
  return plan.steps.size() - 1;
}

void PlanBuilder::land(size_t jump) {
  std::get<plan::Jump>(plan.steps[jump]).to = plan.steps.size();
}

void PlanBuilder::addAssignment(AssignOp assign) {
  plan::Assign step{.values = valuesOf(assign.getValues())};
  for (const Expr &variable : assign.getVariables())
    step.variables.push_back(variable.immediate(0));
  for (auto [reference, source] :
       llvm::zip(assign.getReferences(), assign.getSources())) {
    step.references.push_back(bufferOf(reference));
    step.sources.push_back(bufferOf(source));
  }
  plan.steps.emplace_back(std::move(step));
}

void PlanBuilder::addLoop(WhileOp loop) {
  // A later pass may meet the fault of an earlier one.
  mayHaveFaulted |=
      faultBuffer && llvm::any_of(faultBuffer.getUsers(), [&](Operation *user) {
        return loop->isAncestor(user);
      });
  bool atTest = mayHaveFaulted;
  size_t test = addJump(loop.getCondition());
  addSteps(*loop.getBody());
  std::get<plan::Jump>(plan.steps[addJump(0)]).to = test;
  land(test);
  mayHaveFaulted = atTest;
  if (plan.target.isGPU() &&
      llvm::any_of(loop.getOps<kernel::GridOp>(),
                   [](auto grid) { return grid.getIndices().empty(); }) &&
      loop->getParentOfType<WhileOp>())
    plan.remarks.push_back({"each pass of this inner loop launches a kernel "
                            "for a single element, which is slow on a GPU",
                            kernel::sourceLocation(loop.getLoc())});
}

void PlanBuilder::addBranch(IfOp branch) {
  bool before = mayHaveFaulted;
  size_t test = addJump(branch.getCondition());
  addSteps(branch.getThenRegion().front());
  size_t skip = addJump(0);
  land(test);
  bool afterThen = std::exchange(mayHaveFaulted, before);
  addSteps(branch.getElseRegion().front());
  land(skip);
  mayHaveFaulted |= afterThen;
}

void PlanBuilder::addNest(const Nest &nest) {
  // What a loop moves is not known beforehand, and a variable says so.
  Expr failed = Expr::leaf(ExprKind::Variable, countVariables(program));
  addLaunch(nest.loop, "native loop", failed);
  if (plan.target.isGPU())
    plan.remarks.push_back(
        {"this loop runs on one thread, which is slow on a GPU",
         kernel::sourceLocation(nest.loop->getLoc())});
  auto fetch = [&](const Expr &variable, size_t slot) {
    plan.steps.emplace_back(plan::Fetch{
        static_cast<uint32_t>(variable.immediate(0)), bufferOf(nest.state),
        valueOf(8 * static_cast<int64_t>(slot))});
  };
  for (auto [slot, variable] : llvm::enumerate(nest.reported))
    fetch(variable, 1 + slot);
  if (nest.state)
    addFaultCheck();
  if (!nest.checks.empty())
    fetch(failed, 0);
  for (auto [number, check] : llvm::enumerate(nest.checks))
    plan.steps.emplace_back(
        plan::Check{valueOf(ne(failed, 1 + static_cast<int64_t>(number))),
                    messageOf(Message::of(check))});
}

void PlanBuilder::addSteps(Block &block) {
  findLastUses(block);
  // An error that the host can foresee leaves every output untouched.
  for (bool foreseen : {true, false})
    for (Operation &op : block)
      if (isForeseenCheck(&op) == foreseen)
        addStep(&op);
}

void PlanBuilder::addStep(Operation *op) {
  if (auto grid = dyn_cast<kernel::GridOp>(op)) {
    addLaunch(grid, scheduleOf(grid).str(), bytesMovedBy(grid));
    // The next pass would change what the message says.
    if (faultDetails.contains(grid) && grid->getParentOfType<WhileOp>())
      addFaultCheck();
  } else if (auto nest = nests.find(op); nest != nests.end()) {
    addNest(nest->second);
  } else if (auto loop = dyn_cast<WhileOp>(op)) {
    addLoop(loop);
  } else if (auto branch = dyn_cast<IfOp>(op)) {
    addBranch(branch);
  } else if (auto assign = dyn_cast<AssignOp>(op)) {
    addAssignment(assign);
  } else if (auto alloc = dyn_cast<AllocOp>(op)) {
    plan.steps.emplace_back(plan::Allocate{
        bufferOf(alloc), valueOf(alloc.getBytes()), alloc.getZeroed()});
  } else if (auto check = dyn_cast<CheckOp>(op)) {
    plan.steps.emplace_back(plan::Check{valueOf(check.getCondition()),
                                        messageOf(Message::of(check))});
  } else if (auto fetch = dyn_cast<FetchOp>(op)) {
    addFaultCheck();
    plan.steps.emplace_back(
        plan::Fetch{fetch.getVariable(), bufferOf(fetch.getBuffer()),
                    valueOf(fetch.getOffset()), fetch.getBytes()});
  } else if (auto result = dyn_cast<ResultOp>(op)) {
    plan.results.push_back(
        {plan::Result::Kind::Array, DType::parse(result.getDtype()),
         bufferOf(result.getBuffer()), valueOf(result.getOffset()),
         valuesOf(result.getShape()), valuesOf(result.getStrides())});
  } else if (auto scalar = dyn_cast<HostResultOp>(op)) {
    plan.results.push_back({.kind = plan::Result::Kind::Scalar,
                            .dtype = DType::parse(scalar.getDtype()),
                            .words = valuesOf(scalar.getWords())});
  }
  for (Value buffer : lastUses.lookup(op))
    plan.steps.emplace_back(plan::Release{bufferOf(buffer)});
}

void PlanBuilder::findLastUses(Block &block) {
  for (Operation &op : block) {
    if (!isa<AllocOp, ReferenceOp>(op) || op.getResult(0) == faultBuffer ||
        llvm::any_of(op.getUsers(), llvm::IsaPred<ResultOp>))
      continue;
    // Only a nest's state has no users, and it stands just before the nest.
    Operation *last =
        op.use_empty() && op.getNextNode() ? op.getNextNode() : &op;
    for (Operation *user : op.getUsers())
      if (Operation *step = block.findAncestorOpInBlock(*user);
          last->isBeforeInBlock(step))
        last = step;
    lastUses[last].push_back(op.getResult(0));
  }
}

void PlanBuilder::prepareNest(WhileOp loop, ModuleOp kernels) {
  Nest nest{loop, "kernel" + std::to_string(symbols++), calls, faultBuffer,
            faultDetails.lookup(loop)};
  describeNest(nest, program);
  OpBuilder builder(loop);
  if (!nest.checks.empty() || !nest.reported.empty())
    nest.state = AllocOp::create(builder, loop.getLoc(),
                                 Expr(8 * (1 + std::ssize(nest.reported))),
                                 /*zeroed=*/true, "");
  KernelCall call = lowerNest(nest, kernels, env, plan.target);
  calls.try_emplace(loop, std::move(call));
  nests.emplace(loop, std::move(nest));
}

void PlanBuilder::lower(Block &block, ModuleOp kernels) {
  for (Operation &op : block) {
    if (auto grid = dyn_cast<kernel::GridOp>(op)) {
      bool onHost = kernel::runsOnHost(grid);
      calls.try_emplace(grid,
                        lowerKernel(grid, "kernel" + std::to_string(symbols++),
                                    onHost ? hostModuleIn(kernels) : kernels,
                                    env, onHost ? TargetInfo{} : plan.target));
    } else if (isa<WhileOp, IfOp>(op)) {
      for (Region &region : op.getRegions())
        lower(region.front(), kernels);
      if (auto loop = dyn_cast<WhileOp>(op); loop && loop.getNative())
        prepareNest(loop, kernels);
    }
  }
}

plan::Plan PlanBuilder::build(ModuleOp kernels) {
  storeFaults();
  lower(*program.getBody(), kernels);
  plan.guards = valuesOf(env.guards());
  addSteps(*program.getBody());
  addFaultCheck();
  return std::move(plan);
}

} // namespace

plan::Plan buildPlan(ProgramOp program, ModuleOp kernels, ShapeEnvironment &env,
                     const TargetInfo &target) {
  return PlanBuilder(program, env, target).build(kernels);
}

} // namespace arrjit
