"""`np.vectorize` hands its function Python scalars, and takes its dtype from the first result."""

import math

import numpy as np
import pytest

import arrjit
from harness import assert_same

BYTES = np.array([200, 3, 255], np.uint8)
SINGLES = np.float32([0.1, 1e30, -2.5])
HALVE = np.vectorize(lambda v: (v + v) // 2)
WIDE = np.vectorize(lambda v: v * 1000, otypes=[np.int32])

pytestmark = pytest.mark.filterwarnings("ignore:overflow")


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (lambda x: np.vectorize(lambda v: (v + v) // 2)(x), BYTES),
        (lambda x: HALVE(x) + WIDE(x), BYTES),
        (lambda x: np.vectorize(lambda v: v * v / v)(x), SINGLES),
        (lambda x: np.vectorize(lambda v, k: v / k)(x, 3), SINGLES),
        (lambda x: np.vectorize(lambda a, b: a - b, otypes="d")(x, x[:, None]), BYTES),
        (lambda x: np.vectorize(lambda v: (v > 5, v / 2))(x), BYTES),
        (lambda x: np.vectorize(lambda v: v + v, otypes=[int])(x > 5), BYTES),
        (lambda x: np.vectorize(lambda v: v if v > 0 else 0, otypes=[float])(-x), SINGLES),
        (lambda x: np.vectorize(float)(x), SINGLES),
        (lambda x: np.vectorize(math.fabs)(x), SINGLES),
        (lambda x: WIDE(x[:0]), BYTES),
    ],
)
def test_values_and_dtypes(target, function, x):
    assert_same(arrjit.jit(function, target=target)(x), function(x))


def test_a_dtype_that_depends_on_the_first_element(target):
    def function(x):
        return np.vectorize(lambda v: v if v > 0 else 0)(x)

    compiled = arrjit.jit(function, target=target)
    assert_same(compiled(SINGLES), function(SINGLES))
    with pytest.raises(TypeError, match="every result to int64.*otypes"):
        compiled(-SINGLES)


def test_a_result_must_fit_the_first_one_s_dtype(target):
    with pytest.raises(OverflowError):
        arrjit.jit(lambda x: np.vectorize(lambda v: v + v)(x), target=target)(np.uint8([1, 200]))


def test_no_elements_give_no_dtype():
    with pytest.raises(ValueError, match="size 0 inputs"):
        arrjit.evaluate("HALVE(BYTES[:0])")
