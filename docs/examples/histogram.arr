# How many pixels of a uchar4 image have each brightness.
#   arrjit run histogram.arr image=photo.png


def brightness_histogram(image: uchar4[:, :]):
    luma = (77 * int32(image.x) + 150 * int32(image.y) + 29 * int32(image.z)) >> 8
    # A byte cannot miss 256 bins, so there is nothing to check and nothing to wait for.
    return bincount(uint8(luma).ravel(), minlength=256)
