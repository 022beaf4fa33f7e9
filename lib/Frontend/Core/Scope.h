// The variables of a function's call, or of a module.

#ifndef ARRJIT_LIB_FRONTEND_CORE_SCOPE_H
#define ARRJIT_LIB_FRONTEND_CORE_SCOPE_H

#include "Value.h"

#include "arrjit/Support/Binding.h"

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
  /// The function whose call this is.
  const ast::Function *function = nullptr;
  /// See Heap::path(). The one on which the call began.
  uint64_t path = 0;
  /// For the scope around one of the host's functions: that, and its names that
  /// have scopes of their own.
  AnswerId outer = noAnswer;
  std::string closure;
  /// Whether Python's own rules hold, and not those of program text.
  bool isPython = parent && parent->isPython;
};

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_SCOPE_H
