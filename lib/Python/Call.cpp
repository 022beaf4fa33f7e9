#include "Call.h"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

namespace arrjit::python {
namespace {

using OwnedResults = Owned<arrjit_results, arrjit_results_free>;

std::string quoted(nb::handle object) { return nb::repr(object).c_str(); }

template <typename Number>
Number positiveOption(nb::handle name, nb::handle object) {
  Number number = 0;
  if (!nb::try_cast(object, number) || !(number > 0))
    raiseError(ARRJIT_ERROR_VALUE,
               quoted(name) + " must be a positive " +
                   (std::is_integral_v<Number> ? "integer" : "number") +
                   " in range, not " + quoted(object));
  return number;
}

/// Turns a 0-d array into a scalar, if the result is one.
nb::object scalarIfWanted(nb::object array, const arrjit_result_info &info) {
  if (!info.is_scalar)
    return array;
  return stealOrThrow(
      PyArray_Return(reinterpret_cast<PyArrayObject *>(array.release().ptr())));
}

} // namespace

nb::object makePythonScalar(const arrjit_value &value) {
  switch (value.kind) {
  case ARRJIT_VALUE_BOOL:
    return nb::bool_(value.as.integer != 0);
  case ARRJIT_VALUE_INT:
    return nb::int_(value.as.integer);
  case ARRJIT_VALUE_FLOAT:
    return nb::float_(value.as.real);
  default:
    return stealOrThrow(
        PyComplex_FromDoubles(value.as.parts[0], value.as.parts[1]));
  }
}

void Values::reset(size_t newSize) {
  resize(newSize);
  for (size_t i = 0; i < size(); ++i)
    data()[i].kind = ARRJIT_VALUE_ABSENT;
}

Call::Call(const Entry &entry, nb::handle target, nb::handle root)
    : entry(&entry), target(target) {
  sources.resize(entry.parameters.size());
  std::fill_n(sources.data(), sources.size(), Source{});
  if (entry.takesObjects)
    connectHost(root);
}

Call::~Call() {
  for (size_t i = 0; i < temporaries.size(); ++i)
    Py_DECREF(temporaries[i]);
}

nb::handle Call::keep(nb::object object) {
  temporaries.push(object.ptr());
  return object.release();
}

void Call::refuse(const std::string &problem) const {
  raiseError(ARRJIT_ERROR_TYPE,
             arrjit_function_name(entry->function) + ("() " + problem));
}

//===----------------------------------------------------------------------===//
// Arguments
//===----------------------------------------------------------------------===//

bool Call::convertPlain(arrjit_value &value, nb::handle handle) {
  PyObject *object = handle.ptr();
  if (PyArray_CheckExact(object)) {
    value.kind = ARRJIT_VALUE_ARRAY;
    value.as.array = viewOfNumPy(handle);
  } else if (handle.type().is(hooks.arrayType) && nb::inst_ready(handle)) {
    value.kind = ARRJIT_VALUE_ARRAY;
    value.as.array = nb::inst_ptr<Array>(handle)->view();
    returnsDeviceArrays = true;
  } else if (PyFloat_CheckExact(object)) {
    value.kind = ARRJIT_VALUE_FLOAT;
    value.as.real = PyFloat_AsDouble(object);
  } else if (PyLong_CheckExact(object) || PyBool_Check(object)) {
    int overflow = 0;
    value.kind = PyBool_Check(object) ? ARRJIT_VALUE_BOOL : ARRJIT_VALUE_INT;
    value.as.integer = PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow == 0;
  } else if (PyComplex_CheckExact(object)) {
    value.kind = ARRJIT_VALUE_COMPLEX;
    value.as.parts[0] = PyComplex_RealAsDouble(object);
    value.as.parts[1] = PyComplex_ImagAsDouble(object);
  } else if (PyArray_IsScalar(object, Generic) && !PyUnicode_Check(object)) {
    nb::handle array = keep(stealOrThrow(PyArray_FromScalar(object, nullptr)));
    // A subclass may have operators of its own.
    if (Py_TYPE(object) !=
        PyArray_DESCR(reinterpret_cast<PyArrayObject *>(array.ptr()))->typeobj)
      return false;
    arrjit_view view = viewOfNumPy(array);
    value.kind = ARRJIT_VALUE_SCALAR;
    value.as.scalar = {view.dtype, view.data};

  } else {
    return false;
  }
  return true;
}

nb::handle Call::convert(arrjit_value &value, nb::handle object, bool isStatic,
                         bool isEmitting) {
  // The library compiles in a Python scalar by itself.
  bool needsLiteral = isStatic && !PyLong_CheckExact(object.ptr());
  if (!needsLiteral && convertPlain(value, object))
    return object;
  if (roleOf(object) == Role::Lazy) {
    needsAdapting = true;
    return object;
  }
  // Code that runs without Python has none of its objects.
  nb::handle converted = nb::none();
  if (isStatic)
    converted = keep(hooks.staticLiteral(object));
  else if (isEmitting || !entry->takesObjects)
    converted = keep(entry->host.attr("without_objects")(object));
  if (converted.is_none() && !entry->takesObjects)
    refuse("is IR, and IR takes no lists or other objects: pass an array");
  if (converted.is_none()) {
    value = {ARRJIT_VALUE_OBJECT, {.object = object.ptr()}};
  } else if (!convertPlain(value, converted)) {
    value.kind = ARRJIT_VALUE_STATIC;
    value.as.literal = nb::cast<const char *>(converted);
  }
  return converted;
}

bool Call::prepare(bool isEmitting) {
  arguments.reset(sources.size());
  for (size_t i = 0; i < sources.size(); ++i)
    if (!isAbsent(i))
      sources[i].array = convert(arguments[i], sources[i].given,
                                 entry->parameters[i].isStatic, isEmitting)
                             .ptr();
  for (size_t i = 0; i < sources.size(); ++i)
    if (arguments[i].kind == ARRJIT_VALUE_SCALAR && entry->takesObjects &&
        !isEmitting && PyArray_IsScalar(sources[i].given, Void))
      sources[i].array = shareRecord(arguments[i], sources[i].given).ptr();
  return !needsAdapting;
}

void Call::setOuts(nb::handle object) {
  out = object;
  bool isTuple = PyTuple_Check(out.ptr());
  outs.reset(isTuple ? nb::len(out) : 1);
  outSources.resize(outs.size());
  for (size_t i = 0; i < outs.size(); ++i) {
    nb::handle item = isTuple ? NB_TUPLE_GET_ITEM(out.ptr(), i) : out,
               array = item;
    if (!item.is_none() && !convertPlain(outs[i], item)) {
      if (!labelled)
        labelled = nb::list();
      array = keep(entry->host.attr("convert_out")(item, labelled));
      convertPlain(outs[i], array);
    }
    outSources[i] = {item.ptr(), array.ptr()};
    if (!item.is_none() && outs[i].kind != ARRJIT_VALUE_ARRAY)
      refuse(
          std::string("needs an array or a tuple of arrays for 'out', not ") +
          nb::inst_name(item).c_str());
  }
  options.outs = outs.data();
  options.out_count = outs.size();
}

void Call::setOption(nb::handle name, nb::handle object) {
  static constexpr std::string_view names[] = {
      "out",          "target",  "stream",      "block",    "grid",
      "memory_limit", "timeout", "should_stop", "_profiler"};
  std::string_view text = nb::cast<const char *>(name);
  if (std::ranges::find(names, text) == std::end(names))
    refuse("got an unexpected keyword argument " + quoted(name));
  if (object.is_none())
    return;

  if (text == "out") {
    setOuts(object);
  } else if (text == "target") {
    target = object;
  } else if (text == "stream") {
    stream = Stream(object);
    options.stream = stream.handle;
  } else if (text == "block") {
    options.block = positiveOption<int32_t>(name, object);
  } else if (text == "grid") {
    options.grid = positiveOption<int32_t>(name, object);
  } else if (text == "memory_limit") {
    options.memory_limit = positiveOption<int64_t>(name, object);
  } else if (text == "timeout") {
    options.timeout_seconds = positiveOption<double>(name, object);
  } else if (text == "_profiler") {
    options.profile = profileSlot(object);
  } else if (PyCallable_Check(object.ptr())) {
    stopCallback = object;
  } else {
    refuse("needs a function for 'should_stop'");
  }
}

void Call::bind(PyObject *positional, PyObject *keywords) {
  size_t count = Py_SIZE(positional);
  if (count > entry->positional && entry->positional < sources.size() &&
      entry->parameters[entry->positional].stars == 1) {
    count = entry->positional;
    setArgument(count, keep(stealOrThrow(PyTuple_GetSlice(
                           positional, static_cast<Py_ssize_t>(count),
                           PY_SSIZE_T_MAX))));
  }
  if (count > 0 && entry->isMethod)
    instance = NB_TUPLE_GET_ITEM(positional, 0);
  if (count > entry->positional)
    refuse("takes " + std::to_string(entry->positional) +
           " positional arguments but " + std::to_string(count) +
           " were given");
  for (size_t i = 0; i < count; ++i)
    setArgument(i, NB_TUPLE_GET_ITEM(positional, i));
  if (!keywords)
    return;

  for (auto item : nb::borrow<nb::dict>(keywords)) {
    nb::handle name = item.first;
    if (!PyUnicode_Check(name.ptr()))
      refuse("keywords must be strings");
    auto found = std::ranges::find_if(entry->parameters, [&](const auto &p) {
      return p.stars == 0 && (p.name.is(name) ||
                              PyUnicode_Compare(p.name.ptr(), name.ptr()) == 0);
    });
    size_t index = found - entry->parameters.begin();
    if (index < count)
      refuse("got multiple values for argument " + quoted(name));
    if (index < sources.size()) {
      setArgument(index, item.second);
    } else if (index == 0 || entry->parameters.back().stars != 2 ||
               name.equal(nb::str("_profiler"))) {
      setOption(name, item.second);
    } else {
      if (isAbsent(index - 1))
        setArgument(index - 1, keep(nb::dict()));
      nb::handle(sources[index - 1].given)[name] = item.second;
    }
  }
}

/// A record such as `a[0]` is a view, and a copy would miss the stores into
/// `a`. A call on a device cannot be given `a`.
nb::handle Call::shareRecord(arrjit_value &value, nb::handle record) {
  if (returnsDeviceArrays || record.attr("base").is_none())
    return record;
  nb::handle array =
      keep(stealOrThrow(PyArray_FromScalar(record.ptr(), nullptr)));
  convertPlain(value, array);
  value.as.array.flags |= ARRJIT_VIEW_READ_ONLY;
  return array;
}

nb::handle Call::observerOf(nb::handle array) {
  return array && array.type().is(hooks.arrayType)
             ? nb::inst_ptr<Array>(array)->observer
             : nb::handle();
}

Source Call::sourceOf(size_t number) {
  if (number < sources.size())
    return sources[number];
  number -= sources.size();
  return number < outs.size() ? outSources[number]
                              : hidden[number - outs.size()];
}

void Call::openDevice() {
  if (target.is_none())
    return;
  if (!nb::isinstance<Device>(target))
    target = keep(hooks.openDevice(target));
  options.device = nb::cast<const Device &>(target).handle.get();
}

//===----------------------------------------------------------------------===//
// Running
//===----------------------------------------------------------------------===//

void Call::releaseGIL() {
  if (!releasedThread)
    releasedThread = PyEval_SaveThread();
}

void Call::restoreGIL() {
  if (releasedThread)
    PyEval_RestoreThread(std::exchange(releasedThread, nullptr));
}

bool Call::shouldStop() {
  restoreGIL();
  bool stop = true;
  try {
    if (PyErr_CheckSignals() < 0)
      throw nb::python_error();
    stop = stopCallback && static_cast<bool>(nb::bool_(stopCallback()));
  } catch (nb::python_error &error) {
    interruption.emplace(std::move(error));
  }
  releaseGIL();
  return stop;
}

nb::object Call::makeViewOfArgument(const arrjit_view &view,
                                    const arrjit_result_info &info) {
  auto [given, array] = sourceOf(info.argument);
  if (!info.is_view && !info.is_converted)
    return nb::borrow(given);
  if (!info.is_view)
    return nb::borrow(array);
  if (PyArray_Check(array))
    return scalarIfWanted(makeNumPyView(view, nb::borrow(array)), info);
  const Array &base = *nb::inst_ptr<Array>(array);
  arrjit_array *part = nullptr;
  checked(arrjit_array_share, base.handle.get(), &view, &part);
  nb::object result = makeDeviceArray(OwnedArray(part).get());
  nb::inst_ptr<Array>(result)->observer = base.observer;
  return result;
}

nb::object Call::makeResult(const arrjit_results *results, size_t index,
                            nb::handle base) {
  const arrjit_value &value = *arrjit_results_value(results, index);
  if (isInferring && value.kind != ARRJIT_VALUE_ARRAY)
    return nb::borrow(makePythonScalar(value).type());
  if (isInferring)
    return hooks.resultType(
        makeTuple(value.as.array.shape, value.as.array.rank),
        toNumPy(value.as.array.dtype));
  if (index < outs.size() && outs[index].kind == ARRJIT_VALUE_ARRAY)
    return nb::borrow(outSources[index].given);
  if (value.kind != ARRJIT_VALUE_ARRAY)
    return makePythonScalar(value);
  const arrjit_result_info &info = *arrjit_results_info(results, index);
  if (info.argument >= 0)
    return makeViewOfArgument(value.as.array, info);
  if (base && !info.is_view)
    return nb::borrow(base);
  arrjit_array *array = arrjit_results_array(results, index);
  if (returnsDeviceArrays)
    return makeDeviceArray(array);
  // A scalar is a copy, which does not keep the memory alive.
  return scalarIfWanted(base && PyArray_Check(base.ptr())
                            ? makeNumPyView(value.as.array, nb::borrow(base))
                            : makeNumPyArray(array),
                        info);
}

/// Gives what the program's `return` does. A result is made after its base.
nb::object Call::gather(const arrjit_results *results) {
  if (void *whole = arrjit_results_object(results))
    return nb::steal(static_cast<PyObject *>(whole));
  size_t count = arrjit_results_count(results);
  if (!arrjit_results_is_tuple(results))
    return count ? makeResult(results, 0, {}) : nb::none();
  nb::object tuple = stealOrThrow(PyTuple_New(static_cast<Py_ssize_t>(count)));
  for (bool hasBase : {false, true})
    for (size_t i = 0; i < count; ++i)
      if (int32_t base = arrjit_results_info(results, i)->base;
          (base >= 0) == hasBase)
        NB_TUPLE_SET_ITEM(
            tuple.ptr(), i,
            makeResult(results, i,
                       hasBase ? NB_TUPLE_GET_ITEM(tuple.ptr(), base) : nullptr)
                .release()
                .ptr());
  return tuple;
}

void Call::supervise() {
  options.context = this;
  options.before_blocking = [](void *self) {
    static_cast<Call *>(self)->releaseGIL();
  };
  options.should_stop = [](void *self) -> int {
    return static_cast<Call *>(self)->shouldStop();
  };
}

template <typename Function, typename... Arguments>
void Call::stoppably(Function function, Arguments... given) {
  arrjit_error *error = nullptr;
  arrjit_status status = function(given..., &error);
  restoreGIL();
  Owned<arrjit_error, arrjit_error_free> failure(error);
  if (interruption)
    throw std::move(*interruption);
  if (status != ARRJIT_OK)
    raiseError(failure.release());
}

nb::object Call::run() {
  openDevice();
  supervise();
  // This may run without the GIL.
  options.before_store = [](void *self, size_t number) {
    static_cast<Call *>(self)->storedInto.push(number);
  };
  for (size_t number = 0;
       returnsDeviceArrays && number < sources.size() + outs.size(); ++number)
    if (nb::handle observer = observerOf(sourceOf(number).array))
      observer.attr("before_use")();
  arrjit_results *results = nullptr;
  arrjit_error *error = nullptr;
  arrjit_status status =
      arrjit_call(entry->function, arguments.data(), arguments.size(), &options,
                  &results, &error);
  restoreGIL();
  OwnedResults owned(results);
  Owned<arrjit_error, arrjit_error_free> failure(error);
  // A call that fails may have launched kernels first.
  for (size_t i = 0; i < storedInto.size(); ++i) {
    auto [given, array] = sourceOf(storedInto[i]);
    if (nb::handle observer = observerOf(array))
      observer.attr("after_store")();
    if (given != array)
      hooks.noteStore(nb::handle(given));
    if (labelled && PyArray_Check(array))
      entry->host.attr("check_store")(nb::handle(array), labelled);
  }
  if (interruption)
    throw std::move(*interruption);
  if (status != ARRJIT_OK)
    raiseError(failure.release());
  return gather(results);
}

nb::object Call::infer() {
  openDevice();
  supervise();
  isInferring = true;
  arrjit_results *results = nullptr;
  stoppably(arrjit_infer, entry->function, arguments.data(), arguments.size(),
            &options, &results);
  OwnedResults owned(results);
  return gather(results);
}

nb::tuple Call::explain() {
  openDevice();
  supervise();
  arrjit_explanation *explanation = nullptr;
  stoppably(arrjit_explain, entry->function, arguments.data(), arguments.size(),
            &options, &explanation);
  Owned<arrjit_explanation, arrjit_explanation_free> owned(explanation);
  return nb::make_tuple(owned->text, owned->kernels, owned->temporaries,
                        owned->bytes_moved, owned->reason);
}

nb::bytes Call::emit(const char *kind) {
  arrjit_emit_options emitOptions = ARRJIT_INIT(arrjit_emit_options);
  // A driver's bare name asks for code for any of its devices, and needs none.
  if (nb::isinstance<nb::str>(target) &&
      !std::strchr(nb::cast<const char *>(target), ':'))
    emitOptions.target = nb::cast<const char *>(target);
  else
    openDevice();
  emitOptions.device = options.device;
  emitOptions.arguments = arguments.data();
  emitOptions.argument_count = arguments.size();
  emitOptions.outs = options.outs;
  emitOptions.out_count = options.out_count;
  supervise();
  emitOptions.timeout_seconds = options.timeout_seconds;
  emitOptions.should_stop = options.should_stop;
  emitOptions.context = options.context;
  emitOptions.before_blocking = options.before_blocking;
  emitOptions.host = options.host;
  releaseGIL();
  arrjit_bytes *output = nullptr;
  stoppably(arrjit_emit, entry->function, kind, &emitOptions, &output);
  Owned<arrjit_bytes, arrjit_bytes_free> owned(output);
  return nb::bytes(owned->data, owned->size);
}

} // namespace arrjit::python
