import json
import os
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import arrjit
from command_line import ROOT, invoke, on_terminal, succeeds

COMMANDS = re.compile(r"^  (\w+)  +[A-Z]", re.MULTILINE)
SCALE = ["compile", "-e", "2*a + 1", "--arg", "a: float32[:, ::1]"]


def test_version():
    assert succeeds("--version") == f"arrjit {arrjit.__version__}\n"


@pytest.mark.targets("opencl")  # One example compares targets.
def test_the_examples_in_the_help_run(target):
    os.symlink(ROOT / "docs", "docs")
    commands = COMMANDS.findall(succeeds("--help"))
    assert "run" in commands
    pages = [succeeds(command, "--help") for command in commands]
    examples = [re.findall(r"^  arrjit (.*)", page, re.MULTILINE) for page in pages]
    assert all(examples)
    for line in (line for page in examples for line in page):
        succeeds(*shlex.split(line))


def test_devices(target):
    name = arrjit.device(target).name
    assert name in succeeds("devices")
    assert name in succeeds("devices", target)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--emit=array", b"array."),
        ("--emit=kernel", b"kernel."),
        ("--emit=device", b"device.load"),
        ("--emit=passes", b"Execution time report"),
        ("--emit=llvm", b"fmul <"),
        ("--emit=llvm --target cuda", b"nvptx64"),
        ("--emit=asm --triple x86_64-linux-gnu --cpu haswell", b"%ymm"),
        ("--emit=obj --triple aarch64-linux-gnu", b"\x7fELF"),
        ("--emit=ptx --arch sm_80", b".target sm_80"),
        ("--emit=spirv", b"\x03\x02\x23\x07"),
        ("--emit=opencl-c", b"reqd_work_group_size"),
        ("--emit=spirv-text", b"OpEntryPoint Kernel"),
        ("--emit=plan", b'"steps"'),
    ],
)
def test_emit(options, expected):
    process = invoke(*SCALE, *options.split())
    assert process.returncode == 0, process.stderr
    assert expected in process.stdout


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_narrow_lanes_are_not_masked_where_that_takes_minutes_to_compile(dtype):
    arrays = [f"{name}=ones((3, 100, 3, 3), {dtype})" for name in "ab"]
    command = ["compile", "-e", "concatenate([b, b @ a], None)", *arrays, "--emit=llvm"]
    for cpu, is_masked in [("x86-64-v4", True), ("x86-64-v3", False)]:
        code = succeeds(*command, "--triple=x86_64-linux-gnu", f"--cpu={cpu}")
        assert bool(re.search(r"masked\.(load|store)\.v\d+i(8|16)", code)) == is_masked


def test_bytes_of_packed_records_compile_for_intel_cpus(tmp_path):
    np.save(tmp_path / "b.npy", np.zeros((1025, 8), "u1,f8,i2"))
    part = "b['f0'][: b.shape[0] // 2, 1:]"
    (tmp_path / "f.arr").write_text(f"def f(b): {part} = {part} + {part}")
    command = ["compile", tmp_path / "f.arr", f"b={tmp_path / 'b.npy'}", "--emit=asm"]
    assert "%zmm" in succeeds(*command, "--triple=x86_64-linux-gnu", "--cpu=sapphirerapids")


def test_a_roll_gathers_nothing():
    command = ["compile", "-e", "roll(a, 1, 1)", "a=ones((99, 37))", "--emit=llvm"]
    code = succeeds(*command, "--triple=x86_64-linux-gnu", "--cpu=x86-64-v3")
    assert "masked.load" in code
    assert "masked.gather" not in code


def test_emit_to_a_file():
    assert succeeds(*SCALE, "--emit=llvm", "-o", "k.ll") == ""
    assert Path("k.ll").read_text() == succeeds(*SCALE, "--emit=llvm")
    assert os.listdir() == ["k.ll"]


def test_fastmath_allows_contraction():
    assert "fma." not in succeeds(*SCALE, "--emit=ptx")
    assert "fma." in succeeds("compile", "-e", "a*a + 1", *SCALE[3:], "--emit=ptx", "--fastmath")


def test_compiling_for_a_device(target):
    text = succeeds("compile", "-e", "a + 1", "a=[1, 2]", "--emit=plan", "-t", f"{target}:0")
    assert json.loads(text)["target"]["driver"] == target


def test_bench(target):
    call = ["bench", "-e", "a + b", "a=ones(4096)", "b=ones(4096)", "-n", "3", "-t", target]
    figures = json.loads(succeeds(*call, "--json"))
    assert figures["target"].startswith(target)
    assert (figures["runs"], figures["bytes"]) == (3, 3 * 8 * 4096)
    assert figures["compile_seconds"] > 0
    assert 0 < figures["best_seconds"] <= figures["median_seconds"]
    assert figures["gb_per_second"] == pytest.approx(3 * 8 * 4096e-9 / figures["median_seconds"])
    assert figures["copy_gb_per_second"] > 0
    assert re.search(r"compile .*\nrun .* GB/s.*\ncopy .* GB/s", succeeds(*call))


def test_bench_profiles_each_kernel(target):
    call = ["bench", "-e", "a + b", "a=ones(4096)", "b=ones(4096)", "-n", "3", "-t", target]
    assert "profile" not in json.loads(succeeds(*call, "--json"))
    kernel, rest = json.loads(succeeds(*call, "--json", "--profile"))["profile"]
    assert (kernel["runs"], kernel["bytes"], rest["gb_per_second"]) == (1, 3 * 8 * 4096, None)
    assert kernel["gb_per_second"] == pytest.approx(3 * 8 * 4096e-9 / kernel["seconds"])
    assert [(line["line"], line["text"]) for line in kernel["lines"]] == [(1, "a + b")]
    table = succeeds(*call, "--profile")
    assert re.search(r"% +[\d.]+ +1  kernel 1: .*\n.*:1: a \+ b\n", table)
    assert "first run" not in table


def test_bench_shows_progress_on_a_terminal():
    process, shown = on_terminal("stderr", "bench", "-e", "a + 1", "a=1")
    assert process.returncode == 0
    assert re.match(rb"\rrun: \d+ runs", shown)
    assert b"GB/s" not in process.stdout  # Nothing is moved.


def test_cache(monkeypatch):
    assert re.search("^off .*ARRJIT_CACHE_DIR", succeeds("cache", env={"ARRJIT_CACHE_DIR": ""}))
    monkeypatch.setenv("ARRJIT_CACHE_DIR", os.path.abspath("cache"))
    succeeds("run", "-e", "arange(n)", "n=5")
    assert succeeds("cache").split()[:4] == ["folder", os.path.abspath("cache"), "entries", "1"]
    assert "entries   0\n" in succeeds("cache", "clear")
