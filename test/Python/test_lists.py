"""Lists and tuples from Python keep their meaning until NumPy takes them."""

import array
import functools
import types

import numpy as np
import pytest

import arrjit
from harness import assert_same

SHORT, LONG = [3, 1, 2], [(7 * k) % 11 for k in range(100)]
LENGTHS = pytest.mark.parametrize("items", [SHORT, LONG], ids=["short", "long"])
SHAPE = [2]
GAINS = (np.int64(2), np.float32(0.1))


def check(function, *args, **options):
    assert_same(arrjit.jit(function, **options)(*args), function(*args))


def test_a_shape_as_an_argument_a_global_and_a_default():
    check(lambda shape: np.zeros(shape + [5]), [2])  # noqa: RUF005
    check(lambda: np.zeros(SHAPE + [5]))  # noqa: RUF005
    check(lambda shape=SHAPE: np.zeros(shape * 2))
    check(lambda shape: np.zeros(shape * 2), [2], static="shape")
    assert arrjit.evaluate("zeros(SHAPE + [5])").shape == (2, 5)
    assert arrjit.evaluate("  zeros(SHAPE * 3)", expression_only=True).shape == (2, 2, 2)
    module = arrjit.compile("def f(shape, more=5): return zeros(shape + [more])")
    assert module.f([2]).shape == module.f.infer([2]).shape == (2, 5)


OPERATIONS = {
    "repeat": lambda w, x: np.array(w * 2),
    "repeat by a NumPy integer": lambda w, x: np.array(np.int64(2) * w),
    "no repeats": lambda w, x: len(-1 * w),
    "join": lambda w, x: np.array(w + w),
    "prepend": lambda w, x: np.cumsum([0] + w),  # noqa: RUF005
    "join floats": lambda w, x: np.array(w + [0.5]),  # noqa: RUF005
    "slice": lambda w, x: np.array(w[1:] + w[:1]),
    "weak item": lambda w, x: x * w[2],
    "array": lambda w, x: x[0] * np.asarray(w),
    "operand": lambda w, x: x[:1] * w + w,
    "comparison": lambda w, x: x[:1] < w,
    "index": lambda w, x: np.arange(20.0)[w],
    "index of two": lambda w, x: np.eye(20)[w, w],
    "length": lambda w, x: x * len(w),
    "truth": lambda w, x: x + 1 if w else x,
    "equal to a number": lambda w, x: w == 3,
    "member": lambda w, x: (3 in w, 50 in w),
    "sum": lambda w, x: x.astype(np.float32) * sum(w) * max(w),
    "numpy's sum": lambda w, x: x * np.sum(w),
    "kind": lambda w, x: (isinstance(w, list), isinstance(w, np.ndarray)),
    "concatenate": lambda w, x: np.concatenate([w, x]),
    "cast": lambda w, x: np.float32(w),
}


@LENGTHS
@pytest.mark.parametrize("name", OPERATIONS)
def test_operations(name, items):
    check(OPERATIONS[name], items, np.arange(4, dtype=np.int8))


@LENGTHS
def test_loops_and_stores_from_a_list(items):
    def function(w):
        total, out, copy = np.float32(0), np.zeros(20), np.array(w)
        for k, v in enumerate(w):
            total += v * k
        out[w] = 1
        out[w] += 1
        copy[0] = 9
        copy[1:] = w[1:]
        return total, out, copy

    check(function, items)


@LENGTHS
@pytest.mark.parametrize(
    "text", ["w + 1", "w * w", "w * 0.5", "-w", "w / 2", "w[[0]]", "w < 1", "w + (1,)"]
)
def test_what_a_list_cannot_do(text, items):
    with pytest.raises((TypeError, IndexError), match="list"):
        arrjit.evaluate(text, {"w": items})


@pytest.mark.parametrize("count", [2, 100])
def test_nested_lists(count):
    image = np.arange(100.0).reshape(10, 10)
    points = [(k % 10, k % 7) for k in range(count)]
    check(lambda image, points: image[points[1]], image, points)
    check(lambda image, points: image[points[1]], image, list(map(list, points)))
    check(lambda points: np.array(points[1] * 2), list(map(list, points)))
    check(lambda points: np.array(points * 2), points)
    check(lambda rows: rows[1] * 2 + np.array(rows * 2), [image[k % 10] for k in range(count)])


def test_arrays_in_a_short_list_are_the_caller_s():
    @arrjit.jit
    def bump(arrays):
        for each in arrays:
            each += 1

    arrays = [np.zeros(2, np.int8), np.zeros(3)]
    bump(arrays)
    assert_same(tuple(arrays), (np.ones(2, np.int8), np.ones(3)))


@pytest.mark.parametrize("lengths", [[5] * 20, range(100, 300, 10)], ids=["short", "long"])
def test_values_are_not_compiled_in(target, lengths):
    function = arrjit.jit(lambda w: np.cos(w) * 0 + w, target=target)
    counts = []
    for length in lengths:
        w = np.random.default_rng(len(counts)).random(length).tolist()
        assert_same(function(w), np.array(w))
        counts.append(function.compilations)
    assert counts[-1] <= counts[0] + 1


def test_one_function_given_lists_in_every_form():
    def function(a, b=SHORT, *, c=(1,)):
        return np.concatenate([np.array(a * 2), np.array(b), np.array(c)])

    compiled = arrjit.jit(function)
    forms = [[], [1], [0.5, 2], [np.int8(3)], LONG, [0.5] * 17, [True] * 17, np.ones(2)]
    for a in forms * 2:
        assert_same(compiled(a), function(a))
        assert_same(compiled(c=[4, 5], b=a, a=[7]), function([7], a, c=[4, 5]))
        assert_same(arrjit.evaluate("np.append(SHORT, a * 2)"), np.append(SHORT, a * 2))
    for a in ([[1, 2], [3, 4]], [(1, 2), (3, 4)], [[], []], [[1] * 9] * 2, [np.ones(2)]):
        assert_same(arrjit.evaluate("np.array(a[0] * 2)"), np.array(a[0] * 2))


