"""Library functions at the edges of what they take, against NumPy's values and types."""

import copy

import numpy as np
import pytest

from batches import check_effects, check_errors, check_values, except_opencl
from harness import check, compiled

VARIABLES = {
    "d": np.array([0.5, -3, 6, 2, -1, 7, 0.25, 2, 11]),
    "f": np.array([0.5, -3, 6, 2, -1, 7, 0.25, 2, 11], np.float32),
    "s": np.array([np.inf, -3, 2, -np.inf, 7]),
    "b": np.array([1, 0, 1, 1, 0, 0, 1, 0, 1], bool),
    "i": np.array([100, -128, 127, 3, -5, 0, 90, 3, 7], np.int8),
    "u": np.array([200, 0, 255, 3, 5, 1, 90, 3, 7], np.uint8),
    "k": np.array([3, 0, 2, 2, 1, 3, 0, 1, 2]),
    "q": np.array([2**63, 3, 2**53 + 1], np.uint64),
}


def test_quantiles_of_many_halves(target):
    h = np.random.default_rng(0).random(70_000).astype(np.float16)
    check_values(target, "quantile(h, 0.9), percentile(h, [10, 90]), quantile(h, 1)", h=h)


@except_opencl
def test_quantiles_have_numpys_types(target):
    text = """
        quantile(i, 1), quantile(f, [0, 1]), quantile(s, 1), quantile(b, 0), quantile(q, [0, 1])
        quantile(f, 0.3), quantile(f, float64(0.3)), quantile(f, [0.3]), quantile(u, float32(0.3))
        percentile(f, 30), percentile(u, 100), quantile(d.reshape(3, 3), [[0.1], [0.6]], 1)
    """
    check_values(target, text, **VARIABLES)


def test_interpolation_beside_infinities(target):
    text = """
        interp(0.5, [0, 1], [-inf, 2]), interp([0, 0.5, 1], [0, 1], [inf, inf])
        interp(arange(-1, 6, 0.5), arange(5), s), interp(nan, [0], [1]), interp(nan, [0, 1], [1, 1])
        interp([0.5], [0, 1], [complex(inf, 1), complex(inf, 2)])
    """
    check_values(target, text, **VARIABLES)


@except_opencl
def test_unwrap(target):
    text = """
        unwrap(k, period=4), unwrap(k, period=3), unwrap(i, period=4), unwrap(b, period=4)
        unwrap(k, period=2.0), unwrap(f, period=4), unwrap(d, 7, period=4), unwrap(i, period=8.0)
        unwrap(k.reshape(3, 3), axis=0, period=2), unwrap(s, period=4)
    """
    check_values(target, text, **VARIABLES)


@except_opencl
def test_odd_counts(target):
    text = """
        hanning(1.1), hamming(2.5), blackman(0.7), bartlett(1.0), hanning(-1), hanning(uint8(200))
        tri(-1), tri(2, -3), tri(2.5), tril_indices(-1), triu_indices(2, 0, -1)
        linspace(0, 1, 1, retstep=True), linspace(0, 1, 0, False, True)
        logspace(0, 2, 3, base=[2, 3]), logspace([0, 1], 2, 3, base=[2, 3])
        arange(0, 1, inf), arange(d[0], d[2], s[0]), arange(0, 1e-320, 1e300), arange(q[1])
    """
    check_values(target, text, ulps=4, atol=1e-15, **VARIABLES)
    for count in (-2, 0, 1, 1.0, 1.5, 6, 6.5):
        check(target, "hanning(M)", M=count, atol=1e-15)


@except_opencl
def test_python_numbers_beside_arrays(target):
    text = """
        ldexp(5, k), ldexp(5, b), ldexp(5.0, k), ldexp(5, 2), ldexp(True, 2), ldexp(i, k)
        hypot(b, 0), heaviside(b, 0), angle(b), sqrt(True), copysign(1, i), imag(True)
        choose(k % 2, (f, 1)), choose(b, (u, 1)), concatenate([u, 3], None)
        isscalar("a"), isscalar(corrcoef(d)), isscalar(cov(d)), isscalar(imag(asarray(f[0])))
    """
    check_values(target, text, **VARIABLES)


@except_opencl
def test_other_types_and_values(target):
    text = """
        vecmat(b, diag(b)), ravel_multi_index((q[1:2], q[1:2]), (9, 9)), ix_([], [1])
        histogram2d(f, f, 2), histogram2d(f, f, 2, ((0, 1), (0, 8)))
        histogram2d(k, d, ([0, 2, 4], 2))
        setdiff1d(array([2**53, 2**63 - 1, 3]), q), linalg.norm(d[:0], inf)
        linalg.matrix_power(diag(s[:2]) + 1, 2), linalg.matrix_power(k.reshape(3, 3), 6)
        sum(q[:1].astype(int64) + [0, 1], out=zeros(())), cumsum(f / 3, out=zeros(9))[:3]
        einsum("i,i", u, u, out=zeros((), int64))
    """
    check_values(target, text, **VARIABLES)
    check_effects(target, "putmask(d, b, [])", **VARIABLES)


