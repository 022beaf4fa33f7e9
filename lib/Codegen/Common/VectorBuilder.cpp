#include "Common/VectorBuilder.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace arrjit::codegen {

unsigned widthOf(Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.getNumElements() : 1;
}

unsigned widthOf(ValueRange values) {
  unsigned width = 1;
  for (Value value : values)
    width = std::max(width, widthOf(value));
  return width;
}

Type scalarTypeOf(Value value) { return getElementTypeOrSelf(value.getType()); }

Type laneType(Type scalar, unsigned width) {
  return width == 1 ? scalar : VectorType::get(width, scalar);
}

VectorBuilder::VectorBuilder(FunctionOpInterface function)
    : ImplicitLocOpBuilder(function.getLoc(), function.getContext()),
      owner(function) {
  setInsertionPointToEnd(&function.front());
  prologueEnd = arith::ConstantOp::create(*this, getBoolAttr(false));
}

void VectorBuilder::finish() {
  prologueEnd->erase();
  if (isa<gpu::GPUFuncOp>(*owner))
    gpu::ReturnOp::create(*this);
  else
    func::ReturnOp::create(*this);
  owner.setType(getFunctionType(owner.front().getArgumentTypes(), {}));
}

Value VectorBuilder::atEntry(function_ref<Value()> build) {
  InsertionGuard guard(*this);
  setInsertionPoint(prologueEnd);
  return build();
}

Value VectorBuilder::constant(TypedAttr value, unsigned width) {
  if (width > 1)
    value = DenseElementsAttr::get(VectorType::get(width, value.getType()),
                                   Attribute(value));
  Value &known = constants[value];
  if (!known)
    known = atEntry([&] { return arith::ConstantOp::create(*this, value); });
  return known;
}

Value VectorBuilder::integer(int64_t value, Type type) {
  return constant(getIntegerAttr(
      type, APInt(64, value).trunc(type.getIntOrFloatBitWidth())));
}

Value VectorBuilder::zero(Type type) { return constant(getZeroAttr(type)); }

Value VectorBuilder::iota(Type scalar, unsigned width, int64_t step) {
  if (width == 1)
    return zero(scalar);
  SmallVector<Attribute> lanes;
  for (unsigned k = 0; k < width; ++k)
    lanes.push_back(getIntegerAttr(scalar, k * step));
  return constant(
      DenseElementsAttr::get(VectorType::get(width, scalar), lanes));
}

Value VectorBuilder::compare(arith::CmpIPredicate predicate, Value a, Value b) {
  Values sides = widen({a, b}, widthOf({a, b}));
  return createOrFold<arith::CmpIOp>(predicate, sides[0], sides[1]);
}

Value VectorBuilder::less(Value a, Value b) {
  return compare(arith::CmpIPredicate::slt, a, b);
}

Value VectorBuilder::equal(Value a, int64_t b) {
  return compare(arith::CmpIPredicate::eq, a, integer(b, scalarTypeOf(a)));
}

Value VectorBuilder::select(Value condition, Value a, Value b) {
  Values sides = widen({a, b}, widthOf({condition, a, b}));
  return createOrFold<arith::SelectOp>(condition, sides[0], sides[1]);
}

Values VectorBuilder::select(Value condition, ValueRange a, ValueRange b) {
  Values chosen;
  for (auto [p, q] : llvm::zip_equal(a, b))
    chosen.push_back(select(condition, p, q));
  return chosen;
}

Value VectorBuilder::both(Value a, Value b) {
  if (!a || !b)
    return a ? a : b;
  return bitAnd(a, b);
}

Value VectorBuilder::negate(Value condition) { return bitXor(condition, 1); }

Value VectorBuilder::any(Value mask) {
  if (widthOf(mask) == 1)
    return mask;
  return vector::ReductionOp::create(*this, vector::CombiningKind::OR, mask);
}

Value VectorBuilder::resize(Value value, Type scalar, bool isSigned) {
  unsigned from = scalarTypeOf(value).getIntOrFloatBitWidth();
  unsigned to = scalar.getIntOrFloatBitWidth();
  Type type = laneType(scalar, widthOf(value));
  if (from == to)
    return value;
  if (to < from)
    return createOrFold<arith::TruncIOp>(type, value);
  if (isSigned && from > 1)
    return createOrFold<arith::ExtSIOp>(type, value);
  return createOrFold<arith::ExtUIOp>(type, value);
}

