// The library's arrays as Python objects, and NumPy's as views.

#include "Binding.h"

#include <nanobind/stl/vector.h>

using namespace nanobind::literals;

namespace arrjit::python {

static_assert(std::is_same_v<npy_intp, int64_t>,
              "NumPy's shapes and strides are passed on without a copy");

arrjit_view viewOfNumPy(nb::handle object) {
  auto *array = reinterpret_cast<PyArrayObject *>(object.ptr());
  arrjit_view view = {};
  view.data = PyArray_DATA(array);
  view.dtype = fromNumPy(PyArray_DESCR(array));
  view.rank = PyArray_NDIM(array);
  view.flags = PyArray_ISWRITEABLE(array) ? 0 : ARRJIT_VIEW_READ_ONLY;
  view.shape = PyArray_DIMS(array);
  view.strides = PyArray_STRIDES(array);
  return view;
}

nb::object makeNumPyView(const arrjit_view &view, nb::object base) {
  auto *descr =
      reinterpret_cast<PyArray_Descr *>(toNumPy(view.dtype).release().ptr());
  int flags = view.flags & ARRJIT_VIEW_READ_ONLY ? 0 : NPY_ARRAY_WRITEABLE;
  nb::object result = stealOrThrow(PyArray_NewFromDescr(
      &PyArray_Type, descr, view.rank, view.shape, view.strides,
      static_cast<char *>(view.data) + view.offset, flags, nullptr));
  if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject *>(result.ptr()),
                            base.release().ptr()) < 0)
    throw nb::python_error();
  return result;
}

nb::object makeNumPyArray(arrjit_array *array) {
  nb::object owner =
      stealOrThrow(PyCapsule_New(array, nullptr, [](PyObject *capsule) {
        arrjit_array_release(static_cast<arrjit_array *>(
            PyCapsule_GetPointer(capsule, nullptr)));
      }));
  arrjit_array_retain(array);
  return makeNumPyView(*arrjit_array_view(array), std::move(owner));
}

nb::object makeDeviceArray(arrjit_array *array) {
  nb::object result = nb::inst_alloc(hooks.arrayType);
  arrjit_array_retain(array);
  new (nb::inst_ptr<Array>(result)) Array{OwnedArray(array), {}};
  nb::inst_mark_ready(result);
  return result;
}

nb::tuple makeTuple(const int64_t *items, int32_t count) {
  nb::list list;
  for (int32_t i = 0; i < count; ++i)
    list.append(items[i]);
  return nb::tuple(list);
}

void releaseOwner(void *owner) {
  if (!nb::is_alive())
    return;
  nb::gil_scoped_acquire acquire;
  Py_DECREF(static_cast<PyObject *>(owner));
}

namespace {

nb::object copyArray(nb::handle source, const Device &device,
                     nb::handle stream) {
  arrjit_view view = PyArray_Check(source.ptr())
                         ? viewOfNumPy(source)
                         : nb::cast<const Array &>(source).view();
  if (!PyArray_Check(source.ptr()))
    if (nb::handle observer = nb::cast<const Array &>(source).observer)
      observer.attr("before_use")();
  arrjit_array *copy = nullptr;
  checkedWithoutGIL(arrjit_array_copy, &view, device.handle.get(),
                    Stream(stream).handle, &copy);
  return makeDeviceArray(OwnedArray(copy).get());
}

nb::object wrapMemory(const Device &device, uintptr_t handle, int64_t offset,
                      nb::handle dtype, const std::vector<int64_t> &shape,
                      const std::vector<int64_t> &strides, bool readOnly,
                      nb::handle stream, nb::handle owner) {
  if (!PyArray_DescrCheck(dtype.ptr()))
    throw nb::type_error("expected a dtype");
  if (!strides.empty() && strides.size() != shape.size())
    raiseError(ARRJIT_ERROR_VALUE, "shape and strides differ in length");
  arrjit_view view = {};
  view.data = toPointer(handle);
  view.offset = offset;
  view.dtype = fromNumPy(reinterpret_cast<PyArray_Descr *>(dtype.ptr()));
  view.rank = static_cast<int32_t>(shape.size());
  view.flags = readOnly ? ARRJIT_VIEW_READ_ONLY : 0;
  view.shape = shape.data();
  view.strides = strides.empty() ? nullptr : strides.data();
  view.device = device.handle.get();
  Stream named(stream);
  view.stream = named.handle;

  arrjit_array *array = nullptr;
  checked(arrjit_array_wrap, &view, releaseOwner, owner.ptr(), &array);
  owner.inc_ref();
  return makeDeviceArray(OwnedArray(array).get());
}

} // namespace

void bindArrays(nb::module_ &module) {
  nb::class_<Array>(module, "Array")
      .def_prop_ro("dtype",
                   [](const Array &self) { return toNumPy(self.view().dtype); })
      .def_prop_ro("shape",
                   [](const Array &self) {
                     return makeTuple(self.view().shape, self.view().rank);
                   })
      .def_prop_ro(
          "strides",
          [](const Array &self) {
            return makeTuple(self.view().strides, self.view().rank);
          },
          "In bytes.")
      .def_prop_ro(
          "device",
          [](const Array &self) { return retainDevice(self.view().device); })
      .def_prop_ro(
          "handle",
          [](const Array &self) {
            return reinterpret_cast<uintptr_t>(self.view().data);
          },
          "The address of its CUdeviceptr, cl_mem or host memory.")
      .def_prop_ro(
          "offset", [](const Array &self) { return self.view().offset; },
          "The bytes from `handle` to the first element.")
      .def_prop_ro(
          "stream",
          [](const Array &self) {
            return reinterpret_cast<uintptr_t>(self.view().stream);
          },
          "The CUstream or cl_command_queue that orders work on it, or 0.")
      .def("_expose",
           [](const Array &self) { arrjit_array_expose(self.handle.get()); })
      .def_prop_rw(
          "_observer",
          [](const Array &self) {
            return self.observer ? self.observer : nb::none();
          },
          [](Array &self, nb::handle observer) {
            self.observer = nb::borrow(observer);
          })
      .def_prop_ro("read_only", [](const Array &self) {
        return (self.view().flags & ARRJIT_VIEW_READ_ONLY) != 0;
      });

  module.def("copy_array", copyArray, "source"_a, "device"_a,
             "stream"_a.none());
  module.def("wrap_memory", wrapMemory, "device"_a, "handle"_a, "offset"_a,
             "dtype"_a, "shape"_a, "strides"_a, "read_only"_a,
             "stream"_a.none(), "owner"_a.none());
  module.def("share_with_numpy", [](const Array &array) {
    if (arrjit_device_describe(array.view().device)->driver !=
        ARRJIT_DRIVER_CPU)
      raiseError(ARRJIT_ERROR_VALUE, "the array is not in host memory");
    return makeNumPyArray(array.handle.get());
  });
}

} // namespace arrjit::python
