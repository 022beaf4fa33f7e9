// The verifiers of the ops in CompositeOps.td.

#include "arrjit/Dialect/Array/IR/Array.h"

#include <map>

using namespace mlir;

namespace arrjit::array {
namespace {

/// Checks that `parts` are a real or a complex array of f32 or f64.
LogicalResult verifyFloats(Operation *op, ValueRange parts) {
  if (parts.empty() || parts.size() > 2 || !llvm::all_equal(parts.getTypes()))
    return op->emitOpError("needs a real array, or two parts of one type");
  if (!isa<Float32Type, Float64Type>(typeOf(parts[0]).getElementType()))
    return op->emitOpError("needs elements of f32 or f64");
  return success();
}

LogicalResult verifySquare(Operation *op, ValueRange matrix) {
  if (failed(verifyFloats(op, matrix)))
    return failure();
  ArrayRef<Expr> shape = shapeOf(matrix[0]);
  if (shape.size() < 2 || shape.back() != shape.end()[-2])
    return op->emitOpError("needs square matrices");
  return success();
}

LogicalResult verifySameTypes(Operation *op, ValueRange results,
                              ValueRange inputs) {
  if (!llvm::equal(results.getTypes(), inputs.getTypes()))
    return op->emitOpError("needs results of the types ") << inputs.getTypes();
  return success();
}

} // namespace

std::vector<unsigned> ContractOp::getAxesOf(unsigned factor) {
  std::vector<unsigned> axes;
  for (auto axis : cast<ArrayAttr>(getAxes()[factor]).getAsRange<IntegerAttr>())
    axes.push_back(std::min<uint64_t>(axis.getInt(), UINT_MAX));
  return axes;
}

ExprList ContractOp::getProductShape() {
  std::map<unsigned, Expr> extents;
  for (unsigned factor = 0; factor < getAxes().size(); ++factor)
    for (auto [axis, extent] :
         llvm::zip(getAxesOf(factor), shapeOf(getFactor(factor)[0])))
      extents.emplace(axis, extent);
  auto inOrder = llvm::make_second_range(extents);
  return {inOrder.begin(), inOrder.end()};
}

LogicalResult ContractOp::verify() {
  size_t parts = getNumResults();
  if (parts == 0 || parts > 2 || !llvm::all_equal(getResultTypes()))
    return emitOpError("needs a real result, or two parts of one type");
  if (getAxes().empty() || getAxes().size() * parts != getFactors().size())
    return emitOpError("needs a list of axes for each factor");
  ArrayType result = typeOf(getResult(0));
  Type sum = result.getElementType();
  if (!isa<Float32Type, Float64Type>(sum) && (parts == 2 || !sum.isInteger()))
    return emitOpError("cannot sum in ") << sum;

  ExprList shape = getProductShape();
  for (unsigned factor = 0; factor < getAxes().size(); ++factor) {
    ArrayType type = typeOf(getFactor(factor)[0]);
    Type element = type.getElementType();
    bool isWidened =
        parts == 1 && sum.isF32() && isa<Float16Type, BFloat16Type>(element);
    if ((element != sum && !isWidened) ||
        !llvm::all_equal(getFactor(factor).getTypes()))
      return emitOpError("cannot take factor ") << factor << " as " << sum;
    std::vector<unsigned> axes = getAxesOf(factor);
    if (axes.size() != type.getRank())
      return emitOpError("needs an axis for each of factor ") << factor << "'s";
    for (auto [axis, extent] : llvm::zip(axes, type.getShape())) {
      if (axis >= shape.size())
        return emitOpError("has an axis that no factor runs along");
      if (shape[axis] != extent)
        return emitOpError("has two extents for axis ") << axis;
    }
  }
  if (result.getShape() != ArrayRef(shape).take_front(result.getRank()))
    return emitOpError("needs a result with the product's first extents");
  return success();
}

LogicalResult SortOp::verify() {
  ArrayType keys = typeOf(getKeys());
  if (keys.getRank() == 0)
    return emitOpError("needs an axis");
  if (getIsUnsigned() && !keys.getElementType().isInteger())
    return emitOpError("cannot take floats as unsigned");
  for (Value carried : getCarried())
    if (shapeOf(carried) != keys.getShape())
      return emitOpError("carries an array of another shape than its keys'");
  for (Value ranks : getRanks())
    if (!typeOf(ranks).getElementType().isInteger(64))
      return emitOpError("needs ranks of i64");
  return verifySameTypes(*this, getResults(), getMoved());
}

unsigned FFTOp::getTransformedAxis() {
  return getAxis().value_or(typeOf(getResult(0)).getRank() - 1);
}

Expr FFTOp::getLength() {
  return shapeOf(getInverse() ? getResult(0)
                              : getInput()[0])[getTransformedAxis()];
}

LogicalResult FFTOp::verify() {
  if (failed(verifyFloats(*this, getInput())) ||
      failed(verifyFloats(*this, getResults())))
    return failure();
  ValueRange signal = getInput(), spectrum = getResults();
  if (getInverse())
    std::swap(signal, spectrum);
  if (spectrum.size() != 2)
    return emitOpError("needs a complex spectrum");
  ArrayType type = typeOf(signal[0]);
  ExprList shape = type.getShape().vec();
  if (getAxis().value_or(0) >= shape.size())
    return emitOpError("needs an axis");
  if (!getScale().value_or(0).isHost())
    return emitOpError("has a scale that the host cannot compute");
  if (Expr &extent = shape[getAxis().value_or(shape.size() - 1)];
      signal.size() == 1)
    extent = floorDiv(extent, 2) + 1;
  if (Type wanted = ArrayType::get(type.getElementType(), shape);
      spectrum[0].getType() != wanted)
    return emitOpError("needs a spectrum of the type ") << wanted;
  return success();
}

LogicalResult SolveOp::verify() {
  if (getNumOperands() % 2 != 0)
    return emitOpError("needs both operands real, or both complex");
  if (failed(verifySquare(*this, getMatrix())) ||
      failed(verifyFloats(*this, getRight())))
    return failure();
  ArrayType matrix = typeOf(getMatrix()[0]), right = typeOf(getRight()[0]);
  if (right.getElementType() != matrix.getElementType() ||
      right.getRank() != matrix.getRank() ||
      right.getShape().drop_back() != matrix.getShape().drop_back())
    return emitOpError("needs a right side with the matrix's type and rows");
  return verifySameTypes(*this, getResults(), getRight());
}

LogicalResult LUOp::verify() {
  if (failed(verifySquare(*this, getMatrix())))
    return failure();
  if (!typeOf(getSign()).getElementType().isInteger(64) ||
      shapeOf(getSign()) != shapeOf(getMatrix()[0]).drop_back(2))
    return emitOpError("needs an i64 for the sign of each matrix");
  return verifySameTypes(*this, getFactors(), getMatrix());
}

LogicalResult CholeskyOp::verify() {
  if (failed(verifySquare(*this, getMatrix())))
    return failure();
  return verifySameTypes(*this, getResults(), getMatrix());
}

SmallVector<SmallVector<Type, 2>>
FactorizeOp::getFactorTypes(StringRef routine, ValueRange matrix, bool isFull) {
  ArrayType type = typeOf(matrix[0]);
  auto factor = [&](size_t parts, const ExprList &own) {
    ExprList shape = type.getShape().drop_back(2).vec();
    llvm::append_range(shape, own);
    return SmallVector<Type, 2>(parts,
                                ArrayType::get(type.getElementType(), shape));
  };
  size_t parts = matrix.size();
  Expr m = type.getShape().end()[-2], n = type.getShape().back();
  Expr k = m == n ? n : min(m, n), inner = isFull ? m : k;
  if (routine == "qr")
    return {factor(parts, {inner, n}), factor(parts, {m, inner})};
  if (routine == "svd")
    return {factor(1, {k}), factor(parts, {m, inner}),
            factor(parts, {isFull ? n : k, n})};
  if (routine == "eigh" && m == n)
    return {factor(1, {n}), factor(parts, {n, n})};
  if (routine == "eig" && m == n)
    return {factor(2, {n}), factor(2, {n, n})};
  return {};
}

SmallVector<ValueRange> FactorizeOp::getFactors() {
  SmallVector<ValueRange> factors;
  ValueRange rest = getResults();
  for (ArrayRef<Type> parts :
       getFactorTypes(getRoutine(), getMatrix(), getFull())) {
    if (rest.empty())
      break;
    factors.push_back(rest.take_front(parts.size()));
    rest = rest.drop_front(parts.size());
  }
  return factors;
}

LogicalResult FactorizeOp::verify() {
  if (failed(verifyFloats(*this, getMatrix())))
    return failure();
  if (shapeOf(getMatrix()[0]).size() < 2)
    return emitOpError("needs matrices");
  auto factors = getFactorTypes(getRoutine(), getMatrix(), getFull());
  if (factors.empty())
    return emitOpError("has no routine ")
           << getRoutineAttr() << " for such matrices";
  SmallVector<Type> all;
  for (ArrayRef<Type> parts : factors)
    llvm::append_range(all, parts);
  if (!llvm::equal(getResultTypes(), all) &&
      !llvm::equal(getResultTypes(), factors.front()))
    return emitOpError("needs the first factor, or results of the types ")
           << all;
  return success();
}

LogicalResult LibraryCallOp::verify() {
  std::optional<plan::Routine> routine = plan::parseRoutine(getRoutine());
  if (!routine)
    return emitOpError("names the unknown routine ") << getRoutineAttr();
  for (Value buffer : getBuffers())
    if (!buffer.getDefiningOp<AllocOp>() ||
        llvm::count(getBuffers(), buffer) > 1)
      return emitOpError("needs distinct allocations");
  if (!llvm::all_of(getSizes(), std::mem_fn(&Expr::isHost)))
    return emitOpError("has a size that the host cannot compute");
  std::vector<DType> dtypes;
  try {
    for (StringRef text : getDtypes().getAsValueRange<StringAttr>())
      dtypes.push_back(DType::parse(text));
  } catch (const Error &error) {
    return emitOpError("has a bad dtype: ") << error.message;
  }
  if (dtypes.size() != getBuffers().size() ||
      !accepts(*routine, dtypes, getSizes().size()))
    return emitOpError("has other operands than its routine takes");
  return success();
}

} // namespace arrjit::array
