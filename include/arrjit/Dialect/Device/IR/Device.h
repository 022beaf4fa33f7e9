// The device dialect. DeviceOps.td describes each op.

#ifndef ARRJIT_DIALECT_DEVICE_IR_DEVICE_H
#define ARRJIT_DIALECT_DEVICE_IR_DEVICE_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "arrjit/Dialect/Device/IR/DeviceDialect.h.inc"
#include "arrjit/Dialect/Device/IR/DeviceEnums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "arrjit/Dialect/Device/IR/DeviceTypes.h.inc"
#define GET_OP_CLASSES
#include "arrjit/Dialect/Device/IR/DeviceOps.h.inc"

#endif // ARRJIT_DIALECT_DEVICE_IR_DEVICE_H
