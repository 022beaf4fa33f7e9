"""The programs in docs/examples that work element by element, against plain NumPy."""

from pathlib import Path

import numpy as np
import pytest

import arrjit
from harness import assert_same, compiled, random_array

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def example(target, name):
    return compiled(target, (EXAMPLES / f"{name}.arr").read_text())


def lanes(vectors):
    return vectors.view((vectors.dtype[0], len(vectors.dtype)))


def light(h, w, px, py):
    row, col = np.indices((h, w))
    v = np.clip(255 - np.sqrt((col - px) ** 2 + (row - py) ** 2).astype(np.int32), 0, 255)
    return np.stack([v, v, np.zeros_like(v), np.full_like(v, 255)], -1)


def test_flashlight(target):
    image = example(target, "flashlight")(300, 410, 20.5, 7.0)
    assert image.dtype == arrjit.uchar4
    assert_same(lanes(image), light(300, 410, 20.5, 7.0).astype(np.uint8))


@pytest.mark.parametrize("dtype", [arrjit.uchar4, arrjit.int4], ids=["uchar4", "int4"])
def test_flashlight_kernel(target, dtype):
    kernel, out = example(target, "flashlight_kernel"), random_array(300 * 410, dtype)
    kernel(out, 300, 410, 20.5, 7.0)
    assert_same(lanes(out), light(300, 410, 20.5, 7.0).reshape(-1, 4).astype(dtype[0]))
    with pytest.raises(IndexError, match="out of bounds for axis 0 with size 123000"):
        kernel(out, 301, 410, 20.5, 7.0)


def test_mandelbrot(target):
    row, col = np.indices((61, 83))
    x0, y0 = col / 83 * 3 - 2.25, row / 61 * 2.5 - 1.25
    x, y, steps = np.zeros_like(x0), np.zeros_like(x0), np.full(x0.shape, 50)
    with np.errstate(all="ignore"):
        for step in range(50):
            steps[(steps == 50) & (x * x + y * y > 4)] = step
            x, y = x * x - y * y + x0, x * y + y * x + y0
    glow = np.where(steps == 50, 0, np.sqrt(steps / 50))
    expected = np.stack([255 * glow, 255 * glow * glow, 128 * np.sqrt(glow), 255 + 0 * glow], -1)
    assert_same(lanes(example(target, "mandelbrot")(61, 83, 50)), expected.astype(np.uint8))


def test_alpha_blend(target):
    top, bottom = (random_array((37, 53), arrjit.uchar4, seed) for seed in (0, 1))
    alpha = lanes(top)[..., 3:].astype(np.int32)
    expected = (lanes(top) * alpha + lanes(bottom) * (255 - alpha) + 127) // 255
    blend = example(target, "alpha_blend")
    assert_same(lanes(blend(top, bottom)), expected.astype(np.uint8))
    assert blend.explain(top, bottom).kernels == 1


def test_particles(target):
    particles = random_array(1001, [("position", arrjit.float4), ("velocity", arrjit.float4)])
    position, velocity = particles.view((np.float32, (2, 4))).transpose(1, 0, 2).copy()
    direction = position[:, :3] / np.linalg.norm(position[:, :3], axis=1, keepdims=True)
    velocity[:, :3] -= direction * (9.81 * 0.25)
    position += np.column_stack([velocity[:, :3], np.ones(1001, np.float32)]) * 0.25
    bounced = position[:, 2] < 0
    position[bounced, 2] *= -1
    velocity[bounced, 2] *= -0.5

    example(target, "particles")(particles, 0.25)
    actual = particles.view((np.float32, (2, 4)))
    assert_same(actual, np.stack([position, velocity], 1), atol=2e-6)
