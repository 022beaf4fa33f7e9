#include "Batch.h"

#include "ExprExpander.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace arrjit::array::loops {
namespace {

/// A map that costs more is skipped where it is padding.
constexpr int64_t cheapMap = 12;
/// Padding may multiply the elements of a middle iteration by this much.
constexpr int64_t mostPadding = 8;

/// Whether it may run for elements that the program does not have.
bool isHarmless(MapOp map) {
  return !map.getBodyRegion()
              .walk([](Operation *op) {
                bool isUnsafe =
                    !isMemoryEffectFree(op) ||
                    isa<scf::WhileOp, scf::ForOp, kernel::CallOp>(op);
                return isUnsafe ? WalkResult::interrupt()
                                : WalkResult::advance();
              })
              .wasInterrupted();
}

/// Whether sums and products are all that it does with `counter`.
bool isPolynomialIn(const Expr &expr, const Expr &counter) {
  return llvm::all_of(expr.terms(), [&](const Term &term) {
    return llvm::all_of(term.factors, [&](const Expr &factor) {
      return factor == counter || !factor.uses(counter);
    });
  });
}

Value conditionOf(ImplicitLocOpBuilder &at, const Expr &condition) {
  return kernel::ValueOp::create(at, at.getI1Type(), condition);
}

} // namespace

Batch::Batch(ForOp loop, LoopContext &context)
    : at(before(loop)), extent(extentOf(loop, context.env)), loop(loop),
      context(context), counter(loop.getInduction()) {}

bool Batch::pad(ArrayRef<Expr> shape) {
  return llvm::all_of(shape, [&](const Expr &length) {
    if (!isRagged(length) || bounds.contains(length))
      return true;
    std::optional<Expr> bound =
        suitsIndices(length)
            ? context.env.upperBound(length, counter.immediate(0))
            : std::nullopt;
    if (!bound || !context.isWorthwhile(mostPadding * (length + 2) - *bound, 0))
      return false;
    bounds.emplace(length,
                   context.env.guard(le(0, *bound)) ? *bound : max(*bound, 0));
    return true;
  });
}

ExprList Batch::padded(ArrayRef<Expr> shape, bool varies) const {
  ExprList extents(varies, extent);
  for (const Expr &length : shape)
    extents.push_back(isRagged(length) ? bounds.at(length) : length);
  return extents;
}

/// The condition, on a batched array's indices, that they are not padding.
Expr Batch::liveIn(ArrayRef<Expr> shape,
                   std::optional<ArrayRef<int64_t>> axes) const {
  Expr live = 1;
  for (auto [axis, length] : llvm::enumerate(shape))
    if (isRagged(length) && (!axes || llvm::is_contained(*axes, axis)))
      live = both(live, shift(leadOf(length).is(0)
                                  ? lt(Expr::index(axis), length)
                                  : le(leadOf(length), Expr::index(axis)),
                              shape.size()));
  return live;
}

/// The padding at the start of an axis.
Expr Batch::leadOf(const Expr &length) const {
  return length.coefficient(counter) == Expr(-1) ? bounds.at(length) - length
                                                 : 0;
}

/// Makes a step's indices count from the start of the padding.
void Batch::align(Operation *step, ArrayRef<Expr> shape) const {
  ExprList own = indexRange(0, shape.size());
  for (auto [index, length] : llvm::zip(own, shape))
    index = index - leadOf(length);
  if (auto view = dyn_cast<ViewOp>(step)) {
    ExprList map = view.getMap().vec();
    for (auto [index, length] : llvm::zip(map, shapeOf(view.getInput())))
      index = index.at(own) + leadOf(length);
    view.setMap(map);
  } else if (own != indexRange(0, shape.size())) {
    rewriteIndices(step, own);
  }
}

Expr Batch::shift(const Expr &expr, size_t rank) const {
  return expr.at(indexRange(1, rank))
      .replace(counter, ForOp(loop).getLower() + Expr::index(0));
}

void Batch::shiftAccess(Operation *op, size_t rank) {
  std::optional<kernel::Subscripts> subscripts = kernel::Subscripts::of(op);
  if (subscripts) {
    const kernel::Layout &layout = subscripts->layout.getValue();
    auto varies = [&](const Expr &expr) { return expr.uses(counter); };
    if (!varies(layout.offset) && llvm::none_of(layout.shape, varies)) {
      for (Expr &subscript : subscripts->exprs)
        subscript = shift(subscript, rank);
      return subscripts->setOn(op);
    }
    kernel::Subscripts::removeFrom(op);
  }
  Expr offset = op->getAttrOfType<kernel::ExprAttr>("offset").getValue();
  op->setAttr("offset",
              kernel::ExprAttr::get(op->getContext(), shift(offset, rank)));
}

