"""A seeded share of what `tools/dev fuzz` runs, and the smallest case of each fault it found."""

import ml_dtypes
import numpy as np
import pytest

import arrjit
from fuzzer.judge import judge
from fuzzer.programs import generate
from harness import check, check_error, compiled, random_array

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
    check(target, text, a, b, options={"schedule": "streaming,optional"})


def test_a_cast_of_an_array_without_axes_is_an_array(target):
    check(target, "def f(x): y = z = x.astype(int32); y += 1; y[...] *= 2; return z", np.ones(()))


@pytest.mark.parametrize("flat", ["a.reshape(-1)", "a.ravel()"])
def test_a_reshape_that_is_a_view_on_only_some_passes(target, flat):
    loop = "def f(a, n):\n for i in range(n):\n  a = a.T\n  {}\n return a"
    a = random_array((4, 6))
    check(target, loop.format(f"a[0, 0] = {flat}[1]"), a, 99)
    check(target, loop.format(f"{flat}[1] += 1"), a, 3)
    check(target, loop.format(f"{flat}[i % 24] = i"), a, 99)
    check(target, loop.format(f"v = {flat}; a[1, 1] = i; a[0] = v[:len(a[0])] + v[7]"), a, 99)


@pytest.mark.parametrize("flat", ["reshape(-1)", "reshape(2, -1)", "ravel()"])
def test_a_reshape_that_is_a_view_for_only_some_extents(target, flat):
    text = f"""
def f(a, k):
    b = a[: k[0], : k[1], : k[2]]
    v = b.{flat}
    b += 1
    v *= 3
    return v + 0
"""
    a = np.arange(2 * 3 * 8).reshape(2, 3, 8)
    for extents in [(2, 3, 8), (2, 1, 8), (1, 2, 8), (2, 3, 1), (2, 1, 1), (2, 2, 4), (0, 2, 4)]:
        check(target, text, a, np.array(extents))
        check(target, text, np.arange(96).reshape(2, 3, 16)[..., ::2], np.array(extents))


def test_numbers_and_triangles_lose_a_swapped_byte_order(target):
    a = arrjit.to_device(np.ones((2, 2), ">f4"), target)
    results = compiled(target, "a[0, 1], tril(a)")(a)
    assert [result.dtype for result in results] == [np.float32] * 2


def test_a_choice_of_truth_values_is_one(target):
    check(target, "choose(i, [m, ~m])", i=np.array([0, 1, 1]), m=np.array([True, True, False]))


@pytest.mark.parametrize(
    "made",
    [
        "a.flat[1::3]",
        "asfortranarray(a)",
        "asfortranarray(a.T)",
        "a.conj()",
        "conj(a)",
        "einsum('ij->ji', a)",
        "einsum('ii->i', a)",
        "einsum('ij->i', a)",
        "linalg.matrix_power(a, 1)",
        "rot90(a, 4)",
        "int64(a)",
        "int32(a)",
        "meshgrid(a[0], a[1], sparse=True, copy=False)[1]",
        "meshgrid(a[0], a[1], sparse=True)[1]",
        "ix_(a[0], a[1])[0]",
    ],
)
def test_a_result_shares_memory_where_numpys_does(target, made):
    text = f"def f(a): b = {made}; a += 1; b[-1] = 0; return b"
    check(target, text, np.arange(16).reshape(4, 4))


@pytest.mark.parametrize(
    "update",
    [
        "a[0] *= bump(a)",
        "a[1:] *= bump(a)",
        "a[[1, 2]] *= bump(a)",
        "a[a > 2] *= bump(a)",
        "a[a > 2] *= arange(3) + bump(a)",
    ],
)
def test_an_update_reads_its_items_before_its_operand_runs(target, update):
    check(target, f"def bump(a): a += 1; return 7\ndef f(a): {update}", np.arange(6))


def test_quarter_turns_by_a_number_that_only_the_run_knows(target):
    text = "def f(a, n):\n for i in range(-n, n):\n  rot90(a, i)[0] += i\n  a[0] *= 2"
    check(target, text, np.arange(12).reshape(3, 4), 9)


@pytest.mark.parametrize("rows", [0, 3])
def test_resize_loses_a_swapped_byte_order_unless_it_is_empty(target, rows):
    check(target, "resize(a, (n, 2))", a=np.arange(4, dtype=">f4"), n=rows)


