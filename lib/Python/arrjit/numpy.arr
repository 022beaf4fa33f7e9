# The parts of NumPy that need a host, or that only Python programs use. Each function is named after its module.

# ---- numpy.testing

def expect(are_alike, actual, desired, what, err_msg, equal_nan=True):
    if np.ndim(actual) and np.ndim(desired) and np.shape(actual) != np.shape(desired):
        raise AssertionError(f"{what}: the shapes differ\n{err_msg}")
    actual, desired = np.asarray(actual), np.asarray(desired)
    if not (are_alike(actual, desired) | (actual == desired) | ((actual != actual) & (desired != desired) & equal_nan)).all():
        raise AssertionError(f"{what}\n{err_msg}")

def testing_assert_allclose(actual, desired, rtol=1e-07, atol=0, equal_nan=True, err_msg="", verbose=True):
    expect(lambda a, b: np.isclose(a, b, rtol, atol), actual, desired, "Not equal to tolerance", err_msg, equal_nan)

def testing_assert_array_almost_equal(actual, desired, decimal=6, err_msg="", verbose=True):
    expect(lambda a, b: abs(a - 1.0 * b) < 1.5 * 10.0**-decimal, actual, desired, "Arrays are not almost equal", err_msg)

def testing_assert_almost_equal(actual, desired, decimal=7, err_msg="", verbose=True):
    for part in (np.real, np.imag) if np.iscomplexobj(actual) or np.iscomplexobj(desired) else (np.real,):
        testing_assert_array_almost_equal(part(actual), part(desired), decimal, err_msg)

def testing_assert_array_equal(actual, desired, err_msg="", verbose=True):
    expect(np.equal, actual, desired, "Arrays are not equal", err_msg)

# ---- numpy.ma. No masked array reaches compiled code.

def ma_getmask(a):
    np.asarray(a)
    return np.bool_(False)

def ma_is_masked(x):
    return bool(ma_getmask(x))

def ma_isMaskedArray(x):
    return ma_is_masked(x)

# ---- numpy.polynomial

def polynomial_polyval(x, c):
    c = np.atleast_1d(c)
    if c.ndim != 1:
        _refuse("polyval() takes one polynomial here")
    c, x = c if c.dtype.kind in "fc" else c + 0.0, np.asarray(x) if isinstance(x, (tuple, list)) else x
    value = c[-1] + x * 0
    for k in range(2, len(c) + 1):
        value = c[-k] + value * x
    return value

# ---- numpy

class Flat:
    """An `nditer` over one array."""

    def __init__(self, array, flags, is_writable):
        self.array, self.flags, self.is_writable, self.iterindex = array, flags, is_writable, 0

    @property
    def finished(self):
        return self.iterindex >= self.array.size

    def position(self):
        if self.finished:
            raise ValueError("Iterator is past the end")
        rest, index = self.iterindex, ()
        for extent in self.array.shape[::-1]:
            rest, index = rest // extent, (rest % extent,) + index
        return index

    @property
    def multi_index(self):
        if "multi_index" not in self.flags:
            raise ValueError("Iterator is not tracking a multi-index")
        return self.position()

    def __getitem__(self, operand):
        item = self.array[self.position() + (...,)]
        return (item if self.is_writable else np.broadcast_to(item, ()),)[operand]

    def __setitem__(self, operand, value):
        self[operand][...] = value

    def iternext(self):
        self.iterindex = min(self.iterindex + 1, self.array.size)
        return not self.finished

    def __iter__(self):
        if self.iterindex != 0:
            raise NotImplementedError("a loop cannot go on with an nditer that has moved")
        for position in range(self.array.size):
            self.iterindex = position
            yield self[0]
        self.iterindex = self.array.size

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        pass

def numpy_nditer(op, flags=(), op_flags=("readonly",), *, order="K"):
    if not isinstance(op, np.ndarray) or order not in ("C", "K") or any([flag != "multi_index" for flag in flags]):
        _refuse("nditer() takes one array, the order 'C' or 'K', and the flag 'multi_index'")
    if len(op_flags) != 1 or op_flags[0] not in ("readonly", "readwrite", "writeonly"):
        _refuse("nditer() takes one of 'readonly', 'readwrite' and 'writeonly'")
    if op.size == 0:
        raise ValueError("Iteration of zero-sized operands is not enabled")
    least = 0
    for extent, stride in zip(op.shape[::-1], op.strides[::-1]) if order == "K" else ():
        if extent > 1 and stride < least:
            raise NotImplementedError("nditer() takes an array in C order, or order='C'")
        least = stride if extent > 1 else least
    return Flat(op, flags, op_flags[0] != "readonly")
