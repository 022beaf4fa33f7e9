"""C functions, from a shared library or an address."""

import ctypes

import numpy as np
import pytest

import arrjit
from harness import assert_same, random_array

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


@pytest.mark.targets("cuda", "opencl")
def test_a_gpu_cannot_call_host_code(target):
    with pytest.raises(arrjit.Error, match="j0"):
        arrjit.evaluate(PROGRAM, {"x": X}, link="libm.so.6", target=target)
