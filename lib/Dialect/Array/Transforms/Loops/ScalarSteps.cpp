#include "Counters.h"
#include "ScalarRun.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace arrjit::array::loops {
namespace {

/// Up to this cost, both sides of a branch are computed and one is selected.
constexpr int64_t maxSpeculatedCost = 16;

/// Its last op with an effect, if that is a store that depends on no position.
kernel::StoreOp lastStore(Block &block) {
  for (Operation &op : llvm::reverse(block))
    if (!isPure(&op)) {
      auto store = dyn_cast<kernel::StoreOp>(op);
      return store && store.getPositions().empty() ? store : nullptr;
    }
  return nullptr;
}

void splice(Block &from, Block *to, Block::iterator place) {
  to->getOperations().splice(place, from.getOperations());
}

} // namespace

/// A view may name a point that is out of range, where it is not used.
Value Scalarizer::Run::element(Value array, const ExprList &point) {
  ArrayRef<Expr> shape = shapeOf(array);
  if (!elements.contains(array)) {
    Values given;
    for (const ExprList &each : pointsOf(shape))
      given.push_back(
          input(shape.empty() ? array : makeView(outside, array, each, {})));
    elements[array] = given;
  }
  Values all = elements[array];
  Expr position = 0;
  for (auto [index, extent] : llvm::zip(point, shape))
    position = position * extent + index;
  if (std::optional<int64_t> known = position.constant())
    return all[std::clamp<int64_t>(*known, 0, std::ssize(all) - 1)];
  Value chosen = all.front();
  for (int64_t k = 1; k < std::ssize(all); ++k)
    chosen =
        arith::SelectOp::create(at, holds(eq(position, k)), all[k], chosen);
  return chosen;
}

/// Frees an op of a map's body from the variables that are now values.
void Scalarizer::Run::adapt(Operation *op) {
  OpBuilder::InsertionGuard guard(at);
  at.setInsertionPoint(op);
  if (auto fault = dyn_cast<kernel::FaultOp>(op)) {
    owner.errors.report(at, fault, [&](const Expr &detail) {
      return expand(detail, at.getI64Type());
    });
    return fault.erase();
  }
  if (auto value = dyn_cast<kernel::ValueOp>(op);
      value && usesAny(value.getExpr(), owner.variables)) {
    value.replaceAllUsesWith(expand(value.getExpr(), value.getType()));
    return value.erase();
  }
  std::optional<kernel::Access> access = kernel::Access::of(op);
  if (!access ||
      (!usesAny(op, owner.variables) && suitsIndices(access->offset)))
    return;
  kernel::Subscripts::removeFrom(op);
  Values positions(access->positions);
  op->setAttr("offset",
              kernel::ExprAttr::get(op->getContext(),
                                    address(access->offset, positions)));
  op->insertOperands(op->getNumOperands(), ValueRange(positions).drop_front(
                                               access->positions.size()));
}

Values Scalarizer::Run::computeMap(MapOp source, const ExprList &point) {
  IRMapping mapping;
  for (auto [argument, array] :
       llvm::zip(source.getBody()->getArguments(), source.getInputs()))
    mapping.map(argument, element(array, point));
  size_t count = source.getNumResults();
  // Gives the results, and then the conditions of its faults.
  auto code = [&] {
    Values failures;
    for (Operation &op : source.getBody()->without_terminator()) {
      Operation *copy = at.clone(op, mapping);
      if (auto branch = dyn_cast<scf::IfOp>(copy);
          branch && !branch.thenBlock()->getOps<kernel::FaultOp>().empty())
        failures.push_back(branch.getCondition());
      // The mapping must follow a value that is replaced.
      auto holder = kernel::YieldOp::create(at, copy->getResults());
      copy->walk([&](Operation *inner) {
        kernel::rewriteExprs(inner,
                             [&](const Expr &expr) { return expr.at(point); });
        adapt(inner);
      });
      mapping.map(op.getResults(), holder.getOperands());
      holder.erase();
    }
    Values results;
    for (Value yielded : source.getBody()->getTerminator()->getOperands())
      results.push_back(mapping.lookup(yielded));
    results.append(failures);
    return results;
  };
  bool isHarmless =
      !source.getBodyRegion()
           .walk([](Operation *op) {
             return kernel::Access::of(op) ||
                            isa<kernel::CallOp, scf::WhileOp, scf::ForOp>(op)
                        ? WalkResult::interrupt()
                        : WalkResult::advance();
           })
           .wasInterrupted();
  Values results = isHarmless ? code() : whileAlive(code);
  for (Value failed : llvm::drop_begin(results, count))
    state.numbers[aliveKey()] = at.createOrFold<arith::AndIOp>(
        get(aliveKey()),
        arith::XOrIOp::create(at, failed, constant(at, at.getBoolAttr(true))));
  results.truncate(count);
  return results;
}

