"""NumPy, made to refuse whatever has more than one right answer.

What is left must match bit for bit. So a float sum is allowed only if it is exact in any order,
and an approximate function only inside `coarse`, which rounds its error away.
"""

import builtins
import functools
import math
import numbers
import operator
import sys
import warnings
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

import arrjit
from fuzzer.case import fields_of
from fuzzer.rewriter import with_checks
from harness import NAMES, is_float

HELPERS = {
    "coarse": "def coarse(x): return rint(x * 7.3) + 0",
    "lanewise": "def lanewise(function, v, w): return function(v, w)",
    "observed": """\
def observed(v):
    if isinstance(v, (int, int64)):
        return float64(int(v) % 1000003)
    return float64(v) + isinstance(v, float)""",
}
"""What arrjit is given for the functions that the oracle has in its own way. `observed` is the same
for both: it has one type on every path, and shows an integer's low bits and some of its type."""

MAX_ELEMENTS = 400_000
# An `elementwise` function is interpreted for each of these.
MAX_INTERPRETED = 1500
# A turn of a loop may launch several kernels, so more would be taken for a hang on a device.
_MAX_TURNS = 100_000
# So would turns that may each sort the largest array: this bounds their number times its size.
_MAX_WORK = 30_000_000

Function = Callable[..., Any]


class Unspecified(Exception):
    """The program has several right answers, or is too slow to judge."""


def _require(condition: Any) -> None:
    if not condition:
        raise Unspecified


def _dtype(value: Any) -> np.dtype[Any]:
    return np.asarray(value).dtype


def _is_inexact(value: Any) -> bool:
    return is_float(_dtype(value)) or _dtype(value).kind == "c"


def _is_number(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic | int | float | complex)


def _in_quanta(value: Any, finite: bool) -> NDArray[np.float64]:
    """Magnitudes as whole multiples of one power of two."""
    parts = np.array([part.astype(np.float64) for part in fields_of(np.asarray(value))])
    _require(not finite or np.isfinite(parts).all())
    parts = np.abs(np.where(np.isfinite(parts), parts, 0))
    for scale in (1, 4, 64):
        if (parts * scale % 1 == 0).all():
            return np.asarray(parts.sum(0) * scale)
    raise Unspecified


def _require_exact(bound: Any, result: Any) -> None:
    _require(np.all(bound <= 2.0 ** (ml_dtypes.finfo(_dtype(result).type).nmant + 1)))


def _power(x: Any, y: Any) -> Any:
    """NumPy squares an array, but gives a scalar to libm's pow, which may round a tie otherwise."""
    result = x**y
    if isinstance(result, float | np.floating) and np.isfinite(result) and y == 2:
        _require(result == x * x)
    return result


def _require_own_loop(result: Any, *operands: Any) -> None:
    """ml_dtypes has no loops for some functions, which then give float32."""
    dtypes = [x.dtype for x in operands if isinstance(x, np.ndarray | np.generic)]
    if any(dtype.name == "bfloat16" for dtype in dtypes):
        _require(_dtype(result).itemsize == 2 or _dtype(result) in dtypes)


def _ordered(x: Any) -> Any:
    """NumPy's complex scalars overlook an imaginary NaN in `<`, which its ufuncs do not."""
    _require(not isinstance(x, np.complexfloating) or not np.isnan(x.imag))
    return x


def _divide(x: Any, y: Any) -> Any:
    """Python rounds the quotient of two ints once, and here each is a float first."""
    _require(not all(isinstance(n, int) for n in (x, y)) or max(abs(x), abs(y)) <= 2**53)
    return x / y


def _astype(value: Any, dtype: Any) -> Any:
    """Saturates, where NumPy's result is undefined."""
    _require(isinstance(value, np.ndarray | np.generic))
    dtype = np.dtype(dtype)
    result = np.asarray(value).astype(dtype)
    if _is_inexact(value) and dtype.kind in "iu":
        wide, info = np.asarray(value).real.astype(np.float64), np.iinfo(dtype)
        result[wide >= info.max], result[wide <= info.min] = info.max, info.min
        result[np.isnan(wide)] = 0
    return result if isinstance(value, np.ndarray) else result[()]


