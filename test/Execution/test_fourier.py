"""Fourier transforms against NumPy's and SciPy's: the routine, and the decomposition."""

import json

import numpy as np
import pytest
import scipy.fft

import arrjit
from harness import LAYOUTS, assert_same, check, check_error, compiled, random_array, run_python

KERNELS = {"schedule": "nolibrary"}
KINDS = {
    "fft": ("fft(a, axis=1)", np.complex128),
    "ifft": ("ifft(a, axis=1)", np.complex128),
    "rfft": ("rfft(a, axis=1)", np.float64),
    "irfft": ("irfft(a[:, :a.shape[1] // 2 + 1], a.shape[1], 1)", np.complex128),
}


def narrowed(dtype):
    return np.complex64 if dtype == np.complex128 else np.float32


def errors_of(function, kind, a):
    """Root-mean-square errors against long doubles: arrjit's, and NumPy's."""

    def numpy_s(a):
        return eval(f"np.fft.{KINDS[kind][0]}", {"np": np, "a": a})

    exact = numpy_s(a.astype(np.result_type(a, np.longdouble)))
    results = function(a), numpy_s(a)
    assert (results[0].shape, results[0].dtype) == (results[1].shape, results[1].dtype)
    return [np.linalg.norm(each - exact) / np.linalg.norm(exact) for each in results]


def transform(target, kind, **options):
    return compiled(target, f"def f(a): return np.fft.{KINDS[kind][0]}", **options)


@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_the_routine_at_every_length(kind, single):
    function, dtype = transform("cpu", kind), KINDS[kind][1]
    dtype = narrowed(dtype) if single else dtype
    shapes = [(19, n, inner) for n in range(1, 70) for inner in (1, 5)]
    # Two passes, Bluestein's method, threads that share a slab, and three passes.
    shapes += [(2, n, inner) for n in (202, 211, 422, 1155, 4100) for inner in (1, 3)]
    shapes += [(1, 30, 9001), (1, 1_049_760 * (1 if kind.endswith("rfft") else 2), 1)][: 1 + single]
    for shape in shapes:
        a = random_array(shape, dtype)
        expected = eval(f"np.fft.{KINDS[kind][0]}")
        bound = 12 * np.finfo(dtype).eps * abs(expected).max()
        assert_same(function(a), expected, atol=bound, what=str(shape))


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="needs a wider type")
@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_the_routine_is_as_accurate_as_numpy(kind, single):
    function, dtype = transform("cpu", kind), KINDS[kind][1]
    for shape in [(999, 16), (16, 1000), (16, 1024), (16, 1009), (16, 3 * 97), (1, 30_000)]:
        a = random_array(shape, narrowed(dtype) if single else dtype)
        ours, numpy_s = errors_of(function, kind, a)
        assert ours <= 1.25 * numpy_s, shape


# One butterfly, tiles of rows and of columns, odd real lengths, two passes, and Bluestein's method.
@pytest.mark.parametrize(
    ("kind", "shape", "single"),
    [
        ("ifft", (9, 7), False),
        ("fft", (70, 16), True),
        ("fft", (5, 1024), True),
        ("ifft", (2, 62, 11), False),
        ("rfft", (5, 1000), True),
        ("rfft", (2, 45, 3), False),
        ("irfft", (5, 60), True),
        ("irfft", (2, 12, 3), False),
        ("irfft", (3, 21), False),
        ("rfft", (2, 7200), False),
        ("ifft", (2, 37), False),
    ],
)
def test_the_decomposition(target, kind, shape, single):
    a = random_array(shape, narrowed(KINDS[kind][1]) if single else KINDS[kind][1])
    ours, _ = errors_of(transform(target, kind, **KERNELS), kind, a)
    assert ours < (2.5 if shape[1] == 37 else 1.5) * np.finfo(a.dtype).eps


