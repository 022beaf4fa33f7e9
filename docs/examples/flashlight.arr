# A yellow light at (px, py) that fades by one level with each pixel of distance.


@elementwise
def level(n):
    if n > 255:
        return 255
    elif n < 0:
        return 0
    return n


def flashlight(h, w, px, py):
    row, col = indices((h, w))
    v = level(255 - int32(sqrt((col - px) ** 2 + (row - py) ** 2)))
    return uchar4(v, v, 0, 255)
