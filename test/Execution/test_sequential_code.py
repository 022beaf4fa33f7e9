"""Ordered reductions, counted loops, reports and scans that do not commute."""

import numpy as np
import pytest

from harness import assert_same, check, check_error, on_cpu, on_gpus, random_array
from written_ir import Program

ZERO = ["0.0 : f64"]
ADD = "%r = arith.addf %p0, %q0 : f64\nkernel.yield %r : f64"
COUNTING = "%zero = arith.constant 0 : i64\n%one = arith.constant 1 : i64\n"
MAPS = ["", "width=1", "width=4", *on_gpus("block_strided,width=4", "steps=2")]


def floats(*shape, seed=0):
    """Their sum depends on their order."""
    scales = 10.0 ** np.random.default_rng(seed).integers(-6, 6, shape)
    return random_array(shape, np.float64, seed) * scales


def in_order(seeds, terms):
    """The sum along the first axis."""
    return np.cumsum([seeds, *terms], axis=0)[-1]


def product_in_place():
    program, shape = Program(("f64", 2), ("f64", 2), ("f64", 2)), ["n2_0", "n2_1", "n0_1"]
    factors = [program.read(0, ["i0", "i2"], shape), program.read(1, ["i2", "i1"], shape)]
    body = "%r = arith.mulf %e0, %e1 : f64\nkernel.yield %r : f64"
    terms = program.map(shape, factors, ["f64"], body)
    seeds = program.read(2, ["i0", "i1"], shape)
    program.write(program.reduce([terms, seeds], [2], ZERO, ADD), "%arg2")
    return program


@pytest.mark.parametrize(
    "schedule", ["", "contraction", "contraction,width=2", *on_cpu("column", "map")]
)
def test_an_ordered_product_adds_to_its_seeds_in_place(target, schedule):
    function = product_in_place().compile(target, schedule)
    for m, n, depth in [(37, 45, 300), (70, 9, 0)]:
        a, b, c = floats(m, depth), floats(depth, n, seed=1), floats(m, n, seed=2)
        c[0] = a[0] = -0.0
        expected = in_order(c, a.T[:, :, None] * b[:, None])
        function(a, b, c)
        assert_same(c, expected)


def test_a_large_ordered_product_is_one_contraction(target):
    arguments = np.ones((40, 50_000)), np.ones((50_000, 40)), np.ones((40, 40))
    explained = product_in_place().compile(target).explain(*arguments)
    assert explained.count("kernel ") == 1, explained
    assert "contraction" in explained


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((3, 5000), [1]), ((700, 530), [0]), ((41, 50, 3), [0, 2]), ((9, 99), [0, 1])],
)
def test_an_ordered_sum_keeps_c_order(target, shape, axes):
    program = Program(("f64", len(shape)), ("f64", len(shape) - len(axes)))
    kept = [f"i{axis}" for axis in range(len(shape)) if axis not in axes]
    reverse = [f"i{axis}" for axis in reversed(range(len(shape)))]
    extents = program.type_of(0)[1][::-1]
    terms, seeds = program.read(0, reverse, extents), program.read(1, kept, extents)
    unordered = program.reduce([terms], axes, ZERO, ADD)
    program.give(program.reduce([terms, seeds], axes, ZERO, ADD), unordered)

    x = floats(*shape)
    rows = np.moveaxis(x, axes, range(len(axes)))
    rows = rows.reshape(-1, *rows.shape[len(axes) :])
    start = np.asarray(floats(*rows.shape[1:], seed=1))
    for schedule in ("", "split,optional"):
        ordered, total = program.compile(target, schedule)(x.T.copy(), start)
        assert_same(ordered, in_order(start, rows))
        assert_same(total, rows.sum(0), atol=1e-4)


@pytest.mark.parametrize("length", ["3", "n0_1"])
def test_an_ordered_combiner_may_be_anything(target, length):
    program, shape = Program(("i64", 2), ("i64", 1)), ["n0_0", length]
    terms, seeds = program.read(0, ["i0", "i1"], shape), program.read(1, ["i0"], shape)
    body = """%a = arith.remsi %p1, %q0 : i64
              %b = arith.subi %q1, %p0 : i64
              kernel.yield %a, %b : i64, i64"""
    program.give(*program.reduce([terms, terms, seeds, seeds], [1], ["0", "0"], body))
    x = np.random.default_rng(0).integers(1, 1000, (21, 3 if length == "3" else 200))
    a = b = start = np.arange(21) * 1000
    for column in x.T:
        a, b = np.fmod(b, column), column - a
    assert_same(program.compile(target)(x, start), (a, b))