Values Scalarizer::Run::computeReduction(ReduceOp reduce,
                                         const ExprList &point) {
  ExprList extents;
  for (int64_t axis : reduce.getAxes())
    extents.push_back(shapeOf(reduce.getInputs().front())[axis]);
  Values total;
  for (const ExprList &reduced : pointsOf(extents)) {
    ExprList joined = point;
    for (auto [axis, index] : llvm::zip(reduce.getAxes(), reduced))
      joined.insert(joined.begin() + axis, index);
    if (total.empty())
      for (auto [k, identity] : llvm::enumerate(reduce.getIdentities()))
        total.push_back(reduce.getOrdered()
                            ? element(reduce.getSeeds()[k], joined)
                            : constant(at, cast<TypedAttr>(identity)));
    for (Value terms : reduce.getTerms())
      total.push_back(element(terms, joined));
    total.push_back(constant(at, at.getBoolAttr(true)));
    total = kernel::inlineBlock(at, reduce.getCombiner().front(), total);
  }
  return total;
}

Values Scalarizer::Run::computeScan(ScanOp scan, const ExprList &point) {
  Values total;
  for (Attribute identity : scan.getIdentities())
    total.push_back(constant(at, cast<TypedAttr>(identity)));
  ExprList earlier = point;
  for (int64_t k = 0; k <= point[scan.getAxis()].immediate(0); ++k) {
    earlier[scan.getAxis()] = k;
    for (Value terms : scan.getInputs())
      total.push_back(element(terms, earlier));
    total.push_back(constant(at, at.getBoolAttr(true)));
    total = kernel::inlineBlock(at, scan.getCombiner().front(), total);
  }
  return total;
}

Value Scalarizer::Run::computeProduct(ContractOp contract,
                                      const ExprList &point) {
  Type type = typeOf(contract.getResult(0)).getElementType();
  auto multiply = [&](Value a, Value b) -> Value {
    if (isa<FloatType>(type))
      return arith::MulFOp::create(at, a, b);
    return arith::MulIOp::create(at, a, b);
  };
  Value total = zero(at, type);
  for (ExprList summed : pointsOf(
           ArrayRef(contract.getProductShape()).drop_front(point.size()))) {
    summed.insert(summed.begin(), point.begin(), point.end());
    Value term;
    for (auto [number, factor] : llvm::enumerate(contract.getFactors())) {
      ExprList own;
      for (unsigned axis : contract.getAxesOf(number))
        own.push_back(summed[axis]);
      Value value = element(factor, own);
      term = term ? multiply(term, value) : value;
    }
    if (isa<FloatType>(type))
      total = arith::AddFOp::create(at, total, term);
    else
      total = type.isInteger(1) ? at.createOrFold<arith::OrIOp>(total, term)
                                : at.createOrFold<arith::AddIOp>(total, term);
  }
  return total;
}

