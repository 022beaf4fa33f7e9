#include "Common/KernelFunction.h"

#include "Common/Operations.h"
#include "Common/OutlinedLoop.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace arrjit::codegen {

using device::DeviceDialect;

/// Whether one group of a GPU's outlined loop takes all the kernel's units.
static bool isInGroup(const KernelFunction &function) {
  return function.target.isGPU() &&
         isa<func::FuncOp>(*function.builder.function());
}

FunctionOpInterface makeFunction(Operation *module, Location loc,
                                 StringRef symbol, bool isEntry) {
  OpBuilder at = OpBuilder::atBlockEnd(&module->getRegion(0).front());
  FunctionType type = at.getFunctionType({}, {});
  if (isEntry && isa<gpu::GPUModuleOp>(module)) {
    auto kernel = gpu::GPUFuncOp::create(at, loc, symbol, type);
    kernel->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), at.getUnitAttr());
    return kernel;
  }
  auto function = func::FuncOp::create(at, loc, symbol, type);
  function.addEntryBlock();
  if (isEntry)
    function->setAttr(DeviceDialect::kernelName, at.getUnitAttr());
  else
    function.setPrivate();
  return function;
}

void addCPUArguments(FunctionOpInterface function) {
  Builder types(function.getContext());
  Type pointer = types.getType<device::PointerType>(device::Space::Generic),
       word = types.getI64Type();
  for (Type type : {pointer, word, word})
    function.front().addArgument(type, function.getLoc());
}

void setLaunchBounds(FunctionOpInterface function, unsigned groupSize,
                     unsigned minBlocks) {
  auto kernel = dyn_cast<gpu::GPUFuncOp>(*function);
  if (!kernel)
    return;
  kernel.setKnownBlockSize(
      ArrayRef<int32_t>{static_cast<int32_t>(groupSize), 1, 1});
  if (minBlocks > 0)
    kernel->setAttr(DeviceDialect::minBlocksName,
                    Builder(kernel.getContext()).getI32IntegerAttr(minBlocks));
}

/// Writes one expression, leaving to the host every part that it can do.
class KernelFunction::Evaluation {
public:
  Evaluation(KernelFunction &function, const LaneContext &context, Type type,
             ValueRange operands, ArrayRef<Expr> positive = {})
      : function(function), builder(function.builder), context(context),
        type(type), operands(operands), positive(positive) {}

  Value of(const Expr &expr) {
    if (auto found = known.find(expr); found != known.end())
      return found->second;
    Value value = compute(expr);
    return known[expr] = value;
  }

  /// As an i1.
  Value condition(const Expr &expr) {
    std::span<const Expr> x = expr.operands();
    if (expr.isHost())
      return builder.negate(
          builder.equal(function.hostValue(ne(expr, 0), type), 0));
    if (expr.kind() == ExprKind::Lt)
      return builder.less(of(x[0]), of(x[1]));
    if (expr.kind() == ExprKind::Inside)
      return builder.less(of(-1), of(x[0]));
    if (expr.kind() == ExprKind::Eq)
      return builder.compare(arith::CmpIPredicate::eq, of(x[0]), of(x[1]));
    return builder.negate(builder.equal(of(expr), 0));
  }

private:
  Value compute(const Expr &expr) {
    std::span<const Expr> x = expr.operands();
    if (expr.isHost())
      return function.hostValue(expr, type);
    switch (expr.kind()) {
    case ExprKind::Index: {
      Value value = builder.resize(context.valueOf(expr), type);
      return expr == context.laneIndex
                 ? builder.add(value, builder.iota(type, context.width))
                 : value;
    }
    case ExprKind::Operand:
      return builder.resize(operands[expr.immediate(0)], type);
    case ExprKind::Add:
    case ExprKind::Mul:
      return polynomial(expr);
    case ExprKind::Div:
      return quotient(x[0], x[1]);
    case ExprKind::Min:
      return builder.min(of(x[0]), of(x[1]));
    case ExprKind::Max:
      return builder.max(of(x[0]), of(x[1]));
    case ExprKind::And:
      return builder.bitAnd(of(x[0]), of(x[1]));
    case ExprKind::Or:
      return builder.bitOr(of(x[0]), of(x[1]));
    case ExprKind::Xor:
      return builder.bitXor(of(x[0]), of(x[1]));
    case ExprKind::Select:
      return builder.select(condition(x[0]), of(x[1]), of(x[2]));
    case ExprKind::Eq:
    case ExprKind::Lt:
    case ExprKind::Inside:
      return builder.resize(condition(expr), type);
    default:
      throw Error(ErrorKind::Internal, "a kernel cannot compute " + expr.str());
    }
  }

