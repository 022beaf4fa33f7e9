"""Python functions compiled from their source."""

import collections
import functools
import importlib.util
import math
import types
import warnings
from math import tau
from pathlib import Path

import numpy as np
import numpy as xp
import pytest
from numpy import maximum as larger
from numpy.fft import rfft
from numpy.linalg import norm

import arrjit
from harness import assert_same, random_array, run_python

X = random_array((5, 7), np.float64)
SCALE = 2.5
WEIGHTS = np.arange(7.0)


def load(path):
    specification = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def module_of(folder, text):
    (folder / "other.py").write_text(text, encoding="utf-8")
    return load(folder / "other.py")


def check_jit(function, *args, ulps=0, **kwargs):
    assert_same(arrjit.jit(function)(*args, **kwargs), function(*args, **kwargs), ulps)


WORKLOADS = load(Path(__file__).parents[2] / "tools/bench/workloads.py").WORKLOADS


@pytest.mark.parametrize("name", WORKLOADS)
def test_workload(target, name):
    function, make_arguments = WORKLOADS[name]
    arguments = make_arguments(np.random.default_rng(0), 5 * 4096)
    expected = function(*arguments)
    scale = np.abs(expected).max()
    tolerance = 16 * np.spacing(scale) if scale.dtype.kind == "f" else 0
    assert_same(arrjit.jit(function, target=target)(*arguments), expected, atol=tolerance)


def test_many_lengths_need_few_compilations(target):
    function = arrjit.jit(lambda x: np.sum(x * 3 + 1), target=target)
    before = function.compilations
    for length in range(1, 30_000, 300):
        assert function(np.ones(length, np.int32)) == 4 * length
    assert function.compilations - before <= 5


def test_libraries_under_any_name():
    check_jit(lambda x: larger(xp.floor(x), math.floor(2.5)) + tau + abs(x), X)
    check_jit(lambda x: norm(x, axis=0) + np.linalg.norm(x, axis=0), X, ulps=4)


def test_a_transform_imported_by_name():
    assert np.allclose(arrjit.jit(lambda x: rfft(x))(X[0, :4]), rfft(X[0, :4]))


def test_python_s_own_functions():
    check_jit(lambda x: (sum(x), max(x[0]), min(len(x), 3), bool(x.size), round(2.5)), X)


def test_constants():
    shape, names, big, lowest, turn = (7, -1), ["edge"], 2**64 - 1, -math.inf, 1j
    dtype, single, inner, offset = np.dtype(">i2"), np.float32, slice(1, None), np.int8(-3)

    def function(x):
        y = np.pad(x.reshape(shape), 1, mode=names[0])[inner]
        return np.maximum(y, lowest) * turn, x.astype(dtype) + offset, single(x), np.uint64(big)

    check_jit(function, X)


def test_record_dtypes():
    point = np.dtype([("id", "u1"), ("at", "f4", 2)], align=True)

    def function(n):
        points, pixels = np.zeros(n, point), np.zeros(n, arrjit.uchar4)
        points["id"] = pixels["y"] = np.arange(n)
        return points, pixels

    check_jit(function, 5)


def weigh(x, power=2):
    return x**power * WEIGHTS


def test_helpers_and_captured_arrays():
    check_jit(lambda x: weigh(x) + weigh(x, power=1) * SCALE - WEIGHTS, X)


def test_helpers_keep_their_own_globals(tmp_path):
    other = module_of(tmp_path, "SCALE = 7\ndef weigh(x):\n\ty = x * SCALE\n\treturn y\n")
    check_jit(lambda x: other.weigh(x) + weigh(x) + other.SCALE * SCALE, X)


def test_values_inside_objects():
    settings = types.SimpleNamespace(gain=2, inner={"table": WEIGHTS})
    limits = collections.namedtuple("Limits", "low high")(-1, 1)
    settings_gain = 100

    def function(x):
        return (
            np.clip(x, limits.low, limits[1]) * settings.gain
            + settings.inner["table"].T
            + settings_gain
        )

    check_jit(function, X)