def _where(condition: Any, x: Any, y: Any) -> Any:
    """NumPy wraps a Python integer that does not fit here, though nowhere else."""
    result = np.where(condition, x, y)
    _require_own_loop(result, x, y)
    for choice in (x, y):
        if isinstance(choice, int) and result.dtype.kind in "iu":
            _require(np.iinfo(result.dtype).min <= choice <= np.iinfo(result.dtype).max)
    return result


def _select(conditions: Any, choices: Any, default: Any) -> Any:
    result = np.select(conditions, choices, default)
    _require_own_loop(result, *choices)
    return result


def _copyto(target: Any, source: Any, **options: Any) -> None:
    np.copyto(target, np.copy(source), **options)


def _take(array: Any, indices: Any, axis: int, mode: str = "raise") -> Any:
    """NumPy wraps an index by subtracting, which for a large one takes years."""
    if mode == "wrap" and (extent := np.shape(array)[axis]):
        indices = np.asarray(indices).astype(np.int64) % extent
    return np.take(array, indices, axis, mode=mode)


def _tile(x: Any, reps: Any) -> Any:
    """NumPy gives a view of an empty array, which may be read-only."""
    result = np.tile(x, reps)
    return result if result.size else result.copy()


def _sign(x: Any) -> Any:
    """ml_dtypes keeps the sign of a zero, which NumPy's own floats lose."""
    return np.sign(x) + 0 if _dtype(x).name == "bfloat16" else np.sign(x)


def _bincount(x: Any, weights: Any = None, **options: Any) -> Any:
    """NumPy gives integers for no weights, and a length that depends on data decides no type."""
    _require(weights is None or np.size(x))
    return np.bincount(x, weights, **options)


def _ordering(function: Function) -> Function:
    """ml_dtypes gives a NaN no place in the order."""

    def call(keys: Any, *args: Any, **kwargs: Any) -> Any:
        for key in keys if isinstance(keys, tuple) else [keys]:
            _require(_dtype(key).name != "bfloat16" or not np.isnan(key).any())
        return function(keys, *args, **kwargs)

    return call


def _of_own_floats(function: Function) -> Function:
    """NumPy does not take bfloat16 for a float, and so looks for no NaN or infinity in it."""

    def call(x: Any, *args: Any, **kwargs: Any) -> Any:
        _require(_dtype(x).name != "bfloat16" or np.isfinite(x).all())
        return function(x, *args, **kwargs)

    return call


def _pairing(function: Function, most: int) -> Function:
    """For a function whose result may have an element for each pair of its operands'."""

    def call(x: Any, y: Any, *args: Any) -> Any:
        _require(np.size(x) * np.size(y) <= most)
        return function(x, y, *args)

    return call


