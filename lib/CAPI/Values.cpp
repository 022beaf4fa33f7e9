// Building and reading views and values through functions alone.

#include "Boundary.h"

#include <deque>
#include <vector>

using namespace arrjit;
using namespace arrjit::capi;

namespace {

/// A copy that has its own shape and strides.
struct OwnedView : arrjit_view {
  explicit OwnedView(const arrjit_view &view) : arrjit_view(view) {
    required(dtype, "dtype");
    if (rank < 0 || rank > ARRJIT_MAX_RANK)
      throw Error(ErrorKind::Value, "a view's rank must be from 0 to " +
                                        std::to_string(ARRJIT_MAX_RANK) +
                                        ", not " + std::to_string(rank));
    if (rank > 0)
      std::copy_n(required(shape, "shape"), rank, ownShape);
    shape = ownShape;
    if (strides) {
      std::copy_n(strides, rank, ownStrides);
      strides = ownStrides;
    }
  }
  OwnedView(const OwnedView &) = delete;

  int64_t ownShape[ARRJIT_MAX_RANK];
  int64_t ownStrides[ARRJIT_MAX_RANK];
};

bool hasAxis(const arrjit_view *view, int32_t axis) {
  return view && axis >= 0 && axis < view->rank;
}

} // namespace

struct arrjit_values {
  std::vector<arrjit_value> items;
  /// What those point to, which stays where it is as these grow.
  std::deque<OwnedView> views;
  std::deque<std::string> bytes;
};

/// Appends a value of `kind`, whose union `fill` sets.
template <typename Fill>
static arrjit_status add(arrjit_values *values, arrjit_value_kind kind,
                         arrjit_error **error, Fill fill) {
  return guarded(error, [&] {
    required(values, "values");
    arrjit_value value{kind};
    fill(value.as);
    values->items.push_back(value);
  });
}

arrjit_status arrjit_view_create(void *data, const arrjit_dtype *dtype,
                                 int32_t rank, const int64_t *shape,
                                 const int64_t *strides, uint32_t flags,
                                 arrjit_view **view, arrjit_error **error) {
  return guarded(error, [&] {
    required(view, "view");
    *view = new OwnedView({data, 0, dtype, rank, flags, shape, strides});
  });
}

void arrjit_view_set_device(arrjit_view *view, arrjit_device *device,
                            int64_t offset, void *stream) {
  if (!view)
    return;
  view->device = device;
  view->offset = offset;
  view->stream = stream;
}

void arrjit_view_free(arrjit_view *view) {
  delete static_cast<OwnedView *>(view);
}

void *arrjit_view_host_data(const arrjit_view *view) {
  if (!view || !view->data ||
      arrjit_device_describe(view->device)->driver != ARRJIT_DRIVER_CPU)
    return nullptr;
  return static_cast<char *>(view->data) + view->offset;
}

const arrjit_dtype *arrjit_view_dtype(const arrjit_view *view) {
  return view ? view->dtype : nullptr;
}

int32_t arrjit_view_rank(const arrjit_view *view) {
  return view ? view->rank : 0;
}

int64_t arrjit_view_extent(const arrjit_view *view, int32_t axis) {
  return hasAxis(view, axis) ? view->shape[axis] : 0;
}

int64_t arrjit_view_stride(const arrjit_view *view, int32_t axis) {
  if (!hasAxis(view, axis))
    return 0;
  if (view->strides)
    return view->strides[axis];
  // Unsigned, since nothing has checked that the shape fits in memory.
  uint64_t stride = arrjit_dtype_size(view->dtype);
  while (++axis < view->rank)
    stride *= view->shape[axis];
  return static_cast<int64_t>(stride);
}

arrjit_status arrjit_values_create(arrjit_values **values,
                                   arrjit_error **error) {
  return guarded(error, [&] {
    required(values, "values");
    *values = new arrjit_values;
  });
}

void arrjit_values_free(arrjit_values *values) { delete values; }

const arrjit_value *arrjit_values_data(const arrjit_values *values) {
  return values ? values->items.data() : nullptr;
}

size_t arrjit_values_count(const arrjit_values *values) {
  return values ? values->items.size() : 0;
}

arrjit_status arrjit_values_add_absent(arrjit_values *values,
                                       arrjit_error **error) {
  return add(values, ARRJIT_VALUE_ABSENT, error, [](auto &) {});
}

arrjit_status arrjit_values_add_array(arrjit_values *values,
                                      const arrjit_view *view,
                                      arrjit_error **error) {
  return add(values, ARRJIT_VALUE_ARRAY, error, [&](auto &as) {
    const arrjit_view &copy =
        values->views.emplace_back(*required(view, "view"));
    as.array = copy;
  });
}

arrjit_status arrjit_values_add_scalar(arrjit_values *values,
                                       const arrjit_dtype *dtype,
                                       const void *data, arrjit_error **error) {
  return add(values, ARRJIT_VALUE_SCALAR, error, [&](auto &as) {
    const std::string &copy = values->bytes.emplace_back(
        static_cast<const char *>(required(data, "data")),
        arrjit_dtype_size(required(dtype, "dtype")));
    as.scalar = {dtype, copy.data()};
  });
}

arrjit_status arrjit_values_add_bool(arrjit_values *values, int truth,
                                     arrjit_error **error) {
  return add(values, ARRJIT_VALUE_BOOL, error,
             [&](auto &as) { as.integer = truth != 0; });
}

arrjit_status arrjit_values_add_int(arrjit_values *values, int64_t integer,
                                    arrjit_error **error) {
  return add(values, ARRJIT_VALUE_INT, error,
             [&](auto &as) { as.integer = integer; });
}

arrjit_status arrjit_values_add_float(arrjit_values *values, double real,
                                      arrjit_error **error) {
  return add(values, ARRJIT_VALUE_FLOAT, error,
             [&](auto &as) { as.real = real; });
}

arrjit_status arrjit_values_add_complex(arrjit_values *values, double real,
                                        double imaginary,
                                        arrjit_error **error) {
  return add(values, ARRJIT_VALUE_COMPLEX, error, [&](auto &as) {
    as.parts[0] = real;
    as.parts[1] = imaginary;
  });
}

arrjit_status arrjit_values_add_static(arrjit_values *values,
                                       const char *literal,
                                       arrjit_error **error) {
  return add(values, ARRJIT_VALUE_STATIC, error, [&](auto &as) {
    as.literal =
        values->bytes.emplace_back(required(literal, "literal")).c_str();
  });
}

arrjit_value_kind arrjit_value_kind_of(const arrjit_value *value) {
  return value ? value->kind : ARRJIT_VALUE_ABSENT;
}

const arrjit_view *arrjit_value_view(const arrjit_value *value) {
  return arrjit_value_kind_of(value) == ARRJIT_VALUE_ARRAY ? &value->as.array
                                                           : nullptr;
}

int64_t arrjit_value_integer(const arrjit_value *value) {
  arrjit_value_kind kind = arrjit_value_kind_of(value);
  return kind == ARRJIT_VALUE_BOOL || kind == ARRJIT_VALUE_INT
             ? value->as.integer
             : 0;
}

double arrjit_value_real(const arrjit_value *value) {
  arrjit_value_kind kind = arrjit_value_kind_of(value);
  if (kind == ARRJIT_VALUE_FLOAT)
    return value->as.real;
  return kind == ARRJIT_VALUE_COMPLEX ? value->as.parts[0] : 0;
}

double arrjit_value_imaginary(const arrjit_value *value) {
  return arrjit_value_kind_of(value) == ARRJIT_VALUE_COMPLEX
             ? value->as.parts[1]
             : 0;
}
