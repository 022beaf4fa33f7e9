# Sorting and selection, and the statistics that are built on them.

def size_of(shape):
    return shape[0] * size_of(shape[1:]) if shape else 1

def order_of_reals(a, ranks):
    return ops.sort((a, broadcast_to(arange(a.shape[-1]), a.shape)), ranks)[1]

# By real parts and then imaginary ones, but with all that hold a NaN last.
def order_of_complex(a):
    order = order_of_reals(a.imag, ())
    for key in (a.real, isnan(a)):
        by_key = order_of_reals(take_along_axis(key, order, -1), ())
        order = take_along_axis(order, by_key, -1)
    return order

# Sorts at least the positions in `ranks`, or all if there are none.
def selected(a, axis, gives_order, ranks):
    a = asarray(a)
    if a.dtype.kind == "V":
        raise TypeError("only numbers can be sorted")
    if axis is None:
        a, axis = a.ravel(), 0
    a = moveaxis(a, axis, -1)
    if gives_order:
        order = order_of_complex(a) if a.dtype.kind == "c" else order_of_reals(a, ranks)
        return ascontiguousarray(moveaxis(order, -1, axis))
    if a.dtype.kind == "c":
        return moveaxis(take_along_axis(a, order_of_complex(a), -1), -1, axis)
    return moveaxis(ops.sort((a,), ranks)[0], -1, axis)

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

# Reverses the order of numbers, and is its own inverse. A NaN stays one.
def mirrored(a, descending):
    a = asarray(a)
    if not descending or a.dtype.kind == "V":
        return a
    return ~a if a.dtype.kind in ("b", "i", "u") else -a

def sorted_values(a, axis, descending):
    return mirrored(sorted_along(mirrored(a, descending), axis, False), descending)

def sort(a, axis, kind, stable, descending):
    check_kind(kind)
    return in_order_of(a, sorted_values(a, axis, descending))

def sort_in_place(a, axis, kind, stable, descending):
    check_kind(kind)
    a[...] = sorted_values(a, axis, descending)

def argsort(a, axis, kind, stable, descending):
    check_kind(kind)
    return sorted_along(mirrored(a, descending), axis, True)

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
    if a.dtype.kind == "c":
        raise TypeError("a must be an array of real numbers")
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
