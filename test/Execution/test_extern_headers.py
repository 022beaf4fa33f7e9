"""Declarations as they stand in headers, and outputs that are summed."""

import functools
import re
import subprocess

import numpy as np
import pytest

import arrjit
from batches import whole_numbers
from harness import assert_same, compiled

X = np.array([-2.5, 0.5, 3.0])
CBLAS, STATISTICS = "cblas.h", "gsl/gsl_statistics_double.h"


@functools.cache
def header(name):
    source = f"#include <{name}>"
    process = subprocess.run(["cc", "-E", "-"], input=source, capture_output=True, text=True)
    if process.returncode:
        pytest.skip(f"{name} is not installed")
    if "openblas_" in process.stdout:
        pytest.skip("OpenBLAS's header has other names for the parameters")
    return process.stdout


def blas(name, lengths):
    return arrjit.extern(header(CBLAS), "libblas.so.3", name=f"cblas_{name}", lengths=lengths)


def statistic(name, lengths):
    text = header(STATISTICS)
    return arrjit.extern(text, "libgsl.so", name=f"gsl_stats_{name}", lengths=lengths)


def library(folder, source):
    (folder / "f.c").write_text(source)
    subprocess.run(["cc", "-shared", "-fPIC", "f.c", "-o", "libf.so"], cwd=folder, check=True)
    return folder / "libf.so"


# ---- Debian's headers --------------------------------------------------------------------------


@pytest.mark.parametrize(
    ("name", "prefix", "link", "refused"),
    [
        (CBLAS, "cblas_", "libblas.so.3", ["cblas_xerbla"]),
        (STATISTICS, "gsl_stats_", "libgsl.so", []),
    ],
)
def test_declarations_need_only_their_lengths(name, prefix, link, refused):
    declarations = re.findall(rf"\b({prefix}\w+)\s*\((.*?)\)", header(name), re.DOTALL)
    assert len(declarations) > 50
    failed = []
    for function, parameters in declarations:
        pointers = re.findall(r"(\w+)\s*(?:\*\s*(\w+)|(\w+)\[\])", parameters)
        lengths = [f"{'double' * (kind == 'void')} {a or b}[4]" for kind, a, b in pointers]
        try:
            arrjit.extern(header(name), link, name=function, lengths=",".join(lengths), pure=False)
        except NotImplementedError:
            failed.append(function)
    assert failed == refused


def test_cblas(target):
    a, x = whole_numbers((3, 4), np.float64), whole_numbers((5, 8), np.float64, seed=1)[:, ::2]
    dot = blas("ddot", "X[N : incX], Y[N : incY]")
    assert_same(dot(x, a[0], target=target), x @ a[0])
    axpy = blas("saxpy", "X[N : incX], Y[N : incY]")
    assert_same(axpy(2, x, Y=a[0], target=target), np.float32(2 * x + a[0]))
    gemv = blas("dgemv", "A[M][N : lda], X[N : incX], Y[M : incY]")
    assert_same(gemv("CblasRowMajor", "CblasNoTrans", 1, a, x, 0, target=target), x @ a.T)
    with pytest.raises(ValueError, match="one of CblasColMajor, CblasRowMajor, not 'Row'"):
        gemv("Row", 111, 1, a, x, 0)
    z = x + 1j * x[::-1]
    scale = blas("zscal", "double complex alpha, double complex X[N : incX]")
    assert_same(scale(2j, z, target=target), 2j * z)


def test_gsl_statistics(target):
    x = whole_numbers((7, 5), np.float64).T
    row = "data[n : stride]"
    assert_same(statistic("mean", row)(x, target=target), x.mean(1), atol=1e-14)
    assert_same(statistic("minmax", row)(data=x, target=target), (x.min(1), x.max(1)))
    median, _ = statistic("median", "sorted_data[n : stride]")(x, target=target)
    assert_same(median, np.median(x, 1))
    covariance = statistic("covariance", "data1[n : stride1], data2[n : stride2]")
    assert_same(covariance(x, x[0], target=target), np.cov(x)[0], atol=1e-13)


