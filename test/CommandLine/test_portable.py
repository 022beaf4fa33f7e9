"""Emitted modules, run by docs/examples/portable.py with only pyopencl or CuPy."""

import json
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pyopencl.cltypes
import pytest

import arrjit
from c_code import CLANG, VECTORS, built, needs_clang
from command_line import NO_DRIVERS, ROOT, fails, succeeds
from harness import assert_same, reference

PORTABLE = runpy.run_path(ROOT / "docs/examples/portable.py")
KINDS = {".spv": "spirv", ".ptx": "ptx", ".cl": "opencl-c"}
SIZES = [0, 1, 255, 1025, 300_007]
PTXAS = shutil.which("ptxas") or shutil.which("/usr/local/cuda/bin/ptxas")
gpu_targets = pytest.mark.targets("cuda", "opencl")
needs_validator = pytest.mark.skipif(not shutil.which("spirv-val"), reason="no spirv-val")


def emit(path, program, *types, options=(), env=None):
    kind = KINDS[Path(path).suffix]
    arguments = [f"--arg={each}" for each in types]
    succeeds("compile", "-e", program, *arguments, *options, f"--emit={kind}", "-o", path, env=env)
    if kind == "spirv" and shutil.which("spirv-val"):
        subprocess.run(["spirv-val", "--target-env", "opencl1.2", path], check=True)
    return json.loads(Path(path).with_suffix(".json").read_text())


def module_for(target):
    code_format = arrjit.device(target).code_format
    return next(f"k{suffix}" for suffix, kind in KINDS.items() if kind == code_format)


def load(target, program, *types, options=()):
    """The function and its manifest. Of OpenCL's drivers, NVIDIA's takes PTX."""
    device = arrjit.device(target)
    path = module_for(target)
    if target == "cuda":
        pytest.importorskip("cupy")
    elif path == "k.ptx":
        options = [*options, "--target=opencl", f"--arch={device.arch}"]
    manifest = emit(path, program, *types, options=options)
    return PORTABLE["load"](path), manifest


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@gpu_targets
def test_element_wise(target):
    types = ["k: float", "a: float32[::1]", "b: float32[:]"]
    function, manifest = load(target, "k / 3 * a + b*b", *types)
    assert manifest["parameters"] == ["k", "a", "b"]
    for size in SIZES:
        a, b = normal(2, size)
        np.testing.assert_array_equal(function(2.5, a, b), 2.5 / 3 * a + b * b, strict=True)
    with pytest.raises(ValueError, match="shapes"):
        function(2.5, normal(3), normal(4))


@gpu_targets
def test_uchar4(target):
    program = "uchar4(image.z, image.y, image.x, indices(image.shape)[1] * step)"
    function, _ = load(target, program, "image: uchar4[:, :]", "step: int")
    for shape in [(1, 1), (3, 5), (0, 4), (301, 517)]:
        lanes = np.random.default_rng(0).integers(0, 256, (*shape, 4), np.uint8)
        result = function(lanes.view(pyopencl.cltypes.uchar4)[..., 0], 3)
        assert result.dtype == pyopencl.cltypes.uchar4
        alpha = (np.indices(shape)[1] * 3).astype(np.uint8)
        expected = [lanes[..., 2], lanes[..., 1], lanes[..., 0], alpha]
        np.testing.assert_array_equal([result[lane] for lane in "xyzw"], expected)


@gpu_targets
def test_two_stage_reduction(target):
    function, manifest = load(target, "sum(x * x)", "x: float32[::1]", options=["--schedule=split"])
    assert [step["step"] for step in manifest["steps"]].count("launch") == 2
    assert any(buffer["reason"] for buffer in manifest["buffers"])
    for size in SIZES:
        x = normal(size)
        np.testing.assert_allclose(function(x), np.sum(x * x, dtype=np.float64), rtol=1e-6)


@gpu_targets
def test_steps_that_wait_for_the_device(target):
    program = "def f(x: int32[:], at: int32[:]):\n  x[0] = 7\n  return x[x > 0], x[at], len(x)"
    function, _ = load(target, program)
    x = np.array([0, -1, 5, -2], np.int32)
    positive, taken, length = function(x, np.array([3, -2], np.int32))
    assert (list(positive), list(taken), length, x[0]) == ([7, 5], [-2, 5], 4, 7)
    with pytest.raises(IndexError, match="9"):
        function(x, np.array([9], np.int32))


