#include "arrjit/Dialect/Kernel/Transforms/Privatize.h"

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Array/IR/ProgramState.h"
#include "arrjit/Dialect/Kernel/Analysis/Features.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"
#include "arrjit/Dialect/Kernel/IR/Subscripts.h"
#include "arrjit/Dialect/Kernel/Transforms/Spaces.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace arrjit::kernel {
namespace {

/// An outer axis this long is cut in preference to the lanes' own.
constexpr int64_t longOuterAxis = 32;
/// Copies are a multiple of this apart, so that no two share a cache line or
/// the one that is fetched with it.
constexpr int64_t copyAlignment = 128;

using UpdatesByBuffer = llvm::MapVector<Value, SmallVector<UpdateOp, 1>>;

UpdatesByBuffer updatesIn(GridOp grid) {
  UpdatesByBuffer updates;
  grid.walk([&](UpdateOp op) { updates[op.getBuffer()].push_back(op); });
  return updates;
}

Expr elementsOf(UpdateOp update) {
  return floorDiv(array::spanOf(update.getBuffer()),
                  bytesOf(update.getValue().getType()));
}

/// Whether the combiner gives one result in any order, or need not.
bool mayReorder(UpdateOp update, array::ProgramOp program) {
  Region &combiner = update.getCombiner();
  TypedAttr identity = identityOf(combiner);
  if (!identity || isa<IntegerAttr>(identity))
    return identity != nullptr;
  auto add = dyn_cast<arith::AddFOp>(combiner.front().front());
  return add && (array::optionsOf(program).fastmath ||
                 arith::bitEnumContainsAll(add.getFastmath(),
                                           arith::FastMathFlags::reassoc));
}

/// Whether the buffer's span starts at offset 0.
bool startsAtZero(Value buffer, array::ProgramOp program,
                  ShapeEnvironment &env) {
  auto argument = buffer.getDefiningOp<array::ArgumentOp>();
  if (!argument)
    return buffer.getDefiningOp<array::AllocOp>() != nullptr;
  unsigned number = argument.getNumber();
  const Signature &signature = valueOrDefault(program.getSignatureAttr());
  return number < signature.arguments.size() &&
         llvm::all_of(
             llvm::seq<unsigned>(signature.arguments[number].rank),
             [&](unsigned axis) {
               return env.guard(
                   le(0, Expr::leaf(ExprKind::Stride, number, axis)));
             });
}

/// Whether they treat their buffer alike, as an array of one type.
bool areUniform(ArrayRef<UpdateOp> updates, ShapeEnvironment &env) {
  UpdateOp first = updates.front();
  return llvm::all_of(updates, [&](UpdateOp update) {
    return !update.getSwapped() &&
           OperationEquivalence::isRegionEquivalentTo(
               &update.getCombiner(), &first.getCombiner(),
               OperationEquivalence::IgnoreLocations) &&
           isMultiple(update.getOffset(), bytesOf(update.getValue().getType()),
                      env);
  });
}

/// The copies of one array, one after another.
struct Copies {
  /// One of the updates, for its type and its combiner.
  UpdateOp model;
  Value original, buffer;
  Expr elements, pitch;

