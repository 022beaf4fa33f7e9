# Polynomials, as arrays of coefficients from the highest power down.

def coefficients(p):
    p = atleast_1d(p)
    if p.ndim != 1:
        raise ValueError("a polynomial is a 1-D array of coefficients")
    return p

def aligned(a1, a2):
    a1, a2 = coefficients(a1), coefficients(a2)
    count = max(len(a1), len(a2))
    return pad(a1, (count - len(a1), 0)), pad(a2, (count - len(a2), 0))

def polyadd(a1, a2):
    return add(*aligned(a1, a2))

def polysub(a1, a2):
    return subtract(*aligned(a1, a2))

# From the first coefficient that counts, or just the last.
def trimmed(p, counts):
    return p[int(where(counts, arange(len(p)), len(p) - 1).min()):]

def polymul(a1, a2):
    a1, a2 = [pad(p, (int(len(p) == 0), 0)) for p in (coefficients(a1), coefficients(a2))]
    return convolve(trimmed(a1, a1 != 0), trimmed(a2, a2 != 0))

def polydiv(u, v):
    u, v = coefficients(u) + 0.0, coefficients(v) + 0.0
    rest = u.astype(result_type(u, v))
    count, scale = len(u) - len(v) + 1, 1.0 / v[0]
    quotient = zeros(max(count, 1), rest.dtype)
    for k in range(count):
        quotient[k] = scale * rest[k]
        rest[k:k + len(v)] -= quotient[k] * v
    return quotient, trimmed(rest, ~(abs(rest) <= 1e-8))

def polyder(p, m):
    if m < 0:
        raise ValueError("Order of derivative must be positive (see polyint)")
    p = coefficients(p)
    return p if m == 0 else polyder(p[:-1] * arange(len(p) - 1, 0, -1), m - 1)

def polyint(p, m, k):
    if m < 0:
        raise ValueError("Order of integral must be positive (see polyder)")
    p, k = coefficients(p), zeros(m) if k is None else atleast_1d(k)
    if len(k) == 1 and m > 1:
        k = k * ones(m)
    if len(k) < m:
        raise ValueError("k must be a scalar or a rank-1 array of length 1 or >m.")
    return p if m == 0 else polyint(append(p / arange(len(p), 0, -1), k[0]), m - 1, k[1:])

def polyfit(x, y, deg, rcond, full, w, cov):
    x, y, count = asarray(x) + 0.0, asarray(y) + 0.0, int(deg) + 1
    if deg < 0:
        raise ValueError("expected deg >= 0")
    if x.ndim != 1 or x.size == 0:
        raise TypeError("expected a non-empty 1D vector for x")
    if y.ndim not in (1, 2) or len(y) != len(x):
        raise TypeError("expected y to be a 1D or 2D array as long as x")
    rcond = len(x) * finfo(x.dtype).eps if rcond is None else rcond
    powers = vander(x, count)
    if w is not None:
        if shape(w) != x.shape:
            raise TypeError("expected w and y to have the same length")
        powers *= asarray(w)[:, None]
        y *= asarray(w)[:, None] if y.ndim == 2 else w
    scale = sqrt((powers * powers).sum(0))
    powers /= scale
    fit, residuals, rank, singular = linalg.lstsq(powers, y, rcond)
    fit = (fit.T / scale).T
    if full:
        return fit, residuals, rank, singular, rcond
    if not isinstance(cov, bool) or cov:
        return fit, covariance(powers, scale, residuals, y.ndim, cov)
    return fit

def covariance(powers, scale, residuals, rank, kind):
    matrix = linalg.inv(powers.T @ powers) / outer(scale, scale)
    matrix = matrix if rank == 1 else matrix[..., None]
    if not isinstance(kind, bool) and kind == "unscaled":
        return matrix
    if len(powers) <= len(scale):
        raise ValueError("the number of data points must exceed order to scale the covariance")
    return matrix * (residuals / (len(powers) - len(scale)))

def roots(p):
    p = coefficients(p) * 1.0
    places = arange(len(p))
    last = int(where(p != 0, places, 0).max(initial=0))
    first = int(where(p != 0, places, last).min(initial=last))
    if p.dtype != float64 and first == last:
        raise NotImplementedError(
            "roots() of at most one nonzero coefficient are float64: give it float64 coefficients"
        )
    companion = eye(last - first, k=-1, dtype=p.dtype)
    companion[:1] = -p[first + 1:last + 1] / p[first:first + 1]
    found = linalg.eigvals(companion)
    may_be_real = not ops.real_eigenvalues and p.dtype.kind != "c"
    if may_be_real and ops.predict_real(lambda: all(found.imag == 0)):
        found = found.real
    return pad(found, (0, int(any(p != 0)) * (len(p) - 1 - last)))

def poly(zeros_or_matrix):
    given = atleast_1d(zeros_or_matrix)
    if given.ndim > 2 or given.size == 0 or given.shape[0] != given.shape[-1]:
        raise ValueError("input must be non-empty, and 1d or a square 2d array.")
    given = given.astype(float64) if given.dtype == float16 else given
    points = linalg.eigvals(given * (1 + 0j)) if given.ndim == 2 else given * 1.0
    p = zeros(len(points) + 1, points.dtype)
    p[0] = 1
    for point in points:
        p[1:] -= point * p[:-1]
    if given.ndim == 2 and given.dtype.kind != "c":
        return p.real.copy()
    if p.dtype.kind == "c" and ops.predict_real(lambda: all(sort(points) == sort(points.conj()))):
        return p.real.copy()
    return p
