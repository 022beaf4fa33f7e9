// A selection by a mask takes a count, a scan and a scatter into a temporary.
// If it is only mapped and then reduced, the same ops can run over the whole
// array, with the reduction's identity where the mask is false.
//
// The arrays that have the count as an extent, and the ops between them, form a
// connected component. Either all of it is widened to the mask's length, or
// none.

#include "arrjit/Dialect/Array/IR/Hints.h"
#include "arrjit/Dialect/Array/Transforms/Passes.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace arrjit::array {

#define GEN_PASS_DEF_REDUCEMASKS
#include "arrjit/Dialect/Array/Transforms/Passes.h.inc"

namespace {

/// The cost of a math function, which is well above that of a branch.
constexpr int64_t costlyOp = 16;

/// The first axis that has this extent.
std::optional<unsigned> axisOf(ArrayRef<Expr> shape, const Expr &extent) {
  const Expr *found = llvm::find(shape, extent);
  return found == shape.end() ? std::nullopt
                              : std::optional<unsigned>(found - shape.begin());
}

/// A map that stores the slices of its inputs at which a mask is true.
struct Compaction {
  MapOp map;
  AllocOp buffer;
  unsigned axis = 0;
  /// The extents of what it stores, with the count along `axis`.
  ExprList shape;

  static std::optional<Compaction> of(MapOp map);
  const Expr &count() const { return shape[axis]; }

  /// The elements of a read of the buffer, as a view of one of the inputs.
  struct Source {
    Value input;
    ExprList indices;
  };
  std::optional<Source> sourceOf(ReadOp read);

private:
  std::optional<ExprList> indicesOf(ReadOp read, const Expr &stored) const;
};

std::optional<Compaction> Compaction::of(MapOp map) {
  auto hint = dyn_cast_if_present<kernel::ExprListAttr>(
      map->removeDiscardableAttr(compactsAttrName));
  if (!hint || map.getNumResults() != 0 || map.getInputs().empty() ||
      !typeOf(map.getInputs()[0]).getElementType().isInteger(1) ||
      hint.getValue().size() != map.getShape().size())
    return std::nullopt;
  std::vector<kernel::Access> stores = kernel::accessesIn(map);
  auto buffer =
      stores.empty() ? AllocOp() : stores[0].buffer.getDefiningOp<AllocOp>();
  ExprList shape = hint.getValue().vec();
  unsigned axis = llvm::mismatch(shape, map.getShape()).first - shape.begin();
  if (!buffer || axis == shape.size())
    return std::nullopt;
  return Compaction{map, buffer, axis, std::move(shape)};
}

/// Pairs the read's axes with those of `stored`, an offset over `shape`, by
/// their strides and extents. One that the read lacks has a constant index.
std::optional<ExprList> Compaction::indicesOf(ReadOp read,
                                              const Expr &stored) const {
  Expr offset = read.getOffset();
  ExprList indices(shape.size());
  for (unsigned own : offset.indices())
    for (auto [k, extent] : llvm::enumerate(shape))
      if (indices[k].is(0) && extent == shapeOf(read)[own] &&
          stored.coefficient(Expr::index(k)) ==
              offset.coefficient(Expr::index(own))) {
        indices[k] = Expr::index(own);
        break;
      }
  if (indices[axis].is(0))
    return std::nullopt;
  std::optional<int64_t> rest = (offset - stored.at(indices)).constant();
  Expr stride = stored.coefficient(Expr::index(shape.size() - 1)).value_or(0);
  if (int64_t bytes = stride.constant().value_or(0);
      rest && *rest > 0 && bytes > 0 && indices.back().is(0))
    indices.back() = *rest / bytes;
  return stored.at(indices) == offset ? std::optional(indices) : std::nullopt;
}

std::optional<Compaction::Source> Compaction::sourceOf(ReadOp read) {
  for (const kernel::Access &access : kernel::accessesIn(map)) {
    auto store = dyn_cast<kernel::StoreOp>(access.op);
    auto element = store ? dyn_cast<BlockArgument>(store.getValue()) : nullptr;
    if (!element || element.getOwner() != map.getBody() ||
        access.swapped != read.getSwapped() ||
        access.type != typeOf(read).getElementType())
      continue;
    // The store's position is the mask's inclusive scan, which starts at 1.
    Expr stored =
        access.offset.replace(Expr::operand(0), Expr::index(axis) + 1);
    if (std::optional<ExprList> indices = indicesOf(read, stored))
      return Source{map.getInputs()[element.getArgNumber()], *indices};
  }
  return std::nullopt;
}

using Compactions = llvm::MapVector<Value, Compaction>;

/// The ops on the arrays that are made from one selection, and from those that
/// meet it. Selections with one count have one mask.
class Component {
public:
  Component(Compactions &all, Compaction &start)
      : all(all), first(&start), count(start.count()),
        length(start.map.getShape()[start.axis]) {}

