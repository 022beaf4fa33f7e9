# PyTorch's and JAX's arrays. Floats are taken bare. Integers keep their own library's width, so
# they are wrapped, with each result that comes from them.

def bare(x):
    if isinstance(x, tuple):
        return tuple(bare(item) for item in x)
    if isinstance(x, list) and len(x) <= 16:
        return [bare(item) for item in x]
    return x.elements if isinstance(x, Integers) else x

def call_bare(function, args, kwargs):
    return function(*bare(args), **{key: bare(value) for key, value in kwargs.items()})

class Integers:
    kinds = "iu"

    def __init__(self, elements, origin):
        self.elements, self.origin = elements, origin

    def keep(self, result):
        if isinstance(result, tuple):
            return tuple(self.keep(item) for item in result)
        if _is_per_element() or not hasattr(result, "dtype") or result.dtype.kind not in self.kinds:
            return result
        return self.like(result)

    def __arrjit_call__(self, function, name, args, kwargs):
        if name.startswith("operator."):
            return self.keep(self.operate(function, name[9:], args))
        result = call_bare(function, args, kwargs)
        if name in ("asarray", "array", "cast", "elementwise", "extern"):
            return result
        return self.keep(self.widened(name, result, kwargs))

    def __getattr__(self, name):
        member = getattr(self.elements, name)
        if not callable(member) or name == "dtype":
            return self.keep(member)
        return lambda *args, **kwargs: self.keep(self.widened("." + name, call_bare(member, args, kwargs), kwargs))

    def __getitem__(self, key):
        return self.keep(self.elements[bare(key)])

    def __setitem__(self, key, value):
        self.elements[bare(key)] = bare(value)

    def __len__(self):
        return len(self.elements)

    def __bool__(self):
        return bool(self.elements)

    def __index__(self):
        return self.elements

    def __array__(self):
        return self.elements

    def __arrjit_whole__(self):
        return self.elements

    def __arrjit_result__(self, is_stored):
        return self.elements

    def __arrjit_origin__(self):
        return self.origin

def is_widening(name):
    return name.replace(".", "") in ("sum", "prod", "cumsum", "cumprod")

def is_weak_beside(y, x):
    """A NumPy scalar is, and a 0-d tensor beside one with axes."""
    if not isinstance(x, Torch) or not hasattr(bare(y), "dtype") or np.ndim(bare(y)) > 0:
        return False
    return bare(y).dtype.kind in "iu" and (x.elements.ndim > 0 or not isinstance(y, Torch))

class Torch(Integers):
    def like(self, elements):
        return Torch(elements, self.origin)

    def operate(self, function, name, args):
        if len(args) == 2 and name != "divide" and name != "matmul":
            a, b = args
            if is_weak_beside(b, a):
                return function(a.elements, bare(b).item())
            if is_weak_beside(a, b):
                return function(bare(a).item(), b.elements)
        return function(*bare(args))

    def widened(self, name, result, kwargs):
        is_unsigned = name.startswith(".") and is_widening(name) and "dtype" not in kwargs and result.dtype == np.uint64
        return result.astype(np.int64) if is_unsigned else result

    def __arrjit_update__(self, function, name, other):
        result = self.operate(function, name, (self, other))
        if not isinstance(self.elements, np.ndarray):
            return self.keep(result.astype(self.elements.dtype, casting="same_kind"))
        self.elements[...] = result.astype(self.elements.dtype, casting="same_kind")
        return self

def within_32_bits(x):
    if hasattr(x, "dtype") and x.dtype.kind in "iu" and x.dtype.itemsize == 8:
        if np.any(x.astype(np.int32 if x.dtype.kind == "i" else np.uint32) != x):
            raise OverflowError("this would wrap in JAX, whose integers have 32 bits: for NumPy's 64, pass arrjit.asarray(x)")
    return x

class Jax(Integers):
    kinds = "biu"

    def like(self, elements):
        return Jax(elements, self.origin)

    def operate(self, function, name, args):
        return within_32_bits(function(*bare(args)))

    def widened(self, name, result, kwargs):
        return within_32_bits(result) if is_widening(name) else result

    def __arrjit_update__(self, function, name, other):
        return self.keep(self.operate(function, name, (self, other)))

def watch_for_torch(name, kwargs, is_taken_apart):
    # PyTorch has no `ddof`. Along an axis, its extremes give the values and the indices.
    if (name in ("std", "var", "transpose", "repeat", "sort", "nonzero") and "ddof" not in kwargs) or (
        name in ("min", "max") and is_taken_apart
    ):
        _refuse("the function calls ." + name + "(), which means another thing on a tensor: for NumPy's, pass arrjit.asarray(x)")
    if name == "isinstance Tensor":
        _refuse("compiled code cannot tell a tensor from a NumPy array: pass arrjit.asarray(x)")

def torch(x):
    _watch_methods(watch_for_torch)
    values = _values(x)
    return Torch(values, x) if values.dtype.kind in "iu" and values.dtype.itemsize < 8 else values

def jax(x):
    values = _values(x)
    return Jax(values, x) if values.dtype.kind in "biu" else values

def wide_jax(x):
    return _values(x)