def recurrence(along):
    """y[t] = y[t - 1] / 2 + x[t] along an axis, and the last y."""
    program = Program(("f64", 2), ("f64", 2))
    at = ["8*n0_1*x0 + 8*i0", "8*n0_1*i0 + 8*x0"][along]
    body = f"""{COUNTING}
        %n = kernel.value "n0_{along}" : i64
        %half = arith.constant 0.5 : f64
        %last, %unused = scf.for %t = %zero to %n step %one iter_args(%y = %half, %k = %n)
            -> (f64, i64) : i64 {{
          %x = kernel.load %arg0["{at}"](%t) : f64
          %less = arith.mulf %y, %half : f64
          %next = arith.addf %less, %x : f64
          kernel.store %next, %arg1["{at}"](%t) : f64
          %more = arith.addi %k, %t : i64
          scf.yield %next, %more : f64, i64
        }}
        kernel.yield %last : f64"""
    program.give(program.map([f"n0_{1 - along}"], [], ["f64"], body))
    return program


@pytest.mark.parametrize("along", [0, 1])
@pytest.mark.parametrize("schedule", MAPS)
def test_a_counted_loop_carries_a_recurrence(target, schedule, along):
    x, y = floats(77, 132), np.zeros((77, 132))
    expected, last = np.empty_like(x), 0.5
    for t in range(x.shape[along]):
        np.moveaxis(expected, along, 0)[t] = last = last * 0.5 + x.take(t, along)
    assert_same(recurrence(along).compile(target, schedule)(x, y), (last,))
    assert_same(y, expected)


def ragged_rows(program):
    """For rows that end at argument 1, a weighted sum of argument 0 and the next weight."""
    body = f"""{COUNTING}
        %count = arith.subi %e1, %e0 : i64
        %none = arith.constant 0.0 : f64
        %sum, %weight = scf.for %t = %zero to %count step %one iter_args(%s = %none, %w = %one)
            -> (f64, i64) : i64 {{
          %at = arith.addi %e0, %t : i64
          %x = kernel.load %arg0["8*x0"](%at) : f64
          %y = kernel.load %arg0["8*x0"](%w) : f64
          %term = arith.mulf %x, %y : f64
          %next = arith.addf %s, %term : f64
          %more = arith.addi %w, %one : i64
          scf.yield %next, %more : f64, i64
        }} {{trips = #kernel<expr "div(n0_0, n1_0)">}}
        %after = kernel.load %arg0["8*x0"](%weight) : f64
        kernel.yield %sum, %after : f64, f64"""
    shape = ["(n1_0 - 1)"]
    ends = [program.read(1, [at], shape) for at in ("i0", "i0 + 1")]
    return program.map(shape, ends, ["f64", "f64"], body)


@pytest.mark.parametrize("schedule", MAPS)
def test_each_lane_may_have_its_own_count(target, schedule):
    program = Program(("f64", 1), ("i64", 1))
    program.give(*ragged_rows(program))
    x, starts = floats(4000), np.random.default_rng(0).integers(0, 2000, 70)
    counts = np.maximum(np.diff(starts), 0)
    expected = [
        in_order(0.0, x[a : a + n] * x[1 : n + 1]) for a, n in zip(starts, counts, strict=False)
    ]
    assert_same(program.compile(target, schedule)(x, starts), (np.array(expected), x[counts + 1]))


def test_a_counted_loop_can_be_stopped():
    program = Program(("i64", 1))
    body = f"""{COUNTING}
        %r = scf.for %t = %zero to %e0 step %one iter_args(%s = %one) -> i64 : i64 {{
          %square = arith.muli %s, %s : i64
          %next = arith.addi %square, %t : i64
          scf.yield %next : i64
        }}
        kernel.yield %r : i64"""
    program.give(program.map(["n0_0"], [program.read(0)], ["i64"], body))
    function = program.compile("cpu")
    assert_same(function(np.array([3, 0])), (np.array([6, 1]),))
    with pytest.raises(TimeoutError):
        function(np.array([1 << 60, 0]), timeout=0.05)


def first_negative(program):
    """A copy of argument 0 that reports its negative elements, and a step that gives the first."""
    program.add('%record = array.alloc "72" zeroed')
    body = """%zero = arith.constant 0 : i64
        %bad = arith.cmpi slt, %e0, %zero : i64
        scf.if %bad {
          %rank = kernel.value "n0_0 - 1 - i0" : i64
          kernel.report %record rank %rank (%e0)
        }
        kernel.yield %e0 : i64"""
    return program.map(["n0_0"], [program.read(0)], ["i64"], body)


def give_record(program):
    program.give(program.define(["i64"], ["9"], 'array.read %record["8*i0"] : <i64 ["9"]>'))


def reported(record):
    """The rank and the value, from words of 64 bits or, if they fill the record, of 32."""
    bits, piece, count = (32, 4, 16) if record[-1] else (64, 22, 3)
    words = record[1:].view(f"u{bits // 8}")[:count]
    value = sum((int(word) & (1 << piece) - 1) << piece * k for k, word in enumerate(words))
    return (1 << bits - piece) - 1 - int(record[0]), np.uint64(value).astype(np.int64)


