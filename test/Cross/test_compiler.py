"""The compiler itself on other systems. `tools/dev cross` builds it for AArch64."""

import itertools
import json
import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from command_line import PROGRAM, ROOT

ARM_ROOT = Path(os.environ.get("ARRJIT_ARM_ROOT", ""))
ARM_BUILD = Path(os.environ.get("ARRJIT_CROSS_DIR", "")) / "aarch64-compiler"
needs_cross = pytest.mark.skipif(not ARM_ROOT.name, reason="run by tools/dev cross")

QEMU = ["qemu-aarch64", "-cpu", "neoverse-n1", "-L", ARM_ROOT]
# Of the execution tests, one in this many runs.
SHARE = 20
# These start other programs, link code that is built for this machine, or import pyopencl.
NATIVE_ONLY = [
    "test_extern_*",
    "test_library_calls.py",
    "test_linked_code.py",
    "test_opencl_c.py",
    "test_records.py",
]

# The platform layer's files, and those that only Linux builds.
PLATFORM = re.compile(r"Platform\w*|GuardedMemory|Finalization|OldGlibc")
# Any but those of the libraries that we use, of C, and getopt.h, which MinGW has.
SYSTEM_HEADER = re.compile(
    r"^#include <((?!nanobind|numpy|CL|hwy|minizip|png|zlib|std|getopt).*\.h)>", re.MULTILINE
)
# The parts of the compiler and the command that use the platform layer, files or threads.
FOR_WINDOWS = re.compile(
    r"tools/arrjit/|lib/(CAPI/Modules|JIT/|Compiler/Job|Target/(Capabilities|SPIRV/Writer))"
)


def test_only_the_platform_layer_includes_the_system_s_headers():
    files = [
        path for part in ("include", "lib", "tools/arrjit") for path in (ROOT / part).rglob("*")
    ]
    found = {
        path: headers
        for path in files
        if path.suffix in (".cpp", ".h") and (headers := SYSTEM_HEADER.findall(path.read_text()))
    }
    assert "unistd.h" in found[ROOT / "lib/Runtime/PlatformLinux.cpp"]
    assert not {path: found[path] for path in found if not PLATFORM.fullmatch(path.stem)}


def on_arm(*command, **variables):
    return subprocess.run(
        [*QEMU, *command],
        env=os.environ | {"ARRJIT_CACHE_DIR": "", "OCL_ICD_VENDORS": "none"} | variables,
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@needs_cross
def test_the_command_on_aarch64_makes_neon_kernels():
    command = ARM_BUILD / "bin/arrjit"
    assert "42" in on_arm(command, "run", "-e", "x * 2", "x=[21]").stdout
    code = on_arm(command, "compile", "-e", "x * x", "--arg=x: float32[::1]", "--emit=asm").stdout
    assert re.search(r"fmul\s+v\d+\.4s", code), code


@needs_cross
def test_the_c_api_on_aarch64():
    # QEMU cannot exec an AArch64 program, and aborts when a forked child starts a thread.
    others = "--gtest_filter=-Devices.SayWhyOneIsAbsent:*.WorksOrSaysWhyNotAfterFork/*"
    done = on_arm(ARM_BUILD / "test/bin/CAPITests", "--gtest_brief=1", others)
    print(done.stdout)
    assert done.returncode == 0


@needs_cross
def test_execution_on_aarch64():
    done = on_arm(
        *(ARM_ROOT / "usr/bin/python3.11", "-m", "pytest", "-q", "--tb=short", "test/Execution"),
        *("--targets=cpu", f"--one-in={SHARE}", "-opythonpath=test", "-pno:cacheprovider"),
        *(f"--ignore-glob=*/{pattern}" for pattern in NATIVE_ONLY),
        PYTHONHOME=f"{ARM_ROOT}/usr",
        PYTHONPATH=f"{ARM_BUILD}/python:{ARM_ROOT}/site",
    )
    print(done.stdout)
    assert done.returncode == 0


def check_for_windows(entry, headers):
    """The messages of this machine's command for a file, when it is turned to MinGW."""
    source = entry["file"].replace("PlatformLinux", "PlatformWindows")
    words = shlex.split(entry["command"])
    flags = [word for word in words if word.startswith(("-D", "-I", "-std"))]
    for option, folder in itertools.pairwise(words):
        flags += [option, folder] if option == "-isystem" else []
    target = ["--target=x86_64-w64-mingw32", "-fsyntax-only", "-isystem", headers]
    done = subprocess.run([words[0], *target, *flags, source], capture_output=True, text=True)
    return done.stderr if done.returncode else ""


@needs_cross
def test_the_sources_compile_for_windows(tmp_path):
    """Against LLVM's headers for Linux, so nothing is linked. The runtime has its own tests."""
    # The rest of that folder is this system's C library.
    for name in ("minizip", "nlohmann", "spirv-tools", "png*.h", "zconf.h", "zlib.h"):
        for path in Path("/usr/include").glob(name):
            (tmp_path / path.name).symlink_to(path)
    (tmp_path / "llvm/Config").mkdir(parents=True)
    configuration = Path("/usr/include/llvm-22/llvm/Config/llvm-config.h").read_text()
    configuration = re.sub(r"#define LLVM_ON_UNIX.*", "", configuration)
    (tmp_path / "llvm/Config/llvm-config.h").write_text(configuration)

    entries = json.loads((PROGRAM.parents[1] / "compile_commands.json").read_text())
    entries = [e for e in entries if FOR_WINDOWS.match(os.path.relpath(e["file"], ROOT))]
    assert len(entries) > 40
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        errors = "".join(pool.map(lambda entry: check_for_windows(entry, tmp_path), entries))
    if errors:
        pytest.fail(errors, pytrace=False)
