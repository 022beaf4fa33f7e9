#include "Builders.h"

#include "arrjit/Dialect/Array/Transforms/Rewrites.h"
#include "arrjit/Dialect/Kernel/IR/Subscripts.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::stencil {

Expr Clock::read(const Expr &expr) const {
  ForOp op = loop;
  return expr.rewrite([&](const Expr &part) -> std::optional<Expr> {
    if (!part.hasVariables())
      return part;
    if (part == op.getInduction())
      return induction;
    for (auto [variable, value] : llvm::zip(op.getVariables(), carried))
      if (part == variable)
        return value;
    return std::nullopt;
  });
}

Clock Clock::next() const {
  Clock later{loop, induction + 1};
  for (const Expr &value : later.loop.getNext().getValues())
    later.carried.push_back(read(value));
  return later;
}

//===----------------------------------------------------------------------===//
// NestBuilder
//===----------------------------------------------------------------------===//

NestBuilder::NestBuilder(ForOp loop, ShapeEnvironment &env)
    : ImplicitLocOpBuilder(loop.getLoc(), loop), env(env),
      variables(unusedVariable(loop->getParentOfType<ProgramOp>(), env)) {}

Expr NestBuilder::newVariable(const Expr &estimate) {
  return env.variable(variables++, estimate);
}

Expr NestBuilder::newCounter(const Expr &count, const Expr &estimate) {
  Expr counter = newVariable(estimate);
  env.limit(counter, 0, count - 1);
  return counter;
}

Value NestBuilder::allocate(const Expr &bytes, StringRef reason) {
  return AllocOp::create(*this, bytes, /*zeroed=*/false, reason);
}

ForOp NestBuilder::open(const Expr &counter, const Expr &count) {
  Clock none;
  return open(counter, count, 0, none);
}

void NestBuilder::close(ForOp loop) { close(loop, Clock()); }

ForOp NestBuilder::open(const Expr &counter, const Expr &count,
                        const Expr &stride, Clock &clock, ValueRange references,
                        ValueRange initial) {
  ExprList first = clock.carried;
  for (Expr &value : clock.carried)
    value = newVariable(value);
  clock.induction = clock.induction + counter * stride;
  auto loop = ForOp::create(*this, counter, Expr(0), count, /*step=*/1,
                            ArrayRef(clock.carried), ArrayRef(first),
                            references, initial, /*condition=*/nullptr);
  createBlock(&loop.getBodyRegion());
  return loop;
}

void NestBuilder::close(ForOp loop, const Clock &next, ValueRange buffers) {
  NextOp::create(*this, ArrayRef(next.carried), buffers);
  setInsertionPointAfter(loop);
}

//===----------------------------------------------------------------------===//
// MapBuilder
//===----------------------------------------------------------------------===//

MapBuilder::MapBuilder(OpBuilder &outside, Location location, ExprList shape)
    : outside(outside), location(location), shape(std::move(shape)),
      inside(outside.getContext()) {
  inside.setInsertionPointToEnd(&body.emplaceBlock());
}

Value MapBuilder::load(Value buffer, const Expr &offset, Type type,
                       bool isSwapped) {
  Value &element =
      loaded[{buffer, kernel::ExprAttr::get(type.getContext(), offset), type,
              isSwapped}];
  if (!element) {
    inputs.push_back(ReadOp::create(outside, location,
                                    ArrayType::get(type, shape), buffer, offset,
                                    isSwapped));
    element = body.addArgument(type, location);
  }
  return element;
}

Value MapBuilder::zero(Type type) {
  return arith::ConstantOp::create(inside, location, inside.getZeroAttr(type));
}

Value MapBuilder::select(const Expr &condition, Value a, Value b) {
  return arith::SelectOp::create(
      inside, location,
      kernel::ValueOp::create(inside, location, inside.getI1Type(), condition),
      a, b);
}

Value MapBuilder::evaluate(const Statement &statement, Type type,
                           const ExprList &point, const Clock &clock,
                           ValueRange uses) {
  std::vector<SmallVector<Value, 1>> values;
  for (const Node &node : statement.nodes) {
    auto place = [&](const Expr &expr) {
      return clock.read(expr.at(node.at)).at(point);
    };
    SmallVector<Value, 1> &results = values.emplace_back();
    if (!node.op) {
      results.push_back(uses[node.use]);
      continue;
    }
    if (auto read = dyn_cast<ReadOp>(node.op)) {
      results.push_back(load(read.getBuffer(), place(read.getOffset()),
                             read.getType().getElementType(),
                             read.getSwapped()));
      continue;
    }
    IRMapping mapping;
    for (auto [parameter, input] : llvm::zip(node.parameters, node.inputs))
      mapping.map(parameter, values[input.first][input.second]);
    for (Operation *op : node.code)
      inside.clone(*op, mapping)->walk([&](Operation *copy) {
        if (kernel::Subscripts::of(copy))
          kernel::Subscripts::removeFrom(copy);
        kernel::rewriteExprs(copy, place);
      });
    for (Value result : node.results)
      results.push_back(mapping.lookup(result));
  }
  return values.empty() ? zero(type) : values.back()[statement.result];
}

void MapBuilder::store(Value value, Value buffer, const Expr &offset) {
  yielded.push_back(value);
  outputs.emplace_back(buffer, offset);
}

void MapBuilder::finish() {
  kernel::YieldOp::create(inside, location, yielded);
  SmallVector<Type> types;
  for (Value value : yielded)
    types.push_back(ArrayType::get(value.getType(), shape));
  auto map = MapOp::create(outside, location, types, ArrayRef(shape), inputs);
  map.getBodyRegion().takeBody(body);
  for (auto [result, output] : llvm::zip(map.getResults(), outputs))
    WriteOp::create(outside, location, result, output.first, output.second);
}

} // namespace arrjit::stencil
