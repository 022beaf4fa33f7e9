"""A dump of the array stage compiles as its program does, and other IR is compiled or refused."""

import functools
import pickle
import re
import sys

import numpy as np
import pytest

import arrjit
from command_line import ROOT, fails, invoke, succeeds
from harness import assert_same, run_python

sys.path.append(str(ROOT / "tools"))
import compare

WORKLOADS = [*compare.catalogue.WORKLOADS, *compare.loop_workloads.WORKLOADS]
SEEDS = 12
KINDS = {"cpu": ["plan", "obj"], "cuda": ["ptx"], "opencl": ["spirv"]}
X = np.arange(12.0).reshape(3, 4)
# What no workload has.
OTHERS = [
    "sort(x), np.fft.rfft(x), linalg.inv(x[:, :3]), float16(x) @ float16(x.T)",
    "f = extern('double frexp(double x, int *e)'); f(x)",
]
# It has neither a target nor a sample.
BY_HAND = """
array.program "twice" attributes {
    parameters = ["x"], signature = #array.signature<arguments = [<dtype = "<f8", rank = 1>]>} {
  %x = array.argument 0 span "max(s0_0, -s0_0)*(n0_0 - 1) + 8"
  %a = array.read %x["s0_0*i0"] : <f64 ["n0_0"]>
  %b = array.map ["n0_0"](%a) : (!array.of<f64 ["n0_0"]>) -> !array.of<f64 ["n0_0"]> {
  ^bb0(%e: f64):
    %sum = arith.addf %e, %e : f64
    kernel.yield %sum : f64
  }
  %r = array.alloc "8*n0_0"
  array.write %b, %r["8*i0"] : <f64 ["n0_0"]>
  array.result %r["0"] "<f8" shape ["n0_0"] strides ["8"]
}
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def attempt(function, *arguments):
    try:
        output = function(*arguments)
    except arrjit.Error:
        return None
    return output.encode() if isinstance(output, str) else output


@pytest.mark.parametrize("name", [*WORKLOADS, *(f"seed{seed}" for seed in range(SEEDS))])
def test_a_dump_gives_the_same_bytes(name, tmp_path):
    [program] = compare.programs(SEEDS, re.compile(f"^{name}$"), elements=1 << 20)
    for driver, kinds in KINDS.items():
        if (dump := attempt(program.emit, "array", driver)) is None:
            assert name.startswith("seed")
            continue
        (tmp_path / "k.mlir").write_bytes(dump)
        for kind in kinds:
            process = invoke("compile", "k.mlir", "--target", driver, "--emit", kind)
            assert (process.stdout or None) == attempt(program.emit, kind, driver), process.stderr


@pytest.mark.parametrize(
    "options",
    [
        ["--target=cpu", "--fastmath", "--schedule=width=4"],
        ["--target=cpu", "--triple=x86_64-pc-windows-msvc", "--cpu=haswell"],
        ["--target=cuda", "--arch=sm_80"],
        ["--target=opencl"],
        ["--target=opencl", "--arch=sm_75"],
    ],
)
@pytest.mark.parametrize("types", [["x=ones((300, 300))"], ["--arg=x: float64[:, :]"]])
def test_a_dump_holds_its_target_sample_and_options(options, types):
    direct = ["compile", "-e", "x - (x * x).sum(0)", *types, *options]
    succeeds(*direct, "--emit=array", "-o", "k.mlir")
    for kind in ("--emit=plan", "--emit=obj", "--emit=manifest"):
        assert invoke("compile", "k.mlir", kind).stdout == invoke(*direct, kind).stdout != b""


def test_an_architecture_replaces_the_target_but_a_driver_does_not():
    direct = ["compile", "-e", "x.sum(0)", "x=ones((300, 300))", "--target=cuda"]
    succeeds(*direct, "--emit=array", "-o", "k.mlir")
    newer = ["--emit=ptx", "--arch=sm_90"]
    assert succeeds("compile", "k.mlir", *newer) == succeeds(*direct, *newer)
    assert "the IR is for cuda, not for opencl" in fails(1, "compile", "k.mlir", "--emit=spirv")
    assert "the IR is for cuda, not for cpu" in fails(1, "run", "k.mlir", "x=ones((2, 2))")
    assert "no annotations" in fails(1, "compile", "k.mlir", "--emit=ptx", "--arg=x: int8[:]")


def test_the_command_runs_and_explains_ir(tmp_path):
    (tmp_path / "k.mlir").write_text(BY_HAND)
    assert succeeds("run", "k.mlir", "x=[1.0, 2.5]") == "[2.0, 5.0]\n"
    assert "k.mlir:8: %sum = arith.addf" in succeeds("explain", "k.mlir", "x=[1.0, 2.5]")
    for kind, word in {"ptx": ".entry", "spirv-text": "OpEntryPoint", "header": "twice("}.items():
        assert word in succeeds("compile", "k.mlir", "--emit", kind)
    # Only the suffix says that a file is IR.
    (tmp_path / "k.arr").write_text(BY_HAND)
    fails(1, "run", "k.arr", "x=[1.0]")


def test_ir_without_a_target_runs_on_any(target):
    twice = arrjit.compile_ir(BY_HAND, target=target)
    for x in (X[0], X[::-1, 1], np.arange(1e5)):
        assert_same(twice(x), 2 * x)
    assert_same(pickle.loads(pickle.dumps(twice))(X[0]), 2 * X[0])


def test_a_call_replaces_the_sample(target):
    direct = arrjit.expression("x.sum(1) * k", target=target)
    function = arrjit.compile_ir(direct.emit("array", np.ones((5, 6)), 1.0), target=target)
    large = np.ones((7, 100_000))
    assert_same(function(large, 0.5), direct(large, 0.5))
    schedules = functools.partial(re.findall, r"kernel \d.*")
    assert schedules(function.explain(large, 0.5)) == schedules(direct.explain(large, 0.5))

    with pytest.raises(TypeError, match="'x' is a 1-d array of float64, but the IR needs a 2-d"):
        function(X[0], 0.5)
    with pytest.raises(ValueError, match=r"they fail its guard 'eq\(8, s0_1\)'"):
        function(large[:, ::2], 0.5)
    with pytest.raises(TypeError, match="IR takes no lists"):
        function([[1.0]], 0.5)


def test_a_dump_s_composite_ops_are_decomposed_as_its_options_say():
    text = "np.fft.rfft(sort(x)), linalg.inv(x[:, :3] ** 2), x.astype(float16) @ float16(x.T)"
    direct, x = arrjit.expression(text, default_float="float32"), np.float32(X)
    dump = direct.emit("array", x)
    assert "array.while" not in dump
    function = arrjit.compile_ir(dump)
    assert_same(function(x), direct(x))
    assert function.explain(x).kernels == direct.explain(x).kernels


def test_a_dump_keeps_the_places_of_errors():
    dump = arrjit.compile("def f(x, i):\n  return x[i]", file_name="f.arr").f.emit(
        "array", X, np.array([0])
    )
    with pytest.raises(IndexError, match="f.arr:2:"):
        arrjit.compile_ir(dump)(X, np.array([9]))


def test_a_dump_writes_shared_numbers_once():
    text = "y = k\nfor _ in (0,) * 60:\n  y = (y + k / y) / 2\nx * y"
    dump = arrjit.expression(text).emit("array", k=4.0, x=X)
    assert_same(arrjit.compile_ir(dump)(k=9.0, x=X), X * 3)


@pytest.mark.parametrize("text", ["[" * 10**6, '"' + "(" * 10**6, "\0\xff", ""])
def test_absurd_text_is_an_error(text):
    for ir in (text, f"#a = {text}", f'array.program "f" {{ array.alloc "{text}" }}'):
        with pytest.raises(arrjit.Error) as caught:
            arrjit.compile_ir(ir)
        assert not isinstance(caught.value, arrjit.InternalError)


def test_damaged_dumps(tmp_path):
    names = "softmax|mandelbrot|tally|drawdown|settle"
    for k, program in enumerate(compare.programs(0, re.compile(f"^({names})$"), elements=1 << 12)):
        (tmp_path / f"{k}.mlir").write_text(program.emit("array", compare.TARGETS[k % 3]))
    for k, text in enumerate(OTHERS):
        (tmp_path / f"other{k}.mlir").write_text(arrjit.expression(text).emit("array", X))
    paths = list(map(str, tmp_path.glob("*.mlir")))
    process = run_python(f"import mutations; mutations.main(300, 0, *{paths})")
    assert process.returncode == 0, (process.stdout[-20:], process.stderr)
    assert int(process.stdout.split()[-1]) > 20
