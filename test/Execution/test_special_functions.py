"""scipy.special, against mpmath for accuracy, and against SciPy for edges and dtypes."""

import itertools

import mpmath as mp
import numpy as np
import pytest
import scipy
from scipy import special

import arrjit
from harness import assert_same, check, compiled, random_array

COUNT = 60


def between(low, high):
    return lambda rng: rng.uniform(low, high, COUNT)


def powers(low, high):
    return lambda rng: 10 ** rng.uniform(low, high, COUNT)


def whole(low, high):
    return lambda rng: rng.integers(low, high, COUNT).astype(float)


def erfcinv(c):
    start = special.erfcinv(float(c))
    return mp.findroot(lambda x: mp.log(mp.erfc(x) / c), start)


def lower(a, x):
    return mp.gammainc(a, 0, x, regularized=True)


def upper(a, x):
    return mp.gammainc(a, x, regularized=True)


def betainc(a, b, x):
    return mp.betainc(a, b, 0, x, regularized=True)


def case(name, exact, *domains, relative=4e-15, absolute=0):
    return name, exact, domains, relative, absolute


# Each domain has a sampler for each argument. docs/accuracy.md gives these bounds.
ACCURACY = [
    case("expit", lambda x: 1 / (1 + mp.exp(-x)), [between(-700, 40)]),
    case("log_expit", lambda x: -mp.log1p(mp.exp(-x)), [between(-700, 700)]),
    case("logit", lambda p: mp.log(p / (1 - p)), [between(0, 1)], [between(0.4999, 0.5001)]),
    case(
        "rel_entr", lambda x, y: x * mp.log(x / y), [between(1, 1.1)] * 2, [powers(-200, 200)] * 2
    ),
    case("ndtr", mp.ncdf, [between(-37, 9)], relative=4e-13),
    case(
        "log_ndtr",
        lambda x: mp.log(mp.ncdf(x)),
        [between(-300, 0)],
        [between(-2, 8)],
        relative=3e-14,
    ),
    case("erfcx", lambda x: mp.exp(x * x) * mp.erfc(x), [between(-26, 30)], [powers(-3, 5)]),
    case("erfinv", mp.erfinv, [between(-1, 1)], [powers(-300, 0)]),
    case("erfcinv", erfcinv, [between(0, 2)], [powers(-300, 0)]),
    case("ndtri", lambda p: -mp.sqrt(2) * erfcinv(2 * p), [between(0, 1)], [powers(-300, 0)]),
    case("digamma", mp.digamma, [between(-30, 30)], [powers(-9, 9)], absolute=4e-15),
    case(
        "beta",
        mp.beta,
        [between(-9, 20)] * 2,
        [powers(-3, 2)] * 2,
        [between(0, 9), powers(1, 9)],
        relative=2e-13,
    ),
    case("betaln", lambda a, b: mp.log(mp.beta(a, b)), [powers(-3, 9)] * 2, absolute=2e-14),
    case(
        "binom", mp.binomial, [whole(0, 900), whole(0, 120)], [between(-9, 50)] * 2, relative=2e-13
    ),
    case("gammainc", lower, [powers(-4, 2)] * 2, [between(900, 1100)] * 2, relative=2e-13),
    case("gammaincc", upper, [powers(-9, 2)] * 2, [whole(200_000, 203_000)] * 2, relative=2e-13),
    case(
        "betainc",
        betainc,
        [powers(-1, 2), powers(-1, 2), between(0, 1)],
        [between(1, 5), powers(5, 6), powers(-7, -5)],
        relative=4e-13,
    ),
    case("zeta", mp.zeta, [between(1, 40), powers(-2, 1)], [between(1, 4), powers(0, 6)]),
    case("zeta", mp.zeta, [between(-40, 40)], [between(-1, 1)], relative=2e-13),
    case("j0", mp.j0, [between(-40, 40)], [powers(-5, 12)], absolute=2e-15),
    case("j1", mp.j1, [between(-40, 40)], [powers(-5, 12)], absolute=2e-15),
    case(
        "jv",
        mp.besselj,
        [between(-9, 60), between(0, 90)],
        [whole(-200, 200), between(-300, 300)],
        relative=2e-13,
        absolute=4e-15,
    ),
    case("i0", lambda x: mp.besseli(0, x), [between(-30, 30)], [between(0, 713)]),
    case(
        "iv",
        mp.besseli,
        [between(0, 60), between(0, 90)],
        [between(-9, 0), between(0, 1)],
        relative=2e-13,
    ),
    case(
        "ive",
        lambda v, x: mp.besseli(v, x) * mp.exp(-x),
        [between(0, 9), powers(-3, 9)],
        relative=2e-13,
    ),
    case(
        "kv",
        mp.besselk,
        [between(-60, 60), between(0, 90)],
        [between(0, 2), powers(-30, 1)],
        relative=2e-13,
    ),
    case(
        "kve",
        lambda v, x: mp.besselk(v, x) * mp.exp(x),
        [between(0, 9), powers(-3, 9)],
        relative=2e-13,
    ),
]


def function_of(target, name, count):
    names = ", ".join("abc"[:count])
    return compiled(target, f"def f({names}): return scipy.special.{name}({names})")


