"""Dictionaries, lists, tuples and records of arrays, as arguments, variables and results."""

import collections
import dataclasses
import functools
import typing

import numpy as np
import pytest

import arrjit
from harness import assert_same, random_array
from like_python import assert_alike, check_like_python

X = random_array((4, 3), np.float64)
ACTIVATIONS = {"floor": np.floor, "twice": lambda x: 2 * x, ("pair", 1): np.negative, None: abs}
MODES = frozenset(["floor", "twice"])
GAIN = 0.5
COUNT = 3


class Body(typing.NamedTuple):
    position: np.ndarray
    mass: float = 2.0

    def moment(self):
        return self.position * self.mass


@dataclasses.dataclass
class State:
    u: np.ndarray
    time: float = 0.0
    notes: list = dataclasses.field(default_factory=list)

    def __post_init__(self):
        self.size = len(self.u)


def nested(tree):
    total = sum(layer["w"] * layer["b"][0] for layer in tree["layers"])
    return {"total": total, "parts": np.split(total, 2), "about": (tree["name"], None, [1, 2.5])}


def test_nested_containers_go_in_and_come_out(target):
    layers = [{"w": X, "b": (1, 2)}, {"w": -X[::-1], "b": [0.5]}]
    check_like_python(nested, {"layers": layers, "name": "net", "unused": {1, 2}}, target=target)


def test_numbers_in_containers_and_globals_cost_no_compilation(monkeypatch):
    def shifted(x, centre, options):
        return (x - centre[0]) * centre[1] * GAIN + options["offset"]

    compiled = arrjit.jit(shifted)
    compiled(X, (0.5, 1.0), {"offset": 1})
    before = compiled.compilations
    for k in range(5):
        monkeypatch.setitem(globals(), "GAIN", k / 3)
        args = X, (k / 7, -2.0), {"offset": 10 * k}
        assert_same(compiled(*args), shifted(*args))
    assert compiled.compilations == before


def test_a_named_integer_is_compiled_in_until_it_changes(monkeypatch):
    compiled = arrjit.jit(lambda x: x * COUNT)
    for count in range(3, 9):
        monkeypatch.setitem(globals(), "COUNT", count)
        assert_same(compiled(X), X * count)
    assert compiled.compilations <= 2
    assert compiled.explain(X).reason in ("'COUNT' has changed", "")


def test_a_number_that_must_be_a_constant_becomes_one():
    @arrjit.elementwise
    def spread(x, sizes):
        return np.full(sizes[0], x).sum()

    for size in (2, 3):
        assert_same(spread(np.arange(3), (size,)), np.arange(3) * size)


def test_named_tuples_and_dataclasses(target):
    def step(body, state):
        moved = body._replace(position=body.position + 1)
        later = dataclasses.replace(state, time=state.time + 0.25, notes=[state.size])
        return Body(moved.moment()), moved._asdict(), later, State(body[0] * state.u)

    check_like_python(step, Body(X, 3.0), State(X + 1), target=target)


def keyed(x, parameters):
    made = {f"W{k}": x * k for k in range(1, 3)} | dict(b=1)  # noqa: C408
    for k in range(len(parameters) // 2):
        x = x * parameters["W" + str(k + 1)] + parameters["b%d" % (k + 1)]  # noqa: UP031
        made["A{}".format(k)] = x  # noqa: UP032
    made.update(parameters, b=made.pop("b") + made.get("c", 5))
    del made["W2"]
    made.setdefault("W2", sorted(parameters))
    return made, [key for key, value in made.items() if key.startswith("A") and "W1" in made]


def test_keys_that_are_put_together():
    check_like_python(keyed, X, {"W1": 2.0, "b1": X, "W2": X[0], "b2": 1})


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_functions_by_name_and_as_arguments(name):
    def apply(x, name, then=np.square):
        return then(ACTIVATIONS[name](x)) + (name in MODES) + (name in {"twice", "other"})

    check_like_python(apply, X, name)
    check_like_python(apply, X, name, then=functools.partial(np.multiply, 3))


def combine(first, *rest, scale=1, **named):
    return (first + sum(rest)) * scale + sum(named.values()), rest, named


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)[0] + len(args)

    return wrapper


