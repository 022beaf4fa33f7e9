# Fourier transforms.

# Stockham's transform of each row, whose length is a power of two.
def by_halving(x):
    lines, n = x.shape
    half = n // 2
    roots = exp(arange(half) * (-2j * pi / n)).astype(x.dtype)
    x, spare = x.copy(), empty((lines, n), x.dtype)
    run = 1
    while run < n:
        count = half // run
        old = x.reshape(lines, 2, count, run)
        new = spare.reshape(lines, count, 2, run)
        new[:, :, 0] = old[:, 0] + old[:, 1]
        new[:, :, 1] = (old[:, 0] - old[:, 1]) * roots[:count * run].reshape(count, run)[:, :1]
        x, spare = spare, x
        run *= 2
    return x

# Bluestein's: a convolution with a chirp, which can be padded to any length.
def by_chirp(x):
    lines, n = x.shape
    size = 1
    while size < 2 * n - 1:
        size *= 2
    chirp = exp(arange(n) ** 2 % (2 * n) * (-1j * pi / n)).astype(x.dtype)
    padded = zeros((lines + 1, size), x.dtype)
    padded[1:, :n] = x * chirp
    padded[0, :n] = conj(chirp)
    padded[0, size - n + 1:] = conj(chirp[:0:-1])
    spectra = by_halving(padded)
    return conj(by_halving(conj(spectra[1:] * spectra[0]))[:, :n]) * chirp / size

# The array with `axis` last, and cut or padded to n.
def fitted(a, n, axis):
    a = moveaxis(a, axis, -1)
    if n is None:
        return a
    return pad(a[..., :n], ((0, 0),) * (a.ndim - 1) + ((0, max(n - a.shape[-1], 0)),))

def transform(a, n, axis, norm, is_inverse):
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError('norm must be "backward", "ortho" or "forward"')
    if (shape(a)[axis] if n is None else n) < 1:
        raise ValueError("Invalid number of FFT data points")
    a = fitted(asarray(a, result_type(asarray(a).dtype, 1j)), n, axis)
    n = a.shape[-1]
    rows = (conj(a) if is_inverse else a).reshape(-1, n)
    rows = by_halving(rows) if n & (n - 1) == 0 else by_chirp(rows)
    a = moveaxis((conj(rows) if is_inverse else rows).reshape(a.shape), -1, axis)
    if norm == "ortho":
        return a / n ** 0.5
    return a / n if is_inverse != (norm == "forward") else a

def fft(a, n, axis, norm):
    return transform(a, n, axis, norm, False)

def ifft(a, n, axis, norm):
    return transform(a, n, axis, norm, True)

def rfft(a, n, axis, norm):
    if iscomplexobj(a):
        raise TypeError("rfft() takes real numbers")
    whole = moveaxis(fft(a, n, axis, norm), axis, -1)
    return moveaxis(whole[..., :whole.shape[-1] // 2 + 1], -1, axis)

def irfft(a, n, axis, norm):
    n = 2 * (shape(a)[axis] - 1) if n is None else n
    a = fitted(asarray(a), n // 2 + 1, axis)
    whole = concatenate((a, conj(a[..., 1:(n + 1) // 2][..., ::-1])), -1)
    return moveaxis(ifft(whole, n, -1, norm).real, -1, axis).copy()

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
