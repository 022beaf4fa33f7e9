"""Runs clang-tidy on the project's sources, skipping those that have passed unchanged.

Usage: tidy.py BUILD [PATH...]. Passes are remembered in the user's cache folder, by the
contents of a source and its headers, so that checkouts in different folders share them.
"""

import concurrent.futures
import functools
import hashlib
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

CLANG_TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parents[2]
PLUGIN = ROOT / "tools" / "lint" / "SkipSystemHeaders.cpp"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "arrjit-dev" / "tidy"


@dataclass(frozen=True)
class Source:
    path: Path
    command: str
    output: str


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def find_sources(build: Path, chosen: list[Path]) -> list[Source]:
    sources: dict[Path, Source] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = Path(entry["file"])
        if any(path.is_relative_to(folder) for folder in chosen):
            words = entry["command"].split()
            sources.setdefault(path, Source(path, entry["command"], words[words.index("-o") + 1]))
    return list(sources.values())


@functools.cache
def file_digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def build_plugin(version: str) -> Path:
    name = hashlib.sha256(version.encode() + file_digest(PLUGIN)).hexdigest()
    library = CACHE / f"{name}.so"
    if not library.exists():
        flags = output_of("llvm-config-22", "--cxxflags").split()
        partial = library.with_suffix(f".{os.getpid()}")
        output_of("clang++-22", "-shared", "-fPIC", *flags, PLUGIN, "-o", partial)
        partial.replace(library)
    return library


def stamp(source: Source, build: Path, plugin: Path) -> Path:
    """The file whose existence says that `source` has passed in its present state."""
    digest = hashlib.sha256((plugin.name + source.command.replace(str(ROOT), "")).encode())
    settings = [folder / ".clang-tidy" for folder in source.path.parents]
    headers = output_of("ninja", "-C", build, "-t", "deps", source.output).splitlines()[1:]
    for path in [*settings, source.path, *(build / line.strip() for line in headers)]:
        if path.is_file():
            digest.update(file_digest(path))
    return CACHE / digest.hexdigest()


def check(source: Source, build: Path, plugin: Path, passed: Path) -> bool:
    start = time.monotonic()
    command = [CLANG_TIDY, "--quiet", f"--load={plugin}", "-p", str(build), str(source.path)]
    process = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    report = process.stdout if process.returncode else ""
    seconds = time.monotonic() - start
    print(f"{source.path.relative_to(ROOT)} ({seconds:.0f} s)\n{report}", end="", flush=True)
    if process.returncode == 0:
        passed.touch()
    return process.returncode == 0


def main(arguments: list[str]) -> int:
    build, *chosen = (Path(argument).resolve() for argument in arguments)
    sources = find_sources(build, chosen or [ROOT / "lib", ROOT / "tools", ROOT / "test"])
    if not sources:
        return 0
    # Building brings the generated headers and the lists of dependencies up to date.
    if subprocess.run(["ninja", "-C", build, *(source.output for source in sources)]).returncode:
        return 1

    CACHE.mkdir(parents=True, exist_ok=True)
    plugin = build_plugin(output_of(CLANG_TIDY, "--version"))
    stamps = {source: stamp(source, build, plugin) for source in sources}
    stale = [source for source in sources if not stamps[source].exists()]
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = list(pool.map(lambda s: check(s, build, plugin, stamps[s]), stale)).count(False)
    print(f"clang-tidy: {len(sources)} files, {len(stale)} checked anew, {failed} with findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