@pytest.mark.parametrize("use", ["before", "after", "part", "never"])
def test_a_record_has_the_report_of_least_rank(target, use):
    program = Program(("i64", 1))
    copy = first_negative(program)
    if use in ("before", "part"):
        program.give(copy if use == "before" else program.view(copy, ["i0"], ["4"]))
    give_record(program)
    if use == "after":
        program.give(copy)
    function = program.compile(target)
    for size in (7, 300_001):
        x = np.arange(size)
        assert not function(x)[0 if use == "after" else -1].any()
        x[[1, size - 4, size - 3]] = -5, -(1 << 50), -(1 << 60) - 9
        assert reported(function(x)[0 if use == "after" else -1]) == (2, x[-3])


# Composes maps y -> a*y + b, and keeps the last marked float.
COMPOSE = """%f = arith.select %q3, %q0, %p0 : f64
    %a = arith.muli %p1, %q1 : i64
    %scaled = arith.muli %p2, %q1 : i64
    %b = arith.addi %scaled, %q2 : i64
    %marked = arith.ori %p3, %q3 : i1
    kernel.yield %f, %a, %b, %marked : f64, i64, i64, i1"""
SCANS = [
    *("", "split", "split,nolookback", "row,width=2,split"),
    *on_cpu("row,split,lookback"),
    *on_gpus("row,threads=64", "row,columns=4,split"),
    pytest.param("row,split,lookback", marks=pytest.mark.targets("cuda")),
]


@pytest.mark.parametrize("schedule", SCANS)
@pytest.mark.parametrize("axis", [0, 1])
def test_a_scan_never_commutes_its_tuples(target, schedule, axis):
    program = Program(("f64", 2), ("i64", 2), ("i64", 2), ("i1", 2))
    inputs = [program.read(k, ["i0", "i1"], ["n0_0", "n0_1"]) for k in range(4)]
    program.give(*program.scan(inputs, axis, [*ZERO, "1", "0", "false"], COMPOSE))

    shape = (2500, 5)
    marks = random_array(shape) > 3.9
    f, a, b = (
        floats(*shape) * marks + 0.0,
        random_array(shape, int) | 1,
        random_array(shape, int, 1),
    )
    expected = [f.copy(), np.cumprod(a, 0), b.copy(), np.logical_or.accumulate(marks)]
    for t in range(1, len(a)):
        expected[0][t] = np.where(marks[t], f[t], expected[0][t - 1])
        expected[2][t] += expected[2][t - 1] * a[t]
    turned = [np.moveaxis(x, 0, axis).copy() for x in (f, a, b, marks, *expected)]
    assert_same(program.compile(target, schedule)(*turned[:4]), tuple(turned[4:]))


@pytest.mark.parametrize("schedule", ["", "split"])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_reduction_takes_a_tuple_of_mixed_types(target, schedule, axis):
    program = Program(("f64", 2), ("i64", 2), ("i64", 2), ("i1", 2))
    inputs = [program.read(k, ["i0", "i1"], ["n0_0", "n0_1"]) for k in range(4)]
    body = """%f = arith.addf %p0, %q0 : f64
        %a = arith.minsi %p1, %q1 : i64
        %b = arith.xori %p2, %q2 : i64
        %odd = arith.xori %p3, %q3 : i1
        kernel.yield %f, %a, %b, %odd : f64, i64, i64, i1"""
    program.give(*program.reduce(inputs, [axis], [*ZERO, str(2**63 - 1), "0", "false"], body))
    a, marks = random_array((301, 203), int), random_array((301, 203), bool)
    f, xor = np.float64(a % 100), np.bitwise_xor.reduce
    expected = f.sum(axis), a.min(axis), xor(a, axis), xor(marks, axis)
    assert_same(program.compile(target, schedule)(f, a, a, marks), expected)


SPARSE_PRODUCT = """
def f(starts, columns, x):
    y = zeros(len(starts) - 1)
    for row in range(len(y)):
        for at in range(starts[row], starts[row + 1]):
            y[row] += x[columns[at]]
    return y
"""


@pytest.mark.parametrize("schedule", ["parallel", "parallel,width=8"])
def test_rows_from_the_data_raise_their_first_error(schedule):
    rng, options = np.random.default_rng(0), {"schedule": schedule}
    starts = np.append(0, np.cumsum(rng.integers(0, 30, 200)))
    columns, x = rng.integers(-50, 50, starts[-1]), floats(50)
    check("cpu", SPARSE_PRODUCT, starts, columns, x, options=options)
    for indices, bad in [(columns[:1500], 1500), (columns, -51)]:
        columns[[1700, 1701, 2000]] = -51, 60, 70
        match = f"index {bad} is out"
        check_error("cpu", SPARSE_PRODUCT, starts, indices, x, match=match, options=options)
