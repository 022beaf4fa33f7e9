// What Builder.cpp and Scalar.cpp share: the MLIR behind the handles.

#ifndef ARRJIT_LIB_FRONTEND_CORE_INSERTER_H
#define ARRJIT_LIB_FRONTEND_CORE_INSERTER_H

#include "Builder.h"

#include "arrjit/Dialect/Array/IR/Hints.h"

#include "mlir/IR/Builders.h"

namespace arrjit::frontend {

/// Makes one op, at the end of the element code or of the program.
struct Inserter : mlir::OpBuilder {
  enum class Level : uint8_t { Element, Program };

  explicit Inserter(frontend::Builder &owner, Level level = Level::Element);

  mlir::Type typeOf(ScalarKind kind);
  mlir::TypedAttr attributeOf(int64_t bits, ScalarKind kind);

  /// Folds the op if it can.
  template <typename Op, typename... Operands>
  Scalar emit(ScalarKind kind, Operands... operands) {
    return wrap(createOrFold<Op>(location, operands...), kind);
  }
  Scalar wrap(mlir::Value value, ScalarKind kind) {
    return {owner, value.getAsOpaquePointer(), kind};
  }

  /// Gives `access`, with the address's subscripts if a loop may be around it.
  template <typename Op> Op subscripted(Op access, const Address &address) {
    addSubscripts(access, address);
    return access;
  }
  void addSubscripts(mlir::Operation *access, const Address &address);

  frontend::Builder &owner;
  mlir::Location location;
};

template <typename Handle> mlir::Value unwrap(const Handle &handle) {
  return mlir::Value::getFromOpaquePointer(handle.handle);
}

template <typename Handle>
llvm::SmallVector<mlir::Value> unwrap(const std::vector<Handle> &handles) {
  llvm::SmallVector<mlir::Value> values;
  for (const Handle &handle : handles)
    values.push_back(unwrap(handle));
  return values;
}

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_INSERTER_H
