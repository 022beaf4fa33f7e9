"""Turns Python functions, with the globals and closures that they use, into program text.

Bodies are copied, not traced. Each function goes inside a maker, whose parameters are the names
that it takes from outside, so functions from different modules cannot disturb one another:

    def _make0(np, SCALE, table):
     def f(x):
    #line 13 "user.py"
        return np.sin(x) * SCALE + table
     return f
    def _link(_captured0):
     _function0 = _make0(np, 2.5, _captured0)
     return _function0
    def f(x, _captured0):
     return _link(_captured0)(x)
"""

import ast
import dataclasses
import re
import types
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from arrjit import _arrays, _core, _errors, _foreign, _library, _values
from arrjit._elements import may_store
from arrjit._links import Link
from arrjit._outer import ABSENT, CachedCall, OuterValues, Property
from arrjit._program import Program, Source
from arrjit._sources import BodyEditor, FunctionSource, callee_of, free_uses, parameters


@dataclass(frozen=True, eq=False)
class PythonFunction:
    given: object
    """Something for which `callee_of` finds a function."""
    elementwise: bool = False
    links: tuple[Link, ...] = ()


@dataclass(frozen=True, eq=False)
class ExternFunction:
    name: str
    arguments: str
    """Those of `extern` in program text, but for the context."""
    links: tuple[Link, ...]
    context: Link | None = None

    def declare(self, context_name: str) -> tuple[str, tuple[Link, ...]]:
        """Its expression in program text, and what that needs linked."""
        if not self.context:
            return f"extern({self.arguments})", self.links
        context = dataclasses.replace(self.context, name=context_name)
        return f"extern({self.arguments}, context={context_name!r})", (*self.links, context)


def _array_annotation(arg: ast.arg, in_element_code: bool = True) -> str:
    """An annotation such as `float32[:, :]` or `array`, quoted or not. Python's usual ones are
    dropped, as is `np.array` where it can only be meant as `np.ndarray`."""
    node = arg.annotation
    text = ast.unparse(node) if node else ""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        text = node.value.strip()
    found = re.fullmatch(r"(\w+\.)?(array|(?!Literal)\w+\[[\d\s:,]+\])", text)
    if not found or (found[1] and found[2] == "array" and not in_element_code):
        return ""
    return f": {found[2]}"


def source_of(
    given: object, watch: Callable[[Any, Any], object] = lambda *_: None
) -> FunctionSource:
    if not (callee := callee_of(given, watch)):
        raise _errors.TypeError(f"only a Python function can be compiled, not {given!r}")
    return FunctionSource(callee)


def whole_parameters(definition: PythonFunction) -> set[str]:
    """Those that an element-wise function takes as arrays."""
    node = source_of(definition.given).node
    return {arg.arg for arg in parameters(node) if _array_annotation(arg)}


