"""What only the CPU's skeletons do, at the extents where each could go wrong."""

import itertools

import numpy as np
import pytest

import arrjit
from harness import LAYOUTS, assert_same, check, compiled, random_array, reference

DTYPES = ["u1", "i2", "f4", ">f4", "f8"]


def whole_numbers(shape, dtype="f4", seed=0):
    return np.random.default_rng(seed).integers(0, 100, shape).astype(dtype)


def configured(function, *arguments, **names):
    """The kernels of a call, with each choice as an attribute of its op."""
    dumps = function.emit("passes", *arguments, **names).split("IR Dump After ")
    return next(dump for dump in dumps if dump.startswith("Configure"))


def sweep(text, cases, choice=None, **options):
    """Checks one compiled function on many arguments, so that they share variants.

    The kernels of each case must show the `choice`.
    """
    function, oracle = compiled("cpu", text, **options), reference(text)
    for arguments in cases:
        label = str([(a.shape, a.strides) for a in arguments])
        assert_same(function(*arguments), oracle(*arguments), what=label)
        assert not choice or choice in configured(function, *arguments), label


@pytest.mark.parametrize("dtype", DTYPES)
def test_short_rows_are_transposed(dtype):
    text = "def f(x): return maximum.accumulate(x, 1), x.max(1, keepdims=True) - x"
    shapes = [(rows, width) for rows in (16, 17, 95) for width in (5, 8, 9, 17, 32)]
    sweep(text, [(whole_numbers(shape, dtype),) for shape in shapes], "transposed_rows")


def test_short_rows_in_place():
    text = "x - x.sum(-1, keepdims=True)"
    for shape in [(16, 5), (37, 13), (3, 37, 31)]:
        x = whole_numbers(shape)
        check("cpu", text, x=x, out=x)
        assert "transposed_rows" in configured(compiled("cpu", text), x=x, out=x)


def test_a_short_row_is_read_in_an_inner_loop():
    text = "def f(x, y): return abs(x[:, None, :] - y).max(-1).argmin(-1)"
    cases = [(whole_numbers((45, d)), whole_numbers((19, d), seed=1)) for d in (5, 23, 130)]
    sweep(text, cases[:2], "transposed_rows")
    sweep(text, cases[2:])


@pytest.mark.parametrize(
    ("schedule", "widths"), [("map", [7, 32]), ("row", [33, 16_300]), ("row,streaming", [301])]
)
def test_a_costly_value_is_kept_for_a_later_loop(schedule, widths):
    text = """
    def f(x):
        e = exp(x - x.max(1, keepdims=True))
        return e / e.min(1, keepdims=True)
    """
    function = compiled("cpu", text, schedule=schedule)
    exp = compiled("cpu", "def f(x): return exp(x)")
    too_long = 16_400
    for width in (*widths, too_long):
        x = whole_numbers((19, width)) / 7
        e = exp(x - x.max(1, keepdims=True))
        assert_same(function(x), e / e.min(1, keepdims=True), what=str(width))
        assert ("kernel.cache" in configured(function, x)) == (width != too_long)


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
@pytest.mark.parametrize(
    ("schedule", "left"), [(None, "roll(x, 1, 1)[:, 1:]"), ("streaming", "x[:, :-1]")]
)
def test_overlapping_vectors_stay_inside_their_rows(dtype, schedule, left):
    function = compiled("cpu", f"def f(x): return x[:, 1:] + {left}", schedule=schedule)
    for width in (5, 8, 15, 16, 33, 64, 65, 200, 333):
        x = whole_numbers((9, width + 1), dtype)
        frame = np.ones((9, width + 8), dtype)
        expected = frame.copy()
        expected[:, 3:-5] = x[:, 1:] + x[:, :-1]
        function(x, out=frame[:, 3:-5])
        assert_same(frame, expected, what=str(width))
        assert "overlaps_tail" in configured(function, x, out=frame[:, 3:-5])


