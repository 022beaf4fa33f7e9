"""A wheel works in a clean environment. It packs the library that is already built."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import arrjit
from binaries import check_search_paths
from harness import assert_same

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("ARRJIT_BUILD_DIR", ROOT / "build")).resolve()


def run(*command, cwd):
    clean = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
    done = subprocess.run(command, cwd=cwd, env=clean, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The `bin` of an environment that holds only NumPy and the wheel."""
    pytest.importorskip("scikit_build_core")
    folder = tmp_path_factory.mktemp("wheel")
    settings = {
        "cmake.source-dir": "lib/Python",
        "cmake.define.ARRJIT_LIBRARY": BUILD / "lib/libarrjit.so",
        # No optimisation and a folder that stays, so that the binding builds quickly.
        "cmake.define.CMAKE_CXX_FLAGS_RELEASE": "-DNDEBUG",
        "build-dir": BUILD / "test/wheel",
    }
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    options = [f"--config-settings={key}={value}" for key, value in settings.items()]
    run(*pip, "wheel", ROOT, "--no-deps", "--no-build-isolation", *options, cwd=folder)
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=folder)
    wheel = next(folder.glob("arrjit-*.whl"))
    run(*pip, "--python", "env/bin/python", "install", "--no-deps", "--no-index", wheel, cwd=folder)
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
    check_search_paths(*programs.parent.glob("lib/*/site-packages/arrjit"), count=3)
    check_beside_other_compilers(programs / "python", tmp_path)
