"""The schedules that only a GPU has, and the launch shapes that a caller may ask for."""

import numpy as np
import pytest

import arrjit
from harness import FLOATS, LAYOUTS, assert_same, check, compiled, random_array

pytestmark = pytest.mark.targets("cuda", "opencl")

# A forced split of a look-back scan has parts of this length, and 32 of them make a node.
PART = 512
LOOKBACK = "row,split,lookback"


def whole_numbers(shape, dtype=np.float32):
    return np.random.default_rng(0).integers(-50, 50, shape).astype(dtype)


@pytest.mark.parametrize("dtype", [np.int64, np.float32])
def test_lookback_scan_at_every_level(target, dtype):
    function = compiled(target, "def f(x): return cumsum(x) * 2", schedule=LOOKBACK)
    for length in [PART + 1, 2 * PART, 32 * PART + 1, 33 * PART + 2, 1100 * PART - 1]:
        x = whole_numbers(length, dtype)
        assert_same(function(x), np.cumsum(x) * 2, what=str(length))
    assert function.explain(x).kernels == 1


def test_lookback_scans_of_several_rows_and_values(target):
    options = {"schedule": LOOKBACK}
    x = whole_numbers((3, 35 * PART + 1), np.int8)
    check(target, "def f(x): return cumsum(x, 1), maximum.accumulate(x, 1)", x, options=options)
    z = whole_numbers(5 * PART + 3, np.complex128) * (1 - 2j)
    check(target, "cumsum(z)", z=z, out=z, options=options)


def test_a_long_float_scan_is_accurate_and_repeats_its_bits(target):
    x = np.random.default_rng(0).random(3_000_001, np.float32)
    function = compiled(target, "def f(x): return cumsum(x)", schedule="lookback")
    first = function(x)
    assert_same(first, np.cumsum(x, dtype=np.float64).astype(np.float32), ulps=4)
    for grid in (None, None, 1, 7):
        assert_same(function(x, grid=grid), first)


@pytest.mark.parametrize("layout", ["contiguous", "reversed", "unaligned"])
def test_a_ragged_last_vector_touches_nothing_beyond_the_row(target, layout):
    text = "def f(x, y): y[:-3] = cumsum(100 // x[:-3]); return x[:-3].min()"
    for length in (8, 13, 14, 15):
        x = np.arange(length, -3, -1, dtype=np.int32)
        y = LAYOUTS[layout](np.full(x.shape, 7))
        check(target, text, LAYOUTS[layout](x), y, options={"schedule": "width=4"})


@pytest.mark.parametrize("width", [9, 16, 17, 39, 40, 41, 300])
def test_steps_that_are_fitted_to_a_row(target, width):
    text = "def f(x): return x - x.max(1, keepdims=True) + x.sum(1, keepdims=True)"
    check(target, text, whole_numbers((19, width)), options={"schedule": "row,threads=8"})


@pytest.mark.parametrize("shape", [(3, 21, 50), (2, 200, 33), (700, 9), (1500, 12), (5, 9, 7, 40)])
def test_columns_that_are_read_again_take_one_kernel(target, shape):
    axis = int(len(shape) > 2)
    text = f"def f(x): return x - (x - x.max({axis}, keepdims=True)).sum({axis}, keepdims=True)"
    x = whole_numbers(shape)
    check(target, text, x)
    explanation = compiled(target, text).explain(x)
    assert explanation.kernels == 1
    assert " columns=" in explanation


@pytest.mark.parametrize(
    "schedule", ["columns=2,threads=4", "columns=8,threads=32,block=512", "columns=32,threads=1"]
)
def test_column_tiles(target, schedule):
    text = "def f(x): x[:] = cumsum(x, 0) - x.argmax(0); return x.min(0)"
    check(target, text, whole_numbers((150, 45)), options={"schedule": schedule})


def test_a_scan_down_many_columns_takes_one_kernel(target):
    text, x = "def f(x): return cumsum(x, 0)", whole_numbers((1401, 3001))
    check(target, text, x)
    assert " columns=" in compiled(target, text).explain(x)


STENCIL = "def f(u): return u[:-2, 1:-1] + u[2:, 1:-1] - u[1:-1, :-2] * u[1:-1, 2:]"


