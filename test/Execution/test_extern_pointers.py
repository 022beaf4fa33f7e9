"""A `T *p` stands for one element, and a function that goes past it is caught."""

import ctypes
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import arrjit
from c_code import POINTERS, built, compile_to, needs_clang
from harness import assert_same, compiled, random_array

POWERS = "int powers(int nmin, int nmax, double x, double *result_array);"
ESTIMATE = "typedef struct { double value, error; } estimate;"
X = random_array(5000, np.float64)
each_form = pytest.mark.parametrize("form", ["gcc.so", "gcc.o", "plain.bc", "optimised.bc"])


def program(target, prototype, arguments, form="gcc.so", **options):
    text = f"g = extern({prototype!r})\ndef f(x, n): return g({arguments})"
    return compiled(target, text, **{"link": built(POINTERS, form)} | options)


OVERRUNS = {
    "'*result_array'": (POWERS, "0, n, x"),
    "its parameter 4": ("int powers(int, int, double, double *)", "0, n, x"),
    "'*x'": ("double total(double *x, int n)", "x, n + 1"),
    "'*all'": (ESTIMATE + "double total_error(const estimate *all, int n)", "(1, 2), n + 1"),
    "'*pair'": ("void second(float x, float *first, float *pair)", "x"),
    "'*text'": ("void spell(int n, char *text)", "n + 1"),
    "'*out'": ("void delegate(int n, int *out)", "n + 1"),
}


@each_form
@pytest.mark.parametrize("pointer", OVERRUNS)
def test_going_past_the_element_is_an_error(target, form, pointer):
    f = program(target, *OVERRUNS[pointer], form)
    for x, n in ((X, 1), (X[:2], 3_000_000)):
        with pytest.raises(TypeError, match="declare the array's length") as raised:
            f(x, n)
        assert f"goes past the one element that {pointer} stands for" in str(raised.value)


def test_one_element_is_taken_before_and_after_an_overrun(target):
    f = program(target, POWERS, "3, n, x")
    for _ in range(3):
        assert_same(f(X, 3)[1], 3 * X)
        with pytest.raises(TypeError, match=r"as in 'result_array\[n\]'"):
            f(X, np.where(np.arange(X.size) == 4321, 4, 3))


@each_form
def test_the_declared_length_serves(target, form):
    f = program(target, POWERS.replace("*result_array", "r[nmax - nmin + 1]"), "2, n, x", form)
    assert_same(f(X, 40)[1], X[:, None] * np.arange(2, 41))
    with pytest.raises(OverflowError, match="'nmin' of powers.. cannot hold -4294967296"):
        program(target, POWERS.replace("*result_array", "r[nmax - nmin]"), "n, n + 2, x")(
            X, -(2**32)
        )


@pytest.mark.targets("cpu")
def test_an_extent_divides_as_c_does(target):
    f = program(target, "void spell(int n, char text[(n - 3) / 2 + 2])", "n")
    assert [f(X, n).size for n in (0, 1, 2)] == [1, 1, 2]
    f = program(target, "void spell(int n, char text[4 / n])", "n")
    assert f(X, 2).size == 2
    with pytest.raises(ValueError, match="divides by 0"):
        f(X, 0)


@each_form
def test_the_parts_of_one_struct_are_in_reach(target, form):
    measure = program(target, ESTIMATE + "void measure(double x, estimate *result)", "x", form)
    assert_same(measure(X, 0)["error"], X / 2)
    lookup = "typedef struct { float table[8]; } lookup; float look_up(const lookup *in, int k)"
    table = np.array((np.arange(8) ** 2,), [("table", "f4", 8)])
    k = np.arange(20)
    assert_same(program(target, lookup, "x, n", form)(table, k), np.float32(k % 8) ** 2)


@pytest.mark.targets("cpu")
def test_the_function_that_overran_is_the_one_named(target):
    text = f"""
        frexp = extern("double frexp(double, int *exponent)")
        powers = extern({POWERS!r})
        def f(x): return frexp(powers(0, 1, frexp(x)[0])[1])[1]
    """
    with pytest.raises(TypeError, match=r"powers\(\) goes past"):
        compiled(target, text, link=[built(POINTERS, "gcc.so"), "libm.so.6"])(X)


