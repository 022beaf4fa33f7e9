"""A store reaches what it reaches in Python, or the call is refused."""

import functools
import types

import numpy as np
import pytest

import arrjit
from harness import assert_same
from like_python import check_like_python


class Model:
    def __init__(self):
        self.u, self.t, self.scalar = np.arange(4.0), 0.0, np.float32(1)
        self.state = {"n": 0, "u": self.u}
        self._grid = types.SimpleNamespace(dx=0.5)

    @property
    def energy(self):
        return (self.u**2).sum()

    @property
    def e(self):
        return self.u * 2

    @property
    def grid(self):
        return self._grid

    @property
    def dt(self):
        return self.grid.dx / 3

    @functools.cached_property
    def peak(self):
        return self.u.max()

    def rebind(self, g):
        self.u = 0.9 * self.u + g

    def advance(self, g):
        self.t += g

    def scale(self, g):
        self.scalar *= g

    def create(self, g):
        self.new = g

    def count(self, g):
        self.state["n"] += 1

    def unpack(self, g):
        self.t, g = g, 0

    def forget(self, g):
        del self.t

    def iterate(self, g):
        for self.t in range(3):
            pass

    def through_a_helper(self, g):
        self.advance(g)

    def update_in_place(self, g):
        self.u += g
        self.state["u"] *= 2
        self.u[0] = self.t

    def normalise(self):
        before = self.energy
        self.u[...] += self.dt
        self.u[...] /= np.sqrt(self.energy)
        return before, self.energy, self.e[1:] + self.e[0] * self.grid.dx

    def shrink(self):
        steps = 0
        while self.energy > 1 and steps < 50:
            self.u *= 0.5
            steps += 1
        return steps


@pytest.mark.parametrize(
    "name",
    [
        "rebind",
        "advance",
        "scale",
        "create",
        "count",
        "unpack",
        "forget",
        "iterate",
        "through_a_helper",
    ],
)
def test_a_store_reaches_an_attribute_or_a_dictionary(name):
    check_like_python(getattr(Model, name), Model(), 1.0, calls=1 if name == "forget" else 2)


def test_an_array_attribute_is_updated_in_place():
    ours, theirs = Model(), Model()
    arrjit.jit(ours.update_in_place)(1.0)
    theirs.update_in_place(1.0)
    assert_same(ours.u, theirs.u)


@pytest.mark.parametrize("name", ["normalise", "shrink"])
def test_a_property_sees_the_stores_before_it(name):
    ours, theirs = Model(), Model()
    compiled = arrjit.jit(getattr(ours, name))
    for _ in range(2):
        assert_same(compiled(), getattr(theirs, name)(), ulps=4)
        assert_same(ours.u, theirs.u, ulps=4)


def test_a_cached_property_is_computed_once_and_kept():
    def function(model):
        model.u[...] += 1
        return model.peak

    check_like_python(function, Model(), calls=3)


def test_a_property_draws_each_time_that_it_is_read():
    class Source:
        def __init__(self):
            self.rng = np.random.default_rng(0)

        noise = property(lambda self: self.rng.random(3))

    check_like_python(lambda source: source.noise - source.noise, Source())


PARTICLE = np.dtype([("x", "f8"), ("id", "i4")])


def test_a_record_scalar_is_read_only():
    a = np.zeros(2, PARTICLE)
    first = a[0]

    def by_name(r):
        r["x"] = 5

    def update(r):
        r["id"] += 1

    def copied(r):
        r = r.copy()
        r["x"] = 5
        return r

    for function in (by_name, update):
        with pytest.raises(ValueError, match="is read-only"):
            arrjit.jit(function)(first)
    with pytest.raises(ValueError, match="is read-only"):
        arrjit.jit(lambda: by_name(first))()
    assert_same(arrjit.jit(copied)(first), copied(first))


