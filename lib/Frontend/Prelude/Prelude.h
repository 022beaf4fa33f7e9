// Built-ins that are written in the language itself.

#ifndef ARRJIT_LIB_FRONTEND_PRELUDE_PRELUDE_H
#define ARRJIT_LIB_FRONTEND_PRELUDE_PRELUDE_H

#include "Core/Builtin.h"

namespace arrjit::frontend {

/// One of this folder's .arr files, which the build embeds. It holds only
/// functions, without defaults, and one that has a decorator is @elementwise.
/// Its module `ops` makes the composite ops. It is parsed when it is first
/// needed.
class Prelude {
public:
  explicit Prelude(std::string_view file);

  /// A row's `run`, which passes the arguments but `out` to `function`.
  std::function<Value(Context &, const Call &)>
  operator()(std::string function) const;

  /// Calls one of its functions.
  Value call(Context &c, const std::string &function, Values arguments) const;

private:
  struct Parsed;
  Parsed *parsed;
};

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_PRELUDE_PRELUDE_H