  Type type() { return model.getValue().getType(); }
  Expr offsetOf(const Expr &part, const Expr &element) {
    return pitch * part + element * bytesOf(type());
  }
  Value identity(OpBuilder &at) {
    return arith::ConstantOp::create(at, model.getLoc(),
                                     identityOf(model.getCombiner()));
  }
};

/// Each part fills its own copy, which is then in its core's cache.
void addFill(Copies &copies, GridOp grid) {
  Location loc = copies.model.getLoc();
  Expr element = unusedIndex(grid);
  OpBuilder at = OpBuilder::atBlockBegin(grid.getBody());
  auto loop = LoopOp::create(at, loc, TypeRange(), element, copies.elements,
                             at.getArrayAttr({}));
  at.createBlock(&loop.getBodyRegion());
  StoreOp::create(at, loc, copies.identity(at), copies.buffer,
                  copies.offsetOf(grid.getIndices().front(), element), {});
  YieldOp::create(at, loc, ValueRange());
}

/// What was never updated is left alone: it may lie between an argument's
/// elements.
GridOp addMerge(Copies &copies, GridOp grid) {
  Location loc = copies.model.getLoc();
  Region &combiner = copies.model.getCombiner();
  Expr element = Expr::index(0), part = Expr::index(1);
  Type type = copies.type();
  OpBuilder at(grid->getBlock(), ++grid->getIterator());
  auto merge = GridOp::create(at, loc, element, copies.elements);
  at.createBlock(&merge.getBodyRegion());
  auto loop = LoopOp::create(at, loc, type, part, grid.getExtents(),
                             at.getArrayAttr(identityOf(combiner)));
  IRMapping mapping;
  combiner.cloneInto(&loop.getCombiner(), mapping);
  at.createBlock(&loop.getBodyRegion());
  YieldOp::create(at, loc,
                  LoadOp::create(at, loc, type, copies.buffer,
                                 copies.offsetOf(part, element), {})
                      .getResult());

  at.setInsertionPointAfter(loop);
  auto bitsOf = [&](Value value) {
    return at.createOrFold<arith::BitcastOp>(
        loc, at.getIntegerType(type.getIntOrFloatBitWidth()), value);
  };
  Value total = loop.getResult(0), untouched = bitsOf(copies.identity(at));
  Value changes = arith::CmpIOp::create(at, loc, arith::CmpIPredicate::ne,
                                        bitsOf(total), untouched);
  at = scf::IfOp::create(at, loc, changes, /*withElseRegion=*/false)
           .getThenBodyBuilder();
  Expr offset = element * bytesOf(type);
  Value old = LoadOp::create(at, loc, type, copies.original, offset, {});
  Value inOrder = arith::ConstantOp::create(at, loc, at.getBoolAttr(false));
  StoreOp::create(
      at, loc, inlineBlock(at, combiner.front(), {old, total, inOrder}).front(),
      copies.original, offset, {});
  return merge;
}

/// Makes the grid's axes a loop, of which each point takes a run.
void cutIntoParts(GridOp grid, const Expr &parts, ShapeEnvironment &env) {
  collapseSpace(grid);
  orderSpace(grid);
  Space inner = Space::of(grid);
  size_t axis = 0;
  while (axis + 1 < inner.size() &&
         !env.guardEstimate(le(longOuterAxis, inner.extents[axis])))
    ++axis;
  Expr part = unusedIndex(grid), index = inner.indices[axis],
       extent = inner.extents[axis];
  Expr length = max(1, ceilDiv(extent, max(1, parts)));
  sinkAxes(grid, 0);
  auto loop = cast<LoopOp>(grid.getBody()->front());
  configure(loop, [&](LoopConfig &config) {
    config.wholeLength = product(inner.extents);
    inner.extents[axis] = length;
    config.partLength = product(inner.extents);
  });
  inner.extents[axis] = min(length, extent - part * length);
  inner.setOn(loop);
  replaceIndex(loop, index, part * length + index);
  Space{{part}, {ceilDiv(extent, length)}}.setOn(grid);
}

} // namespace

std::optional<UpdateCounts> countPrivatizable(GridOp grid,
                                              ShapeEnvironment &env) {
  UpdatesByBuffer updatesOf = updatesIn(grid);
  if (updatesOf.empty() || grid.getIndices().empty() || hasPinnedCall(grid))
    return std::nullopt;
  auto program = grid->getParentOfType<array::ProgramOp>();
  std::vector<Access> accesses = accessesIn(grid);
  UpdateCounts counts;
  for (auto &[buffer, updates] : updatesOf) {
    auto meets = [&, buffer = buffer](const Access &other) {
      return (other.buffer != buffer || !isa<UpdateOp>(other.op)) &&
             array::overlapOf(other.buffer, buffer, env) != Overlap::None;
    };
    if (!mayReorder(updates.front(), program) || !areUniform(updates, env) ||
        !startsAtZero(buffer, program, env) || llvm::any_of(accesses, meets))
      return std::nullopt;
    counts.elements = counts.elements + elementsOf(updates.front());
    for (UpdateOp update : updates)
      counts.updates = counts.updates + executionsOf(update);
  }
  return counts;
}

SmallVector<GridOp> privatizeUpdates(GridOp grid, const Expr &parts,
                                     ShapeEnvironment &env) {
  cutIntoParts(grid, parts, env);
  SmallVector<GridOp> merges;
  for (auto &[original, updates] : updatesIn(grid)) {
    Expr pitch =
        copyAlignment * (ceilDiv(array::spanOf(original), copyAlignment) + 1);
    OpBuilder at(grid);
    Copies copies{updates.front(), original,
                  array::AllocOp::create(
                      at, grid.getLoc(), pitch * grid.getExtents().front(),
                      false, "each part of the updates has a copy of its own"),
                  elementsOf(updates.front()), pitch};
    for (UpdateOp update : updates) {
      Subscripts::removeFrom(update);
      update.getBufferMutable().assign(copies.buffer);
      update.setOffset(update.getOffset() + pitch * grid.getIndices().front());
    }
    addFill(copies, grid);
    merges.push_back(addMerge(copies, grid));
  }
  return merges;
}

} // namespace arrjit::kernel
