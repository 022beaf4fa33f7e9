#include "arrjit/Runtime/Library.h"

namespace arrjit::runtime {

NativeRoutine findRoutine(plan::Routine routine) {
  constexpr NativeRoutine table[] = {
#define ARRJIT_ROUTINE(Enumerator, name) arrjit_routine_##name,
#include "arrjit/Plan/Routines.def"
  };
  return table[static_cast<size_t>(routine)];
}

} // namespace arrjit::runtime
