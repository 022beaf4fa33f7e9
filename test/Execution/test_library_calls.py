"""The plan's step that calls a routine of the runtime, and the sort that is one."""

import json
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import arrjit
from command_line import PROGRAM, ROOT, succeeds
from harness import FLOATS, INTEGERS, assert_same, check, compiled, is_float, random_array
from systems import System, output

BOTH = "def f(a): return sort(a), argsort(a)"
# Rows for a lane each, for one thread each, and for all threads.
SHAPES = [(0, 5), (3, 1), (700, 12), (9, 97), (1, 1000), (4, 40_001), (1, 270_001)]


def awkward(shape, dtype):
    """With ties, and with floats that are equal but differ in their bits."""
    a = random_array(shape, dtype)
    a.flat[::3] = a.flat[:1] if a.size else 0
    if is_float(a.dtype):
        for start, value in enumerate([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf]):
            a.flat[start::11] = value
    return a


def assert_stable(function, a):
    order = np.argsort(a.astype(np.float64) if is_float(a.dtype) else a, stable=True)
    values, indices = function(a)
    assert_same(indices, order, what=str(a.shape))
    assert values.tobytes() == np.take_along_axis(a, order, -1).tobytes(), a.shape


@pytest.mark.parametrize("dtype", [*INTEGERS, *FLOATS, bool, np.float16, ml_dtypes.bfloat16])
def test_the_routine_sorts_stably(dtype):
    function = compiled("cpu", BOTH, schedule="library")
    for shape in SHAPES:
        assert_stable(function, awkward(shape, dtype))


