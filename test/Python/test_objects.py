"""Instances and classes: their attributes, their methods, and the stores that Python then sees."""

import abc
import enum
import functools
import types

import numpy as np
import pytest

import arrjit
from harness import assert_same, random_array
from like_python import assert_alike, check_like_python

X = random_array((20, 3), np.float64)
CALLS = 0


class Kind(enum.Enum):
    SOFT, HARD = 1, 2


class Base(abc.ABC):
    made = 0

    def __init__(self, gain):
        self.__gain = gain

    @property
    def gain(self):
        return self.__gain

    @gain.setter
    def gain(self, value):
        self.__gain = abs(value)

    @classmethod
    def unit(cls):
        return cls(1.0)

    @staticmethod
    def squash(x):
        return np.clip(x, -1, 1)

    @abc.abstractmethod
    def __call__(self, x): ...


class Filter(Base):
    def __init__(self, gain, kind=Kind.SOFT):
        super().__init__(gain)
        self.kind, self.mean, self.seen = kind, None, 0

    @functools.cached_property
    def weights(self):
        return np.arange(3) * self.gain

    def __call__(self, x):
        if self.mean is None:
            self.mean = np.zeros_like(x)
        self.mean = 0.5 * self.mean + x * self.weights
        self.seen += 1
        self.gain -= 2
        return self.squash(self.mean) if self.kind is Kind.SOFT else self.mean * self.kind.value


def run_rows(own, x):
    for row in x:
        last = own(row)
        if last[0] > 0:
            own.positive = getattr(own, "seen")  # noqa: B009
    return last


@pytest.mark.parametrize("kind", Kind)
def test_a_method_with_state(target, kind):
    compiled = check_like_python(Filter.__call__, Filter(3.0, kind), X[0], target=target, calls=6)
    assert compiled.compilations <= 8


def test_state_that_a_loop_and_its_branches_change(target):
    own = Filter(0.5)
    own.positive = 0
    check_like_python(run_rows, own, X, target=target)


def test_an_attribute_that_only_some_paths_make_is_refused():
    def note_positive(own, x):
        for row in x:
            if row[0] > 0:
                own.positive = 1

    compiled = check_like_python(note_positive, Filter(0.5), -abs(X))
    with pytest.raises(TypeError, match="'positive'.* on one path"):
        compiled(Filter(0.5), X)


def test_instances_that_are_made_inside():
    def build(x):
        first, second = Filter.unit(), Filter(2.0, kind=Kind.HARD)
        pair = types.SimpleNamespace(first=first, second=second, y=second(first(x)))
        return pair, isinstance(first, Base), type(second) is Filter, hasattr(first, "other")

    check_like_python(build, X[0])


def test_a_class_that_is_defined_inside(target):
    def integrate(x, steps):
        class Vector:
            def __init__(self, a, b):
                self.a, self.b = a, b

            def __add__(self, other):
                return Vector(self.a + other.a, self.b + other.b)

            def __rmul__(self, k):
                return Vector(k * self.a, k * self.b)

            @property
            def turned(self):
                return Vector(-self.b, self.a)

        v = Vector(x, 0 * x)
        for _ in range(steps):
            v += 0.125 * v.turned
        return v.a, v.b

    check_like_python(integrate, X, 50, target=target)


def test_element_code_may_make_objects_but_not_change_outer_ones(target):
    own = Filter(2.0)

    @arrjit.elementwise
    def limited(x):
        box = types.SimpleNamespace(value=x)
        if x > 0:
            box.value = x * own.gain
        return box.value

    assert_same(limited(X, target=target), np.where(X > 0, 2 * X, X))
    with pytest.raises(TypeError, match="cannot change an object from outside"):
        arrjit.elementwise(lambda x: own(x))(X)


class Counter:
    __slots__ = ("count", "total")

    def __init__(self):
        self.count, self.total = 0, np.float32(0)

    @arrjit.jit
    def add(self, x):
        self.count += len(x)
        self.total += x.max()
        return self.count


