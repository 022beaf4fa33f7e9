"""The suite `library`: element-wise work for which a library has a short cut."""

from collections.abc import Iterator

import numpy as np
from library_case import Case

MASKED = """
def f(a, m):
    a[m] = np.sin(a[m]) * np.exp(-a[m])
    return a[:8]
"""


def cases(on_gpu: bool) -> Iterator[Case]:
    if on_gpu:
        yield Case(
            "2 * a + b * c",
            lambda rng: [rng.random(1 << 26, np.float32) for _ in range(3)],
            {"cupy": "(2 * np.asarray(a) + np.asarray(b) * np.asarray(c)).get()"},
            title="2 * a + b * c, from and to NumPy arrays",
            on_host=True,
        )
        return
    for n in 4_000_000, 100_000:
        yield from of_length(n)


def of_length(n: int) -> Iterator[Case]:
    yield Case("a ** b", lambda rng: [rng.random(n, np.float32), 2], title="a ** p, with p = 2")
    for power in 8, 9:
        yield Case(f"a ** {power}", lambda rng: [rng.random(n)])
    yield Case("a // b", lambda rng: [rng.integers(0, 256, n, np.uint8), 7], title="a // k")
    yield Case(
        MASKED,
        lambda rng: [rng.random(n), np.append(np.zeros(8, bool), rng.random(n - 8) < 0.001)],
        title="a[m] = costly(a[m]), 0.1% true",
    )
    yield Case("a.any()", lambda rng: [np.arange(16 * n) == 5], title="a.any(), true at the start")
    yield Case("a.any()", lambda rng: [np.zeros(16 * n, bool)], title="a.any(), all false")
