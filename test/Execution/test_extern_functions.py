"""C functions of scalars, from a shared library or an address."""

import ctypes
import gc
import shutil
from pathlib import Path

import numpy as np
import pytest

import arrjit
from c_code import FUNCTIONS, built
from harness import assert_same, compiled, random_array

pytestmark = pytest.mark.targets("cpu")

PROGRAM = 'j0 = extern("double j0(double)")\nj0(x) + 1'
LIBM = ctypes.CDLL("libm.so.6")
C_J0 = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(("j0", LIBM))
X = random_array(101, np.float64)
EXPECTED = np.array([C_J0(x) for x in X]) + 1


@pytest.mark.parametrize(
    "link",
    ["libm.so.6", [LIBM], {"j0": C_J0}, {"j0": ctypes.cast(C_J0, ctypes.c_void_p).value}],
    ids=["path", "CDLL", "function", "address"],
)
def test_declared_in_the_program(target, link):
    assert_same(arrjit.evaluate(PROGRAM, {"x": X}, link=link, target=target), EXPECTED)


def test_declared_in_python(target):
    j0 = arrjit.extern("double j0(double)", link="libm.so.6")
    assert_same(j0(X, target=target) + 1, EXPECTED)
    assert_same(arrjit.evaluate("j0(x) + 1", {"j0": j0, "x": X}, target=target), EXPECTED)
    assert_same(arrjit.jit(lambda x: j0(x) + 1, target=target)(X), EXPECTED)


def test_arguments_broadcast_and_convert(target):
    ldexp = arrjit.extern("float ldexpf(float x, int exponent)", link="libm.so.6")
    x, exponents = random_array((9, 1)), np.arange(-3, 4, dtype=np.int8)
    assert_same(ldexp(x, exponents, target=target), np.ldexp(x, exponents))


def test_python_callback_is_kept_alive(target):
    signature = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)
    triple = arrjit.extern("int triple(int)", link=signature(lambda n: 3 * n))
    values = np.arange(70_000, dtype=np.int32)
    assert_same(triple(values, target=target), 3 * values)


@pytest.mark.parametrize(
    ("link", "cause"),
    [(None, "j0"), ("libz.so.1", "j0"), ("/no/such/library.so", "/no/such/library.so")],
)
def test_unresolved(target, link, cause):
    out = np.zeros_like(X)
    with pytest.raises(arrjit.LinkError, match=cause):
        arrjit.evaluate(PROGRAM, {"x": X}, link=link, target=target, out=out)
    assert not out.any()


def test_a_row_routine_whose_length_comes_last(target):
    copy = arrjit.extern("void memcpy(uint8_t out[n], const uint8_t in[n], size_t n);", "libc.so.6")
    rows = random_array((5, 3, 70), np.uint8)[:, ::-1]
    assert_same(copy(rows), rows)


def test_cffi(target):
    ffi = pytest.importorskip("cffi").FFI()
    ffi.cdef("double j0(double);")
    library = ffi.dlopen("libm.so.6")
    assert_same(arrjit.extern("double j0(double)", library.j0)(X) + 1, EXPECTED)
    scale = ffi.callback("double(double, double *)", lambda x, factor: x * factor[0])
    factor = ffi.new("double *", 3)
    assert_same(arrjit.extern("double f(double, void *)", scale, context=factor)(X), 3 * X)


def test_numba(target):
    cube = pytest.importorskip("numba").cfunc("float64(float64)")(lambda x: x * x * x)
    assert_same(arrjit.extern("double cube(double)", cube)(X), X * X * X)


def test_low_level_callable(target):
    wrap = pytest.importorskip("scipy").LowLevelCallable
    assert_same(arrjit.evaluate(PROGRAM, {"x": X}, link={"j0": wrap(C_J0)}), EXPECTED)
    signature = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double, ctypes.c_void_p)
    shift = wrap(signature(lambda x, data: x + data), ctypes.c_void_p(40))
    assert_same(arrjit.extern("double shift(double, void *user_data)", shift)(X), X + 40)
    text = 'extern("double shift(double, void *)")(x)'
    assert_same(arrjit.evaluate(text, {"x": X}, link={"shift": shift}), X + 40)


@pytest.mark.parametrize(
    "prototype",
    [
        'extern "C" double j0(const double x) noexcept;',
        "/* Bessel (first kind) */ npy_float64 j0(npy_double x); // order 0",
        "typedef double real; extern real j0 (real __x) __attribute__ ((__nothrow__, __const__));",
    ],
)
def test_prototypes_as_in_a_header(target, prototype):
    assert_same(arrjit.extern(prototype, "libm.so.6")(X) + 1, EXPECTED)


def test_output_pointers_and_complex_numbers(target):
    text = """
        frexp = extern("double frexp(double, int *)")
        sincos = extern("void sincos(double x, double *sine, double *cosine)")
        sine = extern("double sin(double x)")
        conjugate = extern("double complex conj(double complex z)")
        def f(x): return frexp(x) + (sincos(x)[0] - sine(x=x), conjugate(x + 2j))
    """
    results = compiled(target, text, link="libm.so.6")(X)
    assert_same(results, (*np.frexp(X), np.zeros_like(X), X - 2j), atol=1e-15)


