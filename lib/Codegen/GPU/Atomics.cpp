// Updates, and their privatization in local memory.

#include "GPU/Memory.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {
namespace {

/// The start of an updated array that a group keeps sums for. Eight groups fit.
constexpr int64_t binBytes = 16 << 10;

/// Whether a combiner is just `old < new ? new : old`, without signs.
bool isUnsignedMaximum(Region &combiner) {
  Block &block = combiner.front();
  Value old = block.getArgument(0), operand = block.getArgument(1);
  auto choice =
      block.getTerminator()->getOperand(0).getDefiningOp<arith::SelectOp>();
  auto less =
      choice ? choice.getCondition().getDefiningOp<arith::CmpIOp>() : nullptr;
  return less && less.getPredicate() == arith::CmpIPredicate::ult &&
         less.getLhs() == old && less.getRhs() == operand &&
         choice.getTrueValue() == operand && choice.getFalseValue() == old;
}

} // namespace

/// With 32-bit atomics. The sum is right once all have ended.
void GPUMemory::addInHalves(Value address, Value operand) {
  Type half = builder.getI32Type();
  Value low = builder.resize(operand, half);
  Value sum = builder.add(builder.atomicAdd(address, low), low);
  Value carry = builder.compare(arith::CmpIPredicate::ult, sum, low);
  Value high =
      builder.add(builder.resize(builder.shiftRight(operand, 32), half),
                  builder.resize(carry, half));
  builder.when(builder.negate(builder.equal(high, 0)), [&] {
    builder.atomicAdd(builder.offsetBy(address, builder.integer(4, half)),
                      high);
  });
}

/// Replaces the word that holds the element, until no other thread got between.
void GPUMemory::swapUntilDone(const Access &access, Value offset,
                              Combine combine) {
  Type word = builder.getIntegerType(std::max<int64_t>(32, 8 * access.bytes()));
  Type bits = builder.getIntegerType(8 * access.bytes());
  Value within = builder.zero(offset.getType());
  if (access.bytes() < 4)
    within = builder.bitAnd(
        builder.add(offset, function.index(array::addressOf(access.buffer))),
        3);
  Value address = builder.offsetBy(function.pointerTo(access.buffer),
                                   builder.sub(offset, within));
  Value shift = builder.resize(builder.mul(within, 8), word);

  auto trySwap = [&](ValueRange expected) {
    Value old = builder.resize(builder.shiftRight(expected[0], shift), bits);
    Value updated = encode(
        combine(decode(builder.bitcast(old, storedType(access)), access)),
        access);
    Value change = builder.resize(
        builder.bitXor(old, builder.bitcast(updated, bits)), word, false);
    Value found = device::CompareExchangeOp::create(
        builder, word, address, expected[0],
        builder.bitXor(expected[0], builder.shiftLeft(change, shift)));
    return Values{builder.compare(arith::CmpIPredicate::ne, found, expected[0]),
                  found};
  };
  builder.loopWhile(builder.load(word, address, bytesOf(word)), trySwap,
                    [](ValueRange found) { return Values(found); });
}

void GPUMemory::updateGlobally(UpdateOp op, Value operand, Value offset,
                               Combine combine) {
  Access access = Access::of(op).value_or(Access{});
  Value address = builder.offsetBy(function.pointerTo(access.buffer), offset);
  if (access.bytes() == 4 && isUnsignedMaximum(op.getCombiner())) {
    device::AtomicOp::create(builder, operand.getType(),
                             device::AtomicKind::UnsignedMax, address, operand);
    return;
  }
  // An atomic float32 add may flush denormals, so that takes the general way.
  bool adds = isIntegerSum(op.getCombiner()) ||
              (access.type.isF64() && function.target.hasFloatAtomics &&
               isFloatSum(op.getCombiner(), 0));
  if (!adds || access.bytes() < 4)
    swapUntilDone(access, offset, combine);
  else if (access.bytes() == 8 && !function.target.hasAtomics64)
    addInHalves(address, operand);
  else
    builder.atomicAdd(address, operand);
}

void GPUMemory::updateAt(UpdateOp op, Value operand, Value offset,
                         Combine combine) {
  if (function.schedule.skeleton == Skeleton::Serial)
    return Memory::updateAt(op, operand, offset, combine);
  if (!bins)
    return updateGlobally(op, operand, offset, combine);
  Value hasBin = builder.compare(arith::CmpIPredicate::ult, offset,
                                 builder.integer(binBytes, offset.getType()));
  builder.when(hasBin, [&] {
    Value bin = bins->addressOf(
        builder.shiftRight(offset, llvm::Log2_64(bytesOf(operand.getType()))));
    // Local memory adds only 32 bits in one step.
    if (operand.getType().isInteger(64))
      addInHalves(bin, operand);
    else
      builder.atomicAdd(bin, operand);
  });
  builder.when(builder.negate(hasBin),
               [&] { updateGlobally(op, operand, offset, combine); });
}

void GPUMemory::withBins(Value thread, unsigned groupSize,
                         function_ref<void()> run) {
  UpdateOp op;
  function.grid.walk([&](UpdateOp update) { op = update; });
  Type type = op.getValue().getType();
  int64_t bytes = bytesOf(type);
  Value empty = isa<FloatType>(type)
                    ? builder.constant(builder.getFloatAttr(type, -0.0))
                    : builder.zero(type);
  const LocalArray &sums = bins.emplace(builder, type, binBytes / bytes);
  auto forEachBin = [&](function_ref<void(Value)> visit) {
    builder.loop(thread, builder.integer(binBytes / bytes, thread.getType()),
                 groupSize, visit);
  };
  forEachBin([&](Value bin) { sums.set(bin, empty); });
  builder.barrier();
  run();
  builder.barrier();
  // A bin that was never added to may lie outside the array.
  forEachBin([&](Value bin) {
    Type bits = builder.getIntegerType(8 * bytes);
    Value sum = sums.get(bin);
    builder.when(
        builder.compare(arith::CmpIPredicate::ne, builder.bitcast(sum, bits),
                        builder.bitcast(empty, bits)),
        [&] {
          // Only a float32 sum has need of the combiner.
          updateGlobally(op, sum, builder.mul(bin, bytes), [&](Value old) {
            return builder.binary<arith::AddFOp>(old, sum);
          });
        });
  });
}

} // namespace arrjit::codegen::gpu
