// How a built-in is declared, and how a call's arguments are bound. The table
// of built-ins also gives docs/functions.md.

#ifndef ARRJIT_LIB_FRONTEND_CORE_BUILTIN_H
#define ARRJIT_LIB_FRONTEND_CORE_BUILTIN_H

#include "Context.h"

namespace arrjit::frontend {

struct Parameter {
  std::string name;
  bool hasDefault = false;
  bool keywordOnly = false;
  bool variadic = false;
  /// Whether it is `**name`, which takes a dictionary.
  bool takesKeywords = false;
};

/// Matches arguments to parameters as Python does. One that takes its default
/// is left empty.
std::vector<std::optional<Value>>
bindArguments(Context &c, const std::string &function,
              const std::vector<Parameter> &parameters, Arguments arguments);

/// A call whose arguments have been matched to the parameters.
struct Call {
  /// The argument or default. That of `*name` is a tuple.
  const Value &operator[](std::string_view parameter) const;
  /// Whether that is something other than None.
  bool has(std::string_view parameter) const;

  /// The name that it was called by, for messages.
  std::string name;
  Keywords bound;
};

/// One row of the table.
struct Builtin {
  /// Separated by spaces. "sum" works bare and behind `np.`, "linalg.norm"
  /// behind its module, and "builtins.len" only bare. ".sum()" is a method and
  /// ".T" an attribute of arrays and numbers, "ufunc.reduce()" is a method of
  /// the ufuncs, and "mgrid[]" is subscripted. The object or the subscript is
  /// the first argument.
  std::string names;
  /// As in Python, with literal defaults: "a, axis=None, *, keepdims=False".
  /// The result is stored into any `out` that is given, so `run` ignores it.
  /// A constant has "=" here, and is run when it is named.
  std::string parameters;
  std::function<Value(Context &, const Call &)> run;
  std::string doc;
  /// Whether it may be used in an @elementwise function.
  bool inElementCode = false;
  /// A row that has this takes the calls that it accepts from another of the
  /// same name.
  bool (*accepts)(Context &, const Arguments &) = nullptr;
};

struct Section {
  std::string title;
  std::vector<Builtin> rows;
};

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_BUILTIN_H
