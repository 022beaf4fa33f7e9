# Sets and counters. Numbers are kept in arrays, so that the data may decide how many there are.

def is_numbers(items):
    if not isinstance(items, (tuple, list)):
        return isinstance(items, (np.ndarray, range))
    return not _is_constant(items) or (len(items) > 0 and all([np.isscalar(x) and not isinstance(x, str) for x in items]))

def listed(items):
    if isinstance(items, Set):
        return items.__arrjit_items__()
    return items if isinstance(items, (np.ndarray, range)) else _collect(items)

def as_array(items):
    """And whether they are Python's own numbers."""
    values = np.asarray(items, int) if isinstance(items, range) else np.asarray(items)
    if values.ndim != 1 or values.dtype.kind not in "biuf":
        _refuse("the data can decide a set's or a Counter's keys only if they are real numbers")
    # Each NaN is a key of its own, unless it is the same object.
    if (values != values).any():
        raise NotImplementedError("a set or a Counter cannot hold a NaN")
    if isinstance(items, (np.ndarray, range)):
        return values, isinstance(items, range)
    return values, _holds_python_numbers(items)

def item_of(values, k, is_python):
    return values[k].item() if is_python else values[k]

def matches(values, item):
    """Keys are equal only if their values are, with no rounding to a common type."""
    if not np.isscalar(item) or isinstance(item, str):
        return np.zeros(len(values), bool)
    if "f" not in (values.dtype.kind, np.result_type(item).kind):
        return values == item
    found = np.float64(values) == np.float64(item)
    if values.dtype.kind != np.result_type(item).kind and abs(np.float64(item)) >= 2**53 and found.any():
        raise NotImplementedError("an integer and a float of 2**53 or more cannot be compared as keys")
    return found

OPERATORS = {
    "operator.bitwise_or": "__or__", "operator.bitwise_and": "__and__", "operator.subtract": "__sub__",
    "operator.bitwise_xor": "__xor__", "operator.equal": "__eq__", "operator.not_equal": "__ne__",
    "operator.less_equal": "__le__", "operator.greater_equal": "__ge__",
}

