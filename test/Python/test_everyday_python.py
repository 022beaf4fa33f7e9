"""Generators, sets, sorting and the rest of what ordinary programs use around their arrays."""

import copy
import math
import random
import sys
from collections import Counter

import numpy as np
import pytest

import arrjit
from like_python import check_like_python

RNG = np.random.default_rng(0)
VALUES, LABELS = RNG.random(200).round(2), RNG.integers(0, 4, 200)
PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


def batches(x, size):
    for start in range(0, len(x), size):
        if x[start] > 0.2:
            yield x[start : start + size]


def noisy(x):
    for value in x:
        yield value + np.random.rand()


class Tally:
    def __init__(self, weights):
        self.weights, self.seen = weights, 0


@program
def generator_in_a_loop(x, y):
    tally, total, means, last = Tally(np.zeros(2)), 0, [], None
    for _ in range(y[0] + 20):
        tally.seen += 1
        for number, batch in enumerate(batches(x, 2), 1):
            if batch[1] > 0.9:
                continue
            last = batch.mean()
            total += last * number
            tally.weights += batch
            tally.seen += 1
        means.append(total)
    return tally, means, last


@program
def generator_as_an_argument(x, y):
    return [b.sum() for b in batches(x, 2)], sum(batches(x, 2)), np.array(list(batches(x, 2)))


@program
def generator_keeps_the_order_of_draws(x, y):
    total = 0.0
    for k, value in enumerate(noisy(x)):
        total = total / 2 + k * value * np.random.rand()
    return total


@program
def assignment_expressions(x, y):
    if (n := len(x)) > 3:
        x = x * n
    while (top := x.max()) > 1:
        x = x / 2
    return x, top, [double for v in x if (double := v * 2) > 1]


@program
def copies(x, y):
    tally = Tally(x)
    state = {"first": tally, "second": tally, "rates": [0.5]}
    deep, shallow = copy.deepcopy(state), copy.copy(tally)
    deep["first"].weights[0] = 9
    deep["rates"].append(1.0)
    shallow.seen += 1
    shallow.weights[1] = 8
    return state, deep, shallow


@program
def sorting(x, y):
    pairs = [(y[i], x[i], i) for i in range(len(x))]
    pairs.sort(key=lambda pair: pair[:2], reverse=True)
    few = [x[0], x[1], x[2]]
    few.sort()
    by_value = sorted(range(len(x)), key=lambda i: x[i])
    return pairs, few, by_value, sorted(x), sorted([v for v in x if v > 2])


@program
def extremes_by_key(x, y):
    scores = {"a": x[0], "b": x[1], "c": x[2]}
    return (
        max(range(len(y)), key=lambda i: y[i]),
        min(x, key=lambda v: abs(v - 0.5)),
        max(scores, key=scores.get),
        max((v for v in x if v > 2), default=x[0]),
    )


@program
def long_list_methods(x, y):
    items = y.tolist()
    found = items.index(3), items.count(2), items.pop(0), items.pop(-5)
    items.remove(1)
    items.insert(7, 99)
    items.reverse()
    other = items.copy()
    other.clear()
    return items, other, found, x.reshape(-1, 2).tolist()


@program
def short_list_methods(x, y):
    items, names = [3, 1, 2, 1], ["b", "a"]
    items.sort()
    items.remove(2)
    names.sort()
    return items, items.count(1), names, (0, 1, 2, 3).index(y[0])


@program
def sets_of_data(x, y):
    classes, seen = set(y), set()
    for value in x:
        seen.add(value)
    rest = set(range(10)) - {2, 3}
    return (
        [(y == c).sum() for c in classes],
        (len(seen), sorted(seen), max(seen), x[3] in seen, 7 in classes),
        (sorted(rest & {1, 2, 4}), isinstance(classes, set), {int(v) for v in y} == {0, 1, 2, 3}),
    )


@program
def sets_of_constants(x, y):
    names = {"b", "a"} | set("ac")
    names.discard("c")
    return sorted(names), "a" in names, names <= {"a"}


@program
def counting(x, y):
    counts = Counter(y)
    return counts.most_common(2), list(counts.items()), counts[9], Counter(x.tolist()).most_common()


@program
def first_items(x, y):
    above = next(i for i, v in enumerate(x) if v > 0.9)
    return above, next((v for v in x if v > 2), None), next(iter({"a": 1}))


@program
def flat_iteration(x, y):
    grid, total = x.reshape(20, 10), 0.0
    for value in np.nditer(grid):
        total += value
    walk = np.nditer(grid, flags=["multi_index"], op_flags=["readwrite"])
    while not walk.finished:
        walk[0] = grid[walk.multi_index] + walk.multi_index[1]
        walk.iternext()
    return total


@program
def shuffling(x, y):
    random.seed(4)
    order, other = list(range(len(x))), list(range(len(x)))
    random.shuffle(order)
    np.random.shuffle(other)
    return order, other, random.choice(x), random.sample(order, 5), random.random()


@program
def error_modes(x, y):
    old = np.seterr(all="ignore")
    during = np.geterr()
    np.seterr(**old)
    return old, during, sys.float_info.epsilon, math.dist(x[:2], x[2:4])


@pytest.mark.parametrize("function", PROGRAMS)
def test_program(function, target):
    check_like_python(function, VALUES, LABELS, target=target, rtol=1e-12)


def skipped_assignment(x):
    y = 0.0
    return x[0] > 0.5 and (y := x[1]) > 0 and y


def running_total(x):
    total = 0
    return [total := total + v for v in x]


def draws_out_of_order(x):
    total = 0.0
    for a, b in zip(noisy(x[:3]), x[:3], strict=True):
        total += a * b * np.random.rand()
    return total


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: list(set(x)), "hash table"),
        (lambda x: list({8, 1}), "hash table"),
        (lambda x: len(set(x * np.nan)), "NaN"),
        (lambda x: np.array(set(x)), "one object"),
        (lambda x: sorted(x * np.nan), "NaN"),
        (lambda x: [v + 0 for v in np.nditer(x.reshape(20, 10).T)], "C order"),
        (lambda x: np.seterr(all="raise"), "trapped"),
        (skipped_assignment, "':='"),
        (running_total, "':='"),
        (draws_out_of_order, "out of order"),
    ],
)
def test_what_would_differ_is_refused(function, message):
    with pytest.raises(arrjit.Error, match=message):
        arrjit.jit(function)(VALUES + 1)
