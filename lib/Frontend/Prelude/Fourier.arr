# Fourier transforms: NumPy's, and SciPy's names for them.

# The array, cut or padded to n along the axis.
def fitted(a, n, axis):
    if n is None:
        return a
    a = moveaxis(a, axis, -1)
    if n <= a.shape[-1]:
        return moveaxis(a[..., :n], -1, axis)
    return moveaxis(pad(a, ((0, 0),) * (a.ndim - 1) + ((0, n - a.shape[-1]),)), -1, axis)

# How many times the result is divided by the root of its length n.
def scaling(n, norm, is_inverse):
    if n < 1:
        raise ValueError("Invalid number of FFT data points")
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError('norm must be "backward", "ortho" or "forward"')
    if norm == "ortho":
        return 1
    return 2 if is_inverse != (norm == "forward") else 0

def as_complex(a):
    return asarray(a, result_type(asarray(a).dtype, 1j))

# The three kinds of transform along one axis.

def of_complex(a, n, axis, norm, is_inverse):
    roots = scaling(shape(a)[axis] if n is None else n, norm, is_inverse)
    return ops.fft(fitted(as_complex(a), n, axis), axis, is_inverse, roots)

def from_real(a, n, axis, norm, is_inverse):
    roots = scaling(shape(a)[axis] if n is None else n, norm, is_inverse)
    if iscomplexobj(a):
        raise TypeError("this Fourier transform takes real numbers")
    a = asarray(a, as_complex(a).real.dtype)
    spectrum = ops.fft(fitted(a, n, axis), axis, False, roots)
    return conj(spectrum) if is_inverse else spectrum

