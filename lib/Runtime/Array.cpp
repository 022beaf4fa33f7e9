#include "arrjit/Runtime/Array.h"

#include <algorithm>
#include <cstring>

namespace arrjit::runtime {
namespace {

[[noreturn]] void badView(const char *why) {
  throw Error(ErrorKind::Value, why);
}

constexpr const char *tooLarge = "its size overflows 64 bits";

void setOrderC(const arrjit_view &view, int64_t *strides) {
  int64_t stride = view.dtype->size;
  for (int axis = view.rank; axis-- > 0;) {
    strides[axis] = stride;
    if (__builtin_mul_overflow(stride, std::max<int64_t>(view.shape[axis], 1),
                               &stride))
      badView(tooLarge);
  }
}

/// Sets `low` and `high`.
void measure(View &view) {
  int64_t low = 0;
  int64_t high = view.dtype->size;
  int64_t count = 1;
  bool overflows = false;
  bool empty = false;
  for (int axis = 0; axis < view.rank; ++axis) {
    int64_t extent = view.shape[axis];
    if (extent < 0)
      badView("it has a negative extent");
    int64_t reach = 0;
    overflows |= __builtin_mul_overflow(count, extent, &count);
    overflows |= __builtin_mul_overflow(extent - 1, view.strides[axis], &reach);
    int64_t &end = reach < 0 ? low : high;
    overflows |= __builtin_add_overflow(end, reach, &end);
    empty |= extent == 0;
  }
  int64_t ignored = 0;
  if (!empty && (overflows || __builtin_sub_overflow(high, low, &ignored) ||
                 __builtin_add_overflow(view.offset, low, &ignored) ||
                 __builtin_add_overflow(view.offset, high, &ignored)))
    badView(tooLarge);
  view.low = empty ? 0 : low;
  view.high = empty ? 0 : high;
}

void copyAxis(const arrjit_view &to, const arrjit_view &from, int axis,
              char *target, const char *source) {
  int64_t size = to.dtype->size;
  if (axis == to.rank) {
    std::memcpy(target, source, size);
    return;
  }
  int64_t extent = to.shape[axis];
  if (axis + 1 == to.rank && to.strides[axis] == size &&
      from.strides[axis] == size) {
    std::memcpy(target, source, extent * size);
    return;
  }
  for (int64_t i = 0; i < extent; ++i)
    copyAxis(to, from, axis + 1, target + (i * to.strides[axis]),
             source + (i * from.strides[axis]));
}

/// A new array with the shape and strides of `layout`, which is dense.
Ref<Array> allocateLike(const View &layout, Device &device,
                        const StreamUse &use) {
  Allocation memory(device, layout.span(), use.timeline);
  arrjit_view view = layout;
  view.data = memory.start().handle;
  view.offset = 0;
  view.flags = 0;
  view.device = device.isGPU() ? &device : nullptr;
  view.stream = use.home;
  auto array = Ref<Array>::adopt(new Array(view));
  array->memory = std::move(memory);
  return array;
}

void download(void *to, const View &source) {
  Device &device = deviceOf(source.device);
  device.download(to, source.lowest(), source.span(),
                  device.resolve(source.stream));
}

/// A copy on the host, in C order, of a view that is not empty.
Ref<Array> gather(const View &source) {
  arrjit_view from = source;
  Allocation downloaded;
  if (source.device) {
    downloaded = Allocation(cpuDevice(), source.span());
    download(downloaded.start().handle, source);
    from.data = downloaded.start().handle;
    from.offset = -source.low;
  }
  int64_t strides[ARRJIT_MAX_RANK];
  setOrderC(source, strides);
  View packed = source;
  packed.strides = strides;
  packed.offset = 0;
  measure(packed);
  Ref<Array> array = allocateLike(packed, cpuDevice(), {});
  copyElements(array->view, from);
  return array;
}

} // namespace

void View::assign(const arrjit_view &given, int64_t *spareStrides) {
  static_cast<arrjit_view &>(*this) = given;
  if (!dtype)
    badView("its dtype is null");
  if (rank < 0 || rank > ARRJIT_MAX_RANK)
    throw Error(ErrorKind::Limit, "its rank of " + std::to_string(rank) +
                                      " is not from 0 to " +
                                      std::to_string(ARRJIT_MAX_RANK));
  if (rank > 0 && !shape)
    badView("its shape is null");
  if (!strides) {
    setOrderC(*this, spareStrides);
    strides = spareStrides;
  }
  measure(*this);
  if (!device || !deviceOf(device).isGPU()) {
    device = nullptr;
    stream = nullptr;
    return;
  }
  if (stream)
    stream = deviceOf(device).resolve(stream);
  if (data && span() > 0) {
    Pointer start = deviceOf(device).resolve(lowest(), span());
    data = start.handle;
    offset = start.offset - low;
  }
}

bool View::isDense() const {
  if (span() == 0)
    return true;
  // Each axis but those of extent 1 must step over all the faster ones.
  int64_t covered = dtype->size;
  auto remaining =
      std::count_if(shape, shape + rank, [](int64_t n) { return n > 1; });
  for (; remaining > 0; --remaining) {
    int axis = 0;
    while (axis < rank && (shape[axis] == 1 || strides[axis] != covered))
      ++axis;
    if (axis == rank)
      return false;
    covered *= shape[axis];
  }
  return true;
}

Overlap overlap(const View &a, const View &b) {
  if (a.span() == 0 || b.span() == 0 || a.space() != b.space() ||
      a.position() + a.high <= b.position() + b.low ||
      b.position() + b.high <= a.position() + a.low)
    return Overlap::None;
  return a.position() == b.position() ? Overlap::SameStart : Overlap::Other;
}

void copyElements(const arrjit_view &to, const arrjit_view &from) {
  copyAxis(to, from, 0, Pointer{to.data, to.offset}.bytes(),
           Pointer{from.data, from.offset}.bytes());
}

Array::Array(const arrjit_view &layout) : view(layout) {
  for (int axis = 0; axis < layout.rank; ++axis) {
    shape[axis] = layout.shape[axis];
    strides[axis] = layout.strides[axis];
  }
  view.shape = shape;
  view.strides = strides;
  if (!view.device)
    return;
  streamShare = deviceOf(view.device).retainStream(view.stream);
  deviceOf(view.device).retain();
}

Array::~Array() {
  if (exposed)
    memory.expose();
  if (releaseOwner)
    releaseOwner(owner);
  if (!view.device)
    return;
  deviceOf(view.device).releaseStream(view.stream);
  deviceOf(view.device).release();
}

void Array::expose() {
  if (base)
    base->expose();
  else if (view.device)
    exposed = true;
}

const int64_t *Array::stridesInElements() {
  int64_t size = view.dtype->size;
  for (int axis = 0; axis < view.rank; ++axis)
    if (shape[axis] > 1 && strides[axis] % size != 0)
      badView("a stride is not a whole number of elements");
  std::call_once(divided, [&] {
    for (int axis = 0; axis < view.rank; ++axis)
      elementStrides[axis] = strides[axis] / size;
  });
  return elementStrides;
}

Ref<Array> wrapArray(const arrjit_view &given) {
  int64_t spareStrides[ARRJIT_MAX_RANK];
  View view;
  view.assign(given, spareStrides);
  return Ref<Array>::adopt(new Array(view));
}

Ref<Array> copyArray(const arrjit_view &given, Device &device, Stream stream) {
  int64_t spareStrides[ARRJIT_MAX_RANK];
  View source;
  source.assign(given, spareStrides);
  if (!source.data && source.span() > 0)
    badView("its data is null");
  stream = device.resolve(stream);
  Device &origin = deviceOf(source.device);
  if (!source.isDense() || (origin.isGPU() && device.isGPU() &&
                            &origin != &device && source.span() > 0)) {
    Ref<Array> packed = gather(source);
    return device.isGPU() ? copyArray(packed->view, device, stream) : packed;
  }

  StreamUse use = device.use(stream, Outcome::Arrays);
  Ref<Array> array = allocateLike(source, device, use);
  Pointer target = array->memory.start();
  if (source.span() == 0)
    return array;
  if (!device.isGPU()) {
    download(target.handle, source);
    return array;
  }
  auto forEachOtherStream = [&](auto action) {
    for (Stream other : {source.stream, use.home})
      if (other && other != stream)
        action(other);
  };
  forEachOtherStream([&](Stream other) { device.order(other, stream); });
  if (origin.isGPU())
    device.copy(target, source.first(), source.span(), stream);
  else
    device.upload(target, source.first().bytes(), source.span(), stream);
  forEachOtherStream([&](Stream other) { device.order(stream, other); });
  return array;
}

} // namespace arrjit::runtime
