// The function that a kernel becomes: its parameters, and the values of
// symbolic expressions inside it.

#ifndef ARRJIT_LIB_CODEGEN_COMMON_KERNELFUNCTION_H
#define ARRJIT_LIB_CODEGEN_COMMON_KERNELFUNCTION_H

#include "Common/LaneContext.h"
#include "arrjit/Dialect/Array/IR/ProgramState.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace arrjit::codegen {

using kernel::Schedule;
using kernel::Skeleton;
using ParameterKind = plan::KernelParameter::Kind;

struct Parameter {
  ParameterKind kind;
  /// It has one of these.
  Value buffer;
  Expr value;

  bool operator==(const Parameter &) const = default;
};

/// See plan::Launch. A GPU has no grain.
struct Work {
  Expr units, grain;
};

/// How to call a function that has been emitted.
struct KernelCall {
  mlir::FunctionOpInterface function;
  std::vector<Parameter> parameters;
  Work work;
  unsigned groupSize = 0;
};

/// Adds an empty function to a module of the program. Only the host launches an
/// entry point, and only an outlined loop calls any other.
mlir::FunctionOpInterface makeFunction(mlir::Operation *module,
                                       mlir::Location loc,
                                       llvm::StringRef symbol, bool isEntry);
/// Gives a function the arguments of a CPU's kernel: its parameters' address,
/// and the ends of a range of units.
void addCPUArguments(mlir::FunctionOpInterface function);
/// For a GPU's entry point.
void setLaunchBounds(mlir::FunctionOpInterface function, unsigned groupSize,
                     unsigned minBlocks = 0);

class KernelFunction {
public:
  /// Fills the `empty` function.
  KernelFunction(kernel::GridOp grid, mlir::FunctionOpInterface empty);
  KernelCall finish(const Work &work);

  Value pointerTo(Value buffer);
  /// From now on the buffer is at `pointer`. Gives where it was.
  Value redirect(Value buffer, Value pointer);
  /// GPU: the unit that this group has, as an index.
  Value unit();

  /// The type of scalar indices, and of those in a vector.
  Type indexType();
  Type laneIndexType();

  Value evaluate(const Expr &expr, const LaneContext &context, Type type,
                 ValueRange operands = {});
  /// In whichever of the two index types suits it.
  Value index(const Expr &expr, const LaneContext &context = {},
              ValueRange operands = {});
  /// As `kernel.value` defines it.
  Value value(const Expr &expr, const LaneContext &context, Type type);

  /// Adds to `context` the indices of `over` at its point number `flat`.
  LaneContext atPoint(LaneContext context, const kernel::Space &over,
                      Value flat);

  kernel::GridOp grid;
  const Schedule &schedule;
  const kernel::GridConfig &config;
  const TargetInfo &target;
  VectorBuilder builder;

private:
  class Evaluation;
  Value addParameter(Parameter parameter, Type type);
  Value hostValue(const Expr &expr, Type type);
  void closeGridStrideLoop(const Expr &units);
  void checkParameterBytes();

  std::vector<Parameter> parameters;
  llvm::DenseMap<Value, Value> pointers;
  std::unordered_map<Expr, Value> hostValues[2];
  /// Runs over the units that fall to this group, if there are several.
  mlir::scf::ForOp gridStrideLoop;
};

} // namespace arrjit::codegen

#endif // ARRJIT_LIB_CODEGEN_COMMON_KERNELFUNCTION_H
