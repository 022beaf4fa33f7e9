"""The tiled product, at the extents, layouts and types where it could go wrong.

The floats are mostly small whole numbers, so that their sums are exact in any order.
"""

import ml_dtypes
import numpy as np
import pytest

import arrjit
from harness import LAYOUTS, assert_same, check, compiled, random_array

TILED = {"schedule": "contraction"}
# Rows, steps and columns on either side of vectors, register tiles, blocks and tiles.
EXTENTS = [(2, 5, 5), (5, 6, 7), (13, 17, 9), (16, 16, 16), (33, 97, 31), (7, 193, 65)]
EXTENTS += [(129, 15, 130), (217, 33, 5), (3, 64, 259), (40, 65, 40)]


def whole(shape, dtype=np.float32, seed=0):
    rng = np.random.default_rng(seed)
    numbers = rng.integers(-9, 10, shape).astype(dtype)
    if numbers.dtype.kind == "c":
        numbers.imag = rng.integers(-9, 10, shape)
    return numbers


def operands(rows, steps, columns, dtype=np.float32):
    return whole((rows, steps), dtype), whole((steps, columns), dtype, 1)


def products_in(function, *arguments):
    return str(function.explain(*arguments)).count("contraction")


@pytest.mark.parametrize(
    ("schedule", "cases"),
    [
        ("contraction", EXTENTS),
        ("contraction,width=8", EXTENTS),
        # A forced part has 64 steps.
        ("contraction,width=2,split", [extents for extents in EXTENTS if extents[1] > 64]),
        (None, [(0, 4, 4), (4, 0, 4), (4, 4, 0), (2, 2, 2), (5, 3, 7), (217, 33, 3)]),
    ],
)
def test_every_extent(target, schedule, cases):
    function = compiled(target, "def f(a, b): return a @ b", schedule=schedule)
    for extents in cases:
        a, b = operands(*extents)
        assert_same(function(a, b) + 0, a @ b + 0, what=str(extents))


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("transposed", "transposed"),
        ("contiguous", "transposed"),
        ("reversed", "strided"),
        ("swapped", "unaligned"),
    ],
)
def test_layouts(target, left, right):
    a, b = operands(70, 101, 45, np.float64)
    text = "def f(a, b): return a @ b + 0.5"
    check(target, text, LAYOUTS[left](a), LAYOUTS[right](b), options=TILED)


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.float16, np.complex64, np.complex128])
def test_types(target, dtype):
    a, b = operands(19, 20, 70, dtype)
    check(target, "def f(a, b): return a @ b + 1", a, b, options=TILED)


@pytest.mark.parametrize(
    ("text", "shapes"),
    [
        ("a @ b", [(3, 1, 17, 20), (2, 20, 9)]),
        ("a[:, 1:] @ b", [(5, 8, 20), (20, 18)]),
        ("einsum('bik,bjk->bji', a, b)", [(3, 17, 20), (3, 9, 20)]),
        ("tensordot(a[:, :, 1:], b[1:], ((1, 2), (1, 0)))", [(21, 9, 14), (14, 9, 33)]),
        ("(a[:, 1:4, 2:5, :, None] * b).sum(axis=(1, 2, 3))", [(9, 6, 6, 13), (3, 3, 13, 20)]),
        ("triu(2 * a) @ pad(b, 1)", [(20, 21), (19, 30)]),
        ("a[(arange(12) * 5) % 7] @ (b - b.max(0))", [(7, 21), (21, 30)]),
        ("a @ b.T + b @ a.T - a[:, :9] @ b[:, 3:12].T", [(20, 33), (20, 33)]),
        ("((a[:, None] - b) ** 2).sum(-1)", [(20, 40), (35, 40)]),
        ("(a[:, :, None] + b).min(1)", [(20, 110), (110, 35)]),
        ("(a[:, :, None] + b).argmax(1)", [(20, 110), (110, 35)]),
    ],
)
def test_other_forms(target, text, shapes):
    text = f"def f(a, b): return 1 + ({text})"
    a, b = whole(shapes[0]), whole(shapes[1], seed=1)
    assert products_in(compiled(target, text, **TILED), a, b) == 1
    check(target, text, a, b, options=TILED)


def takes_matrix_instructions(target, dtype, **options):
    a = whole((32, 32), dtype)
    return "matrix" in str(compiled(target, "def f(a, b): return a @ b", **options).explain(a, a))


