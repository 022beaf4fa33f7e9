"""C functions that are compiled into the kernels, from source, bitcode, PTX or SPIR-V."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import arrjit
from harness import assert_same, compiled, random_array

SOURCE = Path(__file__).parents[1] / "Target" / "Inputs" / "functions.c"
CLANG = shutil.which("clang-22") or shutil.which("clang")
needs_clang = pytest.mark.skipif(not CLANG, reason="clang is not installed")

PROGRAM = """
shade = extern("float shade(float x, int n)")
collatz = extern("int collatz(unsigned char start)")

def f(x, n):
    return 2 * shade(x, n), collatz(n) + 1
"""


def shade(x, n):
    weights = np.float32([0.5, 1.25, -2, 3])
    quotient = np.trunc(100 / np.where(n == 0, 1, n)).astype(np.float32)
    return np.select([n == 0, x < 0], [-x, weights[n & 3]], np.polyval(weights, x) + quotient)


def collatz(n):
    return 0 if n <= 1 else 1 + collatz(3 * n + 1 if n % 2 else n // 2)


def check_linked(target, path):
    x, n = random_array(301), np.arange(-150, 151, dtype=np.int32)
    steps = np.int32([collatz(start % 256) for start in n.tolist()])
    assert_same(compiled(target, PROGRAM, link=[path])(x, n), (2 * shade(x, n), steps + 1))


def build(output, *options):
    subprocess.run([CLANG, "-ffp-contract=off", *options, SOURCE, "-o", output], check=True)
    return output


def takes_ptx(target):
    return target == "cuda" or "NVIDIA" in arrjit.device(target).name


@needs_clang
def test_c_source(target):
    check_linked(target, SOURCE)


@needs_clang
@pytest.mark.parametrize(("name", "options"), [("f.bc", ["-O2", "-c"]), ("f.ll", ["-g", "-S"])])
def test_bitcode_built_for_the_host(target, tmp_path, name, options):
    check_linked(target, build(tmp_path / name, "-emit-llvm", *options))


@needs_clang
@pytest.mark.targets("cuda", "opencl")
def test_device_code(target, tmp_path):
    if takes_ptx(target):
        path = build(tmp_path / "f.ptx", "--target=nvptx64", "-march=sm_75", "-O2", "-S")
    else:
        path = build(tmp_path / "f.spv", "--target=spirv64", "-x", "cl", "-O1", "-c")
    check_linked(target, path)


def test_libm_calls_use_the_targets_own(target, tmp_path):
    path = tmp_path / "wave.ll"
    path.write_text("""
        declare float @sinf(float)
        declare float @sqrtf(float)
        define float @wave(float %x) {
          %sine = call float @sinf(float %x)
          %root = call float @sqrtf(float %x)
          %sum = call float @llvm.fmuladd(float %sine, float %root, float %x)
          ret float %sum
        }""")
    text = """
        wave = extern("float wave(float)")
        def f(x): return wave(x), sin(x) * sqrt(x) + x
    """
    linked, native = compiled(target, text, link=[path])(abs(random_array(100)))
    assert_same(linked, native)


@needs_clang
def test_a_wrong_prototype_names_the_file(target):
    text = 'shade = extern("double shade(double, int)")\ndef f(x): return shade(x, 1)'
    with pytest.raises(arrjit.LinkError, match="functions.c.*the prototype says double"):
        compiled(target, text, link=[SOURCE])(random_array(4))
