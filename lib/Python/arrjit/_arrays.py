"""Arrays on a device, and other libraries' arrays as ours without a copy."""

import importlib
import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from arrjit import _core, _devices, _errors, _foreign, _pyopencl
from arrjit._devices import CUDA_DEFAULT_STREAM, is_instance

# DLPack's DLDeviceType.
_DLPACK_DEVICES = {"cpu": 1, "cuda": 2, "opencl": 4}
_DLPACK_CUDA_HOST = 3
_DLPACK_NO_ORDERING = -1


class DeviceArray(_core.Array):
    """Elements in a device's memory. A call that is given one returns its results as these.

    Make one with `to_device`, `asarray` or `from_handle`. Other libraries read it without a copy
    through DLPack, `__cuda_array_interface__` or `to_pyopencl`.
    """

    __slots__ = ()

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def to_numpy(self) -> NDArray[Any]:
        """Waits for the elements and copies them to the host."""
        return _core.share_with_numpy(_core.copy_array(self, _devices.device("cpu"), None))

    def to_pyopencl(self, queue: Any = None) -> Any:
        """The same memory as a pyopencl array on `queue`, by default this array's own."""
        if self.device.driver != "opencl":
            raise _errors.ValueError(f"the array is on {self.device.target}, not on OpenCL")
        cl = importlib.import_module("pyopencl")
        if self._observer is None:
            self._observer = _pyopencl.Events(_queue_of(self), [])
        queue = queue or self._observer.queue
        self.device._order_streams(self.stream, queue)
        self._observer.after_store()
        self._expose()
        buffer = None
        if self.handle:
            buffer = cl.Buffer.from_int_ptr(self.handle)
            buffer.arrjit_owner = self  # Or the pool would hand the memory out again.
        return importlib.import_module("pyopencl.array").Array(
            queue,
            self.shape,
            self.dtype,
            data=buffer,
            offset=self.offset,
            strides=self.strides,
            events=self._observer.events,
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self.device.driver == "cpu":
            return np.array(_core.share_with_numpy(self), dtype, copy=copy)
        if copy is False:
            raise _errors.ValueError(f"an array on {self.device.target} must be copied to the host")
        return np.asarray(self.to_numpy(), dtype)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self.device.driver != "cuda":
            raise _errors.AttributeError(f"the array is on {self.device.target}, not on CUDA")
        self._expose()
        return {
            "version": 3,
            "shape": self.shape,
            "strides": self.strides,
            "typestr": self.dtype.str,
            "descr": self.dtype.descr,
            "data": (self.handle + self.offset if self.size else 0, self.read_only),
            "stream": self.stream or None,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_DEVICES[self.device.driver], self.device.ordinal

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        source = self
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if dl_device[0] != _DLPACK_DEVICES["cpu"] or copy is False:
                raise _errors.BufferError(f"the array is on {self.device.target}")
            source = to_device(self, "cpu")
        elif copy:
            source = to_device(self, self.device)
        if source._observer is not None:
            source._observer.before_use()
        versioned = max_version is not None and max_version[0] >= 1
        if source.read_only and not versioned:
            raise _errors.BufferError("DLPack before 1.0 cannot describe a read-only array")
        if source.device.driver == "cpu" or stream == _DLPACK_NO_ORDERING:
            consumer = 0
        elif stream:
            consumer = _devices.stream_handle(stream)
        elif source.device.driver == "cuda":
            consumer = CUDA_DEFAULT_STREAM
        else:
            consumer = 0
            source.device.synchronize(source.stream)
        try:
            return _core.export_dlpack(source, consumer, versioned, source is not self)
        except (TypeError, ValueError) as error:
            raise _errors.BufferError(str(error)) from None

    def __bool__(self) -> bool:
        return bool(self.to_numpy())

    def __int__(self) -> int:
        return int(self.to_numpy())

    def __float__(self) -> float:
        return float(self.to_numpy())

    def __reduce__(self) -> tuple[Any, ...]:
        return to_device, (self.to_numpy(), self.device.target)

    def __repr__(self) -> str:
        dtype = _core.dtype_name(self.dtype)
        return f"DeviceArray(shape={self.shape}, dtype={dtype}, device={self.device.target!r})"


def from_handle(
    target: Any,
    handle: int,
    shape: Sequence[int],
    dtype: DTypeLike,
    *,
    strides: Sequence[int] | None = None,
    offset: int = 0,
    stream: Any = None,
    read_only: bool = False,
    owner: object = None,
) -> DeviceArray:
    """Describes the memory at a raw CUdeviceptr, cl_mem or host address.

    `strides` and `offset` are in bytes. `stream` is the one that orders work on the elements, and
    `owner` is kept alive for as long as the array.
    """
    device, dtype = _devices.device(target), np.dtype(dtype)
    if isinstance(owner, DeviceArray):
        owner._expose()
    return _core.wrap_memory(
        device, handle, offset, dtype, shape, strides or (), read_only, stream, owner
    )


def _queue_of(array: DeviceArray) -> Any:
    return sys.modules["pyopencl"].CommandQueue.from_int_ptr(
        array.stream or _own_stream(array.device)
    )


def _own_stream(device: _core.Device) -> int:
    return _core.copy_array(np.empty(0), device, None).stream


def _from_pyopencl(array: Any) -> DeviceArray:
    cl, memory, queue = sys.modules["pyopencl"], array.base_data, array.queue
    if memory is not None and not isinstance(memory, cl.MemoryObjectHolder):
        raise _errors.TypeError("pyopencl arrays in shared virtual memory are not supported")
    device = _devices.device(queue or array.context)
    queue = queue or cl.CommandQueue.from_int_ptr(_own_stream(device))
    ours = from_handle(
        device,
        0 if memory is None else memory.int_ptr,
        array.shape,
        array.dtype,
        strides=array.strides,
        offset=array.offset,
        stream=queue,
        read_only=memory is not None and bool(memory.flags & cl.mem_flags.READ_ONLY),
        owner=array,
    )
    ours._observer = _pyopencl.Events(queue, array.events)
    return ours


def _dtype_of_interface(array: object, interface: dict[str, Any]) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(interface["typestr"])
    if dtype.kind != "V":
        return dtype
    # The interface cannot name bfloat16, and Numba leaves out a record's fields.
    if isinstance(own := getattr(array, "dtype", None), np.dtype):
        return own
    return np.lib.format.descr_to_dtype(interface.get("descr", dtype.str))


def _from_cuda_interface(array: Any, interface: dict[str, Any]) -> DeviceArray:
    if interface.get("mask") is not None:
        raise _errors.TypeError("a masked array is not supported, since its mask would be lost")
    pointer, read_only = interface["data"]
    empty_on = f"cuda:{array.device.id}" if is_instance(array, "cupy", "ndarray") else "cuda"
    return from_handle(
        _core.device_of_cuda_pointer(pointer) if pointer else empty_on,
        pointer or 0,
        interface["shape"],
        _dtype_of_interface(array, interface),
        strides=interface.get("strides"),
        stream=_devices.stream_of_interface(array, interface.get("stream")),
        read_only=bool(read_only),
        owner=array,
    )


class _Loan:
    """Keeps memory from its owner until our work on it is done.

    DLPack orders us after the producer but not the producer after us, so the producer might
    otherwise reuse memory that a kernel has yet to read.
    """

    def __init__(self, array: DeviceArray) -> None:
        self.array = array

    def __del__(self) -> None:
        self.array.device.synchronize(self.array.stream)


def _capsule(array: Any, stream: int | None) -> object:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        return array.__dlpack__(stream=stream)


def _from_cuda_tensor(tensor: Any) -> DeviceArray:
    cuda = sys.modules["torch"].cuda
    try:
        capsule = _capsule(tensor, _DLPACK_NO_ORDERING)
    except BufferError:
        # PyTorch exports only the tensors of its current GPU.
        with cuda.device(tensor.device):
            capsule = _capsule(tensor, _DLPACK_NO_ORDERING)
    return _core.import_dlpack(capsule, cuda.current_stream(tensor.device))


def _from_dlpack(array: Any) -> DeviceArray:
    if array.__dlpack_device__()[0] in (_DLPACK_DEVICES["cpu"], _DLPACK_CUDA_HOST):
        return _core.import_dlpack(_capsule(array, None), 0)
    if is_instance(array, "torch", "Tensor"):
        return _from_cuda_tensor(array)
    on_cuda = array.__dlpack_device__()[0] != _DLPACK_DEVICES["opencl"]
    capsule = _capsule(array, CUDA_DEFAULT_STREAM if on_cuda else None)
    ours = _core.import_dlpack(capsule, CUDA_DEFAULT_STREAM if on_cuda else 0)
    return from_handle(
        ours.device,
        ours.handle,
        ours.shape,
        ours.dtype,
        strides=ours.strides,
        offset=ours.offset,
        stream=ours.stream,
        read_only=ours.read_only or is_instance(array, "jax", "Array"),
        owner=_Loan(ours),
    )


def _from_protocols(value: Any) -> NDArray[Any] | DeviceArray | None:
    # Only this interface has records and the producer's stream, so it wins if it names a stream.
    # PyTorch's and JAX's never do, and asking JAX for one makes it wait.
    has_dlpack = hasattr(value, "__dlpack__")
    if not (is_instance(value, "torch", "Tensor") or is_instance(value, "jax", "Array")):
        interface = getattr(value, "__cuda_array_interface__", None)
        if interface and ("stream" in interface or not has_dlpack):
            return _from_cuda_interface(value, interface)
    try:
        return np.asarray(memoryview(value))
    except (TypeError, ValueError, BufferError):
        pass
    if has_dlpack:
        array = _from_dlpack(value)
        return _core.share_with_numpy(array) if array.device.driver == "cpu" else array
    if hasattr(value, "__array__") or hasattr(value, "__array_interface__"):
        return _foreign.host_array(value)
    return None


def _read_only(array: NDArray[Any] | DeviceArray) -> NDArray[Any] | DeviceArray:
    if isinstance(array, np.ndarray):
        return _foreign.read_only(array)
    return from_handle(
        array.device,
        array.handle,
        array.shape,
        array.dtype,
        strides=array.strides,
        offset=array.offset,
        stream=array.stream,
        read_only=True,
        owner=array,
    )


def asarray(value: Any) -> NDArray[Any] | DeviceArray:
    """Another library's array as a call sees it: a NumPy array if it is in host memory, and
    otherwise a DeviceArray. The elements are shared."""
    if isinstance(value, DeviceArray):
        return value
    family = _foreign.family_of(value)
    if family in ("pandas", "xarray", "dask"):
        return _foreign.host_array(value)  # To call this is to ask for the bare values.
    _foreign.require_bare(value)
    if isinstance(value, np.ndarray | np.generic | int | float | complex):
        return np.asarray(value)
    if isinstance(value, list | tuple):
        try:
            copy = np.array(value)
        except ValueError as error:
            raise _errors.ValueError(str(error)) from None
        copy.flags.writeable = False  # A store into it would be lost.
        return copy
    if is_instance(value, "pyopencl.array", "Array"):
        return _from_pyopencl(value)
    if family == "torch" and (value.is_conj() or value.is_neg()):
        # DLPack gives the memory, without the bits that say how to read it.
        return _read_only(asarray(value.resolve_conj().resolve_neg()))
    if (array := _from_protocols(value)) is None:
        raise _errors.TypeError(f"an object of type {type(value).__name__} is not an array")
    return array


def to_device(array: Any, target: Any, *, stream: Any = None) -> DeviceArray:
    """Copies an array, from the host or any device, to a new one on `target`."""
    return _core.copy_array(asarray(array), _devices.device(target), stream)
