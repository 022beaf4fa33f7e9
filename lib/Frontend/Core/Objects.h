// Python's data model: attributes, methods and classes, and dictionaries.

#ifndef ARRJIT_LIB_FRONTEND_CORE_OBJECTS_H
#define ARRJIT_LIB_FRONTEND_CORE_OBJECTS_H

#include "Context.h"

namespace arrjit::frontend {

/// `function` with some of its arguments supplied.
Value bindFirst(Context &c, const Value &function, Arguments supplied);
/// The arguments of a call of what bindFirst() gave.
Arguments withSupplied(const Arguments &supplied, Arguments given);

/// The class of an instance or a named tuple, or null.
ObjectState *classOf(Context &c, const Value &value);
bool derivesFrom(Context &c, ObjectState &type, ObjectState &base);
/// A class's call.
Value instantiate(Context &c, ObjectState &type, Arguments arguments);

/// `object.name`, for an Object or a named tuple. Nothing if it has none.
std::optional<Value> findAttribute(Context &c, const Value &object,
                                   const std::string &name);
/// With no value, deletes it. `isPlain` passes over any `__setattr__`.
void setAttribute(Context &c, const Value &object, const std::string &name,
                  const std::optional<Value> &value, bool isPlain = false);
/// Calls a special method such as `__len__`, if the value's class has one. A
/// dictionary has those of its own.
std::optional<Value> callMethod(Context &c, const Value &object,
                                const std::string &name, Values arguments = {});
/// An operator, by its ufunc's name, through the special methods of an operand.
/// With `isInPlace`, only through one such as `__iadd__`.
std::optional<Value> applyToObjects(Context &c, std::string_view name,
                                    const Values &operands,
                                    bool isInPlace = false);
/// What `__array__` gives, also for the items of a subscript. Other values
/// stay.
Value withoutInstances(Context &c, const Value &value);
/// Lets an instance among a built-in's arguments take the call, through its
/// method `__arrjit_call__(function, name, args, kwargs)`.
std::optional<Value> callThroughInstance(Context &c, const Value &function,
                                         const std::string &name,
                                         const Arguments &arguments);

/// What a tuple has for its fields if it stands for a view of a dictionary.
constexpr std::string_view viewFields = "<view>";

/// Refuses a dictionary whose class has replaced that method.
void requireInherited(Context &c, const ObjectState &dictionary,
                      const std::string &method);
std::optional<Value> attributeOfFunction(Context &c, const Function &function,
                                         const std::string &name);

Object makeDictionary(Context &c, const Keywords &items = {});
/// Adds the items of a dictionary, or pairs.
void updateDictionary(Context &c, ObjectState &dictionary, const Value &items);
/// The items of `**value`.
Keywords toKeywords(Context &c, const Value &value);
/// Raises the error of an object that its host has refused.
void requireCompilable(Context &c, const Value &value);
/// A member that is about to be used.
Value usable(Context &c, const Value &member, const std::string &name);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_OBJECTS_H
