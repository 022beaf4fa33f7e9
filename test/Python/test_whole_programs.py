"""Programs in the styles that people write, with nothing changed for the compiler."""

import dataclasses
import importlib.util
import warnings
from pathlib import Path

import numpy as np
import pytest

import arrjit
from harness import random_array
from like_python import assert_alike, check_like_python

_file = importlib.util.spec_from_file_location(
    "grid", Path(__file__).with_name("whole_programs.py")
)
grid = importlib.util.module_from_spec(_file)
_file.loader.exec_module(grid)


# ---- A language model ------------------------------------------------------------------------


def normalised(h, gain, shift, floor=1e-5):
    return (
        gain * (h - h.mean(-1, keepdims=True)) / np.sqrt(h.var(-1, keepdims=True) + floor) + shift
    )


def affine(h, matrix, offset):
    return h @ matrix + offset


def one_head(query, key, value):
    scores = query @ key.T / np.sqrt(query.shape[-1]) + np.triu(np.full((len(key),) * 2, -1e9), 1)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True) @ value


def layer(h, attention, feed, norms, heads):
    mixed = np.split(affine(normalised(h, **norms[0]), **attention["in"]), 3, axis=-1)
    parts = zip(*map(lambda each: np.split(each, heads, axis=-1), mixed), strict=True)  # noqa: C417
    h = h + affine(np.hstack([one_head(*part) for part in parts]), **attention["out"])
    wide = affine(normalised(h, **norms[1]), **feed["in"])
    return h + affine(wide * (1 + np.tanh(wide)) / 2, **feed["out"])


def next_token_scores(tokens, words, places, layers, last, heads):
    h = words[tokens] + places[range(len(tokens))]
    for weights in layers:
        h = layer(h, **weights, heads=heads)
    return normalised(h, **last) @ words.T


def model_weights(width=16):
    rng = np.random.default_rng(0)

    def norm():
        return {"gain": 1 + rng.normal(size=width) / 9, "shift": rng.normal(size=width)}

    def pair(*sizes):
        shapes = {"in": sizes[:2], "out": sizes[2:]}
        return {
            k: {"matrix": rng.normal(size=s) / 4, "offset": rng.normal(size=s[1])}
            for k, s in shapes.items()
        }

    layers = [
        {
            "attention": pair(width, 3 * width, width, width),
            "feed": pair(width, 4 * width, 4 * width, width),
            "norms": [norm(), norm()],
        }
        for _ in range(2)
    ]
    tables = {"words": rng.normal(size=(50, width)), "places": rng.normal(size=(12, width))}
    return tables | {"layers": layers, "last": norm()}


def test_a_language_model_with_nested_weights(target):
    tokens = [3, 41, 7, 7, 19]
    check_like_python(
        next_token_scores, tokens, **model_weights(), heads=4, target=target, rtol=1e-12
    )


def on_device(tree, target):
    if isinstance(tree, dict):
        return {key: on_device(value, target) for key, value in tree.items()}
    if isinstance(tree, list):
        return [on_device(value, target) for value in tree]
    return arrjit.to_device(tree, target)


def test_weights_on_a_device_take_the_call_there(target):
    weights = model_weights()
    forward = arrjit.jit(lambda model: next_token_scores(np.arange(5), **model, heads=2))
    scores = forward(on_device(weights, target))
    assert scores.device.driver == target
    assert_alike(scores.to_numpy(), forward.__wrapped__(weights), rtol=1e-12)


# ---- An optimiser ----------------------------------------------------------------------------


class Optimiser:
    def __init__(self, rate=0.05, decays=(0.9, 0.99)):
        self.rate, self.decays, self.steps, self.moments = rate, decays, 0, {}
        self.losses = []

    def step(self, weights, gradients):
        self.steps += 1
        for name, gradient in gradients.items():
            if name not in self.moments:
                self.moments[name] = [np.zeros_like(gradient), np.zeros_like(gradient)]
            moments, estimates = self.moments[name], []
            for order, decay in enumerate(self.decays):
                moments[order] *= decay
                moments[order] += (1 - decay) * gradient ** (order + 1)
                estimates.append(moments[order] / (1 - decay**self.steps))
            weights[name] = weights[name] - self.rate * estimates[0] / (
                np.sqrt(estimates[1]) + 1e-8
            )

    def fit(self, weights, x, y, epochs):
        for _ in range(epochs):
            errors = x @ weights["slope"] + weights["level"] - y
            self.losses.append(float(np.mean(errors**2)))
            self.step(
                weights, {"slope": x.T @ errors / len(x), "level": errors.mean(keepdims=True)}
            )
        return self


