"""Finding devices, and naming their streams."""

import contextlib
import functools
import importlib
import operator
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

from arrjit import _core, _errors
from arrjit._core import Device, DeviceInfo

# A stream of 0 means "none" to the library, which spells CUDA's default stream like this.
CUDA_DEFAULT_STREAM = 1

_named: dict[str, Device] = {}


def is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance` for a class of an optional package, which this does not import."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


@functools.cache
def _let_pyopencl_go_first() -> None:
    """pyopencl's wheels bring their own OpenCL loader, which crashes on the devices of a
    cl_khr_icd 2 driver (such as PoCL 7) if an older loader was the first to list them."""
    # A pyopencl that is absent, broken or finds no platform has nothing to protect.
    with contextlib.suppress(Exception):
        importlib.import_module("pyopencl").get_platforms()


def devices(*, unavailable: bool = False) -> list[DeviceInfo]:
    """Lists the devices. With `unavailable`, also those that cannot be used, with the reason."""
    _let_pyopencl_go_first()
    return [info for info in _core.list_devices() if unavailable or info.available]


def device(target: Any) -> Device:
    """Opens a target: "cpu", "cuda" or "opencl" with an optional ":N", or a pyopencl context or
    queue. Raises UnavailableError if it cannot be used."""
    if isinstance(target, str):
        if target not in _named:
            if target.startswith("opencl"):
                _let_pyopencl_go_first()
            _named[target] = _core.open_device(target)
        return _named[target]
    if isinstance(target, Device):
        return target
    if isinstance(target, DeviceInfo):
        return device(target.target)
    if is_instance(target, "pyopencl", "Context"):
        return adopt("opencl", target.int_ptr)
    if is_instance(target, "pyopencl", "CommandQueue"):
        return adopt("opencl", target.context.int_ptr, target.device.int_ptr)
    raise _errors.TypeError(f"a target is a name such as 'cuda:0' or a device, not {target!r}")


def adopt(driver: str, context: int, device_id: int = 0) -> Device:
    """A device that works in an existing CUcontext ("cuda") or cl_context ("opencl").

    `device_id` is a cl_device_id, by default the context's first. A CUcontext must outlive the
    device.
    """
    if driver not in ("cuda", "opencl"):
        raise _errors.ValueError(f"the driver must be 'cuda' or 'opencl', not {driver!r}")
    return _core.adopt_device(driver == "cuda", context, device_id)


def stream_handle(stream: Any) -> int:
    """The CUstream or cl_command_queue of another library's stream object."""
    if is_instance(stream, "pyopencl", "CommandQueue"):
        properties = sys.modules["pyopencl"].command_queue_properties
        if stream.properties & properties.OUT_OF_ORDER_EXEC_MODE_ENABLE:
            raise _errors.ValueError("an OpenCL queue must run its commands in order")
        return int(stream.int_ptr)
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1]) or CUDA_DEFAULT_STREAM
    for name in ("cuda_stream", "ptr"):  # PyTorch's, and CuPy's
        if hasattr(stream, name):
            return int(getattr(stream, name)) or CUDA_DEFAULT_STREAM
    if hasattr(stream, "__index__") and 0 <= operator.index(stream) <= sys.maxsize:
        return operator.index(stream)
    raise _errors.TypeError(f"{stream!r} is not a stream, a queue, or the address of one")


class Stream(NamedTuple):
    handle: int
    # What keeps a CUstream alive. Without one, results move to a stream of the library's.
    owner: object = None


def _owns_its_stream(stream: Any) -> bool:
    """Whether the CUstream lives for as long as this object, whatever its users do."""
    if is_instance(stream, "torch", "Stream") or is_instance(stream, "torch.cuda", "Stream"):
        # The id of an external stream is its address.
        return bool(stream.stream_id != stream_handle(stream))
    if is_instance(stream, "numba.cuda.cudadrv.driver", "Stream"):
        return not stream.external
    return is_instance(stream, "cupy.cuda", "Stream")


def describe_stream(stream: Any) -> Stream:
    if isinstance(stream, Stream):
        return stream
    handle = stream_handle(stream)
    is_shared = handle > CUDA_DEFAULT_STREAM and _owns_its_stream(stream)
    return Stream(handle, stream if is_shared else None)


def stream_of_interface(array: Any, handle: int | None) -> Stream | int | None:
    """The stream that an array's `__cuda_array_interface__` names, and its owner if known."""
    if not handle:
        return None
    if handle == CUDA_DEFAULT_STREAM:
        return Stream(handle)
    if is_instance(array, "cupy", "ndarray"):
        stream = sys.modules["cupy"].cuda.get_current_stream()
        is_it = stream.ptr == handle
    else:
        # Numba's interface always names this one.
        stream = getattr(array, "stream", None)
        is_it = is_instance(stream, "numba.cuda.cudadrv.driver", "Stream")
    return Stream(handle, stream) if is_it and _owns_its_stream(stream) else handle


def offer_libdevice() -> None:
    """Tells the library about the math functions that the `cuda` extra installs."""
    if "ARRJIT_LIBDEVICE" in os.environ:
        return
    # A relative entry would name whichever folder is the working one at a later compilation.
    for folder in filter(os.path.isabs, sys.path):
        for path in Path(folder, "nvidia").glob("cu*/nvvm/libdevice/libdevice.10.bc"):
            os.environ["ARRJIT_LIBDEVICE"] = str(path)
            return
