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
std::vector<Section> specialSections();
/// Views, making, joining, reductions, scans, gathers and scatters.
std::vector<Section> wholeArraySections();

const std::vector<Section> &builtinSections();

/// What a bare name means if the program does not define it.
std::optional<Value> findBuiltin(Context &c, const std::string &name);
/// The names that `from module import *` has to bind.
std::vector<std::string> namesIn(const Module &module);

/// These raise an error that suggests a name which exists.
Value moduleMember(Context &c, const Module &module, const std::string &name);
Value builtinMember(Context &c, const Value &object, const std::string &name);
[[noreturn]] void failUnknownName(Context &c, const std::string &name,
                                  std::vector<std::string> variables);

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