@pytest.mark.parametrize(
    ("prototype", "error", "cause"),
    [
        ("int f(int, ...)", NotImplementedError, "variadic"),
        ("long double f(int)", TypeError, "'long double' is not a C type"),
        ("gsl_mode_t f(int)", TypeError, "may declare it first"),
        ("half f(int)", NotImplementedError, "'half'"),
        ("char *f(int)", NotImplementedError, "result that is a pointer"),
        ("int f(int (*g)(int))", NotImplementedError, "pointer to a function"),
        ("int f(int **p)", NotImplementedError, "pointer to a pointer"),
        ("union u { int a; }; int f(int)", NotImplementedError, "union"),
        ("struct s { int a : 3; }; int f(int)", NotImplementedError, "bit-field"),
        ("struct s { int *a; }; int f(int)", NotImplementedError, "pointer within a struct"),
        ("struct s { int a; } __attribute__((packed)); int f(int)", NotImplementedError, "packed"),
        ("int f(struct s)", TypeError, "members of 'struct s' are not declared"),
        ("int f(const float *x, int n)", TypeError, r"write 'x\[n\]' for a row"),
        ("int f(const float x[n], float n)", TypeError, "'n' is not an integer parameter"),
        ("int f(const float x[])", SyntaxError, "expected an extent"),
        ("int f(int a, int a)", SyntaxError, "two parameters named 'a'"),
        ("int f(int); int g(int);", SyntaxError, "no more than one function"),
        ("void f(int)", TypeError, "pure=False"),
    ],
)
def test_refused_prototypes(target, prototype, error, cause):
    with pytest.raises(error, match=cause):
        arrjit.evaluate(f"extern({prototype!r})(1)", {})


@pytest.mark.parametrize("link", [None, "libm.so.6"])
def test_a_program_names_only_what_is_linked(target, link):
    """libm depends on libc, which has getpid. Its variables are not functions."""
    for name in ("getpid", "signgam"):
        with pytest.raises(arrjit.LinkError, match=f"'{name}' is not"):
            arrjit.evaluate(f'extern("int {name}(void)")()', {}, link=link)
    with pytest.raises(TypeError, match="link"):
        arrjit.evaluate('extern("int getpid(void)", link="libc.so.6")()', {}, link=link)


def test_two_modules_give_one_name_to_different_functions(target, tmp_path, monkeypatch):
    monkeypatch.setenv("ARRJIT_CACHE_DIR", str(tmp_path))
    floor, ceil = (arrjit.extern("double f(double)", one) for one in (LIBM.floor, LIBM.ceil))
    assert_same((floor(X), ceil(X), floor(X)), (np.floor(X), np.ceil(X), np.floor(X)))
    assert ceil.compilations == 0, "the second should have come from the disk"
    with pytest.raises(TypeError, match="links 'f' to a second C function"):
        arrjit.jit(lambda x: floor(x) + ceil(x))(X)


def test_each_function_comes_from_its_own_link(target):
    j1 = arrjit.extern("double j1(double)", "libm.so.6")
    j0 = arrjit.extern("double j0(double)", LIBM.floor)
    assert_same(arrjit.jit(lambda x: (j1(x), j0(x)))(X)[1], np.floor(X))


def test_a_library_is_loaded_for_as_long_as_it_is_needed(target, tmp_path):
    path = shutil.copy(built(FUNCTIONS, "gcc.so"), tmp_path / "libonce.so")
    text = 'def f(n): return extern("int collatz(unsigned char)")(n)'
    function = arrjit.compile(text, link=path).f
    path.unlink()
    gc.collect()
    assert function(27) == 111
    assert str(path) in Path("/proc/self/maps").read_text()
    del function
    gc.collect()
    assert str(path) not in Path("/proc/self/maps").read_text()


@pytest.mark.targets("cuda", "opencl")
def test_a_gpu_plan_splits_around_a_host_call(target):
    text = 'j0 = extern("double j0(double)")\ndef f(x): return j0(x * 2) + 1'
    f, x = compiled(target, text, link="libm.so.6"), arrjit.to_device(X / 2, target)
    assert_same(f(x).to_numpy(), EXPECTED)
    steps = [line for line in f.explain(x).splitlines() if line.startswith(("kernel", "on the"))]
    assert [step.partition(":")[0] for step in steps] == ["kernel 1", "on the host", "kernel 2"]
    assert steps[1] == "on the host: j0; waits for the device, and 1.6 kB cross over"
    with pytest.raises(arrjit.LinkError, match="'j0' can only run on the host") as raised:
        compiled(target, text, link="libm.so.6", host_calls=False)(x)
    assert "j0(x * 2)" in str(raised.value)


@pytest.mark.targets("cuda", "opencl")
def test_only_its_operands_go_to_the_host(target):
    text = 'j0 = extern("double j0(double)")\ndef f(x): return j0(x[7]) + 1, j0(x[:0])'
    f, x = compiled(target, text, link="libm.so.6"), np.tile(X, (50, 1))
    assert_same(f(x), (EXPECTED, x[:0]))
    assert "1.6 kB cross over" in f.explain(x)