def _unelided(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """NumPy may reuse a large temporary for the result, and with it a foreign byte order."""
    return lambda *operands: function(*operands)


def _square(function: Function) -> Function:
    """For a function that makes a matrix from a length, or from one axis."""

    def call(side: Any, *args: Any, **kwargs: Any) -> Any:
        length = side if isinstance(side, int) else np.size(side) * (np.ndim(side) == 1)
        _require(length**2 <= 4 * MAX_ELEMENTS)
        return function(side, *args, **kwargs)

    return call


def _precisely(function: Function) -> Function:
    """Computes in double precision, since NumPy's float32 sums drift along some axes."""

    def call(x: Any, *args: Any, **kwargs: Any) -> Any:
        result = function(x, *args, **kwargs)
        _require(np.isfinite(result).all() and np.all(np.abs(x) < 1e4) and result.itemsize > 2)
        wide = np.asarray(x).astype(np.result_type(x, np.float64))
        precise = function(wide, *args, **kwargs).astype(result.dtype)
        if not isinstance(result, np.ndarray):
            return precise
        result[...] = precise  # The wide copy of a broadcast array lies in another order.
        return result

    return call


def _coarse(x: Any) -> Any:
    scaled = x * 7.3
    _require(_dtype(x).name != "bfloat16" and _is_inexact(x))
    epsilon = float(np.finfo(scaled.dtype).eps)
    slack = (4 if scaled.itemsize == 2 else 64) * epsilon * (np.abs(scaled).astype(float) + 1)
    _require(scaled.dtype.kind != "c" or np.isfinite(scaled).all())
    for part in fields_of(np.asarray(scaled)):
        _require(not np.any(np.abs(part.astype(float) % 1 - 0.5) <= slack))
    return np.rint(scaled) + 0


def _lanewise(function: Function, *operands: Any) -> Any:
    count = len(fields_of(np.asarray(operands[0])))
    lanes = [
        function(*(x[f"s{lane}"] if _dtype(x).names else x for x in operands))
        for lane in range(count)
    ]
    for dtype in vars(arrjit).values():
        if isinstance(dtype, np.dtype) and dtype.names and dtype[0] == lanes[0].dtype:
            result = np.zeros(lanes[0].shape, dtype)
            if len(parts := fields_of(result)) == count:
                for part, lane in zip(parts, lanes, strict=True):
                    part[...] = lane
                return result[()]
    raise Unspecified


def _elementwise(function: Function) -> Function:
    """As the harness has it, but a parameter named `table` is passed whole."""

    def call(*args: Any, **whole: Any) -> Any:
        _require(0 < np.broadcast(*args[:2]).size <= MAX_INTERPRETED)
        values = NAMES["elementwise"](functools.partial(function, **whole))(*args)
        if not np.ndim(values):
            return values
        # Its axes lie in memory as a ufunc's would.
        result = np.empty_like(np.equal(*args[:2]), values.dtype)
        result[...] = values
        return result

    return call


def _in_c_order(index: Any) -> Any:
    """NumPy goes through indices as they lie in memory, which decides the last of a repeat."""
    if isinstance(index, tuple):
        return tuple(map(_in_c_order, index))
    return index.copy() if isinstance(index, np.ndarray) else index


class _Updated:
    """Stands for the array in `array[index] += value`."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __getitem__(self, index: Any) -> Any:
        return self.array[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        self.array[_in_c_order(index)] = value


class _Target:
    """Stands for the array in `array[index] = value`."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __setitem__(self, index: Any, value: Any) -> None:
        array = self.array
        _require(isinstance(array, np.ndarray))
        if isinstance(value, np.ndarray | np.void):
            value = value.copy()  # NumPy misses some overlaps of one axis.
        if not isinstance(index, str):
            _require(bool(array.dtype.names) == bool(_dtype(value).names))
            if _is_inexact(value) and array.dtype.kind in "iu":
                _require(np.all(np.trunc(value) == _astype(np.asarray(value), array.dtype)))
                _require(np.all(np.abs(value) < 2**15))
        array[_in_c_order(index)] = value


class _Ufunc:
    """A ufunc with some of its methods replaced."""

    def __init__(self, ufunc: np.ufunc, call: Function, **methods: Function) -> None:
        self.ufunc, self.call = ufunc, call
        vars(self).update(methods)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.call(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.ufunc, name)


class Oracle:
    """A scope in which to run program text."""

    def __init__(self, bounds_work: bool = True) -> None:
        self.bounds_work = bounds_work
        self.zero_signs_differ = False
        """Whether some zero so far may have either sign, as the larger of 0.0 and -0.0 may."""
        self.left_int64 = False
        """Whether some Python integer so far did, which may be an OverflowError."""
        self.turns = 0
        self.scope: dict[str, Any] = NAMES | self._checked_names()
        self.scope |= {"_turn": self._turn, "_watched": self._watched, "builtins": builtins}
        self.run(HELPERS["observed"])

    def run(self, text: str, mode: str = "exec") -> Any:
        self.turns = 0
        return self.call(eval, with_checks(text, mode), self.scope)

    def _watched(self, value: Any) -> Any:
        if isinstance(value, int):
            _require(value.bit_length() < 1000)
            self.left_int64 |= not -(2**63) <= value < 2**63
        return value

    def _turn(self) -> None:
        self.turns += 1
        _require(self.turns <= _MAX_TURNS)
        if self.bounds_work and self.turns % 32 == 0:
            variables = sys._getframe(1).f_locals.values()
            sizes = (x.size for x in variables if isinstance(x, np.ndarray))
            _require(self.turns * max(sizes, default=0) <= _MAX_WORK)

    @staticmethod
    def call(function: Function, /, *args: Any, **kwargs: Any) -> Any:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.simplefilter("error", DeprecationWarning)
            try:
                return function(*args, **kwargs)
            except DeprecationWarning:
                raise Unspecified from None

    def _open_zeros(self, function: Function) -> Function:
        def call(*args: Any, **kwargs: Any) -> Any:
            result = function(*args, **kwargs)
            if _is_inexact(result):
                # Any of several complex NaNs may be the largest.
                _require(_dtype(result).kind != "c" or not np.isnan(result).any())
                _require_own_loop(result, *args)
                parts = fields_of(np.asarray(result))
                self.zero_signs_differ |= any((part == 0).any() for part in parts)
            return result

        return call

    def _extreme(self, function: Function) -> Function:
        """Python's `max` of several numbers keeps the first of equals, and so a zero's sign."""
        of_array = self._open_zeros(function)

        def call(*args: Any, **kwargs: Any) -> Any:
            of_reals = len(args) > 1 and all(isinstance(x, numbers.Real) for x in args)
            return (function if of_reals else of_array)(*map(_ordered, args), **kwargs)

        return call

    def _sum(self, function: Function, operands: int = 1) -> Function:
        """For a function that adds up elements, or products of one from each operand."""

        def call(*args: Any, **kwargs: Any) -> Any:
            # An array may grow in a loop, until NumPy would be taken to hang.
            _require(all(np.size(x) <= 10 * MAX_ELEMENTS for x in args[:operands]))
            result = function(*args, **kwargs)
            if _is_inexact(result):
                first = int(isinstance(args[0], str))
                sizes = list(args)
                for k in range(first, min(first + operands, len(args))):
                    sizes[k] = _in_quanta(args[k], operands > 1 or result.dtype.kind == "c")
                kwargs.pop("dtype", None)
                summing = np.sum if function is np.mean else function
                _require_exact(summing(*sizes, **kwargs), result)
                _require(function is not np.mean or result.dtype.kind != "c")
            return result

        return self._open_zeros(call)

    def _product(self, function: Function) -> Function:
        def call(x: Any, *args: Any, **kwargs: Any) -> Any:
            result = function(x, *args, **kwargs)
            if _is_inexact(result):
                _require(np.all(x == np.rint(x)))
                sizes = np.maximum(_in_quanta(x, True), 1)
                _require_exact(function(sizes, *args, **kwargs), result)
            return result

        return self._open_zeros(call)

    def _reads_sign(self, function: Function, of_nan: bool = False) -> Function:
        """For a function whose result depends on the sign of a zero in its last operand."""

        def call(*args: Any, **kwargs: Any) -> Any:
            if _is_inexact(args[-1]):
                _require(not self.zero_signs_differ or np.all(args[-1] != 0))
                _require(not of_nan or not np.isnan(args[-1]).any())
            return function(*args, **kwargs)

        return call

    def _multiply(self, function: Function) -> Function:
        def call(x: Any, y: Any, **kwargs: Any) -> Any:
            result = function(x, y, **kwargs)
            if _is_number(result) and _dtype(result).kind == "c":
                _require_exact(_in_quanta(x, True) * _in_quanta(y, True), result)
                self.zero_signs_differ = True
            return result

        return call

    def _update_at(self, ufunc: np.ufunc, array: Any, index: Any, value: Any) -> None:
        _require(array.flags.writeable)  # NumPy does not look.
        if _is_inexact(array):
            total = 64 * (_in_quanta(array, True).max(initial=0))
            _require_exact(
                total + 64 * _in_quanta(value, True).max(initial=0) * np.size(index), array
            )
            self.zero_signs_differ = True
        # NumPy reads past the end of values that it should broadcast.
        shape = array[np.copy(index)].shape
        ufunc.at(array, np.copy(index), np.broadcast_to(value, shape).copy())

    def _checked_names(self) -> dict[str, Any]:
        names: dict[str, Any] = {"astype": _astype, "math": math, "_Updated": _Updated}
        names["_Target"] = _Target
        names |= {"coarse": _coarse, "lanewise": _lanewise, "elementwise": _elementwise}
        names |= {"where": _where, "select": _select, "tile": _tile, "bfloat16": ml_dtypes.bfloat16}
        for name in ("sum", "nansum", "cumsum", "nancumsum", "mean", "trace"):
            names[name] = self._sum(getattr(np, name))
        for name in ("matmul", "dot", "inner", "vecdot", "tensordot", "convolve", "correlate"):
            names[name] = self._sum(getattr(np, name), 2)
        names["einsum"] = self._sum(np.einsum, 3)
        for name in ("prod", "cumprod"):
            names[name] = self._product(getattr(np, name))
        for name in ("max", "min"):
            names[name] = self._extreme(NAMES[name])
        for name in ("nanmax", "nanmin", "ptp", "clip", "median"):
            names[name] = self._open_zeros(NAMES[name])
        for name in ("maximum", "minimum", "fmax", "fmin"):
            ufunc = getattr(np, name)
            methods = {m: self._open_zeros(getattr(ufunc, m)) for m in ("accumulate", "reduce")}
            methods["at"] = functools.partial(self._update_at, ufunc)
            names[name] = _Ufunc(ufunc, self._open_zeros(ufunc), **methods)
        names |= {"copyto": _copyto, "bincount": _bincount, "sign": _sign, "_ordered": _ordered}
        for name in ("nansum", "nancumsum", "nanmax", "nanmin", "nanargmax", "nan_to_num"):
            names[name] = _of_own_floats(names.get(name, getattr(np, name)))
        names["take"] = _take
        names["_sort"] = _ordering(lambda x, *args, **kwargs: x.sort(*args, **kwargs))
        for name in ("sort", "argsort", "lexsort", "median"):
            names[name] = _ordering(names.get(name, getattr(np, name)))
        names["add"] = _Ufunc(np.add, np.add, at=functools.partial(self._update_at, np.add))
        names["multiply"] = self._multiply(np.multiply)
        names["outer"] = lambda x, y: names["multiply"](np.ravel(x)[:, None], np.ravel(y))
        for name in ("kron", "dot", "inner", "tensordot"):
            names[name] = _pairing(names.get(name, np.kron), 10 * MAX_ELEMENTS)
        for name in ("convolve", "correlate"):  # A longer one would be taken for a hang.
            names[name] = _pairing(names[name], 10**9)
        for name in ("diag", "eye", "tri", "tril", "triu"):
            names[name] = _square(getattr(np, name))
        for name in ("var", "std"):
            names[name] = _precisely(getattr(np, name))
        for name in ("signbit", "copysign", "nextafter", "spacing"):
            names[name] = self._reads_sign(getattr(np, name), of_nan=True)

        operators = {
            "Add": operator.add,
            "Sub": operator.sub,
            "Mult": self._multiply(operator.mul),
            "Div": self._reads_sign(_divide),
            "FloorDiv": self._reads_sign(operator.floordiv),
            "Mod": operator.mod,
            "Pow": _power,
            "MatMult": self._sum(operator.matmul, 2),
            "LShift": operator.lshift,
            "RShift": operator.rshift,
            "BitAnd": operator.and_,
            "BitOr": operator.or_,
            "BitXor": operator.xor,
        }
        return names | {f"_{name}": _unelided(function) for name, function in operators.items()}
