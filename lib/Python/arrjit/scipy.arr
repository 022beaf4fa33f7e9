# SciPy's commonest functions on arrays. Each is named after its module, and a keyword that it lacks is an error.

# ---- scipy.linalg

def finite(a, check_finite):
    a = np.asarray(a)
    if check_finite and not np.isfinite(a).all():
        raise ValueError("array must not contain infs or NaNs")
    return a

def matrix(a, check_finite):
    a = finite(a, check_finite)
    if a.ndim != 2 or a.dtype.itemsize < 4:
        _refuse("scipy.linalg takes one matrix of 32 bits or more here; numpy.linalg takes the rest")
    return a if a.dtype.kind in "fc" else a.astype(np.float64)

def hermitian(a, lower):
    half = np.tril(a, -1) if lower else np.triu(a, 1)
    return half + half.conj().T + np.diag(np.diag(a).real)

def linalg_inv(a, overwrite_a=False, check_finite=True):
    return np.linalg.inv(matrix(a, check_finite))

def linalg_det(a, overwrite_a=False, check_finite=True):
    a = matrix(a, check_finite)
    return np.linalg.det(a.astype(np.result_type(a, np.float64)))

def linalg_pinv(a, *, rtol=None, check_finite=True):
    a = matrix(a, check_finite)
    return np.linalg.pinv(a, max(a.shape) * float(np.finfo(a.real.dtype).eps) if rtol is None else rtol)

def linalg_solve(a, b, lower=False, overwrite_a=False, overwrite_b=False, check_finite=True, assume_a=None):
    a, b = matrix(a, check_finite), finite(b, check_finite)
    b = b.astype(np.result_type(a, b))
    if assume_a in ("pos", "positive definite"):
        return linalg_cho_solve((linalg_cholesky(a, lower, False, False), lower), b, False, False)
    if assume_a in ("her", "hermitian") or (assume_a in ("sym", "symmetric") and a.dtype.kind == "f"):
        a = hermitian(a, lower)
    elif assume_a not in (None, "gen", "general"):
        _refuse("solve() takes a general, a Hermitian or a positive definite matrix here")
    return np.linalg.solve(a, b)

def linalg_solve_triangular(a, b, trans=0, lower=False, unit_diagonal=False, overwrite_b=False, check_finite=True):
    a, b = matrix(a, check_finite), finite(b, check_finite)
    b = b.astype(np.result_type(a, b))
    a = np.tril(a) if lower else np.triu(a)
    if unit_diagonal:
        np.fill_diagonal(a, 1)
    if trans not in (0, "N"):
        a, lower = a.T if trans in (1, "T") else a.conj().T, not lower
    # An upper triangle is its own LU factor, so no rows are exchanged.
    return np.linalg.solve(a[::-1, ::-1], b[::-1])[::-1].copy() if lower else np.linalg.solve(a, b)

def linalg_cholesky(a, lower=False, overwrite_a=False, check_finite=True):
    return np.linalg.cholesky(matrix(a, check_finite), upper=not lower)

def linalg_cho_factor(a, lower=False, overwrite_a=False, check_finite=True):
    a = matrix(a, check_finite)
    return np.linalg.cholesky(a, upper=not lower) + (np.triu(a, 1) if lower else np.tril(a, -1)), lower

def linalg_cho_solve(c_and_lower, b, overwrite_b=False, check_finite=True):
    c, lower = c_and_lower
    half = linalg_solve_triangular(c, b, "N" if lower else "C", lower, False, False, check_finite)
    return linalg_solve_triangular(c, half, "C" if lower else "N", lower, False, False, False)

def linalg_norm(a, ord=None, axis=None, keepdims=False, check_finite=True):
    a = finite(a, check_finite)
    # These go to BLAS or LAPACK, which give Python's floats.
    if a.size and a.dtype.kind in "fc" and a.dtype.itemsize > 2 and axis is None and not keepdims:
        if a.ndim == 1 and ord in (None, 2):
            largest = abs(a).max()
            scale = np.where((largest > 0) & (largest < np.inf), largest, 1)
            return float(np.linalg.norm(a / scale) * scale)
        if a.ndim == 2 and ord in (1, np.inf):
            _refuse("the type of this norm depends on the order in memory; use numpy.linalg.norm")
    return np.linalg.norm(a, ord, axis, keepdims)

def linalg_svd(a, full_matrices=True, compute_uv=True, overwrite_a=False, check_finite=True):
    result = np.linalg.svd(matrix(a, check_finite), full_matrices, compute_uv)
    return tuple(result) if compute_uv else result

def linalg_svdvals(a, overwrite_a=False, check_finite=True):
    return np.linalg.svdvals(matrix(a, check_finite))

