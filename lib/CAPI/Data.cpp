// Element types, devices, arrays and results: all that needs no compiler.

#include "Boundary.h"

#include "arrjit/Runtime/Call.h"

using namespace arrjit;
using namespace arrjit::capi;
using namespace arrjit::runtime;

namespace {

Array *arrayOf(arrjit_array *handle) { return static_cast<Array *>(handle); }

arrjit_array *withOwner(Ref<Array> array, void (*release)(void *),
                        void *owner) {
  array->releaseOwner = release;
  array->owner = owner;
  return array.leak();
}

} // namespace

const arrjit_dtype *arrjit_dtype_of(arrjit_scalar_type type) {
  if (static_cast<unsigned>(type) > ARRJIT_COMPLEX128)
    return nullptr;
  return intern(static_cast<ScalarKind>(type));
}

arrjit_status arrjit_dtype_parse(const char *text, const arrjit_dtype **dtype,
                                 arrjit_error **error) {
  return guarded(error, [&] {
    *required(dtype, "dtype") = intern(DType::parse(required(text, "text")));
  });
}

const char *arrjit_dtype_text(const arrjit_dtype *dtype) {
  return dtype ? dtype->text.c_str() : "";
}

const char *arrjit_dtype_name(const arrjit_dtype *dtype) {
  return dtype ? dtype->name.c_str() : "";
}

int64_t arrjit_dtype_size(const arrjit_dtype *dtype) {
  return dtype ? dtype->size : 0;
}

int arrjit_dtype_lanes(const arrjit_dtype *dtype, arrjit_scalar_type *lane) {
  if (!dtype)
    return 0;
  std::optional<VectorShape> shape = dtype->type.vectorShape();
  if (!dtype->type.isRecord())
    shape = {dtype->type.scalar(), 1};
  if (shape && lane)
    *lane = static_cast<arrjit_scalar_type>(shape->lane);
  return shape ? static_cast<int>(shape->lanes) : 0;
}

int arrjit_dtype_is_swapped(const arrjit_dtype *dtype) {
  return dtype && dtype->type.isSwapped();
}

const arrjit_field *arrjit_dtype_field(const arrjit_dtype *dtype,
                                       size_t index) {
  return dtype && index < dtype->fields.size() ? &dtype->fields[index]
                                               : nullptr;
}

const arrjit_device_info *arrjit_device_list(size_t index) {
  const DeviceInfo *info = nullptr;
  guarded(nullptr, [&] { info = listDevice(index); });
  return info ? &info->exported : nullptr;
}

arrjit_status arrjit_device_open(const char *target, arrjit_device **device,
                                 arrjit_error **error) {
  return guarded(error, [&] {
    required(device, "device");
    *device = Ref<Device>(openDevice(required(target, "target"))).leak();
  });
}

arrjit_status arrjit_device_adopt(arrjit_driver driver, void *context,
                                  void *native, arrjit_device **device,
                                  arrjit_error **error) {
  return guarded(error, [&] {
    required(device, "device");
    if (driver != ARRJIT_DRIVER_CUDA && driver != ARRJIT_DRIVER_OPENCL)
      throw Error(ErrorKind::Value, "only CUDA and OpenCL have contexts");
    *device = adoptDevice(static_cast<Driver>(driver),
                          required(context, "context"), native)
                  .leak();
  });
}

arrjit_status arrjit_device_of_cuda_pointer(const void *pointer,
                                            arrjit_device **device,
                                            arrjit_error **error) {
  return guarded(error, [&] {
    required(device, "device");
    *device = deviceOfCUDAPointer(pointer).leak();
  });
}

void arrjit_device_retain(arrjit_device *device) {
  if (device)
    deviceOf(device).retain();
}

void arrjit_device_release(arrjit_device *device) {
  if (device)
    deviceOf(device).release();
}

const arrjit_device_info *arrjit_device_describe(const arrjit_device *device) {
  return &deviceOf(const_cast<arrjit_device *>(device)).info.exported;
}

void *arrjit_device_context(const arrjit_device *device) {
  return deviceOf(const_cast<arrjit_device *>(device)).context;
}

arrjit_status arrjit_device_synchronize(arrjit_device *device, void *stream,
                                        arrjit_error **error) {
  return guarded(error, [&] {
    Device &self = deviceOf(device);
    self.synchronize(self.resolve(stream));
  });
}

