"""Corners of Python in which a program must give Python's answer, or a clear error."""

# ruff: noqa: B004, B019, SIM105

import collections
import contextlib
import copy
import dataclasses
import enum
import functools
import io
import os
import random
import sys
import threading
import types

import numpy as np
import pytest

import arrjit

X = np.array([1.0, -2.0, 3.0, 4.0])


def show(v):
    if isinstance(v, np.ndarray):
        return str(v.dtype), v.tolist()
    if isinstance(v, np.float64 | np.int64 | np.bool_):
        return show(v.item())
    if isinstance(v, dict):
        return type(v).__name__, [(k, show(w)) for k, w in v.items()]
    if isinstance(v, list | tuple):
        return type(v).__name__, [show(w) for w in v]
    if hasattr(v, "__dict__") and not isinstance(v, enum.Enum) and not callable(v):
        return type(v).__name__, show(dict(sorted(vars(v).items())))
    return repr(v) if not callable(v) else "callable"


def same(f, *args, use=None, must_run=False, **kwargs):
    """Compares results, arguments, printed text and random state. `use(f)` makes the calls."""
    __tracebackhide__ = True

    def run(g):
        np.random.seed(1)
        random.seed(1)
        own = copy.deepcopy(args)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            result = use(g) if use else g(*own, **kwargs)
        return show(result), show(own), printed.getvalue(), np.random.random()

    theirs = run(f)
    try:
        ours = run(arrjit.jit(f))
    except arrjit.Error as error:
        if must_run or isinstance(error, arrjit.InternalError):
            raise
        return
    assert ours == theirs


class Box:
    def __init__(self, **items):
        for name, value in items.items():
            setattr(self, name, value)


level, out = 100, np.zeros(4)


def test_finally_reads_the_parameter_and_not_a_global():
    def f(out, level):
        try:
            if out[0] > 0:
                return 1
            out[2] = 0
        finally:
            out[1] = level
        return 2

    ours = X.copy()
    assert arrjit.jit(f)(ours, 2) == 1
    assert (ours[1], out[1]) == (2, 0)


def halvings(u, n):
    for _ in range(n):
        u *= 0.5
        yield u


@pytest.mark.parametrize("kind", ["comprehension", "enumerate", "sum"])
def test_generator_runs_in_step_with_its_consumer(kind):
    def f(u, kind):
        if kind == "comprehension":
            return np.array([v.copy() for v in halvings(u, 3)])
        if kind == "sum":
            return sum(halvings(u, 3))
        t = 0.0
        for i, v in enumerate(halvings(u, 3)):
            t += i * v[0]
        return t

    same(f, X, kind)


def test_generator_expression_and_map_are_lazy():
    def f():
        draws = (np.random.rand() for _ in range(3))
        return [v - np.random.rand() for v in draws]

    same(f)


def test_any_stops_at_the_first_true_item():
    def f():
        return any(np.random.rand() < 0.9 for _ in range(5)), np.random.rand()

    same(f)


def test_dask_random_draw_is_made_once():
    da = pytest.importorskip("dask.array")

    def f(x):
        return x + np.random.rand()

    same(f, use=lambda g: g(da.from_array(X, 2)).compute(scheduler="sync"))


def test_dask_store_is_made_once_and_reaches_the_caller():
    da = pytest.importorskip("dask.array")

    def f(x, s):
        s.n += 1
        return x * s.n

    def use(g):
        s = Box(n=0)
        return g(da.from_array(X, 2), s).compute(scheduler="sync"), s.n

    same(f, use=use)


K = 2


@dataclasses.dataclass
class Model:
    a: float

    def scale(self):
        return K * self.a


def test_dask_result_keeps_globals_of_a_dataclass_method(monkeypatch):
    da = pytest.importorskip("dask.array")

    def f(x, m):
        return x * m.scale()

    def use(g):
        monkeypatch.setitem(globals(), "K", 2)
        lazy = g(da.from_array(X, 2), Model(1.0))
        monkeypatch.setitem(globals(), "K", 9)
        return lazy.compute(scheduler="sync")

    same(f, use=use)


def test_dask_beside_series_with_other_labels():
    da, pd = pytest.importorskip("dask.array"), pytest.importorskip("pandas")

    def f(x, a, b):
        return x + (a + b)

    a, b = pd.Series(X), pd.Series(X)[::-1]
    with contextlib.suppress(arrjit.Error):
        ours = arrjit.jit(f)(da.from_array(X, 2), a, b).compute(scheduler="sync")
        assert ours.tolist() == (X + (a + b).to_numpy()).tolist()


def test_cached_function_sees_earlier_stores():
    class C:
        k = 1

        @functools.cache
        def twice(self):
            return self.k * 2

    def f(c, x):
        c.k = 7
        return x * c.twice()

    same(f, C(), X)


