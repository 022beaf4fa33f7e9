// Devices, their descriptions and their pools.

#include "Binding.h"

using namespace nanobind::literals;

namespace arrjit::python {

Device retainDevice(arrjit_device *device) {
  if (device)
    arrjit_device_retain(device);
  else
    checked(arrjit_device_open, "cpu", &device);
  return Device(device);
}

Stream::Stream(nb::handle object) {
  if (object.is_none())
    return;
  nb::object described = hooks.describeStream(object);
  handle = toPointer(nb::cast<uintptr_t>(described[0]));
  nb::object owner = described[1];
  if (owner.is_none())
    return;
  arrjit_stream_share *made = nullptr;
  // The library may drop its reference before it returns.
  nb::object given = owner;
  checked(arrjit_stream_share_create, handle, releaseOwner, given.ptr(), &made);
  given.release();
  share.reset(made);
}

namespace {

template <typename Result, auto Field> Result read(const DeviceInfo &self) {
  return static_cast<Result>(self.info->*Field);
}

void bindDeviceInfo(nb::module_ &module) {
  using Info = arrjit_device_info;
  using Text = const char *;
  nb::class_<DeviceInfo>(module, "DeviceInfo",
                         "What a device is, or why it cannot be used.")
      .def_prop_ro("target", read<Text, &Info::target>)
      .def_prop_ro("ordinal", read<int, &Info::ordinal>)
      .def_prop_ro("name", read<Text, &Info::name>)
      .def_prop_ro("available", read<bool, &Info::available>)
      .def_prop_ro("reason", read<Text, &Info::reason>)
      .def_prop_ro("advice", read<Text, &Info::advice>)
      .def_prop_ro("code_format", read<Text, &Info::code_format>)
      .def_prop_ro("arch", read<Text, &Info::arch>)
      .def_prop_ro("memory_bytes", read<int64_t, &Info::memory_bytes>)
      .def_prop_ro("processors", read<int, &Info::processors>)
      .def_prop_ro("has_float64", read<bool, &Info::has_float64>)
      .def_prop_ro("has_exact_divide", read<bool, &Info::has_exact_divide>)
      .def_prop_ro("has_denormals", read<bool, &Info::has_denormals>)
      .def_prop_ro("driver",
                   [](const DeviceInfo &self) {
                     static const Text names[] = {"cpu", "cuda", "opencl"};
                     return names[self.info->driver];
                   })
      .def("__repr__", [](const DeviceInfo &self) {
        const Info &info = *self.info;
        return info.available
                   ? nb::str("<{}: {}>").format(info.target, info.name)
                   : nb::str("<{} is unavailable: {}>")
                         .format(info.target, info.reason);
      });

  module.def("list_devices", [] {
    nb::list devices;
    for (size_t i = 0; const Info *info = arrjit_device_list(i); ++i)
      devices.append(DeviceInfo{info});
    return devices;
  });
}

void bindDevice(nb::module_ &module) {
  nb::class_<Device, DeviceInfo>(module, "Device",
                                 "An open device. See `arrjit.device`.")
      .def_prop_ro(
          "context",
          [](const Device &self) {
            return reinterpret_cast<uintptr_t>(
                arrjit_device_context(self.handle.get()));
          },
          "The address of its CUcontext or cl_context.")
      .def(
          "synchronize",
          [](const Device &self, nb::handle stream) {
            checkedWithoutGIL(arrjit_device_synchronize, self.handle.get(),
                              Stream(stream).handle);
          },
          "stream"_a = nb::none(),
          "Waits for the work on a stream, by default the device's own.")
      .def("_order_streams",
           [](const Device &self, nb::handle producer, nb::handle consumer) {
             checked(arrjit_device_order_streams, self.handle.get(),
                     Stream(producer).handle, Stream(consumer).handle);
           })
      .def_prop_ro(
          "pool_bytes",
          [](const Device &self) {
            return arrjit_pool_bytes(self.handle.get());
          },
          "The size of the freed buffers that it keeps for reuse.")
      .def_prop_rw(
          "pool_limit",
          [](const Device &self) {
            return arrjit_pool_limit(self.handle.get());
          },
          [](const Device &self, int64_t bytes) {
            arrjit_pool_set_limit(self.handle.get(), bytes);
          },
          "The bound on `pool_bytes`.")
      .def(
          "empty_pool",
          [](const Device &self) { arrjit_pool_empty(self.handle.get()); },
          "Returns the buffers that it keeps to the system.")
      .def(
          "__eq__",
          [](const Device &self, const Device &other) {
            return self.handle == other.handle;
          },
          nb::is_operator())
      .def("__hash__", [](const Device &self) {
        return reinterpret_cast<intptr_t>(self.handle.get());
      });
}

} // namespace

void bindDevices(nb::module_ &module) {
  bindDeviceInfo(module);
  bindDevice(module);

  module.def("open_device", [](const char *target) {
    arrjit_device *device = nullptr;
    checkedWithoutGIL(arrjit_device_open, target, &device);
    return Device(device);
  });
  module.def("adopt_device",
             [](bool cuda, uintptr_t context, uintptr_t nativeDevice) {
               arrjit_device *device = nullptr;
               checked(arrjit_device_adopt,
                       cuda ? ARRJIT_DRIVER_CUDA : ARRJIT_DRIVER_OPENCL,
                       toPointer(context), toPointer(nativeDevice), &device);
               return Device(device);
             });
  module.def("device_of_cuda_pointer", [](uintptr_t pointer) {
    arrjit_device *device = nullptr;
    checked(arrjit_device_of_cuda_pointer, toPointer(pointer), &device);
    return Device(device);
  });
}

} // namespace arrjit::python
