# The decomposition of `array.fft`.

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

def transform(a, is_inverse):
    n = a.shape[-1]
    rows = (conj(a) if is_inverse else a).reshape(-1, n)
    rows = by_halving(rows) if n & (n - 1) == 0 else by_chirp(rows)
    return (conj(rows) if is_inverse else rows).reshape(a.shape)

def from_real(a):
    return transform(a.astype(result_type(a.dtype, 1j)), False)[..., :a.shape[-1] // 2 + 1]

def to_real(a, n):
    whole = concatenate((a, conj(a[..., 1:(n + 1) // 2][..., ::-1])), -1)
    return transform(whole, True).real