def test_nested_functions_and_scopes():
    def function(x: np.ndarray, k: int = 2) -> np.ndarray:
        """A docstring."""

        def shift(SCALE: np.ndarray | float, by=SCALE) -> np.ndarray:
            return SCALE + by

        twice: object = lambda WEIGHTS: WEIGHTS * k  # noqa: E731
        parts = [shift(x) * tau for tau in (1, tau)]
        return twice(parts[0]) + parts[1] + WEIGHTS

    check_jit(function, X)


def test_lambdas_on_one_line():
    first, second, maker = (lambda x: x + 1), (lambda x: x * 2), (lambda k: lambda x: x - k)
    for function in (first, second, maker(3)):
        check_jit(function, X)


def test_unusual_layouts(tmp_path):
    text = (
        "def é(x): y = 'ü'; return x + k.a\ndef g(x):\n return (é(x) + k.\n  a)\nclass k: a = 2\n"
    )
    check_jit(module_of(tmp_path, text).g, X)


def test_keywords_defaults_and_static():
    def function(x, /, shift=WEIGHTS, *, axis=0, mode="max"):
        return (x + shift).max(axis=axis) if mode == "max" else (x + shift).min(axis=axis)

    compiled = arrjit.jit(static=("axis",))(function)
    for kwargs in ({}, {"axis": np.int64(1)}, {"mode": "min", "shift": 1}):
        assert_same(compiled(X, **kwargs), function(X, **kwargs))
    assert compiled.parameters == ("x", "shift", "axis", "mode")
    with pytest.raises(TypeError, match="takes 2 positional"):
        compiled(X, 1, 0)
    with pytest.raises(TypeError, match="'axes'"):
        arrjit.jit(function, static="axes")


def test_calls_see_the_current_globals(monkeypatch):
    steps, offset, settings = [1], 0, types.SimpleNamespace(gain=1)

    def function(x):
        return (x * SCALE + WEIGHTS) * steps[-1] * settings.gain + offset

    compiled = arrjit.jit(function)
    assert_same(compiled(X), function(X))
    monkeypatch.setitem(globals(), "SCALE", -1)
    assert_same(compiled(X), function(X))
    steps.append(3)
    assert_same(compiled(X), function(X))
    settings.gain = 4
    assert_same(compiled(X), function(X))
    offset = 5
    assert_same(compiled(X), function(X))

    compilations = compiled.compilations
    monkeypatch.setitem(globals(), "WEIGHTS", np.ones(7))
    assert_same(compiled(X), function(X))
    WEIGHTS[2] = 9
    assert_same(compiled(X), function(X))
    assert compiled.compilations == compilations


def test_a_global_may_be_defined_after_a_failure(monkeypatch):
    compiled = arrjit.jit(lambda x: x + LATER)  # noqa: F821
    with pytest.raises(NameError, match="LATER"):
        compiled(X)
    monkeypatch.setitem(globals(), "LATER", 1)
    assert_same(compiled(X), X + 1)


@arrjit.elementwise
def collatz(n):
    """The steps to 1."""
    steps = 0
    while n > 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


def test_elementwise(target):
    n = np.arange(1, 60)
    expected = np.array([collatz.__wrapped__(int(k)) for k in n])
    assert_same(collatz(n, target=target), expected)
    assert_same(arrjit.jit(lambda n: collatz(n).max())(n, target=target), expected.max())
    assert (collatz.__name__, collatz.__doc__) == ("collatz", "The steps to 1.")


def test_elementwise_takes_annotated_arrays_whole():
    @arrjit.elementwise(default_float=np.float32)
    def store(i: int, result: "float64[:]"):  # noqa: F821
        result[i] = WEIGHTS[6 - i]

    result = np.zeros(7)
    store(np.arange(7), result)
    assert_same(result, WEIGHTS[::-1])


def test_stores_into_arguments():
    @arrjit.jit
    def bump(x):
        x[1:] += 1

    x = np.zeros(3)
    assert bump(x) is None
    assert_same(x, [0.0, 1.0, 1.0])


