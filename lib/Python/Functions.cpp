// Modules, and the base class of arrjit.Function.

#include "Call.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

using namespace nanobind::literals;

namespace arrjit::python {
namespace {

using Names = std::vector<std::string>;

struct Module {
  std::shared_ptr<arrjit_module> handle;
  bool isIR = false;
};

/// The fields of an arrjit_link.
using Link = std::tuple<std::string, std::string, uintptr_t>;

Module parseModule(const nb::bytes &text, const char *fileName,
                   const std::vector<Link> &links, Names variables,
                   const char *schedule, bool expressionOnly, bool fastmath,
                   bool defaultFloat32, bool hostCalls, bool isIR,
                   bool isHeader, bool realEigenvalues, bool convertOuts,
                   bool elementwiseOnly) {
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
  options.context = &variables;
  options.is_variable = [](void *known, const char *name) -> int {
    return std::ranges::count(*static_cast<Names *>(known), name) != 0;
  };
  options.schedule = schedule;
  options.expression_only = expressionOnly;

  options.return_views = true;
  options.real_eigenvalues = realEigenvalues;
  options.fastmath = fastmath;
  options.default_float32 = defaultFloat32;
  options.no_host_calls = !hostCalls;
  options.convert_outs = convertOuts;
  options.elementwise_only = elementwiseOnly;

  arrjit_module *module = nullptr;
  if (isHeader)
    checked(arrjit_module_declare, text.c_str(), &options, &module);
  else
    checked(isIR ? arrjit_module_from_ir : arrjit_module_create, text.c_str(),
            text.size(), &options, &module);
  return {{module, arrjit_module_free}, isIR};
}

Entry findEntry(const Module &module, const char *name, nb::object host) {
  Entry entry{.module = module.handle, .takesObjects = !module.isIR};
  entry.roles = nb::cast<nb::dict>(host.attr("roles"));
  entry.host = std::move(host);
  checked(arrjit_module_find, module.handle.get(), name, &entry.function);
  for (size_t i = 0;
       const auto *parameter = arrjit_function_parameter(entry.function, i);
       ++i) {
    entry.parameters.push_back(
        {stealOrThrow(PyUnicode_InternFromString(parameter->name)),
         parameter->is_static != 0, parameter->stars});
    entry.positional += parameter->is_keyword_only ? 0 : 1;
    entry.isMethod |= i == 0 && std::string_view(parameter->name) == "self";
  }
  return entry;
}

/// A call holds on to the tuple of these, which another thread may replace.
enum StateItem : uint8_t { EntryItem, RootItem, TargetItem };

struct Callable {
  nb::object state;
};

/// The state of a Callable, which is made when it is first needed.
class State {
public:
  explicit State(nb::handle self) {
    if (!nb::inst_ready(self))
      throw nb::type_error("the function has not been initialised");
    nb::object &current = nb::inst_ptr<Callable>(self)->state;
    tuple = current;
    if (!tuple)
      current = tuple = self.attr("_resolve")();
  }

  PyObject *item(StateItem index) const {
    return NB_TUPLE_GET_ITEM(tuple.ptr(), index);
  }
  const Entry &entry() const { return *nb::inst_ptr<Entry>(item(EntryItem)); }

private:
  nb::object tuple;
};

/// A program may reach a C function that its module does not link yet. The
/// package then makes another module, and the call starts again.
template <typename Attempt>
nb::object withLinks(nb::handle self, Attempt attempt) {
  for (nb::object asked;;) {
    try {
      return attempt(State(self));
    } catch (nb::python_error &error) {
      if (!error.matches(hooks.relink))
        throw;
      asked = self.attr("_relink")(error.value(), asked ? asked : nb::tuple());
      nb::inst_ptr<Callable>(self)->state.reset();
    }
  }
}

/// Gives NotImplemented for a call that the package must adapt.
template <typename Action>
nb::object withCall(nb::handle self, PyObject *positional, PyObject *keywords,
                    Action action, bool isEmitting = false) {
  return withLinks(self, [&](const State &state) -> nb::object {
    Call call(state.entry(), state.item(TargetItem), state.item(RootItem));
    call.bind(positional, keywords);
    if (!call.prepare(isEmitting))
      return nb::borrow(Py_NotImplemented);
    return action(call);
  });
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

/// The scopes also give the names that are no parameters.
nb::object callInScopes(nb::handle self, const nb::tuple &scopes,
                        const nb::dict &options) {
  return withLinks(self, [&](const State &state) {
    const Entry &entry = state.entry();
    Call call(entry, state.item(TargetItem), scopes);
    for (auto [name, value] : options)
      call.setOption(name, value);
    for (size_t i = 0; i < entry.parameters.size(); ++i) {
      for (nb::handle scope : scopes)
        if (call.isAbsent(i))
          if (nb::object value = lookUp(scope, entry.parameters[i].name))
            call.setArgument(i, call.keep(std::move(value)));
      if (call.isAbsent(i))
        self.attr("_raise_undefined")(entry.parameters[i].name);
    }
    return call.prepare() ? call.run() : nb::borrow(Py_NotImplemented);
  });
}

// The root has globals, which may hold the function, so the collector must see
// it. The dictionary or cell in such a cycle is what breaks it.
int traverseSlot(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE(self));
  if (nb::inst_ready(self))
    Py_VISIT(nb::inst_ptr<Callable>(self)->state.ptr());
  return 0;
}

int traverseEntry(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE(self));
  if (nb::inst_ready(self)) {
    Py_VISIT(nb::inst_ptr<Entry>(self)->host.ptr());
    Py_VISIT(nb::inst_ptr<Entry>(self)->roles.ptr());
  }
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
      .def("_emit", [](nb::handle self, const char *kind, Args args,
                       Keywords keywords) {
        return withCall(
            self, args.ptr(), keywords.ptr(),
            [&](Call &call) { return call.emit(kind); }, /*isEmitting=*/true);
      });
}

} // namespace

void bindFunctions(nb::module_ &module) {
  static PyType_Slot slots[] = {
      {Py_tp_traverse, reinterpret_cast<void *>(traverseEntry)}, {0, nullptr}};
  nb::class_<Entry>(module, "Entry", nb::type_slots(slots))
      .def_prop_ro("parameters",
                   [](const Entry &self) {
                     nb::list names;
                     for (const Entry::Parameter &parameter : self.parameters)
                       names.append(parameter.name);
                     return nb::tuple(names);
                   })
      .def_prop_ro("compilations", [](const Entry &self) {
        return arrjit_function_compilations(self.function);
      });

  nb::class_<Module>(module, "Module")
      .def("entry", findEntry)
      .def("check_link",
           [](const Module &self, const char *name) {
             checked(arrjit_module_check_link, self.handle.get(), name);
           })
      .def_prop_ro("names", [](const Module &self) {
        Names names;
        while (auto *f =
                   arrjit_module_function(self.handle.get(), names.size()))
          names.emplace_back(arrjit_function_name(f));
        return names;
      });
  module.def("parse_module", parseModule);

  bindCallable(module);
}

} // namespace arrjit::python