def test_an_extreme_of_an_integer_and_a_bound_beyond_its_type(target):
    text = "min(a[0], 300), max(-1, a[0]), max(a[0], k), min(k, a[1])"
    check(target, text, a=np.array([7, 200], np.uint8), k=256)


@pytest.mark.parametrize("index", ["0", "[0]"])
def test_the_leading_axes_of_a_stored_value_are_checked_when_it_is_stored(target, index):
    text = f"def f(a, b):\n if a[0, 0] > 0:\n  a[{index}] = b[b[:, 0, 0] > 0]"
    one, two = np.array([[[5, 6]], [[0, 0]]]), np.ones((2, 1, 2), int)
    check(target, text, np.zeros((2, 2), int), two)
    check(target, text, np.ones((2, 2), int), one)
    check_error(target, text, np.ones((2, 2), int), two)


def test_a_flat_roll_is_in_c_order(target):
    check(target, "roll(a, 1).view(int64)", a=random_array((4, 6), np.int32).T)


def test_a_check_before_a_transposed_load(target):
    text = """
        @elementwise
        def g(x, table: array): return table[x]
        def f(a, b, t): return g(a, t) + b
    """
    a, b = np.arange(1024).reshape(32, 32) % 3, random_array((32, 32), np.int64).T
    names = {"elementwise": lambda _: lambda x, table: table[x]}
    check(target, text, a, b, np.arange(3), names=names, options={"schedule": "tiled"})


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64, np.uint64, np.float64])
def test_a_wide_number_is_rounded_to_bfloat16_once(target, dtype):
    ties = [(257 + odd) << shift for odd in (0, 2) for shift in (17, 22)]
    x = np.array([tie + miss for tie in ties for miss in (-1, 0, 1)], dtype)
    ends = np.iinfo(dtype) if x.dtype.kind != "f" else np.finfo(dtype)
    x = np.concatenate([x, -x, np.array([0, ends.min, ends.max], dtype)])
    names = {"bfloat16": ml_dtypes.bfloat16}
    with np.errstate(over="ignore"):
        check(target, "x.astype(bfloat16)", x=x, names=names)
    for number in [*x[:3], *x[:3].tolist()]:
        check(target, "full(3, s, bfloat16)", s=number, names=names)


def test_a_shift_over_no_axes_is_a_copy(target):
    check(target, "def f(a): b = np.fft.fftshift(a, ()); b += 1; return b", np.arange(4.0))


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0, 1), (0, 2, 1), (2, 1, 0)])
@pytest.mark.parametrize("shape", [(2, 3, 4), (2, 1, 4)])
def test_a_padded_array_is_in_c_or_fortran_order(target, axes, shape):
    text = "def f(a): b = pad(a, 1); b.ravel()[1:] += 1; return b"
    check(target, text, random_array(shape, np.int8).transpose(axes))


@pytest.mark.parametrize("passes", [0, 1, 2])
def test_a_reshape_of_a_carried_array_of_changing_size_is_a_view(target, passes):
    text = """
        def f(b, m):
            for _ in range(m):
                b = b[:, 1:, 1:] + 1
            v = b.reshape(-1)
            b[0] += 1
            v[1:] += 2
            return b, v
    """
    check(target, text, random_array((2, 4, 5), np.int16), passes)


@pytest.mark.parametrize("dtype", [">i8", ">f4", ">c8", "?"])
@pytest.mark.parametrize("copy", [False, True])
def test_nan_to_num_keeps_the_type_and_may_keep_the_array(target, dtype, copy):
    text = f"def f(a): b = nan_to_num(a, {copy}); b[0] = 0; return b"
    check(target, text, np.ones(4, dtype))


@pytest.mark.parametrize("text", ["median(a, -1)", "quantile(a, 0.5, 0)"])
def test_order_statistics_of_no_slices(target, text):
    check(target, text, a=np.ones((2, 0, 200)))


@pytest.mark.parametrize("dtype", [np.uint32, np.uint64])
def test_a_sum_and_whether_it_wrapped(target, dtype):
    a = np.array([0, 1, np.iinfo(dtype).max], dtype)
    check(target, "def f(a, b): c = a + b; return c, c < a", a, a[::-1].copy())


