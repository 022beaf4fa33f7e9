"""Every skeleton, forced in turn, at the extents and layouts where one could go wrong.

A call fails unless a kernel takes what is forced, so each case runs the kernel that it names. The
floats are small whole numbers, so that their sums are exact in any order.
"""

import numpy as np
import pytest

import arrjit
from harness import LAYOUTS, assert_same, check, compiled, on_cpu, on_gpus, reference

# Primes, and either side of vectors, warps, groups, tiles and forced parts (64).
EXTENTS = [2, 3, 5, 7, 8, 9, 13, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129]
EXTENTS += [255, 256, 257, 509, 1023, 1024, 1025]
# Tall and wide. A last axis of up to 4 elements is unrolled before any schedule is chosen.
SHAPES = [(2, 5), (257, 5), (3, 257), (7, 8), (17, 15), (31, 33), (33, 31), (64, 64), (65, 129)]
SHAPES += [(129, 65), (1025, 9), (9, 1025), (70, 260)]
# A GPU's `map` takes only rows of whole, aligned vectors.
ALIGNED_SHAPES = [(2, 8), (65, 12), (129, 132), (300, 1028)]

MAPS = ["map", "map,width=2", "serial", *on_cpu("map,streaming"), *on_gpus("block_strided")]
REDUCTIONS = ["row", "row,split", "serial", *on_cpu("map", "map,split", "column", "column,split")]
REDUCTIONS += on_gpus("block_strided", "block_strided,split")


def whole_numbers(shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).integers(-50, 50, shape).astype(dtype)


def sweep(target, text, schedule, cases):
    """Checks one compiled function on many arguments, so that they share variants."""
    function, oracle = compiled(target, text, schedule=schedule), reference(text)
    assert cases
    for arguments in cases:
        label = [(a.shape, a.strides) for a in arguments]
        assert_same(function(*arguments), oracle(*arguments), what=f"{schedule} {label}")


def shortest_loop(schedule):
    """A split needs more than one forced part, and under 8 terms no lanes share a loop."""
    return 65 if "split" in schedule else 8 if "row" in schedule else 2


def matrices(layouts=("contiguous", "transposed", "reversed"), axis=0, least=2):
    """Of the shapes whose `axis` is long enough: all in one layout, and a third in the others."""
    shapes = [shape for shape in SHAPES if shape[axis] >= least]
    return [
        (LAYOUTS[layout](whole_numbers(shape)),)
        for k, layout in enumerate(layouts)
        for shape in (shapes[k::3] if k else shapes)
    ]


@pytest.mark.parametrize(
    "value",
    ["x[::-1] * 2 + pad(x, 1)[2:, :-2]", "x.sum(0), x.sum(1), x.sum()", "x.cumsum(0), x.cumsum(1)"],
)
def test_empty_and_tiny_axes(target, value):
    shapes = [(0, 5), (5, 0), (1, 1), (1, 67), (67, 1), (2, 3), (257, 3)]
    sweep(target, f"def f(x): return {value}", None, [(whole_numbers(s),) for s in shapes])


@pytest.mark.parametrize("schedule", MAPS)
def test_map_at_every_length(target, schedule):
    cases = [(whole_numbers(n), whole_numbers(n, np.int8, 1)) for n in EXTENTS]
    sweep(target, "def f(a, b): return a * 2 + b, (b + 1).astype(uint8)", schedule, cases)


@pytest.mark.parametrize("schedule", MAPS)
def test_map_of_axes_that_do_not_join(target, schedule):
    cases = [(whole_numbers(shape), whole_numbers(shape[1], seed=1)) for shape in ALIGNED_SHAPES]
    sweep(target, "def f(a, b): return a - b", schedule, cases)


@pytest.mark.parametrize(
    "schedule",
    [
        "tiled",
        "serial",
        *on_cpu("map", "map,width=2", "tiled,streaming"),
        *on_gpus("block_strided", "tiled,width=16"),
    ],
)
def test_map_of_mixed_layouts(target, schedule):
    arrays = matrices(["contiguous", "reversed"])
    cases = [(a, LAYOUTS["transposed"](whole_numbers(a.shape, np.float64, 1))) for (a,) in arrays]
    sweep(target, "def f(a, b): return a - b", schedule, cases)


