#include "Common/OutlinedLoop.h"
#include "Strategies.h"
#include "arrjit/Codegen/Passes.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

#include <map>

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::codegen {

#define GEN_PASS_DEF_EMITKERNELS
#include "arrjit/Codegen/Passes.h.inc"

namespace {

/// Counts each buffer once for reading and once for writing, at most.
Expr bytesMovedBy(kernel::GridOp grid) {
  llvm::MapVector<std::pair<Value, unsigned>, Expr> traffic;
  for (const kernel::Access &access : kernel::accessesIn(grid)) {
    Expr &bytes = traffic[{access.buffer, access.writes()}];
    bytes =
        bytes + kernel::executionsOf(access.op) * access.bytes() * access.count;
  }
  Expr total = 0;
  for (auto &[key, bytes] : traffic)
    total = total + min(bytes, spanOf(key.first));
  return total;
}

/// One place on each line that the ops under `root` came from, in order.
Location linesOf(Operation *root) {
  std::map<std::pair<StringRef, unsigned>, Location> lines;
  root->walk([&](Operation *op) {
    if (auto place = op->getLoc()->findInstanceOf<FileLineColLoc>())
      lines.emplace(std::pair(place.getFilename().strref(), place.getLine()),
                    place);
  });
  return FusedLoc::get(root->getContext(),
                       llvm::to_vector(llvm::make_second_range(lines)));
}

/// A host call is known by the functions that it is for.
std::string summaryOf(kernel::GridOp grid) {
  llvm::SetVector<StringRef> names;
  for (kernel::CallOp call : kernel::callsIn(grid))
    if (call.getHost())
      names.insert(call.getFunction());
  return names.empty() ? kernel::scheduleOf(grid).str()
                       : llvm::join(names, ", ");
}

/// Adds a launch just before `op`, which it stands for. It also writes `state`.
void addLaunch(Operation *op, const KernelCall &call, std::string summary,
               const Expr &bytesMoved, Value state = nullptr) {
  Launch launch{.units = call.work.units,
                .grain = call.work.grain,
                .groupSize = call.groupSize,
                .summary = std::move(summary),
                .bytesMoved = bytesMoved};
  llvm::SmallDenseSet<Value> written;
  for (const kernel::Access &access : kernel::accessesIn(op))
    if (access.writes())
      written.insert(access.buffer);
  written.insert_range(kernel::recordsIn(op));
  llvm::MapVector<Value, unsigned> buffers;
  for (const auto &[kind, buffer, value] : call.parameters) {
    unsigned number =
        buffer ? buffers.try_emplace(buffer, buffers.size()).first->second : 0;
    launch.parameters.push_back({kind, number, value});
  }
  for (auto [buffer, number] : buffers)
    if (buffer == state || written.contains(buffer))
      launch.written.push_back(number);
  auto symbol = SymbolRefAttr::get(
      SymbolTable::getSymbolName(call.function->getParentOp()),
      SymbolRefAttr::get(call.function));
  OpBuilder at(op);
  LaunchOp::create(at, linesOf(op), symbol, llvm::to_vector(buffers.keys()),
                   LaunchAttr::get(op->getContext(), std::move(launch)));
}

class KernelEmitter {
public:
  explicit KernelEmitter(ProgramOp program)
      : program(program), faults(kernel::firstFaultCheck(program)) {
    ExprList variables = kernel::variablesSetIn(program);
    failedCheck =
        Expr::leaf(ExprKind::Variable,
                   variables.empty() ? 0 : variables.back().immediate(0) + 1);
  }

  void run();

private:
  void visit(Block &block);
  KernelCall emit(kernel::GridOp grid, bool isEntry);
  void emit(WhileOp loop);
  void readState(const OutlinedLoop &outlined);
  Operation *moduleFor(const TargetInfo &target);
  std::string nextSymbol() { return "kernel" + std::to_string(symbols++); }

  ProgramOp program;
  CheckFaultsOp faults;
  /// A variable of its own, for the check that ended an outlined loop.
  Expr failedCheck;
  OwningOpRef<Operation *> modules[2];
  unsigned symbols = 0;
  /// They stay until the end, since an outlined loop looks at what follows it.
  SmallVector<Operation *> replaced;
};

Operation *KernelEmitter::moduleFor(const TargetInfo &target) {
  OwningOpRef<Operation *> &module = modules[target.isGPU()];
  OpBuilder detached(program.getContext());
  if (!module && target.isGPU())
    module = mlir::gpu::GPUModuleOp::create(detached, program.getLoc(),
                                            deviceModuleName)
                 .getOperation();
  else if (!module)
    module = ModuleOp::create(program.getLoc(), hostModuleName).getOperation();
  return module.get();
}

KernelCall KernelEmitter::emit(kernel::GridOp grid, bool isEntry) {
  KernelFunction function(grid,
                          makeFunction(moduleFor(targetOf(grid)), grid.getLoc(),
                                       nextSymbol(), isEntry));
  return function.finish(strategyOf(grid).emit(function));
}

/// The variables come first, since the message of a fault may have them. A
/// check comes last, since one that follows a fault may fail only because of
/// that.
void KernelEmitter::readState(const OutlinedLoop &outlined) {
  WhileOp loop = outlined.interface.loop;
  OpBuilder at(loop);
  auto fetch = [&](const Expr &variable, size_t slot) {
    FetchOp::create(at, loop.getLoc(), outlined.state,
                    Expr(8 * static_cast<int64_t>(slot)), 8,
                    variable.immediate(0));
  };
  for (auto [slot, variable] : llvm::enumerate(outlined.interface.reported))
    fetch(variable, 1 + slot);
  if (auto check = dyn_cast_if_present<CheckFaultsOp>(loop->getNextNode()))
    at.setInsertionPointAfter(check);
  if (!outlined.interface.checks.empty())
    fetch(failedCheck, 0);
  for (auto [number, check] : llvm::enumerate(outlined.interface.checks))
    cast<CheckOp>(at.clone(*check))
        .setCondition(ne(failedCheck, 1 + static_cast<int64_t>(number)));
}

void KernelEmitter::emit(WhileOp loop) {
  OutlinedLoop outlined{kernel::LoopInterface(loop, faults)};
  loop.walk([&](kernel::GridOp grid) {
    outlined.calls.try_emplace(grid, emit(grid, /*isEntry=*/false));
  });
  const ExprList &reported = outlined.interface.reported;
  OpBuilder at(loop);
  if (!outlined.interface.checks.empty() || !reported.empty())
    outlined.state =
        AllocOp::create(at, loop.getLoc(), Expr(8 * (1 + std::ssize(reported))),
                        /*zeroed=*/true, "");
  KernelCall call =
      emitOutlinedLoop(outlined, moduleFor(targetOf(program)), nextSymbol());
  // `explain` takes any count of bytes that has a variable to depend on the
  // data.
  addLaunch(loop, call, "native loop", failedCheck, outlined.state);
  readState(outlined);
}

void KernelEmitter::visit(Block &block) {
  for (Operation &op : block) {
    if (auto grid = dyn_cast<kernel::GridOp>(op)) {
      addLaunch(grid, emit(grid, /*isEntry=*/true), summaryOf(grid),
                bytesMovedBy(grid));
      replaced.push_back(grid);
    } else if (auto loop = dyn_cast<WhileOp>(op); loop && loop.getOutlined()) {
      emit(loop);
      replaced.push_back(loop);
    } else if (isa<WhileOp, IfOp>(op)) {
      for (Region &region : op.getRegions())
        visit(region.front());
    }
  }
}

void KernelEmitter::run() {
  visit(*program.getBody());
  for (Operation *op : replaced)
    op->erase();
  for (OwningOpRef<Operation *> &module : modules)
    if (module)
      program.getBody()->push_back(module.release());
}

struct EmitKernels : impl::EmitKernelsBase<EmitKernels> {
  void run(ProgramOp program, ShapeEnvironment &) override {
    KernelEmitter(program).run();
  }
};

} // namespace
} // namespace arrjit::codegen