def test_a_length_that_only_the_run_tells():
    text = "def f(a, n): return np.fft.irfft(np.fft.rfft(a, int(n[0]), 0), int(n[0]), 0, 'ortho')"
    a = random_array((10, 5), np.float64)
    for options in ({}, KERNELS):
        function = compiled("cpu", text, **options)
        for n in (8, 13):
            expected = np.fft.irfft(np.fft.rfft(a, n, 0), n, 0, "ortho")
            assert_same(function(a, np.array([n])), expected, atol=1e-13)


def steps_of(driver, text, *arguments):
    plan = json.loads(compiled(driver, text).emit("plan", *arguments))
    return [step["step"] for step in plan["steps"]]


@pytest.mark.parametrize("driver", ["cuda", "opencl"])
def test_a_gpu_takes_one_kernel_to_an_axis(driver):
    text = "def f(x, h): return np.fft.irfft2(np.fft.rfft2(2 * x + 1) * h)"
    steps = steps_of(driver, text, np.ones((60, 200), "f"), np.ones((60, 101), "F"))
    assert steps.count("launch") == 4
    assert set(steps) <= {"allocate", "initialize", "launch", "release", "check", "assign"}


def test_a_cpu_transforms_in_the_result_s_memory():
    function = compiled("cpu", "def f(a): return np.fft.ifft2(2 * a)")
    text = function.explain(np.ones((9, 20), "F"))
    assert (text.kernels, text.temporaries, text.count("library: fft of complex64\n")) == (1, 0, 2)


@pytest.mark.parametrize("options", [{}, KERNELS])
def test_among_loops_and_stores(options):
    text = """
        def f(a, n):
            early = a * 2
            a += 1
            b = np.fft.fft(early)
            c = np.fft.ifft(b)
            b[::2] = c[::2]
            for k in range(n):
                a[k] = np.fft.ifft(a[k] * b[k])
            return b, c, np.fft.fft(c)
    """
    check("cpu", text, random_array((6, 20), np.complex128), 5, atol=1e-11, options=options)


@pytest.mark.parametrize(
    "text",
    [
        "fft.ifft(a.astype(float32), 8, 0, 'ortho'), fft.fft(a > 0, 3), fft.fft(a[:0])",
        "fft.rfft(a.astype(int8), norm='forward'), fft.irfft(a + 1j * a[::-1], 16)",
        "fft.irfft(a * (1 + 2j), 5, 0), fft.hfft(a * (1 + 2j), norm='ortho'), fft.ihfft(a, 7)",
        "fft.fft2(a), fft.ifftn(a, (2, -1), (0, 1)), fft.fft2(a[0], axes=None)",
        "fft.ifft2(a, (2, 4), (1, 0)), fft.fftn(a[0]), fft.fftn(a, axes=(0, 0))",
        "fft.rfft2(a), fft.irfft2(a * 1j)",
        "fft.rfftn(a, (3, 5), (1, 0)), fft.irfftn(a, (3, 5), (1, 0))",
        "fft.fftfreq(5), fft.fftfreq(len(a), 0.1), fft.rfftfreq(7, device='cpu')",
        "fft.fftshift(a[1:, 1:]), fft.ifftshift(a[1:, 1:], 1)",
    ],
)
def test_against_numpy(text):
    atol = 1e-5 if "float32" in text else 1e-12
    check("cpu", text.replace("fft.", "np.fft."), a=random_array((4, 8), np.float64), atol=atol)


def test_float16():
    check("cpu", "np.fft.irfft(a), np.fft.rfft(a)", a=random_array(5, np.float16), atol=1e-2)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    a = LAYOUTS[layout](random_array((3, 6, 5), np.complex128))
    check("cpu", "np.fft.fft(a, axis=1), np.fft.irfft(a, axis=0)", a=a, atol=1e-13)


def test_a_nan_stays_in_its_row():
    a = random_array((9, 12), np.float32)
    a[4, 3] = np.nan
    isnan = np.isnan(arrjit.evaluate("np.fft.rfft(a)", {"a": a}, target="cpu"))
    assert isnan.any(1).tolist() == isnan.all(1).tolist() == [row == 4 for row in range(9)]


