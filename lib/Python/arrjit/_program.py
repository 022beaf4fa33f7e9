"""What is handed to the library: text with its options, and the values that go with it."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np
from numpy.typing import DTypeLike

from arrjit import _core, _errors
from arrjit._host import Host
from arrjit._links import Link, to_links

# How many parsed programs `evaluate`, `jit` and unpickling keep, with their compiled code.
CACHED_MODULES = 256

_REAL_EIGENVALUES = np.lib.NumpyVersion(np.__version__) < "2.5.0.dev0"


class Options(TypedDict, total=False):
    """The keywords that `compile`, `expression`, `evaluate`, `jit` and `elementwise` share."""

    target: Any
    """Where calls run. By default, where their arrays live."""
    link: Any
    """What `extern` may name: a file's path, a dictionary of addresses, or a list of both."""
    host_calls: bool
    """If False, it is an error for a GPU to leave an external function to the host."""
    fastmath: bool
    """Allows FMA contraction, reassociation and approximate functions."""
    default_float: DTypeLike
    """float32 puts float32 wherever NumPy makes float64 from integers and literals."""
    convert_outs: bool
    """Converts each result to the dtype of its `out`, saturating, where NumPy would refuse."""
    elementwise_only: bool
    """Refuses a program unless each element of a result comes from the same of the arguments."""
    schedule: str
    """Overrides the choice of schedules, for tests and tuning."""


@dataclass(frozen=True)
class Source:
    """The arguments of arrjit_module_create."""

    text: str
    file_name: str = "<program>"
    links: tuple[Link, ...] = ()
    variables: tuple[str, ...] = ()
    """Built-in names that are an expression's variables instead."""
    schedule: str = ""
    expression_only: bool = False
    fastmath: bool = False
    default_float32: bool = False
    host_calls: bool = True
    is_ir: bool = False
    is_header: bool = False
    is_python: bool = False
    """Whether it is Python's code, as under `jit` and `evaluate`, and not program text."""
    convert_outs: bool = False
    elementwise_only: bool = False

    def parse(self) -> "Parsed":
        module = _core.parse_module(
            self.text.encode(errors="surrogatepass"),
            self.file_name,
            [(link.path, link.name, link.address) for link in self.links],
            self.variables,
            self.schedule,
            self.expression_only,
            self.fastmath,
            self.default_float32,
            self.host_calls,
            self.is_ir,
            self.is_header,
            _REAL_EIGENVALUES,
            self.convert_outs,
            self.elementwise_only,
        )
        return Parsed(module, Host(self.links, self.is_python))


class Parsed(NamedTuple):
    module: _core.Module
    host: Host


parse_cached = functools.lru_cache(CACHED_MODULES)(Source.parse)


def make_source(text: str, file_name: str, **options: Unpack[Options]) -> Source:
    if not isinstance(text, str):
        raise _errors.TypeError(f"a program is a str, not {type(text).__name__}")
    for name in options.keys() - Options.__annotations__.keys():
        raise _errors.TypeError(f"unexpected keyword argument '{name}'")
    if not isinstance(schedule := options.get("schedule") or "", str):
        raise _errors.TypeError(f"schedule is a str, such as 'row,width=8', not {schedule!r}")
    default_float = options.get("default_float")
    if np.dtype(np.float32) != default_float != np.dtype(np.float64):
        raise _errors.ValueError(f"default_float must be float32 or float64, not {default_float!r}")
    return Source(
        text,
        file_name,
        to_links(options.get("link")),
        schedule=schedule,
        fastmath=bool(options.get("fastmath")),
        default_float32=np.dtype(default_float) == np.float32,
        host_calls=bool(options.get("host_calls", True)),
        convert_outs=bool(options.get("convert_outs")),
        elementwise_only=bool(options.get("elementwise_only")),
    )
