"""pyopencl's arrays, contexts and queues."""

import contextlib
import functools
import gc
import threading

import numpy as np
import pytest

import arrjit
from harness import assert_same, random_array, run_python

cl = pytest.importorskip("pyopencl")
cl_array = pytest.importorskip("pyopencl.array")
pytestmark = pytest.mark.targets("opencl")

X = random_array(1000)
DOUBLE = arrjit.expression("x * 2")


@pytest.fixture
def queue(target):
    """In a context of pyopencl's own making."""
    return cl.CommandQueue(context_for(target))


@functools.cache
def context_for(target):
    return cl.Context(cl.Context.from_int_ptr(arrjit.device(target).context).devices[:1])


def test_in_and_out_without_a_copy(queue):
    theirs = cl_array.to_device(queue, X)
    ours = arrjit.asarray(theirs[3::2])
    assert (ours.handle, ours.offset, ours.stream) == (theirs.data.int_ptr, 12, queue.int_ptr)

    result = DOUBLE(theirs[3::2])
    handle, back = result.handle, result.to_pyopencl()
    assert (back.base_data.int_ptr, back.queue) == (handle, queue)
    back = back[1:]
    del result
    gc.collect()
    assert DOUBLE(theirs[2:-2:2]).handle != handle
    assert_same(back.get(), X[5::2] * 2)


def test_stores_and_vectors(queue):
    pixels = random_array(100, cl.cltypes.uchar4)
    theirs = cl_array.to_device(queue, pixels)
    arrjit.evaluate("view.y = 7", {"view": theirs[10:]})
    pixels["y"][10:] = 7
    assert_same(theirs.get(), pixels)


def test_empty_and_queueless(queue):
    assert DOUBLE(cl_array.empty(queue, 0, np.float32)).shape == (0,)
    assert_same(DOUBLE(cl_array.to_device(queue, X).with_queue(None)).to_numpy(), X * 2)


def test_a_slow_producer_on_another_queue(queue):
    theirs, other = cl_array.to_device(queue, 0 * X), cl.CommandQueue(queue.context)
    DOUBLE(theirs, stream=other).to_numpy()

    gate = cl.UserEvent(queue.context)
    upload = cl.enqueue_copy(queue, theirs.data, X, wait_for=[gate], is_blocking=False)
    try:
        result = DOUBLE(theirs, stream=other)  # This would hang if it waited.
        other.flush()
    finally:
        threading.Timer(0.2, gate.set_status, [cl.command_execution_status.COMPLETE]).start()
    assert result.stream == other.int_ptr
    assert_same(result.to_numpy(), X * 2)
    upload.wait()


def test_a_queue_as_the_target(queue):
    assert arrjit.device(queue).context == queue.context.int_ptr
    assert_same(DOUBLE(X, target=queue, stream=queue), X * 2)
    assert_same(arrjit.to_device(X, queue).to_pyopencl(queue).get(), X)


def test_refusals(queue, target):
    theirs = cl_array.to_device(queue, X)
    with pytest.raises(ValueError, match="opencl"):
        arrjit.evaluate("a + b", {"a": theirs, "b": arrjit.to_device(X, target)})
    frozen = cl.Buffer(queue.context, cl.mem_flags.READ_ONLY, X.nbytes)
    with pytest.raises(ValueError, match="read-only"):
        DOUBLE(theirs, out=cl_array.Array(queue, X.shape, X.dtype, data=frozen))
    unordered = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    with pytest.raises(ValueError, match="in order"):
        DOUBLE(theirs, stream=cl.CommandQueue(queue.context, properties=unordered))


def test_pyopencl_works_when_imported_second(target):
    run = run_python(
        "import arrjit; arrjit.device('opencl')\n"
        "import pyopencl; print(pyopencl.get_platforms()[0].get_devices()[0].name)"
    )
    assert run.returncode == 0, run.stderr


@contextlib.contextmanager
def held_back(queue):
    """What is put on the queue meanwhile starts a moment after the block ends."""
    gate = cl.UserEvent(queue.context)
    cl.enqueue_barrier(queue, wait_for=[gate])
    try:
        yield
    finally:
        threading.Timer(0.2, gate.set_status, [cl.command_execution_status.COMPLETE]).start()


@pytest.mark.parametrize("named", [True, False])
def test_memory_is_not_reused_while_another_queue_reads_it(queue, named):
    x, other = cl_array.to_device(queue, X), cl.CommandQueue(queue.context)
    shifted = arrjit.expression("x + k")

    def plus_one(k):
        result = shifted(x, k)
        return (result.to_pyopencl(other) if named else result.to_pyopencl().with_queue(other)) + 1

    plus_one(0).get()
    with held_back(other):
        results = [plus_one(k) for k in range(1, 5)]
    for k, result in enumerate(results, 1):
        assert_same(result.get(), X + k + 1)


@pytest.mark.parametrize("kind", ["plain", "slice", "queueless", "converted", "exported"])
def test_another_queue_sees_a_store(queue, kind):
    x, other = cl_array.to_device(queue, X), cl.CommandQueue(queue.context)
    theirs = out = cl_array.to_device(queue, 0 * X)
    if kind == "slice":
        out = theirs[:]
    elif kind == "queueless":
        out = theirs.with_queue(None)
    elif kind == "converted":
        out = arrjit.asarray(theirs)
    elif kind == "exported":
        out = arrjit.to_device(0 * X, queue, stream=queue)
        theirs = out.to_pyopencl(other)
    DOUBLE(x, out=cl_array.empty_like(x))
    with held_back(queue):
        DOUBLE(x, out=out)
    assert_same(theirs.get(queue=other), X * 2)


def test_a_call_sees_another_queue_s_store(queue):
    other = cl.CommandQueue(queue.context)
    ours = arrjit.to_device(X, queue)
    theirs = ours.to_pyopencl(other)
    for value, read in enumerate([ours.to_numpy, lambda: DOUBLE(ours).to_numpy() / 2]):
        theirs.fill(7).finish()
        read()
        with held_back(other):
            theirs.fill(value)
        assert_same(read(), np.full_like(X, value))


@pytest.mark.parametrize("skipped", [0, 1, 4, 8])
@pytest.mark.parametrize("start", [0, 3])
def test_a_buffer_over_misaligned_host_memory(queue, skipped, start):
    host = np.ndarray(X.shape, X.dtype, np.zeros(X.nbytes + 8, np.uint8), skipped)
    host[...] = X
    buffer = cl.Buffer(queue.context, cl.mem_flags.USE_HOST_PTR, hostbuf=host.view(np.uint8))
    theirs = cl_array.Array(queue, X.shape, X.dtype, data=buffer)
    assert_same(DOUBLE(theirs[start:]).to_numpy(), X[start:] * 2)
    arrjit.evaluate("a[...] = b + 1", {"a": theirs[start + 1 :], "b": theirs[start:-1]})
    assert_same(theirs.get(), np.concatenate([X[: start + 1], X[start:-1] + 1]))


def test_the_largest_buffer_is_named(queue):
    largest = queue.device.max_mem_alloc_size
    with pytest.raises(MemoryError, match=f"largest buffer is {largest} bytes"):
        arrjit.expression("x[0] + arange(n)")(cl_array.to_device(queue, X), 1 << 40)


def test_an_argument_and_its_views_come_back(queue):
    a = cl_array.to_device(queue, X)
    same, odd = arrjit.compile("def f(a): a += 1; return a, a[1::2]").f(a)
    assert same is a
    arrjit.evaluate("odd.fill(0)", {"odd": odd})
    assert_same(a.get(), np.where(np.arange(len(X)) % 2, 0, X + 1))