def test_cached_function_draws_in_program_order():
    @functools.cache
    def noise(n):
        return np.random.rand(n)

    def f():
        return np.random.rand(4) - noise(4)

    same(f, use=lambda g: (noise.cache_clear(), g()))


def test_cached_method_of_a_local_instance_keeps_its_result():
    class C:
        def __init__(self):
            self.k = 1

        @functools.cache
        def times(self, n):
            return self.k * n

    def f():
        c = C()
        first = c.times(2)
        c.k = 7
        return first, c.times(2)

    same(f)


@pytest.mark.parametrize("value", [2.0, X])
def test_hasattr_call_of_a_number_or_an_array(value):
    def f(v):
        return hasattr(v, "__call__")

    same(f, value)


def test_getattr_default_of_a_function():
    def h(x):
        return x

    h.scale = 3

    def f(g, x):
        return x * getattr(g, "scale", 1), getattr(g, "__name__", "") == "h"

    same(f, h, X)


def test_getattr_default_of_an_array_subclass():
    class Series(np.ndarray):
        pass

    a = X.view(Series)
    a.dt = 2.0

    def f(a):
        return getattr(a, "dt", 1.0), isinstance(a, Series)

    same(f, use=lambda g: g(a))


def test_keywords_of_the_call_go_to_kwargs():
    def f(x, **options):
        return np.add(x, 1, **options) * 2

    def use(g):
        out = np.zeros(4)
        return g(X, out=out), out

    same(f, use=use)


def test_timeout_parameter_behind_a_wrapper():
    def scaled(x, timeout=1):
        return x * timeout

    @functools.wraps(scaled)
    def f(*args, **kwargs):
        return scaled(*args, **kwargs)

    same(f, X, timeout=5)


def test_named_tuple_with_its_own_operator():
    class V(collections.namedtuple("V", "a b")):
        def __add__(self, other):
            return V(self.a + other.a, self.b + other.b)

    def f(x):
        return V(1.0, 2.0) + V(x[0], x[1])

    same(f, X)


def test_named_tuple_with_its_own_new():
    class V(collections.namedtuple("V", "a b")):
        def __new__(cls, a, b):
            return super().__new__(cls, a * 2, b)

    def f(x):
        return V(x, 1).a

    same(f, X)


def test_counter_update_adds():
    def f(counts):
        counts.update({"a": 2})

    same(f, collections.Counter(a=1))


def test_dict_subclass_setitem():
    class Doubling(dict):
        def __setitem__(self, key, value):
            super().__setitem__(key, 2 * value)

    def f(d):
        d["a"] = 3
        return d["a"]

    same(f, use=lambda g: g(Doubling(a=1)))


def test_mapping_proxy_has_its_keys():
    def f(d):
        return sum(d.values())

    same(f, use=lambda g: g(types.MappingProxyType({"a": 2})))


def test_dictionary_keys_compare_as_a_set():
    def f(d, e):
        return d.keys() == e.keys()

    same(f, {"a": 1, "b": 2}, {"b": 1, "a": 2})


def test_dictionary_items_are_live():
    def f(d):
        t = 0
        for _, v in d.items():
            d["b"] = 100
            t += v
        return t

    same(f, {"a": 1, "b": 2})


def test_untaken_branch_keeps_the_callers_container():
    def f(s, x):
        if x[0] > 100:
            s.history = [0.0]
            s.best = {"a": 1}

    def use(g):
        history, best = [1.0], collections.defaultdict(int, a=0)
        s = Box(history=history, best=best)
        g(s, X)
        history.append(2.0)
        best["a"] = 5
        return s

    same(f, use=use)


def test_array_plus_equals_series():
    pd = pytest.importorskip("pandas")

    def f(x, s):
        y = x.copy()
        y += s
        return y.sum()

    same(f, use=lambda g: g(X, pd.Series([1.0, np.nan, -3.0, 4.0])))


@pytest.mark.parametrize("rows", [[[1.0] * 5 for _ in range(5)], [np.ones(2) for _ in range(70)]])
def test_store_into_an_item_of_a_packed_list(rows):
    def f(rows, row):
        row[0] = 9.0
        return rows[0][0]

    same(f, rows, rows[0])


def test_array_protocol_sees_earlier_stores():
    class Field:
        def __array__(self, dtype=None, copy=None):
            return self.a

    def f(s, x):
        s.field.a = x * 2
        return np.asarray(s.field)

    field = Field()
    field.a = np.ones(4)
    same(f, Box(field=field), X)


def test_int_enum_stays_a_member():
    class Mode(enum.IntEnum):
        A = 1
        B = 2

    def f(s):
        was_mode = isinstance(s.mode, Mode)
        s.mode = Mode.B
        return was_mode

    same(f, Box(mode=Mode.A))


