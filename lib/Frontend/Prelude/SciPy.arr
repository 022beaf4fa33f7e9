# The commonest functions of scipy.stats and scipy.ndimage.

def real_double(x):
    if iscomplexobj(x):
        raise NotImplementedError("scipy.stats.norm takes real numbers")
    return float64(x)

def spread(scale):
    scale = real_double(scale)
    return where(scale > 0, scale, nan)

def standardised(x, loc, scale):
    return (real_double(x) - real_double(loc)) / spread(scale)

def norm_pdf(x, loc, scale):
    return exp(-square(standardised(x, loc, scale)) / 2) / 2.5066282746310002 / spread(scale)

def norm_logpdf(x, loc, scale):
    return -square(standardised(x, loc, scale)) / 2 - 0.9189385332046727 - log(spread(scale))

def norm_cdf(x, loc, scale):
    return scipy.special.ndtr(standardised(x, loc, scale))

def norm_logcdf(x, loc, scale):
    return scipy.special.log_ndtr(standardised(x, loc, scale))

def norm_sf(x, loc, scale):
    return scipy.special.ndtr(-standardised(x, loc, scale))

def norm_ppf(q, loc, scale):
    return scipy.special.ndtri(real_double(q)) * spread(scale) + real_double(loc)

def rankdata(a, method, axis):
    # The dtype of the others depends on SciPy's version.
    if method != "average":
        raise NotImplementedError("rankdata() takes only method='average'")
    if result_type(a) in (float16, float32):
        raise NotImplementedError("the dtype of these ranks depends on SciPy's version: give rankdata() float64")
    rows = ravel(a) if axis is None else moveaxis(a, axis, -1)
    order = argsort(rows, -1)
    values, places = take_along_axis(rows, order, -1), arange(rows.shape[-1])
    first = maximum.accumulate(where(values != roll(values, 1, -1), places, 0), -1)
    ends = where(values != roll(values, -1, -1), places, len(places) - 1)
    last = minimum.accumulate(ends[..., ::-1], -1)[..., ::-1]
    ranks = empty(rows.shape, float64)
    put_along_axis(ranks, order, float64(first + last) / 2 + 1, -1)
    ranks = where(any(rows != rows, -1, keepdims=True), nan, ranks)
    return ranks if axis is None else moveaxis(ranks, -1, axis)

def extended(a, axis, width, mode, cval):
    widths = [(width, width) if k == axis else (0, 0) for k in range(a.ndim)]
    if mode in ("constant", "grid-constant"):
        return pad(a, widths, constant_values=cval)
    for names, own in (
        (("reflect", "grid-mirror"), "symmetric"), (("mirror",), "reflect"),
        (("nearest",), "edge"), (("wrap", "grid-wrap"), "wrap"),
    ):
        if mode in names:
            return pad(a, widths, own)
    raise NotImplementedError("a Gaussian filter takes one of SciPy's boundary modes for all axes")

def filter_input(image, order, output):
    if ndim(order) > 0 or order != 0 or output is not None:
        raise NotImplementedError("a Gaussian filter takes no 'order' or 'output'")
    image = asarray(image)
    # SciPy truncates to integers, so that the last bit of a weight would show.
    if image.dtype.kind != "f" or image.dtype.itemsize < 4:
        raise NotImplementedError("a Gaussian filter takes float32 or float64: convert with astype()")
    return image

def gaussian_filter1d(image, sigma, axis, order, output, mode, cval, truncate):
    image = filter_input(image, order, output)
    if not -image.ndim <= axis < image.ndim:
        raise ValueError("a Gaussian filter's axis is out of bounds")
    radius = int(truncate * float(sigma) + 0.5)
    if radius < 0:
        raise ValueError("a Gaussian filter's radius must not be negative")
    weights = exp(-0.5 / (sigma * sigma) * float64(arange(-radius, radius + 1) ** 2))
    padded = extended(float64(image), axis % image.ndim, radius, mode, cval)
    windows = sliding_window_view(padded, 2 * radius + 1, axis)
    return (windows * (weights / weights.sum())).sum(-1).astype(image.dtype, order="C")

def gaussian_filter(image, sigma, order, output, mode, cval, truncate):
    image = filter_input(image, order, output).copy()
    sigmas = [sigma] * image.ndim if ndim(sigma) == 0 else sigma
    if len(sigmas) != image.ndim:
        raise ValueError("a Gaussian filter takes one sigma, or one for each axis")
    for axis in range(image.ndim):
        if sigmas[axis] > 1e-15:
            image = gaussian_filter1d(image, sigmas[axis], axis, 0, None, mode, cval, truncate)
    return image