Value VectorBuilder::bitcast(Value value, Type scalar) {
  if (scalarTypeOf(value) == scalar)
    return value;
  return createOrFold<arith::BitcastOp>(laneType(scalar, widthOf(value)),
                                        value);
}

Value VectorBuilder::widen(Value value, unsigned width) {
  if (widthOf(value) >= width)
    return value;
  if (TypedAttr known; matchPattern(value, m_Constant(&known)))
    return constant(known, width);
  return vector::BroadcastOp::create(*this, laneType(value.getType(), width),
                                     value);
}

Values VectorBuilder::widen(ValueRange values, unsigned width) {
  Values wide;
  for (Value value : values)
    wide.push_back(widen(value, width));
  return wide;
}

Value VectorBuilder::lane(Value value, unsigned position) {
  if (!value || widthOf(value) == 1)
    return value;
  return vector::ExtractOp::create(*this, value, int64_t{position});
}

Value VectorBuilder::fromLanes(ValueRange lanes) {
  if (lanes.size() == 1)
    return lanes.front();
  return vector::FromElementsOp::create(
      *this, laneType(lanes.front().getType(), lanes.size()), lanes);
}

Value VectorBuilder::shuffle(Value a, Value b, unsigned width,
                             function_ref<unsigned(unsigned)> source) {
  if (width == 1)
    return lane(source(0) < widthOf(a) ? a : b, source(0) % widthOf(a));
  SmallVector<int64_t> sources;
  for (unsigned k = 0; k < width; ++k)
    sources.push_back(source(k));
  return vector::ShuffleOp::create(*this, a, b, sources);
}

Value VectorBuilder::concatenate(ValueRange vectors) {
  Values parts(vectors);
  parts.resize(llvm::PowerOf2Ceil(parts.size()), parts.front());
  for (; parts.size() > 1; parts.resize(parts.size() / 2))
    for (size_t k = 0; k < parts.size(); k += 2)
      parts[k / 2] = shuffle(parts[k], parts[k + 1], 2 * widthOf(parts[k]),
                             [](unsigned position) { return position; });
  return parts.front();
}

Value VectorBuilder::intrinsic(device::Intrinsic kind, Type result,
                               ValueRange inputs) {
  return device::IntrinsicOp::create(*this, result, kind, inputs);
}

Type VectorBuilder::pointerType(device::Space space) {
  return getType<device::PointerType>(space);
}

Value VectorBuilder::offsetBy(Value pointer, Value bytes) {
  return device::OffsetOp::create(*this, pointer, bytes);
}

Value VectorBuilder::address(Value pointer) {
  return device::AddressOp::create(*this, pointer);
}

Value VectorBuilder::scratch(int64_t bytes) {
  return atEntry([&] {
    return device::StackOp::create(*this, pointerType(), getI8Type(), bytes,
                                   /*alignment=*/64);
  });
}

void VectorBuilder::spill(Value value, Value pointer) {
  bool isTruth = scalarTypeOf(value).isInteger(1);
  store(isTruth ? resize(value, getI8Type()) : value, pointer, 1);
}

Value VectorBuilder::reload(Type type, Value pointer) {
  if (!mlir::getElementTypeOrSelf(type).isInteger(1))
    return load(type, pointer, 1);
  auto vector = dyn_cast<mlir::VectorType>(type);
  Type bytes = vector ? Type(vector.clone(getI8Type())) : getI8Type();
  return negate(equal(load(bytes, pointer, 1), 0));
}

Value VectorBuilder::load(Type type, Value pointer, unsigned alignment,
                          bool invariant) {
  using enum device::AccessKind;
  return device::LoadOp::create(*this, type, pointer, alignment,
                                invariant ? Invariant : Plain);
}

void VectorBuilder::store(Value value, Value pointer, unsigned alignment,
                          bool streaming) {
  using enum device::AccessKind;
  device::StoreOp::create(*this, value, pointer, alignment,
                          streaming ? NonTemporal : Plain);
}

