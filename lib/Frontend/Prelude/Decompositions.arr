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

def ediff1d(ary):
    return ravel(ary)[1:] - ravel(ary)[:-1]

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

def choose(a, choices):
    a = asarray(a)
    if a.dtype.kind not in ("b", "i", "u"):
        raise TypeError("choose() takes integers to choose by")
    if any((a < 0) | (a >= len(choices))):
        raise ValueError("invalid entry in choice array")
    result = select([a == k for k in range(len(choices))], choices, choices[-1])
    return result if result.ndim else result[()]

def ravel_multi_index(multi_index, dims):
    if len(multi_index) != len(dims):
        raise ValueError("multi_index must have one array for each dimension")
    flat, count = int64(0), 1.0
    for axis in range(len(dims)):
        index = asarray(multi_index[axis])
        if index.dtype.kind not in ("b", "i", "u"):
            raise TypeError("only int indices permitted")
        count *= float(dims[axis])
        if count >= 2.0 ** 63:
            raise ValueError("invalid dims: the array would be too big")
        if any((index < 0) | (index >= dims[axis])):
            raise ValueError("invalid entry in coordinates array")
        flat = flat * int(dims[axis]) + index.astype(int64)
    return flat

def histogram2d(x, y, bins, range, density, weights):
    flat, edges = 0, []
    if len(x) != len(y):
        raise ValueError("x and y must have the same length.")
    is_pair = not isscalar(bins) and len(bins) == 2
    for axis, values in enumerate(stack((x, y))):
        ends = None if range is None else range[axis]
        edge = histogram(values if ends is None else zeros(0), bins[axis] if is_pair else bins, ends)[1]
        slot = searchsorted(edge, values, "right") - (values == edge[-1])
        flat = flat * (len(edge) + 1) + slot
        edges.append(edge)
    counts = zeros((len(edges[0]) + 1, len(edges[1]) + 1))
    add.at(counts.ravel(), flat, 1.0 if weights is None else weights)
    counts = counts[1:-1, 1:-1]
    if density:
        counts = counts / outer(diff(edges[0]), diff(edges[1])) / counts.sum()
    return counts, edges[0], edges[1]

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

def unpackbits(a, axis, bitorder):
    def unpack(bytes):
        if bytes.dtype != uint8:
            raise TypeError("Expected an input array of unsigned byte data type")
        bits = bytes[..., None] >> bit_places(bitorder) & 1
        return bits.reshape(bytes.shape[:-1] + (8 * bytes.shape[-1],))
    return along(a, axis, unpack)
