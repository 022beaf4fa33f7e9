# Arrays of pandas, xarray and Dask. Their bare values give their own library's answer only where
# each element is treated alone, so these classes have nothing else.

def bare(x):
    if isinstance(x, tuple):
        return tuple(bare(item) for item in x)
    if isinstance(x, list) and len(x) <= 16:
        return [bare(item) for item in x]
    return x.elements if isinstance(x, Labelled) else x

def kind_of(x):
    return np.asarray(x).dtype.kind

class Labelled:
    """xarray's rules are NumPy's."""

    def __init__(self, elements, origin):
        self.elements, self.origin = elements, origin

    def refuse(self, what):
        _refuse(
            "a labelled array can be given only to an element-wise program, since " + what
            + " would ignore its labels and its rules for NaN: to use the bare values, pass x.to_numpy()"
        )

    def keep(self, result):
        if isinstance(result, tuple):
            return tuple(self.keep(item) for item in result)
        return self.like(result)

    def like(self, elements):
        """`type(self)` is the library's own class."""
        return Labelled(elements, self.origin)

    def strip(self, result):
        """For what the library leaves to NumPy."""
        return result

    def unlabelled(self, what):
        return self.elements

    def operate(self, function, name, args):
        return function(*bare(args))

    def __arrjit_call__(self, function, name, args, kwargs):
        if name in ("operator.matmul", "extern"):
            self.refuse("`@`" if name != "extern" else "this C function")
        if name.startswith("operator."):
            return self.keep(self.operate(function, name[9:], args))
        options = {key: bare(value) for key, value in kwargs.items()}
        if name == "clip":
            return args[0].clip(*args[1:], **kwargs) if isinstance(args[0], Labelled) else self.strip(function(*bare(args), **options))
        if name in ("asarray", "array", "shape", "ndim", "size"):
            return function(*[x.unlabelled("`" + name + "`") if isinstance(x, Labelled) else x for x in args], **kwargs)
        if name in ("where", "select") and len(args) > 1 or name in (
            "elementwise", "cast", "vectorize()", "copy", "zeros_like", "ones_like", "full_like", "empty_like",
            "isclose", "nan_to_num", "angle", "convert",
        ):
            self.require_alone(args)
            return self.strip(function(*bare(args), **options))
        if name == "where" or not (_is_elementwise(name) or name in ("builtins.abs", "builtins.round", "builtins.divmod", "builtins.pow")):
            self.refuse("`" + name.replace("builtins.", "") + "`")
        if kwargs or len(args) != 2:
            self.require_alone(args)
            return self.keep(function(*bare(args), **options))
        return self.keep(self.operate(function, name, args))

    def require_alone(self, args):
        pass

    def __arrjit_update__(self, function, name, other):
        self.elements[...] = self.updated(self.__arrjit_call__(function, "operator." + name, (self, other), {}).elements)
        return self

    def updated(self, result):
        return result.astype(self.elements.dtype, casting="same_kind")

    def __arrjit_result__(self, is_stored):
        if is_stored:
            self.refuse("storing or printing it")
        return self.elements

    def __arrjit_whole__(self):
        self.refuse("a parameter that takes it whole")

    def __arrjit_origin__(self):
        return self.origin

    def __array__(self):
        return self.unlabelled("its use as an array")

    def __len__(self):
        return len(self.unlabelled("`len`"))

    def __bool__(self):
        self.refuse("its truth")

    def __getitem__(self, key):
        self.refuse("a subscript")

    def __iter__(self):
        self.refuse("a loop over it")

    def __contains__(self, item):
        self.refuse("`in`")

    def __setitem__(self, key, value):
        mask = bare(key)
        is_all = mask is ... or (isinstance(mask, slice) and mask.start is None and mask.stop is None and mask.step is None)
        is_mask = isinstance(mask, np.ndarray) and mask.dtype.kind == "b" and mask.ndim == self.elements.ndim
        if not is_all and not (is_mask and np.ndim(bare(value)) == 0):
            self.refuse("a subscript")
        self.unlabelled("a store")[mask] = self.storable(bare(value))

    def storable(self, value):
        return value

    def __getattr__(self, name):
        if name == "dtype":
            return self.elements.dtype
        if name in ("shape", "ndim", "size"):
            return getattr(self.unlabelled("`" + name + "`"), name)
        if name in ("real", "imag"):
            return self.keep(getattr(self.elements, name))
        if name == "values":
            return self.unlabelled("`values`")
        if name == "to_numpy":
            return lambda: self.unlabelled("`to_numpy`")
        self.refuse("`" + name + "`")

    def copy(self):
        return self.keep(self.elements.copy())

    def round(self, decimals=0):
        return self.keep(self.elements.round(decimals))

    def astype(self, dtype, copy=True):
        return self.keep(self.elements.astype(dtype))

    def clip(self, min=None, max=None, *, a_min=None, a_max=None):
        return self.keep(self.clipped(bare(a_min if min is None else min), bare(a_max if max is None else max)))

    def clipped(self, low, high):
        return np.clip(self.elements, low, high)

