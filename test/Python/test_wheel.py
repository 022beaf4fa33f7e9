"""A wheel works in a clean environment.

`tools/dev wheel` names its wheel and the Pythons to try. Otherwise this packs the library that
is already built.
"""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import arrjit
from binaries import binaries_in, check_search_paths, dynamic_entries
from harness import assert_same

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("ARRJIT_BUILD_DIR", ROOT / "build")).resolve()
EXAMPLES = ROOT / "docs/examples"
MANYLINUX = os.environ.get("ARRJIT_WHEEL")
PYTHONS = os.environ.get("ARRJIT_WHEEL_PYTHONS", sys.executable).split()
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
BESSEL = "2.0000\n1.7652\n1.2239\n"
SOFTMAX = "0.333 0.333 0.333\n0.090 0.245 0.665\n"


def run(*command, cwd):
    clean = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
    done = subprocess.run(command, cwd=cwd, env=clean, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pack(folder):
    pytest.importorskip("scikit_build_core")
    settings = {
        "cmake.source-dir": "lib/Python",
        "cmake.define.ARRJIT_LIBRARY": BUILD / "lib/libarrjit.so",
        # No optimisation and a folder that stays, so that the binding builds quickly.
        "cmake.define.CMAKE_CXX_FLAGS_RELEASE": "-DNDEBUG",
        "build-dir": BUILD / "test/wheel",
    }
    options = [f"--config-settings={key}={value}" for key, value in settings.items()]
    run(*PIP, "wheel", ROOT, "--no-deps", "--no-build-isolation", *options, cwd=folder)
    return next(folder.glob("arrjit-*.whl"))


@pytest.fixture(scope="module", params=PYTHONS, ids=lambda path: Path(path).parents[1].name)
def programs(request, tmp_path_factory):
    """The `bin` of an environment that holds only NumPy and the wheel."""
    folder = tmp_path_factory.mktemp("wheel")
    if MANYLINUX:
        run(request.param, "-m", "venv", "env", cwd=folder)
        run("env/bin/python", "-m", "pip", "install", MANYLINUX, cwd=folder)
        return folder / "env/bin"
    wheel = pack(folder)
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=folder)
    run(*PIP, "--python", "env/bin/python", "install", "--no-deps", "--no-index", wheel, cwd=folder)
    packages = next(folder.glob("env/lib/*/site-packages"))
    for part in Path(np.__file__).parents[1].glob("numpy*"):
        (packages / part.name).symlink_to(part)
    return folder / "env/bin"


# Each brings its own LLVM, and compiles something new for each `k`.
USES = {
    "arrjit": "y = arrjit.evaluate(f'x + {k}', {'x': x}, target=TARGET)",
    "numba": "y = numba.njit(eval(f'lambda x: x + {k}'))(x)",
    "jax": "y = jax.jit(lambda x: x + k)(x)",
    "torch": "y = torch.from_numpy(x) + k",
    "pyopencl": "import pyopencl.array as a; context = pyopencl.create_some_context(False); "
    "y = (a.to_device(pyopencl.CommandQueue(context), x) + k).get()",
}


def script_for(order, target):
    """Uses each library as soon as it is imported, and again once all have been."""
    lines = [f"import numpy; x = numpy.float32([1, 2]); TARGET = {target!r}"]
    for k, name in enumerate([*order, *order]):
        lines += [
            f"import {name}; k = {k}",
            USES[name],
            "assert list(numpy.asarray(y)) == list(x + k)",
        ]
    lines.append("assert 'site-packages' in arrjit.__file__ and arrjit.evaluate('-x')[1] == -2")
    return "\n".join(lines)


def check_beside_other_compilers(python, folder):
    """With those that are installed. An order and its reverse have each pair both ways."""
    has_opencl = any(device.target.startswith("opencl") for device in arrjit.devices())
    present = [name for name in USES if importlib.util.find_spec(name)]
    present = [name for name in present if has_opencl or name != "pyopencl"]
    others = [path for path in sys.path if path.endswith("-packages")]
    for order in (present, present[::-1]):
        script = script_for(order, "opencl" if has_opencl else "cpu")
        run(python, "-c", f"import sys; sys.path += {others}\n{script}", cwd=folder)


def folder_of(programs, name):
    return Path(run(programs / "arrjit-config", f"--{name}", cwd=programs).strip())


