"""Counter-based random numbers."""

import numpy as np
import pytest
from scipy import stats

from harness import assert_same, compiled

COUNT = 100_000


def test_philox_matches_the_published_vectors(target):
    # Random123's kat_vectors: four counter words, two key words, four results.
    vectors = np.array(
        [
            [0] * 6 + [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8],
            [0xFFFFFFFF] * 6 + [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD],
            [
                *(0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0),
                *(0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
            ],
        ],
        "<u4",
    )
    counter, stream, seed = vectors.view("<u8")[:, :3].T
    text = "stack(np.random.philox(seed=seed, stream=stream, counter=counter), axis=1)"
    assert_same(compiled(target, text)(seed=seed, stream=stream, counter=counter), vectors[:, 6:])


def test_the_streams_are_a_fixed_function_of_the_words(target):
    text = """
        def f(n, seed):
            return (
                stack(np.random.philox(n, seed=seed)[:2]),
                np.random.uniform(size=n, seed=seed),
                np.random.uniform(size=n, seed=seed, dtype=float32),
                np.random.integers(-5, 1000, n, seed=seed, dtype=int16),
            )
    """
    (low, high), doubles, singles, integers = compiled(target, text)(1001, 42)
    bits = low | high.astype(np.uint64) << 32
    assert_same(doubles, (bits >> 11) * 2.0**-53)
    assert_same(singles, (high >> 8).astype(np.float32) * 2.0**-24)
    assert_same(integers, (bits % 1005).astype(np.int16) - 5)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_distributions(target, dtype):
    text = f"""
        def f(n):
            return (
                np.random.uniform(-1, 3, n, seed=1, dtype={dtype}),
                np.random.normal(2, 0.5, n, seed=1, stream=1, dtype={dtype}),
                np.random.integers(37, size=n, seed=2**64 - 1),
            )
    """
    uniform, normal, integers = compiled(target, text)(COUNT)
    assert uniform.dtype == normal.dtype == dtype
    assert stats.kstest(uniform, stats.uniform(-1, 4).cdf).pvalue > 0.01
    assert stats.kstest(normal, stats.norm(2, 0.5).cdf).pvalue > 0.01
    assert stats.chisquare(np.bincount(integers, minlength=37)).pvalue > 0.01
    assert stats.pearsonr(uniform, normal).pvalue > 0.01


def test_draws_in_a_loop_match_a_whole_array(target):
    text = """
        @elementwise
        def highest(path, steps, seed):
            best = 0.0
            for step in range(steps):
                best = max(best, np.random.uniform(seed=seed, stream=path, counter=step))
            return best

        def f(n, steps, seed):
            path, step = indices((n, steps))
            draws = np.random.uniform(seed=seed, stream=path, counter=step)
            return highest(arange(n), steps, seed), draws.max(axis=1)
    """
    assert_same(*compiled(target, text)(300, 9, 7))


@pytest.mark.targets("cpu")
def test_draws_fuse_with_a_reduction(target):
    function = compiled(target, "(np.random.normal(size=(n, n), seed=3) ** 2).mean(axis=1)")
    assert function.explain(n=300).temporaries == 0
    assert function(n=300).mean() == pytest.approx(1, abs=0.02)


@pytest.mark.targets("cpu")
@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("np.random.uniform(0, 1, 5)", TypeError, "seed"),
        ("np.random.normal(seed=0.5)", TypeError, "are integers"),
        ("np.random.normal(seed=0, dtype=int32)", TypeError, "float32 or float64"),
        ("np.random.integers(3, 3, seed=0)", ValueError, "low < high"),
        ("np.random.integers(257, seed=0, dtype=uint8)", ValueError, "fit uint8"),
        ("np.random.integers(arange(3), seed=0)", ValueError, "low < high"),
    ],
)
def test_errors(target, text, kind, message):
    with pytest.raises(kind, match=message):
        compiled(target, text)()