def weakened(x):
    """Beside its arrays, pandas takes a NumPy scalar as a Python one."""
    return x.item() if hasattr(x, "dtype") and np.ndim(x) == 0 else x

class Pandas(Labelled):
    def like(self, elements):
        return Pandas(elements, self.origin)

    def __arrjit_update_of__(self, function, name, array):
        """After `array += series`, the name is a series that has the array's memory."""
        result = self.__arrjit_call__(function, "operator." + name, (self.like(array), self), {})
        array[...] = result.elements.astype(array.dtype, casting="same_kind")
        return self.like(array)

    def __getattr__(self, name):
        if name in ("real", "imag"):
            self.refuse("`" + name + "`")
        return super().__getattr__(name)

    def operate(self, function, name, args):
        # pandas turns a call of these ufuncs into the operator.
        is_operator = name in (
            "add", "subtract", "multiply", "divide", "floor_divide", "remainder", "power", "divmod",
            "builtins.divmod", "builtins.pow", "bitwise_and", "bitwise_or", "bitwise_xor",
        )
        if not is_operator or len(args) != 2:
            return function(*bare(args))
        a, b = [bare(x) if isinstance(x, Labelled) else weakened(x) for x in args]
        kinds = kind_of(a) + kind_of(b)
        if name.startswith("bitwise_") and "b" in kinds and kinds != "bb":
            raise TypeError("pandas and NumPy differ on a bitwise operation of booleans with integers: cast one operand, or for NumPy's integers pass x.to_numpy()")
        if name in ("floor_divide", "remainder", "divmod", "builtins.divmod") and kinds[1] in "biu" and not np.all(b):
            raise ZeroDivisionError("pandas and NumPy differ on an integer division by zero: pass x.astype(float) for pandas's infinities, or x.to_numpy() for NumPy's zeros")
        if name in ("floor_divide", "divmod", "builtins.divmod") and kinds[1] == "f" and not np.all(b):
            raise ZeroDivisionError("pandas and NumPy differ on a floor division by zero: for NumPy's, pass x.to_numpy()")
        if name.startswith("bitwise_") and np.ndim(a) > 0 and np.ndim(b) > 0 and np.asarray(a).dtype != np.asarray(b).dtype:
            raise TypeError("pandas and NumPy differ on a bitwise operation of two dtypes: cast one operand, or for NumPy's dtype pass x.to_numpy()")
        return function(a, b)

    def updated(self, result):
        if result.dtype != self.elements.dtype:
            raise TypeError("pandas would change the dtype in place: assign a new value with `=`, or to keep the dtype pass x.to_numpy()")
        return result

    def storable(self, value):
        held = np.asarray(value).astype(self.elements.dtype)
        if (kind_of(value) == "b") != (kind_of(held) == "b") or np.any((held != np.asarray(value)) & (held == held)):
            raise TypeError("pandas stores no value that the dtype cannot hold: for NumPy's cast, pass x.to_numpy()")
        return value

    def astype(self, dtype, copy=True):
        x, kind = self.elements, np.dtype(dtype).kind
        if x.dtype.kind == "f" and kind in "iu" and (not np.all(np.isfinite(x)) or (kind == "u" and np.any(x < 0))):
            raise ValueError("pandas casts no NaN or infinity to an integer, and no negative number to an unsigned one: for NumPy's cast, pass x.to_numpy()")
        return self.keep(x.astype(dtype))

    def clip(self, lower=None, upper=None, **bounds):
        return super().clip(**{"min": lower, "max": upper, **bounds})

    def clipped(self, low, high):
        for bound in (low, high):
            if bound is not None and np.any(np.isnan(bound)):
                raise ValueError("pandas's clip ignores a bound of NaN: for NumPy's, pass x.to_numpy()")
            own, kinds = self.elements.dtype, kind_of(self.elements) + kind_of(0 if bound is None else bound)
            if "b" in kinds or "c" in kinds or (bound is not None and np.ndim(bound) > 0 and np.result_type(own, np.asarray(bound).dtype) != own):
                raise TypeError("pandas chooses the dtype of this clip by the values: cast first, or for NumPy's dtype pass x.to_numpy()")
        if low is not None and high is not None and np.any(low > high):
            raise ValueError("pandas and NumPy differ on a clip whose bounds are reversed: swap them, or for NumPy's pass x.to_numpy()")
        # The dtype changes only if a bound that it cannot hold is reached.
        result = np.clip(self.elements, *[x if x is None else np.asarray(x) for x in (low, high)])
        held = result.astype(self.elements.dtype)
        if result.dtype != held.dtype and np.any((held != result) & (held == held)):
            raise TypeError("pandas would change the dtype to hold a bound of this clip: cast first, or for NumPy's dtype pass x.to_numpy()")
        return held

