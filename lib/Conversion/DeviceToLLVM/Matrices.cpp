// Matrix instructions and asynchronous copies, which only PTX has.

#include "Patterns.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace arrjit::lowering {
namespace {

void replaceByIntrinsic(const Rewrite &r, const Twine &name,
                        ValueRange arguments) {
  r.replace<LLVM::CallIntrinsicOp>(r.rewriter.getStringAttr(name), arguments);
}

/// Only the widest copies can bypass the L1 cache.
void lower(device::AsyncCopyOp op, device::AsyncCopyOp::Adaptor x,
           const Rewrite &r) {
  replaceByIntrinsic(r,
                     Twine("llvm.nvvm.cp.async.") +
                         (op.getBytes() == 16 ? "cg" : "ca") +
                         ".shared.global." + Twine(op.getBytes()) + ".s",
                     x.getOperands());
}

void lower(device::CommitCopiesOp, device::CommitCopiesOp::Adaptor,
           const Rewrite &r) {
  replaceByIntrinsic(r, "llvm.nvvm.cp.async.commit.group", {});
}

void lower(device::WaitForCopiesOp op, device::WaitForCopiesOp::Adaptor,
           const Rewrite &r) {
  replaceByIntrinsic(r, "llvm.nvvm.cp.async.wait.group",
                     r.integer(op.getPending(), 32));
}

Type structOfResults(Operation *op) {
  return LLVM::LLVMStructType::getLiteral(
      op->getContext(), llvm::to_vector(op->getResultTypes()));
}

void replaceByFields(const Rewrite &r, Value all) {
  SmallVector<Value> fields;
  for (int64_t k = 0; k < r.op->getNumResults(); ++k)
    fields.push_back(r.create<LLVM::ExtractValueOp>(all, ArrayRef<int64_t>{k}));
  r.rewriter.replaceOp(r.op, fields);
}

void lower(device::MatrixLoadOp op, device::MatrixLoadOp::Adaptor x,
           const Rewrite &r) {
  StringAttr name = r.rewriter.getStringAttr(
      "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x" + Twine(op.getNumResults()) +
      (op.getTransposed() ? ".trans.b16" : ".b16"));
  replaceByFields(r, r.create<LLVM::CallIntrinsicOp>(structOfResults(op), name,
                                                     x.getOperands())
                         .getResult(0));
}

/// Builds PTX assembly, whose outputs must be added before its inputs.
class Assembly {
public:
  explicit Assembly(const Rewrite &r) : r(r) {}

  /// These give the names of the registers.
  std::string results() {
    SmallVector<std::string> names;
    for (Type type : r.op->getResultTypes())
      names.push_back(add("=" + constraintFor(type)));
    return llvm::join(names, ", ");
  }
  std::string inputs(ValueRange values) {
    SmallVector<std::string> names;
    for (Type type : values.getTypes())
      names.push_back(add(constraintFor(type)));
    llvm::append_range(operands, values);
    return llvm::join(names, ", ");
  }
  /// Results that take the registers of `values`.
  std::string updated(ValueRange values) {
    std::string names = results();
    for (size_t k = 0; k < values.size(); ++k)
      add(std::to_string(k));
    llvm::append_range(operands, values);
    return names;
  }

  void replaceOp(const std::string &text, bool usesMemory) {
    if (usesMemory)
      add("~{memory}");
    bool hasResults = r.op->getNumResults() > 0;
    auto assembly = r.create<LLVM::InlineAsmOp>(
        hasResults ? structOfResults(r.op) : nullptr, operands, text,
        llvm::join(constraints, ","), /*has_side_effects=*/true,
        /*is_align_stack=*/false, LLVM::TailCallKind::None,
        LLVM::AsmDialectAttr(), ArrayAttr());
    replaceByFields(r, hasResults ? assembly.getRes() : nullptr);
  }

private:
  static std::string constraintFor(Type type) {
    if (isa<FloatType>(type))
      return type.isF64() ? "d" : "f";
    return type.isInteger(64) ? "l" : "r";
  }
  std::string add(std::string constraint) {
    constraints.push_back(std::move(constraint));
    return "$" + std::to_string(constraints.size() - 1);
  }