class _Translator:
    def __init__(self, stores: bool | None = None) -> None:
        self.outer = OuterValues(stores, _reads_arrays)
        self.methods: set[str] = set()
        self.makers: list[str] = []
        self.steps: list[str] = []
        self.links: list[Link] = []
        self.externs: list[ExternFunction] = []
        self.captured: dict[str, object] = {}
        self.made: dict[object, str | None] = {}

    def spell(self, value: Any) -> str:
        """An expression for a value, which may use the steps so far."""
        if name := _library.name_of(value):
            return name
        if isinstance(value, Property):
            return self.make(PythonFunction(value.getter))
        if isinstance(value, np.vectorize):
            return self.vectorize(value)
        if isinstance(value, list):
            self.outer.guards[id(value), None] = (value, None, tuple(value))
        if text := _values.literal(value, self.spell):
            return text
        # A decorator's wrapper may have copied the attribute.
        is_ours = isinstance(value, _core.Callable)
        definition = getattr(value, "_definition", None) if is_ours else None
        if isinstance(definition, ExternFunction):
            return self.declare(definition)
        if isinstance(definition, PythonFunction):
            return self.make(definition)
        if callee := callee_of(value):
            if callee.is_cached and not parameters(FunctionSource(callee).node):
                return f"(lambda: {self.spell(self.outer.look_up(CachedCall(value), 'result'))})"
            return self.make(PythonFunction(value))
        if callable(value):
            raise _errors.TypeError("it is neither a built-in nor a plain function with source")
        if not (_foreign.is_labelled(value) or _foreign.is_lazy(value)):
            _arrays.asarray(value)  # Raises if it is not an array.
        known = (name for name, other in self.captured.items() if other is value)
        name = next(known, f"_captured{len(self.captured)}")
        self.captured[name] = value
        return name

    def vectorize(self, value: np.vectorize) -> str:
        if value.excluded or value.signature:
            raise _errors.NotImplementedError("vectorize takes no `excluded` or `signature` here")
        function, otypes = self.outer.look_up(value, "pyfunc"), self.outer.look_up(value, "otypes")
        dtypes = None if otypes is None else tuple(map(np.dtype, otypes))
        return f"np.vectorize({self.spell(function)}, otypes={self.spell(dtypes)})"

    def declare(self, function: ExternFunction) -> str:
        for other in self.externs:
            if other.name == function.name and other.links != function.links:
                raise _errors.TypeError(f"it links '{function.name}' to a second C function")
        self.externs.append(function)
        text, links = function.declare(f"_context{len(self.externs)}")
        self.links += links
        return text

    def bind_outer_names(self, source: FunctionSource, editor: BodyEditor) -> dict[str, str]:
        """The maker's parameters, with its arguments."""
        taken = set(re.findall(r"\w+", "\n".join([*editor.lines, ast.unparse(source.node.args)])))
        renamed: dict[str, str] = {}
        bound: dict[str, str] = {}
        for chain in free_uses(source.node):
            try:
                node, value = self.outer.read(source, chain)
                name = ast.unparse(node)
                if value is ABSENT or _is_itself(source, name, value):
                    continue
                if node is not chain[0]:
                    call = "()" if isinstance(value, Property) else ""
                    if name not in renamed:
                        renamed[name] = _fresh_name(
                            name[: max(1, editor.width(node) - len(call))], taken
                        )
                    name = renamed[name]
                    editor.replace(node, name + call)
                if name not in bound:
                    bound[name] = self.spell(value)
            except _errors.Error as error:
                if error.line:
                    raise
                message = f"cannot compile {ast.unparse(chain[-1])}: {error.message}"
                raise type(error)(message, *source.place(chain[0])) from None
        return bound

    def make(self, definition: PythonFunction) -> str:
        """Adds a function, after all that it uses, and gives its variable."""
        source = source_of(definition.given, self.outer.watch)
        key = (
            source.function,
            definition.elementwise,
            source.is_cached,
            *source.fixed,
            *map(id, source.fixed.values()),
        )
        if key in self.made:
            if variable := self.made[key]:
                return variable
            raise _errors.RecursionError("functions that call each other are not supported")
        self.made[key] = None
        self.links += definition.links

        editor = BodyEditor(source)
        for node in ast.walk(source.node):
            if isinstance(node, ast.FunctionDef) and node is not source.node:
                for arg in parameters(node):
                    editor.replace_annotation(
                        arg, _array_annotation(arg, bool(node.decorator_list))
                    )
        editor.erase_globals()
        bound = self.bind_outer_names(source, editor)
        modules = [name for name, text in bound.items() if text == "np"]
        self.methods.update(_foreign.torch_methods_in(source.node, modules))
        defaults = _defaults(source)
        bound |= {f"_default_{name}": self.spell(value) for name, value in defaults.items()}

        header = _header(source, defaults, definition.elementwise)
        name, number = _name_of(source), len(self.makers)
        self.makers += [
            f"def _make{number}({', '.join(bound)}):\n"
            + (" @elementwise\n" if definition.elementwise else "")
            + f'#line {source.node.lineno} "{source.file}"\n'
            + f" def {name}({header}):\n{editor.text()}\n"
            + (
                f" def _kept({header}): return _cached({name}({_passed(source)}))\n return _kept"
                if source.is_cached and not definition.elementwise
                else f" return {name}"
            )
        ]
        variable = self.made[key] = f"_function{number}"
        self.steps.append(f"{variable} = _make{number}({', '.join(bound.values())})")
        return variable

    def finish(self, source: Source, entry: str) -> Program:
        # What is linked for one function must not be hidden by a whole library.
        own = [function.links[0] for function in self.externs if len(function.links) == 1]
        links = tuple(dict.fromkeys([*own, *source.links, *self.links]))
        source = dataclasses.replace(source, links=links)
        guards = tuple(self.outer.guards.values())
        return Program(
            source,
            entry,
            len(self.captured),
            self.captured,
            (*self.captured,),
            guards,
            frozenset(self.methods),
        )


