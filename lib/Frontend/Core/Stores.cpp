#include "Stores.h"
#include "Inserter.h"

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace arrjit::frontend {
namespace {

namespace arith = mlir::arith;

llvm::SmallVector<mlir::Operation *> writersOf(mlir::Value buffer) {
  llvm::SmallVector<mlir::Operation *> writers;
  for (mlir::Value holder : array::holdersOf(buffer))
    for (mlir::Operation *user : holder.getUsers())
      if (llvm::isa<array::WriteOp>(user) ||
          llvm::any_of(kernel::accessesIn(user), [&](const auto &access) {
            return access.writes() && access.buffer == holder;
          }))
        writers.push_back(user);
  return writers;
}

/// Follows a component array, or a scalar of a map's body, for at most `budget`
/// ops.
std::optional<Expr> follow(mlir::Value value, int &budget) {
  if (--budget < 0)
    return std::nullopt;
  if (auto argument = llvm::dyn_cast<mlir::BlockArgument>(value))
    return follow(
        argument.getOwner()->getParentOp()->getOperand(argument.getArgNumber()),
        budget);
  mlir::Operation *op = value.getDefiningOp();
  if (auto map = llvm::dyn_cast<array::MapOp>(op))
    return follow(map.getBody()->getTerminator()->getOperand(
                      llvm::cast<mlir::OpResult>(value).getResultNumber()),
                  budget);
  if (auto view = llvm::dyn_cast<array::ViewOp>(op)) {
    std::optional<Expr> input = follow(view.getInput(), budget);
    llvm::ArrayRef<Expr> map = view.getMap();
    return input ? input->at({map.data(), map.size()}) : input;
  }
  if (llvm::isa<arith::TruncIOp>(op))
    return follow(op->getOperand(0), budget);
  if (auto known = llvm::dyn_cast<kernel::ValueOp>(op))
    return known.getExpr();
  if (auto constant = llvm::dyn_cast<arith::ConstantIntOp>(op))
    return constant.value();
  if (!llvm::isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return std::nullopt;
  std::optional<Expr> a = follow(op->getOperand(0), budget);
  std::optional<Expr> b = follow(op->getOperand(1), budget);
  if (!a || !b)
    return std::nullopt;
  return llvm::isa<arith::AddIOp>(op)   ? *a + *b
         : llvm::isa<arith::SubIOp>(op) ? *a - *b
                                        : *a * *b;
}

} // namespace

std::vector<SourceLocation> storesInto(const Buffer &buffer) {
  std::vector<SourceLocation> places;
  for (mlir::Operation *writer : writersOf(unwrap(buffer)))
    places.push_back(kernel::sourceLocation(writer->getLoc()));
  return places;
}

bool isUnchanged(const ComponentArray &read) {
  auto op = unwrap(read).getDefiningOp<array::ReadOp>();
  return op && llvm::all_of(writersOf(op.getBuffer()), [&](auto *writer) {
           mlir::Operation *step =
               op->getBlock()->findAncestorOpInBlock(*writer);
           return step && step->isBeforeInBlock(op);
         });
}

std::optional<Expr> formulaOf(const ComponentArray &component) {
  int budget = 64;
  return follow(unwrap(component), budget);
}

} // namespace arrjit::frontend
