"""The whole-array programs in docs/examples."""

import numpy as np
import pytest
from scipy import ndimage

import arrjit
from harness import assert_same, check, compiled, example, random_array


def lanes(image):
    return image.view(np.uint8).reshape(*image.shape, 4)


def test_blur(target):
    image = random_array((45, 70), arrjit.uchar4)
    result = compiled(target, example("blur"))(image, 1.5)
    expected = ndimage.gaussian_filter(
        lanes(image).astype(np.float64), 1.5, mode="nearest", radius=4, axes=(0, 1)
    )
    assert result.dtype == arrjit.uchar4
    assert abs(lanes(result) - expected).max() < 0.501


@pytest.mark.parametrize("size", [(77, 101), (9, 20)])
def test_resize(target, size):
    image = random_array((30, 41), arrjit.uchar4)
    result = compiled(target, example("resize"))(image, *size)
    zoom = (size[0] / 30, size[1] / 41, 1)
    expected = ndimage.zoom(
        lanes(image).astype(np.float64), zoom, order=1, mode="nearest", grid_mode=True
    )
    assert result.dtype == arrjit.uchar4
    assert abs(lanes(result) - expected).max() < 0.505


def test_kmeans(target):
    points = random_array((3000, 3), np.float64)
    centres = np.vstack([points[:6], [99, 99, 99]])
    moved, _ = check(target, example("kmeans"), points, centres, atol=1e-12)
    assert_same(moved[-1], centres[-1])


def test_histogram(target):
    image = random_array((61, 97), arrjit.uchar4)
    red, green, blue, _ = lanes(image).reshape(-1, 4).T.astype(int)
    expected = np.bincount((77 * red + 150 * green + 29 * blue) >> 8, minlength=256)
    assert_same(compiled(target, example("histogram"))(image), expected)


@pytest.mark.parametrize("length", [16, 1024])
def test_fft(target, length):
    x = random_array((5, length), np.complex64)
    result = compiled(target, example("fft"), f"fft{length}")(x)
    expected = np.fft.fft(x.astype(np.complex128))
    assert result.dtype == np.complex64
    assert abs(result - expected).max() < 1e-6 * abs(expected).max()
