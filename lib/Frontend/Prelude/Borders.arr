# Borders that are computed, and slopes that need more than a shifted read.

def statistic(a, mode):
    if mode in ("maximum", "minimum"):
        return (amax if mode == "maximum" else amin)(a, 0, keepdims=True)
    value = (mean if mode == "mean" else median)(a, 0, keepdims=True)
    return rint(value) if a.dtype.kind in ("i", "u") else value

# What goes before `a` along its first axis. `option` is a stat_length or an end value.
def border(a, width, mode, option):
    if mode == "linear_ramp":
        return linspace(option, a[0], width, endpoint=False, dtype=a.dtype)
    if mode in ("reflect", "symmetric"):
        skipped = int(mode == "reflect")
        if len(a) == 1:
            return broadcast_to(a, (width,) + a.shape[1:])
        if width + skipped > len(a):
            raise NotImplementedError("an odd reflection cannot be wider than its axis")
        return (2 * a[:1] - a[skipped:width + skipped][::-1]).astype(a.dtype)
    if option is not None and option < 0:
        raise ValueError("stat_length can't contain negative values")
    return broadcast_to(statistic(a[:option], mode).astype(a.dtype), (width,) + a.shape[1:])

# Each axis has a pair of widths, and a pair of options.
def padded(a, widths, mode, options):
    for axis in range(a.ndim):
        rows = moveaxis(a, axis, 0)
        before = border(rows, widths[axis][0], mode, options[axis][0])
        after = border(rows[::-1], widths[axis][1], mode, options[axis][1])[::-1]
        a = moveaxis(concatenate((before, rows, after)), 0, axis)
    return a

# The slope at the first of three points that are these steps apart.
def outermost(f, near, far):
    whole = near + far
    first = -(near + whole) / (near * whole) * f[0]
    return first + whole / (near * far) * f[1] - near / (far * whole) * f[2]

# `even` has the first-order slopes for an even spacing, or else is None.
def slopes(f, axis, spacing, edge_order, even):
    result = empty_like(f) if even is None else even
    f, out = moveaxis(f, axis, 0), moveaxis(result, axis, 0)
    if len(f) <= edge_order:
        raise ValueError("gradient() needs more elements than edge_order along an axis")
    if even is not None:
        out[0] = -1.5 / spacing * f[0] + 2 / spacing * f[1] - 0.5 / spacing * f[2]
        out[-1] = 0.5 / spacing * f[-3] - 2 / spacing * f[-2] + 1.5 / spacing * f[-1]
        return result
    if shape(spacing) != f.shape[:1]:
        raise ValueError("distances must be scalars, or match the length of their dimension")
    steps = diff(asarray(spacing) * 1.0)
    column = steps.reshape((-1,) + (1,) * (f.ndim - 1))
    left, right = column[:-1], column[1:]
    middle = where(all(steps == steps[0]), 0, (right - left) / (left * right) * f[1:-1])
    whole = left + right
    out[1:-1] = -right / (left * whole) * f[:-2] + middle + left / (right * whole) * f[2:]
    if edge_order == 1:
        out[0], out[-1] = (f[1] - f[0]) / steps[0], (f[-1] - f[-2]) / steps[-1]
    else:
        out[0] = outermost(f, steps[0], steps[1])
        out[-1] = -outermost(f[::-1], steps[-1], steps[-2])
    return result
