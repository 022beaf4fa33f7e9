# scipy.special's Bessel functions of real order and argument. Those of one element take a float64.
# The formulas are in NIST's Digital Library of Mathematical Functions, chapter 10.

def leading_term(v, x):
    if abs(v) < 150:
        return (x / 2) ** v / gamma(v + 1)
    return scipy.special.gammasgn(v + 1) * exp(v * log(x / 2) - lgamma(v + 1))

# J with a `sign` of -1, and I with 1.
def by_series(v, x, sign):
    term = total = float64(1)
    k = float64(0)
    while k < -v or abs(term) > 1e-17 * abs(total):
        k += 1
        term *= sign * x * x / (4 * k * (v + k))
        total += term
    return leading_term(v, x) * total

# Hankel's expansion of J, for x > 25 + v**2 / 2.
def by_expansion(v, x):
    term, p, q = float64(1), float64(1), float64(0)
    for k in range(1, 40, 2):
        term *= (4 * v * v - (2 * k - 1) ** 2) / (8 * k * x)
        q += term
        term *= ((2 * k + 1) ** 2 - 4 * v * v) / (8 * (k + 1) * x)
        p += term
        if abs(term) < 1e-17:
            break
    # Subtracting the phase from x would round it.
    sine, cosine = ops.sinpi(v / 2 + 0.25), ops.sinpi(0.25 - v / 2)
    return (cos(x) * (p * cosine + q * sine) + sin(x) * (p * sine - q * cosine)) * sqrt(2 / pi / x)

# Miller's backward recurrence. Gives J of the orders base, base + 1 and base + n.
def by_recurrence(base, n, x):
    size = maximum(n, x)
    k = ceil(size / 2 + 6 * cbrt(size) + 4)
    higher, even, wanted, total = float64(0), float64(1), float64(0), float64(0)
    while k > 0:
        order = base + 2 * k
        total = order * even + total * ((base + k) / (k + 1))
        higher = order * (2 / x) * even - higher
        wanted = even if 2 * k == n else higher if 2 * k - 1 == n else wanted
        even = (order - 1) * (2 / x) * higher - even
        scale = float64(2.0**-600 if abs(even) > 2.0**600 else 1.0)
        higher, even, wanted, total = higher * scale, even * scale, wanted * scale, total * scale
        k -= 1
    # Neumann's series in the even orders sums to the leading term.
    scale = leading_term(base, x) / (even + total)
    return even * scale, higher * scale, (wanted if n > 0 else even) * scale

# For x >= 0, and a v that is no negative integer.
def first_kind(v, x):
    if x > 25 + v * v / 2:
        return by_expansion(v, x)
    if x * x <= 8 * (maximum(v, 0) + 1):
        return by_series(v, x, -1)
    if v * log(e * x / (2 * v)) < -800:
        return float64(0)
    n = floor(v)
    order = v - n
    if x > 27 and v < x:
        current, higher = by_expansion(order, x), by_expansion(order + 1, x)
        while n > 0:
            order, n = order + 1, n - 1
            current, higher = higher, 2 * order / x * higher - current
    else:
        current, higher, wanted = by_recurrence(order, n, x)
        if n >= 0:
            return wanted
    while n < 0:
        current, higher = 2 * order / x * current - higher, current
        order, n = order - 1, n + 1
    return current

def of_any_sign(v, x):
    is_whole = v == floor(v)
    if not (isfinite(v) and isfinite(x)) or (x < 0 and not is_whole):
        return float64(nan)
    value = first_kind(abs(v) if is_whole else v, abs(x))
    return -value if v % 2 == 1 and (x < 0) != (v < 0) else value

def jv(v, x):
    # A recurrence takes a step for each order.
    if 1e6 < abs(v) < inf and abs(x) <= 25 + v * v / 2 and not (v > 0 and abs(x) < v / 2):
        raise NotImplementedError("jv() takes orders up to a million")
    return float64(0) if isinf(v) and 0 <= x <= 2 else of_any_sign(v, x)