@pytest.mark.parametrize("schedule", MAPS)
def test_out_overlapping_an_input(target, schedule):
    for n in (2, 33, 1025):
        a = whole_numbers(n + 1)
        for source, out in [(a[1:], a[:-1]), (a[:-1], a[1:]), (a, a), (a[::-1], a)]:
            check(target, "x * 2 + 1", x=source, out=out, options={"schedule": schedule})


@pytest.mark.parametrize("schedule", ["tiled", *on_cpu("map"), *on_gpus("block_strided")])
def test_a_transpose_in_place(target, schedule):
    square = whole_numbers((40, 40))
    check(target, "x + 1", x=square.T, out=square, options={"schedule": schedule})


@pytest.mark.parametrize(
    "schedule", [*on_cpu("map", "map,streaming"), *on_gpus("block_strided", "coarsened_columns")]
)
def test_padded_stencil(target, schedule):
    text = """
    def f(u):
        p, q = pad(u, 1, mode="edge"), pad(u, 2)
        return p[:-2, 1:-1] + p[1:-1, 2:] - q[4:, :-4]
    """
    sweep(target, text, schedule, matrices())


@pytest.mark.parametrize("schedule", ["row", "row,split", "row,width=1", "row,steps=4", "serial"])
@pytest.mark.parametrize("name", ["sum", "argmax"])
def test_reduction_at_every_length(target, schedule, name):
    cases = [(whole_numbers(n),) for n in EXTENTS if n >= shortest_loop(schedule)]
    sweep(target, f"def f(x): return x.{name}()", schedule, cases)


@pytest.mark.parametrize(
    "schedule", ["row", "row,split", "row,width=1", "serial", *on_gpus("row,steps=4")]
)
def test_scan_at_every_length(target, schedule):
    cases = [(whole_numbers(n),) for n in EXTENTS if n >= shortest_loop(schedule)]
    sweep(target, "def f(x): return x.cumsum()", schedule, cases)


def test_unrolling_changes_no_bit_of_a_sum():
    x = np.random.default_rng(0).normal(size=100_003).astype(np.float32)
    text = "def f(x): return (x * x - x).sum()"
    assert len({compiled("cpu", text, schedule=f"steps={n}")(x).tobytes() for n in (1, 4, 32)}) == 1


@pytest.mark.parametrize("schedule", REDUCTIONS)
@pytest.mark.parametrize("axis", [0, 1])
def test_reduction_along_an_axis(target, schedule, axis):
    cases = matrices(axis=axis, least=shortest_loop(schedule))
    sweep(target, f"def f(x): return x.sum({axis}) + 1", schedule, cases)


@pytest.mark.parametrize("schedule", REDUCTIONS)
def test_reduction_of_several_values(target, schedule):
    cases = matrices(["contiguous", "transposed"], least=max(shortest_loop(schedule), 31))
    sweep(target, "def f(x): return x.argmin(0), x.max(0)", schedule, cases)


@pytest.mark.parametrize("schedule", REDUCTIONS)
@pytest.mark.parametrize("axis", [0, 1])
def test_scan_along_an_axis(target, schedule, axis):
    cases = matrices(["contiguous", "reversed"], axis, shortest_loop(schedule))
    sweep(target, f"def f(x): return cumsum(x, {axis}) * 2", schedule, cases)


@pytest.mark.targets("cuda", "opencl")
@pytest.mark.parametrize("schedule", ["map", "map,split"])
@pytest.mark.parametrize("value", ["x.sum(0) + 1", "x.argmin(0), x.max(0)", "cumsum(x, 0) * 2"])
def test_a_thread_takes_a_vector_of_columns(target, schedule, value):
    cases = [(whole_numbers(s),) for s in ALIGNED_SHAPES if s[0] >= shortest_loop(schedule)]
    sweep(target, f"def f(x): return {value}", schedule, cases)


