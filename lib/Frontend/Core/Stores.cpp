#include "Stores.h"
#include "Context.h"
#include "Inserter.h"

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace arrjit::frontend {
namespace {

namespace arith = mlir::arith;

bool writes(mlir::Operation *op, mlir::Value buffer) {
  if (auto write = llvm::dyn_cast<array::WriteOp>(op))
    return write.getBuffer() == buffer;
  return llvm::any_of(kernel::accessesIn(op), [&](const auto &access) {
    return access.writes() && access.buffer == buffer;
  });
}

llvm::SmallVector<mlir::Operation *> writersOf(mlir::Value buffer) {
  llvm::SmallVector<mlir::Operation *> writers;
  for (mlir::Value holder : array::holdersOf(buffer))
    for (mlir::Operation *user : holder.getUsers())
      if (writes(user, holder))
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

/// A mark is a check that cannot fail, with this text and its number.
constexpr llvm::StringLiteral markText = "<mark>";

mlir::Operation *loopAroundBoth(mlir::Operation *a, mlir::Operation *b) {
  for (mlir::Operation *op = a->getParentOp(); op; op = op->getParentOp())
    if (llvm::isa<array::ForOp, array::WhileOp>(op) && op->isAncestor(b))
      return op;
  return nullptr;
}

/// Whether, of the memory that `root` makes, `target` can stand only for what
/// the same iteration of the loop has made.
bool isNewInEachIteration(mlir::Value target, mlir::Value root,
                          mlir::Operation *loop) {
  return llvm::all_of(array::holdersOf(root), [&](mlir::Value holder) {
    return loop->isAncestor(holder.getDefiningOp()) ||
           !llvm::is_contained(array::holdersOf(holder), target);
  });
}

} // namespace

void markPoint(Builder &builder, size_t number) {
  Inserter at(builder, Inserter::Level::Program);
  array::CheckOp::create(at, at.location, Expr(1), "internal", markText,
                         llvm::ArrayRef(Expr(static_cast<int64_t>(number))));
}

std::optional<SourceLocation>
findStoreAfterPoints(Builder &builder, ShapeEnvironment &env,
                     const std::function<Buffer(size_t)> &bufferAt) {
  llvm::DenseMap<mlir::Operation *, size_t> order;
  llvm::SmallVector<array::CheckOp> marks;
  llvm::SmallVector<mlir::Value> arguments;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::Value, 1>> roots;
  builder.steps().walk<mlir::WalkOrder::PreOrder>([&](mlir::Operation *op) {
    order.try_emplace(op, order.size());
    if (auto check = llvm::dyn_cast<array::CheckOp>(op);
        check && check.getCondition().is(1) && check.getMessage() == markText)
      marks.push_back(check);
    if (llvm::isa<array::ArgumentOp>(op))
      arguments.push_back(op->getResult(0));
    if (llvm::isa<array::ArgumentOp, array::AllocOp>(op))
      for (mlir::Value holder : array::holdersOf(op->getResult(0)))
        roots[holder].push_back(op->getResult(0));
  });
  auto follows = [&](mlir::Operation *writer, mlir::Value root,
                     mlir::Operation *mark) {
    bool isLater = order[writer] > order[mark];
    mlir::Operation *loop = loopAroundBoth(writer, mark);
    return llvm::any_of(array::holdersOf(root), [&](mlir::Value target) {
      if (!writes(writer, target))
        return false;
      // Memory that is made after the mark is not what it had.
      if (isLater)
        return target != root || order[root.getDefiningOp()] < order[mark];
      return loop && !isNewInEachIteration(target, root, loop);
    });
  };
  std::optional<SourceLocation> found;
  for (array::CheckOp mark : marks) {
    mlir::Value buffer = unwrap(bufferAt(mark.getDetails()[0].immediate(0)));
    for (mlir::Value root : roots.lookup(buffer)) {
      bool isArgument = llvm::is_contained(arguments, root);
      for (mlir::Value other :
           isArgument ? llvm::ArrayRef(arguments) : llvm::ArrayRef(root))
        for (mlir::Operation *writer : writersOf(other))
          if (follows(writer, other, mark) &&
              array::overlapOf(root, other, env) != Overlap::None)
            found = kernel::sourceLocation(writer->getLoc());
    }
  }
  for (array::CheckOp mark : marks)
    mark.erase();
  return found;
}

bool storesIntoArguments(const Context &c) {
  return llvm::any_of(c.speculation.arguments, [](const Buffer &buffer) {
    return !storesInto(buffer).empty();
  });
}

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