Values Scalarizer::Run::compute(Operation *step, const ExprList &point) {
  if (auto read = dyn_cast<ReadOp>(step))
    return {load(memoryAccessesIn(read).front(), point,
                 read.getType().getElementType(), read.getSwapped())};
  if (auto view = dyn_cast<ViewOp>(step)) {
    ExprList viewed;
    for (const Expr &index : view.getMap())
      viewed.push_back(index.at(point));
    return {element(view.getInput(), viewed)};
  }
  if (auto choose = dyn_cast<ChooseOp>(step)) {
    Value chosen = element(choose.getInputs().back(), point);
    for (size_t k = choose.getConditions().size(); k-- > 0;) {
      Value condition = holds(choose.getConditions()[k].at(point));
      chosen = at.createOrFold<arith::SelectOp>(
          condition, element(choose.getInputs()[k], point), chosen);
    }
    return {chosen};
  }
  if (auto source = dyn_cast<MapOp>(step))
    return computeMap(source, point);
  if (auto reduce = dyn_cast<ReduceOp>(step))
    return computeReduction(reduce, point);
  if (auto scan = dyn_cast<ScanOp>(step))
    return computeScan(scan, point);
  return {computeProduct(cast<ContractOp>(step), point)};
}

void Scalarizer::Run::write(FetchOp fetch) {
  Value value =
      load(memoryAccessesIn(fetch).front(), {},
           at.getIntegerType(8 * fetch.getBytes()), /*swapped=*/false);
  if (isa<FloatType>(value.getType()))
    value = arith::BitcastOp::create(
        at, at.getIntegerType(8 * fetch.getBytes()), value);
  if (fetch.getBytes() < 8)
    value = arith::ExtUIOp::create(at, at.getI64Type(), value);
  state.numbers[keyOf(variable(fetch.getVariable()))] = value;
}

void Scalarizer::Run::write(CheckOp check) {
  Value passes = holds(check.getCondition()), alive = get(aliveKey());
  Value fails = at.createOrFold<arith::XOrIOp>(
      passes, constant(at, at.getBoolAttr(true)));
  when(at, at.createOrFold<arith::AndIOp>(fails, alive), [&] {
    owner.errors.report(at, check, [&](const Expr &detail) {
      return expand(detail, at.getI64Type());
    });
    return Values();
  });
  state.numbers[aliveKey()] = at.createOrFold<arith::AndIOp>(passes, alive);
}

void Scalarizer::Run::assign(ArrayRef<Expr> targets, ArrayRef<Expr> values) {
  Values words;
  for (const Expr &value : values)
    words.push_back(expand(value, at.getI64Type()));
  for (auto [target, word] : llvm::zip(targets, words))
    state.numbers[keyOf(target)] = word;
}

void Scalarizer::Run::writeSide(Region &region, Side &side) {
  OpBuilder::InsertionGuard guard(at);
  at.setInsertionPointToEnd(&side.code);
  State entry = state;
  Block &block = region.front();
  for (Operation &step : block)
    write(&step);
  auto last = block.empty() ? nullptr : dyn_cast<AssignOp>(block.back());
  state.numbers.remove_if([&](const auto &item) {
    auto [buffer, number] = item.first;
    if (buffer)
      return region.isAncestor(buffer.getParentRegion());
    return item.first != aliveKey() && !entry.numbers.contains(item.first) &&
           !(last && llvm::is_contained(last.getVariables(), variable(number)));
  });
  side.state = std::exchange(state, entry);
}

/// Takes out the last stores of both sides for as long as they have one place,
/// and makes their values results. Gives those of one side, the last first.
SmallVector<kernel::StoreOp>
Scalarizer::Run::takeCommonStores(Side (&sides)[2]) {
  SmallVector<kernel::StoreOp> stores;
  while (true) {
    kernel::StoreOp a = lastStore(sides[0].code), b = lastStore(sides[1].code);
    if (!a || !b || a.getBuffer() != b.getBuffer() ||
        a.getOffset() != b.getOffset() || a.getSwapped() != b.getSwapped() ||
        a.getValue().getType() != b.getValue().getType())
      return stores;
    sides[0].results.push_back(a.getValue());
    sides[1].results.push_back(b.getValue());
    b.erase();
    a->remove();
    stores.push_back(a);
  }
}

