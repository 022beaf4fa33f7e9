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

def median(a, axis, overwrite_input, keepdims):
    a = asarray(a)
    values = gathered(a, axis)
    n = len(values)
    values = selected(values, 0, False, ((n - 1) // 2, n // 2, -1))
    middle = values[(n - 1) // 2:n // 2 + 1].mean(0)
    middle = where(any(isnan(values[-1:]), 0), nan, middle)
    return restore_axes(middle, a, axis, keepdims, ())

# The values along the first axis in order, and how many of them are not NaN.
def sorted_numbers(a, axis):
    values = sorted_along(gathered(a, axis), 0, False)
    if len(values) == 0:
        values = full((1,) + values.shape[1:], nan, values.dtype)
    return values, maximum(count_nonzero(~isnan(values), 0), 1)

def item_at(values, places):
    lines = values.reshape(len(values), size_of(values.shape[1:]))
    flat = places.reshape(size_of(places.shape[:places.ndim - values.ndim + 1]), lines.shape[1])
    return take_along_axis(lines, flat, 0).reshape(places.shape)

def nanmedian(a, axis, overwrite_input, keepdims):
    a = asarray(a)
    if a.dtype.kind not in ("f", "c"):
        return median(a, axis, overwrite_input, keepdims)
    values, n = sorted_numbers(a, axis)
    middle = stack((item_at(values, (n - 1) // 2), item_at(values, n // 2)))
    return restore_axes(where(n % 2 == 1, middle[0], middle.mean(0)), a, axis, keepdims, ())

# Where among n sorted values a method puts the quantile q (Hyndman and Fan), and whether it
# may lie between two.
def place_of(q, n, method):
    if method == "linear":
        return (n - 1) * q, asarray(q).dtype.kind == "f"
    if method in ("lower", "higher", "nearest"):
        return (floor if method == "lower" else ceil if method == "higher" else rint)((n - 1) * q), False
    if method == "midpoint":
        return (floor((n - 1) * q) + ceil((n - 1) * q)) / 2, True
    if method == "inverted_cdf":
        return ceil(n * q - 1), False
    if method == "averaged_inverted_cdf":
        return (ceil(n * q - 1) + floor(n * q - 1) + 1) / 2, True
    if method == "closest_observation":
        return rint(n * q) - 1, False
    if method == "interpolated_inverted_cdf":
        return n * q + 0.0 - 1, True
    offsets = ("hazen", 1 / 2), ("weibull", 0.0), ("median_unbiased", 1 / 3), ("normal_unbiased", 3 / 8)
    for name, a in offsets:
        if method == name:
            return n * q + (a + q * (1 - a - a)) - 1, True
    raise ValueError("this is not one of the methods of quantile()")

def is_python_number(q):
    return isinstance(q, (int, float)) and not isinstance(q, float64)

def between(low, high, t, q):
    gap = high - low
    # A Python number leaves the type of the values alone.
    kind = result_type(gap, 1.0 if is_python_number(q) else t)
    return where(t < 0.5, low + gap * t.astype(kind), high - gap * (1 - t).astype(kind))

def neighbours(place, n, method):
    below = floor(place).astype(int64)
    above = ceil(place).astype(int64) if method == "averaged_inverted_cdf" else below + 1
    return [minimum(maximum(each, 0), n - 1) for each in (below, above)]

# Gives the quantiles along the first axis, and the last of the sorted values.
def interpolated(values, q, method):
    place, is_between = place_of(q, len(values), method)
    below, above = neighbours(place, len(values), method)
    values = selected(values, 0, False, (below, above, -1) if is_between else (below, -1))
    low = take(values, below, 0)
    if not is_between:
        return low, values[-1]
    t = place - floor(place)
    t = t.reshape(shape(q) + (1,) * (values.ndim - 1)) if ndim(q) else t
    return between(low, take(values, above, 0), t, q), values[-1]

def checked_fractions(a, q):
    q = q if isscalar(q) else asarray(q)
    if a.dtype.kind == "c":
        raise TypeError("a must be an array of real numbers")
    if ndim(q) > 2:
        raise ValueError("q must have at most two dimensions")
    if not all((q >= 0) & (q <= 1)):
        raise ValueError("Quantiles must be in the range [0, 1]")
    return q

def quantile(a, q, axis, overwrite_input, method, keepdims):
    a = asarray(a)
    result, last = interpolated(gathered(a, axis), checked_fractions(a, q), method)
    result = where(isnan(last), last, result).astype(result.dtype)
    return restore_axes(result, a, axis, keepdims, shape(q))

def nanquantile(a, q, axis, overwrite_input, method, keepdims):
    a = asarray(a)
    if a.dtype.kind != "f":
        return quantile(a, q, axis, overwrite_input, method, keepdims)
    q = checked_fractions(a, q)
    values, n = sorted_numbers(a, axis)
    fractions = reshape(q, shape(q) + (1,) * n.ndim)
    if fractions.dtype.kind != "f":
        fractions = fractions.astype(int64)
    place, is_between = place_of(fractions, n.astype(fractions.dtype), method)
    below, above = neighbours(place, n, method)
    result = item_at(values, below)
    if is_between:
        result = between(result, item_at(values, above), place - floor(place), q)
    return restore_axes(result, a, axis, keepdims, shape(q))

def hundredths(q):
    return q / 100 if ndim(q) == 0 else asarray(q) / 100

def percentile(a, q, axis, overwrite_input, method, keepdims):
    return quantile(a, hundredths(q), axis, overwrite_input, method, keepdims)

def nanpercentile(a, q, axis, overwrite_input, method, keepdims):
    return nanquantile(a, hundredths(q), axis, overwrite_input, method, keepdims)

def check_rank(a, kth, axis):
    if asarray(kth).dtype.kind not in ("i", "u"):
        raise TypeError("Partition index must be integer")
    n = size(a) if axis is None else shape(a)[axis]
    if n > 0 and any((asarray(kth) < -n) | (asarray(kth) >= n)):
        raise ValueError("kth is out of bounds")

def partition(a, kth, axis):
    check_rank(a, kth, axis)
    return in_order_of(a, selected(a, axis, False, (asarray(kth),)))

def partition_in_place(a, kth, axis):
    a[...] = partition(a, kth, axis)

def argpartition(a, kth, axis):
    check_rank(a, kth, axis)
    return selected(a, axis, True, (asarray(kth),))

def sort_complex(a):
    values = sorted_along(a, -1, False)
    is_narrow = values.dtype.kind in ("i", "u") and values.dtype.itemsize <= 2
    return values.astype(complex64 if is_narrow else values.dtype if values.dtype.kind == "c" else complex128)

def lexsort(keys, axis):
    order = sorted_along(keys[0], axis, True)
    for key in keys[1:]:
        by_key = sorted_along(take_along_axis(asarray(key), order, axis), axis, True)
        order = take_along_axis(order, by_key, axis)
    return ascontiguousarray(order)