def test_finally_of_a_generator_runs_at_break():
    def counted(s):
        try:
            yield from range(5)
        finally:
            s.closed = True

    def f(s):
        for i in counted(s):
            if i == 2:
                break

    same(f, Box(closed=False))


def test_except_goes_by_class_and_not_by_name():
    class A:
        class Error(Exception):
            pass

    class B:
        class Error(Exception):
            pass

    def f():
        try:
            try:
                raise A.Error()
            except B.Error:
                return 1
        except A.Error:
            return 2

    same(f, must_run=True)


def test_except_does_not_hide_a_missing_dictionary_method():
    def f(d):
        try:
            d.clear()
        except AttributeError:
            pass

    same(f, {"a": 1})


def test_printing_an_object_shows_earlier_stores():
    def f(model, state):
        model.a += 1
        state["inner"]["n"] = 2
        print(model, state)
        return f"{state}"

    same(f, Model(1.0), {"inner": {"n": 1}})


def test_print_before_a_raise_on_arguments():
    def f(x, k):
        print("checking")
        x[0] = 7
        if k < 0:
            raise ValueError("negative")

    def use(g):
        x = X.copy()
        with contextlib.suppress(ValueError):
            g(x, -1)
        return x

    same(f, use=use)


def test_key_that_comes_back_goes_last():
    def f(d):
        d["a"] = d.pop("a")

    same(f, {"a": 1, "b": 2})


def test_order_of_keys_made_in_a_branch():
    def f(x):
        d = {}
        if x[0] > 0:
            d["lo"], d["hi"] = x[1], x[2]
        else:
            d["hi"], d["lo"] = x[1], x[2]
        return list(d.values())

    same(f, use=lambda g: (g(X), g(-X)))


def test_dtype_of_python_uniform_with_a_numpy_bound():
    def f(x, y):
        return random.uniform(0, x[0]) * y

    same(f, X, X.astype(np.float32))


def test_dtype_of_randint_with_dtype_int():
    def f(y):
        return y * np.random.randint(1, 5, dtype=int)

    same(f, np.full(2, 60, np.int8))


def test_float_is_not_float64():
    def f(dtype):
        return dtype is float

    same(f, np.float64)


def test_issubclass_of_pythons_types():
    def f():
        return issubclass(bool, int), issubclass(int, int), issubclass(float, np.floating)

    same(f)


def test_allclose_gives_pythons_bool():
    def f(x):
        return np.allclose(x, x) is True

    same(f, X)


def test_equality_of_sets_and_bound_methods():
    def f(a, b, m):
        return a == b, m.scale == m.scale

    same(f, {1}, {1}, Model(1.0))


def test_reflected_method_of_a_subclass_comes_first():
    class V:
        def __add__(self, other):
            return 1

    class W(V):
        def __radd__(self, other):
            return 2

    def f():
        return V() + W()

    same(f)


def test_reversed_uses_the_objects_method():
    class Stack:
        def __iter__(self):
            yield 1
            yield 2

        def __reversed__(self):
            yield 7

    def f():
        return list(reversed(Stack()))

    same(f)


def test_length_of_non_ascii_text():
    def f(unit):
        return len(unit)

    same(f, "µm")


def test_message_of_an_unconditional_raise():
    def f(x):
        raise ValueError(f"bad {x[0]:.1f}")

    with pytest.raises(ValueError, match="bad 1.0"):
        arrjit.jit(f)(X)


@pytest.mark.parametrize("kind", ["none", "print", "column"])
def test_labelled_oddities(kind):
    pd = pytest.importorskip("pandas")

    def f(s, kind):
        if kind == "print":
            return print(s)
        return s == None if kind == "none" else s.imag  # noqa: E711

    s = pd.DataFrame({"real": [1.0, 2.0], "imag": [3.0, 4.0]})
    same(f, use=lambda g: np.asarray(g(s, kind)))


def test_attribute_dictionary():
    class Config(dict):
        __getattr__ = dict.__getitem__

    config = Config(k=2)

    def f(x):
        return x * config.k

    same(f, X)


def test_dask_with_a_generator_argument():
    da = pytest.importorskip("dask.array")

    def f(x, rng):
        return x + rng.random()

    same(
        f, use=lambda g: g(da.from_array(X, 2), np.random.default_rng(0)).compute(scheduler="sync")
    )


# ---- Iterators, views and sets


def rises(u, n):
    for _ in range(n):
        u += 1
        yield u[0]


def draws(n):
    for _ in range(n):
        yield np.random.rand()


def test_a_loop_sees_each_step_of_a_generator_that_stores():
    def f(x, n):
        total = 0.0
        for _, _ in zip(range(n), rises(x, n), strict=False):
            total += x[1]
        return total

    same(f, X, 3)


def test_a_generator_reads_the_variables_that_its_loop_sets():
    def f(x):
        k = total = 0.0

        def shifted():
            for v in x:
                yield v + k

        for _, v in zip(x, shifted(), strict=False):
            k = k + 1
            total += v
        return total

    same(f, X)


