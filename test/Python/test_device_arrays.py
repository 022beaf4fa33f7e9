"""DeviceArray, pools, and the protocols that work on any target."""

import ctypes
import gc
import pickle
import weakref

import numpy as np
import pytest

import arrjit
from harness import LAYOUTS, assert_same, random_array, run_python

X = random_array((6, 10))
DOUBLE = arrjit.expression("x * 2")


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("layout", LAYOUTS)
def test_round_trip(target, layout):
    x = LAYOUTS[layout](X)
    array = arrjit.to_device(x, target)
    assert (array.shape, array.dtype, array.ndim, array.nbytes) == (x.shape, x.dtype, 2, x.nbytes)
    assert array.device.driver == target
    for copy in (
        array.to_numpy(),
        np.asarray(array),
        pickle.loads(pickle.dumps(array, 5)).to_numpy(),
    ):
        assert_same(copy, x)


def test_a_copy_is_independent(target):
    x = X.copy()
    array = arrjit.to_device(x, target)
    x[...] = 0
    array.to_numpy()[...] = 0
    assert_same(array.to_numpy(), X)


def test_stores_out_and_scalars(target):
    array, out = arrjit.to_device(X, target), arrjit.to_device(X, target)
    arrjit.evaluate("array[0] = 1")
    assert DOUBLE(array, out=out) is out
    assert_same(out.to_numpy(), 2 * np.vstack([np.ones(10, np.float32), X[1:]]))
    corner = arrjit.evaluate("out[0, 0] + 1")
    assert (corner.shape, float(corner), int(corner), bool(corner)) == ((), 3.0, 3, True)
    assert_same(DOUBLE(arrjit.to_device(X[:0], target)).to_numpy(), X[:0])


@pytest.mark.targets("cuda", "opencl")
def test_arrays_in_different_places(target):
    with pytest.raises(ValueError, match=f"(?s)(?=.*{target})(?=.*(host|cpu))"):
        arrjit.evaluate("a + b", {"a": arrjit.to_device(X, target), "b": X})


def test_raw_handles(target):
    array = arrjit.to_device(X, target)
    layout = {"strides": (-40, 8), "offset": array.offset + 204, "stream": array.stream}
    view = arrjit.from_handle(target, array.handle, (6, 5), X.dtype, owner=array, **layout)
    frozen = arrjit.from_handle(target, array.handle, (6, 5), X.dtype, read_only=True, **layout)
    del array
    assert_same(DOUBLE(view).to_numpy(), X[::-1, 1::2] * 2)
    with pytest.raises(ValueError, match="read-only"):
        DOUBLE(view, out=frozen)
    with pytest.raises(ValueError, match="strides"):
        arrjit.from_handle(target, view.handle, (6, 5), X.dtype, strides=(4,))


def test_dlpack_between_our_own_arrays(target):
    array = arrjit.to_device(X.T, target)
    shared = arrjit.asarray(OnlyDLPack(array))
    arrjit.evaluate("x[...] += 1", {"x": shared})
    assert_same(array.to_numpy(), X.T + 1)
    assert_same(np.from_dlpack(array, device="cpu"), X.T + 1)


def test_dlpack_with_numpy():
    x = X.copy()
    alive = weakref.ref(x)
    shared = arrjit.asarray(OnlyDLPack(x[::2, ::-1]))
    assert np.shares_memory(shared, x)
    del x
    assert_same(DOUBLE(shared), X[::2, ::-1] * 2)
    del shared
    gc.collect()
    assert alive() is None

    with pytest.raises(ValueError, match="read-only"):
        DOUBLE(X, out=OnlyDLPack(np.broadcast_to(X, X.shape)))
    array = arrjit.to_device(X, "cpu")
    assert np.from_dlpack(array).ctypes.data == array.handle + array.offset
    with pytest.raises(BufferError):
        np.from_dlpack(arrjit.to_device(np.zeros(2, "i4,f4"), "cpu"))


@pytest.mark.parametrize(
    ("options", "is_copied"), [({}, False), ({"copy": False}, False), ({"copy": True}, True)]
)
def test_dlpack_says_whether_it_copied(target, options, is_copied):
    capsule = arrjit.to_device(X, target).__dlpack__(max_version=(1, 0), **options)
    contents = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    flags = ctypes.c_uint64.from_address(contents(capsule, b"dltensor_versioned") + 24)
    assert flags.value == (2 if is_copied else 0)


def test_buffer_protocol():
    memory = bytearray(b"\x01\x02\x03")
    DOUBLE(memory, out=memory)
    assert memory == b"\x02\x04\x06"


def test_pool(target):
    device, large = arrjit.device(target), np.zeros(1 << 22, np.float32)
    limit = device.pool_limit
    arrjit.to_device(large, device)
    assert large.nbytes <= device.pool_bytes <= limit
    device.empty_pool()
    assert device.pool_bytes == 0
    try:
        device.pool_limit = large.nbytes // 2
        arrjit.to_device(large, device)
        assert device.pool_bytes == 0
    finally:
        device.pool_limit = limit


def test_the_cpu_s_pool_keeps_twice_the_most_that_was_alive():
    process = run_python(
        "import arrjit\n"
        "for n in range(1, 41): arrjit.evaluate('ones(n << 20, uint8)')\n"
        "print(arrjit.device('cpu').pool_bytes >> 20)"
    )
    assert 40 <= int(process.stdout) <= 80
