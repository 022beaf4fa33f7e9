"""`try`, `with`, `raise`, generators and imports, and what an error says of its place."""

import contextlib
import decimal
import numbers
from collections.abc import Iterable

import numpy as np
import pytest

import arrjit
from harness import assert_same, random_array
from like_python import check_like_python

X = random_array((6, 4), np.float64)
TABLE = {"a": 1}


class TooLargeError(RuntimeError):
    pass


def tolerant(x, name, size):
    steps = []
    try:
        gain = TABLE[name]
    except (IndexError, KeyError):
        gain = -1
    else:
        steps.append("found")
    finally:
        steps.append("last")
    try:
        count = len(size)
    except TypeError:
        count = size
    try:
        import no_such_module
    except ImportError:
        no_such_module = None
    try:
        if x.ndim != 1:
            raise TooLargeError("a matrix")
        return x
    except TooLargeError:
        return x * gain * count, steps, no_such_module


@pytest.mark.parametrize(("name", "size"), [("a", 3), ("b", (1, 2))])
def test_a_try_whose_outcome_is_known(name, size):
    check_like_python(tolerant, X, name, size)


def test_an_except_hides_no_refusal_and_no_error_of_the_data():
    def guarded(x, read):
        try:
            return read(x)
        except Exception:
            return x

    compiled = arrjit.jit(guarded)
    with pytest.raises(TypeError, match="cannot make a Decimal"):
        compiled(X, lambda x: decimal.Decimal(1))
    with pytest.raises(IndexError, match="'except' catches no error that depends on the data"):
        compiled(X, lambda x: x[int(x.max() * 1e3)])


@contextlib.contextmanager
def quietly(log):
    log.append("in")
    try:
        with np.errstate(all="ignore"):
            yield 2
    finally:
        log.append("out")


def test_a_context_of_the_user_s(target):
    def halve(x, log):
        with quietly(log) as divisor:
            if x.sum() > 0:
                return x / divisor
            return x

    check_like_python(halve, X, [], target=target)
    check_like_python(halve, -X, [], target=target)


def batches(x, size):
    for start in range(0, len(x), size):
        yield x[start : start + size]
    yield from (x[:1], x[:2])


def test_a_generator_runs_between_its_items():
    def centre(x):
        for batch in batches(x, 4):
            batch -= x.max()
        return list(batches(x, 3)), sum(map(len, batches(x, 2)))

    check_like_python(centre, X)


def test_what_only_a_branch_that_is_not_taken_uses():
    pd = pytest.importorskip("pandas")

    def flexible(x, k):
        if isinstance(x, pd.Series):
            return x.rolling(k).mean()
        if not isinstance(k, numbers.Integral) or isinstance(k, (Iterable, str)):
            raise TypeError({k})
        if x.max() > 100:
            return x + decimal.Decimal(k) + undefined  # noqa: F821
        return x * k + np.issubdtype(x.dtype, np.floating) + isinstance(x[0, 0], np.integer)

    compiled = check_like_python(flexible, X, 2)
    with pytest.raises(TypeError, match="cannot make a Decimal"):
        compiled(X + 1000, 2)


def test_an_import_inside_a_function():
    def price(x):
        import scipy.special
        from scipy.stats import norm

        return norm.cdf(x) * scipy.special.expit(x) + norm(1, 2).pdf(x), norm.ppf(0.25, scale=3)

    check_like_python(price, X, rtol=1e-14)


def limited(x, limit):
    assert x.ndim == 2, f"expected a matrix, not {x.shape}"
    for k, row in enumerate(x):
        if row.max() > limit:
            raise TooLargeError("row %d has %.2f, over " % (k, row.max()) + str(limit))  # noqa: UP031
    return x


def test_messages_are_formatted(target):
    compiled = arrjit.jit(limited, target=target)
    for args in ((X[0], 1.0), (np.float32([[0], [2.5]]), 0.1), (X + 7, 5)):
        with pytest.raises((AssertionError, TooLargeError)) as theirs:
            limited(*args)
        with pytest.raises(theirs.type) as ours:
            compiled(*args)
        assert isinstance(ours.value, arrjit.Error)
        assert ours.value.message.endswith(str(theirs.value).partition("\n")[0])


def inner(x, k):
    return x[k] + x[0, :2] if k.ndim else x[k]


def middle(x, k):
    return inner(x, k) + 1


@pytest.mark.parametrize("k", [np.array([0, 1]), np.array(99)], ids=["compiling", "running"])
def test_an_error_in_a_helper_shows_the_calls(k):
    with pytest.raises((ValueError, IndexError)) as caught:
        arrjit.jit(lambda x, k: middle(x, k))(X, k)
    assert caught.value.line == inner.__code__.co_firstlineno + 1
    shown = [line.partition(": ")[2] for line in str(caught.value).splitlines()[-2:]]
    assert shown == ["return inner(x, k) + 1", "arrjit.jit(lambda x, k: middle(x, k))(X, k)"]
    assert [file for file, _ in caught.value.calls] == [__file__] * 2


def test_an_argument_s_error_names_the_parameter():
    with pytest.raises(TypeError, match=r"'weights\[1\]'.*mask would be lost"):
        arrjit.jit(lambda x, weights: x * weights[1])(X, (1, np.ma.masked_invalid(X)))


def test_explain_says_why_it_was_last_compiled(monkeypatch):
    monkeypatch.setenv("ARRJIT_CACHE_DIR", "")
    compiled = arrjit.jit(lambda x, options: x.sum(axis=options["axis"]))
    for x, options, reason in (
        (X, {"axis": 0}, "it was the first call"),
        (X, {"axis": 1}, "the value of argument 'options['axis']' was of another class"),
        (X > 0, {"axis": 1}, "argument 'x' was a 2-D bool array, and had been a 2-D float64 array"),
        (X, {"axis": None}, "'options['axis']' has changed"),
    ):
        assert_same(compiled(x, options), x.sum(axis=options["axis"]), atol=1e-13)
        assert compiled.explain(x, options).reason == reason
    assert compiled.explain(x, options).endswith(f"last compiled because {reason}\n")
    assert compiled.compilations == 4


def test_numba_s_ufuncs_as_helpers():
    numba = pytest.importorskip("numba")

    @numba.vectorize(["float32(float32, float32)", "float64(float64, float64)"])
    def larger(a, b):
        return a if a > b else b

    @numba.vectorize
    def doubled(a):
        return a + a

    @numba.guvectorize(["void(float64[:], float64, float64[:], float64[:])"], "(n),()->(n),()")
    def smoothed(x, gain, y, last):
        y[0] = x[0]
        for k in range(1, len(x)):
            y[k] = gain * y[k - 1] + x[k]
        last[0] = y[-1]

    def use(x, small):
        return larger(x, 0.25), larger(small, small[::-1]), doubled(small), smoothed(x, 0.5)

    check_like_python(use, X, np.int8([100, -3]), rtol=1e-15)
