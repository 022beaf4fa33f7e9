// The routines that a plan's library calls run. Plan/Routines.def lists them.

#ifndef ARRJIT_RUNTIME_LIBRARY_H
#define ARRJIT_RUNTIME_LIBRARY_H

#include "arrjit/Runtime/Device.h"

namespace arrjit::runtime {

/// Whatever calls this links every routine, so an object's call must not.
NativeRoutine findRoutine(plan::Routine routine);

/// The C function that an emitted object names for it.
inline std::string routineSymbol(plan::Routine routine) {
  return "arrjit_routine_" + plan::routineName(routine);
}

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_LIBRARY_H
