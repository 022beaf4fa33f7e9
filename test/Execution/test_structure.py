"""Array functions that call each other, and branches and loops that the compiler resolves."""

from harness import check, random_array

PROGRAM = '''
    """A module's docstring."""
    import numpy as np

    GAINS = (1, 2.5, -3)
    LOW = HIGH = len(GAINS)

    def total(x, axis=-1, *, scale=1):
        """A function's docstring."""
        if x.ndim == 1:
            return x * scale
        return x.max(axis=axis) * scale

    def clear(x):
        x[0] = x[-1] = 0

    def f(x, rounds=2):
        a = b = x + LOW
        clear(a)
        parts = [gain * b for gain in GAINS]
        for axis in range(x.ndim):
            parts.append(np.flip(b, axis))
        y = np.stack(parts)
        return total(y, scale=HIGH, axis=0), total(total(x)) + rounds, np.zeros((*x.shape, 2))
'''


def test_structure(target):
    check(target, PROGRAM, random_array((5, 6)))
