"""Branches on data that cannot be compiled whole, and so are taken one side at a time."""

import zlib

import numpy as np
import pytest

import arrjit
from like_python import check_like_python, jit_afresh

LOW, HIGH = np.linspace(0, 1, 9), np.linspace(1, 9, 9)


def test_a_side_that_cannot_be_compiled_fails_only_when_taken(target):
    def scaled(x):
        for _ in range(len(x)):
            if x.max() > 5:
                x = x * np.einsum("nonsense", x)
            x = x / 2
        return x

    compiled = check_like_python(scaled, LOW, target=target)
    assert "raises an error if this is true" in str(compiled.explain(LOW))
    with pytest.raises(arrjit.Error, match="einsum") as raised:
        compiled(HIGH)
    assert raised.value.line == scaled.__code__.co_firstlineno + 3
    assert compiled.compilations == 1


def ranks_differ(x):
    found = np.column_stack((x, x))[x > 5]
    if not found.size:
        found = np.array([])
    return found


def list_or_array(x):
    steps = [0.0] if x.sum() < 5 else np.arange(3.0)
    return steps[-1] + len(steps)


def label(x):
    return "high" if x.mean() > 1 else "low"


def early_number(x):
    if x.max() < 2:
        return 0
    return x * 2, x.sum()


def falls_off_the_end(x):  # noqa: RET503
    for value in x:
        if value > 5:
            return x * value


def one_element(x):
    chosen = x[x == x.max()]
    return 1.0 if chosen > 5 else 2.0


@pytest.mark.parametrize(
    "function", [ranks_differ, list_or_array, label, early_number, falls_off_the_end, one_element]
)
def test_the_data_may_decide_a_type(function, target):
    for x in (LOW, HIGH):
        check_like_python(function, x, target=target)


def test_each_outcome_is_compiled_once():
    compiled = jit_afresh(label)
    assert [compiled(x) for x in (LOW, HIGH) * 3] == ["low", "high"] * 3
    assert compiled.compilations == 2


def test_a_wrong_prediction_is_not_typed_as_the_only_one(target):
    def first_column(x):
        table = np.column_stack((x, x))
        if x.max() > 5:
            table = x
        return table[:, 0]

    compiled = check_like_python(first_column, LOW, target=target)
    with pytest.raises(IndexError):
        compiled(HIGH)


def test_a_store_is_never_made_twice(target):
    def count_and_label(x, calls):
        calls += 1
        name = "usual"
        if x.max() > 5:
            name = "large"
        return name

    compiled = check_like_python(count_and_label, LOW, np.zeros(1), target=target)
    calls = np.zeros(1)
    with pytest.raises(TypeError, match="on one path"):
        compiled(HIGH, calls)
    assert calls[0] <= 1


def test_an_error_on_every_path_comes_before_the_run():
    def checksum(x):
        x[0] = 7
        if x.max() > 5:
            x[1] = 8
        return zlib.crc32(x)

    x = np.zeros(3)
    with pytest.raises(TypeError, match="crc32"):
        arrjit.jit(checksum)(x)
    assert not x.any()


def test_python_numbers_come_back_as_such(target):
    check_like_python(lambda x: (float(x.sum()), x.argmax().item(), x), LOW, target=target)


def test_try_catches_a_missing_axis_or_attribute(target):
    def columns(x):
        try:
            x = x.values
        except AttributeError:
            x = x + 1
        try:
            return x[:, 0]
        except IndexError:
            return x

    check_like_python(columns, LOW, target=target)
    check_like_python(columns, LOW.reshape(3, 3), target=target)


def test_a_message_shows_data_without_a_branch(target):
    def complain(x):
        raise ValueError(f"the top is {x.max():.1f}")

    with pytest.raises(ValueError, match=r"the top is 9\.0"):
        arrjit.jit(complain, target=target)(HIGH)
