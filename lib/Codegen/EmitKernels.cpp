#include "CPU/OutlinedLoop.h"
#include "GPU/OutlinedLoop.h"
#include "Strategies.h"
#include "arrjit/Codegen/Passes.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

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

std::string summaryOf(WhileOp loop) {
  std::string summary = loop.getParallel()        ? "parallel loop"
                        : loop.getGroupSize() > 1 ? "resident loop"
                                                  : "native loop";
  return loop.getGroupSize() > 1
             ? summary + " block=" + std::to_string(loop.getGroupSize())
             : summary;
}

/// Adds a launch that stands for `op`.
void addLaunch(OpBuilder &at, Operation *op, const KernelCall &call,
               std::string summary, const Expr &bytesMoved,
               const DenseSet<Value> &written) {
  Launch launch{.units = call.work.units,
                .grain = call.work.grain,
                .groupSize = call.groupSize,
                .summary = std::move(summary),
                .bytesMoved = bytesMoved};
  llvm::MapVector<Value, unsigned> buffers;
  for (const auto &[kind, buffer, value] : call.parameters) {
    unsigned number =
        buffer ? buffers.try_emplace(buffer, buffers.size()).first->second : 0;
    launch.parameters.push_back({kind, number, value});
  }
  for (auto [buffer, number] : buffers)
    if (written.contains(buffer))
      launch.written.push_back(number);
  auto symbol = SymbolRefAttr::get(
      SymbolTable::getSymbolName(call.function->getParentOp()),
      SymbolRefAttr::get(call.function));
  LaunchOp::create(at, linesOf(op), symbol, llvm::to_vector(buffers.keys()),
                   LaunchAttr::get(op->getContext(), std::move(launch)));
}

class KernelEmitter {
public:
  explicit KernelEmitter(ProgramOp program)
      : program(program), nextVariable(kernel::firstUnsetVariable(program)) {}

  void run();

private:
  void visit(Block &block);
  KernelCall emit(kernel::GridOp grid, bool isEntry);
  void replace(kernel::GridOp grid);
  void replace(WhileOp loop);
  Operation *moduleFor(const TargetInfo &target);
  std::string nextSymbol() { return "kernel" + std::to_string(symbols++); }

  ProgramOp program;
  unsigned nextVariable;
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

void KernelEmitter::replace(kernel::GridOp grid) {
  DenseSet<Value> written;
  for (auto [buffer, writes] : kernel::buffersOf(grid))
    if (writes)
      written.insert(buffer);
  OpBuilder at(grid);
  addLaunch(at, grid, emit(grid, /*isEntry=*/true), summaryOf(grid),
            bytesMovedBy(grid), written);
  replaced.push_back(grid);
}

void KernelEmitter::replace(WhileOp loop) {
  const TargetInfo &target = kernel::targetAt(loop);
  LoopNest nest(loop, nextVariable);
  // A function comes after those that it calls.
  loop.walk([&](Operation *op) {
    if (auto grid = dyn_cast<kernel::GridOp>(op))
      nest.calls.try_emplace(op, emit(grid, /*isEntry=*/false));
    else if (auto own = dyn_cast<WhileOp>(op); own && own.getOutlined())
      nest.calls.try_emplace(
          op, target.isGPU()
                  ? gpu::emitLoop(nest, moduleFor(target), nextSymbol())
                  : cpu::emitLoop(nest, own, moduleFor(target), nextSymbol()));
  });
  addHostSteps(nest, [&](OpBuilder &at) {
    // `explain` takes any count of bytes that has a variable to depend on the
    // data.
    addLaunch(at, loop, nest.calls.at(loop), summaryOf(loop),
              nest.newVariable(), nest.written());
  });
  replaced.push_back(loop);
}

void KernelEmitter::visit(Block &block) {
  for (Operation &op : block) {
    if (auto grid = dyn_cast<kernel::GridOp>(op)) {
      replace(grid);
    } else if (auto loop = dyn_cast<WhileOp>(op); loop && loop.getOutlined()) {
      replace(loop);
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
