"""Files that an earlier release emitted still run. Never make Inputs/v1 again: add a folder.

Each is Inputs/sample.arr under one of the OPTIONS, for x86-64 Linux.
"""

import json
import platform
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest

import arrjit
from command_line import PROGRAM, ROOT, succeeds
from systems import System

INPUTS = Path(__file__).parent / "Inputs"
STORED = INPUTS / "v1"
OPTIONS = {
    "cpu.o": "--emit=obj --cpu=x86-64",
    "cuda.o": "--emit=obj --target=cuda",
    "opencl.o": "--emit=obj --target=opencl",
    "sample.h": "--emit=header",
    "cpu.plan": "--emit=plan --cpu=x86-64",
    "cuda.ptx": "--emit=ptx",
    "opencl.spv": "--emit=spirv",
}
PRINTED = "4 7 -1.5 4\n"

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="they are for x86-64")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def skip_nvidia_opencl(target):
    if target == "opencl" and arrjit.device(target).code_format != "spirv":
        pytest.skip("the device takes no SPIR-V")


def test_an_object(target):
    skip_nvidia_opencl(target)
    program = System().link(f"-I{STORED}", INPUTS / "object.c", STORED / f"{target}.o")
    assert System().run(program) == PRINTED


def test_an_object_of_a_later_version_is_refused():
    emitted = (STORED / "cpu.o").read_bytes()
    entry = (1).to_bytes(8, "little") + bytes(24)
    start = subprocess.check_output(["objdump", "-h", STORED / "cpu.o"], text=True)
    offset = next(int(row.split()[5], 16) for row in start.splitlines() if " .data " in row)
    assert emitted[offset:].startswith(entry)
    Path("later.o").write_bytes(emitted[:offset] + b"\2" + emitted[offset + 1 :])
    program = System().link(f"-I{STORED}", INPUTS / "object.c", "later.o")
    assert "version 2" in System().run(program, code=1)


def test_a_plan():
    folder = PROGRAM.parent.parent / "lib"
    flags = (f"-I{ROOT / 'include'}", f"-L{folder}", f"-Wl,-rpath,{folder}", "-larrjit")
    program = System(flags=flags).link(INPUTS / "plan.c")

    def run(plan):
        return subprocess.run(
            program, input=json.dumps(plan), capture_output=True, text=True
        ).stdout

    plan = json.loads((STORED / "cpu.plan").read_text())
    assert run(plan) == run(plan | {"a later key": 0}) == PRINTED
    assert "version 2" in run(plan | {"version": 2})


@pytest.mark.targets("cuda", "opencl")
def test_a_module_and_its_manifest(target):
    skip_nvidia_opencl(target)
    pytest.importorskip("cupy" if target == "cuda" else "pyopencl")
    load = runpy.run_path(ROOT / "docs/examples/portable.py")["load"]
    function = load(STORED / ("cuda.ptx" if target == "cuda" else "opencl.spv"))
    taken, scaled, following = function([4, -7, 0, 1], [0, -1], 3, 0.5)
    assert (list(taken), scaled, following) == ([4, 7], np.float32(-1.5), 4)


def keys_of(part, path=""):
    """The path of each key, with a step's under its kind."""
    if isinstance(part, list):
        return {key for item in part for key in keys_of(item, path)}
    if not isinstance(part, dict):
        return {path}
    path += part.get("step", "")
    return {key for name, item in part.items() for key in keys_of(item, f"{path}/{name}")}


def test_today_s_output_suits_hosts_that_were_written_for_the_samples():
    name = "opencl.spv"
    succeeds("compile", INPUTS / "sample.arr", *OPTIONS[name].split(), "-o", name)
    old, new = (json.loads((folder / "opencl.json").read_text()) for folder in (STORED, Path()))
    assert new["version"] == old["version"]
    assert keys_of(new) >= keys_of(old)
    emitted = System().emit(INPUTS / "sample.arr")
    Path("sample.h").unlink()
    assert System().run(System().link(f"-I{STORED}", INPUTS / "object.c", emitted)) == PRINTED
