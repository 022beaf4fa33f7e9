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

/// Gives None, one object or a tuple, as the program's `return` does. A result
/// is made after its base, which `make` finds in the tuple that it is given.
template <typename Make>
nb::object gather(const arrjit_results *results, Make make) {
  size_t count = arrjit_results_count(results);
  if (!arrjit_results_is_tuple(results))
    return count ? make(0, nb::handle()) : nb::none();
  nb::object tuple = stealOrThrow(PyTuple_New(static_cast<Py_ssize_t>(count)));
  for (bool hasBase : {false, true})
    for (size_t i = 0; i < count; ++i)
      if ((arrjit_results_info(results, i)->base >= 0) == hasBase)
        PyTuple_SET_ITEM(tuple.ptr(), i, make(i, tuple).release().ptr());
  return tuple;
}

/// Turns a 0-d array into a scalar, if the result is one.
nb::object scalarIfWanted(nb::object array, const arrjit_result_info &info) {
  if (!info.is_scalar)
    return array;
  return stealOrThrow(
      PyArray_Return(reinterpret_cast<PyArrayObject *>(array.release().ptr())));
}

/// Whether a scalar may share bytes with an array in host memory.
bool liesIn(const arrjit_scalar &scalar, const arrjit_value &value) {
  if (value.kind != ARRJIT_VALUE_ARRAY || value.as.array.device)
    return false;
  const arrjit_view &view = value.as.array;
  auto low = reinterpret_cast<intptr_t>(view.data) + view.offset;
  auto high = low + arrjit_dtype_size(view.dtype);
  for (int32_t axis = 0; axis < view.rank; ++axis)
    (view.strides[axis] < 0 ? low : high) +=
        view.strides[axis] * (view.shape[axis] - 1);
  auto start = reinterpret_cast<intptr_t>(scalar.data);
  return start < high && low < start + arrjit_dtype_size(scalar.dtype);
}

} // namespace

void Values::reset(size_t newSize) {
  resize(newSize);
  for (size_t i = 0; i < size(); ++i)
    data()[i].kind = ARRJIT_VALUE_ABSENT;
}

Call::Call(const Entry &entry, nb::handle target)
    : entry(&entry), target(target) {
  sources.resize(entry.parameters.size());
  std::fill_n(sources.data(), sources.size(), Source{});
}

nb::handle Call::keep(nb::object object) {
  return temporaries.emplace_back(std::move(object));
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
    const Array &array = *nb::inst_ptr<Array>(handle);
    value.as.array = array.view();
    if (array.observer)
      observed.push_back({&value, array.observer});
    returnsDeviceArrays = true;
  } else if (PyFloat_CheckExact(object)) {
    value.kind = ARRJIT_VALUE_FLOAT;
    value.as.real = PyFloat_AS_DOUBLE(object);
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
    hasRecords |= PyArray_IsScalar(object, Void);
  } else {
    return false;
  }
  return true;
}

nb::handle Call::convert(arrjit_value &value, nb::handle object,
                         bool isStatic) {
  // The library compiles in a Python scalar by itself.
  bool needsLiteral = isStatic && !PyLong_CheckExact(object.ptr());
  if (!needsLiteral && convertPlain(value, object))
    return object;
  nb::handle converted =
      keep(hooks.convertArgument(object, isStatic, entry->methods));
  if (converted.is(Py_NotImplemented)) {
    needsAdapting = true;
    return converted;
  }
  hasConverted = true;
  if (!convertPlain(value, converted)) {
    value.kind = ARRJIT_VALUE_STATIC;
    value.as.literal = nb::cast<const char *>(converted);
  }
  return converted;
}

bool Call::prepare(nb::handle function) {
  if (std::any_of(
          sources.data(), sources.data() + sources.size(),
          [](Source s) { return s.given && PyList_CheckExact(s.given); }))
    spreadLists(function);
  arguments.reset(sources.size());
  for (size_t i = 0; i < sources.size() && !needsAdapting; ++i)
    if (!isAbsent(i))
      sources[i].array =
          convert(arguments[i], sources[i].given, entry->parameters[i].isStatic)
              .ptr();
  return !needsAdapting;
}

