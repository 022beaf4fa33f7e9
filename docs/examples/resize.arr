# A bilinear resize of a uchar4 or ushort4 image.
#   arrjit run resize.arr image=photo.png height=480 width=640 -o small.png


def neighbours(old, new):
    """For each new pixel along an axis: the old ones on either side, and how far between."""
    at = clip((arange(new, dtype=float32) + 0.5) * (old / new) - 0.5, 0, old - 1)
    before = int32(at)
    return before, minimum(before + 1, old - 1), at - floor(at)


def blend(a, b, t):
    return a * (1 - t) + b * t


def resize(image, height, width):
    top, bottom, down = neighbours(image.shape[0], height)
    left, right, across = neighbours(image.shape[1], width)
    upper = blend(image[top[:, None], left], image[top[:, None], right], across)
    lower = blend(image[bottom[:, None], left], image[bottom[:, None], right], across)
    return convert(blend(upper, lower, down[:, None]) + 0.5, image.x.dtype, saturate=True)
