#include "Introspection.h"

#include <unordered_map>

namespace arrjit::python {
namespace {

PyTypeObject *asType(PyObject *type) {
  return reinterpret_cast<PyTypeObject *>(type);
}

PyObject *asObject(PyTypeObject *type) {
  return reinterpret_cast<PyObject *>(type);
}

/// The stable ABI shows a static class's dictionary only through a new proxy.
/// Such a class neither changes nor dies, so one copy serves.
PyObject *staticMembers(PyObject *type) {
  static auto &copies = *new std::unordered_map<PyObject *, PyObject *>;
  if (auto found = copies.find(type); found != copies.end())
    return found->second;
  nb::object copy = nb::handle(type).attr("__dict__").attr("copy")();
  return copies[type] = copy.release().ptr();
}

PyObject *ownMember(PyObject *type, PyObject *name) {
  return PyDict_GetItem(PyType_GetFlags(asType(type)) & Py_TPFLAGS_HEAPTYPE
                            ? nb::type_dict(type).ptr()
                            : staticMembers(type),
                        name);
}

bool getsPlainly(PyTypeObject *type) {
  return PyType_GetSlot(type, Py_tp_getattro) ==
         reinterpret_cast<void *>(PyObject_GenericGetAttr);
}

/// Whether a member only wraps the look-up or the store of `object`.
bool isPlainSlot(PyObject *member) {
  if (Py_TYPE(member) != &PyWrapperDescr_Type)
    return false;
  static const Field nameOf(asObject(&PyWrapperDescr_Type), "__name__"),
      ownerOf(asObject(&PyWrapperDescr_Type), "__objclass__");
  std::string_view name = nb::cast<const char *>(nameOf(member));
  PyTypeObject *owner = asType(ownerOf(member).ptr());
  if (name == "__getattribute__")
    return getsPlainly(owner);
  return (name == "__setattr__" || name == "__delattr__") &&
         PyType_GetSlot(owner, Py_tp_setattro) ==
             reinterpret_cast<void *>(PyObject_GenericSetAttr);
}

} // namespace

Internals internals;

Field::Field(nb::handle type, const char *name)
    : descriptor(nb::object(type.attr("__dict__")[name]).release().ptr()),
      get(reinterpret_cast<descrgetfunc>(
          PyType_GetSlot(Py_TYPE(descriptor), Py_tp_descr_get))) {}

void findInternals() {
  nb::object types = nb::module_::import_("types");
  nb::object function = types.attr("FunctionType"),
             code = types.attr("CodeType"), cell = types.attr("CellType");
  nb::handle type = asObject(&PyType_Type);
  internals = {.functionType = asType(function.ptr()),
               .cellType = asType(cell.ptr()),
               .code = {function, "__code__"},
               .globals = {function, "__globals__"},
               .closure = {function, "__closure__"},
               .defaults = {function, "__defaults__"},
               .keywordDefaults = {function, "__kwdefaults__"},
               .freeNames = {code, "co_freevars"},
               .localNames = {code, "co_varnames"},
               .argumentCount = {code, "co_argcount"},
               .contents = {cell, "cell_contents"},
               .mro = {type, "__mro__"},
               .dictionaryOffset = {type, "__dictoffset__"}};
}

PyObject *classMember(PyObject *type, PyObject *name) {
  PyObject *root = asObject(&PyBaseObject_Type);
  nb::object bases = internals.mro(type);
  // A class that is still being made has none.
  Py_ssize_t count = bases.is_none() ? 0 : Py_SIZE(bases.ptr());
  for (Py_ssize_t i = 0; i < count; ++i)
    if (PyObject *base = PyTuple_GetItem(bases.ptr(), i); base != root)
      if (PyObject *member = ownMember(base, name))
        return isPlainSlot(member) || member == ownMember(root, name) ? nullptr
                                                                      : member;
  return nullptr;
}

bool interceptsAttributes(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  if (type == &PyModule_Type || getsPlainly(type))
    return false;
  static PyObject *const name = PyUnicode_InternFromString("__getattribute__");
  PyObject *own = classMember(asObject(type), name);
  return own && isFunction(own);
}

nb::object ownAttributes(PyObject *object) {
  nb::object offset = internals.dictionaryOffset(asObject(Py_TYPE(object)));
  if (PyLong_AsSsize_t(offset.ptr()) == 0)
    return {};
  return stealOrThrow(PyObject_GenericGetDict(object, nullptr));
}

} // namespace arrjit::python
