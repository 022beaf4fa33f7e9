"""Scalars and promotion, the functions that are not ufuncs, and the structure of programs."""

import numpy as np
import pytest

from batches import check_effects, check_errors, check_values, except_opencl, whole_numbers
from harness import LAYOUTS, assert_same, check, compiled, random_array

X = random_array(23)
ARRAYS = {
    "b": X > 0,
    "u": random_array(23, np.uint8),
    "i": random_array(23, np.int32),
    "q": random_array(23, np.uint64),
    "h": X.astype(np.float16),
    "x": X,
    "z": whole_numbers(23, np.complex64),
    "odd": np.resize(np.float32([np.nan, np.inf, -np.inf, 0, 1.5]), 23),
}


def test_python_scalars_are_weak(target):
    check_values(
        target,
        """
        b + True, b + 1, b * 1.5, u + 200, u * k, u / 300, u * r, i - k, q + 2**63, h * r, h + k
        b ** 2, b ** 3
        x * r, x + 2**70, x + 1j, h + 1j, i + w, z + r, z + w, x * (k / 3), x * math.sqrt(r)
        x * float64(2), x * sqrt(2.0), u + int64(1), u + n, x * s, x * n, h * half_
        u < 300, u > -1, u == -k, i < 2**40, q > -k, q < 2**64, i > -(2**80), q == 2**63, b < k
        x * float(i[0]), u + int(b[0]), x * x[0].item(), where(b, 1, 2.5), where(b, u, 3)
        """,
        **ARRAYS,
        k=7,
        r=0.1,
        w=2 - 1j,
        n=np.int16(-3),
        s=np.float32(0.3),
        half_=np.float16(0.3),
    )


@pytest.mark.targets("cpu")
def test_arithmetic_on_the_host(target):
    text = """
        k + m, k - m, k * m, k / m, k // m, k % m, k ** 3, k ** m, -k, ~k, abs(m), k << 40, m >> 1
        k & m, k | m, k ^ m, k < m, k >= m, k == r, t + t, t & False, not k, -t, k < 2**70, +t
        r + k, r * r, r / m, r // 0.03, r % -0.03, r**2, abs(-r), int(r * 99), float(k), round(2.5)
        w * w, w / 2, w + k, -w, w.real, w.imag, w == w, complex(k, r), abs(w), (w / w).real
        min(k, m), max(k, m, 9), max(r, 0.05), divmod(k, m), k if t else m, t and m, m < 0 < k
        2**100 // 3**50, (1 << 64) - 1 >> 32, -7 // 2, -7 % 2, 10**30 / 10**29, (-1) ** 10**30, 0**0
        math.floor(r), math.ceil(r), math.cos(r), math.log2(1024), math.pi, float("inf"), 0x_ff
        n * n, n * 10000, n // 0, n % k, n << 20, s * s, s / 3, n < k, uint8(n), int8(s * 99), -n
        """
    variables = {
        "k": 7,
        "m": -2,
        "r": 0.1,
        "t": True,
        "w": 2 - 1j,
        "n": np.int16(-300),
        "s": np.float32(0.3),
    }
    for line in text.strip().splitlines():
        line = line.strip().replace("divmod(k, m)", "*divmod(k, m)")
        program = f"def f({', '.join(variables)}): return {line}"
        python = {"abs": abs, "round": round, "divmod": divmod}
        check(target, program, *variables.values(), ulps=1, names=python)


@pytest.mark.targets("cpu")
def test_scalars_are_run_time_values(target):
    function = compiled(target, "u * k + r")
    for k, r in ((3, 0.5), (200, -1e9), (0, np.inf)):
        assert_same(function(u=ARRAYS["u"], k=k, r=r), ARRAYS["u"] * k + r)
    assert function.compilations == 1
    with pytest.raises(OverflowError, match="256 out of bounds for uint8"):
        function(u=ARRAYS["u"], k=256, r=0.0)
    with pytest.raises(OverflowError, match="within an int64"):
        compiled(target, "k * k")(k=2**32)