# Before AVX-512, narrower lanes are gathered, and a kernel that gathers does not bypass the cache.
@pytest.mark.parametrize(
    ("dtype", "schedule"),
    [("u1", None), ("i2", None), *itertools.product(["f4", "f8"], [None, "streaming", "buffered"])],
)
def test_lanes_that_straddle_a_border(dtype, schedule):
    pads = [f"pad(x, ((0, 0), (2, 3)), '{mode}')" for mode in ("edge", "reflect", "wrap")]
    text = f"def f(x, k): return roll(x, k, 1), roll(x[:, ::-1], -k, 1), {', '.join(pads)}"
    for width, k in [(5, 1), (17, 9), (70, 64), (333, 100)]:
        check("cpu", text, whole_numbers((9, width), dtype), k, options={"schedule": schedule})


def test_a_scan_down_whole_rows_that_outgrow_the_cache():
    text, x = "def f(x): return cumsum(x, 1)", whole_numbers((400, 61, 181))
    sweep(text, [(x,)], "skeleton = column")
    assert "rows_at_once" not in configured(compiled("cpu", text), x)


@pytest.mark.parametrize("dtype", ["u1", "f4", ">f8"])
def test_a_large_map_has_a_variant_for_each_tiny_width(dtype):
    text = "def f(x, y, v): return x * v + y.T, x[1:, 2:] - x[:-1, :-2][:, ::-1]"
    function, oracle, counts = compiled("cpu", text), reference(text), []
    for rows, width in [(400_001, 5), (400_002, 5), (400_003, 7), (99, 6), (99, 7)]:
        shapes = (rows, width), (width, rows), width
        arguments = [whole_numbers(shape, dtype, seed) for seed, shape in enumerate(shapes)]
        assert_same(function(*arguments), oracle(*arguments), what=str((rows, width)))
        counts.append(function.compilations)
    assert counts[0] == counts[1] < counts[2]
    assert counts[4] == counts[3]


def test_long_rows_are_cut_into_strips():
    x, y = whole_numbers((3, 40_001)), whole_numbers(40_001, seed=1)
    check("cpu", "x + y", x=x, y=y)
    check("cpu", "x + y", x=x, y=y, out=x)
    check("cpu", "cumsum(x, 0)", x=whole_numbers((70, 2051)))


@pytest.mark.parametrize("dtype", DTYPES)
def test_tiles_of_every_size(dtype):
    shapes = [(5, 300), (300, 5), (65, 257), (66, 1030), (131, 33)]
    cases = [(whole_numbers(s, dtype), whole_numbers(s[::-1], dtype, 1)) for s in shapes]
    sweep("def f(a, b): return a + b.T", cases, "skeleton = tiled")


def test_tiles_of_mixed_types():
    a, b, c = (whole_numbers((150, 70), dtype) for dtype in ("u1", "f8", "i8"))
    for schedule in ("tiled", "tiled,width=64"):
        out = np.empty((70, 150))
        check("cpu", "(a + b * c).T", a=a, b=b, c=c, out=out, options={"schedule": schedule})


@pytest.mark.parametrize(
    "expression",
    [
        "tile(x, (2, 3))",
        "repeat(x, 3)",
        "repeat(repeat(x, 2, 0), 9, 1)",
        "x.T.ravel()",
        "x[1:, 1:].reshape(-1) * 2",
    ],
)
def test_a_divided_index_becomes_two(expression):
    text = f"def f(x): return {expression}"
    sweep(text, [(whole_numbers(shape),) for shape in [(2, 9), (19, 33)]])
    assert "gather" not in compiled("cpu", text).emit("llvm", whole_numbers((40, 50)))


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_channels_are_written_out(dtype):
    text = "def f(x): return x.max((0, 1)), x.argmin(1), ascontiguousarray(x.transpose(2, 0, 1))"
    image = whole_numbers((13, 41, 3), dtype)
    sweep(text, [(image,), (LAYOUTS["transposed"](image),)])


def test_a_ragged_last_axis_becomes_a_loop():
    text = "def f(x, b): return sqrt(x) / b + sqrt(b) / (x + 1) - sqrt(x + b)"
    cases = [(whole_numbers((35, w)), whole_numbers(w, seed=1) + 1) for w in (5, 9, 11)]
    sweep(text, cases, "kernel.loop")
    check("cpu", "ascontiguousarray(x.T)", x=whole_numbers((3, 70), "u1"))


