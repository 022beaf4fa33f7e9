"""What there is of scipy.stats and scipy.ndimage."""

import numpy as np
import pytest
import scipy.ndimage
import scipy.stats

from batches import whole_numbers
from harness import check, compiled, random_array

NAMES = {"scipy": scipy}


def test_the_normal_distribution(target):
    text = """
        def f(x, scale):
            from scipy.stats import norm
            return (
                norm.pdf(x), norm.logpdf(x, 1, scale), norm.cdf(x, scale=scale), norm.cdf(0.3),
                norm.logcdf(x, -2.5), norm.sf([1, 2]), norm.pdf(1, 0, 2),
                norm.ppf(float64(x) / 4, 1, scale),
            )
    """
    x = np.append(random_array(40), np.float32([np.inf, -np.inf, np.nan, 0, 4]))
    check(target, text, x, np.array([[2.0], [0], [-1]]), ulps=64, atol=1e-15)


def test_the_normal_distribution_in_a_loop():
    text = """
        def f(x):
            for k in range(len(x)):
                x[k] = scipy.stats.norm.cdf(x[k], 0.0, 1.0)
    """
    check("cpu", text, random_array(99, np.float64), names=NAMES, atol=1e-15)


def test_ranks(target):
    text = """
        def f(a, b):
            rank = scipy.stats.rankdata
            return rank(a), rank(a, axis=0), rank(b, axis=-1), rank(b[0] * 0), rank(a[:0])
    """
    b = whole_numbers((3, 30), np.float64)
    b[1, 4] = np.nan
    check(target, text, whole_numbers((20, 4), np.int16), b, names=NAMES)


@pytest.mark.parametrize("mode", ["reflect", "mirror", "nearest", "wrap", "constant"])
def test_gaussian_filters(target, mode):
    text = f"""
        def f(a, sigma):
            from scipy import ndimage
            return (
                ndimage.gaussian_filter(a, sigma, mode="{mode}", cval=2),
                ndimage.gaussian_filter(float32(a).T, (0, 4), mode="{mode}"),
                ndimage.gaussian_filter1d(a, sigma, 0, mode="{mode}", truncate=2),
            )
    """
    check(target, text, random_array((7, 30), np.float64), 1.5, ulps=1, atol=1e-14)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("stats.rankdata(x, 'min')", "only method"),
        ("stats.norm.cdf(x * 1j)", "real numbers"),
        ("ndimage.gaussian_filter(x, 1, order=1)", "order"),
        ("ndimage.gaussian_filter(uint8(x), 1)", "float32 or float64"),
        ("ndimage.gaussian_filter(x, 1, mode='edge')", "boundary modes"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(NotImplementedError, match=message):
        compiled("cpu", f"scipy.{call}")(x=np.ones(5))