Values Scalarizer::Run::join(Value condition, Side (&sides)[2]) {
  int64_t cost = 0;
  for (Side &side : sides)
    for (Operation &op : side.code)
      cost +=
          safeLoads.contains(&op) || (isPure(&op) && op.getNumRegions() == 0)
              ? kernel::costOf(&op)
              : maxSpeculatedCost + 1;
  if (cost <= maxSpeculatedCost) {
    for (Side &side : sides)
      splice(side.code, at.getInsertionBlock(), at.getInsertionPoint());
    Values selected;
    for (auto [a, b] : llvm::zip(sides[0].results, sides[1].results))
      selected.push_back(at.createOrFold<arith::SelectOp>(condition, a, b));
    return selected;
  }
  auto branch =
      scf::IfOp::create(at, ValueRange(sides[0].results).getTypes(), condition,
                        /*addThenBlock=*/true, /*addElseBlock=*/true);
  for (auto [side, region] : llvm::zip(sides, branch->getRegions())) {
    splice(side.code, &region.front(), region.front().end());
    auto end = ImplicitLocOpBuilder::atBlockEnd(at.getLoc(), &region.front());
    scf::YieldOp::create(end, side.results);
  }
  return branch.getResults();
}

void Scalarizer::Run::write(IfOp branch) {
  Value condition = holds(branch.getCondition());
  Side sides[2];
  for (auto [side, region] : llvm::zip(sides, branch->getRegions()))
    writeSide(region, side);
  SmallVector<kernel::StoreOp> stores = takeCommonStores(sides);
  llvm::SetVector<Key> keys;
  for (Side &side : sides)
    for (auto [key, value] : side.state.numbers)
      if (value != state.numbers.lookup(key))
        keys.insert(key);
  for (const Key &key : keys)
    for (Side &side : sides) {
      Value value = side.state.numbers.lookup(key);
      side.results.push_back(value ? value : get(key));
    }
  at.setLoc(branch.getLoc());
  Values joined = join(condition, sides);
  for (size_t k = stores.size(); k-- > 0;) {
    stores[k].getValueMutable().assign(joined[k]);
    at.insert(stores[k]);
  }
  for (auto [key, value] :
       llvm::zip(keys, llvm::drop_begin(joined, stores.size())))
    state.numbers[key] = value;
  forgetStoresOf(branch);
}

SmallVector<Scalarizer::Run::Key> Scalarizer::Run::carriedBy(Operation *loop) {
  llvm::SetVector<Key> keys;
  Block &body = loop->getRegion(0).front();
  ArrayRef<Expr> carried;
  if (auto counted = dyn_cast<ForOp>(loop))
    carried = counted.getVariables();
  else if (auto last = body.empty() ? nullptr : dyn_cast<AssignOp>(body.back()))
    carried = last.getVariables();
  for (const Expr &each : carried)
    keys.insert(keyOf(each));
  for (const MemoryAccess &access : memoryAccessesIn(loop))
    if (access.writes && !loop->isAncestor(access.buffer.getDefiningOp()) &&
        isInRegisters(access.buffer))
      for (const ExprList &point : pointsOf(access.shape))
        keys.insert({access.buffer, access.offset.at(point).immediate(0)});
  if (canFail(loop))
    keys.insert(aliveKey());
  return llvm::to_vector(keys);
}

/// An `scf.for` cannot end early, and a count from bad data may be huge.
Value Scalarizer::Run::countUntilFailure(ForOp loop, Value count) {
  std::optional<std::pair<Expr, Expr>> sides = checkedLimit(loop);
  if (!sides)
    return count;
  Value start = expand(sides->first, at.getI64Type()),
        limit = expand(sides->second, at.getI64Type());
  Value passing = arith::SubIOp::create(
      at, arith::MaxSIOp::create(at, start, limit), start);
  Value fails = arith::CmpIOp::create(
      at, arith::CmpIPredicate::ult, passing,
      arith::MaxSIOp::create(at, count, zero(at, at.getI64Type())));
  return arith::SelectOp::create(
      at, fails,
      arith::AddIOp::create(at, passing, constant(at, at.getI64IntegerAttr(1))),
      count);
}

