"""`extern`: a C function as a compiled one."""

import dataclasses
import keyword
import re
from collections.abc import Callable
from typing import Any

from arrjit import _errors
from arrjit._function import Function
from arrjit._links import (
    ExternFunction,
    Link,
    address_of,
    is_file,
    link_address,
    link_file,
    to_links,
)
from arrjit._program import Source, make_source, parse_cached

_COMMENTS_AND_STRINGS = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\n])*"', re.DOTALL)
_NOT_DECLARATIONS = re.compile(
    r"#(?:\\\n|[^\n])*|\[\[.*?\]\]"
    r"|(?:__attribute__|__declspec|noexcept|throw)\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)",
    re.DOTALL,
)
# A call's own options, which come before a C parameter of the same name.
_CALL_KEYWORDS = {
    *("out", "target", "stream", "block", "grid", "memory_limit", "timeout", "should_stop")
}


class Extern(Function):
    def __init__(self, source: Source, definition: ExternFunction) -> None:
        super().__init__(source, "_call", None)
        self.__name__, self._extern = definition.name, definition

    def _recipe(self) -> tuple[Callable[..., Function], tuple[Any, ...]]:
        return Extern, (self._source, self._extern)


def _name_and_parameters(prototype: str, name: str | None) -> tuple[str, str]:
    """Just enough of a prototype to link it and pass arguments on. The library reads the rest."""
    text = _NOT_DECLARATIONS.sub(" ", _COMMENTS_AND_STRINGS.sub(" ", prototype))
    if name:
        found = re.search(rf"\b{re.escape(name)}\s*\(([^;{{}}]*)", text)
        return name, found[1] if found else ""
    if found := re.search(r"(\w+)\s*\(([^;{}]*)[;}\s]*$", text):
        return found[1], found[2]
    raise _errors.SyntaxError(f"{prototype!r} is not a prototype such as 'double j0(double)'")


def _forwarder(listed: str) -> str:
    """A function that passes its arguments to `_c`.

    Outputs and extents need no arguments, and the library drops the Nones in their places."""
    words = dict.fromkeys(re.findall(r"\b([A-Za-z_]\w*)\s*[,)[]", listed))
    named = [w for w in words if not keyword.iskeyword(w) and w not in {*_CALL_KEYWORDS, "_c"}]
    prefix = "x"
    while any(re.fullmatch(rf"{prefix}\d+", name) for name in named):
        prefix += "_"
    placed = [f"{prefix}{k}" for k in range(listed.count(",") + 1)]
    parameters = ", ".join(f"{name}=None" for name in placed)
    if named:
        parameters += ", *, " + ", ".join(f"{name}=None" for name in named)
    arguments = ", ".join([*placed, *(f"{name}={name}" for name in named)])
    return f"def _call({parameters}): return _c({arguments})"


def extern(
    prototype: str,
    link: Any,
    *,
    name: str | None = None,
    lengths: str | None = None,
    summed: str | None = None,
    context: Any = None,
    pure: bool = True,
    thread_safe: bool = True,
    host_calls: bool = True,
) -> Function:
    """A C function, applied to each element or row. Other compiled functions may call it.

    `link` is a file or a list of files, or the function itself: an address, or from ctypes, cffi,
    Numba's `cfunc` or SciPy's `LowLevelCallable`. `context` is the pointer for its `void *`.
    `name` takes one function of a whole preprocessed header. `lengths` says which pointers are
    arrays, as in "x[n], a[m][n]", and `summed` names outputs to add up over the calls.
    With `pure=False` it runs exactly once for each element, and with `thread_safe=False` also on
    one thread, in order.

    >>> arrjit.extern("double j0(double)", link="libm.so.6")(np.zeros(2))
    array([1., 1.])
    """
    texts = {"name": name, "lengths": lengths, "summed": summed}
    texts = {key: text for key, text in texts.items() if text is not None}
    for key, text in {"prototype": prototype, **texts}.items():
        if not isinstance(text, str):
            raise _errors.TypeError(f"extern() needs a string for '{key}', not {text!r}")
    name, listed = _name_and_parameters(prototype, name)
    own_context: list[Link] = []
    if is_file(link):
        links: tuple[Link, ...] = (link_file(link, name),)
    elif type(link) in (list, tuple, dict):
        links = to_links(link)
    else:
        address, *user_data = link_address(name, link)
        links, own_context = (address,), user_data if re.search(r"void\s*\*", listed) else []
    if context is not None:
        own_context = [Link(address=address_of("context", context), owner=context)]
    options = {**texts, "pure": bool(pure), "thread_safe": bool(thread_safe)}
    arguments = ", ".join([repr(prototype), *(f"{key}={v!r}" for key, v in options.items())])
    definition = ExternFunction(name, arguments, links, *own_context)

    declaration, links = definition.declare()
    text = f"_c = {declaration}\ndef _declare(): return callable(_c)\n{_forwarder(listed)}"
    source = dataclasses.replace(make_source(text, "<extern>", host_calls=host_calls), links=links)
    Function(source, "_declare", "cpu").infer()
    if links:
        parse_cached(source).module.check_link(name)
    return Extern(source, definition)
