"""A store into a list, a local array or a record reaches what it does in Python, or is refused."""

import textwrap

import numpy as np
import pytest

import arrjit
from harness import check, compiled

X = np.array([0.0, 1.0, 2.0])
POINT = np.dtype([("mass", "f8"), ("count", "i4")])


def element_code(body):
    return "@elementwise\ndef f(v):\n" + textwrap.indent(textwrap.dedent(body), "    ")


@pytest.mark.parametrize(
    "body",
    [
        "m = ones((2, 2))\nfor row in m:\n    row *= v\nreturn m.sum()",
        "m = ones((2, 2))\nfor k, row in enumerate(m):\n    row[k] = v\nreturn m.sum()",
        "m = ones((2, 2))\nrow = m[1]\nm[1, 0] = v\nreturn row[0]",
        "m = ones((2, 2))\ncolumn = m[:, 0]\ncolumn[int(v) % 2] = 5\nreturn m[0, 0]",
        "a = zeros(3)\nb = a\nb[0] = v\nreturn a[0]",
        "a = b = zeros(3)\nb += v\nreturn a[2]",
        "a = zeros(3)\nb = asarray(a)\nb[0] = v\nreturn a[0]",
        "a = zeros(3)\nb = a.copy()\nb[0] = v\nreturn a[0]",
        "a = zeros(3)\nb = a\nif v > 0:\n    b[0] = v\nreturn a[0]",
        "a = zeros(3)\nb = a[1:]\nfor i in range(int(v)):\n    b[i] += 1\nreturn a.sum()",
        "a = ones(3)\ntotal = v\nfor item in a:\n    a[2] = 7\n    total += item\nreturn total",
        "a = array([[v, 1], [2, 3]])\na[0], a[1] = a[1], a[0]\nreturn a.sum()",
        "a = zeros(2)\npair = (a, v)\na[0] = v\nreturn pair[0][0]",
        "a = zeros(2)\nrows = [a, a]\nrows[0] += v\nreturn a[0] + rows[1][1]",
        "rows = [zeros(2, int8)]\nrows[0] += full(2, 200)\nreturn rows[0][0] + v",
        "m = zeros((3, 2))\nsame = m\nm[int(v)] += 1\nreturn same[1, 0]",
        "a = zeros(2)\nb = a.real\nb[0] = v\nreturn a[0]",
        "a = zeros(2)\nb = float64(a)\nb[0] = v\nreturn a[0]",
        "a = zeros(2)\nb = a.astype(float64, copy=False)\nb[0] = v\nreturn a[0]",
        "a = zeros(2)\nb = a.astype(float64)\nb[0] = v\nreturn a[0]",
        "a = zeros(2)\ntotal = a.sum\na[0] = v\nreturn total()",
        "a = zeros(2)\ndef g(p=a):\n    return p[0]\na[0] = v\nreturn g()",
        "a = array([v, 5])\na[:] = b = a[::-1]\nreturn b[0]",
        "a = [v]\nb = a\nif v > 0:\n    a[0] = 2.0\nreturn v + (b is a) + 2 * (b is [v])",
        "a = [v, v]\nb = a\nb[0] = v + 1\nreturn a[0]",
        "a = [v]\nb = a\nb += [v]\nreturn len(a)",
        "a = [[v], [v]]\nfor row in a:\n    row[0] = 2 * v\nreturn a[1][0]",
        "a = [v, v]\nfor i in range(int(v)):\n    a[i] += 1\nreturn a[0] + a[1]",
        """
        grid, rows = [[0, 0], [0, 0]], [zeros(2), ones(2)]
        for i in range(int(v) + 20):
            grid[i % 2][i // 2 % 2] += i
            grid[0][0] += 1
            rows[i % 2] += v
            rows[i % 2][0] = i
        return grid[0][0] + grid[1][1] + rows[0][1] + rows[1][0]
        """,
        """
        old, new = ones(2), zeros(2)
        for i in range(int(v) + 20):
            new[0] = old[1] + 1
            new[1] = old[0] + v
            old, new = new, old
        return old[0]
        """,
    ],
)
def test_a_store_reaches_its_aliases(target, body):
    check(target, element_code(body), X)


