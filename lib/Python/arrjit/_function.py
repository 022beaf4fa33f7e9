"""Compiled functions and modules."""

import dataclasses
import functools
import pickle
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn, Unpack

from arrjit import _core, _dask, _dtypes, _errors, _snapshot
from arrjit._links import Relink
from arrjit._profile import Profile, profile_of
from arrjit._program import Options, Parsed, Source, make_source, parse_cached


class Explanation(str):
    """What a call would do, as text for a person and as three counts."""

    kernels: int
    temporaries: int
    bytes_moved: int | None
    """By all the kernels, or None if that depends on the data."""
    reason: str
    """Why the function was last compiled."""


class ArrayType(NamedTuple):
    """What `infer` gives for an array. An extent that depends on the data is None."""

    shape: tuple[int | None, ...]
    dtype: _dtypes.DType


def result_type(shape: tuple[int, ...], dtype: _dtypes.DType) -> ArrayType:
    return ArrayType(tuple(None if extent < 0 else extent for extent in shape), dtype)


class Method(functools.partial[Any]):
    """A compiled function with its instance."""

    def __getattr__(self, name: str) -> Any:
        member = getattr(self.func, name)
        if name == "parameters":
            return member[1:]
        if name == "emit":
            return lambda kind, /, *args, **kwargs: member(kind, *self.args, *args, **kwargs)
        return (
            functools.partial(member, *self.args) if callable(member) and name[0] != "_" else member
        )


class Function(_core.Callable):
    """A function that is compiled for the arguments of each call, unless an earlier call's code
    serves them.

    Unless the function has a parameter of the same name, a call takes these keywords:

    out           an array, or a tuple of arrays and Nones, to receive the results
    target        where to run; host arrays are copied there and back
    stream        the CUDA stream or OpenCL queue to run on
    block, grid   on a GPU, the threads in a group and the most groups in a launch
    memory_limit  the most bytes that the call may hold in new buffers at once
    timeout       the seconds after which a CPU call ends with TimeoutError
    should_stop   a function that a long CPU call asks whether to end with CancelledError
    """

    __name__: str

    def __init__(
        self, source: Source, entry: str, target: Any, parsed: Parsed | None = None
    ) -> None:
        super().__init__()
        self.__name__ = self._entry_name = entry
        self._source, self._target, self._parsed = source, target, parsed
        self._earlier_compilations = 0

    def _root(self) -> object:
        return None

    def _resolve(self) -> tuple[Any, ...]:
        """The binding calls this first, and again after `_relink`."""
        module, host = self._parsed or parse_cached(self._source)
        return module.entry(self._entry_name, host), self._root(), self._target

    def _relink(self, wanted: Relink, earlier: tuple[Relink, ...]) -> tuple[Relink, ...]:
        """Adds what a C function needs, in place of any that had its name."""
        if any(each.args == wanted.args for each in earlier):
            raise _errors.TypeError(f"the program links '{wanted.name}' to a second C function")
        names = {link.name for link in wanted.links} - {""}
        others = (link for link in self._source.links if link.name not in names)
        # What is linked for one function must not be hidden by a whole library.
        links = sorted(dict.fromkeys([*others, *wanted.links]), key=lambda link: not link.name)
        self._earlier_compilations = self.compilations
        self._source, self._parsed = dataclasses.replace(self._source, links=tuple(links)), None
        return (*earlier, wanted)

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of its parameters. An expression's are its free names."""
        return self._entry().parameters

    @property
    def compilations(self) -> int:
        """How often it has been compiled."""
        return self._earlier_compilations + self._entry().compilations

    def explain(self, /, *args: Any, **kwargs: Any) -> Explanation:
        """Says which kernels and temporaries a call would use, without running it."""
        text, kernels, temporaries, bytes_moved, reason = self._ask("_explain", args, kwargs)
        is_news = reason and self.compilations > 1
        explanation = Explanation(text + f"last compiled because {reason}\n" if is_news else text)
        explanation.kernels, explanation.temporaries = kernels, temporaries
        explanation.bytes_moved = None if bytes_moved < 0 else bytes_moved
        explanation.reason = reason
        return explanation

    def profile(self, /, *args: Any, **kwargs: Any) -> Profile:
        """Makes the call once, stores included, and times each of its kernels."""
        return profile_of(self, args, kwargs)

    def infer(self, /, *args: Any, **kwargs: Any) -> Any:
        """What a call would return, without running it: an ArrayType for each array, and the
        class of each Python scalar."""
        return self._ask("_infer", args, kwargs)

    def emit(self, kind: str, /, *args: Any, **kwargs: Any) -> str | bytes:
        """The code for a call, as `arrjit compile --emit=KIND` gives it."""
        code: bytes = self._ask("_emit", args, kwargs, kind)
        return code if kind in ("obj", "spirv") else code.decode()

    def _ask(self, method: str, args: tuple[Any, ...], kwargs: dict[str, Any], *first: str) -> Any:
        if (answer := getattr(self, method)(*first, args, kwargs)) is NotImplemented:
            raise _errors.TypeError("only a call takes a Dask array")
        return answer

    def _call_adapted(self, /, *args: Any, **kwargs: Any) -> Any:
        """The binding calls this for a call with a Dask array."""
        names = self.parameters
        given = dict(zip(names, args, strict=False))
        given |= {name: value for name, value in kwargs.items() if name in names}
        options = {name: value for name, value in kwargs.items() if name not in names}
        return _dask.map_elements(self, given, options)

    def _raise_undefined(self, name: str) -> NoReturn:
        source = self._source
        message = f"name '{name}' is not defined"
        for number, line in enumerate(source.text.splitlines(), 1):
            if found := re.search(rf"(?<![\w.]){name}\b", line):
                raise _errors.NameError(message, source.file_name, number, found.start() + 1, line)
        raise _errors.NameError(message)

    def _portable_target(self) -> Any:
        return self._target.target if isinstance(self._target, _core.DeviceInfo) else self._target

    def _recipe(self) -> tuple[Callable[..., "Function"], tuple[Any, ...]]:
        """What makes it again, for a snapshot."""
        return Function, (self._source, self._entry_name, self._portable_target())

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (_snapshot.dumps(self),)

    def __repr__(self) -> str:
        return f"<arrjit.Function {self.__name__}>"


