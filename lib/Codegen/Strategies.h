// Finds the strategies of a target.

#ifndef ARRJIT_LIB_CODEGEN_STRATEGIES_H
#define ARRJIT_LIB_CODEGEN_STRATEGIES_H

#include "CPU/Strategies.h"
#include "GPU/Strategies.h"

namespace arrjit::codegen {

inline const StrategyTable &strategiesOf(const TargetInfo &target) {
  return target.isGPU() ? gpu::strategies : cpu::strategies;
}

/// The one that a kernel's schedule names.
inline const Strategy &strategyOf(kernel::GridOp grid) {
  const StrategyTable &table = strategiesOf(array::targetOf(grid));
  for (auto list :
       {table.restricted, table.beforeSplitting, table.afterSplitting})
    for (const Strategy *strategy : list)
      if (strategy->skeleton == kernel::scheduleOf(grid).skeleton)
        return *strategy;
  throw Error(ErrorKind::Value, "this target has no such skeleton",
              kernel::sourceLocation(grid.getLoc()));
}

} // namespace arrjit::codegen

#endif // ARRJIT_LIB_CODEGEN_STRATEGIES_H
