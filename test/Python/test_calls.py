"""How Python's arguments reach a compiled function, and what comes back."""

import array
import enum
import gc
import pickle
import sys
import weakref

import ml_dtypes
import numpy as np
import pytest

import arrjit
from harness import assert_same, random_array

MODULE = arrjit.compile(
    """
def same(x):
    return x
def affine(x, scale=2, shift=0):
    return x * scale + shift
def both(x):
    return x + 1, x * 2
def clear(x):
    x[...] = 0
def count(x):
    return x.size, x.size / 2, x.ndim == 1, x.size * 1j
def fill(out, target):
    out[...] = target
def total(x, axis):
    return x.sum(axis=axis)
def convert_to(x, dtype):
    return x.astype(dtype)
"""
)
X = np.arange(6.0)

PACKED = np.dtype([("a", "u1"), (("title", "b"), ">f8"), ("c", "<i2", (2, 3))])
RECORDS = [
    PACKED,
    np.dtype([("a", "u1"), ("inner", PACKED, 2), ("z", "c8")], align=True),
    np.dtype({"names": ["q", "é'"], "formats": ["f4", "i1"], "offsets": [8, 1], "itemsize": 16}),
    np.dtype([("h", ml_dtypes.bfloat16)]),
    arrjit.float3,
    arrjit.uchar16,
]


def test_keywords_and_defaults():
    assert_same(MODULE.affine(X), X * 2)
    assert_same(MODULE.affine(X, shift=1), X * 2 + 1)
    assert_same(MODULE.affine(**{"".join(["sc", "ale"]): 3, "x": X}), X * 3)


@pytest.mark.parametrize(
    ("args", "kwargs", "cause"),
    [
        ((), {}, "'x'"),
        ((X, 1, 2, 3), {}, "takes 3 positional"),
        ((X,), {"x": X}, "multiple values for argument 'x'"),
        ((X,), {"scael": 2}, "unexpected keyword argument 'scael'"),
        ((object(),), {}, "an object of type object cannot be compiled"),
        ((X,), {"target": 3}, "a target is a name"),
        ((X,), {"stream": "fast"}, "not a stream"),
        ((X,), {"should_stop": True}, "should_stop"),
        ((np.ma.masked_less(X, 2),), {}, "mask would be lost"),
        ((X.view(np.matrix),), {}, "matrix"),
    ],
)
def test_bad_calls(args, kwargs, cause):
    with pytest.raises(TypeError, match=cause) as caught:
        MODULE.affine(*args, **kwargs)
    assert isinstance(caught.value, arrjit.Error)


@pytest.mark.parametrize("option", ["block", "grid", "memory_limit", "timeout"])
@pytest.mark.parametrize("value", [0, -1, "1"])
def test_options_must_be_positive(option, value):
    with pytest.raises(ValueError, match=option):
        MODULE.same(X, **{option: value})


def test_a_parameter_wins_over_an_option_of_its_name():
    out = np.zeros(3)
    assert MODULE.fill(out=out, target=5) is None
    assert_same(out, np.full(3, 5.0))


def test_out_is_returned():
    first, second = np.empty(6), np.empty(6)
    assert MODULE.affine(X, out=first) is first
    made, given = MODULE.both(X, out=(None, second))
    assert given is second
    assert_same((made, given), (X + 1, X * 2))


def test_many_arguments():
    names = [f"x{k}" for k in range(40)]
    assert_same(arrjit.expression("+".join(names))(*[X] * 40), X * 40)


@pytest.mark.parametrize(
    "dtype", [*"?bBhHiIlLqQefdFD", ml_dtypes.bfloat16, ">i4", ">c16", *RECORDS], ids=str
)
def test_dtypes_round_trip(dtype):
    x = random_array(5, dtype)
    assert_same(arrjit.to_device(x, "cpu").to_numpy(), x)
    assert_same(arrjit.evaluate("x.copy()"), x)


@pytest.mark.parametrize(
    ("dtype", "name"),
    [
        ("U3", "U3"),
        (object, "object"),
        ("M8[s]", r"datetime64\[s\]"),
        (np.longdouble, "longdouble"),
        (ml_dtypes.float8_e5m2, "float8_e5m2"),
        ([("a", "f4"), ("s", "S2")], "S2"),
    ],
)
def test_unsupported_dtypes_are_named(dtype, name):
    with pytest.raises(TypeError, match=name):
        MODULE.same(np.zeros(2, dtype))


def test_fields_renamed_in_place():
    x = np.array([(1, 2)], [("a", "i4"), ("b", "i4")])
    assert arrjit.evaluate("x.a") == 1
    arrjit.evaluate("x.copy()").dtype.names = "p", "q"
    assert arrjit.evaluate("x.copy()").dtype.names == ("a", "b")
    x.dtype.names = "b", "a"
    assert arrjit.evaluate("x.a") == 2


def test_vector_dtypes_are_pyopencl_s():
    cltypes = pytest.importorskip("pyopencl.cltypes")
    names = [name for name, value in vars(arrjit).items() if isinstance(value, np.dtype)]
    assert len(names) == 55
    for name in names:
        if not name.startswith("half"):  # pyopencl has none.
            assert getattr(arrjit, name) == getattr(cltypes, name.removeprefix("cl_")), name


def test_python_scalars_are_weak_and_numpy_s_are_not():
    class Three(enum.IntEnum):
        VALUE = 3

    x = np.arange(4, dtype=np.int8)
    for scale in (True, 3, 1.5, 2j, np.int32(3), np.float32(1.5), np.float64(1.5), np.array(3)):
        assert_same(MODULE.affine(x, scale), x * scale + 0)
    assert_same(MODULE.affine(x, Three.VALUE), x * 3)
    assert_same(MODULE.affine(np.ones(2, np.uint64), 2**63 + 1), np.full(2, 2**63 + 1, np.uint64))
    with pytest.raises(OverflowError, match="300"):
        MODULE.affine(x, 300)