void Call::setOuts(nb::handle object) {
  out = object;
  bool isTuple = PyTuple_Check(out.ptr());
  outs.reset(isTuple ? nb::len(out) : 1);
  for (size_t i = 0; i < outs.size(); ++i) {
    nb::handle item = isTuple ? PyTuple_GET_ITEM(out.ptr(), i) : out;
    if (item.is_none())
      continue;
    convert(outs[i], item, /*isStatic=*/false);
    if (outs[i].kind != ARRJIT_VALUE_ARRAY && !needsAdapting)
      refuse(
          std::string("needs an array or a tuple of arrays for 'out', not ") +
          Py_TYPE(item.ptr())->tp_name);
  }
  options.outs = outs.data();
  options.out_count = outs.size();
}

void Call::setOption(nb::handle name, nb::handle object) {
  static constexpr std::string_view names[] = {
      "out",  "target",       "stream",  "block",
      "grid", "memory_limit", "timeout", "should_stop"};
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
  } else if (PyCallable_Check(object.ptr())) {
    stopCallback = object;
  } else {
    refuse("needs a function for 'should_stop'");
  }
}

void Call::bind(PyObject *positional, PyObject *keywords) {
  size_t count = PyTuple_GET_SIZE(positional);
  if (count > entry->positional)
    refuse("takes " + std::to_string(entry->positional) +
           " positional arguments but " + std::to_string(count) +
           " were given");
  for (size_t i = 0; i < count; ++i)
    setArgument(i, PyTuple_GET_ITEM(positional, i));
  if (!keywords)
    return;

  for (auto item : nb::borrow<nb::dict>(keywords)) {
    nb::handle name = item.first;
    if (!PyUnicode_Check(name.ptr()))
      refuse("keywords must be strings");
    auto found = std::ranges::find_if(entry->parameters, [&](const auto &p) {
      return p.name.is(name) ||
             (!PyUnicode_CHECK_INTERNED(name.ptr()) && p.name.equal(name));
    });
    size_t index = found - entry->parameters.begin();
    if (index == entry->parameters.size())
      setOption(name, item.second);
    else if (index < count)
      refuse("got multiple values for argument " + quoted(name));
    else
      setArgument(index, item.second);
  }
}

void Call::bindDefaults(PyObject *defaults) {
  if (PyDict_GET_SIZE(defaults) == 0)
    return;
  for (size_t i = 0; i < sources.size(); ++i)
    if (isAbsent(i))
      if (auto *value =
              PyDict_GetItem(defaults, entry->parameters[i].name.ptr()))
        setArgument(i, value);
}

/// A record such as `a[0]` is a view. If `a` is an argument too, a copy of the
/// record would miss the stores into it.
void Call::shareRecords() {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].kind != ARRJIT_VALUE_SCALAR)
      continue;
    bool isShared = false;
    for (size_t k = 0; k < arguments.size(); ++k)
      isShared |= liesIn(arguments[i].as.scalar, arguments[k]);
    if (!isShared)
      continue;
    nb::handle array =
        keep(stealOrThrow(PyArray_FromScalar(sources[i].given, nullptr)));
    convertPlain(arguments[i], array);
    arguments[i].as.array.flags |= ARRJIT_VIEW_READ_ONLY;
    sources[i].array = array.ptr();
  }
}

