"""What a program leaves to Python in the middle of a run: random numbers, printing and warnings."""

import logging
import random
import warnings

import numpy as np
import pytest

import arrjit
from harness import assert_same, random_array
from like_python import check_like_python

X = random_array((6, 4), np.float64)
P = np.array([0.5, 0.25, 0.25])
LOG = logging.getLogger(__name__)

DRAWS = {
    "shapes": lambda r, x: (
        r.normal(0, 1, len(x)),
        r.uniform(size=x.shape),
        r.random(),
        r.random(2),
    ),
    "parameters": lambda r, x: (
        r.normal(x, 2),
        r.gamma(2.0, x[0] ** 2),
        r.beta(1, 2),
        r.poisson(3, 4),
    ),
    "counts": lambda r, x: (r.binomial(5, 0.5), r.multinomial(9, P, 2), r.dirichlet(P)),
    "choices": lambda r, x: (r.choice(5), r.choice(x[0]), r.choice(len(x), 3, replace=False)),
    "weights": lambda r, x: (r.choice(3, (2, 2), p=P), r.choice(range(4)), r.choice([1.5, 2.5], 3)),
    "orders": lambda r, x: (r.permutation(len(x)), r.permutation(x), r.shuffle(x), x),
    "vectors": lambda r, x: r.multivariate_normal(x[0], np.eye(4), 3),
}


@pytest.mark.parametrize("source", [np.random.default_rng(1), np.random.RandomState(1)], ids=type)
@pytest.mark.parametrize("name", DRAWS)
def test_a_generator_gives_its_own_numbers(name, source):
    check_like_python(lambda r, x: [DRAWS[name](r, x)], source, X)


@pytest.mark.parametrize("name", DRAWS)
def test_the_module_s_functions_advance_its_state(name):
    check_like_python(lambda x: [DRAWS[name](np.random, x)], X)


def walk(x, steps):
    x = x + np.random.randn(*x.shape) * np.random.rand()
    for _ in range(steps):
        row = np.random.randint(len(x))
        if np.random.random() < 0.5 + x[row, 0] / 8:
            x[row] -= np.random.standard_normal(4)
    return x, np.random.randint(0, 9, 3, dtype=np.uint8)


def test_draws_keep_their_order_in_loops_and_branches(target):
    compiled = check_like_python(walk, X, 200, target=target)
    assert "on the host, in order: randint" in compiled.explain(X, 200)


def test_independent_iterations_still_draw_in_order(target):
    def fill(x):
        for i in range(len(x)):
            for j in range(x.shape[1]):
                x[i, j] = np.random.normal()
            x[i, 0] += np.random.uniform()

    check_like_python(fill, np.zeros((3000, 20)), target=target)


def test_generators_that_are_made_inside():
    def seeded(x, seed):
        np.random.seed(seed)
        rng, legacy = np.random.default_rng(seed), np.random.RandomState(seed + 1)
        random.seed(seed)
        draws = rng.integers(9), rng.integers(0, 9, 3), rng.random(2, dtype=np.float32)
        return (
            *draws,
            x * legacy.rand(4) + np.random.rand(),
            rng,
            random.random(),
            random.randint(1, 6),
        )

    check_like_python(seeded, X, 7)


def test_the_seeded_form_stays_on_the_device():
    compiled = arrjit.jit(lambda n: np.random.normal(0, 1, n, seed=3))
    assert_same(compiled(9), arrjit.evaluate("random.normal(0, 1, 9, seed=3)", {}))
    assert "on the host" not in compiled.explain(9)


def test_the_host_s_own_error_comes_through():
    with pytest.raises(ValueError, match="scale < 0"):
        arrjit.jit(lambda x: np.random.normal(0, x.min()))(X)
    with pytest.raises(TypeError, match="@elementwise function cannot use it"):
        arrjit.elementwise(lambda x: x + np.random.rand())(X)


def report(x, steps):
    print("start", x.shape, x.dtype, [x[0, 0], None], sep=" | ")
    for k in range(steps):
        before = f"{x[0]}"
        x *= 0.5
        if k % 7 == 0 and x.max() > 1e-4:
            print(f"{k:3d}: {x.max():.3e} {k=} {'é'!r}", "%s and %5.2f" % (before, x[0, 0]))  # noqa: UP031
    print(x, {"k": float(x[0, 0])}, "{0} {size}".format(len(x), size=x.size), end="!\n")  # noqa: UP032


def test_print_shows_each_value_as_it_is_then(target):
    check_like_python(report, X, 30, target=target)


def checked(x, limit):
    if x.max() > limit:
        warnings.warn(f"{x.max():.2f} is large", RuntimeWarning, stacklevel=1)
        LOG.warning("clipped %d values", (x > limit).sum())
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        warnings.warn("never seen", stacklevel=1)
        return np.minimum(x, limit)


def test_warnings_and_logs_come_only_on_their_branch(caplog):
    compiled, x = arrjit.jit(checked), np.array([1.0, 3.0])
    with warnings.catch_warnings(action="error"):
        assert_same(compiled(x, 5), x)
    assert not caplog.messages
    with pytest.warns(RuntimeWarning, match="3.00 is large") as caught:
        assert_same(compiled(x, 2), np.array([1.0, 2.0]))
    assert (len(caught), caplog.messages) == (1, ["clipped 1 values"])


def test_emitted_code_has_no_host():
    with pytest.raises(NotImplementedError, match="cannot call 'print'"):
        arrjit.jit(lambda x: print(x)).emit("obj", X)