@pytest.mark.targets("cuda", "opencl")
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
@pytest.mark.parametrize("words", ["width=1", "width=2,split", "width=4", "width=2,grid_stride"])
def test_matrix_instructions(target, dtype, words):
    options = {"fastmath": dtype is np.float32}
    if not takes_matrix_instructions(target, dtype, **options):
        pytest.skip("the device has no such instruction")
    text = "def f(a, b, c): return a @ b + c"
    # OpenCL leaves too little local memory for the largest tile.
    words += ",optional" if target == "opencl" else ""
    function = compiled(target, text, schedule=f"matrix,{words}", **options)
    # Rows that are aligned to 16, 8, 4 and 2 bytes of halves, and few rows or columns.
    shapes = (
        (272, 392, 520),
        (132, 140, 76),
        (70, 134, 66),
        (131, 67, 259),
        (200, 520, 8),
        (10, 136, 96),
    )
    for extents in shapes:
        a, b = operands(*extents, np.float32)
        # Padding must not turn the last row and column into NaNs.
        a[-1], b[:, -1] = abs(a[-1]) + 1, abs(b[:, -1]) + 1
        a[-1, -1], b[-1] = np.inf, 1
        c = whole(extents[-1], dtype)
        expected = (a @ b).astype(dtype) + c
        for orders in "CC", "FF":
            given = [x.astype(dtype, order) for x, order in zip((a, b), orders, strict=True)]
            actual = function(*given, c, **{"grid": 3} if "grid" in words else {})
            np.testing.assert_array_equal(actual.astype(float), expected.astype(float))


@pytest.mark.targets("cuda", "opencl")
@pytest.mark.parametrize("dtype", [np.float16, np.float64])
@pytest.mark.parametrize(
    "text",
    [
        "(abs(a) - a[:, :1]) @ b",
        "a @ (b * (b > 0) + a[0, :, None])",
        "a[:, ::2] @ b[::2]",
        "a[1:, 2:] @ b[2:, ::-1]",
        "a[:, (a[0] > 0) * 5] @ b",
        "a.T @ a",
        "tensordot(a.reshape(136, 5, 24)[:, :, :16], b.reshape(5, 24, 72)[:, :16])",
        "a.reshape(2, 68, 120) @ b.reshape(120, 2, 36).transpose(1, 0, 2)",
    ],
)
def test_factors_of_matrix_instructions(target, dtype, text):
    if not takes_matrix_instructions(target, dtype):
        pytest.skip("the device has no such instruction")
    a, b = operands(136, 120, 72, dtype)
    for words in "width=1", "width=2", "width=4,optional":
        check(target, f"def f(a, b): return {text}", a, b, options={"schedule": f"matrix,{words}"})


def test_float32_is_rounded_to_tf32_only_under_fastmath(target):
    assert not takes_matrix_instructions(target, np.float32)


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("a.T @ a", (70, 301)),
        ("(a - a[:, :1]) @ (a - a[:, :1]).T + a[:, :1] - 2 * a[:, 1]", (272, 72)),
        ("a.mT @ a", (3, 130, 37)),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_symmetric_product_computes_one_triangle(target, text, shape, dtype):
    for schedule in "triangle", "triangle,split":
        check(target, f"0 + ({text})", a=whole(shape, dtype), options={"schedule": schedule})


def test_a_triangle_updates_each_element_once(target):
    text = "def f(c, a): c += a @ a.T"
    check(target, text, whole((90, 90)), whole((90, 40)), options={"schedule": "triangle"})


@pytest.mark.parametrize("text", ["a @ a", "a @ b.T", "a[1:] @ a[:-1].T", "(a + 1) @ (a + 2).T"])
def test_other_products_are_no_triangles(text):
    function = compiled("cpu", f"def f(a, b): return {text}", schedule="triangle")
    with pytest.raises(ValueError, match="triangle"):
        function(whole((40, 40)), whole((40, 40), seed=1))


def test_the_work_around_it_fuses(target):
    text = "def f(c, a, b, bias): c[...] = maximum(0.5 * a @ b + 2 * c + bias, 1)"
    arguments = whole((70, 45)), *operands(70, 33, 45), whole(45)
    function = compiled(target, text)
    assert function.explain(*arguments).kernels == products_in(function, *arguments) == 1
    check(target, text, *arguments)