@gpu_targets
def test_loops_and_branches(target):
    program = (
        "def f(x: int32[:], steps: int, bias=3):\n"
        "  for k in range(steps):\n"
        "    x = roll(x, 1) + k if x[0] % 2 else x // 2 + bias\n"
        "  return x"
    )
    function, manifest = load(target, program)
    assert {"jump", "assign"} <= {step["step"] for step in manifest["steps"]}
    x = np.arange(5, 305, 3, dtype=np.int32)
    for steps in (0, 1, 6):
        np.testing.assert_array_equal(function(x, steps), reference(program)(x, steps), strict=True)


HALVED = "halve = extern('float halve(float)')\nhalve(x) + 1"


def test_ptx_imports_an_extern_that_nothing_defines():
    manifest = emit("k.ptx", HALVED, "x: float32[::1]")
    assert manifest["imports"] == [{"kind": "external", "symbol": "halve", "name": "halve"}]
    assert re.search(r"\.extern \.func .*\bhalve\b", Path("k.ptx").read_text())


@pytest.mark.parametrize("kind", ["spirv", "ptx", "manifest"])
def test_a_call_on_the_host_is_refused(kind):
    program = "j0 = extern('double j0(double)')\nj0(x)"
    options = ["--arg=x: float64[:]", "--link=libm.so.6", "--target=opencl", "--arch=sm_80"]
    options = options[: 3 if kind == "spirv" else 4]
    message = fails(1, "compile", "-e", program, *options, f"--emit={kind}", "-o", "k.out")
    assert "'j0', which runs on the host" in message


@needs_clang
@needs_validator
@pytest.mark.targets("opencl")
def test_the_user_links_what_spirv_imports(target):
    if arrjit.device(target).code_format != "spirv":
        pytest.skip("the device takes no SPIR-V")
    manifest = emit("k.spv", HALVED, "x: float32[::1]")
    assert manifest["imports"] == [{"kind": "external", "symbol": "halve", "name": "halve"}]
    Path("f.c").write_text("float halve(float x) { return x / 2; }")
    page = (ROOT / "docs/portable.md").read_text()
    compiling, linking = re.findall(r"`((?:clang-22|spirv-link) [^`]+)`", page)
    subprocess.run([CLANG, *compiling.split()[1:]], check=True)
    subprocess.run(linking.split(), check=True)
    assert list(PORTABLE["load"]("k.spv")([2, 5])) == [2, 3.5]


@pytest.mark.targets("opencl")
def test_the_user_defines_what_opencl_c_imports(target):
    manifest = emit("k.cl", HALVED, "x: float32[::1]")
    assert manifest["imports"] == [{"kind": "external", "symbol": "extern_halve", "name": "halve"}]
    with Path("k.cl").open("a") as file:
        file.write("float extern_halve(float x) { return x / 2; }")
    assert list(PORTABLE["load"]("k.cl")([2, 5])) == [2, 3.5]


@pytest.mark.targets("opencl")
@pytest.mark.parametrize(("width", "threads"), [(8, 16), (64, 256)])
def test_a_gpu_with_subgroups_of_another_width(target, width, threads):
    program = "x.sum(1), x.sum(0), x.cumsum(1), x - x.max(1, keepdims=True), x.T + 1"
    sample = "x=zeros((70, 300), int32)"
    ir = succeeds(
        "compile", "-e", program, sample, "-t", "opencl", "--arch=opencl-c", "--emit=array"
    )
    sizes = f"format = opencl_c, subgroup_size = {width}, max_group_size = {threads}"
    assert "format = opencl_c" in ir
    Path("k.mlir").write_text(ir.replace("format = opencl_c", sizes))
    succeeds("compile", "k.mlir", "--emit=opencl-c", "-o", "k.cl")
    assert json.loads(Path("k.json").read_text())["requires"]["group_size"] <= threads
    x = (100 * normal(70, 300)).astype(np.int32)
    assert_same(PORTABLE["load"]("k.cl")(x), reference(program)(x=x))


ENTRIES = """
halve = extern("float halve(float)")
def _twice(x: float32[:]): return 2 * x
def total(x: float32[:]): return halve(_twice(x)).sum()
def length(x: float32[:]): return len(x)
def ranks(x: float64[:]): return argsort(x)
def scaled(x: float32[:], k: float): return halve(x) * k - x.max()
"""


@needs_clang
@gpu_targets
def test_a_module_holds_every_typed_entry(target):
    Path("f.c").write_text("float halve(float x) { return x / 2; }")
    last, manifest = load(target, ENTRIES, options=["--link=f.c"])
    assert [each["entry"] for each in manifest["other_entries"]] == ["total", "length", "ranks"]
    x = np.float32([4, -2, 8])
    assert list(last(x, 2.0)) == [-4, -10, 0]
    for entry, expected in {"total": 10, "length": 3, "ranks": [1, 0, 2]}.items():
        np.testing.assert_array_equal(PORTABLE["load"](module_for(target), entry)(x), expected)