arrjit_status arrjit_device_order_streams(arrjit_device *device, void *producer,
                                          void *consumer,
                                          arrjit_error **error) {
  return guarded(error, [&] {
    Device &self = deviceOf(device);
    producer = self.resolve(producer);
    consumer = self.resolve(consumer);
    if (producer != consumer)
      self.order(producer, consumer);
  });
}

arrjit_status arrjit_stream_share_create(void *stream, void (*release)(void *),
                                         void *owner,
                                         arrjit_stream_share **share,
                                         arrjit_error **error) {
  return guarded(error, [&] {
    required(share, "share");
    *share =
        SharedStream::create(required(stream, "stream"), release, owner).leak();
  });
}

void arrjit_stream_share_release(arrjit_stream_share *share) {
  if (share)
    static_cast<SharedStream *>(share)->release();
}

int64_t arrjit_pool_bytes(arrjit_device *device) {
  return deviceOf(device).pool.held();
}

int64_t arrjit_pool_limit(arrjit_device *device) {
  return deviceOf(device).pool.limit();
}

void arrjit_pool_set_limit(arrjit_device *device, int64_t bytes) {
  deviceOf(device).pool.setLimit(bytes);
}

void arrjit_pool_empty(arrjit_device *device) { deviceOf(device).pool.empty(); }

int arrjit_get_num_threads() { return static_cast<int>(threadCount()); }

void arrjit_set_num_threads(int count) { setThreadCount(std::max(count, 0)); }

const arrjit_view *arrjit_array_view(const arrjit_array *array) {
  return array ? &static_cast<const Array *>(array)->view : nullptr;
}

void arrjit_array_retain(arrjit_array *array) {
  if (array)
    arrayOf(array)->retain();
}

void arrjit_array_release(arrjit_array *array) {
  if (array)
    arrayOf(array)->release();
}

void arrjit_array_expose(arrjit_array *array) {
  if (array)
    arrayOf(array)->expose();
}

arrjit_status arrjit_array_copy(const arrjit_view *source,
                                arrjit_device *device, void *stream,
                                arrjit_array **array, arrjit_error **error) {
  return guarded(error, [&] {
    required(array, "array");
    *array =
        copyArray(*required(source, "source"), deviceOf(device), stream).leak();
  });
}

arrjit_status arrjit_array_wrap(const arrjit_view *view,
                                void (*release)(void *), void *owner,
                                arrjit_array **array, arrjit_error **error) {
  return guarded(error, [&] {
    required(array, "array");
    *array = withOwner(wrapArray(*required(view, "view")), release, owner);
  });
}

arrjit_status arrjit_array_share(arrjit_array *base, const arrjit_view *view,
                                 arrjit_array **array, arrjit_error **error) {
  return guarded(error, [&] {
    required(array, "array");
    Array &whole = *arrayOf(required(base, "base"));
    Ref<Array> part = wrapArray(*required(view, "view"));
    part->base = whole.base ? whole.base : Ref<Array>(whole);
    *array = part.leak();
  });
}

arrjit_status arrjit_array_from_dlpack(const void *tensor, uint32_t flags,
                                       void *stream, void (*release)(void *),
                                       void *owner, arrjit_array **array,
                                       arrjit_error **error) {
  return guarded(error, [&] {
    required(array, "array");
    *array = withOwner(importDLPack(required(tensor, "tensor"), flags, stream),
                       release, owner);
  });
}

arrjit_status arrjit_array_to_dlpack(arrjit_array *array, void *stream,
                                     void *tensor, arrjit_error **error) {
  return guarded(error, [&] {
    exportDLPack(*arrayOf(required(array, "array")), stream,
                 required(tensor, "tensor"));
  });
}

size_t arrjit_results_count(const arrjit_results *results) {
  return results ? results->items.size() : 0;
}

int arrjit_results_is_tuple(const arrjit_results *results) {
  return results && results->isTuple;
}

const arrjit_value *arrjit_results_value(const arrjit_results *results,
                                         size_t index) {
  return index < arrjit_results_count(results) ? &results->items[index].value
                                               : nullptr;
}

arrjit_array *arrjit_results_array(const arrjit_results *results,
                                   size_t index) {
  return index < arrjit_results_count(results)
             ? results->items[index].array.get()
             : nullptr;
}

const arrjit_result_info *arrjit_results_info(const arrjit_results *results,
                                              size_t index) {
  return index < arrjit_results_count(results) ? &results->items[index].info
                                               : nullptr;
}

void *arrjit_results_object(const arrjit_results *results) {
  return results ? results->object : nullptr;
}

void arrjit_results_free(arrjit_results *results) { delete results; }
