// Answers the library's questions about Python's objects. A warm call asks them
// all again, so the usual ones run no Python code. _host.py has the rest.

#include "Call.h"
#include "Introspection.h"

#include <algorithm>

namespace arrjit::python {
namespace {

/// A list or a tuple of up to this many items is passed item by item, so that
/// they may be extents or axes. Each length is compiled apart.
constexpr Py_ssize_t mostItems = 16;

/// Null, with no exception, if there was one of that class.
nb::object unless(PyObject *kind, PyObject *result) {
  if (result || !PyErr_ExceptionMatches(kind))
    return stealOrThrow(result);
  PyErr_Clear();
  return {};
}

std::optional<Py_ssize_t> positionOf(PyObject *name, const nb::object &names) {
  for (Py_ssize_t i = 0; i < Py_SIZE(names.ptr()); ++i)
    if (PyObject *each = PyTuple_GetItem(names.ptr(), i);
        each == name || PyUnicode_Compare(each, name) == 0)
      return i;
  return std::nullopt;
}

nb::object scopeOf(PyObject *object, PyObject *name) {
  if (!isFunction(object))
    return nb::borrow(PyModule_Check(object) ? PyModule_GetDict(object)
                                             : object);
  if (!name)
    return internals.globals(object);
  auto position =
      positionOf(name, internals.freeNames(internals.code(object).ptr()));
  return nb::borrow(
      position ? PyTuple_GetItem(internals.closure(object).ptr(), *position)
               : nullptr);
}

nb::object nameIn(PyObject *scope, PyObject *name) {
  if (PyDict_CheckExact(scope))
    return lookUp(scope, name);
  if (isCell(scope))
    return unless(PyExc_ValueError, internals.contents.tryRead(scope));
  if (PyType_Check(scope))
    return lookUp(nb::getattr(scope, "__dict__"), name);
  if (!PyTuple_CheckExact(scope))
    return lookUp(scope, name);
  for (nb::handle mapping : nb::borrow<nb::tuple>(scope))
    if (nb::object value = lookUp(mapping, name))
      return value;
  return {};
}

PyObject *defaultOf(PyObject *function, PyObject *name) {
  nb::object code = internals.code(function);
  auto position = positionOf(name, internals.localNames(code.ptr()));
  Py_ssize_t count =
      PyLong_AsSsize_t(internals.argumentCount(code.ptr()).ptr());
  if (!position || *position >= count) {
    nb::object named = internals.keywordDefaults(function);
    return named.is_none() ? nullptr : PyDict_GetItem(named.ptr(), name);
  }
  nb::object defaults = internals.defaults(function);
  Py_ssize_t index =
      *position - count + (defaults.is_none() ? 0 : Py_SIZE(defaults.ptr()));
  return index < 0 ? nullptr : PyTuple_GetItem(defaults.ptr(), index);
}

/// Python's own look-up, short of calling any property or `__getattr__`.
nb::object storedAttribute(PyObject *object, PyObject *name,
                           int32_t &isInherited) {
  if (PyType_Check(object)) {
    if (PyUnicode_CompareWithASCIIString(name, "__mro__") == 0)
      return internals.mro(object);
    // An enumeration may keep its members apart.
    if (!Py_IS_TYPE(object, &PyType_Type))
      if (nb::object members =
              nb::getattr(object, "_member_map_", nb::handle()))
        if (nb::object member = lookUp(members, name))
          return member;
    // A slot is its instances' own attribute.
    PyObject *member = classMember(object, name);
    return nb::borrow(
        member && Py_IS_TYPE(member, &PyMemberDescr_Type) ? nullptr : member);
  }
  if (interceptsAttributes(object))
    return {};
  PyObject *member = classMember(nb::handle(object).type().ptr(), name);
  if (!member || Py_IS_TYPE(member, &PyMemberDescr_Type) ||
      Py_IS_TYPE(member, &PyGetSetDescr_Type))
    return unless(PyExc_AttributeError, PyObject_GenericGetAttr(object, name));
  if (!PyType_GetSlot(Py_TYPE(member), Py_tp_descr_set))
    if (nb::object attributes = ownAttributes(object))
      if (nb::object own = lookUp(attributes, name))
        return own;
  isInherited = 1;
  return nb::borrow(member);
}

nb::object itemOf(PyObject *object, PyObject *key) {
  if (PyTuple_Check(object) || PyList_Check(object)) {
    Py_ssize_t position = PyLong_AsSsize_t(key);
    return nb::borrow(position < Py_SIZE(object) ? itemAt(object, position)
                                                 : nullptr);
  }
  if (PyAnySet_Check(object))
    return nb::borrow(PySet_Contains(object, key) == 1 ? Py_True : nullptr);
  // That of a subclass might add the item.
  return PyDict_Check(object) ? nb::borrow(PyDict_GetItem(object, key))
                              : lookUp(object, key);
}

/// The numbers in nested lists and tuples, as far as one more than mostItems.
Py_ssize_t countNumbers(PyObject *object, Py_ssize_t count = 0, int depth = 0) {
  if (!PyList_CheckExact(object) && !PyTuple_CheckExact(object))
    return count + (PyArray_IsAnyScalar(object) ? 1 : 0);
  for (Py_ssize_t i = 0; i < Py_SIZE(object); ++i) {
    if (count > mostItems || depth > ARRJIT_MAX_RANK)
      return mostItems + 1;
    count = countNumbers(itemAt(object, i), count, depth + 1);
  }
  return count;
}

/// A read-only array of Python's floats or ints. Null for any other items.
nb::object pack(PyObject *list) {
  bool isFloat = PyFloat_CheckExact(PyList_GetItem(list, 0));
  npy_intp size = Py_SIZE(list);
  nb::object result = stealOrThrow(
      PyArray_SimpleNew(1, &size, isFloat ? NPY_FLOAT64 : NPY_INT64));
  auto *array = reinterpret_cast<PyArrayObject *>(result.ptr());
  void *data = PyArray_DATA(array);
  for (npy_intp i = 0; i < size; ++i) {
    PyObject *item = NB_LIST_GET_ITEM(list, i);
    if (!Py_IS_TYPE(item, isFloat ? &PyFloat_Type : &PyLong_Type))
      return {};
    int overflow = 0;
    if (isFloat)
      static_cast<double *>(data)[i] = PyFloat_AsDouble(item);
    else
      static_cast<int64_t *>(data)[i] =
          PyLong_AsLongLongAndOverflow(item, &overflow);
    if (overflow)
      return {};
  }
  PyArray_CLEARFLAGS(array, NPY_ARRAY_WRITEABLE);
  return result;
}

/// Whether it is an array by an attribute that its class lacks.
bool hasOwnInterface(PyObject *object) {
  nb::object own = ownAttributes(object);
  if (!own)
    return false;
  static PyObject *const names[] = {
      PyUnicode_InternFromString("__array_interface__"),
      PyUnicode_InternFromString("__cuda_array_interface__")};
  return std::ranges::any_of(
      names, [&](PyObject *name) { return PyDict_GetItem(own.ptr(), name); });
}

nb::object interned(nb::object text) {
  PyObject *own = text.release().ptr();
  PyUnicode_InternInPlace(&own);
  return nb::steal(own);
}

} // namespace

nb::object lookUp(nb::handle mapping, nb::handle key) {
  if (PyDict_CheckExact(mapping.ptr()))
    return nb::borrow(PyDict_GetItem(mapping.ptr(), key.ptr()));
  return unless(PyExc_KeyError, PyObject_GetItem(mapping.ptr(), key.ptr()));
}

Role Call::roleOf(nb::handle object) {
  nb::object role =
      nb::borrow(PyDict_GetItem(entry->roles.ptr(), object.type().ptr()));
  if (!role)
    role = entry->host.attr("role_of")(object);
  return static_cast<Role>(PyLong_AsLong(role.ptr()));
}

bool Call::findValue(nb::handle given, nb::handle object,
                     arrjit_answer &answer) {
  if (!convertPlain(answer.value, object))
    return false;
  if (answer.value.kind == ARRJIT_VALUE_SCALAR &&
      PyArray_IsScalar(object.ptr(), Void))
    object = shareRecord(answer.value, object);
  if (answer.value.kind != ARRJIT_VALUE_ARRAY)
    return true;
  answer.tag = static_cast<int32_t>(hidden.size());
  hidden.push({given.ptr(), object.ptr()});
  if (nb::handle observer = observerOf(object))
    observer.attr("before_use")();
  return true;
}

void Call::classify(nb::handle handle, bool isArgument, arrjit_answer &answer) {
  PyObject *object = handle.ptr();
  PyTypeObject *type = Py_TYPE(object);
  answer.object = object;
  if (isFunction(object)) {
    answer.identity = internals.code(object).ptr();
  } else if (type == &PyDict_Type || type == &PyList_Type || isCell(object) ||
             (type == &PyTuple_Type && Py_SIZE(object) <= mostItems)) {
    answer.identity = type;
  } else if (handle.is_none() || type == &PyModule_Type ||
             PyType_Check(object)) {
    answer.identity = object;
  } else if (type == &PyUnicode_Type) {
    answer.identity = keep(interned(nb::borrow(handle))).ptr();
  } else if (!findValue(handle, handle, answer)) {
    answer.value.kind = ARRJIT_VALUE_ABSENT;
    Role role = roleOf(handle);
    if (role == Role::ByClass && isArgument && hasOwnInterface(object))
      role = Role::Converted;
    answer.identity = role == Role::Unique ? static_cast<void *>(object) : type;
    if (role == Role::Converted || role == Role::Modelled ||
        (role == Role::ArrayLike && isArgument)) {
      nb::handle converted = keep(entry->host.attr("convert")(handle));
      if (PyUnicode_Check(converted.ptr()))
        answer.identity = converted.ptr();
      else if (findValue(handle, converted, answer) && role != Role::Modelled)
        answer.identity = nullptr;
    }
  }
}

/// The answer's object is the text that says how a list is nested.
void Call::findValues(PyObject *object, arrjit_answer &answer) {
  nb::object array, levels;
  if (PyList_CheckExact(object)) {
    if (Py_SIZE(object) <= mostItems && countNumbers(object) <= mostItems)
      return;
    array = pack(object);
    levels = nb::str("lp");
  }
  if (!array) {
    if (!labelled)
      labelled = nb::list();
    nb::object found =
        entry->host.attr("values_of")(nb::handle(object), labelled);
    if (found.is_none())
      return;
    array = found[0];
    levels = found[1];
  }
  findValue(object, keep(std::move(array)), answer);
  answer.identity = answer.object = keep(interned(std::move(levels))).ptr();
}

nb::object Call::answerFor(arrjit_question question, PyObject *object,
                           PyObject *key, arrjit_answer &answer) {
  switch (question) {
  case ARRJIT_ASK_SELF:
    return nb::borrow(object);
  case ARRJIT_ASK_SCOPE:
    return scopeOf(object, key);
  case ARRJIT_ASK_NAME:
    return nameIn(object, key);
  case ARRJIT_ASK_ATTRIBUTE:
    return storedAttribute(object, key, answer.is_inherited);
  case ARRJIT_ASK_COMPUTED:
    return unless(PyExc_AttributeError, PyObject_GetAttr(object, key));
  case ARRJIT_ASK_ITEM:
    return itemOf(object, key);
  case ARRJIT_ASK_LENGTH:
    return nb::int_(nb::len(object));
  case ARRJIT_ASK_CLASS:
    return nb::borrow(nb::handle(object).type());
  case ARRJIT_ASK_DEFAULT:
    return nb::borrow(defaultOf(object, key));
  case ARRJIT_ASK_KEYS:
    if (PyDict_Check(object))
      return stealOrThrow(PySequence_Tuple(object));
    break;
  case ARRJIT_ASK_MODULE:
    if (nb::object module = lookUp(PyImport_GetModuleDict(), key))
      return module;
    break;
  default:
    break;
  }
  nb::object found = entry->host.attr("answer")(
      static_cast<int>(question), nb::handle(object ? object : Py_None),
      nb::handle(key ? key : Py_None));
  return nb::len(found) == 0 ? nb::object() : nb::object(found[0]);
}

/// An exception stands for what could not be had, and is described as refused.
void Call::find(arrjit_question question, PyObject *object, PyObject *key,
                arrjit_answer &answer) {
  try {
    if (question == ARRJIT_ASK_VALUES)
      return findValues(object, answer);
    nb::object found = answerFor(question, object, key, answer);
    if (!found)
      return;
    nb::handle kept = keep(std::move(found));
    if (question == ARRJIT_ASK_KEYS) {
      answer.object = kept.ptr();
      answer.identity = &PyTuple_Type;
    } else {
      classify(kept,
               question == ARRJIT_ASK_SELF && object != instance &&
                   object != host.root,
               answer);
    }
  } catch (nb::python_error &error) {
    if (!error.matches(PyExc_Exception))
      throw;
    answer = {.object = keep(nb::borrow(error.value())).ptr(),
              .identity = error.type().ptr()};
  }
}

void Call::describe(PyObject *object, arrjit_description &description) {
  nb::handle fields = keep(entry->host.attr("describe")(nb::handle(object)));
  auto number = [&](const char *name) {
    return nb::cast<size_t>(fields.attr(name));
  };
  auto text = [&](const char *name) {
    return PyBytes_AsString(
        keep(stealOrThrow(PyUnicode_AsEncodedString(fields.attr(name).ptr(),
                                                    "utf-8", "replace")))
            .ptr());
  };
  description = {static_cast<arrjit_object_kind>(number("kind")),
                 static_cast<arrjit_status>(number("status")),
                 text("name"),
                 text("text"),
                 text("file"),
                 number("line"),
                 number("begin"),
                 number("end"),
                 text("owner"),
                 text("names"),
                 nb::cast<bool>(fields.attr("computes")),
                 nb::cast<bool>(fields.attr("is_unique"))};
}

} // namespace arrjit::python
