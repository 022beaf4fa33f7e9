// The variables of a function's call, or of a module.

#ifndef ARRJIT_LIB_FRONTEND_CORE_SCOPE_H
#define ARRJIT_LIB_FRONTEND_CORE_SCOPE_H

#include "Value.h"

#include <map>

namespace arrjit::frontend {

using Variables = std::map<std::string, Value, std::less<>>;

struct Scope {
  Scope *parent = nullptr;
  Variables variables;
  Scope *caller = nullptr;
  /// Lists and local arrays with a lower number are from before the call.
  uint64_t firstMemory = Tuple::count();
  /// Whether it is a file of the prelude, or lies within one.
  bool isPrelude = parent && parent->isPrelude;
};

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_SCOPE_H