  /// Adds the constant last, so that neighbouring accesses share the rest.
  Value polynomial(const Expr &expr) {
    int64_t shift = kernel::constantPart(expr);
    Value total = builder.zero(type);
    for (const auto &[indices, multiplier] : byIndices(expr - shift)) {
      Value term = function.hostValue(multiplier, type);
      for (const Term &factors : indices.terms())
        for (const Expr &factor : factors.factors)
          term = builder.mul(of(factor), term);
      total = builder.add(term, total);
    }
    return builder.add(total, shift);
  }

  Value quotient(const Expr &a, const Expr &b) {
    Value x = of(a);
    if (!lt(0, b).is(1) && !llvm::is_contained(positive, b) &&
        !llvm::is_contained(function.config.positiveDivisors, b))
      return floorQuotient(builder, x, of(b));
    if (le(0, a).is(1))
      return unsignedQuotient(x, b);
    // The floor of a negative x / b is ~(~x / b).
    Value sign =
        builder.binary<arith::ShRSIOp>(x, type.getIntOrFloatBitWidth() - 1);
    return builder.bitXor(unsignedQuotient(builder.bitXor(x, sign), b), sign);
  }

  Value unsignedQuotient(Value x, const Expr &b) {
    // An outlined loop would have to compute the multiplier itself.
    if (b.constant() || !type.isInteger(32) ||
        (isInGroup(function) && b.hasVariables()))
      return builder.binary<arith::DivUIOp>(x, of(b));
    auto wide = [&](Value v) {
      return builder.resize(v, builder.getI64Type(), false);
    };
    Value magic = of(Expr::get(ExprKind::DivMagic, {b}));
    Value high = builder.resize(
        builder.shiftRight(builder.mul(wide(x), wide(magic)), 32), type);
    return builder.shiftRight(builder.add(high, x),
                              of(Expr::get(ExprKind::DivShift, {b})));
  }

  KernelFunction &function;
  VectorBuilder &builder;
  const LaneContext &context;
  Type type;
  ValueRange operands;
  /// Divisors that are positive here, beside those that always are.
  ArrayRef<Expr> positive;
  std::unordered_map<Expr, Value> known;
};

KernelFunction::KernelFunction(kernel::GridOp grid, FunctionOpInterface empty)
    : grid(grid), schedule(kernel::scheduleOf(grid)),
      config(kernel::configOf(grid)), target(array::targetOf(grid)),
      builder(empty) {
  if (!target.isGPU())
    addCPUArguments(empty);
  // With no lanes, a counted loop is as the user wrote it.
  if (!target.isGPU() && schedule.width == 1 && kernel::hasCountedLoop(grid))
    empty->setAttr(DeviceDialect::outlinedLoopName, builder.getUnitAttr());
  if (config.polls)
    empty->setAttr(DeviceDialect::pollsName, builder.getUnitAttr());
  if (isInGroup(*this) ? grid.getIndices().empty() : !schedule.gridStride)
    return;
  Value first = builder.zero(indexType()),
        step = builder.integer(1, indexType());
  if (schedule.gridStride) {
    first = builder.resize(builder.groupId(), builder.getI64Type());
    step = builder.resize(builder.groupCount(), builder.getI64Type());
  }
  gridStrideLoop = scf::ForOp::create(builder, first, first, step);
  builder.setInsertionPoint(gridStrideLoop.getBody()->getTerminator());
}

Value KernelFunction::unit() {
  if (isInGroup(*this))
    return gridStrideLoop ? gridStrideLoop.getInductionVar()
                          : builder.zero(indexType());
  Value group = gridStrideLoop
                    ? builder.resize(gridStrideLoop.getInductionVar(),
                                     builder.getI32Type())
                    : builder.groupId();
  return builder.resize(group, indexType(), /*isSigned=*/false);
}

void KernelFunction::closeGridStrideLoop(const Expr &units) {
  gridStrideLoop.setUpperBound(
      hostValue(units, gridStrideLoop.getStep().getType()));
  builder.setInsertionPointAfter(gridStrideLoop);
}

void KernelFunction::checkParameterBytes() {
  size_t bytes = 0;
  for (const Parameter &parameter : parameters) {
    size_t size = parameter.kind == ParameterKind::Int32 ? 4 : 8;
    bytes = llvm::alignTo(bytes, size) + size;
  }
  if (target.isGPU() && bytes > target.maxParameterBytes)
    throw Error(ErrorKind::Limit,
                "this operation needs " + std::to_string(bytes) +
                    " bytes of kernel parameters, and the device takes " +
                    std::to_string(target.maxParameterBytes),
                kernel::sourceLocation(grid.getLoc()));
}

