"""Each failure of the system or a driver is reported, nothing leaks, and the next call works.

The CUDA driver's are in test/Runtime.
"""

import subprocess
from pathlib import Path

import pytest

import arrjit
from harness import run_python

INPUTS = Path(__file__).parent / "Inputs"


def build(source, library):
    flags = ["-shared", "-fPIC", "-O1", f"-Wl,-soname,{library.name}"]
    subprocess.run(["gcc", *flags, INPUTS / source, "-o", library], check=True)
    return str(library)


def sweep(*arguments, **environment):
    """The numbers that the sweep prints."""
    script = f"import runpy, sys; sys.argv[1:] = {arguments}; "
    script += f"runpy.run_path({str(INPUTS / 'sweeps.py')!r}, run_name='__main__')"
    process = run_python(script, **environment)
    assert process.returncode == 0, process.stderr
    return [int(word) for word in process.stdout.split()]


def test_every_allocation(tmp_path):
    [count] = sweep("allocations", LD_PRELOAD=build("system.c", tmp_path / "system.so"))
    assert count >= 5


def test_every_write_to_the_cache(tmp_path):
    preload = build("system.c", tmp_path / "system.so")
    [count] = sweep("writes", LD_PRELOAD=preload, ARRJIT_CACHE_DIR=str(tmp_path / "cache"))
    assert count >= 5


@pytest.mark.targets("opencl")
def test_every_opencl_call(target, tmp_path):
    count, survived = sweep("opencl", *opencl_stand_in(tmp_path))
    assert count - survived >= 20


@pytest.mark.targets("opencl")
def test_a_driver_that_allows_a_kernel_few_threads(target, tmp_path):
    if arrjit.device(target).code_format == "ptx":
        pytest.skip("NVIDIA fits a kernel to its group")
    assert sweep("small_groups", *opencl_stand_in(tmp_path)) == [5 * 4999 * 2500, 4999 * 2500]


def opencl_stand_in(folder):
    loader = subprocess.check_output(["gcc", "-print-file-name=libOpenCL.so.1"], text=True).strip()
    return build("opencl.c", folder / "libOpenCL.so.1"), loader
