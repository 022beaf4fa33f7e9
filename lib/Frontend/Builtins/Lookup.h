// Finds built-ins by name, and calls them.

#ifndef ARRJIT_LIB_FRONTEND_BUILTINS_LOOKUP_H
#define ARRJIT_LIB_FRONTEND_BUILTINS_LOOKUP_H

#include "Core/Builtin.h"

namespace arrjit::frontend {

// The parts of the table besides the ufuncs.
Section elementFunctions();
Section typeFunctions();
Section vectorFunctions();
Section localArrayFunctions();
Section pythonFunctions();
Section pythonNumberFunctions();
std::vector<Section> objectSections();
Section containerMethods();
Section stringFunctions();
Section mathFunctions();
Section itertoolsFunctions();
/// That, and the rest of Python's modules.
std::vector<Section> standardModuleSections();
std::vector<Section> specialSections();
/// Views, making, joining, reductions, scans, gathers and scatters.
std::vector<Section> wholeArraySections();

const std::vector<Section> &builtinSections();

/// What a bare name means if the program does not define it.
std::optional<Value> findBuiltin(Context &c, const std::string &name);
/// What `import name` gives.
std::optional<Module> findModule(std::string_view name);
/// The names that `from module import *` has to bind.
std::vector<std::string> namesIn(const Module &module);

/// These raise an error that suggests a name which exists.
Value moduleMember(Context &c, const Module &module, const std::string &name);
Value builtinMember(Context &c, const Value &object, const std::string &name);
[[noreturn]] void failUnknownName(Context &c, const std::string &name,
                                  std::vector<std::string> variables);

/// Raises NumPy's error unless the call's `casting`, or else 'same_kind', lets
/// `value` be stored as `dtype`.
void requireCasting(Context &c, const Call &call, const Value &value,
                    const DType &dtype);

/// Whether a built-in is Python's own for any object, so that no instance among
/// its arguments takes the call, or is made an array.
bool takesAnyObject(std::string_view name);
/// Python's isinstance().
bool isInstance(Context &c, const Value &object, const Value &classes);

/// Whether it is a ufunc, or another that treats each element alone.
bool isElementwiseBuiltin(std::string_view name);
bool hasArrayAttribute(const std::string &name);

Value callBuiltin(Context &c, const BuiltinRef &builtin, Arguments arguments);
} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_BUILTINS_LOOKUP_H
