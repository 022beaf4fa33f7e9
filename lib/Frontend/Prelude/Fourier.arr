# Fourier transforms.

# The array with `axis` last, and cut or padded to n.
def fitted(a, n, axis):
    a = moveaxis(a, axis, -1)
    if n is None:
        return a
    return pad(a[..., :n], ((0, 0),) * (a.ndim - 1) + ((0, max(n - a.shape[-1], 0)),))

def check(n, norm):
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError('norm must be "backward", "ortho" or "forward"')
    if n < 1:
        raise ValueError("Invalid number of FFT data points")

def as_complex(a):
    return asarray(a, result_type(asarray(a).dtype, 1j))

# Puts the last axis of a transform of length n back, and scales it.
def finished(a, n, axis, norm, is_inverse):
    a = moveaxis(a, -1, axis)
    if norm == "ortho":
        return a / n ** 0.5
    return a / n if is_inverse != (norm == "forward") else a

def transform(a, n, axis, norm, is_inverse):
    check(shape(a)[axis] if n is None else n, norm)
    a = fitted(a, n, axis)
    return finished(ops.fft(a, is_inverse), a.shape[-1], axis, norm, is_inverse)

def fft(a, n, axis, norm):
    return transform(as_complex(a), n, axis, norm, False)

def ifft(a, n, axis, norm):
    return transform(as_complex(a), n, axis, norm, True)

def rfft(a, n, axis, norm):
    if iscomplexobj(a):
        raise TypeError("rfft() takes real numbers")
    return transform(as_complex(a).real, n, axis, norm, False)

def irfft(a, n, axis, norm):
    n = 2 * (shape(a)[axis] - 1) if n is None else n
    check(n, norm)
    a = ops.irfft(fitted(as_complex(a), n // 2 + 1, axis), n)
    return finished(a, a.shape[-1], axis, norm, True).copy()

def each_axis(a, s, axes):
    if axes is None:
        axes = range(-(ndim(a) if s is None else len(s)), 0)
    return [(axes[k], None if s is None else s[k]) for k in range(len(axes))]

def fftn(a, s, axes, norm):
    for axis, n in reversed(each_axis(a, s, axes)):
        a = fft(a, n, axis, norm)
    return a

def ifftn(a, s, axes, norm):
    for axis, n in reversed(each_axis(a, s, axes)):
        a = ifft(a, n, axis, norm)
    return a

def fft2(a, s, axes, norm):
    return fftn(a, s, (-2, -1) if axes is None else axes, norm)

def ifft2(a, s, axes, norm):
    return ifftn(a, s, (-2, -1) if axes is None else axes, norm)

def fftfreq(n, d):
    return ((arange(n) + n // 2) % n - n // 2) * (1.0 / (n * d))

def rfftfreq(n, d):
    return arange(n // 2 + 1) * (1.0 / (n * d))

def shifted(x, axes, sign):
    x = array(x)
    for axis, _ in each_axis(x, None, (axes,) if isscalar(axes) else axes):
        x = roll(x, sign * (x.shape[axis] // 2), axis)
    return x

def fftshift(x, axes):
    return shifted(x, axes, 1)

def ifftshift(x, axes):
    return shifted(x, axes, -1)
