"""Selections by a mask that are only mapped and reduced."""

import numpy as np
import pytest

from harness import LAYOUTS, check, check_error, compiled

LABEL = np.arange(200) * 7 % 5
# Whole numbers, whose sums are exact in any order.
X = (np.arange(200) * 13 % 17 - 8).astype(float)
P = (np.arange(1200).reshape(200, 6) * 11 % 19).astype(np.float32)

WIDENED = [
    "x[label == 2].sum()",
    "x[label == 2].mean()",
    "x[m].max(), x[m].min(initial=-1), (x[m] > 0).any()",
    "len(x[m])",
    "(x[m] * label[m]).sum()",
    "(x[label == 1] * p[label == 1, 2]).sum()",
    "x[m] @ x[m]",
    "(x[m] - x[m].max()).sum()",
    "p[label == 3].mean(axis=0)",
    "p[m].T.max(axis=1)",
    "p.T[:, m].sum(axis=1)",
    "p[m][:, 4].sum()",
    "(p[m] * x[m][:, None] - p[0]).sum(1).min()",
    "p[p > 9].sum()",
    "(x + 1j * label)[m].sum()",
    "x[label[m]].sum()",
]
COPIED = [
    "x[m].argmax()",
    "x[m][::2].sum()",
    "x[m][3] + x[m].sum()",
    "cumsum(x[m]).max()",
    "(x[m] * arange(len(x[m]))).sum()",
    "(x[m] * x[: len(x[m])]).sum()",
    "(x[m][:, None] * x[m]).max()",
    "(x[label == 1] * x[label == 2]).sum()",
    "(p[m].T @ p[m]).max()",
    "p[m].sum(axis=1)",
    "x[m][x[m] > 0].sum()",
    "x[label == 0][:4].prod()",
]


def program(value):
    return f"def f(x, p, label, m): return {value}"


@pytest.mark.parametrize("value", WIDENED + COPIED)
def test_gives_numpys_value(target, value):
    arguments = X, P, LABEL, LABEL > 2
    check(target, program(value), *arguments)
    explanation = str(compiled(target, program(value)).explain(*arguments))
    assert ("a mask selects it" in explanation) == (value in COPIED)


def test_a_spread(target):
    check(target, "x[m].std(), p[m].var(axis=0)", x=X, p=P, m=LABEL > 2, ulps=8)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(target, layout):
    p = LAYOUTS[layout](P)
    check(target, "p[m].sum(0), p[p > 3].max()", p=p, m=LABEL > 2)


def test_unselected_elements_do_not_count(target):
    x = np.array([np.nan, 1, np.inf, -0.0, -np.inf, 2] * 9)
    text = "x[m].sum(), x[m].max(), x[m] @ x[m], x[x == 0].sum(), x[x == 0].min()"
    check(target, text, x=x, m=np.isfinite(x))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("length", [0, 200])
def test_nothing_selected(target, length):
    x, m = X[:length], np.zeros(length, bool)
    check(target, "x[m].sum(), x[m].mean(), len(x[m]), x[m].max(initial=3)", x=x, m=m)
    check_error(target, "x[m].max()", x=x, m=m, match="zero-size")


def test_only_selected_elements_fail(target):
    index = np.array([0, 500, 2, -900, 1] * 7)
    text = "x[index[m]].sum(), (2 ** index[m]).sum()"
    check(target, text, x=X, index=index, m=abs(index) < 9)
    check_error(target, "x[index[m]].sum()", x=X, index=index, m=index >= 0, match="500")


def test_only_selected_elements_loop(target):
    text = """
        @elementwise
        def halvings(n):
            count = 0
            while n != 1:
                n, count = n // 2, count + 1
            return count
        def f(n): return halvings(n[n > 0]).sum()
    """
    check(target, text, np.arange(-20, 20))


@pytest.mark.parametrize(
    "body",
    [
        "s = x[m]; x += 1; m[:] = True; return s.sum()",
        "s = x[m]; m[:] = m[::-1]; return (s * x[m]).sum()",
        "s = x[x > 0]; x[:] = x[::-1]; return (s * x[x > 0]).sum()",
        "s = x[m]; s[1:] += 1; return s.sum()",
        "s = x[m]; return s, s.sum()",
    ],
)
def test_a_selection_is_a_copy(target, body):
    check(target, f"def f(x, m): {body}", X.copy(), LABEL > 2)


def test_in_a_loop(target):
    text = """
        def f(p, label, centres):
            for c in range(len(centres)):
                members = p[label == c]
                centres[c] = members.sum(axis=0) / max(len(members), 1)
    """
    check(target, text, P, LABEL, np.zeros((7, 6), np.float32))