class Set:
    """It has `_keys`, which are constants, or else sorted `_values`."""

    def __init__(self, kind, items):
        self.kind, self._keys, self._values, self.is_python, self.widest = kind, {}, None, None, 0.0
        items = listed(items)
        if is_numbers(items):
            values, self.is_python = as_array(items)
            self._values = np.unique(values)
            self.widen(values)
        else:
            self._keys = {key: None for key in items}

    def widen(self, values):
        """A table of more slots than `widest` has each number at its own value."""
        x = np.float64(values)
        self.widest = max(self.widest, float(np.where((x >= 0) & (x == np.floor(x)), x, np.inf).max(initial=0)))

    def __arrjit_origin__(self):
        return _module("arrjit._models").EMPTY_SETS[self.kind.__name__]

    def __arrjit_items__(self):
        if self._values is None:
            return list(self._keys)
        return _collect(item_of(self._values, k, self.is_python) for k in range(len(self._values)))

    def __arrjit_call__(self, function, name, args, kwargs):
        if name.startswith("operator."):
            return getattr(as_set(args[0]), OPERATORS.get(name, "refuse"))(*args[1:])
        if not name.startswith("builtins.") or args[0] is not self:
            _refuse("NumPy would take a set as one object; give it sorted() of the set")
        is_free = not kwargs and (name != "builtins.sum" or self._values is not None and self._values.dtype.kind != "f")
        return function(self.__arrjit_items__() if is_free else self.__iter__(), *args[1:], **kwargs)

    def __iter__(self):
        # Python's table is less than 3/5 full, and has at least 8 slots.
        if len(self) > 1 and (self._values is None or self.widest >= max(8, len(self) * 5 // 3)):
            raise NotImplementedError("Python's order for this set depends on its hash table; go through sorted() of it")
        return self.__arrjit_items__()

    def __len__(self):
        return len(self._values if self._values is not None else self._keys)

    def __contains__(self, item):
        if self._values is None:
            return any([key == item for key in self._keys])
        return bool(matches(self._values, item).any())

    def become(self, other, keeps_own, keeps_both, keeps_other):
        other = other if isinstance(other, Set) else Set(self.kind, other)
        if self._values is not None and other._values is not None:
            if (keeps_other or not keeps_own) and (self._values.dtype != other._values.dtype or self.is_python != other.is_python):
                _refuse("the numbers in a set need one type")
            own = self._values[np.where(np.isin(self._values, other._values), keeps_both, keeps_own)]
            self._values = np.union1d(own, np.setdiff1d(other._values, self._values)) if keeps_other else own
            self.widest = max(self.widest, other.widest)
        elif self._values is None and other._values is None:
            own = [key for key in self._keys if (keeps_both if key in other._keys else keeps_own)]
            self._keys = {key: None for key in own + [key for key in other._keys if keeps_other and key not in self._keys]}
        elif len(other._keys if self._values is not None else self._keys) > 0:
            _refuse("a set cannot hold both numbers and other things")
        elif self._values is not None:
            self._values = self._values if keeps_own else self._values[:0]
        elif keeps_other:
            self._values, self.is_python, self.widest = other._values, other.is_python, other.widest
        return self

    def change(self, others, *keeps):
        if self.kind.__name__ == "frozenset":
            _refuse("a frozenset cannot be changed")
        for other in others:
            self.become(other, *keeps)
        return self

    def combined(self, others, *keeps):
        result = self.copy()
        for other in others:
            result.become(other, *keeps)
        return result

    def refuse(self, *others): _refuse("a set does not have this operator here")
    def copy(self): return copy.copy(self)
    def union(self, *others): return self.combined(others, True, True, True)
    def intersection(self, *others): return self.combined(others, False, True, False)
    def difference(self, *others): return self.combined(others, True, False, False)
    def symmetric_difference(self, other): return self.combined((other,), True, False, True)
    def update(self, *others): self.change(others, True, True, True)
    def add(self, item): self.update((item,))
    def discard(self, item): self.change(((item,),), True, False, False)
    def issubset(self, other): return len(self.difference(other)) == 0
    def issuperset(self, other): return Set(self.kind, other).issubset(self)
    def isdisjoint(self, other): return len(self.difference(other)) == len(self)
    def __or__(self, other): return self.union(as_set(other))
    def __and__(self, other): return self.intersection(as_set(other))
    def __sub__(self, other): return self.difference(as_set(other))
    def __xor__(self, other): return self.symmetric_difference(as_set(other))
    def __ior__(self, other): return self.change((as_set(other),), True, True, True)
    def __iand__(self, other): return self.change((as_set(other),), False, True, False)
    def __isub__(self, other): return self.change((as_set(other),), True, False, False)
    def __ixor__(self, other): return self.change((as_set(other),), True, False, True)
    def __le__(self, other): return self.issubset(as_set(other))
    def __ge__(self, other): return self.issuperset(as_set(other))
    def __eq__(self, other): return len(self) == len(as_set(other)) and self.issubset(other)
    def __ne__(self, other): return not self == other

    def remove(self, item):
        if item not in self:
            raise KeyError("the item is not in the set")
        self.discard(item)

def as_set(other):
    if not isinstance(other, Set):
        _refuse("an operator of a set needs another that the program has made")
    return other

def new_set(function):
    def make(kind, items=()):
        if kind.__name__ not in ("set", "frozenset"):
            _refuse(f"compiled code cannot make a {kind.__name__}")
        return Set(kind, items)
    return make

class Counts:
    """A Counter of numbers, which are in the order in which they first came."""

    def __init__(self, items):
        items = listed(items)
        if not is_numbers(items):
            _refuse("a Counter takes numbers here")
        values, self.is_python = as_array(items)
        distinct, first, counts = np.unique(values, return_index=True, return_counts=True)
        order = np.argsort(first)
        self.distinct, self.counts = distinct[order], counts[order]

    def __arrjit_origin__(self):
        return _module("arrjit._models").EMPTY_COUNTER

    def pairs(self, order):
        return _collect((item_of(self.distinct, k, self.is_python), int(self.counts[k])) for k in order)

    def most_common(self, n=None):
        return self.pairs(np.argsort(-self.counts, kind="stable")[: n if n is None else max(n, 0)])

    def keys(self): return _collect(item_of(self.distinct, k, self.is_python) for k in range(len(self)))
    def values(self): return self.counts.tolist()
    def items(self): return self.pairs(range(len(self)))
    def total(self): return int(self.counts.sum())
    def get(self, key, default=None): return self[key] if key in self else default
    def __len__(self): return len(self.distinct)
    def __iter__(self): return self.keys()
    def __contains__(self, key): return self[key] > 0
    def __getitem__(self, key): return int(np.where(matches(self.distinct, key), self.counts, 0).sum())
    def __eq__(self, other): _refuse("Counters cannot be compared")

def new_dictionary(function):
    def make(kind, *args, **kwargs):
        if kind is not _module("collections").Counter or len(args) != 1 or kwargs or isinstance(args[0], (dict, Set)):
            _refuse(f"compiled code cannot make this {kind.__name__}")
        return Counts(args[0])
    return make
