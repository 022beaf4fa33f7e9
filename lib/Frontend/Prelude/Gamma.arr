# scipy.special's gamma, beta and zeta functions. Those of one element take a float64.
# The formulas are in NIST's Digital Library of Mathematical Functions, chapters 5, 8 and 25.

def is_pole(x):
    return x <= 0 and x == floor(x)

def loggamma(x):
    return where(x < 0, nan, lgamma(x))

def gammasgn(x):
    if isnan(x) or (x < 0 and x == floor(x)):
        return float64(nan)
    return copysign(1, ops.sinpi(x) if x < 0 else x)

def digamma(x):
    if is_pole(x):
        return copysign(inf, -x) if x == 0 else float64(nan)
    total = float64(0)
    if x < 0:
        total, x = -pi / tan(pi * (x - rint(x))), 1 - x
    while x < 10:
        total -= 1 / x
        x += 1
    w = 1 / (x * x)
    series = float64(0)
    for bernoulli in (1 / 12, -691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12):
        series = w * (bernoulli + series)
    return total + (log(x) - 0.5 / x - series)

# What Stirling's formula lacks of lgamma(x), from x = 10 up.
def stirling_error(x):
    w, series = 1 / (x * x), float64(0)
    for term in (1 / 156, -691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12):
        series = term + w * series
    return series / x

# d - log(ratio), where ratio is 1 + d.
def excess(d, ratio):
    if abs(d) > 0.4:
        return d - log(ratio)
    y, series = d / (2 + d), float64(0)
    for k in range(13, 0, -1):
        series = y * y * (1 / (2 * k + 1) + series)
    return y * (d - 2 * series)

# For a and b that are not poles.
def log_beta(a, b):
    low, high = minimum(a, b), maximum(a, b)
    total = low + high
    if high == inf:
        return float64(nan if low == inf else -inf if low > 0 else inf)
    if high < 10 or total < 10:
        return lgamma(low) + lgamma(high) - lgamma(total)
    common = stirling_error(high) - stirling_error(total) + (high - 0.5) * log1p(-low / total)
    if low < 10:
        return common + lgamma(low) + low * (1 - log(total))
    return common + stirling_error(low) + low * log(low / total) + log(2 * pi / low) / 2

# Where one argument is a pole and their sum is too, the quotient has a limit.
# Gives the arguments that have its magnitude, and its sign.
def without_poles(a, b):
    low, high = minimum(a, b), maximum(a, b)
    if is_pole(low) and low > -inf and high > 0 and high == floor(high) and low + high < 1:
        return 1 - low - high, high, 1 - 2 * (high % 2)
    return a, b, float64(1)

def betaln(a, b):
    a, b, _ = without_poles(a, b)
    return float64(inf) if is_pole(a) or is_pole(b) else log_beta(a, b)

def beta(a, b):
    a, b, factor = without_poles(a, b)
    if is_pole(a) or is_pole(b):
        # Where both are poles, SciPy takes the sign from the second.
        return float64(-inf if is_pole(a) and a > -inf and b < 0 and b % 2 == 1 else inf)
    if is_pole(a + b):
        return float64(0)
    return factor * gammasgn(a) * gammasgn(b) * gammasgn(a + b) * exp(log_beta(a, b))

def binom(n, k):
    if isnan(n) or k == inf or (n < 0 and n == floor(n)):
        return float64(nan)
    if n == inf and not (k == floor(k) and 0 <= k < 20):
        return float64(0 if k <= -1 else nan)
    if k == floor(k):
        if n == floor(n) and n > 0:
            k = minimum(k, n - k)
        if 0 <= k < 64:
            # Each partial result is a binomial too, so those of integers are exact up to 2**53.
            result = float64(1)
            for count in range(1, int(k) + 1):
                result = result * (n - (count - 1)) / count
            return result
    if is_pole(1 + k) or (is_pole(1 + n - k) and n % 1 == k % 1):
        return float64(0)
    if n > -1 and k > n + 1:
        # The reflection formula, in which no small n is rounded away.
        sine = ops.sinpi(k) * ops.sinpi(0.5 - n) - ops.sinpi(0.5 - k % 2) * ops.sinpi(n)
        return exp(log_beta(n + 1, k - n)) * sine / pi
    factor = gammasgn(1 + n) * gammasgn(1 + k) * gammasgn(1 + n - k)
    return factor * exp(-log_beta(1 + n - k, 1 + k) - log(abs(n + 1)))

