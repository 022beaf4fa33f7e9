"""The arguments of loop_programs.py, from a random generator and a scale.

At a scale of 1, Python takes about 0.3 s over each program, and Numba at least 0.2 ms.
"""

from collections.abc import Callable
from typing import Any

import loop_programs
import numpy as np
from loop_workloads import dominant

Generator = np.random.Generator


def symmetric(rng: Generator, n: int) -> Any:
    half = dominant(rng, n)
    return half + half.T


def sparse(rng: Generator, rows: int) -> list[Any]:
    starts = np.append(0, np.cumsum(rng.integers(1, 30, rows)))
    return [starts, rng.integers(0, rows, starts[-1]), rng.random(starts[-1]), rng.random(rows)]


def systems(rng: Generator, count: int, n: int) -> list[Any]:
    return [rng.random(n), 3 + rng.random((count, n)), rng.random(n), rng.random((count, n))]


def plane(n: int) -> list[Any]:
    return [np.linspace(-2, 0.6, n), np.linspace(-1.2, 1.2, n)]


MAKERS: dict[str, Callable[[Generator, Any], list[Any]]] = {
    "doolittle": lambda r, s: [dominant(r, 130 * s)],
    "cholesky": lambda r, s: [symmetric(r, 500 * s)],
    "gram_schmidt": lambda r, s: [r.standard_normal((300 * s, 600 * s))],
    "naive_product": lambda r, s: [*r.random((2, 90 * s, 90 * s))],
    "triangular_product": lambda r, s: [*r.random((2, 120 * s, 120 * s))],
    "forward_substitution": lambda r, s: [dominant(r, 1300 * s), r.random(1300 * s)],
    "convolve_windows": lambda r, s: [r.random((240 * s, 240 * s)), r.random((5, 5))],
    "fir_filter": lambda r, s: [r.random(22_000 * s), r.random(32)],
    "median_filter": lambda r, s: [r.random((120 * s, 120 * s))],
    "summed_areas": lambda r, s: [r.integers(0, 256, (800 * s, 800 * s))],
    "moving_scores": lambda r, s: [r.standard_normal(12_000 * s).cumsum(), 50],
    "spectra": lambda r, s: [r.random((32, 200_000 * s)), 100],
    "gravity": lambda r, s: [r.random((400 * s, 3)), r.random(400 * s)],
    "neighbour_lists": lambda r, s: [r.random((260 * s, 3)), 0.25],
    "deposit_charge": lambda r, s: [*r.random((3, 90_000 * s)), 64],
    "k_means": lambda r, s: [r.random((5000 * s, 4)), 8, 8],
    "sparse_product": lambda r, s: sparse(r, 45_000 * s),
    "floyd_warshall": lambda r, s: [r.random((90 * s, 90 * s))],
    "knapsack": lambda r, s: [*r.integers(1, 200, (2, 100 * s)), 5000 * s],
    "local_alignment": lambda r, s: [*r.integers(0, 4, (2, 450 * s))],
    "viterbi": lambda r, s: [-r.random((48, 48)), -r.random((48, 20)), r.integers(0, 20, 1500 * s)],
    "tridiagonal": lambda r, s: systems(r, 400 * s, 400 * s),
    "gauss_seidel": lambda r, s: [r.random((130 * s, 130 * s)), 20],
    "driven_cavity": lambda r, s: [np.zeros((41, 41)), 400 * s],
    "shallow_water": lambda r, s: [1.0 + (np.arange(1000) < 300), float(400 * s)],
    "game_of_life": lambda r, s: [r.integers(0, 2, (130 * s, 130 * s), np.int8), 6],
    "escape_times": lambda r, s: [*plane(150 * s), 100],
    "escape_by_masks": lambda r, s: [*map(np.ravel, np.meshgrid(*plane(500 * s))), 100],
    "crc32": lambda r, s: [r.integers(0, 256, 250_000 * s, np.uint8)],
    "sieve": lambda r, s: [np.arange(1_500_000 * s)],
}

# In the form of loop_workloads.WORKLOADS, with no twins.
PROGRAMS = {name: (getattr(loop_programs, name), make, None) for name, make in MAKERS.items()}
