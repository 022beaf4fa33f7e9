#include "Inserter.h"
#include "Types.h"

#include "arrjit/Dialect/Array/IR/Array.h"
#include "arrjit/Dialect/Kernel/IR/Subscripts.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::limits {
/// After unrolling and inlining. Reaching it must take under a second.
constexpr size_t operations = 120000;
} // namespace arrjit::limits

namespace arrjit::frontend {
namespace {

constexpr auto programLevel = Inserter::Level::Program;

mlir::Location locationOf(mlir::MLIRContext *context, ast::Position position) {
  if (!position.file)
    return mlir::UnknownLoc::get(context);
  return mlir::FileLineColLoc::get(context, *position.file, position.line,
                                   position.column);
}

template <typename Handle>
llvm::SmallVector<mlir::Type>
arrayTypes(Inserter &at, const std::vector<Handle> &items, const Exprs &shape) {
  llvm::SmallVector<mlir::Type> types;
  for (const Handle &item : items)
    types.push_back(array::ArrayType::get(at.typeOf(item.kind), shape));
  return types;
}

template <typename Handle>
ComponentArrays componentsOf(mlir::Operation *op,
                             const std::vector<Handle> &models) {
  ComponentArrays components;
  for (auto [result, model] : llvm::zip(op->getResults(), models))
    components.push_back({result.getAsOpaquePointer(), model.kind});
  return components;
}

mlir::ArrayAttr identitiesOf(Inserter &at, const std::vector<int64_t> &bits,
                             const ComponentArrays &inputs) {
  llvm::SmallVector<mlir::Attribute> attributes;
  for (auto [identity, input] : llvm::zip_equal(bits, inputs))
    attributes.push_back(at.attributeOf(identity, input.kind));
  return at.getArrayAttr(attributes);
}

template <typename Yield>
void terminate(Builder &builder, Region &region, const Scalars &values) {
  region.append([&] {
    Inserter at(builder);
    Yield::create(at, at.location, unwrap(values));
  });
}

template <typename Handle>
void writeCombiner(Builder &builder, Region &region,
                   const std::vector<Handle> &models,
                   const Builder::Combiner &combiner) {
  Scalars first, second, results;
  for (Scalars *tuple : {&first, &second})
    for (const Handle &model : models)
      tuple->push_back(region.addArgument(model.kind));
  Scalar inOrder = region.addArgument(ScalarKind::Bool);
  region.append([&] { results = combiner(first, second, inOrder); });
  terminate<kernel::YieldOp>(builder, region, results);
}

/// Whether a value can be used after `block`, where it may have been defined.
/// A constant or a host value is moved out for that.
bool hoist(const Scalar &scalar, mlir::Block *block, mlir::Block *outside) {
  if (!scalar.handle || unwrap(scalar).getParentBlock() != block)
    return true;
  mlir::Operation *op = unwrap(scalar).getDefiningOp();
  if (!llvm::isa<mlir::arith::ConstantOp, kernel::ValueOp>(op))
    return false;
  op->moveBefore(outside, outside->end());
  return true;
}

Scalar orZero(Builder &builder, const Scalar &scalar, ScalarKind kind) {
  return scalar.handle ? scalar : builder.value(0, kind);
}

} // namespace

Inserter::Inserter(frontend::Builder &owner, Level level)
    : OpBuilder(owner.context), owner(owner),
      location(locationOf(owner.context, owner.where())) {
  if (++owner.operations > limits::operations)
    throw Error(ErrorKind::Limit,
                "the program passes the limit of " +
                    std::to_string(limits::operations) +
                    " operations after unrolling and inlining",
                owner.where().location());
  if (level == Level::Element && !owner.current)
    throw Error(ErrorKind::Internal, "element code outside a kernel",
                owner.where().location());
  setInsertionPointToEnd(level == Level::Element ? owner.current->block
                                                 : owner.program);
}

mlir::Type Inserter::typeOf(ScalarKind kind) {
  if (isHalf(kind))
    return kind == ScalarKind::Float16 ? getF16Type() : getBF16Type();
  if (kind == ScalarKind::Float32)
    return getF32Type();
  if (kind == ScalarKind::Float64)
    return getF64Type();
  return getIntegerType(bitWidth(kind));
}

mlir::TypedAttr Inserter::attributeOf(int64_t bits, ScalarKind kind) {
  mlir::Type type = typeOf(kind);
  llvm::APInt pattern = llvm::APInt(64, bits).trunc(bitWidth(kind));
  if (auto real = llvm::dyn_cast<mlir::FloatType>(type))
    return getFloatAttr(type, llvm::APFloat(real.getFloatSemantics(), pattern));
  return getIntegerAttr(type, pattern);
}

void Inserter::addSubscripts(mlir::Operation *access, const Address &address) {
  if (!address.subscripts || !owner.inControlFlow())
    return;
  const auto &[shape, layout, exprs] = *address.subscripts;
  kernel::Subscripts{kernel::LayoutAttr::get(context, {shape, layout}), exprs}
      .setOn(access);
}

Region::Region(Builder &builder) : builder(builder), block(new mlir::Block) {}
Region::~Region() { delete block; }

Scalar Region::addArgument(ScalarKind kind) {
  Inserter at(builder, programLevel);
  return at.wrap(block->addArgument(at.typeOf(kind), at.location), kind);
}

void Region::append(const std::function<void()> &emit) {
  llvm::SaveAndRestore inside(builder.current, this);
  emit();
}

bool Region::hasEffects() const {
  return !llvm::all_of(llvm::make_pointer_range(*block),
                       mlir::isMemoryEffectFree);
}

Builder::Builder(mlir::ModuleOp module, const std::string &entry)
    : context(module.getContext()) {
  context->loadDialect<array::ArrayDialect>();
  auto at = mlir::OpBuilder::atBlockEnd(module.getBody());
  auto op = array::ProgramOp::create(at, module.getLoc(), entry);
  program = outermost = &op.getBodyRegion().emplaceBlock();
}

//===----------------------------------------------------------------------===//
// Whole arrays
//===----------------------------------------------------------------------===//

Buffer Builder::argument(unsigned number, const Expr &span) {
  Inserter at(*this, programLevel);
  mlir::Value buffer = array::ArgumentOp::create(
      at, at.location, kernel::BufferType::get(context), number, span);
  // One that is reached late still stands before every step.
  mlir::Operation *own = buffer.getDefiningOp();
  for (mlir::Operation &op : *own->getBlock())
    if (!llvm::isa<array::ArgumentOp>(op) && op.isBeforeInBlock(own)) {
      own->moveBefore(&op);
      break;
    }
  return {buffer.getAsOpaquePointer()};
}

Buffer Builder::alloc(const Expr &bytes, bool zeroed,
                      const std::string &reason) {
  Inserter at(*this, programLevel);
  mlir::Value buffer = array::AllocOp::create(
      at, at.location, kernel::BufferType::get(context), bytes, zeroed, reason);
  return {buffer.getAsOpaquePointer()};
}

Buffer Builder::table(std::string_view contents, const std::string &reason) {
  llvm::SaveAndRestore outside(program, outermost);
  Buffer buffer = alloc(std::ssize(contents), /*zeroed=*/false, reason);
  Inserter at(*this, programLevel);
  array::InitializeOp::create(at, at.location, unwrap(buffer),
                              llvm::StringRef(contents));
  return buffer;
}

ComponentArray Builder::read(const Address &address, ScalarKind kind,
                             const Exprs &shape) {
  Inserter at(*this, programLevel);
  mlir::Value component = at.subscripted(
      array::ReadOp::create(
          at, at.location, array::ArrayType::get(at.typeOf(kind), shape),
          unwrap(address.buffer), address.offset, address.swapped),
      address);
  return {component.getAsOpaquePointer(), kind};
}

void Builder::write(const ComponentArray &component, const Address &address) {
  Inserter at(*this, programLevel);
  at.subscripted(array::WriteOp::create(at, at.location, unwrap(component),
                                        unwrap(address.buffer), address.offset,
                                        address.swapped),
                 address);
}

ComponentArrays Builder::map(const Exprs &shape, const ComponentArrays &inputs,
                             const Body &body) {
  Region region(*this);
  Scalars elements, results;
  for (const ComponentArray &input : inputs)
    elements.push_back(region.addArgument(input.kind));
  region.append([&] { results = body(elements); });
  terminate<kernel::YieldOp>(*this, region, results);

  Inserter at(*this, programLevel);
  auto op =
      array::MapOp::create(at, at.location, arrayTypes(at, results, shape),
                           llvm::ArrayRef(shape), unwrap(inputs));
  op.getBodyRegion().push_back(std::exchange(region.block, nullptr));
  return componentsOf(op, results);
}

void Builder::markCompaction(const Exprs &shape) {
  llvm::cast<array::MapOp>(program->back())
      ->setDiscardableAttr(array::compactsAttrName,
                           kernel::ExprListAttr::get(context, shape));
}

ComponentArray Builder::view(const ComponentArray &component,
                             const Exprs &shape, const Exprs &map) {
  if (array::shapeOf(unwrap(component)) == llvm::ArrayRef(shape) &&
      map == indexRange(0, shape.size()))
    return component;
  Inserter at(*this, programLevel);
  mlir::Value result = array::ViewOp::create(
      at, at.location, array::ArrayType::get(at.typeOf(component.kind), shape),
      unwrap(component), llvm::ArrayRef(map));
  return {result.getAsOpaquePointer(), component.kind};
}

ComponentArray Builder::choose(const Exprs &conditions,
                               const ComponentArrays &inputs) {
  if (inputs.size() == 1)
    return inputs[0];
  Inserter at(*this, programLevel);
  mlir::Value result =
      array::ChooseOp::create(at, at.location, unwrap(inputs[0]).getType(),
                              llvm::ArrayRef(conditions), unwrap(inputs));
  return {result.getAsOpaquePointer(), inputs[0].kind};
}

ComponentArrays Builder::reduce(const ComponentArrays &inputs,
                                const std::vector<int64_t> &axes,
                                const std::vector<int64_t> &identities,
                                const Combiner &combiner) {
  Region region(*this);
  writeCombiner(*this, region, inputs, combiner);
  Exprs kept;
  for (auto [axis, extent] : llvm::enumerate(array::shapeOf(unwrap(inputs[0]))))
    if (!llvm::is_contained(axes, static_cast<int64_t>(axis)))
      kept.push_back(extent);

  Inserter at(*this, programLevel);
  auto op = array::ReduceOp::create(
      at, at.location, arrayTypes(at, inputs, kept), unwrap(inputs),
      llvm::ArrayRef(axes), identitiesOf(at, identities, inputs));
  op.getCombiner().push_back(std::exchange(region.block, nullptr));
  return componentsOf(op, inputs);
}

ComponentArrays Builder::scan(const ComponentArrays &inputs, unsigned axis,
                              const std::vector<int64_t> &identities,
                              const Combiner &combiner) {
  Region region(*this);
  writeCombiner(*this, region, inputs, combiner);
  Exprs shape = array::shapeOf(unwrap(inputs[0])).vec();

  Inserter at(*this, programLevel);
  auto op = array::ScanOp::create(at, at.location,
                                  arrayTypes(at, inputs, shape), unwrap(inputs),
                                  axis, identitiesOf(at, identities, inputs));
  op.getCombiner().push_back(std::exchange(region.block, nullptr));
  return componentsOf(op, inputs);
}

//===----------------------------------------------------------------------===//
// The host's steps
//===----------------------------------------------------------------------===//

std::string Builder::noted(const Message &message) const {
  return message.kind == ErrorKind::Internal ? message.text
                                             : message.text + note;
}

void Builder::check(const Expr &condition, const Message &message) {
  Inserter at(*this, programLevel);
  array::CheckOp::create(at, at.location, condition,
                         llvm::StringRef(errorKindName(message.kind)),
                         noted(message), llvm::ArrayRef(message.details));
}

void Builder::result(const Address &address, const DType &dtype,
                     const Exprs &shape, const Exprs &strides) {
  Inserter at(*this, programLevel);
  array::ResultOp::create(at, at.location, unwrap(address.buffer),
                          address.offset, dtype.str(), llvm::ArrayRef(shape),
                          llvm::ArrayRef(strides), /*traits=*/nullptr);
}

void Builder::callHost(const std::vector<Buffer> &buffers, const Exprs &words) {
  Inserter at(*this, programLevel);
  // The host knows their types.
  llvm::SmallVector<llvm::StringRef> dtypes(buffers.size(), "|u1");
  array::LibraryCallOp::create(at, at.location, "host", unwrap(buffers),
                               at.getStrArrayAttr(dtypes),
                               llvm::ArrayRef(words));
}

void Builder::hostResult(const DType &dtype, const Exprs &words) {
  Inserter at(*this, programLevel);
  array::HostResultOp::create(at, at.location, dtype.str(),
                              llvm::ArrayRef(words));
}

//===----------------------------------------------------------------------===//
// Element code
//===----------------------------------------------------------------------===//

Scalar Builder::value(const Expr &bits, ScalarKind kind) {
  Inserter at(*this);
  if (auto constant = bits.constant())
    return at.wrap(mlir::arith::ConstantOp::create(
                       at, at.location, at.attributeOf(*constant, kind)),
                   kind);
  return at.wrap(
      kernel::ValueOp::create(at, at.location, at.typeOf(kind), bits), kind);
}

Scalar Builder::load(const Address &address, ScalarKind kind) {
  Inserter at(*this);
  auto op = kernel::LoadOp::create(at, at.location, at.typeOf(kind),
                                   unwrap(address.buffer), address.offset,
                                   unwrap(address.positions), address.swapped);
  return at.wrap(at.subscripted(op, address), kind);
}

void Builder::store(const Scalar &value, const Address &address) {
  Inserter at(*this);
  at.subscripted(kernel::StoreOp::create(at, at.location, unwrap(value),
                                         unwrap(address.buffer), address.offset,
                                         unwrap(address.positions),
                                         address.swapped),
                 address);
}

void Builder::update(const Scalar &value, const Address &address,
                     const Combiner &combiner) {
  Region region(*this);
  writeCombiner(*this, region, Scalars{value}, combiner);
  Inserter at(*this);
  auto op = kernel::UpdateOp::create(
      at, at.location, unwrap(value), unwrap(address.buffer), address.offset,
      unwrap(address.positions), address.swapped);
  at.subscripted(op, address)
      .getCombiner()
      .push_back(std::exchange(region.block, nullptr));
}

void Builder::faultIf(const Scalar &condition, const Message &message,
                      const Scalar &value) {
  Scalar fails = predicate ? condition & *predicate : condition;
  if (fails.isFalse())
    return;
  when(fails, [&] {
    Scalar reported = orZero(*this, value, ScalarKind::Int64);
    Inserter at(*this);
    kernel::FaultOp::create(
        at, at.location, llvm::StringRef(errorKindName(message.kind)),
        noted(message), llvm::ArrayRef(message.details), unwrap(reported));
    return Scalars{};
  });
}

void Builder::stopIf(const Scalar &condition, const Message &message,
                     const Scalar &value) {
  faultIf(condition, message, value);
  noteStop(predicate ? condition & *predicate : condition);
}

void Builder::noteStop(const Scalar &condition) {
  if (!condition.isFalse())
    current->stopped =
        current->stopped ? *current->stopped | condition : condition;
}

Scalars Builder::call(const CCall &call) {
  Inserter at(*this);
  llvm::SmallVector<mlir::Type> types;
  for (ScalarKind kind : call.results)
    types.push_back(at.typeOf(kind));
  llvm::SmallVector<mlir::Value> inputs = unwrap(call.scalars);
  Exprs offsets, sizes;
  llvm::SmallVector<bool> writes;
  for (const CCall::Array &array : call.arrays) {
    inputs.push_back(unwrap(array.address.buffer));
    offsets.push_back(array.address.offset);
    sizes.push_back(array.bytes);
    writes.push_back(array.written);
  }
  auto op = kernel::CallOp::create(
      at, at.location, types, llvm::StringRef(call.function),
      llvm::StringRef(call.prototype), inputs, nullptr, nullptr, nullptr,
      call.once, call.ordered);
  if (!call.arrays.empty()) {
    op.setOffsetsAttr(kernel::ExprListAttr::get(context, offsets));
    op.setSizesAttr(kernel::ExprListAttr::get(context, sizes));
    op.setWritesAttr(at.getDenseBoolArrayAttr(writes));
  }
  Scalars results;
  for (auto [result, kind] : llvm::zip(op.getResults(), call.results))
    results.push_back(at.wrap(result, kind));
  return results;
}

Scalars Builder::when(const Scalar &condition,
                      const std::function<Scalars()> &then) {
  if (condition.isTrue())
    return then();
  Region taken(*this), skipped(*this);
  Scalars results, zeros;
  taken.append([&] { results = then(); });
  for (const Scalar &result : results)
    zeros.push_back(value(0, result.kind));
  return branch(condition, taken, results, skipped, zeros);
}

Scalars Builder::branch(const Scalar &condition, Region &then,
                        const Scalars &ifTrue, Region &otherwise,
                        const Scalars &ifFalse) {
  if (then.stopped || otherwise.stopped) {
    Scalars a = ifTrue, b = ifFalse;
    a.push_back(
        std::exchange(then.stopped, {}).value_or(value(0, ScalarKind::Bool)));
    b.push_back(std::exchange(otherwise.stopped, {})
                    .value_or(value(0, ScalarKind::Bool)));
    Scalars results = branch(condition, then, a, otherwise, b);
    noteStop(results.back());
    results.pop_back();
    return results;
  }
  // A choice between values from outside needs no result of the op.
  Scalars results, thenYields, otherwiseYields;
  std::vector<size_t> yielded;
  for (auto [a, b] : llvm::zip_equal(ifTrue, ifFalse)) {
    if (hoist(a, then.block, current->block) &&
        hoist(b, otherwise.block, current->block)) {
      results.push_back(!a.handle   ? b
                        : !b.handle ? a
                                    : select(condition, a, b));
      continue;
    }
    yielded.push_back(results.size());
    results.push_back(a.handle ? a : b);
    thenYields.push_back(orZero(*this, a, b.kind));
    otherwiseYields.push_back(orZero(*this, b, a.kind));
  }
  terminate<mlir::scf::YieldOp>(*this, then, thenYields);
  terminate<mlir::scf::YieldOp>(*this, otherwise, otherwiseYields);

  Inserter at(*this);
  auto op = mlir::scf::IfOp::create(
      at, at.location, mlir::ValueRange(unwrap(thenYields)).getTypes(),
      unwrap(condition), /*addThenBlock=*/false, /*addElseBlock=*/false);
  op.getThenRegion().push_back(std::exchange(then.block, nullptr));
  op.getElseRegion().push_back(std::exchange(otherwise.block, nullptr));
  for (auto [position, result] : llvm::zip(yielded, op.getResults()))
    results[position].handle = result.getAsOpaquePointer();
  return results;
}

Scalars Builder::loop(const Scalars &initial, Region &body, const Scalars &next,
                      bool isOpenEnded) {
  if (std::optional<Scalar> stopped = std::exchange(body.stopped, {})) {
    Scalars a = initial, b = next;
    a.push_back(value(0, ScalarKind::Bool));
    Scalar before = body.addArgument(ScalarKind::Bool);
    body.append([&] {
      b.push_back(before | *stopped);
      if (!isOpenEnded)
        return;
      Scalar goesOn = ~*stopped;
      Inserter at(*this);
      auto test = mlir::arith::AndIOp::create(at, at.location, unwrap(b[0]),
                                              unwrap(goesOn));
      test->setDiscardableAttr(array::unstoppedAttrName, at.getUnitAttr());
      b[0] = at.wrap(test, ScalarKind::Bool);
    });
    Scalars last = loop(a, body, b);
    noteStop(last.back());
    last.pop_back();
    return last;
  }
  Scalars first, later, state;
  Region test(*this);
  for (auto [a, b] : llvm::zip_equal(initial, next)) {
    ScalarKind kind = a.handle ? a.kind : b.kind;
    first.push_back(orZero(*this, a, kind));
    later.push_back(orZero(*this, b, kind));
    state.push_back(test.addArgument(kind));
  }
  terminate<mlir::scf::YieldOp>(*this, body, later);
  test.append([&] {
    Inserter at(*this);
    mlir::scf::ConditionOp::create(at, at.location, unwrap(state[0]),
                                   unwrap(state));
  });

  Inserter at(*this);
  llvm::SmallVector<mlir::Value> operands = unwrap(first);
  auto op = mlir::scf::WhileOp::create(
      at, at.location, mlir::ValueRange(operands).getTypes(), operands);
  op.getBefore().push_back(std::exchange(test.block, nullptr));
  op.getAfter().push_back(std::exchange(body.block, nullptr));
  for (auto [scalar, result] : llvm::zip(state, op.getResults()))
    scalar.handle = result.getAsOpaquePointer();
  return state;
}

} // namespace arrjit::frontend
