#include "Products.h"

using namespace mlir;

namespace arrjit::lowering {

Product productOf(Function &function) {
  std::optional<Product> product = Product::of(function.grid);
  if (!product)
    throw Error(ErrorKind::Internal, "a kernel is not the product it was");
  return std::move(*product);
}

Values emitFactors(Function &function, Memory &memory,
                   const Product::Side &side, const Frame &frame) {
  Body body(function, memory);
  for (Operation *op : side.ops)
    body.emitRange(op->getIterator(), std::next(op->getIterator()), frame);
  Values factors;
  for (Value factor : side.factors)
    factors.push_back(function.code.widen(body.lookup(factor), frame.width));
  return factors;
}

void emitEpilogue(Function &function, Memory &memory, const Product &product,
                  ValueRange results, const Frame &frame) {
  Body body(function, memory);
  for (const Product::Fold &fold : product.folds) {
    body.supply(fold.loop, results.take_front(fold.loop->getNumResults()));
    results = results.drop_front(fold.loop->getNumResults());
  }
  body.emit(*function.grid.getBody(), frame);
}

Patch::Patch(Function &function, Memory &memory, const Product::Fold &fold,
             const Frame &frame, unsigned rows, unsigned width)
    : body(function, memory), code(function.code), fold(fold), loop(fold.loop),
      rows(rows), width(width) {
  for (Operation *op : fold.shared)
    body.emitOp(op, frame);
}

Accumulator Patch::accumulator() {
  return {body,
          loop.getCombiner(),
          loop.getIdentities(),
          !loop->hasAttr(reorderedAttrName),
          fold.contracts ? Compensation::None : Compensation::Reduction,
          width};
}

Values Patch::emptyBlock() {
  Values block;
  for (unsigned row = 0; row < rows; ++row)
    block.append(accumulator().identity(width));
  return block;
}

ValueRange Patch::rowOf(ValueRange block, unsigned row) const {
  size_t size = block.size() / rows;
  return block.slice(row * size, size);
}

Value Patch::paired(Value original) {
  if (Operation *op = original.getDefiningOp(); pending.erase(op)) {
    for (Value operand : op->getOperands())
      paired(operand);
    body.emitOp(op, Frame{width});
  }
  return body.lookup(original);
}

/// Adds each product in `term` to `sum` by one FMA.
Value Patch::contract(Value sum, Value term, bool negated) {
  Operation *op = term.getDefiningOp();
  bool isPaired = llvm::is_contained(fold.pairing, op);
  if (isPaired && isa<arith::AddFOp, arith::SubFOp>(op))
    return contract(contract(sum, op->getOperand(0), negated),
                    op->getOperand(1), negated != isa<arith::SubFOp>(op));
  if (!isPaired || !isa<arith::MulFOp>(op))
    return negated ? code.binary<arith::SubFOp>(sum, paired(term))
                   : code.binary<arith::AddFOp>(sum, paired(term));
  Value a = code.widen(paired(op->getOperand(0)), width);
  Value b = code.widen(paired(op->getOperand(1)), width);
  if (negated)
    a = arith::NegFOp::create(code, a);
  // A CPU with no such instruction would call the C library for an exact one.
  if (body.function.target.isGPU())
    return LLVM::FMAOp::create(code, a, b, sum);
  return LLVM::FMulAddOp::create(code, a, b, sum);
}

Values Patch::addTerms(ValueRange block, function_ref<Values(unsigned)> left,
                       ValueRange right) {
  body.define(fold.right.factors, right);
  Values next;
  for (unsigned row = 0; row < rows; ++row) {
    body.define(fold.left.factors, left(row));
    pending.insert_range(fold.pairing);
    Values terms(loop.getBody()->getTerminator()->getOperands());
    for (auto [term, sum] : llvm::zip(terms, rowOf(block, row)))
      term = fold.contracts ? contract(sum, term, false) : paired(term);
    next.append(fold.contracts
                    ? terms
                    : accumulator().combine(rowOf(block, row), terms,
                                            !loop->hasAttr(reorderedAttrName)));
  }
  return next;
}

/// Between blocks, all of a compensated sum is in its total and its error.
SmallVector<Value *> Patch::stateOf(Accumulator &running) const {
  SmallVector<Value *> places;
  running.listState(places);
  for (unsigned k = fold.loop->getNumResults(); k-- > 0;)
    if (fold.compensates(k))
      places.erase(places.begin() + k);
  return places;
}

Accumulator Patch::resume(ValueRange state) {
  Accumulator running = accumulator();
  for (auto [place, value] : llvm::zip(stateOf(running), state))
    *place = value;
  return running;
}

Values Patch::emptyState() {
  Accumulator running = accumulator();
  return llvm::to_vector(llvm::make_pointee_range(stateOf(running)));
}

Values Patch::addBlock(ValueRange state, ValueRange tuple) {
  Accumulator running = resume(state);
  running.add(tuple);
  running.endBlock();
  return llvm::to_vector(llvm::make_pointee_range(stateOf(running)));
}

Values Patch::resultsOf(ValueRange state) { return resume(state).value(); }

} // namespace arrjit::lowering
