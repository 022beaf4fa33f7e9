"""Says where an installed package keeps the headers and libraries for C and C++ hosts."""

import argparse
import sys
from pathlib import Path

_FOLDERS = {
    "prefix": ("", "the whole installation, for CMAKE_PREFIX_PATH"),
    "includedir": ("include", "the headers"),
    "libdir": ("lib", "libarrjit and the runtime library"),
    "cmakedir": ("lib/cmake/arrjit", "the CMake package, for arrjit_DIR"),
    "pkgconfigdir": ("lib/pkgconfig", "the .pc files, for PKG_CONFIG_PATH"),
    "docdir": ("share/doc/arrjit", "the notices of third-party code"),
}


def prefix() -> Path:
    """The folder that is laid out as by `cmake --install`."""
    folder = Path(__file__).parent
    if not (folder / "include").is_dir():
        raise FileNotFoundError("only a package that pip installed has the headers and libraries")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(prog="arrjit-config", description=__doc__)
    choices = parser.add_mutually_exclusive_group(required=True)
    for name, (path, contents) in _FOLDERS.items():
        choices.add_argument(
            f"--{name}", dest="path", action="store_const", const=path, help=contents
        )
    path = parser.parse_args().path
    try:
        print(prefix() / path)
    except FileNotFoundError as error:
        sys.exit(f"arrjit-config: {error}")


if __name__ == "__main__":
    main()