def test_starred_parameters_and_arguments():
    check_like_python(combine, X)
    check_like_python(combine, X, X, 2, scale=3, a=1, rest=X)
    check_like_python(logged(combine), X, X, scale=2)
    check_like_python(lambda x, options: combine(*x, **options, z=1), [X, X], {"scale": 2, "y": X})
    assert_same(arrjit.elementwise(lambda *xs: max(xs))(X, -X, 0.25), np.maximum(abs(X), 0.25))


def test_stores_reach_the_caller_s_containers(target):
    def update(table, items, log, x):
        table["x"] = table["x"] * 0.5 + x
        table["x"][0] += 1
        table["calls"] += 1
        table[table["calls"] % 2, "odd"] = None
        items[0], items[1] = items[1], items[0] + 1
        items.insert(0, items.pop())
        log.append(float(x.sum()))

    table = collections.OrderedDict(x=X, calls=0)
    check_like_python(update, table, [X, 1, 0.5], [], X, target=target, calls=3, rtol=1e-15)


def test_a_list_that_only_grows_costs_no_compilation():
    def record(x, log, count):
        for k in range(count):
            x = x * 0.5
            if x.max() > 0.01:
                log.append((k, x.max(), x * 2))
        log.append("end")

    compiled = check_like_python(record, X, [], 100, calls=30)
    assert compiled.compilations <= 1


def test_a_dictionary_that_a_loop_replaces_or_changes(target):
    def descend(weights, steps):
        for _ in range(steps):
            weights = {name: w - 0.125 * np.sign(w) for name, w in weights.items()}
        return weights

    def count(x, totals):
        for row in x:
            if row[0] > 0:
                totals["above"] += 1
                totals["last"] = row
            else:
                totals["sum"] = totals["sum"] + row
        return totals["above"]

    check_like_python(descend, {"a": X, "b": X[0]}, 100, target=target)
    totals = {"above": 0, "last": X[0], "sum": X[1]}
    check_like_python(count, random_array((100, 3), np.float64), totals, target=target)


def test_two_names_for_one_container():
    def through(a, b):
        a["x"] = a["x"] + 1
        return b["x"], a is b

    compiled, one = arrjit.jit(through), {"x": 1}
    assert compiled(one, {"x": 5}) == (5, False)
    assert compiled(one, one) == (3, True)
    assert compiled({"x": 0}, one) == (3, False)


def test_a_store_that_may_reach_either_of_two_is_refused():
    def either(x):
        a, b = {"v": x}, {"v": -x}
        chosen = a if x.sum() > 0 else b
        chosen["v"] = x * 3
        return a["v"]

    with pytest.raises(TypeError, match="through another name"):
        arrjit.jit(either)(X)


def test_the_caller_s_own_objects_come_back():
    table, items, function = {"x": X}, [X, 1], np.negative
    results = arrjit.jit(lambda *args: [args[0], args[0]["x"], *args[1:]])(table, items, function)
    assert all(a is b for a, b in zip(results, (table, X, items, function), strict=True))


def test_infer_follows_the_result_s_form():
    inferred = arrjit.jit(lambda x: {"rows": [x[0], 1], "name": "a"}).infer(X)
    assert inferred == {"rows": [arrjit.ArrayType((3,), X.dtype), int], "name": "a"}


def test_a_missing_key():
    with pytest.raises(KeyError, match="'b'") as caught:
        arrjit.jit(lambda table: table["b"])({"a": 1})
    assert isinstance(caught.value, arrjit.Error)
    with pytest.raises(NotImplementedError, match="would make the missing item"):
        arrjit.jit(lambda table: table["b"])(collections.defaultdict(int))


def test_program_text_has_them_too():
    module = arrjit.compile("def f(x, **k):\n d = {'a': x, **k}\n return [d, len(d)]")
    assert_alike(module.f(X, b=(1,)), [{"a": X, "b": (1,)}, 2])


def test_emitted_code_has_the_numbers_compiled_in():
    compiled = arrjit.jit(lambda x, centre: (x - centre[0]) * GAIN)
    again = arrjit.compile_ir(compiled.emit("array", X, (1.0, 2.0)))
    assert_same(again(X, (1.0, 2.0)), (X - 1) * GAIN)
    with pytest.raises(NotImplementedError, match="cannot change the host's objects"):
        arrjit.jit(lambda table: table.update(a=1)).emit("plan", {})