class Index(Pandas):
    def like(self, elements):
        return Index(elements, self.origin)

    def __arrjit_update__(self, function, name, other):
        return self.__arrjit_call__(function, "operator." + name, (self, other), {})

def watch_for_blocks(name, kwargs, is_taken_apart):
    if name == "thread_safe=False":
        _refuse("Dask computes blocks at once and in any order, which a C function with thread_safe=False does not allow: call compute() on the arrays first")
    if name == "an effect":
        _refuse("Dask would repeat this function's stores, random draws or printing for each block: do those outside it")

class Blocks(Labelled):
    def like(self, elements):
        return Blocks(elements, self.origin)

    def refuse(self, what):
        _refuse(
            "only a function that is plainly element-wise takes Dask arrays, and " + what + " is not: "
            "mark it @arrjit.elementwise, or apply it with dask.array.map_blocks or map_overlap"
        )

    def strip(self, result):
        return self.keep(result)

    def unlabelled(self, what):
        self.refuse(what)

    def require_alone(self, args):
        for x in args:
            if isinstance(x, (np.ndarray, list)) and np.ndim(x) > 0:
                self.refuse("an operand that is no argument")

    def operate(self, function, name, args):
        self.require_alone(args)
        return function(*bare(args))

    def __arrjit_update__(self, function, name, other):
        """Dask makes a new array, where each block would change in place."""
        result = self.__arrjit_call__(function, "operator." + name, (self, other), {})
        del self.elements
        return result

    def __getattr__(self, name):
        if name == "elements":
            self.refuse("an update such as `+=` of an array that has a second name")
        return super().__getattr__(name)

def xarray(x):
    return Labelled(_values(x), x)

def pandas(x):
    return Pandas(_values(x), x)

def pandas_index(x):
    return Index(_values(x), x)

def blocks(x):
    _watch_methods(watch_for_blocks)
    return Blocks(_values(x), x)
