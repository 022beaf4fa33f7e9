"""Builds the tests' C files in each form that `link=` takes.

A GPU machine may have no clang, so `tools/dev gpu-pack` runs this file to build its forms first.
"""

import atexit
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
CARRIED = TESTS.parent / ".gpu" / "linked"
FUNCTIONS = TESTS / "Target" / "Inputs" / "functions.c"
STRUCTS = TESTS / "Execution" / "Inputs" / "structs.c"
VECTORS = TESTS / "Execution" / "Inputs" / "vectors.c"
POINTERS = TESTS / "Execution" / "Inputs" / "pointers.c"
ROUTINES = TESTS / "Execution" / "Inputs" / "routines.c"

CLANG = shutil.which("clang-22") or shutil.which("clang")
needs_clang = pytest.mark.skipif(not CLANG, reason="clang is not installed")

# The end of the file's name, and how it is built.
FORMS = {
    "gcc.so": "gcc -O2 -shared -fPIC",
    "gcc.o": "gcc -O2 -c",
    "clang.so": "clang -O2 -shared -fPIC",
    "plain.bc": "clang -O2 -Xclang -disable-llvm-passes -c -emit-llvm",
    "optimised.bc": "clang -O2 -c -emit-llvm",
    "debug.ll": "clang -g -S -emit-llvm",
    "aarch64.bc": "clang --target=aarch64-linux-gnu -ffreestanding -c -emit-llvm",
    "windows.bc": "clang --target=x86_64-windows-gnu -ffreestanding -c -emit-llvm",
    "device.ptx": "clang --target=nvptx64 -march=sm_75 -ffreestanding -O2 -S",
    "device.spv": "clang --target=spirv64 -x cl -O1 -c",
}


def compile_to(output, source, form):
    compiler, *options = FORMS[form].split()
    command = [CLANG if compiler == "clang" else compiler, "-ffp-contract=off", *options]
    if source == VECTORS:
        # For OpenCL's headers, on another machine too. GCC notes old changes of its ABI.
        command += ["-idirafter", "/usr/include", "-Wno-psabi"]
    subprocess.run([*command, source, "-o", output], check=True)
    return output


@functools.cache
def _folder():
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    return folder


@functools.cache
def built(source, form):
    """The path of `source` in one of the FORMS. Skips the test if it cannot be had."""
    name = f"{source.stem}-{form}"
    if CLANG or FORMS[form].startswith("gcc"):
        return compile_to(_folder() / name, source, form)
    if not (CARRIED / name).exists():
        pytest.skip("clang is not installed")
    return CARRIED / name


def takes_ptx(target):
    import arrjit  # Building the files needs no library.

    return arrjit.device(target).code_format == "ptx"


def prototypes(source):
    """Program text that declares each function that follows a line `/* extern OPTIONS */`."""
    text = ""
    for part in source.read_text().split("/* extern")[1:]:
        options, _, rest = part.partition("*/")
        head = rest.partition("{")[0].strip()
        name = head.partition("(")[0].split()[-1]
        text += f"{name} = extern({head!r}, {options.strip()})\n"
    return text


if __name__ == "__main__":
    CARRIED.mkdir(parents=True, exist_ok=True)
    bitcode = ["plain.bc", "optimised.bc"]
    for source, forms in (
        (FUNCTIONS, [*bitcode, "debug.ll", "device.ptx"]),
        (STRUCTS, [*bitcode, "device.ptx"]),
        (VECTORS, ["plain.bc", "device.ptx"]),
        (POINTERS, bitcode),
        (ROUTINES, bitcode),
    ):
        for form in forms:
            compile_to(CARRIED / f"{source.stem}-{form}", source, form)
