# The flashlight as a CUDA kernel would draw it: each pixel stores its own lanes into a flat
# array, which may hold uchar4 or int4.


@elementwise
def pixel(out: array, row, col, w, px, py):
    i = row * w + col
    distance = math.sqrt((col - px) ** 2 + (row - py) ** 2)
    v = max(0, min(255, 255 - int(distance)))
    out[i] = 0
    out[i].x = v
    out[i].y = v
    out[i][3] = 255


def flashlight(out, h, w, px, py):
    row, col = indices((h, w))
    pixel(out, row, col, w, px, py)
