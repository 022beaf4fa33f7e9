"""Compiled functions and modules."""

import dataclasses
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn, Unpack

from arrjit import _core, _dask, _dtypes, _errors
from arrjit._program import Options, Program, Source, make_source, parse_cached


class Explanation(str):
    """What a call would do, as text for a person and as three counts."""

    kernels: int
    temporaries: int
    bytes_moved: int | None
    """By all the kernels, or None if that depends on the data."""


class ArrayType(NamedTuple):
    """What `infer` gives for an array. An extent that depends on the data is None."""

    shape: tuple[int | None, ...]
    dtype: _dtypes.DType


def _as_written(found: re.Match[str]) -> str:
    file, line, compiled = found.groups()
    return f"  {file}:{line}: {_errors.original_line(file, int(line), compiled).strip()}"


def _result_type(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_result_type, result))
    if isinstance(result, list):
        shape, dtype = result
        return ArrayType(tuple(None if extent < 0 else extent for extent in shape), dtype)
    return None if result is None else type(result)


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

    # What other compiled functions use in its place, if they can call it.
    _definition: object = None
    __name__: str

    def __init__(
        self, build: Callable[[], Program], target: Any, module: _core.Module | None = None
    ) -> None:
        super().__init__()
        self._build, self._target, self._module = build, target, module

    def _resolve(self) -> tuple[Any, ...]:
        """The binding calls this first, and again whenever a guard fails."""
        program = self._program = self._build()
        module = self._module or parse_cached(program.source)
        entry = module.entry(program.entry, program.keyword_only)
        return entry, program.defaults, program.guards, self._target

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of its parameters. An expression's are its free names."""
        return tuple(name for name in self._entry().parameters if name not in self._program.hidden)

    @property
    def compilations(self) -> int:
        """How many variants of it have been compiled."""
        return self._entry().compilations

    def explain(self, /, *args: Any, **kwargs: Any) -> Explanation:
        """Says which kernels and temporaries a call would use, without running it."""
        text, kernels, temporaries, bytes_moved = self._explain(args, kwargs)
        explanation = Explanation(re.sub(r"(?m)^  (.*?):(\d+): (.*)", _as_written, text))
        explanation.kernels, explanation.temporaries = kernels, temporaries
        explanation.bytes_moved = None if bytes_moved < 0 else bytes_moved
        return explanation

    def infer(self, /, *args: Any, **kwargs: Any) -> Any:
        """What a call would return, without running it: an ArrayType for each array, and the
        class of each Python scalar."""
        return _result_type(self._infer(args, kwargs))

    def emit(self, kind: str, /, *args: Any, **kwargs: Any) -> str | bytes:
        """The code for a call, as `arrjit compile --emit=KIND` gives it."""
        code = self._emit(kind, args, kwargs)
        return code if kind in ("obj", "spirv") else code.decode()

    def _call_lazily(self, /, *args: Any, **kwargs: Any) -> Any:
        return _dask.map_elements(self, args, kwargs)

    def _raise_undefined(self, name: str) -> NoReturn:
        source = self._program.source
        message = f"name '{name}' is not defined"
        own_text = source.text.rpartition(f'#line 1 "{source.file_name}"\n')[2]
        for number, line in enumerate(own_text.splitlines(), 1):
            if found := re.search(rf"(?<![\w.]){name}\b", line):
                raise _errors.NameError(message, source.file_name, number, found.start() + 1, line)
        raise _errors.NameError(message)

    def __reduce__(self) -> tuple[Any, ...]:
        target = self._target.target if isinstance(self._target, _core.DeviceInfo) else self._target
        self._entry()
        return function_of, (dataclasses.replace(self._program, guards=()), target)

    def __repr__(self) -> str:
        return f"<arrjit.Function {getattr(self, '__name__', 'expression')}>"


def function_of(program: Program, target: Any, module: _core.Module | None = None) -> Function:
    function = Function(lambda: program, target, module)
    function.__name__ = program.entry
    return function


class Module:
    """A parsed program. Its functions are its attributes, and its items by name."""

    def __init__(self, source: Source, target: Any) -> None:
        self.__source, self.__target = source, target
        module = source.parse()
        self.__functions = {
            name: function_of(Program(source, name), target, module) for name in module.names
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
