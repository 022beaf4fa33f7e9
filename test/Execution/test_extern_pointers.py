"""A `T *p` stands for one element, and a function that goes past it is caught."""

import ctypes
import mmap
import os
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
READS = ("'*x'", "'*all'")


def unused_pages_are_hidden():
    """Some sandboxes call every page resident."""
    page, flags = ctypes.c_char.from_buffer(mmap.mmap(-1, 1)), ctypes.c_ubyte(1)
    ctypes.CDLL(None).mincore(ctypes.byref(page), ctypes.c_size_t(1), ctypes.byref(flags))
    return flags.value & 1


@each_form
@pytest.mark.parametrize("pointer", OVERRUNS)
def test_going_past_the_element_is_an_error(target, form, pointer):
    if pointer in READS and form.startswith("gcc") and unused_pages_are_hidden():
        pytest.skip("this system does not say which pages were read")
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


def run_script(body, **variables):
    head = (
        "import arrjit, ctypes, numpy, resource\n"
        f"library = {str(built(POINTERS, 'gcc.so'))!r}\n"
        f"powers = arrjit.extern({POWERS!r}, library)\n"
        "def overrun(n):\n"
        "    try: powers(0, n, numpy.ones(3))\n"
        "    except TypeError: print('caught', flush=True)\n"
    )
    command, env = [sys.executable, "-c", head + body], os.environ | variables
    return subprocess.run(command, capture_output=True, text=True, timeout=120, env=env)


def test_no_signal_handler_is_installed_while_the_function_runs():
    body = """
import signal
def handles_faults(_):
    caught = next(line for line in open("/proc/self/status") if line.startswith("SigCgt"))
    return int(caught.split()[1], 16) >> signal.SIGSEGV - 1 & 1
inner = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(handles_faults)
print(*arrjit.extern("int around(void *inner, int x, int *kept)", library, context=inner)(7))
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
overrun(5)
"""
    assert run_script(body).stdout == "0 7\ncaught\n"


def test_a_child_process_catches_its_own():
    body = """
import os
overrun(0)
if os.fork() == 0:
    overrun(5)
    os._exit(0)
os.wait()
overrun(0)
"""
    done = run_script(body)
    assert (done.returncode, done.stdout) == (0, "caught\n")


@pytest.mark.targets("cpu")
def test_a_system_call_that_fills_the_array(target):
    read = program(target, "int64_t read(int file, char *text, size_t n)", "x, n", link="libc.so.6")
    with open("/dev/zero", "rb") as zeros:
        assert read(zeros.fileno(), 1)[0] == 1
        with pytest.raises(TypeError, match=r"read\(\) goes past"):
            read(zeros.fileno(), 100)


def test_stores_are_caught_where_every_page_seems_resident(tmp_path):
    (tmp_path / "sandbox.c").write_text(
        "#include <string.h>\n"
        "int mincore(void *, size_t bytes, char *to) { memset(to, 1, bytes / 4096); return 0; }"
    )
    sandbox = compile_to(tmp_path / "sandbox.so", tmp_path / "sandbox.c", "gcc.so")
    done = run_script("for n in (0, 1, 0, 10**6, 0): overrun(n); print(n)", LD_PRELOAD=str(sandbox))
    assert done.stdout.split() == ["0", "caught", "1", "0", "caught", "1000000", "0"]


def test_a_host_may_lock_its_memory():
    """Locking brings pages in, as an overrun does. Here only the guard's are locked."""
    body = """
overrun(0)
libc, size = ctypes.CDLL(None), ctypes.c_size_t
spans = [[int(end, 16) for end in line.split()[0].split("-")] for line in open("/proc/self/maps")]
for start in [start for start, end in spans if end - start == 260 << 20]:
    print(libc.mlock(size(start), size(5 << 20)))
for n in (0, 5, 0):
    overrun(n)
"""
    words = run_script(body).stdout.split()
    if words[0] != "0":
        pytest.skip("no guard could be locked")
    assert words == ["0", "caught"]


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
