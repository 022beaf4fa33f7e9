"""Objects compiled ahead of time, in C programs that hold no compiler."""

import ctypes
import re
from pathlib import Path

import numpy as np
import pytest

import arrjit
from command_line import PROGRAM, fails, succeeds
from systems import INPUTS, STRICT, System, check_hosted_functions, check_typed_functions, output

HERE = System()


def options_for(target):
    """For OpenCL the default is SPIR-V, which not every driver takes."""
    device = arrjit.device(target)
    arch = {"ptx": device.arch, "opencl-c": "opencl-c"}.get(device.code_format)
    return [f"--target={target}", *([f"--arch={arch}"] if target == "opencl" and arch else [])]


def declared(*options):
    header = succeeds("compile", *options, "--emit=header")
    return re.findall(r"^arrjit_status (\w+)\(", header, re.MULTILINE)


def test_a_small_program_with_no_llvm(target):
    program = check_typed_functions(HERE, *options_for(target), target=target)
    needed = set(re.findall(r"NEEDED.*\[(.*?)\.so", output("readelf", "--dynamic", program)))
    assert needed <= {"libstdc++", "libgcc_s", "libm", "libmvec", "libc", "ld-linux-x86-64"}


def test_the_linker_resolves_externs_and_a_cpu_keeps_a_deadline(target):
    check_hosted_functions(HERE, *options_for(target), target=target)


def test_which_functions_are_compiled():
    source = INPUTS / "objects.arr"
    assert declared(source) == re.findall(r"^def (\w+)\(\w+:", source.read_text(), re.MULTILINE)
    assert declared(source, "--entry=take", "--prefix=k_") == ["k_take"]
    assert declared(source, "--entry=unannotated", "--arg=x: int8[:]") == ["unannotated"]
    assert declared("-e", "x + 1", "x=[1]") == ["expression"]
    assert "type of 'x'" in fails(1, "compile", "-e", "x + 1", "--emit=obj", "-o", "k.o")


def test_only_the_functions_are_exported_and_the_bytes_repeat():
    first = Path(HERE.emit(INPUTS / "hosted.arr")).read_bytes()
    assert Path(HERE.emit(INPUTS / "hosted.arr")).read_bytes() == first
    assert output("nm", "-gj", "--defined-only", "hosted.o").split() == ["endless", "halved"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("é", "ASCII"), ("switch", "reserved"), ("select", "C library"), ("halve", "external")],
)
def test_names_that_c_cannot_have(name, cause):
    text = f"h = extern('double halve(double)')\ndef {name}(x: float64[:]): return h(x)"
    assert cause in fails(1, "compile", "-e", text, "--emit=obj", "-o", "k.o")
    if name.isascii():
        assert declared("-e", text, "--prefix=k_") == [f"k_{name}"]


def test_a_header_keeps_names_as_text():
    np.save("r.npy", np.zeros(2, [("*/ #error /*\\\n", "f4"), ("b??/", "i2")]))
    text = "def f(new, errno, é): return new, errno + é"
    succeeds("compile", "-e", text, "new=r.npy", "errno=1", "é=[2]", "--emit=obj", "-o", "k.o")
    Path("twice.c").write_text('#include <errno.h>\n#include "k.h"\n#include "k.h"\n')
    for language in (["-xc", "-std=c99"], ["-xc++", "-std=c++11"]):
        output("cc", *language, *STRICT, HERE.flags[0], "-fsyntax-only", "twice.c")


def test_a_header_replaces_nothing_else():
    command = ["compile", "-e", "x", "x=[1]", "--emit=obj", "-o"]
    assert "header" in fails(2, *command, "k.h")
    Path("k.h").write_text("int mine;")
    assert "did not write" in fails(3, *command, "k.o")


def test_a_long_is_refused_for_windows():
    command = ["compile", "x=[1]", "--emit=obj", "--triple=x86_64-w64-mingw32", "-o", "k.o", "-e"]
    assert "32 bits on Windows" in fails(1, *command, 'extern("long twice(long)")(x)')
    succeeds(*command, 'extern("long long twice(int64_t)")(x)')


def test_the_full_library_runs_objects_too():
    """With an out, a static argument and no kernel, from a shared library."""
    function = arrjit.compile("def fill(x, mode): return x * len(mode)\ndef none(): return 7")
    x, out = np.arange(8.0), np.zeros(8)
    Path("fill.o").write_bytes(function.fill.emit("obj", x, "abc", out=out))
    Path("none.o").write_bytes(function.none.emit("obj"))
    folder = PROGRAM.parent.parent / "lib"
    linked = [f"-L{folder}", f"-Wl,-rpath,{folder}", "-larrjit"]
    output("cc", "-shared", "fill.o", "none.o", *linked, "-o", "k.so")
    library = ctypes.CDLL("./k.so")
    arrays = [(ctypes.c_int64 * 7)(array.ctypes.data, 8) for array in (x, out)]
    assert library.fill(*arrays, None, None) == 0
    assert list(out) == list(3 * x)
    seven = ctypes.c_int64()
    assert (library.none(ctypes.byref(seven), None, None), seven.value) == (0, 7)


@pytest.mark.parametrize("cpu", ["x86-64", "x86-64-v4"])
def test_a_named_triple_imports_only_what_every_glibc_has(cpu):
    arguments = ["-e", "tan(x) + erf(x) + x ** x", "--arg=x: float64[::1]", "--prefix=my_"]
    options = ["--triple=x86_64-linux-gnu", f"--cpu={cpu}", "--emit=obj", "-o", "math.o"]
    succeeds("compile", *arguments, *options)
    imports = output("nm", "--undefined-only", "-j", "math.o").split()
    assert {"tan", "erf"} <= set(imports)
    assert [name.split("_")[-1] for name in imports if name.startswith("_ZGV")] == ["pow"]
