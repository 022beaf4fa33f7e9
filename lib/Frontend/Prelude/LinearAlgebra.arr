# numpy.linalg, on the ops that factorise.

def result_type_of(a):
    if a.dtype.kind != "f" and a.dtype.kind != "c":
        return (a * 1.0).dtype
    if a.dtype.itemsize < 4:
        raise TypeError("16-bit floats are not supported in linalg")
    return result_type(a.dtype)

# As in NumPy, single precision is factored in double and then rounded.
def working_type(kind):
    return result_type(kind, zeros(0).dtype)

def to_factorise(a):
    return a.astype(working_type(result_type_of(a)))

def square(a):
    a = asarray(a)
    if a.ndim < 2:
        raise LinAlgError("the array must be at least two-dimensional")
    if a.shape[-1] != a.shape[-2]:
        raise LinAlgError("the last 2 dimensions of the array must be square")
    return a

def solve(a, b):
    a, b = square(a), asarray(b)
    if b.ndim == 0:
        raise ValueError("solve() cannot take a scalar as b")
    if b.ndim == 1:
        return solve(a, b[:, None])[..., 0]
    n = a.shape[-1]
    if b.shape[-2] != n:
        raise ValueError("solve() needs as many rows in b as in a")
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    kind = result_type(result_type_of(a), result_type_of(b))
    a, b = [broadcast_to(x.astype(working_type(kind)), batch + x.shape[-2:]) for x in (a, b)]
    return array(ops.solve(a, b), kind, order="C")

def inv(a):
    a = square(a)
    return solve(a, eye(a.shape[-1], dtype=result_type_of(a)))

# The diagonal of the triangular factor, whose product is the determinant.
def pivots(a):
    factors, signs = ops.lu(to_factorise(square(a)))
    d = diagonal(factors, 0, -2, -1)
    return where(arange(d.shape[-1]) == 0, d * signs[..., None].astype(d.dtype), d)

def rounded_like(a, result):
    return result.astype(result_type_of(asarray(a)))

def slogdet(a):
    d = pivots(a)
    signs = rounded_like(a, sign(d).prod(-1))
    return signs + 0, log(abs(d)).sum(-1).astype(signs.real.dtype)

def cholesky(a, upper):
    a = square(a)
    u = rounded_like(a, ops.cholesky(to_factorise(a if upper else a.mT)))
    return u if upper else u.mT.copy()

def matrix_power(a, n):
    a = square(a)
    if asarray(n).dtype.kind not in ("b", "i", "u"):
        raise TypeError("exponent must be an integer")
    if n == 1:
        return a
    if n < 0:
        a = inv(a)
    n = abs(int(n))
    if n == 0:
        return broadcast_to(eye(a.shape[-1], dtype=a.dtype), a.shape).copy()
    if n == 3:
        return a @ a @ a
    # Starting from the identity would turn an infinity's neighbours into NaNs.
    while n % 2 == 0:
        a, n = a @ a, n // 2
    result = a.copy()
    while n > 1:
        a, n = a @ a, n // 2
        if n % 2 == 1:
            result = result @ a
    return result

def multi_dot(arrays):
    if len(arrays) < 2:
        raise ValueError("Expecting at least two arrays.")
    if len(arrays) > 2 and max([ndim(factor) for factor in arrays]) > 2:
        raise LinAlgError("multi_dot() takes arrays of at most two dimensions")
    result = arrays[0]
    for factor in arrays[1:]:
        result = ops.chained_dot(result, factor)
    return result
