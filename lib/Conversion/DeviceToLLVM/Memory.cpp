// Addresses, loads, stores and atomics.

#include "Patterns.h"

using namespace mlir;

namespace arrjit::lowering {
namespace {

using device::AccessKind;

constexpr auto relaxed = LLVM::AtomicOrdering::monotonic;

/// With a vector of offsets, a vector of addresses.
Value offsetBy(const Rewrite &r, Value pointer, Value bytes) {
  Type type = pointer.getType();
  if (auto lanes = dyn_cast<VectorType>(bytes.getType()))
    type = lanes.clone(type);
  return r.create<LLVM::GEPOp>(type, r.rewriter.getI8Type(), pointer,
                               ValueRange(bytes));
}

Type storageOf(device::ArrayType array) {
  return LLVM::LLVMArrayType::get(array.getElementType(), array.getSize());
}

void lower(device::StackOp op, device::StackOp::Adaptor, const Rewrite &r) {
  auto array = dyn_cast<device::ArrayType>(op.getElement());
  r.replace<LLVM::AllocaOp>(r.resultType(),
                            array ? storageOf(array) : op.getElement(),
                            r.integer(op.getCount(), 64), op.getAlignment());
}

void lower(device::LocalOp op, device::LocalOp::Adaptor, const Rewrite &r) {
  Block &module = SymbolTable::getNearestSymbolTable(op)->getRegion(0).front();
  OpBuilder at = OpBuilder::atBlockBegin(&module);
  // PTX declares a dynamic array as an external one with no size.
  Type type = op.getDynamic()
                  ? LLVM::LLVMArrayType::get(op.getType().getElementType(), 0)
                  : storageOf(op.getType());
  auto global = LLVM::GlobalOp::create(
      at, op.getLoc(), type, /*isConstant=*/false,
      op.getDynamic() ? LLVM::Linkage::External : LLVM::Linkage::Internal,
      "local" +
          std::to_string(llvm::range_size(module.getOps<LLVM::GlobalOp>())),
      Attribute(), /*alignment=*/op.getDynamic() ? 1024 : 16,
      static_cast<unsigned>(device::Space::Local));
  r.replace<LLVM::AddressOfOp>(global);
}

void lower(device::ElementOp op, device::ElementOp::Adaptor x,
           const Rewrite &r) {
  r.replace<LLVM::GEPOp>(r.resultType(), storageOf(op.getArray().getType()),
                         x.getArray(),
                         ArrayRef<LLVM::GEPArg>{0, x.getPosition()});
}

void lower(device::OffsetOp op, device::OffsetOp::Adaptor x, const Rewrite &r) {
  r.rewriter.replaceOp(op, offsetBy(r, x.getPointer(), x.getBytes()));
}

void lower(device::AddressOp, device::AddressOp::Adaptor x, const Rewrite &r) {
  r.replace<LLVM::PtrToIntOp>(r.resultType(), x.getPointer());
}

void lower(device::LoadOp op, device::LoadOp::Adaptor x, const Rewrite &r) {
  AccessKind kind = op.getKind();
  r.replace<LLVM::LoadOp>(
      r.resultType(), x.getPointer(), op.getAlignment(),
      kind == AccessKind::Volatile, kind == AccessKind::NonTemporal,
      kind == AccessKind::Invariant, /*isInvariantGroup=*/false,
      kind == AccessKind::Ordered ? LLVM::AtomicOrdering::acquire
                                  : LLVM::AtomicOrdering::not_atomic);
}

void lower(device::StoreOp op, device::StoreOp::Adaptor x, const Rewrite &r) {
  AccessKind kind = op.getKind();
  r.replace<LLVM::StoreOp>(
      x.getValue(), x.getPointer(), op.getAlignment(),
      kind == AccessKind::Volatile, kind == AccessKind::NonTemporal,
      /*isInvariantGroup=*/false,
      kind == AccessKind::Ordered ? LLVM::AtomicOrdering::release
                                  : LLVM::AtomicOrdering::not_atomic);
}

void lower(device::MaskedLoadOp, device::MaskedLoadOp::Adaptor x,
           const Rewrite &r) {
  r.replace<LLVM::MaskedLoadOp>(r.resultType(), x.getPointer(), x.getMask(),
                                x.getRest(), /*alignment=*/1);
}

void lower(device::MaskedStoreOp, device::MaskedStoreOp::Adaptor x,
           const Rewrite &r) {
  r.replace<LLVM::MaskedStoreOp>(x.getValue(), x.getPointer(), x.getMask(),
                                 /*alignment=*/1);
}

void lower(device::GatherOp, device::GatherOp::Adaptor x, const Rewrite &r) {
  Value rest = x.getRest();
  r.replace<LLVM::masked_gather>(
      r.resultType(), offsetBy(r, x.getPointer(), x.getOffsets()), x.getMask(),
      ValueRange(rest), /*alignment=*/1);
}

void lower(device::ScatterOp, device::ScatterOp::Adaptor x, const Rewrite &r) {
  r.replace<LLVM::masked_scatter>(x.getValue(),
                                  offsetBy(r, x.getPointer(), x.getOffsets()),
                                  x.getMask(), /*alignment=*/1);
}

void lower(device::CopyOp, device::CopyOp::Adaptor x, const Rewrite &r) {
  r.replace<LLVM::MemcpyOp>(x.getTo(), x.getFrom(), x.getBytes(),
                            /*isVolatile=*/false);
}

void lower(device::PrefetchOp, device::PrefetchOp::Adaptor x,
           const Rewrite &r) {
  r.replace<LLVM::Prefetch>(x.getPointer(), /*rw=*/0, /*hint=*/2, /*cache=*/1);
}

void lower(device::AtomicOp op, device::AtomicOp::Adaptor x, const Rewrite &r) {
  using enum LLVM::AtomicBinOp;
  LLVM::AtomicBinOp sum = isa<FloatType>(op.getType()) ? fadd : add;
  r.replace<LLVM::AtomicRMWOp>(op.getKind() == device::AtomicKind::Add ? sum
                                                                       : umax,
                               x.getPointer(), x.getValue(), relaxed);
}

void lower(device::CompareExchangeOp, device::CompareExchangeOp::Adaptor x,
           const Rewrite &r) {
  Value outcome = r.create<LLVM::AtomicCmpXchgOp>(
      x.getPointer(), x.getExpected(), x.getDesired(), relaxed, relaxed);
  r.replace<LLVM::ExtractValueOp>(outcome, ArrayRef<int64_t>{0});
}

void lower(device::FenceOp, device::FenceOp::Adaptor, const Rewrite &r) {
  r.replace<LLVM::FenceOp>(LLVM::AtomicOrdering::seq_cst, StringRef());
}

} // namespace

void addMemoryPatterns(RewritePatternSet &patterns,
                       const LLVMTypeConverter &types) {
  addRule<device::StackOp>(patterns, types, lower);
  addRule<device::LocalOp>(patterns, types, lower);
  addRule<device::ElementOp>(patterns, types, lower);
  addRule<device::OffsetOp>(patterns, types, lower);
  addRule<device::AddressOp>(patterns, types, lower);
  addRule<device::LoadOp>(patterns, types, lower);
  addRule<device::StoreOp>(patterns, types, lower);
  addRule<device::MaskedLoadOp>(patterns, types, lower);
  addRule<device::MaskedStoreOp>(patterns, types, lower);
  addRule<device::GatherOp>(patterns, types, lower);
  addRule<device::ScatterOp>(patterns, types, lower);
  addRule<device::CopyOp>(patterns, types, lower);
  addRule<device::PrefetchOp>(patterns, types, lower);
  addRule<device::AtomicOp>(patterns, types, lower);
  addRule<device::CompareExchangeOp>(patterns, types, lower);
  addRule<device::FenceOp>(patterns, types, lower);
}

} // namespace arrjit::lowering
