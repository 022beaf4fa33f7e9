# What stands for Python's wrappers, and for the parts of its library that programs call.
# Each function here is given the object. _models.py says which.

def method(m):
    return _partial(m.__func__, m.__self__)

def partial(p):
    return _partial(p.func, *p.args, **p.keywords)

def compiled(f):
    return f._given

def per_element(f):
    return elementwise(f._given)

def numba_function(dispatcher):
    return dispatcher.py_func

def cached(cache):
    return lambda *args, **kwargs: _cached(cache, cache.__wrapped__, args, kwargs)

def vectorized(v):
    if v.signature is not None or v.excluded:
        raise NotImplementedError("vectorize takes no `excluded` or `signature` here")
    return np.vectorize(v.pyfunc, otypes=v.otypes and [np.dtype(each) for each in v.otypes])

# ---- Classes

def getter_and_setter(p):
    return property(p.fget, p.fset)

def static_method(m):
    return staticmethod(m.__func__)

def class_method(m):
    return classmethod(m.__func__)

class Cached:
    def __init__(self, own):
        self.own = own

    def __get__(self, instance, owner):
        value = self.own.func(instance)
        _set_attribute(instance, self.own.attrname, value)
        return value

def cached_property(p):
    return Cached(p)

def from_factory(marker):
    return ...

def replace_fields(function):
    def replace(instance, **changes):
        fields = instance.__dataclass_fields__
        kept = {name: getattr(instance, name) for name in fields if fields[name].init and name not in changes}
        return type(instance)(**kept, **changes)
    return replace

def set_attributes(init):
    def set_all(self, **attributes):
        for name, value in attributes.items():
            setattr(self, name, value)
    return set_all

class Members:
    def __init__(self, own):
        self.own = own

    def __contains__(self, key):
        return _has(self.own, key)

    def __bool__(self):
        return _length(self.own) > 0

    def __arrjit_origin__(self):
        return self.own

def members(s):
    return Members(s)

def is_subdtype(function):
    return lambda dtype, kind: isinstance(np.dtype(dtype).type(0), kind if _is_class(kind) else np.dtype(kind))

def is_subclass(function):
    return lambda kind, base: isinstance(np.dtype(kind).type(0) if _is_class(kind) else kind(0), base)

def mapping(function):
    return lambda f, *iterables: (f(*items) for items in zip(*iterables))

def filtering(function):
    return lambda f, items: (item for item in items if (item if f is None else f(item)))

def itself(own):
    return own

def iterator(function):
    def go_through(items):
        if not (isinstance(items, dict) or hasattr(items, "__iter__") or hasattr(items, "__len__")) or isinstance(items, np.ndarray) and items.ndim == 0:
            raise TypeError("this is not iterable")
        return (item for item in items)
    return go_through

# It ends the iterator, so that a second use is an error.
def next_item(function):
    def first(items, *default):
        if not hasattr(items, "__next__"):
            raise TypeError("this is not an iterator")
        if getattr(getattr(items, "__next__", None), "__name__", None) == "__next__":
            if default:
                _refuse("next() of an instance takes no default here")
            return items.__next__()
        for item in items:
            return item
        if not default:
            raise StopIteration
        return default[0]
    return first

# ---- What runs on the host

def effect(function):
    return lambda *args, **kwargs: _on_host(function, None, args, kwargs)

def printing(function):
    # With no arguments of its own bound to it, it would become a method in a class.
    return _partial(effect(function))

def clock(function):
    return lambda: _on_host(function, 0.0, (), {})

# Compiled code gives no warning of its own, so a filter matters only to `warn`.
class Warnings:
    depth = 0
    filters = ()

    def __init__(self, action=None, record=False):
        if record:
            raise NotImplementedError("compiled code cannot record warnings")
        self.action = action

    def __enter__(self):
        self.before = Warnings.filters
        Warnings.depth += 1
        if self.action is not None:
            add_filter(self.action)

    def __exit__(self, *exception):
        Warnings.filters = self.before
        Warnings.depth -= 1

def add_filter(action, *args, **kwargs):
    if action == "error":
        _refuse("compiled code cannot turn NumPy's warnings into errors")
    Warnings.filters += (action == "ignore" and not args and not kwargs,)

def catch_warnings(own):
    return Warnings

def filter_warnings(function):
    def add(*args, **kwargs):
        if Warnings.depth == 0:
            _on_host(function, None, args, kwargs)
        else:
            add_filter(*args, **kwargs)
    return add