  const Rewrite &r;
  SmallVector<std::string> constraints;
  SmallVector<Value> operands;
};

StringRef factorType(StringRef dtype) {
  return llvm::StringSwitch<StringRef>(dtype)
      .Case("float16", "f16")
      .Case("bfloat16", "bf16")
      .Case("float32", "tf32")
      .Default("f64");
}

/// LLVM's intrinsics would have the halves unpacked and packed again.
void lower(device::MatrixMultiplyOp op, device::MatrixMultiplyOp::Adaptor x,
           const Rewrite &r) {
  StringRef factor = factorType(op.getDtype());
  ArrayRef<int32_t> shape = op.getShape();
  Assembly assembly(r);
  std::string text = llvm::formatv(
      "mma.sync.aligned.m{0}n{1}k{2}.row.col.{3}.{4}.{4}.{3} ", shape[0],
      shape[1], shape[2], factor == "f64" ? "f64" : "f32", factor);
  text += "{" + assembly.results() + "}";
  for (ValueRange registers : {x.getLeft(), x.getRight(), x.getSums()})
    text += ", {" + assembly.inputs(registers) + "}";
  assembly.replaceOp(text + ";", /*usesMemory=*/false);
}

/// PTX's matrix descriptor for 16 steps of a matrix, from `step` on. Its sizes
/// are in units of 16 bytes.
Value describeMatrix(const Rewrite &r, Value start, bool isTransposed,
                     int64_t step) {
  constexpr int64_t line = 128 / 16, swizzles128Bytes = int64_t{1} << 62;
  constexpr int64_t panel = 64 * line, eightLines = 8 * line;
  Value address = r.create<LLVM::PtrToIntOp>(r.rewriter.getI32Type(), start);
  Value low = r.create<LLVM::AddOp>(
      r.create<LLVM::LShrOp>(
          r.create<LLVM::AndOp>(address, r.integer(0x3ffff, 32)),
          r.integer(4, 32)),
      r.integer((isTransposed ? step * line : step / 8) + (panel << 16), 32));
  return r.create<LLVM::OrOp>(
      r.create<LLVM::ZExtOp>(r.rewriter.getI64Type(), low),
      r.integer(eightLines << 32 | swizzles128Bytes, 64));
}

/// LLVM has no intrinsic for it.
void lower(device::StartProductOp op, device::StartProductOp::Adaptor x,
           const Rewrite &r) {
  Assembly assembly(r);
  std::string sums = "{" + assembly.updated(x.getSums()) + "}",
              text = "wgmma.fence.sync.aligned;\n";
  bool left = op.getTransposedLeft(), right = op.getTransposedRight();
  for (int64_t step = 0; step < 64; step += 16)
    text += llvm::formatv(
        "\twgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1} {2}, {3}, 1, 1, "
        "1, {4}, {5};\n",
        2 * x.getSums().size(), factorType(op.getDtype()), sums,
        assembly.inputs({describeMatrix(r, x.getLeft(), left, step),
                         describeMatrix(r, x.getRight(), right, step)}),
        int{left}, int{right});
  assembly.replaceOp(text + "\twgmma.commit_group.sync.aligned;",
                     /*usesMemory=*/true);
}

void lower(device::WaitForProductsOp op, device::WaitForProductsOp::Adaptor x,
           const Rewrite &r) {
  Assembly assembly(r);
  assembly.updated(x.getSums());
  assembly.replaceOp("wgmma.wait_group.sync.aligned " +
                         std::to_string(op.getPending()) + ";",
                     /*usesMemory=*/true);
}

void lower(device::ProductFenceOp, device::ProductFenceOp::Adaptor,
           const Rewrite &r) {
  Assembly(r).replaceOp("fence.proxy.async.shared::cta;", /*usesMemory=*/true);
}

} // namespace

void addMatrixPatterns(RewritePatternSet &patterns,
                       const LLVMTypeConverter &types) {
  addRule<device::AsyncCopyOp>(patterns, types, lower);
  addRule<device::CommitCopiesOp>(patterns, types, lower);
  addRule<device::WaitForCopiesOp>(patterns, types, lower);
  addRule<device::MatrixLoadOp>(patterns, types, lower);
  addRule<device::StartProductOp>(patterns, types, lower);
  addRule<device::WaitForProductsOp>(patterns, types, lower);
  addRule<device::ProductFenceOp>(patterns, types, lower);
  addRule<device::MatrixMultiplyOp>(patterns, types, lower);
}

} // namespace arrjit::lowering
