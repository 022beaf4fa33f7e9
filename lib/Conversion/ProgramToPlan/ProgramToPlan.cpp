#include "arrjit/Conversion/ProgramToPlan/ProgramToPlan.h"

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Array/IR/ProgramState.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit {
namespace {

std::vector<SourceLocation> linesOf(LaunchOp launch) {
  std::vector<SourceLocation> lines;
  launch->getLoc()->walk([&](Location part) {
    if (isa<FileLineColLoc>(part))
      lines.push_back(kernel::sourceLocation(part));
    return WalkResult::advance();
  });
  return lines;
}

bool writes(Operation *op, Value buffer) {
  if (isa<LibraryCallOp>(op))
    return true;
  auto launch = dyn_cast<LaunchOp>(op);
  return launch && llvm::any_of(launch.getLaunch().getValue().written,
                                [&](unsigned number) {
                                  return launch.getBuffers()[number] == buffer;
                                });
}

/// Whether nothing has been put in the buffer when the kernel starts.
bool isFresh(Value buffer, LaunchOp launch) {
  Block *block = launch->getBlock();
  return buffer.getDefiningOp<AllocOp>() && buffer.getParentBlock() == block &&
         llvm::none_of(buffer.getUsers(), [&](Operation *user) {
           return block->findAncestorOpInBlock(*user)->isBeforeInBlock(launch);
         });
}

class Translator {
public:
  plan::Plan translate(ProgramOp program);

private:
  void add(Block &block);
  void add(LaunchOp op);
  void add(LibraryCallOp call);
  void add(WhileOp loop);
  void add(IfOp branch);
  void add(AssignOp assign);
  void add(AllocOp alloc);
  void add(InitializeOp initialize);
  void add(ReleaseOp release);
  void add(CheckOp check);
  void add(CheckFaultsOp check);
  void add(FetchOp fetch);
  void add(ResultOp result);
  void add(HostResultOp result);
  void addHostCall(LaunchOp op, plan::Launch launch, plan::Kernel kernel);
  /// Gives the step's number, for land().
  size_t addJump(const Expr &unless);
  void land(size_t jump);

  plan::ValueId valueOf(const Expr &expr);
  plan::ValueId addValue(ExprKind op, std::array<int64_t, 3> inputs);
  std::vector<plan::ValueId> valuesOf(ArrayRef<Expr> exprs);
  plan::BufferId bufferOf(Value buffer);
  plan::Message messageOf(const Message &message);

  plan::Plan plan;
  std::unordered_map<Expr, plan::ValueId> values;
  DenseMap<Value, plan::BufferId> buffers;
};

plan::ValueId Translator::addValue(ExprKind op, std::array<int64_t, 3> inputs) {
  plan.values.push_back({op, inputs});
  return plan.values.size() - 1;
}

plan::ValueId Translator::valueOf(const Expr &expr) {
  if (auto found = values.find(expr); found != values.end())
    return found->second;
  if (!expr.isHost())
    throw Error(ErrorKind::Internal, "the host cannot compute " + expr.str());
  std::vector<plan::ValueId> ids =
      valuesOf({expr.operands().data(), expr.operands().size()});
  plan::ValueId id = 0;
  if (ids.empty()) {
    id = addValue(expr.kind(), {expr.immediate(0), expr.immediate(1)});
  } else if (exprKindInfo(expr.kind()).operands == 2) {
    id = ids.front();
    for (plan::ValueId next : llvm::drop_begin(ids))
      id = addValue(expr.kind(), {id, next});
  } else {
    ids.resize(3);
    id = addValue(expr.kind(), {ids[0], ids[1], ids[2]});
  }
  return values[expr] = id;
}

std::vector<plan::ValueId> Translator::valuesOf(ArrayRef<Expr> exprs) {
  std::vector<plan::ValueId> ids;
  for (const Expr &expr : exprs)
    ids.push_back(valueOf(expr));
  return ids;
}

plan::BufferId Translator::bufferOf(Value buffer) {
  auto [entry, isNew] = buffers.try_emplace(buffer, plan.buffers.size());
  if (!isNew)
    return entry->second;
  plan::Buffer &added = plan.buffers.emplace_back();
  for (Value holder : holdersOf(buffer))
    added.written |= llvm::any_of(holder.getUsers(), [&](Operation *user) {
      return writes(user, holder);
    });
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

plan::Message Translator::messageOf(const Message &message) {
  return {parseErrorKind(message.kind).value_or(ErrorKind::Internal),
          message.text, valuesOf(message.details), message.location};
}

void Translator::add(LaunchOp op) {
  const Launch &given = op.getLaunch().getValue();
  plan::Launch launch{static_cast<uint32_t>(plan.kernels.size()),
                      {},
                      valueOf(given.units),
                      valueOf(given.grain)};
  for (const Launch::Parameter &parameter : given.parameters)
    launch.parameters.push_back(
        {parameter.kind, parameter.isBuffer()
                             ? bufferOf(op.getBuffers()[parameter.buffer])
                             : valueOf(parameter.value)});
  plan::Kernel kernel{op.getKernel().getLeafReference().str(), given.groupSize,
                      given.summary, linesOf(op)};
  if (plan.target.isGPU() &&
      op.getKernel().getRootReference() == hostModuleName)
    return addHostCall(op, std::move(launch), std::move(kernel));
  kernel.bytesMoved = valueOf(given.bytesMoved);
  plan.kernels.push_back(std::move(kernel));
  plan.steps.emplace_back(std::move(launch));
}

void Translator::addHostCall(LaunchOp op, plan::Launch launch,
                             plan::Kernel kernel) {
  launch.kernel = plan.host.kernels.size();
  plan::HostCall step{std::move(launch)};
  Expr copied = 0;
  auto copy = [&](Value buffer, std::vector<plan::BufferId> &list) {
    list.push_back(bufferOf(buffer));
    copied = copied + spanOf(buffer);
  };
  for (Value buffer : op.getBuffers()) {
    if (!isFresh(buffer, op))
      copy(buffer, step.inputs);
    if (writes(op, buffer))
      copy(buffer, step.outputs);
  }
  kernel.bytesMoved = valueOf(copied);
  plan.host.kernels.push_back(std::move(kernel));
  plan.steps.emplace_back(std::move(step));
}

void Translator::add(LibraryCallOp call) {
  plan::LibraryCall step{.routine =
                             plan::parseRoutine(call.getRoutine()).value(),
                         .sizes = valuesOf(call.getSizes()),
                         .location = kernel::sourceLocation(call.getLoc())};
  for (Value buffer : call.getBuffers())
    step.buffers.push_back(bufferOf(buffer));
  for (StringRef dtype : call.getDtypes().getAsValueRange<StringAttr>())
    step.dtypes.push_back(DType::parse(dtype));
  plan.steps.emplace_back(std::move(step));
}

size_t Translator::addJump(const Expr &unless) {
  plan.steps.emplace_back(plan::Jump{valueOf(unless)});
  return plan.steps.size() - 1;
}

void Translator::land(size_t jump) {
  std::get<plan::Jump>(plan.steps[jump]).to = plan.steps.size();
}

void Translator::add(AssignOp assign) {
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

void Translator::add(WhileOp loop) {
  size_t test = addJump(loop.getCondition());
  add(*loop.getBody());
  std::get<plan::Jump>(plan.steps[addJump(0)]).to = test;
  land(test);
}

void Translator::add(IfOp branch) {
  size_t test = addJump(branch.getCondition());
  add(branch.getThenRegion().front());
  size_t skip = addJump(0);
  land(test);
  add(branch.getElseRegion().front());
  land(skip);
}

void Translator::add(AllocOp alloc) {
  plan.steps.emplace_back(plan::Allocate{
      bufferOf(alloc), valueOf(alloc.getBytes()), alloc.getZeroed()});
}

void Translator::add(InitializeOp initialize) {
  auto contents =
      std::as_bytes(std::span(std::string_view(initialize.getContents())));
  plan.steps.emplace_back(plan::Initialize{bufferOf(initialize.getBuffer()),
                                           {contents.begin(), contents.end()}});
}

void Translator::add(ReleaseOp release) {
  plan.steps.emplace_back(plan::Release{bufferOf(release.getBuffer())});
}

void Translator::add(CheckOp check) {
  Message message{check.getKind().str(), check.getMessage().str(),
                  check.getDetails().vec(),
                  kernel::sourceLocation(check.getLoc())};
  plan.steps.emplace_back(
      plan::Check{valueOf(check.getCondition()), messageOf(message)});
}

void Translator::add(CheckFaultsOp check) {
  plan::CheckFaults step{bufferOf(check.getTable())};
  for (const Message &fault : check.getFaults().getValue().messages)
    step.faults.push_back(messageOf(fault));
  plan.steps.emplace_back(std::move(step));
}

void Translator::add(FetchOp fetch) {
  plan.steps.emplace_back(
      plan::Fetch{fetch.getVariable(), bufferOf(fetch.getBuffer()),
                  valueOf(fetch.getOffset()), fetch.getBytes()});
}

void Translator::add(ResultOp result) {
  plan.results.push_back(
      {.kind = plan::Result::Kind::Array,
       .dtype = DType::parse(result.getDtype()),
       .buffer = bufferOf(result.getBuffer()),
       .offset = valueOf(result.getOffset()),
       .shape = valuesOf(result.getShape()),
       .strides = valuesOf(result.getStrides()),
       .traits = kernel::valueOrDefault(result.getTraitsAttr())});
}

void Translator::add(HostResultOp result) {
  plan.results.push_back({.kind = plan::Result::Kind::Scalar,
                          .dtype = DType::parse(result.getDtype()),
                          .words = valuesOf(result.getWords())});
}

void Translator::add(Block &block) {
  for (Operation &op : block)
    llvm::TypeSwitch<Operation *>(&op)
        .Case<LaunchOp, LibraryCallOp, WhileOp, IfOp, AssignOp, AllocOp,
              InitializeOp, ReleaseOp, CheckOp, CheckFaultsOp, FetchOp,
              ResultOp, HostResultOp>([&](auto step) { add(step); });
}

plan::Plan Translator::translate(ProgramOp program) {
  plan.entry = program.getEntry();
  plan.target = targetOf(program);
  plan.signature = kernel::valueOrDefault(program.getSignatureAttr());
  if (ArrayAttr names = program.getParametersAttr())
    for (StringRef name : names.getAsValueRange<StringAttr>())
      plan.parameterNames.push_back(name.str());
  plan.returnsTuple = program.getReturnsTuple();
  plan.remarks = kernel::valueOrDefault(program.getRemarksAttr()).remarks;
  plan.guards =
      valuesOf(kernel::valueOrDefault(program.getEnvironmentAttr()).guards);
  add(*program.getBody());
  return std::move(plan);
}

} // namespace

plan::Plan translateToPlan(ProgramOp program) {
  return Translator().translate(program);
}

} // namespace arrjit