def test_scipy_s_names():
    def function(x):
        z = x + 1j * x[::-1]
        return (
            scipy.fft.fft(z, 5, workers=-1),
            scipy.fft.ifftn(z, 3, norm="ortho"),
            scipy.fft.irfft2(scipy.fft.rfft2(x), x.shape, overwrite_x=True),
            scipy.fft.hfftn(z, axes=(1, 0)),
            scipy.fft.ihfft2(x, norm="forward"),
            scipy.fft.fftshift(scipy.fft.fftfreq(len(x))),
        )

    x = random_array((7, 6), np.float64).T
    actual, expected = arrjit.jit(function, target="cpu")(x), function(x)
    assert_same(actual, expected, atol=1e-12)
    assert [each.strides for each in actual] == [each.strides for each in expected]
    text = "from scipy.fft import rfft\ndef f(x): return rfft(x, axis=0)"
    check("cpu", text, x, atol=1e-12)
    given = {"x": x, "fft": scipy.fft, "scipy": scipy}
    actual = arrjit.evaluate("fft.rfft(x) + scipy.fft.rfft(x)", given, target="cpu")
    assert_same(actual, 2 * scipy.fft.rfft(x), atol=1e-12)


@pytest.mark.parametrize(
    "call",
    [
        "np.fft.fft(a, 0)",
        "np.fft.fft(a, norm='none')",
        "np.fft.rfft(a * 1j)",
        "np.fft.fft(a, 2, 1)",
        "np.fft.irfft(a[:1])",
        "np.fft.fftn(a, (2, 2), (0,))",
        "np.fft.fft2(a)",
        "scipy.fft.fftn(a, axes=(0, -1))",
        "scipy.fft.fft2(a)",
        "scipy.fft.rfftn(a, axes=())",
        "scipy.fft.fft(a, workers=0)",
    ],
)
def test_errors(call):
    check_error("cpu", f"import scipy.fft\ndef f(a): return {call}", random_array(4))


def test_the_bits_do_not_depend_on_the_threads():
    script = """if True:
        import arrjit, hashlib, numpy as np
        function = arrjit.expression("np.fft.rfft2(a)", target="cpu")
        for shape in [(3, 100, 211), (2, 70_000)]:
            a = np.random.default_rng(0).random(shape)
            print(hashlib.sha1(function(a).tobytes()).hexdigest())
    """
    one, many = (run_python(script, ARRJIT_NUM_THREADS=count) for count in ("1", "5"))
    assert len(one.stdout.split()) == 2, one.stderr
    assert one.stdout == many.stdout


def test_it_heeds_the_limits_of_a_call():
    function, a = transform("cpu", "fft"), np.ones((1, 1 << 21), np.complex128)
    with pytest.raises(MemoryError):
        function(a, memory_limit=3 * a.nbytes // 2)


@pytest.mark.parametrize("length", [8, 37, 74])
def test_irfft_ignores_the_imaginary_parts_of_real_bins(target, length):
    a = np.ones(length // 2 + 1, complex)
    a.imag[[0, -1] if length % 2 == 0 else 0] = 1e20
    check(target, f"np.fft.irfft(a, {length})", a=a, atol=1e-14, options=KERNELS)


@pytest.mark.parametrize("n", [6, 16, 45])
def test_an_infinity_leaves_no_result_finite(target, n):
    a = np.where(np.eye(n), np.inf, 1)
    for result in compiled(target, "def f(a): return fft.rfft(a), fft.fft(a)")(a):
        assert not np.isfinite(result).any()


@pytest.mark.parametrize("options", [{}, KERNELS])
def test_a_loop_of_transforms_keeps_their_axis(target, options):
    text = """
def f(a):
    out = zeros(a.shape, complex)
    for k in range(len(a)):
        out[k] = fft.fft(a[k], axis=0)
    return out
"""
    a = random_array((4, 8, 8), np.float64)
    result = arrjit.compile(text, target=target, **options).f(a)
    np.testing.assert_allclose(result, np.fft.fft(a, axis=1), atol=1e-12 * abs(a).max())
