# NumPy's conveniences that are a line or two of its other functions.

def broadcast_shapes(shapes):
    return broadcast_arrays(0, *[empty(shape) for shape in shapes])[0].shape

def iscomplexobj(x):
    return asarray(x).dtype.kind == "c"

def isrealobj(x):
    return not iscomplexobj(x)

def iscomplex(x):
    return imag(x) != 0

def isreal(x):
    return imag(x) == 0

def asfortranarray(a, dtype):
    return ascontiguousarray(asarray(a, dtype).T).T

def hsplit(ary, sections):
    return split(ary, sections, 1 if ndim(ary) > 1 else 0)

def vsplit(ary, sections):
    if ndim(ary) < 2:
        raise ValueError("vsplit only works on arrays of 2 or more dimensions")
    return split(ary, sections, 0)

def dsplit(ary, sections):
    if ndim(ary) < 3:
        raise ValueError("dsplit only works on arrays of 3 or more dimensions")
    return split(ary, sections, 2)

def unstack(x, axis):
    if ndim(x) == 0:
        raise ValueError("Input array must be at least 1-d.")
    return tuple(moveaxis(x, axis, 0))

def rollaxis(a, axis, start):
    rank = moveaxis(a, axis, 0).ndim
    if not -rank <= start <= rank:
        raise ValueError("start is out of bounds")
    start = start + rank if start < 0 else start
    return moveaxis(a, axis, start - 1 if axis % rank < start else start)

def resize(a, shape):
    a, result = ravel(a), zeros(shape, asarray(a).dtype)
    if a.size == 0 or result.size == 0:
        return result
    return concatenate([take(a, arange(result.size), mode="wrap")]).reshape(result.shape)

def rot90(m, k, axes):
    axes = (0, 1) if axes is None else axes
    if len(axes) != 2:
        raise ValueError("len(axes) must be 2.")
    half = flip(m, axes)
    if k % 2 == 0:
        return asarray(m) if k % 4 == 0 else half
    return swapaxes(flip(m if k % 4 == 1 else half, axes[1]), axes[0], axes[1])

def delete(arr, obj, axis):
    arr = asarray(arr) if axis is not None else ravel(arr)
    axis = 0 if axis is None else axis
    keep = ones(arr.shape[axis], bool)
    keep[list(obj) if isinstance(obj, tuple) else obj] = False
    return compress(keep, arr, axis)

def insert_at(arr, place, values, axis, is_scalar):
    rows = moveaxis(arr, axis, 0)
    values = array(values, arr.dtype, ndmin=arr.ndim)
    # After a single index, the values' first axis counts what is inserted.
    values = moveaxis(moveaxis(values, 0, axis) if is_scalar else values, axis, 0)
    values = broadcast_to(values, values.shape[:1] + rows.shape[1:])
    return moveaxis(concatenate((rows[:place], values, rows[place:])), 0, axis)

def insert_among(arr, places, values, axis):
    count = arr.shape[axis] + len(places)
    order = argsort(places)
    places[order] += arange(len(places))
    is_old = ones(count, bool)
    is_old[places] = False
    result = empty(arr.shape[:axis] + (count,) + arr.shape[axis + 1:], arr.dtype)
    result[(slice(None),) * axis + (places,)] = values
    result[(slice(None),) * axis + (is_old,)] = arr
    return result

def insert(arr, obj, values, axis):
    arr = asarray(arr) if axis is not None else ravel(arr)
    n = len(moveaxis(arr, axis or 0, 0))
    axis = (axis or 0) % arr.ndim
    places = arange(n)[obj] if isinstance(obj, slice) else asarray(obj)
    if places.ndim > 1:
        raise ValueError("index array argument obj to insert must be one dimensional or scalar")
    if places.dtype.kind == "b" and places.ndim == 1:
        places = flatnonzero(places)
    if places.dtype.kind not in ("i", "u") and places.size > 0:
        raise TypeError("insert() takes integer indices")
    if isinstance(obj, int):
        if not -n <= obj <= n:
            raise IndexError("the index of insert() is out of bounds")
        return insert_at(arr, obj, values, axis, True)
    places = places.astype(int64)
    if any((places < -n) | (places > n)):
        raise IndexError("an index of insert() is out of bounds")
    if places.size == 1:
        return insert_at(arr, places.item(), values, axis, places.ndim == 0)
    return insert_among(arr, where(places < 0, places + n, places), values, axis)

