// Built-ins that are written in the language itself.

#ifndef ARRJIT_LIB_FRONTEND_WHOLEARRAY_PRELUDE_H
#define ARRJIT_LIB_FRONTEND_WHOLEARRAY_PRELUDE_H

#include "Common.h"

namespace arrjit::frontend {

Section linearAlgebraSection();
Section fourierSection();
Section sortingSection();
Section recipeSection();

Value medianBySorting(Context &c, const Call &call);

/// Program text that holds only functions, without defaults. One that has a
/// decorator is @elementwise. The text is parsed when it is first needed.
class Prelude {
public:
  explicit Prelude(std::string_view text);

  /// A row's `run`, which passes the arguments but `out` to `function`.
  std::function<Value(Context &, const Call &)>
  operator()(std::string function) const;

private:
  struct Parsed;
  std::shared_ptr<Parsed> parsed;
};

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_WHOLEARRAY_PRELUDE_H
