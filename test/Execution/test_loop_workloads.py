"""The benchmark's programs with loops give Python's results, in order and in parallel."""

import sys
from pathlib import Path

import numpy as np
import pytest

import arrjit
from harness import assert_same

sys.path.append(str(Path(__file__).parents[2] / "tools" / "bench"))
from loop_arguments import PROGRAMS
from loop_workloads import WORKLOADS

# Those with a float sum of an array. Sums that are written as loops match bit for bit.
SUMMING = {
    *("lower_gram", "basket_totals", "class_means", "eliminate", "cholesky", "gram_schmidt"),
    *("convolve_windows", "moving_scores", "k_means"),
}
# NumPy gives a scalar's square to libm's pow.
SQUARING = {"distances"}


class Scale(float):
    """Makes a whole extent of the one that it multiplies."""

    def __rmul__(self, extent):
        return max(round(extent * float(self)), 13)


@pytest.mark.parametrize("schedule", ["", "parallel,optional"])
@pytest.mark.parametrize("name", WORKLOADS | PROGRAMS)
def test_matches_python(target, name, schedule):
    function, make_arguments, _ = (WORKLOADS | PROGRAMS)[name]
    arguments = make_arguments(np.random.default_rng(0), Scale(0.01 if name in WORKLOADS else 0.05))
    actual = arrjit.jit(function, target=target, schedule=schedule)(*arguments)
    tolerances = {"ulps": 8, "atol": 1e-12} if name in SUMMING | SQUARING else {}
    assert_same(actual, function(*arguments), **tolerances)