def j0(x):
    return of_any_sign(float64(0), x)

def j1(x):
    return of_any_sign(float64(1), x)

# I and K are integrals of a bell curve through a saddle point, for which the trapezoidal rule
# converges geometrically. This is the logarithm of its height for I, less x.
def height(v, x):
    return v * (v / (hypot(v, x) + x) - arcsinh(v / x))

# factor * exp(exponent), of which the second may overflow alone.
def grown(factor, exponent):
    return exp(exponent / 2) * factor * exp(exponent / 2)

# I times exp(-damping), for x and v that are not negative.
def growing(v, x, damping):
    r = hypot(v, x)
    if r <= 20:
        return by_series(v, x, 1) * exp(-damping)
    h, total = 0.5 / sqrt(r), float64(0.5)
    for k in range(1, 25):
        decay = 2 * r * sin(k * h / 2) ** 2
        total += exp(-decay) * (cos(v * (k * h - sin(k * h))) if v > 0 else float64(1))
        if decay > 38:
            break
    return grown(total * h / pi, height(v, x) + (x - damping))

# exp(s) - 1 - s.
def curvature(s):
    if abs(s) > 0.1:
        return expm1(s) - s
    series = float64(0)
    for k in range(11, 1, -1):
        series = s / k * (1 + series)
    return s * series

# K times exp(-damping), for x > 0 and v >= 0.
def decaying(v, x, damping):
    r = hypot(v, x)
    right = r / 2 + v / 2
    left, h, total = x * (x / right / 4), 0.6 / sqrt(r + 7), float64(1)
    s, term, log_left = float64(0), float64(1), 2 * log(x) - log(4 * right)
    while term > 1e-18:
        s += h
        up, down = curvature(s), curvature(-s)
        # `left` may have underflowed, and `up` overflowed.
        far = left * up if s < 45 else exp(log_left + s)
        term = exp(-right * up - left * down) + exp(-right * down - far)
        total += term
    return grown(total * h / 2, -height(v, x) - (x + damping))

def modified_first(v, x, is_scaled):
    is_whole, size = v == floor(v), abs(x)
    if not (isfinite(v) and isfinite(x)) or (x < 0 and not is_whole):
        return float64(nan)
    damping = size if is_scaled else float64(0)
    value = growing(abs(v), size, damping)
    if v < 0 and not is_whole:
        if x == 0:
            return float64(nan if is_scaled else inf)
        value += 2 / pi * ops.sinpi(-v) * decaying(-v, x, damping)
    return -value if v % 2 == 1 and x < 0 else value

def modified_second(v, x, is_scaled):
    if x == 0:
        return float64(inf)
    if not (x > 0 and isfinite(v)):
        return float64(nan)
    if x == inf:
        return float64(nan if is_scaled else 0)
    return decaying(abs(v), x, -x if is_scaled else float64(0))

def iv(v, x):
    return float64(0) if isinf(v) and isfinite(x) else modified_first(v, x, False)

def ive(v, x):
    return modified_first(v, x, True)

def i0(x):
    return iv(float64(0), x)

def i1(x):
    return iv(float64(1), x)

def i0e(x):
    return float64(0) if isinf(x) else ive(float64(0), x)

def i1e(x):
    return 1 / x if isinf(x) else ive(float64(1), x)

def kv(v, x):
    return modified_second(v, x, False)

def kve(v, x):
    return modified_second(v, x, True)

def k0(x):
    return kv(float64(0), x)

def k1(x):
    return kv(float64(1), x)

def numpy_i0(x):
    x = asarray(x)
    if x.dtype.kind == "c":
        raise TypeError("i0 not supported for complex values")
    return asarray(scipy.special.i0(x), (x * 1.0).dtype)

def kaiser(M, beta):
    middle = (M - 1.0) / 2 if M != 1 else 1.0
    place = where(M == 1, 0.0, (arange(M * 1.0) - middle) / middle)
    return scipy.special.i0(beta * sqrt(1 - place**2)) / scipy.special.i0(beta * 1.0)