def test_an_optimiser_with_state(target):
    x = random_array((40, 3), np.float64)
    weights = {"slope": np.zeros(3), "level": np.ones(1)}
    options = {"target": target, "rtol": 1e-9, "calls": 3}
    check_like_python(Optimiser.step, Optimiser(), weights, {"slope": x[0]}, **options)
    y = x @ [1, 2, 3] + np.sin(np.arange(40))
    compiled = check_like_python(Optimiser.fit, Optimiser(), weights, x, y, 30, **options)
    assert compiled.compilations <= 6


# ---- Clustering ------------------------------------------------------------------------------


def clusters(points, count, tolerance=1e-9, verbose=False):
    centres = points[np.random.choice(len(points), count, replace=False)]
    for turn in range(100):
        labels = np.argmin(((points[:, None] - centres) ** 2).sum(axis=2), axis=1)
        moved = np.array([points[labels == k].mean(axis=0) for k in range(count)])
        if verbose:
            print(f"turn {turn}: {np.bincount(labels)}")
        if np.abs(moved - centres).max() < tolerance:
            break
        centres = moved
    return {"centres": centres, "labels": labels, "turns": turn}


def test_k_means_with_numpy_s_random_numbers(target):
    points = random_array((300, 2), np.float64)
    check_like_python(clusters, points, 5, verbose=True, target=target, rtol=1e-12)


# ---- Rolling windows -------------------------------------------------------------------------


def rolling(
    series, width, statistic=np.mean, *, weights=None, fill=np.nan, centred=False, **options
):
    series = np.asarray(series, dtype=float)
    if not 0 < width <= len(series):
        raise ValueError(f"a window of {width} does not fit in {len(series)} values")
    if np.isnan(series).any():
        warnings.warn("the series has gaps", stacklevel=2)
    windows = np.lib.stride_tricks.sliding_window_view(series, width)
    if weights is not None:
        windows = windows * (np.asarray(weights) / np.mean(weights))
    values = statistic(windows, axis=-1, **options)
    if fill is None:
        return values
    before = width // 2 if centred else width - 1
    return np.concatenate([[fill] * before, values, np.full(width - 1 - before, fill)])


def bands(prices, width=5, spread=2.0, **options):
    middle = rolling(prices, width, **options)
    deviation = rolling(prices, width, np.std, ddof=1, **options)
    return {name: middle + sign * spread * deviation for name, sign in [("low", -1), ("high", 1)]}


@pytest.mark.parametrize(
    "options",
    [{}, {"fill": None, "width": 3, "weights": (1, 2, 4)}, {"centred": True, "fill": 0.0}],
)
def test_rolling_windows_with_optional_arguments(target, options):
    check_like_python(bands, random_array(60, np.float64), **options, target=target, rtol=1e-12)


# ---- A fluid ---------------------------------------------------------------------------------


@dataclasses.dataclass
class Flow:
    velocity: list
    time: float = 0.0
    spacing: tuple = (1.0, 1.25)


def advance(flow, dt, steps):
    for _ in range(steps):
        u, v = flow.velocity
        slopes = [grid.gradient(part, flow.spacing) for part in flow.velocity]
        guess = [
            part + dt * (grid.SETTINGS["viscosity"] * grid.laplacian(part) - u * du - v * dv)
            for part, (du, dv) in zip(flow.velocity, slopes, strict=True)
        ]
        divergence = sum(grid.gradient(part, flow.spacing)[k] for k, part in enumerate(guess))
        correction = grid.gradient(grid.poisson(divergence), flow.spacing)
        flow.velocity = [part - push for part, push in zip(guess, correction, strict=True)]
        flow.time += dt
    return max(np.abs(part).max() for part in flow.velocity)


def test_a_fluid_solver_with_helpers_in_another_module(target):
    velocity = [random_array((12, 10), np.float64, seed=k) / 100 for k in range(2)]
    check_like_python(advance, Flow(velocity), 0.05, 20, target=target, rtol=1e-10)
    assert advance(Flow(velocity), 0.05, 40) < 1  # It is stable, so no NaNs were compared.
