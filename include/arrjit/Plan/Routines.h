// What the compiler and a plan know of the runtime's library.

#ifndef ARRJIT_PLAN_ROUTINES_H
#define ARRJIT_PLAN_ROUTINES_H

#include "arrjit/Support/DType.h"

#include <array>

namespace arrjit::plan {

enum class Routine : uint8_t {
#define ARRJIT_ROUTINE(Enumerator, name) Enumerator,
#include "arrjit/Plan/Routines.def"
};

constexpr auto routineNames = std::to_array<std::string_view>({
#define ARRJIT_ROUTINE(Enumerator, name) #name,
#include "arrjit/Plan/Routines.def"
});

inline std::string routineName(Routine routine) {
  return std::string(routineNames[static_cast<size_t>(routine)]);
}
std::optional<Routine> parseRoutine(std::string_view name);

/// Whether the routine takes arrays of these types, and so many sizes.
bool accepts(Routine routine, std::span<const DType> dtypes, size_t sizes);

} // namespace arrjit::plan

#endif // ARRJIT_PLAN_ROUTINES_H
