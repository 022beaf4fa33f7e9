// The function that a kernel becomes: its parameters, and the values of
// symbolic expressions inside it.

#ifndef ARRJIT_LIB_CONVERSION_FUNCTION_H
#define ARRJIT_LIB_CONVERSION_FUNCTION_H

#include "Code.h"
#include "arrjit/Conversion/KernelToLLVM.h"
#include "arrjit/Schedule/Kernels.h"

namespace arrjit::lowering {

/// The points of the index space that the code being written stands for.
struct Frame {
  unsigned width = 1;
  /// An index that differs between lanes has a vector, or is `laneIndex`.
  llvm::SmallVector<std::pair<Expr, Value>, 4> indices;
  /// Its value is that of lane 0, and lane k has k more. On a GPU the value is
  /// a multiple of the width.
  std::optional<Expr> laneIndex;
  /// The lanes that exist and reach this code, if not all. At least one does.
  Value mask;
  /// Set if the mask is just this many lanes from the first.
  Value count;
  /// Where this is false the point is a stand-in: it may load, but not store.
  Value live;
  /// Conditions that hold here.
  llvm::ArrayRef<Expr> assumed;
  /// Stores that should bypass the cache, where they are aligned. Null is
  /// always.
  llvm::ArrayRef<mlir::Operation *> streamed;
  Value isAligned;
  /// Whether each of them must find that out from its own address.
  bool testsAlignment = false;

  Frame with(const Expr &index, Value value) const;
  Frame withLanes(const Expr &index, Value first, unsigned lanes) const;
  Frame under(Value narrowerMask) const;
  Value valueOf(const Expr &index) const;
  bool varies(const Expr &expr) const;
  /// `expr` with what is assumed folded away.
  Expr simplify(const Expr &expr) const;
};

/// The `inside` conditions under `root` that depend on `indices` alone.
ExprList bordersIn(mlir::Operation *root, const ExprList &indices);

/// An empty kernel, with a CPU's three arguments or with none.
mlir::LLVM::LLVMFuncOp makeFunction(mlir::Location loc, llvm::StringRef symbol,
                                    mlir::ModuleOp module,
                                    const TargetInfo &target);
/// Ends the function, with the arguments that it has by now, as an entry point.
void closeKernel(Code &code, unsigned groupSize);

class Function {
public:
  Function(kernel::GridOp grid, llvm::StringRef symbol, mlir::ModuleOp module,
           ShapeEnvironment &env, const TargetInfo &target);

  /// Closes the function. The CPU has no group size, and a GPU no grain.
  KernelCall finish(const Expr &units, const Expr &grain, unsigned groupSize);

  Value pointerTo(Value buffer);
  /// From now on the buffer is at `pointer`. Gives where it was.
  Value redirect(Value buffer, Value pointer);
  /// Whether nothing in this kernel can change the buffer.
  bool isReadOnly(Value buffer);

  /// The type of scalar indices, and of those in a vector.
  Type indexType();
  Type laneIndexType();

  Value evaluate(const Expr &expr, const Frame &frame, Type type,
                 ValueRange operands = {});
  /// In whichever of the two index types suits it.
  Value index(const Expr &expr, const Frame &frame = {},
              ValueRange operands = {});
  /// As `kernel.value` defines it.
  Value value(const Expr &expr, const Frame &frame, Type type);

  kernel::GridOp grid;
  Schedule schedule;
  ShapeEnvironment &env;
  const TargetInfo &target;
  Code code;

private:
  class Evaluation;
  Value addParameter(KernelCall::Parameter parameter, Type type);
  Value hostValue(const Expr &expr, Type type);

  std::vector<KernelCall::Parameter> parameters;
  llvm::DenseMap<Value, Value> pointers;
  std::unordered_map<Expr, Value> hostValues[2];
  llvm::SetVector<Value> written;
  std::optional<bool> isNarrow;
};

/// Adds to `frame` the indices of `over` at its point number `flat`.
Frame atPoint(Function &function, Frame frame, const kernel::Space &over,
              Value flat);

} // namespace arrjit::lowering

#endif // ARRJIT_LIB_CONVERSION_FUNCTION_H
