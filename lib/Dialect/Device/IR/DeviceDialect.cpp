// Registration.

#include "arrjit/Dialect/Device/IR/Device.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "arrjit/Dialect/Device/IR/DeviceDialect.cpp.inc"
#include "arrjit/Dialect/Device/IR/DeviceEnums.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "arrjit/Dialect/Device/IR/DeviceTypes.cpp.inc"
#define GET_OP_CLASSES
#include "arrjit/Dialect/Device/IR/DeviceOps.cpp.inc"

void arrjit::device::DeviceDialect::initialize() {
  addTypes<PointerType, ArrayType>();
  addOperations<
#define GET_OP_LIST
#include "arrjit/Dialect/Device/IR/DeviceOps.cpp.inc"
      >();
}