void Scalarizer::Run::writeLoop(Operation *loop) {
  auto counted = dyn_cast<ForOp>(loop);
  Type word = at.getI64Type();
  SmallVector<Key> keys = carriedBy(loop);
  std::optional<Expr> condition =
      counted ? counted.getCondition() : cast<WhileOp>(loop).getCondition();
  if (counted)
    assign(counted.getVariables(), counted.getInitialValues());
  if (counted && condition) {
    assign(counted.getInduction(), counted.getLower());
    keys.push_back(keyOf(counted.getInduction()));
    condition =
        both(ne(*condition, 0), lt(counted.getInduction(), counted.getUpper()));
  }
  forgetStoresOf(loop);
  auto current = [&] {
    return llvm::map_to_vector(keys, [&](const Key &key) { return get(key); });
  };
  Values first = current();
  State entry = state;
  auto enter = [&](ValueRange values) {
    state = entry;
    for (auto [key, value] : llvm::zip_equal(keys, values))
      state.numbers[key] = value;
  };
  auto writeBody = [&] {
    for (Operation &step : loop->getRegion(0).front())
      write(&step);
    if (counted && condition)
      assign(counted.getInduction(), counted.getInduction() + 1);
    scf::YieldOp::create(at, current());
  };

  Operation *made = nullptr;
  if (condition) {
    made = scf::WhileOp::create(at, ValueRange(first).getTypes(), first);
    SmallVector<Location> places(first.size(), at.getLoc());
    Block *test =
        at.createBlock(&made->getRegion(0), {}, made->getResultTypes(), places);
    enter(test->getArguments());
    Value goesOn = holds(*condition);
    if (!counted && owner.errors.needsProbes() &&
        !surelyEnds(cast<WhileOp>(loop)))
      owner.errors.addProbe(at);
    scf::ConditionOp::create(
        at, at.createOrFold<arith::AndIOp>(goesOn, get(aliveKey())),
        test->getArguments());
    enter(
        at.createBlock(&made->getRegion(1), {}, made->getResultTypes(), places)
            ->getArguments());
  } else {
    Value none = zero(at, word), one = constant(at, at.getI64IntegerAttr(1)),
          count = expand(tripCount(counted), word);
    // After a failed check, a count from the data may be anything.
    if (usesAny(tripCount(counted), owner.variables))
      count = at.createOrFold<arith::SelectOp>(
          get(aliveKey()), countUntilFailure(counted, count), none);
    Value lower = expand(counted.getLower(), word);
    auto op =
        scf::ForOp::create(at, none, count, one, first,
                           [](OpBuilder &, Location, Value, ValueRange) {});
    // Of a count from the data, nothing is known but a constant.
    if (Expr trips = context.pool.estimate(tripCount(counted));
        !trips.constant())
      op->setAttr(kernel::tripsAttrName,
                  kernel::ExprAttr::get(at.getContext(), max(trips, 1)));
    at.setInsertionPointToEnd(op.getBody());
    enter(op.getRegionIterArgs());
    state.numbers[keyOf(counted.getInduction())] =
        at.createOrFold<arith::AddIOp>(op.getInductionVar(), lower);
    made = op;
  }
  writeBody();
  at.setInsertionPointAfter(made);
  enter(made->getResults());
}

void Scalarizer::Run::write(Operation *step) {
  at.setLoc(step->getLoc());
  if (auto fetch = dyn_cast<FetchOp>(step))
    return write(fetch);
  if (auto check = dyn_cast<CheckOp>(step))
    return write(check);
  if (auto branch = dyn_cast<IfOp>(step))
    return write(branch);
  if (isa<ForOp, WhileOp>(step))
    return writeLoop(step);
  if (auto op = dyn_cast<AssignOp>(step))
    return assign(op.getVariables(), op.getValues());
  if (auto next = dyn_cast<NextOp>(step))
    return assign(next.getParentOp().getVariables(), next.getValues());
  if (isa<AllocOp>(step))
    return;
  if (auto op = dyn_cast<WriteOp>(step)) {
    MemoryAccess access = memoryAccessesIn(op).front();
    for (const ExprList &point : pointsOf(access.shape))
      store(access, point, element(op.getInput(), point), op.getSwapped());
    return;
  }
  auto source = dyn_cast<MapOp>(step);
  for (const ExprList &point :
       pointsOf(source ? source.getShape() : shapeOf(step->getResult(0))))
    for (auto [result, value] :
         llvm::zip_equal(step->getResults(), compute(step, point)))
      elements[result].push_back(value);
  if (source)
    forgetStoresOf(source);
}

} // namespace arrjit::array::loops
