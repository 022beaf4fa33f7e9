"""The GIL, stopping a call, and the limits that a host can set."""

import multiprocessing
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import arrjit
from harness import assert_same


@arrjit.elementwise
def spin(x):
    while x > 0:
        x = x % 7 + 1
    return x


@pytest.fixture(params=[1, 1 << 20], ids=["one element", "many"])
def endless(request):
    """An argument for which `spin` never returns."""
    assert not spin(np.zeros(request.param, np.int32)).any()
    return np.ones(request.param, np.int32)


def test_timeout(endless):
    with pytest.raises(TimeoutError) as caught:
        spin(endless, timeout=0.05)
    assert isinstance(caught.value, arrjit.Error)


def test_another_thread_runs_and_can_cancel(endless):
    stop = threading.Event()
    threading.Timer(0.05, stop.set).start()
    with pytest.raises(arrjit.CancelledError):
        spin(endless, should_stop=stop.is_set, timeout=60)


def test_an_exception_in_should_stop_propagates(endless):
    with pytest.raises(ZeroDivisionError):
        spin(endless, should_stop=lambda: 1 / 0, timeout=60)


def test_ctrl_c(endless):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
            spin(endless, timeout=60)
    finally:
        signal.signal(signal.SIGINT, previous)


def test_memory_limit(target):
    outer = arrjit.expression("x[:, None] * x", target=target)
    assert outer(np.ones(100), memory_limit=1 << 20).shape == (100, 100)
    with pytest.raises(arrjit.Error, match="limit"):
        outer(np.ones(1000), memory_limit=1 << 20)


def test_threads_share_a_function(target):
    function = arrjit.jit(lambda x, k: x * k + 1, target=target)

    def work(k):
        x = np.arange(10 ** (k % 6), dtype=("i4", "f4")[k % 2])
        assert_same(function(x, k), x * k + 1)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(100)))


def test_threads_compile_separate_modules(target):
    def work(k):
        return arrjit.expression(f"x + {k}", target=target)(np.arange(3)).tolist()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(work, range(4))) == [[k, k + 1, k + 2] for k in range(4)]


def test_set_num_threads():
    default = arrjit.get_num_threads()
    arrjit.set_num_threads(default + 3)
    assert arrjit.get_num_threads() == default + 3
    arrjit.set_num_threads(0)
    assert arrjit.get_num_threads() == default


def total(k):
    return arrjit.evaluate(f"sum(x + {k})", {"x": np.ones(1 << 22, np.int64)})


@pytest.mark.filterwarnings("ignore:.*fork")
def test_fork():
    assert total(0) == 1 << 22
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(total, [0, 1]).get(60) == [1 << 22, 2 << 22]