@pytest.mark.targets("cpu")
def test_elements_that_lie_apart_are_not_copied(target):
    x = whole_numbers((7, 5), np.float64).T
    assert "C's layout" in statistic("mean", "data[n]").explain(x, 1)
    assert "C's layout" not in statistic("mean", "data[n : stride]").explain(x)
    assert_same(statistic("max", "data[n : stride]")(x[:, ::-1]), x.max(1))


@pytest.mark.parametrize("const", ["const", ""])
def test_fortran_passes_its_counts_by_pointer(target, const):
    text = f"double ddot_({const} int *n, double *x, int *incx, const double *y, const int *incy);"
    dot = arrjit.extern(text, "libblas.so.3", lengths="const x[*n : incx], y[n : *incy]")
    x = whole_numbers((4, 6), np.float64)
    assert_same(dot(x[:, ::2], x[:3, 0], target=target), x[:, ::2] @ x[:3, 0])


# ---- The forms of declarations -----------------------------------------------------------------


@pytest.mark.parametrize(
    "text",
    [
        '#define REAL double\n#define API extern \\\n __attribute__((visibility("default")))\n'
        "#define TWICE(x) x x\n#include <math.h>\nAPI REAL fabs(REAL);",
        "[[nodiscard, gnu::const]] double fabs(double x [[maybe_unused]]) noexcept(true);",
        '__declspec(dllimport) __declspec(deprecated("no; (use g")) double __cdecl fabs(double);',
        'extern "C" { enum { A = 1 << 2, B = A | 1, }; typedef double real, *p; real fabs(real); }',
    ],
)
def test_what_a_header_puts_around_a_declaration(text):
    assert_same(arrjit.extern(text, "libm.so.6")(X), abs(X))


TYPES = """
#define LANES (1 + 2)
typedef enum mode { SUM = -1, PRODUCT } mode;
enum { PAIR = PRODUCT + 2 };
typedef const double *input;
typedef double *output, triple[LANES];
typedef struct weights *weights;
struct weights { double w[PAIR]; };
void mix(mode m, input x, const triple t, const struct weights *w, const output y)
"""
MIX = "{ for (int i = 0; i < PAIR; ++i) y[i] = m == SUM ? x[i] + t[2] : x[i] * w->w[i]; }"


def test_enums_macros_and_typedefs_of_pointers_and_arrays(target, tmp_path):
    text = f"""
mix = extern({TYPES!r}, lengths="x[PAIR], y[PAIR]")
def f(x, t): return mix("SUM", x, t, ([2, 3],)), mix(0, x, t, ([2, 3],))
"""
    x = whole_numbers((4, 2), np.float64)
    results = compiled(target, text, link=library(tmp_path, TYPES + MIX))(x, X)
    assert_same(results, (x + 3, x * [2, 3]))


HEADER = """
typedef long double real;
typedef union { int a; } float4;
typedef void (*callback)(int);
typedef struct { char *name; } state;
enum __attribute__((packed)) small { ONE };
static inline int helper(int x) { if (x) { return fabs(x); } return 0; }
extern char **variable;
double fabs(double), other(int);
double floor(double);
int a(real); int b(float4); int c(callback); int d(state); int e(enum small);
int f(int) __asm__("g");
int g(const state *s);
"""


