// Modules, and the base class of arrjit.Function.

#include "Call.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>

using namespace nanobind::literals;

namespace arrjit::python {
namespace {

using Names = std::vector<std::string>;

struct Module {
  std::shared_ptr<arrjit_module> handle;
  /// The built-ins that a script uses as values.
  Names builtIns;
};

/// The fields of an arrjit_link.
using Link = std::tuple<std::string, std::string, uintptr_t>;

Module parseModule(const nb::bytes &text, const char *fileName,
                   const std::vector<Link> &links, Names variables,
                   const char *schedule, bool expressionOnly,
                   bool protectArguments, bool fastmath, bool defaultFloat32,
                   bool hostCalls, bool isIR, bool realEigenvalues) {
  std::vector<arrjit_link> linkViews;
  linkViews.reserve(links.size());
  for (const auto &[path, name, address] : links)
    linkViews.push_back({path.empty() ? nullptr : path.c_str(),
                         name.empty() ? nullptr : name.c_str(),
                         toPointer(address)});

  arrjit_module_options options = ARRJIT_INIT(arrjit_module_options);
  options.file_name = fileName;
  options.links = linkViews.data();
  options.link_count = linkViews.size();
  struct FreeNames {
    Names variables, builtIns;
  } names{std::move(variables)};
  options.context = &names;
  options.is_variable = [](void *context, const char *name) -> int {
    auto &known = *static_cast<FreeNames *>(context);
    bool isVariable = std::ranges::count(known.variables, name) != 0;
    if (!isVariable)
      known.builtIns.emplace_back(name);
    return isVariable;
  };
  options.schedule = schedule;
  options.expression_only = expressionOnly;
  options.protect_arguments = protectArguments;
  options.return_views = true;
  options.real_eigenvalues = realEigenvalues;
  options.fastmath = fastmath;
  options.default_float32 = defaultFloat32;
  options.no_host_calls = !hostCalls;

  arrjit_module *module = nullptr;
  checked(isIR ? arrjit_module_from_ir : arrjit_module_create, text.c_str(),
          text.size(), &options, &module);
  return {{module, arrjit_module_free}, std::move(names.builtIns)};
}

Entry findEntry(const Module &module, const char *name, size_t keywordOnly) {
  Entry entry{module.handle};
  checked(arrjit_module_find, module.handle.get(), name, &entry.function);
  for (size_t i = 0;
       const auto *parameter = arrjit_function_parameter(entry.function, i);
       ++i)
    entry.parameters.push_back(
        {stealOrThrow(PyUnicode_InternFromString(parameter->name)),
         parameter->is_static != 0});
  entry.positional = entry.parameters.size() - keywordOnly;
  return entry;
}

/// Each look-up makes a new bound method, and a property may make a new number.
bool isSameValue(PyObject *a, PyObject *b) {
  if (a == b)
    return true;
  if (!a || !b || Py_TYPE(a) != Py_TYPE(b))
    return false;
  if (PyMethod_Check(a))
    return PyMethod_GET_FUNCTION(a) == PyMethod_GET_FUNCTION(b) &&
           PyMethod_GET_SELF(a) == PyMethod_GET_SELF(b);
  if (PyFloat_CheckExact(a))
    return std::bit_cast<uint64_t>(PyFloat_AS_DOUBLE(a)) ==
           std::bit_cast<uint64_t>(PyFloat_AS_DOUBLE(b));
  return PyLong_CheckExact(a) && PyObject_RichCompareBool(a, b, Py_EQ) == 1;
}

/// Whether the globals that a program uses are unchanged. _program.py describes
/// the guards.
bool guardsHold(PyObject *guards) {
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(guards); ++i) {
    PyObject *guard = PyTuple_GET_ITEM(guards, i);
    PyObject *holder = PyTuple_GET_ITEM(guard, 0);
    PyObject *key = PyTuple_GET_ITEM(guard, 1);
    PyObject *value = Py_SIZE(guard) > 2 ? PyTuple_GET_ITEM(guard, 2) : nullptr;
    if (PyFunction_Check(holder) && key == Py_None) {
      // Every program has these, so they bypass the look-up of attributes.
      PyObject *now[] = {PyFunction_GET_CODE(holder),
                         PyFunction_GET_DEFAULTS(holder),
                         PyFunction_GET_KW_DEFAULTS(holder)};
      for (size_t k = 0; k < std::size(now); ++k)
        if ((now[k] ? now[k] : Py_None) != PyTuple_GET_ITEM(value, k))
          return false;
    } else if (PyDict_Check(holder) && key == Py_Ellipsis) {
      if (PyDict_GET_SIZE(holder) != PyLong_AsSsize_t(value))
        return false;
    } else if (PyDict_Check(holder)) {
      if (!isSameValue(PyDict_GetItemWithError(holder, key), value))
        return false;
    } else if (PyList_Check(holder)) {
      PyObject **items = PySequence_Fast_ITEMS(holder);
      PyObject **saved = PySequence_Fast_ITEMS(value);
      if (!std::equal(items, items + Py_SIZE(holder), saved,
                      saved + Py_SIZE(value)))
        return false;
    } else if (!isSameValue(nb::getattr(holder, key, nb::handle()).ptr(),
                            value)) {
      return false;
    }
  }
  return true;
}

/// A call holds on to the tuple of these, which another thread may replace.
enum StateItem : uint8_t { EntryItem, DefaultsItem, GuardsItem, TargetItem };

struct Callable {
  nb::object state;
};

/// The state of a Callable, brought up to date.
class State {
public:
  explicit State(nb::handle self) {
    if (!nb::inst_ready(self))
      throw nb::type_error("the function has not been initialised");
    nb::object &current = nb::inst_ptr<Callable>(self)->state;
    tuple = current;
    if (!tuple || !guardsHold(item(GuardsItem)))
      current = tuple = self.attr("_resolve")();
  }