@pytest.mark.parametrize(
    "body",
    [
        "if a[0, 0] > 0:\n  a = tall(a).T",
        "a = tall(a).T if a[0, 0] > 0 else a",
        "while a[0, 0] > 0:\n  a = tall(a).T",
        "for _ in range(a[0, 0]):\n  a += tall(a).T",
        "if a[0, 0] > 0:\n  a = linalg.matrix_power(a, 2)",
    ],
)
def test_a_call_that_is_sure_to_raise_ends_only_its_path(target, body):
    tall = "def tall(a):\n if len(a) < a.shape[1]:\n  raise ValueError('wide')\n return a\n"
    text = f"{tall}def f(a):\n {body}\n return a + 1"
    check(target, text, np.zeros((2, 3), int))
    check_error(target, text, np.ones((2, 3), int))


@pytest.mark.parametrize(
    "made",
    [
        "sort(a, 0)",
        "sort(a, 2)",
        "argsort(a, 0, kind='stable')",
        "lexsort((a, -a), 1)",
        "argwhere(a > 0)",
        "gradient(a, axis=0)",
        "searchsorted(arange(3), a)",
        "digitize(a, arange(3))",
        "interp(a, arange(2), arange(2))",
        "isin(a, a[0])",
    ],
)
@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0, 1)])
def test_a_result_lies_in_memory_as_numpys_does(target, made, axes):
    text = f"def f(a): b = {made}; c = b.ravel(); b[...] = 0; return c"
    check(target, text, random_array((2, 3, 4), np.int8).transpose(axes))


def test_truth_values_have_no_flat_differences(target):
    check_error(target, "ediff1d(a)", a=np.ones(3, bool))


@pytest.mark.parametrize("use", ["return a + k", "a[0] = k", "k << a", "return uint8(k)"])
def test_a_computed_python_integer_must_fit_the_type_it_meets(target, use):
    text, a = f"def f(a, b): k = int(b.sum()); {use}", np.arange(4, dtype=np.uint8)
    check(target, text, a, np.array([1, 2]))
    check_error(target, text, a, np.array([200, 100]))


def test_a_computed_python_integer_is_a_bound_beyond_the_type(target):
    text = "def f(a, b): k = int(b.sum()); return clip(a, 0, k), int64(min(a[1], k)), a < k"
    check(target, text, np.array([7, 200], np.uint8), np.array([200, 100]))


@pytest.mark.parametrize("length", [33, 64, 65])
def test_a_split_fold_whose_one_part_is_shorter_than_a_part_may_be(target, length):
    text = f"def f(a): b = indices(({length}, 2)); return argmax(b), b.sum() + a"
    check(target, text, np.ones(2, int), options={"schedule": "split"})


def test_a_numpy_integer_wraps_in_an_update_of_one_unsigned_element(target):
    check(target, "def f(a): a[0] += sum(a)", np.full(5, 100, np.uint8))


@pytest.mark.parametrize("least", [0, 9])
def test_a_median_of_a_short_window_that_data_chooses(target, least):
    text = "def f(a, k, m):\n if a.min() > 5:\n  m = k\n return median(a[..., :m], -1)"
    check(target, text, least + np.arange(12).reshape(3, 4), 3, 1)


def test_the_square_of_truth_values_is_small_only_for_arrays(target):
    bases = "c, c[()], a[0], a[0, ...], a, a.any(), ~c, c & c, bool(a.any()), c.copy()"
    text = f"def f(a, c): return tuple(x ** 2 for x in ({bases}))"
    check(target, text, np.array([True, False]), np.array(True))


@pytest.mark.parametrize("indices", ["nonzero(m)", "unravel_index(m, (2, 3))", "tril_indices(3)"])
def test_coordinates_are_contiguous_only_where_numpys_are(target, indices):
    text = f"def f(m): i, j = {indices}; ascontiguousarray(j)[0] = 7; i[-1] = 9; return i, j"
    check(target, text, np.arange(6).reshape(2, 3))


@pytest.mark.parametrize("dtype", [np.int16, np.int32])
def test_shifted_products_that_share_a_factor(target, dtype):
    text = "def f(x, y, p, q, s): return x * p * 4 + y * 2, x * q * 4 + y, x * s * 4 - y"
    check(target, text, *(np.arange(5, dtype=dtype) + k for k in range(5)))


@pytest.mark.targets("cuda", "opencl")
def test_offsets_that_are_shifted_products(target):
    a = np.arange(180.0).reshape(6, 15, 2).T[:, ::3, ::3]
    options = {"schedule": "coarsened_columns,width=4"}
    check(target, "int16(a) * flip(int16(a))", a=a, options=options)