def test_short_runs_are_reduced_as_columns():
    text = "def f(x): return x.sum((0, 2)), x[:, 1].argmax(), x[:, :, 1:].min()"
    sweep(text, [(whole_numbers(shape),) for shape in [(40, 5, 7), (700, 19, 32)]], "the parts")


@pytest.mark.parametrize("dtype", ["i2", "f4", ">f8"])
def test_columns_are_reduced_and_written_in_one_kernel(dtype):
    text = """
    def f(x):
        y = x - x.min(1, keepdims=True)
        return y * y.sum(1, keepdims=True) - x[:, :1]
    """
    shapes = [(17, 19, 3), (16, 37, 64), (33, 17, 101), (9, 21, 1100)]
    arrays = [whole_numbers(shape, dtype) for shape in shapes]
    sweep(text, [(arrays[0],)] + [(x.T,) for x in arrays])
    for schedule in (None, "streaming"):
        sweep(text, [(x,) for x in arrays[1:]], "skeleton = column", schedule=schedule)
    function = compiled("cpu", text)
    assert [function.explain(x).kernels for x in arrays] == [1] * len(arrays)


def test_columns_in_place():
    text = "def f(x): x -= x.sum(1, keepdims=True)"
    for columns in (5, 64, 101):
        check("cpu", text, whole_numbers((16, 19, columns)), options={"schedule": "column"})


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("layout", ["contiguous", "unaligned"])
def test_float_scans_stream_only_where_they_line_up(axis, layout):
    text = f"def f(x, y): y[...] = cumsum(x, {axis})"
    for shape in ((40, 128), (40, 131)):
        x, y = whole_numbers(shape), LAYOUTS[layout](np.zeros(shape, "f4"))
        check("cpu", text, x, y, options={"schedule": "streaming"})
    assert "nontemporal" in compiled("cpu", text, schedule="streaming").emit("llvm", x, y)


@pytest.mark.parametrize("dtype", [np.int64, np.float32])
def test_a_lookback_scan_of_several_rows_and_values(dtype):
    text = "def f(x): return cumsum(x, 1) - maximum.accumulate(x, 1)"
    arrays = [whole_numbers(shape, dtype) for shape in ((1, 65), (3, 128), (5, 1999))]
    sweep(text, [(x,) for x in arrays], schedule="row,split,lookback")
    x = whole_numbers(100_003, dtype)
    check("cpu", "cumsum(x)", x=x, out=x)
    assert compiled("cpu", "def f(x): return cumsum(x)").explain(x).kernels == 1


def test_a_lookback_scan_has_the_same_bits_on_any_number_of_threads():
    x = np.random.default_rng(0).random(3_000_001, np.float32)
    function, usual = compiled("cpu", "def f(x): return cumsum(x)"), arrjit.get_num_threads()
    first = function(x)
    assert_same(first, np.cumsum(x, dtype=np.float64).astype(np.float32), ulps=4)
    try:
        for threads in (1, 3, 8 * usual):
            arrjit.set_num_threads(threads)
            assert_same(function(x), first)
    finally:
        arrjit.set_num_threads(usual)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_remainders_are_exact_beside_a_whole_quotient(dtype):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    y = (2 ** rng.uniform(info.minexp - info.nmant, 40, 20_000)).astype(dtype)
    x = y * np.rint(2 ** rng.uniform(0, info.nmant + 3, y.size)).astype(dtype)
    for near in (x, np.nextafter(x, dtype(0)), -np.nextafter(x, info.max)):
        check("cpu", "fmod(x, y), x % y, x // y", x=near, y=y)


def test_a_function_that_gathers_is_not_streamed():
    x = np.zeros(1 << 22)
    for name, streams in (("cosh", True), ("erf", False)):
        explanation = compiled("cpu", f"def f(x): return {name}(x)").explain(x)
        assert ("streaming" in explanation) == streams


