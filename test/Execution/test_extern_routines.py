"""C functions with output pointers, rows, blocks, contexts and effects."""

import ctypes
import ctypes.util

import numpy as np
import pytest

import arrjit
from c_code import ROUTINES, built, prototypes
from harness import LAYOUTS, assert_same, compiled, random_array

DECLARATIONS = prototypes(ROUTINES) + (
    'trace = extern("int trace(const uint8_t block[3][3 : stride], long stride, long *seen)")\n'
)
each_form = pytest.mark.parametrize("form", ["gcc.so", "plain.bc", "optimised.bc"])


def program(target, text, form="gcc.so", **options):
    options.setdefault("link", built(ROUTINES, form))
    return compiled(target, DECLARATIONS + text, **options)


def smooth(x):
    x = x.astype(np.float32)
    return np.concatenate([x[..., :1], x[..., :-1]], axis=-1) + 2 * x


def take_notes():
    notes = np.zeros(1 << 18, np.int32)
    count = ctypes.CDLL(built(ROUTINES, "gcc.so")).take_notes(ctypes.c_void_p(notes.ctypes.data))
    return notes[:count]


@pytest.fixture(autouse=True)
def _no_notes():
    take_notes()


@each_form
def test_output_pointers_are_results(target, form):
    a, x = np.arange(1, 202, dtype=np.int32), random_array(201, np.float64)
    f = program(target, "def f(a, x): return divide(a, 7) + (advance(x, 0.5), advance(x))", form)
    assert_same(f(a, x), (a // 7, a % 7, a % 7 == 0, x + 0.5, x + 0))


@each_form
def test_rows_and_blocks(target, form):
    text = """def f(x, gain, n, counts, weights, v):
        halves, made = halve(x + 1, gain)
        return (smooth(x) * 2, halves, made, ramp(n, arange(3)), accumulate(counts),
                layer(weights, v), layer(weights, v, y=v[:, :3]))
    """
    x, gain = random_array((2, 5, 67)), random_array(5)
    counts = np.arange(24, dtype=np.int32).reshape(4, 6)
    weights, v = np.arange(12.0).reshape(3, 4), np.arange(20.0).reshape(5, 4)
    assert_same(
        program(target, text, form)(x, gain, 4, counts, weights, v),
        (
            smooth(x) * 2,
            gain[:, None] * (x + 1)[..., :66:2],
            np.full((2, 5), 33, np.int32),
            np.add.outer(np.arange(3), np.arange(4)).astype(np.int16),
            counts.cumsum(1, np.int32),
            v @ weights.T,
            v @ weights.T + v[:, :3],
        ),
    )
    assert_same(counts, np.arange(24, dtype=np.int32).reshape(4, 6))


@pytest.mark.targets("cpu", "cuda")
def test_a_row_in_the_wrong_layout_is_copied(target):
    f = program(target, "def f(x): return smooth(x)")
    x = random_array((6, 9))
    for name, layout in {**LAYOUTS, "float64": np.float64}.items():
        assert_same(f(layout(x)), smooth(x), what=name)
        copies = "needs it in C's layout" in f.explain(layout(x))
        assert copies == (name != "contiguous"), name
    assert "C's layout" not in f.explain(x[::-2, 2:])
    for part in (x[::-2, 2:], x[0], x[:0], x[:, :0], np.broadcast_to(x[0], (3, 9))):
        assert_same(f(part), smooth(part))


@pytest.mark.parametrize("form", ["gcc.so", "plain.bc"])
def test_a_block_keeps_its_row_stride(target, form):
    text = """def f(image):
        blocks = image.reshape(2, 3, 4, 3).transpose(0, 2, 1, 3)
        return trace(blocks) + trace(blocks[..., ::-1])
    """
    image = random_array((6, 12), np.uint8)
    blocks = image.reshape(2, 3, 4, 3).transpose(0, 2, 1, 3)
    traces = [np.trace(each, 0, 2, 3, np.int32) for each in (blocks, blocks[..., ::-1])]
    assert_same(
        program(target, text, form)(image),
        (traces[0], np.full((2, 4), 12), traces[1], np.full((2, 4), 3)),
    )


def test_a_routine_sees_stores_in_order(target):
    text = """def f(x):
        before = smooth(x)
        x[0] = 1
        x[1:] = smooth(x[:-1])
        return before
    """
    x = random_array((4, 5))
    original = x.copy()
    assert_same(program(target, text)(x), smooth(original))
    original[0] = 1
    assert_same(x, np.concatenate([original[:1], smooth(original[:-1])]))


@pytest.mark.targets("cpu")
@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        ("layer(x, x[0, 1:])", ValueError, r"'x' of layer\(\) must have an extent of 4, not 3"),
        ("trace(x)", ValueError, "must have an extent of 3, not 4"),
        ("layer(x[0], x[0])", TypeError, "at least a 2-D array of float64"),
        ("ramp(-1, 0)", ValueError, "would have an extent of -1"),
        ("smooth(broadcast_to(x[0, 0], (2**31,)), x, x)", TypeError, "takes 1 positional.*: in"),
        ("halve(broadcast_to(x[0, 0], (0, 2**31)), 1)", OverflowError, "cannot hold 2147483648"),
        ("elementwise(lambda e: smooth(e))(x)", TypeError, "cannot call it"),
        ("scaled(x)", arrjit.LinkError, "the context 'factor' is not linked"),
        ("scaled(x, 1234)", TypeError, "takes 1 positional"),
    ],
)
def test_wrong_calls(target, call, error, cause):
    with pytest.raises(error, match=cause):
        program(target, f"def f(x): return {call}")(np.zeros((3, 4)))


