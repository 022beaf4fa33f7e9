// Finding where two results differ.

#ifndef ARRJIT_TOOLS_ARRJIT_COMPARE_H
#define ARRJIT_TOOLS_ARRJIT_COMPARE_H

#include "Array.h"

#include <optional>

namespace arrjit::cli {

struct Tolerance {
  /// By default, a few epsilons of each element's type.
  std::optional<double> relative;
  double absolute = 0;
};

struct Difference {
  std::string place; ///< Such as "[3, 4].x".
  std::string first;
  std::string second;
};

/// The first in C order. The padding of records does not count.
std::optional<Difference> findDifference(const HostArray &first,
                                         const HostArray &second,
                                         const Tolerance &tolerance);

} // namespace arrjit::cli

#endif // ARRJIT_TOOLS_ARRJIT_COMPARE_H