def _reads_arrays(getter: types.MethodType) -> bool | None:
    """Whether a property's getter does, or None if it cannot be compiled."""
    trial = _Translator(stores=True)
    try:
        trial.make(PythonFunction(getter))
        Source("\n".join(trial.makers)).parse()
    except _errors.Error:
        return None
    return bool(trial.captured)


def _translate(write: Callable[[_Translator], Program]) -> Program:
    """How to read a property depends on the whole program, so one that has any takes two passes."""
    program = write(first := _Translator())
    return (
        write(_Translator(may_store(program.source.text)))
        if first.outer.computed_reads
        else program
    )


def _is_itself(source: FunctionSource, name: str, value: object) -> bool:
    callee = callee_of(value) if name == _name_of(source) else None
    return callee is not None and callee[:3] == (source.function, (), {})


def _fresh_name(text: str, taken: set[str]) -> str:
    name = re.sub(r"\W", "_", text)
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def _name_of(source: FunctionSource) -> str:
    return getattr(source.node, "name", "_lambda")


def _defaults(source: FunctionSource) -> dict[str, object]:
    function, code = source.function, source.function.__code__
    names = reversed(code.co_varnames[: code.co_argcount])
    positional = zip(names, reversed(function.__defaults__ or ()), strict=False)
    defaults = dict(positional) | (function.__kwdefaults__ or {})
    return {name: value for name, value in defaults.items() if name not in source.fixed}


def _header(source: FunctionSource, defaults: Collection[str], is_elementwise: bool) -> str:
    arguments = source.node.args
    for arg in filter(None, (arguments.vararg, arguments.kwarg)):
        message = "a compiled function cannot take *args or **kwargs"
        if hasattr(source.function, "__wrapped__"):
            message += ": to leave out this decorator, compile the function's __wrapped__"
        raise _errors.TypeError(message, *source.place(arg))
    items = [
        arg.arg
        + _array_annotation(arg, is_elementwise)
        + (f" = _default_{arg.arg}" if arg.arg in defaults else "")
        for arg in parameters(source.node)
    ]
    if arguments.kwonlyargs:
        items.insert(-len(arguments.kwonlyargs), "*")
    return ", ".join(items)


def _passed(source: FunctionSource) -> str:
    """The arguments that pass each parameter on."""
    named = source.node.args.kwonlyargs
    return ", ".join(
        f"{arg.arg}={arg.arg}" if arg in named else arg.arg for arg in parameters(source.node)
    )


def translate_function(
    options: Source, definition: PythonFunction, static: Collection[str]
) -> Program:
    """A program whose entry calls the function. `options` is a source with no text."""
    return _translate(lambda translator: _write_function(translator, options, definition, static))


def _write_function(
    translator: _Translator, options: Source, definition: PythonFunction, static: Collection[str]
) -> Program:
    source = source_of(definition.given)
    variable = translator.make(definition)
    names = [arg.arg for arg in parameters(source.node)]
    keyword_only = {arg.arg for arg in source.node.args.kwonlyargs}
    captured = ", ".join(translator.captured)
    declared = [f"{name}: static" if name in static else name for name in names]
    place = f'#line {source.node.lineno} "{source.file}"'
    lines = [
        place,
        f"def _link({captured}): {'; '.join(translator.steps)}; return {variable}",
        place,
        f"def {_name_of(source)}({', '.join([*declared, *translator.captured])}):"
        f" return _link({captured})({_passed(source)})",
    ]
    text = "\n".join([*translator.makers, *lines])
    program = translator.finish(dataclasses.replace(options, text=text), _name_of(source))
    return dataclasses.replace(
        program,
        keyword_only=program.keyword_only + len(keyword_only),
        defaults=program.defaults | _defaults(source),
    )


def translate_script(script: Program, functions: Mapping[str, object]) -> Program:
    """A script, after definitions of the functions and modules that it names."""

    def write(translator: _Translator) -> Program:
        translator.methods.update(script.methods or ())
        values = []
        for name, value in functions.items():
            try:
                if isinstance(value, types.ModuleType) and not _library.name_of(value):
                    raise _errors.TypeError(f"the module {value.__name__} is not supported")
                values.append(translator.spell(value))
            except _errors.Error as error:
                if error.line:
                    raise
                raise type(error)(
                    f"cannot compile the caller's '{name}': {error.message}"
                ) from None
        # All at once, since one of the names may be `np` or `math`.
        binding = f"{', '.join(functions)}, = {', '.join(values)},"
        return translator.finish(
            script.source.after([*translator.makers, *translator.steps, binding]), "expression"
        )

    return _translate(write)
