#include "arrjit/Support/TargetInfo.h"

#include <algorithm>

namespace arrjit {

std::string_view driverName(Driver driver) {
  return driverNames[static_cast<size_t>(driver)];
}

std::optional<Driver> parseDriver(std::string_view name) {
  const auto *found = std::ranges::find(driverNames, name);
  if (found == driverNames.end())
    return std::nullopt;
  return static_cast<Driver>(found - driverNames.begin());
}

std::string_view formatName(CodeFormat format) {
  return formatNames[static_cast<size_t>(format)];
}

std::string_view formatTitle(CodeFormat format) {
  constexpr std::array titles = {"object code", "PTX", "SPIR-V", "OpenCL C"};
  return titles[static_cast<size_t>(format)];
}

} // namespace arrjit