def linalg_eigh(a, *, lower=True, eigvals_only=False, check_finite=True):
    a, half = matrix(a, check_finite), "L" if lower else "U"
    return np.linalg.eigvalsh(a, half) if eigvals_only else tuple(np.linalg.eigh(a, half))

def linalg_eigvalsh(a, *, lower=True, check_finite=True):
    return linalg_eigh(a, lower=lower, eigvals_only=True, check_finite=check_finite)

def linalg_toeplitz(c, r=None):
    c = np.asarray(c)
    r = c.conj() if r is None else np.asarray(r)
    if c.ndim != 1 or r.ndim != 1:
        _refuse("toeplitz() takes one column and one row here")
    return np.concatenate((c[::-1], r[1:]))[len(c) - 1 - np.arange(len(c))[:, None] + np.arange(len(r))]

def linalg_block_diag(first, *rest):
    blocks = [np.atleast_2d(each) for each in (first, *rest)]
    shape = [sum([each.shape[axis] for each in blocks]) for axis in (0, 1)]
    whole, row, column = np.zeros(shape, np.result_type(*blocks)), 0, 0
    for each in blocks:
        height, width = each.shape
        whole[row : row + height, column : column + width] = each
        row, column = row + height, column + width
    return whole

# ---- scipy.spatial.distance

def doubles(x, rank):
    x = np.asarray(x)
    if x.ndim != rank:
        raise ValueError("these points have the wrong number of dimensions")
    if x.dtype.kind == "c":
        _refuse("a distance takes real numbers")
    return x.astype(np.float64)

def between(u, v, metric, p):
    if p is not None and metric != "minkowski":
        _refuse("only the metric 'minkowski' takes p")
    if u.shape[-1] != v.shape[-1]:
        raise ValueError("XA and XB must have the same number of columns")
    if metric in ("euclidean", "sqeuclidean"):
        squares = np.square(u - v).sum(-1)
        return np.sqrt(squares) if metric == "euclidean" else squares
    if metric == "cityblock":
        return abs(u - v).sum(-1)
    if metric == "chebyshev" or (metric == "minkowski" and p == np.inf):
        return np.fmax.reduce(abs(u - v), -1, initial=0.0)
    if metric == "minkowski":
        p = 2 if p is None else p
        return (abs(u - v) ** p).sum(-1) ** (1 / p)
    if metric == "hamming":
        return (u != v).mean(-1)
    if metric == "correlation":
        u, v = u - u.mean(-1, keepdims=True), v - v.mean(-1, keepdims=True)
    elif metric != "cosine":
        _refuse("this metric of scipy.spatial.distance is not supported")
    return 1 - np.clip((u * v).sum(-1) / (np.linalg.norm(u, axis=-1) * np.linalg.norm(v, axis=-1)), -1, 1)

def distance_cdist(XA, XB, metric="euclidean", *, p=None):
    return between(doubles(XA, 2)[:, None], doubles(XB, 2)[None], metric, p)

def distance_pdist(X, metric="euclidean", *, p=None):
    X = doubles(X, 2)
    i, j = np.triu_indices(len(X), 1)
    return between(X[i], X[j], metric, p)

def distance_squareform(X, *, checks=True):
    X = np.asarray(X)
    if X.ndim == 2:
        if X.shape[0] != X.shape[1] or (checks and ((X != X.T).any() or (np.diag(X) != 0).any())):
            raise ValueError("a distance matrix must be square and symmetric, with a zero diagonal")
        return X[np.triu_indices(len(X), 1)]
    n = max(int(math.ceil(math.sqrt(2 * len(X)))), 1)
    if X.ndim != 1 or n * (n - 1) != 2 * len(X):
        raise ValueError("a vector of distances must have n (n - 1) / 2 of them")
    square = np.zeros((n, n), X.dtype)
    i, j = np.triu_indices(n, 1)
    square[i, j] = X
    square[j, i] = X
    return square

def distance_euclidean(u, v):
    if np.ndim(u) != 1 or np.ndim(v) != 1:
        raise ValueError("Input vector should be 1-D.")
    return linalg_norm(np.asarray(u) - np.asarray(v))

# ---- scipy.ndimage

def for_each_axis(value, rank):
    values = [value] * rank if np.ndim(value) == 0 else list(value)
    if len(values) != rank:
        raise ValueError("a filter takes one size, or one for each axis")
    return values

