#include "CarriedMap.h"

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace arrjit::array::loops {
namespace {

using Kind = Recurrence::Kind;

template <typename Code>
void writeCombiner(ImplicitLocOpBuilder at, Region &combiner, ValueRange terms,
                   Code code) {
  SmallVector<Type> types;
  for (int tuple = 0; tuple < 2; ++tuple)
    for (Value array : terms)
      types.push_back(typeOf(array).getElementType());
  types.push_back(at.getI1Type());
  ValueRange arguments = at.createBlock(&combiner, {}, types,
                                        SmallVector(types.size(), at.getLoc()))
                             ->getArguments();
  kernel::YieldOp::create(at,
                          code(at, arguments.take_front(terms.size()),
                               arguments.slice(terms.size(), terms.size())));
}

Value bitsOf(ImplicitLocOpBuilder &at, Value number) {
  Type bits = at.getIntegerType(number.getType().getIntOrFloatBitWidth());
  return number.getType() == bits ? number
                                  : arith::BitcastOp::create(at, bits, number);
}

/// Removes the additions of the identity, which would hide a matrix product.
void foldIdentities(MapOp map) {
  map.walk([](Operation *op) {
    if (!isa<arith::AddFOp, arith::AddIOp>(op))
      return;
    for (unsigned k : {0, 1})
      if (Value other = op->getOperand(1 - k);
          isa<arith::AddFOp>(op)
              ? matchPattern(op->getOperand(k), m_NegZeroFloat())
              : matchPattern(op->getOperand(k), m_Zero()))
        return op->getResult(0).replaceAllUsesWith(other);
  });
  tidy(map);
}

} // namespace

std::optional<std::vector<CarriedMap>>
CarriedMap::find(ForOp loop, const llvm::SetVector<Value> &cells,
                 const CarryRules &rules) {
  std::vector<CarriedMap> maps;
  std::vector<MemoryAccess> accesses = memoryAccessesIn(loop);
  llvm::erase_if(accesses, [&](const MemoryAccess &access) {
    return !cells.contains(access.buffer);
  });
  for (const MemoryAccess &access : accesses) {
    if (!isa<ReadOp, WriteOp>(access.op) || !access.shape.empty())
      return std::nullopt;
    auto write = dyn_cast<WriteOp>(access.op);
    if (!write)
      continue;
    auto map = write.getInput().getDefiningOp<MapOp>();
    if (!map || !write.getInput().hasOneUse())
      return std::nullopt;
    CarriedNumber number{
        nullptr, map.getBody()->getTerminator()->getOperand(
                     cast<OpResult>(write.getInput()).getResultNumber())};
    ReadOp read;
    for (const MemoryAccess &other : accesses) {
      if (other.op == write || other.buffer != access.buffer ||
          other.offset != access.offset)
        continue;
      if (read || other.writes || !other.op->hasOneUse() ||
          *other.op->user_begin() != map)
        return std::nullopt;
      read = cast<ReadOp>(other.op);
      number.current =
          map.getBody()->getArgument(read->use_begin()->getOperandNumber());
    }
    if (maps.empty() || maps.back().map != map)
      maps.push_back(CarriedMap(map, loop, rules));
    maps.back().numbers.push_back(number);
    maps.back().reads.push_back(read);
    maps.back().writes.push_back(write);
  }
  return llvm::all_of(maps, std::mem_fn(&CarriedMap::recognize))
             ? std::optional(std::move(maps))
             : std::nullopt;
}

bool CarriedMap::owns(Operation *step) const {
  auto isStep = [&](Operation *op) { return op == step; };
  return isStep(map) || llvm::any_of(reads, isStep) ||
         llvm::any_of(writes, isStep);
}

bool CarriedMap::hasScan() const {
  return llvm::any_of(parts, std::mem_fn(&Part::isObserved));
}
bool CarriedMap::keepsOrder() const {
  return llvm::any_of(parts, std::mem_fn(&Part::isOrdered));
}

/// `open` has the numbers that are still to be recognised.
bool CarriedMap::isObserved(const Recurrence &recurrence,
                            ArrayRef<size_t> open) {
  Values sources;
  for (size_t member : recurrence.members)
    if (numbers[member].current)
      sources.push_back(numbers[member].current);
  Dependents tied(*map.getBody(), sources);
  for (auto [result, yielded] : llvm::zip(
           map.getResults(), map.getBody()->getTerminator()->getOperands()))
    if (tied.contains(yielded) &&
        llvm::any_of(result.getUsers(),
                     [&](Operation *user) { return !owns(user); }))
      return true;
  return tied.reachEffects() || llvm::any_of(open, [&](size_t other) {
           return tied.contains(numbers[other].next);
         });
}

/// The terms of a scan are computed ahead, with no stores.
bool CarriedMap::loadsItsOwnStores() {
  Operation *firstStore = nullptr;
  std::vector<kernel::Access> accesses = kernel::accessesIn(map);
  for (const kernel::Access &access : llvm::reverse(accesses))
    if (access.writes())
      firstStore = map.getBody()->findAncestorOpInBlock(*access.op);
  return llvm::any_of(accesses, [&](const kernel::Access &load) {
    return !load.writes() && firstStore &&
           !map.getBody()->findAncestorOpInBlock(*load.op)->isBeforeInBlock(
               firstStore) &&
           llvm::any_of(accesses, [&](const kernel::Access &store) {
             return store.writes() && overlapOf(store.buffer, load.buffer,
                                                *rules->env) != Overlap::None;
           });
  });
}

bool CarriedMap::recognize() {
  SmallVector<size_t> open = llvm::to_vector(llvm::seq(numbers.size()));
  bool stores = llvm::any_of(kernel::accessesIn(map),
                             std::mem_fn(&kernel::Access::writes));
  while (!open.empty()) {
    std::optional<Recurrence> found =
        Recurrence::find(*map.getBody(), numbers, open);
    if (!found)
      return false;
    llvm::erase_if(open, [&](size_t number) {
      return llvm::is_contained(found->members, number);
    });
    Part part{*found, isObserved(*found, open)};
    part.isOrdered =
        found->rounds(typeOfNumber(found->members.front())) &&
        !(rules->mayReorder && found->op == Recurrence::Operator::Add &&
          !part.isObserved);
    // The terms of a map that stores would all go through memory.
    if (part.isOrdered &&
        (part.isObserved || found->isRepeated || (stores && rules->isNested)))
      return false;
    if ((part.isObserved || (found->kind == Kind::Last && !found->isCertain)) &&
        loadsItsOwnStores())
      return false;
    parts.push_back(std::move(part));
  }
  return true;
}

/// Copies the map's body, and gives its results.
Values CarriedMap::evaluate(ImplicitLocOpBuilder &at, ValueRange arguments,
                            bool keepsEffects) {
  IRMapping mapping;
  mapping.map(map.getBody()->getArguments(), arguments);
  for (Operation &op : map.getBody()->without_terminator())
    at.clone(op, mapping);
  // A copy of a loop that may never end must learn of failures too.
  std::optional<Dependents> tied;
  if (!keepsEffects && mayNeverEnd(map)) {
    Values sources;
    for (const CarriedNumber &number : numbers)
      if (number.current)
        sources.push_back(number.current);
    tied.emplace(*map.getBody(), sources);
  }
  if (!keepsEffects)
    map.walk([&](Operation *op) {
      if (isa<kernel::StoreOp, kernel::UpdateOp, kernel::FaultOp>(op) ||
          (isa<kernel::ReportOp>(op) && (!tied || tied->reach(op))))
        mapping.lookup(op)->erase();
    });
  return llvm::map_to_vector(
      map.getBody()->getTerminator()->getOperands(),
      [&](Value yielded) { return mapping.lookup(yielded); });
}

/// Batches a copy of the map in which the numbers that have no running value
/// start from their identities. The whole copy also does all else that it did.
bool CarriedMap::addTerms(Batch &batch, ArrayRef<Part *> wanted, bool isWhole) {
  DenseMap<Value, TypedAttr> starts;
  for (const Part &part : parts)
    for (size_t member : part.recurrence.members)
      if (Type type = typeOfNumber(member);
          numbers[member].current && !scanned.contains(member))
        starts[reads[member]] = member == part.recurrence.members.front()
                                    ? part.recurrence.identity(type)
                                    : batch.at.getZeroAttr(type);
  Values inputs = llvm::filter_to_vector(
      map.getInputs(), [&](Value input) { return !starts.contains(input); });
  auto resultOf = [&](size_t member) {
    return cast<OpResult>(writes[member].getInput()).getResultNumber();
  };

  ImplicitLocOpBuilder outside = before(map);
  SmallVector<size_t> counts;
  MapOp copy = makeMap(
      outside, {}, inputs, [&](ImplicitLocOpBuilder &at, ValueRange elements) {
        auto argumentsWith = [&](Value changed) {
          Values arguments;
          ValueRange rest = elements;
          for (Value input : map.getInputs()) {
            if (!starts.contains(input)) {
              arguments.push_back(rest.front());
              rest = rest.drop_front();
              continue;
            }
            Type type = starts[input].getType();
            arguments.push_back(constant(
                at, input != changed ? starts[input] : at.getOneAttr(type)));
          }
          return arguments;
        };
        // A number has been assigned if it ends the same from two starts.
        DenseMap<const Part *, Value> others;
        for (const Part *part : wanted)
          if (size_t member = part->recurrence.members.front();
              part->recurrence.kind == Kind::Last &&
              !part->recurrence.isCertain)
            others[part] = evaluate(at, argumentsWith(reads[member]),
                                    false)[resultOf(member)];
        Values results = evaluate(at, argumentsWith(nullptr), isWhole),
               given = isWhole ? results : Values();
        for (const Part *part : wanted) {
          size_t first = given.size();
          for (size_t member : part->recurrence.members)
            given.push_back(results[resultOf(member)]);
          if (part->recurrence.hasPosition(given[first].getType(),
                                           /*inOrder=*/false)) {
            Value position = kernel::ValueOp::create(
                at, positionType, loop.getInduction() - loop.getLower());
            if (Value other = others.lookup(part)) {
              Value bits = bitsOf(at, other);
              Value isAssigned = arith::CmpIOp::create(
                  at, arith::CmpIPredicate::eq, bits, bitsOf(at, given[first]));
              position = arith::SelectOp::create(
                  at, isAssigned, position,
                  constant(at, at.getIntegerAttr(positionType, -1)));
            }
            given.push_back(position);
          }
          counts.push_back(given.size() - first);
        }
        // An unused result would still be stored, if the map is pinned.
        for (size_t k = isWhole ? map.getNumResults() : 0; k-- > 0;)
          if (llvm::all_of(map.getResult(k).getUsers(),
                           [&](Operation *user) { return owns(user); }))
            given.erase(given.begin() + k);
        return given;
      });
  foldIdentities(copy);
  if (!batch.add(copy))
    return false;
  ResultRange results = copy.getResults();
  size_t next = 0;
  for (Value result :
       isWhole ? map.getResults() : map.getResults().take_front(0))
    if (!llvm::all_of(result.getUsers(),
                      [&](Operation *user) { return owns(user); }))
      batch.define(result, batch.valueOf(results[next++]));
  for (auto [part, count] : llvm::zip(wanted, counts))
    for (size_t k = 0; k < count; ++k)
      part->terms.push_back(batch.valueOf(results[next++]));
  copy.erase();
  return true;
}

SmallVector<Attribute> CarriedMap::identitiesOf(const Part &part,
                                                ValueRange terms) const {
  Builder types(positionType.getContext());
  SmallVector<Attribute> identities;
  for (auto [k, array] : llvm::enumerate(terms)) {
    Type type = typeOf(array).getElementType();
    identities.push_back(k == 0 ? part.recurrence.identity(type)
                         : k < part.recurrence.members.size()
                             ? types.getZeroAttr(type)
                             : types.getIntegerAttr(type, -1));
  }
  return identities;
}

/// Each term moves on by one iteration, so that the scan gives what comes
/// before an iteration and can share its kernel.
void CarriedMap::addScan(Batch &batch, const Part &part) {
  ImplicitLocOpBuilder &at = batch.at;
  const Recurrence &recurrence = part.recurrence;
  size_t count = recurrence.members.size();
  ValueRange terms =
      ValueRange(part.terms)
          .take_front(count + recurrence.hasPosition(
                                  typeOfNumber(recurrence.members.front()),
                                  /*inOrder=*/true));
  SmallVector<Attribute> identities = identitiesOf(part, terms);
  Expr earlier = Expr::index(0) - 1;
  Values running;
  for (auto [array, identity] : llvm::zip(terms, identities))
    running.push_back(makeMasked(at, inside(earlier),
                                 makeView(at, array, earlier, batch.extent),
                                 cast<TypedAttr>(identity)));
  if (!recurrence.isCertain) {
    auto scan = ScanOp::create(at, ValueRange(running).getTypes(), running, 0,
                               at.getArrayAttr(identities));
    writeCombiner(at, scan.getCombiner(), running,
                  [&](ImplicitLocOpBuilder &in, ValueRange a, ValueRange b) {
                    return recurrence.combine(in, a, b);
                  });
    running = scan.getResults();
  }
  Values inputs;
  for (size_t member : recurrence.members)
    inputs.push_back(makeView(at, seeds[member], {}, batch.extent));
  inputs.append(running);
  MapOp current =
      makeMap(at, batch.extent, inputs,
              [&](ImplicitLocOpBuilder &in, ValueRange elements) {
                return recurrence.combine(in, elements.take_front(count),
                                          elements.drop_front(count));
              });
  for (auto [member, values] :
       llvm::zip(recurrence.members, current.getResults())) {
    batch.define(reads[member], values);
    scanned.insert(member);
  }
}

void CarriedMap::addReduction(Batch &batch, ArrayRef<const Part *> reduced) {
  if (reduced.empty())
    return;
  ImplicitLocOpBuilder &at = batch.at;
  bool isOrdered = reduced.front()->isOrdered;
  Values terms, starts;
  SmallVector<Attribute> identities;
  for (const Part *part : reduced) {
    terms.append(part->terms);
    identities.append(identitiesOf(*part, part->terms));
    for (size_t member : part->recurrence.members)
      starts.push_back(seeds[member]);
  }
  Values inputs = terms;
  SmallVector<Type> types;
  for (Value &array : inputs) {
    types.push_back(ArrayType::get(typeOf(array).getElementType(), {}));
    if (!isOrdered || rules->isNested)
      continue;
    Expr bytes = kernel::bytesOf(typeOf(array).getElementType()),
         offset = bytes * Expr::index(0);
    Value buffer = AllocOp::create(
        at, bytes * batch.extent, false,
        "a loop's terms are computed at once, and added in order");
    WriteOp::create(at, array, buffer, offset);
    array = ReadOp::create(at, array.getType(), buffer, offset);
  }
  for (Value seed : isOrdered ? starts : Values())
    inputs.push_back(makeView(at, seed, {}, batch.extent));
  auto reduce = ReduceOp::create(at, types, inputs, ArrayRef<int64_t>{0},
                                 at.getArrayAttr(identities), isOrdered);
  // `a` has a tuple for each part, or else only its numbers.
  auto combineAll = [&](ImplicitLocOpBuilder &in, ValueRange a, ValueRange b,
                        bool areTuples) {
    Values combined;
    size_t done = 0;
    for (const Part *part : reduced) {
      size_t count =
          areTuples ? part->terms.size() : part->recurrence.members.size();
      combined.append(
          part->recurrence.combine(in, a.slice(combined.size(), count),
                                   b.slice(done, part->terms.size())));
      done += part->terms.size();
    }
    return combined;
  };
  writeCombiner(at, reduce.getCombiner(), terms,
                [&](ImplicitLocOpBuilder &in, ValueRange a, ValueRange b) {
                  return combineAll(in, a, b, true);
                });
  // This is how a matrix product is marked, which then takes its terms by FMA.
  if (!isOrdered && optionsOf(loop->getParentOfType<ProgramOp>()).fastmath)
    reduce.walk([](arith::AddFOp sum) {
      sum.setFastmath(arith::FastMathFlags::contract);
    });
  Values last = reduce.getResults();
  if (!isOrdered) {
    size_t count = starts.size();
    starts.append(last);
    last = makeMap(at, {}, starts,
                   [&](ImplicitLocOpBuilder &in, ValueRange elements) {
                     return combineAll(in, elements.take_front(count),
                                       elements.drop_front(count), false);
                   })
               .getResults();
  }
  Value *next = last.begin();
  for (const Part *part : reduced)
    for (size_t member : part->recurrence.members)
      WriteOp::create(at, *next++, writes[member].getBuffer(),
                      writes[member].getOffset());
}

bool CarriedMap::addTo(Batch &batch, LoopContext &context) {
  ImplicitLocOpBuilder &at = batch.at;
  at.setLoc(map.getLoc());
  // A position is best as wide as the numbers that it goes with.
  std::optional<Expr> most = context.env.upperBound(batch.extent, 0);
  bool isNarrow = llvm::any_of(parts, [&](const Part &part) {
    Type type = typeOfNumber(part.recurrence.members.front());
    return part.recurrence.hasPosition(type, /*inOrder=*/false) &&
           kernel::bytesOf(type) <= 4;
  });
  positionType = at.getIntegerType(
      isNarrow && most && context.env.guard(lt(*most, INT32_MAX)) ? 32 : 64);
  for (WriteOp write : writes)
    seeds.push_back(ReadOp::create(at, write.getInput().getType(),
                                   write.getBuffer(), write.getOffset()));

  SmallVector<Part *> rest;
  SmallVector<const Part *> reduced[2];
  for (Part &part : parts) {
    bool isRead = llvm::any_of(part.recurrence.members, [&](size_t member) {
      return !rules->unread.contains(writes[member].getBuffer());
    });
    if (isRead)
      reduced[part.isOrdered].push_back(&part);
    if (part.isObserved) {
      if (!addTerms(batch, &part, /*isWhole=*/false))
        return false;
      addScan(batch, part);
    } else if (isRead) {
      rest.push_back(&part);
    }
  }
  if (!addTerms(batch, rest, /*isWhole=*/true))
    return false;
  for (ArrayRef<const Part *> each : reduced)
    addReduction(batch, each);
  return true;
}

} // namespace arrjit::array::loops
