"""Compiled functions and modules."""

import dataclasses
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn, Unpack

from arrjit import _core, _dask, _dtypes, _errors, _foreign, _labels, _lists, _rules
from arrjit._arrays import asarray
from arrjit._program import CACHED_MODULES, Options, Program, Source, make_source, parse_cached

Arguments = dict[str, Any]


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


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _result_type(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_result_type, result))
    if isinstance(result, list):
        shape, dtype = result
        return ArrayType(tuple(None if extent < 0 else extent for extent in shape), dtype)
    return None if result is None else type(result)


class _BoundMethods:
    """The compiled methods of one instance, which its copies and pickles do not take over."""

    KEY = "_arrjit_methods"

    def __init__(self, owner: object = None) -> None:
        self.owner = owner
        self.bound: dict[Function, Function] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _BoundMethods, ()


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
    # For a Python function, what compiles it as the method of an object.
    _bind: "Callable[[object], Function] | None" = None
    __name__: str

    def __init__(
        self, build: Callable[[], Program], target: Any, module: _core.Module | None = None
    ) -> None:
        super().__init__()
        self._build, self._target, self._module = build, target, module
        self._adapted: dict[object, Function] = {}

    def __get__(self, instance: object, owner: type | None = None) -> "Function":
        """As a class's attribute it is a method, like the function that it was made from."""
        if instance is None or self._bind is None:
            return self
        # The method's guards hold the instance, so only the instance can keep it without a leak.
        attributes = getattr(instance, "__dict__", None)
        if not isinstance(attributes, dict):
            return self._bind(instance)
        methods = attributes.get(_BoundMethods.KEY)
        if methods is None or methods.owner is not instance:
            methods = attributes[_BoundMethods.KEY] = _BoundMethods(instance)
        if self not in methods.bound:
            methods.bound[self] = self._bind(instance)
        return methods.bound[self]

    def _resolve(self) -> tuple[Any, ...]:
        """The binding calls this first, and again whenever a guard fails."""
        program = self._program = self._build()
        module = self._module or parse_cached(program.source)
        entry = module.entry(program.entry, program.keyword_only)
        entry.methods = program.methods
        return entry, program.defaults, program.guards, self._target

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of its parameters. An expression's are its free names."""
        return tuple(name for name in self._entry().parameters if name not in self._program.hidden)

    @property
    def compilations(self) -> int:
        """How many variants of it have been compiled."""
        return self._entry().compilations + sum(f.compilations for f in self._adapted.values())

    def explain(self, /, *args: Any, **kwargs: Any) -> Explanation:
        """Says which kernels and temporaries a call would use, without running it."""
        text, kernels, temporaries, bytes_moved = self._ask("_explain", args, kwargs)
        explanation = Explanation(re.sub(r"(?m)^  (.*?):(\d+): (.*)", _as_written, text))
        explanation.kernels, explanation.temporaries = kernels, temporaries
        explanation.bytes_moved = None if bytes_moved < 0 else bytes_moved
        return explanation

    def infer(self, /, *args: Any, **kwargs: Any) -> Any:
        """What a call would return, without running it: an ArrayType for each array, and the
        class of each Python scalar."""
        return _result_type(self._ask("_infer", args, kwargs))

    def emit(self, kind: str, /, *args: Any, **kwargs: Any) -> str | bytes:
        """The code for a call, as `arrjit compile --emit=KIND` gives it."""
        code: bytes = self._ask("_emit", args, kwargs, kind)
        return code if kind in ("obj", "spirv") else code.decode()

    def _ask(self, method: str, args: tuple[Any, ...], kwargs: dict[str, Any], *first: str) -> Any:
        if (answer := getattr(self, method)(*first, args, kwargs)) is not NotImplemented:
            return answer
        function, given, options = self._adapt(*self._name_arguments(args, kwargs))
        if any(map(_foreign.is_lazy, given.values())):
            raise _errors.TypeError("only a call takes a Dask array")
        return function._ask(method, (), given | options, *first)

    def _name_arguments(
        self, args: tuple[Any, ...], kwargs: Arguments
    ) -> tuple[Arguments, Arguments]:
        """Splits a call into its arguments and its options."""
        names = self._entry().parameters
        given = dict(zip(names, args, strict=False))
        options: Arguments = {}
        for name, value in kwargs.items():
            if name in given:
                raise _errors.TypeError(
                    f"{self._program.entry}() got multiple values for argument {name!r}"
                )
            (given if name in names else options)[name] = value
        return given, options

    def _derive(self, key: object, make: Callable[[], Program]) -> "Function":
        """The function of a program that this one's was rewritten to."""
        if (function := self._adapted.get(key)) is None:
            if len(self._adapted) >= CACHED_MODULES:
                self._adapted = {}
            function = self._adapted[key] = function_of(make(), self._target)
        return function

    def _refuse_if_ir(self) -> None:
        """Adapting a call rewrites or analyses the program's text."""
        if self._program.source.is_ir:
            raise _errors.TypeError("IR takes no lists, labelled arrays or Dask arrays")

    def _adapt(
        self, given: Arguments, options: Arguments
    ) -> tuple["Function", Arguments, Arguments]:
        """The same call with no labelled arrays and no lists, which the binding does not take."""
        self._refuse_if_ir()
        function, program = self, self._program
        given = program.defaults | given
        out = options.get("out")
        outs = _as_tuple(out)
        for each in outs:
            if isinstance(each, list) or _foreign.is_lazy(each):
                raise _errors.TypeError(
                    f"{program.entry}() needs an array or a tuple of arrays for 'out', "
                    f"not {type(each).__name__}"
                )

        if labelled := [each for each in (*given.values(), *outs) if _foreign.is_labelled(each)]:
            _labels.require_aligned(labelled)
            source, given = _labels.unlabel(program.source, program.entry, given)
            if source != program.source:
                program = Program(source, program.entry)
                function = self._derive(source, lambda: program)
        if program.methods is not None and any(
            map(_foreign.has_narrow_integers, (*given.values(), *outs))
        ):
            if any(_foreign.family_of(each) == "torch" for each in given.values()):
                _foreign.require_numpy_s_methods(program.methods)
            ruled = _rules.for_integers(program.source, program.entry, given)
            function = self._derive(ruled, lambda: Program(ruled, program.entry))
        if out is not None:
            bare = [asarray(x) if _foreign.is_buffer(x) else _labels.bare_values(x) for x in outs]
            options = options | {"out": tuple(bare) if outs is out else bare[0]}
        if any(map(_foreign.is_lazy, given.values())):
            return function, given, options

        return *self._without_lists(function, given), options

    def _without_lists(
        self, function: "Function", given: Arguments
    ) -> tuple["Function", Arguments]:
        """`function` is this one, or one that was derived from it."""
        entry = self._entry()
        lists, items = _lists.take_apart(given, entry.static, entry.methods is not None)
        if not lists:
            return function, given
        function._entry()
        program = function._program
        return self._derive(
            (program.source, program.methods, lists, *items),
            lambda: _lists.with_lists(program, entry.is_script, lists, list(items), entry.static),
        ), items

    def _spread_lists(self, form: str) -> tuple[Any, ...]:
        """The binding calls this once for each form of a call with lists. See Lists.cpp."""
        self._refuse_if_ir()
        given = _lists.stand_ins(self._entry().parameters, form)
        function, items = self._without_lists(self, given)
        entry = function._entry()
        return entry, *map(list(items).index, entry.parameters)

    def _call_adapted(self, /, *args: Any, **kwargs: Any) -> Any:
        """The binding calls this for a call that it does not take as it is."""
        return self._call_by_names(*self._name_arguments(args, kwargs))

    def _call_by_names(self, given: Arguments, options: Arguments) -> Any:
        function, given, bare_options = self._adapt(given, options)
        if any(map(_foreign.is_lazy, given.values())):
            return _dask.map_elements(function, given, bare_options)
        if not function._entry().is_script:
            result = function(**given, **bare_options)
        elif (result := function._call_in_scopes((given,), bare_options)) is NotImplemented:
            result = function._call_by_names(given, bare_options)
        out = options.get("out")
        if out is None:
            return result
        # A result is the caller's own `out`, and not its bare values.
        pairs = zip(_as_tuple(result), _as_tuple(out), strict=True)
        results = tuple(made if own is None else own for made, own in pairs)
        return results if isinstance(result, tuple) else results[0]

    def _frozen(self) -> "Function":
        """The function as it is now, which no later change to a global reaches."""
        return function_of(Program(self._program.source, self._program.entry), self._target)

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


def compile_ir(text: str, *, file_name: str = "<IR>", **options: Unpack[Options]) -> Function:
    """Reads a program in the array dialect, which must be trusted as C code is.

    >>> ir = arrjit.expression("2*x + 1").emit("array", np.zeros(8))
    >>> arrjit.compile_ir(ir)(np.arange(3.0))
    array([1., 3., 5.])
    """
    source = dataclasses.replace(make_source(text, file_name, **options), is_ir=True)
    module = source.parse()
    return function_of(Program(source, module.names[0]), options.get("target"), module)