@pytest.mark.parametrize(
    "body",
    [
        "a, b = zeros(2), zeros(2)\nc = a if v > 0 else b\nc[0] = 1\nreturn a[0]",
        "a = zeros(2)\nc = ones(2)\nif v > 0:\n    c = a\na[0] = 5\nreturn c[0]",
        "m = zeros((3, 2))\nrow = m[int(v)]\nrow[0] = 1\nreturn m.sum()",
        "a = [v]\nb = [v]\nif v > 0:\n    b = a\nb[0] = 5\nreturn a[0]",
        "a, b = zeros(2), zeros(2)\nfor i in range(int(v)):\n    b[0] += 1\n    b = a\nreturn a[0]",
        "a = zeros(2)\ndef g(p):\n    q = p\n    q[0] = 1\ng(a)\nreturn a[0]",
        "a = zeros(2)\ndef g(p):\n    p += 1\n    return 0\nreturn (a + g(a))[0]",
        "a = zeros(2)\ndef g(p):\n    p += 1\n    return 0\nreturn add(a, g(a))[0]",
        "a = zeros(2)\ndef g(p):\n    p += 1\n    return 0\na += g(a)\nreturn a[0]",
        "a = zeros(2)\nrows = [a, a, ones(2)]\nrows[int(v)][0] = 5\nreturn rows[1][0]",
        "a = zeros(2)\nrows = [a, a if v > 0 else ones(2)]\nrows[0][0] = 5\nreturn rows[1][0]",
        "rows = [[v], [v], [v]]\nrows[int(v)] = rows[0]\nrows[0][0] = 5\nreturn rows[1][0]",
        "a = zeros(2)\nbits = a.view(int64)\nbits[0] = 1\nreturn a[0]",
    ],
)
def test_a_store_that_only_the_run_could_follow_is_refused(body):
    with pytest.raises(TypeError, match="may share memory"):
        compiled("cpu", element_code(body))(X)


@pytest.mark.parametrize(
    "body, message",
    [
        ("m = zeros((2, 2), int8)\nm[0] += 1.5\nreturn m[0, 0]", "same_kind"),
        ("a = full(2, v)\nnan_to_num(a, copy=False)\nreturn a[0]", "in place"),
        ("a = [v]\nb = a if v > 0 else [v]\nreturn a is b", "only the run"),
    ],
)
def test_what_a_local_value_cannot_do_is_refused(body, message):
    with pytest.raises(TypeError, match=message):
        compiled("cpu", element_code(body))(X)


@pytest.mark.parametrize("header", ["", "@elementwise\n"])
@pytest.mark.parametrize("update", ["+= [v]", "+= (v, v)", "+= range(3)", "*= 2"])
def test_an_update_changes_a_list_inside_a_list(header, update):
    text = f"def f(v):\n  row = [v]\n  rows = [row]\n  rows[0] {update}\n  return len(row) + v"
    check("cpu", header + text, X)


def test_an_update_changes_an_array_without_axes_inside_a_list(target):
    text = "def f(x):\n  a = array(1.0)\n  items = [a]\n  items[0] += x[2]\n  return a"
    check(target, text, X)


@pytest.mark.parametrize("store", ["points[0]['mass'] = 9", "points['mass'][0] = 9"])
def test_a_chosen_record_is_not_read_after_a_store_into_its_array(store):
    text = """
    @elementwise
    def f(v, points: array, other: array):
        p = points[0]{0} if v > 0 else points[1]{0}
        {1}
        return p["mass"]
    """
    arguments = np.ones(1), np.ones(2, POINT), np.ones(2, POINT)
    for harmless in ((".copy()", store), ("", store.replace("points", "other"))):
        assert compiled("cpu", text.format(*harmless))(*arguments).tolist() == [1]
        arguments[1]["mass"] = 1
    with pytest.raises(TypeError, match="may share memory with 'points'"):
        compiled("cpu", text.format("", store))(*arguments)