@pytest.mark.parametrize(
    "schedule",
    ["row", *on_cpu("map", "row,streaming"), *on_gpus("block_strided", "row,threads=32,steps=2")],
)
def test_rows_that_are_read_again(target, schedule):
    text = """
    def f(x):
        shifted = x - x.max(1, keepdims=True)
        return shifted + shifted.sum(1, keepdims=True)
    """
    layouts = ["contiguous", "reversed"] + ["transposed"] * ("streaming" not in schedule)
    sweep(target, text, schedule, matrices(layouts, axis=1, least=shortest_loop(schedule)))


@pytest.mark.parametrize(
    "schedule",
    ["row", "row,split", *on_cpu("map,split", "column"), *on_gpus("block_strided,split")],
)
def test_reduction_over_axes_that_do_not_join(target, schedule):
    x = whole_numbers((70, 9, 140))
    text = "def f(x): return x[1:, :, 2:].sum((0, 2)), x[::2, 1:, ::3].argmax()"
    check(target, text, x, options={"schedule": schedule})


@pytest.mark.parametrize("schedule", REDUCTIONS)
def test_reductions_and_scans_into_their_own_input(target, schedule):
    x = whole_numbers((130, 130))
    options = {"schedule": schedule}
    check(target, "cumsum(x, 1)", x=x, out=x, options=options)
    check(target, "x.sum(0)", x=x, out=x[3], options=options)


@pytest.mark.parametrize(
    "schedule", [None, "serial", *on_cpu("map", "column"), *on_gpus("block_strided")]
)
def test_few_terms_go_left_to_right(target, schedule):
    x = np.random.default_rng(0).standard_normal((7, 50)).astype(np.float32) * 1000
    expected = x[0] + x[1] + x[2] + x[3] + x[4] + x[5] + x[6]
    for layout in ("contiguous", "transposed"):
        function = compiled(target, "def f(x): return x.sum(0)", schedule=schedule)
        assert_same(function(LAYOUTS[layout](x)), expected)


@pytest.mark.parametrize("schedule", REDUCTIONS)
def test_reductions_across_a_border(target, schedule):
    text = "def f(x): return pad(x, 1, mode='edge').sum(0), roll(x, 1, 1).max(1)"
    check(target, text, whole_numbers((70, 45)), options={"schedule": schedule})


def test_a_sum_does_not_depend_on_alignment(target):
    x = np.random.default_rng(0).standard_normal(40_000).astype(np.float32)
    function = compiled(target, "def f(x): return x.sum()")
    shifted = np.empty(x.size + 1, x.dtype)[1:]
    shifted[:] = x
    assert function(x) == function(shifted) == function(LAYOUTS["unaligned"](x))


def test_explain_names_what_is_forced(target):
    x = whole_numbers((64, 64))
    assert ": row " not in compiled(target, "x[:32].sum(0)").explain(x=x)
    assert ": row " in compiled(target, "x[:32].sum(0)", schedule="row").explain(x=x)


def test_forcing_a_split_adds_a_kernel(target):
    x = whole_numbers(200)
    for schedule, kernels in [("split", 2), ("nosplit", 1)]:
        assert compiled(target, "x.sum()", schedule=schedule).explain(x=x).kernels == kernels


@pytest.mark.parametrize(
    "schedule", ["tiled", "row", "split", *on_cpu("block_strided"), *on_gpus("column", "streaming")]
)
def test_a_schedule_that_no_kernel_takes_is_refused(target, schedule):
    function = compiled(target, "x.sum(1)", schedule=schedule)
    with pytest.raises(ValueError, match=f"can take the schedule '{schedule}'; they take "):
        function(x=whole_numbers((50, 7)))


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ("rows", "unknown schedule 'rows'; the choices are map, "),
        ("width=3", "'width' needs a power of two up to 64"),
        ("threads=4096", "'threads' needs a power of two up to 1024"),
        ("block=many", "'block' needs a count up to 1024"),
    ],
)
def test_an_unknown_schedule_is_refused(schedule, message):
    with pytest.raises(ValueError, match=message):
        arrjit.expression("x + 1", schedule=schedule)(x=whole_numbers(4))
