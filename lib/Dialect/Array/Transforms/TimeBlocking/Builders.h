// Writing a stencil's steps again, in other loops and at other points.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_TIMEBLOCKING_BUILDERS_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_TIMEBLOCKING_BUILDERS_H

#include "Stencil.h"

namespace arrjit::stencil {

/// What the time loop's variables hold at the start of a step.
struct Clock {
  array::ForOp loop;
  Expr induction;
  ExprList carried;

  /// The value in this step of an expression of the loop's body.
  Expr read(const Expr &expr) const;
  Clock next() const;
};

/// Writes loops and allocations.
class NestBuilder : public mlir::ImplicitLocOpBuilder {
public:
  /// It starts just before `loop`.
  NestBuilder(array::ForOp loop, ShapeEnvironment &env);

  Expr newVariable(const Expr &estimate);
  /// The induction variable for a loop of `count` iterations.
  Expr newCounter(const Expr &count, const Expr &estimate = 0);
  mlir::Value allocate(const Expr &bytes, llvm::StringRef reason);

  /// Starts a loop, and goes on in its body.
  array::ForOp open(const Expr &counter, const Expr &count);
  void close(array::ForOp loop);

  /// The same for a loop that takes `stride` steps in each iteration. `clock`
  /// becomes that of an iteration's start, and of the loop's end once it is
  /// closed, but for the induction variable.
  array::ForOp open(const Expr &counter, const Expr &count, const Expr &stride,
                    Clock &clock, mlir::ValueRange references = {},
                    mlir::ValueRange initial = {});
  void close(array::ForOp loop, const Clock &next,
             mlir::ValueRange buffers = {});

  ShapeEnvironment &env;

private:
  unsigned variables;
};

/// Writes one `array.map`, the reads before it and the writes after it. Being
/// one op, it is never cut in two by fusion.
class MapBuilder {
public:
  MapBuilder(mlir::OpBuilder &outside, mlir::Location location, ExprList shape);

  mlir::Value load(mlir::Value buffer, const Expr &offset, mlir::Type type,
                   bool isSwapped = false);
  mlir::Value zero(mlir::Type type);
  mlir::Value select(const Expr &condition, mlir::Value a, mlir::Value b);
  /// The statement's value at a point of its box, given those of its uses.
  mlir::Value evaluate(const Statement &statement, mlir::Type type,
                       const ExprList &point, const Clock &clock,
                       mlir::ValueRange uses);

  void store(mlir::Value value, mlir::Value buffer, const Expr &offset);
  void finish();

private:
  mlir::OpBuilder &outside;
  mlir::Location location;
  ExprList shape;
  mlir::Region body;
  mlir::OpBuilder inside;
  llvm::SmallVector<mlir::Value> inputs, yielded;
  llvm::SmallVector<std::pair<mlir::Value, Expr>> outputs;
  llvm::DenseMap<std::tuple<mlir::Value, mlir::Attribute, mlir::Type, unsigned>,
                 mlir::Value>
      loaded;
};

} // namespace arrjit::stencil

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_TIMEBLOCKING_BUILDERS_H
