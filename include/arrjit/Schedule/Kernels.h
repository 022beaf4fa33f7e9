// Schedules the kernels of a program, and tells the lowering what was decided.

#ifndef ARRJIT_SCHEDULE_KERNELS_H
#define ARRJIT_SCHEDULE_KERNELS_H

#include "arrjit/Dialect/Array/IR/Array.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"
#include "arrjit/Schedule/Schedule.h"

namespace arrjit {

/// Simplifies each kernel's index spaces, splits those that leave the device
/// idle, and gives each a schedule.
void scheduleKernels(array::ProgramOp program, ShapeEnvironment &env,
                     const TargetInfo &target, const Forced &forced);

Schedule scheduleOf(kernel::GridOp grid);

/// On a loop: lanes run along its last index.
constexpr llvm::StringLiteral lanesAttrName = "lanes";
/// On a loop of one constant extent: it is written out.
constexpr llvm::StringLiteral unrolledAttrName = "unrolled";
/// On a loop: it no longer runs in C order.
constexpr llvm::StringLiteral reorderedAttrName = "reordered";

/// How many bytes an access moves on when `index` grows by one, if that is a
/// constant.
std::optional<int64_t> stepOf(const kernel::Access &access, const Expr &index);

/// Whether lanes this far apart are worth loading or storing as one block.
bool isDenseStep(int64_t step, int64_t bytes);

/// A border that may pass between the lanes and moves their offsets, as that of
/// a `roll` does.
std::optional<Expr> borderOf(const kernel::Access &access, const Expr &lane);
kernel::Access sideOf(kernel::Access access, const Expr &border, bool isInside);

/// Whether borders cut a load's lanes into a few dense pieces, and a masked
/// load of each takes less than a gather.
bool loadsInPieces(const kernel::Access &access, const Expr &lane,
                   const TargetInfo &target);

/// The loads in the grid's own block that a Tiled kernel transposes.
llvm::SmallVector<kernel::LoadOp> transposedLoads(kernel::GridOp grid);

/// The largest power of two up to `most` that divides the address at `offset`.
/// With no sample call, arguments are required to be aligned to `natural`.
int64_t alignmentOf(mlir::Value buffer, const Expr &offset, int64_t natural,
                    int64_t most, ShapeEnvironment &env);

/// The part of an offset that is a constant.
int64_t constantPart(const Expr &offset);

/// What the buffer of a kernel.carry needs for each point of the grid.
int64_t carryBytes(mlir::TypeRange types);

/// How often `op` runs in one launch, at most.
Expr executionsOf(mlir::Operation *op);
/// The same for one point of the grid.
Expr executionsPerPoint(mlir::Operation *op);

} // namespace arrjit

#endif // ARRJIT_SCHEDULE_KERNELS_H