@pytest.mark.parametrize("row", ACCURACY, ids=[row[0] for row in ACCURACY])
def test_accuracy(target, row):
    name, exact, domains, relative, absolute = row
    rng = np.random.default_rng(0)
    arguments = np.hstack([[sample(rng) for sample in domain] for domain in domains])
    with mp.workdps(40):
        expected = [float(exact(*map(mp.mpf, point))) for point in arguments.T]
    actual = function_of(target, name, len(arguments))(*arguments)
    np.testing.assert_allclose(actual, expected, relative, absolute + 1e-300)


EDGES = [-np.inf, -3, -2.5, -2, -1.5, -1, -0.5, 0, 0.25, 1, 2, 3.5, 40, np.inf, np.nan]
NAMES = """erf erfc gammaln log1p expm1 exp2 cbrt expit log_expit logit exprel xlogy xlog1py entr
    rel_entr kl_div huber ndtr log_ndtr ndtri erfcx erfinv erfcinv loggamma gammasgn psi gammainc
    gammaincc beta betaln betainc binom jv j0 j1 iv i0 i1 i0e i1e ive kv k0 k1 kve"""


@pytest.mark.parametrize("name", NAMES.split())
def test_edges(name):
    theirs = getattr(special, name)
    arguments = np.array(list(itertools.product(EDGES, repeat=theirs.nin))).T
    with np.errstate(all="ignore"):
        expected = theirs(*arguments)
    actual = function_of("cpu", name, theirs.nin)(*arguments)
    wrong = ~np.isclose(actual, expected, 1e-12, 1e-15, equal_nan=True)
    assert not wrong.any(), np.column_stack([arguments.T, actual, expected])[wrong]


@pytest.mark.parametrize("name", ["expit", "xlogy", "entr", "ndtr", "log1p", "huber"])
def test_dtypes(name):
    theirs = getattr(special, name)
    function = function_of("cpu", name, theirs.nin)
    for dtype in (np.int64, np.float32, np.float64):
        arguments = [np.arange(1, 4, dtype=dtype)] * theirs.nin
        assert_same(function(*arguments), theirs(*arguments), ulps=4)


@pytest.mark.parametrize("k", [0, -1, 1, 3])
def test_lambert_w(target, k):
    near = random_array(300, complex) / 4
    z = np.concatenate(
        [near, near * 9, near * 1e200, near * 1e-200, near / 9 - 1 / np.e, near.real]
    )
    actual = compiled(target, "scipy.special.lambertw(z, k)")(z=z, k=k)
    np.testing.assert_allclose(actual, special.lambertw(z, k, 1e-14), 1e-13)


def test_sums_and_counts(target):
    text = """
        def f(a, b, n):
            s = scipy.special
            return (
                s.logsumexp(a), s.logsumexp(a, 1, keepdims=True), s.logsumexp(a, 0, abs(b)),
                *s.logsumexp(a, 1, b, return_sign=True), s.logsumexp([0, -40]),
                s.logsumexp(float32(b), b=2), s.erf(b, dtype=float32), s.factorial([3, 4]),
                s.softmax(a, 1), s.log_softmax(a, 0), s.factorial(n), s.comb(n, 3),
                s.comb(n, 2, repetition=True), s.polygamma(1, abs(b)), i0(b), kaiser(9, 4.5),
                kaiser(1, 2),
            )
    """
    a, b = random_array((2, 5, 7), np.float64)
    check(target, text, a * 200, b, np.arange(-1, 12), names={"scipy": scipy}, ulps=64)


@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("kv", [(1e-3, 1e-200), (1e-20, 1e-300), (0.01, 1e-170)]),
        ("betainc", [(5, 1e-17, 0.99), (10, 1e-3, 0.99), (0.01, 0.05, 0.7), (1e300, 0.3, 0.5)]),
        ("beta", [(np.inf, 2)]),
        ("binom", [(1e-8, 100), (1e300, 0.5), (2.5, 70.25)]),
        ("jv", [(1e9, 1e3)]),
    ],
)
def test_extreme_parameters(name, points):
    exact = {"kv": mp.besselk, "binom": mp.binomial}.get(name)
    arguments = np.array(points, float).T
    with mp.workdps(320):
        expected = (
            [float(exact(*each)) for each in points]
            if exact
            else getattr(special, name)(*arguments)
        )
    np.testing.assert_allclose(
        function_of("cpu", name, len(arguments))(*arguments), expected, 1e-12
    )


def test_sums_of_infinities():
    a = np.array([[-np.inf, -np.inf], [np.inf, 1], [np.nan, 1], [-np.inf, 2], [3, 3]])
    check("cpu", "scipy.special.logsumexp(a, 1)", a=a, names={"scipy": scipy}, ulps=2)


def test_under_jit_they_fuse():
    @arrjit.jit
    def score(x):
        return special.ndtri(special.expit(x)) + scipy.special.digamma(2 + x * x)

    x = random_array(50, np.float64)
    assert_same(score(x), score.__wrapped__(x), atol=1e-14)
    assert score.explain(x).kernels == 1


def test_refusals():
    for text, message in [
        ("scipy.special.psi(x * 1j)", "takes real numbers"),
        ("scipy.special.comb(x, 2, exact=True)", "integers of any size"),
        ("scipy.special.jv(1e20 * x, 1e20)", "up to a million"),
        ("scipy.special.zeta(2, 0.5 - 1e12 * x)", "minus a million"),
        ("scipy.special.hyp2f1(1, 2, 3, x)", "scipy.special.hyp2f1"),
    ]:
        with pytest.raises(NotImplementedError, match=message):
            compiled("cpu", text)(x=np.ones(2))
