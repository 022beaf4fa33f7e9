// What the files of the `arrjit._core` extension share.

#ifndef ARRJIT_PYTHON_BINDING_H
#define ARRJIT_PYTHON_BINDING_H

#include "arrjit/arrjit.h"

#include <nanobind/nanobind.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL arrjitNumPyApi
#ifndef ARRJIT_PYTHON_OWNS_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <memory>
#include <string>

namespace arrjit::python {

namespace nb = nanobind;

template <auto Free> struct Freer {
  template <typename T> void operator()(T *object) const { Free(object); }
};
template <typename T, auto Free> using Owned = std::unique_ptr<T, Freer<Free>>;
using OwnedArray = Owned<arrjit_array, arrjit_array_release>;

/// The package's Python code, for whatever is not on a warm call's path.
struct Hooks {
  nb::handle makeError;
  nb::handle dtypeText;
  nb::handle scalarDType;
  nb::handle staticLiteral;
  nb::handle openDevice;
  nb::handle describeStream;
  nb::handle arrayType;
  nb::handle noteStore;
  nb::handle apply;
  nb::handle resultType;
  nb::handle relink;
};
extern Hooks hooks;

/// Takes a new reference from Python's C API, where null means an exception.
inline nb::object stealOrThrow(PyObject *object) {
  if (!object)
    throw nb::python_error();
  return nb::steal(object);
}

inline void *toPointer(uintptr_t address) {
  return reinterpret_cast<void *>(address);
}

[[noreturn]] void raiseError(arrjit_status status, const std::string &message);
/// Frees `error`.
[[noreturn]] void raiseError(arrjit_error *error);

/// Calls a function of the C API, supplying its last argument.
template <typename Function, typename... Arguments>
void checked(Function function, Arguments... arguments) {
  arrjit_error *error = nullptr;
  if (function(arguments..., &error) != ARRJIT_OK)
    raiseError(error);
}

/// The same, for a function that may take long.
template <typename Function, typename... Arguments>
void checkedWithoutGIL(Function function, Arguments... arguments) {
  checked([&](arrjit_error **error) {
    nb::gil_scoped_release release;
    return function(arguments..., error);
  });
}

// DTypes.cpp

const arrjit_dtype *fromNumPy(PyArray_Descr *descr);
nb::object toNumPy(const arrjit_dtype *dtype);

// Devices.cpp

struct DeviceInfo {
  const arrjit_device_info *info;
};

struct Device : DeviceInfo {
  /// Takes over one reference.
  explicit Device(arrjit_device *device)
      : DeviceInfo{arrjit_device_describe(device)}, handle(device) {}

  Owned<arrjit_device, arrjit_device_release> handle;
};

/// A new reference to `device`, where null is the CPU.
Device retainDevice(arrjit_device *device);

/// While one exists, arrays that are made on the stream keep its owner alive.
struct Stream {
  Stream() = default;
  /// Takes None, or whatever the `describeStream` hook does.
  explicit Stream(nb::handle object);

  void *handle = nullptr;
  Owned<arrjit_stream_share, arrjit_stream_share_release> share;
};

void bindDevices(nb::module_ &module);

// Arrays.cpp

/// The base of DeviceArray.
struct Array {
  const arrjit_view &view() const { return *arrjit_array_view(handle.get()); }

  OwnedArray handle;
  /// Null, or what is told of work on the elements, through its methods
  /// `before_use` and `after_store`.
  nb::object observer;
};

/// Drops a reference to a Python object, on any thread.
void releaseOwner(void *owner);

/// Valid while the array lives and is not reshaped.
arrjit_view viewOfNumPy(nb::handle array);
/// These three share the elements, which `base` or `array` owns.
nb::object makeNumPyView(const arrjit_view &view, nb::object base);
nb::object makeNumPyArray(arrjit_array *array);
nb::object makeDeviceArray(arrjit_array *array);
nb::tuple makeTuple(const int64_t *items, int32_t count);
void bindArrays(nb::module_ &module);

// DLPack.cpp

void bindDLPack(nb::module_ &module);

// Functions.cpp

void bindFunctions(nb::module_ &module);
void bindProfiles(nb::module_ &module);
/// Where a call is to put its profile, for a `_core.Profiler`.
arrjit_profile **profileSlot(nb::handle profiler);

} // namespace arrjit::python

#endif // ARRJIT_PYTHON_BINDING_H