def patterns(n):
    """Keys that lead a quicksort astray, or that agree in all but a few bits."""
    rng, ramp = np.random.default_rng(0), np.arange(n)
    few = rng.integers(0, 3, n)
    clustered = rng.integers(0, 1000, n) + (few << 61)
    nearly_equal = np.where(ramp % 50_000 == 7, ramp, np.iinfo(np.int64).min)
    runs = rng.integers(0, 9, n) + (rng.integers(0, n // 5, n) << 44)
    spread = rng.integers(0, 1 << 16, n) << 9
    return [ramp, -ramp, ramp % 256, 0 * ramp, few, clustered, nearly_equal, runs, spread]


def test_patterns_of_keys():
    function = compiled("cpu", BOTH)
    for a in patterns(100_000):
        assert_stable(function, a)
        assert_stable(function, a.reshape(-1, 2000))


SELECT = "def f(a, k): return partition(a, k), argpartition(a, k)"


def assert_selects(function, a, ranks):
    values, order = function(a, np.array(ranks))
    expected = np.sort(a, stable=True)
    assert_same(np.sort(order), np.broadcast_to(np.arange(a.shape[-1]), a.shape))
    for actual in (values, np.take_along_axis(a, order, -1)):
        assert actual[..., ranks].tobytes() == expected[..., ranks].tobytes(), (a.shape, ranks)
        cuts = sorted(rank % a.shape[-1] for rank in ranks)
        pieces = [np.sort(piece, stable=True) for piece in np.split(actual, cuts, -1)]
        assert np.array_equal(np.concatenate(pieces, -1), expected, equal_nan=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint64, np.float16])
def test_selection(dtype):
    function = compiled("cpu", SELECT)
    for shape in [(3, 9), (20, 300), (3, 5000), (1, 140_001)]:
        n = shape[-1]
        for ranks in ([0], [n // 2], [n // 3, -1, n // 3 + 1, 2]):
            assert_selects(function, awkward(shape, dtype), ranks)


def test_selection_among_patterns():
    function = compiled("cpu", SELECT)
    for a in patterns(100_000):
        assert_selects(function, a, [5, 60_000])
        assert_selects(function, a[:3000], list(range(0, 3000, 150)))


def test_a_selection_does_not_sort_and_does_not_depend_on_the_threads():
    function, a = compiled("cpu", SELECT), random_array((2, 150_000))
    before, results = arrjit.get_num_threads(), []
    try:
        for threads in (1, 3):
            arrjit.set_num_threads(threads)
            results.append(function(a, 50_000))
    finally:
        arrjit.set_num_threads(before)
    assert_same(*results)
    assert (np.diff(results[0][0]) < 0).mean() > 0.3


@pytest.mark.parametrize("schedule", ["library", "nolibrary"])
def test_either_way_on_any_target(target, schedule):
    function, a = compiled(target, BOTH, schedule=schedule), awkward((6, 300), np.float32)
    assert_stable(function, a)
    text = function.explain(a)
    assert ("library: sort of float32, int64" in text) == (schedule == "library")
    assert ("on the host" in text) == (schedule == "library" and target != "cpu")


def test_only_a_cpu_calls_it_unasked(target):
    text = compiled(target, "def f(a):\n  return sort(a * 2)").explain(np.ones(99, np.float32))
    if target == "cpu":
        assert (text.kernels, text.temporaries) == (1, 0)
        assert text.endswith(":2: return sort(a * 2)\n")
    assert ("library: sort of float32\n" in text) == (target == "cpu")


@pytest.mark.parametrize("schedule", ["library", "nolibrary"])
def test_among_loops_and_stores(schedule):
    text = """
        def f(a, n):
            b = sort(a)
            first = b[:3] + 0
            b[::2] = -b[::2]
            for k in range(n):
                b = sort(b * b - a)
                a[k] = b[k] / 4
                for j in range(n):
                    b[j] = b[j + 1] / 8
            return first, b, sort(b)
    """
    check("cpu", text, random_array(50) / 8, 5, options={"schedule": schedule})


def test_it_heeds_the_limits_of_a_call(request):
    function, a = compiled("cpu", "def f(a): return argsort(a)"), random_array(1 << 23, np.float64)
    function(a[:9])
    with pytest.raises(MemoryError):
        function(a, memory_limit=5 * a.nbytes // 2)
    arrjit.set_num_threads(1)  # Many cores would finish before the fourth question.
    request.addfinalizer(lambda: arrjit.set_num_threads(0))
    # The copy before the sort is too short to be asked about, so the routine must be.
    asked = []
    with pytest.raises(arrjit.CancelledError):
        function(a, should_stop=lambda: asked.append(0) or len(asked) > 3)


def test_a_manifest_has_the_decomposition():
    function, a = compiled("cpu", BOTH), np.ones(9)
    for kind, calls in [("plan", 2), ("manifest", 0)]:
        plan = json.loads(function.emit(kind, a))
        assert plan["version"] == 1
        assert [step["step"] for step in plan["steps"]].count("library_call") == calls


SAMPLE = """
def f(values: int32[:], indices: int64[:], n: int, gain: float32):
    return sort(values), gain * values[indices[0]].astype(float32), n
"""


def test_a_stored_plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = PROGRAM.parent.parent / "lib"
    flags = (f"-I{ROOT / 'include'}", f"-L{folder}", f"-Wl,-rpath,{folder}", "-larrjit")
    program = System(flags=flags).link(ROOT / "test/Formats/Inputs/plan.c")
    succeeds("compile", "-e", SAMPLE, "--emit=plan", "-o", "k.plan")

    def run(**changes):
        plan = json.loads(Path("k.plan").read_text())
        next(step for step in plan["steps"] if step["step"] == "library_call").update(changes)
        text = json.dumps(plan)
        return subprocess.run(program, input=text, capture_output=True, text=True).stdout

    assert run() == "-7 0 1 4 2 3\n"
    assert "'shuffle' is not a known kind" in run(routine="shuffle")
    assert "does not take" in run(dtypes=["<c8"])
    assert "does not take" in run(sizes=[])
    assert "not there" in run(buffers=[99])


CALLER = """
#include "k.h"
#include <stdio.h>

int main(void) {
  int32_t values[] = {3, -1, 2};
  arrjit_int32_1d given = {values, {3}}, result;
  if (f(&given, &result, NULL, NULL))
    return 1;
  printf("%d %d %d\\n", result.data[0], result.data[1], result.data[2]);
  return 0;
}
"""


@pytest.mark.parametrize(("call", "printed"), [("sort", "-1 2 3\n"), ("abs", "3 1 2\n")])
def test_an_object_links_only_the_routines_that_it_calls(tmp_path, monkeypatch, call, printed):
    monkeypatch.chdir(tmp_path)
    Path("k.arr").write_text(f"def f(a: int32[:]): return {call}(a)")
    Path("main.c").write_text(CALLER)
    system = System()
    output("cc", "-I.", "main.c", system.emit("k.arr"), *system.flags, "-o", "main")
    assert output("./main") == printed
    assert ("arrjit_routine_sort" in output("nm", "main")) == (call == "sort")
