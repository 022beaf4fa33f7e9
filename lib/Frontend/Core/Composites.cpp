// The Builder's composite ops.

#include "Inserter.h"
#include "Types.h"

#include "arrjit/Dialect/Array/IR/Array.h"

namespace arrjit::frontend {
namespace {

constexpr auto programLevel = Inserter::Level::Program;

/// The types of `count` parts.
llvm::SmallVector<mlir::Type> partTypes(Inserter &at, size_t count,
                                        ScalarKind kind,
                                        llvm::ArrayRef<Expr> shape) {
  return llvm::SmallVector<mlir::Type>(
      count, array::ArrayType::get(at.typeOf(kind), shape));
}

ComponentArrays partsOf(mlir::ValueRange results, ScalarKind kind) {
  ComponentArrays parts;
  for (mlir::Value result : results)
    parts.push_back({result.getAsOpaquePointer(), kind});
  return parts;
}

llvm::SmallVector<mlir::Type> typesOf(const ComponentArrays &components) {
  return llvm::map_to_vector(
      components, [](const auto &each) { return unwrap(each).getType(); });
}

} // namespace

ComponentArrays
Builder::contract(const ComponentArrays &factors,
                  const std::vector<std::vector<unsigned>> &axes,
                  ScalarKind sum, const Exprs &shape, bool isChained) {
  Inserter at(*this, programLevel);
  llvm::SmallVector<mlir::Attribute> lists;
  for (const std::vector<unsigned> &own : axes)
    lists.push_back(at.getI64ArrayAttr(llvm::to_vector_of<int64_t>(own)));
  auto op = array::ContractOp::create(
      at, at.location,
      partTypes(at, isComplex(sum) ? 2 : 1, realKind(sum), shape),
      unwrap(factors), at.getArrayAttr(lists), isChained);
  return partsOf(op.getResults(), realKind(sum));
}

ComponentArrays Builder::sort(ComponentArrays moved,
                              const ComponentArrays &ranks) {
  Inserter at(*this, programLevel);
  llvm::SmallVector<mlir::Value> inputs = unwrap(moved);
  auto op = array::SortOp::create(at, at.location, typesOf(moved), inputs[0],
                                  llvm::ArrayRef(inputs).drop_front(),
                                  unwrap(ranks), isUnsigned(moved[0].kind));
  for (auto [component, result] : llvm::zip_equal(moved, op.getResults()))
    component.handle = result.getAsOpaquePointer();
  return moved;
}

ComponentArrays Builder::fft(const ComponentArrays &input, unsigned axis,
                             bool isInverse, const std::optional<Expr> &scale,
                             ScalarKind result, const Exprs &shape) {
  Inserter at(*this, programLevel);
  auto op = array::FFTOp::create(
      at, at.location,
      partTypes(at, isComplex(result) ? 2 : 1, realKind(result), shape),
      unwrap(input), isInverse,
      axis + 1 < shape.size() ? at.getI32IntegerAttr(static_cast<int32_t>(axis))
                              : nullptr,
      scale ? kernel::ExprAttr::get(context, *scale) : nullptr);
  return partsOf(op.getResults(), realKind(result));
}

ComponentArrays Builder::solve(const ComponentArrays &matrix,
                               const ComponentArrays &right) {
  Inserter at(*this, programLevel);
  auto op = array::SolveOp::create(at, at.location, typesOf(right),
                                   unwrap(matrix), unwrap(right));
  return partsOf(op.getResults(), right[0].kind);
}

std::pair<ComponentArrays, ComponentArrays>
Builder::lu(const ComponentArrays &matrix) {
  Inserter at(*this, programLevel);
  auto signs = array::ArrayType::get(
      at.getI64Type(), array::shapeOf(unwrap(matrix[0])).drop_back(2));
  auto op = array::LUOp::create(at, at.location, typesOf(matrix), signs,
                                unwrap(matrix));
  return {partsOf(op.getFactors(), matrix[0].kind),
          partsOf(op.getSign(), ScalarKind::Int64)};
}

ComponentArrays Builder::cholesky(const ComponentArrays &matrix) {
  Inserter at(*this, programLevel);
  auto op = array::CholeskyOp::create(at, at.location, typesOf(matrix),
                                      unwrap(matrix));
  return partsOf(op.getResults(), matrix[0].kind);
}

std::vector<std::pair<ComponentArrays, Exprs>>
Builder::factorize(const std::string &routine, const ComponentArrays &matrix,
                   bool hasVectors, bool isFull) {
  Inserter at(*this, programLevel);
  llvm::SmallVector<mlir::Value> parts = unwrap(matrix);
  llvm::SmallVector<mlir::Type> types;
  for (const auto &factor :
       array::FactorizeOp::getFactorTypes(routine, parts, isFull))
    if (types.empty() || hasVectors)
      types.append(factor);
  auto op = array::FactorizeOp::create(at, at.location, types, routine, parts,
                                       isFull);
  std::vector<std::pair<ComponentArrays, Exprs>> factors;
  for (mlir::ValueRange factor : op.getFactors())
    factors.emplace_back(partsOf(factor, matrix[0].kind),
                         array::shapeOf(factor[0]).vec());
  return factors;
}

} // namespace arrjit::frontend
