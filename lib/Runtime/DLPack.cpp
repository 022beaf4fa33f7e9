// Arrays to and from DLPack's DLTensor.

#include "arrjit/Runtime/Array.h"

#include <algorithm>

namespace arrjit::runtime {
namespace {

// The layout has not changed since DLPack 0.1. Its header is not used because
// the version that distributions ship predates bool.
enum class Place : int32_t {
  CPU = 1,
  CUDA,
  CUDAHost,
  OpenCL,
  CUDAManaged = 13
};
enum class TypeCode : uint8_t { Int, UInt, Float, BFloat = 4, Complex, Bool };

struct Tensor {
  void *data;
  Place place;
  int32_t ordinal;
  int32_t rank;
  TypeCode code;
  uint8_t bits;
  uint16_t lanes;
  const int64_t *shape;
  const int64_t *strides; ///< In elements.
  uint64_t offset;
};

TypeCode codeOf(ScalarKind kind) {
  if (kind == ScalarKind::Bool)
    return TypeCode::Bool;
  if (kind <= ScalarKind::UInt64)
    return kind <= ScalarKind::Int64 ? TypeCode::Int : TypeCode::UInt;
  if (kind == ScalarKind::BFloat16)
    return TypeCode::BFloat;
  return kind <= ScalarKind::Float64 ? TypeCode::Float : TypeCode::Complex;
}

DType typeOf(const Tensor &tensor) {
  for (int number = 0; number <= ARRJIT_COMPLEX128; ++number) {
    auto kind = static_cast<ScalarKind>(number);
    if (codeOf(kind) != tensor.code || 8 * scalarSize(kind) != tensor.bits)
      continue;
    if (tensor.lanes == 1)
      return kind;
    // DLPack's three lanes have no padding.
    DType vector = DType::vector(kind, tensor.lanes);
    auto lanes = vector.fields().first(tensor.lanes);
    return DType::record({lanes.begin(), lanes.end()},
                         int64_t{tensor.lanes} * scalarSize(kind));
  }
  throw Error(ErrorKind::Type,
              "DLPack's type code " +
                  std::to_string(static_cast<int>(tensor.code)) + " with " +
                  std::to_string(tensor.bits) + " bits is not supported");
}

Ref<Device> deviceFor(const Tensor &tensor) {
  switch (tensor.place) {
  case Place::CPU:
  case Place::CUDAHost:
    return Ref<Device>(cpuDevice());
  case Place::CUDA:
  case Place::CUDAManaged:
    if (tensor.data)
      return deviceOfCUDAPointer(tensor.data);
    return Ref<Device>(openDevice("cuda:" + std::to_string(tensor.ordinal)));
  case Place::OpenCL:
    // DLPack does not say how OpenCL's devices are numbered.
    if (tensor.data)
      return deviceOfOpenCLBuffer(tensor.data);
    return Ref<Device>(openDevice("opencl"));
  }
  throw Error(ErrorKind::Value,
              "DLPack's device type " +
                  std::to_string(static_cast<int>(tensor.place)) +
                  " is not supported");
}

} // namespace

Ref<Array> importDLPack(const void *given, uint32_t flags, Stream stream) {
  const auto &tensor = *static_cast<const Tensor *>(given);
  Ref<Device> device = deviceFor(tensor);
  const arrjit_dtype *dtype = intern(typeOf(tensor));
  int64_t strides[ARRJIT_MAX_RANK];
  int known = tensor.strides ? std::min(tensor.rank, ARRJIT_MAX_RANK) : 0;
  for (int axis = 0; axis < known; ++axis)
    if (__builtin_mul_overflow(tensor.strides[axis], dtype->size,
                               &strides[axis]))
      throw Error(ErrorKind::Value, "a stride overflows 64 bits");
  return wrapArray({.data = tensor.data,
                    .offset = static_cast<int64_t>(tensor.offset),
                    .dtype = dtype,
                    .rank = tensor.rank,
                    .flags = flags,
                    .shape = tensor.shape,
                    .strides = tensor.strides ? strides : nullptr,
                    .device = device.get(),
                    .stream = stream});
}

void exportDLPack(Array &array, Stream consumer, void *tensor) {
  const arrjit_view &view = array.view;
  const DType &type = view.dtype->type;
  std::optional<VectorShape> vector = type.vectorShape();
  const DType &lane = vector ? type.fields().front().type : type;
  auto lanes = static_cast<uint16_t>(vector ? vector->lanes : 1);
  if (lane.isRecord() || lane.isSwapped() || lanes * lane.size() != type.size())
    throw Error(ErrorKind::Type,
                "DLPack cannot describe the dtype " + view.dtype->text);
  Device &device = deviceOf(view.device);
  constexpr Place places[] = {Place::CPU, Place::CUDA, Place::OpenCL};
  // Only OpenCL needs the offset, and many consumers ignore it.
  Pointer first{view.data, view.offset};
  if (device.driver() != Driver::OpenCL)
    first = {first.bytes()};
  Tensor exported{first.handle,
                  places[static_cast<size_t>(device.driver())],
                  std::max(device.info.ordinal, 0),
                  view.rank,
                  codeOf(lane.scalar()),
                  static_cast<uint8_t>(8 * lane.size()),
                  lanes,
                  view.shape,
                  array.stridesInElements(),
                  static_cast<uint64_t>(first.offset)};
  if (device.isGPU() && view.stream) {
    consumer = consumer ? device.resolve(consumer) : nullptr;
    if (consumer && consumer != view.stream)
      device.order(view.stream, consumer);
  }
  // Even a consumer on the array's own stream may go on to use others.
  array.expose();
  *static_cast<Tensor *>(tensor) = exported;
}

} // namespace arrjit::runtime
