# The decompositions of `array.solve`, `array.lu` and `array.cholesky`. Each works
# on panels of a few rows or columns, and leaves most of the arithmetic to matrix
# products. The loops over a panel's own rows have short steps, which one thread of
# a CPU runs. A GPU has tiled ones, unless it is already in a parallel loop.

def for_each_matrix(step, stacks):
    if stacks[0].ndim == 2:
        step(*stacks)
    else:
        for k in prange(len(stacks[0])):
            for_each_matrix(step, [stack[k, ...] for stack in stacks])

# Runs `step(x[:, some columns])` for all the columns, which are independent.
def for_each_strip(step, x):
    for strip in prange((x.shape[1] + 127) // 128):
        step(x[:, 128 * strip:128 * strip + 128])

def exchange_rows(x, k, other):
    other = max(0, min(int(other), len(x) - 1))
    row = x[other].copy()
    x[other] = x[k]
    x[k] = row

# Crout's method, on a panel whose columns are the rows of p.
def factor_panel(p, pivots):
    for k in range(len(p)):
        p[k, k:] -= p[k, :k] @ p[:k, k:]
        pivots[k] = k + argmax(abs(p[k, k:].real) + abs(p[k, k:].imag))
        exchange_rows(p.T, k, pivots[k])
        p[k, k + 1:] /= where(p[k, k] == 0, 1, p[k, k])
        p[k + 1:, k] -= p[k + 1:, :k] @ p[:k, k]

def permute(x, pivots):
    for k in range(len(pivots)):
        exchange_rows(x, k, pivots[k])

# Divides x by the lower triangle of t, with ones on its diagonal.
def substitute_down(t, x):
    for k in range(1, len(x)):
        x[k] -= t[k, :k] @ x[:k]

# Divides x by the upper triangle of t.
def substitute_up(t, x):
    for k in range(len(x) - 1, -1, -1):
        x[k] = (x[k] - t[k, k + 1:] @ x[k + 1:]) / t[k, k]

# Makes the leading square of w upper triangular, with partial pivoting. The
# multipliers stay below the diagonal. Row k changes places with the row that
# `pivots[k]` counts from the start of k's panel.
def eliminate(w, pivots):
    n = len(w)
    for first in range(0, n, 128):
        last = min(first + 128, n)
        for start in range(first, last, 32):
            stop = min(start + 32, last)
            panel = w[start:, start:stop].T.copy()
            factor_panel(panel, pivots[start:stop])
            for_each_strip(lambda x: permute(x, pivots[start:stop]), w[start:])
            w[start:, start:stop] = panel.T
            w[start:stop, last:] -= w[start:stop, first:start] @ w[first:start, last:]
            for_each_strip(lambda x: substitute_down(panel.T, x), w[start:stop, stop:])
            w[stop:, stop:last] -= w[stop:, start:stop] @ w[start:stop, stop:last]
        w[last:, last:] -= w[last:, first:last] @ w[first:last, last:]

# Replaces the columns to the right of the leading square by the solutions.
def solve_in_place(w):
    n = len(w)
    eliminate(w, empty(n, int64))
    x = w[:, n:]
    for last in range(n, 0, -32):
        first = max(last - 32, 0)
        x[first:last] -= w[first:last, last:n] @ x[last:]
        for_each_strip(lambda part: substitute_up(w[first:last, first:last], part), x[first:last])

def solve(a, b):
    n = a.shape[-1]
    w = empty(a.shape[:-1] + (n + b.shape[-1],), a.dtype)
    w[..., :n] = a
    w[..., n:] = b
    for_each_matrix(solve_in_place, [w])
    return unless_singular(w[..., :n], w[..., n:])

def unless_singular(factors, x):
    if any(diagonal(factors, 0, -2, -1) == 0):
        raise LinAlgError("Singular matrix")
    return x

def lu(a):
    w, pivots = a.copy(), empty(a.shape[:-1], int64)
    for_each_matrix(eliminate, [w, pivots])
    return with_sign(w, pivots + arange(a.shape[-1]) // 32 * 32)

# Row k has changed places with row `pivots[k]`.
def with_sign(factors, pivots):
    exchanges = count_nonzero(pivots != arange(pivots.shape[-1]), -1)
    return factors, 1 - 2 * (exchanges % 2)

def factor_corner(u):
    for k in range(len(u)):
        row = u[k, k:] - u[:k, k].conj() @ u[:k, k:]
        root = sqrt(maximum(row[0].real, 0))
        u[k, k:] = where(arange(len(row)) == 0, root, row / root)

def finish_rows(corner, x):
    for k in range(len(x)):
        x[k] = (x[k] - corner[:k, k].conj() @ x[:k]) / corner[k, k].real

# Replaces the upper triangle of u by the upper factor.
def cholesky_in_place(u):
    n = len(u)
    for first in range(0, n, 128):
        last = min(first + 128, n)
        u[first:last, first:] -= u[:first, first:last].conj().T @ u[:first, first:]
        for start in range(first, last, 32):
            stop = min(start + 32, last)
            u[start:stop, start:] -= u[first:start, start:stop].conj().T @ u[first:start, start:]
            corner = u[start:stop, start:stop]
            factor_corner(corner)
            for_each_strip(lambda x: finish_rows(corner, x), u[start:stop, stop:])

def cholesky(a):
    u = triu(a).copy()
    for_each_matrix(cholesky_in_place, [u])
    return triu(if_definite(u))

def if_definite(u):
    if any(diagonal(u, 0, -2, -1) == 0):
        raise LinAlgError("Matrix is not positive definite")
    return u
