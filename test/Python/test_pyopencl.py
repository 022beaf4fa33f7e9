"""pyopencl's arrays, contexts and queues."""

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
