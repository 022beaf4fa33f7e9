#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace arrjit::kernel {
namespace {

constexpr llvm::StringLiteral indicesName = "indices";
constexpr llvm::StringLiteral extentsName = "extents";
constexpr llvm::StringLiteral configName = "config";

template <typename AttrT, typename Config>
void change(Operation *op, Config config, function_ref<void(Config &)> edit) {
  edit(config);
  op->setAttr(configName, AttrT::get(op->getContext(), std::move(config)));
}

template <typename OpT> Access accessOf(OpT op, Type type) {
  return {op,   op.getBuffer(), op.getOffset(), op.getPositions(),
          type, op.getSwapped()};
}

void addArrays(CallOp call, std::vector<Access> &accesses) {
  ArrayRef<Expr> offsets = call.getOffsets().value_or(ArrayRef<Expr>());
  for (auto [buffer, offset, size, writes] :
       llvm::zip(call.getInputs().take_back(offsets.size()), offsets,
                 call.getSizes().value_or(ArrayRef<Expr>()),
                 call.getWrites().value_or(ArrayRef<bool>())))
    accesses.push_back({.op = call,
                        .buffer = buffer,
                        .offset = offset,
                        .type = IntegerType::get(call.getContext(), 8),
                        .count = size,
                        .isConst = !writes});
}

} // namespace

std::optional<Access> Access::of(Operation *op) {
  if (auto load = dyn_cast<LoadOp>(op))
    return accessOf(load, load.getType());
  if (auto store = dyn_cast<StoreOp>(op))
    return accessOf(store, store.getValue().getType());
  if (auto update = dyn_cast<UpdateOp>(op))
    return accessOf(update, update.getValue().getType());
  return std::nullopt;
}

int64_t Access::bytes() const { return bytesOf(type); }

const Schedule &scheduleOf(GridOp grid) {
  if (!grid.getScheduleAttr())
    throw Error(ErrorKind::Value, "a kernel has no schedule",
                sourceLocation(grid.getLoc()));
  return grid.getScheduleAttr().getValue();
}

const GridConfig &configOf(GridOp grid) {
  return valueOrDefault(grid.getConfigAttr());
}

const LoopConfig &configOf(LoopOp loop) {
  return valueOrDefault(loop.getConfigAttr());
}

const AccessConfig &configOf(const Access &access) {
  return valueOrDefault(access.op->getAttrOfType<AccessConfigAttr>(configName));
}

void configure(GridOp grid, function_ref<void(GridConfig &)> edit) {
  change<GridConfigAttr>(grid, configOf(grid), edit);
}

void configure(LoopOp loop, function_ref<void(LoopConfig &)> edit) {
  change<LoopConfigAttr>(loop, configOf(loop), edit);
}

void configure(const Access &access, function_ref<void(AccessConfig &)> edit) {
  if (!isa<CallOp>(access.op))
    change<AccessConfigAttr>(access.op, configOf(access), edit);
}

int64_t lookBackBytes(TypeRange types) {
  // Two nodes to a point, with 8 bytes for each 4 of a value.
  int64_t bytes = 0;
  for (Type type : types)
    bytes += 4 * std::max<int64_t>(bytesOf(type), 4);
  return bytes;
}

std::vector<Access> accessesIn(Operation *op) {
  std::vector<Access> accesses;
  op->walk([&](Operation *nested) {
    if (std::optional<Access> access = Access::of(nested))
      accesses.push_back(*access);
    else if (auto call = dyn_cast<CallOp>(nested))
      addArrays(call, accesses);
  });
  return accesses;
}

SmallVector<CallOp> callsIn(Operation *op) {
  SmallVector<CallOp> calls;
  op->walk([&](CallOp call) { calls.push_back(call); });
  return calls;
}

bool runsOnHost(Operation *op) {
  return llvm::any_of(callsIn(op), [](CallOp call) { return call.getHost(); });
}

int64_t bytesOf(Type scalar) {
  return (scalar.getIntOrFloatBitWidth() + 7) / 8;
}

