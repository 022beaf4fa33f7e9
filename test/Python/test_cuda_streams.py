"""Streams that die before their results, and memory that other streams still read, on a GPU."""

import gc

import numpy as np
import pytest

import arrjit
from harness import assert_same, random_array, run_python

pytestmark = pytest.mark.targets("cuda")

X = random_array((64, 48))
SHIFTED = arrjit.expression("x + k")
# About 0.1 s of a GPU's clock: far longer than the host takes to make the next calls.
SLOW_CYCLES = 200_000_000
NON_BLOCKING = 1


@pytest.fixture
def cupy(target):
    return pytest.importorskip("cupy")


@pytest.fixture
def torch(target):
    return pytest.importorskip("torch")


@pytest.fixture
def stall(cupy):
    """Keeps CuPy's current stream busy."""
    source = """extern "C" __global__ void stall(long long cycles) {
        for (long long start = clock64(); clock64() - start < cycles;) {} }"""
    kernel = cupy.RawKernel(source, "stall")
    kernel((1,), (1,), (np.int64(0),))
    return lambda: kernel((1,), (1,), (np.int64(SLOW_CYCLES),))


@pytest.fixture
def x(cupy):
    """On the GPU, with SHIFTED compiled for it."""
    array = cupy.asarray(X)
    SHIFTED(array, 0).to_numpy()
    return array


def check_every_use(cupy, result, expected):
    assert_same(SHIFTED(result, 1).to_numpy(), expected + 1)
    assert_same(result.to_numpy(), expected)
    assert_same(arrjit.to_device(result, "cuda").to_numpy(), expected)
    assert_same(cupy.asarray(result).get(), expected)
    assert_same(cupy.from_dlpack(result).get(), expected)


@pytest.mark.parametrize("non_blocking", [False, True])
def test_a_result_keeps_cupy_s_stream(cupy, stall, x, non_blocking):
    with cupy.cuda.Stream(non_blocking=non_blocking):
        address = cupy.cuda.get_current_stream().ptr
        stall()
        first = SHIFTED(x, 1)
        converted = arrjit.asarray(x)
    gc.collect()
    result = SHIFTED(first, 2)
    del first
    assert result.stream == address
    check_every_use(cupy, result, X + 1 + 2)
    del result
    assert_same(converted.to_numpy(), X)


@pytest.mark.parametrize("given", ["option", "current", "copy"])
def test_a_result_outlives_a_destroyed_stream(cupy, stall, x, given):
    ours = arrjit.to_device(X, "cuda")
    address = cupy.cuda.runtime.streamCreateWithFlags(NON_BLOCKING)
    with cupy.cuda.ExternalStream(address):
        stall()
        if given == "current":
            result = SHIFTED(x, 5)
        elif given == "option":
            result = SHIFTED(ours, 5, stream=address)
        else:
            result = arrjit.to_device(SHIFTED(ours, 5), "cuda", stream=address)
    cupy.cuda.runtime.streamDestroy(address)
    assert result.stream != address
    check_every_use(cupy, result, X + 5)


def test_a_new_stream_does_not_get_a_dead_one_s_memory(cupy, stall, x):
    results = []
    for k in range(1, 5):
        address = cupy.cuda.runtime.streamCreateWithFlags(NON_BLOCKING)
        with cupy.cuda.ExternalStream(address):
            if k % 2:
                stall()
                SHIFTED(x, -k)  # Freed at once, and written later.
            else:
                results.append((k, SHIFTED(x, k)))
        cupy.cuda.runtime.streamDestroy(address)
    cupy.cuda.Device().synchronize()
    for k, result in results:
        assert_same(result.to_numpy(), X + k)


