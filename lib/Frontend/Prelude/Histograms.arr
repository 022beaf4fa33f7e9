# Histograms of several variables, and the choice of bins from the data.

def distance(low, high):
    return high - low if asarray(low).dtype.kind == "f" else float(high) - float(low)

def bin_width(a, method):
    n, span = len(a), distance(a.min(), a.max())
    if method == "sqrt":
        return span / sqrt(n)
    if method == "sturges":
        return span / (log2(n) + 1)
    if method == "rice":
        return span / (2 * n ** (1 / 3))
    if method == "scott":
        return (24 * pi**0.5 / n) ** (1 / 3) * a.std()
    if method == "fd":
        return 2 * subtract(*percentile(a, [75, 25])) * n ** (-1 / 3)
    if method == "auto":
        return min(max(bin_width(a, "fd"), bin_width(a, "sqrt") / 2), bin_width(a, "sturges"))
    if method == "doane":
        skew = abs((((a - a.mean()) / a.std()) ** 3).mean())
        spread = sqrt(6 * (n - 2) / ((n + 1.0) * (n + 3)))
        return span / (1 + log2(n) + log2(1 + skew / spread))
    raise ValueError("`bins` must be 'auto', 'doane', 'fd', 'rice', 'scott', 'sqrt' or 'sturges'")

def bin_count(a, method, ends):
    a = a.astype(uint8) if a.dtype.kind == "b" else a
    if ends is not None:
        a = a[(a >= ends[0]) & (a <= ends[1])]
    if len(a) == 0:
        return 1
    low, high = (a.min(), a.max()) if ends is None else ends
    width = bin_width(a, method)
    if not (width > 0 and isfinite(distance(low, high))):
        return 1
    if a.dtype.kind != "f":
        width = maximum(width, 1)
    return int(ceil(distance(low, high) / width))

def histogram_bin_edges(a, bins, range, weights):
    return histogram(a, bins, range, weights=weights)[1]

def binned(columns, bins, ranges, density, weights):
    flat, edges = 0, []
    for axis, values in enumerate(columns):
        ends = None if ranges is None else ranges[axis]
        edge = histogram(values if ends is None else zeros(0), bins[axis], ends)[1]
        slot = searchsorted(edge, values, "right") - (values == edge[-1])
        flat = flat * (len(edge) + 1) + slot
        edges.append(edge)
    # Two more bins along each axis take what is out of range.
    counts = zeros([len(edge) + 1 for edge in edges])
    add.at(counts.ravel(), flat, 1.0 if weights is None else weights)
    counts = counts[(slice(1, -1),) * len(edges)]
    if density:
        total = counts.sum()
        # Each turn brings the next axis to the end.
        for edge in edges:
            counts = moveaxis(counts, 0, -1) / diff(edge)
        counts = counts / total
    return counts, edges

def histogram2d(x, y, bins, range, density, weights):
    if len(x) != len(y):
        raise ValueError("x and y must have the same length.")
    bins = bins if not isscalar(bins) and len(bins) == 2 else (bins, bins)
    counts, edges = binned(stack((x, y)), bins, range, density, weights)
    return counts, edges[0], edges[1]

def histogramdd(sample, bins, range, density, weights):
    is_table = isinstance(sample, ndarray) and sample.ndim == 2
    columns = list(sample.T if is_table else atleast_2d(sample))
    bins = (bins,) * len(columns) if isscalar(bins) else bins
    if len(bins) != len(columns):
        raise ValueError("The dimension of bins must be equal to the dimension of the sample x.")
    return binned(columns, bins, range, density, weights)
