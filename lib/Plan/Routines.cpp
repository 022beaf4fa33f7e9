#include "arrjit/Plan/Routines.h"

#include "arrjit/Plan/Plan.h"

#include <algorithm>

namespace arrjit::plan {
namespace {

bool acceptsFactorization(Routine routine, std::span<const DType> dtypes) {
  using enum ScalarKind;
  if (dtypes.empty() || dtypes[0].scalar() < Float32)
    return false;
  DType own = dtypes[0];
  bool isSingle = own == Float32 || own == Complex64;
  DType real = isSingle ? Float32 : Float64;
  DType complex = isSingle ? Complex64 : Complex128;
  std::vector<DType> all = {own, real, own};
  if (routine == Routine::Eig)
    all = {own, complex, complex};
  else if (routine == Routine::QR)
    all = {own, own, own};
  else if (routine == Routine::SVD)
    all.push_back(own);
  if (dtypes.size() == 2)
    all.resize(2);
  return std::ranges::equal(dtypes, all);
}

/// One complex array, or a real one and its spectrum in either order.
bool areOfTransform(std::span<const DType> dtypes) {
  using enum ScalarKind;
  auto are = [&](std::initializer_list<DType> wanted) {
    return std::ranges::is_permutation(dtypes, wanted);
  };
  return are({Complex64}) || are({Complex128}) || are({Float32, Complex64}) ||
         are({Float64, Complex128});
}

} // namespace

std::optional<Routine> parseRoutine(std::string_view name) {
  const auto *found = std::ranges::find(routineNames, name);
  if (found == routineNames.end())
    return std::nullopt;
  return static_cast<Routine>(found - routineNames.begin());
}

bool accepts(Routine routine, std::span<const DType> dtypes, size_t sizes) {
  if (routine == Routine::Host)
    return sizes > 0;
  if (std::ranges::any_of(dtypes, [](const DType &dtype) {
        return dtype.isRecord() || dtype.isSwapped();
      }))
    return false;
  switch (routine) {
  case Routine::Eig:
  case Routine::Eigh:
  case Routine::QR:
  case Routine::SVD:
    return sizes == 4 && acceptsFactorization(routine, dtypes);
  case Routine::FFT:
    return sizes == 6 && areOfTransform(dtypes);
  case Routine::Sort:
    // Keys, perhaps values, and an array of ranks for each size after two.
    return sizes >= 2 &&
           (dtypes.size() == sizes - 1 || dtypes.size() == sizes) &&
           dtypes[0].scalar() < ScalarKind::Complex64 &&
           std::ranges::all_of(
               dtypes.subspan(1),
               [](const DType &dtype) { return dtype == ScalarKind::Int64; });
  case Routine::Host:
    break;
  }
  return false;
}

std::vector<Routine> routinesOf(const Plan &plan) {
  std::vector<Routine> routines;
  for (const Step &step : plan.steps)
    if (const auto *call = std::get_if<LibraryCall>(&step);
        call && std::ranges::count(routines, call->routine) == 0)
      routines.push_back(call->routine);
  return routines;
}

} // namespace arrjit::plan