def test_a_product_under_a_reduction_or_into_its_operand_is_still_tiled(target):
    a, b = operands(40, 40, 40)
    for body in ("return (a @ b).max(1)", "a[...] = a @ b + 1"):
        assert products_in(compiled(target, f"def f(a, b): {body}"), a, b) == 1
        check(target, f"def f(a, b): {body}", a, b)


def test_a_bad_index_in_an_operand_is_found(target):
    a, b = operands(9, 20, 30)
    function = compiled(target, "def f(a, b, i): return a[:, i] @ b", **TILED)
    with pytest.raises(IndexError, match="index 20"):
        function(a, b, np.arange(1, 21))


def test_padding_does_not_spread_infinities(target):
    a, b = abs(whole((5, 9))) + 1, abs(whole((9, 7))) + 1
    a[-1, -1] = b[-1, -1] = np.inf
    check(target, "def f(a, b): return a @ b", a, b, options=TILED)


def test_a_written_out_sum_is_as_accurate_as_any(target):
    a, b = abs(random_array((9, 30_000))), abs(random_array((30_000, 9), seed=1))
    text = "def f(a, b): return (a[:, :, None] * b).sum(1)"
    exact = (a[:, :, None] * b).sum(1, dtype=np.float64).astype(np.float32)
    assert_same(compiled(target, text, schedule="contraction,nosplit")(a, b), exact, ulps=1)


@pytest.mark.parametrize("extents", [(300, 200, 310), (20, 9000, 20)])
def test_bits_do_not_depend_on_the_threads(extents):
    a, b = random_array(extents[:2]), random_array(extents[1:], seed=1)
    function = compiled("cpu", "def f(a, b): return a @ b")
    results = []
    try:
        for threads in (1, 5):
            arrjit.set_num_threads(threads)
            results.append(function(a, b))
    finally:
        arrjit.set_num_threads(0)
    assert_same(*results)
    np.testing.assert_allclose(results[0], a.astype(np.float64) @ b, atol=1e-2)


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ij,jk,kl", [(9, 30), (30, 20), (20, 5)]),
        ("bi,ij,bj->b", [(40, 9), (9, 11), (40, 11)]),
        ("iij,jk,l,->lk", [(5, 5, 7), (7, 6), (8,), ()]),
        ("...ij,...jk,km->...mi", [(5, 1, 6, 7), (3, 7, 8), (8, 9)]),
        ("pi,qj,ijkl,rk,sl->pqrs", [(5, 6), (5, 6), (6, 6, 6, 6), (5, 6), (5, 6)]),
        ("ab,bc,cd,de,ef,fg,gh,ha->", [(5, 6), (6, 5)] * 4),
        ("ij,jk,kl", [(5, 0), (0, 6), (6, 7)]),
    ],
)
@pytest.mark.parametrize("dtype", [np.int8, np.complex128])
def test_einsum_in_any_order(subscripts, shapes, dtype):
    arrays = {f"x{k}": whole(shape, dtype, k) for k, shape in enumerate(shapes)}
    text = f"einsum('{subscripts}', {', '.join(arrays)}, optimize='greedy') + 0"
    check("cpu", text, **arrays)


def test_each_call_gets_an_order_that_suits_it():
    function = compiled("cpu", "def f(a, b, c): return linalg.multi_dot([a, b, c]) + 0")
    # The other order would need 80 GB.
    n = 100_000
    for extents in [(5, n, 6, n), (n, 6, n, 5)]:
        a, b, c = (whole(extents[k : k + 2], np.float64, k) for k in range(3))
        assert_same(function(a, b, c, memory_limit=1 << 26), np.linalg.multi_dot([a, b, c]) + 0)


def test_a_long_chain():
    extents = [9, 5, 30, 7, 7, 12, 6, 20, 5, 8]
    a = [whole(extents[k : k + 2], np.int64, k) for k in range(9)]
    arrays = {f"x{k}": factor for k, factor in enumerate([a[0][0], *a[1:]])}
    check("cpu", f"linalg.multi_dot([{', '.join(arrays)}])", **arrays)


def test_floats_keep_their_order_unless_asked():
    a, b = np.full((5, 5), np.inf), np.tri(5) - 0.1
    assert np.isnan(check("cpu", "einsum('ij,jk,kl->', a, b, b)", a=a, b=b))


def test_multi_dot_refuses_a_product_that_would_wrap_in_one_order():
    a = np.full((2, 2), 100, np.int8)
    with pytest.raises(NotImplementedError, match="one dtype"):
        compiled("cpu", "linalg.multi_dot([a, a, a * 1.0])")(a=a)