def require_inexact(exact):
    if exact:
        raise NotImplementedError("exact=True needs integers of any size")

def comb(N, k, exact, repetition):
    require_inexact(exact)
    N, k = asarray(N), asarray(k)
    top = N + k - 1 if repetition else N
    count = where((k <= top) & (top >= 0) & (k >= 0), scipy.special.binom(top, k), 0)
    return (where((k == 0) & (N >= 0), 1, count) if repetition else count)[()]

def factorial(n, exact):
    require_inexact(exact)
    return where(asarray(n) < 0, 0, gamma(asarray(n) + float64(1)))[()]

# x**a exp(-x) / gamma(a).
def gamma_density(a, x):
    if a < 10:
        return exp(a * log(x) - x - lgamma(a))
    return exp(-a * excess((x - a) / a, x / a) - stirling_error(a)) * sqrt(a / (2 * pi))

# Temme's uniform expansion, for an a so large that the others take many terms.
def gamma_by_expansion(a, x):
    exponent = excess((x - a) / a, x / a)
    eta = copysign(sqrt(2 * exponent), x - a)
    near, series = clip(eta, -1, 1), float64(0)
    for term in (1 / 25515, -139 / 777600, 1 / 2835, 1 / 864, -2 / 135, 1 / 12, -1 / 3):
        series = term + near * series
    series += (-1 / 540 + near * (near / 378 - 1 / 288) + 25 / 6048 / a) / a
    rest, z = exp(-a * exponent) / sqrt(2 * pi * a) * series, eta * sqrt(a / 2)
    return erfc(-z) / 2 - rest, erfc(z) / 2 + rest

def lower_by_series(a, x):
    term = total = float64(1)
    order = a
    while term > 1e-17 * total:
        order += 1
        term *= x / order
        total += term
    return total * (exp(a * log(x) - x - lgamma(a + 1)) if a < 1 else gamma_density(a, x) / a)

# lgamma(1 + a), less the effect of rounding that sum.
def lgamma1p(a):
    return lgamma(1 + a) - euler_gamma * (a - ((1 + a) - 1))

# For a < 1 and x < 2, where the lower part may be nearly all.
def upper_by_series(a, x):
    term, total = float64(1), float64(0)
    for n in range(1, 26):
        term *= -x / n
        total += term / (a + n)
    exponent = a * log(x) - lgamma1p(a)
    return -expm1(exponent) - exp(exponent) * a * total

# Legendre's continued fraction, by Lentz's method.
def upper_by_fraction(a, x):
    b = x + 1 - a
    value, c, d = b, b, float64(0)
    for n in range(1, 10000):
        numerator = n * (a - n)
        b += 2
        c, d = b + numerator / c, 1 / (b + numerator * d)
        value *= c * d
        if not abs(c * d - 1) > 3e-16:
            break
    return gamma_density(a, x) / value

def incomplete_gamma(a, x):
    if not (a >= 0 and x >= 0) or (a == x and (a == 0 or a == inf)):
        return float64(nan), float64(nan)
    if a == 0 or x == inf:
        return float64(1), float64(0)
    if x == 0 or a == inf:
        return float64(0), float64(1)
    if a > 1e5:
        return gamma_by_expansion(a, x)
    if x < a + 1:
        lower = lower_by_series(a, x)
        return lower, upper_by_series(a, x) if a < 1 else 1 - lower
    upper = upper_by_fraction(a, x)
    return 1 - upper, upper

def gammainc(a, x):
    return incomplete_gamma(a, x)[0]

def gammaincc(a, x):
    return incomplete_gamma(a, x)[1]

# x**a y**b / beta(a, b), where y is 1 - x and `gap` is a y - b x.
def beta_density(a, b, x, y, gap):
    if a < 10 or b < 10:
        logs = (log(x), log1p(-x)) if x < y else (log1p(-y), log(y))
        return exp(a * logs[0] + b * logs[1] - log_beta(a, b))
    total = a + b
    exponent = a * excess(-gap / a, x * total / a) + b * excess(gap / b, y * total / b)
    exponent += stirling_error(a) + stirling_error(b) - stirling_error(total)
    return exp(-exponent) * sqrt(a / total * b / (2 * pi))