class Module:
    """A parsed program. Its functions are its attributes, and its items by name."""

    def __init__(self, source: Source, target: Any) -> None:
        self.__source, self.__target = source, target
        parsed = source.parse()
        self.__functions = {
            name: Function(source, name, target, parsed) for name in parsed.module.names
        }
        vars(self).update(self.__functions)

    def __getitem__(self, name: str) -> Function:
        return self.__functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.__functions)

    def __getattr__(self, name: str) -> Function:
        if list(self) == ["expression"]:
            raise _errors.AttributeError(
                f"the program has no function '{name}': its text is an expression. "
                "To compile a file, pass its contents"
            )
        raise _errors.AttributeError(f"the program has no function '{name}', only {list(self)}")

    def __reduce__(self) -> tuple[Any, ...]:
        return Module, (self.__source, self.__target)

    def __repr__(self) -> str:
        return f"<arrjit.Module of {', '.join(self)}>"


def compile(text: str, *, file_name: str = "<program>", **options: Unpack[Options]) -> Module:
    """Parses a program. Each function is compiled when it is called.

    >>> module = arrjit.compile("def norm(x): return sqrt(sum(x * x, axis=-1))")
    >>> module.norm(np.array([3.0, 4.0]))
    np.float64(5.0)
    """
    return Module(make_source(text, file_name, **options), options.get("target"))


def compile_ir(text: str, *, file_name: str = "<IR>", **options: Unpack[Options]) -> Function:
    """Reads a program in the array dialect, which must be trusted as C code is.

    >>> ir = arrjit.expression("2*x + 1").emit("array", np.zeros(8))
    >>> arrjit.compile_ir(ir)(np.arange(3.0))
    array([1., 3., 5.])
    """
    source = dataclasses.replace(make_source(text, file_name, **options), is_ir=True)
    parsed = source.parse()
    return Function(source, parsed.module.names[0], options.get("target"), parsed)
