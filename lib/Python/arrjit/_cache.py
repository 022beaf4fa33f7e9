"""The disk cache of compiled code."""

import os

from arrjit import _core, _errors


def configure_cache(
    folder: str | os.PathLike[str] | None = None, *, limit: int | None = None, enabled: bool = True
) -> None:
    """Sets the cache's folder, its size in bytes and whether it is used, for the whole process.

    What is left out goes back to the environment's setting, or the default.
    """
    name = b"" if folder is None else os.fsencode(folder)
    if folder is not None and (not name or b"\0" in name):
        raise _errors.ValueError(f"{folder!r} cannot name the cache's folder")
    if limit is not None and limit <= 0:
        raise _errors.ValueError("limit must be above 0; to use no cache, pass enabled=False")
    _core.configure_cache(name, limit or 0, not enabled)