def warn(function):
    def give(*args, **kwargs):
        if not Warnings.filters:
            _on_host(function, None, args, kwargs)
        elif not Warnings.filters[-1]:
            _refuse("under catch_warnings, compiled code can only ignore all warnings")
    return give

# Compiled code reports no floating-point error, so NumPy's modes matter only to Python.
class Modes:
    changed = {}

def error_modes(function):
    return lambda: {**_cached(function, None, (), {}), **Modes.changed}

def set_error_modes(function):
    def change(all=None, divide=None, over=None, under=None, invalid=None):
        old = _module("numpy").geterr()
        given = {"divide": divide, "over": over, "under": under, "invalid": invalid}
        new = {name: mode or all or old[name] for name, mode in given.items()}
        if any([mode not in ("ignore", "warn", old[name]) for name, mode in new.items()]):
            _refuse("floating-point errors cannot be trapped")
        Modes.changed = new
        _on_host(function, None, (), new)
        return old
    return change

def generator_context(own):
    return lambda function, args, kwargs: function(*args, **kwargs)

# ---- SciPy's normal distribution

class Normal:
    def __init__(self, loc=0, scale=1):
        self.loc, self.scale = loc, scale

    def __call__(self, loc=0, scale=1):
        return Normal(loc, scale)

    def apply(self, f, x, loc, scale):
        x, loc = np.asarray(x, float), self.loc if loc is None else loc
        scale = self.scale if scale is None else scale
        return np.where(np.greater(scale, 0), f(x, loc, scale), np.nan)[()]

    def cdf(self, x, loc=None, scale=None):
        return self.apply(lambda x, m, s: scipy.special.ndtr((x - m) / s), x, loc, scale)

    def sf(self, x, loc=None, scale=None):
        return self.apply(lambda x, m, s: scipy.special.ndtr((m - x) / s), x, loc, scale)

    def pdf(self, x, loc=None, scale=None):
        return self.apply(lambda x, m, s: np.exp(-((x - m) / s) ** 2 / 2) / np.sqrt(2 * np.pi) / s, x, loc, scale)

    def logpdf(self, x, loc=None, scale=None):
        return self.apply(lambda x, m, s: -((x - m) / s) ** 2 / 2 - np.log(np.sqrt(2 * np.pi)) - np.log(s), x, loc, scale)

    def ppf(self, q, loc=None, scale=None):
        return self.apply(lambda q, m, s: scipy.special.ndtri(q) * s + m, q, loc, scale)

def normal_distribution(own):
    return Normal()

# ---- Numba's ufuncs, which compute in the types of one of their signatures

def as_numba_has_it(x):
    """Its integers have 64 bits once they take part in arithmetic."""
    return x.astype(np.int64) if x.dtype.kind in "iu" and x.dtype.itemsize < 8 else x

def loop_for(ufunc, operands):
    return _cached(ufunc, None, tuple(np.asarray(x).dtype.name for x in operands), {})

def numba_vectorized(ufunc):
    def call(*args):
        *inputs, output = loop_for(ufunc, args)
        @elementwise
        def each(*numbers):
            return np.dtype(output).type(ufunc._dispatcher.py_func(*[as_numba_has_it(x) for x in numbers]))
        return each(*[np.asarray(x).astype(dtype)[()] for x, dtype in zip(args, inputs)])
    return call

def numba_guvectorized(ufunc):
    def call(*args):
        inputs, outputs = _cached(ufunc, None, (), {})
        dtypes = loop_for(ufunc, args[: len(inputs)])
        given = [np.asarray(x, dtype) for x, dtype in zip(args[: len(inputs)], dtypes)]
        sizes = {}
        for x, core in zip(given, inputs):
            for name, size in zip(core, x.shape[x.ndim - len(core) :]):
                if sizes.setdefault(name, size) != size:
                    raise ValueError("the operands of a guvectorize function differ in a core dimension")
        outer = np.broadcast_shapes(*[x.shape[: x.ndim - len(core)] for x, core in zip(given, inputs)])
        given = [np.broadcast_to(x, outer + x.shape[x.ndim - len(core) :]) for x, core in zip(given, inputs)]
        results = list(args[len(inputs) :]) or [
            np.zeros(outer + tuple(sizes[name] for name in core), dtype)
            for core, dtype in zip(outputs, dtypes[len(inputs) :])
        ]
        rows = [y if core else y[..., None] for y, core in zip(results, outputs)]
        for index in np.ndindex(outer):
            ufunc.gufunc_builder.py_func(*[x[index] for x in given], *[y[index] for y in rows])
        results = [y if y.ndim else y[()] for y in results]
        return results[0] if len(results) == 1 else tuple(results)
    return call