def trim_zeros(filt, trim):
    if trim not in ("fb", "bf", "f", "b"):
        raise ValueError("trim must be 'f', 'b' or 'fb'")
    if not isinstance(filt, ndarray) or filt.ndim != 1:
        raise NotImplementedError("trim_zeros() takes a 1-D array")
    places, n = arange(len(filt)), len(filt)
    start = int(where(filt != 0, places, n).min(initial=n)) if trim != "b" else 0
    return filt[start:int(where(filt != 0, places + 1, 0).max(initial=0)) if trim != "f" else n]

def diagflat(v, k):
    return diag(ravel(v), k)

def diag_indices(n, ndim):
    return (arange(n),) * ndim

def diag_indices_from(arr):
    if arr.ndim < 2:
        raise ValueError("input array must be at least 2-d")
    for extent in arr.shape:
        if extent != len(arr):
            raise ValueError("All dimensions of input must be of equal length")
    return diag_indices(len(arr), arr.ndim)

def vander(x, N, increasing):
    x = asarray(x)
    if x.ndim != 1:
        raise ValueError("x must be a one-dimensional array or sequence.")
    powers = indices((len(x) if N is None else N,))[0]
    table = cumprod(where(powers == 0, 1, x[:, None]), 1, result_type(x.dtype, int64))
    return ascontiguousarray(table if increasing else table[:, ::-1])

def window(M, shape):
    if asarray(M).dtype.kind == "f":
        M = float(M) if M >= 1 else 0.0
        span = M - 1 if M > 1 else 1.0
    else:
        M = int(M)
        span = max(M - 1, 1)
    return where(M == 1, 1.0, shape(arange(1 - M, M, 2) / span))

def hanning(M):
    return window(M, lambda t: 0.5 + 0.5 * cos(pi * t))

def hamming(M):
    return window(M, lambda t: 0.54 + 0.46 * cos(pi * t))

def blackman(M):
    return window(M, lambda t: 0.42 + 0.5 * cos(pi * t) + 0.08 * cos(2 * pi * t))

def bartlett(M):
    return window(M, lambda t: 1 - abs(t))

def ediff1d(ary, to_end, to_begin):
    flat = ravel(ary)
    parts = [ravel(part) for part in (to_begin, flat[1:] - flat[:-1], to_end) if part is not None]
    for part in parts:
        if not can_cast(part.dtype, flat.dtype, "same_kind"):
            raise TypeError("to_begin and to_end must cast to the array's dtype by the same_kind rule")
    return concatenate([part.astype(flat.dtype) for part in parts]) if len(parts) > 1 else parts[0]

def matvec(x1, x2):
    if ndim(x1) < 2:
        raise ValueError("matvec() takes a matrix first")
    return (x1 @ asarray(x2)[..., None])[..., 0]

def vecmat(x1, x2):
    if ndim(x2) < 2:
        raise ValueError("vecmat() takes a matrix second")
    return (asarray(x1).conj()[..., None, :] @ x2)[..., 0, :]

def extract(condition, arr):
    return compress(ravel(condition) != 0, ravel(arr))

def values_for(a, values):
    if isinstance(values, ndarray) and result_type(values, a) != result_type(a):
        raise TypeError("the values cannot be cast safely to the array's type")
    return asarray(values, a.dtype).ravel()

def putmask(a, mask, values):
    values = values_for(a, values)
    mask = logical_and(reshape(mask, a.shape), len(values) > 0)
    a[...] = where(mask, resize(values, a.shape), a)

def within(index, count, mode):
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError("mode must be 'raise', 'wrap' or 'clip'")
    index = index.astype(int64)
    return index if mode == "raise" else index % count if mode == "wrap" else clip(index, 0, count - 1)

def choose(a, choices, mode):
    a = asarray(a)
    if a.dtype.kind not in ("b", "i", "u"):
        raise TypeError("choose() takes integers to choose by")
    a = within(a, len(choices), mode)
    if mode == "raise" and any((a < 0) | (a >= len(choices))):
        raise ValueError("invalid entry in choice array")
    result = select([a == k for k in range(len(choices))], choices, choices[-1])
    return result if result.ndim else result[()]

