// Registration.

#include "arrjit/Dialect/Array/Array.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "arrjit/Dialect/Array/ArrayDialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "arrjit/Dialect/Array/ArrayTypes.cpp.inc"
#define GET_OP_CLASSES
#include "arrjit/Dialect/Array/ArrayOps.cpp.inc"

void arrjit::array::ArrayDialect::initialize() {
  addTypes<ArrayType>();
  addOperations<
#define GET_OP_LIST
#include "arrjit/Dialect/Array/ArrayOps.cpp.inc"
      >();
}