@pytest.mark.targets("cpu")
@pytest.mark.parametrize("call", ["accumulate(x)", "smooth(x, out=x)", "advance(x, 1)"])
def test_an_output_that_is_given_and_then_dropped(target, call):
    x = np.ones(3, np.int32)
    with pytest.raises(TypeError, match="changes no argument"):
        program(target, f"def f(x):\n  {call}\n  return x")(x)
    program(target, f"def f(x):\n  smooth(x)\n  x[...] = {call}")(x)
    assert x[1] > 1


@pytest.mark.parametrize("form", ["gcc.so", "plain.bc"])
def test_a_context_comes_from_the_host(target, form):
    x = random_array(9, np.float64)
    factor = ctypes.pointer(ctypes.c_double(3))
    for context, expected in ((factor, 3 * x), (0, np.full(9, -1.0))):
        link = [built(ROUTINES, form), {"factor": context}]
        assert_same(program(target, "def f(x): return scaled(x)", link=link)(x), expected)


@pytest.mark.targets("cpu")
def test_one_function_with_two_contexts(target):
    double, triple = (
        arrjit.extern(
            "double scaled(double, void *)",
            built(ROUTINES, "gcc.so"),
            context=ctypes.pointer(ctypes.c_double(factor)),
        )
        for factor in (2, 3)
    )
    x = random_array(9, np.float64)
    assert_same(arrjit.jit(lambda x: (double(x), triple(x)))(x), (2 * x, 3 * x))


def test_an_impure_function_runs_once_for_each_element(target):
    text = """def f(x):
        note(x)
        note_only(x)
        y = note(x) + note(x)
        return (y[:, None] * arange(5)).sum(), y[::7] + y[0]
    """
    x = np.arange(50_001, dtype=np.int32)
    assert_same(program(target, text)(x), (20 * x.sum(), 2 * x[::7]))
    assert_same(np.sort(take_notes()), x.repeat(4))


@pytest.mark.parametrize("options", ["", ", pure=False"])
def test_no_call_for_a_lane_that_does_not_reach_it(target, options):
    text = f"""noted = extern("int note(int)"{options})
@elementwise
def g(n):
    total = noted(n) if n % 3 == 0 else 0
    if n % 5 == 0 and noted(n) > 0:
        total += 1
    for _ in range(n % 2):
        total += noted(n)
    return total
def f(x): return g(x)
    """
    x = np.arange(1, 132, dtype=np.int32)
    # Only a pure function has lanes around it, and a GPU leaves that to the host's scalar code.
    result = program(target, text, schedule="width=8" if target == "cpu" and not options else "")(x)
    assert_same(result, x * (x % 3 == 0) + (x % 5 == 0) + x * (x % 2))
    expected = np.concatenate([x[x % 3 == 0], x[x % 5 == 0], x[x % 2 == 1]])
    # A pure function may be called again for an element.
    arrange = np.sort if options else np.unique
    assert_same(arrange(take_notes()), arrange(expected))


def test_a_function_that_is_not_thread_safe_runs_in_order(target):
    x = np.zeros((400, 300), np.int32).T
    expected = np.arange(x.size, dtype=np.int32).reshape(x.shape)
    assert_same(program(target, "def f(x): return ticket(x)")(x), expected)


def test_calls_in_a_loop(target):
    text = """def f(x, steps):
        for step in range(steps):
            x = smooth(x) / 4
            note_only(step)
        return x
    """
    x = expected = random_array((3, 20))
    for _ in range(40):
        expected = smooth(expected) / 4
    assert_same(program(target, text)(x, 40), expected)
    assert_same(take_notes(), np.arange(40, dtype=np.int32))


def test_a_loop_on_what_a_call_gives(target):
    text = """def f(x):
        while ticket(x[0]) < 5:
            x[0] = scaled(x[0])
    """
    x = np.ones(2)
    link = [built(ROUTINES, "gcc.so"), {"factor": ctypes.pointer(ctypes.c_double(2))}]
    program(target, text, link=link)(x)
    assert_same(x, np.array([32.0, 1]))


@pytest.mark.targets("cuda", "opencl")
def test_a_host_call_comes_back_from_the_disk_cache(target, tmp_path, monkeypatch):
    monkeypatch.setenv("ARRJIT_CACHE_DIR", str(tmp_path))
    x = random_array((3, 8))
    for compilations in (1, 0):
        f = program(target, "def f(x): return smooth(x)")
        assert_same(f(x), smooth(x))
        assert f.compilations == compilations


@pytest.mark.targets("cuda", "opencl")
def test_a_host_function_may_index_and_store(target):
    text = """@elementwise
def move(i, source: int32[:], destination: int32[:]):
    destination[i] = note(source[i + 1])
def f(x, last): move(arange(last), x[::-2], x[::2])
    """
    x = np.arange(20, dtype=np.int32)
    on_device = arrjit.to_device(x, target)
    f = program(target, text)
    f(on_device, 9)
    x[:18:2] = x[::-2][1:]
    assert_same(on_device.to_numpy(), x)
    with pytest.raises(IndexError, match="10"):
        f(on_device, 10)


@pytest.mark.targets("cpu")
@pytest.mark.skipif(not ctypes.util.find_library("blas"), reason="no BLAS is installed")
def test_blas(target):
    gemv = arrjit.extern(
        """void cblas_dgemv(enum CBLAS_ORDER order, enum CBLAS_TRANSPOSE op, const int m,
                            const int n, const double alpha, const double a[m][n : lda],
                            const int lda, const double x[n], const int incx, const double beta,
                            double y[m], const int incy);""",
        ctypes.util.find_library("blas"),
    )
    a, x = np.arange(40.0).reshape(5, 8)[:, 2:], np.arange(18.0).reshape(3, 6)
    assert_same(gemv(101, 111, 1, a, x, 1, 0, 1), x @ a.T)
