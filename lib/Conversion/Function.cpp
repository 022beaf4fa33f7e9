#include "Function.h"

#include "HostCode.h"
#include "Team.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

using namespace mlir;
using Kind = arrjit::plan::KernelParameter::Kind;

namespace arrjit::lowering {
namespace {

/// Leaves room for an index to step past its extent by a group's worth.
constexpr int64_t narrowLimit = (int64_t{1} << 31) - (1 << 20);
constexpr unsigned globalAddressSpace = 1;

/// Bounds what a kernel's index arithmetic can reach.
class Magnitudes {
public:
  explicit Magnitudes(kernel::GridOp grid) {
    grid->walk<WalkOrder::PreOrder>([&](Operation *op) { visit(op); });
  }
  Expr largest() const { return bound; }

private:
  void visit(Operation *op) {
    if (isa<kernel::GridOp, kernel::LoopOp>(op)) {
      kernel::Space space = kernel::Space::of(op);
      for (auto [index, extent] : llvm::zip(space.indices, space.extents))
        include(known[index] = extent.isHost() ? extent : of(extent));
      if (isa<kernel::GridOp>(op))
        include(product(space.extents));
    } else if (std::optional<kernel::Access> access = kernel::Access::of(op)) {
      // Sums and products may wrap on the way to an offset that fits.
      include(array::spanOf(access->buffer));
      for (const Term &term : access->offset.terms())
        for (const Expr &factor : term.factors)
          if (!factor.isHost() && !factor.operands().empty())
            include(of(factor));
    } else if (auto value = dyn_cast<kernel::ValueOp>(op)) {
      if (!value.getExpr().isHost())
        include(of(value.getExpr()));
    }
  }

  void include(const Expr &magnitude) {
    if (included.insert(magnitude).second)
      bound = max(bound, magnitude);
  }

  Expr of(const Expr &expr) {
    if (auto found = known.find(expr); found != known.end())
      return found->second;
    if (expr.isHost())
      return max(min(expr, narrowLimit), -max(expr, -narrowLimit));
    Expr result = expr.kind() == ExprKind::Mul ? 1 : 0;
    for (const Expr &operand : expr.operands()) {
      if (expr.kind() == ExprKind::Mul)
        result = min(result * of(operand), narrowLimit);
      else
        result = result + of(operand);
    }
    if (expr.kind() == ExprKind::Operand || expr.kind() == ExprKind::Shl)
      result = narrowLimit;
    return known[expr] = result;
  }

  std::unordered_map<Expr, Expr> known;
  std::unordered_set<Expr> included;
  Expr bound;
};

} // namespace

LLVM::LLVMFuncOp makeFunction(Location loc, StringRef symbol, ModuleOp module,
                              const TargetInfo &target) {
  OpBuilder builder = OpBuilder::atBlockEnd(module.getBody());
  SmallVector<Type> types;
  if (!target.isGPU())
    types = {builder.getType<LLVM::LLVMPointerType>(), builder.getI64Type(),
             builder.getI64Type()};
  auto function = LLVM::LLVMFuncOp::create(
      builder, loc, symbol,
      LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(),
                                  types));
  function.addEntryBlock(builder);
  return function;
}

/// What follows runs for each of the units that fall to this group.
void openUnitLoop(Code &code) {
  auto ask = [&](StringRef name) {
    return code.resize(code.call(name, code.getI32Type(), {}, /*pure=*/true),
                       code.getI64Type());
  };
  Value first = ask("arrjit.group_id"), step = ask("arrjit.group_count");
  code.setInsertionPoint(
      scf::ForOp::create(code, first, first, step).getBody()->getTerminator());
}

