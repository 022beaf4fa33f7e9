# The decomposition of `array.fft` for the lengths that Decompose/Fourier does not
# take: one with a large prime factor, or one that only the run will tell.

# exp(-2 pi i k / n). Whole quarter turns are exact, and leave a small angle.
def roots_of_unity(k, n):
    quarters = (4 * k + n // 2) // n
    root = exp((4 * k - quarters * n) * (-0.5j * pi / n))
    root = where(quarters % 2 == 1, root * -1j, root)
    return where(quarters % 4 >= 2, -root, root)

# Stockham's transform of each row, whose length is a power of two.
def by_halving(x):
    lines, n = x.shape
    half = n // 2
    roots = roots_of_unity(arange(half), n).astype(x.dtype)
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

# Bluestein's: a convolution with a chirp, padded to a size that `forward` takes.
def by_chirp(x, size, forward):
    lines, n = x.shape
    chirp = roots_of_unity(arange(n) ** 2 % (2 * n), 2 * n).astype(x.dtype)
    padded = zeros((lines + 1, size), x.dtype)
    padded[1:, :n] = x * chirp
    padded[0, :n] = conj(chirp)
    padded[0, size - n + 1:] = conj(chirp[:0:-1])
    spectra = forward(padded)
    return conj(forward(conj(spectra[1:] * spectra[0]))[:, :n]) * chirp / size

def of_rows(x, size):
    if size is not None:
        return by_chirp(x, size, lambda rows: ops.fft(rows, 1, False, 0))
    n = x.shape[1]
    if n & (n - 1) == 0:
        return by_halving(x)
    size = 1
    while size < 2 * n - 1:
        size *= 2
    return by_chirp(x, size, by_halving)

# `size` is that of the convolution, or None if the length n is not known.
def transform(a, n, axis, is_inverse, is_real, scale, size):
    a = moveaxis(a, axis, -1).astype(result_type(a.dtype, 1j))
    if is_real and is_inverse:
        bins = arange(a.shape[-1])
        a = where((bins == 0) | (2 * bins == n), a.real, a)
        a = concatenate((a, conj(a[..., 1:(n + 1) // 2][..., ::-1])), -1)
    rows = of_rows((conj(a) if is_inverse else a).reshape(-1, n), size)
    a = (conj(rows) if is_inverse else rows).reshape(a.shape[:-1] + (n,))
    if is_real:
        a = a.real if is_inverse else a[..., :n // 2 + 1]
    return moveaxis(a if scale is None else a * scale, -1, axis)
