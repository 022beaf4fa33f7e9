// Cached conversions between NumPy's dtypes and the library's.

#include "Binding.h"

#include <unordered_map>

namespace arrjit::python {
namespace {

/// A program that makes a dtype for every array must not fill memory with them.
constexpr size_t maxCachedDescriptors = 1024;

PyArray_Descr *asDescr(nb::handle object) {
  return reinterpret_cast<PyArray_Descr *>(object.ptr());
}

struct Pairing {
  Pairing(nb::object numPy, const arrjit_dtype *dtype)
      : descr(std::move(numPy)),
        names(nb::borrow(PyDataType_NAMES(asDescr(descr)))), dtype(dtype) {}

  /// NumPy lets a record's fields be renamed in place.
  bool isCurrent() const {
    return names.ptr() == PyDataType_NAMES(asDescr(descr));
  }

  nb::object descr;
  nb::object names;
  const arrjit_dtype *dtype;
};

// The GIL guards these. They are never destroyed, since that would happen after
// the interpreter has gone.
using Cache = std::unordered_map<const void *, Pairing>;
Cache &byDescr = *new Cache;
Cache &byDType = *new Cache;

const Pairing *lookUp(const Cache &cache, const void *key) {
  auto found = cache.find(key);
  return found != cache.end() && found->second.isCurrent() ? &found->second
                                                           : nullptr;
}

nb::object makeRecord(const arrjit_dtype *dtype) {
  nb::list names, formats, offsets, titles;
  for (size_t i = 0; const auto *field = arrjit_dtype_field(dtype, i); ++i) {
    nb::object format = toNumPy(field->dtype);
    if (field->rank)
      format = nb::make_tuple(format, makeTuple(field->shape, field->rank));
    names.append(field->name);
    formats.append(format);
    offsets.append(field->offset);
    titles.append(*field->title ? nb::object(nb::str(field->title))
                                : nb::none());
  }
  nb::dict layout;
  layout["names"] = names;
  layout["formats"] = formats;
  layout["offsets"] = offsets;
  layout["titles"] = titles;
  layout["itemsize"] = arrjit_dtype_size(dtype);
  return nb::module_::import_("numpy").attr("dtype")(layout);
}

const arrjit_dtype *parse(PyArray_Descr *descr) {
  nb::object text = hooks.dtypeText(nb::handle(&descr->ob_base));
  const arrjit_dtype *dtype = nullptr;
  checked(arrjit_dtype_parse, nb::cast<const char *>(text), &dtype);
  return dtype;
}

} // namespace

const arrjit_dtype *fromNumPy(PyArray_Descr *descr) {
  static const arrjit_dtype *numbers[NPY_NTYPES_LEGACY];
  if (PyTypeNum_ISNUMBER(descr->type_num) && PyArray_ISNBO(descr->byteorder)) {
    const arrjit_dtype *&known = numbers[descr->type_num];
    return known ? known : known = parse(descr);
  }

  if (const Pairing *known = lookUp(byDescr, descr))
    return known->dtype;
  const arrjit_dtype *dtype = parse(descr);
  if (byDescr.size() >= maxCachedDescriptors)
    Cache().swap(byDescr);
  byDescr.insert_or_assign(descr, Pairing(nb::borrow(&descr->ob_base), dtype));
  return dtype;
}

nb::object toNumPy(const arrjit_dtype *dtype) {
  if (const Pairing *known = lookUp(byDType, dtype))
    return known->descr;
  arrjit_scalar_type scalar = ARRJIT_BOOL;
  nb::object descr =
      arrjit_dtype_lanes(dtype, &scalar) == 1
          ? hooks.scalarDType(arrjit_dtype_name(arrjit_dtype_of(scalar)),
                              arrjit_dtype_is_swapped(dtype) != 0)
          : makeRecord(dtype);
  byDType.insert_or_assign(dtype, Pairing(descr, dtype));
  return descr;
}

} // namespace arrjit::python
