// Finds built-ins by name, and calls them.

#ifndef ARRJIT_LIB_FRONTEND_LOOKUP_H
#define ARRJIT_LIB_FRONTEND_LOOKUP_H

#include "Builtins.h"

namespace arrjit::frontend {

// The parts of the table besides the ufuncs and wholeArraySections().
Section elementFunctions();
Section typeFunctions();
Section vectorFunctions();
Section localArrayFunctions();
Section pythonFunctions();
Section pythonNumberFunctions();
Section mathFunctions();

const std::vector<Section> &builtinSections();

/// Behind `np.` and in a string, "uint" is NumPy's, and otherwise OpenCL's.
std::optional<Type> findType(Context &c, std::string_view name, bool numpy);
/// What a bare name means if the program does not define it.
std::optional<Value> findBuiltin(Context &c, const std::string &name);
/// The names that `from module import *` has to bind.
std::vector<std::string> namesIn(const Module &module);

/// These raise an error that suggests a name which exists.
Value moduleMember(Context &c, const Module &module, const std::string &name);
Value builtinMember(Context &c, const Value &object, const std::string &name);
[[noreturn]] void failUnknownName(Context &c, const std::string &name,
                                  std::vector<std::string> variables);

bool hasArrayAttribute(const std::string &name);

struct Parameter {
  std::string name;
  bool hasDefault = false;
  bool keywordOnly = false;
  bool variadic = false;
};

/// Matches arguments to parameters as Python does. One that takes its default
/// is left empty.
std::vector<std::optional<Value>>
bindArguments(Context &c, const std::string &function,
              const std::vector<Parameter> &parameters, Arguments arguments);

Value callBuiltin(Context &c, const BuiltinRef &builtin, Arguments arguments);
/// `float32(x)`, `int(x)`, `uchar4(r, g, b, a)`, or a record from its fields.
Value callType(Context &c, const Type &type, Arguments arguments);

Value declareExtern(Context &c, const Call &call);
Value callExtern(Context &c, const Extern &function,
                 const Arguments &arguments);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_LOOKUP_H
