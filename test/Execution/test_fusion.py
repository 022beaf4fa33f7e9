"""What shares a kernel, what gets a temporary, and that neither changes a result."""

import numpy as np
import pytest

from harness import check, compiled, random_array


def counts(target, text, *args):
    explanation = compiled(target, text).explain(*args)
    return explanation.kernels, explanation.temporaries


def integers(*shape, seed=0):
    return random_array(shape, np.int32, seed) % 100


ONE_KERNEL = {
    "sibling results": "def f(x): y = x * x; return y + 1, y - x",
    "sibling reductions": "def f(x): return x.min(1), (x * x).sum(1), x.argmax(1)",
    "consumer of a reduction": "def f(x): return x.sum(1) * 2 + x[:, 0]",
    "consumer of a scan": "def f(x): return cumsum(x * 2, 1) + x",
    "row used twice": "def f(x): return x - x.min(1)[:, None] + x.max(1, keepdims=True)",
    "pairs": "def f(x): return ((x[:, None, :] - x[None, :40, :]) ** 2).sum(-1).max(-1)",
    "concatenation": "def f(x): return concatenate([x + 1, x[::-1] * 2], 1)",
    "update in place": "def f(x): x += x * 3",
    "halves": "def f(x): x[:500] = x[500:] + 1",
    "columns": "def f(x): x[:, 0] = x[:, 1]; x[:, 2] = 7",
    "even from odd": "def f(x): x[:, ::2] = x[:, 1::2]",
}


@pytest.mark.parametrize("text", ONE_KERNEL.values(), ids=ONE_KERNEL)
def test_one_kernel_and_no_temporary(target, text):
    x = integers(1000, 48)
    check(target, text, x)
    assert counts(target, text, x) == (1, 0)


ORDERED = {
    "shift": "def f(x, y): x[1:] = x[:-1] + x[1:]",
    "reverse": "def f(x, y): x[:] = x[::-1]",
    "swap": "def f(x, y): t = x * 1; x[:] = y; y[:] = t",
    "old value": "def f(x, y): t = x + 1; x[2:] = 0; return t, x * 2",
    "new value": "def f(x, y): x += 1; y[:] = x[::-1]; x[0] = y[1]; return x + y",
    "later store wins": "def f(x, y): x[:-1] = 1; x[1:] = 2",
    "broadcast row": "def f(x, y): x -= x[0]",
    "own reduction": "def f(x, y): x -= x.sum(1, keepdims=True); y[0] = y.sum(0)",
    "gather from target": "def f(x, y): x[:] = x[y[:, 0] % 30]",
    "temporary": "def f(x, y): t = x + y; t[1:] = t[:-1]; t[0] += t[5]; return t.T",
}


@pytest.mark.parametrize("text", ORDERED.values(), ids=ORDERED)
def test_statements_take_effect_in_order(target, text):
    x = integers(41, 40)
    check(target, text, x[:40], integers(40, 40, seed=1))
    check(target, text, x[:40], x[:40])
    check(target, text, x[:40], x[1:])


def test_a_costly_value_is_computed_once(target):
    text = "def f(x): y = exp(sin(x)); return y[:-2] + y[1:-1] + y[2:]"
    x = random_array(500)
    check(target, text, x, ulps=16)
    explanation = compiled(target, text).explain(x)
    assert explanation.temporaries == 1
    assert "used several times" in explanation


def test_repeated_stencils_do_not_multiply(target):
    text = """
    def f(u):
        for _ in range(40):
            u = u[:-2] + u[1:-1] * 3 - u[2:]
        return u
    """
    check(target, text, integers(300))
    assert counts(target, text, integers(300))[0] <= 40


def test_more_arrays_than_a_kernel_takes(target):
    names = [f"a{k}" for k in range(300)]
    arrays = {name: integers(20, seed=k)[:: 1 + k % 2][:10] for k, name in enumerate(names)}
    check(target, " + ".join(names), **arrays)