def build_c_hosts(programs, folder, *options):
    """Through pkg-config: `bessel` compiles as it runs, and `rows` links an object."""
    query = [
        "pkg-config",
        f"--with-path={folder_of(programs, 'pkgconfigdir')}",
        "--cflags",
        "--libs",
    ]
    kernels = EXAMPLES / "ahead/kernels.arr"
    run(programs / "arrjit", "compile", kernels, "--emit=obj", "-o", "kernels.o", cwd=folder)
    for name, inputs, library in (
        ("bessel", [EXAMPLES / "hosts/bessel.c"], "arrjit"),
        ("rows", [EXAMPLES / "ahead/rows.c", "kernels.o"], "arrjit-runtime"),
    ):
        flags = run(*query, library, cwd=folder).split()
        run("cc", *options, "-I.", *inputs, *flags, "-o", name, cwd=folder)


def check_hosts(programs, folder):
    build_c_hosts(programs, folder)
    assert run("./bessel", cwd=folder) == BESSEL
    assert run("./rows", cwd=folder) == SOFTMAX
    package = f"-Darrjit_DIR={folder_of(programs, 'cmakedir')}"
    for example, command in (("ahead", ["ahead/rows"]), ("hosts", ["hosts/softmax", "cpu"])):
        run("cmake", "-GNinja", "-S", EXAMPLES / example, "-B", example, package, cwd=folder)
        run("cmake", "--build", example, cwd=folder)
        assert run(*command, cwd=folder) == SOFTMAX
    assert "LLVM" in (folder_of(programs, "docdir") / "third-party-notices.txt").read_text()


def test_flashlight_from_a_wheel(programs, tmp_path):
    text = (ROOT / "docs/examples/flashlight.arr").read_text()
    (tmp_path / "light.arr").write_text(text)

    arguments = ["h=40", "w=50", "px=3.0", "py=4.0"]
    run(programs / "arrjit", "run", "light.arr", *arguments, "-o", "command.npy", cwd=tmp_path)
    script = (
        "import arrjit, numpy\n"
        f"numpy.save('module.npy', arrjit.compile({text!r}).flashlight({', '.join(arguments)}))\n"
        "print(open('/proc/self/maps').read())"
    )
    loaded = run(programs / "python", "-c", script, cwd=tmp_path)

    expected = arrjit.compile(text).flashlight(40, 50, 3.0, 4.0)
    assert_same(np.load(tmp_path / "command.npy"), expected)
    assert_same(np.load(tmp_path / "module.npy"), expected)
    assert "site-packages/arrjit/lib/libarrjit.so" in loaded
    assert str(BUILD) not in loaded
    assert "libLLVM" not in loaded

    # In this test, since each of pytest's workers would build a wheel of its own.
    check_search_paths(folder_of(programs, "prefix"), count=3)
    check_hosts(programs, tmp_path)
    if not MANYLINUX:  # The others are installed only for this Python.
        check_beside_other_compilers(programs / "python", tmp_path)


@pytest.mark.skipif(not MANYLINUX, reason="run by tools/dev wheel")
def test_on_the_oldest_glibc(programs, tmp_path):
    package, glibc = folder_of(programs, "prefix"), Path(os.environ["ARRJIT_GLIBC_ROOT"])
    for binary in binaries_in(package):
        for name in dynamic_entries(binary, "NEEDED"):
            assert re.match(r"ld-linux|lib(arrjit|c|dl|gcc_s|m|pthread|rt)\.so", name), binary

    # That glibc's own loader, with libgcc_s and NumPy's needs from beside conda's Python.
    libraries = f"{glibc}/lib64:{(programs / 'python').resolve().parents[1]}/lib"
    loader = [glibc / "lib64/ld-linux-x86-64.so.2", "--inhibit-cache", "--library-path", libraries]
    script = (
        f"import sys; sys.path.append({str(package.parent)!r})\n"
        "import arrjit, numpy\n"
        "x = numpy.linspace(0, 1, 1 << 20)\n"
        "y = arrjit.evaluate('sort(tan(x) + sin(x))', timeout=60)\n"
        "assert numpy.allclose(y, numpy.tan(x) + numpy.sin(x))\n"
        "print(open('/proc/self/maps').read())"
    )
    loaded = run(*loader, (programs / "python").resolve(), "-c", script, cwd=tmp_path)
    assert f"{glibc.resolve()}/lib64/libc-" in loaded
    assert not re.search(r" (/usr)?/lib\S*\.so", loaded)
    assert "42" in run(
        *loader, package / "bin/arrjit", "run", "-e", "x * 2", "x=[21]", cwd=tmp_path
    )

    # The linker sees this system's libgcc_s, which needs this system's glibc.
    options = [f"--sysroot={glibc}", f"-B{glibc}/usr/lib64", "-Wl,--allow-shlib-undefined"]
    build_c_hosts(programs, tmp_path, *options)
    assert run(*loader, "./bessel", cwd=tmp_path) == BESSEL
    assert run(*loader, "./rows", cwd=tmp_path) == SOFTMAX