def test_a_reshape_copies_a_cast_of_a_broadcast_array(target):
    text = "def f(a): v = astype(a, float32); w = v.reshape(3, 2, 2); v[..., 0] += 1; return w"
    check(target, text, np.broadcast_to(np.arange(6).reshape(2, 1, 3), (2, 2, 3)))


def test_a_join_of_products_of_narrow_numbers(target):
    a, b = (np.arange(k, k + 2700, dtype=np.uint16).reshape(3, 100, 3, 3) for k in (0, 5))
    check(target, "concatenate([b, b @ a], None)", a=a, b=b)


def test_a_scalar_has_this_machines_byte_order(target):
    numbers = "a[1], a[i], a[i, ...], a[1, ...], take(a, 1), a[1].view(a.dtype), a[1].view(int64)"
    text = f"def f(a, i): return tuple(ravel(x) for x in ({numbers}, a[1][None], a.flat[2]))"
    check(target, text, np.arange(4, dtype=">f8"), np.array(2))


def test_a_border_within_a_border(target):
    check(target, "pad(pad(b, 1, 'reflect')[1:-1], 1, 'symmetric')", b=np.array([3, 4], np.uint32))


@pytest.mark.parametrize("function", ["ascontiguousarray", "asfortranarray"])
@pytest.mark.parametrize("view", ["a[::-1]", "a.T", "a[::2]"])
def test_only_the_run_can_tell_whether_an_array_is_contiguous(target, function, view):
    loop = f"for i in range(m):\n  a = {view}"
    text = f"def f(a, m):\n {loop}\n v = {function}(a)\n a[0, 1] = 99\n return v"
    for turns in range(3):
        check(target, text, np.arange(16).reshape(4, 4), turns)


@pytest.mark.parametrize("x", ["a", "nanmax(a.shape)"])
def test_a_wrapped_index_into_an_empty_table_divides_by_zero(target, x):
    lookup = "@elementwise\ndef g(x, table: array): return table[int(x) % len(table)]"
    with pytest.raises(ZeroDivisionError):
        compiled(target, f"{lookup}\ndef f(a): return g({x}, table=a[:-2])", "f")(np.ones(2))


def test_a_tile_of_an_empty_array_is_a_new_array(target):
    text = "def f(a): v = tile(broadcast_to(a, a.shape), 3); v[:1] += v; return v"
    assert compiled(target, text)(np.zeros((0, 2, 2))).shape == (0, 2, 6)


@pytest.mark.parametrize(
    "made",
    [
        "concatenate([row[1:], row, row])",
        "concatenate([a[:k], a[-k:]])",
        "concatenate([a, row[:k] + a[:k].copy()])",
        "concatenate([a[: k - 1] + 1, a])",
        "concatenate([a[: k - 1], a])",
        "stack([a, a], 1).transpose(2, 0, 1)",
        "pad(a, 1)",
        "pad(a[::2], 1)",
        "packbits(tile(row, (9, 2)), 0)",
        "unpackbits(row, 0)",
    ],
)
def test_the_order_in_memory_decides_whether_a_reshape_is_a_view(target, made):
    text = f"def f(a, row, k): v = {made}; w = v.reshape(-1); v += 1; return w"
    a = np.arange(30, dtype=np.uint8).reshape(6, 5).T
    check(target, text, a, a[:1].copy(), 1)


@pytest.mark.parametrize("shape", [(9,), (33,), (264,), (40, 3), (5, 21)])
def test_a_costly_condition_is_kept_between_two_passes_over_a_row(target, shape):
    pick = "@elementwise\ndef g(x, y):\n if x % y < x: return x\n return -y"
    text = f"{pick}\ndef f(a, b): v = g(a, b); return v - max(v, -1, keepdims=True)"
    a, b = np.random.default_rng(0).integers(1, 10, (2, *shape)).astype(float)
    check(target, text, a, b, entry="f")


@pytest.mark.parametrize("number", ["inf", "2.0"])
def test_a_float_or_an_integer_times_true(target, number):
    text = f"""
        @elementwise
        def f(x):
            p = {number} if x > 0 else int64(x)
            return p * True
    """
    assert compiled(target, text)(np.array([1.0, -3.0])).tolist() == [float(number), -3.0]
