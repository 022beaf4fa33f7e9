// Makes and changes Python's objects for the library, and connects a call's
// host.

#include "Call.h"
#include "Introspection.h"

#include <span>

namespace arrjit::python {
namespace {

using Objects = std::span<PyObject *const>;

nb::object makeSequence(Objects items, bool isList) {
  nb::object result = stealOrThrow(isList ? PyList_New(std::ssize(items))
                                          : PyTuple_New(std::ssize(items)));
  auto store = isList ? PyList_SetItem : PyTuple_SetItem;
  for (Py_ssize_t i = 0; i < std::ssize(items); ++i)
    store(result.ptr(), i, Py_NewRef(items[i]));
  return result;
}

nb::object done(int status) {
  if (status < 0)
    throw nb::python_error();
  return nb::none();
}

nb::object apply(arrjit_action action, Objects x) {
  PyObject *stored = x.size() > 2 ? x[2] : nullptr;
  switch (action) {
  case ARRJIT_MAKE_TUPLE:
  case ARRJIT_MAKE_LIST:
    return makeSequence(x, action == ARRJIT_MAKE_LIST);
  case ARRJIT_MAKE_DICTIONARY:
    return nb::dict();
  case ARRJIT_SET_ATTRIBUTE:
    // The program has been through any `__setattr__` of an instance's.
    return done(PyType_Check(x[0])
                    ? PyObject_SetAttr(x[0], x[1], stored)
                    : PyObject_GenericSetAttr(x[0], x[1], stored));
  case ARRJIT_SET_NAME:
    if (isCell(x[0]))
      return done(PyObject_SetAttrString(x[0], "cell_contents", stored));
    if (PyTuple_Check(x[0]))
      raiseError(ARRJIT_ERROR_TYPE,
                 "an expression cannot assign to its caller's variables");
    [[fallthrough]];
  case ARRJIT_SET_ITEM:
    if (stored)
      return done(PyObject_SetItem(x[0], x[1], stored));
    return done(lookUp(x[0], x[1]) ? PyObject_DelItem(x[0], x[1]) : 0);
  case ARRJIT_CALL:
    return stealOrThrow(PyObject_Call(x[0], x[1], x[2]));
  default:
    return hooks.apply(static_cast<int>(action), *makeSequence(x, false));
  }
}

nb::object box(const arrjit_value &value) {
  if (value.kind == ARRJIT_VALUE_SCALAR) {
    const auto &[dtype, data] = value.as.scalar;
    arrjit_view view = {.data = const_cast<void *>(data), .dtype = dtype};
    return makeNumPyView(view, nb::none()).attr("copy")()[nb::tuple()];
  }
  if (value.kind != ARRJIT_VALUE_ARRAY)
    return makePythonScalar(value);
  nb::object view = makeNumPyView(value.as.array, nb::none());
  return value.as.array.flags & ARRJIT_VIEW_READ_ONLY ? view.attr("copy")()
                                                      : view;
}

PyObject *objectAt(void *pointer) { return static_cast<PyObject *>(pointer); }

} // namespace

/// Runs a callback with the GIL. Gives a new reference, or null once it has
/// kept the exception for the end of the call.
template <typename Body> void *Call::guarded(void *context, Body body) {
  Call &call = *static_cast<Call *>(context);
  call.restoreGIL();
  try {
    return body(call).release().ptr();
  } catch (nb::python_error &error) {
    call.interruption.emplace(std::move(error));
  } catch (const std::exception &error) {
    PyErr_SetString(PyExc_TypeError, error.what());
    call.interruption.emplace();
  }
  return nullptr;
}

void Call::connectHost(nb::handle root) {
  // What says that all went well, where there is no object to give.
  struct Done {
    const Done &release() const { return *this; }
    PyObject *ptr() const { return Py_None; }
  };
  host.context = this;
  host.root = root.is_none() ? nullptr : root.ptr();
  host.find = [](void *self, arrjit_question question, void *object, void *key,
                 arrjit_answer *answer) -> int {
    return !guarded(self, [&](Call &call) {
      call.find(question, objectAt(object), objectAt(key), *answer);
      return Done();
    });
  };
  host.describe = [](void *self, void *object,
                     arrjit_description *description) -> int {
    return !guarded(self, [&](Call &call) {
      call.describe(objectAt(object), *description);
      return Done();
    });
  };
  host.intern = [](void *self, const char *literal) {
    void *object = guarded(self, [&](Call &call) {
      return call.entry->host.attr("intern")(literal);
    });
    Py_XDECREF(objectAt(object)); // The module's host keeps it.
    return object;
  };
  host.wrap = [](void *self, const arrjit_results *results, size_t index,
                 void *base) {
    return guarded(self, [&](Call &call) {
      return call.makeResult(results, index, objectAt(base));
    });
  };
  host.box = [](void *self, const arrjit_value *value) {
    return guarded(self, [&](Call &) { return box(*value); });
  };
  host.apply = [](void *self, arrjit_action action, void *const *operands,
                  size_t count) {
    return guarded(self, [&](Call &) {
      return apply(action,
                   {reinterpret_cast<PyObject *const *>(operands), count});
    });
  };
  host.retain = [](void *self, void *object) {
    static_cast<Call *>(self)->restoreGIL();
    Py_INCREF(objectAt(object));
  };
  host.release = [](void *self, void *object) {
    static_cast<Call *>(self)->restoreGIL();
    Py_DECREF(objectAt(object));
  };
  options.host = &host;
}

} // namespace arrjit::python