void closeUnitLoop(Code &code, Value units) {
  auto loop = cast<scf::ForOp>(code.getInsertionBlock()->getParentOp());
  loop.setUpperBound(units);
  bool sharesMemory = false;
  loop.walk([&](LLVM::CallOp call) {
    sharesMemory |= call.getCallee() == "arrjit.barrier";
    if (call.getCallee() != "arrjit.group_id")
      return;
    OpBuilder::InsertionGuard guard(code);
    code.setInsertionPoint(call);
    call.getResult().replaceAllUsesWith(
        code.resize(loop.getInductionVar(), code.getI32Type()));
    call.erase();
  });
  // The next unit must not overwrite what other threads still read.
  if (sharesMemory)
    emitBarrier(code);
  code.setInsertionPointAfter(loop);
}

void closeKernel(Code &code, unsigned groupSize) {
  LLVM::ReturnOp::create(code, ValueRange());
  LLVM::LLVMFuncOp function = code.function();
  function.setFunctionType(LLVM::LLVMFunctionType::get(
      code.getType<LLVM::LLVMVoidType>(),
      llvm::to_vector(function.front().getArgumentTypes())));
  function.setPassthroughAttr(code.getArrayAttr(
      code.getStrArrayAttr({"arrjit-kernel", std::to_string(groupSize)})));
}

Frame Frame::with(const Expr &index, Value value) const {
  Frame inner = *this;
  inner.indices.emplace_back(index, value);
  return inner;
}

Frame Frame::withLanes(const Expr &index, Value first, unsigned lanes) const {
  Frame inner = with(index, first);
  inner.width = lanes;
  if (lanes > 1)
    inner.laneIndex = index;
  return inner;
}

Frame Frame::under(Value narrowerMask) const {
  Frame inner = *this;
  inner.mask = narrowerMask;
  inner.count = nullptr;
  return inner;
}

Value Frame::valueOf(const Expr &index) const {
  for (const auto &[bound, value] : llvm::reverse(indices))
    if (bound == index)
      return value;
  throw Error(ErrorKind::Internal, "nothing binds the index " + index.str());
}

bool Frame::varies(const Expr &expr) const {
  return llvm::any_of(indices, [&](const auto &binding) {
    return (binding.first == laneIndex || widthOf(binding.second) > 1) &&
           expr.uses(binding.first);
  });
}

Expr Frame::simplify(const Expr &expr) const {
  if (assumed.empty())
    return expr;
  return expr.rewrite([&](const Expr &part) {
    return llvm::is_contained(assumed, part) ? std::optional(Expr(1))
                                             : std::nullopt;
  });
}

ExprList bordersIn(Operation *root, const ExprList &indices) {
  ExprList borders;
  auto isKnown = [&](unsigned number) {
    return llvm::is_contained(indices, Expr::index(number));
  };
  root->walk([&](Operation *op) {
    kernel::forEachExpr(op, [&](const Expr &expr) {
      expr.walk([&](const Expr &part) {
        if (part.kind() == ExprKind::Inside && !part.hasOperands() &&
            llvm::all_of(part.indices(), isKnown) &&
            !llvm::is_contained(borders, part))
          borders.push_back(part);
      });
    });
  });
  return borders;
}

/// Writes one expression, leaving to the host every part that it can do.
class Function::Evaluation {
public:
  Evaluation(Function &function, const Frame &frame, Type type,
             ValueRange operands)
      : function(function), code(function.code), frame(frame), type(type),
        operands(operands) {}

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
      return code.negate(code.equal(function.hostValue(ne(expr, 0), type), 0));
    if (expr.kind() == ExprKind::Lt)
      return code.less(of(x[0]), of(x[1]));
    if (expr.kind() == ExprKind::Inside)
      return code.less(of(-1), of(x[0]));
    if (expr.kind() == ExprKind::Eq)
      return code.compare(arith::CmpIPredicate::eq, of(x[0]), of(x[1]));
    return code.negate(code.equal(of(expr), 0));
  }