def test_a_decorated_method_serves_every_instance():
    first, second, x = Counter(), Counter(), np.float32([1, 2])
    assert [first.add(x), first.add(x), second.add(x)] == [2, 4, 2]
    assert_alike((first.total, second.total), (np.float32(4), np.float32(2)))
    assert first.add.compilations <= 1
    assert first.add.parameters == ("x",)
    assert first.add.infer(x) is int
    assert first.count == 4


def test_globals_closures_and_class_attributes_change(monkeypatch):
    total = 0.0

    @arrjit.jit
    def count(x):
        global CALLS
        nonlocal total
        for row in x:
            total += float(row[0] > 0)
        CALLS += 1
        Base.made = Filter.made + 2

    monkeypatch.setitem(globals(), "CALLS", 0)
    monkeypatch.setattr(Base, "made", 0)
    count(X)
    count(X)
    assert (CALLS, Base.made, total) == (2, 4, 2.0 * (X[:, 0] > 0).sum())


def test_a_stored_number_has_its_own_path_s_type():
    def note(own, x):
        own.best = 0
        if x[0] > 0:
            own.best = x[0]
        own.size = float(x.sum())

    for x in (np.float32([1, 2]), np.float32([-1, 2])):
        check_like_python(note, types.SimpleNamespace(), x)


def test_a_call_that_fails_stores_no_attribute():
    def advance(own, x, k):
        own.count = 1
        return x[k[0]]

    own = types.SimpleNamespace(count=0)
    with pytest.raises(IndexError):
        arrjit.jit(advance)(own, X, np.array([99]))
    assert own.count == 0


def test_an_out_beside_stores():
    def scale(own, x):
        own.last = x + 1
        return x * 2

    own, out = types.SimpleNamespace(), np.empty_like(X)
    assert arrjit.jit(scale)(own, X, out=out) is out
    assert_same((out, own.last), (X * 2, X + 1))


STATEMENTS = (
    "a.u = a.u * 0.5 + {value}",
    "b.u += {value}",
    "a.n += 1",
    "b.n = a.n - b.n",
    "table['u'] = a.u",
    "a.u = table['u'] - 1",
    "table['n'] += b.n",
    "a.u, b.u = b.u, a.u",
    "a.u[k % 3] = table['n']",
    "a.child.n += table['n'] % 3",
    "items[0] += 1",
    "bump(b)",
    "log.append(a.n)",
)
HEADS = (
    "if x[k % 20, 0] > 0:",
    "for k in range(count):",
    "if a.u.sum() > b.n:",
    "for k in (1, 2):",
)


def random_block(rng, depth):
    for _ in range(rng.integers(1, 4)):
        if depth < 3 and rng.random() < 0.4:
            head = rng.choice(HEADS)
            yield head
            yield from (f"    {line}" for line in random_block(rng, depth + 1))
            if head.startswith("if") and rng.random() < 0.4:
                yield "else:"
                yield from (f"    {line}" for line in random_block(rng, depth + 1))
        else:
            yield rng.choice(STATEMENTS).format(value=rng.choice(["1", "x[k % 20]", "b.u"]))


@pytest.mark.parametrize("seed", range(40))
def test_generated_stores_into_objects_that_may_be_one(tmp_path, seed):
    rng = np.random.default_rng(seed)
    body = "\n    ".join(random_block(rng, 0))
    path = tmp_path / "program.py"
    path.write_text(
        "def bump(own):\n    own.n += 2\n"
        f"def f(a, b, table, items, log, x, count):\n    k = 0\n    {body}\n    return a.u, b.n\n"
    )
    names = {}
    exec(compile(path.read_text(), path, "exec"), names)
    a, b = (types.SimpleNamespace(u=X[k].copy(), n=k) for k in (1, 2))
    a.child = b if seed % 2 else types.SimpleNamespace(n=0)
    table = {"u": a.u if seed % 3 else X[3].copy(), "n": 1}
    args = a, a if seed % 5 == 0 else b, table, [X[4].copy()], [], X, int(rng.integers(0, 7))
    check_like_python(names["f"], *args)