int64_t costOf(Operation *op) {
  if (isa<arith::ConstantOp, ValueOp, YieldOp, scf::YieldOp>(op))
    return 0;
  if (auto call = dyn_cast<CallOp>(op))
    return static_cast<int64_t>(call.getCost());
  if (isa<scf::WhileOp>(op))
    return 100;
  if (auto math = dyn_cast<MathOp>(op))
    return math.getFunction().contains("half") ? 1 : 16;
  // These become integer code.
  if (isa<arith::ExtFOp>(op) && op->getOperand(0).getType().isBF16())
    return 3;
  if (isa<arith::TruncFOp>(op) && op->getResult(0).getType().isBF16())
    return 10;
  if (isa<arith::DivFOp, math::SqrtOp, arith::DivSIOp, arith::DivUIOp,
          arith::RemSIOp, arith::RemUIOp>(op))
    return 4;
  return 1;
}

SmallVector<Value> inlineBlock(OpBuilder &builder, Block &block,
                               ValueRange arguments) {
  IRMapping mapping;
  mapping.map(block.getArguments(), arguments);
  for (Operation &op : block.without_terminator())
    builder.clone(op, mapping);
  return llvm::map_to_vector(
      block.getTerminator()->getOperands(),
      [&](Value value) { return mapping.lookupOrDefault(value); });
}

/// Gives a combiner its own copies of the constants that CSE has shared with
/// the code around it, so that it can be moved.
static void isolate(Region &combiner) {
  SmallVector<Operation *> users;
  combiner.walk([&](Operation *op) { users.push_back(op); });
  while (!users.empty()) {
    for (OpOperand &use : users.pop_back_val()->getOpOperands()) {
      if (combiner.isAncestor(use.get().getParentRegion()))
        continue;
      auto shared = cast<OpResult>(use.get());
      Operation *copy =
          OpBuilder::atBlockBegin(&combiner.front()).clone(*shared.getOwner());
      use.set(copy->getResult(shared.getResultNumber()));
      users.push_back(copy);
    }
  }
}

void removeRedundancy(Operation *root) {
  IRRewriter rewriter(root->getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, root);
  root->walk([](Operation *op) {
    if (isa<LoopOp, ScanOp>(op))
      isolate(op->getRegions().back());
  });
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != root && isOpTriviallyDead(op))
      op->erase();
  });
}

void forEachExpr(Operation *op, function_ref<void(const Expr &)> visit) {
  rewriteExprs(op, [&](const Expr &expr) {
    visit(expr);
    return expr;
  });
}

void rewriteExprs(Operation *op, function_ref<Expr(const Expr &)> rewrite) {
  if (!isa<KernelDialect>(op->getDialect()))
    return;
  for (StringAttr name : op->getName().getAttributeNames()) {
    Attribute attribute = op->getAttr(name);
    if (auto single = dyn_cast_if_present<ExprAttr>(attribute)) {
      Expr expr = rewrite(single.getValue());
      if (expr != single.getValue())
        op->setAttr(name, ExprAttr::get(op->getContext(), expr));
    }
    auto list = dyn_cast_if_present<ExprListAttr>(attribute);
    if (!list || name == indicesName)
      continue;
    ExprList exprs = list.getValue().vec();
    for (Expr &expr : exprs)
      expr = rewrite(expr);
    if (!llvm::equal(exprs, list.getValue()))
      op->setAttr(name, ExprListAttr::get(op->getContext(), exprs));
  }
}

void replaceIndex(Operation *root, const Expr &index, const Expr &value) {
  root->walk([&](Operation *op) {
    if (op != root)
      rewriteExprs(op, [&](const Expr &expr) {
        return expr.uses(index) ? expr.replace(index, value) : expr;
      });
  });
}

Expr unusedIndex(Operation *root) {
  unsigned next = 0;
  root->walk([&](Operation *op) {
    if (isa<GridOp, LoopOp>(op))
      for (const Expr &index : Space::of(op).indices)
        next = std::max(next, index.indices().front() + 1);
  });
  return Expr::index(next);
}

