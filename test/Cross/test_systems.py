"""Objects for other systems, under emulators. `tools/dev cross` builds their runtime libraries."""

import os
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import arrjit
from command_line import ROOT
from harness import assert_same, random_array
from systems import INPUTS, System, check_hosted_functions, check_typed_functions, output

PREFIXES = Path(os.environ.get("ARRJIT_CROSS_DIR", ""))
pytestmark = pytest.mark.skipif(not PREFIXES.name, reason="run by tools/dev cross")

ARM, WINDOWS = "aarch64-linux-gnu", "x86_64-w64-mingw32"
EMULATORS = {ARM: ("qemu-aarch64", "-L", f"/usr/{ARM}"), WINDOWS: ("wine",)}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=EMULATORS)
def triple(request):
    return request.param


def compiler(triple, name):
    return f"{triple}-{name}" + ("-posix" if triple == WINDOWS else "")


def system_for(triple):
    folder = PREFIXES / triple / "lib/pkgconfig"
    query = ["pkg-config", "--cflags", "--libs", "arrjit-runtime"]
    flags = output(*query, PKG_CONFIG_LIBDIR=folder).split()
    flags += ["-static"] if triple == WINDOWS else []
    return System(compiler(triple, "gcc"), tuple(flags), (f"--triple={triple}",), EMULATORS[triple])


def test_typed_functions(triple):
    check_typed_functions(system_for(triple))


def test_externs_and_deadlines(triple):
    check_hosted_functions(system_for(triple))


