#include "Code.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace arrjit::lowering {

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

Code::Code(LLVM::LLVMFuncOp function)
    : ImplicitLocOpBuilder(function.getLoc(), function.getContext()),
      owner(function) {
  setInsertionPointToEnd(&function.front());
  // Anchors the prologue above all that follows.
  prologueEnd = LLVM::PoisonOp::create(*this, getI1Type());
}

ModuleOp Code::module() const { return owner->getParentOfType<ModuleOp>(); }

Value Code::atEntry(function_ref<Value()> build) {
  InsertionGuard guard(*this);
  setInsertionPoint(prologueEnd);
  return build();
}

Value Code::constant(TypedAttr value, unsigned width) {
  if (width > 1)
    value = DenseElementsAttr::get(VectorType::get(width, value.getType()),
                                   Attribute(value));
  Value &known = constants[value];
  if (!known)
    known = atEntry([&] { return arith::ConstantOp::create(*this, value); });
  return known;
}

Value Code::integer(int64_t value, Type type) {
  return constant(getIntegerAttr(
      type, APInt(64, value).trunc(type.getIntOrFloatBitWidth())));
}

Value Code::zero(Type type) { return constant(getZeroAttr(type)); }

Value Code::iota(Type scalar, unsigned width, int64_t step) {
  if (width == 1)
    return zero(scalar);
  SmallVector<Attribute> lanes;
  for (unsigned k = 0; k < width; ++k)
    lanes.push_back(getIntegerAttr(scalar, k * step));
  return constant(
      DenseElementsAttr::get(VectorType::get(width, scalar), lanes));
}

Value Code::compare(arith::CmpIPredicate predicate, Value a, Value b) {
  Values sides = widen({a, b}, widthOf({a, b}));
  return createOrFold<arith::CmpIOp>(predicate, sides[0], sides[1]);
}

Value Code::less(Value a, Value b) {
  return compare(arith::CmpIPredicate::slt, a, b);
}

Value Code::equal(Value a, int64_t b) {
  return compare(arith::CmpIPredicate::eq, a, integer(b, scalarTypeOf(a)));
}

Value Code::select(Value condition, Value a, Value b) {
  Values sides = widen({a, b}, widthOf({condition, a, b}));
  return createOrFold<arith::SelectOp>(condition, sides[0], sides[1]);
}

Values Code::select(Value condition, ValueRange a, ValueRange b) {
  Values chosen;
  for (auto [p, q] : llvm::zip_equal(a, b))
    chosen.push_back(select(condition, p, q));
  return chosen;
}

Value Code::both(Value a, Value b) {
  if (!a || !b)
    return a ? a : b;
  return bitAnd(a, b);
}

Value Code::negate(Value condition) { return bitXor(condition, 1); }

Value Code::any(Value mask) {
  if (widthOf(mask) == 1)
    return mask;
  return LLVM::vector_reduce_or::create(*this, getI1Type(), mask);
}

