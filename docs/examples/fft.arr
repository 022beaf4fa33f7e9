# Stockham's FFT of each row of a complex array.
#   arrjit run fft.arr --entry fft1024 x=signals.npy -o spectra.npy


def stockham(x, stages):
    length = 1 << stages
    # y[row, k, s] is bin k of the transform of x[row, s::width]. Each stage halves the width.
    y = x[:, None, :]
    for stage in range(stages):
        bins, width = 1 << stage, length >> (stage + 1)
        twiddles = exp(-1j * pi / bins * arange(bins)).astype(x.dtype)
        even, odd = y[:, :, :width], y[:, :, width:] * twiddles[:, None]
        y = concatenate([even + odd, even - odd], axis=1)
    return y[:, :, 0]


def fft16(x: complex64[:, 16]):
    return stockham(x, 4)


def fft1024(x: complex64[:, 1024]):
    return stockham(x, 10)
