// The extension's entry point, and its errors.

#define ARRJIT_PYTHON_OWNS_NUMPY_API
#include "Binding.h"
#include "Introspection.h"

#include <cstring>

namespace arrjit::python {

Hooks hooks;

/// Messages may quote program text or file names that are not valid UTF-8.
static nb::object decode(const char *text) {
  auto size = static_cast<Py_ssize_t>(std::strlen(text));
  return stealOrThrow(PyUnicode_DecodeUTF8(text, size, "replace"));
}

[[noreturn]] static void raiseException(const nb::object &exception) {
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  throw nb::python_error();
}

void raiseError(arrjit_status status, const std::string &message) {
  raiseException(
      hooks.makeError(static_cast<int>(status), decode(message.c_str())));
}

void raiseError(arrjit_error *error) {
  Owned<arrjit_error, arrjit_error_free> owned(error);
  if (!error)
    throw std::bad_alloc();
  raiseException(
      hooks.makeError(static_cast<int>(error->status), decode(error->message),
                      decode(error->file), error->line, error->column,
                      decode(error->source_line), decode(error->calls)));
}

static void installHooks(const nb::kwargs &given) {
  // These live as long as the process, and so are never released.
  auto keep = [&](const char *name) {
    return nb::object(given[name]).release();
  };
  hooks = {keep("make_error"),     keep("dtype_text"),  keep("scalar_dtype"),
           keep("static_literal"), keep("open_device"), keep("describe_stream"),
           keep("array_type"),     keep("note_store"),  keep("apply"),
           keep("result_type"),    keep("relink")};
}

} // namespace arrjit::python

NB_MODULE(_core, module) {
  using namespace arrjit::python;
  if (PyArray_ImportNumPyAPI() < 0)
    throw nb::python_error();
  nb::set_leak_warnings(false);
  findInternals();

  module.def("install_hooks", installHooks);
  module.def("version", arrjit_version);
  module.def("get_num_threads", arrjit_get_num_threads,
             "The threads that one CPU call may use.");
  module.def("set_num_threads", arrjit_set_num_threads,
             "Sets that number, or with 0 restores the default.");
  module.def("configure_cache", [](const nb::bytes &folder, int64_t limit,
                                   bool isDisabled) {
    arrjit_cache_options options = {sizeof options,
                                    folder.size() ? folder.c_str() : nullptr,
                                    limit, isDisabled};
    checked(arrjit_cache_configure, &options);
  });
  module.def("dtype_name", [](nb::handle dtype) {
    if (!PyArray_DescrCheck(dtype.ptr()))
      throw nb::type_error("expected a dtype");
    return arrjit_dtype_name(
        fromNumPy(reinterpret_cast<PyArray_Descr *>(dtype.ptr())));
  });
  module.def("parse_dtype", [](const char *text) {
    const arrjit_dtype *dtype = nullptr;
    checked(arrjit_dtype_parse, text, &dtype);
    return toNumPy(dtype);
  });
  bindDevices(module);
  bindArrays(module);
  bindDLPack(module);
  bindFunctions(module);
  bindProfiles(module);
}
