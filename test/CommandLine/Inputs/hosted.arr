# hosted.c calls these, and defines `halve`.

halve = extern("double halve(double)")


@elementwise
def _spin(n):
    while n > 0:
        n = n | 1
    return n


def halved(x: float64[:]):
    return halve(x) + 1


def endless(x: int32[:]):
    return _spin(x)
