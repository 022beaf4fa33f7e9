# objects.c calls each of these. Every target runs them.

Point = dtype([("id", int16), ("weight", float32)], align=True)


def unannotated(x):
    return x + 1


def centre(x: float32[:, :]):
    return unannotated(x - x.mean(axis=1, keepdims=True)) - 1


def scale(x: float64[:], by: float, bias=0.5):
    x[...] = x * by + bias


def add_to(y: float64[:], x: float64[:]):
    y += x


def scalars(a: int8, b: uint16, c: float32, d: float64, e: bool, f: int, g: complex,
            h: float16, v: uchar4, p: Point):
    return a + b + c + d + h + v.w + p.weight + p.id, not e, f * 3, g * 2, f / 4


def positive(x: int32[:]):
    return x[x > 0], len(x)


def take(x: int32[:], at: int64[:]):
    return x[at]


def ramp(n: int):
    i = arange(n)
    return uchar4(i, i >> 8, rint(float32(i) / 2), 255)


def relax(u: float32[::1], limit: float):
    steps = 0
    while u[1] < limit:
        u[1:-1] = 0.5 * (u[:-2] + u[2:])
        steps += 1
    return steps