# DiDonato and Morris's continued fraction, which loses nothing where x is near 1.
def beta_by_fraction(a, b, x, y):
    gap = a * y - b * x
    density = beta_density(a, b, x, y, gap)
    if density == 0:
        return density
    value = a * (gap + 1) / (a + 1)
    c, d = value, float64(0)
    for m in range(1, 1000000):
        shared = m * (b - m) * x / (a + (2 * m - 1))
        numerator = (a + (m - 1)) / (a + (2 * m - 1)) * (a + b + (m - 1)) * shared * x
        denominator = m + shared + (a + m) * (gap + 1 + m * (1 + y)) / (a + (2 * m + 1))
        c, d = denominator + numerator / c, 1 / (denominator + numerator * d)
        value *= c * d
        if not abs(c * d - 1) > 3e-16:
            return density / value
    return float64(nan)

# lgamma(b + a) - lgamma(b), for a small a.
def lgamma_step(b, a):
    total = float64(0)
    while b < 10:
        total, b = total - log1p(a / b), b + 1
    middle = b + a / 2
    rest = a * (digamma(middle) - log(middle) + 0.5 / middle)
    if a > 1e-4:
        rest = stirling_error(b + a) - stirling_error(b)
    return total + (b - 0.5) * log1p(a / b) + a * (log(b + a) - 1) + rest

# 1 - betainc, for a small a and x below the mean, where the difference would cancel.
def beta_rest(a, b, x):
    term, total = float64(1), float64(0)
    for n in range(1, 100):
        term *= (n - b) * x / n
        total += term / (a + n)
        if abs(term) < 1e-18:
            break
    exponent = a * log(x) + lgamma_step(b, a) - lgamma1p(a)
    return -expm1(exponent) - exp(exponent) * a * total

def betainc(a, b, x):
    if not (a >= 0 and b >= 0 and 0 <= x <= 1) or (a == b and (a == 0 or a == inf)):
        return float64(nan)
    if a == 0 or b == inf:
        return float64(x > 0)
    if b == 0 or a == inf or x == 0 or x == 1:
        return float64(x == 1)
    is_upper = x > (a + 1) / (a + b + 2)
    a, b, x, y = (b, a, 1 - x, x) if is_upper else (a, b, x, 1 - x)
    if is_upper and a < 0.1:
        return beta_rest(a, b, x)
    part = beta_by_fraction(a, b, x, y)
    return 1 - part if is_upper else part

# The sum of (q + k)**-x, by the Euler-Maclaurin formula.
def sum_of_powers(x, q):
    total, a, count = float64(0), q, 0
    while count < 12 or a < 12:
        total += a**-x
        a, count = a + 1, count + 1
    power = a**-x
    if power == 0:
        return total
    total += power * (a / (x - 1) + 0.5)
    term = power * x / a
    for k, bernoulli in enumerate((
        1 / 12, -1 / 720, 1 / 30240, -1 / 1209600, 1 / 47900160, -691 / 1307674368000,
        1 / 74724249600, -3617 / 10670622842880000, 43867 / 5109094217170944000,
    )):
        total += bernoulli * term
        term *= (x + (2 * k + 1)) * (x + (2 * k + 2)) / (a * a)
    return total

def zeta(x, q):
    if q is not None:
        if x == 1 or (x > 1 and is_pole(q)):
            return float64(inf)
        if q < -1e6:
            raise NotImplementedError("zeta() takes no q below minus a million")
        return sum_of_powers(x, q) if x > 1 and (q > 0 or x == floor(x)) else float64(nan)
    is_reflected = x < -0.5
    total = sum_of_powers(1 - x if is_reflected else x, float64(1))
    if not is_reflected:
        return total
    sine = ops.sinpi(x / 2)
    return sine if sine == 0 else 2 * sine * exp(lgamma(1 - x) + (x - 1) * log(2 * pi)) * total

def polygamma(n, x):
    n, x = asarray(n), asarray(x)
    derivative = (-1.0) ** (n + 1) * gamma(n + 1.0) * scipy.special.zeta(n + 1, x)
    return where(n == 0, scipy.special.psi(x), derivative)