@pytest.mark.parametrize("path", ["k.spv", "k.ptx", "k.cl"])
def test_entries_share_their_imports_and_not_their_kernels(path):
    manifest = emit(path, ENTRIES)
    entries = [manifest, *manifest["other_entries"]]
    symbols = [name for each in entries for name in {k["symbol"] for k in each["kernels"]}]
    assert len(symbols) == len(set(symbols)) > 3
    assert all(name.encode() in Path(path).read_bytes() for name in symbols)
    assert [each["name"] for each in manifest["imports"]] == ["halve"]
    assert manifest["requires"]["cl_khr_fp64"] == (path != "k.ptx")
    if path == "k.ptx" and PTXAS:
        subprocess.run([PTXAS, "-arch=sm_80", "-c", path, "-o", "k.o"], check=True)
    assert "other_entries" not in emit(path, ENTRIES, options=["--entry=total"])


def test_the_example_knows_every_host_operation():
    table = (ROOT / "include/arrjit/Support/ExprKinds.def").read_text()
    operations = re.findall(r'^ARRJIT_EXPR_KIND\(\w+, "(\w+)", 0,', table, re.MULTILINE)
    assert set(operations) == set(PORTABLE["OPERATIONS"])


@pytest.mark.parametrize("path", ["k.spv", "k.ptx", "k.cl"])
def test_no_device_is_needed_and_the_bytes_repeat(path):
    outputs = []
    for env in (None, NO_DRIVERS):
        manifest = emit(path, "x - x.mean(axis=0), x.cumsum(axis=1)", "x: float32[:, :]", env=env)
        outputs.append((manifest, Path(path).read_bytes()))
    assert outputs[0] == outputs[1]


@needs_validator
@pytest.mark.parametrize(("element", "float64"), [("float32", False), ("float64", True)])
def test_spirv_is_1_0_and_asks_only_for_what_it_uses(element, float64):
    manifest = emit("k.spv", "sum(x * 0.1)", f"x: {element}[::1]")
    text = subprocess.check_output(["spirv-dis", "k.spv"], text=True)
    assert "Version: 1.0" in text
    capabilities = set(re.findall(r"OpCapability (\w+)", text))
    assert capabilities - {"Float64"} <= {"Kernel", "Addresses", "Linkage", "Int8", "Int64"}
    assert ("Float64" in capabilities) == manifest["requires"]["cl_khr_fp64"] == float64


def test_a_module_and_its_manifest_appear_together():
    command = ["compile", "-e", "x + 1", "--arg", "x: int32[:]", "--emit=spirv", "-o"]
    assert "manifest" in fails(2, *command, "k.json")
    Path("k.json").mkdir()
    assert "'k.json'" in fails(3, *command, "k.spv")


@gpu_targets
def test_the_example_host_changes_no_value_in_silence(target):
    shift, _ = load(target, "y[...] = x + k", "x: int8[::1]", "y: int8[::1]", "k: int")
    names = json.loads(Path("k.json").read_text())["parameters"]
    y = np.zeros(3, np.int8)

    def call(**changes):
        arguments = {"x": [1, 2, 3], "y": y, "k": 1} | changes
        shift(*(arguments[name] for name in names))

    call()
    assert list(y) == [2, 3, 4]
    for changes in ({"k": 0.5}, {"x": np.array([1, 2, 300])}, {"y": np.zeros(3)}):
        with pytest.raises(TypeError, match="int"):
            call(**changes)
    with pytest.raises(ValueError, match="overlaps"):
        call(x=y[::-1])


@pytest.mark.skipif(not PTXAS, reason="no ptxas")
@pytest.mark.parametrize("alignment", ["4", "16"], ids=["clang", "nvcc"])
def test_linked_ptx_may_align_its_result_either_way(alignment):
    text = built(VECTORS, "device.ptx").read_text()
    result = r"align 4( \.b8 func_retval0\[16]\) roomy_cl_float4)"
    text, count = re.subn(result, rf"align {alignment}\1", text)
    assert count == 1
    Path("f.ptx").write_text(text)
    prototype = "cl_float4 roomy_cl_float4(cl_float4, cl_float4, int, cl_float4 *, double *)"
    options = ["--link=f.ptx", "--arch=sm_80"]
    emit("k.ptx", f"extern({prototype!r})(x, x, 1)", "x: float4[::1]", options=options)
    subprocess.run([PTXAS, "-arch=sm_80", "k.ptx", "-o", "k.cubin"], check=True)


def test_the_example_host_refuses_another_modules_manifest():
    for path in ("k.spv", "k.ptx"):
        emit(path, "-x", "x: float32[::1]")
    with pytest.raises(ValueError, match="another module"):
        PORTABLE["load"]("k.spv")
