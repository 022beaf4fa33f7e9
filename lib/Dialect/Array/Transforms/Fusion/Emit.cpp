// Writes a group as a kernel, by asking each array for one element.

#include "Group.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

#include <unordered_map>

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::fusion {
namespace {

using Elements = SmallVector<Value, 2>;
using ElementKey = std::pair<Operation *, ExprList>;

struct KeyHash {
  size_t operator()(const ElementKey &key) const {
    return llvm::hash_combine(key.first, hash_value(key.second));
  }
};

/// A block that is being filled.
struct Scope {
  Scope *parent = nullptr;
  Block *block = nullptr;
  ExprList indices;
  /// What is needed under a condition may be out of range outside it.
  bool isConditional = false;
  /// The loop or branch in this block whose own scope is being filled.
  Operation *open = nullptr;
  std::unordered_map<ElementKey, Elements, KeyHash> known;

  OpBuilder builder() const {
    return open ? OpBuilder(open) : OpBuilder::atBlockEnd(block);
  }

  /// The outermost scope in which an element at these indices can be computed.
  Scope &home(const ExprList &at) {
    std::vector<unsigned> needed = indicesIn(at);
    auto isNeeded = [&](const Expr &index) {
      return llvm::is_contained(needed, index.indices().front());
    };
    Scope *scope = this;
    while (scope->parent && !scope->isConditional &&
           llvm::none_of(scope->indices, isNeeded))
      scope = scope->parent;
    return *scope;
  }
};

SmallVector<Type> elementTypes(Operation *op) {
  return llvm::map_to_vector(op->getResults(), [](Value result) {
    return typeOf(result).getElementType();
  });
}

void copyCombiner(Operation *reduction, Region &destination) {
  IRMapping mapping;
  reduction->getRegion(0).cloneInto(&destination, mapping);
}

ArrayAttr identitiesOf(Operation *reduction) {
  if (auto reduce = dyn_cast<ReduceOp>(reduction))
    return reduce.getIdentities();
  return cast<ScanOp>(reduction).getIdentities();
}

class KernelEmitter {
public:
  explicit KernelEmitter(const Group &group)
      : group(group), nextIndex(group.shape.size()) {}

  void emit();

private:
  void emitOutputs(Scope &scope);
  Elements elementsOf(Operation *op, const ExprList &at, Scope &scope);
  Value element(Value array, const ExprList &at, Scope &scope);
  Elements inputsAt(Operation *op, const ExprList &at, Scope &scope);
  Elements seedsAt(Operation *reduction, const ExprList &at, Scope &scope);

  Elements compute(Operation *op, const ExprList &at, Scope &scope);
  Elements computeMap(MapOp map, const ExprList &at, Scope &scope);
  Value computeChoice(ArrayRef<Choice> choices, const ExprList &at,
                      Location loc, Scope &scope);
  Elements computeUnrolled(Operation *reduction, const ExprList &at,
                           Scope &scope);
  Elements computeReduction(ReduceOp reduce, const ExprList &at, Scope &scope);

  /// Fills `block` of `op`, which the scope's builder has just made.
  template <typename Fill>
  void within(Scope &scope, Operation *op, Block &block, ExprList indices,
              Fill fill) {
    Scope inner{&scope, &block, std::move(indices), isa<scf::IfOp>(op)};
    Operation *outer = std::exchange(scope.open, op);
    fill(inner);
    scope.open = outer;
  }

  const Group &group;
  unsigned nextIndex;
};

Value KernelEmitter::element(Value array, const ExprList &at, Scope &scope) {
  return elementsOf(array.getDefiningOp(), at,
                    scope)[cast<OpResult>(array).getResultNumber()];
}

Elements KernelEmitter::elementsOf(Operation *op, const ExprList &at,
                                   Scope &scope) {
  ElementKey key(op, at);
  Scope &home = scope.home(at);
  for (Scope *outer = &home; outer; outer = outer->parent)
    if (auto found = outer->known.find(key); found != outer->known.end())
      return found->second;
  Elements elements = compute(op, at, home);
  home.known.emplace(std::move(key), elements);
  return elements;
}

Elements KernelEmitter::inputsAt(Operation *op, const ExprList &at,
                                 Scope &scope) {
  Elements inputs;
  for (Value input : termsOf(op))
    inputs.push_back(element(input, at, scope));
  return inputs;
}

/// Empty unless it is an ordered reduction.
Elements KernelEmitter::seedsAt(Operation *reduction, const ExprList &at,
                                Scope &scope) {
  Elements seeds;
  if (auto reduce = dyn_cast<ReduceOp>(reduction))
    for (Value seed : reduce.getSeeds())
      seeds.push_back(element(seed, seedIndices(reduce, at), scope));
  return seeds;
}

Elements KernelEmitter::compute(Operation *op, const ExprList &at,
                                Scope &scope) {
  if (auto read = dyn_cast<ReadOp>(op)) {
    OpBuilder builder = scope.builder();
    return {kernel::LoadOp::create(
        builder, op->getLoc(), read.getType().getElementType(),
        read.getBuffer(), read.getOffset().at(at), {}, read.getSwapped())};
  }
  if (auto view = dyn_cast<ViewOp>(op))
    return {element(view.getInput(), viewedIndices(view, at), scope)};
  if (auto map = dyn_cast<MapOp>(op))
    return computeMap(map, at, scope);
  if (auto choose = dyn_cast<ChooseOp>(op))
    return {computeChoice(choicesAt(choose, at), at, op->getLoc(), scope)};
  if (!isLoopingReduction(op))
    return computeUnrolled(op, at, scope);
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return computeReduction(reduce, at, scope);

  Elements inputs = inputsAt(op, at, scope);
  OpBuilder builder = scope.builder();
  auto scan = kernel::ScanOp::create(builder, op->getLoc(), elementTypes(op),
                                     inputs, ValueRange(), identitiesOf(op));
  copyCombiner(op, scan.getCombiner());
  return scan.getResults();
}

Elements KernelEmitter::computeMap(MapOp map, const ExprList &at,
                                   Scope &scope) {
  IRMapping mapping;
  mapping.map(map.getBody()->getArguments(), inputsAt(map, at, scope));
  OpBuilder builder = scope.builder();
  for (Operation &op : map.getBody()->without_terminator())
    builder.clone(op, mapping)->walk([&](Operation *copy) {
      kernel::rewriteExprs(copy, [&](const Expr &e) { return e.at(at); });
    });
  Elements results;
  for (Value yielded : map.getBody()->getTerminator()->getOperands())
    results.push_back(mapping.lookup(yielded));
  return results;
}

Value KernelEmitter::computeChoice(ArrayRef<Choice> choices, const ExprList &at,
                                   Location loc, Scope &scope) {
  const Choice &first = choices.front();
  if (choices.size() == 1)
    return element(first.input, at, scope);
  OpBuilder builder = scope.builder();
  Value condition = kernel::ValueOp::create(builder, loc, builder.getI1Type(),
                                            first.condition);
  auto branch =
      scf::IfOp::create(builder, loc, typeOf(first.input).getElementType(),
                        condition, /*withElseRegion=*/true);
  for (bool taken : {true, false}) {
    Block *block = taken ? branch.thenBlock() : branch.elseBlock();
    within(scope, branch, *block, {}, [&](Scope &inner) {
      Value value = computeChoice(
          taken ? choices.take_front() : choices.drop_front(), at, loc, inner);
      OpBuilder end = inner.builder();
      scf::YieldOp::create(end, loc, value);
    });
  }
  return branch.getResult(0);
}

Elements KernelEmitter::computeUnrolled(Operation *reduction,
                                        const ExprList &at, Scope &scope) {
  OpBuilder builder = scope.builder();
  auto constant = [&](Attribute value) -> Value {
    return arith::ConstantOp::create(builder, reduction->getLoc(),
                                     cast<TypedAttr>(value));
  };
  Elements total = seedsAt(reduction, at, scope);
  if (total.empty())
    total = llvm::map_to_vector<2>(identitiesOf(reduction), constant);
  Value inOrder = constant(builder.getBoolAttr(true));
  for (const ExprList &term : unrolledTerms(reduction, at)) {
    total.append(inputsAt(reduction, term, scope));
    total.push_back(inOrder);
    total =
        kernel::inlineBlock(builder, reduction->getRegion(0).front(), total);
  }
  return total;
}

Elements KernelEmitter::computeReduction(ReduceOp reduce, const ExprList &at,
                                         Scope &scope) {
  kernel::Space space;
  ExprList reduced;
  for (const Expr &extent : reducedExtents(reduce)) {
    reduced.push_back(extent.is(1) ? Expr(0) : Expr::index(nextIndex++));
    if (!extent.is(1))
      space.insert(space.size(), reduced.back(), extent);
  }
  Elements seeds = seedsAt(reduce, at, scope);
  OpBuilder builder = scope.builder();
  auto loop = kernel::LoopOp::create(builder, reduce.getLoc(),
                                     elementTypes(reduce), space.indices,
                                     space.extents, reduce.getIdentities());
  loop.getSeedsMutable().assign(seeds);
  copyCombiner(reduce, loop.getCombiner());
  within(scope, loop, loop.getBodyRegion().emplaceBlock(), space.indices,
         [&](Scope &inner) {
           Elements inputs =
               inputsAt(reduce, joinIndices(reduce, at, reduced), inner);
           OpBuilder end = inner.builder();
           kernel::YieldOp::create(end, reduce.getLoc(), inputs);
         });
  return loop.getResults();
}

/// Every load comes before the first store, which is what allows a kernel to
/// update an array in place.
void KernelEmitter::emitOutputs(Scope &scope) {
  SmallVector<std::tuple<WriteOp, Expr, Value>> stores;
  for (Operation *output : llvm::reverse(group.outputs)) {
    for (const ExprList &point : group.points) {
      if (auto write = dyn_cast<WriteOp>(output))
        stores.emplace_back(write, write.getOffset().at(point),
                            element(write.getInput(), point, scope));
      else
        elementsOf(output, point, scope);
    }
  }
  OpBuilder builder = scope.builder();
  for (auto &[write, offset, value] : stores)
    kernel::StoreOp::create(builder, write.getLoc(), value, write.getBuffer(),
                            offset, {}, write.getSwapped());
}

void KernelEmitter::emit() {
  kernel::Space outer, inner;
  for (unsigned axis : group.axes) {
    kernel::Space &space =
        !group.rowAxes || llvm::is_contained(*group.rowAxes, axis) ? outer
                                                                   : inner;
    space.insert(space.size(), Expr::index(axis), group.shape[axis]);
  }

  Location loc = group.outputs.front()->getLoc();
  OpBuilder builder(group.outputs.front());
  auto grid =
      kernel::GridOp::create(builder, loc, outer.indices, outer.extents);
  Scope top{nullptr, &grid.getBodyRegion().emplaceBlock()};
  if (inner.size() == 0)
    return emitOutputs(top);

  builder = top.builder();
  auto loop = kernel::LoopOp::create(builder, loc, TypeRange(), inner.indices,
                                     inner.extents, builder.getArrayAttr({}));
  within(top, loop, loop.getBodyRegion().emplaceBlock(), inner.indices,
         [&](Scope &row) {
           emitOutputs(row);
           OpBuilder end = row.builder();
           kernel::YieldOp::create(end, loc, ValueRange());
         });
}

} // namespace

void emitKernel(const Group &group) { KernelEmitter(group).emit(); }

} // namespace arrjit::fusion
