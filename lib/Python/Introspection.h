// Looks inside functions and classes through Python's stable ABI, which hides
// their structs. None of this runs Python code.

#ifndef ARRJIT_PYTHON_INTROSPECTION_H
#define ARRJIT_PYTHON_INTROSPECTION_H

#include "Binding.h"

namespace arrjit::python {

/// An attribute of a built-in class's instances, read with no look-up.
class Field {
public:
  Field() = default;
  Field(nb::handle type, const char *name);

  /// Null, with an exception, if it is unset.
  PyObject *tryRead(PyObject *object) const {
    return get(descriptor, object, nullptr);
  }
  nb::object operator()(PyObject *object) const {
    return stealOrThrow(tryRead(object));
  }

private:
  PyObject *descriptor = nullptr;
  descrgetfunc get = nullptr;
};

struct Internals {
  PyTypeObject *functionType, *cellType;
  /// Of a function.
  Field code, globals, closure, defaults, keywordDefaults;
  /// Of its code.
  Field freeNames, localNames, argumentCount;
  /// Of a cell.
  Field contents;
  /// Of a class.
  Field mro, dictionaryOffset;
};
extern Internals internals;

/// Fills `internals`.
void findInternals();

inline bool isFunction(PyObject *object) {
  return Py_TYPE(object) == internals.functionType;
}
inline bool isCell(PyObject *object) {
  return Py_TYPE(object) == internals.cellType;
}

/// What the class or a base has under that name, or null. What every class has
/// from `object` does not count, nor does a copy of its plain way with
/// attributes.
PyObject *classMember(PyObject *type, PyObject *name);
/// Whether its class defines `__getattribute__` in Python.
bool interceptsAttributes(PyObject *object);
/// Null if its class gives it no `__dict__`.
nb::object ownAttributes(PyObject *object);

/// Of a list or a tuple, which lends it.
inline PyObject *itemAt(PyObject *sequence, Py_ssize_t index) {
  return PyList_Check(sequence) ? PyList_GetItem(sequence, index)
                                : PyTuple_GetItem(sequence, index);
}

} // namespace arrjit::python

#endif // ARRJIT_PYTHON_INTROSPECTION_H
