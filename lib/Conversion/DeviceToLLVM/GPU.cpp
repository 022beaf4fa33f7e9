// Thread ids, barriers and shuffles, which differ between the GPU formats.

#include "Patterns.h"
#include "arrjit/Dialect/Array/IR/ProgramState.h"
#include "arrjit/Dialect/Device/IR/Barriers.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace arrjit::lowering {
namespace {

/// CLK_LOCAL_MEM_FENCE and CLK_GLOBAL_MEM_FENCE. PTX's barrier has both.
constexpr int64_t localMemoryFence = 1, globalMemoryFence = 2;

bool isPTX(const Rewrite &r) {
  return array::targetOf(r.op->getParentOfType<array::ProgramOp>()).format ==
         CodeFormat::PTX;
}

/// One of OpenCL C's built-ins that take a `uint`.
LLVM::CallOp callBuiltin(const Rewrite &r, StringRef name, Type result,
                         int64_t argument, Effects effects) {
  return call(r, ("_Z" + Twine(name.size()) + name + "j").str(), result,
              r.integer(argument, 32), effects);
}

/// Launches have one dimension.
void lowerCoordinate(const Rewrite &r, StringRef specialRegister,
                     StringRef builtin) {
  if (isPTX(r))
    r.replace<LLVM::CallIntrinsicOp>(
        r.resultType(),
        r.rewriter.getStringAttr("llvm.nvvm.read.ptx.sreg." + specialRegister +
                                 ".x"),
        ValueRange());
  else
    r.replace<LLVM::TruncOp>(
        r.resultType(),
        callBuiltin(r, builtin, r.rewriter.getI64Type(), 0, Effects::None)
            .getResult());
}

void lower(gpu::ThreadIdOp, gpu::ThreadIdOp::Adaptor, const Rewrite &r) {
  lowerCoordinate(r, "tid", "get_local_id");
}

void lower(gpu::BlockIdOp, gpu::BlockIdOp::Adaptor, const Rewrite &r) {
  lowerCoordinate(r, "ctaid", "get_group_id");
}

void lower(gpu::GridDimOp, gpu::GridDimOp::Adaptor, const Rewrite &r) {
  lowerCoordinate(r, "nctaid", "get_num_groups");
}

void lower(gpu::BarrierOp op, gpu::BarrierOp::Adaptor, const Rewrite &r) {
  if (isPTX(r)) {
    Value barrier = r.integer(0, 32);
    r.replace<LLVM::CallIntrinsicOp>(
        r.rewriter.getStringAttr("llvm.nvvm.barrier.cta.sync.aligned.all"),
        ValueRange(barrier));
    return;
  }
  int64_t fences =
      localMemoryFence |
      (op->hasAttr(device::globalBarrierName) ? globalMemoryFence : 0);
  LLVM::CallOp barrier =
      callBuiltin(r, "barrier", nullptr, fences, Effects::Any);
  SymbolTable::lookupNearestSymbolFrom<LLVM::LLVMFuncOp>(
      barrier, barrier.getCalleeAttr())
      .setConvergent(true);
  r.rewriter.replaceOp(op, barrier);
}

/// Only PTX has shuffles, and the whole of its warp takes part.
void lower(gpu::ShuffleOp op, gpu::ShuffleOp::Adaptor x, const Rewrite &r) {
  Value wholeWarp = r.integer(-1, 32), lastLane = r.integer(31, 32);
  auto shuffle = r.create<LLVM::CallIntrinsicOp>(
      x.getValue().getType(),
      r.rewriter.getStringAttr("llvm.nvvm.shfl.sync.idx.i32"),
      ValueRange{wholeWarp, x.getValue(), x.getOffset(), lastLane});
  r.rewriter.replaceOp(op, {shuffle.getResult(0), r.integer(1, 1)});
}

} // namespace

void addGPUPatterns(RewritePatternSet &patterns,
                    const LLVMTypeConverter &types) {
  addRule<gpu::ThreadIdOp>(patterns, types, lower);
  addRule<gpu::BlockIdOp>(patterns, types, lower);
  addRule<gpu::GridDimOp>(patterns, types, lower);
  addRule<gpu::BarrierOp>(patterns, types, lower);
  addRule<gpu::ShuffleOp>(patterns, types, lower);
}

} // namespace arrjit::lowering
