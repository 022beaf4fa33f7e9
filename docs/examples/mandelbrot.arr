# The Mandelbrot set: a loop for each pixel, with an early exit.


@elementwise
def escape_time(c, limit):
    z = 0j
    for step in range(limit):
        if z.real * z.real + z.imag * z.imag > 4:
            return step
        z = z * z + c
    return limit


def mandelbrot(h, w, limit=200):
    row, col = indices((h, w))
    steps = escape_time((col / w * 3 - 2.25) + (row / h * 2.5 - 1.25) * 1j, limit)
    glow = where(steps == limit, 0, sqrt(steps / limit))
    return uchar4(255 * glow, 255 * glow * glow, 128 * sqrt(glow), 255)
