"""Runs the arrjit command."""

import os
import pty
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("ARRJIT_BUILD_DIR", ROOT / "build")) / "bin" / "arrjit"
NO_DRIVERS = {"CUDA_VISIBLE_DEVICES": "", "OCL_ICD_VENDORS": "no-such-folder"}


def invoke(*arguments, stdin=b"", env=None, **options):
    return subprocess.run(
        [PROGRAM, *map(str, arguments)],
        input=stdin,
        env=os.environ | (env or {}),
        timeout=120,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
    )


def succeeds(*arguments, **options):
    """The text that it printed."""
    process = invoke(*arguments, **options)
    assert process.returncode == 0, process.stderr.decode()
    return process.stdout.decode()


def fails(code, *arguments, **options):
    """The message of a run that ends with `code`, prints no result and leaves no new file."""
    before = set(Path().rglob("*"))
    process = invoke(*arguments, **options)
    assert process.returncode == code, process.stderr.decode()
    assert not process.stdout
    assert set(Path().rglob("*")) == before
    return process.stderr.decode()


def on_terminal(stream, *arguments, **options):
    """The process, and what it showed on the terminal that was its `stream`."""
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        process = invoke(*arguments, **{stream: terminal}, **options)
        os.set_blocking(ours, False)
        return process, screen.read(4096) or b""
