#include "CPU/OutlinedLoop.h"
#include "GPU/OutlinedLoop.h"
#include "Strategies.h"
#include "arrjit/Codegen/Passes.h"

using namespace mlir;

namespace arrjit::codegen {

#define GEN_PASS_DEF_CONFIGURE
#include "arrjit/Codegen/Passes.h.inc"

namespace {

struct Configure : impl::ConfigureBase<Configure> {
  void run(array::ProgramOp program, ShapeEnvironment &env) override {
    program.walk([&](Operation *op) {
      if (auto grid = dyn_cast<kernel::GridOp>(op)) {
        Configurator configurator(grid, env);
        strategyOf(grid).configure(configurator);
      } else if (auto loop = dyn_cast<array::WhileOp>(op);
                 loop && loop.getOutlined()) {
        kernel::targetAt(loop).isGPU() ? gpu::configureLoop(loop, env)
                                       : cpu::configureLoop(loop, env);
      }
    });
  }
};

} // namespace
} // namespace arrjit::codegen
