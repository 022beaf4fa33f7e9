"""Every skeleton, forced in turn, at the extents and layouts where one could go wrong.

The floats are small whole numbers, so that their sums are exact in any order.
"""

import numpy as np
import pytest

import arrjit
from harness import LAYOUTS, assert_same, check, compiled

# 0 to 3, primes, and either side of vectors, warps, groups, tiles and forced parts (64).
EXTENTS = [0, 1, 2, 3, 5, 7, 8, 9, 13, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129]
EXTENTS += [255, 256, 257, 509, 1023, 1024, 1025]
# Tall and wide.
SHAPES = [(0, 5), (5, 0), (1, 1), (1, 67), (67, 1), (2, 3), (257, 3), (3, 257), (7, 8), (17, 15)]
SHAPES += [(31, 33), (33, 31), (64, 64), (65, 129), (129, 65), (1025, 9), (9, 1025), (70, 260)]
MAPS = ["map", "block_strided", "tiled", "serial", "map,streaming", "map,width=2"]
FOLDS = ["map", "row", "column", "serial", "map,split", "row,split", "column,split"]


def whole_numbers(shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).integers(-50, 50, shape).astype(dtype)


def sweep(target, text, schedule, cases, oracle):
    """Checks one compiled function on many arguments, so that they share variants."""
    function = compiled(target, text, schedule=schedule)
    for arguments in cases:
        label = [(a.shape, a.strides) for a in arguments]
        assert_same(function(*arguments), oracle(*arguments), what=f"{schedule} {label}")


def matrices(layouts=("contiguous", "transposed", "reversed")):
    """Every shape in the first layout, and every third in the others."""
    for k, layout in enumerate(layouts):
        for shape in SHAPES[k::3] if k else SHAPES:
            yield (LAYOUTS[layout](whole_numbers(shape)),)


@pytest.mark.parametrize("schedule", MAPS)
def test_map_at_every_length(target, schedule):
    text = "def f(a, b): return a * 2 + b, (b + 1).astype(uint8)"
    cases = [(whole_numbers(n), whole_numbers(n, np.int8, 1)) for n in EXTENTS]
    sweep(target, text, schedule, cases, lambda a, b: (a * 2 + b, (b + 1).astype(np.uint8)))


@pytest.mark.parametrize("schedule", MAPS)
def test_map_of_mixed_layouts(target, schedule):
    cases = [(a, whole_numbers(a.shape, np.float64, 1).T.copy().T) for (a,) in matrices()]
    sweep(target, "def f(a, b): return a - b", schedule, cases, np.subtract)


@pytest.mark.parametrize("schedule", MAPS)
def test_out_overlapping_an_input(target, schedule):
    for n in (2, 33, 1025):
        a = whole_numbers(n + 1)
        for source, out in [(a[1:], a[:-1]), (a[:-1], a[1:]), (a, a), (a[::-1], a)]:
            check(target, "x * 2 + 1", x=source, out=out, options={"schedule": schedule})
    square = whole_numbers((40, 40))
    check(target, "x + 1", x=square.T, out=square, options={"schedule": schedule})


@pytest.mark.parametrize("schedule", ["map", "block_strided", "map,streaming"])
def test_padded_stencil(target, schedule):
    text = """
    def f(u):
        p, q = pad(u, 1, mode="edge"), pad(u, 2)
        return p[:-2, 1:-1] + p[1:-1, 2:] - q[4:, :-4]
    """

    def oracle(u):
        p, q = np.pad(u, 1, mode="edge"), np.pad(u, 2)
        return p[:-2, 1:-1] + p[1:-1, 2:] - q[4:, :-4]

    sweep(target, text, schedule, [c for c in matrices() if c[0].size], oracle)


@pytest.mark.parametrize("schedule", ["row", "row,split", "row,width=1", "row,steps=4", "serial"])
def test_folds_at_every_length(target, schedule):
    cases = [(whole_numbers(n),) for n in EXTENTS]
    sweep(target, "def f(x): return x.sum()", schedule, cases, np.sum)
    sweep(target, "def f(x): return x.cumsum()", schedule, cases, np.cumsum)
    sweep(target, "def f(x): return x.argmax()", schedule, cases[1:], np.argmax)


def test_unrolling_changes_no_bit_of_a_sum():
    x = np.random.default_rng(0).normal(size=100_003).astype(np.float32)
    sums = set()
    for steps in (1, 4, 32):
        function = compiled("cpu", "def f(x): return (x * x - x).sum()", schedule=f"steps={steps}")
        assert (f"steps={steps}" in function.explain(x)) == (steps > 1)
        sums.add(function(x).tobytes())
    assert len(sums) == 1