void VectorBuilder::copy(Value to, Value from, Value bytes) {
  device::CopyOp::create(*this, to, from, bytes);
}

Value VectorBuilder::atomicAdd(Value pointer, Value value) {
  return device::AtomicOp::create(*this, value.getType(),
                                  device::AtomicKind::Add, pointer, value);
}

void VectorBuilder::prefetch(Value pointer) {
  device::PrefetchOp::create(*this, pointer);
}

template <typename OpT> static Value launchCoordinate(VectorBuilder &builder) {
  return arith::IndexCastUIOp::create(builder, builder.getI32Type(),
                                      OpT::create(builder, gpu::Dimension::x));
}

Value VectorBuilder::threadId() {
  return launchCoordinate<gpu::ThreadIdOp>(*this);
}
Value VectorBuilder::groupId() {
  return launchCoordinate<gpu::BlockIdOp>(*this);
}
Value VectorBuilder::groupCount() {
  return launchCoordinate<gpu::GridDimOp>(*this);
}

void VectorBuilder::barrier() { gpu::BarrierOp::create(*this); }

Value VectorBuilder::subgroupShuffle(Value word, Value thread,
                                     unsigned subgroupSize) {
  return gpu::ShuffleOp::create(*this, word, thread,
                                integer(subgroupSize, getI32Type()),
                                gpu::ShuffleMode::IDX)
      .getShuffleResult();
}

Values VectorBuilder::ifElse(Value condition, Region whenTrue,
                             Region whenFalse) {
  if (APInt known; matchPattern(condition, m_ConstantInt(&known)))
    return known.isOne() ? whenTrue() : whenFalse();
  // The op's types are not known until a side has been written.
  mlir::Region sides[2];
  {
    InsertionGuard guard(*this);
    createBlock(&sides[0]);
    scf::YieldOp::create(*this, whenTrue());
    createBlock(&sides[1]);
    scf::YieldOp::create(*this, whenFalse());
  }
  auto branch =
      scf::IfOp::create(*this, sides[0].front().back().getOperandTypes(),
                        condition, /*addThenBlock=*/false,
                        /*addElseBlock=*/false);
  branch.getThenRegion().takeBody(sides[0]);
  branch.getElseRegion().takeBody(sides[1]);
  return branch.getResults();
}

void VectorBuilder::when(Value condition, function_ref<void()> body) {
  if (!condition)
    return body();
  ifElse(
      condition,
      [&] {
        body();
        return Values();
      },
      [] { return Values(); });
}

Values VectorBuilder::loop(Value from, Value to, int64_t step,
                           ValueRange initial,
                           function_ref<Values(Value, ValueRange)> body) {
  auto loop = scf::ForOp::create(*this, from, to, integer(step, from.getType()),
                                 initial, [](auto &&...) {});
  InsertionGuard guard(*this);
  setInsertionPointToEnd(loop.getBody());
  scf::YieldOp::create(*this,
                       body(loop.getInductionVar(), loop.getRegionIterArgs()));
  return loop.getResults();
}

void VectorBuilder::loop(Value from, Value to, int64_t step,
                         function_ref<void(Value)> body) {
  loop(from, to, step, {}, [&](Value index, ValueRange) {
    body(index);
    return Values();
  });
}

Values VectorBuilder::loopWhile(ValueRange initial,
                                function_ref<Values(ValueRange)> test,
                                function_ref<Values(ValueRange)> body) {
  mlir::Region before, after;
  SmallVector<Type> resultTypes;
  {
    InsertionGuard guard(*this);
    auto enter = [&](mlir::Region &region, TypeRange types) {
      return createBlock(&region, {}, types,
                         SmallVector<Location>(types.size(), getLoc()))
          ->getArguments();
    };
    Values tested = test(enter(before, initial.getTypes()));
    ValueRange passed = ValueRange(tested).drop_front();
    scf::ConditionOp::create(*this, tested.front(), passed);
    llvm::append_range(resultTypes, passed.getTypes());
    scf::YieldOp::create(*this, body(enter(after, resultTypes)));
  }
  auto loop = scf::WhileOp::create(*this, resultTypes, initial);
  loop.getBefore().takeBody(before);
  loop.getAfter().takeBody(after);
  return loop.getResults();
}

} // namespace arrjit::codegen