  PyObject *item(StateItem index) const {
    return PyTuple_GET_ITEM(tuple.ptr(), index);
  }
  const Entry &entry() const { return *nb::inst_ptr<Entry>(item(EntryItem)); }

private:
  nb::object tuple;
};

/// Gives NotImplemented for a call that the package must adapt.
template <typename Action>
nb::object withCall(nb::handle self, PyObject *positional, PyObject *keywords,
                    Action action) {
  State state(self);
  Call call(state.entry(), state.item(TargetItem));
  call.bind(positional, keywords);
  call.bindDefaults(state.item(DefaultsItem));
  if (!call.prepare(self))
    return nb::borrow(Py_NotImplemented);
  return action(call);
}

/// This is the type's slot itself, which saves a method look-up and nanobind's
/// dispatch on every call.
PyObject *callSlot(PyObject *self, PyObject *positional, PyObject *keywords) {
  try {
    nb::object result = withCall(self, positional, keywords,
                                 [](Call &call) { return call.run(); });
    if (!result.is(Py_NotImplemented))
      return result.release().ptr();
    return PyObject_Call(nb::getattr(self, "_call_adapted").ptr(), positional,
                         keywords);
  } catch (nb::python_error &error) {
    error.restore();
  } catch (const std::bad_alloc &) {
    PyErr_NoMemory();
  } catch (const std::exception &error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  }
  return nullptr;
}

/// Null if the mapping has no such key.
nb::object lookUp(nb::handle mapping, nb::handle key) {
  if (PyDict_CheckExact(mapping.ptr()))
    return nb::borrow(PyDict_GetItem(mapping.ptr(), key.ptr()));
  PyObject *value = PyObject_GetItem(mapping.ptr(), key.ptr());
  if (!value && PyErr_ExceptionMatches(PyExc_KeyError)) {
    PyErr_Clear();
    return {};
  }
  return stealOrThrow(value);
}

nb::object callInScopes(nb::handle self, const nb::tuple &scopes,
                        const nb::dict &options) {
  State state(self);
  const Entry &entry = state.entry();
  Call call(entry, state.item(TargetItem));
  for (auto [name, value] : options)
    call.setOption(name, value);
  call.bindDefaults(state.item(DefaultsItem));
  for (size_t i = 0; i < entry.parameters.size(); ++i) {
    for (nb::handle scope : scopes)
      if (call.isAbsent(i))
        if (nb::object value = lookUp(scope, entry.parameters[i].name))
          call.setArgument(i, call.keep(std::move(value)));
    if (call.isAbsent(i))
      self.attr("_raise_undefined")(entry.parameters[i].name);
  }
  return call.prepare(self) ? call.run() : nb::borrow(Py_NotImplemented);
}

// Guards hold globals, which may hold the function, so the collector must see
// them. The dictionary or cell in such a cycle is what breaks it.
int traverseSlot(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE(self));
  if (nb::inst_ready(self))
    Py_VISIT(nb::inst_ptr<Callable>(self)->state.ptr());
  return 0;
}