@pytest.mark.targets("cpu")
def test_errors(target):
    check_errors(
        target,
        """
        u + 300 # 300 out of bounds for uint8
        u + -k # -7 out of bounds for uint8
        i + 2**63 # out of bounds for int32
        x + 10**400 # too large to convert
        k / (k - 7) # by zero
        k % 0 # by zero
        0.0 ** -k # negative power
        1 << -k # negative shift
        math.sqrt(-k) # domain
        int(nan) # NaN
        b - b # use \\^
        x & x # 'bitwise_and' is not supported for a 1-D float32 array
        x + None # unsupported operands
        x[1:] + x # shapes \\(22,\\) \\(23,\\)
        i += x # from float64 to int32
        x += ones((2, 23)) # does not fit
        add(x, x, out=u) # same_kind
        x[:] = ones(5) # from shape \\(5,\\) into shape \\(23,\\)
        x and x # ambiguous
        a, c = x # expected 2 values to unpack, got 23
        (1, 2)[k] # out of range
        x.sise # did you mean 'size'
        float(x) # astype
        len(k) # no length
        k() # not callable
        x.view(float64) # last axis
        assert k < 3, "too many" # too many
        """,
        **ARRAYS,
        k=7,
    )


def test_functions_that_are_not_ufuncs(target):
    check_values(
        target,
        """
        where(x, i, h), where(b, z, 0), select([x > 1, b], [u, i], 9), select([b], [x])
        clip(x, -1, 1), clip(u, -5, 300), x.clip(max=h), clip(i, 0.5, None), clip(odd, 0, 1)
        round(x), round(x, 1), np.round(i, -2), u.round(1), around(z / 4), fix(x)
        isclose(x, h, rtol=1e-4), isclose(odd, odd), isclose(odd, odd, equal_nan=True)
        nan_to_num(odd), nan_to_num(odd, nan=2, neginf=-3), nan_to_num(i), isposinf(odd)
        isclose(u, 7), isneginf(odd)
        real(z), z.imag, imag(x), x.real, z.conj(), bool_(z), x.astype('>i2'), x.astype(int)
        add(u, u, dtype=int16), x.astype(result_type(u, 'i1')), finfo(x.dtype).eps, iinfo(int8).min
        x.nbytes, x.itemsize, shape(x), x.dtype == float32, x.dtype.kind == 'f', np.uint(1), np.e
        """,
        **ARRAYS,
    )
    check_values(
        target, "angle(z), angle(x, deg=True), sinc(x), sinc(b)", ulps=8, atol=1e-6, **ARRAYS
    )


@except_opencl
def test_statements_take_effect_in_order(target):
    check_effects(
        target,
        """
        y = x; y += 1; y *= u
        y = x * 2; v = y[::2]; y += 1; v[0] = 0; return y, v
        y = x + 0; old = y * 1; y[3:] = old[:-3]; return y, old
        s = x[0]; t = s; s += 1; x[0] = 9; return s, t
        x[1:] = y = x[:-1] * 2; return y
        x[0], x[1] = x[1], x[0]
        multiply(x, 2, out=x); add(x, 1, x)
        sqrt(abs(x), out=x, where=b)
        q, r = divmod(i, 7, out=(i, None)); return r
        y = x * 2; y.view(int32)[:] &= 255; return y
        z.real = x; z.imag *= 2
        nan_to_num(odd, copy=False)
        """,
        **ARRAYS,
    )


@except_opencl
@pytest.mark.parametrize("source", ["a", "broadcast_to(a[:, :1], a.shape)"])
def test_copies_put_broadcast_axes_inmost_and_ufuncs_do_not(target, source):
    results = (
        "astype(a, float64), asarray(a, float64), copy(a), zeros_like(a), roll(a, 1, 1), "
        "nan_to_num(a), concatenate([a, a]), gradient(a, axis=0), a + 1, clip(a, 0, 1)"
    )
    function = compiled(target, f"def f(a):\n a = {source}\n return {results}")
    for part in (random_array((5, 1, 7)), random_array((7, 6, 1)).T, random_array((1, 1, 7))):
        a = np.broadcast_to(part, (5, 6, 7))
        expected = eval(results, vars(np) | {"a": eval(source, vars(np) | {"a": a})})
        actual = function(a)
        assert_same(actual, expected)
        assert [r.strides for r in actual] == [r.strides for r in expected]


