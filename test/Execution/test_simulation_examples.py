"""The programs in docs/examples that loop."""

import numpy as np
import pytest
from scipy import stats

from harness import check, compiled, example, random_array, reference


@pytest.mark.parametrize("steps", [0, 51, 200])
def test_heat(target, steps):
    check(target, example("heat"), random_array((23, 37), np.float64), steps)


def test_conjugate_gradients(target):
    m, b = np.random.default_rng(0).normal(size=(60, 60)), np.arange(60.0)
    a = m @ m.T + 60 * np.eye(60)
    x, steps = compiled(target, example("conjugate_gradients"))(a, b, 1e-9)
    expected, expected_steps = reference(example("conjugate_gradients"))(a, b, 1e-9)
    assert steps == expected_steps
    np.testing.assert_allclose(x, expected, rtol=0, atol=1e-11)
    assert np.array_equal(b, np.arange(60.0))


def test_nbody(target):
    position, velocity = np.random.default_rng(0).normal(size=(2, 50, 3))
    check(target, example("nbody"), position, velocity, np.full(50, 0.02), 0.01, 40, atol=1e-12)


def test_lu(target):
    check(target, example("lu"), np.random.default_rng(0).normal(size=(45, 45)))
    with pytest.raises(AssertionError, match="singular"):
        compiled(target, example("lu"))(np.ones((45, 45)))


def test_edit_distance(target):
    a, b = (np.frombuffer(word, np.uint8) for word in (b"intention", b"execution"))
    assert check(target, example("edit_distance"), a, b)[-1, -1] == 5
    a, b = np.random.default_rng(0).integers(0, 4, (2, 70), np.uint8)
    check(target, example("edit_distance"), a, b[:53])


def test_option_price(target):
    spot, strike, rate, volatility = 100.0, 105.0, 0.05, 0.2
    d = (np.log(spot / strike) + rate + volatility**2 / 2) / volatility
    known = spot * stats.norm.cdf(d) - strike * np.exp(-rate) * stats.norm.cdf(d - volatility)
    price, error = compiled(target, example("option_price"))(spot, strike, rate, volatility, 1.0)
    assert 0.02 < error < 0.04
    assert abs(price - known) < 3 * error