def ravel_multi_index(multi_index, dims, mode, order):
    if order not in ("C", "F"):
        raise ValueError("only 'C' or 'F' order is permitted")
    if len(multi_index) != len(dims):
        raise ValueError("multi_index must have one array for each dimension")
    flat, count = int64(0), 1.0
    for axis in range(len(dims)) if order == "C" else reversed(range(len(dims))):
        index = asarray(multi_index[axis])
        if index.dtype.kind not in ("b", "i", "u"):
            raise TypeError("only int indices permitted")
        count *= float(dims[axis])
        if count >= 2.0 ** 63:
            raise ValueError("invalid dims: the array would be too big")
        index = within(index, int(dims[axis]), mode[axis] if isinstance(mode, (tuple, list)) else mode)
        if any((index < 0) | (index >= dims[axis])):
            raise ValueError("invalid entry in coordinates array")
        flat = flat * int(dims[axis]) + index
    return flat

def from_slice(item):
    return mgrid[item] if isinstance(item, slice) else item

def joined(items, shaped, axis):
    items = [from_slice(item) for item in (items if isinstance(items, tuple) else (items,))]
    kind = result_type(*[item if isscalar(item) else asarray(item) for item in items])
    return concatenate([shaped(asarray(item, kind)) for item in items], axis)

def r_(items):
    return joined(items, atleast_1d, 0)

def c_(items):
    return joined(items, lambda a: a.reshape(-1, 1) if a.ndim < 2 else a, -1)

def depth_of(blocks):
    return 1 + depth_of(blocks[0]) if isinstance(blocks, list) else 0

def rank_of(blocks):
    if isinstance(blocks, list):
        return max([rank_of(part) for part in blocks])
    return ndim(blocks)

def assembled(blocks, depth, rank):
    if depth_of(blocks) != depth:
        raise ValueError("List depths are mismatched.")
    if isinstance(blocks, tuple):
        raise TypeError("Only lists can be used to arrange blocks")
    if depth == 0:
        return array(blocks, ndmin=rank)
    return concatenate([assembled(part, depth - 1, rank) for part in blocks], -depth)

def block(blocks):
    return assembled(blocks, depth_of(blocks), max(depth_of(blocks), rank_of(blocks)))

def place(arr, mask, vals):
    mask = reshape(mask, arr.shape) != 0
    arr[...] = where(mask, take(values_for(arr, vals), cumsum(mask) - 1, mode="wrap").reshape(arr.shape), arr)

def triu_indices_from(arr, k):
    rows, columns = arr.shape
    return triu_indices(rows, k, columns)

def tril_indices_from(arr, k):
    rows, columns = arr.shape
    return tril_indices(rows, k, columns)

def unwrap(p, discont, axis, period):
    p = moveaxis(p, axis, -1)
    steps = diff(p)
    kind = result_type(steps, period)
    is_whole = kind.kind in ("i", "u")
    half = period // 2 if is_whole else period / 2
    low = -half
    wrapped = (steps - low) % period + low
    is_tie = (wrapped == low) & (steps > 0) & (period % 2 == 0 if is_whole else True)
    is_jump = ~(abs(steps) < (period / 2 if discont is None else discont))
    result = array(p, kind)
    result[..., 1:] = p[..., 1:] + cumsum(where(is_jump, where(is_tie, half, wrapped) - steps, 0), -1)
    return moveaxis(result, -1, axis)

def bit_places(bitorder):
    if bitorder not in ("big", "little"):
        raise ValueError("bitorder must be 'big' or 'little'")
    return (7 - arange(8) if bitorder == "big" else arange(8)).astype(uint8)

def along(a, axis, function):
    if axis is None:
        return function(ravel(a))
    return copy(moveaxis(function(moveaxis(a, axis, -1)), -1, axis), "C")

def packbits(a, axis, bitorder):
    def pack(bits):
        count = (bits.shape[-1] + 7) // 8
        widths = ((0, 0),) * (bits.ndim - 1) + ((0, 8 * count - bits.shape[-1]),)
        bits = pad((bits | False) != 0, widths).reshape(bits.shape[:-1] + (count, 8))
        return (bits << bit_places(bitorder)).sum(-1, uint8)
    return along(a, axis, pack)

def unpackbits(a, axis, count, bitorder):
    def unpack(bytes):
        if bytes.dtype != uint8:
            raise TypeError("Expected an input array of unsigned byte data type")
        bits = bytes[..., None] >> bit_places(bitorder) & 1
        total = 8 * bytes.shape[-1]
        bits = bits.reshape(bytes.shape[:-1] + (total,))
        if count is None:
            return bits
        if count < -total:
            raise ValueError("-count larger than number of elements")
        return pad(bits[..., :count], ((0, 0),) * (bits.ndim - 1) + ((0, max(count - total, 0)),))
    return along(a, axis, unpack)

