// The capsules of Python's DLPack protocol. The library converts the tensors.

#include "Binding.h"

#include <nanobind/ndarray.h>

namespace arrjit::python {
namespace {

/// DLManagedTensor.
struct Legacy {
  static constexpr const char *name = "dltensor";
  static constexpr const char *usedName = "used_dltensor";

  /// It cannot say that writing is allowed, so, as in NumPy, it is not.
  static bool isReadOnly() { return true; }

  nb::dlpack::dltensor tensor;
  void *context = nullptr;
  void (*deleter)(Legacy *) = nullptr;
};

/// DLManagedTensorVersioned.
struct Versioned {
  static constexpr const char *name = "dltensor_versioned";
  static constexpr const char *usedName = "used_dltensor_versioned";
  static constexpr uint64_t readOnlyFlag = 1, isCopiedFlag = 2;

  bool isReadOnly() const { return (flags & readOnlyFlag) != 0; }

  uint32_t major = 1;
  uint32_t minor = 0;
  void *context = nullptr;
  void (*deleter)(Versioned *) = nullptr;
  uint64_t flags = 0;
  nb::dlpack::dltensor tensor;
};

template <typename Managed> void callDeleter(void *pointer) {
  auto *managed = static_cast<Managed *>(pointer);
  if (managed->deleter)
    managed->deleter(managed);
}

/// Null if the capsule is of another kind, or has been consumed.
template <typename Managed> Managed *contentsOf(PyObject *capsule) {
  if (!PyCapsule_IsValid(capsule, Managed::name))
    return nullptr;
  return static_cast<Managed *>(PyCapsule_GetPointer(capsule, Managed::name));
}

template <typename Managed>
nb::object consume(nb::handle capsule, Managed *managed, nb::handle stream) {
  uint32_t flags = managed->isReadOnly() ? ARRJIT_VIEW_READ_ONLY : 0;
  arrjit_array *array = nullptr;
  checked(arrjit_array_from_dlpack, &managed->tensor, flags,
          Stream(stream).handle, callDeleter<Managed>, managed, &array);
  PyCapsule_SetName(capsule.ptr(), Managed::usedName);
  return makeDeviceArray(OwnedArray(array).get());
}

nb::object importCapsule(nb::handle capsule, nb::handle stream) {
  if (auto *legacy = contentsOf<Legacy>(capsule.ptr()))
    return consume(capsule, legacy, stream);
  auto *versioned = contentsOf<Versioned>(capsule.ptr());
  if (!versioned || versioned->major != 1)
    raiseError(ARRJIT_ERROR_TYPE,
               "__dlpack__ did not give an unused capsule of DLPack 0 or 1");
  return consume(capsule, versioned, stream);
}

template <typename Managed>
nb::object produce(const Array &array, uintptr_t stream, Managed header) {
  auto managed = std::make_unique<Managed>(header);
  checked(arrjit_array_to_dlpack, array.handle.get(), toPointer(stream),
          &managed->tensor);
  managed->context = array.handle.get();
  managed->deleter = [](Managed *self) {
    arrjit_array_release(static_cast<arrjit_array *>(self->context));
    delete self;
  };
  nb::object capsule = stealOrThrow(
      PyCapsule_New(managed.get(), Managed::name, [](PyObject *self) {
        if (auto *unused = contentsOf<Managed>(self))
          callDeleter<Managed>(unused);
      }));
  arrjit_array_retain(static_cast<arrjit_array *>(managed.release()->context));
  return capsule;
}

nb::object exportCapsule(const Array &array, uintptr_t stream, bool versioned,
                         bool isCopy) {
  if (!versioned)
    return produce(array, stream, Legacy());
  Versioned header;
  if (array.view().flags & ARRJIT_VIEW_READ_ONLY)
    header.flags = Versioned::readOnlyFlag;
  if (isCopy)
    header.flags |= Versioned::isCopiedFlag;
  return produce(array, stream, header);
}

} // namespace

void bindDLPack(nb::module_ &module) {
  module.def("import_dlpack", importCapsule);
  module.def("export_dlpack", exportCapsule);
}

} // namespace arrjit::python
