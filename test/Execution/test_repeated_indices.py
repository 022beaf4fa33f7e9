"""A store by indices that repeat keeps the last value, and costs nothing if they cannot repeat."""

import numpy as np
import pytest

import arrjit
from harness import LAYOUTS, check, check_error, compiled, random_array

STORE = "def f(a, i, v): a[i] = v"


def indices(count, places, seed=0, dtype=np.int64):
    """Negative ones too, which name the same places."""
    return np.random.default_rng(seed).integers(-places, places, count).astype(dtype)


# Few picks, a table with an entry for each place, and a hash table.
@pytest.mark.parametrize(
    ("count", "places", "extent"),
    [
        (9, 3, 5),
        (64, 20, 20),
        (65, 1, 1),
        (300_000, 10, 10),
        (200_000, 90_000, 90_000),
        (5000, 1500, 100_000),
        (20_000, 3, 1_000_000),
        (0, 4, 4),
    ],
)
def test_the_last_value_stays(target, count, places, extent):
    spread = indices(count, places) * (extent // places)
    check(target, STORE, np.zeros(extent, np.float32), spread, np.arange(count, dtype=np.float32))


@pytest.mark.parametrize(
    "dtype", [bool, np.uint8, np.float16, ">i8", np.complex128, arrjit.uchar3, "i1,f8,(2,)u2"]
)
def test_every_part_of_an_element_comes_from_one_value(target, dtype):
    check(target, STORE, random_array(50, dtype), indices(3000, 50), random_array(3000, dtype, 1))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("width", [3, 40])
def test_rows_and_columns(target, layout, width):
    text = """
        def f(a, b, i, v):
            a[i] = v
            b[:, i] = v.T
    """
    a, b, v = (LAYOUTS[layout](random_array(s)) for s in [(30, width), (width, 30), (500, width)])
    check(target, text, a, b, indices(500, 30, dtype=np.int8), v)


@pytest.mark.parametrize(
    "statement",
    [
        "a[i, j] = v",
        "a[i[:, :1], j[0]] = v",
        "a[i.T.copy().T, j] = v",
        "a[i, j] += v",
        "a[i[0]] *= v[:, :12].T.copy().T[:12].repeat(4, 0)[:40]",
        "a[i, j] = exp(v) > 1",
        "a[i, j] = a[j, i]",
        "a[arange(12)[:, None], j[:12]] = v[:12]",
        "a[a[:, 0] > 0, j[0, :1]] = 7",
        "a.flat[i] = v",
        "put(a, i, v)",
        "put(a, i * 100, v[0], mode='clip')",
        "put_along_axis(a, i[:12], v[:12], 1)",
        "put_along_axis(a, i[:, :12], v[:, :12], 0)",
        "a[[0, -12, 5, 5], 0] = v[0, :4]",
        "a[arange(-12, 12), 1] = v[0, :24]",
        "a[arange(4, dtype=uint8) * 128 // 128, 1] = v[0, :4]",
        "a[(arange(4) * 256).astype(uint8), 1] = v[0, :4]",
        "a[arange(24) // 2, 1] = v[0, :24]",
        "a[arange(24) * (k - 3), 1] = v[0, :24]",
        "u = unique(i); a[u, 0] = u",
        "p = argsort(v[0, :12]); p[3] = p[7]; a[p, 0] = v[1, :12]",
        "p = argsort(v[0, :12]); p //= 2; a[p, 0] = v[1, :12]",
        "p = argsort(v[:12, :12], 0); put_along_axis(a, p, v[:12, :12], 1)",
        "p = flatnonzero(a[0] > 0); p.view(uint64)[1:] = 0; a[p, 0] = arange(len(p))",
        "r, c = nonzero(a > 0); a[r, r] = c",
        "r, c = nonzero(a > 0); a[r, c[::-1]] = arange(len(r))",
        "r, c = nonzero(a > 0); c[:] = 0; a[r, c] = arange(len(r))",
    ],
)
def test_forms_of_store(target, statement):
    i, j = (indices((30, 40), 12, seed) for seed in (1, 2))
    a, v = random_array((12, 12)), random_array((30, 40), seed=3)
    check(target, f"def f(a, i, j, v, k): {statement}", a, i, j, v, 3)


def test_a_loop_that_changes_a_permutation_after_using_it(target):
    text = """
        def f(a, v, n):
            p = argsort(v)
            for step in range(n):
                a[step, p] = v
                p[::2] = 0
    """
    check(target, text, np.zeros((3, 5000), np.float32), random_array(5000), 3)


@pytest.mark.parametrize("extent", [0, 10, 100_000])
def test_an_index_out_of_range(target, extent):
    i = np.arange(200) % 7
    i[100] = 2**40
    check_error(target, STORE, np.zeros((extent, 40)), i, np.ones((200, 40)))


def test_memory_follows_the_indices_and_not_the_array(target):
    a = arrjit.to_device(np.zeros(1 << 26, np.uint8), target)
    i, v = indices(1000, 300) * 100_003, random_array(1000, np.uint8)
    arguments = (arrjit.to_device(x, target) for x in (i, v))
    compiled(target, STORE)(a, *arguments, memory_limit=64 * len(i))
    expected = np.zeros(a.shape, np.uint8)
    expected[i] = v
    assert np.array_equal(a.to_numpy(), expected)


@pytest.mark.parametrize(
    "statement",
    [
        "a[arange(len(v))] = v",
        "a[len(v) - 1 - 2 * arange(10)] = v[:10]",
        "a[arange(-5, 5)] = v[:10]",
        "a[arange(50, dtype=int32) * 2] = v[:50]",
        "m[ix_(arange(10), arange(20))] = v[:20] * v[:10, None]",
        "p = triu_indices(100); m[p] = m.T[p]",
        "m[arange(len(v)), i] = v",
        "m[i, arange(len(v))] += v",
        "a[i] = 1",
        "a[i] += 1",
        "m[i] = v",
        "a[v > 0] = v[v > 0].cumsum()",
        "p = flatnonzero(v > 0); a[p] = v[p]; m[0, p[::-1]] = v[p]",
        "p = nonzero(m > 0); m[p] = arange(len(p[0]))",
        "m[m > 0] = arange(count_nonzero(m > 0))",
        "a[argsort(v)] = v",
        "p = argsort(v); a[p[:50]] = v[:50]; m[p] = m",
        "put_along_axis(m, argsort(m, 0), m * 2, 0)",
        "put_along_axis(m, argmax(m, 1, keepdims=True), v[:, None], 1)",
        "a[:] = unique(i, return_inverse=True)[1]",
        "p = unique(i.astype(uint8)); a[p] = p",
    ],
)
def test_distinct_indices_pay_nothing(target, statement):
    text = f"def f(a, m, i, v): {statement}"
    rng = np.random.default_rng(0)
    a, v = random_array(100), rng.permutation(100).astype(np.float32) - 50
    arguments = a, random_array((100, 100)), rng.integers(0, 100, 100), v
    check(target, text, *arguments, atol=1e-3)
    function = compiled(target, text)
    assert "kernel.update" not in function.emit("array", *arguments)
    assert "kernel.update" in compiled(target, STORE).emit("array", a, arguments[2], v)