def byteswap(a, inplace):
    if a.dtype.kind == "V":
        raise NotImplementedError("byteswap() takes numbers")
    size = a.dtype.itemsize // (2 if a.dtype.kind == "c" else 1)
    bytes = a.flatten().view(uint8).reshape(-1, size)
    result = a if inplace else empty_like(a)
    result[...] = bytes[:, ::-1].flatten().view(a.dtype).reshape(a.shape)
    return result

def cumulative(running, identity, x, axis, dtype, include_initial):
    x = atleast_1d(x)
    if axis is None and x.ndim > 1:
        raise ValueError("For arrays which have more than one dimension ``axis`` argument is required.")
    result = running(x, axis or 0, dtype)
    if not include_initial:
        return result
    widths = [(int(k == (axis or 0) % x.ndim), 0) for k in range(x.ndim)]
    return pad(result, widths, constant_values=identity)

def cumulative_sum(x, axis, dtype, include_initial):
    return cumulative(cumsum, 0, x, axis, dtype, include_initial)

def cumulative_prod(x, axis, dtype, include_initial):
    return cumulative(cumprod, 1, x, axis, dtype, include_initial)

def geomspace(start, stop, num, endpoint, dtype, axis):
    start, stop = asarray(start), asarray(stop)
    if any(start == 0) or any(stop == 0):
        raise ValueError("Geometric sequence cannot include zero")
    kind = result_type(start, stop, 1.0, zeros(0, dtype))
    turn = sign(start.astype(kind))
    start, stop = start / turn, stop / turn
    points = logspace(log10(start), log10(stop), num, endpoint, dtype=kind)
    if endpoint:
        points[-1:] = stop
    points[:1] = start
    return moveaxis(points * turn, 0, axis).astype(kind if dtype is None else dtype)

def array_equiv(a1, a2):
    fits = True
    for m, n in zip(reversed(shape(a1)), reversed(shape(a2))):
        fits = fits and (m == n or m == 1 or n == 1)
    return bool(all(equal(a1, a2))) if fits else False

def asarray_chkfinite(a, dtype, order):
    a = asarray(a, dtype, order)
    if not all(isfinite(a)):
        raise ValueError("array must not contain infs or NaNs")
    return a

def require(a, dtype, requirements):
    order = None
    for flag in requirements or ():
        if flag in ("C", "C_CONTIGUOUS", "CONTIGUOUS"):
            order = "C"
        elif flag in ("F", "F_CONTIGUOUS", "FORTRAN"):
            order = "F"
        elif flag not in ("E", "ENSUREARRAY"):
            raise NotImplementedError("require() takes only an order as a requirement")
    return asarray(a, dtype, order)

def real_if_close(a, tol):
    a = asarray(a)
    if a.dtype.kind != "c":
        return a
    bound = finfo(a.dtype).eps * tol if tol > 1 else tol
    return a.real if ops.predict_real(lambda: all(abs(a.imag) < bound)) else a

def compress_method(a, condition, axis):
    return compress(condition, a, axis)

def periodic(x, xp, fp, period):
    if period == 0:
        raise ValueError("period must be a non-zero value")
    if shape(xp) != shape(fp):
        raise ValueError("fp and xp are not of the same length")
    period = abs(period)
    x, xp = [asarray(each, zeros(0).dtype) % period for each in (x, xp)]
    order = argsort(xp)
    xp, fp = xp[order], asarray(fp)[order]
    return interp(x, concatenate((xp[-1:] - period, xp, xp[:1] + period)), pad(fp, 1, "wrap"))

# The covariance of rows whose columns count `fweights` times, with the importance `aweights`.
def weighted_covariance(rows, ddof, fweights, aweights):
    weights = ones(rows.shape[1])
    for given in (fweights, aweights):
        if given is not None:
            if shape(given) != weights.shape:
                raise ValueError("incompatible numbers of samples and weights")
            if any(asarray(given) < 0):
                raise ValueError("weights cannot be negative")
            weights = weights * given
    if fweights is not None and any(fweights != rint(fweights)):
        raise TypeError("fweights must be integer")
    centre, total = average(rows, 1, weights, True)
    total = total[0].real
    freedom = total - (ddof if aweights is None else ddof * (weights * aweights).sum() / total)
    gaps = rows - centre[:, None]
    return gaps @ (gaps * weights).conj().T / maximum(freedom, 0)
