def softmax(x: float32[:, ::1]):
    e = exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def scale(x: float32[:, ::1], factor: float):
    x *= factor
