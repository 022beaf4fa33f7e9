"""The functions of SciPy and NumPy that the package's own .arr files define."""

import numpy as np
import pytest
from scipy import integrate, linalg, ndimage, signal, stats
from scipy.spatial import distance

import arrjit
from like_python import check_like_python

RNG = np.random.default_rng(0)
IMAGE, KERNEL, SQUARE = RNG.random((9, 7)), RNG.random((4, 3)), RNG.random((5, 5))
DEFINITE = SQUARE @ SQUARE.T + np.eye(5) + np.tril(SQUARE, -1) / 100
BYTES = RNG.integers(0, 256, (9, 7), np.uint8)
MODES = ("reflect", "constant", "nearest", "mirror", "wrap")
EXTENTS = ("full", "same", "valid")


def solutions(a, b):
    return (
        [
            linalg.solve(a, b, lower, assume_a=kind)
            for kind in (None, "pos", "sym")
            for lower in (False, True)
        ],
        [
            linalg.solve_triangular(a, b, trans, lower, trans == 2)
            for trans in (0, 1, 2)
            for lower in (False, True)
        ],
        linalg.cho_solve(linalg.cho_factor(a, lower=True), b),
    )


def factors(a):
    return (
        [f(a) for f in (linalg.inv, linalg.pinv, linalg.det, linalg.cholesky)],
        np.triu(linalg.cho_factor(a)[0]),  # SciPy leaves the other triangle open.
        (linalg.eigh(a)[0], linalg.eigvalsh(a, lower=False), linalg.svd(a)[1], linalg.svdvals(a)),
        (linalg.norm(a), linalg.norm(a[0]), linalg.norm(a, axis=0), linalg.norm(a[0], 1)),
        (linalg.toeplitz(a[0]), linalg.toeplitz(a[0], a[1, :3]), linalg.block_diag(a, a[0], 2)),
    )


def distances(a, b):
    metrics = (
        "euclidean",
        "sqeuclidean",
        "cityblock",
        "chebyshev",
        "cosine",
        "correlation",
        "hamming",
    )
    square = distance.squareform(distance.pdist(a))
    return (
        [distance.cdist(a, b, metric) for metric in metrics],
        (distance.cdist(a, b, "minkowski", p=3), square, distance.squareform(square)),
        float(distance.euclidean(a[0], b[1])),
    )


def filters(image, kernel):
    return (
        [ndimage.convolve(image, kernel, mode=mode, cval=2) for mode in MODES],
        (ndimage.correlate(image, kernel), ndimage.laplace(image), ndimage.sobel(image, 0)),
        (ndimage.convolve1d(image, kernel[:, 0], 0), ndimage.correlate1d(image, kernel[:, 0])),
        [
            f(image, (2, 3))
            for f in (ndimage.maximum_filter, ndimage.minimum_filter, ndimage.median_filter)
        ],
    )


def smoothing(image):
    return (
        ndimage.uniform_filter(image, 4),
        ndimage.gaussian_filter(image, 1.0),
        stats.rankdata(image),
    )


def convolutions(a, b):
    functions = (signal.convolve, signal.correlate, signal.convolve2d, signal.correlate2d)
    return [f(a, b, mode) for f in functions for mode in EXTENTS], signal.convolve2d(
        a, b, "same", "wrap"
    )


def recurrences(x):
    return (
        (signal.lfilter([1, 2], [2, -0.5, 0.1], x[0]), signal.lfilter([0.5, 0.5], 1, x, axis=0)),
        (integrate.trapezoid(x), integrate.cumulative_trapezoid(x, x[0], initial=0)),
        (np.polynomial.polynomial.polyval(x, [1, 2, 3]), np.ma.getmask(x), np.ma.is_masked(x)),
    )


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (solutions, (DEFINITE, SQUARE[0])),
        (factors, (DEFINITE,)),
        (distances, (IMAGE, IMAGE[:4] ** 2)),
        (filters, (IMAGE, KERNEL)),
        (filters, (BYTES, RNG.integers(0, 3, (4, 3)))),
        (smoothing, (IMAGE,)),
        (convolutions, (IMAGE, KERNEL)),
        (convolutions, (KERNEL, IMAGE)),
        (recurrences, (IMAGE,)),
    ],
)
def test_same_as_the_library(function, args):
    check_like_python(function, *args, rtol=1e-12, calls=1)


def test_one_wrapper_may_stand_for_several_functions():
    apply = arrjit.jit(lambda f, a: f(a))
    for f in (linalg.pinv, linalg.svdvals, linalg.pinv):
        np.testing.assert_allclose(apply(f, SQUARE), f(SQUARE))


@pytest.mark.parametrize(
    "check",
    [np.testing.assert_allclose, np.testing.assert_almost_equal, np.testing.assert_array_equal],
)
def test_assertions(check):
    compiled = arrjit.jit(lambda a, b: check(a, b, err_msg="off"))
    x = np.array([1, np.nan, np.inf])
    assert compiled(x, x.copy()) is None
    for other in (x + 1e-5, x[:1], -x):
        with pytest.raises(AssertionError, match="off"):
            compiled(x, other)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: linalg.inv(x * np.inf), "infs or NaNs"),
        (lambda x: ndimage.uniform_filter(x.astype(int)), "whole weights"),
        (lambda x: ndimage.convolve(x, x, origin=1), "origin"),
        (lambda x: distance.cdist(x, x, "canberra"), "metric"),
    ],
)
def test_errors(function, message):
    with pytest.raises(arrjit.Error, match=message):
        arrjit.jit(function)(SQUARE)