def test_a_long_list_of_mixed_types():
    w = [1, 0.5] * 50
    check(lambda w: np.ones(100) * w, w)
    check(lambda w: np.int8(3) * w[0], w[:40])
    with pytest.raises(TypeError, match="mixed types"):
        arrjit.jit(lambda w: np.int8(3) * w[0])(w)


@LENGTHS
def test_a_list_as_a_table_or_an_annotated_array(items):
    @arrjit.elementwise
    def look_up(i, table: "array"):
        return table[i]

    assert_same(look_up([2, 0], items), [items[2], items[0]])
    module = arrjit.compile("def f(w: int64[:]): return w * 2")
    assert_same(module.f(items), np.array(items) * 2)


@pytest.mark.parametrize("make", [tuple, list, lambda w: list(w[:1]) * 50])
def test_numpy_scalars_keep_their_dtypes(make):
    x = np.full(3, 30000, np.int16)
    check(lambda x, w: x * w[0], x, make(GAINS))
    check(lambda x, w: x * w[1], x, make(GAINS))
    check(lambda x, w=make(GAINS): x * w[0], x)  # noqa: B008
    check(functools.partial(lambda x, w: x * w[0], w=make(GAINS)), x)
    assert_same(arrjit.evaluate("x * w[0]", {"x": x, "w": make(GAINS)}), np.full(3, 60000))


@pytest.mark.parametrize(
    "value",
    [
        np.int64(2),
        np.uint64(2**64 - 1),
        np.float32(0.1),
        np.float16(0.1),
        np.complex64(1j),
        np.True_,
    ],
    ids=repr,
)
def test_static_numpy_scalars(value):
    check(lambda x, k: x * k, np.arange(3, dtype=np.int8), value, static="k")


@LENGTHS
def test_integers_must_fit(items):
    def store(x, w):
        x[:] = w

    w = [*items, 256]
    check(lambda w: np.array(w, np.uint8), items)
    for call in (
        lambda: arrjit.jit(lambda w: np.array(w, dtype=np.uint8))(w),
        lambda: arrjit.jit(store)(np.zeros(len(w), np.uint8), w),
        lambda: arrjit.jit(lambda w: sum(w))([2**62] * len(w)),
    ):
        with pytest.raises(OverflowError):
            call()


def test_python_s_buffers_hold_python_s_numbers():
    def checksum(data):
        total = 0
        for byte in data:
            total = (total * 31 + byte) % 65521
        return total, data[0] + 200, len(data * 2), sum(data[1:])

    def bump(data):
        data[0] += 1
        np.asarray(data)[1] = 7

    for data in (bytes([200, 100, 250]), bytearray([200, 100]), array.array("h", [32700, -5])):
        check(checksum, data)
    arrjit.jit(bump)(data)
    assert list(data) == [32701, 7]
    assert arrjit.jit(lambda x: x * 2)(np.int16([1, 2]), out=data) is data
    assert list(data) == [2, 4]


def append(log, x):
    log.append(x)


def assign(log, x):
    log[0] = x


def extend(log, x):
    log += [x]


def repeat(log, x):
    other = log
    other *= 2


def update(log, x):
    log[0] += 1


@LENGTHS
@pytest.mark.parametrize("change", [append, assign, extend, repeat, update])
def test_a_change_reaches_an_outer_list_or_is_refused(change, items):
    def calls(wrap, own):
        state = types.SimpleNamespace(log=own)
        return (
            lambda: wrap(change)(own, 1),
            lambda: wrap(lambda x: change(own, x))(1),
            lambda: wrap(lambda x: change(state.log, x))(1),
            lambda: wrap(lambda x, log=own: change(log, x))(1),
            lambda: wrap(lambda logs: change(logs[0], 1))((own,)),
        )

    for number in range(5):
        ours, theirs = list(items), list(items)
        if len(items) <= 16 or (change is append and number == 0):
            calls(arrjit.jit, ours)[number]()
            calls(lambda function: function, theirs)[number]()
        else:
            with pytest.raises(ValueError, match="list from outside"):
                calls(arrjit.jit, ours)[number]()
        assert ours == theirs
    with pytest.raises(ValueError, match="list from outside"):
        arrjit.elementwise(lambda x: change(SHORT, x))(np.ones(2, int))


@LENGTHS
@pytest.mark.parametrize("text", ["add(w, 1, out=w)", "copyto(w, 1)", "add.at(w, [0], 1)"])
def test_numpy_cannot_store_into_a_list(text, items):
    with pytest.raises((TypeError, ValueError), match="array"):
        arrjit.evaluate(text, {"w": items})


def test_a_copy_of_an_outer_list_may_change():
    def function(w):
        own, joined = list(w), w + SHORT
        own.append(4)
        joined[0] = 7
        return np.array(own + joined)

    check(function, SHORT)


def after_a_branch(w, x):
    chosen = w if x.sum() > 0 else [0, 0, 0]
    chosen[0] = 5


def after_a_loop(w, x):
    chosen = [0, 0, 0]
    for _ in range(int(x.sum())):
        chosen = w
    chosen.append(5)


@pytest.mark.parametrize("function", [after_a_branch, after_a_loop])
def test_a_list_that_may_be_an_outer_one_cannot_change(function):
    with pytest.raises((TypeError, ValueError), match="list"):
        arrjit.jit(function)(SHORT, np.ones(2))
