# Sorting, and what is built on it.

def size_of(shape):
    return shape[0] * size_of(shape[1:]) if shape else 1

# Sorts at least the positions in `ranks`, or all if there are none.
def selected(a, axis, gives_order, ranks):
    a = asarray(a)
    if a.dtype.kind == "c" or a.dtype.kind == "V":
        raise TypeError("only real numbers can be sorted")
    if axis is None:
        a, axis = a.ravel(), 0
    a = moveaxis(a, axis, -1)
    if not gives_order:
        return moveaxis(ops.sort((a,), ranks)[0], -1, axis)
    _, order = ops.sort((a, broadcast_to(arange(a.shape[-1]), a.shape)), ranks)
    return ascontiguousarray(moveaxis(order, -1, axis))

def sorted_along(a, axis, gives_order):
    return selected(a, axis, gives_order, ())

def in_order_of(a, values):
    if values.ndim == 1:
        return values
    result = empty_like(a)
    result[...] = values
    return result

def check_kind(kind):
    if kind not in (None, "quicksort", "mergesort", "heapsort", "stable"):
        raise ValueError("kind must be 'quicksort', 'mergesort', 'heapsort' or 'stable'")

def sort(a, axis, kind, stable):
    check_kind(kind)
    return in_order_of(a, sorted_along(a, axis, False))

def sort_in_place(a, axis, kind, stable):
    check_kind(kind)
    a[...] = sorted_along(a, axis, False)

def argsort(a, axis, kind, stable):
    check_kind(kind)
    return sorted_along(a, axis, True)

def unique(ar, return_index, return_inverse, return_counts):
    ar = asarray(ar)
    if return_index or return_inverse:
        # The method marks its result as a permutation, for the store below.
        order = ar.ravel().argsort()
        values = ar.ravel()[order]
    else:
        values = sorted_along(ar, None, False)
    is_new = ones(len(values), bool)
    is_new[1:] = (values[1:] != values[:-1]) & (values[:-1] == values[:-1])
    results = [values[is_new]]
    if return_index:
        results.append(order[is_new])
    if return_inverse:
        inverse = empty(len(values), int64)
        inverse[order] = cumsum(is_new) - 1
        results.append(inverse.reshape(ar.shape))
    if return_counts:
        results.append(diff(append(flatnonzero(is_new), len(values))))
    return tuple(results) if len(results) > 1 else results[0]

# The elements that `axis` names, along the first axis.
def gathered(a, axis):
    if axis is None:
        return a.ravel()
    axes = tuple(axis) if ndim(axis) else (axis,)
    a = moveaxis(a, axes, tuple(range(len(axes))))
    return a.reshape((size_of(a.shape[:len(axes)]),) + a.shape[len(axes):])

def restore_axes(result, a, axis, keepdims, leading):
    if not keepdims:
        return result[()]
    return result.reshape(leading + any(a, axis, keepdims=True).shape)

def median(a, axis, keepdims):
    a = asarray(a)
    values = gathered(a, axis)
    n = len(values)
    values = selected(values, 0, False, ((n - 1) // 2, n // 2, -1))
    middle = values[(n - 1) // 2:n // 2 + 1].mean(0)
    middle = where(any(isnan(values[-1:]), 0), nan, middle)
    return restore_axes(middle, a, axis, keepdims, ())

# Gives the quantiles along the first axis, and the last of the sorted values.
def interpolated(values, q):
    last = len(values) - 1
    if asarray(q).dtype.kind in ("b", "i", "u"):
        place = int64(q) * last
        values = selected(values, 0, False, (place, -1))
        return take(values, place, 0), values[-1]
    place = q * last
    if isinstance(q, float) and not isinstance(q, float64):
        # A Python float leaves the type of the values alone.
        below = min(int(place), last)
        t = place - below
    else:
        below = minimum(place.astype(int64), last)
        t = (place - floor(place)).reshape(shape(q) + (1,) * (values.ndim - 1))
    above = minimum(below + 1, last)
    values = selected(values, 0, False, (below, above, -1))
    low, high = take(values, below, 0), take(values, above, 0)
    gap = high - low
    return where(t < 0.5, low + gap * t, high - gap * (1 - t)), values[-1]

def quantile(a, q, axis, keepdims):
    a, q = asarray(a), q if isscalar(q) else asarray(q)
    if ndim(q) > 2:
        raise ValueError("q must have at most two dimensions")
    if not all((q >= 0) & (q <= 1)):
        raise ValueError("Quantiles must be in the range [0, 1]")
    result, last = interpolated(gathered(a, axis), q)
    result = where(isnan(last), last, result).astype(result.dtype)
    return restore_axes(result, a, axis, keepdims, shape(q))

def percentile(a, q, axis, keepdims):
    return quantile(a, q / 100 if ndim(q) == 0 else asarray(q) / 100, axis, keepdims)

def check_rank(a, kth, axis):
    if asarray(kth).dtype.kind not in ("i", "u"):
        raise TypeError("Partition index must be integer")
    n = size(a) if axis is None else shape(a)[axis]
    if any((asarray(kth) < -n) | (asarray(kth) >= n)):
        raise ValueError("kth is out of bounds")

def partition(a, kth, axis):
    check_rank(a, kth, axis)
    return in_order_of(a, selected(a, axis, False, (asarray(kth),)))

def argpartition(a, kth, axis):
    check_rank(a, kth, axis)
    return selected(a, axis, True, (asarray(kth),))

def lexsort(keys, axis):
    order = sorted_along(keys[0], axis, True)
    for key in keys[1:]:
        by_key = sorted_along(take_along_axis(asarray(key), order, axis), axis, True)
        order = take_along_axis(order, by_key, axis)
    return ascontiguousarray(order)

def distinct(a):
    return unique(a, False, False, False)

def is_among(values, others):
    others = sorted_along(others, None, False)
    found = searchsorted(others, values, "right") > searchsorted(others, values)
    return found & (values == values)

def union1d(a, b):
    return distinct(concatenate((ravel(a), ravel(b))))

def intersect1d(a, b):
    values = distinct(a)
    return values[is_among(values, b)].astype(result_type(values, asarray(b)))

def setdiff1d(a, b):
    values, b = distinct(a), ravel(b)
    if values.dtype.kind in ("i", "u") and b.dtype.kind == ("i" if values.dtype.kind == "u" else "u"):
        # Their common type may be a float, which would take neighbours for equal.
        b = b[b.astype(values.dtype) == b].astype(values.dtype)
    return values[~is_among(values, b)]
