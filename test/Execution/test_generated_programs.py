"""A seeded share of what `tools/dev fuzz` runs, and the smallest case of each fault it found."""

import numpy as np
import pytest

import arrjit
from fuzzer.judge import judge
from fuzzer.programs import generate
from harness import check, compiled, random_array

BATCHES = 10
# Together about a minute. A driver takes far longer to build a program than the CPU target does.
PROGRAMS_IN_A_BATCH = {"cpu": 30, "cuda": 10, "opencl": 3}


@pytest.mark.parametrize("batch", range(BATCHES))
def test_generated_programs(target, batch):
    compared = 0
    for seed in range(1000 * batch, 1000 * batch + PROGRAMS_IN_A_BATCH[target]):
        case = generate(seed)
        verdict = judge(case, target)
        assert not verdict.failed, f"seed {seed}: {verdict.kind}: {verdict.detail}\n{case}"
        compared += verdict.kind == "same"
    assert compared


def test_a_reshape_that_merges_no_axes_is_a_view(target):
    text = "def f(a): a.reshape(a.shape[::-1])[0, 1] = 9"
    check(target, text, np.zeros((2, 6))[:, :2])


def test_a_scatter_of_rows_does_not_stream(target):
    text = "def f(a, b): b[arange(b.shape[0])] = a"
    a, b = random_array((2, 3, 21), np.float32)
    check(target, text, a, b, options={"schedule": "streaming"})


def test_a_cast_of_an_array_without_axes_is_an_array(target):
    check(target, "def f(x): y = z = x.astype(int32); y += 1; y[...] *= 2; return z", np.ones(()))


@pytest.mark.parametrize("flat", ["a.reshape(-1)", "a.ravel()"])
def test_a_reshape_that_is_a_view_on_only_some_passes(target, flat):
    loop = "def f(a, n):\n for i in range(n):\n  a = a.T\n  {}\n return a"
    a = random_array((4, 6))
    check(target, loop.format(f"a[0, 0] = {flat}[1]"), a, 99)
    check(target, loop.format(f"{flat}[1] += 1"), a, 3)
    with pytest.raises(ValueError, match="read-only"):
        compiled(target, loop.format(f"{flat}[1] = 0"))(a, 99)


def test_numbers_and_triangles_lose_a_swapped_byte_order(target):
    a = arrjit.to_device(np.ones((2, 2), ">f4"), target)
    results = compiled(target, "a[0, 1], tril(a)")(a)
    assert [result.dtype for result in results] == [np.float32] * 2


def test_a_choice_of_truth_values_is_one(target):
    check(target, "choose(i, [m, ~m])", i=np.array([0, 1, 1]), m=np.array([True, True, False]))
