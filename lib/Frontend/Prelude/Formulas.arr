# The option `elementwise_only`. Each array argument is put in a guard, which passes on only the
# operations that treat each element alone. So what is refused does not depend on the shapes.

def refuse(what):
    _refuse("this formula must be element-wise, so it cannot use " + what)

def guarded(guard, array):
    return guard(array)

def unguarded(guard, result):
    if isinstance(result, tuple):
        return tuple([unguarded(guard, item) for item in result])
    if isinstance(result, guard):
        return result._elements
    require_single(result)
    return result

def require_single(value):
    if isinstance(value, (tuple, list, range)):
        refuse("a sequence")
    if isinstance(value, np.ndarray) and value.ndim > 0:
        refuse("an array that does not come from its arguments")

def is_vector(value):
    return not isinstance(value, (bool, int, float, complex, tuple, list, range)) and value.dtype.kind == "V"

def is_allowed(name, args, kwargs):
    if name.startswith("operator."):
        return name != "operator.matmul"
    if name in ("dot", "cross", "length", "normalize"):
        return all([is_vector(each) for each in args])
    if name in ("zeros_like", "ones_like", "full_like"):
        return len(args) <= 3 and "shape" not in kwargs
    if name == "where":
        return len(args) > 1
    if name in ("asarray", "array"):
        return len(args) <= 2 and "ndmin" not in kwargs
    return _is_elementwise(name) or name in (
        "elementwise", "cast", "astype", "convert", "copy", "select", "clip", "clamp", "mix",
        "isclose", "nan_to_num", "angle", "builtins.abs", "builtins.round", "builtins.divmod", "builtins.pow",
    )

def guard_class():
    def bare(value):
        if isinstance(value, Guard):
            return value._elements
        require_single(value)
        return value

    def keep(result):
        if isinstance(result, tuple):
            return tuple([keep(item) for item in result])
        return None if result is None else Guard(result)

    def part(whole, field):
        if field.ndim != whole.ndim:
            refuse("a field that is an array")
        return field

    def is_member(elements, name):
        """Whether it is such as a field, a swizzle or `real`, and not such as `T` or `sum`."""
        return isinstance(getattr(elements, name), np.ndarray) and (
            getattr(np.zeros((1, 2), elements.dtype), name).shape[:2] == (1, 2)
        )

    class Guard:
        def __init__(self, elements):
            super().__setattr__("_elements", elements)

        def __arrjit_call__(self, function, name, args, kwargs):
            if not is_allowed(name, args, kwargs):
                refuse("`@`" if name == "operator.matmul" else "this C function" if name == "extern"
                       else "`" + name.replace("builtins.", "").replace("()", "") + "`")
            operands = [
                [bare(item) for item in each] if name == "select" and isinstance(each, (list, tuple)) else bare(each)
                for each in args
            ]
            return keep(function(*operands, **{key: bare(value) for key, value in kwargs.items()}))

        def __arrjit_update__(self, function, name, other):
            result = self.__arrjit_call__(function, "operator." + name, (self, other), {})._elements
            self._elements[...] = result.astype(self._elements.dtype, casting="same_kind")
            return self

        def __getattr__(self, name):
            if name == "dtype":
                return self._elements.dtype
            if not is_member(self._elements, name):
                refuse("`" + name + "`")
            return Guard(part(self._elements, getattr(self._elements, name)))

        def __setattr__(self, name, value):
            self.__getattr__(name)[...] = value

        def __getitem__(self, key):
            if not isinstance(key, str):
                refuse("a subscript")
            return Guard(part(self._elements, self._elements[key]))

        def __setitem__(self, key, value):
            if isinstance(key, str):
                self[key][...] = value
            elif key is ...:
                self._elements[...] = bare(value)
            elif isinstance(key, Guard) and key.dtype == bool and key._elements.ndim == self._elements.ndim and not isinstance(value, Guard):
                self._elements[key._elements] = bare(value)
            else:
                refuse("a subscript")

        def astype(self, dtype):
            return Guard(self._elements.astype(dtype))

        def clip(self, min=None, max=None):
            return np.clip(self, min, max)

        def conj(self):
            return np.conj(self)

        def copy(self):
            return Guard(self._elements.copy())

        def round(self, decimals=0):
            return np.round(self, decimals)

        def __bool__(self):
            refuse("an array's truth: choose with `where`, and join conditions with `&` or `|`")

        def __len__(self):
            refuse("`len`")

        def __iter__(self):
            refuse("a loop over an array")

        def __contains__(self, item):
            refuse("`in`")

        def __array__(self):
            refuse("a whole array here")

        def __arrjit_whole__(self):
            refuse("a parameter that is annotated as an array")

        def __arrjit_origin__(self):
            return self._elements

    return Guard