bool Batch::anyVaries(ValueRange originals) const {
  return llvm::any_of(originals, [&](Value original) {
    return arrays.lookup(original).varies;
  });
}

Value Batch::valueOf(Value original) {
  auto [value, varies] = arrays.at(original);
  size_t rank = typeOf(original).getRank();
  return varies ? value
                : makeView(at, value, indexRange(1, rank),
                           padded(shapeOf(original), true));
}

/// Its expressions are still those of the step.
Operation *Batch::copy(Operation *step, ValueRange operands, bool varies) {
  Operation *made = at.clone(*step);
  made->setOperands(operands);
  for (auto [original, result] :
       llvm::zip(step->getResults(), made->getResults())) {
    result.setType(ArrayType::get(typeOf(original).getElementType(),
                                  padded(shapeOf(original), varies)));
    arrays[original] = {result, varies};
  }
  return made;
}

/// Each iteration gets a slice of one buffer.
bool Batch::addAlloc(AllocOp alloc) {
  if (!pad(alloc.getBytes()) ||
      llvm::any_of(alloc->getUsers(), llvm::IsaPred<kernel::CallOp>))
    return false;
  Expr slice = padded(alloc.getBytes(), false).front();
  if (!(slice.constant() && llvm::isPowerOf2_64(slice.immediate(0))) &&
      !mod(slice, 8).is(0))
    slice = 8 * ceilDiv(slice, 8);
  for (Operation *user : alloc->getUsers()) {
    kernel::Subscripts::removeFrom(user);
    Expr offset = user->getAttrOfType<kernel::ExprAttr>("offset").getValue() +
                  (counter - loop.getLower()) * slice;
    user->setAttr("offset", kernel::ExprAttr::get(user->getContext(), offset));
  }
  alloc.replaceAllUsesWith(
      AllocOp::create(at, extent * slice, alloc.getZeroed(),
                      "each iteration of a parallel loop has its own")
          .getBuffer());
  return true;
}

void Batch::addRead(ReadOp read) {
  ArrayRef<Expr> shape = shapeOf(read);
  MemoryAccess whole = memoryAccessesIn(read).front();
  whole.shape = padded(shape, false);
  Expr live = liveIn(shape);
  bool moves = read.getOffset().uses(counter);
  // What a loop with no iterations would read may not exist.
  bool isSafe = (!live.is(1) || !moves) && isAlwaysInRange(whole, context.pool);
  if (live.is(1) || isSafe) {
    bool varies = moves || !(isSafe || context.env.guard(lt(0, extent)));
    Operation *made = copy(read, read.getBuffer(), varies);
    if (varies)
      shiftAccess(made, shape.size());
    else if (usesAny(made, {counter}))
      kernel::Subscripts::removeFrom(made);
    return;
  }
  MapOp masked = makeMap(
      at, padded(shape, true), {}, [&](ImplicitLocOpBuilder &in, ValueRange) {
        return when(in, conditionOf(in, live), [&] {
          return Values{kernel::LoadOp::create(
              in, read.getType().getElementType(), read.getBuffer(),
              shift(read.getOffset(), shape.size()), ValueRange(),
              read.getSwapped())};
        });
      });
  define(read, masked.getResult(0));
}

void Batch::addWrite(WriteOp write) {
  ArrayRef<Expr> shape = shapeOf(write.getInput());
  Value input = valueOf(write.getInput());
  Expr live = liveIn(shape);
  if (live.is(1))
    return shiftAccess(copy(write, {input, write.getBuffer()}, true),
                       shape.size());
  makeMap(at, shapeOf(input), input,
          [&](ImplicitLocOpBuilder &in, ValueRange elements) {
            return when(in, conditionOf(in, live), [&] {
              kernel::StoreOp::create(in, elements.front(), write.getBuffer(),
                                      shift(write.getOffset(), shape.size()),
                                      ValueRange(), write.getSwapped());
              return Values();
            });
          });
}

