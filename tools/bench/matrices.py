"""The suite `library`: products and linear algebra."""

from collections.abc import Iterator

import numpy as np
from catalogue import Array
from library_case import Case, Maker

ATTENTION = """
def f(q, k, v):
    scores = q @ k.transpose(0, 2, 1) * 0.125
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True) @ v
"""
FUSED_ATTENTION = "torch.nn.functional.scaled_dot_product_attention(a[None], b[None], c[None])[0]"


def uniform(dtype: type[np.floating], *shapes: tuple[int, ...]) -> Maker:
    """Positive, so that no sum cancels."""
    return lambda rng: [rng.random(shape, np.float32).astype(dtype) for shape in shapes]


def systems(*shape: int, count: int) -> Maker:
    """Well-conditioned matrices that need pivoting, and perhaps a column for each."""

    def make(rng: np.random.Generator) -> list[Array]:
        n = shape[-1]
        a = rng.standard_normal((*shape, n)) + 4 * n**0.5 * np.eye(n)[rng.permutation(n)]
        return [a, rng.standard_normal((*shape, 1))][:count]

    return make


def positive_definite(n: int) -> Maker:
    def make(rng: np.random.Generator) -> list[Array]:
        a = rng.standard_normal((n, n))
        return [a + a.T + 4 * n**0.5 * np.eye(n)]

    return make


def with_torch(text: str, make: Maker) -> Case:
    return Case(text, make, {"torch": text.replace("np.", "torch.")})


def products(on_gpu: bool) -> Iterator[Case]:
    for n in (4096, 3000) if on_gpu else (2000, 700):
        yield with_torch("a @ b.T", uniform(np.float32, (n, n), (n, n)))
        yield with_torch("a @ b", uniform(np.float64, (n, n), (n, n)))
        yield with_torch("a.T @ a", uniform(np.float64, (2 * n, n)))
        if on_gpu:
            yield with_torch("a @ b", uniform(np.float16, (n, n), (n, n)))
            yield with_torch("a @ b.T", uniform(np.float16, (n, n), (n, n)))
    batch = (1024 if on_gpu else 250, 64, 64)
    yield with_torch("a @ b", uniform(np.float32, batch, batch))
    heads = (64 if on_gpu else 8, 1024, 64)
    for dtype in (np.float32, np.float16) if on_gpu else (np.float32,):
        peers: dict[str, str | None] = {"torch": FUSED_ATTENTION}
        yield Case(ATTENTION, uniform(dtype, heads, heads, heads), peers, title="attention")
    n = 2000 if on_gpu else 1000
    chain = uniform(np.float64, (n, n), (n, n), (n, 8))
    yield Case(
        "np.einsum('ij,jk,kl->il', a, b, c, optimize=True)",
        chain,
        {"torch": "torch.einsum('ij,jk,kl->il', a, b, c)"},
    )
    yield Case(
        "np.linalg.multi_dot([a, b, c])",
        chain,
        {"torch": "torch.linalg.multi_dot([a, b, c])", "cupy": None},
    )


def cases(on_gpu: bool) -> Iterator[Case]:
    yield from products(on_gpu)
    for n in (3000, 1000) if on_gpu else (1000, 300):
        yield with_torch("np.linalg.solve(a, b)", systems(n, count=2))
        yield with_torch("np.linalg.cholesky(a)", positive_definite(n))
    for n in (3, 8):
        yield with_torch("np.linalg.inv(a)", systems(20_000, n, count=1))
        yield with_torch("np.linalg.solve(a, b)", systems(20_000, n, count=2))
    yield with_torch("np.linalg.solve(a, b)", systems(2000, 24, count=2))
    # The signs of the vectors are arbitrary.
    yield Case("np.linalg.eigh(a)", positive_definite(500), comparable=lambda found: found[:1])
    yield Case("np.linalg.svd(a)", positive_definite(500), comparable=lambda found: found[1:2])
