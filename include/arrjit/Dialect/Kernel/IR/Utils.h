// Questions and rewrites that several passes share.

#ifndef ARRJIT_DIALECT_KERNEL_IR_UTILS_H
#define ARRJIT_DIALECT_KERNEL_IR_UTILS_H

#include "arrjit/Dialect/Kernel/IR/Diagnostics.h"
#include "arrjit/Dialect/Kernel/IR/Kernel.h"

namespace arrjit::kernel {

/// An ExprAttr on an `scf.for`. See KernelBase.td.
constexpr llvm::StringLiteral tripsAttrName = "trips";

/// A load, store or update, or an array that a call is given, seen alike.
struct Access {
  mlir::Operation *op = nullptr;
  mlir::Value buffer;
  Expr offset;
  mlir::ValueRange positions;
  mlir::Type type;
  bool swapped = false;
  /// For a call, whose `type` is a byte: how many, and whether it only reads.
  Expr count = 1;
  bool isConst = false;

  static std::optional<Access> of(mlir::Operation *op);
  bool writes() const { return !llvm::isa<LoadOp>(op) && !isConst; }
  int64_t bytes() const;
};

/// The struct in an attribute that may be null.
template <typename AttrT> const auto &valueOrDefault(AttrT attribute) {
  static const std::remove_cvref_t<decltype(attribute.getValue())> defaults{};
  return attribute ? attribute.getValue() : defaults;
}

const Schedule &scheduleOf(GridOp grid);
const GridConfig &configOf(GridOp grid);
const LoopConfig &configOf(LoopOp loop);
const AccessConfig &configOf(const Access &access);
void configure(GridOp grid, llvm::function_ref<void(GridConfig &)> edit);
void configure(LoopOp loop, llvm::function_ref<void(LoopConfig &)> edit);
/// The arrays of a call keep the defaults.
void configure(const Access &access,
               llvm::function_ref<void(AccessConfig &)> edit);

/// What the buffer of a kernel.lookback needs for each point of the grid.
int64_t lookBackBytes(mlir::TypeRange types);

/// Every access in or under `op`, in order.
std::vector<Access> accessesIn(mlir::Operation *op);

llvm::SmallVector<CallOp> callsIn(mlir::Operation *op);
/// Whether a map or kernel of a GPU's program has a call that needs the CPU.
bool runsOnHost(mlir::Operation *op);

/// The bytes that a scalar takes in memory.
int64_t bytesOf(mlir::Type scalar);

/// Roughly how many simple instructions `op` takes for one element, not
/// counting the ops inside it.
int64_t costOf(mlir::Operation *op);

/// Copies `block` to the builder's position, and gives what it yields.
llvm::SmallVector<mlir::Value> inlineBlock(mlir::OpBuilder &builder,
                                           mlir::Block &block,
                                           mlir::ValueRange arguments);

/// Merges repeated computations and drops unused ones.
void removeRedundancy(mlir::Operation *root);

/// Visits or rewrites the expressions on `op` itself. Those that name a loop's
/// or grid's own indices are left out.
void forEachExpr(mlir::Operation *op,
                 llvm::function_ref<void(const Expr &)> visit);
void rewriteExprs(mlir::Operation *op,
                  llvm::function_ref<Expr(const Expr &)> rewrite);

/// Replaces an index in all that lies under `root`.
void replaceIndex(mlir::Operation *root, const Expr &index, const Expr &value);

/// An index that nothing under `root` binds.
Expr unusedIndex(mlir::Operation *root);

/// A grid's or loop's indices and their extents.
struct Space {
  ExprList indices;
  ExprList extents;

  static Space of(mlir::Operation *gridOrLoop);
  void setOn(mlir::Operation *gridOrLoop) const;
  size_t size() const { return indices.size(); }
  void insert(size_t position, const Expr &index, const Expr &extent);
  void erase(size_t position);
  void moveLast(size_t position);
  Space withoutLast() const;
};

/// Whether result `k` of a combiner is the float sum of its two arguments.
bool isFloatSum(mlir::Region &combiner, unsigned k);
/// Whether every result of a combiner is a float sum marked `contract`, which
/// may take its terms by FMA and needs no compensation.
bool mayContract(mlir::Region &combiner);
/// Whether a combiner of one value is just an integer addition.
bool isIntegerSum(mlir::Region &combiner);

/// Checks that `combiner` makes two tuples of `types` into one.
mlir::LogicalResult verifyCombiner(mlir::Operation *op, mlir::Region &combiner,
                                   mlir::TypeRange types);
mlir::LogicalResult verifyIdentities(mlir::Operation *op,
                                     mlir::ArrayAttr identities,
                                     mlir::TypeRange types);
mlir::LogicalResult verifyYield(mlir::Operation *op, mlir::Block &block,
                                mlir::TypeRange types);
/// Checks the parts of a fault or a check.
mlir::LogicalResult verifyMessage(mlir::Operation *op, llvm::StringRef kind,
                                  llvm::ArrayRef<Expr> details);

} // namespace arrjit::kernel

#endif // ARRJIT_DIALECT_KERNEL_IR_UTILS_H