/// This may run without the GIL.
void Call::noteStore(size_t index) {
  const arrjit_value &value = index < arguments.size()
                                  ? arguments[index]
                                  : outs[index - arguments.size()];
  for (Observed &array : observed)
    array.isStored |= array.value == &value;
  if (index < arguments.size()) {
    if (sources[index].given != sources[index].array)
      storedInto.push_back(sources[index].given);
  } else if (PyTuple_Check(out.ptr())) {
    storedInto.push_back(PyTuple_GET_ITEM(out.ptr(), index - arguments.size()));
  } else {
    storedInto.push_back(out.ptr());
  }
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
  auto [given, array] = sources[info.argument];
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
                            nb::handle made) {
  if (index < outs.size() && outs[index].kind == ARRJIT_VALUE_ARRAY)
    return nb::borrow(PyTuple_Check(out.ptr())
                          ? PyTuple_GET_ITEM(out.ptr(), index)
                          : out.ptr());
  const arrjit_value &value = *arrjit_results_value(results, index);
  if (value.kind != ARRJIT_VALUE_ARRAY)
    return makePythonScalar(value);
  const arrjit_result_info &info = *arrjit_results_info(results, index);
  if (info.argument >= 0)
    return makeViewOfArgument(value.as.array, info);
  nb::object base;
  if (info.base >= 0)
    base = nb::borrow(PyTuple_GET_ITEM(made.ptr(), info.base));
  if (base && !info.is_view)
    return base;
  arrjit_array *array = arrjit_results_array(results, index);
  if (returnsDeviceArrays)
    return makeDeviceArray(array);
  // A scalar is a copy, which does not keep the memory alive.
  return scalarIfWanted(base && PyArray_Check(base.ptr())
                            ? makeNumPyView(value.as.array, std::move(base))
                            : makeNumPyArray(array),
                        info);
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
  releaseGIL();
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
  if (hasConverted || !observed.empty())
    options.before_store = [](void *self, size_t index) {
      static_cast<Call *>(self)->noteStore(index);
    };
  if (hasRecords)
    shareRecords();

  for (const Observed &array : observed)
    array.observer.attr("before_use")();
  arrjit_results *results = nullptr;
  arrjit_error *error = nullptr;
  arrjit_status status =
      arrjit_call(entry->function, arguments.data(), arguments.size(), &options,
                  &results, &error);
  restoreGIL();
  OwnedResults owned(results);
  Owned<arrjit_error, arrjit_error_free> failure(error);
  // A call that fails may have launched kernels first.
  for (const Observed &array : observed)
    if (array.isStored)
      array.observer.attr("after_store")();
  for (PyObject *array : storedInto)
    hooks.noteStore(nb::handle(array));
  if (interruption)
    throw std::move(*interruption);
  if (status != ARRJIT_OK)
    raiseError(failure.release());
  return gather(results, [&](size_t i, nb::handle made) {
    return makeResult(results, i, made);
  });
}

nb::object Call::infer() {
  openDevice();
  supervise();
  arrjit_results *results = nullptr;
  stoppably(arrjit_infer, entry->function, arguments.data(), arguments.size(),
            &options, &results);
  OwnedResults owned(results);
  return gather(results, [&](size_t i, nb::handle) -> nb::object {
    const arrjit_value &value = *arrjit_results_value(results, i);
    if (value.kind != ARRJIT_VALUE_ARRAY)
      return makePythonScalar(value);
    nb::list type;
    type.append(makeTuple(value.as.array.shape, value.as.array.rank));
    type.append(toNumPy(value.as.array.dtype));
    return type;
  });
}

nb::tuple Call::explain() {
  openDevice();
  supervise();
  arrjit_explanation *explanation = nullptr;
  stoppably(arrjit_explain, entry->function, arguments.data(), arguments.size(),
            &options, &explanation);
  Owned<arrjit_explanation, arrjit_explanation_free> owned(explanation);
  return nb::make_tuple(owned->text, owned->kernels, owned->temporaries,
                        owned->bytes_moved);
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
  arrjit_bytes *output = nullptr;
  stoppably(arrjit_emit, entry->function, kind, &emitOptions, &output);
  Owned<arrjit_bytes, arrjit_bytes_free> owned(output);
  return nb::bytes(owned->data, owned->size);
}

} // namespace arrjit::python