bool Batch::addMap(MapOp map) {
  bool usesCounter = false, isPossible = true;
  map.getBodyRegion().walk([&](Operation *op) {
    auto call = dyn_cast<kernel::CallOp>(op);
    isPossible &= !(call && call.isPinned());
    forEachUse(op, [&](const Expr &expr) {
      if (!expr.uses(counter))
        return;
      usesCounter = true;
      isPossible &= isa<kernel::ValueOp>(op)
                        ? ExprExpander::canExpand(expr, context.target)
                        : suitsIndices(expr);
    });
  });
  if (!isPossible)
    return false;
  bool varies = usesCounter || anyVaries(map.getInputs()) || !isHarmless(map);
  Values inputs = llvm::map_to_vector(
      map.getInputs(), [&](Value input) { return operand(input, varies); });
  size_t rank = map.getShape().size();
  Expr live = varies && (!isHarmless(map) || costUnder(map) > cheapMap)
                  ? liveIn(map.getShape())
                  : 1;
  MapOp made =
      makeMap(at, padded(map.getShape(), varies), inputs,
              [&](ImplicitLocOpBuilder &in, ValueRange elements) {
                auto code = [&] {
                  return kernel::inlineBlock(in, *map.getBody(), elements);
                };
                // The condition's indices are set below, with all the others.
                return live.is(1) ? code() : when(in, conditionOf(in, 0), code);
              });
  for (auto [original, result] : llvm::zip(map.getResults(), made.getResults()))
    arrays[original] = {result, varies};
  if (!varies)
    return true;
  made.walk([&](kernel::ValueOp value) {
    auto isSymbolic = [&](const Expr &part) {
      return isPolynomialIn(part, counter);
    };
    if (isSymbolic(value.getExpr()))
      return;
    ImplicitLocOpBuilder in = before(value);
    value.replaceAllUsesWith(
        ExprExpander(in, isSymbolic).as(value.getType(), value.getExpr()));
    value.erase();
  });
  made.getBodyRegion().walk([&](Operation *op) {
    if (kernel::Access::of(op))
      shiftAccess(op, rank);
    else
      kernel::rewriteExprs(op,
                           [&](const Expr &expr) { return shift(expr, rank); });
  });
  if (!live.is(1))
    cast<kernel::ValueOp>(made.getBody()->front()).setExpr(live);
  return true;
}

void Batch::addView(ViewOp view) {
  ArrayRef<Expr> shape = shapeOf(view);
  bool inputVaries = arrays.at(view.getInput()).varies, staysInRange = true,
       moves = false;
  for (auto [index, length] :
       llvm::zip(view.getMap(), shapeOf(view.getInput()))) {
    moves |= index.uses(counter);
    bool isPadded = llvm::any_of(
        index.indices(), [&](unsigned axis) { return isRagged(shape[axis]); });
    staysInRange &= !isPadded || (index.kind() == ExprKind::Index &&
                                  shape[index.indices().front()] == length);
  }
  bool varies = inputVaries || moves || !staysInRange;
  ExprList map(inputVaries, Expr::index(0));
  for (const Expr &index : view.getMap())
    map.push_back(varies ? shift(index, shape.size()) : index);
  Value made = makeView(at, arrays.at(view.getInput()).value, map,
                        padded(shape, varies));
  if (!staysInRange)
    made = makeMasked(at, liveIn(shape), made,
                      at.getZeroAttr(typeOf(view).getElementType()));
  arrays[view] = {made, varies};
}

void Batch::addChoose(ChooseOp choose) {
  bool varies =
      anyVaries(choose.getInputs()) ||
      llvm::any_of(choose.getConditions(), [&](const Expr &condition) {
        return condition.uses(counter);
      });
  ExprList conditions;
  for (const Expr &condition : choose.getConditions())
    conditions.push_back(varies ? shift(condition, choose.getType().getRank())
                                : condition);
  Values inputs = llvm::map_to_vector(
      choose.getInputs(), [&](Value input) { return operand(input, varies); });
  cast<ChooseOp>(copy(choose, inputs, varies)).setConditions(conditions);
}

static Value selectOr(ImplicitLocOpBuilder &at, const Expr &condition,
                      Value array, TypedAttr otherwise) {
  return makeMap(at, shapeOf(array), array,
                 [&](ImplicitLocOpBuilder &in, ValueRange elements) {
                   Value holds = conditionOf(in, condition);
                   return Values{arith::SelectOp::create(
                       in, holds, elements.front(), constant(in, otherwise))};
                 })
      .getResult(0);
}

void Batch::addReduce(ReduceOp reduce) {
  Expr live = liveIn(shapeOf(reduce.getInputs().front()), reduce.getAxes());
  bool varies = anyVaries(reduce.getInputs()) || !live.is(1);
  Values inputs = llvm::map_to_vector(
      reduce.getInputs(), [&](Value input) { return operand(input, varies); });
  if (!live.is(1))
    for (auto [terms, identity] : llvm::zip(inputs, reduce.getIdentities()))
      terms = selectOr(at, live, terms, cast<TypedAttr>(identity));
  cast<ReduceOp>(copy(reduce, inputs, varies))
      .setAxes(llvm::map_to_vector(
          reduce.getAxes(), [&](int64_t axis) { return axis + varies; }));
}