def neighbourhoods(image, sizes, shifts, mode, cval):
    """Along new last axes. A shift moves one of even size forwards."""
    widths = [(size // 2 - shift, (size - 1) // 2 + shift) for size, shift in zip(sizes, shifts)]
    modes = {"reflect": "symmetric", "grid-mirror": "symmetric", "mirror": "reflect", "nearest": "edge", "wrap": "wrap", "grid-wrap": "wrap"}
    if mode in ("constant", "grid-constant"):
        padded = np.pad(image, widths, constant_values=cval)
    elif isinstance(mode, str) and mode in modes:
        padded = np.pad(image, widths, modes[mode])
    else:
        _refuse("a filter takes one of SciPy's boundary modes for all axes")
    return np.lib.stride_tricks.sliding_window_view(padded, tuple(sizes))

def last_axes(rank):
    return tuple(range(-rank, 0))

def weighted(image, weights, is_flipped, mode, cval, skips_zeros):
    image, weights = np.asarray(image), np.asarray(weights)
    if weights.ndim != image.ndim:
        raise ValueError("a filter's weights need as many axes as its input")
    if image.dtype.kind in "bc" or weights.dtype.kind == "c" or image.dtype == np.float16:
        _refuse("a filter takes integers, float32 or float64")
    is_whole = image.dtype.kind != "f"
    # SciPy truncates to integers, so that the last bit of a sum would show.
    if is_whole and (cval != int(cval) or (weights != np.trunc(np.float64(weights))).any()):
        raise NotImplementedError("a filter of integers takes whole weights: convert with astype()")
    shifts = [1 - size % 2 if is_flipped else 0 for size in weights.shape]
    weights = np.float64(np.flip(weights) if is_flipped else weights)
    terms = neighbourhoods(np.float64(image), weights.shape, shifts, mode, cval) * weights
    if skips_zeros:
        terms = np.where(abs(weights) > np.finfo(float).eps, terms, 0)
    sums = terms.sum(last_axes(image.ndim))
    return (sums.astype(np.int64) if is_whole else sums).astype(image.dtype, order="C")

def along(weights, axis, rank):
    if not -rank <= axis < rank or np.ndim(weights) != 1:
        raise ValueError("a filter needs one row of weights, and an axis of its input")
    return np.reshape(weights, [len(weights) if k == axis % rank else 1 for k in range(rank)])

def ndimage_correlate(input, weights, *, mode="reflect", cval=0.0):
    return weighted(input, weights, False, mode, cval, True)

def ndimage_convolve(input, weights, *, mode="reflect", cval=0.0):
    return weighted(input, weights, True, mode, cval, True)

def ndimage_correlate1d(input, weights, axis=-1, *, mode="reflect", cval=0.0):
    return weighted(input, along(weights, axis, np.ndim(input)), False, mode, cval, False)

def ndimage_convolve1d(input, weights, axis=-1, *, mode="reflect", cval=0.0):
    return weighted(input, along(weights, axis, np.ndim(input)), True, mode, cval, False)

def ndimage_uniform_filter1d(input, size, axis=-1, *, mode="reflect", cval=0.0):
    # SciPy's running sum carries one to the end of its row.
    if not np.isfinite(input).all():
        raise NotImplementedError("a uniform filter takes finite numbers")
    return ndimage_correlate1d(input, np.full(size, 1 / size), axis, mode=mode, cval=cval)

def ndimage_uniform_filter(input, size=3, *, mode="reflect", cval=0.0):
    image = np.array(input)
    for axis, own in enumerate(for_each_axis(size, image.ndim)):
        if own > 1:
            image = ndimage_uniform_filter1d(image, own, axis, mode=mode, cval=cval)
    return image

def ndimage_laplace(input, *, mode="reflect", cval=0.0):
    parts = [ndimage_correlate1d(input, [1, -2, 1], axis, mode=mode, cval=cval) for axis in range(np.ndim(input))]
    return sum(parts[1:], parts[0])

def ndimage_sobel(input, axis=-1, *, mode="reflect", cval=0.0):
    image = ndimage_correlate1d(input, [-1, 0, 1], axis, mode=mode, cval=cval)
    for other in range(image.ndim):
        if other != axis % image.ndim:
            image = ndimage_correlate1d(image, [1, 2, 1], other, mode=mode, cval=cval)
    return image

def boxes(image, size, mode, cval):
    image = np.asarray(image)
    if (image != image).any():
        raise NotImplementedError("a filter by rank takes no NaN")
    return neighbourhoods(image, for_each_axis(size, image.ndim), [0] * image.ndim, mode, cval)

def ndimage_maximum_filter(input, size, *, mode="reflect", cval=0.0):
    return boxes(input, size, mode, cval).max(last_axes(np.ndim(input)))

def ndimage_minimum_filter(input, size, *, mode="reflect", cval=0.0):
    return boxes(input, size, mode, cval).min(last_axes(np.ndim(input)))

def ndimage_median_filter(input, size, *, mode="reflect", cval=0.0):
    rows = np.sort(boxes(input, size, mode, cval).reshape(np.shape(input) + (-1,)))
    return rows[..., rows.shape[-1] // 2].copy()

# ---- scipy.signal

def operands(a, b, mode):
    a, b = np.asarray(a), np.asarray(b)
    if a.ndim != b.ndim or mode not in ("full", "same", "valid"):
        raise ValueError("a convolution takes arrays of one rank, and the mode 'full', 'same' or 'valid'")
    if a.size == 0 or b.size == 0 or "b" in (a.dtype.kind, b.dtype.kind):
        raise NotImplementedError("a convolution takes numbers, and at least one")
    if mode == "valid" and not all([n >= m for n, m in zip(a.shape, b.shape)]):
        if not all([n <= m for n, m in zip(a.shape, b.shape)]):
            raise ValueError("For 'valid' mode, one must be at least as large as the other in every dimension")
        return b, a
    return a, b

def slid(a, weights, mode, shift, boundary="fill", fillvalue=0):
    dtype = np.result_type(a, weights)
    widths = [
        (m - 1, m - 1) if mode == "full" else (0, 0) if mode == "valid" else ((m - shift) // 2, (m - 1 + shift) // 2)
        for m in weights.shape
    ]
    if boundary == "fill":
        padded = np.pad(a.astype(dtype), widths, constant_values=fillvalue)
    else:
        padded = np.pad(a, widths, {"wrap": "wrap", "symm": "symmetric"}[boundary])
    windows = np.lib.stride_tricks.sliding_window_view(padded, weights.shape)
    return (windows * weights).sum(last_axes(a.ndim), dtype)

def signal_convolve(in1, in2, mode="full", method="auto"):
    a, b = operands(in1, in2, mode)
    if not np.isfinite(b).all() or (method != "direct" and not np.isfinite(a).all()):
        raise NotImplementedError("how far SciPy spreads a NaN or an infinity depends on its method: use np.convolve or ndimage.convolve")
    return slid(a, np.flip(b), mode, 0)

def signal_correlate(in1, in2, mode="full", method="auto"):
    return signal_convolve(in1, np.conj(np.flip(in2)), mode, method)

def signal_convolve2d(in1, in2, mode="full", boundary="fill", fillvalue=0):
    a, b = operands(in1, in2, mode)
    if a.ndim != 2:
        raise ValueError("convolve2d inputs must both be 2-D arrays")
    return slid(a, np.flip(b), mode, 0, boundary, fillvalue)

def signal_correlate2d(in1, in2, mode="full", boundary="fill", fillvalue=0):
    if mode == "valid" and (np.iscomplexobj(in1) or np.iscomplexobj(in2)) and np.size(in2) > np.size(in1):
        raise NotImplementedError("correlate2d() of complex numbers needs the larger operand first")
    if mode != "same":
        return signal_convolve2d(in1, np.conj(np.flip(in2)), mode, boundary, fillvalue)
    a, b = operands(in1, in2, mode)
    if a.ndim != 2:
        raise ValueError("correlate2d inputs must both be 2-D arrays")
    return slid(a, np.conj(b), mode, 1, boundary, fillvalue)

def signal_lfilter(b, a, x, axis=-1):
    b, a, x = np.atleast_1d(b), np.atleast_1d(a), np.asarray(x)
    dtype = np.result_type(b, a, x)
    if dtype.kind not in "fc":
        dtype = np.dtype(np.float64)
    if a[0] == 0:
        raise ValueError("the first coefficient of the denominator must not be 0")
    b, a = (b / a[0]).astype(dtype), (a / a[0]).astype(dtype)
    x = np.moveaxis(x, axis, 0)
    y = np.zeros(x.shape, dtype)
    for n in range(len(x)):
        for k in range(min(n + 1, len(b))):
            y[n] += b[k] * x[n - k]
        for k in range(1, min(n + 1, len(a))):
            y[n] -= a[k] * y[n - k]
    return np.moveaxis(y, 0, axis)

# ---- scipy.integrate

def integrate_trapezoid(y, x=None, dx=1.0, axis=-1):
    return np.trapezoid(y, x, dx, axis)

def integrate_cumulative_trapezoid(y, x=None, dx=1.0, axis=-1, initial=None):
    y = np.moveaxis(y, axis, -1)
    if y.shape[-1] == 0 or initial not in (None, 0):
        raise ValueError("cumulative_trapezoid() needs a point, and an `initial` of None or 0")
    if x is not None:
        dx = np.diff(x if np.ndim(x) == 1 else np.moveaxis(x, axis, -1))
        if dx.shape[-1] != y.shape[-1] - 1:
            raise ValueError("If given, length of x along axis must be the same as y.")
    sums = np.cumsum(dx * (y[..., 1:] + y[..., :-1]) / 2.0, -1)
    if initial is not None:
        sums = np.concatenate((np.zeros(y.shape[:-1] + (1,), sums.dtype), sums), -1)
    return np.moveaxis(sums, -1, axis)
