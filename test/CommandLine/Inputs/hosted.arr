# hosted.c calls these, and defines what they import.

halve = extern("double halve(double)")
shift = extern("double shift(const void *by, double x)")


@elementwise
def _spin(n):
    while n > 0:
        n = n | 1
    return n


def halved(x: float64[:]):
    return shift(halve(x) + 1)


def endless(x: int32[:]):
    return _spin(x)
