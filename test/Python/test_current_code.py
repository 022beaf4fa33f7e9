"""The code that is compiled is the code that Python would run."""

import cmath
import copy
import functools
import gc
import importlib.util
import math
import os
import subprocess
import sys
import weakref

import numpy as np
import pytest

import arrjit
from harness import assert_same

X = np.arange(1.0, 5.0)


def module_of(path, text):
    path.write_text(text)
    specification = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


HELPER = """\
import numpy as np
def helper(x):
    for _ in range(3):
        x = np.sqrt(x) * 2
        x = np.roll(x, shift=1) + (lambda: 1)()
    return x
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("* 2", "* 30"),
        ("* 2", "* 2.0"),
        ("* 2", "** 2"),
        ("np.sqrt", "np.exp"),
        ("shift=", "axis="),
        ("lambda: 1", "lambda: 10"),
        ("        x = np.roll", "    x = np.roll"),
        ("helper(x)", "helper(x, y=0)"),
    ],
)
def test_an_edited_function_is_refused(tmp_path, old, new):
    module = module_of(tmp_path / "edited.py", HELPER)
    (tmp_path / "edited.py").write_text(HELPER.replace(old, new))
    with pytest.raises(OSError, match="reload the module"):
        arrjit.jit(lambda x: module.helper(x))(X)


def test_an_edit_elsewhere_or_later_changes_nothing(tmp_path):
    module = module_of(tmp_path / "moved.py", HELPER)
    (tmp_path / "moved.py").write_text("# A new comment.\n\n" + HELPER.replace("* 2", "*2"))
    assert_same(arrjit.jit(lambda x: module.helper(x))(X), module.helper(X))
    (tmp_path / "moved.py").write_text("def helper(x): return -x\n")
    assert_same(arrjit.jit(lambda x: module.helper(x) + 1)(X), module.helper(X) + 1)


def test_asserts_and_private_names():
    class Scaler:
        def __call__(self, x):
            __twice = x * 2
            assert x.ndim == 1, "a vector"
            return __twice

    assert_same(arrjit.jit(Scaler())(X), X * 2)


def test_lambdas_on_one_line_without_columns(tmp_path):
    (tmp_path / "line.py").write_text(
        "import arrjit\n"
        "fs = [lambda x: x + 1, lambda x: x * 5, (lambda k: lambda x: x - k)(3), lambda x: x + 2]\n"
        "print([arrjit.jit(f)(10) for f in fs])\n"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-X", "no_debug_ranges", tmp_path / "line.py"]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.stdout == "[11, 50, 7, 12]\n", run.stderr


def test_changed_code_and_defaults():
    def helper(x, k=2, *, shift=1):
        return x * k + shift

    def other(x, k=2, *, shift=1):
        return x / k - shift

    direct, indirect = arrjit.jit(helper), arrjit.jit(lambda x: helper(x))
    for change in (
        lambda: None,
        lambda: setattr(helper, "__defaults__", (5,)),
        lambda: helper.__kwdefaults__.update(shift=7),
        lambda: setattr(helper, "__kwdefaults__", {"shift": 9}),
        lambda: setattr(helper, "__code__", other.__code__),
    ):
        change()
        assert_same((direct(X), indirect(X)), (helper(X), helper(X)))


def test_changed_methods():
    class Base:
        def activate(self, x):
            return x + 1

        def __call__(self, x):
            return self.activate(x) * 2

    class Layer(Base):
        pass

    class Other(Base):
        def __call__(self, x):
            return x - 7

    layer = Layer()
    direct, indirect = arrjit.jit(layer), arrjit.jit(lambda x: layer(x))
    for change in (
        lambda: None,
        lambda: setattr(Base, "activate", lambda self, x: x + 2),
        lambda: setattr(Layer, "activate", lambda self, x: x + 3),
        lambda: setattr(layer, "activate", lambda x: x + 4),
        lambda: delattr(layer, "activate"),
        lambda: setattr(Layer, "__call__", lambda self, x: -x),
        lambda: setattr(layer, "__class__", Other),
    ):
        change()
        assert_same((direct(X), indirect(X)), (layer(X), layer(X)))


class Gain:
    def __init__(self, gain):
        self.gain = gain

    @arrjit.jit
    def ignores_self(self, x, k=2):
        return x * k

    @arrjit.elementwise
    def scale(self, x):
        return x * self.gain

    @arrjit.jit
    def twice(self, x):
        return self.scale(self.scale(x))

    @staticmethod
    @arrjit.jit
    def negate(x):
        return -x


def test_a_decorated_method_is_given_its_instance():
    first = Gain(2)
    assert_same((first.ignores_self(X, 3), first.twice(X), first.negate(X)), (X * 3, X * 4, -X))
    for second in (copy.copy(first), copy.deepcopy(first)):
        second.gain = 3
        assert_same((first.twice(X), second.twice(X)), (X * 4, X * 9))
    reference = weakref.ref(first)
    del first
    gc.collect()
    assert reference() is None


def test_changed_keywords_of_a_partial():
    partial = functools.partial(lambda x, k=1, shift=0: x * k + shift, k=2)
    compiled = arrjit.jit(partial)
    for keywords in ({}, {"k": 3}, {"shift": 1}):
        partial.keywords.update(keywords)
        assert_same(compiled(X), partial(X))


def test_patched_libraries(monkeypatch):
    def function(x):
        return np.square(x) * math.floor(2.5) + np.linalg.norm(x, 1) * math.pi

    square, compiled = np.square, arrjit.jit(function)
    for module, name, value in (
        (np, "square", np.negative),
        (np, "square", functools.wraps(square)(lambda x: square(x) + 1)),
        (math, "floor", math.ceil),
        (math, "pi", 3),
        (np.linalg, "norm", lambda x, order: x.max()),
    ):
        assert_same(compiled(X), function(X))
        monkeypatch.setattr(module, name, value)
    assert_same(compiled(X), function(X))
    monkeypatch.undo()
    assert_same(compiled(X), function(X))


def test_a_patch_from_before_the_import(tmp_path):
    (tmp_path / "early.py").write_text(
        "import numpy as np\n"
        "mean = np.mean\n"
        "np.mean, np.square, np.int = (lambda x: mean(x) + 1), np.negative, int\n"
        "import arrjit\n"
        "print(arrjit.jit(lambda x: np.int(np.mean(np.square(x))))(np.array([2.0, 6.0])))\n"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, tmp_path / "early.py"]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.stdout == "-3\n", run.stderr


@pytest.mark.parametrize("name", ["np", "xp"])
def test_evaluate_follows_a_patched_library(monkeypatch, name):
    assert_same(arrjit.evaluate(f"{name}.square(x)", {name: np, "x": X}), X * X)
    monkeypatch.setattr(np, "square", np.negative)
    assert_same(arrjit.evaluate(f"{name}.square(x)", {name: np, "x": X}), -X)
    assert_same(arrjit.evaluate("square(x)", {"square": np.square, "x": X}), -X)


def test_names_that_collide_once_rewritten():
    class s:
        a = 2

    s_a = 100

    def function(x):
        return x * s.a + s_a if s.a > 1 else s.a

    assert_same(arrjit.jit(function)(X), function(X))


def test_evaluate_calls_the_caller_s_functions():
    def gamma(v):
        return 1 / np.sqrt(1 - v * v)

    v, sin, float32, twice = X / 10, np.cos, np.int8, lambda x: x * 2
    assert_same(arrjit.evaluate("gamma(v)"), gamma(v))
    assert_same(arrjit.evaluate(" twice(gamma(v))", expression_only=True), twice(gamma(v)))
    assert_same(arrjit.evaluate("sin(v)"), sin(v), ulps=4)
    assert_same(arrjit.evaluate("float32(X)"), float32(X))
    assert arrjit.evaluate("uint(1)", vars(np)).dtype == np.uint
    assert type(arrjit.evaluate("sqrt(2.0)", vars(math))) is float


def test_evaluate_refuses_what_it_cannot_call():
    for exp, cause in ((cmath.exp, "takes single numbers"), (1.4, "not callable")):
        with pytest.raises(TypeError, match=cause):
            arrjit.evaluate("exp(x)", {"x": X, "exp": exp})
    assert arrjit.evaluate("math.sqrt(-1)", {"math": cmath}) == 1j


def test_evaluate_ignores_a_function_with_the_name_of_a_keyword():
    assert arrjit.evaluate("sum(x, axis=0)", {"x": X, "axis": os.getcwd}) == 10


def test_the_array_annotation():
    table = np.zeros(4, arrjit.float4)
    table["y"] = X

    @arrjit.elementwise
    def any_array(i, table: "array"):  # noqa: F821
        return table[i]["y"]

    @arrjit.elementwise
    def numpy_s(i, table: np.array):
        return table[i]["y"]

    @arrjit.elementwise
    def fixed(i, table: "float4[4]"):  # noqa: F821
        return table[i]["y"]

    @arrjit.jit
    def nested(i, table):
        @arrjit.elementwise
        def inner(i, table: "array"):  # noqa: F821
            return table[i]["y"]

        return inner(i, table)

    i = np.array([3, 2, 1, 0])
    for function in (any_array, numpy_s, fixed, nested):
        assert_same(function(i, table), table["y"][i])


def test_a_private_attribute():
    class Scale:
        def __init__(self):
            self.__by = 2
            setattr(self, "__by", 5)

        def apply(self, x):
            return x * self.__by

    assert_same(arrjit.jit(Scale().apply)(X), X * 2)
