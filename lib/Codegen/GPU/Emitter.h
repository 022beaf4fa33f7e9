// What the emitters of a GPU's strategies share.

#ifndef ARRJIT_LIB_CODEGEN_GPU_EMITTER_H
#define ARRJIT_LIB_CODEGEN_GPU_EMITTER_H

#include "Common/Reductions.h"
#include "GPU/Memory.h"
#include "GPU/Strategies.h"

namespace arrjit::codegen::gpu {

/// Chooses the width of the indices, and finds the alignment of each access. A
/// thread's lanes are neighbours along `gridLane`, if there is one.
void configureAccesses(Configurator &c, const std::optional<Expr> &gridLane);
/// The same where they are not.
void configureScalars(Configurator &c);
/// Finds the alignment of an access whose `width` lanes run along `lane`.
void configureVector(Configurator &c, const kernel::Access &access,
                     const Expr &lane, unsigned width);

class Emitter {
protected:
  explicit Emitter(KernelFunction &function)
      : function(function), builder(function.builder), grid(function.grid),
        space(kernel::Space::of(grid)), schedule(function.schedule),
        groupSize(schedule.groupSize), memory(function),
        vectorizer(function, memory),
        // A lone thread may be launched beside others.
        thread(groupSize == 1 ? builder.zero(builder.getI32Type())
                              : builder.threadId()),
        group(function.unit()) {}

  /// Writes the grid's body, with a version for points away from any border.
  void emitPoints(const LaneContext &context);
  Value isOutside(const LaneContext &context);
  void emitInterior(LaneContext context);
  LaneContext unflatten(Value flat, const kernel::Space &over) {
    return function.atPoint(LaneContext{widthOf(flat)}, over, flat);
  }
  Value toIndex(Value value) {
    return builder.resize(value, function.indexType(), /*isSigned=*/false);
  }

  KernelFunction &function;
  VectorBuilder &builder;
  kernel::GridOp grid;
  kernel::Space space;
  const Schedule &schedule;
  unsigned groupSize;
  GPUMemory memory;
  Vectorizer vectorizer;
  /// An i32, and an index.
  Value thread, group;

private:
  ExprList borders = kernel::bordersIn(grid, space.indices);
};

} // namespace arrjit::codegen::gpu

#endif // ARRJIT_LIB_CODEGEN_GPU_EMITTER_H