@needs_clang
@pytest.mark.targets("cpu")
def test_inlined_code_that_hands_the_pointer_to_a_library(target, tmp_path):
    source = tmp_path / "wrapper.c"
    source.write_text(
        POWERS + "int wrap(int n, double x, double *r) { return powers(2, n, x, r); }"
    )
    link = [compile_to(tmp_path / "wrapper.bc", source, "plain.bc"), built(POINTERS, "gcc.so")]
    f = program(target, "int wrap(int n, double x, double *r)", "n, x", link=link)
    assert_same(f(X, 2)[1], 2 * X)
    with pytest.raises(TypeError, match=r"wrap\(\) goes past"):
        f(X, 9)


@pytest.mark.targets("cuda", "opencl")
def test_a_gpu_does_not_wait_to_hear_of_inlined_code(target):
    link = [built(POINTERS, "plain.bc"), "libm.so.6"]
    f = program(target, ESTIMATE + "void measure(double x, estimate *result)", "x", link=link)
    assert "check_faults" not in f.emit("manifest", X, 0)


@pytest.mark.targets("cpu")
def test_a_call_inside_a_call_has_its_own_element(target):
    frexp = arrjit.extern("double frexp(double, int *)", "libm.so.6")
    inner = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(lambda n: int(frexp(np.float64(n))[1]))
    prototype = "int around(void *inner, int x, int *kept)"
    around = arrjit.extern(prototype, built(POINTERS, "gcc.so"), context=inner)
    n = np.arange(100, 200, dtype=np.int32)
    assert_same(around(n), (np.frexp(n + 1)[1], n))


def run_script(body, *options):
    head = (
        "import arrjit, ctypes, numpy, resource\n"
        f"library = {str(built(POINTERS, 'gcc.so'))!r}\n"
        f"powers = arrjit.extern({POWERS!r}, library)\n"
        "def overrun(n):\n"
        "    try: powers(0, n, numpy.ones(3))\n"
        "    except TypeError: print('caught', flush=True)\n"
    )
    command = [sys.executable, *options, "-c", head + body]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_the_hosts_signal_handlers_are_as_before():
    body = """
caught = lambda: [line for line in open("/proc/self/status") if line.startswith("SigCgt")]
arrjit.evaluate("x + 1", {"x": numpy.ones(10**6)})
before = caught()
overrun(5)
assert caught() == before
import faulthandler; faulthandler.enable()
overrun(5)
"""
    done = run_script(body)
    assert (done.returncode, done.stdout, done.stderr) == (0, "caught\n" * 2, "")


@pytest.mark.parametrize("options", [(), ("-X", "faulthandler")])
def test_another_fault_still_reaches_the_host(options):
    body = """
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
arrjit.extern("int around(void *inner, int x, int *kept)", library, context=0)(1)
"""
    done = run_script(body, *options)
    assert done.returncode == -signal.SIGSEGV
    assert ("Fatal Python error" in done.stderr) == bool(options)


def test_under_a_limit_on_addresses():
    body = """
overrun(5)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, -1))
sincos = arrjit.extern("void sincos(double, double *, double *)", "libm.so.6")
print(*sincos(0.0), numpy.ones(2**25).size)
"""
    assert run_script(body).stdout == f"caught\n0.0 1.0 {2**25}\n"


@pytest.mark.targets("cpu")
def test_a_reference_is_not_guarded(target):
    for mark, is_guarded in (("*", True), ("&", False)):
        f = program(target, f"double frexp(double, int {mark}e)", "x", link="libm.so.6")
        assert_same(f(X, 0), np.frexp(X))
        assert ("arrjit_acquire_guard" in f.emit("manifest", X, 0)) == is_guarded


@pytest.mark.targets("cpu")
def test_in_an_object_file(target, tmp_path):
    """The object runs on the full library, which this process has loaded."""
    f = program(target, POWERS, "0, n, x")
    (tmp_path / "f.o").write_bytes(f.emit("obj", 2.0, 1))
    maps = Path("/proc/self/maps").read_text().split()
    library = next(word for word in maps if "libarrjit.so" in word)
    inputs = [tmp_path / "f.o", built(POINTERS, "gcc.so"), library]
    subprocess.run(["gcc", "-shared", *inputs, "-o", tmp_path / "f.so"], check=True)
    call = ctypes.CDLL(tmp_path / "f.so").f
    statuses = [call(ctypes.c_double(2), ctypes.c_int64(n), *[None] * 4) for n in (0, 10**5, 0)]
    assert [status != 0 for status in statuses] == [False, True, False]