@pytest.mark.parametrize("protocol", ["asarray", "from_dlpack"])
def test_memory_is_not_reused_while_cupy_reads_it(cupy, stall, x, protocol):
    reader = cupy.cuda.Stream(non_blocking=True)
    outs = [x + 1 for _ in range(40)]
    cupy.cuda.Device().synchronize()
    with reader:
        stall()
    for k, out in enumerate(outs):
        theirs = getattr(cupy, protocol)(SHIFTED(x, k))
        reader.wait_event(cupy.cuda.Stream.null.record())
        with reader:
            cupy.add(theirs, 1, out=out)
        del theirs
    reader.synchronize()
    for k, out in enumerate(outs):
        assert_same(out.get(), X + k + 1)


def test_memory_is_not_reused_while_torch_reads_it(torch):
    x, reader = torch.from_numpy(X).cuda(), torch.cuda.Stream()
    SHIFTED(x, 0).to_numpy()
    outs = [x + 1 for _ in range(40)]
    torch.cuda.synchronize()
    with torch.cuda.stream(reader):
        torch.cuda._sleep(SLOW_CYCLES)
    for k, out in enumerate(outs):
        theirs = torch.from_dlpack(SHIFTED(x, k))
        reader.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(reader):
            torch.add(theirs, 1, out=out)
        del theirs
    reader.synchronize()
    for k, out in enumerate(outs):
        assert_same(out.cpu().numpy(), X + k + 1)


def test_exported_memory_is_reused_in_the_end(cupy, x):
    device = arrjit.device("cuda")
    device.empty_pool()
    for k in range(100):
        assert_same(cupy.asarray(SHIFTED(x, k)).get(), X + k)
    assert 0 < device.pool_bytes <= 20 * X.nbytes


def test_a_result_outlives_torch_s_external_stream(cupy, torch):
    x = torch.from_numpy(X).cuda()
    SHIFTED(x, 0).to_numpy()
    address = cupy.cuda.runtime.streamCreateWithFlags(NON_BLOCKING)
    with torch.cuda.stream(torch.cuda.ExternalStream(address)):
        torch.cuda._sleep(SLOW_CYCLES)
        result = SHIFTED(x, 3)
    cupy.cuda.runtime.streamDestroy(address)
    assert result.stream != address
    assert_same(torch.from_dlpack(result).cpu().numpy(), X + 3)


def test_a_result_keeps_numba_s_stream(target):
    cuda = pytest.importorskip("numba.cuda")
    result = SHIFTED(cuda.to_device(X, stream=cuda.stream()), 3)
    gc.collect()
    cuda.current_context().deallocations.clear()
    assert_same(result.to_numpy(), X + 3)


@pytest.mark.parametrize("is_owned", [True, False])
def test_the_results_of_a_graph(cupy, stall, x, is_owned):
    owner = cupy.cuda.Stream(non_blocking=True)
    stream = owner if is_owned else owner.ptr
    ours = arrjit.to_device(X, "cuda")
    SHIFTED(ours, 0).to_numpy()
    owner.begin_capture()
    result = SHIFTED(SHIFTED(ours, 1, stream=stream), 2, stream=None if is_owned else stream)
    graph = owner.end_capture()
    with owner:
        stall()
        graph.launch()
    assert_same(result.to_numpy(), X + 1 + 2)


def test_a_tensor_on_another_gpu(torch):
    if torch.cuda.device_count() < 2:
        pytest.skip("it needs two GPUs")
    result = SHIFTED(torch.from_numpy(X).to("cuda:1"), 1)
    assert (torch.cuda.current_device(), result.device.ordinal) == (0, 1)
    assert_same(result.to_numpy(), X + 1)


def test_a_sticky_error_says_to_restart(cupy):
    process = run_python(
        "import os, arrjit, cupy\n"
        "x = arrjit.to_device([1.0], 'cuda')\n"
        "cupy.RawKernel('extern \"C\" __global__ void f() { __trap(); }', 'f')((1,), (1,), ())\n"
        "for _ in range(2):\n"
        "    try: x.to_numpy()\n"
        "    except arrjit.Error as error: print(error, flush=True)\n"
        "os._exit(0)"
    )
    assert process.stdout.count("until the process is restarted") == 2, process
