#include "ScalarRun.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

#include "mlir/IR/Matchers.h"

#include <map>

using namespace mlir;

namespace arrjit::array::loops {
namespace {

constexpr int64_t mostBytesInRegisters = 256;

/// The type at each offset of a buffer, as `users` see it. Nothing if they do
/// not agree, or name an offset that is no constant.
std::optional<std::map<int64_t, Type>> cellsOf(ArrayRef<Operation *> users) {
  std::map<int64_t, Type> cells;
  SmallVector<Operation *> ordered(users);
  // A fetch takes any type of its size.
  std::ranges::partition(ordered,
                         [](Operation *op) { return !isa<FetchOp>(op); });
  for (Operation *user : ordered) {
    if (!isa<ReadOp, WriteOp, FetchOp>(user) || user->hasAttr("swapped") ||
        !hasTinyArrays(user))
      return std::nullopt;
    MemoryAccess access = memoryAccessesIn(user).front();
    Type type = isa<FetchOp>(user)
                    ? IntegerType::get(user->getContext(),
                                       8 * access.bytes.immediate(0))
                    : typeOf(isa<ReadOp>(user) ? user->getResult(0)
                                               : user->getOperand(0))
                          .getElementType();
    for (const ExprList &point : pointsOf(access.shape)) {
      std::optional<int64_t> offset = access.offset.at(point).constant();
      if (!offset)
        return std::nullopt;
      Type known = cells.try_emplace(*offset, type).first->second;
      if (isa<FetchOp>(user) ? kernel::bytesOf(known) != kernel::bytesOf(type)
                             : known != type)
        return std::nullopt;
    }
  }
  int64_t end = 0;
  for (auto [offset, type] : cells)
    if (offset < std::exchange(end, offset + kernel::bytesOf(type)))
      return std::nullopt;
  return cells;
}

SmallVector<Operation *> usersAmong(Value buffer, ArrayRef<Operation *> steps) {
  Block *block = steps.front()->getBlock();
  return llvm::filter_to_vector(buffer.getUsers(), [&](Operation *user) {
    return llvm::is_contained(steps, block->findAncestorOpInBlock(*user));
  });
}

bool isPlainProduct(ContractOp contract) {
  constexpr int64_t mostTerms = 64;
  Type type = typeOf(contract.getResult(0)).getElementType();
  return contract.getNumResults() == 1 &&
         product(contract.getProductShape()).immediate(0) <= mostTerms &&
         llvm::all_of(contract.getFactors(), [&](Value factor) {
           return typeOf(factor).getElementType() == type;
         });
}

} // namespace

bool fitsRegisters(Value buffer, ArrayRef<Operation *> steps) {
  auto alloc = buffer.getDefiningOp<AllocOp>();
  return alloc &&
         alloc.getBytes().constant().value_or(INT64_MAX) <=
             mostBytesInRegisters &&
         holdersOf(buffer).size() == 1 && cellsOf(usersAmong(buffer, steps));
}

Scalarizer::Scalarizer(ForOp loop, LoopContext &context, ErrorRecord &errors)
    : variables(variablesSetUnder(loop)), loop(loop), context(context),
      errors(errors) {
  variables.erase(loop.getInduction());
}

bool Scalarizer::accepts(Operation *step) const {
  auto isAccepted = [&](Operation *op) {
    bool isExpandable = true;
    forEachUse(op, [&](const Expr &expr) {
      isExpandable &= ExprExpander::canExpand(expr, context.target);
    });
    if (!isExpandable || !isa<ArrayDialect>(op->getDialect())) {
      auto call = dyn_cast<kernel::CallOp>(op);
      return isExpandable && !(call && call.isPinned()) &&
             !isa<kernel::ReportOp>(op);
    }
    if (auto inner = dyn_cast<ForOp>(op))
      return inner.getReferences().empty() && inner.getStep() == 1;
    if (auto assign = dyn_cast<AssignOp>(op))
      return assign.getReferences().empty();
    if (auto alloc = dyn_cast<AllocOp>(op))
      return !alloc.getZeroed() &&
             (!usesAny(alloc.getBytes(), variables) ||
              context.env.upperBound(alloc.getBytes(), 0).has_value());
    if (auto fetch = dyn_cast<FetchOp>(op))
      return llvm::isPowerOf2_32(fetch.getBytes());
    if (auto contract = dyn_cast<ContractOp>(op))
      return hasTinyArrays(op) && isPlainProduct(contract);
    return isa<NextOp, WhileOp, IfOp, CheckOp, ReadOp, WriteOp, MapOp, ViewOp,
               ChooseOp, ReduceOp, ScanOp>(op) &&
           hasTinyArrays(op);
  };
  return !step->walk<WalkOrder::PreOrder>([&](Operation *op) {
                return isAccepted(op) ? WalkResult::advance()
                                      : WalkResult::interrupt();
              })
              .wasInterrupted();
}

void Scalarizer::replace(ArrayRef<Operation *> steps, bool isLast) {
  Run(*this, steps).write(isLast);
}

Scalarizer::Run::Run(Scalarizer &owner, ArrayRef<Operation *> steps)
    : owner(owner), context(owner.context), steps(steps),
      stepSet(steps.begin(), steps.end()), outside(before(steps.front())),
      at(outside) {
  map = makeMap(outside, {}, {},
                [](ImplicitLocOpBuilder &, ValueRange) { return Values(); });
  outside.setInsertionPoint(map);
  at.setInsertionPoint(map.getBody()->getTerminator());
}

bool Scalarizer::Run::contains(Operation *op) const {
  return stepSet.contains(map->getBlock()->findAncestorOpInBlock(*op));
}

Value Scalarizer::Run::input(Value array) {
  map.getInputsMutable().append(array);
  return map.getBody()->addArgument(typeOf(array).getElementType(),
                                    map.getLoc());
}

bool Scalarizer::Run::isInRegisters(Value buffer) {
  auto [found, isNew] = registers.try_emplace(buffer);
  if (isNew)
    found->second = fitsRegisters(buffer, steps);
  return found->second;
}

/// Whether nothing but this run of this iteration sees the buffer.
bool Scalarizer::Run::isLocal(Value buffer) const {
  return owner.loop->isProperAncestor(buffer.getDefiningOp()) &&
         llvm::all_of(usersOf(buffer),
                      [&](Operation *user) { return contains(user); });
}

Value Scalarizer::Run::initial(const Key &key) {
  auto top = ImplicitLocOpBuilder::atBlockBegin(map.getLoc(), map.getBody());
  auto [buffer, number] = key;
  if (key == aliveKey())
    return owner.alive ? input(owner.alive)
                       : constant(top, top.getBoolAttr(true));
  if (!buffer) {
    auto found = owner.passed.find(variable(number));
    return found == owner.passed.end() ? zero(top, top.getI64Type())
                                       : input(found->second);
  }
  Type type = cellsOf(usersAmong(buffer, steps))->at(number);
  if (isLocal(buffer))
    return zero(top, type);
  return input(
      ReadOp::create(outside, ArrayType::get(type, {}), buffer, Expr(number)));
}

Value Scalarizer::Run::get(const Key &key) {
  if (Value value = state.numbers.lookup(key))
    return value;
  if (!initials.contains(key)) {
    Value value = initial(key);
    initials[key] = value;
  }
  return initials[key];
}

Value Scalarizer::Run::expand(const Expr &expr, Type type,
                              ValueRange operands) {
  auto isSymbolic = [&](const Expr &part) {
    return !part.hasOperands() && !usesAny(part, owner.variables);
  };
  auto leaves = [&](const Expr &part) -> Value {
    if (part.kind() == ExprKind::Operand)
      return operands[part.immediate(0)];
    return part.kind() == ExprKind::Variable ? get(keyOf(part)) : nullptr;
  };
  return ExprExpander(at, isSymbolic, leaves).as(type, expr);
}

Value Scalarizer::Run::holds(const Expr &condition) {
  return expand(ne(condition, 0), at.getI1Type());
}

/// Keeps the sums and products, from which strides are read, and makes an
/// operand of each other part that has no symbolic form.
Expr Scalarizer::Run::address(const Expr &offset, Values &positions) {
  Values given = positions;
  return offset.rewrite([&](const Expr &part) -> std::optional<Expr> {
    if (!usesAny(part, owner.variables) && suitsIndices(part))
      return part;
    if (part.kind() == ExprKind::Add || part.kind() == ExprKind::Mul)
      return std::nullopt;
    positions.push_back(expand(part, at.getI64Type(), given));
    return Expr::operand(positions.size() - 1);
  });
}

Values Scalarizer::Run::whileAlive(function_ref<Values()> code) {
  Value alive = get(aliveKey());
  return matchPattern(alive, m_One()) ? code() : when(at, alive, code);
}

static MemoryAccess atPoint(MemoryAccess access, const ExprList &point) {
  access.offset = access.offset.at(point);
  access.shape.clear();
  if (access.subscripts)
    for (Expr &subscript : access.subscripts->exprs)
      subscript = subscript.at(point);
  return access;
}

/// Later passes can use only subscripts that name no variable of the body.
static void keepSubscripts(Operation *op, const MemoryAccess &access,
                           const VariableSet &variables) {
  if (!access.subscripts || op->getNumOperands() > 1 + isa<kernel::StoreOp>(op))
    return;
  access.subscripts->setOn(op);
  if (usesAny(op, variables))
    kernel::Subscripts::removeFrom(op);
}

Value Scalarizer::Run::load(const MemoryAccess &whole, const ExprList &point,
                            Type type, bool swapped) {
  MemoryAccess access = atPoint(whole, point);
  if (isInRegisters(access.buffer))
    return get({access.buffer, access.offset.immediate(0)});
  for (const Known &known : state.memory)
    if (!swapped && known.buffer == access.buffer &&
        known.offset == access.offset && known.value.getType() == type)
      return known.value;
  // The range of a variable of the body holds only on its own path.
  bool isSafe = !usesAny(access.offset, owner.variables) &&
                isAlwaysInRange(access, context.pool);
  Values positions;
  Expr offset = address(access.offset, positions);
  auto code = [&] {
    auto op = kernel::LoadOp::create(at, type, access.buffer, offset, positions,
                                     swapped);
    keepSubscripts(op, access, owner.variables);
    if (isSafe)
      safeLoads.insert(op);
    return Values{op};
  };
  Value value = (isSafe ? code() : whileAlive(code)).front();
  if (!swapped)
    state.memory.push_back({access.buffer, access.offset, value});
  return value;
}

void Scalarizer::Run::store(const MemoryAccess &whole, const ExprList &point,
                            Value value, bool swapped) {
  MemoryAccess access = atPoint(whole, point);
  if (isInRegisters(access.buffer)) {
    state.numbers[{access.buffer, access.offset.immediate(0)}] = value;
    return;
  }
  Values positions;
  Expr offset = address(access.offset, positions);
  auto code = [&] {
    keepSubscripts(kernel::StoreOp::create(at, value, access.buffer, offset,
                                           positions, swapped),
                   access, owner.variables);
    return Values();
  };
  if (matchPattern(get(aliveKey()), m_One()) ||
      (!usesAny(access.offset, owner.variables) &&
       isAlwaysInRange(access, context.pool)))
    code();
  else
    whileAlive(code);
  forget(access.buffer);
  if (!swapped)
    state.memory.push_back({access.buffer, access.offset, value});
}

void Scalarizer::Run::forget(Value buffer) {
  llvm::erase_if(state.memory, [&](const Known &known) {
    return overlapOf(known.buffer, buffer, context.env) != Overlap::None;
  });
}

void Scalarizer::Run::forgetStoresOf(Operation *step) {
  for (const MemoryAccess &access : memoryAccessesIn(step))
    if (access.writes)
      forget(access.buffer);
}

/// As reads and writes, they fuse with other steps. But fusion would copy what
/// is read from a buffer that is also written, unless that is in place.
bool Scalarizer::Run::canMoveAccessesOut() {
  std::vector<kernel::Access> accesses = kernel::accessesIn(map);
  auto isPlain = [&](const kernel::Access &access) {
    return access.op->getParentOp() == map && access.positions.empty() &&
           !isa<kernel::UpdateOp>(access.op);
  };
  auto stores =
      llvm::filter_to_vector(accesses, std::mem_fn(&kernel::Access::writes));
  return llvm::all_of(stores, isPlain) &&
         llvm::all_of(accesses, [&](const kernel::Access &load) {
           if (load.writes() ||
               llvm::all_of(stores, [&](const kernel::Access &store) {
                 return overlapOf(load.buffer, store.buffer, context.env) ==
                        Overlap::None;
               }))
             return true;
           return isPlain(load) &&
                  load.op->isBeforeInBlock(stores.front().op) &&
                  llvm::any_of(stores, [&](const kernel::Access &store) {
                    return store.buffer == load.buffer &&
                           store.offset == load.offset &&
                           store.type == load.type;
                  });
         });
}

void Scalarizer::Run::finish(bool isLast) {
  // Each value that leaves the map, and what is done with its array.
  Values leaving;
  std::vector<std::function<void(Value)>> uses;
  auto give = [&](Value value, std::function<void(Value)> use) {
    leaving.push_back(value);
    uses.push_back(std::move(use));
  };
  VariableSet usedLater;
  for (Operation *later = steps.back()->getNextNode(); later;
       later = later->getNextNode())
    usedLater.merge(variablesUsedUnder(later));
  for (auto [key, value] : state.numbers) {
    auto [buffer, number] = key;
    if (buffer && !isLocal(buffer) && value != initials.lookup(key))
      give(value, [this, buffer, number](Value array) {
        WriteOp::create(outside, array, buffer, Expr(number));
      });
    else if (key == aliveKey() && !isLast)
      give(value, [this](Value array) { owner.alive = array; });
    else if (!buffer && key != aliveKey() &&
             usedLater.contains(variable(number)))
      give(value, [this, number](Value array) {
        owner.passed[variable(number)] = array;
      });
  }
  for (Operation *step : steps)
    for (Value result : step->getResults())
      if (isa<ArrayType>(result.getType()) &&
          llvm::any_of(result.getUsers(),
                       [&](Operation *user) { return !contains(user); }))
        give(element(result, {}), [result](Value array) mutable {
          result.replaceAllUsesWith(array);
        });
  Operation *yield = map.getBody()->getTerminator();
  yield->setOperands(leaving);
  tidy(map);

  if (canMoveAccessesOut()) {
    for (kernel::LoadOp load : llvm::to_vector(map.getOps<kernel::LoadOp>())) {
      if (!load.getPositions().empty())
        continue;
      auto read = ReadOp::create(
          outside, load.getLoc(), ArrayType::get(load.getType(), {}),
          load.getBuffer(), load.getOffset(), load.getSwapped(),
          load.getSubscriptsAttr(), load.getLayoutAttr());
      load.replaceAllUsesWith(input(read));
      load.erase();
    }
    for (kernel::StoreOp store :
         llvm::to_vector(map.getOps<kernel::StoreOp>())) {
      yield->insertOperands(yield->getNumOperands(), store.getValue());
      store->remove();
      uses.emplace_back([this, store](Value array) mutable {
        WriteOp::create(outside, store.getLoc(), array, store.getBuffer(),
                        store.getOffset(), store.getSwapped(),
                        store.getSubscriptsAttr(), store.getLayoutAttr());
        store.erase();
      });
    }
  }
  SmallVector<Type> types;
  for (Type type : yield->getOperandTypes())
    types.push_back(ArrayType::get(type, {}));
  auto finished =
      MapOp::create(outside, types, ArrayRef<Expr>(), map.getInputs());
  finished.getBodyRegion().takeBody(map.getBodyRegion());
  for (auto [use, result] : llvm::zip_equal(uses, finished.getResults()))
    use(result);
}

void Scalarizer::Run::write(bool isLast) {
  for (Operation *step : steps)
    write(step);
  finish(isLast);
  // What is not in registers needs memory for the whole iteration.
  SmallVector<AllocOp> allocations;
  for (Operation *step : steps)
    step->walk([&](AllocOp alloc) { allocations.push_back(alloc); });
  for (AllocOp alloc : allocations) {
    if (usesAny(alloc.getBytes(), owner.variables))
      alloc.setBytes(
          max(context.env.upperBound(alloc.getBytes(), 0).value(), 0));
    alloc->moveBefore(&owner.loop.getBody()->front());
  }
  map.erase();
  for (Operation *step : llvm::reverse(steps))
    step->erase();
}

} // namespace arrjit::array::loops