@except_opencl
def test_results_of_rank_zero_are_arrays_where_numpys_are(target):
    text = """
        isscalar(where(True, f[0], 1)), isscalar(select([True], [f[0]])), isscalar(sinc(f[0]))
        isscalar(choose(0, (f[0], 1))), isscalar(tensordot(d, d, 1)), isscalar(interp(1, d, d))
    """
    check_values(target, text, **VARIABLES)
    check_effects(target, "y = where(True, k[0], 2); z = y; y += 3; return z", **VARIABLES)


@except_opencl
def test_types_that_depend_on_byte_order_or_emptiness(target):
    text = """
        np.round(d, 1), np.round(k, -1), np.round(k), imag(d), linspace(d, 4, 2)
        quantile(d, [0, 1]), bincount(k[:0], d[:0], 2)
    """
    check_values(target, text, d=VARIABLES["d"].astype(">f8"), k=VARIABLES["k"].astype(">i4"))


@except_opencl
def test_negative_powers_may_be_subnormal(target):
    x = np.array([2.0**65, -(2.0**70), 2.0**-60, 1, -np.inf, np.nan, 0], np.float32)
    check_values(target, "x ** -2, (x / 2**47) ** -8", x=x)


@except_opencl
def test_what_numpy_refuses(target):
    text = """
        return quantile(b, 0.5) # subtract
        return histogram(k, 2, weights=[1]) # same shape
        return histogram([1e16, 1e16], 3) # Too many bins
        return histogram2d(k, k[:1]) # same length
        return interp(d * 1j, d, d) # complex
        return sum(d, out=zeros(3)) # wrong shape
        return sqrt(k, dtype=int64) # int64
        return ldexp(d[:3], q) # uint64
        return add(d, 1, out=d, where=k) # bools
        copyto(d, 1, where=k) # bools
        return round(b, 1) # bools
        return isposinf(d * 1j) # real
        return vander(d, -1) # negative
        return partition(k, 1.5) # integer
        return vsplit(d, 3) # 2 or more
        return diag_indices_from(ones((2, 3))) # equal length
        return ravel_multi_index((d,), (40,)) # int indices
        return ravel_multi_index((k, k), (2**40, 2**40)) # too big
        return block((d, d)) # lists
        return matvec(d, d) # matrix
        return einsum("ii->i", ones((2, 1))) # one extent
        return linalg.multi_dot([d]) # at least two
        return ix_([[1]]) # 1 dimensional
        putmask(k, b, d) # safely
        putmask(u, b, 300) # 300
        imag(d)[0] = 1 # read-only
    """
    check_errors(target, text, **VARIABLES)


def test_a_scalar_must_fit_a_signed_item(target):
    text = """
        i[0] = u[0] # 200
        i[1:] = u[0] # 200
        i[3] += k[0] * 100 # 303
        i.fill(u[0]) # 200
        k[0] = q[0] # int64
        k[0] = s[0] # out of bounds
        k[0] = s[0] - s[0] # NaN
        return array([u[0], 1], int8) # 200
    """
    # A call that fails leaves what it stores into in no particular state.
    for line in text.strip().splitlines():
        check_errors(target, line, **copy.deepcopy(VARIABLES))
    text = """
        i[0] = u[3]; i[1] = d[1]; k[0] = q[2]
        u[0] = i[1]; i[[0]] = u[0]; i[:2] = u[:2]; i[3] = u[2, ...]
    """
    check_effects(target, text, **VARIABLES)


def test_a_scalar_must_fit_a_signed_item_in_element_code(target):
    text = """
        @elementwise
        def put(out: array, place, value):
            out[place] = value

        def f(out, values):
            put(out, arange(len(values)), values)
    """
    function, out = compiled(target, text), np.zeros(2, np.int8)
    function(out, np.array([-128, 127]))
    assert out.tolist() == [-128, 127]
    with pytest.raises(OverflowError, match="128"):
        function(out, np.array([0, 128]))


@pytest.mark.parametrize("words", [1024, 1025, 4 << 20, (6 << 20) + 3])
def test_host_arrays_around_the_sizes_at_which_copies_go_in_pieces(target, words):
    x = np.arange(words, dtype=np.int32)
    np.testing.assert_array_equal(compiled(target, "def f(x): return x[::-1] + 1")(x), x[::-1] + 1)
