# Factorisations. Each works on a few rows or columns at a time, and leaves
# most of the arithmetic to one matrix product for each such block.

def result_type_of(a):
    if a.dtype.kind != "f" and a.dtype.kind != "c":
        return (a * 1.0).dtype
    if a.dtype.itemsize < 4:
        raise TypeError("16-bit floats are not supported in linalg")
    return result_type(a.dtype)

# As in NumPy, single precision is factored in double and then rounded.
def working_type(kind):
    return result_type(kind, zeros(0).dtype)

def square(a):
    a = asarray(a)
    if a.ndim < 2:
        raise LinAlgError("the array must be at least two-dimensional")
    if a.shape[-1] != a.shape[-2]:
        raise LinAlgError("the last 2 dimensions of the array must be square")
    return a

def for_each_matrix(step, stack):
    if stack.ndim == 2:
        step(stack)
    else:
        for k in range(len(stack)):
            for_each_matrix(step, stack[k])

# Makes the leading square of w upper triangular, with partial pivoting. The
# multipliers stay below the diagonal. Gives the sign of the permutation.
def eliminate(w):
    n = len(w)
    sign = 1
    for first in range(0, n, 32):
        last = min(first + 32, n)
        for k in range(first, last):
            column = w[k:, k]
            pivot = k + int(argmax(abs(column.real) + abs(column.imag)))
            if pivot != k:
                row = w[k].copy()
                w[k] = w[pivot]
                w[pivot] = row
                sign = -sign
            w[k + 1:, k] /= where(w[k, k] == 0, 1, w[k, k])
            w[k + 1:, k + 1:last] -= w[k + 1:, k, None] * w[k, k + 1:last]
        for k in range(first + 1, last):
            w[k, last:] -= w[k, first:k] @ w[first:k, last:]
        w[last:, last:] -= w[last:, first:last] @ w[first:last, last:]
    return sign

# Replaces the columns to the right of the leading square by the solutions.
def solve_in_place(w):
    n = len(w)
    eliminate(w)
    if any(diagonal(w[:, :n]) == 0):
        raise LinAlgError("Singular matrix")
    x = w[:, n:]
    for last in range(n, 0, -32):
        first = max(last - 32, 0)
        x[first:last] -= w[first:last, last:n] @ x[last:]
        for k in range(last - 1, first - 1, -1):
            x[k] = (x[k] - w[k, k + 1:last] @ x[k + 1:last]) / w[k, k]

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
    w = empty(batch + (n, n + b.shape[-1]), working_type(kind))
    w[..., :n] = a
    w[..., n:] = b
    for_each_matrix(solve_in_place, w)
    return array(w[..., n:], kind, order="C")

def inv(a):
    a = square(a)
    return solve(a, eye(a.shape[-1], dtype=result_type_of(a)))

# The diagonal of the triangular factor, whose product is the determinant.
def pivots(a):
    def factor(w):
        sign = eliminate(w)
        w[:1] *= sign
    w = array(square(a), working_type(result_type_of(asarray(a))), order="C")
    for_each_matrix(factor, w)
    return diagonal(w, 0, -2, -1)

def rounded_like(a, result):
    return result.astype(result_type_of(asarray(a)))

def slogdet(a):
    d = pivots(a)
    signs = rounded_like(a, sign(d).prod(-1))
    return signs + 0, log(abs(d)).sum(-1).astype(signs.real.dtype)

# Replaces the upper triangle of u by the upper factor.
def cholesky_in_place(u):
    n = len(u)
    for first in range(0, n, 64):
        last = min(first + 64, n)
        u[first:last, first:] -= u[:first, first:last].conj().T @ u[:first, first:]
        for k in range(first, last):
            u[k, k:] -= u[first:k, k].conj() @ u[first:k, k:]
            root = sqrt(maximum(u[k, k].real, 0))
            u[k, k + 1:] /= root
            u[k, k] = root
    if any(diagonal(u) == 0):
        raise LinAlgError("Matrix is not positive definite")

def cholesky(a, upper):
    a = square(a)
    u = triu(a if upper else a.mT).astype(working_type(result_type_of(a))).copy()
    for_each_matrix(cholesky_in_place, u)
    u = rounded_like(a, u)
    return triu(u) if upper else tril(u.mT).copy()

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
        result = dot(result, factor)
    return result