Value Code::resize(Value value, Type scalar, bool isSigned) {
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

Value Code::bitcast(Value value, Type scalar) {
  if (scalarTypeOf(value) == scalar)
    return value;
  return createOrFold<arith::BitcastOp>(laneType(scalar, widthOf(value)),
                                        value);
}

Value Code::widen(Value value, unsigned width) {
  if (widthOf(value) >= width)
    return value;
  if (TypedAttr known; matchPattern(value, m_Constant(&known)))
    return constant(known, width);
  Value none = LLVM::PoisonOp::create(*this, laneType(value.getType(), width));
  Value first =
      LLVM::InsertElementOp::create(*this, none, value, zero(getI32Type()));
  return shuffle(first, none, width, [](unsigned) { return 0; });
}

Values Code::widen(ValueRange values, unsigned width) {
  Values wide;
  for (Value value : values)
    wide.push_back(widen(value, width));
  return wide;
}

Value Code::lane(Value value, unsigned position) {
  if (!value || widthOf(value) == 1)
    return value;
  return LLVM::ExtractElementOp::create(*this, value,
                                        integer(position, getI32Type()));
}

Value Code::fromLanes(ValueRange lanes) {
  if (lanes.size() == 1)
    return lanes.front();
  Value vector = LLVM::PoisonOp::create(
      *this, laneType(lanes.front().getType(), lanes.size()));
  for (auto [k, value] : llvm::enumerate(lanes))
    vector = LLVM::InsertElementOp::create(
        *this, vector, value, integer(static_cast<int64_t>(k), getI32Type()));
  return vector;
}

Value Code::shuffle(Value a, Value b, unsigned width,
                    function_ref<unsigned(unsigned)> source) {
  if (width == 1)
    return lane(source(0) < widthOf(a) ? a : b, source(0) % widthOf(a));
  SmallVector<int32_t> sources;
  for (unsigned k = 0; k < width; ++k)
    sources.push_back(static_cast<int32_t>(source(k)));
  return LLVM::ShuffleVectorOp::create(*this, a, b, sources);
}

Value Code::concatenate(ValueRange vectors) {
  Values parts(vectors);
  parts.resize(llvm::PowerOf2Ceil(parts.size()), parts.front());
  for (; parts.size() > 1; parts.resize(parts.size() / 2))
    for (size_t k = 0; k < parts.size(); k += 2)
      parts[k / 2] = shuffle(parts[k], parts[k + 1], 2 * widthOf(parts[k]),
                             [](unsigned position) { return position; });
  return parts.front();
}

Value Code::offsetBy(Value pointer, Value bytes) {
  return LLVM::GEPOp::create(*this, laneType(pointer.getType(), widthOf(bytes)),
                             getI8Type(), pointer, ValueRange(bytes));
}

Value Code::scratch(int64_t bytes) {
  Value size = integer(bytes, getI64Type());
  return atEntry([&] {
    return LLVM::AllocaOp::create(*this, getType<LLVM::LLVMPointerType>(),
                                  getI8Type(), size, /*alignment=*/64);
  });
}

void Code::spill(Value value, Value pointer) {
  bool isTruth = scalarTypeOf(value).isInteger(1);
  store(isTruth ? resize(value, getI8Type()) : value, pointer, 1);
}

Value Code::reload(Type type, Value pointer) {
  if (!mlir::getElementTypeOrSelf(type).isInteger(1))
    return load(type, pointer, 1);
  auto vector = dyn_cast<mlir::VectorType>(type);
  Type bytes = vector ? Type(vector.clone(getI8Type())) : getI8Type();
  return negate(equal(load(bytes, pointer, 1), 0));
}

Value Code::load(Type type, Value pointer, unsigned alignment, bool invariant) {
  return LLVM::LoadOp::create(*this, type, pointer, alignment,
                              /*isVolatile=*/false, /*isNonTemporal=*/false,
                              invariant);
}

void Code::store(Value value, Value pointer, unsigned alignment,
                 bool streaming) {
  LLVM::StoreOp::create(*this, value, pointer, alignment, /*isVolatile=*/false,
                        streaming);
}

void Code::prefetch(Value pointer) {
  LLVM::Prefetch::create(*this, pointer, /*rw=*/0,
                         /*hint=*/2,
                         /*cache=*/1);
}

Values Code::ifElse(Value condition, Region whenTrue, Region whenFalse) {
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

void Code::when(Value condition, function_ref<void()> body) {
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

Values Code::loop(Value from, Value to, int64_t step, ValueRange initial,
                  function_ref<Values(Value, ValueRange)> body) {
  auto loop = scf::ForOp::create(*this, from, to, integer(step, from.getType()),
                                 initial, [](auto &&...) {});
  InsertionGuard guard(*this);
  setInsertionPointToEnd(loop.getBody());
  scf::YieldOp::create(*this,
                       body(loop.getInductionVar(), loop.getRegionIterArgs()));
  return loop.getResults();
}

void Code::loop(Value from, Value to, int64_t step,
                function_ref<void(Value)> body) {
  loop(from, to, step, {}, [&](Value index, ValueRange) {
    body(index);
    return Values();
  });
}

Values Code::loopWhile(ValueRange initial,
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

LLVM::LLVMFuncOp Code::declare(StringRef name, Type result,
                               TypeRange parameters, bool pure) {
  if (auto known = module().lookupSymbol<LLVM::LLVMFuncOp>(name))
    return known;
  InsertionGuard guard(*this);
  setInsertionPointToStart(module().getBody());
  auto declared = LLVM::LLVMFuncOp::create(
      *this, name,
      LLVM::LLVMFunctionType::get(result ? result
                                         : getType<LLVM::LLVMVoidType>(),
                                  llvm::to_vector(parameters)));
  declared.setNoUnwind(true);
  declared.setWillReturn(true);
  if (pure) {
    auto none = LLVM::ModRefInfo::NoModRef;
    declared.setMemoryEffectsAttr(LLVM::MemoryEffectsAttr::get(
        getContext(), none, none, none, none, none, none));
  }
  return declared;
}

Value Code::call(StringRef name, Type result, ValueRange arguments, bool pure) {
  return LLVM::CallOp::create(*this,
                              declare(name, result, arguments.getTypes(), pure),
                              arguments)
      .getResult();
}

} // namespace arrjit::lowering
