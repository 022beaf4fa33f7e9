"""Runs the manual's shell commands.

Those that build, test, fuzz or measure the project would take hours, so they are only checked.
"""

import argparse
import importlib.util
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from command_line import PROGRAM, ROOT

# The shell still expands their words, and then each notes them and does nothing.
_STAND_INS = r"""
note() { (IFS=$'\t'; echo "$*") >>"$NOTES"; }
tools/dev() { note dev "$@"; }
pip() { note pip "$@"; }
.venv/bin/pip() { pip "$@"; }
ctest() { note ctest "$@"; }
cmake() {
  if [[ $1 == --install && $2 == build ]]; then command cmake "$@"; else note cmake "$@"; fi
}
"""


def run_commands(*steps):
    """Runs them in one shell, with the current folder as `~`, and gives what each printed."""
    notes = Path("notes").resolve()
    notes.write_text("")
    script = _STAND_INS + "\nprintf '\\0'\n".join(steps)
    path = f"{PROGRAM.parent}:{os.environ['PATH']}"
    variables = {"NOTES": str(notes), "HOME": os.getcwd(), "PATH": path}
    command = ["bash", "-euo", "pipefail", "-c", script]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for line in notes.read_text().splitlines():
        program, *arguments = line.split("\t")
        _CHECKS[program](*arguments)
    return done.stdout.split("\0")


class _ParsedError(Exception):
    """Ends a script once it has accepted its arguments."""


def _check_script(path, *arguments):
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(parser):
        parse(parser, arguments)
        raise _ParsedError

    script = ROOT / path
    with (
        mock.patch.object(argparse.ArgumentParser, "parse_args", parse_and_stop),
        mock.patch.object(sys, "path", [str(script.parent), *sys.path]),
        pytest.raises(_ParsedError),
    ):
        runpy.run_path(script, run_name="__main__")


def _check_dev(command, *arguments):
    usage = subprocess.check_output([ROOT / "tools/dev", "help"], text=True)
    assert command in re.findall(r"^  ([\w-]+)", usage, re.MULTILINE)
    match command, *arguments:
        case ["fuzz", *rest] | ["gpu-run", "fuzz", *rest]:
            _check_script("test/fuzzer/__main__.py", *rest)
        case ["gpu-run", "bench", *rest] | ["exec", "python", "tools/bench", *rest]:
            _check_script("tools/bench/__main__.py", *rest)
        case ["compare", build, *rest]:
            _check_script("tools/compare.py", "record", build, *rest)
        case ["exec" | "gpu-run", "python" | "python3", script, *rest]:
            _check_script(script, *rest)
        case ["test", *rest] | ["gpu-run", "tests", *rest] if rest:
            collect = [sys.executable, "-m", "pytest", "-q", "--collect-only", *rest]
            subprocess.run(collect, cwd=ROOT, check=True)
        case ["fuzz-parsers", seconds, *parsers]:
            known = re.findall(r"seed_(\w+)\(", (ROOT / "test/Sanitizers/fuzz-parsers").read_text())
            assert seconds.isdigit() and set(parsers) <= set(known)
        case _:
            assert not arguments, f"nothing checks tools/dev {command} {' '.join(arguments)}"


def _check_variables(*arguments):
    """Each of ours is one that a CMakeLists.txt reads."""
    lists = "".join(
        (ROOT / folder / "CMakeLists.txt").read_text() for folder in (".", "lib/Python")
    )
    assert set(re.findall(r"ARRJIT_\w+", " ".join(arguments))) <= set(re.findall(r"\w+", lists))


def _check_flags(program, *arguments):
    usage = subprocess.check_output([*program, "--help"], text=True)
    for word in arguments:
        if flag := re.match(r"--[\w-]+|-\w", word):
            assert re.search(rf"(?<![\w-]){flag[0]}\b", usage), f"{program} has no {flag[0]}"
    _check_variables(*arguments)


def _check_cmake(*arguments):
    # These two modes take a folder, and their options are not in the help.
    match arguments:
        case ["--build", _] | ["--install", _, "--prefix", _]:
            return
    _check_flags(["cmake"], *arguments)


def _check_pip(verb, *arguments):
    if not importlib.util.find_spec("pip"):
        pytest.skip("this Python has no pip")
    _check_flags([sys.executable, "-m", "pip", verb], *arguments)


_CHECKS = {
    "dev": _check_dev,
    "cmake": _check_cmake,
    "ctest": lambda *arguments: _check_flags(["ctest"], *arguments),
    "pip": _check_pip,
}
