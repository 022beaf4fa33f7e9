// The usual list arguments, taken apart without running Python on a warm call.
// _lists.py writes the program that puts them together again.

#include "Call.h"

#include <algorithm>
#include <span>

namespace arrjit::python {
namespace {

using Objects = std::span<PyObject *const>;

/// Bounds the search of a list that holds itself.
constexpr int deepestList = 4;
/// Each form of a call keeps a module, with its compiled code.
constexpr size_t mostForms = 256;

Objects itemsOf(PyObject *sequence) {
  return {PySequence_Fast_ITEMS(sequence),
          static_cast<size_t>(Py_SIZE(sequence))};
}

bool isPlain(PyObject *item) {
  return PyFloat_CheckExact(item) || PyLong_CheckExact(item) ||
         PyBool_Check(item) || PyArray_CheckExact(item) ||
         PyArray_IsScalar(item, Number);
}

/// A read-only array of Python's floats or ints. Null for any other items.
nb::object pack(Objects items) {
  bool isFloat = PyFloat_CheckExact(items[0]);
  npy_intp size = std::ssize(items);
  nb::object result = stealOrThrow(
      PyArray_SimpleNew(1, &size, isFloat ? NPY_FLOAT64 : NPY_INT64));
  auto *array = reinterpret_cast<PyArrayObject *>(result.ptr());
  void *data = PyArray_DATA(array);
  for (size_t i = 0; i < items.size(); ++i) {
    if (!Py_IS_TYPE(items[i], isFloat ? &PyFloat_Type : &PyLong_Type))
      return {};
    int overflow = 0;
    if (isFloat)
      static_cast<double *>(data)[i] = PyFloat_AS_DOUBLE(items[i]);
    else
      static_cast<int64_t *>(data)[i] =
          PyLong_AsLongLongAndOverflow(items[i], &overflow);
    if (overflow)
      return {};
  }
  PyArray_CLEARFLAGS(array, NPY_ARRAY_WRITEABLE);
  return result;
}

/// Appends the items inside lists and tuples to `items`, and to `form` a
/// literal of the same nesting. Fails for any other item, or if there are too
/// many.
bool flatten(PyObject *object, std::vector<nb::object> &items,
             std::string &form, int depth = 0) {
  if (isPlain(object)) {
    items.push_back(nb::borrow(object));
    form += "0,";
    return items.size() <= mostListItems;
  }
  bool isList = PyList_CheckExact(object);
  if ((!isList && !PyTuple_CheckExact(object)) || depth == deepestList ||
      itemsOf(object).size() > mostListItems)
    return false;
  form += isList ? "[" : "(";
  for (PyObject *item : itemsOf(object))
    if (!flatten(item, items, form, depth + 1))
      return false;
  form += isList ? "]," : "),";
  return true;
}

} // namespace

/// Unless every list is short or flat, this leaves them all to the package.
void Call::spreadLists(nb::handle function) {
  // A Python literal with an item for each parameter: `...` if it is absent,
  // None if it is passed as it is, 1 for a packed list, or a short list of 0s.
  std::string form;
  std::vector<PyObject *> flat;
  // These are owned, since another thread may change a list during the call.
  std::vector<nb::object> items;
  flat.reserve(sources.size() + mostListItems);
  items.reserve(mostListItems + 1);
  temporaries.reserve(temporaries.size() + mostListItems);
  for (size_t i = 0; i < sources.size(); ++i) {
    PyObject *given = sources[i].given;
    if (!given) {
      form += "...,";
    } else if (!PyList_CheckExact(given) || entry->parameters[i].isStatic) {
      form += "None,";
      flat.push_back(given);
    } else if (itemsOf(given).size() > mostListItems) {
      nb::object packed = pack(itemsOf(given));
      if (!packed)
        return;
      form += "1,";
      flat.push_back(keep(std::move(packed)).ptr());
    } else {
      items.clear();
      if (!flatten(given, items, form))
        return;
      for (nb::object &item : items)
        flat.push_back(keep(std::move(item)).ptr());
    }
  }
  if (form.find_first_of("1[") == std::string::npos)
    return;

  nb::bytes key(form.data(), form.size());
  nb::object spread =
      nb::borrow(PyDict_GetItem(entry->spreads.ptr(), key.ptr()));
  if (!spread) {
    spread = function.attr("_spread_lists")(form.c_str());
    if (entry->spreads.size() >= mostForms)
      PyDict_Clear(entry->spreads.ptr());
    entry->spreads[key] = spread;
  }
  // An entry, and then the place in `flat` of each of its arguments.
  Objects parts = itemsOf(keep(std::move(spread)).ptr());
  entry = nb::inst_ptr<Entry>(parts[0]);
  sources.resize(parts.size() - 1);
  for (size_t i = 0; i < sources.size(); ++i)
    sources[i] = {flat[PyLong_AsSize_t(parts[i + 1])], nullptr};
}

} // namespace arrjit::python
