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

def matrices(a):
    a = asarray(a)
    if a.ndim < 2:
        raise LinAlgError("the array must be at least two-dimensional")
    return a

def square(a):
    a = matrices(a)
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

def qr(a, mode):
    if mode == "raw":
        raise NotImplementedError("linalg.qr() does not have the mode 'raw'")
    if mode not in ("reduced", "complete", "r"):
        raise ValueError("the mode of qr() must be 'reduced', 'complete' or 'r'")
    a = matrices(a)
    factors = ops.factorize("qr", a.astype(result_type_of(a)), mode != "r", mode == "complete")
    return factors[0] if mode == "r" else (factors[1], factors[0])

# The routine's factors, and whether it failed for any matrix.
def iterate(routine, a, vectors, full):
    factors = ops.factorize(routine, a.astype(result_type_of(a)), vectors, full)
    return factors, any(isnan(factors[0][..., :1]))

def svd(a, full_matrices, compute_uv, hermitian):
    a = matrices(a)
    if hermitian:
        lower = tril(square(a), -1)
        a = where(eye(a.shape[-1], dtype=bool), a.real, lower + lower.conj().mT)
    factors, failed = iterate("svd", a, compute_uv, full_matrices and compute_uv)
    if failed:
        raise LinAlgError("SVD did not converge")
    return (factors[1], factors[0], factors[2]) if compute_uv else factors[0]

def svdvals(a):
    return svd(a, False, False, False)

def of_hermitian(a, UPLO, vectors):
    if UPLO not in ("L", "l", "U", "u"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    a = square(a)
    factors, failed = iterate("eigh", a if UPLO in ("L", "l") else a.conj().mT, vectors, False)
    if failed:
        raise LinAlgError("Eigenvalues did not converge")
    return factors

def eigh(a, UPLO):
    return of_hermitian(a, UPLO, True)

def eigvalsh(a, UPLO):
    return of_hermitian(a, UPLO, False)[0]

def of_general(a, vectors):
    a = square(a)
    factors, failed = iterate("eig", a, vectors, False)
    if failed:
        raise LinAlgError("Array must not contain infs or NaNs, or eigenvalues did not converge")
    may_be_real = ops.real_eigenvalues and a.dtype.kind != "c"
    if may_be_real and ops.predict_real(lambda: all(factors[0].imag == 0)):
        return tuple([factor.real for factor in factors])
    return factors

def eig(a):
    return of_general(a, True)

def eigvals(a):
    return of_general(a, False)[0]

# NumPy's usual tolerance for the singular values s, relative to the largest.
def rounding_of(a, s):
    return max(a.shape[-2], a.shape[-1]) * float(finfo(s.dtype).eps)

def lstsq(a, b, rcond):
    a, b = asarray(a), asarray(b)
    if a.ndim != 2 or b.ndim not in (1, 2):
        raise LinAlgError("lstsq() takes a matrix, and a vector or a matrix")
    if len(a) != len(b):
        raise LinAlgError("Incompatible dimensions")
    kind = result_type(result_type_of(a), result_type_of(b))
    a, right = to_factorise(a), (b if b.ndim == 2 else b[:, None]).astype(working_type(kind))
    u, s, vh = svd(a, False, True, False)
    if rcond is None:
        rcond = rounding_of(a, s)
    # LAPACK takes the precision in place of a tolerance that makes no sense.
    is_large = s > where((rcond > 0) & (rcond < 1), rcond, finfo(s.dtype).eps / 2) * s[:1]
    along = u.conj().T @ right
    x = (vh.conj().T @ where(is_large[:, None], along / s[:, None], 0)).astype(kind)
    rank, n = count_nonzero(is_large), a.shape[1]
    residuals = (abs(right - u @ along) ** 2).sum(0)
    count = int(rank == n) * len(residuals) if len(a) > n else 0
    real = x.real.dtype
    return x if b.ndim == 2 else x[:, 0], residuals[:count].astype(real), int32(rank), s.astype(real)

def pinv(a, rcond, hermitian, rtol):
    a = matrices(a)
    u, s, vh = svd(a, False, True, hermitian)
    if rcond is None:
        rcond = rounding_of(a, s) if rtol is None else rtol
    inverse = where(s > asarray(rcond)[..., None] * s[..., :1], 1 / s, 0)
    return (vh.conj().mT @ (inverse[..., None] * u.conj().mT)).copy()

def matrix_rank(a, tol, hermitian, rtol):
    if tol is not None and rtol is not None:
        raise ValueError("`tol` and `rtol` can't be both set.")
    a = asarray(a)
    if a.ndim < 2:
        return int(any(a != 0))
    s = svd(a, False, False, hermitian)
    if tol is not None:
        return count_nonzero(s > asarray(tol)[..., None], -1)
    rtol = rounding_of(a, s) if rtol is None else asarray(rtol)[..., None]
    return count_nonzero(s > s[..., :1] * rtol, -1)

def cond(x, p):
    x = matrices(x)
    if x.shape[-1] == 0 or x.shape[-2] == 0:
        raise LinAlgError("cond is not defined on empty arrays")
    if p is None or p == 2 or p == -2:
        s = svdvals(x)
        ratio = s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
    else:
        is_singular = slogdet(x)[0] == 0
        inverse = inv(where(is_singular[..., None, None], eye(x.shape[-1], dtype=x.dtype), x))
        ratio = where(is_singular, nan, matrix_norm(x, False, p) * matrix_norm(inverse, False, p))
    return where(isnan(ratio) & ~isnan(x).any((-2, -1)), inf, ratio)[()]

def size_of(shape):
    size = 1
    for extent in shape:
        size *= extent
    return size

def tensorinv(a, ind):
    a = asarray(a)
    if ind <= 0:
        raise ValueError("Invalid ind argument.")
    shape = a.shape[ind:] + a.shape[:ind]
    return inv(a.reshape(size_of(a.shape[ind:]), -1)).reshape(shape)

def tensorsolve(a, b, axes):
    a, b = asarray(a), asarray(b)
    for axis in () if axes is None else axes:
        if axis < 0 or axis >= a.ndim:
            raise ValueError("tensorsolve() takes axes from 0 to the rank of a")
    if axes is not None:
        a = moveaxis(a, axes, tuple(range(-len(axes), 0)))
    shape = a.shape[b.ndim - a.ndim:]
    n = size_of(shape)
    if a.size != n * n:
        raise LinAlgError("tensorsolve() needs as many equations as unknowns")
    return solve(a.reshape(n, n), b.ravel()).reshape(shape)

def vector_norm(x, axis, keepdims, ord):
    x = asarray(x)
    axes = tuple(range(x.ndim)) if axis is None else axis if isinstance(axis, tuple) else (axis,)
    moved = moveaxis(x, axes, tuple(range(-len(axes), 0)))
    kept = x.ndim - len(axes)
    flat = moved.reshape(moved.shape[:kept] + (size_of(moved.shape[kept:]),))
    result = linalg.norm(flat, ord, -1)
    return expand_dims(result, axes) if keepdims else result

def matrix_norm(x, keepdims, ord):
    return linalg.norm(x, ord, (-2, -1), keepdims)

def last_diagonal(x, offset):
    return diagonal(x, offset, -2, -1)

def last_trace(x, offset, dtype):
    return trace(x, offset, -2, -1, dtype)

def last_transpose(x):
    return asarray(x).mT

def any_tensordot(x1, x2, axes):
    return tensordot(x1, x2, axes)
