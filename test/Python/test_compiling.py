"""Compiling is parallel and can be stopped. `should_stop` tells a test that it is under way."""

import json
import shutil
import signal
import subprocess
import textwrap
import threading

import numpy as np
import pytest

import arrjit
from harness import check, run_python

# One kernel, which takes seconds to compile and no time to run.
SLOW = "sum([tan(x*i + 0.5)**x for i in tuple(range(1500))])"
# Enough different kernels for several pieces, with tables, helpers and local memory.
WIDE = """
def f(x):
    y = x
    for g in (sin, cos, tanh, arctan, abs):
        y = g(y - y.mean()) + (y * y).max(1, keepdims=True)
    return y
"""
X = np.linspace(0, 1, 64)
MATRIX = np.linspace(0, 1, 300 * 300).reshape(300, 300)


@pytest.fixture
def threads():
    yield arrjit.set_num_threads
    arrjit.set_num_threads(0)


def succeeds(script):
    prelude = f"import arrjit, os, threading, time, numpy as np\nSLOW, x = {SLOW!r}, np.ones(64)\n"
    process = run_python(prelude + textwrap.dedent(script))
    assert (process.returncode, process.stderr) == (0, "")


def test_code_from_several_pieces_runs(target):
    check(target, WIDE, MATRIX, ulps=256)


@pytest.mark.parametrize("driver", ["cpu", "cuda", "opencl"])
def test_the_code_does_not_depend_on_the_threads(driver, threads):
    text, plans = WIDE.replace("sin, cos, tanh, arctan", "sqrt, floor, square"), set()
    for count in (1, 2, 5):
        threads(count)
        plans.add(arrjit.compile(text, target=driver).f.emit("plan", MATRIX))
    assert len(plans) == 1


@pytest.mark.skipif(not shutil.which("spirv-val"), reason="no spirv-val")
def test_joined_code_is_one_module(tmp_path):
    plan = json.loads(arrjit.compile(WIDE).f.emit("plan", MATRIX))
    (path := tmp_path / "code").write_bytes(bytes.fromhex(plan["code"]))
    assert subprocess.check_output(["readelf", "-SW", path], text=True).count(" .text ") > 1
    subprocess.run(["ld", "-shared", path, "-o", tmp_path / "code.so"], check=True)

    path.write_bytes(arrjit.compile(WIDE, target="opencl").f.emit("spirv", MATRIX))
    subprocess.run(["spirv-val", "--target-env", "opencl1.2", path], check=True)
    text = subprocess.check_output(["spirv-dis", path], text=True)
    assert text.count("BuiltIn LocalInvocationId") == 1


def test_equal_kernels_are_generated_once(target):
    text = "def f(x):\n" + "    x[1:] = x[:-1] * x[1:]\n" * 6
    check(target, text, np.linspace(0.9, 1.1, 100))
    kernels = json.loads(arrjit.compile(text, target=target).f.emit("manifest", X))["kernels"]
    assert len(kernels) == 12
    assert len({kernel["symbol"] for kernel in kernels}) == 2
    assert len({kernel["lines"][0]["line"] for kernel in kernels}) == 6


@pytest.mark.parametrize("method", ["__call__", "explain", "infer", "emit"])
def test_every_way_of_compiling_stops(method):
    function = arrjit.compile(f"def f(x): return {SLOW}").f
    arguments = ("obj", X) if method == "emit" else (X,)
    with pytest.raises(TimeoutError):
        getattr(function, method)(*arguments, timeout=0.01)
    with pytest.raises(arrjit.CancelledError):
        getattr(function, method)(*arguments, should_stop=lambda: True)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.03, signal.raise_signal, [signal.SIGINT]).start()
            getattr(function, method)(*arguments)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert function.compilations == 0


def test_other_calls_go_on_meanwhile():
    function = arrjit.compile(f"def f(x, is_slow: static): return {SLOW} if is_slow else x + 1").f

    def meanwhile():
        assert function(X, False)[0] == 1
        assert arrjit.expression("x + 2", target="opencl").emit("spirv", X)
        return True

    with pytest.raises(arrjit.CancelledError):
        function(X, True, should_stop=meanwhile)


@pytest.mark.parametrize("driver", ["cpu", "opencl"])
def test_a_stop_at_any_point_leaves_nothing_behind(driver):
    succeeds(f"""
        text = "sum([tan(x*i + 0.5)**x for i in range(40)]) - np.fft.fft(x).real"
        def emit(**options):
            return arrjit.expression(text, target={driver!r}).emit("plan", x, **options)
        before, whole, seconds = len(os.listdir("/proc/self/task")), emit(), 0.002
        while True:
            try:
                assert emit(timeout=seconds) == whole
                break
            except TimeoutError:
                seconds *= 1.5
        while len(os.listdir("/proc/self/task")) > before:
            time.sleep(0.001)
    """)


@pytest.mark.parametrize("driver", ["cpu", "opencl"])
def test_a_forked_child_can_compile(driver):
    succeeds(f"""
        import itertools, warnings
        warnings.simplefilter("ignore")
        slow = arrjit.expression(SLOW)
        def emit(n):
            return arrjit.expression(f"sin(x) * {{n}}", target={driver!r}).emit("plan", x)
        threading.Thread(target=slow, args=[x], daemon=True).start()
        threading.Thread(target=lambda: all(map(emit, itertools.count())), daemon=True).start()
        for n in range(6):
            if (child := os.fork()) == 0:
                try:
                    slow(x, should_stop=lambda: True)
                except arrjit.CancelledError:
                    os._exit(0 if emit(n) and arrjit.evaluate("x + 1")[0] == 2 else 1)
            assert os.waitpid(child, 0)[1] == 0
    """)


def test_exit_with_a_job_left_behind():
    succeeds("""
        import ctypes
        # The job gets a moment after the interpreter has ended and exit handlers have run.
        libc = ctypes.CDLL(None)
        libc.__cxa_atexit(libc.usleep, ctypes.c_void_p(200_000), None)
        for seconds in (0.001, 0.05, 0.8):
            try:
                arrjit.compile(f"def f(x): return {SLOW}").f(x, timeout=seconds)
            except TimeoutError:
                pass
    """)
