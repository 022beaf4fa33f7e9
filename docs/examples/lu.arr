# LU factorisation with partial pivoting. Row k of the result is row order[k] of the matrix.
#   arrjit run lu.arr matrix=a.npy -o factors.npy -o order.npy


def lu(matrix):
    a = matrix.copy()
    n = len(a)
    order = np.arange(n)
    for k in range(n):
        pivot = k
        for i in range(k + 1, n):
            if abs(a[i, k]) > abs(a[pivot, k]):
                pivot = i
        assert a[pivot, k] != 0, "the matrix is singular"
        order[k], order[pivot] = order[pivot], order[k]
        for j in range(n):
            a[k, j], a[pivot, j] = a[pivot, j], a[k, j]
        for i in range(k + 1, n):
            factor = a[i, k] / a[k, k]
            a[i, k] = factor
            for j in range(k + 1, n):
                a[i, j] -= factor * a[k, j]
    return a, order