def test_any_stops_its_generator():
    same(lambda x, n: any(v > 2 for v in rises(x, n)), X, 4)


def test_zip_takes_its_generators_draws_in_turn():
    same(lambda n: list(zip(draws(n), draws(n), strict=False)), 3)


def test_next_stops_its_filter():
    def f(x):
        def visit(i):
            x[i] = 0
            return i > 0

        return next(filter(visit, range(4)))

    same(f, X)


def test_zip_takes_one_iterator_twice():
    def f(x):
        it = iter(x)
        return list(zip(it, it, strict=False))

    same(f, X)


class Reader:
    def __init__(self, x):
        self.items = iter(x)

    def read(self):
        return next(self.items)


def test_an_iterator_in_an_attribute_moves_on():
    def f(x):
        reader = Reader(x)
        return reader.read(), reader.read()

    same(f, X)


def test_an_iterator_in_a_closure_moves_on():
    def f(x):
        def reader():
            it = iter(x)
            return lambda: next(it)

        read = reader()
        return read(), read()

    same(f, X)


def test_finally_calls_a_function_that_reads_a_variable():
    def f(x):
        k = 5.0

        def put():
            x[3] = k

        try:
            if x[0] > 0:
                return 1
            k = 7.0
        finally:
            put()
        return 2

    same(f, X)


def test_finally_reads_what_a_nested_function_has_set():
    def f(x):
        k = 1.0

        def change():
            nonlocal k
            k = 5.0

        try:
            change()
            if x[0] > 0:
                return 1
            else:  # noqa: RET505
                return 2
        finally:
            x[3] = k

    same(f, X)


def test_a_view_of_a_dictionary_shows_later_stores():
    def f(d):
        values = d.values()
        d["a"] = 5.0
        return sum(values)

    same(f, {"a": 1.0, "b": 2.0})


def test_a_convolution_keeps_a_nan_of_its_second_operand_local():
    signal = pytest.importorskip("scipy.signal")
    same(lambda k, x: np.isnan(signal.convolve(k, x)), X[:2], np.array([1, 2, np.nan, 3, 4, 5]))


def test_correlate2d_conjugates_a_larger_second_operand():
    signal = pytest.importorskip("scipy.signal")
    a = np.arange(9.0).reshape(3, 3) * (1 + 1j)
    same(lambda a, b: signal.correlate2d(a, b, "valid"), np.ones((2, 2), complex), a)


def test_solve_keeps_float32_with_small_integers():
    linalg = pytest.importorskip("scipy.linalg")
    same(lambda a, b: linalg.solve(a, b), np.eye(2, dtype="f4"), np.array([1, 2], "u1"))


def test_a_set_compares_its_keys_exactly():
    same(lambda x: (0.1 in set(x), collections.Counter(x)[0.1]), np.array([0.1, 0.2], "f4"))


def test_a_set_display_compares_its_keys_exactly():
    same(lambda x: x[0] in {0.1, 0.5}, np.array([0.1], "f4"))


def test_a_counter_of_numbers_has_no_tuple():
    same(lambda x: collections.Counter(x)[1, 2], np.array([1, 2]))


def test_a_set_hides_its_models_attributes():
    same(lambda x: hasattr(set(x), "keys"), X)


class Ticker:
    def __iter__(self):
        return iter([7, 8])

    def __next__(self):
        return 1


def test_next_calls_the_method():
    same(lambda x: next(Ticker()), X)


# ---- What must compile


def test_host_property_beside_a_store_into_an_array():
    class Settings:
        @property
        def k(self):
            return float(os.environ.get("ARRJIT_TEST_UNSET", "2"))

    settings = Settings()

    def f(x):
        x[0] = settings.k

    same(f, X, must_run=True)


def test_cached_property_in_a_branch():
    class Grid:
        @functools.cached_property
        def w(self):
            return np.arange(4.0)

    grid = Grid()

    def f(x):
        if x[0] > 0:
            return x * grid.w
        return x

    same(f, use=lambda g: (vars(grid).clear(), g(X)), must_run=True)


def test_float_info():
    def f(x):
        return x * sys.float_info.epsilon

    same(f, X, must_run=True)


def test_attribute_of_a_function():
    def h(x):
        return x * h.k

    h.k = 2

    def f(x):
        return h(x)

    same(f, X, must_run=True)


def test_thread_local():
    local = threading.local()
    local.k = 2

    def f(x):
        return x * local.k

    same(f, X, must_run=True)


TAPS = [(i, 0.5) for i in range(40)]


def test_a_global_list_of_mixed_pairs():
    def f(m):
        for shift, weight in TAPS:
            m = np.roll(m, shift) * weight
        return m

    same(f, X, must_run=True)
