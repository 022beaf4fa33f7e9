"""No output replaces a file by surprise, and none is left half written."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from command_line import PROGRAM, fails, succeeds

COMPILE = ["compile", "-e", "2 * x", "--arg=x: float32[:]"]
each_kind = pytest.mark.parametrize(
    ("kind", "output", "companion"),
    [("spirv", "k.spv", "k.json"), ("ptx", "k.ptx", "k.json"), ("obj", "k.o", "k.h")],
)


@each_kind
@pytest.mark.parametrize("mine", ['{"version": 1, "entry": "k"}', "[1]", "int k;", "\xff", ""])
def test_a_side_file_replaces_nothing_of_the_users(kind, output, companion, mine):
    Path(companion).write_text(mine, "latin-1")
    message = fails(3, *COMPILE, f"--emit={kind}", "-o", output)
    assert f"would replace '{companion}'" in message
    assert Path(companion).read_text("latin-1") == mine


@each_kind
def test_a_side_file_replaces_its_older_self(kind, output, companion):
    succeeds("compile", "-e", "old", "--arg=old: int32[:]", f"--emit={kind}", "-o", output)
    succeeds(*COMPILE, f"--emit={kind}", "-o", output)
    assert "old" not in Path(companion).read_text()


def test_a_manifest_does_not_replace_a_plan():
    succeeds(*COMPILE, "--emit=plan", "-o", "k.json")
    assert "'k.json'" in fails(3, *COMPILE, "--emit=spirv", "-o", "k.spv")
    assert json.loads(Path("k.json").read_text())["code"]


@pytest.mark.parametrize("output", ["f.txt", "./f.txt", "link.txt"])
@pytest.mark.parametrize("command", [["run"], ["compile", "--emit=asm"]])
def test_no_output_replaces_the_program(command, output):
    Path("f.txt").write_text("def f(x): return x")
    os.symlink("f.txt", "link.txt")
    assert "would replace the input 'f.txt'" in fails(2, *command, "f.txt", "x=[1]", "-o", output)
    assert Path("f.txt").read_text() == "def f(x): return x"


def test_code_replaces_neither_a_linked_file_nor_a_sample():
    Path("f.ll").write_text("define i32 @f() { ret i32 1 }")
    np.save("x.npy", [1])
    for output in ("f.ll", "x.npy"):
        before = Path(output).read_bytes()
        fails(2, "compile", "-e", "x", "x=x.npy", "--link=f.ll", "--emit=llvm", "-o", output)
        assert Path(output).read_bytes() == before


@pytest.mark.parametrize("second", ["./a.npy", "link.npy", "here/a.npy"])
def test_two_names_of_one_output(second):
    os.symlink("a.npy", "link.npy")
    os.symlink(".", "here")
    assert "twice" in fails(2, "run", "-e", "x, -x", "x=[1]", "-o", "a.npy", "-o", second)


def test_a_link_to_a_file_that_is_yet_to_be():
    os.symlink("a.npy", "link.npy")
    succeeds("run", "-e", "x", "x=[1]", "-o", "link.npy")
    assert Path("link.npy").is_symlink()
    assert np.load("a.npy") == [1]


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write to any file")
def test_a_read_only_file_stays():
    Path("a.txt").write_text("old")
    os.chmod("a.txt", 0o444)
    assert "Permission denied" in fails(3, "run", "-e", "1", "-o", "a.txt")
    assert Path("a.txt").read_text() == "old"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGPIPE])
def test_a_signal_leaves_no_temporary_file(number):
    """The second output fills a pipe, which holds the command while the first is unfinished."""
    Path("a.npy").write_text("old")
    command = [PROGRAM, "run", "-e", "x, x", "x=ones(10**6)", "-o", "a.npy", "-o", "-"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        process.stdout.read(1)
        assert len(os.listdir()) == 2
        process.send_signal(number)
        assert process.wait() == -number
    assert os.listdir() == ["a.npy"]
    assert Path("a.npy").read_text() == "old"
