"""CuPy's, PyTorch's, JAX's and Numba's arrays and streams. These need a GPU."""

import numpy as np
import pytest

import arrjit
from harness import assert_same, random_array

pytestmark = pytest.mark.targets("cuda")

X = random_array((64, 48))
DOUBLE = arrjit.expression("x * 2")
# About 0.1 s of a GPU's clock: far longer than the host takes to make the next call.
SLOW_CYCLES = 200_000_000


@pytest.fixture
def cupy(target):
    return pytest.importorskip("cupy")


@pytest.fixture
def torch(target):
    return pytest.importorskip("torch")


def address(array):
    array = arrjit.asarray(array)
    return array.handle + array.offset


def stall(cupy):
    """Keeps the current stream busy."""
    source = """extern "C" __global__ void stall(long long cycles) {
        for (long long start = clock64(); clock64() - start < cycles;) {} }"""
    cupy.RawKernel(source, "stall")((1,), (1,), (np.int64(SLOW_CYCLES),))


def test_cupy(cupy):
    theirs = cupy.asarray(X)[::-2, 3:]
    assert address(theirs) == theirs.data.ptr
    result = DOUBLE(theirs)
    for back in (cupy.asarray(result), cupy.from_dlpack(result)):
        assert back.data.ptr == address(result)
        assert_same(back.get(), X[::-2, 3:] * 2)
    assert DOUBLE(theirs, out=theirs) is theirs
    assert_same(theirs.get(), X[::-2, 3:] * 2)
    assert DOUBLE(cupy.empty((0, 3))).shape == (0, 3)


def test_torch(torch):
    theirs = torch.from_numpy(X).cuda().T[1:]
    assert address(theirs) == theirs.data_ptr()
    result = DOUBLE(theirs)
    for back in (torch.from_dlpack(result), torch.as_tensor(result, device="cuda")):
        assert back.data_ptr() == address(result)
        assert_same(back.cpu().numpy(), X.T[1:] * 2)
    DOUBLE(theirs, out=theirs)
    assert_same(theirs.cpu().numpy(), X.T[1:] * 2)
    brief = theirs.bfloat16()
    assert torch.equal(torch.from_dlpack(DOUBLE(brief)), brief * 2)
    assert_same(DOUBLE(torch.from_numpy(X)), X * 2)


def test_jax(target):
    jax = pytest.importorskip("jax")
    theirs = jax.numpy.asarray(X)
    assert address(theirs) == theirs.unsafe_buffer_pointer()
    result = DOUBLE(theirs)
    back = jax.dlpack.from_dlpack(result)
    assert back.unsafe_buffer_pointer() == address(result)
    assert_same(np.asarray(back), X * 2)
    with pytest.raises(ValueError, match="read-only"):
        DOUBLE(theirs, out=theirs)


def test_numba(target):
    cuda = pytest.importorskip("numba.cuda")
    pixels = random_array(100, [("r", "u1"), ("weight", "f4")])
    theirs = cuda.to_device(pixels)
    assert address(theirs) == theirs.__cuda_array_interface__["data"][0]
    result = arrjit.evaluate("theirs.weight * 2")
    back = cuda.as_cuda_array(result)
    assert back.__cuda_array_interface__["data"][0] == address(result)
    assert_same(back.copy_to_host(), pixels["weight"] * 2)


def test_any_object_with_the_interface(target):
    ours = arrjit.to_device(random_array(10, arrjit.float3), target)

    class Foreign:
        __cuda_array_interface__ = ours.__cuda_array_interface__

    assert_same(arrjit.asarray(Foreign()).to_numpy(), ours.to_numpy())


def test_a_slow_producer_and_a_later_writer(cupy):
    producer, consumer = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
    values, theirs = cupy.asarray(X), cupy.zeros(X.shape, X.dtype)
    theirs.fill(0)
    DOUBLE(theirs, stream=consumer).to_numpy()

    with producer:
        stall(cupy)
        cupy.copyto(theirs, values)
        result = DOUBLE(theirs, stream=consumer)
    assert not producer.done, "the call waited"
    assert_same(result.to_numpy(), X * 2)

    with consumer:
        stall(cupy)
    with producer:
        result = DOUBLE(theirs, stream=consumer)
        theirs.fill(0)
    assert_same(result.to_numpy(), X * 2)


def test_torch_streams(torch):
    producer, consumer = torch.cuda.Stream(), torch.cuda.Stream()
    values, theirs = torch.from_numpy(X).cuda(), torch.zeros(X.shape, device="cuda")
    DOUBLE(theirs).to_numpy()
    with torch.cuda.stream(producer):
        torch.cuda._sleep(SLOW_CYCLES)
        theirs.copy_(values)
        result = DOUBLE(theirs)
    assert result.stream == producer.cuda_stream
    with torch.cuda.stream(consumer):
        assert_same(torch.from_dlpack(result).cpu().numpy(), X * 2)


def test_graph_capture(cupy):
    lower = arrjit.expression("x - maximum.accumulate(x)[::-1]")
    stream = cupy.cuda.Stream(non_blocking=True)
    with stream:
        x, out = cupy.zeros(X.shape, X.dtype), cupy.zeros(X.shape, X.dtype)
        assert lower.explain(x, out=out).temporaries
        lower(x, out=out)
        stream.begin_capture()
        lower(x, out=out)
        graph = stream.end_capture()
        arrjit.device("cuda").empty_pool()
        x.set(X)
        graph.launch()
        assert_same(out.get(), X - np.maximum.accumulate(X)[::-1])


def test_a_call_that_must_wait_refuses_capture(cupy):
    positive = arrjit.expression("x[x > 0]")
    stream = cupy.cuda.Stream(non_blocking=True)
    with stream:
        x = cupy.asarray(X)
        positive(x)
        stream.begin_capture()
        try:
            with pytest.raises(arrjit.Error, match="captur"):
                positive(x)
        finally:
            stream.end_capture()