def test_a_store_into_a_converted_row_is_refused():
    text = """
    @elementwise
    def f(i, table: float64[:, 2]):
        row = float64(table[i])
        row[0] = 1
        return row[1]
    """
    with pytest.raises(TypeError, match="part of a whole array"):
        compiled("cpu", text)(np.arange(3), np.zeros((3, 2)))


def test_a_list_with_two_names_after_a_branch(target):
    text = """
    def f(x):
        if x[0] > 0:
            a = [x[0], x[1]]
        else:
            a = [x[1], x[0]]
        b = a
        b[0] = x[2]
        b.append(x[0])
        return a[0], len(a)
    """
    check(target, text, X)
    text = """
    def f(x):
        if x[0] > 0:
            a = b = [x[0]]
        else:
            a = b = [x[1]]
        b[0] = x[2]
        return a[0]
    """
    with pytest.raises(TypeError, match="may share memory"):
        compiled(target, text)(X)


def test_a_list_that_may_be_an_older_one(target):
    text = """
    def f(x):
        a = [x[0]]
        b = a if x[1] > 0 else [x[1]]
        a[0] = x[2]
        return b[0]
    """
    with pytest.raises(TypeError, match="may share memory"):
        compiled(target, text)(X)


def test_a_record_of_an_array_is_a_view(target):
    text = """
    @elementwise
    def bump(i, points: array):
        p = points[i]
        p["mass"] += 1
        points[i]["count"] = 7
        return p["count"]

    def f(points):
        return bump(arange(len(points)), points)
    """
    points = np.zeros(4, POINT)
    assert compiled(target, text)(points).tolist() == [7] * 4
    assert points.tolist() == [(1.0, 7)] * 4


def test_a_store_into_a_vector_that_is_dropped_is_refused():
    text = """
    @elementwise
    def f(i, image: array):
        p = image[i]
        p.x = 255
        return i
    """
    with pytest.raises(TypeError, match="store would be lost"):
        compiled("cpu", text)(np.arange(2), np.zeros(2, arrjit.uchar4))


@pytest.mark.parametrize(
    "body",
    [
        "pairs = zip(x, y)\nx[1] = 9\nreturn array([a + b for a, b in pairs])",
        "steps = enumerate(x)\nfor i, v in steps:\n    x[(i + 1) % 3] += v\nreturn x",
        "for i, v in enumerate(a * 2 for a in x):\n    x[(i + 1) % 3] += v\nreturn x",
        "k = 1\nitems = (k * v for v in x)\nk = 2\nreturn array(list(items))",
        "back = reversed(x)\nx[0] = 5\nreturn array(list(back))",
        "items = [x[0], x[1]]\nfor v in items:\n    items[1] = v + 5\nreturn v",
    ],
)
def test_an_iterator_reads_each_item_in_its_turn(target, body):
    check(target, "def f(x, y):\n" + textwrap.indent(body, "    "), X.copy(), X + 1)


def test_element_code_goes_through_arrays_of_any_length(target):
    text = """
    @elementwise
    def f(v, a: array, b: array):
        for i, (p, q) in enumerate(zip(a, reversed(b))):
            v += i * p * q
        return v
    """
    a = np.arange(100.0)
    assert compiled(target, text)(X, a, a).tolist() == (X + (a * a * a[::-1]).sum()).tolist()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("pairs = zip(x, x)\nreturn len(list(pairs)) + len(list(pairs))", "has been used"),
        ("items = [1]\nfor v in items:\n    items.append(2)\nreturn v", "cannot grow"),
        ("for v in (a for a in x for _ in range(1)):\n    x[1] = v", "make them a list"),
    ],
)
def test_what_an_iterator_cannot_follow_is_refused(body, message):
    with pytest.raises(arrjit.Error, match=message):
        compiled("cpu", "def f(x):\n" + textwrap.indent(body, "    "))(X.copy())