@pytest.mark.parametrize("driver", ["cuda", "opencl"])
def test_a_gpu_object_says_that_the_driver_is_missing(triple, driver, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", "none")  # Wine would pass on this machine's drivers.
    system = system_for(triple)
    emitted = system.emit(INPUTS / "hosted.arr", "--prefix=my_", f"--target={driver}")
    program = system.link(INPUTS / "hosted.c", emitted)
    assert re.search(f"{driver}.* is unavailable", system.run(program, code=1))


def test_a_dll_exports_the_functions():
    system = system_for(WINDOWS)
    library = system.link("-shared", system.emit(INPUTS / "objects.arr"), name="objects.dll")
    table = output(f"{WINDOWS}-objdump", "-p", library).split("[Ordinal/Name Pointer] Table")[1]
    exported = re.findall(r"\] (\w+)", table.split("\n\n")[0])
    assert exported == ["add_to", "centre", "positive", "ramp", "relax", "scalars", "scale", "take"]


def test_the_platform_layer(triple):
    system = system_for(triple)
    source = ROOT / "test/Cross/Inputs/platform.cpp"
    flags = ["-std=c++20", f"-I{ROOT / 'include'}", *system.flags]
    output(compiler(triple, "g++"), source, *flags, "-o", "platform.exe")
    Path("open").write_text("anyone's")
    Path("open").chmod(0o666)
    assert (
        system.run("./platform.exe", "libm.so.6" if triple == ARM else "msvcrt.dll", ".") == "ok\n"
    )
    assert os.listdir("a/é") == ["entry"]


def test_the_cmake_function(triple):
    settings = {
        "CMAKE_SYSTEM_NAME": "Windows" if triple == WINDOWS else "Linux",
        "CMAKE_C_COMPILER": compiler(triple, "gcc"),
        "CMAKE_PREFIX_PATH": PREFIXES / triple,
        "CMAKE_EXE_LINKER_FLAGS": "-static" if triple == WINDOWS else "",
    }
    options = [f"-D{name}={value}" for name, value in settings.items()]
    output("cmake", "-GNinja", "-S", ROOT / "docs/examples/ahead", "-B", ".", *options)
    output("cmake", "--build", ".")
    program = "./rows.exe" if triple == WINDOWS else "./rows"
    assert output(*EMULATORS[triple], program) == "0.333 0.333 0.333\n0.090 0.245 0.665\n"


def test_a_cpu_with_narrower_vectors_gets_an_error():
    for cpu, code, printed in [("x86-64", 0, "ok"), ("x86-64-v4", 1, "512-bit vectors")]:
        old = System(compile_options=(f"--cpu={cpu}",), emulator=("qemu-x86_64", "-cpu", "Nehalem"))
        program = old.link(INPUTS / "objects.c", old.emit(INPUTS / "objects.arr"))
        assert printed in old.run(program, code=code)


MASKED = """
def f(x, y):
    z = x.copy()
    z[:, 0], z[:, 2] = y[:, 1], y[::-1, 0]
    z[::-1, 1] += x[:, 2]
    return z, concatenate([x[:, 0], y[::-1, 2], ravel(x)[::-1]]), pad(x, 1), x[x > y]
"""


def cases():
    """Each name's program, and the arrays to call it on."""
    path = ROOT / "tools/bench/workloads.py"
    for name, (_, make_arguments) in runpy.run_path(str(path))["WORKLOADS"].items():
        text = re.search(rf"^def {name}\(.*?\n\n|^def {name}\(.*", path.read_text(), re.S | re.M)
        yield name, text[0], make_arguments(np.random.default_rng(0), 5 * 4096)
    rows = re.findall(
        r"^\| `(\w+)\((x|x1, x2), out=.*float", (ROOT / "docs/functions.md").read_text(), re.M
    )
    calls = [f"{name}({'x' if operands == 'x' else 'x, y'})" for name, operands in rows]
    calls = [f"*{c}" if c.startswith(("divmod", "modf", "frexp")) else c for c in calls]
    calls = [call for call in calls if not call.startswith("ldexp")]
    # Near its zeros, MinGW's lgamma has only a small absolute error.
    calls[calls.index("lgamma(x)")] = "lgamma(x + 8)"
    for dtype in ("float16", "float32", "float64"):
        arrays = [random_array(37, dtype, seed) for seed in (1, 2)]
        yield dtype, f"def {dtype}_math(x, y): return {', '.join(calls)}", arrays
    for dtype in ("int8", "uint16", "int32", "int64"):
        text = (
            "def f(x, y): return x // y, x % y, x << y, x * y, float32(x), x.cumsum(), x.argmax()"
        )
        yield dtype, text, [random_array(37, dtype, seed) for seed in (1, 2)]
    for dtype in ("uint8", "int16"):
        arrays = [random_array(3 * 101, dtype, seed).reshape(-1, 3) for seed in (1, 2)]
        yield f"{dtype}_masked", MASKED, arrays


def annotation(array):
    last = array.shape[-1] if array.shape[-1] <= 4 else "::1"
    return f"{array.dtype}[{':, ' * (array.ndim - 1)}{last}]"


def c_call(symbol, arguments, results):
    """A block that reads the arguments from `in`, and writes the results to `out`."""
    lines, names = [], []
    for k, array in enumerate([*arguments, *results]):
        shape = ", ".join(map(str, array.shape))
        start = f" = {{load({array.nbytes}), {{{shape}}}}}" if k < len(arguments) else ""
        lines.append(f"arrjit_{array.dtype}_{array.ndim}d a{k}{start};")
        names.append(f"&a{k}")
    lines.append(f"if ({symbol}({', '.join(names)}, NULL, NULL)) return 1;")
    for k, array in enumerate(results, len(arguments)):
        lines.append(f"fwrite(a{k}.data, 1, {array.nbytes}, out);")
    return "\n".join(["{", *lines, "}"])


DRIVER = """
#include <stdio.h>
#include <stdlib.h>
static FILE *in, *out;
static void *load(size_t size) {
  void *data = malloc(size);
  return fread(data, 1, size, in) == size ? data : NULL;
}
"""


@pytest.mark.parametrize(
    ("triple", "cpu"), [(ARM, "generic"), (WINDOWS, "x86-64"), (WINDOWS, "x86-64-v3")]
)
def test_results_match_this_machine_s(triple, cpu):
    system = system_for(triple)
    objects, statements, expected = [], [], []
    with open("in", "wb") as file:
        for name, text, arrays in cases():
            module = arrjit.compile(text)
            (entry,) = module
            results = module[entry](*arrays)
            results = [
                np.asarray(r) for r in (results if isinstance(results, tuple) else [results])
            ]
            Path(f"{name}.arr").write_text(text)
            pairs = zip(module[entry].parameters, arrays, strict=True)
            types = [f"--arg={parameter}: {annotation(array)}" for parameter, array in pairs]
            objects.append(system.emit(f"{name}.arr", *types, f"--cpu={cpu}", f"--prefix={name}_"))
            file.writelines(array.tobytes() for array in arrays)
            statements.append(c_call(f"{name}_{entry}", arrays, results))
            expected += [(f"{name}[{k}]", result) for k, result in enumerate(results)]
    headers = "".join(f'#include "{Path(path).stem}.h"\n' for path in objects)
    opening = 'in = fopen("in", "rb"); out = fopen("out", "wb");'
    body = "\n".join([opening, *statements, "return fclose(out);"])
    Path("main.c").write_text(f"{headers}{DRIVER}int main(void) {{\n{body}\n}}\n")
    system.run(system.link("main.c", *objects))

    with open("out", "rb") as file:
        for what, wanted in expected:
            actual = np.fromfile(file, wanted.dtype, wanted.size).reshape(wanted.shape)
            # The math libraries differ, and so does the order of a sum.
            is_sum = wanted.dtype.kind == "f" and not what.startswith(("float", "int", "uint"))
            atol = 16 * np.spacing(np.abs(wanted).max()) if is_sum else 0
            assert_same(actual, wanted, ulps=8, atol=atol, what=what)
