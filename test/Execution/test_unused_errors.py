"""An element that fails is an error, whether or not the program goes on to use it."""

import numpy as np
import pytest

from batches import check_errors
from harness import compiled

VARIABLES = {"x": np.arange(6.0), "i": np.array([1, 2, 9, 0]), "n": np.full((2, 2), np.nan)}


def test_elements_that_are_not_used(target):
    text = """
        y = x[i] # index 9
        return x[i][0] # index 9
        return x[i][::3] + 1 # index 9
        return (x[i] * 2).reshape(2, 2).sum(1)[:1] # index 9
        return triu(x[i].reshape(2, 2)) # index 9
        return concatenate((x[i], x))[3:] # index 9
        return x[i].shape # index 9
        return nanargmax(n, 0)[:0] # All-NaN
        return (2 ** (1 - i))[0] # negative
    """
    check_errors(target, text, **VARIABLES)


@pytest.mark.parametrize(
    "expression",
    [
        "x[i].sum()",
        "x[i][::-1]",
        "x[i[:, None] + i].ravel() + 1",
        "x[i].reshape(2, -1).T",
        "stack((x[i], x[-i]), 1)",
        "append(x, x[i])",
    ],
)
def test_no_kernel_is_added_where_all_are_used(expression):
    assert compiled("cpu", expression).explain(x=VARIABLES["x"], i=VARIABLES["i"]).kernels == 1
