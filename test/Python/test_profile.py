"""Function.profile."""

import time

import numpy as np
import pytest

import arrjit
from harness import assert_same, compiled

X = np.random.default_rng(0).random(100_000)


def named(profile, start):
    return [step for step in profile.steps if step.name.startswith(start)]


def test_kernels_have_their_lines_bytes_and_times(target):
    text = """
        def f(x):
            total = x.sum()
            return x / total
    """
    function = compiled(target, text)
    assert function.profile(X).is_first_run
    start = time.perf_counter()
    profile = function.profile(X)
    assert 0 < profile.seconds < time.perf_counter() - start
    assert not profile.is_first_run and function.compilations == 1
    assert_same(profile.result, function(X))

    explanation, kernels = function.explain(X), named(profile, "kernel")
    assert len(kernels) == explanation.kernels
    assert all(step.name in explanation and step.name in str(profile) for step in kernels)
    assert sum(step.bytes_moved for step in kernels) == explanation.bytes_moved
    assert ("<program>", 2, "total = x.sum()") in kernels[0].lines
    assert ("<program>", 3, "return x / total") in kernels[-1].lines
    assert all(step.seconds > 0 and step.runs == 1 for step in profile.steps)
    assert sum(step.seconds for step in profile.steps) == pytest.approx(profile.seconds)
    assert f" {kernels[0].gb_per_second:.2f} " in str(profile)
    copies = [step.bytes_moved for step in named(profile, "copying")]
    assert copies == ([] if target == "cpu" else [X.nbytes] * 2)


def test_a_loop_s_steps_are_added_up(target):
    text = """
        def f(a, n):
            for k in range(n):
                a = linalg.qr(a, "r") + 1
            return a
    """
    profile = compiled(target, text).profile(X[:400].reshape(20, 20), 30)
    routines = named(profile, "library: qr")
    assert sum(step.runs for step in routines) == 30
    assert all(step.lines[0].number == 3 and step.bytes_moved >= 3200 for step in routines)
    assert max(step.runs for step in named(profile, "kernel")) >= 29


def test_the_slow_line_has_the_time():
    text = """
        def f(x, y):
            x += 1
            return sort(y)
    """
    profile = compiled("cpu", text).profile(np.ones(4), np.tile(X, 20))
    (routine,) = named(profile, "library: sort")
    assert routine.lines[0].text == "return sort(y)"
    assert routine.runs == 1 and routine.bytes_moved == 20 * X.nbytes


@pytest.mark.targets("cuda", "opencl")
def test_a_host_call_is_a_step(target):
    profile = arrjit.extern("double j0(double)", link="libm.so.6").profile(X, target=target)
    assert [step.runs for step in named(profile, "on the host")] == [1]


def test_stores_are_made_once(target):
    @arrjit.jit(target=target)
    def bump(x, steps):
        x += steps[1]

    x = np.zeros(9)
    profile = bump.profile(x, [1, 2])
    assert profile.result is None and x.tolist() == [2] * 9
    (line,) = named(profile, "kernel")[0].lines
    assert (line.file, line.number) == (__file__, bump.__wrapped__.__code__.co_firstlineno + 2)


def test_a_branch_that_is_not_taken_has_no_step():
    function = compiled("cpu", "def f(x):\n    if x[0] > 5:\n        x = sort(x)\n    return x + 1")
    assert "library" in function.explain(X) and not named(function.profile(X), "library")


def test_html_keeps_the_program_s_text_as_text():
    function = arrjit.compile("def f(x): return x<1  # </td><b>&", file_name="<i>").f
    page = function.profile(X)._repr_html_()
    assert "&lt;i&gt;:1: <code>def f(x): return x&lt;1  # &lt;/td&gt;&lt;b&gt;&amp;</code>" in page
    assert "first run" in page and "first run" not in function.profile(X)._repr_html_()


def test_errors():
    with pytest.raises(IndexError):
        compiled("cpu", "x[int(x[0]) + len(x)]").profile(x=X)
    with pytest.raises(TypeError, match="Dask"):
        compiled("cpu", "x + 1").profile(x=pytest.importorskip("dask.array").from_array(X))