Space Space::of(Operation *gridOrLoop) {
  auto list = [&](StringRef name) {
    return gridOrLoop->getAttrOfType<ExprListAttr>(name).getValue().vec();
  };
  return {list(indicesName), list(extentsName)};
}

void Space::setOn(Operation *gridOrLoop) const {
  MLIRContext *context = gridOrLoop->getContext();
  gridOrLoop->setAttr(indicesName, ExprListAttr::get(context, indices));
  gridOrLoop->setAttr(extentsName, ExprListAttr::get(context, extents));
}

void Space::insert(size_t position, const Expr &index, const Expr &extent) {
  indices.insert(indices.begin() + static_cast<ptrdiff_t>(position), index);
  extents.insert(extents.begin() + static_cast<ptrdiff_t>(position), extent);
}

void Space::moveLast(size_t position) {
  for (ExprList *list : {&indices, &extents}) {
    auto moved = list->begin() + static_cast<ptrdiff_t>(position);
    std::rotate(moved, moved + 1, list->end());
  }
}

Space Space::withoutLast() const {
  Space outer = *this;
  outer.erase(size() - 1);
  return outer;
}

void Space::erase(size_t position) {
  indices.erase(indices.begin() + static_cast<ptrdiff_t>(position));
  extents.erase(extents.begin() + static_cast<ptrdiff_t>(position));
}

bool isFloatSum(Region &combiner, unsigned k) {
  Block &block = combiner.front();
  Operation *yield = block.getTerminator();
  auto add = yield->getOperand(k).getDefiningOp<arith::AddFOp>();
  if (!add || !add->hasOneUse())
    return false;
  auto isOnlyAdded = [&](Value argument) {
    return argument.hasOneUse() && *argument.user_begin() == add;
  };
  return isOnlyAdded(block.getArgument(k)) &&
         isOnlyAdded(block.getArgument(yield->getNumOperands() + k));
}

bool mayContract(Region &combiner) {
  return llvm::all_of(
      combiner.front().getTerminator()->getOpOperands(), [&](OpOperand &sum) {
        return isFloatSum(combiner, sum.getOperandNumber()) &&
               sum.get().getDefiningOp<arith::AddFOp>().getFastmath() ==
                   arith::FastMathFlags::contract;
      });
}

bool isIntegerSum(Region &combiner) {
  Block &block = combiner.front();
  return block.getOperations().size() == 2 && isa<arith::AddIOp>(block.front());
}

LogicalResult verifyYield(Operation *op, Block &block, TypeRange types) {
  auto yield = block.empty() ? nullptr : dyn_cast<YieldOp>(block.back());
  if (!yield || !llvm::equal(yield.getOperandTypes(), types))
    return op->emitOpError("must yield (") << types << ")";
  return success();
}

LogicalResult verifyCombiner(Operation *op, Region &combiner, TypeRange types) {
  SmallVector<Type> expected(types);
  llvm::append_range(expected, types);
  expected.push_back(IntegerType::get(op->getContext(), 1));
  if (combiner.empty() || !llvm::equal(combiner.getArgumentTypes(), expected))
    return op->emitOpError("needs a combiner that takes (") << expected << ")";
  return verifyYield(op, combiner.front(), types);
}

LogicalResult verifyIdentities(Operation *op, ArrayAttr identities,
                               TypeRange types) {
  if (!llvm::equal(identities, types, [](Attribute identity, Type type) {
        return isa<TypedAttr>(identity) &&
               cast<TypedAttr>(identity).getType() == type;
      }))
    return op->emitOpError("needs identities of types (") << types << ")";
  return success();
}

LogicalResult verifyMessage(Operation *op, StringRef kind,
                            ArrayRef<Expr> details) {
  if (!parseErrorKind(kind))
    return op->emitOpError("has the unknown error kind '") << kind << "'";
  if (!llvm::all_of(details, [](const Expr &e) { return e.isHost(); }))
    return op->emitOpError("has a detail that the host cannot compute");
  return success();
}

} // namespace arrjit::kernel