def to_real(a, n, axis, norm, is_inverse):
    n = 2 * (shape(a)[axis] - 1) if n is None else n
    roots = scaling(n, norm, is_inverse)
    a = as_complex(a) if is_inverse else conj(as_complex(a))
    return ops.irfft(fitted(a, n // 2 + 1, axis), n, axis, roots)

# The same along several axes, of which the last is the real one.

def each_axis(a, s, axes):
    if axes is None:
        axes = range(-(ndim(a) if s is None else len(s)), 0)
    if s is None:
        return [(axis, None) for axis in axes]
    if len(s) != len(axes):
        raise ValueError("Shape and axes have different lengths.")
    return [(axis, shape(a)[axis] if n is not None and n == -1 else n) for axis, n in zip(axes, s)]

def of_complex_n(a, sizes, norm, is_inverse):
    for axis, n in reversed(sizes):
        a = of_complex(a, n, axis, norm, is_inverse)
    return asarray(a)

def from_real_n(a, sizes, norm, is_inverse):
    others = [(axis, shape(a)[axis] if n is None else n) for axis, n in sizes[:-1]]
    axis, n = sizes[-1]
    return of_complex_n(from_real(a, n, axis, norm, is_inverse), others, norm, is_inverse)

def to_real_n(a, sizes, norm, is_inverse):
    axis, n = sizes[-1]
    return to_real(of_complex_n(a, sizes[:-1], norm, is_inverse), n, axis, norm, is_inverse)

# NumPy's

def fft(a, n, axis, norm):
    return of_complex(a, n, axis, norm, False)

def ifft(a, n, axis, norm):
    return of_complex(a, n, axis, norm, True)

def rfft(a, n, axis, norm):
    return from_real(a, n, axis, norm, False)

def ihfft(a, n, axis, norm):
    return from_real(a, n, axis, norm, True)

# Real 16-bit floats keep their type, although the transform is in float32.
def in_type_of(a, signal):
    return asarray(signal, result_type(asarray(a).real.dtype, 1.0))

def irfft(a, n, axis, norm):
    return in_type_of(a, to_real(a, n, axis, norm, True))

def hfft(a, n, axis, norm):
    return in_type_of(a, to_real(a, n, axis, norm, False))

def fftn(a, s, axes, norm):
    return of_complex_n(a, each_axis(a, s, axes), norm, False)

def ifftn(a, s, axes, norm):
    return of_complex_n(a, each_axis(a, s, axes), norm, True)

def rfftn(a, s, axes, norm):
    return from_real_n(a, each_axis(a, s, axes), norm, False)

def irfftn(a, s, axes, norm):
    sizes = each_axis(a, s, axes)
    signal = to_real_n(a, sizes, norm, True)
    return in_type_of(a, signal) if len(sizes) == 1 else signal

# SciPy's

def check_options(workers, plan):
    if workers is not None and workers == 0:
        raise ValueError("workers must not be zero")
    if plan is not None:
        raise NotImplementedError("a precomputed plan is not supported")

def listed(values):
    return (values,) if values is not None and isscalar(values) else values

def distinct_axes(x, s, axes, is_real):
    sizes = each_axis(x, listed(s), listed(axes))
    if is_real and len(sizes) == 0:
        raise ValueError("at least 1 axis must be transformed")
    for k in range(len(sizes)):
        if not -ndim(x) <= sizes[k][0] < ndim(x):
            raise ValueError("axes exceeds dimensionality of input")
        for axis, _ in sizes[:k]:
            if (axis - sizes[k][0]) % ndim(x) == 0:
                raise ValueError("all axes must be unique")
    return sizes

def scipy_fft(x, n, axis, norm, overwrite_x, workers, plan):
    check_options(workers, plan)
    return of_complex(x, n, axis, norm, False)

def scipy_fftn(x, s, axes, norm, overwrite_x, workers, plan):
    check_options(workers, plan)
    return of_complex_n(x, distinct_axes(x, s, axes, False), norm, False)

def scipy_ifft(x, n, axis, norm, overwrite_x, workers, plan):
    check_options(workers, plan)
    return of_complex(x, n, axis, norm, True)

def scipy_ifftn(x, s, axes, norm, overwrite_x, workers, plan):
    check_options(workers, plan)
    return of_complex_n(x, distinct_axes(x, s, axes, False), norm, True)

def scipy_rfft(x, n, axis, norm, overwrite_x, workers, plan):
    check_options(workers, plan)
    return from_real(x, n, axis, norm, False)

def scipy_rfftn(x, s, axes, norm, overwrite_x, workers, plan):
    check_options(workers, plan)
    return from_real_n(x, distinct_axes(x, s, axes, True), norm, False)

def scipy_ihfft(x, n, axis, norm, overwrite_x, workers, plan):
    check_options(workers, plan)
    return from_real(x, n, axis, norm, True)

def scipy_ihfftn(x, s, axes, norm, overwrite_x, workers, plan):
    check_options(workers, plan)
    return from_real_n(x, distinct_axes(x, s, axes, True), norm, True)

def scipy_irfft(x, n, axis, norm, overwrite_x, workers, plan):
    check_options(workers, plan)
    return to_real(x, n, axis, norm, True)

def scipy_irfftn(x, s, axes, norm, overwrite_x, workers, plan):
    check_options(workers, plan)
    return to_real_n(x, distinct_axes(x, s, axes, True), norm, True)

def scipy_hfft(x, n, axis, norm, overwrite_x, workers, plan):
    check_options(workers, plan)
    return to_real(x, n, axis, norm, False)

def scipy_hfftn(x, s, axes, norm, overwrite_x, workers, plan):
    check_options(workers, plan)
    return to_real_n(x, distinct_axes(x, s, axes, True), norm, False)

# Frequencies

def check_device(device):
    if device not in (None, "cpu"):
        raise ValueError('device must be "cpu"')

def fftfreq(n, d, device):
    check_device(device)
    return ((arange(n) + n // 2) % n - n // 2) * (1.0 / (n * d))

def rfftfreq(n, d, device):
    check_device(device)
    return arange(n // 2 + 1) * (1.0 / (n * d))

def shifted(x, axes, sign):
    x = array(x)
    for axis, _ in each_axis(x, None, listed(axes)):
        x = roll(x, sign * (x.shape[axis] // 2), axis)
    return x

def fftshift(x, axes):
    return shifted(x, axes, 1)

def ifftshift(x, axes):
    return shifted(x, axes, -1)
