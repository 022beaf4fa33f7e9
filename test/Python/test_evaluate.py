"""Where `evaluate` finds its names."""

import gc
import types
import weakref

import numpy as np
import pytest

import arrjit
from harness import assert_same

GAIN = 3
X = np.arange(4.0)


def test_locals_then_globals():
    shift = 0.5
    assert_same(arrjit.evaluate("GAIN * X + shift"), 3 * X + shift)

    def inner(GAIN):
        return arrjit.evaluate("GAIN * X")

    assert_same(inner(5), 5 * X)


def test_a_mapping_hides_the_caller():
    assert_same(arrjit.evaluate("x + 1", types.MappingProxyType({"x": X})), X + 1)
    with pytest.raises(NameError, match="'GAIN'"):
        arrjit.evaluate("x * GAIN", {"x": X})


def test_data_shadows_a_built_in_but_functions_and_modules_do_not():
    assert arrjit.evaluate("e + 1", {}) == np.e + 1
    assert_same(arrjit.evaluate("e + gamma", {"e": X, "gamma": 2}), X + 2)
    assert arrjit.evaluate("e + 1", {}) == np.e + 1
    assert_same(arrjit.evaluate("np.abs(X) + sqrt(X)", {**vars(np), "np": np, "X": X}), X + X**0.5)


def test_types_and_modules_as_variables():
    variables = {"xp": np, "x": X, "kind": np.float32}
    assert_same(arrjit.evaluate("xp.floor(x).astype(kind)", variables), X.astype(np.float32))


def test_variables_may_have_the_names_of_options():
    out = np.empty(4)
    assert arrjit.evaluate("out + target", {"out": X, "target": 1}, out=out) is out
    assert_same(out, X + 1)


def test_compiled_functions_are_callable():
    table = np.array([10, 20, 30])
    pick = arrjit.elementwise(lambda i: table[i] if i < 3 else -1)
    assert_same(arrjit.evaluate("pick(i) + 1", {"pick": pick, "i": [2, 0, 7]}), [31, 11, 0])
    with pytest.raises(NameError, match="<expression>:1:6: name 'j'"):
        arrjit.evaluate("pick(j)", {"pick": pick})


def test_statements():
    x = X.copy()
    assert arrjit.evaluate("x[1:] = x[:-1]") is None
    assert_same(x, [0.0, 0.0, 1.0, 2.0])
    with pytest.raises(SyntaxError):
        arrjit.evaluate("x[1:] = x[:-1]", expression_only=True)


def test_free_names():
    assert arrjit.expression("sin(t) * amplitude + pi * t").parameters == ("t", "amplitude")
    assert arrjit.expression("e * t", variables=["e"]).parameters == ("e", "t")


def test_text_must_be_a_string():
    with pytest.raises(TypeError, match="not bytes"):
        arrjit.evaluate(b"X + 1")


def test_a_schedule_must_be_a_string():
    with pytest.raises(arrjit.Error, match="schedule is a str"):
        arrjit.evaluate("X + 1", schedule=["row"])


def test_a_file_s_name_in_place_of_its_text():
    with pytest.raises(AttributeError, match="pass its contents"):
        arrjit.compile("heat.arr").heat(X)


def test_the_text_s_own_names_need_not_be_compilable_in_the_caller():
    text = "t = X * 2\ndef f(v): return v + 1\ng = lambda v: -v\ng(f(t))"
    assert_same(arrjit.evaluate(text, {"X": X, "t": dict, "f": open, "g": 1}), -(X * 2 + 1))


def test_a_caller_s_function_is_found_wherever_it_is_called():
    variables = {"X": X, "gamma": np.negative, "exp": open, "float32": open}
    for text in (
        "gamma = gamma(X)\ngamma",
        "gamma (X).astype('float32') # exp(X)",
        "gamma \\\n(X)",
        "(gamma\n(X))",
        "(gamma)(X)",
        "gamma(X)" + " + 0" * 1000,
    ):
        assert np.array_equal(arrjit.evaluate(text, variables), -X)


def test_few_of_the_caller_s_functions_are_kept_alive():
    def scaling(table):
        return lambda x: x * table

    tables = []
    for k in range(20):
        tables.append(weakref.ref(table := X + k))
        assert_same(arrjit.evaluate("f(X)", {"f": scaling(table), "X": X}), X * (X + k))
    gc.collect()
    assert not any(table() is not None for table in tables[:10])


DEEP = {
    "brackets": "(1 + " * 140 + "x" + ")" * 140,
    "a chain": "x" + " + 1" * 5000,
    "chains in brackets": "(" * 20 + "x" + (" + 1" * 200 + ")") * 20,
    "branches": "if k == 0: y = x\n" + "elif k == 1: y = x\n" * 600 + "y",
}


@pytest.mark.parametrize("name", DEEP)
def test_deep_text(name):
    text = DEEP[name] + " + 0 * X.max()"
    assert arrjit.evaluate(text, {"x": X, "X": X, "k": 0}).shape == X.shape