void bindCallable(nb::module_ &module) {
  static PyType_Slot slots[] = {
      {Py_tp_call, reinterpret_cast<void *>(callSlot)},
      {Py_tp_traverse, reinterpret_cast<void *>(traverseSlot)},
      {0, nullptr}};
  using Args = const nb::tuple &;
  using Keywords = const nb::dict &;
  nb::class_<Callable>(module, "Callable", nb::type_slots(slots))
      .def(nb::init<>())
      .def("_entry",
           [](nb::handle self) {
             return nb::borrow(State(self).item(EntryItem));
           })
      .def("_call_in_scopes", callInScopes)
      .def("_infer",
           [](nb::handle self, Args args, Keywords keywords) {
             return withCall(self, args.ptr(), keywords.ptr(),
                             [](Call &call) { return call.infer(); });
           })
      .def("_explain",
           [](nb::handle self, Args args, Keywords keywords) {
             return withCall(self, args.ptr(), keywords.ptr(),
                             [](Call &call) { return call.explain(); });
           })
      .def("_emit",
           [](nb::handle self, const char *kind, Args args, Keywords keywords) {
             return withCall(self, args.ptr(), keywords.ptr(),
                             [&](Call &call) { return call.emit(kind); });
           });
}

} // namespace

void bindFunctions(nb::module_ &module) {
  nb::class_<Entry>(module, "Entry")
      .def_prop_ro("parameters",
                   [](const Entry &self) {
                     nb::list names;
                     for (const Entry::Parameter &parameter : self.parameters)
                       names.append(parameter.name);
                     return nb::tuple(names);
                   })
      .def_prop_ro("static",
                   [](const Entry &self) {
                     nb::list names;
                     for (const Entry::Parameter &parameter : self.parameters)
                       if (parameter.isStatic)
                         names.append(parameter.name);
                     return nb::tuple(names);
                   })
      .def_prop_ro("is_script",
                   [](const Entry &self) {
                     return arrjit_module_is_script(self.module.get()) != 0;
                   })
      .def_rw("methods", &Entry::methods, nb::for_setter("value"_a.none()))
      .def_prop_ro("compilations", [](const Entry &self) {
        return arrjit_function_compilations(self.function);
      });

  nb::class_<Module>(module, "Module")
      .def("entry", findEntry)
      .def_ro("built_ins", &Module::builtIns)
      .def_prop_ro("names", [](const Module &self) {
        Names names;
        while (auto *f =
                   arrjit_module_function(self.handle.get(), names.size()))
          names.emplace_back(arrjit_function_name(f));
        return names;
      });
  module.def("parse_module", parseModule);

  bindCallable(module);
  module.attr("MOST_LIST_ITEMS") = mostListItems;
}

} // namespace arrjit::python
