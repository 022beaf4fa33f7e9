"""Pickling, and Dask arrays."""

import pickle

import numpy as np
import pytest

import arrjit
from harness import assert_same, random_array, run_python

TABLE = np.array([1, 10, 100], np.float32)


@arrjit.elementwise
def look_up(x, gain=1.0):
    return TABLE[int(abs(x)) % 3] * gain, x > 0


@arrjit.jit
def laplacian(u):
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]


U = random_array((60, 50))


def test_functions_pickle_as_text():
    j0 = arrjit.extern("double j0(double)", link="libm.so.6")
    module = arrjit.compile("def half(x): return x / 2", default_float=np.float32)
    things = pickle.dumps((look_up, j0, module, arrjit.expression("-x")))
    run = run_python(
        "import pickle, numpy as np\n"
        f"look_up, j0, module, negate = pickle.loads({things!r})\n"
        "x = np.arange(3)\n"
        "print(look_up(x)[0], j0(0 * x), module.half(x).dtype, negate(x))"
    )
    assert run.stdout == "[  1.  10. 100.] [1. 1. 1.] float32 [ 0 -1 -2]\n", run.stderr


def test_an_address_does_not_pickle():
    with pytest.raises(TypeError, match="'f' by address"):
        pickle.dumps(arrjit.extern("int f(int)", link=1234))


def test_elementwise_functions_map_lazily():
    da = pytest.importorskip("dask.array")
    gains = random_array(50, seed=1)
    for gain, lazy_gain in [(0.5, 0.5), (gains, gains), (gains, da.from_array(gains, 7))]:
        results = look_up(da.from_array(U, (25, 20)), gain=lazy_gain)
        assert [(type(r), r.dtype) for r in results] == [(da.Array, np.float32), (da.Array, bool)]
        assert_same(da.compute(*results), look_up(U, gain))


def test_a_row_routine_or_an_ordered_function_does_not_map():
    da = pytest.importorskip("dask.array")
    for function in (
        arrjit.extern("void sincosf(float x, float s[1], float c[1])", "libm.so.6"),
        arrjit.extern("double j0(double)", "libm.so.6", thread_safe=False),
    ):
        with pytest.raises(TypeError, match="plainly element-wise"):
            function(da.from_array(U, (25, 20)))


def test_an_elementwise_function_that_calls_an_ordered_one_does_not_map():
    da = pytest.importorskip("dask.array")
    j0 = arrjit.extern("double j0(double)", "libm.so.6", thread_safe=False)
    with pytest.raises(TypeError, match="thread_safe=False"):
        arrjit.elementwise(lambda x: j0(x) + 1)(da.from_array(U, (25, 20)))


def test_plainly_elementwise_array_code_maps_too():
    da = pytest.importorskip("dask.array")
    module = arrjit.compile("def total(x): return x.sum()\ndef f(x, k): return where(x > k, x, k)")
    j0 = arrjit.extern("double j0(double)", link="libm.so.6")
    for function in (
        arrjit.jit(lambda x, k: np.floor(abs(x)).astype(np.int8) * k + j0(x) * np.pi),
        lambda x, k: arrjit.evaluate("k * sqrt(x * x)"),
        module.f,
    ):
        result = function(da.from_array(U, (25, 20)), 2)
        assert result.chunksize == (25, 20)
        assert_same(result.compute(), function(U, 2))


@pytest.mark.parametrize(
    "text",
    [
        "x - x.mean()",
        "x / x.size",
        "x / len(x)",
        "x[::-1]",
        "x.T",
        "x @ x",
        "x / np.linalg.norm(x)",
        "cumsum(x, 0)",
        "maximum.accumulate(x)",
        "def f(v): return flip(v)\nf(x)",
        "x + 1, 2",
    ],
)
def test_other_code_is_refused(text):
    da = pytest.importorskip("dask.array")
    with pytest.raises(TypeError, match="map_overlap"):
        arrjit.evaluate(text, {"x": da.ones((4, 4), chunks=2)})


def test_stencil_on_a_cluster():
    distributed, da = pytest.importorskip("distributed"), pytest.importorskip("dask.array")
    stencil = da.map_overlap(
        laplacian,
        da.from_array(U, (20, 25)),
        depth=1,
        boundary="periodic",
        trim=False,
        chunks=(20, 25),
        meta=U[:0, :0],
    )
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, processes=True, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert len(client.nthreads()) == 2
        result = client.compute(stencil).result(timeout=120)
    assert_same(result, laplacian.__wrapped__(np.pad(U, 1, "wrap")))


def test_a_result_keeps_the_globals_of_its_call():
    da = pytest.importorskip("dask.array")
    gain, table, offsets = 0, np.zeros(2), np.zeros(50)

    @arrjit.elementwise
    def function(x, offset):
        return x * gain + table[1] + offset

    results, expected = [], []
    for gain in (1, 2, 3):
        table[1], offsets[:] = 10 * gain, 100 * gain
        results.append(function(da.from_array(U, (25, 20)), offsets))
        expected.append(function(U, offsets))
    assert_same(da.compute(*results), tuple(expected))


def test_masks_are_refused():
    da = pytest.importorskip("dask.array")
    x = da.from_array(U, (25, 20))
    with pytest.raises(TypeError, match="mask would be lost"):
        look_up(da.ma.masked_less(x, 0))
    undeclared = x.map_blocks(np.ma.masked_less, 0, meta=U[:0, :0])
    with pytest.raises(TypeError, match="mask would be lost"):
        look_up(undeclared)[0].compute()
