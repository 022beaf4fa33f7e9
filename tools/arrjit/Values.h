// Arguments from the command line, and results on their way out.

#ifndef ARRJIT_TOOLS_ARRJIT_VALUES_H
#define ARRJIT_TOOLS_ARRJIT_VALUES_H

#include "Array.h"
#include "PngForm.h"

#include "arrjit/arrjit.hpp"

namespace arrjit::cli {

struct Argument {
  static Argument of(const std::string &name, const HostArray &array) {
    return {name, View(array.view()), array};
  }

  std::string name;
  Value value;
  /// What `value` refers to, if it is an array.
  std::optional<HostArray> array;
  /// The file that it was read from, if any.
  std::string path;
  std::optional<PngForm> png;
};

/// Reads the VALUE of NAME=VALUE. An expression is compiled with `options`.
Argument parseArgument(const std::string &name, const std::string &text,
                       const arrjit_module_options &options);

/// A Python scalar becomes an array of rank 0.
HostArray resultArray(const Results &results, size_t index);

} // namespace arrjit::cli

#endif // ARRJIT_TOOLS_ARRJIT_VALUES_H