def failure(function, kind, cause):
    """The text from the error's caret to the end of its line in this file."""
    with pytest.raises(kind, match=cause) as caught:
        arrjit.jit(function)(X)
    error = caught.value
    assert isinstance(error, arrjit.Error)
    assert error.file == __file__
    assert error.source_line == Path(__file__).read_text().splitlines()[error.line - 1]
    return error.source_line[error.column - 1 :]


def test_errors_point_at_the_source():
    settings, unsupported = types.SimpleNamespace(bits=1), {1, 2}

    def helper(x):
        return settings.bits + x << 2

    def ping(x):
        return pong(x)

    def pong(x):
        return ping(x)

    assert failure(lambda x: helper(x), TypeError, "float64") == "<< 2"
    assert "roots(x)" in failure(lambda x: np.roots(x), arrjit.Error, "roots")
    assert failure(lambda x: x + unsupported, TypeError, "set").startswith("+ unsupp")
    assert failure(lambda x: settings.bytes, AttributeError, "bytes").startswith("bytes")
    assert failure(ping, RecursionError, "calls of .* pass the limit") == "ping(x)"


def test_explain_shows_the_lines_as_written():
    def centred(x):
        return (x - x.mean(axis=0)) * SETTINGS.gain

    SETTINGS = types.SimpleNamespace(gain=2.0)
    text = arrjit.jit(centred).explain(X)
    shown = {line.partition(": ")[2] for line in text.splitlines() if __file__ in line}
    assert shown - {"def centred(x):"} == {"return (x - x.mean(axis=0)) * SETTINGS.gain"}


def test_without_source():
    with pytest.raises(OSError, match="arrjit.compile"):
        arrjit.jit(eval("lambda x: x"))
    with pytest.raises(TypeError, match="only a Python function"):
        arrjit.jit(np.sin)


def test_ipython(tmp_path, monkeypatch):
    pytest.importorskip("IPython")
    cells = [
        "import arrjit, numpy as np\nj0 = arrjit.extern('double j0(double)', link='libm.so.6')",
        "@arrjit.elementwise\ndef step(x):\n    return 1 if x > 0 else 0",
        "%time k = 2\n@arrjit.jit\ndef f(x):\n    return k * step(x - 1) + j0(0 * x)",
        "assert list(f(np.arange(3.0))) == [1, 1, 3]",
    ]
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    run = run_python(
        "from IPython import InteractiveShell\n"
        f"for cell in {cells!r}: InteractiveShell.instance().run_cell(cell).raise_error()"
    )
    assert run.returncode == 0, run.stdout + run.stderr


SCIENTIFIC_FILE = '''\
# -*- coding: latin-1 -*-
"""A model, as people write them."""


import dataclasses
import functools
import sys
import typing

import numpy
import numpy.typing as npt
from numpy import newaxis, pi
from numpy import sqrt as root
from scipy.special import erf

N: typing.Final = numpy.int64(3)
NORM = root(2 * pi)
EPSILON = sys.float_info.epsilon
LAYERS = ((numpy.eye(7), 0.5), (numpy.ones((7, 7)), -1))


@dataclasses.dataclass(frozen=True)
class Settings:
    dt: float = 0.125

    @staticmethod
    def damp(v):
        return v / 2


SETTINGS = Settings()


class Unstable(RuntimeError):
    pass


def registered(function):
    return function


@functools.lru_cache
def weight(k: int) -> float:
    return 1 / (k + 1)


@registered
def density(
    x: npt.NDArray[numpy.float64],  # caf\xe9
    mean: float | None = None,
    *,
    activation=numpy.abs,
) -> tuple[npt.NDArray, float]:
    """The density \\phi(x), with \\N{GREEK SMALL LETTER MU} at 0.

Parameters
----------
    >>> density("x")
    """
    global NORM
#line 3 of the paper's listing
    if x.ndim != 2:
        raise ValueError(f"expected a matrix, not {x.shape!r}")
    if mean is None:
        mean = 0.0
    with numpy.errstate(divide="ignore", invalid="ignore"):
        z = activation(x - mean) \\
            / NORM
    result = erf(z)[:, newaxis] * weight(3) + EPSILON
    del z
    return result, SETTINGS.dt * len(x)


def advance(u, v, dt=SETTINGS.dt, axis=0, dtype=float):
    v -= dt * Settings.damp(u)
    u[:N] += numpy.max(v, axis=axis).astype(dtype)
    if dt > 1:
        raise Unstable("a step of %g is too long" % dt)
    return


def layers(x, rows, gain):
    for matrix, bias in LAYERS:
        x = numpy.minimum(x[:rows, :, None], matrix).max(axis=1) * gain + bias
    return x, numpy.zeros((rows, N)), rows + 1


def count(x):
    global N
    N += 1


def nothing(x):
    """Only a docstring."""
'''