/// A factor that is the same in every iteration keeps its shape, which is what
/// makes a matrix product of many products with a vector.
void Batch::addContract(ContractOp contract) {
  size_t kept = typeOf(contract.getResult(0)).getRank();
  Values factors;
  SmallVector<std::vector<unsigned>> axes;
  SmallVector<bool> hasAxis;
  for (unsigned number = 0; number < contract.getAxes().size(); ++number) {
    OperandRange parts = contract.getFactor(number);
    SmallVector<int64_t> summed;
    for (auto [own, axis] :
         llvm::enumerate(axes.emplace_back(contract.getAxesOf(number))))
      if (axis >= kept)
        summed.push_back(static_cast<int64_t>(own));
    Expr live = liveIn(shapeOf(parts.front()), summed);
    hasAxis.push_back(anyVaries(parts) || !live.is(1));
    for (Value part : parts) {
      Value factor = operand(part, hasAxis.back());
      factors.push_back(
          live.is(1) ? factor
                     : selectOr(at, live, factor,
                                at.getZeroAttr(typeOf(part).getElementType())));
    }
  }
  bool varies = llvm::is_contained(hasAxis, true);
  SmallVector<Attribute> lists;
  for (auto [own, isBatched] : llvm::zip(axes, hasAxis)) {
    SmallVector<int64_t> list(isBatched, 0);
    for (unsigned axis : own)
      list.push_back(axis + varies);
    lists.push_back(at.getI64ArrayAttr(list));
  }
  cast<ContractOp>(copy(contract, factors, varies))
      .setAxesAttr(at.getArrayAttr(lists));
}

/// Scans and the other composite ops, for which earlier axes are a batch.
bool Batch::addOther(Operation *step) {
  auto scan = dyn_cast<ScanOp>(step);
  auto sort = dyn_cast<SortOp>(step);
  ValueRange ranks = sort ? sort.getRanks() : ValueRange();
  if (anyVaries(ranks) ||
      (!scan && llvm::any_of(llvm::concat<Value>(step->getOperands(),
                                                 step->getResults()),
                             [&](Value array) {
                               return llvm::any_of(shapeOf(array),
                                                   [&](const Expr &length) {
                                                     return isRagged(length);
                                                   });
                             })))
    return false;
  bool isLed =
      scan && !leadOf(shapeOf(scan.getResult(0))[scan.getAxis()]).is(0);
  bool varies = anyVaries(step->getOperands()) || canFail(step) || isLed;
  Values operands;
  for (auto [number, array] : llvm::enumerate(step->getOperands()))
    operands.push_back(operand(array, varies && number + ranks.size() <
                                                    step->getNumOperands()));
  if (isLed)
    for (auto [terms, identity] : llvm::zip(operands, scan.getIdentities()))
      terms = selectOr(at, liveIn(shapeOf(scan.getResult(0))), terms,
                       cast<TypedAttr>(identity));
  Operation *made = copy(step, operands, varies);
  if (scan)
    cast<ScanOp>(made).setAxis(scan.getAxis() + varies);
  if (auto fft = dyn_cast<FFTOp>(made); fft && fft.getAxis())
    fft.setAxis(*fft.getAxis() + varies);
  return true;
}

bool Batch::add(Operation *step) {
  at.setLoc(step->getLoc());
  if (auto alloc = dyn_cast<AllocOp>(step))
    return addAlloc(alloc);
  auto map = dyn_cast<MapOp>(step);
  ExprList shape = map ? map.getShape().vec()
                       : shapeOf(isa<WriteOp>(step) ? step->getOperand(0)
                                                    : step->getResult(0))
                             .vec();
  bool isPossible = pad(shape);
  if (isPossible)
    align(step, shape);
  forEachUse(step, [&](const Expr &expr) {
    isPossible &= !expr.uses(counter) || suitsIndices(expr);
  });
  if (!isPossible || map)
    return isPossible && addMap(map);
  if (!isa<ReadOp, WriteOp, ViewOp, ChooseOp, ReduceOp, ContractOp>(step))
    return addOther(step);
  llvm::TypeSwitch<Operation *>(step)
      .Case([&](ReadOp op) { addRead(op); })
      .Case([&](WriteOp op) { addWrite(op); })
      .Case([&](ViewOp op) { addView(op); })
      .Case([&](ChooseOp op) { addChoose(op); })
      .Case([&](ReduceOp op) { addReduce(op); })
      .Case([&](ContractOp op) { addContract(op); });
  return true;
}

} // namespace arrjit::array::loops
