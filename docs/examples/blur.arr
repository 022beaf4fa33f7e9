# A Gaussian blur of a uchar4 or ushort4 image, one axis at a time.
#   arrjit run blur.arr image=photo.png sigma=1.5 -o soft.png

RADIUS = 4


def blur_down(image, weights):
    padded = pad(image, ((RADIUS, RADIUS), (0, 0)), "edge")
    total = 0
    for tap in range(2 * RADIUS + 1):
        total = total + weights[tap] * padded[tap : tap + len(image)]
    return total


def blur(image, sigma):
    bell = exp(-0.5 * (arange(-RADIUS, RADIUS + 1, dtype=float32) / sigma) ** 2)
    weights = bell / bell.sum()
    soft = blur_down(blur_down(image, weights).T, weights).T
    return convert(soft + 0.5, image.x.dtype, saturate=True)
