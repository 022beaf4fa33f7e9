# Built-ins that apply the program's own function, or a ufunc, to parts of an array.

def index_at(position, shape):
    if len(shape) <= 1:
        return (position,) * len(shape)
    return index_at(position // shape[-1], shape[:-1]) + (position % shape[-1],)

def apply_along_axis(func1d, axis, arr, args):
    rows = moveaxis(arr, axis, -1)
    outer, count = rows.shape[:-1], 1
    for extent in outer:
        count *= extent
    if count == 0:
        raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")
    given = func1d(rows[(0,) * len(outer)], *args)
    first = asarray(given)
    ops.require_own_dtype(given, first.dtype)
    results = empty((count,) + first.shape, first.dtype)
    results[0] = first
    for k in range(1, count):
        results[k] = func1d(rows[index_at(k, outer)], *args)
    own = range(first.ndim)
    return moveaxis(
        results.reshape(outer + first.shape),
        [len(outer) + k for k in own],
        [axis % rows.ndim + k for k in own],
    )

def apply_over_axes(func, a, axes):
    a = asarray(a)
    for axis in tuple(axes) if ndim(axes) else (axes,):
        axis = axis + a.ndim if axis < 0 else axis
        result = func(a, axis)
        if ndim(result) not in (a.ndim, a.ndim - 1):
            raise ValueError("function is not returning an array of the correct shape")
        a = result if ndim(result) == a.ndim else expand_dims(result, axis)
    return a

def store_where(is_reached, result, mask, function, x, args):
    if is_reached:
        result[mask] = function(x[mask], *args)

def piecewise(x, condlist, funclist, args):
    x = asarray(x)
    if ndim(condlist) == 0 or (x.ndim > 0 and ndim(condlist[0]) == 0):
        condlist = [condlist]
    masks = [asarray(condition, bool) for condition in condlist]
    if len(funclist) == len(masks) + 1:
        masks.append(~any(stack(masks), 0))
    if len(funclist) != len(masks):
        raise ValueError("piecewise() takes a function for each condition, and at most one more")
    result = zeros_like(x)
    for mask, function in zip(masks, funclist):
        if not callable(function):
            result[mask] = function
        else:
            ops.only_if(any(mask), store_where, result, mask, function, x, args)
    return result

def reduceat(ufunc, a, indices, axis, dtype):
    a = moveaxis(a, axis, 0)
    starts = asarray(indices, int64) if isinstance(indices, list) else asarray(indices)
    if starts.ndim != 1 or starts.dtype.kind not in ("i", "u"):
        raise TypeError("reduceat() takes a 1-D array of integer indices")
    starts = starts.astype(int64)
    if any((starts < 0) | (starts >= len(a))):
        raise IndexError("an index of reduceat() is out of bounds")
    stops = maximum(append(starts, len(a))[1:], starts + 1)
    kind = ufunc.reduce(zeros(1, a.dtype), 0, dtype).dtype
    result = empty(starts.shape + a.shape[1:], kind)
    for k in range(len(starts)):
        result[k] = ufunc.reduce(a[starts[k]:stops[k]], 0, dtype)
    return ascontiguousarray(moveaxis(result, 0, axis))

# The type that holds a function's results when it is given them again.
def running_type(function, a, dtype):
    if dtype is not None:
        return dtype
    nothing = zeros(0, a.dtype)
    return function(function(nothing, nothing), nothing).dtype

def reduce(function, a, axis, dtype, keepdims, initial):
    a = asarray(a)
    items = a.ravel() if axis is None else moveaxis(a, axis, 0)
    if initial is None and len(items) == 0:
        raise ValueError("zero-size array to a reduction which has no identity")
    total = empty(items.shape[1:], running_type(function, a, dtype))
    total[...] = items[0] if initial is None else initial
    for k in range(1 if initial is None else 0, len(items)):
        total[...] = function(total, items[k])
    if not keepdims:
        return total[()]
    return total.reshape((1,) * a.ndim) if axis is None else expand_dims(total, axis)

def accumulate(function, a, axis, dtype):
    result = array(a, running_type(function, asarray(a), dtype))
    totals, items = moveaxis(result, axis, 0), moveaxis(a, axis, 0)
    for k in range(1, len(items)):
        totals[k] = function(totals[k - 1], items[k])
    return result

def outer(function, a, b):
    return function(asarray(a)[(...,) + (None,) * ndim(b)], asarray(b))

def at(function, a, indices, b):
    if not isinstance(a, ndarray):
        raise TypeError("at() stores into an array")
    places = arange(a.size).reshape(a.shape)[indices]
    others = [] if b is None else [broadcast_to(b, shape(places)).flatten()]
    for k, place in enumerate(ravel(places)):
        index = index_at(int(place), a.shape)
        a[index] = function(a[index], *[each[k] for each in others])

def ndenumerate(arr):
    arr = asarray(arr)
    return zip(ndindex(arr.shape), arr.flat)

def tolist(a):
    return a.item() if ndim(a) == 0 else _collect(tolist(part) for part in a)

def fromiter(items, dtype, count):
    values = array(items, dtype)
    if count > len(values):
        raise ValueError("iterator too short")
    return values if count < 0 else values[:count]

def mask_indices(n, mask_func, k):
    return nonzero(mask_func(ones((n, n), int64), k))