def test_one_function_of_a_header():
    assert_same(arrjit.extern(HEADER, "libm.so.6", name="floor")(X), np.floor(X))
    assert_same(arrjit.extern(header("math.h"), "libm.so.6", name="ceil")(X), np.ceil(X))
    with pytest.raises(arrjit.LinkError, match="the context 's' is not linked"):
        arrjit.extern(HEADER, {"g": 1}, name="g")()


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (HEADER, {"name": "a"}, "'real' cannot be used: 'long double'"),
        (HEADER, {"name": "b"}, "'float4' cannot be used: a union"),
        (HEADER, {"name": "c"}, "'callback' cannot be used"),
        (HEADER, {"name": "d"}, "'state' cannot be used: a pointer within"),
        (HEADER, {"name": "e"}, "'small' cannot be used: the attribute 'packed'"),
        (HEADER, {"name": "f"}, "an asm label"),
        (HEADER, {"name": "h"}, "declares no function 'h'"),
        ("#pragma pack(1)\nstruct s { char a; int b; }; int f(struct s)", {}, "pragma pack"),
        ("#ifdef A\n#define T int\n#endif\nT f(T)", {}, "cc -E"),
        ("__attribute__((ms_abi)) int f(int)", {}, "'ms_abi'"),
        ("enum { A = 1 / 0 }; int f(int)", {}, "divides by zero"),
        ("int f(int n, float *x)", {"lengths": "y[n]"}, "'y' twice, or it is not a parameter"),
        ("int f(int n, float *x)", {"lengths": "n[2]"}, "is not a pointer"),
        ("int f(int n, float *x)", {"lengths": "double x[n]"}, "float32, not float64"),
        ("int f(int n, void *x)", {"lengths": "x[n]"}, "needs its elements' type"),
        ("int f(int n, float *x)", {"lengths": {"x": "n"}}, "a string for 'lengths'"),
        ("int f(int n, const float x[n])", {"summed": "x"}, "not an array of numbers that"),
        ("double j00(double)", {}, "'j00' is not defined"),
    ],
)
def test_errors_come_with_the_declaration(text, options, cause):
    with pytest.raises(arrjit.Error, match=cause):
        arrjit.extern(text, "libm.so.6", **options)


def test_arguments_by_name():
    ldexp = arrjit.extern("double ldexp(double x0, int exponent)", "libm.so.6")
    assert_same((ldexp(X, exponent=2), ldexp(exponent=2, x0=X)), (4 * X, 4 * X))
    with pytest.raises(TypeError, match="power"):
        ldexp(X, power=2)


# ---- Summed outputs ----------------------------------------------------------------------------

BACKWARD = """
float backward(int m, int n, const float w[m][n], const float x[n], const float dy[m],
               float dw[m][n], float dx[n])
"""
BACKWARD_BODY = """{
  for (int i = 0; i < m; ++i)
    for (int j = 0; j < n; ++j) { dw[i][j] = dy[i] * x[j]; dx[j] += dy[i] * w[i][j]; }
  return x[0];
}"""


@pytest.mark.parametrize("batch", [(), (0,), (150,), (3, 50)])
def test_a_summed_output(target, batch, tmp_path):
    backward = arrjit.extern(BACKWARD, library(tmp_path, BACKWARD + BACKWARD_BODY), summed="dw")
    w, x = whole_numbers((256, 256)), whole_numbers((*batch, 256), seed=1)
    dy = whole_numbers((*batch[-1:], 256), seed=2)
    wide = np.broadcast_to(dy, x.shape)
    dw = wide.reshape(-1, 256).T @ x.reshape(-1, 256)
    # All of `dw` would take 39 MB. For a GPU, the host has a second copy of each block.
    results = backward(w, x, dy, target=target, memory_limit=(20 if target == "cpu" else 36) << 20)
    for result, expected in zip(results, (x[..., 0], dw, wide @ w), strict=True):
        np.testing.assert_array_equal(result, expected, strict=True)


def test_an_error_does_not_quote_a_whole_header():
    text = "".join(f"double f{k}(double x);\n" for k in range(100))
    with pytest.raises(SyntaxError, match="unless name= chooses one") as raised:
        arrjit.extern(text, "libm.so.6")
    assert "f99" not in str(raised.value) and "<extern>" not in str(raised.value)