KernelCall KernelFunction::finish(const Work &work) {
  // The next unit must not overwrite what other threads still read.
  if ((gridStrideLoop || isInGroup(*this)) &&
      builder.function()
          .walk([](gpu::BarrierOp) { return WalkResult::interrupt(); })
          .wasInterrupted())
    builder.barrier();
  if (gridStrideLoop)
    closeGridStrideLoop(work.units);
  builder.finish();
  if (!isInGroup(*this))
    checkParameterBytes();
  for (auto local : builder.function().front().getOps<device::LocalOp>())
    if (device::ArrayType type = local.getType(); local.getDynamic())
      parameters.push_back(
          {ParameterKind::LocalBytes,
           {},
           type.getSize() * kernel::bytesOf(type.getElementType())});
  setLaunchBounds(builder.function(), schedule.groupSize, schedule.minBlocks);
  return {builder.function(), std::move(parameters), work, schedule.groupSize};
}

Value KernelFunction::addParameter(Parameter parameter, Type type) {
  parameters.push_back(std::move(parameter));
  Block &entry = builder.function().front();
  if (target.isGPU())
    return entry.addArgument(type, builder.getLoc());
  return builder.atEntry([&] {
    auto slot = static_cast<int64_t>(8 * (parameters.size() - 1));
    Value place = builder.offsetBy(entry.getArgument(0),
                                   builder.integer(slot, builder.getI64Type()));
    return builder.load(type, place, 8, /*invariant=*/true);
  });
}

Value KernelFunction::pointerTo(Value buffer) {
  Value &pointer = pointers[buffer];
  if (pointer)
    return pointer;
  pointer = addParameter({ParameterKind::Buffer, buffer},
                         builder.pointerType(spaceOf(buffer, target)));
  if (target.hasBufferOffsets && !isInGroup(*this)) {
    Value offset = addParameter({ParameterKind::BufferOffset, buffer},
                                builder.getI64Type());
    pointer =
        builder.atEntry([&] { return builder.offsetBy(pointer, offset); });
  }
  return pointer;
}

Value KernelFunction::redirect(Value buffer, Value pointer) {
  Value previous = pointerTo(buffer);
  pointers[buffer] = pointer;
  return previous;
}

Value KernelFunction::hostValue(const Expr &expr, Type type) {
  if (std::optional<int64_t> value = expr.constant())
    return builder.integer(*value, type);
  bool isWide = type.isInteger(64);
  Value &value = hostValues[isWide][expr];
  if (!value)
    value = addParameter(
        {isWide ? ParameterKind::Int64 : ParameterKind::Int32, {}, expr}, type);
  return value;
}

Type KernelFunction::indexType() {
  return target.isGPU() ? laneIndexType() : builder.getI64Type();
}

Type KernelFunction::laneIndexType() {
  return builder.getIntegerType(config.indexBits);
}

Value KernelFunction::evaluate(const Expr &expr, const LaneContext &context,
                               Type type, ValueRange operands) {
  return Evaluation(*this, context, type, operands).of(context.simplify(expr));
}

Value KernelFunction::index(const Expr &expr, const LaneContext &context,
                            ValueRange operands) {
  bool varies = context.varies(expr) || widthOf(operands) > 1;
  return evaluate(expr, context, varies ? laneIndexType() : indexType(),
                  operands);
}

Value KernelFunction::value(const Expr &expr, const LaneContext &context,
                            Type type) {
  unsigned bits = type.getIntOrFloatBitWidth();
  Expr simple = context.simplify(expr);
  Value integer =
      simple.isHost()
          ? hostValue(simple, builder.getIntegerType(std::max(bits, 32U)))
          : index(simple, context);
  return builder.bitcast(builder.resize(integer, builder.getIntegerType(bits)),
                         type);
}

LaneContext KernelFunction::atPoint(LaneContext context,
                                    const kernel::Space &over, Value flat) {
  Expr rest = kernel::unusedIndex(grid);
  for (size_t k = over.size(); k-- > 1;) {
    // A space that has a point has no empty axis.
    const Expr &extent = over.extents[k];
    Expr quotient = floorDiv(rest, extent);
    LaneContext point = context.with(rest, flat);
    Value above =
        Evaluation(*this, point,
                   point.varies(quotient) ? laneIndexType() : indexType(), {},
                   extent.isHost() ? ArrayRef(extent) : ArrayRef<Expr>())
            .of(quotient);
    Value passed = builder.mul(above, index(extent, context));
    context = context.with(over.indices[k], builder.sub(flat, passed));
    flat = above;
  }
  return over.size() > 0 ? context.with(over.indices.front(), flat) : context;
}

} // namespace arrjit::codegen
