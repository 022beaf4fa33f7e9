"""Configures lit. -Dbuild=FOLDER names the build, and -Dllvm=FOLDER holds FileCheck."""

import os
import shutil
import subprocess
from pathlib import Path

import lit.formats

source = Path(__file__).resolve().parent
build = Path(lit_config.params.get("build", source.parent / "build")).resolve()
llvm = lit_config.params.get("llvm", "/usr/lib/llvm-22/bin")

config.name = "arrjit"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".ll", ".arr", ".test"]
config.excludes = ["Inputs", "Execution"]
config.test_source_root = str(source)
config.test_exec_root = str(build / "test" / "lit")

path = os.pathsep.join([str(build / "bin"), str(build / "test" / "bin"), llvm, os.environ["PATH"]])
config.environment["PATH"] = path
config.environment["ARRJIT_CACHE_DIR"] = ""
for name in ("CUDA_HOME", "CUDA_PATH", "OCL_ICD_VENDORS", "ARRJIT_LIBDEVICE"):
    if name in os.environ:
        config.environment[name] = os.environ[name]


def arrjit_succeeds(*arguments):
    program = shutil.which("arrjit", path=build / "bin")
    if not program:
        return False
    process = subprocess.run([program, *arguments], env=config.environment, capture_output=True)
    return process.returncode == 0


if shutil.which("ptxas", path=path):
    config.available_features.add("ptxas")
if arrjit_succeeds("compile", "-e", "sin(x)", "--arg", "x: float64[:]", "--emit=ptx"):
    config.available_features.add("libdevice")
if arrjit_succeeds("devices", "opencl"):
    config.available_features.add("opencl")
