"""The suite `library`: sorting, selection and sets."""

from collections.abc import Iterator

import numpy as np
from library_case import Case, Maker


def normal(*shape: int, dtype: type[np.floating] = np.float32) -> Maker:
    return lambda rng: [rng.standard_normal(shape, np.float32).astype(dtype, copy=False)]


def integers(high: int, *lengths: int, dtype: type[np.integer] = np.int64) -> Maker:
    return lambda rng: [rng.integers(0, high, length, dtype) for length in lengths]


def cases(on_gpu: bool) -> Iterator[Case]:
    n = 16_000_000 if on_gpu else 4_000_000
    sort = "np.sort(a)", {"torch": "torch.sort(a)[0]"}
    argsort = "np.argsort(a, kind='stable')", {"torch": "torch.argsort(a, stable=True)"}
    unique = "np.unique(a)", {"torch": "torch.unique(a)"}
    median: tuple[str, dict[str, str]] = "np.median(a, -1)", {}
    isin = "np.isin(a, b)", {"torch": "torch.isin(a, b)"}
    rows = [
        (sort, normal(n)),
        (sort, normal(n // 100, 100)),
        (argsort, normal(n)),
        (unique, integers(n // 4, n, dtype=np.int32)),
        (median, normal(n)),
        (isin, integers(1_000_000, 200_000, 30_000)),
    ]
    if not on_gpu:
        rows += [
            (sort, normal(n // 40)),
            (sort, normal(n, dtype=np.float64)),
            (sort, normal(n // 10, 10)),
            (sort, normal(n // 1000, 1000)),
            (argsort, normal(n, dtype=np.float64)),
            (argsort, normal(n // 100, 100)),
            (argsort, integers(1000, n, dtype=np.int16)),
            (unique, normal(n)),
            (median, normal(n // 1000, 1000, dtype=np.float64)),
            (median, normal(n // 100, 100)),
            (("np.percentile(a, [5, 50, 95])", {}), normal(n)),
            (isin, integers(1 << 60, 200_000, 30_000)),
        ]
    for (text, peers), make in rows:
        yield Case(text, make, dict(peers))
    yield Case(
        "np.partition(a, len(a) // 3)",
        normal(n),
        comparable=lambda results: [results[0][n // 3 : n // 3 + 1]],
    )
