"""With `expression_only`, a formula never stores into its arguments."""

import numpy as np
import pytest

import arrjit
from harness import assert_same


@pytest.mark.parametrize(
    "text",
    [
        "x.fill(0)",
        "add(x, 1, out=x)",
        "negative(x, x)",
        "x.sort()",
        "add.at(x, [0], 1)",
        "copyto(x.T[::2], 0)",
        "put(x, [0], 1)",
        "putmask(x, x > 0, 0)",
        "fill_diagonal(x, 0)",
        "nan_to_num(x, copy=False)",
        "x.view(int64).fill(0)",
        "cumsum(x, 0, out=asarray(x))",
        "[row.fill(0) for row in (x[0], x[1])][0]",
        "(lambda a: a.fill(0))(x)",
        "(x if x.sum() > 0 else x * 2).fill(0)",
    ],
)
def test_a_store_into_an_argument_is_refused(target, text):
    x = np.arange(4.0)[::-1].reshape(2, 2).copy()
    with pytest.raises(ValueError, match="stores into 'x', but a formula may not"):
        arrjit.evaluate(text, {"x": x}, expression_only=True, target=target)
    assert_same(x, np.array([[3.0, 2], [1, 0]]))


def test_nor_through_a_function_of_the_caller():
    @arrjit.jit
    def clear(a):
        a[0] = 0
        return a.sum()

    x = np.ones(3)
    with pytest.raises(ValueError, match="stores into 'x'"):
        arrjit.evaluate("clear(x)", {"x": x, "clear": clear}, expression_only=True)
    assert arrjit.evaluate("clear(x + 0)", {"x": x, "clear": clear}, expression_only=True) == 2
    assert x.all()


def test_a_c_function_writes_to_a_copy():
    text = 'extern("void bzero(unsigned char s[n], size_t n)")(s=x)'
    x = np.ones(4, np.uint8)
    assert not arrjit.evaluate(text, {"x": x}, expression_only=True, link="libc.so.6").any()
    assert x.all()


def test_temporaries_and_the_out_of_the_call_are_written(target):
    x = np.arange(3.0)
    formula = arrjit.expression("add(x, 1, out=x * 2)", expression_only=True, target=target)
    assert formula(x, out=x) is x
    assert_same(x, np.array([1.0, 2, 3]))


def test_the_cache_tells_the_two_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("ARRJIT_CACHE_DIR", str(tmp_path))
    x = np.ones(3)
    arrjit.expression("x.fill(0)")(x)
    assert not x.any() and any(tmp_path.rglob("*.plan"))
    with pytest.raises(ValueError, match="stores into 'x'"):
        arrjit.expression("x.fill(0)", expression_only=True)(x)