def test_a_record_scalar_sees_stores_into_its_array():
    def function(a, r):
        a["x"] += 1
        return r["x"]

    a = np.zeros(2, PARTICLE)
    assert arrjit.jit(function)(a, a[0]) == 1


class Shares:
    def __init__(self):
        self.values = np.zeros(3)

    def __array__(self, dtype=None, copy=None):
        return np.array(self.values, dtype, copy=copy)


class SharesTheOldWay(Shares):
    def __array__(self):
        return self.values


class Copies(Shares):
    def __array__(self, dtype=None, copy=None):
        if copy is False:
            raise ValueError("the values are on disk")
        return self.values.copy()


class CopiesUnasked(Shares):
    def __array__(self, dtype=None, copy=None):
        return self.values.copy()


class CopiesTheOldWay(Shares):
    def __array__(self):
        return self.values.copy()


def test_a_store_reaches_what_shares_its_elements():
    for x in (Shares(), SharesTheOldWay()):
        arrjit.evaluate("x[:] += 1")
        assert arrjit.evaluate("x * 2", out=x) is x
        assert_same(x.values, np.full(3, 2.0))


@pytest.mark.parametrize("kind", [Copies, CopiesUnasked, CopiesTheOldWay])
def test_a_store_into_a_copy_is_refused(kind):
    x = kind()
    assert_same(arrjit.evaluate("x + 1"), np.ones(3))
    with pytest.raises(ValueError, match="read-only"):
        arrjit.evaluate("x[:] = 1")
    with pytest.raises(ValueError, match="read-only"):
        arrjit.evaluate("ones(3)", out=x)


def test_a_cached_function_without_parameters_gives_its_cached_array():
    @functools.cache
    def counts():
        return np.zeros(2)

    @arrjit.jit
    def count(x):
        counts()[:] += x

    counts()[0] = 5
    count(1)
    count(2)
    assert_same(counts(), np.array([8.0, 3.0]))
    counts.cache_clear()
    count(1)
    assert_same(counts(), np.ones(2))


def test_a_cached_helper_keeps_its_result_when_a_global_changes():
    settings = {"gain": 2}

    @functools.cache
    def scaled(n):
        return n * settings["gain"]

    compiled = arrjit.jit(lambda x, n: x * scaled(n))
    assert compiled(1.0, 1) == 2
    settings["gain"] = 10
    assert (compiled(1.0, 1), compiled(1.0, 2)) == (2, 20)
    scaled.cache_clear()
    assert compiled(1.0, 1) == 10


def test_the_results_of_other_cached_functions_are_read_only():
    @functools.lru_cache
    def tables(n, *, step=2):
        return np.arange(n) * step, [n, step], n + 1

    def read(n):
        table, items, size = tables(n, step=3)
        own = table.copy()
        own[0] = size + items[1]
        return own + tables(n)[0]

    def store(n):
        tables(n)[0][1:] = 0

    def append(n):
        tables(n)[1].append(0)

    assert_same(arrjit.jit(read)(3), read(3))
    for function in (store, append):
        with pytest.raises(ValueError, match="read-only"):
            arrjit.jit(function)(3)


@pytest.mark.parametrize(
    "store",
    [
        lambda u: u.fill(0),
        lambda u: np.copyto(u, 1),
        lambda u: np.clip(u, 0, 1, u),
        lambda u: u.clip(0, 1, u),
        lambda u: np.add.at(u, [1], 5),
    ],
)
def test_a_property_sees_a_store_that_is_no_statement(store):
    def function(model):
        _ = store(model.u)
        return model.energy

    assert arrjit.jit(functools.partial(function, Model()))() == function(Model())


def test_an_attribute_that_getattribute_computes():
    class Totalled(Model):
        def __getattribute__(self, name):
            return self.u.sum() if name == "total" else super().__getattribute__(name)

        def clear(self):
            self.u[:] = 0
            return self.total

    with pytest.raises(NotImplementedError, match="'total' is computed by Python"):
        arrjit.jit(Totalled().clear)()
