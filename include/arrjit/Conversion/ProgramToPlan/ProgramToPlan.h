// Translates a program's steps, once its kernels are launches.

#ifndef ARRJIT_CONVERSION_PROGRAMTOPLAN_PROGRAMTOPLAN_H
#define ARRJIT_CONVERSION_PROGRAMTOPLAN_PROGRAMTOPLAN_H

#include "arrjit/Dialect/Array/IR/Array.h"

namespace arrjit {

/// The plan still lacks its code.
plan::Plan translateToPlan(array::ProgramOp program);

} // namespace arrjit

#endif // ARRJIT_CONVERSION_PROGRAMTOPLAN_PROGRAMTOPLAN_H
