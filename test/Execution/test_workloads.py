"""The benchmark's NumPy programs compile as they are written."""

import ast
import runpy
from pathlib import Path

import numpy as np
import pytest

from harness import check, compiled

PATH = Path(__file__).parents[2] / "tools" / "bench" / "workloads.py"
WORKLOADS = runpy.run_path(str(PATH))["WORKLOADS"]
SOURCE = PATH.read_text()
TEXTS = {
    node.name: ast.get_source_segment(SOURCE, node)
    for node in ast.parse(SOURCE).body
    if isinstance(node, ast.FunctionDef)
}
ELEMENTS = 1 << 18

# For those with a math function or a float sum. The others match bit for bit.
TOLERANCES = {
    "polynomial": {"ulps": 4, "atol": 1e-15},
    "haversine": {"ulps": 64},
    "black_scholes": {"atol": 1e-4},
    "bias_silu": {"ulps": 8},
    "softmax": {"ulps": 12},
    "layer_norm": {"atol": 2e-6},
    "squared_error": {"ulps": 4},
    "column_norm": {"ulps": 16},
}


def arguments(name):
    return WORKLOADS[name][1](np.random.default_rng(0), ELEMENTS)


@pytest.mark.parametrize("name", WORKLOADS)
def test_matches_numpy(target, name):
    check(target, TEXTS[name], *arguments(name), **TOLERANCES.get(name, {}))


@pytest.mark.parametrize(
    "name", ["softmax", "layer_norm", "laplacian", "nearest_centre", "alpha_blend"]
)
def test_is_one_kernel_with_no_temporary(target, name):
    plan = compiled(target, TEXTS[name]).explain(*arguments(name))
    assert (plan.kernels, plan.temporaries) == (1, 0)
