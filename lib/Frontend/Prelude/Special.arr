# scipy.special's logistic, entropy and error functions. Those of one element take a float.

def expit(x):
    return 1 / (1 + exp(-x))

def log_expit(x):
    return minimum(x, 0) - log1p(exp(-abs(x)))

# Near a half, the logarithm's argument is near 1.
def logit(p):
    return log1p((2 * p - 1) / (1 - p)) if p > 0.25 else log(p / (1 - p))

def exprel(x):
    return where(x == 0, 1, where(x == inf, x, expm1(x) / x))

def xlogy(x, y):
    return where((x == 0) & (y == y), 0, x * log(y))

def xlog1py(x, y):
    return where((x == 0) & (y == y), 0, x * log1p(y))

def entr(x):
    return where(x < 0, -inf, where(x == 0, 0, -x * log(x)))

def rel_entr(x, y):
    if isnan(x) or isnan(y):
        return x + y
    if x <= 0 or y <= 0:
        return float64(0 if x == 0 and y >= 0 else inf)
    ratio = x / y
    if 0.5 < ratio < 2:
        return x * log1p((x - y) / y)
    return x * (log(ratio) if 1e-300 < ratio < inf else log(x) - log(y))

def kl_div(x, y):
    if x == 0 and y >= 0:
        return y
    divergence = rel_entr(x, y)
    return divergence - x + y if x > 0 and y > 0 else divergence

def huber(delta, r):
    return where(delta < 0, inf, where(abs(r) <= delta, r * r / 2, delta * (abs(r) - delta / 2)))

# sin(pi * x), which is exactly zero at whole numbers.
def sinpi(x):
    r = x - 2 * rint(x / 2)
    return sin(pi * (copysign(1, r) - r if abs(r) > 0.5 else r))

def ndtr(x):
    return erfc(-x * 0.7071067811865476) / 2

def erfcx(x):
    if x < 12:
        square = x * x
        # The square's rounding error would be magnified.
        correction = fma(x, x, -square) if x > -27 else float64(0)
        return exp(square) * (1 + correction) * erfc(x)
    # Laplace's continued fraction.
    denominator = x
    for k in range(10, 0, -1):
        denominator = x + k / 2 / denominator
    return 0.5641895835477563 / denominator

def log_ndtr(x):
    t = x * 0.7071067811865476
    return log(erfcx(-t) / 2) - x * x / 2 if x < -1 else log1p(-erfc(t) / 2)

# The x >= 0 at which erf is y and erfc is c. The smaller of the two must be accurate.
def inverse_error(y, c):
    if not c > 0:
        return float64(inf if c == 0 else nan)
    # Winitzki's estimate has three digits, which each of Halley's steps triples.
    w = -(log1p(-y * y) if y < 0.5 else log(c * (1 + y)))
    s = 4.33 - w / 2
    root = sqrt(s * s + w / 0.147)
    x = sqrt(w / 0.147 / (root + s) if s > 0 else root - s)
    for _ in range(2):
        if y < 0.5:
            change = (erf(x) - y) * exp(x * x) / 1.1283791670955126
            x -= change / (1 + x * change)
        else:
            # The logarithm of erfc is nearly straight.
            scaled = erfcx(x)
            change = (x * x + log(c) - log(scaled)) * scaled / 1.1283791670955126
            x -= change / (1 + change * (x - 0.5641895835477563 / scaled))
    return x

def erfinv(y):
    return copysign(inverse_error(abs(y), 1 - abs(y)), y)

def erfcinv(c):
    return copysign(inverse_error(abs(1 - c), minimum(c, 2 - c)), 1 - c)

def ndtri(p):
    return 0 - 1.4142135623730951 * erfcinv(2 * p)

def lambert_estimate(z, k):
    p = sqrt(2 * (e * z + 1))
    if k == 0:
        if abs(p) < 0.5:
            return -1 + p * (1 - p / 3)
        # Winitzki's, which has two digits over the whole plane.
        outer = 2 * log(1 + 0.8842 * p)
        return (outer - log(1 + 0.9294 * log(1 + 0.5106 * p)) - 1.213) / (1 + 1 / (outer + 4.688))
    if k == (1 if z.imag < 0 else -1):
        if abs(p) < 1:
            return -1 - p * (1 + p / 3)
        if z.imag == 0 and -1 / e < z.real < 0:
            return complex128(log(-z.real) - log(-log(-z.real)))
    first = log(z) + 2j * pi * k
    return first - log(first)

@elementwise
def lambert(z, k):
    if z == 0:
        return z if k == 0 else complex128(-inf)
    if not isfinite(z):
        return z if isnan(z) else inf + 1j * (angle(z) + 2 * pi * k)
    w = z if k == 0 and abs(z) < 0.05 else lambert_estimate(z, k)
    if abs(z) > 1e100:
        w = log(z) + 2j * pi * k
        w -= log(w)
    for _ in range(30):
        # This is w exp(w) - z over exp(w), in two factors that stay in range.
        half = exp(-w / 2)
        error = w - z * half * half
        if error == 0 or w == -1:
            break
        change = error / (w + 1 - (w + 2) * error / (2 * w + 2))
        w -= change
        if abs(change) <= 1e-9 * abs(w):
            break
    return w

def lambertw(z, k, tol):
    return lambert(asarray(z).astype(complex128), asarray(k).astype(int64))

def real_floats(a):
    a = asarray(a)
    if a.dtype.kind == "c":
        raise NotImplementedError("logsumexp() and log_softmax() take real numbers")
    return a * 1.0

def logsumexp(a, axis, b, keepdims, return_sign):
    a = atleast_1d(real_floats(a))
    if b is not None:
        kind = result_type(a, b if isscalar(b) else asarray(b))
        a, b = broadcast_arrays(a.astype(kind), asarray(b, kind))
        a = where(b == 0, -inf, a)
    top = a.max(axis, keepdims=True, initial=-inf)
    # The largest terms are counted apart, or a sum near 1 would lose the rest.
    rest, first = where(a == top, 0, exp(a - top)), (a == top).astype(a.dtype)
    if b is not None:
        rest, first = b * rest, b * first
    rest, first = rest.sum(axis, keepdims=keepdims), first.sum(axis, keepdims=keepdims)
    total = first + rest
    size = abs(total) if return_sign else total
    result = where((first == 1) & (rest > -1), log1p(rest), log(size)) + top.reshape(total.shape)
    return (result, sign(total)) if return_sign else result

def softmax(x, axis):
    x = asarray(x)
    terms = exp(x - x.max(axis, keepdims=True))
    return terms / terms.sum(axis, keepdims=True)

def log_softmax(x, axis):
    x = asarray(x) if asarray(x).dtype.kind in ("i", "u") else real_floats(x)
    top = x.max(axis, keepdims=True)
    shifted = x - where(isfinite(top), top, 0)
    return shifted - log(exp(shifted).sum(axis, keepdims=True))
