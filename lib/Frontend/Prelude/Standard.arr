# Functions of Python's cmath, math, operator and functools modules.

def single_complex(z):
    if not isscalar(z) and not (isinstance(z, ndarray) and z.ndim == 0):
        raise TypeError("'cmath' takes single numbers")
    return complex128(z)

# Where one part of z is NaN, Python's tables differ from NumPy's in a few places.
def beside_nan(name, z, w):
    if name in ("tan", "tanh", "acosh") and (z.imag if name == "tan" else z.real) == 0:
        return complex128(complex(nan, nan))
    if name in ("sin", "asin", "acos") and isinf(z.imag if name == "sin" else z.real):
        return complex128(complex(nan, inf if name == "acos" else -inf))
    return complex128(complex(inf, nan)) if name == "sinh" and isinf(z.real) else w

# Python raises where C signals an invalid operation, a pole or an overflow.
@elementwise
def checked(name, ufunc, z):
    w = ufunc(z)
    if name != "abs" and isnan(z):
        w = beside_nan(name, z, w)
    is_infinite = isfinite(z) and isinf(w)
    if is_infinite and name not in ("log", "log10", "atan", "atanh"):
        raise OverflowError("math range error")
    if is_infinite or (isnan(w) and not isnan(z)):
        raise ValueError("math domain error")
    return w

def apply(name, ufunc, z):
    return complex(checked(name, ufunc, single_complex(z)))

@elementwise
def divisor(z):
    if z == 0:
        raise ValueError("math domain error")
    return z

def logarithm(z, base):
    w = apply("log", log, z)
    return w if base is None else w / complex(divisor(complex128(apply("log", log, base))))

def classify(name, ufunc, z):
    return bool(ufunc(single_complex(z)))

def phase(z):
    return float(angle(single_complex(z)))

def polar(z):
    return float(checked("abs", absolute, single_complex(z))), phase(z)

@elementwise
def from_polar(r, phi):
    if isinf(phi) and r != 0 and not isnan(r):
        raise ValueError("math domain error")
    if r == 0 and not isfinite(phi):
        return complex128(0)
    if isinf(r) and isnan(phi):
        return complex128(complex(inf, nan))
    if phi == 0:
        return complex128(complex(r, 0.0 if isnan(r) else phi * copysign(1, r)))
    return complex128(complex(r * cos(phi), r * sin(phi)))

def rect(r, phi):
    if iscomplexobj(r) or iscomplexobj(phi):
        raise TypeError("rect() takes real numbers")
    return complex(from_polar(single_complex(r).real, single_complex(phi).real))

def are_close_reals(a, b, rel_tol, abs_tol):
    if iscomplexobj(a) or iscomplexobj(b):
        raise TypeError("'math' needs real numbers")
    return are_close(a, b, rel_tol, abs_tol)

def are_close(a, b, rel_tol, abs_tol):
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError("tolerances must be non-negative")
    a, b = single_complex(a), single_complex(b)
    bound = maximum(rel_tol * maximum(abs(a), abs(b)), abs_tol)
    return bool((a == b) | (isfinite(a) & isfinite(b) & (abs(a - b) <= bound)))

def product(iterable, start):
    for item in iterable:
        start = start * item
    return start

def natural(n):
    if not isscalar(n) or result_type(n).kind not in ("b", "i", "u"):
        raise TypeError("factorial() and comb() take integers")
    if n < 0:
        raise ValueError("factorial() and comb() take no negative numbers")
    return int(n)

def factorial(n):
    return product(range(2, natural(n) + 1), 1)

def comb(n, k):
    n, k = natural(n), natural(k)
    count = int(k <= n)
    for taken in range(1, min(k, n - k) + 1):
        # Dividing first keeps every step within the result.
        common = math.gcd(count, taken)
        count = count // common * ((n - taken + 1) // (taken // common))
    return count

def magnitude(a):
    return abs(a)

def getitem(a, b):
    return a[b]

def reduce(function, iterable, initial):
    if len(initial) > 1:
        raise TypeError("reduce expected at most 3 arguments")
    if len(initial) == 0 and len(iterable) == 0:
        raise TypeError("reduce() of empty iterable with no initial value")
    total = initial[0] if len(initial) else iterable[0]
    for k in range(1 - len(initial), len(iterable)):
        total = function(total, iterable[k])
    return total

def distance(p, q):
    if len(p) != len(q):
        raise ValueError("both points must have the same number of dimensions")
    return float(hypot.reduce(asarray(p, float64) - asarray(q, float64), initial=0.0))
