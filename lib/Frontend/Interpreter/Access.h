// Attributes and subscripts of any value. Where the object is a whole array in
// element code, the result is a Place that has not been read yet.

#ifndef ARRJIT_LIB_FRONTEND_INTERPRETER_ACCESS_H
#define ARRJIT_LIB_FRONTEND_INTERPRETER_ACCESS_H

#include "Core/Members.h"

namespace arrjit::frontend {

Value attribute(Context &c, const Value &object, const std::string &name);
Value subscript(Context &c, const Value &object, const Value &index);

/// `object[key] = value`, where a string is also an attribute. What element
/// code holds cannot change in place, so for that the new object is returned.
std::optional<Value> storeMember(Context &c, const Value &object,
                                 const Value &key, const Value &value);

/// Whether `key` selects elements of the array, and not a field.
bool isElementIndex(const Array &array, const Value &key);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_INTERPRETER_ACCESS_H