private:
  Value compute(const Expr &expr) {
    std::span<const Expr> x = expr.operands();
    if (expr.isHost())
      return function.hostValue(expr, type);
    switch (expr.kind()) {
    case ExprKind::Index: {
      Value value = code.resize(frame.valueOf(expr), type);
      return expr == frame.laneIndex
                 ? code.add(value, code.iota(type, frame.width))
                 : value;
    }
    case ExprKind::Operand:
      return code.resize(operands[expr.immediate(0)], type);
    case ExprKind::Add:
    case ExprKind::Mul:
      return polynomial(expr);
    case ExprKind::Div:
      return quotient(x[0], x[1]);
    case ExprKind::Min:
      return code.min(of(x[0]), of(x[1]));
    case ExprKind::Max:
      return code.max(of(x[0]), of(x[1]));
    case ExprKind::And:
      return code.bitAnd(of(x[0]), of(x[1]));
    case ExprKind::Or:
      return code.bitOr(of(x[0]), of(x[1]));
    case ExprKind::Xor:
      return code.bitXor(of(x[0]), of(x[1]));
    case ExprKind::Select:
      return code.select(condition(x[0]), of(x[1]), of(x[2]));
    case ExprKind::Eq:
    case ExprKind::Lt:
    case ExprKind::Inside:
      return code.resize(condition(expr), type);
    default:
      throw Error(ErrorKind::Internal, "a kernel cannot compute " + expr.str());
    }
  }

  /// Adds the constant last, so that neighbouring accesses share the rest.
  Value polynomial(const Expr &expr) {
    int64_t shift = constantPart(expr);
    Value total = code.zero(type);
    for (const auto &[indices, multiplier] : byIndices(expr - shift)) {
      Value term = function.hostValue(multiplier, type);
      for (const Term &factors : indices.terms())
        for (const Expr &factor : factors.factors)
          term = code.mul(of(factor), term);
      total = code.add(term, total);
    }
    return code.add(total, shift);
  }

  Value quotient(const Expr &a, const Expr &b) {
    Value x = of(a);
    if (!function.env.guard(lt(0, b)))
      return floorQuotient(code, x, of(b));
    if (le(0, a).is(1))
      return unsignedQuotient(x, b);
    // The floor of a negative x / b is ~(~x / b).
    Value sign =
        code.binary<arith::ShRSIOp>(x, type.getIntOrFloatBitWidth() - 1);
    return code.bitXor(unsignedQuotient(code.bitXor(x, sign), b), sign);
  }

  Value unsignedQuotient(Value x, const Expr &b) {
    if (b.constant() || !type.isInteger(32))
      return code.binary<arith::DivUIOp>(x, of(b));
    auto wide = [&](Value v) {
      return code.resize(v, code.getI64Type(), false);
    };
    Value magic = of(Expr::get(ExprKind::DivMagic, {b}));
    Value high =
        code.resize(code.shiftRight(code.mul(wide(x), wide(magic)), 32), type);
    return code.shiftRight(code.add(high, x),
                           of(Expr::get(ExprKind::DivShift, {b})));
  }

  Function &function;
  Code &code;
  const Frame &frame;
  Type type;
  ValueRange operands;
  std::unordered_map<Expr, Value> known;
};

Function::Function(kernel::GridOp grid, StringRef symbol, ModuleOp module,
                   ShapeEnvironment &env, const TargetInfo &target)
    : grid(grid), schedule(scheduleOf(grid)), env(env), target(target),
      code(makeFunction(grid.getLoc(), symbol, module, target)) {
  for (const kernel::Access &access : kernel::accessesIn(grid))
    if (access.writes())
      written.insert(access.buffer);
  if (schedule.strided)
    openUnitLoop(code);
}

KernelCall Function::finish(const Expr &units, const Expr &grain,
                            unsigned groupSize) {
  if (schedule.strided)
    closeUnitLoop(code, hostValue(units, code.getI64Type()));
  closeKernel(code, groupSize);

  size_t bytes = 0;
  for (const KernelCall::Parameter &parameter : parameters) {
    size_t size = parameter.kind == Kind::Int32 ? 4 : 8;
    bytes = llvm::alignTo(bytes, size) + size;
  }
  if (target.isGPU() && bytes > target.maxParameterBytes)
    throw Error(ErrorKind::Limit,
                "this operation needs " + std::to_string(bytes) +
                    " bytes of kernel parameters, and the device takes " +
                    std::to_string(target.maxParameterBytes),
                kernel::sourceLocation(grid.getLoc()));
  return {code.function().getName().str(), std::move(parameters), units, grain,
          groupSize};
}