@except_opencl
def test_results_follow_the_order_of_their_inputs(target):
    a = random_array((5, 6, 7))
    function = compiled(target, "a * 2, a + b, a[:, :1] + b[0, :, :1]")
    for axes in ((0, 1, 2), (2, 1, 0), (1, 2, 0)):
        view = a.transpose(axes)
        for b in (view, view.copy()):
            expected = (view * 2, view + b, view[:, :1] + b[0, :, :1])
            actual = function(a=view, b=b)
            assert_same(actual, expected)
            assert [r.strides for r in actual[:2]] == [r.strides for r in expected[:2]]


@pytest.mark.parametrize("layout", ["unaligned", "swapped"])
def test_awkward_bytes_are_read_and_written_in_place(target, layout):
    arrays = [LAYOUTS[layout](ARRAYS[name]) for name in "iqhxz"]
    check(target, "def f(i, q, h, x, z):\n i += 1; q >>= 3; h *= h; x -= h; z += x", *arrays)


@except_opencl
def test_structure(target):
    text = '''
        """A module's docstring."""
        import math as m
        import numpy as np
        from numpy import abs as magnitude
        import os

        TAPS = (0.25, 0.5, 0.25)
        SCALE = 2 * m.pi

        def smooth(x: np.ndarray, taps=TAPS, *, passes: int = 1):
            """Calls itself, as far as a constant says."""
            if passes == 0:
                return x
            n, total = len(x) - len(taps) + 1, 0
            for k, tap in enumerate(taps):
                total = total + tap * x[k : k + n]
            return smooth(total, taps, passes=passes - 1)

        def f(x, gain=None, mode="wide"):
            parts = []
            width = 1
            while width < 4:
                width *= 2
                if width == 2 and mode != "wide":
                    continue
                parts.append(smooth(x, passes=width)[:5])
            if gain is not None and gain > 1:
                parts[0] = parts[0] * gain
            for _ in range(x.ndim):
                parts += [magnitude(part) * SCALE for part in parts]
            return tuple(parts)
    '''
    for options in ({}, {"gain": 0.5}, {"gain": 3, "mode": "narrow"}):
        check(target, text, X, **options)


@except_opencl
def test_annotations(target):
    function = compiled(
        target, "def f(a: float32[:, ::1], rgb: uint8[:, 3], k: float32): return a * k"
    )
    a, rgb = random_array((5, 6)), random_array((2, 3), np.uint8)
    assert_same(function(a, rgb, np.float64(0.1)), a * np.float32(0.1))
    for arguments, kind, message in [
        (
            (a.astype(float), rgb, 1),
            TypeError,
            "'a' must be a 2-D float32 array, not a 2-D float64",
        ),
        ((a[0], rgb, 1), TypeError, "not a 1-D float32"),
        ((a.T, rgb, 1), ValueError, "axis 1 of 'a' must be contiguous"),
        ((a, rgb.T, 1), ValueError, "axis 1 of 'rgb' must have extent 3, not 2"),
        ((a, rgb, a), TypeError, "'k' must be a single float32"),
    ]:
        with pytest.raises(kind, match=message):
            function(*arguments)


def test_default_float(target):
    text = (
        "u * 1.5, i / 3, sqrt(i), i + x, x * sqrt(2.0), u * 1j, d * 1.5, ones(2), u.astype(float)"
    )
    u, i, d = ARRAYS["u"], abs(ARRAYS["i"]), X.astype(np.float64)
    actual = compiled(target, text, default_float=np.float32)(u=u, i=i, x=X, d=d)
    u, i = u.astype(np.float32), i.astype(np.float32)
    expected = (u * 1.5, i / 3, np.sqrt(i), i + X, X * 2**0.5, u * 1j, d * 1.5, np.ones(2, "f4"), u)
    assert_same(actual, expected, ulps=3)


@pytest.mark.targets("cpu")
def test_explain_says_where_float64_came_in(target):
    text = "def f(u, x):\n    y = x * 1.5\n    return y + u * 1.5"
    assert "'multiply' works in float64" in compiled(target, text).explain(ARRAYS["u"], X)
    assert "works in float64" not in compiled(target, text).explain(X, X.astype(np.float64))


@except_opencl
def test_a_static_parameter_may_bound_a_loop(target):
    text = "def f(x, n: static):\n    for k in range(n):\n        x = x * 0.5 + k\n    return x"
    for n in (0, 3):
        check(target, text, X, n)