  /// Finds the ops, and tells whether they can all be widened.
  bool collect();
  void widen();

private:
  bool add(Compaction &selection);
  bool visit(Operation *op);
  bool canWiden(ReadOp read);
  bool canWiden(ViewOp view) const;
  bool canWiden(MapOp map) const;
  bool canWiden(ReduceOp reduce) const;
  bool canWiden(ContractOp contract) const;
  bool fitsSelection(ArrayRef<Expr> shape) const;
  bool isSelected(Value value) const {
    return isa<ArrayType>(value.getType()) && axisOf(shapeOf(value), count);
  }

  ArrayType widened(Value array) const;
  Value maskFor(OpBuilder &builder, Value array) const;
  void neutralize(OpOperand &operand, TypedAttr neutral) const;
  void predicate(MapOp map) const;
  void widen(Operation *op);

  Compactions &all;
  /// The earliest selection, whose mask serves them all.
  Compaction *first;
  Expr count, length;
  llvm::SetVector<Compaction *> selections;
  llvm::SetVector<Operation *> ops;
};

//===----------------------------------------------------------------------===//
// What can be widened
//===----------------------------------------------------------------------===//

bool Component::add(Compaction &selection) {
  if (!selections.insert(&selection))
    return true;
  if (selection.count() != count ||
      selection.map.getShape()[selection.axis] != length ||
      selection.map->getBlock() != first->map->getBlock())
    return false;
  if (selection.map->isBeforeInBlock(first->map))
    first = &selection;
  for (Operation *user : selection.buffer->getUsers())
    if (isa<ReadOp>(user))
      ops.insert(user);
    else if (!selection.map->isAncestor(user))
      return false;
  return true;
}

bool Component::canWiden(ReadOp read) {
  if (auto *found = all.find(read.getBuffer()); found != all.end())
    return add(found->second) && found->second.sourceOf(read);
  std::optional<unsigned> axis = axisOf(shapeOf(read), count);
  return axis && !read.getOffset().uses(Expr::index(*axis));
}

/// It must keep each selected element's place, or repeat something along them.
bool Component::canWiden(ViewOp view) const {
  std::optional<unsigned> axis = axisOf(shapeOf(view), count),
                          from = axisOf(shapeOf(view.getInput()), count);
  return axis && llvm::all_of(llvm::enumerate(view.getMap()), [&](auto each) {
           return each.index() == from ? each.value() == Expr::index(*axis)
                                       : !each.value().uses(Expr::index(*axis));
         });
}

bool Component::canWiden(MapOp map) const {
  std::optional<unsigned> axis = axisOf(map.getShape(), count);
  bool isPlain = axis && kernel::callsIn(map).empty() &&
                 llvm::none_of(kernel::accessesIn(map),
                               std::mem_fn(&kernel::Access::writes));
  // An index would be a place in the selection, as for `argmax`.
  map.getBody()->walk([&](Operation *op) {
    kernel::forEachExpr(op, [&](const Expr &expr) {
      isPlain = isPlain && !expr.uses(Expr::index(*axis));
    });
  });
  return isPlain;
}

/// A float product of a few factors must take them in order, which a longer one
/// would not.
bool Component::canWiden(ReduceOp reduce) const {
  return !reduce.getOrdered() &&
         reduce.getCombiner().getOps<arith::MulFOp>().empty();
}

/// A factor that cannot be set to zero could bring in an infinity.
bool Component::canWiden(ContractOp contract) const {
  return fitsSelection(contract.getProductShape()) &&
         (isSelected(contract.getResult(0)) ||
          llvm::all_of(contract.getFactors(),
                       [&](Value factor) { return isSelected(factor); }));
}

/// Work that outgrows the selections, such as a product of each selected row
/// with a matrix, is worth doing on the selected rows alone.
bool Component::fitsSelection(ArrayRef<Expr> shape) const {
  return llvm::count(shape, count) == 1 &&
         llvm::any_of(selections, [&](const Compaction *selection) {
           return llvm::all_of(shape, [&](const Expr &extent) {
             return extent.is(1) || llvm::count(shape, extent) <=
                                        llvm::count(selection->shape, extent);
           });
         });
}

bool Component::visit(Operation *op) {
  for (Value operand : op->getOperands())
    if (isSelected(operand))
      ops.insert(operand.getDefiningOp());
  for (Value result : op->getResults())
    if (isSelected(result))
      ops.insert(result.user_begin(), result.user_end());
  if (op->getBlock() != first->map->getBlock())
    return false;
  if (auto read = dyn_cast<ReadOp>(op))
    return canWiden(read);
  return isa<ViewOp, MapOp, ReduceOp, ContractOp>(op);
}

bool Component::collect() {
  if (!add(*first))
    return false;
  // The list grows while it is visited.
  for (size_t done = 0; done < ops.size();)
    if (!visit(ops[done++]))
      return false;
  return llvm::all_of(ops, [&](Operation *op) {
    return first->map->isBeforeInBlock(op) &&
           llvm::all_of(op->getResults(),
                        [&](Value result) {
                          return !isSelected(result) ||
                                 fitsSelection(shapeOf(result));
                        }) &&
           llvm::TypeSwitch<Operation *, bool>(op)
               .Case<ViewOp, MapOp, ReduceOp, ContractOp>(
                   [&](auto each) { return canWiden(each); })
               .Default(true);
  });
}

//===----------------------------------------------------------------------===//
// Widening
//===----------------------------------------------------------------------===//

ArrayType Component::widened(Value array) const {
  ExprList shape = shapeOf(array).vec();
  llvm::replace(shape, count, length);
  return ArrayType::get(typeOf(array).getElementType(), shape);
}

/// The mask, in the shape that a selected array is about to have.
Value Component::maskFor(OpBuilder &builder, Value array) const {
  ExprList indices(first->shape.size());
  indices[first->axis] = Expr::index(axisOf(shapeOf(array), count).value());
  auto type = ArrayType::get(builder.getI1Type(), widened(array).getShape());
  return builder.createOrFold<ViewOp>(
      array.getLoc(), type, first->map.getInputs()[0], ArrayRef(indices));
}

void Component::neutralize(OpOperand &operand, TypedAttr neutral) const {
  ImplicitLocOpBuilder at(operand.getOwner()->getLoc(), operand.getOwner());
  ArrayType type = widened(operand.get());
  auto map =
      MapOp::create(at, TypeRange{type}, type.getShape(),
                    ValueRange{maskFor(at, operand.get()), operand.get()});
  Block *body = at.createBlock(&map.getBodyRegion(), {},
                               {at.getI1Type(), neutral.getType()},
                               {at.getLoc(), at.getLoc()});
  Value term =
      arith::SelectOp::create(at, body->getArgument(0), body->getArgument(1),
                              arith::ConstantOp::create(at, neutral));
  kernel::YieldOp::create(at, term);
  operand.set(map.getResult(0));
}

/// Element code that may fail, load or loop must see only the selected
/// elements, and code that is costly gains from skipping the others.
void Component::predicate(MapOp map) const {
  Block &body = *map.getBody();
  if (isMemoryEffectFree(map) && llvm::none_of(body, [](Operation &op) {
        return op.getNumRegions() > 0 || kernel::costOf(&op) >= costlyOp;
      }))
    return;
  ImplicitLocOpBuilder at(map.getLoc(), map);
  Value like = map.getNumResults() ? map.getResult(0) : map.getInputs()[0];
  map.getInputsMutable().append(maskFor(at, like));
  Operation *yield = body.getTerminator();
  at.setInsertionPoint(yield);
  auto branch = scf::IfOp::create(at, yield->getOperandTypes(),
                                  body.addArgument(at.getI1Type(), at.getLoc()),
                                  /*addThenBlock=*/true,
                                  /*addElseBlock=*/true);
  Block &selected = branch.getThenRegion().front();
  selected.getOperations().splice(selected.end(), body.getOperations(),
                                  body.begin(), branch->getIterator());
  at.setInsertionPointToEnd(&selected);
  scf::YieldOp::create(at, yield->getOperands());
  at.setInsertionPointToEnd(&branch.getElseRegion().front());
  SmallVector<Value> zeros;
  for (Type type : yield->getOperandTypes())
    zeros.push_back(arith::ConstantOp::create(at, at.getZeroAttr(type)));
  scf::YieldOp::create(at, zeros);
  yield->setOperands(branch.getResults());
}

void Component::widen(Operation *op) {
  OpBuilder builder(op);
  auto read = dyn_cast<ReadOp>(op);
  if (auto *found = read ? all.find(read.getBuffer()) : all.end();
      found != all.end()) {
    auto [input, indices] = found->second.sourceOf(read).value();
    read.replaceAllUsesWith(builder.createOrFold<ViewOp>(
        op->getLoc(), widened(read), input, ArrayRef(indices)));
    return op->erase();
  }
  if (auto map = dyn_cast<MapOp>(op)) {
    predicate(map);
    ExprList shape = map.getShape().vec();
    llvm::replace(shape, count, length);
    map.setShape(shape);
  } else if (!isSelected(op->getResult(0))) {
    auto reduce = dyn_cast<ReduceOp>(op);
    for (OpOperand &operand : op->getOpOperands())
      neutralize(
          operand,
          reduce ? cast<TypedAttr>(
                       reduce.getIdentities()[operand.getOperandNumber()])
                 : builder.getZeroAttr(typeOf(operand.get()).getElementType()));
  }
  for (Value result : op->getResults())
    result.setType(widened(result));
}

void Component::widen() {
  // From the last op back, so that each still finds the count in its operands.
  SmallVector<Operation *> ordered = ops.takeVector();
  llvm::sort(ordered, std::mem_fn(&Operation::isBeforeInBlock));
  for (Operation *op : llvm::reverse(ordered))
    widen(op);
  for (Compaction *selection : selections) {
    std::exchange(selection->map, nullptr).erase();
    selection->buffer.erase();
  }
}

struct ReduceMasks : impl::ReduceMasksBase<ReduceMasks> {
  void run(ProgramOp program, ShapeEnvironment &) override {
    Compactions all;
    for (Block *block : stepBlocks(program))
      for (MapOp map : block->getOps<MapOp>())
        if (std::optional<Compaction> selection = Compaction::of(map))
          all.try_emplace(selection->buffer.getResult(), *selection);
    for (Compaction &selection : llvm::make_second_range(all))
      if (selection.map)
        if (Component component(all, selection); component.collect())
          component.widen();
  }
};

} // namespace
} // namespace arrjit::array
