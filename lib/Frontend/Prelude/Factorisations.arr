# The decompositions of `array.solve`, `array.lu` and `array.cholesky`. Each works
# on a few rows or columns at a time, and leaves most of the arithmetic to one
# matrix product for each such block.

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
    n = a.shape[-1]
    w = empty(a.shape[:-1] + (n + b.shape[-1],), a.dtype)
    w[..., :n] = a
    w[..., n:] = b
    for_each_matrix(solve_in_place, w)
    return w[..., n:]

def lu_in_place(w, signs):
    if w.ndim == 2:
        signs[...] = eliminate(w)
    else:
        for k in range(len(w)):
            lu_in_place(w[k], signs[k, ...])

def lu(a):
    w, signs = a.copy(), empty(a.shape[:-2], int64)
    lu_in_place(w, signs)
    return w, signs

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

def cholesky(a):
    u = triu(a).copy()
    for_each_matrix(cholesky_in_place, u)
    return triu(u)