def test_scalar_results():
    assert type(MODULE.affine(np.array(2, np.float32))) is np.float32
    assert type(MODULE.total(X, None)) is np.float64
    counts = MODULE.count(X)
    assert counts == (6, 3.0, True, 6j)
    assert list(map(type, counts)) == [int, float, bool, complex]
    record = random_array(1, PACKED)[0]
    result = MODULE.same(record)
    assert type(result) is np.void
    assert result == record


def test_compile_time_arguments():
    x = np.arange(24).reshape(2, 3, 4)
    assert_same(MODULE.total(x, (0, np.int64(-1))), x.sum(axis=(0, -1)))
    for dtype in (np.float32, np.dtype("i2"), float, "uint8"):
        assert_same(MODULE.convert_to(x, dtype), x.astype(dtype))


def test_array_likes(tmp_path):
    pandas = pytest.importorskip("pandas")
    mapped = np.memmap(tmp_path / "x", np.float64, "w+", shape=6)
    mapped[:] = X
    for value in (pandas.Series(X, index=X[::-1]), mapped, array.array("d", X)):
        result = MODULE.affine(value)
        assert type(result) is np.ndarray
        assert_same(result, X * 2)
    assert MODULE.affine(X, out=mapped) is mapped
    assert_same(mapped, X * 2)


@pytest.mark.parametrize("value", [b"12", np.broadcast_to(np.ones(2), 2)], ids=type)
def test_no_store_is_lost_or_made_into_read_only_memory(value):
    with pytest.raises(ValueError, match="read-only"):
        MODULE.clear(value)


def test_results_outlive_their_module_and_return_to_the_pool():
    cpu = arrjit.device("cpu")
    cpu.empty_pool()
    result = arrjit.expression("x + 1")(np.zeros(1 << 22))
    gc.collect()
    assert result.flags.writeable
    view, address = result[::2], result.ctypes.data
    del result
    assert cpu.pool_bytes == 0
    assert (view == 1).all()
    del view
    assert cpu.pool_bytes >= 8 << 22
    assert arrjit.expression("x + 2")(np.zeros(1 << 22)).ctypes.data == address


def test_calls_leak_no_references():
    x, out, scale = X.copy(), X.copy(), np.float32(2)

    def counts():
        for _ in range(50):
            MODULE.affine(x, scale, shift=[1], out=out)
            MODULE.both(x)
            with pytest.raises(TypeError):
                MODULE.affine(x, scale, nonsense=out)
        gc.collect()
        return [sys.getrefcount(item) for item in (x, out, scale, x.dtype, scale.dtype)]

    assert counts() == counts()


def test_a_function_in_a_cycle_is_collected():
    def make():
        holder = {"gain": 2}
        holder["function"] = arrjit.jit(lambda x: x * holder["gain"])
        holder["function"](X)
        return weakref.ref(holder["function"])

    function = make()
    gc.collect()
    assert function() is None


def test_module_lists_its_functions():
    assert list(MODULE)[:2] == ["same", "affine"]
    assert MODULE["affine"] is MODULE.affine
    assert MODULE.affine.parameters == ("x", "scale", "shift")
    with pytest.raises(AttributeError, match="no function 'afine'.*affine"):
        MODULE.afine(X)


def test_infer():
    assert MODULE.both.infer(np.ones((2, 3), np.int8)) == (((2, 3), np.int8), ((2, 3), np.int8))
    assert MODULE.count.infer(X) == (int, float, bool, complex)
    assert arrjit.expression("x[x > 0]").infer(X).shape == (None,)


def test_explain_and_emit_do_not_run():
    x = X.copy()
    assert MODULE.clear.explain(x).kernels == 1
    assert MODULE.affine.explain(x).bytes_moved == 2 * x.nbytes
    assert "array." in MODULE.clear.emit("array", x)
    assert ".entry" in MODULE.clear.emit("ptx", x, target="cuda")
    assert MODULE.clear.emit("spirv", x)[:4] == b"\x03\x02\x23\x07"
    assert_same(x, X)


def test_options():
    pixels = {"x": np.arange(4, dtype=np.uint8)}
    assert arrjit.evaluate("x * 1.5", pixels, default_float=np.float32).dtype == np.float32
    assert arrjit.evaluate("x * 1.5", pixels, default_float="float64").dtype == np.float64
    exact, fast = (arrjit.expression("x*x + x", fastmath=f).emit("llvm", X) for f in (False, True))
    assert exact != fast
    for options, kind, cause in [
        ({"default_float": np.float16}, ValueError, "float32 or float64"),
        ({"fast_math": True}, TypeError, "fast_math"),
        ({"link": 3}, TypeError, "link takes"),
        ({"schedule": "nonsense"}, ValueError, "nonsense"),
        ({"target": "tpu"}, ValueError, "tpu"),
    ]:
        with pytest.raises(kind, match=cause):
            arrjit.expression("x + 1", **options)(X)


def test_errors_pickle():
    with pytest.raises(SyntaxError) as caught:
        arrjit.compile("def f(x):\n    return x +", file_name="model.arr")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (caught.type, str(caught.value))
    assert (copy.filename, copy.lineno) == ("model.arr", 2)


def test_devices():
    assert arrjit.devices()[0].target == "cpu"
    listed = arrjit.devices(unavailable=True)
    assert {info.driver for info in listed} == {"cpu", "cuda", "opencl"}
    assert all(info.available or info.reason for info in listed)
    for info in arrjit.devices():
        assert arrjit.device(info).name == info.name