Value Function::addParameter(KernelCall::Parameter parameter, Type type) {
  parameters.push_back(std::move(parameter));
  Block &entry = code.function().front();
  if (target.isGPU())
    return entry.addArgument(type, code.getLoc());
  return code.atEntry([&] {
    auto slot = static_cast<int64_t>(8 * (parameters.size() - 1));
    Value place = code.offsetBy(entry.getArgument(0),
                                code.integer(slot, code.getI64Type()));
    return code.load(type, place, 8, /*invariant=*/true);
  });
}

Value Function::pointerTo(Value buffer) {
  Value &pointer = pointers[buffer];
  if (pointer)
    return pointer;
  pointer = addParameter({Kind::Buffer, buffer},
                         code.getType<LLVM::LLVMPointerType>(
                             target.isGPU() ? globalAddressSpace : 0));
  if (target.driver == Driver::OpenCL) {
    Value offset =
        addParameter({Kind::BufferOffset, buffer}, code.getI64Type());
    pointer = code.atEntry([&] { return code.offsetBy(pointer, offset); });
  }
  return pointer;
}

Value Function::redirect(Value buffer, Value pointer) {
  Value previous = pointerTo(buffer);
  pointers[buffer] = pointer;
  return previous;
}

bool Function::isReadOnly(Value buffer) {
  return llvm::all_of(written, [&](Value other) {
    return array::overlapOf(buffer, other, env) == Overlap::None;
  });
}

Value Function::hostValue(const Expr &expr, Type type) {
  if (std::optional<int64_t> value = expr.constant())
    return code.integer(*value, type);
  bool isWide = type.isInteger(64);
  Value &value = hostValues[isWide][expr];
  if (!value)
    value = addParameter({isWide ? Kind::Int64 : Kind::Int32, {}, expr}, type);
  return value;
}

Type Function::indexType() {
  return target.isGPU() ? laneIndexType() : code.getI64Type();
}

Type Function::laneIndexType() {
  if (!isNarrow)
    isNarrow = env.guard(lt(Magnitudes(grid).largest(), narrowLimit));
  return code.getIntegerType(*isNarrow ? 32 : 64);
}

Value Function::evaluate(const Expr &expr, const Frame &frame, Type type,
                         ValueRange operands) {
  return Evaluation(*this, frame, type, operands).of(frame.simplify(expr));
}

Value Function::index(const Expr &expr, const Frame &frame,
                      ValueRange operands) {
  bool varies = frame.varies(expr) || widthOf(operands) > 1;
  return evaluate(expr, frame, varies ? laneIndexType() : indexType(),
                  operands);
}

Value Function::value(const Expr &expr, const Frame &frame, Type type) {
  unsigned bits = type.getIntOrFloatBitWidth();
  Expr simple = frame.simplify(expr);
  Value integer =
      simple.isHost()
          ? hostValue(simple, code.getIntegerType(std::max(bits, 32U)))
          : index(simple, frame);
  return code.bitcast(code.resize(integer, code.getIntegerType(bits)), type);
}

Frame atPoint(Function &function, Frame frame, const kernel::Space &over,
              Value flat) {
  Code &code = function.code;
  Expr rest = kernel::unusedIndex(function.grid);
  for (size_t k = over.size(); k-- > 1;) {
    Value above =
        function.index(floorDiv(rest, over.extents[k]), frame.with(rest, flat));
    Value passed = code.mul(above, function.index(over.extents[k], frame));
    frame = frame.with(over.indices[k], code.sub(flat, passed));
    flat = above;
  }
  return over.size() > 0 ? frame.with(over.indices.front(), flat) : frame;
}

} // namespace arrjit::lowering