def test_coarsened_columns(target):
    options = {"schedule": "coarsened_columns"}
    for height in (5, 9, 10, 11, 43):
        check(target, STENCIL, whole_numbers((height, 37)), options=options)
    u = whole_numbers((3, 21, 70))
    check(target, "pad(u, 1)[1:-1, 2:, :-2] + roll(u, 1, 1)", u=u, options=options)
    check(target, "def f(u, v): u[:, 1:, 1:] += v[:, :-1, :-1]", u, u + 1, options=options)


@pytest.mark.parametrize(("dtype", "width"), [("f4", 36), ("f4", 38), ("f8", 36), ("u1", 42)])
def test_coarsened_rows_of_vectors(target, dtype, width):
    options = {"schedule": "coarsened"}
    for height in (10, 11, 43):
        check(target, STENCIL, whole_numbers((height, width), dtype), options=options)


def test_a_stencil_that_reads_what_it_writes_repeats_no_row(target):
    text = "def f(u, v): u += v[:-2, :-2] + v[2:, 2:] - v[1:-1, 1:-1]"
    u, v = whole_numbers((11, 600)), whole_numbers((13, 602))
    check(target, text, u, v, options={"schedule": "coarsened_columns"})
    # Its last thread would take some rows again.
    with pytest.raises(ValueError, match="can take the schedule 'coarsened'"):
        compiled(target, text, schedule="coarsened")(u, v)


STAGED = {"schedule": "staged"}


@pytest.mark.parametrize("width", [2, 3, 5, 10, 33, 64])
def test_staged_rows(target, width):
    text = "def f(x, g): return (x - x.max(1, keepdims=True)) * g, x.sum(1)"
    function, g = compiled(target, text, **STAGED), whole_numbers(width)
    for height in (2, 127, 128, 129, 1024, 1100):
        x = whole_numbers((height, width))
        assert_same(function(x, g), ((x - x.max(1, keepdims=True)) * g, x.sum(1)))
    # Longer rows of float64 would not fit in local memory.
    check(target, "cumsum(x, 1)", x=x[:, :33].astype(np.float64), options=STAGED)


@pytest.mark.parametrize("layout", ["contiguous", "unaligned", "swapped"])
def test_staged_rows_in_place(target, layout):
    text = "def f(x): x[1:-1] -= x[1:-1].min(1, keepdims=True)"
    check(target, text, LAYOUTS[layout](whole_numbers((300, 11))), options=STAGED)


@pytest.mark.parametrize("shape", [(3, 300, 10), (3, 10, 300), (2, 700, 3), (9, 35, 33)])
def test_a_transpose_with_a_short_side_is_staged(target, shape):
    text = "def f(a, b): return a + b.transpose(0, 2, 1)"
    a, b = whole_numbers(shape), whole_numbers(shape, np.int32).transpose(0, 2, 1).copy()
    check(target, text, a, b, options=STAGED)


def test_staging_stores_nothing_between_the_channels_that_are_written(target):
    text = "def f(x, y): x[:, 0], x[:, 2] = y[:, 1], y[:, 0] + y[:, 2]"
    check(target, text, whole_numbers((300, 3)), whole_numbers((300, 3)) + 1, options=STAGED)


def test_rows_that_the_last_group_lacks_look_nothing_up(target):
    text = "def f(k, table): return table[k - 1_000_000].sum(1)"
    k = whole_numbers((130, 9), np.int32) + 1_000_000
    check(target, text, k, whole_numbers(50), options=STAGED)


@pytest.mark.parametrize("shape", [(2000, 64, 33), (1400, 1001, 3)])
def test_many_short_runs_are_reduced_as_columns(target, shape):
    text, x = "def f(x): return x.sum((0, 2))", whole_numbers(shape, np.int32)
    check(target, text, x)
    assert "totals of the parts" in compiled(target, text).explain(x)


