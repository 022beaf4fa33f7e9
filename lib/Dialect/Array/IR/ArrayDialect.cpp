// Registration.

#include "arrjit/Dialect/Array/IR/Array.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "arrjit/Dialect/Array/IR/ArrayDialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "arrjit/Dialect/Array/IR/ArrayTypes.cpp.inc"
#define GET_OP_CLASSES
#include "arrjit/Dialect/Array/IR/ArrayOps.cpp.inc"

void arrjit::array::ArrayDialect::initialize() {
  addTypes<ArrayType>();
  addOperations<
#define GET_OP_LIST
#include "arrjit/Dialect/Array/IR/ArrayOps.cpp.inc"
      >();
}
