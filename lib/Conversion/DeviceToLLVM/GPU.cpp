// Thread ids, barriers, shuffles and matrix instructions: all that differs
// between the GPU formats.

#include "Patterns.h"
#include "arrjit/Dialect/Array/IR/ProgramState.h"
#include "arrjit/Dialect/Device/IR/Barriers.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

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

/// Only PTX has these. LLVM's intrinsics would have the halves unpacked and
/// packed again, so this is assembly.
void lower(device::MatrixMultiplyOp op, device::MatrixMultiplyOp::Adaptor x,
           const Rewrite &r) {
  StringRef factor = llvm::StringSwitch<StringRef>(op.getDtype())
                         .Case("float16", "f16")
                         .Case("bfloat16", "bf16")
                         .Case("float32", "tf32")
                         .Default("f64");
  ArrayRef<int32_t> shape = op.getShape();
  std::string text = llvm::formatv(
      "mma.sync.aligned.m{0}n{1}k{2}.row.col.{3}.{4}.{4}.{3} ", shape[0],
      shape[1], shape[2], factor == "f64" ? "f64" : "f32", factor);
  SmallVector<std::string> constraints, fragments;
  auto addFragment = [&](ValueRange registers, StringRef prefix) {
    SmallVector<std::string> names;
    for (Type type : registers.getTypes()) {
      names.push_back("$" + std::to_string(constraints.size()));
      constraints.push_back(prefix.str() + (type.isF64()   ? "d"
                                            : type.isF32() ? "f"
                                                           : "r"));
    }
    fragments.push_back("{" + llvm::join(names, ", ") + "}");
  };
  addFragment(x.getSums(), "=");
  for (ValueRange registers : {x.getLeft(), x.getRight(), x.getSums()})
    addFragment(registers, "");
  Value all = r.create<LLVM::InlineAsmOp>(
                   LLVM::LLVMStructType::getLiteral(
                       op.getContext(), llvm::to_vector(op.getResultTypes())),
                   x.getOperands(), text + llvm::join(fragments, ", ") + ";",
                   llvm::join(constraints, ","), /*has_side_effects=*/true,
                   /*is_align_stack=*/false, LLVM::TailCallKind::None,
                   LLVM::AsmDialectAttr(), ArrayAttr())
                  .getRes();
  SmallVector<Value> sums;
  for (int64_t k = 0; k < op.getNumResults(); ++k)
    sums.push_back(r.create<LLVM::ExtractValueOp>(all, ArrayRef<int64_t>{k}));
  r.rewriter.replaceOp(op, sums);
}

} // namespace

void addGPUPatterns(RewritePatternSet &patterns,
                    const LLVMTypeConverter &types) {
  addRule<gpu::ThreadIdOp>(patterns, types, lower);
  addRule<gpu::BlockIdOp>(patterns, types, lower);
  addRule<gpu::GridDimOp>(patterns, types, lower);
  addRule<gpu::BarrierOp>(patterns, types, lower);
  addRule<gpu::ShuffleOp>(patterns, types, lower);
  addRule<device::MatrixMultiplyOp>(patterns, types, lower);
}

} // namespace arrjit::lowering