@pytest.mark.parametrize("width", [65, 257, 4095])
def test_steps_are_fitted_to_the_rows_of_a_large_sum(target, width):
    text, x = "def f(x): return x.sum(1)", whole_numbers((4_200_000 // width, width))
    check(target, text, x)
    assert "full in_registers" in compiled(target, text).explain(x)


EVERY_SKELETON = """
def f(x, y, k):
    e = exp(x - x.max(1, keepdims=True))
    return (x.ravel() * 3, y[1:, 1:] - y[:-1, :-1], x + y.T, e / e.sum(1, keepdims=True),
            x.sum(0), y.sum(), cumsum(y.ravel()), bincount(k), x[:40] @ y[:, :40])
"""


@pytest.mark.parametrize(("block", "grid"), [(1, None), (100, 3), (None, 1), (1024, 2**31 - 1)])
def test_any_launch_shape_gives_the_same_bits(target, block, grid):
    x, y = random_array((260, 77), np.float32), random_array((77, 260), np.float32)
    k = np.arange(999) % 13
    function = compiled(target, EVERY_SKELETON)
    assert_same(function(x, y, k, block=block, grid=grid), function(x, y, k))


def test_block_is_compiled_in_and_grid_is_not(target):
    function, x = compiled(target, "def f(x): return x + 1, x.sum(1)"), whole_numbers((70, 1000))
    explanation = function.explain(x, block=200)
    assert "map width=4 block=200" in explanation
    assert "threads=64 steps=4 block=192" in explanation
    before = function.compilations
    for grid in (1, 2, 50):
        assert_same(function(x, grid=grid), (x + 1, x.sum(1)))
    assert function.compilations == before + 1


def test_an_illegal_launch_shape_is_refused(target):
    x = np.zeros(3)
    with pytest.raises(ValueError, match=r"block must be from 1 to \d+ on .*, not 5000"):
        arrjit.evaluate("x + 1", {"x": x}, target=target, out=x, block=5000)
    with pytest.raises(ValueError, match="the CPU has no launch shape"):
        arrjit.evaluate("x + 1", {"x": x}, target="cpu", out=x, grid=1)
    assert not x.any()


@pytest.mark.parametrize("schedule", ["map,steps=4", "block_strided,steps=8", "map,split,steps=4"])
def test_unrolling_a_column_changes_no_bit(target, schedule):
    text, x = "def f(x): return x.sum(0), cumsum(x, 0)", random_array((149, 12), np.float32)
    rolled = compiled(target, text, schedule=schedule[:-1] + "1")
    assert_same(compiled(target, text, schedule=schedule)(x), rolled(x))


def test_a_short_inner_loop_is_written_out(target):
    text = "def f(x, y): return ((x[:, None] - y[None]) ** 2).sum(-1).argmin(-1)"
    x, y = whole_numbers((40_000, 19)), whole_numbers((41, 19))[::-1] + 1
    check(target, text, x, y)
    assert "unrolled" in compiled(target, text).emit("kernel", x, y)


def test_updates_take_one_lane(target):
    function = compiled(target, "def f(a): add.at(a, arange(30) % 7, 3)", schedule="width=2")
    with pytest.raises(ValueError, match="can take the schedule 'width=2'"):
        function(np.arange(30, dtype=np.uint16))


# OpenCL promises no atomic sums of floats.
ON_CUDA = pytest.mark.targets("cuda")


@pytest.mark.parametrize(
    "dtype", [np.int32, np.int64, *(pytest.param(dtype, marks=ON_CUDA) for dtype in FLOATS)]
)
def test_privatized_updates_reach_places_with_and_without_a_bin(target, dtype):
    text = "def f(sums, k, w): add.at(sums[::-1][::-2], k, w)"
    k = np.random.default_rng(0).integers(-3000, 3000, 9001)
    w = whole_numbers(k.shape, dtype) * (1 << 40 if dtype is np.int64 else 1)
    check(target, text, whole_numbers(6001, dtype), k, w, options={"schedule": "privatized"})


def test_a_large_histogram_is_privatized(target):
    k = np.arange(100_001) % 7
    check(target, "bincount(k)", k=k)
    function = compiled(target, "bincount(k)")
    assert "privatized" in function.explain(k=k)
    assert_same(function(k=k, block=33, grid=2), np.bincount(k))


def test_a_row_that_holds_a_loop_takes_one_step_at_a_time(target):
    a, b = whole_numbers((140, 17), np.uint8), whole_numbers((17, 3), np.uint8)
    options = {"schedule": "row"}
    assert "steps" not in compiled(target, "(a @ b).sum(0)", **options).explain(a=a, b=b)
    check(target, "(a @ b).sum(0) + 1", a=a, b=b, options=options)