@pytest.fixture
def model(tmp_path):
    path = tmp_path / 'a "model" \\ é.py'
    path.write_bytes(SCIENTIFIC_FILE.replace("\n", "\r\n").encode("latin-1"))
    with warnings.catch_warnings(action="ignore"):
        return load(path)


@pytest.mark.filterwarnings("error")
def test_an_unchanged_scientific_file(model):
    check_jit(model.density, X, ulps=4)
    check_jit(model.density, X, np.float32(2), activation=np.square, ulps=4)
    check_jit(model.layers, X, np.int32(4), np.float32(0.1))
    check_jit(model.nothing, X)
    ours, theirs = (X.copy(), -X), (X.copy(), -X)
    assert arrjit.jit(model.advance)(*ours) is model.advance(*theirs)
    assert_same(ours, theirs)


def test_a_file_s_own_errors(model):
    with pytest.raises(ValueError, match="expected a matrix") as caught:
        arrjit.jit(model.density)(X[0])
    assert (caught.value.file, caught.value.source_line.split()[0]) == (model.__file__, "raise")
    with pytest.raises(ValueError, match="Unstable: a step of"):
        arrjit.jit(model.advance)(X.copy(), X.copy(), 2.0)
    before = model.N
    arrjit.jit(model.count)(X)
    assert before + 1 == model.N


def test_raise_ends_an_element_s_loop(target):
    @arrjit.elementwise
    def halvings(x):
        count = 0
        while True:
            if x < 1:
                return count
            if count == 10:
                raise OverflowError("too large")
            x, count = x / 2, count + 1

    assert list(halvings(np.float32([0, 5]), target=target)) == [0, 3]
    with pytest.raises(OverflowError, match="too large"):
        halvings(np.float32([0, np.inf]), target=target)


class Layer:
    def __init__(self, floor):
        self.floor, self.weights = floor, WEIGHTS * floor

    def activate(self, x):
        return np.maximum(x, self.floor)

    def __call__(self, x, gain=2):
        return self.activate(x * self.weights) * gain


def test_methods_and_partials():
    first, second = Layer(1), Layer(-2)
    cube = functools.partial(weigh, power=3)
    for function in (first, first.activate, cube, functools.partial(second, gain=WEIGHTS)):
        check_jit(function, X, ulps=2)
    check_jit(functools.partial(weigh, X), 2, ulps=2)

    def network(x):
        return second(first(x)) + cube(x) + weigh(x)

    compiled = arrjit.jit(network)
    compiled(X)
    assert_same(compiled(X), network(X), atol=1e-12)
    assert compiled.compilations == 1
    second.floor = 3
    assert_same(compiled(X), network(X), atol=1e-12)
    check_jit(functools.partial(lambda x, then: then(x), then=weigh), X)
    check_jit(lambda x, then: then(x), X, weigh)
    with pytest.raises(TypeError, match="do not fit"):
        arrjit.jit(functools.partial(weigh, degree=3))


def test_decorators_that_only_make_a_function_faster():
    helper = pytest.importorskip("numba").njit(lambda x: x * SCALE)
    assert_same(arrjit.jit(helper)(X), X * SCALE)
    assert_same(arrjit.jit(lambda x: helper(x) + 1)(X), X * SCALE + 1)

    @functools.wraps(collatz)
    def negated(*args):
        return -collatz(*args)

    assert arrjit.jit(lambda n: negated(n))(3) == negated(3)