@pytest.mark.parametrize("dtype", ["u1", "f4", ">f8"])
@pytest.mark.parametrize(
    ("value", "widths"),
    [
        ("x + x[0]", (3, 7, 33, 100)),
        ("x - x.min(1, keepdims=True)", (5, 23, 70)),
        ("maximum.accumulate(x, 1)", (9, 1001)),
    ],
)
def test_short_rows_are_buffered(dtype, value, widths):
    text = f"def f(x, y): y[1:-1] = {value}"
    for width, layout in zip(widths, ("contiguous", "unaligned") * 2, strict=False):
        x = whole_numbers((301, width), dtype)
        y = LAYOUTS[layout](whole_numbers((303, width), dtype, seed=1))
        check("cpu", text, x, y, options={"schedule": "buffered"})
        assert "nontemporal" in compiled("cpu", text, schedule="buffered").emit("device", x, y)


def test_threads_share_the_lines_of_buffered_results():
    text = "def f(x): return x[1:, 1:] - x[:-1, :-1], x[1:, 1:] > 50"
    cases = [(whole_numbers((20_011, 38)),), (whole_numbers((1009, 9, 21)),)]
    sweep(text, cases, "noalias, buffered", schedule="buffered")


def test_only_what_is_wholly_replaced_is_buffered():
    x, y = whole_numbers((301, 37)), whole_numbers((301, 37), seed=1)
    for store in ("y += x[0]", "y[:, 1:] = x[:, 1:]", "y[:, ::2] = x[:, ::2]", "y[x > 9] = 0"):
        text = f"def f(x, y): {store}"
        check("cpu", text, x, y, options={"schedule": "buffered"})
        assert "nontemporal" not in compiled("cpu", text, schedule="buffered").emit("device", x, y)


def at_page_offset(offset, size=1 << 22):
    memory = np.ones(size + 2048, np.float32)
    return memory[(-memory.ctypes.data % 4096 + offset) // 4 :][:size]


def test_a_result_is_not_placed_just_past_an_input():
    function = compiled("cpu", "def f(x): return x + 1")
    for offset in range(16, 4096, 240):
        x = at_page_offset(offset, 1 << 19)
        result = function(x)
        assert (result.ctypes.data - x.ctypes.data) % 4096 >= 512 and (result == 2).all()


def test_an_argument_just_past_an_input_is_not_streamed():
    function, x = compiled("cpu", "def f(x, y): y[...] = x + 1"), at_page_offset(16)
    for offset, streams in ((32, False), (2048, True), (128, False), (16, True)):
        assert ("streaming" in function.explain(x, at_page_offset(offset))) == streams


@pytest.mark.parametrize(
    "name", ["add", "minimum", "maximum", "multiply", "bitwise_and", "bitwise_xor"]
)
@pytest.mark.parametrize("dtype", ["i1", "u2", "i8"])
def test_privatized_updates_change_only_their_own_elements(name, dtype):
    text = f"def f(a, k, w): {name}.at(a[::2], k, w)"
    k = np.random.default_rng(0).integers(-300, 300, (37, 27))
    a, w = random_array(1300, dtype), random_array(k.shape, dtype, seed=1) | 1
    check("cpu", text, a[::2], k, w, options={"schedule": "privatized"})


def test_updates_are_privatized_only_if_they_are_many_and_commute():
    k = np.random.default_rng(0).integers(0, 500, 200_003)
    w = random_array(k.shape, "f8")
    for text, a, options, is_privatized in [
        ("add.at(a, k, 1)", np.zeros(500, int), {}, True),
        ("add.at(a, k, 1)", np.zeros(500_000, int), {}, False),
        ("add.at(a, k, 1)", np.zeros(500, int)[::-1], {}, False),
        ("add.at(a, k, w)", np.zeros(500), {}, False),
        ("add.at(a, k, rint(w))", np.zeros(500), {"fastmath": True}, True),
        ("a[k] = k * k", np.zeros(500, int), {}, False),
    ]:
        program = f"def f(a, k, w): {text}"
        check("cpu", program, a, k, w, options=options)
        explained = compiled("cpu", program, **options).explain(a, k, w)
        assert ("privatized" in explained) == is_privatized, text


def test_a_count_of_bins_from_the_data_chooses_at_run_time():
    k = np.random.default_rng(0).integers(0, 500, 200_003)
    sweep("def f(k): return bincount(k)", [(k,), (k * 3000,)], "privatized")
