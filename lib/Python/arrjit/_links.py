"""What `link=` takes: files, and functions and contexts from Python's ways of reaching C."""

import ctypes
import os
import re
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from arrjit import _errors


@dataclass(frozen=True)
class Link:
    """A file, or the one function `name` of a file, or `name` at an address."""

    path: str = ""
    name: str = ""
    address: int = 0
    version: tuple[int, ...] = ()
    """Changes with the file and its headers, so that no cached program has the old ones."""
    owner: object = field(default=None, compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        if not self.path:
            raise _errors.TypeError(
                f"cannot pickle a function that links '{self.name}' by address: link a library"
            )
        return link_file, (self.path, self.name)


@dataclass(frozen=True)
class ExternFunction:
    name: str
    arguments: str
    """Those of `extern` in program text, but for the context."""
    links: tuple[Link, ...]
    context: Link | None = None

    def declare(self, linked: Collection[Link] = ()) -> tuple[str, tuple[Link, ...]]:
        """Its expression in program text, and what that needs besides what is `linked`."""
        if not self.context:
            return f"extern({self.arguments})", self.links
        known = {link.address: link.name for link in linked if link.name.startswith("_context_")}
        name = known.get(self.context.address, f"_context_{len(known)}")
        context = replace(self.context, name=name)
        return f"extern({self.arguments}, context={name!r})", (*self.links, context)


class Relink(Exception):
    """A program has reached a function of that name, which needs links that its module lacks."""

    def __init__(self, name: str, links: tuple[Link, ...]) -> None:
        super().__init__(name, links)
        self.name, self.links = name, links


def _version(path: Path, seen: set[Path]) -> tuple[int, ...]:
    """Empty if the file is not there: the system may find it, or the library will say why not."""
    try:
        status = path.stat()
        text = path.read_text(errors="replace") if path.suffix in (".c", ".h") else ""
    except (OSError, ValueError):
        return ()
    version: tuple[int, ...] = (status.st_ino, status.st_size, status.st_ctime_ns)
    for name in re.findall(r'#\s*include\s*"(.+?)"', text):
        if (header := (path.parent / name).resolve()) not in seen:
            seen.add(header)
            version += _version(header, seen)
    return version


# For each shared library's path, the files that have been there.
_builds: dict[str, list[int]] = {}


def link_file(file: str | os.PathLike[str] | ctypes.CDLL, name: str = "") -> Link:
    if isinstance(file, ctypes.CDLL):
        return Link(os.fspath(file._name), name)
    path = os.fspath(file)
    # A file is read for each program that uses it, when the working folder may be another. Only a
    # library's bare name is left for the system to find.
    if os.sep in path or path.endswith((".c", ".bc", ".ll", ".o", ".ptx", ".spv")):
        path = str(Path(path).absolute())
    version = _version(Path(path), set())
    folder, base = os.path.split(path)
    # Cached programs keep a library loaded, and the system would give it again for the same
    # spelling of its path, even after it was rebuilt.
    if version and folder and ".so" in base:
        builds = _builds.setdefault(path, [])
        if version[0] not in builds:
            builds.append(version[0])
        path = os.path.join(folder, *["."] * builds.index(version[0]), base)
    return Link(path, name, 0, version)


def _ask_capsule(question: str, result: Any, capsule: object, *name: bytes | None) -> Any:
    signature = ctypes.PYFUNCTYPE(result, ctypes.py_object, *[ctypes.c_char_p] * len(name))
    return signature((f"PyCapsule_Get{question}", ctypes.pythonapi))(capsule, *name)


def _capsule_of(item: Any) -> object | None:
    """A capsule itself, as Cython exports, or the one in SciPy's LowLevelCallable."""
    if any(kind.__name__ == "LowLevelCallable" for kind in type(item).__mro__):
        item = tuple.__getitem__(item, 0)
    return item if type(item).__name__ == "PyCapsule" else None


def address_of(name: str, item: Any) -> int:
    cffi = sys.modules.get("_cffi_backend")
    if capsule := _capsule_of(item):
        signature = _ask_capsule("Name", ctypes.c_char_p, capsule)
        return int(_ask_capsule("Pointer", ctypes.c_void_p, capsule, signature))
    if cffi and isinstance(item, cffi.FFI.CData):
        return int(cffi.FFI().cast("uintptr_t", item))
    if isinstance(item, ctypes.Structure | ctypes.Array):
        return ctypes.addressof(item)
    if isinstance(item, ctypes.c_void_p | ctypes._Pointer) or hasattr(item, "restype"):
        return ctypes.cast(item, ctypes.c_void_p).value or 0
    address = getattr(item, "address", item)  # Numba's cfunc has one.
    if type(address) is not int or not 0 <= address < 1 << 64:
        raise _errors.TypeError(f"'{name}' must be linked to an address, not {item!r}")
    return address


def link_address(name: str, item: Any) -> tuple[Link, ...]:
    """A capsule's user data is the context of an unnamed `void *`."""
    links = [Link("", name, address_of(name, item), owner=item)]
    if capsule := _capsule_of(item):
        data = _ask_capsule("Context", ctypes.c_void_p, capsule) or 0
        links.append(Link("", f"{name}_context", data, owner=item))
    return tuple(links)


def is_file(link: Any) -> bool:
    return isinstance(link, str | os.PathLike | ctypes.CDLL)


def to_links(link: Any) -> tuple[Link, ...]:
    if link is None:
        return ()
    if is_file(link):
        return (link_file(link),)
    if isinstance(link, Mapping):
        return tuple(one for name, item in link.items() for one in link_address(name, item))
    if type(link) in (list, tuple):
        return tuple(one for item in link for one in to_links(item))
    raise _errors.TypeError(f"link takes library paths and dictionaries of addresses, not {link!r}")
