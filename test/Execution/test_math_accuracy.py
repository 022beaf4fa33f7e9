"""The math functions' error bounds, and that a value does not depend on its position."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from harness import FLOATS, assert_same, compiled, random_array

TOOL = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "accuracy.py"))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_errors_are_within_their_bounds(target, dtype):
    with np.errstate(all="ignore"):
        (cells,) = TOOL["measure"](dtype, [target], 3000).values()
    worst = {function.name: cell for function, cell in zip(TOOL["FUNCTIONS"], cells, strict=True)}
    assert {name: cell for name, cell in worst.items() if cell.endswith("*")} == {}


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_position_does_not_matter(target, dtype):
    function = compiled(target, "def f(x): return exp(x), log(x), tanh(x), sin(x), tan(x), x ** x")
    x = abs(random_array(211, dtype))
    x[::7] *= 1e12  # These take the libraries' slow paths, beside lanes that do not.
    whole = function(x)
    assert_same(function(x[::-1]), tuple(y[::-1] for y in whole))
    assert_same(function(x[5:-3]), tuple(y[5:-3] for y in whole))
    for index in range(8):
        assert_same(function(x[index : index + 1]), tuple(y[index : index + 1] for y in whole))
