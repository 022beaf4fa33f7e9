// A time loop as a series of statements over the points of one grid.
//
// Expressions here use i0, i1... for the coordinates of a point.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_TIMEBLOCKING_STENCIL_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_TIMEBLOCKING_STENCIL_H

#include "arrjit/Dialect/Array/IR/Array.h"

namespace arrjit::stencil {

/// The points from `lower` up to just below `upper`. It is never empty.
struct Box {
  ExprList lower, upper;

  Expr extent(size_t axis) const { return upper[axis] - lower[axis]; }
  bool isFlat(size_t axis) const { return extent(axis).is(1); }
  /// Whether one is flat along an axis, and lies outside the other there.
  bool isApartFrom(const Box &other, ShapeEnvironment &env) const;
};

/// An array that the loop changes, or passes from one name to another.
struct Field {
  /// As the loop's body names it.
  mlir::Value buffer;
  mlir::Type type;
  kernel::Layout layout;
  /// What a new buffer with that layout needs.
  Expr bytes;
  /// The field that has this one's memory in the next step. Memory that the
  /// loop drops goes round to the allocation that replaces it.
  unsigned successor = 0;
  /// Each step allocates it, so it starts with no values.
  bool isFresh = false;
  /// The loop allocates its memory, so nothing else can tell where that is.
  bool isPrivate = false;
};

/// A statement's read of a field.
struct Use {
  unsigned field = 0;
  /// How many of the step's statements come before the read.
  size_t version = 0;
  /// The point that is read, and its distance from the one that is written
  /// wherever that is a small constant.
  ExprList place;
  llvm::SmallVector<std::optional<int64_t>, 3> shift;
  /// Holds every point that is read.
  Box box;
};

/// One element of an array value.
struct Node {
  /// A map, or the read of an array that is no field. Null for a use.
  mlir::Operation *op = nullptr;
  ExprList at;
  unsigned use = 0;
  /// Of a map: the ops that give `results` from `parameters`, which are its
  /// arguments and its loads of fields.
  llvm::SmallVector<mlir::Operation *> code;
  llvm::SmallVector<mlir::Value, 2> parameters, results;
  /// For each parameter, an earlier node and the number of its result.
  llvm::SmallVector<std::pair<unsigned, unsigned>, 2> inputs;
};

/// Sets a field at each point of a box.
struct Statement {
  mlir::Location location;
  unsigned field = 0;
  Box box;
  std::vector<Use> uses;
  /// The last gives the value, as its `result`. With none, the value is zero.
  std::vector<Node> nodes;
  unsigned result = 0;
  /// Simple instructions for one point, not counting its uses.
  int64_t work = 0;
};

struct Stencil {
  array::ForOp loop;
  std::vector<Field> fields;
  std::vector<Statement> statements;
  /// Every field has its memory back after this many steps.
  int64_t period = 1;
  /// Whether the loop sets references that only the code after it uses. They
  /// are no fields, so the loop must be left its last step.
  bool keepsLastStep = false;
  /// From the axis with the longest stride to that with the shortest.
  llvm::SmallVector<unsigned, 3> order;

  size_t rank() const { return order.size(); }
  /// Over all the fields, the least or the greatest extent of an axis.
  Expr extent(size_t axis, Expr (*pick)(const Expr &, const Expr &)) const;
  /// The bytes at one point of the arrays that are read and are no field.
  int64_t bytesOfCoefficients() const;
};

/// The bytes that a step goes over. Nothing if the loop can fail or end early,
/// or has more than maps, reads and writes at fixed places. It adds no guard.
std::optional<Expr> bytesSweptBy(array::ForOp loop);

/// For a loop that bytesSweptBy() takes.
std::optional<Stencil> analyze(array::ForOp loop, ShapeEnvironment &env);

} // namespace arrjit::stencil

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_TIMEBLOCKING_STENCIL_H
