"""Helpers of test_whole_programs.py's fluid solver, which are in a module of their own."""

import numpy as np

SETTINGS = {"viscosity": 0.02, "sweeps": 30}
BORDERS = "wrap"


def neighbours(field):
    padded = np.pad(field, 1, mode=BORDERS)
    return {
        "north": padded[:-2, 1:-1],
        "south": padded[2:, 1:-1],
        "west": padded[1:-1, :-2],
        "east": padded[1:-1, 2:],
    }


def gradient(field, spacing=(1.0, 1.0)):
    around = neighbours(field)
    pairs = ("south", "north"), ("east", "west")
    return [(around[a] - around[b]) / (2 * h) for (a, b), h in zip(pairs, spacing, strict=True)]


def laplacian(field):
    return sum(neighbours(field).values()) - 4 * field


def poisson(source, *, sweeps=None):
    pressure = np.zeros_like(source)
    for _ in range(sweeps or SETTINGS["sweeps"]):
        pressure += (laplacian(pressure) - source) / 9
    return pressure
