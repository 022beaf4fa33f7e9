# Sorting, and what is built on it.

# NaN is last.
def before(a, b):
    return a < b or (b != b and a == a)

# Writes up to `count` outputs, from `start` on, of merging two sorted runs.
@elementwise
def merge(line, start, count, run, old: array, new: array, old_order, new_order):
    n = old.shape[1]
    left = start & -(2 * run)
    middle = min(left + run, n)
    end = min(middle + run, n)
    # Finds how much of each run the earlier outputs have taken.
    i, high = max(left, start - (end - middle)), min(start, middle)
    while i < high:
        probe = (i + high) >> 1
        if before(old[line, middle + start - probe - 1], old[line, probe]):
            high = probe
        else:
            i = probe + 1
    j = middle + start - i
    for place in range(start, min(start + count, end)):
        a, b = old[line, min(i, n - 1)], old[line, min(j, n - 1)]
        is_right = i >= middle or (j < end and before(b, a))
        new[line, place] = b if is_right else a
        for source, target in zip(old_order, new_order):
            target[line, place] = source[line, j if is_right else i]
        i, j = i + (not is_right), j + is_right

def size_of(shape):
    return shape[0] * size_of(shape[1:]) if shape else 1

def merge_sort(a, axis, gives_order):
    a = asarray(a)
    if a.dtype.kind == "c" or a.dtype.kind == "V":
        raise TypeError("only real numbers can be sorted")
    if axis is None:
        a, axis = a.ravel(), 0
    a = moveaxis(a, axis, -1)
    n, lines = a.shape[-1], size_of(a.shape[:-1])
    old, new = a.copy().reshape(lines, n), empty((lines, n), a.dtype)
    order, spare = broadcast_to(arange(n), (lines, n)).copy(), empty((lines, n), int64)
    run = 1
    while run < n:
        count = min(2 * run, 64)
        merge(arange(lines)[:, None], arange(0, n, count), count, run, old, new,
              (order,) if gives_order else (), (spare,) if gives_order else ())
        old, new = new, old
        if gives_order:
            order, spare = spare, order
        run *= 2
    result = moveaxis((order if gives_order else old).reshape(a.shape), -1, axis)
    return ascontiguousarray(result) if gives_order else result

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
    return in_order_of(a, merge_sort(a, axis, False))

def sort_in_place(a, axis, kind, stable):
    check_kind(kind)
    a[...] = merge_sort(a, axis, False)

def argsort(a, axis, kind, stable):
    check_kind(kind)
    return merge_sort(a, axis, True)

def unique(ar, return_index, return_inverse, return_counts):
    ar = asarray(ar)
    if return_index or return_inverse:
        # The method marks its result as a permutation, for the store below.
        order = ar.ravel().argsort()
        values = ar.ravel()[order]
    else:
        values = merge_sort(ar, None, False)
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

# Sorts the elements that `axis` names, as the first axis.
def ranked(a, axis):
    if axis is None:
        return merge_sort(a, None, False)
    axes = tuple(axis) if ndim(axis) else (axis,)
    a = moveaxis(a, axes, tuple(range(len(axes))))
    return merge_sort(a.reshape((size_of(a.shape[:len(axes)]),) + a.shape[len(axes):]), 0, False)

def restore_axes(result, a, axis, keepdims, leading):
    if not keepdims:
        return result[()]
    return result.reshape(leading + any(a, axis, keepdims=True).shape)

def median(a, axis, keepdims):
    a = asarray(a)
    values = ranked(a, axis)
    n = len(values)
    middle = values[(n - 1) // 2:n // 2 + 1].mean(0)
    middle = where(any(isnan(values[-1:]), 0), nan, middle)
    return restore_axes(middle, a, axis, keepdims, ())

def interpolated(values, q):
    last = len(values) - 1
    if asarray(q).dtype.kind in ("b", "i", "u"):
        return take(values, int64(q) * last, 0)
    place = q * last
    if isinstance(q, float) and not isinstance(q, float64):
        # A Python float leaves the type of the values alone.
        below = min(int(place), last)
        t = place - below
    else:
        below = minimum(place.astype(int64), last)
        t = (place - floor(place)).reshape(shape(q) + (1,) * (values.ndim - 1))
    low, high = take(values, below, 0), take(values, minimum(below + 1, last), 0)
    gap = high - low
    return where(t < 0.5, low + gap * t, high - gap * (1 - t))

def quantile(a, q, axis, keepdims):
    a, q = asarray(a), q if isscalar(q) else asarray(q)
    if ndim(q) > 2:
        raise ValueError("q must have at most two dimensions")
    if not all((q >= 0) & (q <= 1)):
        raise ValueError("Quantiles must be in the range [0, 1]")
    values = ranked(a, axis)
    result = interpolated(values, q)
    result = where(isnan(values[-1]), values[-1], result).astype(result.dtype)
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
    return in_order_of(a, merge_sort(a, axis, False))

def argpartition(a, kth, axis):
    check_rank(a, kth, axis)
    return merge_sort(a, axis, True)

def lexsort(keys, axis):
    order = merge_sort(keys[0], axis, True)
    for key in keys[1:]:
        by_key = merge_sort(take_along_axis(asarray(key), order, axis), axis, True)
        order = take_along_axis(order, by_key, axis)
    return ascontiguousarray(order)

def distinct(a):
    return unique(a, False, False, False)

def is_among(values, others):
    others = merge_sort(others, None, False)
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
