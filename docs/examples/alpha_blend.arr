# Lays one uchar4 image over another. The arithmetic works on all four lanes at once.


def alpha_blend(top: uchar4[:, :], bottom: uchar4[:, :]):
    alpha = uint16(top.w)
    return uchar4((top * alpha + bottom * (255 - alpha) + 127) // 255)