@pytest.mark.parametrize("schedule", FOLDS)
@pytest.mark.parametrize("axis", [0, 1])
def test_reduction_along_an_axis(target, schedule, axis):
    text = f"def f(x): return x.sum({axis}) + 1"
    sweep(target, text, schedule, matrices(), lambda x: x.sum(axis) + 1)


@pytest.mark.parametrize("schedule", FOLDS)
def test_reduction_of_several_values(target, schedule):
    text = "def f(x): return x.argmin(0), x.max(0)"
    cases = [c for c in matrices(["contiguous", "transposed"]) if c[0].size > 300]
    sweep(target, text, schedule, cases, lambda x: (x.argmin(0), x.max(0)))


@pytest.mark.parametrize("schedule", FOLDS)
@pytest.mark.parametrize("axis", [0, 1])
def test_scan_along_an_axis(target, schedule, axis):
    text = f"def f(x): return cumsum(x, {axis}) * 2"
    cases = matrices(["contiguous", "reversed"])
    sweep(target, text, schedule, cases, lambda x: np.cumsum(x, axis) * 2)


@pytest.mark.parametrize("schedule", ["row", "map", "row,threads=32,steps=2", "row,streaming"])
def test_rows_that_are_read_again(target, schedule):
    text = """
    def f(x):
        shifted = x - x.max(1, keepdims=True)
        return shifted + shifted.sum(1, keepdims=True)
    """

    def oracle(x):
        shifted = x - x.max(1, keepdims=True)
        return shifted + shifted.sum(1, keepdims=True)

    sweep(target, text, schedule, [c for c in matrices() if c[0].size], oracle)


@pytest.mark.parametrize("schedule", ["row", "row,split", "map,split", "column"])
def test_reduction_over_axes_that_do_not_join(target, schedule):
    x = whole_numbers((70, 9, 140))
    text = "def f(x): return x[1:, :, 2:].sum((0, 2)), x[::2, 1:, ::3].argmax()"
    check(target, text, x, options={"schedule": schedule})


@pytest.mark.parametrize("schedule", FOLDS)
def test_folds_into_their_own_input(target, schedule):
    x = whole_numbers((130, 130))
    options = {"schedule": schedule}
    check(target, "cumsum(x, 1)", x=x, out=x, options=options)
    check(target, "x.sum(0)", x=x, out=x[3], options=options)


@pytest.mark.parametrize("schedule", FOLDS)
def test_few_terms_go_left_to_right(target, schedule):
    x = np.random.default_rng(0).standard_normal((7, 50)).astype(np.float32) * 1000
    expected = x[0] + x[1] + x[2] + x[3] + x[4] + x[5] + x[6]
    for layout in ("contiguous", "transposed"):
        function = compiled(target, "def f(x): return x.sum(0)", schedule=schedule)
        assert_same(function(LAYOUTS[layout](x)), expected)


@pytest.mark.parametrize("schedule", FOLDS)
def test_folds_across_a_border(target, schedule):
    text = "def f(x): return pad(x, 1, mode='edge').sum(0), roll(x, 1, 1).max(1)"
    check(target, text, whole_numbers((70, 45)), options={"schedule": schedule})


def test_a_sum_does_not_depend_on_alignment(target):
    x = np.random.default_rng(0).standard_normal(40_000).astype(np.float32)
    function = compiled(target, "def f(x): return x.sum()")
    shifted = np.empty(x.size + 1, x.dtype)[1:]
    shifted[:] = x
    assert function(x) == function(shifted) == function(LAYOUTS["unaligned"](x))


@pytest.mark.parametrize(
    ("schedule", "text", "cpu", "gpu"),
    [
        ("map", "x + y", "map", "map"),
        ("block_strided", "x + y", "map", "spread"),
        ("tiled", "x + y.T", "tiled", "tiled"),
        ("serial", "x + y", "serial", "serial"),
        ("row", "(x + y).sum(0)", "row", "row"),
        ("column", "(x + y).sum(1)", "column", "spread"),
    ],
)
def test_forcing_takes_effect(target, schedule, text, cpu, gpu):
    x = whole_numbers((64, 64))
    explanation = compiled(target, text, schedule=schedule).explain(x=x, y=x.copy())
    assert (cpu if target == "cpu" else gpu) in explanation


def test_forcing_a_split_adds_a_kernel(target):
    x = whole_numbers(200)
    for schedule, kernels in [("split", 2), ("nosplit", 1)]:
        assert compiled(target, "x.sum()", schedule=schedule).explain(x=x).kernels == kernels


@pytest.mark.parametrize("schedule", ["rows", "width=3", "threads=4096"])
def test_an_unknown_schedule_is_refused(schedule):
    with pytest.raises(ValueError, match=schedule):
        arrjit.expression("x + 1", schedule=schedule)(x=whole_numbers(4))
